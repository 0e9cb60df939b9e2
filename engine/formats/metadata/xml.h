/* XML through Expat, as events. */
#ifndef GP_FORMATS_METADATA_XML_H
#define GP_FORMATS_METADATA_XML_H

#include "engine/base/error.h"

#include <stddef.h>
#include <stdint.h>

/* Names come without their namespace prefix, and the root has depth 0. A handler returns false
 * only when memory runs out. `text` may be NULL. */
typedef struct {
    bool (*element)(void *context, int depth, const char *name, const char **attributes);
    bool (*text)(void *context, int depth, const char *text, size_t length);
} gp_xml_handlers;

/* The text is UTF-8, whatever it declares. A fault in the XML is GP_INVALID. */
bool gp_xml_parse(const char *text, const gp_xml_handlers *handlers, void *context,
                  gp_error *error);

const char *gp_xml_attribute(const char **attributes, const char *name); /* or NULL */

#endif
