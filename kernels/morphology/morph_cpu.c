#include "kernels/morphology/morph_factors.h"
#include "kernels/morphology/morph_ordinals.h"

/* One call's rows. */
typedef struct {
    const gp_call *call;
    const gp_morph_args *args;
    ordinal_rule rule;
    int item;
    const char *in, *image; /* row 0; `image` is NULL unless it is to be subtracted */
    char *out;
} row_strip;

static row_strip strip_of(const gp_call *call, int item) {
    const gp_morph_args *args = call->args;
    return (row_strip){
        .call = call,
        .args = args,
        .rule = ordinal_rule_of(&call->out, args->erode),
        .item = item,
        .in = gp_view_row(&call->in[0], item, 0),
        .image = args->subtract ? gp_view_row(&call->in[1], item, 0) : NULL,
        .out = gp_view_row(&call->out, item, 0),
    };
}

static const char *plane_at(const row_strip *s, int dz) {
    int z = gp_window_index(s->call->items.at[s->item], s->args->frames);
    return gp_morph_plane(&s->call->in[0], s->item, z, s->args, dz);
}

static const char *nearest_row(const row_strip *s, const char *plane, int y) {
    return plane + (size_t)gp_morph_clamp(y, s->call->out.height) * s->rule.row_bytes;
}

static void write_row(const row_strip *s, int y, const sources *lines) {
    size_t offset = (size_t)y * s->rule.row_bytes;
    finish(&s->rule, s->out + offset, s->image ? s->image + offset : NULL, lines);
}

/* The greatest of any number of rows, which are read several at a time. */
typedef struct {
    const ordinal_rule *rule;
    char *to;
    const char *so_far; /* the line that holds the greatest of those read, if any */
    sources waiting;
} pile;

static void pile_flush(pile *p) {
    if (!p->waiting.count)
        return;
    gather(p->rule, p->to, p->so_far, &p->waiting);
    p->so_far = p->to;
    p->waiting.count = 0;
}

GP_INLINE void pile_add(pile *p, const char *row) {
    if (p->waiting.count == MAX_SOURCES)
        pile_flush(p);
    p->waiting.at[p->waiting.count++] = row;
}

GP_INLINE void pile_start(pile *p, const row_strip *s, char *to) {
    p->rule = &s->rule;
    p->to = to;
    p->so_far = NULL;
    p->waiting.count = 0;
}

/* Makes `to` the greatest of the rows from `first` to `last`, of which at least one exists. */
static void gather_range(const row_strip *s, char *to, int first, int last) {
    pile rows;
    pile_start(&rows, s, to);
    for (int y = GP_MAX(first, 0); y <= GP_MIN(last, s->call->out.height - 1); y++)
        pile_add(&rows, s->in + (size_t)y * s->rule.row_bytes);
    pile_flush(&rows);
}

/* --- Boxes: along Y first, so that only the rows of the output are treated along X. */

/* Lines that await the pass along X. Short ones are treated several at once, end to end, which
 * spares loop overhead and lets stores land before the unaligned loads that follow them. */
typedef struct {
    const row_strip *strip;
    gp_morph_line line;
    char *start;
    size_t used_bytes;
    int y; /* of the first */
} bundle;

static char *bundle_line(const bundle *b) {
    return b->start + b->used_bytes + b->line.margin_bytes;
}

/* After each pass, an ordinal is the greatest of four times as many neighbours as before. Passes go
 * on until a few taps cover the window. */
static void bundle_flush(bundle *b) {
    const row_strip *s = b->strip;
    size_t sample_bytes = gp_dtype_bytes(s->rule.dtype);
    size_t window = (size_t)gp_morph_length(s->args->x) * sample_bytes;
    char *start = b->start;
    size_t covered = widen(&s->rule, start, b->used_bytes, window);
    for (; covered * MAX_SOURCES < window && b->used_bytes; covered *= 4) {
        sources taps = {{start, start + covered, start + 2 * covered, start + 3 * covered}, 4};
        join(&s->rule, start, &taps, b->used_bytes - 3 * covered);
    }
    const char *first = start + b->line.margin_bytes - (size_t)s->args->x.before * sample_bytes;
    for (size_t at = 0; at < b->used_bytes; at += b->line.pitch_bytes) {
        sources taps;
        taps.count = 0;
        for (size_t offset = 0; offset + covered < window; offset += covered)
            taps.at[taps.count++] = first + at + offset;
        taps.at[taps.count++] = first + at + window - covered;
        write_row(s, b->y++, &taps);
    }
    b->used_bytes = 0;
}

