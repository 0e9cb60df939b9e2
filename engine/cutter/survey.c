#include "engine/cutter/trip.h"

#include "engine/plan/rules.h"

/* Up to this many steps without a halo run on the host, which costs less than copying to a device
 * and back. */
enum { MOST_LIGHT_STEPS = 3 };

static int32_t common_multiple(int32_t a, int32_t b) {
    if (a < 1 || b < 1)
        return GP_MAX(a, b);
    int64_t divisor = a;
    for (int64_t other = b, rest; other; divisor = other, other = rest)
        rest = divisor % other;
    return (int32_t)GP_MIN(a / divisor * b, INT32_MAX);
}

static void take_multiples(gp_zyx *of, gp_zyx these) {
    for (int axis = 0; axis < GP_SPACE_AXES; axis++)
        of->along[axis] = common_multiple(of->along[axis], these.along[axis]);
}

static void widen_to(gp_zyx *margin, gp_zyx least) {
    for (int axis = 0; axis < GP_SPACE_AXES; axis++)
        margin->along[axis] = GP_MAX(margin->along[axis], least.along[axis]);
}

static bool keeps_slices(const gp_reach *z) {
    return !z->all && !z->list && !z->shift && (z->stride == 0 || z->stride == 1);
}

/* Notes that a reader with this margin and halo needs an operand. */
static bool need(gp_trip *trip, const gp_operand *operand, bool is_whole, gp_zyx margin,
                 gp_zyx halo) {
    gp_cutter *cutter = trip->cutter;
    int step = operand->value->index;
    halo.z += GP_MAX(operand->z.before, operand->z.after);
    for (int axis = 0; axis < GP_SPACE_AXES; axis++)
        margin.along[axis] = (int32_t)GP_MIN((int64_t)margin.along[axis] + halo.along[axis],
                                             trip->frame.along[axis]);
    trip->is_reached[step] = true;
    trip->is_whole[step] |= is_whole;
    trip->cuts_z &= keeps_slices(&operand->z);
    widen_to(&trip->margins[step], margin);
    widen_to(&trip->halo, margin);
    return !is_whole || cutter->steps[step]->is_spooled ||
           cutter->steps[step]->step.spec.tiling.condenses ||
           gp_cutter_resolve_whole(cutter, step, true) == GP_WHOLE_DONE;
}

static void align_to_words(gp_trip *trip, const gp_step *step) {
    trip->period.x = common_multiple(trip->period.x, step->spec.tiling.packing.pixels);
}

static void set_frame(gp_trip *trip) {
    const gp_tour *tour = trip->tours;
    const gp_step *first = &trip->cutter->steps[tour->in[0].value->index]->step;
    trip->frame = (gp_zyx){{tour->shape.z, tour->shape.y, tour->shape.x}};
    trip->block = (gp_zyx){{1, 1, 1}};
    if (first->spec.tiling.block.y) {
        gp_zyx in = gp_step_pixels(&trip->cutter->steps[first->in[0]]->step);
        trip->frame.y = in.y;
        trip->frame.x = in.x;
        take_multiples(&trip->block, first->spec.tiling.block);
    }
    trip->unit = trip->period = trip->block;
    trip->box = tour->region.end.y ? tour->region : (gp_box){.end = trip->frame};
}

static bool take_tour(gp_trip *trip, const gp_tour *tour) {
    gp_bricks bricks = gp_bricks_of(tour->shape, trip->cutter->brick_side);
    take_multiples(&trip->unit, tour->unit);
    if (tour->by_bricks)
        take_multiples(&trip->unit, (gp_zyx){{1, bricks.height, bricks.width}});
    trip->cuts_z &= tour->shape.z == trip->frame.z;
    for (int i = 0; i < tour->inputs; i++) {
        const gp_step *step = &trip->cutter->steps[tour->in[i].value->index]->step;
        align_to_words(trip, step);
        trip->unit.x = common_multiple(trip->unit.x, step->spec.tiling.packing.pixels);
        if (!need(trip, &tour->in[i], tour->whole_inputs >> i & 1U, (gp_zyx){0}, tour->halo))
            return false;
    }
    return true;
}

