#include "engine/base/region.h"

#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* One block per allocation, so that the sanitizers see every overrun. */
struct gp_region_block {
    struct gp_region_block *next;
    max_align_t data[];
};

void *gp_region_array(gp_region *region, size_t count, size_t item_bytes) {
    if (item_bytes && count > SIZE_MAX / 2 / item_bytes)
        return NULL;
    struct gp_region_block *block = calloc(1, sizeof *block + count * item_bytes);
    if (!block)
        return NULL;
    block->next = region->blocks;
    region->blocks = block;
    return block->data;
}

void *gp_region_copy(gp_region *region, const void *data, size_t bytes) {
    void *copy = gp_region_array(region, bytes, 1);
    if (copy && bytes)
        memcpy(copy, data, bytes);
    return copy;
}

char *gp_region_text(gp_region *region, const char *text, size_t length) {
    char *copy = gp_region_array(region, length + 1, 1);
    if (copy && length)
        memcpy(copy, text, length);
    return copy;
}

char *gp_region_printf(gp_region *region, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);
    char *text = length < 0 ? NULL : gp_region_array(region, (size_t)length + 1, 1);
    if (text) {
        va_start(arguments, format);
        vsnprintf(text, (size_t)length + 1, format, arguments);
        va_end(arguments);
    }
    return text;
}

void *gp_region_grow(gp_region *region, void *array, size_t count, size_t item_bytes) {
    enum { FIRST_CAPACITY = 8 };
    bool full = count == 0 || (count >= FIRST_CAPACITY && (count & (count - 1)) == 0);
    if (!full)
        return array;
    void *larger = gp_region_array(region, count ? 2 * count : FIRST_CAPACITY, item_bytes);
    if (larger && count)
        memcpy(larger, array, count * item_bytes);
    return larger;
}

void gp_region_free(gp_region *region) {
    while (region->blocks) {
        struct gp_region_block *next = region->blocks->next;
        free(region->blocks);
        region->blocks = next;
    }
}
