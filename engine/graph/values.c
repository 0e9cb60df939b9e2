#include "engine/graph/values.h"

#include "engine/base/percentile.h"
#include "engine/base/words.h"
#include "engine/graph/colors.h"
#include "engine/graph/columns.h"
#include "engine/graph/numbers.h"
#include "engine/graph/optics.h"
#include "engine/graph/syntax.h"

#include <ctype.h>
#include <math.h>
#include <string.h>
#include <unistd.h>

void gp_value_set_absent(const gp_param *param, void *field) {
    if (param->kind == GP_PARAM_INT)
        *(int64_t *)field = -1;
    else if (param->kind == GP_PARAM_NUMBER)
        *(double *)field = NAN;
    else if (param->kind == GP_PARAM_CHOICE)
        *(int *)field = -1;
    else if (param->kind == GP_PARAM_INPUT)
        *(gp_port *)field = (gp_port){NULL, -1};
}

bool gp_need_text(gp_parse *parse, const gp_param *param, const gp_yaml *item) {
    if (item->kind == GP_YAML_TEXT)
        return true;
    return gp_yaml_error(
        parse, item, "'%s' takes one value, not a %s%s", param->name,
        item->kind == GP_YAML_MAP ? "map" : "list",
        item->kind == GP_YAML_MAP ? "; if the braces are part of it, put it in quotes" : "");
}

static bool read_port(gp_parse *parse, const gp_param *param, const gp_yaml *item, gp_port *port) {
    *port = (gp_port){NULL, -1};
    if (!gp_need_text(parse, param, item))
        return false;
    port->id = gp_parse_keep(parse, item->text);
    return port->id;
}

static bool read_ports(gp_parse *parse, const gp_param *param, const gp_yaml *item,
                       gp_ports *ports) {
    bool list = item->kind == GP_YAML_LIST;
    int count = list ? item->count : 1;
    if (!count || item->kind == GP_YAML_MAP)
        return gp_yaml_error(parse, item, "'%s' needs the id of a node, or a list such as [a, b]",
                             param->name);
    ports->at = GP_LASTING(parse, gp_port, count);
    for (int i = 0; ports->at && i < count; i++)
        ports->count += read_port(parse, param, list ? &item->entries[i].value : item,
                                  &ports->at[ports->count]);
    return ports->count == count;
}

/* "true" or "false" for YAML's other spellings of them; otherwise `text`. */
static const char *plain_truth(const char *text) {
    if (gp_is_word(text, "yes") || gp_is_word(text, "on"))
        return "true";
    return gp_is_word(text, "no") || gp_is_word(text, "off") ? "false" : text;
}

static bool read_choice(gp_parse *parse, const gp_param *param, const char *const *choices,
                        const gp_yaml *item, int *choice) {
    if (!gp_need_text(parse, param, item))
        return false;
    int count = 0;
    for (; choices[count]; count++) {
        *choice = count;
        if (gp_is_word(item->text, choices[count]) ||
            gp_is_word(plain_truth(item->text), choices[count]))
            return true;
    }
    gp_text list = {0};
    for (int i = 0; i < count + param->percentiles; i++)
        gp_text_list_item(&list,
                          i < count ? choices[i] : "a percentile from p0 to p100 (p99_9 for 99.9)",
                          i, count + param->percentiles, "or");
    gp_guess guess = gp_guess_among(item->text, choices);
    gp_yaml_error(parse, item, "'%s' must be %s, not '%s'%s", param->name, gp_text_string(&list),
                  gp_shown(item->text).text, gp_guess_phrase(&guess).text);
    gp_text_free(&list);
    return false;
}

static bool read_percentile_choice(gp_parse *parse, const gp_param *param, const gp_yaml *item,
                                   gp_percentile_choice *field) {
    *field = (gp_percentile_choice){.percent = 50};
    if (*item->text != 'p' || !gp_percentile_parse(item->text, strlen(item->text), &field->percent))
        return read_choice(parse, param, param->choices, item, &field->choice);
    while (param->choices[field->choice])
        field->choice++;
    return true;
}

static bool read_bool(gp_parse *parse, const gp_param *param, const gp_yaml *item, bool *value) {
    static const char *const truths[] = {"true", "false", NULL};
    int choice = 1;
    bool ok = read_choice(parse, param, truths, item, &choice);
    *value = choice == 0;
    return ok;
}

