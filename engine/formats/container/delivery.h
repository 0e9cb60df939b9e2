/* What one thread needs to fetch pieces: a descriptor, buffers and the conversion. */
#ifndef GP_FORMATS_CONTAINER_DELIVERY_H
#define GP_FORMATS_CONTAINER_DELIVERY_H

#include "engine/formats/container/container.h"

/* Zero-initialise one. */
struct gp_delivery {
    gp_delivery *next; /* for a list of idle ones */
    gp_conversion conversion;
    bool swaps;
    const gp_infile *file;
    int fd; /* -1 until the file is first read */
    struct gp_delivery_memory {
        uint8_t *data;
        size_t capacity;
    } buffers[GP_DELIVERY_BUFFERS], window;
    uint64_t window_start, window_end; /* the bytes of the file that `window` holds */
};

void gp_delivery_begin(gp_delivery *to, const gp_stored_image *stored, gp_dtype dtype);

/* Ends what was begun. Fails if the pieces were not `fetched`, or if the file is no longer as it
 * was when opened; that then replaces the complaint about its contents. */
bool gp_delivery_end(gp_delivery *to, bool fetched, gp_error *error);

void gp_delivery_destroy(gp_delivery *to);

#endif
