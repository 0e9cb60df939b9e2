/* Chooses a trip's tiles: as many side by side as there are threads, and each just so large that
 * its margins cost little, unless the budget wants them fewer or smaller. */
#include "engine/cutter/trip.h"

#include <math.h>

enum { MOST_PIXELS = 1 << 30 };

/* Tiles grow until their overlap is below the first. Above the second, fewer and larger ones are
 * tried. */
#define GOOD_OVERLAP 1.2
#define POOR_OVERLAP 1.5
/* Threads that share a tile are this much slower for each halving of the tiles in flight. */
#define COST_OF_SHARING 1.15
/* On a device, the stages of a lone tile do not overlap at all. */
#define COST_OF_WAITING 1.6

static int32_t window_along(const gp_trip *trip, int axis, int32_t core) {
    int64_t size = trip->frame.along[axis], halo = trip->halo.along[axis];
    int64_t period = trip->period.along[axis];
    if (axis == GP_ALONG_Z && !trip->cuts_z)
        return (int32_t)size;
    bool starts_align = core % period == 0 && trip->box.start.along[axis] % period == 0;
    int64_t slack = starts_align ? GP_ROUND_UP(halo, period) - halo : period - 1;
    /* A side of 1 would be taken for an axis that is broadcast. */
    int64_t window = GP_MAX(core + 2 * halo + slack, 2 * (int64_t)trip->block.along[axis]);
    if (axis == GP_ALONG_X && period == 1) /* rows with no padding are copied faster */
        window = GP_ROUND_UP(window, (int64_t)trip->pitch_samples);
    return (int32_t)(window >= size ? size : window + (size - window) % period);
}

static void set_core(gp_trip *trip, int axis, int64_t core) {
    int32_t side = gp_box_side(trip->box, axis);
    int32_t window = window_along(trip, axis, (int32_t)GP_MIN(core, side));
    trip->core.along[axis] = window == trip->frame.along[axis] ? side : (int32_t)GP_MIN(core, side);
    trip->window.along[axis] = window;
    trip->tiles.along[axis] = (side - 1) / trip->core.along[axis] + 1;
}

static double pixels_of(const gp_trip *trip) {
    return (double)trip->window.y * trip->window.x * (trip->has_volumes ? trip->window.z : 1);
}

static double overlap_along(const gp_trip *trip, int axis, double extra) {
    double taken = trip->window.along[axis] + (trip->tiles.along[axis] > 1 ? extra : 0);
    return fmin(taken, trip->frame.along[axis]) / trip->core.along[axis];
}

double gp_trip_overlap(const gp_trip *trip, gp_zyx chunk) {
    double overlap = 1;
    for (int axis = trip->cuts_z ? 0 : 1; axis < GP_SPACE_AXES; axis++)
        overlap *= overlap_along(trip, axis, GP_MAX(chunk.along[axis] - 1, 0));
    return overlap;
}

/* What decides a tile's shape. Each row and each plane that is moved costs some pixels' time. */
static double cost_along(const gp_trip *trip, int axis) {
    static const double moving[] = {0.5, 16, 256};
    return overlap_along(trip, axis, GP_MAX(trip->chunk.along[axis] - 1, 0)) *
           (1 + moving[axis] / trip->core.along[axis]);
}

static int64_t next_core(const gp_trip *trip, int axis) {
    int64_t core = trip->core.along[axis];
    return GP_ROUND_UP(core + core / 8 + 1, (int64_t)trip->unit.along[axis]);
}

/* Along the axis where that gains most for the memory. False if no larger tile is within `most`. */
static bool grow(gp_trip *trip, double most) {
    int best = GP_NONE;
    double best_gain = -INFINITY;
    for (int axis = 0; axis < GP_SPACE_AXES; axis++) {
        gp_trip larger = *trip;
        set_core(&larger, axis, next_core(trip, axis));
        double gain = log(cost_along(trip, axis) / cost_along(&larger, axis)) /
                      (log(pixels_of(&larger) / pixels_of(trip)) + 1e-3);
        if (trip->tiles.along[axis] > 1 && pixels_of(&larger) <= most && gain > best_gain) {
            best = axis;
            best_gain = gain;
        }
    }
    if (best != GP_NONE)
        set_core(trip, best, next_core(trip, best));
    return best != GP_NONE;
}