bool gp_read_text(gp_parse *parse, const gp_param *param, const gp_yaml *item, const char **text) {
    if (!gp_need_text(parse, param, item))
        return false;
    for (const char *at = item->text; *at;)
        if (gp_char_is_control(gp_utf8_next(&at)))
            return gp_yaml_error(parse, item, "'%s' holds a control character: '%s'; %s",
                                 param->name, gp_shown(item->text).text, GP_SYNTAX_BACKSLASH);
    *text = gp_parse_keep(parse, item->text);
    return *text;
}

static bool read_texts(gp_parse *parse, const gp_param *param, const gp_yaml *item,
                       gp_texts *texts) {
    bool plain = item->kind == GP_YAML_TEXT;
    if (!plain && (item->kind != GP_YAML_LIST || !item->count))
        return gp_yaml_error(parse, item, "'%s' needs a text, or a list such as [a, b]",
                             param->name);
    int count = plain ? 1 : item->count;
    const char **at = GP_LASTING(parse, const char *, count);
    bool ok = at;
    for (int i = 0; at && i < count; i++)
        ok &= gp_read_text(parse, param, plain ? item : &item->entries[i].value, &at[i]);
    *texts = (gp_texts){at, ok ? count : 0, plain};
    return ok;
}

static bool read_xy(gp_parse *parse, const gp_param *param, const gp_yaml *item, gp_texts *texts) {
    if (item->kind == GP_YAML_TEXT)
        return read_texts(parse, param, item, texts);
    const gp_yaml *values[2] = {NULL, NULL};
    for (int i = 0; item->kind == GP_YAML_MAP && item->count == 2 && i < 4; i++)
        if (strcmp(item->entries[i / 2].key.text, i % 2 ? "y" : "x") == 0)
            values[i % 2] = &item->entries[i / 2].value;
    if (!values[0] || !values[1])
        return gp_yaml_error(parse, item, "'%s' needs one value, or a map of just x and y",
                             param->name);
    const char **at = GP_LASTING(parse, const char *, 2);
    bool ok = at && gp_read_text(parse, param, values[0], at) &&
              gp_read_text(parse, param, values[1], at + 1);
    *texts = (gp_texts){at, ok ? 2 : 0};
    return ok;
}

/* These are all legal file names, but a file written under one would astonish its owner. */
static const char *foreign_path_advice(const char *path) {
    if (isalpha((unsigned char)path[0]) && path[1] == ':' && (path[2] == '\\' || path[2] == '/'))
        return "is a Windows path; give the path as this system sees it, with forward slashes "
               "for backslashes (under WSL, C:\\data is /mnt/c/data)";
    if (strchr(path, '\\'))
        return "has a backslash, as Windows paths do; part folders with forward slashes";
    if (path[0] == '~' && path[1] == '/')
        return "starts with ~, which only a shell expands; write the folder out";
    return NULL;
}

static bool read_path(gp_parse *parse, const gp_param *param, const gp_yaml *item,
                      const char **path) {
    if (!gp_read_text(parse, param, item, path))
        return false;
    const char *advice = foreign_path_advice(*path);
    return !advice || access(*path, F_OK) == 0 ||
           gp_yaml_error(parse, item, "'%s' %s", gp_shown(*path).text, advice);
}

static bool add_axes(gp_parse *parse, const gp_param *param, const gp_yaml *item, unsigned *axes) {
    static const char letters[] = GP_AXIS_LETTERS;
    bool ok = *item->text;
    for (const char *at = item->text; ok && *at; at++) {
        const char *letter = strchr(letters, tolower((unsigned char)*at));
        unsigned bit = letter ? 1U << (letter - letters) : 0;
        if (*axes & bit)
            return gp_yaml_error(parse, item, "'%s' names the axis %c twice", param->name, *at);
        *axes |= bit;
        ok = bit;
    }
    return ok || gp_yaml_error(parse, item,
                               "'%s' needs axes out of t, z, c, y and x, as in z, xy or [t, z]",
                               param->name);
}

