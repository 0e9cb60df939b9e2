/* The parts of one block, by union-find over its runs. */
#include "kernels/edges/canny.h"
#include "kernels/segment/rows.h"
#include "nodes/tiled/components.h"

#include <stdlib.h>
#include <string.h>

enum { IS_MARKED = 1, IS_ON_RIM = 2, IS_STRONG = 4 };

typedef struct {
    const gp_parting *parting;
    gp_box box;
    int height, width, rows;
    gp_text runs;      /* whose values are flags until the parts are numbered */
    uint32_t *firsts;  /* by row, and one more: its first run */
    uint32_t *parents; /* by run; a part's root is its first run */
    gp_text stored;    /* one slice, as it is given */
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

/* Adds the runs of a row of bits. Their value is 1, and IS_STRONG more if they have such a bit. */
static void add_runs_of_bits(gp_text *runs, int y, int width, const uint64_t *bits,
                             const uint64_t *strong) {
    for (int start, end = 0; (start = end_of_bits(bits, end, width, false)) < width;) {
        end = end_of_bits(bits, start, width, true);
        bool is_strong = strong && end_of_bits(strong, start, end, false) < end;
        gp_run run = {1 + is_strong * IS_STRONG, 0, (uint16_t)y, (uint16_t)start, (uint16_t)end};
        gp_text_add(runs, &run, sizeof run);
    }
}

static bool spool_brick(void *context, const gp_visit *visit, gp_error *error) {
    const gp_run_spool *spool = context;
    gp_box box = visit->box;
    gp_text runs = {0};
    for (int y = box.start.y; y < box.end.y; y++) {
        const uint64_t *row = gp_view_row(&visit->call->in[0], visit->item, y - visit->origin.y);
        add_runs_of_bits(&runs, y - box.start.y, gp_box_side(box, GP_ALONG_X),
                         row + (box.start.x - visit->origin.x) / 64, NULL);
    }
    int64_t brick = gp_brick_at(&spool->runs.bricks, visit->at, box.start.y, box.start.x);
    bool ok = gp_brick_list_put(&spool->runs, brick, &runs, error);
    gp_text_free(&runs);
    return ok;
}

bool gp_spool_runs_of_bits(gp_stitching *stitching, const gp_run_spool *spool) {
    gp_tour tour = gp_tour_of_inputs(stitching->step, stitching->step->out.shape);
    tour.by_bricks = true;
    tour.visit = spool_brick;
    tour.context = (void *)spool;
    return gp_stitch_tour(stitching, &tour);
}

static bool read_ridges(block *b, int z, gp_error *error) {
    gp_source *source = b->parting->ridges;
    size_t words = (size_t)GP_CEIL_DIV(b->width, 64), count = (size_t)gp_ridge_words(b->width);
    uint64_t *weak = malloc((2 * words + count * (size_t)b->height) * sizeof *weak);
    if (!weak)
        return gp_fail_memory(error);
    uint64_t *strong = weak + words;
    const gp_ridge_word *ridges = (gp_ridge_word *)(strong + words);
    gp_box stored = b->box;
    stored.start.x /= 16;
    stored.end.x = stored.start.x + 2 * (int32_t)count;
    gp_item at = gp_broadcast_plane(source->image.shape, gp_slice_of(b->parting, z));
    gp_patch patch = gp_patch_at(at, stored, (void *)ridges, sizeof(uint32_t));
    bool ok = source->read(source, &patch, 1, NULL, error);
    b->stored.length = 0;
    for (int y = 0; ok && y < b->height; y++) {
        memset(weak, 0, 2 * words * sizeof *weak);
        for (size_t i = 0; i < count; i++, ridges++) {
            weak[i / 2] |= (uint64_t)ridges->weak << i % 2 * 32;
            strong[i / 2] |= (uint64_t)ridges->strong << i % 2 * 32;
        }
        add_runs_of_bits(&b->stored, y, b->width, weak, strong);
    }
    free(weak);
    return ok && (!b->stored.failed || gp_fail_memory(error));
}

static bool add_slice(block *b, int z, gp_error *error) {
    const gp_parting *parting = b->parting;
    int32_t slice = b->box.start.z + z;
    if (!(parting->ridges
              ? read_ridges(b, slice, error)
              : gp_brick_list_get(&parting->given->runs, gp_brick_of_slice(parting, b->box, slice),
                                  &b->stored, error)))
        return false;
    const gp_run *run = gp_runs_in(&b->stored), *last = run + gp_run_count(&b->stored);
    uint32_t in_slice = parting->per_volume ? flags_at(b, GP_ALONG_Z, z, z + 1) : 0;
    for (int y = 0; y < b->height; y++) {
        for (; run < last && run->y == y; run++) {
            if (!parting->ridges && run->value != parting->sought)
                continue;
            gp_run own = {in_slice | flags_at(b, GP_ALONG_Y, y, y + 1) |
                              flags_at(b, GP_ALONG_X, run->start, run->end) |
                              (parting->ridges && run->value & IS_STRONG ? IS_MARKED : 0),
                          (uint16_t)z, run->y, run->start, run->end};
            gp_text_add(&b->runs, &own, sizeof own);
        }
        b->firsts[z * b->height + y + 1] = (uint32_t)gp_run_count(&b->runs);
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
    b.firsts = calloc((size_t)b.rows + 1, sizeof *b.firsts);
    bool ok = b.firsts || gp_fail_memory(error);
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
    gp_text_free(&b.stored);
    return ok;
}
