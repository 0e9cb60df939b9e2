/* The bytes of input files. Nothing is mapped: a file that shrinks gives an error, not a signal. */
#ifndef GP_FORMATS_IO_INFILE_H
#define GP_FORMATS_IO_INFILE_H

#include "engine/base/error.h"
#include "engine/base/region.h"
#include "engine/formats/io/stamp.h"

#include <stdint.h>
#include <sys/types.h>
#include <sys/uio.h>

typedef struct gp_infile gp_infile;

/* What a reader's files share while their headers are read, on one thread. Zero-initialise it. */
typedef struct {
    struct gp_read_window {
        const gp_infile *file;
        uint8_t *data;
        uint64_t start;
        size_t length, capacity;
    } windows[2]; /* the one used last comes first */
    const gp_infile *visited;
    int visited_fd;
    int files_held;
} gp_scanner;

struct gp_infile {
    const char *path;
    gp_scanner *scanner;
    uint64_t size;
    gp_file_stamp stamp; /* as it was when the file was opened */
    int fd; /* -1 in all but a reader's first few files, which bounds its descriptors */
    bool big_endian, bigtiff;
};

enum { GP_PEEK_LIMIT = 128 << 10, GP_TEXT_LIMIT = 1 << 30 };

/* Messages from here do not name the file. `path` must outlive it. */
bool gp_infile_open(gp_infile *file, const char *path, gp_scanner *scanner, gp_error *error);
void gp_infile_close(gp_infile *file);
void gp_scanner_release(gp_scanner *scanner); /* it may be used again */

static inline bool gp_infile_holds(const gp_infile *file, uint64_t offset, uint64_t length) {
    return offset <= file->size && length <= file->size - offset;
}

/* Fails, saying that the file ends before `what` does. */
bool gp_infile_cut_short(const gp_infile *file, const char *what, gp_error *error);

/* Up to GP_PEEK_LIMIT bytes, valid until the next call with the same scanner. */
const uint8_t *gp_infile_peek(const gp_infile *file, uint64_t offset, size_t length,
                              const char *what, gp_error *error);

/* Up to GP_TEXT_LIMIT bytes and a terminator, as they are stored or as UTF-8. */
char *gp_infile_bytes(const gp_infile *file, uint64_t offset, uint64_t length, const char *what,
                      gp_region *region, gp_error *error);
const char *gp_infile_text(const gp_infile *file, uint64_t offset, uint64_t length,
                           const char *what, gp_region *region, gp_error *error);

/* For any thread: a descriptor, or -1, and reads that fill their buffers or fail. */
int gp_infile_borrow(const gp_infile *file, gp_error *error);
void gp_infile_return(const gp_infile *file, int fd);
/* Fails if the file is no longer as it was when opened. Call it after reading, so that no byte of
 * a later version passes unseen. */
bool gp_infile_is_unchanged(const gp_infile *file, int fd, gp_error *error);
bool gp_read_at(int fd, uint64_t offset, void *data, size_t length, gp_error *error);
bool gp_read_scattered(int fd, uint64_t offset, struct iovec *parts, int count, gp_error *error);

/* An unsigned number of 1, 2, 4 or 8 bytes. */
static inline uint64_t gp_unpack(const uint8_t *bytes, unsigned width, bool big_endian) {
    uint64_t value = 0;
#pragma GCC unroll 8
    for (unsigned i = 0; i < width; i++)
        value |= (uint64_t)bytes[i] << 8 * (big_endian ? width - 1 - i : i);
    return value;
}

static inline uint32_t gp_infile_u32(const gp_infile *file, const uint8_t *bytes) {
    return (uint32_t)(file->big_endian ? gp_unpack(bytes, 4, true) : gp_unpack(bytes, 4, false));
}

double gp_infile_f64(const gp_infile *file, const uint8_t *bytes);

#endif
