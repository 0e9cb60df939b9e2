/* What `load` and `save` ask of a format. */
#ifndef GP_FORMATS_OPTIONS_H
#define GP_FORMATS_OPTIONS_H

#include "engine/base/image.h"
#include "engine/formats/cache.h"

/* In place of a step: whatever the file says is dropped. */
#define GP_STEP_REMOVED (-1.0)

typedef struct {
    int series;             /* -1: the first, with a warning if there are more */
    int level;              /* of a pyramid; 0 is the full size */
    const char *axes;       /* NULL, or letters of "tzc", slowest first, that name the page order */
    int32_t sizes[GP_AXES]; /* of those axes; 0 where not given */
    bool joined;            /* the paths come from a `*`, even if there is only one */
    bool labels;            /* deliver uint32; a sample that is no such whole number is an error */
    gp_per per;             /* of labels */
    bool incomplete;        /* take the whole frames of an acquisition that stopped early */

    /* These replace what the file says. gp_file_source_open applies them, so a format looks at them
     * only to leave out a warning that they have answered. */
    gp_calibration calibration; /* 0 keeps a step */
    bool replaces_names;
    const char *const *channel_names; /* NULL removes them; they must outlive the source */
    int channel_name_count;

    gp_read_cache *cache; /* may be NULL; for files that are opened once for each series */
} gp_read_options;

typedef enum {
    GP_COMPRESSION_NONE,
    GP_COMPRESSION_LZW,
    GP_COMPRESSION_DEFLATE,
    GP_COMPRESSION_ZSTD,
    GP_COMPRESSION_LZ4
} gp_compression;

typedef enum { GP_BIGTIFF_AUTO, GP_BIGTIFF_ALWAYS, GP_BIGTIFF_NEVER } gp_bigtiff;

typedef enum { GP_NGFF_DEFAULT, GP_NGFF_0_4, GP_NGFF_0_5 } gp_ngff;

/* The side of a chunk or a tile. The largest keeps its bytes below 2 GiB, which is Blosc's limit.
 */
enum { GP_DEFAULT_CHUNK = 1024, GP_MOST_CHUNK = 16384 };
#define GP_DEFAULT_CHUNK_TEXT "1024"

typedef struct {
    gp_compression compression;
    gp_bigtiff bigtiff;
    int quality; /* of JPEG, from 1 to 100; 0 for the default */
    gp_ngff ngff;
    int32_t chunk; /* 0 for the default */
    bool pyramid;
    struct gp_sink *owner;  /* of a part that is written with it; see gp_folder_format */
    const char *provenance; /* lines of text: the version and the resolved graph; may be NULL */
    bool sync;              /* flush the file to disk before it gets its name */
    bool may_map;           /* see gp_outfile_allow_mapping */
} gp_write_options;

typedef struct {
    const char *path;           /* a pattern */
    const char *const *exclude; /* shell patterns for the names of files to leave out */
    int exclude_count;
    const char *series_wildcard; /* NULL, or "{name}" when each series is a data set */
    gp_read_options options;
} gp_load_request;

typedef struct {
    const char *path; /* a pattern */
    gp_write_options options;
    bool picks_columns;
} gp_save_request;

/* From the parameters of a node whose role is GP_NODE_LOADS, or GP_NODE_SAVES. */
gp_load_request gp_load_request_of(const void *params);
gp_save_request gp_save_request_of(const void *params);

#endif