/* Returns whether there are smaller ones. */
static bool size_tiles(gp_trip *trip, const gp_backend_traits *backend, double most) {
    int32_t forced = trip->cutter->options->brick_side;
    for (int axis = 0; axis < GP_SPACE_AXES; axis++) {
        int64_t least = trip->tours->only ? INT32_MAX : axis == GP_ALONG_Z ? 2 : forced;
        set_core(trip, axis, GP_ROUND_UP(GP_MAX(least, 1), (int64_t)trip->unit.along[axis]));
    }
    /* Each trip pins its memory anew, and several tiles share a device, so half a launch will do.
     */
    int64_t launch = backend->launch_samples / (backend->is_device ? 2 : 1);
    double enough = (double)GP_MAX(launch, trip->least_pixels);
    double smallest = pixels_of(trip);
    while (!forced &&
           (pixels_of(trip) < enough || gp_trip_overlap(trip, trip->chunk) > GOOD_OVERLAP) &&
           grow(trip, most))
        continue;
    for (int axis = 0; axis < GP_SPACE_AXES; axis++) {
        int64_t even = GP_CEIL_DIV((int64_t)gp_box_side(trip->box, axis), trip->tiles.along[axis]);
        set_core(trip, axis, GP_ROUND_UP(even, (int64_t)trip->unit.along[axis]));
    }
    return pixels_of(trip) > smallest;
}

/* A visit is a step on the host, with an output that nothing takes. */
static bool add_visit(const gp_trip *trip, gp_program *program, int number) {
    const gp_tour *tour = &trip->tours[number];
    gp_step step = {GP_STEP_HOST,
                    {.host = &gp_visit_op,
                     .out = {{.size = {tour->shape.t, trip->window.z, tour->shape.c, 1, 1}}},
                     .inputs = tour->inputs,
                     .args = gp_region_copy(&program->region, &number, sizeof number)},
                    .node = trip->cutter->node};
    gp_shape *shape = &step.spec.out.shape;
    shape->z = trip->cuts_z ? shape->z : tour->shape.z;
    for (int i = 0; i < tour->inputs; i++) {
        gp_operand *in = &step.spec.in[i];
        *in = tour->in[i];
        gp_shape has = in->value->image.shape;
        if (tour->only) {
            in->t = (gp_reach){.stride = 1, .shift = has.t > 1 ? tour->only->t : 0};
            in->c = (gp_reach){.stride = 1, .shift = has.c > 1 ? tour->only->c : 0};
            shape->t = shape->c = 1;
        }
        if (tour->only && !trip->cuts_z) {
            in->z = (gp_reach){.stride = has.z > 1, .shift = has.z > 1 ? trip->box.start.z : 0};
            shape->z = gp_box_side(trip->box, GP_ALONG_Z);
        }
        if (!gp_cut_operand(program, trip->copies, &step, i))
            return false;
    }
    const gp_step *added = step.spec.args ? gp_program_add(program, &program->region, &step) : NULL;
    if (added)
        program->outputs[program->output_count++] =
            (gp_output){step.node, added->value.index, &added->spec.out};
    return added;
}

static gp_program *program_of(const gp_trip *trip) {
    gp_cut_view view = {trip->is_reached, trip->is_whole, trip->frame, trip->window};
    gp_program *program = gp_cut_program(trip->cutter, &view, trip->copies);
    bool ok = program && (program->outputs = GP_NEW(&program->region, gp_output, trip->tour_count));
    for (int t = 0; ok && t < trip->tour_count; t++)
        ok = add_visit(trip, program, t);
    if (!ok)
        gp_program_free(program);
    return ok ? program : NULL;
}

