#include "engine/graph/types.h"

#include "engine/graph/words.h"

#include <string.h>

const gp_node_type *gp_type_find(const gp_node_type *const *types, const char *name,
                                 gp_error *error) {
    for (const gp_node_type *const *type = types; *type; type++)
        if (!strcmp((*type)->name, name))
            return *type;
    gp_guess guess = {.word = name};
    for (const gp_node_type *const *type = types; *type; type++)
        gp_guess_offer(&guess, (*type)->name);
    /* Those who come from SciPy or Fiji write gaussian or gaussian_blur. */
    for (const gp_node_type *const *type = types; *type && !guess.best; type++)
        if (strcasestr(name, (*type)->name) ||
            (strlen(name) > 4 && (*type)->equivalent && strcasestr((*type)->equivalent, name)))
            guess.best = (*type)->name;
    gp_fail(error, GP_INVALID, "unknown op '%s'%s", gp_shown(name).text,
            guess.best ? gp_guess_label(&guess).text : "; 'gpipe nodes' lists them all");
    return NULL;
}

int gp_type_param_count(const gp_node_type *type) {
    int count = 0;
    while (type->params[count].name)
        count++;
    return count;
}

int gp_type_param_index(const gp_node_type *type, const char *name) {
    for (int i = 0; name && type->params[i].name; i++)
        if (!strcmp(type->params[i].name, name))
            return i;
    return -1;
}

bool gp_param_is_required(const gp_param *param) {
    return !param->optional && !param->fallback;
}
