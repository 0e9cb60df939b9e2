/* What `drift` works out from the size of its frames. */
#include "kernels/motion/drift_samples.h"

/* Along a shorter side, every second sample would leave too few. */
enum { LEAST_THINNED_SIDE = 192 };

/* The tapers of a frame with a shorter side hold each step back, so that it needs more passes. */
enum { LEAST_QUICK_SIDE = 128, QUICK_PASSES = 3 };

enum { MOST_SAMPLES = 1 << 30 };

bool gp_drift_plan(gp_drift_args *args, const int32_t size[3], const double max_shift[3]) {
    *args = (gp_drift_args){.passes = QUICK_PASSES};
    int32_t kept[3];
    for (int i = 0; i < 3; i++) {
        gp_drift_axis *axis = &args->axes[i];
        axis->size = size[i];
        axis->step = i > 0 && size[i] >= LEAST_THINNED_SIDE ? 2 : 1;
        axis->limit =
            fmin(floor(max_shift[i] * GP_DRIFT_TICKS + 1e-6) / GP_DRIFT_TICKS, size[i] - 1);
        axis->reach = (int32_t)ceil(fmin(axis->limit, size[i] / 2.0) / axis->step);
        axis->settled = fmin(fmax(size[i] / 1000.0, 0.005), 0.25);
        kept[i] = (size[i] - 1) / axis->step + 1;
        if (size[i] > 1 && size[i] < LEAST_QUICK_SIDE)
            args->passes = GP_DRIFT_MOST_PASSES;
    }
    gp_fourier *plan = &args->plan;
    if (!gp_fourier_plan(plan, kept, (int64_t[]){kept[0], kept[1], kept[2]}))
        return false;
    *plan = gp_fourier_unpadded(plan);
    const int32_t periods[] = {plan->z.period, plan->y.period, plan->x.period};
    const int32_t filters[] = {plan->z.bins, gp_drift_line_bins(args),
                               plan->groups * GP_DRIFT_LANES};
    for (int i = 0; i < 3; i++) {
        args->axes[i].period = periods[i];
        args->axes[i].filter = args->filter_count;
        args->filter_count += filters[i];
    }
    return (double)periods[0] * periods[1] * periods[2] <= MOST_SAMPLES;
}

size_t gp_drift_constant_bytes(const gp_drift_args *args) {
    return (size_t)args->plan.table_count * sizeof(gp_complex) +
           2 * (size_t)args->filter_count * sizeof(float);
}

/* The bin that an entry of an axis's filter is for; see gp_drift_line. */
static int bin_of(int axis, int entry) {
    if (axis == 2)
        return entry / GP_DRIFT_LANES * GP_FOURIER_GROUP + entry % GP_FOURIER_GROUP;
    return axis == 1 ? entry / GP_FOURIER_GROUP : entry;
}

/* Finer detail is mostly noise and aliases. Slices are far apart, so more of theirs is let in. */
static float gain_at(int axis, double cycles_a_pixel) {
    double left = fmax(1 - fabs(cycles_a_pixel) / (axis == 0 ? 0.4 : 0.25), 0);
    return (float)(left * left * (3 - 2 * left));
}

void gp_drift_fill_constants(const gp_drift_args *args, void *constants) {
    const gp_fourier *plan = &args->plan;
    gp_complex *table = constants;
    gp_fourier_fill_table(plan, table);
    float *frequencies = (float *)(table + plan->table_count);
    float *gains = frequencies + args->filter_count;
    const gp_fourier_axis *transformed[] = {&plan->z, &plan->y, &plan->x};
    for (int i = 0; i < 3; i++) {
        const gp_drift_axis *axis = &args->axes[i];
        int end = i < 2 ? axis[1].filter : args->filter_count;
        for (int at = axis->filter; at < end; at++) {
            int bin = bin_of(i, at - axis->filter);
            bool exists = bin < transformed[i]->bins;
            double cycles =
                exists && axis->size > 1
                    ? gp_fourier_frequency(transformed[i], table, bin) / (float)axis->step
                    : 0;
            frequencies[at] = axis->limit > 0 ? (float)(2 * M_PI * cycles) : 0;
            gains[at] = exists ? gain_at(i, cycles) : 0;
        }
    }
}

typedef struct {
    char *memory;
    size_t used;
} space;

static void *claim(space *s, size_t bytes) {
    size_t start = s->used;
    s->used += GP_ROUND_UP(bytes, 256);
    return s->memory ? s->memory + start : NULL;
}

static void claim_planes(space *s, gp_view *view, int places) {
    view->data = claim(s, (size_t)view->plane_bytes * (size_t)view->depth * (size_t)places);
}

static void lay_out_transforms(gp_drift_work *work, const gp_call *call, int places, space *s) {
    const gp_fourier *plan = &work->args.plan;
    int32_t pitch = GP_ROUND_UP(plan->x.period, GP_GPU_PITCH);
    work->images =
        (gp_view){.plane_bytes = (int64_t)pitch * plan->y.period * (int64_t)sizeof(float),
                  .span = 1,
                  .width = plan->x.period,
                  .height = plan->y.period,
                  .pitch = pitch,
                  .depth = plan->z.period,
                  .dtype = GP_F32};
    claim_planes(s, &work->images, places);
    for (int side = 0; side < 2; side++) {
        work->spectra[side] = gp_fourier_spectra(plan, NULL, plan->z.bins);
        claim_planes(s, &work->spectra[side], places);
    }
    if (!call->constants)
        return;
    work->table = call->constants;
    work->frequencies = (const float *)(work->table + plan->table_count);
    work->gains = work->frequencies + work->args.filter_count;
}

size_t gp_drift_lay_out(gp_drift_work *work, const gp_call *call, int places, void *memory) {
    *work = (gp_drift_work){.args = *(const gp_drift_args *)call->args,
                            .items = call->items,
                            .out = call->out,
                            .inputs = call->inputs};
    memcpy(work->in, call->in, sizeof work->in);
    for (gp_drift_stage stage = GP_DRIFT_LEVELS; stage <= GP_DRIFT_PEARSON; stage++)
        work->most_parts = GP_MAX(work->most_parts, gp_drift_parts_of(&work->args, stage).count);
    space s = {memory};
    work->counts = claim(&s, (GP_DRIFT_MOST_PASSES + 2) * sizeof *work->counts);
    work->searches = claim(&s, (size_t)places * sizeof *work->searches);
    work->sums = claim(&s, (size_t)places * (size_t)work->most_parts * sizeof *work->sums);
    if (call->inputs > 1)
        lay_out_transforms(work, call, places, &s);
    return s.used;
}
