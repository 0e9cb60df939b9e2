#include "kernels/common/device.cuh"
#include "kernels/stacks/fold.h"

/* The same N columns of several rows, as they lie in an image of samples or of states. */
template <gp_dtype TYPE, int N, int FIELDS>
struct loaded_columns {
    using T = gp_type_of<TYPE>;
    gp_pack<T, N> field[FIELDS];

    __device__ __forceinline__ void load(const void *row, int64_t stride, int x) {
#pragma unroll
        for (int f = 0; f < FIELDS; f++)
            field[f] = gp_load_pack<N>((const T *)row + f * stride + x);
    }

    __device__ __forceinline__ void store(void *row, int64_t stride, int x) const {
#pragma unroll
        for (int f = 0; f < FIELDS; f++)
            gp_store_pack((T *)row + f * stride + x, field[f]);
    }
};

/* A thread folds a few columns, down a band of rows or through the item's planes. */
template <gp_fold_kind KIND, gp_dtype TYPE>
GP_DEVICE void fold_down(const gp_fold_kernel_args &a) {
    constexpr bool EXTREME = KIND == GP_FOLD_MAX || KIND == GP_FOLD_MIN;
    constexpr int FIELDS = KIND == GP_FOLD_SPREAD ? 4 : KIND == GP_FOLD_REAL ? 2 : 1;
    constexpr int N = TYPE == GP_U64 ? 1 : GP_FOLD_PACK;
    constexpr int IN_FLIGHT = sizeof(gp_type_of<TYPE>) < 4 ? 8 : 4;
    int item = blockIdx.y, band = a.args.band;
    unsigned index = blockIdx.x * GP_FOLD_THREADS + threadIdx.x;
    unsigned row_threads = GP_CEIL_DIV(a.args.width, N);
    int y = index / row_threads, x = index % row_threads * N;
    if (a.out.map[item] < 0 || y >= a.out.height)
        return;

    int64_t stride = gp_fold_stride(a.args.width);
    void *out = gp_view_row(&a.out, item, y);
    loaded_columns<EXTREME ? TYPE : GP_U64, N, FIELDS> state = {};
    bool fresh = band || a.items[item].fresh;
    if (!fresh)
        state.load(out, stride, x);
    gp_fold folds[N];
#pragma unroll
    for (int i = 0; i < N; i++)
        folds[i] = fresh ? gp_fold_empty(KIND, TYPE) : gp_fold_load(KIND, TYPE, &state, N, i);

    int count = band ? min(band, a.in.height - y * band) : a.in.span;
    for (int first = 0; first < count; first += IN_FLIGHT) {
        int planes[IN_FLIGHT];
        loaded_columns<TYPE, N, TYPE == GP_U64 ? FIELDS : 1> taken[IN_FLIGHT];
#pragma unroll
        for (int k = 0; k < IN_FLIGHT; k++) {
            bool ended = first + k >= count || (k && planes[k - 1] < 0);
            int plane = gp_view_entry(&a.in, item, band ? 0 : min(first + k, count - 1));
            planes[k] = ended ? -1 : plane;
        }
        if (planes[0] < 0)
            break;
            /* Loading the first again in place of those past the end keeps branches out. */
#pragma unroll
        for (int k = 0; k < IN_FLIGHT; k++) {
            int row = band ? y * band + min(first + k, count - 1) : y;
            taken[k].load(gp_plane_row(&a.in, planes[k] < 0 ? planes[0] : planes[k], row), stride,
                          x);
        }
#pragma unroll
        for (int k = 0; k < IN_FLIGHT; k++)
#pragma unroll
            for (int i = 0; i < N; i++)
                if (EXTREME || planes[k] >= 0)
                    folds[i] = gp_fold_take(KIND, TYPE, folds[i], &taken[k], N, i);
        if (planes[IN_FLIGHT - 1] < 0)
            break;
    }
#pragma unroll
    for (int i = 0; i < N; i++)
        gp_fold_store(KIND, TYPE, &state, N, i, folds[i]);
    state.store(out, stride, x);
}

GP_DEVICE gp_fold from_lane_above(gp_fold_kind kind, gp_fold fold, int distance) {
    if (gp_fold_is_extreme(kind)) {
        fold.best = __shfl_down_sync(GP_ALL_LANES, fold.best, distance);
    } else if (kind == GP_FOLD_WHOLE) {
        fold.whole = __shfl_down_sync(GP_ALL_LANES, (unsigned long long)fold.whole, distance);
    } else {
        fold.sum = __shfl_down_sync(GP_ALL_LANES, fold.sum, distance);
        fold.count = __shfl_down_sync(GP_ALL_LANES, fold.count, distance);
    }
    if (kind == GP_FOLD_SPREAD) {
        fold.origin = __shfl_down_sync(GP_ALL_LANES, fold.origin, distance);
        fold.squares = __shfl_down_sync(GP_ALL_LANES, fold.squares, distance);
    }
    return fold;
}

/* A warp folds a row. */
template <gp_fold_kind KIND, gp_dtype TYPE>
GP_DEVICE void fold_across(const gp_fold_kernel_args &a) {
    int item = blockIdx.y, lane = threadIdx.x % GP_FOLD_LANES;
    int y = blockIdx.x * (GP_FOLD_THREADS / GP_FOLD_LANES) + threadIdx.x / GP_FOLD_LANES;
    if (a.out.map[item] < 0 || y >= a.out.height)
        return;
    const void *row = gp_view_row(&a.in, item, y);
    gp_fold fold = gp_fold_empty(KIND, TYPE);
#pragma unroll 8
    for (int x = lane; x < a.args.width; x += GP_FOLD_LANES)
        fold = gp_fold_take(KIND, TYPE, fold, row, gp_fold_stride(a.args.width), x);
    for (int half = GP_FOLD_LANES / 2; half; half /= 2)
        fold = gp_fold_merge(KIND, TYPE, fold, from_lane_above(KIND, fold, half));
    if (lane == 0)
        gp_fold_store(KIND, TYPE, gp_view_row(&a.out, item, y), gp_fold_stride(1), 0, fold);
}

#define DEFINE_KERNELS(KIND, TYPE)                                                                 \
    GP_KERNEL(fold_down_##KIND##_##TYPE, gp_fold_kernel_args, GP_FOLD_THREADS) {                   \
        fold_down<GP_FOLD_##KIND, GP_##TYPE>(a);                                                   \
    }                                                                                              \
    GP_KERNEL(fold_across_##KIND##_##TYPE, gp_fold_kernel_args, GP_FOLD_THREADS) {                 \
        fold_across<GP_FOLD_##KIND, GP_##TYPE>(a);                                                 \
    }
GP_FOLD_VARIANTS(DEFINE_KERNELS)

GP_KERNEL(fold_finish, gp_fold_kernel_args, GP_FOLD_THREADS) {
    int item = blockIdx.y;
    int64_t index = (int64_t)blockIdx.x * GP_FOLD_THREADS + threadIdx.x;
    int y = (int)(index / a.out.width), x = (int)(index % a.out.width);
    if (a.out.map[item] >= 0 && y < a.out.height)
        ((float *)gp_view_row(&a.out, item, y))[x] =
            gp_fold_finish(a.args.kind, a.args, gp_view_row(&a.in, item, y), x);
}
