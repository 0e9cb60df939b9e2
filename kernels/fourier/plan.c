/* Choosing periods and radices, and working out the twiddles. */
#include "kernels/fourier/fourier.h"

/* Odd radices come last, where a part is one bin and an even radix would have bank conflicts. */
static const int radices[] = {16, 12, 10, 8, 6, 4, 2, 9, 5, 3};
enum {
    RADIX_COUNT = sizeof radices / sizeof *radices,
    STAGE_COST = 100, /* more than any radices add up to, so that fewer stages always win */
    NO_WAY = 1000000
};

typedef struct {
    int radix[GP_FOURIER_MAX_STAGES];
    int count, cost;
} factoring;

/* The best way to finish `begun` with the radices from number `first` on. */
static factoring factor(int rest, int first, factoring begun) {
    if (rest == 1)
        return begun;
    factoring best = {.cost = NO_WAY};
    for (int i = first; i < RADIX_COUNT && begun.count < GP_FOURIER_MAX_STAGES; i++) {
        if (rest % radices[i])
            continue;
        factoring next = begun;
        next.radix[next.count++] = radices[i];
        next.cost += STAGE_COST + radices[i];
        next = factor(rest / radices[i], i, next);
        if (next.cost < best.cost)
            best = next;
    }
    return best;
}

/* A few more bins may save a stage. Moving a line in and out costs about as much as four. */
static int cheapest_bins(int least) {
    int best = GP_FOURIER_MAX_BINS, best_cost = INT32_MAX;
    for (int bins = least; bins <= GP_MIN(least + least / 4 + 1, GP_FOURIER_MAX_BINS); bins++) {
        factoring way = factor(bins, 0, (factoring){0});
        if (way.cost < NO_WAY && bins * (way.count + 4) < best_cost) {
            best = bins;
            best_cost = bins * (way.count + 4);
        }
    }
    return best;
}

static bool plan_axis(gp_fourier_axis *axis, int32_t size, int64_t least, bool is_x,
                      int32_t *table_count) {
    int samples_per_bin = is_x ? 2 : 1;
    int64_t least_bins = GP_CEIL_DIV(GP_MAX(least, size), samples_per_bin);
    if (least_bins > GP_FOURIER_MAX_BINS)
        return false;
    int bins = cheapest_bins((int)least_bins);
    factoring way = factor(bins, 0, (factoring){0});
    *axis = (gp_fourier_axis){.size = size,
                              .period = bins * samples_per_bin,
                              .bins = bins,
                              .frequencies = *table_count,
                              .stage_count = way.count};
    *table_count += bins;
    for (int s = 0, blocks = 1; s < way.count; blocks *= way.radix[s++]) {
        int radix = way.radix[s], part = bins / blocks / radix;

        axis->stages[s] = (gp_fourier_stage){
            radix, blocks, part, (uint32_t)GP_CEIL_DIV(INT64_C(1) << 31, part), *table_count};
        *table_count += blocks * (radix - 1);
    }
    return true;
}

bool gp_fourier_plan(gp_fourier *plan, const int32_t size[3], const int64_t least[3]) {
    *plan = (gp_fourier){0};
    if (!plan_axis(&plan->z, size[0], least[0], false, &plan->table_count) ||
        !plan_axis(&plan->y, size[1], least[1], false, &plan->table_count) ||
        !plan_axis(&plan->x, size[2], least[2], true, &plan->table_count))
        return false;
    plan->groups = 2 * GP_CEIL_DIV(plan->x.bins, 2 * GP_FOURIER_GROUP);
    return true;
}

gp_fourier gp_fourier_unpadded(const gp_fourier *plan) {
    gp_fourier whole = *plan;
    gp_fourier_axis *axes[] = {&whole.z, &whole.y, &whole.x};
    for (int i = 0; i < 3; i++) {
        axes[i]->size = axes[i]->period;
        axes[i]->origin = axes[i]->margin = 0;
    }
    return whole;
}

/* Read a line as a polynomial in u. After some stages, a block of n bins holds its remainder by
 * u^n - exp(-2 pi i turns), and this gives those turns. With n = 1 they are the bin's frequency. */
static double block_turns(const gp_fourier_axis *axis, int stages, int block) {
    double turns = axis->period == axis->bins ? 0 : -0.25;
    int below = stages < axis->stage_count ? axis->stages[stages].blocks : axis->bins;
    for (int s = 0; s < stages; s++) {
        int radix = axis->stages[s].radix;
        below /= radix;
        int digit = block / below % radix;
        turns = (turns + digit) / radix;
    }
    return turns;
}

static void fill_axis(const gp_fourier_axis *axis, gp_complex *table) {
    for (int bin = 0; bin < axis->bins; bin++) {
        double turns = block_turns(axis, axis->stage_count, bin);
        table[axis->frequencies + bin] = (gp_complex){(float)(turns < 0.5 ? turns : turns - 1), 0};
    }
    for (int s = 0; s < axis->stage_count; s++) {
        const gp_fourier_stage *stage = &axis->stages[s];
        gp_complex *twiddle = table + stage->twiddles;
        for (int block = 0; block < stage->blocks; block++) {
            double angle = -2 * M_PI * block_turns(axis, s, block) / stage->radix;
            for (int j = 1; j < stage->radix; j++)
                *twiddle++ = (gp_complex){(float)cos(angle * j), (float)sin(angle * j)};
        }
    }
}

void gp_fourier_fill_table(const gp_fourier *plan, gp_complex *table) {
    fill_axis(&plan->z, table);
    fill_axis(&plan->y, table);
    fill_axis(&plan->x, table);
}
