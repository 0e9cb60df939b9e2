#include "engine/graph/reference.h"

#include "engine/base/thread.h"
#include "engine/base/words.h"
#include "engine/graph/colors.h"
#include "engine/graph/numbers.h"
#include "engine/graph/types.h"

#include <string.h>

enum { TERMINAL_COLUMNS = 80, NAME_COLUMNS = 18 };

/* Groups go in the order of a pipeline; any other comes after these. */
static const char *const group_order[] = {"Files", "Filters", "Stacks and arithmetic", "Objects",
                                          "Tables"};
enum { KNOWN_GROUPS = sizeof group_order / sizeof *group_order };

static int compare_types(const gp_node_type *a, const gp_node_type *b) {
    for (int i = 0; i < KNOWN_GROUPS; i++) {
        int order = !strcmp(b->group, group_order[i]) - !strcmp(a->group, group_order[i]);
        if (order)
            return order;
    }
    int order = strcmp(a->group, b->group);
    return order ? order : strcmp(a->name, b->name);
}

/* Walks the registry by group, starting from NULL and ending with it. */
static const gp_node_type *next_type(const gp_node_type *after) {
    const gp_node_type *next = NULL;
    for (const gp_node_type *const *type = gp_node_types; *type; type++)
        if ((!after || compare_types(*type, after) > 0) &&
            (!next || compare_types(*type, next) < 0))
            next = *type;
    return next;
}

static bool starts_group(const gp_node_type *before, const gp_node_type *type) {
    return !before || strcmp(before->group, type->group) != 0;
}

static void describe_choices(gp_text *out, const char *const *choices) {
    int count = 0;
    while (choices[count])
        count++;
    for (int i = 0; i < count; i++) {
        gp_text_list_item(out, "", i, count, "or");
        gp_text_printf(out, "`%s`", choices[i]);
    }
}

/* What a parameter's value may be, in Markdown. */
static void describe_kind(gp_text *out, const gp_param *param) {
    static const struct {
        const char *text;
        bool with_limits;
    } kinds[] = {
        [GP_PARAM_INPUT] = {"a node's id"},
        [GP_PARAM_INPUTS] = {"a node's id, or a list of them"},
        [GP_PARAM_INT] = {"", true},
        [GP_PARAM_NUMBER] = {"", true},
        [GP_PARAM_BOOL] = {"`true` or `false`"},
        [GP_PARAM_CHOICE] = {""},
        [GP_PARAM_TEXT] = {"text"},
        [GP_PARAM_TEXTS] = {"a text, or a list of texts"},
        [GP_PARAM_XY] = {"one value, or a map of `x` and `y`"},
        [GP_PARAM_PATH] = {"a path"},
        [GP_PARAM_EXTENT] = {"an extent; in pixels, ", true},
        [GP_PARAM_NUMBERS] = {"a list of numbers"},
        [GP_PARAM_MATRIX] = {"rows of numbers"},
        [GP_PARAM_RANGES] = {"`[low, high]`, or a list of such pairs"},
        [GP_PARAM_COLORS] = {"a colour, or a list of them: `\"#rrggbb\"`, "},
        [GP_PARAM_INDICES] = {"an index, a list of them, or `start:stop[:step]`"},
        [GP_PARAM_AXES] = {"axes, such as `z`, `xy` or `[t, z]`"},
        [GP_PARAM_SIZES] = {"a map of `t`, `z` and `c`"},
        [GP_PARAM_OPTICS] = {"a map of `na`, `wavelength` and `refractive_index`"},
        [GP_PARAM_EXPR] = {"an expression"},
        [GP_PARAM_FORMULA] = {"a table expression"},
        [GP_PARAM_FORMULAS] = {"a map of names and table expressions"},
        [GP_PARAM_NAMES] = {"a list of names"},
        [GP_PARAM_PAIRS] = {"a list of names, or a map of them"},
    };
    gp_text_puts(out, kinds[param->kind].text);
    if (kinds[param->kind].with_limits)
        gp_text_puts(out, gp_limits_phrase(gp_limits_of(param)).text);
    if (param->kind == GP_PARAM_COLORS)
        describe_choices(out, gp_color_names);
    if (param->named)
        gp_text_puts(out, "; or a name, or a list of names");
    if (param->choices && param->kind == GP_PARAM_MATRIX)
        gp_text_puts(out, ", or ");
    if (param->choices)
        describe_choices(out, param->choices);
    if (param->percentiles)
        gp_text_puts(out, "; or a percentile, such as `p10` or `p99_9`");
    if (param->along_t)
        gp_text_puts(out, "; `t` is in frames or a time, such as `2s`");
}

static void describe_default(gp_text *out, const gp_param *param, const char *before) {
    if (param->fallback)
        gp_text_printf(out, "%s`%s`", before, param->fallback);
    else
        gp_text_puts(out, param->optional ? "optional" : "required");
}

/* Adds Markdown as plain text to a line that is `column` wide so far, and ends the last line. */
static void wrap(gp_text *out, const char *text, int column, int indent) {
    for (bool first = true; *(text += strspn(text, " \n")); first = false) {
        const char *end = text + strcspn(text, " \n");
        int width = 0;
        for (const char *at = text; at < end;)
            width += gp_utf8_next(&at) != '`';
        if (!first && column + 1 + width > TERMINAL_COLUMNS) {
            gp_text_puts(out, "\n");
            column = 0;
        }
        int gap = column < indent ? indent - column : column > 0;
        gp_text_printf(out, "%*s", gap, "");
        for (; text < end; text++)
            gp_text_add(out, text, *text != '`');
        column += gap + width;
    }
    gp_text_puts(out, "\n");
}

