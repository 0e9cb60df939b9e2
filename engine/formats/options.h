/* What `load` and `save` ask of a format. */
#ifndef GP_FORMATS_OPTIONS_H
#define GP_FORMATS_OPTIONS_H

#include "engine/base/image.h"

typedef struct {
    int series;             /* -1: the first, with a warning if there are more */
    const char *axes;       /* NULL, or letters of "tzc", slowest first, that name the page order */
    int32_t sizes[GP_AXES]; /* of those axes; 0 where not given */
    bool joined;            /* the paths come from a `*`, even if there is only one */
    bool labels;            /* deliver uint32; a sample that is no such whole number is an error */
    gp_per per;             /* of labels */
} gp_read_options;

typedef enum {
    GP_COMPRESSION_NONE,
    GP_COMPRESSION_LZW,
    GP_COMPRESSION_DEFLATE,
    GP_COMPRESSION_ZSTD
} gp_compression;

typedef enum { GP_BIGTIFF_AUTO, GP_BIGTIFF_ALWAYS, GP_BIGTIFF_NEVER } gp_bigtiff;

typedef struct {
    gp_compression compression;
    gp_bigtiff bigtiff;
    const char *provenance; /* lines of text: the version and the resolved graph; may be NULL */
    bool sync;              /* flush the file to disk before it gets its name */
    bool may_map;           /* see gp_outfile_allow_mapping */
} gp_write_options;

typedef struct {
    const char *path;            /* a pattern */
    const char *series_wildcard; /* NULL, or "{name}" when each series is a data set */
    gp_read_options options;
} gp_load_request;

typedef struct {
    const char *path; /* a pattern */
    gp_write_options options;
} gp_save_request;

/* From the parameters of a node whose role is GP_NODE_LOADS, or GP_NODE_SAVES. */
gp_load_request gp_load_request_of(const void *params);
gp_save_request gp_save_request_of(const void *params);

#endif
