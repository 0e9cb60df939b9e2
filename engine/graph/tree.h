/* YAML as a small tree whose items know their line and column. Every scalar stays text, until a
 * parameter of some kind reads it. */
#ifndef GP_GRAPH_TREE_H
#define GP_GRAPH_TREE_H

#include "engine/graph/parse.h"

typedef enum {
    GP_YAML_BROKEN, /* its fault has been reported: fail without another word */
    GP_YAML_TEXT,
    GP_YAML_LIST,
    GP_YAML_MAP
} gp_yaml_kind;

typedef struct gp_entry gp_entry;

typedef struct {
    gp_yaml_kind kind;
    gp_mark mark;
    const char *text;  /* "" unless it is text */
    gp_entry *entries; /* of a list, or of a map, sorted by its distinct keys */
    int count;
    bool plain; /* text without quotes */
    bool single_quoted;
    bool tight;      /* only one character, such as a comma, follows the previous scalar */
    bool lost_color; /* it is empty or in brackets, and YAML took a #rrggbb there for a comment */
    const char *origin; /* the graph parameter that it came from, or NULL */
} gp_yaml;

struct gp_entry {
    gp_yaml key; /* unused in a list */
    gp_yaml value;
    int position; /* as written */
};

/* `place` is NULL for the graph file. For other text, such as a default, it is the mark that
 * every item gets. */
bool gp_tree_read(gp_parse *parse, const char *bytes, size_t length, const gp_mark *place,
                  gp_yaml *root);

gp_yaml gp_yaml_broken(const gp_yaml *item);                       /* with the same mark */
const gp_entry *gp_yaml_find(const gp_yaml *map, const char *key); /* NULL if there is none */
bool gp_yaml_is_empty(const gp_yaml *item); /* nothing at all follows its key */
bool gp_yaml_is_null(const gp_yaml *item);  /* empty, or YAML's ~ or null */

/* For qsort: entries by key, then by place in the file. */
int gp_entry_compare(const void *first, const void *second);

/* An error at the item, which names the parameter that gave it. Silent if it is broken. */
bool gp_yaml_error(gp_parse *parse, const gp_yaml *item, const char *format, ...) GP_PRINTF(3, 4);

#endif
