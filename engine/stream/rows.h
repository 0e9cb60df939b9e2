/* Turns a page of a table's records into CSV rows. */
#ifndef GP_STREAM_ROWS_H
#define GP_STREAM_ROWS_H

#include "engine/stream/backend.h"

enum { GP_ROW_PARTS = 16 };

/* The rows, in parts that were formatted side by side. Zero-initialise one and reuse it. */
typedef struct {
    gp_text parts[GP_ROW_PARTS];
    int count;
} gp_rows;

bool gp_rows_format(gp_rows *rows, const gp_slot *slot, const gp_action *table, gp_error *error);
void gp_rows_free(gp_rows *rows);

#endif