static void take_read(gp_trip *trip, int s) {
    enum { TIMES_WHOLE_INPUTS = 4 };
    const gp_step *step = &trip->cutter->steps[s]->step;
    gp_shape shape = step->spec.out.shape;
    align_to_words(trip, step);
    widen_to(&trip->chunk, (gp_zyx){{1, step->spec.slab.y, step->spec.slab.x}});
    trip->decoding_bytes = GP_MAX(trip->decoding_bytes, gp_step_decoding_bytes(step));
    if (trip->is_whole[s])
        trip->least_pixels =
            GP_MAX(trip->least_pixels, TIMES_WHOLE_INPUTS * (int64_t)shape.y * shape.x);
}

static bool take_step(gp_trip *trip, int s) {
    const gp_step_spec *spec = &trip->cutter->steps[s]->step.spec;
    trip->has_volumes |= spec->per_volume;
    trip->period.y = common_multiple(trip->period.y, spec->tiling.row_period);
    for (int i = 0; i < spec->inputs; i++) {
        trip->cuts_z &= spec->in[i].value->image.shape.z <= spec->out.shape.z;
        if (!need(trip, &spec->in[i], spec->tiling.whole_inputs >> i & 1U, trip->margins[s],
                  spec->tiling.halo))
            return false;
    }
    return true;
}

bool gp_trip_survey(gp_trip *trip) {
    const gp_cutter *cutter = trip->cutter;
    trip->is_reached = GP_NEW(&trip->region, bool, cutter->step_count);
    trip->is_whole = GP_NEW(&trip->region, bool, cutter->step_count);
    trip->margins = GP_NEW(&trip->region, gp_zyx, cutter->step_count);
    trip->copies = GP_NEW(&trip->region, int, cutter->step_count);
    if (!trip->is_reached || !trip->is_whole || !trip->margins || !trip->copies)
        return gp_fail_memory(cutter->error);
    trip->cuts_z = true;
    set_frame(trip);
    for (int t = 0; t < trip->tour_count; t++)
        if (!take_tour(trip, &trip->tours[t]))
            return false;
    int computed = 0;
    bool has_halo = false;
    for (int s = cutter->step_count - 1; s >= 0; s--) {
        const gp_step_spec *spec = &cutter->steps[s]->step.spec;
        if (!trip->is_reached[s])
            continue;
        trip->cuts_z &= spec->out.shape.z == 1 || spec->out.shape.z == trip->frame.z;
        if (gp_cut_step_is_read(cutter->steps[s]))
            take_read(trip, s);
        else if (!take_step(trip, s))
            return false;
        computed += spec->inputs > 0;
        has_halo |= spec->inputs && (!spec->local || spec->halo_y || spec->tiling.halo.x);
    }
    trip->cuts_z &= trip->has_volumes;
    trip->is_light = computed <= MOST_LIGHT_STEPS && !has_halo;
    return true;
}

static int64_t breadth(const gp_trip *trip, gp_zyx margin) {
    return (int64_t)margin.y + margin.x + (trip->cuts_z ? margin.z : 0);
}

int gp_trip_midpoint(const gp_trip *trip) {
    int best = GP_NONE;
    int64_t all = breadth(trip, trip->halo), best_gain = 0;
    for (int s = 0; s < trip->cutter->step_count; s++) {
        const gp_step *step = &trip->cutter->steps[s]->step;
        const gp_tiling *tiling = &step->spec.tiling;
        if (!trip->is_reached[s] || !step->spec.inputs || tiling->packing.width || tiling->stitch ||
            !breadth(trip, tiling->halo))
            continue;
        int64_t after = breadth(trip, trip->margins[s]), gain = GP_MIN(after, all - after);
        if (gain > best_gain) {
            best = s;
            best_gain = gain;
        }
    }
    return best;
}
