/* The cells of an RFC 4180 table. The caller adds the commas and GP_CSV_LINE_END. */
#ifndef GP_FORMATS_CSV_H
#define GP_FORMATS_CSV_H

#include "engine/base/text.h"

#define GP_CSV_LINE_END "\r\n"

/* As UTF-8, quoted where needed, and with an apostrophe before what a spreadsheet would run. */
void gp_csv_text(gp_text *out, const char *text);

/* One whole row of numbers with its commas and line end. Whole numbers below 2^53 are exact,
 * others have 12 significant digits, and the rest are NaN, Inf and -Inf. */
void gp_csv_numbers(gp_text *out, const double *cells, int count);

#endif
