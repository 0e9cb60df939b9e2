/* Summaries and histograms are sums of whole numbers, so those of the tiles add up exactly. */
#include "kernels/measure/levels/histogram.h"
#include "kernels/measure/levels/margins.h"
#include "kernels/measure/levels/summary.h"
#include "nodes/tiled/stitches.h"

#include <stdlib.h>
#include <string.h>

static gp_summary_add_fn *const add_samples[] = GP_ISA_TABLE(gp_summary_add);

/* A tour that runs the step on each tile's core, where the tile is. That spares a device from
 * sending its samples back. They are float32, so NaN can hide the margins. */
static bool condense(gp_stitching *stitching, gp_step_spec step, gp_tour *tour) {
    gp_image image = step.in[0].value->image;
    gp_step_spec blank = {&gp_op_blank_margins,
                          .out = image,
                          .in = {step.in[0]},
                          1,
                          .local = true,
                          .in_place = true,
                          .tiling = {.is_local = true, .needs_core = true}};
    step.in[0].value = gp_stitch_add_step(stitching, &blank);
    step.out.shape = (gp_shape){{image.shape.t, image.shape.z, image.shape.c, 1, step.out.shape.x}};
    step.reduce = 0;
    step.tiling =
        (gp_tiling){.is_local = true, .whole_inputs = step.tiling.whole_inputs, .condenses = true};
    *tour = (gp_tour){{{gp_stitch_add_step(stitching, &step)}}, 1, 1, image.shape};
    return tour->in[0].value != NULL;
}

bool gp_tour_of_extremes(gp_stitching *stitching, const gp_value *floats, bool finite,
                         gp_tour *tour) {
    static const gp_summary_args args[] = {{.finite = false}, {.finite = true}};
    gp_step_spec summary = {&gp_op_summary,   .out = {{.x = GP_STATS_FIELDS}, GP_F64},
                            .in = {{floats}}, 1,
                            &args[finite],    sizeof *args};
    return condense(stitching, summary, tour);
}

typedef struct {
    gp_stitching *stitching;
    gp_plane_totals *totals; /* by plane, in the order t, z, c */
    gp_sweep sweep;
} summing;

static gp_plane_totals *totals_of(const summing *s, gp_item at) {
    gp_shape shape = s->stitching->step->out.shape;
    return &s->totals[((int64_t)at.t * shape.z + at.z) * shape.c + at.c];
}

static bool sum_brick(void *context, const gp_visit *visit, gp_error *error) {
    (void)error;
    const summing *s = context;
    gp_summary_kernel_args a = gp_summary_kernel_args_of(visit->call);
    a.args = *(const gp_summary_args *)s->stitching->step->args;
    gp_summary_rows rows = {(int64_t)(visit->box.start.y - visit->origin.y) * a.in.pitch +
                                visit->box.start.x - visit->origin.x,
                            gp_box_side(visit->box, GP_ALONG_X),
                            gp_box_side(visit->box, GP_ALONG_Y)};
    add_samples[s->stitching->isa](&a, visit->item, rows, s->sweep, totals_of(s, visit->at));
    return true;
}

static bool take_extremes(void *context, const gp_visit *visit, gp_error *error) {
    (void)error;
    static const int32_t first_plane = 0;
    const summing *s = context;
    const gp_stats *stats = gp_view_row(&visit->call->in[0], visit->item, 0);
    float extremes[] = {(float)stats->min, (float)stats->max};
    gp_summary_kernel_args a = {{extremes, &first_plane, 0, 1, 2, 1, 2, 1, GP_F32}};
    add_samples[s->stitching->isa](&a, 0, (gp_summary_rows){0, 2, 1}, GP_SWEEP_EXTREMES,
                                   totals_of(s, visit->at));
    return true;
}

static bool sum_on_host(summing *s, gp_sweep sweep) {
    const gp_step_spec *step = s->stitching->step;
    gp_tour tour = gp_tour_of_inputs(step, step->in[0].value->image.shape);
    tour.by_bricks = true;
    tour.visit = sum_brick;
    tour.context = s;
    s->sweep = sweep;
    return gp_stitch_tour(s->stitching, &tour);
}

/* The sums of floats need their extremes first. */
static bool sum_planes(summing *s) {
    const gp_step_spec *step = s->stitching->step;
    const gp_summary_args *args = step->args;
    gp_dtype dtype = step->in[0].value->image.dtype;
    if (dtype != GP_F32)
        return sum_on_host(s, args->sums ? gp_first_sweep(dtype) : GP_SWEEP_EXTREMES);
    gp_tour tour;
    if (!gp_tour_of_extremes(s->stitching, step->in[0].value, args->finite, &tour))
        return false;
    tour.visit = take_extremes;
    tour.context = s;
    return gp_stitch_tour(s->stitching, &tour) && (!args->sums || sum_on_host(s, GP_SWEEP_SUMS));
}

