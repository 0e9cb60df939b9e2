/* The parts of one block, by union-find over its runs. */
#include "kernels/edges/canny.h"
#include "kernels/segment/rows.h"
#include "nodes/tiled/components.h"

#include <stdlib.h>
#include <string.h>

enum { IS_MARKED = 1, IS_ON_RIM = 2 };

typedef struct {
    const gp_parting *parting;
    gp_box box;
    int height, width, rows, words;
    gp_text runs;      /* whose values are flags until the parts are numbered */
    uint32_t *firsts;  /* by row, and one more: its first run */
    uint32_t *parents; /* by run; a part's root is its first run */
    uint64_t *samples; /* of one slice as they are stored, and then two rows of bits */
} block;

/* The first pixel from `x` on whose bit is not `bit`, or `width`. */
static int end_of_bits(const uint64_t *words, int x, int width, bool bit) {
    while (x < width) {
        uint64_t unlike = (bit ? ~words[x / 64] : words[x / 64]) >> x % 64;
        if (unlike)
            return GP_MIN(x + __builtin_ctzll(unlike), width);
        x += 64 - x % 64;
    }
    return width;
}

/* Whether a run at `at` along an axis touches the image's edge, or another block. */
static uint32_t flags_at(const block *b, int axis, int start, int end) {
    int32_t from = b->box.start.along[axis], size = b->parting->size.along[axis];
    bool at_edge = from + start == 0 || from + end == size;
    bool at_rim = (start == 0 && from > 0) ||
                  (from + end == b->box.end.along[axis] && b->box.end.along[axis] < size);
    return (at_edge && b->parting->marking == GP_MARK_BORDER ? IS_MARKED : 0) |
           (at_rim ? IS_ON_RIM : 0);
}

static void add_row(block *b, int z, int y, const uint64_t *bits, const uint64_t *strong) {
    gp_run *first = (gp_run *)gp_text_reserve(&b->runs, (size_t)(b->width / 2 + 1) * sizeof *first);
    uint32_t flags = flags_at(b, GP_ALONG_Y, y, y + 1), count = 0;
    flags |= b->parting->per_volume ? flags_at(b, GP_ALONG_Z, z, z + 1) : 0;
    for (int start, end = 0;
         first && (start = end_of_bits(bits, end, b->width, false)) < b->width;) {
        end = end_of_bits(bits, start, b->width, true);
        uint32_t own = start == 0 || end == b->width ? flags_at(b, GP_ALONG_X, start, end) : 0;
        own |= strong && end_of_bits(strong, start, end, false) < end ? IS_MARKED : 0;
        first[count++] =
            (gp_run){flags | own, (uint16_t)z, (uint16_t)y, (uint16_t)start, (uint16_t)end};
    }
    b->runs.length += count * sizeof *first;
    b->firsts[z * b->height + y + 1] = (uint32_t)gp_run_count(&b->runs);
}

static void add_ridges(block *b, int z, int y, const gp_ridge_word *ridges) {
    uint64_t *weak = b->samples + (size_t)2 * b->words * b->height, *strong = weak + b->words;
    memset(weak, 0, 2 * (size_t)b->words * sizeof *weak);
    for (int i = 0; i < gp_ridge_words(b->width); i++) {
        weak[i / 2] |= (uint64_t)ridges[i].weak << i % 2 * 32;
        strong[i / 2] |= (uint64_t)ridges[i].strong << i % 2 * 32;
    }
    add_row(b, z, y, weak, strong);
}

static bool add_slice(block *b, int z, gp_error *error) {
    gp_source *bits = b->parting->bits;
    bool are_ridges = b->parting->marking == GP_MARK_STRONG;
    gp_box stored = b->box;
    stored.start.x /= are_ridges ? 16 : 64;
    stored.end.x = stored.start.x + (are_ridges ? 2 * gp_ridge_words(b->width) : b->words);
    gp_item at = gp_broadcast_plane(bits->image.shape, gp_slice_of(b->parting, b->box.start.z + z));
    gp_patch patch = gp_patch_at(at, stored, b->samples, gp_dtype_bytes(bits->image.dtype));
    if (!bits->read(bits, &patch, 1, NULL, error))
        return false;
    for (int y = 0; y < b->height; y++) {
        const void *row = (char *)patch.data + (size_t)y * patch.pitch_bytes;
        if (are_ridges)
            add_ridges(b, z, y, row);
        else
            add_row(b, z, y, row, NULL);
    }
    return !b->runs.failed || gp_fail_memory(error);
}

