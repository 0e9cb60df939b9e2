/* A synthetic Z stack of nuclei, for trying gpipe and for benchmarks. */
#ifndef GP_SAMPLE_SAMPLE_H
#define GP_SAMPLE_SAMPLE_H

#include "engine/base/log.h"
#include "engine/base/pool.h"

#define GP_SAMPLE_WELL "{well}"

enum { GP_SAMPLE_MOST_SIZE = 65536 };

/* Writes `pages` slices of `size` x `size` 16-bit pixels, in the format that the name asks for.
 * Channel 0 has textured nuclei with bright spots, on an uneven background, with shot noise. With
 * 2 `channels`, channel 1 is a marker: a level for each nucleus, and the same spots. The samples
 * depend only on their position and on `size`.
 *
 * With GP_SAMPLE_WELL in the path it writes a plate of 96 wells, whose nuclei thin out from left to
 * right. One well is empty, one blurred and one saturated. */
bool gp_sample_write(const char *path, int pages, int size, int channels, gp_pool *pool,
                     const gp_log *log, gp_error *error);

#endif
