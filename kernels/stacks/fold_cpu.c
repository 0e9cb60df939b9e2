#include "kernels/common/vector.h"
#include "kernels/stacks/fold.h"

/* So many bytes of state stay in the first-level cache while planes stream past. */
enum { HOT_STATE_BYTES = 16 << 10 };

/* `rows` rows of `width` samples or states, to be folded into one row of states. */
typedef struct {
    const char *data;
    int64_t stride, row_bytes;
    int width, rows;
} fold_input;

typedef struct {
    void (*clear)(void *state, int64_t stride, int width);
    void (*take)(void *state, int64_t stride, const fold_input *in);
} fold_functions;

GP_INLINE void take_column(gp_fold_kind kind, gp_dtype dtype, void *state, int64_t stride,
                           fold_input in, int rows, int x) {
    gp_fold fold = gp_fold_load(kind, dtype, state, stride, x);
#pragma GCC unroll 4
    for (int y = 0; y < rows; y++)
        fold = gp_fold_take(kind, dtype, fold, in.data + y * in.row_bytes, in.stride, x);
    gp_fold_store(kind, dtype, state, stride, x, fold);
}

/* Takes `rows` at a time for as long as there are that many, and returns what is left. */
GP_INLINE fold_input take_groups(gp_fold_kind kind, gp_dtype dtype, void *state, int64_t stride,
                                 fold_input in, int rows) {
    for (; in.rows >= rows; in.rows -= rows, in.data += rows * in.row_bytes) {
#pragma omp simd
        for (int x = 0; x < in.width; x++)
            take_column(kind, dtype, state, stride, in, rows, x);
    }
    return in;
}

