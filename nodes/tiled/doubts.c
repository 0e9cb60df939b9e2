/* The watershed and thinning reach as far as the data lead them. Each is run on tiles with a
 * margin, in a way that shows which pixels could depend on what lies beyond it. Such a pixel is
 * left as a *doubt*, which names a side. It is settled in a window of its own, which grows on that
 * side.
 *
 * The flood has a seed of doubt at each pixel of the margin's rim. No water from outside could come
 * cheaper than from there, so a pixel that a true seed still wins is won in the whole image too.
 * Thinning treats each connected part by itself, so only parts that reach the rim are in doubt. */
#include "kernels/copy/copy.h"
#include "kernels/segment/flood.h"
#include "kernels/segment/label.h"
#include "nodes/segment.h"
#include "nodes/tiled/stitches.h"

#include <stdlib.h>
#include <string.h>

/* The side at an axis's start has the number 2 * axis, and that at its end one more. */
enum { SIDES = 2 * GP_SPACE_AXES };
#define FIRST_DOUBT (UINT32_MAX - (SIDES - 1))
_Static_assert(GP_UNREACHED < FIRST_DOUBT, "what no water reaches is not in doubt");

typedef struct {
    gp_stitching *stitching;
    gp_zyx size;
    gp_run_spool *spool;
    atomic_bool *has_doubts; /* by brick */
    /* Optional: makes the first input's box into the result. */
    bool (*prepare)(const gp_stitching *stitching, const gp_visit *visit, gp_error *error);
} settler;

static gp_zyx size_of(const gp_step_spec *step) {
    return (gp_zyx){{step->out.shape.z, step->out.shape.y, step->out.shape.x}};
}

static uint32_t *row_of(const gp_patch *patch, int y) {
    return (uint32_t *)((char *)patch->data + (size_t)y * patch->pitch_bytes);
}

/* The patch's part of one side of the box; none where that is the image's own edge. */
static gp_patch rim_of(const gp_step_spec *step, const gp_patch *patch, gp_box box, int side) {
    int axis = side / 2;
    bool is_edge =
        side % 2 ? box.end.along[axis] == size_of(step).along[axis] : box.start.along[axis] == 0;
    if (side % 2)
        box.start.along[axis] = box.end.along[axis] - 1;
    else
        box.end.along[axis] = box.start.along[axis] + 1;
    bool has_any = !is_edge && (axis != GP_ALONG_Z || step->per_volume) &&
                   patch->z >= box.start.z && patch->z < box.end.z;
    return has_any ? gp_patch_within(patch, box, GP_U32) : (gp_patch){0};
}

static bool first_doubt(const gp_text *runs, gp_run *doubt) {
    for (size_t i = 0; i < gp_run_count(runs); i++)
        if (gp_runs_in(runs)[i].value >= FIRST_DOUBT) {
            *doubt = gp_runs_in(runs)[i];
            return true;
        }
    return false;
}

static bool put_brick(const settler *s, const gp_patch *patch, gp_error *error) {
    int64_t brick = gp_brick_at(&s->spool->runs.bricks, (gp_item){patch->t, patch->z, patch->c},
                                patch->y, patch->x);
    gp_text runs = {0};
    gp_runs_find(patch, GP_U32, &runs);
    s->has_doubts[brick] = first_doubt(&runs, &(gp_run){0});
    bool ok = gp_brick_list_put(&s->spool->runs, brick, &runs, error);
    gp_text_free(&runs);
    return ok;
}

/* Replaces the doubts of a brick by what a window has settled. */
static bool mend_brick(const settler *s, gp_item at, const gp_patch *part, gp_error *error) {
    int64_t brick = gp_brick_at(&s->spool->runs.bricks, at, part->y, part->x);
    if (!s->has_doubts[brick])
        return true;
    gp_box box = gp_brick_box(&s->spool->runs.bricks, brick);
    gp_patch known = gp_patch_at(at, box, NULL, sizeof(uint32_t));
    if (!(known.data = malloc((size_t)known.height * known.pitch_bytes)))
        return gp_fail_memory(error);
    bool ok = gp_run_spool_read(s->spool, &known, GP_U32, error);
    gp_patch same = gp_patch_within(&known, gp_box_of_patch(part), GP_U32);
    for (int y = 0; ok && y < part->height; y++)
        for (int x = 0; x < part->width; x++)
            if (row_of(&same, y)[x] >= FIRST_DOUBT)
                row_of(&same, y)[x] = row_of(part, y)[x];
    ok = ok && put_brick(s, &known, error);
    free(known.data);
    return ok;
}

typedef struct {
    const settler *settler;
    const gp_visit *visit;
    bool mends;
} taking;

