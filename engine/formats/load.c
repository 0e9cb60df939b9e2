#include "engine/formats/options.h"
#include "nodes/common.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    const char *path, *series, *axes;
    int32_t sizes[GP_AXES];
    int kind, per;
} load_params;

enum { KIND_IMAGE, KIND_LABELS };
static const char *const kinds[] = {"image", "labels", NULL};

static const gp_param params[] = {
    {.name = "path",
     .kind = GP_PARAM_PATH,
     .offset = offsetof(load_params, path),
     .help =
         "The TIFF file. `*` joins files into one stack; `{name}` makes each match a data set."},
    {.name = "series",
     .kind = GP_PARAM_TEXT,
     .offset = offsetof(load_params, series),
     .optional = true,
     .help = "Which of the file's images, from 0; or `\"{name}\"` to make each a data set."},
    {.name = "axes",
     .kind = GP_PARAM_TEXT,
     .offset = offsetof(load_params, axes),
     .optional = true,
     .help = "What the pages are, slowest first, such as `t` or `tzc`. Overrides the metadata."},
    {.name = "sizes",
     .kind = GP_PARAM_SIZES,
     .offset = offsetof(load_params, sizes),
     .optional = true,
     .help = "The sizes of those axes, such as `{z: 5, c: 2}`. One may be left out."},
    {.name = "kind",
     .kind = GP_PARAM_CHOICE,
     .offset = offsetof(load_params, kind),
     .choices = kinds,
     .fallback = "image",
     .help = "Whether the samples are intensities or object numbers."},
    {.name = "per",
     .kind = GP_PARAM_CHOICE,
     .offset = offsetof(load_params, per),
     .choices = gp_per_names,
     .fallback = "plane",
     .help = "What labels are numbered within."},
    {0},
};

static bool is_wildcard(const char *text) {
    size_t length = strlen(text);
    if (length < 3 || text[0] != '{' || text[length - 1] != '}' || isdigit((unsigned char)text[1]))
        return false;
    for (size_t i = 1; i < length - 1; i++)
        if (!isalnum((unsigned char)text[i]) && text[i] != '_')
            return false;
    return true;
}

static bool is_index(const char *text) {
    size_t digits = strspn(text, "0123456789");
    return digits > 0 && digits < 10 && !text[digits];
}

/* The letters in lower case, or NULL if they are no order of t, z and c. */
static const char *page_order(const char *text) {
    static const char *const orders[] = {"t",  "z",   "c",   "tz",  "tc",  "zt",  "zc", "ct",
                                         "cz", "tzc", "tcz", "ztc", "zct", "ctz", "czt"};
    for (size_t i = 0; text && i < sizeof orders / sizeof *orders; i++)
        if (strcasecmp(text, orders[i]) == 0)
            return orders[i];
    return NULL;
}

static const char *load_check(const void *raw, gp_error *error) {
    const load_params *p = raw;
    const char *order = page_order(p->axes);
    if (p->series && !is_index(p->series) && !is_wildcard(p->series)) {
        gp_fail(error, GP_INVALID,
                "'series' must be a number from 0, or a wildcard like \"{pos}\"");
        return "series";
    }
    if (p->axes && !order) {
        gp_fail(error, GP_INVALID,
                "'axes' must be letters of t, z and c, each at most once and without y or x, as in "
                "`axes: tzc`");
        return "axes";
    }
    for (int axis = GP_T; axis <= GP_C; axis++)
        if (p->sizes[axis] && !(order && strchr(order, GP_AXIS_LETTERS[axis]))) {
            gp_fail(error, GP_INVALID,
                    "'sizes' gives %c, so 'axes' must place it, slowest first, as in `axes: tzc`",
                    GP_AXIS_LETTERS[axis]);
            return "sizes";
        }
    if (p->per == GP_PER_VOLUME && p->kind != KIND_LABELS) {
        gp_fail(error, GP_INVALID, "'per' describes labels; add `kind: labels`, or remove it");
        return "per";
    }
    return NULL;
}

gp_load_request gp_load_request_of(const void *raw) {
    const load_params *p = raw;
    gp_load_request request = {.path = p->path,
                               .options = {.series = -1,
                                           .axes = page_order(p->axes),
                                           .labels = p->kind == KIND_LABELS,
                                           .per = (gp_per)p->per}};
    memcpy(request.options.sizes, p->sizes, sizeof p->sizes);
    if (p->series && is_index(p->series))
        request.options.series = (int)strtol(p->series, NULL, 10);
    else
        request.series_wildcard = p->series;
    return request;
}

const gp_node_type gp_node_load = {
    .name = "load",
    .group = GP_GROUP_FILES,
    .summary = "Read a TIFF file.",
    .rules = "Gives the stored values, with no palette, inversion or rescaling. RGB is three "
             "channels. Unsigned samples of 1 to 8 bits give `uint8` and of 9 to 16 bits `uint16`; "
             "all others give `float32`, with a warning if a value changes. Pages are ordered as "
             "the metadata says, and are Z where it says nothing. Files joined by `*` come in "
             "natural order (`f2` before `f10`), along Z or as `axes` says. With no `series`, a "
             "file that holds several gives the first and a warning.",
    .example = "{op: load, path: sample.tif, axes: t}",
    .params = params,
    .params_size = sizeof(load_params),
    .check = load_check,
    .role = GP_NODE_LOADS,
};
