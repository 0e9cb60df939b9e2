/* A second way into a file, for threads that would otherwise wait their turn.
 *
 * The kernel lets one thread at a time write() to a file, and most of that time goes to finding
 * and filling fresh pages. Copies into a mapping run side by side. They pay only where the page
 * cache has huge pages (ext4 from Linux 6.16), so the mapper gives up where it finds none. */
#ifndef GP_FORMATS_IO_MAPPER_H
#define GP_FORMATS_IO_MAPPER_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/uio.h>

/* Zero-initialise one. */
typedef struct {
    _Atomic uint64_t room; /* the bytes that may be mapped */
    atomic_int writers;
    atomic_int misses; /* mappings in a row that got small pages, or none */
} gp_mapper;

/* Says that the file's first `bytes` exist and have their blocks. */
void gp_mapper_allow(gp_mapper *mapper, int descriptor, uint64_t bytes);

/* Writes the pieces to [offset, end), or returns false and leaves that to the caller. */
bool gp_mapper_write(gp_mapper *mapper, int descriptor, const struct iovec *pieces, int count,
                     uint64_t offset, uint64_t end);

#endif
