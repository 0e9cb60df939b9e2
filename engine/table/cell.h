/* What cells mean: which text is a number, which values are equal, and their natural order. */
#ifndef GP_TABLE_CELL_H
#define GP_TABLE_CELL_H

#include "engine/base/rows.h"
#include "engine/base/text.h"

/* Whether the text spells a number, NaN and Inf among them. An empty cell is NaN. */
bool gp_text_number(const char *text, double *number);

bool gp_cell_is_missing(gp_column_type type, gp_cell cell);

/* Adds bytes that are the same for two cells exactly if these are equal or both missing, and that
 * show where they end. Returns false for a missing one. */
bool gp_cell_key(gp_text *out, gp_column_type type, gp_cell cell);

bool gp_texts_are_equal(const char *a, const char *b);

/* Numbers by value, then other text with its runs of digits as numbers, then what is missing. */
int gp_cell_compare(gp_column_type type, gp_cell a, gp_cell b);

gp_phrase gp_cell_phrase(gp_column_type type, gp_cell cell); /* for a message */

#endif
