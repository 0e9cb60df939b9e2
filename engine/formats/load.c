#include "engine/base/quantity.h"
#include "engine/base/words.h"
#include "engine/formats/options.h"
#include "nodes/common.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    const char *path, *series, *axes;
    int32_t sizes[GP_AXES];
    int64_t level;
    int kind, per;
    gp_texts pixel_size, channels, exclude;
    const char *z_step, *frame_interval;
    bool incomplete;
} load_params;

enum { KIND_IMAGE, KIND_LABELS };
static const char *const kinds[] = {"image", "labels", NULL};

static const gp_param params[] = {
    {.name = "path",
     .kind = GP_PARAM_PATH,
     .offset = offsetof(load_params, path),
     .help = "The file. `*` joins files into one stack; `{name}` makes each match a data set."},
    {.name = "exclude",
     .kind = GP_PARAM_TEXTS,
     .offset = offsetof(load_params, exclude),
     .optional = true,
     .help = "Shell patterns for whole file names to leave out, such as `\"*_thumb*\"`."},
    {.name = "series",
     .kind = GP_PARAM_TEXT,
     .offset = offsetof(load_params, series),
     .optional = true,
     .help = "Which of the file's images, from 0; or `\"{name}\"` to make each a data set."},
    {.name = "level",
     .kind = GP_PARAM_INT,
     .offset = offsetof(load_params, level),
     .optional = true,
     .max = 63,
     .help = "Which level of a pyramid. The default, 0, is the full size."},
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
    {.name = "pixel_size",
     .kind = GP_PARAM_XY,
     .offset = offsetof(load_params, pixel_size),
     .optional = true,
     .help = "Replaces the file's: a length in `nm`, `um` or `mm`, such as `0.325um`, or `none`."},
    {.name = "z_step",
     .kind = GP_PARAM_TEXT,
     .offset = offsetof(load_params, z_step),
     .optional = true,
     .help = "Replaces the file's: such a length, or `none`."},
    {.name = "frame_interval",
     .kind = GP_PARAM_TEXT,
     .offset = offsetof(load_params, frame_interval),
     .optional = true,
     .help = "Replaces the file's: a time in `ms`, `s`, `min` or `h`, such as `30s`, or `none`."},
    {.name = "channels",
     .kind = GP_PARAM_TEXTS,
     .offset = offsetof(load_params, channels),
     .optional = true,
     .help = "Replaces the file's names: one for each channel, or `none`."},
    {.name = "incomplete",
     .kind = GP_PARAM_BOOL,
     .offset = offsetof(load_params, incomplete),
     .optional = true,
     .help = "`true` takes the whole frames of an acquisition that stopped early, with a warning."},
    {0},
};

static const char *const wanted[] = {
    [GP_QUANTITY_LENGTH] = "a length over 0 with its unit (nm, um or mm), such as 0.5um",
    [GP_QUANTITY_TIME] = "a time over 0 with its unit (ms, s, min or h), such as 30s"};

/* Leaves `step` alone if `text` is NULL. */
static bool read_step(const char *name, const char *text, gp_quantity kind, double *step,
                      gp_error *error) {
    if (!text)
        return true;
    *step = GP_STEP_REMOVED;
    if (gp_is_word(text, "none"))
        return true;
    const char *rest = gp_number_scan(text, &(double){0});
    gp_quantity_scan(text, kind, step);
    return gp_step_is_plausible(*step) ||
           gp_fail(error, GP_INVALID, "'%s' needs %s, or none, not '%s'%s", name, wanted[kind],
                   gp_shown(text).text,
                   rest && *rest == ',' ? "; write a decimal with a point, not a comma" : "");
}

/* Returns the name of the parameter that is wrong, or NULL. */
static const char *read_steps(const load_params *p, gp_calibration *steps, gp_error *error) {
    const gp_texts *pixel = &p->pixel_size;
    const struct {
        const char *name, *text;
        gp_quantity kind;
        double *step;
    } given[] = {
        {"pixel_size", pixel->count ? pixel->at[0] : NULL, GP_QUANTITY_LENGTH, &steps->x_um},
        {"pixel_size", pixel->count ? pixel->at[pixel->count - 1] : NULL, GP_QUANTITY_LENGTH,
         &steps->y_um},
        {"z_step", p->z_step, GP_QUANTITY_LENGTH, &steps->z_um},
        {"frame_interval", p->frame_interval, GP_QUANTITY_TIME, &steps->frame_s},
    };
    for (size_t i = 0; i < sizeof given / sizeof *given; i++)
        if (!read_step(given[i].name, given[i].text, given[i].kind, given[i].step, error))
            return given[i].name;
    return NULL;
}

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
    for (int i = 0; i < p->exclude.count; i++)
        if (strchr(p->exclude.at[i], '/')) {
            gp_fail(error, GP_INVALID,
                    "'exclude' is held against a file's own name, which has no '/'; to choose "
                    "folders, give their wildcard an expression under 'wildcards'");
            return "exclude";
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
    return read_steps(p, &(gp_calibration){0}, error);
}

gp_load_request gp_load_request_of(const void *raw) {
    const load_params *p = raw;
    gp_load_request request = {.path = p->path,
                               .exclude = p->exclude.at,
                               .exclude_count = p->exclude.count,
                               .options = {.series = -1,
                                           .level = (int)GP_MAX(p->level, 0),
                                           .axes = page_order(p->axes),
                                           .labels = p->kind == KIND_LABELS,
                                           .per = (gp_per)p->per,
                                           .incomplete = p->incomplete,
                                           .replaces_names = p->channels.count > 0}};
    read_steps(p, &request.options.calibration, &(gp_error){0}); /* load_check has passed them */
    if (!p->channels.plain || !gp_is_word(p->channels.at[0], "none")) {
        request.options.channel_names = p->channels.at;
        request.options.channel_name_count = p->channels.count;
    }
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
    .summary = "Read an image or a table.",
    .rules = "Gives the stored values, with no palette, inversion or rescaling. RGB is three "
             "channels. Unsigned samples of 1 to 8 bits give `uint8` and of 9 to 16 bits `uint16`; "
             "all others give `float32`, with a warning if a value changes. Pages are ordered as "
             "the metadata says, and are Z where it says nothing. Files joined by `*` come in "
             "natural order (`f2` before `f10`), along Z or as `axes` says. With no `series`, a "
             "file that holds several gives the first and a warning. A path that ends in `.csv` or "
             "`.tsv` "
             "gives a [table of text](tables.md#loading).",
    .example = "{op: load, path: sample.tif, axes: t}",
    .params = params,
    .params_size = sizeof(load_params),
    .check = load_check,
    .role = GP_NODE_LOADS,
};
