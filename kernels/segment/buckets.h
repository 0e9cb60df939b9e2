/* One 16-bit digit of a radix queue: a list of entries for each value. An entry is a number, and
 * the array `links` holds the one that follows it. */
#ifndef GP_KERNELS_BUCKETS_H
#define GP_KERNELS_BUCKETS_H

#include "kernels/common/types.h"

#include <string.h>

#define GP_BUCKETS_NONE UINT32_MAX /* ends a list */

enum { GP_BUCKETS = 1 << 16 };

typedef struct {
    uint64_t summary[GP_BUCKETS / 64 / 64], used[GP_BUCKETS / 64];
    uint32_t heads[GP_BUCKETS];
} gp_buckets;

GP_INLINE void gp_buckets_clear(gp_buckets *buckets) {
    memset(buckets, 0, offsetof(gp_buckets, heads));
}

GP_INLINE void gp_buckets_push(gp_buckets *buckets, uint32_t bucket, uint32_t *links,
                               uint32_t entry) {
    uint64_t bit = UINT64_C(1) << bucket % 64;
    links[entry] = buckets->used[bucket / 64] & bit ? buckets->heads[bucket] : GP_BUCKETS_NONE;
    buckets->heads[bucket] = entry;
    buckets->used[bucket / 64] |= bit;
    buckets->summary[bucket / 4096] |= UINT64_C(1) << bucket / 64 % 64;
}

/* Removes the list of the lowest bucket, and says which that is; GP_BUCKETS_NONE if all are empty.
 */
GP_INLINE uint32_t gp_buckets_take(gp_buckets *buckets, uint32_t *bucket) {
    for (int i = 0; i < GP_BUCKETS / 4096; i++) {
        if (!buckets->summary[i])
            continue;
        int word = i * 64 + __builtin_ctzll(buckets->summary[i]);
        *bucket = (uint32_t)(word * 64 + __builtin_ctzll(buckets->used[word]));
        buckets->used[word] &= buckets->used[word] - 1;
        buckets->summary[i] &= buckets->summary[i] - (buckets->used[word] == 0);
        return buckets->heads[*bucket];
    }
    return GP_BUCKETS_NONE;
}

#endif