static bool read_axes(gp_parse *parse, const gp_param *param, const gp_yaml *item, unsigned *axes) {
    if (item->kind != GP_YAML_LIST || !item->count)
        return add_axes(parse, param, item, axes);
    bool ok = true;
    for (int i = 0; i < item->count; i++)
        ok &= add_axes(parse, param, &item->entries[i].value, axes);
    return ok;
}

const char *gp_with_plain_spaces(gp_parse *parse, const char *text) {
    gp_text out = {0};
    for (char quote = 0; *text;) {
        const char *start = text;
        uint32_t code = gp_utf8_next(&text);
        if (quote ? *start == quote : code == '\'' || code == '`')
            quote ^= *start;
        if (!quote && (gp_char_is_blank(code) || code == '\n'))
            gp_text_puts(&out, " ");
        else
            gp_text_add(&out, start, text - start);
    }
    return gp_parse_take(parse, parse->lasting, &out);
}

static bool read_expression(gp_parse *parse, const gp_param *param, const gp_yaml *item,
                            void *field) {
    if (!gp_need_text(parse, param, item))
        return false;
    const char *text = gp_with_plain_spaces(parse, item->text);
    gp_error error = {0};
    if (text && param->parse(text, parse->lasting, field, &error))
        return true;
    *(gp_ports *)field = (gp_ports){0};
    if (!text || error.status == GP_FAILED)
        return gp_parse_got(parse, NULL);
    return gp_yaml_error(parse, item, "in '%s': %s", gp_shown(text).text, error.text);
}

bool gp_value_read(gp_parse *parse, const gp_param *param, const gp_yaml *item, void *field) {
    if (item->kind == GP_YAML_BROKEN)
        return false;
    if (item->lost_color && param->kind == GP_PARAM_COLORS)
        return gp_yaml_error(parse, item, GP_SYNTAX_BARE_COLOR);
    if (item->kind == GP_YAML_TEXT && !*item->text)
        return gp_yaml_error(parse, item, "'%s' has no value; give it one%s", param->name,
                             param->optional || param->fallback ? ", or leave it out" : "");
    switch (param->kind) {
    case GP_PARAM_INPUT:
        return read_port(parse, param, item, field);
    case GP_PARAM_INPUTS:
        return read_ports(parse, param, item, field);
    case GP_PARAM_INT:
        return gp_read_int(parse, param, item, field);
    case GP_PARAM_NUMBER:
        return gp_read_number(parse, param, item, field);
    case GP_PARAM_BOOL:
        return read_bool(parse, param, item, field);
    case GP_PARAM_CHOICE:
        return param->percentiles ? read_percentile_choice(parse, param, item, field)
                                  : read_choice(parse, param, param->choices, item, field);
    case GP_PARAM_TEXT:
        return gp_read_text(parse, param, item, field);
    case GP_PARAM_TEXTS:
        return read_texts(parse, param, item, field);
    case GP_PARAM_XY:
        return read_xy(parse, param, item, field);
    case GP_PARAM_PATH:
        return read_path(parse, param, item, field);
    case GP_PARAM_EXTENT:
        return gp_read_extent(parse, param, item, field);
    case GP_PARAM_NUMBERS:
    case GP_PARAM_MATRIX:
        if (param->choices && item->kind == GP_YAML_TEXT)
            return read_choice(parse, param, param->choices, item, &((gp_numbers *)field)->choice);
        return gp_read_numbers(parse, param, item, field);
    case GP_PARAM_RANGES:
        return gp_read_ranges(parse, param, item, field);
    case GP_PARAM_COLORS:
        return gp_read_colors(parse, param, item, field);
    case GP_PARAM_INDICES:
        return gp_read_indices(parse, param, item, field);
    case GP_PARAM_AXES:
        return read_axes(parse, param, item, field);
    case GP_PARAM_SIZES:
        return gp_read_sizes(parse, param, item, field);
    case GP_PARAM_OPTICS:
        return gp_read_optics(parse, param, item, field);
    case GP_PARAM_EXPR:
        return read_expression(parse, param, item, field);
    case GP_PARAM_FORMULA:
        return gp_read_formula(parse, param, item, field);
    case GP_PARAM_FORMULAS:
        return gp_read_formulas(parse, param, item, field);
    case GP_PARAM_NAMES:
    case GP_PARAM_PAIRS:
        return gp_read_names(parse, param, item, field);
    }
    return false;
}
