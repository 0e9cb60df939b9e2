/* The input's lines are a path pattern, a path, and perhaps a constraint on the first wildcard.
 * Whatever matches must satisfy that, lie in the pattern's folder, be reachable folder by folder,
 * and come back when its values are filled in. */
#include "engine/batch/pattern.h"
#include "engine/batch/constraints.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

static void require(bool condition) {
    if (!condition)
        abort();
}

static void check_folders(const gp_pattern *pattern, const char *path, gp_region *region) {
    const char *fixed = gp_pattern_folder(pattern, region);
    require(fixed && strncmp(path, fixed, strlen(fixed)) == 0);
    for (const char *slash = path + strlen(fixed); (slash = strchr(slash, '/')); slash++) {
        gp_substring values[GP_MOST_WILDCARDS];
        const char *folder = gp_region_text(region, path, (size_t)(slash - path));
        require(folder && gp_pattern_match(pattern, folder, true, values));
    }
}

static void check_match(const gp_pattern *pattern, const char *path, gp_region *region) {
    gp_substring spans[GP_MOST_WILDCARDS];
    const char *values[GP_MOST_WILDCARDS] = {0};
    gp_pattern_match(pattern, path, true, spans);
    if (!gp_pattern_match(pattern, path, false, spans))
        return;
    for (int w = 0; w < GP_MOST_WILDCARDS; w++) {
        require((spans[w].text != NULL) == (pattern->wildcards >> w & 1U));
        if (!spans[w].text)
            continue;
        values[w] = gp_region_text(region, spans[w].text, spans[w].length);
        require(values[w] && *values[w] && !strchr(values[w], '/'));
        const regex_t *constraint = pattern->constraints[w];
        require(!constraint || regexec(constraint, values[w], 0, NULL, 0) == 0);
    }
    const char *filled = gp_pattern_fill(pattern, values, region);
    require(filled && (pattern->joins || strcmp(filled, path) == 0));
    check_folders(pattern, path, region);
}

static char *cut_after_line(char *text) {
    char *rest = strchrnul(text, '\n');
    if (*rest)
        *rest++ = '\0';
    return rest;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    char *text = strndup((const char *)data, size);
    require(text != NULL);
    char *path = cut_after_line(text), *expression = cut_after_line(path);
    gp_region region = {0};
    gp_wildcards wildcards = {0};
    gp_pattern pattern;
    gp_error error;
    regex_t compiled, *constraints[GP_MOST_WILDCARDS] = {0};
    if (*expression && gp_constraint_compile(&compiled, expression, &error))
        constraints[0] = &compiled;
    else
        require(!*expression || error.status == GP_INVALID);
    if (gp_pattern_parse(&pattern, text, &wildcards, &region, &error)) {
        pattern.constraints = constraints;
        check_match(&pattern, path, &region);
        /* Few random paths match, so one is also made from the pattern. */
        const char *values[GP_MOST_WILDCARDS];
        for (size_t w = 0; w < GP_MOST_WILDCARDS; w++)
            values[w] = w < strlen(path) ? path + w : "x";
        const char *made = gp_pattern_fill(&pattern, values, &region);
        require(made != NULL);
        check_match(&pattern, made, &region);
    } else {
        require(error.status == GP_INVALID && error.text[0]);
    }
    if (constraints[0])
        regfree(&compiled);
    gp_region_free(&region);
    free(text);
    return 0;
}