/* Leaves the plan of the largest tiles of which so many fit, or none. */
static bool fit(gp_trip *trip, gp_plan_options all, int runners) {
    for (double most = MOST_PIXELS;;) {
        bool has_smaller = size_tiles(trip, all.backend, most);
        gp_plan_options own = all;
        trip->runners = (int)GP_MIN(runners, gp_trip_tiles(trip));
        own.host_budget /= (size_t)trip->runners;
        own.device_budget /= (size_t)trip->runners;
        own.slots = trip->reads_alone ? 1 : GP_CEIL_DIV(all.slots, trip->runners);
        trip->plan = gp_cut_plan(program_of(trip), own, &trip->need, trip->cutter->error);
        if (!trip->plan && !trip->need.host_bytes)
            return false;
        if (!has_smaller || (trip->plan && !trip->plan->repeats_halos))
            return true;
        double share =
            trip->plan
                ? 0.5
                : fmin((double)own.host_budget / (double)trip->need.host_bytes,
                       (double)own.device_budget / (double)GP_MAX(trip->need.device_bytes, 1));
        most = pixels_of(trip) * fmin(0.97 * share, 0.9);
        gp_cut_plan_free(trip->plan);
    }
}

static gp_plan_options options_for(gp_trip *trip) {
    gp_plan_options options = trip->cutter->share;
    if (trip->is_light || trip->tours->only)
        options.backend = &gp_cpu_traits;
    options.slots = GP_MIN(trip->cutter->options->whole.slots, options.backend->most_slots);
    size_t decoders = (GP_CODEC_BYTES + trip->cutter->room_bytes) / GP_MAX(trip->decoding_bytes, 1);
    if ((trip->reads_alone = decoders < (size_t)trip->cutter->options->whole.slots))
        options.slots = (int)GP_MIN(GP_MAX(decoders, 1), (size_t)options.slots);
    return options;
}

bool gp_trip_lay_out(gp_trip *trip) {
    gp_plan_options options = options_for(trip);
    trip->pitch_samples = options.backend->pitch_samples;
    gp_trip tried = *trip;
    double least_cost = INFINITY, penalty = 1;
    for (int runners = options.slots; runners; runners = tried.runners / 2) {
        if (!fit(&tried, options, runners))
            return false;
        double overlap = tried.plan ? gp_trip_overlap(&tried, tried.chunk) : INFINITY;
        overlap *= tried.plan && tried.plan->repeats_halos ? POOR_OVERLAP * POOR_OVERLAP : 1;
        bool waits = options.backend->is_device && tried.runners == 1 && gp_trip_tiles(&tried) > 1;
        penalty *= waits ? COST_OF_WAITING : 1;
        if (overlap * penalty < least_cost || !trip->plan) {
            gp_cut_plan_free(trip->plan);
            *trip = tried;
            least_cost = overlap * penalty;
        } else {
            gp_cut_plan_free(tried.plan);
        }
        if (overlap <= POOR_OVERLAP)
            break;
        penalty *= COST_OF_SHARING;
    }
    if (trip->plan)
        trip->plan->tiles =
            (gp_plan_tiles){gp_trip_tiles(trip), trip->core, trip->window, trip->runners};
    return true;
}

gp_box gp_trip_core(const gp_trip *trip, int64_t tile) {
    int64_t in_plane = (int64_t)trip->tiles.y * trip->tiles.x;
    gp_zyx first = {.z = (int32_t)(tile / in_plane)}, count = trip->tiles;
    tile %= in_plane;
    for (int32_t half = 1 << 30; half; half /= 2)
        for (int axis = GP_ALONG_Y; axis <= GP_ALONG_X; axis++) {
            if (count.along[axis] <= half)
                continue;
            int64_t before = (int64_t)half * (axis == GP_ALONG_Y ? count.x : count.y);
            first.along[axis] += tile >= before ? half : 0;
            count.along[axis] = tile >= before ? count.along[axis] - half : half;
            tile -= tile >= before ? before : 0;
        }
    gp_box core = trip->box;
    for (int axis = 0; axis < GP_SPACE_AXES; axis++) {
        core.start.along[axis] += first.along[axis] * trip->core.along[axis];
        core.end.along[axis] =
            core.start.along[axis] + GP_MIN(trip->core.along[axis], gp_box_side(core, axis));
    }
    return core;
}

gp_zyx gp_trip_origin(const gp_trip *trip, gp_box core) {
    gp_zyx origin = gp_box_widened(core, trip->halo, trip->frame).start;
    for (int axis = 0; axis < GP_SPACE_AXES; axis++)
        origin.along[axis] =
            GP_MIN(origin.along[axis] - origin.along[axis] % trip->period.along[axis],
                   trip->frame.along[axis] - trip->window.along[axis]);
    return origin;
}
