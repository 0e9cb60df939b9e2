/* Shares the reading of some rectangles out among threads. */
#ifndef GP_FORMATS_TIFF_READ_FETCH_H
#define GP_FORMATS_TIFF_READ_FETCH_H

#include "engine/base/log.h"
#include "engine/base/pool.h"
#include "engine/formats/tiff/read/decoder.h"

typedef struct gp_fetcher gp_fetcher;

gp_fetcher *gp_fetcher_create(gp_dtype dtype, const gp_log *log);
void gp_fetcher_destroy(gp_fetcher *fetcher);

/* Reorders `wants`. Several threads may call this at once. */
bool gp_fetcher_run(gp_fetcher *fetcher, gp_want *wants, size_t count, gp_pool *pool,
                    gp_error *error);

#endif
