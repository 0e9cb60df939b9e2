/* What the parts of the CPU's watershed share. Each pixel of the mask has a *state*, which says
 * where its water comes from. At first that is its lowest neighbour by height, and for most pixels
 * it stays so. A *pit* has no lower neighbour and is no seed. The water fills a *lake* around it,
 * and only in lakes does a cost differ from the height. */
#ifndef GP_KERNELS_FLOOD_CPU_H
#define GP_KERNELS_FLOOD_CPU_H

#include "kernels/segment/buckets.h"
#include "kernels/segment/flood.h"

/* The ways to a neighbour are in raster order. A root is a seed or a wall. */
typedef enum {
    GP_WAY_BACK,
    GP_WAY_UP,
    GP_WAY_LEFT,
    GP_WAY_RIGHT,
    GP_WAY_DOWN,
    GP_WAY_FRONT,
    GP_WAY_ROOT,
    GP_WAY_PIT
} gp_flood_way;

enum {
    GP_FLOOD_WAYS = 6,
    GP_FLOOD_WAY_BITS = 7,  /* of a state: its gp_flood_way */
    GP_FLOOD_OPEN = 1 << 8, /* shifted by a way: water can pass to that neighbour */
    GP_FLOOD_CHUNK = 32     /* pixels whose pits make one word */
};

/* One thread's view of an item, and the lakes that it has yet to flood. */
typedef struct {
    const gp_cpu *cpu;
    const void *heights;
    gp_dtype dtype;
    bool negate;
    uint16_t *states;
    uint32_t *links;                  /* the output, which holds the lists until it is labelled */
    uint32_t offsets[GP_WAY_PIT + 1]; /* by way; they wrap round */
    uint32_t head, tail;              /* of the list of pixels whose way is unknown */
    int64_t credit;                   /* steps that finding lakes may still take */
    gp_buckets *coarse, *fine;        /* a radix queue: by the level's high half; by its low half */
    uint32_t prefix;                  /* the high half that the pixels in `fine` share */
} gp_lakes;

/* Lists the lake of a pit, or somewhat more. If the credit runs out, the lakes are *swamped*: there
 * is so much water that it is quicker to flood everything. */
void gp_lakes_add(gp_lakes *lakes, uint32_t pit);

static inline bool gp_lakes_are_swamped(const gp_lakes *lakes) {
    return lakes->credit < 0;
}

/* Once they are, this must be given all pixels of their components. */
void gp_lakes_add_run(gp_lakes *lakes, uint32_t begin, uint32_t end);

/* Corrects the ways in and beside the listed lakes, which must be all those of their components.
 * What no water reaches becomes a pit. */
void gp_lakes_flood(gp_lakes *lakes);

#endif