static void wrap_after_name(gp_text *out, const char *name, const char *text) {
    gp_text_printf(out, "  %s", name);
    wrap(out, text, 2 + (int)strlen(name), NAME_COLUMNS);
}

/* Wraps `text`, after `name` if there is one, and frees it. */
static void wrap_built(gp_text *out, const char *name, gp_text *text) {
    if (name)
        wrap_after_name(out, name, gp_text_string(text));
    else
        wrap(out, gp_text_string(text), 0, 0);
    out->failed |= text->failed;
    gp_text_free(text);
}

void gp_reference_list(gp_text *out) {
    for (const gp_node_type *before = NULL, *type; (type = next_type(before)); before = type) {
        if (starts_group(before, type))
            gp_text_printf(out, "%s%s\n", before ? "\n" : "", type->group);
        wrap_after_name(out, type->name, type->summary);
    }
    gp_text_puts(out, "\n'gpipe nodes OP' shows one node's parameters and rules.\n");
}

/* The rows of a table are laid out as parameters are. */
static void describe_rules(gp_text *out, const char *rules) {
    const char *table = strstr(rules, "\n\n| ");
    gp_text text = {0};
    gp_text_add(&text, rules, table ? (size_t)(table - rules) : strlen(rules));
    wrap_built(out, NULL, &text);
    int row = 0;
    for (const char *at = table; at && (at = strstr(at, "\n| ")); row++) {
        const char *name = at + strlen("\n| "), *meaning = strstr(name, " | ") + strlen(" | ");
        at = strstr(meaning, " |");
        gp_phrase plain = {""};
        for (; name < meaning - strlen(" | "); name++)
            gp_phrase_add(&plain, "%.*s", *name != '`', name);
        if (row == 0)
            gp_text_printf(out, "\n%.*s\n", (int)(at - meaning), meaning);
        if (row < 2)
            continue;
        gp_text_add(&text, meaning, (size_t)(at - meaning));
        wrap_built(out, plain.text, &text);
    }
}

static void describe_node(gp_text *out, const gp_node_type *type) {
    gp_text text = {0};
    gp_text_printf(&text, "%s: %s", type->name, type->summary);
    wrap_built(out, NULL, &text);
    gp_text_puts(out, "\n");
    describe_rules(out, type->rules);
    gp_text_puts(out, "\nParameters\n");
    bool has_extent = false;
    for (const gp_param *param = type->params; param->name; param++) {
        gp_text_printf(&text, "%s (", param->help);
        describe_kind(&text, param);
        gp_text_puts(&text, "; ");
        describe_default(&text, param, "default ");
        gp_text_puts(&text, ")");
        wrap_built(out, param->name, &text);
        has_extent |= param->kind == GP_PARAM_EXTENT;
    }
    if (has_extent)
        gp_text_puts(out, "\nAn extent is one length for x and y, or a map such as {xy: 5, z: 3}. "
                          "A length\nis in pixels, or carries a unit: 0.5um, 200nm.\n");
    if (type->equivalent) {
        gp_text_puts(out, "\nEquivalent\n");
        wrap(out, type->equivalent, 0, 2);
    }
    gp_text_printf(out, "\nExample\n  %s\n", type->example);
}

bool gp_reference_node(const char *name, gp_text *out, gp_error *error) {
    gp_scope scope = gp_scope_enter(NULL);
    const gp_node_type *type = gp_type_find(gp_node_types, name, error);
    if (type)
        describe_node(out, type);
    gp_scope_leave(scope);
    return type && (!out->failed || gp_fail_memory(error));
}

static void markdown_cell(gp_text *out, const char *text) {
    for (; *text; text++)
        gp_text_add(out, *text == '|' ? "\\|" : text, *text == '|' ? 2 : 1);
}

static void markdown_node(gp_text *out, const gp_node_type *type) {
    gp_text_printf(out, "\n### %s\n\n%s\n\n%s\n\n", type->name, type->summary, type->rules);
    gp_text_puts(out, "| Parameter | Value | Default | Meaning |\n| --- | --- | --- | --- |\n");
    for (const gp_param *param = type->params; param->name; param++) {
        gp_text_printf(out, "| `%s` | ", param->name);
        describe_kind(out, param);
        gp_text_puts(out, " | ");
        describe_default(out, param, "");
        gp_text_puts(out, " | ");
        markdown_cell(out, param->help);
        gp_text_puts(out, " |\n");
    }
    if (type->equivalent) {
        const char *tick = strchr(type->equivalent, '`') ? "" : "`";
        gp_text_printf(out, "\nEquivalent: %s%s%s\n", tick, type->equivalent, tick);
    }
    gp_text_printf(out, "\nExample: `%s`\n", type->example);
}

void gp_reference_markdown(gp_text *out) {
    gp_scope scope = gp_scope_enter(NULL);
    gp_text_puts(out, "# Nodes\n\n"
                      "<!-- Generated from the descriptors in nodes/. Edit those, not this. -->\n\n"
                      "`gpipe nodes OP` prints any of these entries. [Graph files](graphs.md) "
                      "explains extents, `per`, masks\nand labels. The examples read an image "
                      "`raw`, a mask `mask` or labels `objects`.\n\n"
                      "| Node | Group | Does |\n| --- | --- | --- |\n");
    for (const gp_node_type *type = NULL; (type = next_type(type));) {
        gp_text_printf(out, "| [`%s`](#%s) | %s | ", type->name, type->name, type->group);
        markdown_cell(out, type->summary);
        gp_text_puts(out, " |\n");
    }
    for (const gp_node_type *before = NULL, *type; (type = next_type(before)); before = type) {
        if (starts_group(before, type))
            gp_text_printf(out, "\n## %s\n", type->group);
        markdown_node(out, type);
    }
    gp_scope_leave(scope);
}
