/* Text from file names and metadata is UTF-8 where it can be read as such, and Latin-1 elsewhere.
 */
#ifndef GP_FORMATS_METADATA_UNICODE_H
#define GP_FORMATS_METADATA_UNICODE_H

#include "engine/base/text.h"

/* The character at `*string`, which moves past it. */
uint32_t gp_unicode_next(const char **string);

void gp_unicode_add_utf8(gp_text *out, uint32_t character);
void gp_unicode_add_utf16(gp_text *out, uint32_t character); /* in the machine's byte order */

#endif
