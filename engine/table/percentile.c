/* Exact percentiles of groups, in any memory. As many groups as fit are gathered in one pass over
 * the column. A group that does not fit alone has its value found 16 bits at a time. */
#include "engine/table/aggregate.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { DIGIT_BITS = 16, DIGITS = 1 << DIGIT_BITS };

/* Where a percentile lies among `count` sorted values. */
typedef struct {
    int64_t below;
    double part; /* of the way to the next */
} rank;

static rank rank_of(int64_t count, double percent) {
    double place = (double)(count - 1) * (percent / 100);
    return (rank){(int64_t)place, place - floor(place)};
}

/* As NumPy interpolates. */
static double between(double low, double high, double part) {
    if (part == 0 || low == high)
        return low;
    if (isinf(high - low))
        return low * (1 - part) + high * part;
    return part < 0.5 ? low + (high - low) * part : high - (high - low) * (1 - part);
}

/* Quickselect: afterwards none before `wanted` is greater than it, and none after it less. */
static void put_in_place(double *values, int64_t count, int64_t wanted) {
    uint64_t dice = 1;
    for (int64_t low = 0, high = count - 1; low < high;) {
        dice = dice * 6364136223846793005U + 1442695040888963407U;
        double pivot = values[low + (int64_t)((dice >> 16) % (uint64_t)(high - low + 1))];
        int64_t left = low, right = high;
        while (left <= right) {
            while (values[left] < pivot)
                left++;
            while (values[right] > pivot)
                right--;
            if (left > right)
                break;
            double held = values[left];
            values[left++] = values[right];
            values[right--] = held;
        }
        low = right < wanted ? left : low;
        high = wanted < left ? right : high;
    }
}

/* The groups from `first` up to `end`, side by side. */
typedef struct {
    int32_t first, end;
    double percent;
    gp_cell *results;
    double *values;
    int64_t *ends; /* by group from `first`: where its values end so far */
} gathering;

static bool gather_chunk(void *context, const gp_grouped_chunk *chunk, gp_error *error) {
    (void)error;
    const gathering *g = context;
    for (int i = 0; i < chunk->count; i++) {
        int32_t group = chunk->groups[i];
        if (group >= g->first && group < g->end && !isnan(chunk->cells[i].number))
            g->values[g->ends[group - g->first]++] = chunk->cells[i].number;
    }
    return true;
}

static double percentile_of(double *values, int64_t count, double percent) {
    if (!count)
        return NAN;
    rank at = rank_of(count, percent);
    put_in_place(values, count, at.below);
    double next = INFINITY;
    for (int64_t i = at.below + 1; i < count; i++)
        next = values[i] < next ? values[i] : next;
    return between(values[at.below], next, at.part);
}

static bool select_in_group(void *context, int64_t index, gp_error *error) {
    (void)error;
    const gathering *g = context;
    gp_cell *result = &g->results[g->first + index];
    int64_t count = (int64_t)result->number;
    result->number = percentile_of(g->values + g->ends[index] - count, count, g->percent);
    return true;
}

static bool gather(gp_table_call *call, const gp_row_groups *groups, const gp_column_data *values,
                   gathering g, int64_t total) {
    int32_t count = g.end - g.first;
    g.values = malloc((size_t)(total + 1) * sizeof *g.values);
    g.ends = calloc((size_t)count, sizeof *g.ends);
    bool ok = (g.values && g.ends) || gp_fail_memory(call->error);
    for (int32_t i = 1; ok && i < count; i++)
        g.ends[i] = g.ends[i - 1] + (int64_t)g.results[g.first + i - 1].number;
    ok = ok && gp_visit_chunks(groups, values, gather_chunk, &g, call->error) &&
         gp_pool_for(call->pool, count, select_in_group, &g, call->error);
    free(g.values);
    free(g.ends);
    return ok;
}

/* The search for one value of a group, among bits that sort as the numbers do. */
typedef struct {
    int32_t group;
    uint64_t known, mask; /* its leading bits, and which those are */
    int shift;            /* of the digit after them */
    int64_t *counts;      /* by that digit */
} narrowing;

static bool count_digits(void *context, const gp_grouped_chunk *chunk, gp_error *error) {
    (void)error;
    const narrowing *n = context;
    for (int i = 0; i < chunk->count; i++) {
        uint64_t bits;
        memcpy(&bits, &chunk->cells[i].number, sizeof bits);
        bits ^= bits >> 63 ? UINT64_MAX : 1ULL << 63;
        if (chunk->groups[i] == n->group && (bits & n->mask) == n->known &&
            !isnan(chunk->cells[i].number))
            n->counts[bits >> n->shift & (DIGITS - 1)]++;
    }
    return true;
}

static bool find_ranked(const gp_row_groups *groups, const gp_column_data *values, int32_t group,
                        int64_t below, double *found, gp_error *error) {
    narrowing n = {group, .counts = malloc(DIGITS * sizeof *n.counts)};
    bool ok = n.counts || gp_fail_memory(error);
    for (n.shift = 64 - DIGIT_BITS; ok && n.shift >= 0; n.shift -= DIGIT_BITS) {
        memset(n.counts, 0, DIGITS * sizeof *n.counts);
        ok = gp_visit_chunks(groups, values, count_digits, &n, error);
        uint64_t digit = 0;
        while (digit < DIGITS - 1 && below >= n.counts[digit])
            below -= n.counts[digit++];
        n.known |= digit << n.shift;
        n.mask = UINT64_MAX << n.shift;
    }
    n.known ^= n.known >> 63 ? 1ULL << 63 : UINT64_MAX;
    memcpy(found, &n.known, sizeof *found);
    free(n.counts);
    return ok;
}

static bool narrow(const gp_row_groups *groups, const gp_column_data *values, const gathering *g,
                   gp_error *error) {
    rank at = rank_of((int64_t)g->results[g->first].number, g->percent);
    double low = 0, high = 0;
    bool ok = find_ranked(groups, values, g->first, at.below, &low, error) &&
              (at.part == 0 || find_ranked(groups, values, g->first, at.below + 1, &high, error));
    g->results[g->first].number = between(low, high, at.part);
    return ok;
}

bool gp_group_percentiles(gp_table_call *call, const gp_row_groups *groups,
                          const gp_column_data *values, double percent, gp_cell *results) {
    int64_t most = (int64_t)(gp_store_room(call->store) / sizeof(double));
    bool ok = true;
    for (gathering g = {0, 0, percent, results}; ok && g.first < groups->count; g.first = g.end) {
        int64_t total = (int64_t)results[g.end++].number;
        while (g.end < groups->count && total + (int64_t)results[g.end].number <= most)
            total += (int64_t)results[g.end++].number;
        ok = total <= most ? gather(call, groups, values, g, total)
                           : narrow(groups, values, &g, call->error);
    }
    return ok;
}
