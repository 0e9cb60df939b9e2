#include "engine/table/scope.h"

#include <string.h>

const char *gp_wildcard_column(const gp_wildcards *wildcards, int wildcard) {
    static const char *const taken[][2] = {
        {"t", "{t}"}, {"c", "{c}"}, {"z", "{z}"}, {"label", "{label}"}};
    for (size_t i = 0; i < sizeof taken / sizeof *taken; i++)
        if (strcmp(wildcards->names[wildcard], taken[i][0]) == 0)
            return taken[i][1];
    return wildcards->names[wildcard];
}

unsigned gp_wildcard_bit(const gp_wildcards *wildcards, const char *column) {
    for (int w = 0; w < wildcards->count; w++)
        if (strcmp(gp_wildcard_column(wildcards, w), column) == 0)
            return 1U << w;
    return 0;
}

unsigned gp_scope_group(gp_node_scope *scope, const gp_wildcards *wildcards, const gp_names *by) {
    unsigned keys = by->given ? 0 : scope->columns;
    for (int i = 0; i < by->count; i++)
        keys |= gp_wildcard_bit(wildcards, by->at[i]) & scope->columns;
    scope->is_pooled |= (scope->depends & ~keys) != 0;
    return keys;
}
