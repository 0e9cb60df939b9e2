/* Turns rows into CSV lines on the pool's idle threads. */
#ifndef GP_FORMATS_CSV_LINES_H
#define GP_FORMATS_CSV_LINES_H

#include "engine/base/pool.h"
#include "engine/formats/csv/cells.h"

enum { GP_CSV_MOST_PARTS = 16 };

/* Whole lines, in parts that follow one another. Zero-initialise one and reuse it. */
typedef struct {
    gp_text parts[GP_CSV_MOST_PARTS];
    int count;
} gp_csv_lines;

bool gp_csv_lines_format(gp_csv_lines *lines, const gp_rows *rows, gp_pool *pool, gp_error *error);
void gp_csv_lines_free(gp_csv_lines *lines);

#endif
