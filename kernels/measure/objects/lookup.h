/* Replaces each label by what a hash table has for it. The inputs are the labels and the table: one
 * row of entries, whose number is a power of two, and of which at least one is free. */
#ifndef GP_KERNELS_LOOKUP_H
#define GP_KERNELS_LOOKUP_H

#include "kernels/common/op.h"
#include "kernels/common/sample.h"

typedef struct {
    uint32_t label; /* 0 if it is free */
    float value;
} gp_lookup_entry;

/* Where the label is, or the free entry where it would go. The multiplier is 2^32 over the golden
 * ratio, which spreads labels that follow one another evenly. */
GP_INLINE uint32_t gp_lookup_slot(const gp_lookup_entry *entries, uint32_t count, uint32_t label) {
    uint32_t slot = (uint32_t)((uint64_t)(label * 0x9E3779B9U) * count >> 32);
    while (entries[slot].label != label && entries[slot].label != 0)
        slot = (slot + 1) & (count - 1);
    return slot;
}

/* The bits of an output sample. A float32 output gets the value, or NaN without an entry. One of
 * labels gets the label, or 0. The background stays 0. */
GP_INLINE uint32_t gp_lookup_sample(const gp_lookup_entry *entries, uint32_t count, uint32_t label,
                                    bool paints) {
    if (!label)
        return 0;
    gp_lookup_entry entry = entries[gp_lookup_slot(entries, count, label)];
    if (!paints)
        return entry.label;
    return entry.label ? gp_float_bits(entry.value) : 0x7FC00000U;
}

typedef struct {
    gp_view labels, entries, out;
} gp_lookup_kernel_args;

enum { GP_LOOKUP_THREADS = 256, GP_LOOKUP_SAMPLES = 4 /* for each thread */ };

GP_ISA_DECLARE(gp_rows_fn, gp_lookup_rows);
extern const gp_op gp_op_lookup;

#endif
