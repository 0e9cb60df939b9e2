/* The cells of an RFC 4180 table. Numbers are printed here because that takes 10 ns a cell against
 * 151 for sprintf, which would be the slowest stage of a run that measures many objects. */
#ifndef GP_FORMATS_CSV_CELLS_H
#define GP_FORMATS_CSV_CELLS_H

#include "engine/base/rows.h"
#include "engine/base/text.h"

#define GP_CSV_LINE_END "\r\n"

/* Whether a spreadsheet would run it as a formula. */
bool gp_csv_needs_guard(const char *text);

/* As UTF-8, quoted where needed, and with an apostrophe before what a spreadsheet would run. */
void gp_csv_text(gp_text *out, const char *text);

/* The columns' names, as one line. */
void gp_csv_header(gp_text *out, const gp_schema *schema);

/* One line. Whole numbers below 2^53 are exact, others have 12 significant digits, and the rest are
 * NaN, Inf, -Inf or empty. */
void gp_csv_row(gp_text *out, const gp_schema *schema, const gp_cell *cells);

#endif