static bool take_brick(void *context, int64_t nth, gp_error *error) {
    const taking *t = context;
    gp_patch tile = gp_visit_patch(t->visit, 0, 0);
    gp_box box = gp_bricks_part(&t->settler->spool->runs.bricks, t->visit->box, nth);
    gp_patch part = gp_patch_within(&tile, box, GP_U32);
    return t->mends ? mend_brick(t->settler, t->visit->at, &part, error)
                    : put_brick(t->settler, &part, error);
}

static bool take(const settler *s, const gp_visit *visit, bool mends, gp_error *error) {
    return (!s->prepare || s->prepare(s->stitching, visit, error)) &&
           gp_pool_for(s->stitching->pool, gp_bricks_meeting(&s->spool->runs.bricks, visit->box),
                       take_brick, &(taking){s, visit, mends}, error);
}

static bool take_tile(void *context, const gp_visit *visit, gp_error *error) {
    return take(context, visit, false, error);
}

static bool take_window(void *context, const gp_visit *visit, gp_error *error) {
    return take(context, visit, true, error);
}

static bool settle_pixel(const settler *s, gp_tour tour, gp_item at, gp_zyx pixel) {
    gp_box box = {pixel, {{pixel.z + 1, pixel.y + 1, pixel.x + 1}}};
    gp_box own = box;
    box = gp_box_widened(gp_box_widened(box, tour.halo, s->size), tour.halo, s->size);
    tour.halo = (gp_zyx){{s->stitching->step->per_volume, 1, 1}};
    tour.unit = (gp_zyx){0};
    tour.by_bricks = false;
    tour.only = &at;
    tour.visit = take_window;
    for (;;) {
        uint32_t value;
        gp_patch patch = gp_patch_at(at, own, &value, sizeof value);
        tour.region = box;
        if (!gp_stitch_tour(s->stitching, &tour) ||
            !gp_run_spool_read(s->spool, &patch, GP_U32, s->stitching->error))
            return false;
        if (value < FIRST_DOUBT)
            return true;
        int side = (int)(value - FIRST_DOUBT), axis = side / 2;
        gp_zyx by = {0};
        by.along[axis] = gp_box_side(box, axis) / 2 + 1;
        gp_box larger = gp_box_widened(box, by, s->size);
        *(side % 2 ? &box.end : &box.start) = side % 2 ? larger.end : larger.start;
    }
}

static bool settle_brick(const settler *s, const gp_tour *tour, int64_t brick) {
    gp_zyx corner = gp_brick_box(&s->spool->runs.bricks, brick).start;
    gp_text runs = {0};
    gp_run doubt;
    bool ok = true;
    while (ok && s->has_doubts[brick] &&
           (ok = gp_brick_list_get(&s->spool->runs, brick, &runs, s->stitching->error)) &&
           first_doubt(&runs, &doubt))
        ok = settle_pixel(s, *tour, gp_brick_plane(&s->spool->runs.bricks, brick),
                          (gp_zyx){{corner.z, corner.y + doubt.y, corner.x + doubt.start}});
    gp_text_free(&runs);
    return ok;
}

/* The caller has filled in the tour's inputs, and its halo if that is not the step's. */
static bool settle(settler *s, gp_tour tour) {
    gp_stitching *stitching = s->stitching;
    const gp_step_spec *step = stitching->step;
    if (!tour.in[0].value || !tour.in[tour.inputs - 1].value ||
        !(s->spool = gp_stitch_run_spool(stitching, &step->out)))
        return false;
    const gp_bricks *bricks = &s->spool->runs.bricks;
    if (!(s->has_doubts = calloc((size_t)gp_bricks_count(bricks), sizeof *s->has_doubts)))
        return gp_fail_memory(stitching->error);
    s->size = size_of(step);
    tour.shape = step->out.shape;
    tour.halo = tour.halo.x ? tour.halo : step->tiling.halo;
    tour.unit = (gp_zyx){{1, bricks->height, bricks->width}};
    tour.by_bricks = !s->prepare;
    tour.visit = take_tile;
    tour.context = s;
    bool ok = gp_stitch_tour(stitching, &tour);
    for (int64_t brick = 0; ok && brick < gp_bricks_count(bricks); brick++)
        ok = settle_brick(s, &tour, brick);
    stitching->result = &s->spool->source;
    free(s->has_doubts);
    return ok;
}

/* The step as it is run on a tile, whose margin the tour gives. */
static gp_step_spec on_a_tile(const gp_step_spec *step) {
    gp_step_spec own = *step;
    own.tiling = (gp_tiling){.is_local = true, .refit = step->tiling.refit};
    return own;
}

/* --- The flood */

static void sow_doubts(void *context, gp_box seen, const gp_patch *seeds) {
    const gp_stitching *stitching = ((const settler *)context)->stitching;
    for (int side = 0; side < SIDES; side++) {
        gp_patch rim = rim_of(stitching->step, seeds, seen, side);
        for (int y = 0; y < rim.height; y++)
            for (uint32_t *seed = row_of(&rim, y); seed < row_of(&rim, y) + rim.width; seed++)
                *seed = *seed ? *seed : FIRST_DOUBT + (uint32_t)side;
    }
}

