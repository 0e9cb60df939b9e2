/* Tables on the host: typed columns, passed along a few thousand rows at a time. */
#ifndef GP_BASE_ROWS_H
#define GP_BASE_ROWS_H

#include <stdint.h>

typedef enum { GP_COLUMN_NUMBER, GP_COLUMN_TEXT } gp_column_type;

typedef struct {
    const char *name;
    gp_column_type type;
    const char *numbering; /* of a column of labels, as in gp_image; else NULL */
} gp_column;

typedef struct {
    const gp_column *columns;
    int count;
} gp_schema;

/* Its column's type says which member it holds. */
typedef union {
    double number;
    const char *text;
} gp_cell;

typedef struct {
    const gp_schema *schema;
    const gp_cell *cells; /* row by row */
    int64_t count;
} gp_rows;

#endif
