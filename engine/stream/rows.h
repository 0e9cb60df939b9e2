/* Turns the raw rows that a table step has left into typed rows, a few megabytes at a time. */
#ifndef GP_STREAM_ROWS_H
#define GP_STREAM_ROWS_H

#include "engine/node/builder.h"

/* What is still to be converted of one portion. */
typedef struct {
    const gp_step_spec *spec;
    const gp_item *items;
    const char *raw;
    int64_t count;
} gp_raw_rows;

/* Converts the first of them, and takes those off `raw`. The rows lie in `buffer`, which is
 * zero-initialised once and reused. */
bool gp_raw_rows_convert(gp_raw_rows *raw, gp_text *buffer, gp_rows *rows, gp_error *error);

#endif
