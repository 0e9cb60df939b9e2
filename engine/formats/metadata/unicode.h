/* All text is turned into UTF-8 as it enters, here. A file or a file name that is not UTF-8 is
 * nearly always Latin-1, so stray bytes are taken as that. Failures show in `out->failed`. */
#ifndef GP_FORMATS_METADATA_UNICODE_H
#define GP_FORMATS_METADATA_UNICODE_H

#include "engine/base/region.h"
#include "engine/base/text.h"

void gp_unicode_add(gp_text *out, const char *bytes);

/* `bytes` itself if it is UTF-8 already, or else a copy that is; NULL if memory runs out. */
const char *gp_unicode_of(const char *bytes, gp_region *region);

/* A unit that is no part of a character becomes U+FFFD. */
void gp_unicode_add_from_utf16(gp_text *out, const void *units, size_t count, bool big_endian);

/* Adds UTF-16 in the machine's byte order. */
void gp_unicode_add_as_utf16(gp_text *out, const char *bytes);

#endif
