/* Operations from labels to labels, which work on their runs alone. */
#include "kernels/measure/objects/each_object.h"
#include "nodes/tiled/totals.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_POINTS = 1 << 16 /* that wait to be put into their bricks */ };

typedef struct {
    gp_stitching *stitching;
    const gp_each_object_args *args;
    const gp_run_spool *in;
    gp_run_spool *out;
    gp_ledger ledger;

    gp_item at; /* the rest is of the item in hand */
    uint64_t objects;
    gp_marked_pixel *points;
    size_t point_count;
} census;

static void add_centre(const census *c, gp_text *runs, gp_run centre) {
    gp_run *last = runs->length ? gp_runs_in(runs) + gp_run_count(runs) - 1 : NULL;
    if (!last || last->y != centre.y || last->start != centre.start)
        gp_text_add(runs, &centre, sizeof centre);
    else
        last->value =
            c->args->keeps_numbers ? GP_MAX(last->value, centre.value) : last->value + centre.value;
}

/* Merges the points of one brick, from `*at` on, with those that it has. */
static bool put_brick_centres(const census *c, size_t *at, gp_error *error) {
    int64_t brick = c->points[*at].brick;
    gp_zyx corner = gp_brick_box(&c->out->runs.bricks, brick).start;
    gp_text known = {0}, runs = {0};
    bool ok = gp_brick_list_get(&c->out->runs, brick, &known, error);
    size_t next = 0;
    for (; ok && *at < c->point_count && c->points[*at].brick == brick; ++*at) {
        const gp_marked_pixel *point = &c->points[*at];
        const gp_run *old = gp_runs_in(&known);
        uint16_t y = (uint16_t)(point->y - corner.y), x = (uint16_t)(point->x - corner.x);
        while (next < gp_run_count(&known) &&
               (old[next].y < y || (old[next].y == y && old[next].start <= x)))
            add_centre(c, &runs, old[next++]);
        add_centre(c, &runs, (gp_run){point->value, 0, y, x, (uint16_t)(x + 1)});
    }
    for (; ok && next < gp_run_count(&known); next++)
        add_centre(c, &runs, gp_runs_in(&known)[next]);
    ok = ok && gp_brick_list_put(&c->out->runs, brick, &runs, error);
    gp_text_free(&known);
    gp_text_free(&runs);
    return ok;
}

static bool put_centres(census *c, gp_error *error) {
    bool ok = true;
    gp_points_sort(c->points, c->point_count);
    for (size_t at = 0; ok && at < c->point_count;)
        ok = put_brick_centres(c, &at, error);
    c->point_count = 0;
    return ok;
}

static bool meet_object(void *context, void *const *rows, int64_t count, gp_error *error) {
    census *c = context;
    uint64_t words[GP_GEOMETRY_WORDS];
    gp_totals total = {words, gp_geometry.layout};
    gp_totals_sum(total, rows, count);
    const uint32_t *maxima = gp_object_maxima(total, 0);
    if (c->args->kind == GP_EACH_OBJECT_CENTRES) {
        c->points[c->point_count++] =
            gp_point_at(&c->out->runs.bricks, c->at, gp_rounded_centroid(words),
                        c->args->keeps_numbers ? maxima[GP_OWN_LABEL] : 1);
        return c->point_count < MOST_POINTS || put_centres(c, error);
    }
    gp_shape shape = c->in->source.image.shape;
    gp_each_object_kernel_args a = {
        {{.width = shape.x, .height = shape.y}, .depth = c->args->per_volume ? shape.z : 1},
        .args = *c->args};
    bool counts = c->args->kind == GP_EACH_OBJECT_COUNT || gp_object_passes(&a, total, 0);
    uint32_t label = counts ? gp_kept_label(&a, maxima, (uint32_t)++c->objects) : 0;
    for (int64_t i = 0; i < count; i++)
        gp_object_maxima((gp_totals){rows[i], gp_geometry.layout}, 0)[GP_NEW_LABEL] = label;
    return true;
}

static bool renumber_brick(void *context, int64_t brick, gp_error *error) {
    const census *c = context;
    gp_brick_totals own = {0};
    bool ok = gp_brick_list_get(&c->in->runs, brick, &own.runs, error) &&
              gp_brick_list_get(&c->ledger.rows, brick, &own.rows, error);
    gp_runs_rank(&own.runs, &own.labels);
    ok = ok && (!own.labels.failed || gp_fail_memory(error));
    gp_totals totals = {(uint64_t *)own.rows.data, gp_geometry.layout};
    gp_run *runs = gp_runs_in(&own.runs);
    size_t kept = 0;
    for (size_t i = 0; ok && i < gp_run_count(&own.runs); i++) {
        runs[kept] = runs[i];
        runs[kept].value = gp_object_maxima(totals, runs[i].value)[GP_NEW_LABEL];
        kept += runs[kept].value != 0;
    }
    own.runs.length = kept * sizeof *runs;
    ok = ok && gp_brick_list_put(&c->out->runs, brick, &own.runs, error);
    gp_brick_totals_free(&own);
    return ok;
}

static bool take_item(census *c, int64_t index, const gp_flat_spool *counts) {
    gp_stitching *stitching = c->stitching;
    gp_brick_item item = gp_brick_item_of(&c->in->runs.bricks, c->args->per_volume, index);
    gp_merging merging = {item.first_brick,
                          item.brick_count,
                          stitching->room_bytes / 2,
                          c->args->kind == GP_EACH_OBJECT_FILTER,
                          meet_object,
                          c};
    c->at = item.at;
    c->objects = 0;
    gp_patch count =
        gp_patch_of_plane(&stitching->step->out, c->at.t, c->at.z, c->at.c, &c->objects);
    return gp_ledger_merge(&c->ledger, &merging, stitching->error) &&
           (!c->point_count || put_centres(c, stitching->error)) &&
           (!counts || gp_flat_spool_write(counts, &count, stitching->error));
}

bool gp_stitch_each_object(gp_stitching *stitching) {
    const gp_step_spec *step = stitching->step;
    census c = {stitching, step->args, gp_stitch_runs(stitching, step->in[0].value)};
    gp_flat_spool *counts = NULL;
    if (!c.in || !(c.args->kind == GP_EACH_OBJECT_COUNT
                       ? (void *)(counts = gp_stitch_flat_spool(stitching, &step->out))
                       : (void *)(c.out = gp_stitch_run_spool(stitching, &step->out))))
        return false;
    const gp_bricks *bricks = &c.in->runs.bricks;
    stitching->result = counts ? &counts->source : &c.out->source;
    c.points = malloc(MOST_POINTS * sizeof *c.points);
    bool ok = c.points ? gp_ledger_of_geometry(stitching, c.in, c.args->per_volume, &c.ledger)
                       : gp_fail_memory(stitching->error);
    for (int64_t item = 0; ok && item < gp_brick_items(bricks, c.args->per_volume); item++)
        ok = take_item(&c, item, counts);
    free(c.points);
    return ok && (c.args->kind != GP_EACH_OBJECT_FILTER ||
                  gp_pool_for(stitching->pool, gp_bricks_count(bricks), renumber_brick, &c,
                              stitching->error));
}
