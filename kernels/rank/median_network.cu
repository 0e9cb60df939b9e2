#include "kernels/common/device.cuh"
#include "kernels/rank/median.h"

#define NETWORK_INLINE GP_DEVICE

/* One wide ordinal, or two narrow ones whose columns are a block's width apart. A window's
 * neighbours are then whole words, whatever their distance. */
using lanes = uint32_t;

GP_DEVICE void order(lanes *low, lanes *high, int bytes) {
    lanes a = *low, b = *high;
    *low = bytes < 4 ? __vminu2(a, b) : min(a, b);
    *high = bytes < 4 ? __vmaxu2(a, b) : max(a, b);
}

GP_DEVICE lanes filled(uint32_t word) {
    return word;
}

struct walk {
    const gp_network_taps *taps;
    const lanes *tile;
    char *out;
    int tile_pitch, out_pitch; /* words and samples */
    bool floats, has_second;
};

GP_DEVICE lanes read_tap(const walk *at, int row, int tap) {
    return at->tile[row * at->tile_pitch + at->taps->offsets[tap]];
}

GP_DEVICE void write_median(const walk *at, int row, lanes ordinals, int bytes) {
    gp_dtype type = bytes == 1 ? GP_U8 : bytes == 2 ? GP_U16 : GP_U32;
    char *out = at->out + (int64_t)row * at->out_pitch * bytes;
    gp_word_put(out, type, 0, bytes == 4 && at->floats ? GP_MEDIAN_FLOAT_BITS(ordinals) : ordinals);
    if (bytes < 4 && at->has_second)
        gp_word_put(out, type, GP_NETWORK_THREADS, ordinals >> 16);
}

#include "kernels/rank/network.inc"

template <class T>
using sample_pack = gp_pack<T, GP_NETWORK_PACK>;

template <class T>
GP_DEVICE sample_pack<T> load_near(const T *row, int x, int pitch) {
    return gp_load_pack<GP_NETWORK_PACK>(row + min(max(x, 0), pitch - GP_NETWORK_PACK));
}

template <class T>
GP_DEVICE void repeat_border(sample_pack<T> &samples, const T *row, int x, int width) {
    if (x >= 0 && x + GP_NETWORK_PACK <= width)
        return;
    T edge = row[x < 0 ? 0 : width - 1];
#pragma unroll
    for (int i = 0; i < GP_NETWORK_PACK; i++)
        samples.at[i] = x < 0 || x + i >= width ? edge : samples.at[i];
}

template <class T>
GP_DEVICE sample_pack<lanes> load_ordinals(const T *row, int x, const gp_view &in) {
    constexpr bool PAIRED = sizeof(T) < 4;
    sample_pack<T> first = load_near(row, x, in.pitch), second = first;
    if (PAIRED) {
        second = load_near(row, x + GP_NETWORK_THREADS, in.pitch);
        repeat_border(second, row, x + GP_NETWORK_THREADS, in.width);
    }
    repeat_border(first, row, x, in.width);
    sample_pack<lanes> ordinals;
#pragma unroll
    for (int i = 0; i < GP_NETWORK_PACK; i++)
        ordinals.at[i] = PAIRED ? first.at[i] | (lanes)second.at[i] << 16
                                : gp_median_ordinal(first.at[i], in.dtype);
    return ordinals;
}

/* The block copies a tile to shared memory, and each thread walks down one column of it. */
template <gp_dtype TYPE, int TAPS, int ROWS>
GP_DEVICE void median_tile(const gp_network_kernel_args &a) {
    using T = gp_type_of<TYPE>;
    constexpr int COLUMNS = GP_NETWORK_THREADS * (sizeof(T) < 4 ? 2 : 1);
    constexpr int ROW_PACKS = GP_NETWORK_ROW_WORDS / GP_NETWORK_PACK;
    constexpr int ROWS_AT_ONCE = GP_NETWORK_THREADS / ROW_PACKS;
    const gp_view &in = a.planes.in, &out = a.planes.out;
    gp_median_args size = a.planes.size;
    int item = blockIdx.y;
    if (out.map[item] < 0)
        return;
    unsigned across = GP_CEIL_DIV(out.width, COLUMNS);
    int y = blockIdx.x / across * a.rows, x = blockIdx.x % across * COLUMNS;
    int count = min(a.rows, out.height - y), tile_pitch = size.z * GP_NETWORK_ROW_WORDS;

    lanes *tile = gp_shared<lanes>();
    gp_median_source source = gp_median_source_of(&in, a.planes.items, item, size);
    int word = threadIdx.x % ROW_PACKS * GP_NETWORK_PACK, first_row = threadIdx.x / ROW_PACKS;
    for (int slice = 0; slice < size.z && first_row < ROWS_AT_ONCE; slice++)
        for (int row = first_row; row < GP_ROUND_UP(count, 2) + ROWS - 1; row += ROWS_AT_ONCE)
            gp_store_pack(tile + row * tile_pitch + slice * GP_NETWORK_ROW_WORDS + word,
                          load_ordinals((const T *)gp_median_row(&source, slice, y + row),
                                        x + word - GP_NETWORK_PACK, in));
    __syncthreads();

    x += threadIdx.x;
    if (x >= out.width)
        return;
    walk at = {&a.taps,
               tile + GP_NETWORK_PACK - size.x / 2 + threadIdx.x,
               (char *)((T *)gp_view_row(&out, item, y) + x),
               tile_pitch,
               out.pitch,
               out.dtype == GP_F32,
               x + GP_NETWORK_THREADS < out.width};
    walk_down(&at, count, TAPS, ROWS, sizeof(T));
}

#define DEFINE_FOR_TYPE(TAPS, ROWS, TYPE)                                                          \
    GP_KERNEL(median_##TAPS##x##ROWS##_##TYPE, gp_network_kernel_args, GP_NETWORK_THREADS) {       \
        median_tile<GP_##TYPE, TAPS, ROWS>(a);                                                     \
    }
#define DEFINE(TAPS, ROWS)                                                                         \
    DEFINE_FOR_TYPE(TAPS, ROWS, U8)                                                                \
    DEFINE_FOR_TYPE(TAPS, ROWS, U16) DEFINE_FOR_TYPE(TAPS, ROWS, U32)
GP_NETWORKS(DEFINE)