static uint32_t root_of(uint32_t *parents, uint32_t run) {
    while (parents[run] != run)
        run = parents[run] = parents[parents[run]];
    return run;
}

static void link_rows(const block *b, int row, int other) {
    const gp_run *runs = gp_runs_in(&b->runs);
    int slack = b->parting->diagonal;
    for (uint32_t i = b->firsts[row], j = b->firsts[other];
         i < b->firsts[row + 1] && j < b->firsts[other + 1];) {
        if (runs[i].start < runs[j].end + slack && runs[j].start < runs[i].end + slack) {
            uint32_t first = root_of(b->parents, i), second = root_of(b->parents, j);
            b->parents[GP_MAX(first, second)] = GP_MIN(first, second);
        }
        *(runs[i].end < runs[j].end ? &i : &j) += 1;
    }
}

/* Leaves each run with its root for a parent, and each root with the flags of its part. */
static void link_runs(const block *b) {
    gp_run *runs = gp_runs_in(&b->runs);
    uint32_t count = b->firsts[b->rows];
    for (uint32_t i = 0; i < count; i++)
        b->parents[i] = i;
    for (int row = 0; row < b->rows; row++)
        for (int which = 0; which < (row < b->height ? 1 : 4); which++) {
            int back = gp_earlier_row(which, row % b->height, row / b->height, b->height,
                                      b->parting->diagonal);
            if (back)
                link_rows(b, row, row - back);
        }
    for (uint32_t i = 0; i < count; i++)
        runs[b->parents[i] = b->parents[b->parents[i]]].value |= runs[i].value;
}

static void number_parts(const block *b, gp_text *nodes) {
    gp_run *runs = gp_runs_in(&b->runs);
    gp_zyx size = b->parting->size, corner = b->box.start;
    uint32_t on_rim = 0, others = 0;
    for (uint32_t i = 0; i < b->firsts[b->rows]; i++) {
        gp_run *run = &runs[i];
        if (b->parents[i] != i) {
            run->value = runs[b->parents[i]].value;
        } else if (run->value & IS_ON_RIM) {
            uint64_t row = (uint64_t)(corner.z + run->z) * (uint64_t)size.y + corner.y + run->y;
            gp_part_node node = {row * (uint64_t)size.x + corner.x + run->start,
                                 .value = run->value & IS_MARKED};
            gp_text_add(nodes, &node, sizeof node);
            run->value = GP_ON_RIM | on_rim++;
        } else if (run->value || !b->parting->marking) {
            run->value = ++others;
        }
    }
}

static bool put_slices(const block *b, gp_error *error) {
    gp_run *runs = gp_runs_in(&b->runs);
    bool ok = true;
    for (int z = 0; ok && z < b->rows / b->height; z++) {
        uint32_t first = b->firsts[z * b->height], kept = first;
        for (uint32_t i = first; i < b->firsts[(z + 1) * b->height]; i++)
            if (runs[i].value)
                runs[kept++] = runs[i];
        gp_text slice = {(char *)(runs + first), (kept - first) * sizeof *runs};
        ok = gp_brick_list_put(&b->parting->spool->runs,
                               gp_brick_of_slice(b->parting, b->box, b->box.start.z + z), &slice,
                               error);
    }
    return ok;
}

bool gp_find_parts(const gp_parting *parting, gp_box box, gp_text *nodes, gp_error *error) {
    block b = {parting, box, gp_box_side(box, GP_ALONG_Y), gp_box_side(box, GP_ALONG_X)};
    b.rows = b.height * gp_box_side(box, GP_ALONG_Z);
    b.words = GP_CEIL_DIV(b.width, 64);
    b.firsts = calloc((size_t)b.rows + 1, sizeof *b.firsts);
    b.samples = malloc(2 * (size_t)b.words * ((size_t)b.height + 1) * sizeof *b.samples);
    bool ok = (b.firsts && b.samples) || gp_fail_memory(error);
    for (int z = 0; ok && z < gp_box_side(box, GP_ALONG_Z); z++)
        ok = add_slice(&b, z, error);
    if (ok && b.runs.length) {
        ok = (b.parents = calloc(gp_run_count(&b.runs), sizeof *b.parents));
        if (ok) {
            link_runs(&b);
            number_parts(&b, nodes);
        }
        ok = ok && !nodes->failed ? put_slices(&b, error) : gp_fail_memory(error);
    }
    gp_text_free(&b.runs);
    free(b.firsts);
    free(b.parents);
    free(b.samples);
    return ok;
}