typedef struct {
    const gp_stitching *stitching;
    const gp_run_spool *seeds;
} seed_check;

static bool check_seeds(void *context, int64_t brick, gp_error *error) {
    const seed_check *check = context;
    gp_text runs = {0};
    bool ok = gp_brick_list_get(&check->seeds->runs, brick, &runs, error) &&
              (!first_doubt(&runs, &(gp_run){0}) ||
               gp_stitch_fail(check->stitching, error,
                              "in tiles, a seed's label cannot be over 4294967289; renumber the "
                              "seeds first with `filter_objects`"));
    gp_text_free(&runs);
    return ok;
}

/* Where the heights are distances within small objects, half the usual margin leaves few doubts. */
static gp_zyx flood_halo(gp_stitching *stitching) {
    gp_zyx halo = stitching->step->tiling.halo;
    int32_t radius = gp_stitch_found_halo(stitching, stitching->step->in[GP_FLOOD_HEIGHTS].value);
    for (int axis = 0; radius && 4 * radius <= GP_USUAL_HALO && axis < GP_SPACE_AXES; axis++)
        halo.along[axis] = GP_MIN(halo.along[axis], halo.along[axis] / 2 + 1);
    return halo;
}

bool gp_stitch_flood(gp_stitching *stitching) {
    gp_step_spec flood = on_a_tile(stitching->step);
    gp_operand *seeds = &flood.in[GP_FLOOD_SEEDS];
    /* Each slice has its own rim. */
    gp_shape shape = seeds->value->image.shape;
    shape.z = flood.out.shape.z;
    if (shape.z != seeds->value->image.shape.z) {
        gp_step_spec copy = {&gp_op_copy,   .out = seeds->value->image, .in = {*seeds}, 1,
                             .local = true, .tiling = GP_POINTWISE};
        copy.out.shape = shape;
        if (!(seeds->value = gp_stitch_add_step(stitching, &copy)))
            return false;
    }
    seed_check check = {stitching, gp_stitch_runs(stitching, seeds->value)};
    if (!check.seeds || !gp_pool_for(stitching->pool, gp_bricks_count(&check.seeds->runs.bricks),
                                     check_seeds, &check, stitching->error))
        return false;
    seeds->value = gp_stitch_add_source(stitching, gp_stitch_source(stitching, seeds->value));
    return settle(&(settler){stitching}, (gp_tour){{{gp_stitch_add_step(stitching, &flood)}},
                                                   1,
                                                   .halo = flood_halo(stitching),
                                                   .marked = seeds->value,
                                                   .mark = sow_doubts});
}

/* --- Thinning */

/* The inputs are the mask's labels in the window, and the lines. */
static bool doubt_open_parts(const gp_stitching *stitching, const gp_visit *visit,
                             gp_error *error) {
    gp_patch labels = gp_visit_patch(visit, 0, 0), lines = gp_visit_patch(visit, 1, 0);
    size_t most = ((size_t)labels.height / 2 + 1) * ((size_t)labels.width / 2 + 1);
    uint8_t *sides = calloc(most + 1, 1); /* by label: 1 + a side that it reaches */
    if (!sides)
        return gp_fail_memory(error);
    for (int side = 0; side < SIDES; side++) {
        gp_patch rim = rim_of(stitching->step, &labels, visit->seen, side);
        for (int y = 0; y < rim.height; y++)
            for (int x = 0; x < rim.width; x++)
                sides[row_of(&rim, y)[x]] = (uint8_t)(1 + side);
    }
    sides[0] = 0;
    labels = gp_patch_within(&labels, visit->box, GP_U32);
    lines = gp_patch_within(&lines, visit->box, GP_U8);
    for (int y = 0; y < labels.height; y++) {
        const uint8_t *line = (uint8_t *)lines.data + (size_t)y * lines.pitch_bytes;
        uint32_t *row = row_of(&labels, y);
        for (int x = 0; x < labels.width; x++)
            row[x] = sides[row[x]] ? FIRST_DOUBT + sides[row[x]] - 1 : line[x];
    }
    free(sides);
    return true;
}

bool gp_stitch_thin(gp_stitching *stitching) {
    static const gp_lattice lattice = {1, true};
    gp_step_spec thin = on_a_tile(stitching->step), label = thin;
    label.op = &gp_op_label;
    label.out = gp_labels_like(&thin.out, GP_PER_PLANE);
    label.args = &lattice;
    label.args_bytes = sizeof lattice;
    gp_tour tour = {{{gp_stitch_add_step(stitching, &label)}}, 2};
    tour.in[1].value = tour.in[0].value ? gp_stitch_add_step(stitching, &thin) : NULL;
    return settle(&(settler){stitching, .prepare = doubt_open_parts}, tour);
}
