/* Many small allocations that end together. Zero-initialise one; it is not thread-safe. */
#ifndef GP_BASE_REGION_H
#define GP_BASE_REGION_H

#include "engine/base/error.h"

#include <stddef.h>

typedef struct {
    struct gp_region_block *blocks;
} gp_region;

/* All return NULL only when memory runs out. New memory is zeroed and aligned for any type. */
void *gp_region_array(gp_region *region, size_t count, size_t item_bytes);
void *gp_region_copy(gp_region *region, const void *data, size_t bytes);
char *gp_region_text(gp_region *region, const char *text, size_t length); /* adds the terminator */
char *gp_region_printf(gp_region *region, const char *format, ...) GP_PRINTF(2, 3);

/* Makes room for item number `count` in an array that only this function has grown, starting from
 * NULL. Returns the array, which may have moved. */
void *gp_region_grow(gp_region *region, void *array, size_t count, size_t item_bytes);

void gp_region_free(gp_region *region);

#define GP_NEW(region, type, count) ((type *)gp_region_array(region, (size_t)(count), sizeof(type)))

#endif
