#include "kernels/common/vector.h"

#define LEVEL_FUNCTION GP_INLINE
#define LEVEL_STRIDE 1
#include "kernels/measure/levels/level_rules.inc"

LEVEL_FUNCTION void sum_prefixes(const histogram *h) {
    gp_prefix prefix = {0};
    int count = h->bins.count;
    for (int bin = 0; bin < count; bin++) {
        h->prefixes[bin] = prefix;
        prefix.count += h->counts[bin];
        prefix.moment += h->counts[bin] * (uint64_t)bin;
    }
    h->prefixes[count] = prefix;
}

LEVEL_FUNCTION int best_of(const histogram *h, level_search s, int count) {
    int best = 0;
    double highest = -INFINITY;
    for (int i = 0; i < count; i++) {
        double score = score_of(h, s, i);
        if (score > highest) {
            highest = score;
            best = i;
        }
    }
    return best;
}

void GP_ISA(gp_level_rows)(const gp_call *call, int item, int y0, int y1, void *scratch) {
    (void)y0, (void)y1;
    gp_level_kernel_args a = gp_level_kernel_args_of(call);
    find_level(&a, item, scratch, true);
}
