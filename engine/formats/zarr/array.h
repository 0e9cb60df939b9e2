/* A Zarr array of version 2 or 3: its size and type, and how its chunks are named and encoded. */
#ifndef GP_FORMATS_ZARR_ARRAY_H
#define GP_FORMATS_ZARR_ARRAY_H

#include "engine/formats/container/container.h"
#include "engine/formats/zarr/node.h"

enum { GP_ZARR_MOST_DIMENSIONS = 8, GP_ZARR_MOST_CODECS = 4 };

/* Those that turn bytes into bytes. */
typedef enum {
    GP_ZARR_BLOSC,
    GP_ZARR_ZSTD,
    GP_ZARR_GZIP,
    GP_ZARR_ZLIB,
    GP_ZARR_CRC32C
} gp_zarr_codec;

/* A number for each of an array's dimensions, in their own order. */
typedef struct {
    int32_t of[GP_ZARR_MOST_DIMENSIONS];
} gp_zarr_dimensions;

typedef struct {
    const char *path; /* in the store */
    gp_zarr_document document;
    int rank;
    gp_zarr_dimensions shape;
    gp_zarr_dimensions file_shape;  /* what one file holds: a shard, or else a chunk */
    gp_zarr_dimensions chunk_shape; /* what is encoded at once; it divides `file_shape` */
    gp_sample_type type;
    uint8_t fill[8]; /* one sample, as it would be stored */

    bool has_key_prefix; /* the names of its files start with "c" */
    char separator;      /* '/' or '.'; 0 if the metadata does not say */

    gp_zarr_dimensions sample_order;           /* the dimensions within a chunk, slowest first */
    gp_zarr_codec codecs[GP_ZARR_MOST_CODECS]; /* in the order in which they were applied */
    int codec_count;
    gp_phrase compression; /* "blosc zstd", or empty */

    bool is_sharded;
    struct {
        gp_zarr_dimensions order; /* the dimensions of its entries, slowest first */
        bool is_at_start, big_endian, has_checksum;
    } shard_index;
} gp_zarr_array;

/* Reads only `path`, `document`, `rank` and the shapes that do not depend on the codecs: `shape`
 * and `file_shape`. `path` must outlive the array. */
bool gp_zarr_array_read_shape(const char *store, const char *path, gp_zarr_array *array,
                              gp_error *error);

/* Reads all of it, and fails by name for a type or codec that gpipe cannot decode. */
bool gp_zarr_array_read(const char *store, const char *path, gp_zarr_array *array, gp_error *error);

/* --- For codecs.c. */

/* Reads a list of `rank` sizes, each from 1 to INT32_MAX, which messages call `what`. */
bool gp_zarr_parse_sizes(const cJSON *list, const char *what, int rank, gp_zarr_dimensions *sizes,
                         gp_error *error);

/* Fills in `chunk_shape`, the byte order of version 3, and all from `sample_order` on. */
bool gp_zarr_parse_codecs(const gp_zarr_node *node, gp_zarr_array *array, gp_error *error);

/* Of an extension point of version 3, such as a codec, which is a name or an object. Never NULL. */
const char *gp_zarr_name_of(const cJSON *extension);
const cJSON *gp_zarr_setting(const cJSON *extension, const char *key);

#endif
