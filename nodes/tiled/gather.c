/* Rows and columns are picked on the host, from the tiles of the box around them. */
#include "kernels/stacks/gather.h"
#include "nodes/tiled/stitches.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    const gp_step_spec *step;
    gp_flat_spool *spool;
} picking;

/* The output's indices along one axis that lie from `start` to `end` in the input. */
typedef struct {
    gp_gather_axis axis;
    const int32_t *lists;
    int32_t count, start, end;
    int32_t first, last; /* of the stretch in hand; `last` is not in it */
} stretches;

static bool is_picked(const stretches *s, int32_t i) {
    int32_t index = gp_gather_index(s->axis, s->lists, i);
    return index >= s->start && index < s->end;
}

/* A stretch is neighbours in the output, and no longer than the input's part. */
static bool next_stretch(stretches *s) {
    s->first = s->last;
    if (s->axis.step > 0) {
        int64_t before = GP_MAX((int64_t)s->start - s->axis.start, 0);
        s->first = (int32_t)GP_MAX(s->first, GP_CEIL_DIV(before, s->axis.step));
    }
    while (s->axis.step <= 0 && s->first < s->count && !is_picked(s, s->first))
        s->first++;
    for (s->last = s->first;
         s->last < s->count && s->last - s->first < s->end - s->start && is_picked(s, s->last);)
        s->last++;
    return s->last > s->first;
}

static void pick(const gp_patch *out, const gp_patch *in, const stretches *rows,
                 const stretches *columns, size_t bytes) {
    for (int32_t y = 0; y < out->height; y++) {
        int32_t from = gp_gather_index(rows->axis, rows->lists, out->y + y) - in->y;
        const char *row = (const char *)in->data + (size_t)from * in->pitch_bytes;
        char *to = (char *)out->data + (size_t)y * out->pitch_bytes;
        for (int32_t x = 0, at_once = columns->axis.step == 1 ? out->width : 1; x < out->width;
             x += at_once) {
            from = gp_gather_index(columns->axis, columns->lists, out->x + x) - in->x;
            memcpy(to + (size_t)x * bytes, row + (size_t)from * bytes, (size_t)at_once * bytes);
        }
    }
}

static bool pick_brick(void *context, const gp_visit *visit, gp_error *error) {
    const picking *p = context;
    const gp_gather_args *args = p->step->args;
    gp_box box = visit->box;
    gp_shape shape = p->step->out.shape;
    size_t bytes = gp_dtype_bytes(p->step->out.dtype);
    gp_patch in = gp_visit_patch(visit, 0, 0);
    void *samples =
        malloc((size_t)gp_box_side(box, GP_ALONG_Y) * (size_t)gp_box_side(box, GP_ALONG_X) * bytes);
    bool ok = samples || gp_fail_memory(error);
    stretches rows = {args->y, p->step->constants, shape.y, box.start.y, box.end.y};
    while (ok && next_stretch(&rows)) {
        stretches columns = {args->x, p->step->constants, shape.x, box.start.x, box.end.x};
        while (ok && next_stretch(&columns)) {
            gp_box picked = {{{0, rows.first, columns.first}}, {{0, rows.last, columns.last}}};
            gp_patch out = gp_patch_at(visit->at, picked, samples, bytes);
            pick(&out, &in, &rows, &columns, bytes);
            ok = gp_flat_spool_write(p->spool, &out, error);
        }
    }
    free(samples);
    return ok;
}

bool gp_stitch_gather(gp_stitching *stitching) {
    const gp_step_spec *step = stitching->step;
    picking p = {step, gp_stitch_flat_spool(stitching, &step->out)};
    gp_tour tour = gp_tour_of_inputs(step, step->out.shape);
    tour.shape.y = step->in[0].value->image.shape.y;
    tour.shape.x = step->in[0].value->image.shape.x;
    tour.region = step->tiling.crop;
    tour.region.end.z = tour.shape.z;
    tour.by_bricks = true;
    tour.visit = pick_brick;
    tour.context = &p;
    stitching->result = p.spool ? &p.spool->source : NULL;
    return p.spool && gp_stitch_tour(stitching, &tour);
}