/* Takes the line that was written at bundle_line(). */
static void bundle_push(bundle *b) {
    const ordinal_rule *rule = &b->strip->rule;
    size_t filled = b->line.margin_bytes + rule->row_bytes;
    clear(rule, b->start + b->used_bytes, b->line.margin_bytes);
    clear(rule, b->start + b->used_bytes + filled, b->line.pitch_bytes - filled);
    b->used_bytes += b->line.pitch_bytes;
    if (b->used_bytes + b->line.pitch_bytes > GP_MORPH_BUNDLE_BYTES)
        bundle_flush(b);
}

/* The method of van Herk, and of Gil and Werman, for `count` rows that are no more than the window
 * is tall. Their windows share a core; each adds some rows above it and some below, and both kinds
 * are running maxima outwards from the core. Takes `count` lines of scratch. */
static void push_group(bundle *b, int y, int count, char *scratch) {
    const row_strip *s = b->strip;
    size_t pitch = GP_ROUND_UP(s->rule.row_bytes, GP_MORPH_ALIGNMENT);
    int top = y - s->args->y.before, bottom = y + s->args->y.after;
    char *below = scratch, *core = scratch + (size_t)(count - 1) * pitch;
    gather_range(s, count > 1 ? core : bundle_line(b), top + count - 1, bottom);
    for (int i = count - 2; i >= 0; i--) {
        char *above = scratch + (size_t)i * pitch;
        sources row = {{nearest_row(s, s->in, top + i)}, 1};
        gather(&s->rule, i ? above : bundle_line(b), above + pitch, &row);
    }
    bundle_push(b);
    for (int i = 1; i < count; i++) {
        advance(&s->rule, bundle_line(b), below, i > 1 ? below : core,
                nearest_row(s, s->in, bottom + i), scratch + (size_t)i * pitch);
        bundle_push(b);
    }
}

void GP_ISA(gp_morph_box_rows)(const gp_call *call, int item, int y0, int y1, void *scratch) {
    row_strip s = strip_of(call, item);
    bundle b = {&s, gp_morph_line_of(&call->out, s.args->x), .start = scratch, .y = y0};
    char *lines = b.start + GP_MAX(b.line.pitch_bytes, GP_MORPH_BUNDLE_BYTES) + GP_MORPH_ALIGNMENT;
    int height = gp_morph_length(s.args->y);
    /* A window of few rows is cheaper to read whole. The limit is lower for floats, whose ordinals
     * take work to make. */
    int group = height <= (s.rule.dtype == GP_F32 ? 3 : MAX_SOURCES) ? 1 : height;
    for (int y = y0; y < y1; y += group)
        push_group(&b, y, GP_MIN(group, y1 - y), lines);
    bundle_flush(&b);
}

void GP_ISA(gp_morph_taps_rows)(const gp_call *call, int item, int y0, int y1, void *scratch) {
    row_strip s = strip_of(call, item);
    if (gp_morph_length(s.args->x) > 1) {
        GP_ISA(gp_morph_box_rows)(call, item, y0, y1, scratch); /* any length is cheap along X */
        return;
    }
    bool along_z = gp_morph_length(s.args->z) > 1;
    gp_morph_span span = along_z ? s.args->z : s.args->y;
    for (int y = y0; y < y1; y++) {
        pile rows;
        pile_start(&rows, &s, scratch);
        for (int tap = -span.before; tap < span.after + s.args->stride; tap += s.args->stride) {
            int offset = GP_MIN(tap, span.after);
            pile_add(&rows, along_z ? nearest_row(&s, plane_at(&s, offset), y)
                                    : nearest_row(&s, s.in, y + offset));
        }
        pile_flush(&rows);
        write_row(&s, y, &(sources){{scratch}, 1});
    }
}

/* --- Disks, by Horner's rule: from the rim inwards, a line takes in the rows whose chords reach
 * that far, and then spreads by a sample to either side. An ellipsoid is a disk for each pair of
 * slices. Short lines are treated several at once, end to end, with gaps wide enough to keep them
 * apart. */

typedef struct {
    const row_strip *strip;
    gp_morph_round_layout layout;
    char *ordinals;   /* the rows of a chunk and its halo */
    char *best;       /* the rows of a chunk: the greatest of the slices so far */
    char *to, *spare; /* a bundle each */
    size_t bytes;     /* of this bundle */
    sources taps;     /* the bundle's value is the greatest of these */
} disk_sweep;

static void sweep_settle(disk_sweep *w) {
    if (w->taps.count == 1)
        return;
    join(&w->strip->rule, w->to, &w->taps, w->bytes);
    w->taps.at[0] = w->to;
    w->taps.count = 1;
}

