#include "kernels/projection/quantile.h"

#include "kernels/common/vector.h"

enum { BLOCK = GP_QUANTILE_BLOCK };

GP_INLINE void load_typed(const void *row, gp_dtype dtype, int x, int count,
                          uint32_t *restrict ordinals) {
    for (int i = 0; i < count; i++)
        ordinals[i] = gp_quantile_ordinal(row, dtype, x + i);
}

/* Lanes past the row's end get NaN, which nothing counts. */
static void load_block(const gp_view *in, int item, int plane, int y, int x,
                       uint32_t *restrict ordinals) {
    const char *row = gp_plane_row(in, gp_view_entry(in, item, plane), y);
    int count = GP_MIN(BLOCK, in->width - x);
    if (in->dtype == GP_U8)
        load_typed(row, GP_U8, x, count, ordinals);
    else if (in->dtype == GP_U16)
        load_typed(row, GP_U16, x, count, ordinals);
    else
        load_typed(row, GP_F32, x, count, ordinals);
    for (int i = count; i < BLOCK; i++)
        ordinals[i] = GP_QUANTILE_NAN;
}

static void count_up_to(const uint32_t *restrict ordinals, int planes,
                        const uint32_t *restrict bounds, uint32_t *restrict counts) {
    for (int p = 0; p < planes; p++, ordinals += BLOCK)
        for (int i = 0; i < BLOCK; i++)
            counts[i] += ordinals[i] <= bounds[i];
}

static void find_least_above(const uint32_t *restrict ordinals, int planes,
                             const uint32_t *restrict bounds, uint32_t *restrict least) {
    for (int p = 0; p < planes; p++, ordinals += BLOCK)
        for (int i = 0; i < BLOCK; i++) {
            uint32_t above = ordinals[i] | -(uint32_t)(ordinals[i] <= bounds[i]);
            least[i] = GP_MIN(least[i], above);
        }
}

static void select_block(const gp_quantile_args *args, const uint32_t *ordinals, int planes,
                         float *out, int count) {
    uint32_t samples[BLOCK] = {0}, ranks[BLOCK], lower[BLOCK] = {0}, next[BLOCK], bounds[BLOCK];
    for (int i = 0; i < BLOCK; i++)
        bounds[i] = GP_QUANTILE_NAN - 1;
    count_up_to(ordinals, planes, bounds, samples);
    for (int i = 0; i < BLOCK; i++) {
        ranks[i] = gp_quantile_rank(args->share, samples[i]);
        next[i] = GP_QUANTILE_NAN;
    }
    for (int bit = 8 * (int)gp_dtype_bytes(args->dtype) - 1; bit >= 0; bit--) {
        uint32_t counts[BLOCK] = {0};
        for (int i = 0; i < BLOCK; i++)
            bounds[i] = gp_quantile_bound(lower[i], 0, bit);
        count_up_to(ordinals, planes, bounds, counts);
        for (int i = 0; i < BLOCK; i++)
            lower[i] |= (uint32_t)(counts[i] <= ranks[i]) << bit;
    }
    uint32_t counts[BLOCK] = {0};
    count_up_to(ordinals, planes, lower, counts);
    find_least_above(ordinals, planes, lower, next);
    for (int i = 0; i < count; i++)
        out[i] = gp_quantile_value(args, samples[i], lower[i],
                                   counts[i] > ranks[i] + 1 ? lower[i] : next[i]);
}

void GP_ISA(gp_quantile_whole_rows)(const gp_call *call, int item, int y0, int y1, void *scratch) {
    const gp_view *in = &call->in[0];
    uint32_t *ordinals = scratch;
    for (int y = y0; y < y1; y++)
        for (int x = 0; x < in->width; x += BLOCK) {
            for (int p = 0; p < in->span; p++)
                load_block(in, item, p, y, x, ordinals + (size_t)p * BLOCK);
            select_block(call->args, ordinals, in->span,
                         (float *)gp_view_row(&call->out, item, y) + x,
                         GP_MIN(BLOCK, in->width - x));
        }
}

typedef struct {
    uint32_t fields[GP_QUANTILE_FIELDS][BLOCK];
} block_state;

static void count_block(const gp_call *call, int item, int planes, int y, int x,
                        block_state *state) {
    enum { PLANES_AT_ONCE = 32 };
    const gp_quantile_args *args = call->args;
    uint32_t ordinals[PLANES_AT_ONCE * BLOCK], bounds[BLOCK];
    for (int first = 0; first < planes; first += PLANES_AT_ONCE) {
        int count = GP_MIN(PLANES_AT_ONCE, planes - first);
        for (int p = 0; p < count; p++)
            load_block(&call->in[0], item, first + p, y, x, ordinals + (size_t)p * BLOCK);
        for (int digit = 0; digit < GP_QUANTILE_DIGITS; digit++) {
            for (int i = 0; i < BLOCK; i++)
                bounds[i] =
                    gp_quantile_bound(state->fields[GP_QUANTILE_PREFIX][i], digit, args->shift);
            count_up_to(ordinals, count, bounds, state->fields[digit]);
        }
        find_least_above(ordinals, count, bounds, state->fields[GP_QUANTILE_ABOVE]);
    }
}

static void start_row(const gp_call *call, int item, int y, uint32_t *row) {
    const gp_quantile_args *args = call->args;
    const uint32_t *before = gp_view_row(&call->in[call->inputs - 1], item, y);
    size_t width = (size_t)args->width;
    memset(row, 0, GP_QUANTILE_DIGITS * width * sizeof *row);
    for (int x = 0; x < args->width; x++) {
        gp_quantile_start(args, before, x, &row[GP_QUANTILE_PREFIX * width + x],
                          &row[GP_QUANTILE_SAMPLES * width + x]);
        row[GP_QUANTILE_ABOVE * width + x] = GP_QUANTILE_NAN;
    }
}

void GP_ISA(gp_quantile_count_rows)(const gp_call *call, int item, int y0, int y1, void *scratch) {
    (void)scratch;
    int width = call->in[0].width, planes = gp_planes_listed(&call->in[0], item);
    block_state state = {0};
    for (int y = y0; y < y1; y++) {
        uint32_t *row = gp_view_row(&call->out, item, y);
        if (call->items.at[item].fresh)
            start_row(call, item, y, row);
        for (int x = 0; x < width; x += BLOCK) {
            size_t bytes = (size_t)GP_MIN(BLOCK, width - x) * sizeof *row;
            for (size_t f = 0; f < GP_QUANTILE_FIELDS; f++)
                memcpy(state.fields[f], row + f * width + x, bytes);
            count_block(call, item, planes, y, x, &state);
            for (size_t f = 0; f < GP_QUANTILE_FIELDS; f++)
                memcpy(row + f * width + x, state.fields[f], bytes);
        }
    }
}

void GP_ISA(gp_quantile_finish_rows)(const gp_call *call, int item, int y0, int y1, void *scratch) {
    (void)scratch;
    for (int y = y0; y < y1; y++) {
        const uint32_t *row = gp_view_row(&call->in[0], item, y);
        float *out = gp_view_row(&call->out, item, y);
        for (int x = 0; x < call->out.width; x++)
            out[x] = gp_quantile_finish(call->args, row, x);
    }
}
