#include "engine/graph/types.h"

#include "engine/base/words.h"

#include <string.h>

/* A function's name without the words that libraries put around it: "gaussian" for both
 * gaussian_filter and gaussian_blur. */
static gp_phrase bare_name(const char *name, size_t length) {
    static const char *const prefixes[] = {"grey_", "binary_", "white_"};
    static const char *const suffixes[] = {"_filter", "_blur"};
    gp_phrase whole = {""}, bare = {""};
    gp_phrase_add(&whole, "%.*s", (int)length, name);
    char *start = whole.text;
    for (size_t i = 0; i < sizeof prefixes / sizeof *prefixes; i++)
        if (!strncasecmp(start, prefixes[i], strlen(prefixes[i])))
            start += strlen(prefixes[i]);
    for (size_t i = 0; i < sizeof suffixes / sizeof *suffixes; i++) {
        char *suffix = strcasestr(start, suffixes[i]);
        if (suffix && !suffix[strlen(suffixes[i])])
            *suffix = '\0';
    }
    gp_phrase_add(&bare, "%s", start);
    return bare;
}

/* Whether SciPy, scikit-image or OpenCV has this name for what the node does. */
static bool is_other_name(const gp_node_type *type, const char *name) {
    gp_phrase wanted = bare_name(name, strlen(name));
    for (const char *at = type->equivalent; at && *at;) {
        size_t length = gp_name_length(at);
        bool function = length && at[length] != '.';
        if (function && !strcasecmp(bare_name(at, length).text, wanted.text))
            return true;
        at += length ? length : 1;
    }
    return !strcasecmp(type->name, wanted.text);
}

const gp_node_type *gp_type_find(const gp_node_type *const *types, const char *name,
                                 gp_error *error) {
    for (const gp_node_type *const *type = types; *type; type++)
        if (!strcmp((*type)->name, name))
            return *type;
    gp_guess guess = {.word = name};
    for (const gp_node_type *const *type = types; *type; type++)
        gp_guess_offer(&guess, (*type)->name);
    for (const gp_node_type *const *type = types; *type && !guess.best; type++)
        if (is_other_name(*type, name))
            guess.best = (*type)->name;
    gp_fail(error, GP_INVALID, "unknown op '%s'%s", gp_shown(name).text,
            guess.best ? gp_guess_phrase(&guess).text : "; 'gpipe nodes' lists them all");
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