static bool write_summaries(const summing *s, const gp_flat_spool *spool) {
    const gp_step_spec *step = s->stitching->step;
    const gp_image *in = &step->in[0].value->image;
    bool has_sums = ((const gp_summary_args *)step->args)->sums, ok = true;
    for (int64_t plane = 0; ok && plane < gp_shape_planes(in->shape); plane++) {
        gp_item at = gp_brick_item_of(&spool->bricks, false, plane).at;
        const gp_plane_totals *totals = totals_of(s, at);
        uint64_t samples = step->inputs > 1 ? totals->sums[GP_COUNTED]
                                            : (uint64_t)in->shape.y * (uint64_t)in->shape.x;
        gp_stats stats =
            gp_moments_stats(has_sums ? totals->sums : NULL, totals->maxima, in->dtype, samples);
        gp_patch patch = gp_patch_of_plane(&step->out, at.t, at.z, at.c, &stats);
        ok = gp_flat_spool_write(spool, &patch, s->stitching->error);
    }
    return ok;
}

bool gp_stitch_summary(gp_stitching *stitching) {
    const gp_step_spec *step = stitching->step;
    const gp_image *in = &step->in[0].value->image;
    summing s = {stitching, calloc((size_t)gp_shape_planes(in->shape), sizeof *s.totals)};
    bool ok = s.totals ? sum_planes(&s) : gp_fail_memory(stitching->error);
    gp_flat_spool *spool = ok ? gp_stitch_flat_spool(stitching, &step->out) : NULL;
    ok = spool && write_summaries(&s, spool);
    stitching->result = ok ? &spool->source : NULL;
    free(s.totals);
    return ok;
}

typedef struct {
    gp_stitching *stitching;
    gp_flat_spool *spool;
    pthread_mutex_t lock; /* over its samples */
} counting;

/* Moves the rows of the box together, over the tile's own samples. */
static gp_view packed_box(const gp_visit *visit) {
    static const int32_t first_plane = 0;
    gp_view view = visit->call->in[0];
    gp_patch tile = gp_visit_patch(visit, 0, 0);
    gp_patch part = gp_patch_within(&tile, visit->box, view.dtype);
    size_t row_bytes = (size_t)part.width * gp_dtype_bytes(view.dtype);
    view.data = part.data;
    for (size_t y = 1; row_bytes < part.pitch_bytes && y < (size_t)part.height; y++)
        memmove((char *)part.data + y * row_bytes, (char *)part.data + y * part.pitch_bytes,
                row_bytes);
    view.map = &first_plane;
    view.width = view.pitch = part.width;
    view.height = part.height;
    return view;
}

static bool add_counts(counting *c, gp_item at, const uint64_t *counts, gp_error *error) {
    gp_source *source = &c->spool->source;
    uint64_t *spare = malloc(gp_image_plane_bytes(&source->image));
    if (!spare)
        return gp_fail_memory(error);
    at = gp_broadcast_plane(source->image.shape, at);
    gp_patch row = gp_patch_of_plane(&source->image, at.t, at.z, at.c, spare);
    pthread_mutex_lock(&c->lock);
    bool ok = source->read(source, &row, 1, NULL, error);
    for (int i = 0; ok && i < row.width; i++)
        spare[i] += counts[i];
    ok = ok && gp_flat_spool_write(c->spool, &row, error);
    pthread_mutex_unlock(&c->lock);
    free(spare);
    return ok;
}

static bool take_counts(void *context, const gp_visit *visit, gp_error *error) {
    return add_counts(context, visit->at, gp_view_row(&visit->call->in[0], visit->item, 0), error);
}

static bool count_tile(void *context, const gp_visit *visit, gp_error *error) {
    counting *c = context;
    const gp_step_spec *step = c->stitching->step;
    int32_t one = 1, width = step->out.shape.x;
    uint64_t *counts = calloc((size_t)width, sizeof *counts);
    if (!counts)
        return gp_fail_memory(error);
    gp_call call = {{&one, &(gp_item){.fresh = true}, 1},
                    .in = {packed_box(visit), visit->call->in[1]},
                    .inputs = step->inputs,
                    .args = step->args};
    call.out = (gp_view){counts, call.in[0].map, 0, 1, width, 1, width, 1, GP_U64};
    if (step->inputs > 1)
        call.in[1].map += visit->item;
    bool ok = gp_stitch_run_op(c->stitching, step->op, &call, error) &&
              add_counts(c, visit->at, counts, error);
    free(counts);
    return ok;
}

static bool condense_histogram(gp_stitching *stitching, gp_tour *tour) {
    static const gp_histogram_args args[] = {{GP_F32, .fine = false}, {GP_F32, .fine = true}};
    gp_step_spec step = *stitching->step;
    step.args = &args[((const gp_histogram_args *)step.args)->fine];
    step.args_bytes = sizeof *args;
    return condense(stitching, step, tour);
}

bool gp_stitch_counts(gp_stitching *stitching) {
    const gp_step_spec *step = stitching->step;
    counting c = {stitching, gp_stitch_flat_spool(stitching, &step->out),
                  PTHREAD_MUTEX_INITIALIZER};
    gp_tour tour = gp_tour_of_inputs(step, step->in[0].value->image.shape);
    bool condenses =
        step->op == &gp_op_histogram && ((const gp_histogram_args *)step->args)->dtype == GP_F32;
    if (!c.spool || (condenses && !condense_histogram(stitching, &tour)))
        return false;
    tour.visit = condenses ? take_counts : count_tile;
    tour.context = &c;
    stitching->result = &c.spool->source;
    return gp_stitch_tour(stitching, &tour);
}
