/* The few elements that matter in a large XML document, each known by its name and its parent. */
#ifndef GP_FORMATS_METADATA_XML_ROLES_H
#define GP_FORMATS_METADATA_XML_ROLES_H

#include "engine/formats/metadata/xml.h"

/* Roles are numbered from 1. The root's parent has role 0. */
typedef struct {
    int parent, role;
    const char *name;
} gp_xml_rule;

/* An element that fits no rule is passed over, with all that is in it. `close` gets the text of an
 * element that has no others in it. Either returns false only when memory runs out. */
typedef struct {
    const gp_xml_rule *rules;                                       /* the last has no name */
    bool (*open)(void *context, int role, const char **attributes); /* may be NULL */
    bool (*close)(void *context, int role, const char *text);
} gp_xml_roles;

/* As gp_xml_parse. */
bool gp_xml_parse_roles(const char *text, const gp_xml_roles *roles, void *context,
                        gp_error *error);

#endif