GP_INLINE void sweep_add(disk_sweep *w, const char *lines) {
    if (w->taps.count == MAX_SOURCES)
        sweep_settle(w);
    w->taps.at[w->taps.count++] = lines;
}

static void sweep_spread(disk_sweep *w) {
    size_t sample_bytes = gp_dtype_bytes(w->strip->rule.dtype);
    sweep_settle(w);
    sweep_add(w, w->taps.at[0] - sample_bytes);
    sweep_add(w, w->taps.at[0] + sample_bytes);
    char *taken = w->to;
    w->to = w->spare;
    w->spare = taken;
}

static void sweep_disk(disk_sweep *w, const char *centre, const int32_t *heights) {
    w->taps.at[0] = centre;
    w->taps.count = 1;
    size_t dy = 1;
    for (int dx = w->strip->args->x.after; dx >= 0; dx--) {
        if (heights[dx] < 0)
            continue;
        for (; dy <= (size_t)heights[dx]; dy++) {
            sweep_add(w, centre - dy * w->layout.pitch_bytes);
            sweep_add(w, centre + dy * w->layout.pitch_bytes);
        }
        if (dx)
            sweep_spread(w);
    }
}

/* Fills in the ordinals of `count` rows from y, and of `reach` more on both sides, from the two
 * slices that are `dz` away. Returns the line of row y. */
static const char *make_ordinals(const disk_sweep *w, int dz, int y, int count, int reach) {
    const row_strip *s = w->strip;
    const char *below = plane_at(s, -dz), *above = plane_at(s, dz);
    size_t pitch = w->layout.pitch_bytes;
    char *line = w->ordinals;
    for (int at = y - reach; at < y + count + reach; at++, line += pitch) {
        sources rows = {{nearest_row(s, below, at), nearest_row(s, above, at)}, dz ? 2 : 1};
        gather(&s->rule, line, NULL, &rows);
        clear(&s->rule, line + s->rule.row_bytes, pitch - s->rule.row_bytes);
    }
    return w->ordinals + (size_t)reach * pitch;
}

static void write_bundle(disk_sweep *w, int y) {
    for (size_t at = 0; at < w->bytes; at += w->layout.pitch_bytes) {
        write_row(w->strip, y++, &w->taps);
        for (int i = 0; i < w->taps.count; i++)
            w->taps.at[i] += w->layout.pitch_bytes;
    }
}

static void sweep_chunk(disk_sweep *w, int y, int count) {
    const row_strip *s = w->strip;
    const int32_t *heights = s->call->constants;
    int slices = s->args->z.after, bundle_rows = w->layout.bundle_rows;
    for (int dz = 0; dz <= slices; dz++, heights += s->args->x.after + 1) {
        const char *ordinals = make_ordinals(w, dz, y, count, heights[0]);
        for (int row = 0; row < count; row += bundle_rows) {
            size_t at = (size_t)row * w->layout.pitch_bytes;
            w->bytes = (size_t)GP_MIN(bundle_rows, count - row) * w->layout.pitch_bytes;
            sweep_disk(w, ordinals + at, heights);
            if (dz)
                sweep_add(w, w->best + at);
            if (dz < slices)
                join(&s->rule, w->best + at, &w->taps, w->bytes);
            else
                write_bundle(w, y + row);
        }
    }
}

/* Takes room for some lines, with a vector of no samples before it and room for one after. */
static char *take_lines(const disk_sweep *w, char **scratch, int count) {
    char *lines = *scratch + GP_MORPH_ALIGNMENT;
    clear(&w->strip->rule, *scratch, GP_MORPH_ALIGNMENT);
    *scratch += gp_morph_lines_bytes(&w->layout, count);
    return lines;
}

void GP_ISA(gp_morph_round_rows)(const gp_call *call, int item, int y0, int y1, void *scratch) {
    row_strip s = strip_of(call, item);
    if (s.args->factored) {
        GP_ISA(gp_morph_factored_rows)(call, item, y0, y1, scratch);
        return;
    }
    disk_sweep w = {&s, gp_morph_round_layout_of(call, y1 - y0)};
    char *room = scratch;
    w.to = take_lines(&w, &room, w.layout.bundle_rows);
    w.spare = take_lines(&w, &room, w.layout.bundle_rows);
    w.ordinals = take_lines(&w, &room, w.layout.ordinal_rows);
    w.best = take_lines(&w, &room, w.layout.best_rows);
    for (int y = y0; y < y1; y += w.layout.chunk_rows)
        sweep_chunk(&w, y, GP_MIN(w.layout.chunk_rows, y1 - y));
}
