/* Summaries and histograms are sums of whole numbers, so those of the tiles add up exactly. */
#include "kernels/measure/levels/summary.h"
#include "nodes/tiled/stitches.h"

#include <stdlib.h>
#include <string.h>

static gp_summary_add_fn *const add_samples[] = GP_ISA_TABLE(gp_summary_add);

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
    bool has_sums = ((const gp_summary_args *)step->args)->sums;
    summing s = {stitching, calloc((size_t)gp_shape_planes(in->shape), sizeof *s.totals),
                 has_sums ? gp_first_sweep(in->dtype) : GP_SWEEP_EXTREMES};
    gp_tour tour = gp_tour_of_inputs(step, in->shape);
    tour.by_bricks = true;
    tour.visit = sum_brick;
    tour.context = &s;
    bool ok = s.totals ? gp_stitch_tour(stitching, &tour) : gp_fail_memory(stitching->error);
    s.sweep = GP_SWEEP_SUMS;
    ok = ok && (!has_sums || in->dtype != GP_F32 || gp_stitch_tour(stitching, &tour));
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

static bool add_counts(counting *c, gp_item at, const uint64_t *counts, uint64_t *spare,
                       gp_error *error) {
    gp_source *source = &c->spool->source;
    at = gp_broadcast_plane(source->image.shape, at);
    gp_patch row = gp_patch_of_plane(&source->image, at.t, at.z, at.c, spare);
    pthread_mutex_lock(&c->lock);
    bool ok = source->read(source, &row, 1, NULL, error);
    for (int i = 0; ok && i < row.width; i++)
        spare[i] += counts[i];
    ok = ok && gp_flat_spool_write(c->spool, &row, error);
    pthread_mutex_unlock(&c->lock);
    return ok;
}

static bool count_tile(void *context, const gp_visit *visit, gp_error *error) {
    counting *c = context;
    const gp_step_spec *step = c->stitching->step;
    int32_t one = 1, width = step->out.shape.x;
    uint64_t *counts = calloc(2 * (size_t)width, sizeof *counts);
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
              add_counts(c, visit->at, counts, counts + width, error);
    free(counts);
    return ok;
}

bool gp_stitch_counts(gp_stitching *stitching) {
    const gp_step_spec *step = stitching->step;
    counting c = {stitching, gp_stitch_flat_spool(stitching, &step->out),
                  PTHREAD_MUTEX_INITIALIZER};
    gp_tour tour = gp_tour_of_inputs(step, step->in[0].value->image.shape);
    tour.visit = count_tile;
    tour.context = &c;
    stitching->result = c.spool ? &c.spool->source : NULL;
    return c.spool && gp_stitch_tour(stitching, &tour);
}
