/* Things that several threads put together in any order, such as a chunk of a smaller level. Only
 * those that are begun and not yet whole take memory, which is then used again. */
#ifndef GP_FORMATS_PYRAMID_PENDING_H
#define GP_FORMATS_PYRAMID_PENDING_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct gp_pending gp_pending;

/* An item has `bytes`, of which the first `zeroed_bytes` start as zeros. NULL if memory runs out.
 */
gp_pending *gp_pending_create(size_t bytes, size_t zeroed_bytes);
void gp_pending_destroy(gp_pending *pending);

/* The item of this key. If it is new, it lacks `amount`. NULL if memory runs out. */
void *gp_pending_item(gp_pending *pending, uint64_t key, int64_t amount);

/* Says that `amount` has been put in. Returns true to the one caller that made the item whole, who
 * then sees what the others wrote, and drops it. */
bool gp_pending_add(void *item, int64_t amount);
void gp_pending_drop(gp_pending *pending, void *item);

#endif
