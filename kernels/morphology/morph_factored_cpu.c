#include "kernels/morphology/morph_factors.h"
#include "kernels/morphology/morph_ordinals.h"

/* Some columns of one call's rows. */
typedef struct {
    const gp_call *call;
    const gp_morph_factors *factors;
    int item, left, width;
    ordinal_rule rule; /* for the tile's part of a row */
    size_t sample_bytes, pitch_bytes;
    char *block, *lines;
} disk_tile;

/* Makes `to` the greater of the rows `dy` above and below `y`, from `margin` columns before the
 * tile to as many after. It may write a vector more than that. */
static void read_line(const disk_tile *t, char *to, int y, int dy, int margin) {
    const gp_view *in = &t->call->in[0];
    int first = GP_MAX(t->left - margin, 0), end = GP_MIN(t->left + t->width + margin, in->width);
    size_t before = (size_t)(first - t->left + margin) * t->sample_bytes;
    size_t after = (size_t)(t->left + t->width + margin - end) * t->sample_bytes;
    ordinal_rule rule = t->rule;
    rule.row_bytes = (size_t)(end - first) * t->sample_bytes;
    sources rows = {.count = dy ? 2 : 1};
    for (int i = 0; i < rows.count; i++) {
        int row = gp_morph_clamp(i ? y + dy : y - dy, in->height);
        rows.at[i] = (const char *)gp_view_row(in, t->item, row) + (size_t)first * t->sample_bytes;
        /* A tile's rows are too short for the processor to see that the next will follow. */
        for (size_t at = 0; row + 1 < in->height && at < rule.row_bytes; at += GP_MORPH_ALIGNMENT)
            __builtin_prefetch(rows.at[i] + (size_t)in->pitch * t->sample_bytes + at, 0, 2);
    }
    clear(&rule, to, before);
    gather(&rule, to + before, NULL, &rows);
    clear(&rule, to + before + rule.row_bytes, after);
}

static void write_row(const disk_tile *t, int y, char *line) {
    const gp_call *call = t->call;
    size_t skipped = (size_t)t->left * t->sample_bytes;
    sources taps = {{line}, 1};
    for (int i = 0; i < t->factors->stray_count; i++) {
        gp_morph_offset stray = t->factors->strays[i];
        if (taps.count + 1 + (stray.x > 0) > MAX_SOURCES) {
            join(&t->rule, line, &taps, t->rule.row_bytes);
            taps.count = 1;
        }
        char *own = t->lines + (size_t)taps.count * (t->pitch_bytes + VECTOR);
        read_line(t, own, y, stray.y, stray.x);
        taps.at[taps.count++] = own;
        if (stray.x)
            taps.at[taps.count++] = own + 2 * (size_t)stray.x * t->sample_bytes;
    }
    const char *image = ((const gp_morph_args *)call->args)->subtract
                            ? (const char *)gp_view_row(&call->in[1], t->item, y) + skipped
                            : NULL;
    finish(&t->rule, (char *)gp_view_row(&call->out, t->item, y) + skipped, image, &taps);
}

/* The block is one long line. What a tap brings in from the next row ends up in the margin. */
static void take_tile(const disk_tile *t, int y0, int y1) {
    const gp_morph_args *args = t->call->args;
    int above = args->y.after - 1, rows = y1 - y0 + 2 * above;
    for (int i = 0; i < rows; i++)
        read_line(t, t->block + (size_t)i * t->pitch_bytes, y0 - above + i, 0, args->x.after - 1);
    for (int i = 0; i < t->factors->pass_count; i++) {
        const gp_morph_pass *pass = &t->factors->passes[i];
        sources taps = {.count = pass->count};
        for (int k = 0; k < pass->count; k++)
            taps.at[k] = t->block + (size_t)pass->taps[k].y * t->pitch_bytes +
                         (size_t)pass->taps[k].x * t->sample_bytes;
        rows -= pass->reach.y;
        join(&t->rule, t->block, &taps, (size_t)rows * t->pitch_bytes);
    }
    for (int y = y0; y < y1; y++)
        write_row(t, y, t->block + (size_t)(y - y0) * t->pitch_bytes);
}

void GP_ISA(gp_morph_factored_rows)(const gp_call *call, int item, int y0, int y1, void *scratch) {
    gp_morph_block block = gp_morph_block_of(call, y1 - y0);
    disk_tile t = {
        .call = call,
        .factors = gp_morph_factors_of(call),
        .item = item,
        .rule = ordinal_rule_of(&call->out, ((const gp_morph_args *)call->args)->erode),
        .sample_bytes = gp_dtype_bytes(call->out.dtype),
        .pitch_bytes = block.pitch_bytes,
        .block = scratch,
        .lines = (char *)scratch + block.block_bytes,
    };
    for (; t.left < call->out.width; t.left += t.width) {
        t.width = GP_MIN(block.tile_width, call->out.width - t.left);
        t.rule.row_bytes = (size_t)t.width * t.sample_bytes;
        take_tile(&t, y0, y1);
    }
}
