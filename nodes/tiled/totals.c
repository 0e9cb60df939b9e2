#include "nodes/tiled/totals.h"

#include <stdlib.h>
#include <string.h>

const gp_measure_args gp_geometry = {.layout = {GP_PLAIN_SUMS, GP_PLAIN_MAXIMA}};

static size_t bytes_of(gp_totals_layout layout) {
    return (size_t)gp_totals_words(layout) * sizeof(uint64_t);
}

gp_ledger gp_totals_ledger(const gp_stitching *stitching, gp_bricks bricks,
                           gp_totals_layout layout) {
    return (gp_ledger){gp_brick_lists_open(bricks, stitching->spill), bytes_of(layout),
                       (size_t)layout.sums * sizeof(uint64_t) + GP_OWN_LABEL * sizeof(uint32_t)};
}

bool gp_brick_totals_start(gp_brick_totals *brick, gp_totals_layout layout) {
    gp_runs_rank(&brick->runs, &brick->labels);
    size_t count = brick->labels.length / sizeof(uint32_t);
    gp_totals totals = {(uint64_t *)gp_text_reserve(&brick->rows, count * bytes_of(layout)),
                        layout};
    if (brick->runs.failed || brick->labels.failed || !totals.data)
        return false;
    memset(totals.data, 0, brick->rows.length = count * bytes_of(layout));
    for (size_t place = 0; place < count; place++)
        gp_object_maxima(totals, place)[GP_OWN_LABEL] = ((uint32_t *)brick->labels.data)[place];
    return true;
}

void gp_brick_totals_free(gp_brick_totals *brick) {
    gp_text_free(&brick->runs);
    gp_text_free(&brick->labels);
    gp_text_free(&brick->rows);
}

void gp_brick_totals_add(gp_brick_totals *brick, gp_isa isa, gp_runs_job job, gp_zyx corner) {
    enum { AT_ONCE = 256 };
    static gp_add_runs_fn *const add_runs[] = GP_ISA_TABLE(gp_totals_add_runs);
    gp_label_run placed[AT_ONCE];
    const gp_run *runs = gp_runs_in(&brick->runs);
    job.totals = (gp_totals){(uint64_t *)brick->rows.data, job.args->layout};
    job.runs = placed;
    for (size_t left = gp_run_count(&brick->runs); left; left -= (size_t)job.count) {
        job.count = (int)GP_MIN(left, AT_ONCE);
        for (int i = 0; i < job.count; i++, runs++)
            placed[i] = (gp_label_run){runs->value, corner.z, corner.y + runs->y,
                                       corner.x + runs->start, corner.x + runs->end};
        add_runs[isa](&job);
    }
}

typedef struct {
    const gp_stitching *stitching;
    const gp_run_spool *labels;
    bool per_volume;
    const gp_ledger *ledger;
} locating;

static bool locate_brick(void *context, int64_t brick, gp_error *error) {
    const locating *l = context;
    gp_brick_totals totals = {0};
    gp_zyx corner = gp_brick_box(&l->labels->runs.bricks, brick).start;
    corner.z = l->per_volume ? corner.z : 0;
    bool ok = gp_brick_list_get(&l->labels->runs, brick, &totals.runs, error) &&
              (gp_brick_totals_start(&totals, gp_geometry.layout) || gp_fail_memory(error));
    if (ok)
        gp_brick_totals_add(&totals, l->stitching->isa, (gp_runs_job){&gp_geometry}, corner);
    ok = ok && gp_brick_list_put(&l->ledger->rows, brick, &totals.rows, error);
    gp_brick_totals_free(&totals);
    return ok;
}

bool gp_ledger_of_geometry(const gp_stitching *stitching, const gp_run_spool *labels,
                           bool per_volume, gp_ledger *ledger) {
    *ledger = gp_totals_ledger(stitching, labels->runs.bricks, gp_geometry.layout);
    return gp_pool_for(stitching->pool, gp_bricks_count(&labels->runs.bricks), locate_brick,
                       &(locating){stitching, labels, per_volume, ledger}, stitching->error);
}

/* The products wrap round, as they do in one piece. */
void gp_brick_totals_move(const gp_brick_totals *brick, const gp_measure_args *args,
                          gp_zyx origin) {
    gp_totals totals = {(uint64_t *)brick->rows.data, args->layout};
    uint64_t x = (uint64_t)origin.x, y = (uint64_t)origin.y;
    for (size_t place = 0; place < brick->labels.length / sizeof(uint32_t); place++) {
        uint64_t *sums = gp_object_sums(totals, place), area = sums[GP_AREA];
        uint32_t *bounds = gp_object_maxima(totals, place) + GP_BOUNDS_X;
        if (args->shape) {
            sums[GP_SUM_XX] += 2 * x * sums[GP_SUM_X] + area * x * x;
            sums[GP_SUM_XY] += x * sums[GP_SUM_Y] + y * sums[GP_SUM_X] + area * x * y;
            sums[GP_SUM_YY] += 2 * y * sums[GP_SUM_Y] + area * y * y;
        }
        for (int i = 0; i < GP_SPACE_AXES; i++, bounds += 2) {
            uint32_t by = (uint32_t)origin.along[GP_ALONG_X - i];
            sums[GP_SUM_X + i] += area * by;
            bounds[GP_LEAST] -= by;
            bounds[GP_GREATEST] += by;
        }
    }
}

void gp_totals_sum(gp_totals total, void *const *rows, int64_t count) {
    uint32_t *maxima = gp_object_maxima(total, 0);
    memcpy(total.data, rows[0], bytes_of(total.layout));
    for (int64_t row = 1; row < count; row++) {
        gp_totals part = {rows[row], total.layout};
        for (int i = 0; i < total.layout.sums; i++)
            total.data[i] += part.data[i];
        for (int i = 0; i < total.layout.maxima; i++)
            maxima[i] = GP_MAX(maxima[i], gp_object_maxima(part, 0)[i]);
    }
}

gp_marked_pixel gp_point_at(const gp_bricks *bricks, gp_item item, gp_zyx at, uint32_t value) {
    item.z += at.z;
    return (gp_marked_pixel){
        gp_brick_at(bricks, gp_broadcast_plane(bricks->shape, item), at.y, at.x), at.y, at.x,
        value};
}

static int by_place(const void *left, const void *right) {
    const gp_marked_pixel *a = left, *b = right;
    if (a->brick != b->brick)
        return a->brick < b->brick ? -1 : 1;
    return a->y != b->y ? a->y - b->y : a->x - b->x;
}

void gp_points_sort(gp_marked_pixel *points, size_t count) {
    qsort(points, count, sizeof *points, by_place);
}
