/* A node's parameter table: the one statement of its ports, defaults, ranges and help. */
#ifndef GP_NODE_PARAM_H
#define GP_NODE_PARAM_H

#include "engine/base/image.h"
#include "engine/base/region.h"
#include "engine/node/formula.h"

/* Each kind, the type of its field, and what that holds when an optional parameter is absent. */
typedef enum {
    GP_PARAM_INPUT,    /* gp_port; a null id */
    GP_PARAM_INPUTS,   /* gp_ports, from a list or one id; none */
    GP_PARAM_INT,      /* int64_t; -1 */
    GP_PARAM_NUMBER,   /* double, finite; NaN */
    GP_PARAM_BOOL,     /* bool; false */
    GP_PARAM_CHOICE,   /* int or an enum, the position in `choices`; -1 */
    GP_PARAM_TEXT,     /* const char *; NULL */
    GP_PARAM_TEXTS,    /* gp_texts, from a list or one text; none */
    GP_PARAM_XY,       /* gp_texts, from one text or a map of x and y, in that order; none */
    GP_PARAM_PATH,     /* const char *, with wildcards and doubled braces still in it; NULL */
    GP_PARAM_EXTENT,   /* gp_extent; nothing given */
    GP_PARAM_NUMBERS,  /* gp_numbers of one row; no rows */
    GP_PARAM_MATRIX,   /* gp_numbers; no rows */
    GP_PARAM_RANGES,   /* gp_numbers with a row for each [low, high], from one or a list; no rows */
    GP_PARAM_COLORS,   /* gp_colors, from a list or one colour; none */
    GP_PARAM_INDICES,  /* gp_indices; not given */
    GP_PARAM_AXES,     /* unsigned, with 1 << gp_axis set for each, from "z", "xy" or a list; 0 */
    GP_PARAM_SIZES,    /* int32_t[GP_AXES], from a map of t, z and c; zeros */
    GP_PARAM_OPTICS,   /* gp_optics; not given */
    GP_PARAM_EXPR,     /* a struct that starts with gp_ports, filled in by `parse` */
    GP_PARAM_FORMULA,  /* gp_formula, over a table's columns; no forms */
    GP_PARAM_FORMULAS, /* gp_formulas, from a map of names and formulas; none */
    GP_PARAM_NAMES,    /* gp_names, from a list, which may be empty, or one name; not given */
    GP_PARAM_PAIRS     /* gp_names, the same or from a map of names; not given */
} gp_param_kind;

typedef struct {
    const char *id;
    int node; /* position in the graph */
} gp_port;

typedef struct {
    gp_port *at;
    int count;
} gp_ports;

typedef struct {
    const char *const *at;
    int count;
    bool plain; /* written as one text, without brackets */
} gp_texts;

typedef struct {
    const gp_color *at;
    int count;
} gp_colors;

/* Names of columns. */
typedef struct {
    const char *const *at;
    const char *const *partners; /* the values of a map; otherwise the same as `at` */
    int count;
    bool given;
} gp_names;

typedef struct {
    double value;
    bool given;
    bool physical; /* `value` is in micrometres or seconds, not in pixels or frames */
} gp_length;

typedef struct {
    gp_length z, y, x, t;
    bool given;
    bool plain; /* written as one length, which gave y and x */
} gp_extent;

typedef struct {
    const double *at; /* row by row */
    int rows, columns;
    int choice; /* where a matrix has no rows: which of its `choices` was given in their place */
} gp_numbers;

typedef struct {
    int choice;     /* for a percentile, the number of choices */
    double percent; /* then, or for `median` */
} gp_percentile_choice;

typedef struct {
    double na, wavelength_um, refractive_index;
    bool given;
} gp_optics;

/* A list of `count` indices, or, if `list` is NULL, a range. None is negative. */
typedef struct {
    bool given;
    const int32_t *list;
    const char *const *names; /* with a list: the name given in place of each index, or NULL */
    int count;
    int32_t start, stop, step; /* `stop` is -1 for the end of the axis */
} gp_indices;

/* What the lengths of an extent must be when they are in pixels. */
typedef enum {
    GP_LENGTH_REAL,
    GP_LENGTH_RADIUS,
    GP_LENGTH_SIZE,
    GP_LENGTH_ODD_SIZE
} gp_length_rule;

typedef struct {
    const char *name;
    gp_param_kind kind;
    gp_length_rule rule;
    size_t offset;
    const char *fallback; /* the default, as YAML text, parsed and checked like a user's value */
    /* Optional: a default in place of that, or NULL, going by the parameters before this one. */
    const char *(*own_fallback)(const void *params, const char *name);
    bool optional;       /* with neither this nor a default, the parameter is required */
    bool named;          /* indices may be given by name */
    bool takes_table;    /* a port that a node with `lower` reads a table from */
    bool bare_if_single; /* a resolved graph, and so a resume record, gives one id no brackets */
    bool along_t;        /* an extent may have a `t` */
    bool percentiles;    /* a choice may be `p10` too, and its field is a gp_percentile_choice */
    double min, max;     /* inclusive, for numbers and lengths in pixels; both 0 for no limit */
    const char *const *choices; /* then NULL; a matrix may have some too */
    /* Fills in `field`, with the id of each node that the text names; the graph finds the nodes. A
     * failure's message gives the column within `text`. */
    bool (*parse)(const char *text, gp_region *region, void *field, gp_error *error);
    const char *help;
} gp_param;

/* The ports that a parameter has in a node's `params`; none unless it is of a kind that has any. */
static inline gp_ports gp_param_ports(const gp_param *param, const void *params) {
    void *field = (char *)params + param->offset;
    if (param->kind == GP_PARAM_INPUT)
        return (gp_ports){field, ((gp_port *)field)->id != NULL};
    if (param->kind == GP_PARAM_INPUTS || param->kind == GP_PARAM_EXPR)
        return *(gp_ports *)field;
    return (gp_ports){0};
}

#endif
