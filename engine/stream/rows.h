/* Takes the raw rows that a table step has left to a sink. */
#ifndef GP_STREAM_ROWS_H
#define GP_STREAM_ROWS_H

#include "engine/node/builder.h"
#include "engine/stream/sink.h"

typedef struct {
    const gp_step_spec *spec;
    const gp_item *items;
    const gp_portion *portion;
} gp_raw_rows;

enum { GP_MOST_ROW_PARTS = 16 };

/* Rows as a sink takes them, as cells or encoded, in parts that follow one another. Zero-initialise
 * one and reuse it. */
typedef struct {
    gp_text parts[GP_MOST_ROW_PARTS];
    int count;
} gp_ready_rows;

/* The slow half, which needs no order, on the pool's idle threads. */
bool gp_rows_prepare(gp_ready_rows *ready, const gp_raw_rows *raw, const gp_sink *sink,
                     gp_pool *pool, gp_error *error);

bool gp_rows_append(const gp_ready_rows *ready, const gp_schema *schema, gp_sink *sink,
                    gp_error *error);

void gp_ready_rows_free(gp_ready_rows *ready);

#endif