#define DEFINE_VARIANT(KIND, TYPE)                                                                 \
    static void clear_##KIND##_##TYPE(void *state, int64_t stride, int width) {                    \
        for (int x = 0; x < width; x++)                                                            \
            gp_fold_store(GP_FOLD_##KIND, GP_##TYPE, state, stride, x,                             \
                          gp_fold_empty(GP_FOLD_##KIND, GP_##TYPE));                               \
    }                                                                                              \
    static void take_##KIND##_##TYPE(void *state, int64_t stride, const fold_input *in) {          \
        fold_input rest = *in;                                                                     \
        if (GP_##TYPE != GP_U64)                                                                   \
            rest = take_groups(GP_FOLD_##KIND, GP_##TYPE, state, stride, rest, 4);                 \
        take_groups(GP_FOLD_##KIND, GP_##TYPE, state, stride, rest, 1);                            \
    }
GP_FOLD_VARIANTS(DEFINE_VARIANT)

static fold_functions functions_for(const gp_call *call, gp_dtype dtype) {
    static const fold_functions functions[GP_FOLD_SPREAD + 1][GP_U64 + 1] = {
#define LIST_VARIANT(KIND, TYPE)                                                                   \
    [GP_FOLD_##KIND][GP_##TYPE] = {clear_##KIND##_##TYPE, take_##KIND##_##TYPE},
        GP_FOLD_VARIANTS(LIST_VARIANT)};
    return functions[((const gp_fold_args *)call->args)->kind][dtype];
}

static int64_t row_bytes_of(const gp_view *view) {
    return view->pitch * (int64_t)gp_dtype_bytes(view->dtype);
}

static fold_input input_row(const gp_call *call, int32_t plane, int64_t y) {
    int width = ((const gp_fold_args *)call->args)->width;
    return (fold_input){gp_plane_row(&call->in[0], plane, y), gp_fold_stride(width),
                        row_bytes_of(&call->in[0]), width, 1};
}

/* How many of the item's planes, from `entry` on, lie evenly spaced in the buffer. */
static int even_run(const gp_view *in, int item, int entry, int *spacing) {
    const int32_t *planes = in->map + (int64_t)item * in->span;
    int end = entry + 1;
    *spacing = end < in->span ? planes[end] - planes[entry] : 0;
    while (end < in->span && planes[end] >= 0 && planes[end] - planes[end - 1] == *spacing &&
           end - entry < 4)
        end++;
    return end - entry;
}

static void fold_planes_into(const gp_call *call, int item, int y0, int y1) {
    const gp_view *in = &call->in[0];
    fold_functions fold = functions_for(call, in->dtype);
    int width = ((const gp_fold_args *)call->args)->width;
    for (int y = y0; y < y1 && call->items.at[item].fresh; y++)
        fold.clear(gp_view_row(&call->out, item, y), gp_fold_stride(width), width);
    for (int entry = 0; entry < in->span && gp_view_entry(in, item, entry) >= 0;) {
        int spacing, planes = even_run(in, item, entry, &spacing);
        for (int y = y0; y < y1; y++) {
            fold_input rows = input_row(call, gp_view_entry(in, item, entry), y);
            rows.row_bytes = spacing * in->plane_bytes;
            rows.rows = planes;
            fold.take(gp_view_row(&call->out, item, y), rows.stride, &rows);
        }
        entry += planes;
    }
}

void GP_ISA(gp_fold_planes_rows)(const gp_call *call, int item, int y0, int y1, void *scratch) {
    (void)scratch;
    int hot_rows = (int)GP_CEIL_DIV(HOT_STATE_BYTES, row_bytes_of(&call->out));
    for (int y = y0; y < y1; y += hot_rows)
        fold_planes_into(call, item, y, GP_MIN(y + hot_rows, y1));
}

void GP_ISA(gp_fold_rows_rows)(const gp_call *call, int item, int y0, int y1, void *scratch) {
    (void)scratch;
    const gp_view *in = &call->in[0];
    fold_functions fold = functions_for(call, in->dtype);
    int band = ((const gp_fold_args *)call->args)->band;
    for (int y = y0; y < y1; y++) {
        fold_input rows = input_row(call, gp_view_entry(in, item, 0), y * band);
        rows.rows = GP_MIN(band, in->height - y * band);
        void *state = gp_view_row(&call->out, item, y);
        fold.clear(state, rows.stride, rows.width);
        fold.take(state, rows.stride, &rows);
    }
}

/* Folds a row into the lanes as if it were cut into rows of their number. */
static void take_into_lanes(fold_functions fold, void *lanes, fold_input row, gp_dtype dtype) {
    fold_input cut = {row.data, row.stride, GP_FOLD_LANES * (int64_t)gp_dtype_bytes(dtype),
                      GP_FOLD_LANES, row.width / GP_FOLD_LANES};
    fold.clear(lanes, GP_FOLD_LANES, GP_FOLD_LANES);
    fold.take(lanes, GP_FOLD_LANES, &cut);
    fold_input rest = {cut.data + cut.rows * cut.row_bytes, row.stride, 0,
                       row.width % GP_FOLD_LANES, 1};
    fold.take(lanes, GP_FOLD_LANES, &rest);
}

void GP_ISA(gp_fold_columns_rows)(const gp_call *call, int item, int y0, int y1, void *scratch) {
    const gp_view *in = &call->in[0];
    gp_fold_kind kind = ((const gp_fold_args *)call->args)->kind;
    gp_dtype state_type = call->out.dtype;
    fold_functions of_input = functions_for(call, in->dtype),
                   of_states = functions_for(call, state_type);
    for (int y = y0; y < y1; y++) {
        take_into_lanes(of_input, scratch, input_row(call, gp_view_entry(in, item, 0), y),
                        in->dtype);
        for (int half = GP_FOLD_LANES / 2; half; half /= 2) {
            const char *upper = (char *)scratch + half * gp_dtype_bytes(state_type);
            of_states.take(scratch, GP_FOLD_LANES, &(fold_input){upper, GP_FOLD_LANES, 0, half, 1});
        }
        gp_fold_store(kind, state_type, gp_view_row(&call->out, item, y), gp_fold_stride(1), 0,
                      gp_fold_load(kind, state_type, scratch, GP_FOLD_LANES, 0));
    }
}

GP_INLINE void finish_row(gp_fold_kind kind, gp_fold_args args, const void *in, float *out) {
#pragma omp simd
    for (int x = 0; x < args.width; x++)
        out[x] = gp_fold_finish(kind, args, in, x);
}

void GP_ISA(gp_fold_finish_rows)(const gp_call *call, int item, int y0, int y1, void *scratch) {
    (void)scratch;
    gp_fold_args args = *(const gp_fold_args *)call->args;
    for (int y = y0; y < y1; y++) {
        const void *in = gp_view_row(&call->in[0], item, y);
        float *out = gp_view_row(&call->out, item, y);
        if (args.kind == GP_FOLD_WHOLE)
            finish_row(GP_FOLD_WHOLE, args, in, out);
        else if (args.kind == GP_FOLD_REAL)
            finish_row(GP_FOLD_REAL, args, in, out);
        else
            finish_row(GP_FOLD_SPREAD, args, in, out);
    }
}
