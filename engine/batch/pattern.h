/* Paths with `{name}` wildcards and `*`. Neither crosses a `/` or matches a name's leading dot. A
 * wildcard takes at least one character and as few as it can; a repeated one repeats its text. */
#ifndef GP_BATCH_PATTERN_H
#define GP_BATCH_PATTERN_H

#include "engine/table/scope.h"

#include <regex.h>
#include <string.h>

typedef struct {
    const char *text;
    size_t length;
} gp_substring;

static inline bool gp_substring_is(gp_substring part, const char *text) {
    return strlen(text) == part.length && !memcmp(part.text, text, part.length);
}

typedef struct {
    enum { GP_TOKEN_TEXT, GP_TOKEN_WILDCARD, GP_TOKEN_STAR } kind;
    gp_substring text;
    int wildcard;
} gp_token;

typedef struct {
    const char *text;
    gp_token *tokens;
    int count;
    unsigned wildcards;          /* a bit for each that it uses */
    unsigned repeated;           /* and for each that it uses more than once */
    bool joins;                  /* it has a `*` */
    bool ignores_case;           /* of ASCII letters, in matching; false once parsed */
    regex_t *const *constraints; /* NULL, or by wildcard: NULL, or what its value must match */
} gp_pattern;

/* New names are added to `wildcards`. `text` must outlive the pattern. */
bool gp_pattern_parse(gp_pattern *pattern, const char *text, gp_wildcards *wildcards,
                      gp_region *region, gp_error *error);

/* Puts a folder, whose name is taken literally, before byte `at` of the pattern's text, where a
 * name starts. False if memory runs out. */
bool gp_pattern_add_folder(gp_pattern *pattern, size_t at, const char *name, gp_region *region);

/* The position of a wildcard, which is added if it is new; -1 on failure. */
int gp_wildcards_add(gp_wildcards *wildcards, gp_substring name, gp_region *region,
                     gp_error *error);

/* Whether all of `path` matches or, with `folder`, whether it is a folder on the way to a match.
 * `values` is by wildcard, and points into `path`. If memory runs out for a constraint, errno is
 * ENOMEM, and the result may be wrong. */
bool gp_pattern_match(const gp_pattern *pattern, const char *path, bool folder,
                      gp_substring *values);

/* With `values` by wildcard; NULL when memory runs out. */
char *gp_pattern_fill(const gp_pattern *pattern, const char *const *values, gp_region *region);

/* The folders before the first wildcard, with their last `/`; "" if there are none. */
char *gp_pattern_folder(const gp_pattern *pattern, gp_region *region);

#endif
