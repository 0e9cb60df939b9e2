/* Tables on the host: typed columns, passed along a few thousand rows at a time. */
#ifndef GP_BASE_ROWS_H
#define GP_BASE_ROWS_H

#include <stdbool.h>
#include <stdint.h>

typedef enum { GP_COLUMN_NUMBER, GP_COLUMN_TEXT } gp_column_type;

typedef struct {
    const char *name;
    gp_column_type type;
    const char *numbering; /* of a column of labels, as in gp_image; else NULL */
    int32_t axis_size; /* of `t`, `c` or `z` as a step has made it, negated once replaced; else 0 */
    int wildcard;      /* 1 + the position of the wildcard whose values it has; else 0 */
    unsigned
        numbered_within; /* of labels: a bit for each wildcard that their numbering depends on */
} gp_column;

typedef struct {
    const gp_column *columns;
    int count;
} gp_schema;

/* Its column's type says which member it holds. */
typedef union {
    double number;
    const char *text;
    uint64_t bits; /* of the number */
} gp_cell;

/* Among numbers, an empty cell is a NaN that no arithmetic makes. */
#define GP_EMPTY_NUMBER_BITS 0x7FF8000000E3B1E0U

static inline gp_cell gp_empty_cell(gp_column_type type) {
    return type == GP_COLUMN_TEXT ? (gp_cell){.text = ""} : (gp_cell){.bits = GP_EMPTY_NUMBER_BITS};
}

typedef struct {
    const gp_schema *schema;
    const gp_cell *cells; /* row by row */
    int64_t count;
} gp_rows;

#endif
