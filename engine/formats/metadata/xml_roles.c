#include "engine/formats/metadata/xml_roles.h"

#include "engine/base/text.h"

#include <string.h>

enum { DEEPEST = 256 };

typedef struct {
    const gp_xml_roles *roles;
    void *context;
    int open[DEEPEST], open_count; /* the roles from the root down, as far as there are any */
    gp_text text;
} role_walk;

static void forget_text(role_walk *walk) {
    walk->text.length = 0;
    if (walk->text.data)
        walk->text.data[0] = '\0';
}

static bool close_to(role_walk *walk, int depth) {
    while (walk->open_count > depth) {
        int role = walk->open[--walk->open_count];
        if (!walk->roles->close(walk->context, role, gp_text_string(&walk->text)))
            return false;
        forget_text(walk);
    }
    return true;
}

static bool on_element(void *context, int depth, const char *name, const char **attributes) {
    role_walk *walk = context;
    if (depth > walk->open_count || depth >= DEEPEST)
        return true;
    if (!close_to(walk, depth))
        return false;
    forget_text(walk);
    int parent = depth ? walk->open[depth - 1] : 0;
    for (const gp_xml_rule *rule = walk->roles->rules; rule->name; rule++)
        if (rule->parent == parent && strcmp(rule->name, name) == 0) {
            walk->open[walk->open_count++] = rule->role;
            return !walk->roles->open || walk->roles->open(walk->context, rule->role, attributes);
        }
    return true;
}

static bool on_text(void *context, int depth, const char *text, size_t length) {
    role_walk *walk = context;
    if (depth == walk->open_count - 1)
        gp_text_add(&walk->text, text, length);
    return !walk->text.failed;
}

bool gp_xml_parse_roles(const char *text, const gp_xml_roles *roles, void *context,
                        gp_error *error) {
    static const gp_xml_handlers handlers = {on_element, on_text};
    role_walk walk = {roles, context};
    bool ok = gp_xml_parse(text, &handlers, &walk, error) &&
              (close_to(&walk, 0) || gp_fail_memory(error));
    gp_text_free(&walk.text);
    return ok;
}
