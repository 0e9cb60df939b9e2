/* Text, numbers and links as HTML takes them. */
#ifndef GP_REPORT_MARKUP_H
#define GP_REPORT_MARKUP_H

#include "engine/base/text.h"

/* Like gp_text_printf, for markup around users' text. The format knows %s, whose text is escaped
 * for an element or a quoted attribute, and %d. */
void gp_markup(gp_text *out, const char *format, ...) GP_PRINTF(2, 3);

/* Whole numbers in full, and others to four digits or so. */
gp_phrase gp_number_phrase(double number);

/* Adds the relative URL of a file, as seen from a folder whose path is canonical. */
bool gp_markup_link(gp_text *out, const char *folder, const char *path, gp_error *error);

#endif
