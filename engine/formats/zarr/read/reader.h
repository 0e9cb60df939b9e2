/* One level of one image, open for reading. */
#ifndef GP_FORMATS_ZARR_READ_READER_H
#define GP_FORMATS_ZARR_READ_READER_H

#include "engine/formats/zarr/image.h"

#include <limits.h>
#include <pthread.h>

/* The most that is decoded at once, which is also Blosc's limit. */
#define GP_ZARR_MOST_CHUNK_BYTES ((uint64_t)INT32_MAX - 16)

/* Remembers which shards' indexes have passed their checksum. A shard has one place, by its number,
 * and shares it only if the array has very many. */
enum { GP_ZARR_SHARD_LOCKS = 32 };
typedef struct {
    pthread_mutex_t locks[GP_ZARR_SHARD_LOCKS];
    uint64_t *places; /* 1 + a shard's number, or 0 */
    uint64_t place_count;
} gp_zarr_checked_shards;

/* A gp_stored_image's `state`. */
typedef struct {
    const char *store;
    const char *image_path; /* in the store */
    const char *folder;     /* the array's, from the working directory */
    struct timespec opened; /* whatever changes later is not read */
    gp_zarr_image image;
    gp_zarr_array array;

    uint64_t chunk_bytes;    /* decoded */
    uint64_t steps[GP_AXES]; /* bytes from one sample of a chunk to the next; 0 for no such axis */
    bool has_plain_rows;     /* any rows of a chunk can be read by themselves */
    uint64_t index_bytes;    /* of a shard's index, with its checksum */
    gp_zarr_checked_shards checked;
} gp_zarr_reader;

/* A container format's functions. */
bool gp_zarr_describe(gp_stored_image *stored, const gp_read_options *options, const gp_log *log,
                      gp_error *error);
bool gp_zarr_fetch(const gp_stored_image *stored, uint64_t piece, const gp_patch *parts, int count,
                   gp_delivery *to, gp_error *error);
bool gp_zarr_digest(const gp_stored_image *stored, const gp_image_box *box, uint64_t *digest,
                    gp_error *error);

/* --- bare.c */

/* Makes an image of a store that is only an array, if it is clear what its axes are. */
bool gp_zarr_image_of_array(const char *store, const gp_read_options *options, gp_zarr_image *image,
                            gp_region *region, gp_error *error);

/* --- keys.c: the files that hold chunks. A file's place counts files along each dimension. */

/* Checks the way that the metadata names files against the folder, or learns it from there. */
bool gp_zarr_settle_keys(gp_zarr_reader *reader, gp_error *error);

/* From the working directory. The part after the reader's `folder` is the file's key. */
void gp_zarr_file_path(const gp_zarr_reader *reader, const gp_zarr_dimensions *place,
                       char path[PATH_MAX]);

/* --- changes.c */

/* Fails unless the document in the store's folder `path` is as it was when read. */
bool gp_zarr_check_document(const char *store, const char *path, const gp_zarr_document *document,
                            gp_error *error);

/* After a file has been read, or with an `fd` of -1 found absent: fails unless that is how it was
 * when the reader was opened. */
bool gp_zarr_check_file(const gp_zarr_reader *reader, const char *path, int fd, gp_error *error);

/* --- shard.c */

/* Where a chunk's bytes lie in its file. */
typedef struct {
    uint64_t offset, bytes;
    bool is_absent;
} gp_zarr_extent;

/* Fills in `index_bytes` and `checked`. */
bool gp_zarr_prepare_shards(gp_zarr_reader *reader, gp_region *region, gp_error *error);

/* Finds the chunk that holds the sample `at` in the open shard. */
bool gp_zarr_find_in_shard(gp_zarr_reader *reader, const gp_infile *shard,
                           const gp_zarr_dimensions *at, gp_zarr_extent *extent, gp_error *error);

/* --- decode.c */

typedef struct {
    size_t start, stop; /* the bytes of the chunk that are needed; the others may be left out */
    uint8_t *place;     /* NULL, or where the whole chunk had best be put */
} gp_zarr_wanted;

/* Returns the decoded chunk, at `wanted.place` or in one of the delivery's buffers; or NULL. */
const uint8_t *gp_zarr_decode(const gp_zarr_reader *reader, const gp_infile *file,
                              gp_zarr_extent extent, gp_zarr_wanted wanted, gp_delivery *to,
                              gp_error *error);

/* Fails unless a decoded chunk is that long. */
bool gp_zarr_check_length(const gp_zarr_reader *reader, uint64_t bytes, gp_error *error);

/* Ends a message about a damaged chunk or shard with the cure. Returns false. */
bool gp_zarr_fail_damaged(gp_error *error, const char *format, ...) GP_PRINTF(2, 3);

#endif
