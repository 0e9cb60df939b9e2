/* Turns patches into the pieces that hold them, and fetches those on the pool. */
#ifndef GP_FORMATS_CONTAINER_PIECES_H
#define GP_FORMATS_CONTAINER_PIECES_H

#include "engine/formats/container/container.h"

#include <pthread.h>

typedef struct {
    const gp_container_format *format;
    gp_dtype dtype;
    const char *stored_dtype;
    const gp_log *log;
    pthread_mutex_t lock; /* for the members below */
    gp_delivery *idle;
    bool warned;
    gp_image_box box_read; /* in the coordinates of any one member */
} gp_piece_fetcher;

/* Zero-initialise one, and free it with gp_piece_wants_free. */
struct gp_piece_wants {
    struct gp_piece_want *at;
    size_t count, capacity;
    const gp_stored_image *stored; /* whose parts are being added */
    gp_dtype dtype;
};

/* Adds the parts of a patch, which is in the coordinates of `stored`. False if memory runs out. */
bool gp_piece_wants_find(gp_piece_wants *wants, const gp_piece_fetcher *fetcher,
                         const gp_stored_image *stored, const gp_patch *patch);
void gp_piece_wants_free(gp_piece_wants *wants);

/* Several threads may call it at once. Messages name the file. */
bool gp_piece_fetcher_run(gp_piece_fetcher *fetcher, gp_piece_wants *wants, gp_pool *pool,
                          gp_error *error);
void gp_piece_fetcher_free(gp_piece_fetcher *fetcher);

#endif
