/* Sources and sinks in the caller's memory. The caller owns the structs too, so closing one frees
 * only what it has gathered. */
#ifndef GP_STREAM_MEMORY_H
#define GP_STREAM_MEMORY_H

#include "engine/base/region.h"
#include "engine/stream/sink.h"
#include "engine/stream/source.h"

/* Samples with a step in bytes along each axis, which may be negative, or 0 to repeat. */
typedef struct gp_array {
    void *data;
    int64_t stride_bytes[GP_AXES];
} gp_array;

/* In the order TZCYX, with no gaps. */
gp_array gp_array_packed(const gp_image *image, void *data);

/* Where a patch's first sample is. */
char *gp_array_corner(const gp_array *array, const gp_patch *patch);

/* Calls `task` for the patches on the pool's threads, large ones in bands of rows. */
typedef bool (*gp_band_task)(void *context, const gp_patch *band, gp_error *error);
bool gp_patches_by_band(const gp_patch *patches, int count, gp_pool *pool, gp_band_task task,
                        void *context, gp_error *error);

typedef struct {
    gp_source source;
    gp_array array;
} gp_array_source;

typedef struct {
    gp_sink sink;
    gp_dtype dtype;
    gp_array array;
} gp_array_sink;

/* Gathers a whole table in `rows`. The schema must outlive it. */
typedef struct {
    gp_sink sink;
    gp_rows rows;
    gp_text cells;
    gp_region texts;
} gp_table_sink;

gp_array_source gp_array_source_of(const gp_image *image, gp_array array);
gp_array_sink gp_array_sink_of(const gp_image *image, gp_array array);
gp_table_sink gp_table_sink_of(const gp_schema *schema);

#endif
