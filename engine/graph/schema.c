/* JSON Schema, draft 7, for editors. It accepts the usual spelling of every value, or a mention of
 * a graph parameter ($name) in its place. It cannot state rules between parameters or nodes. */
#include "engine/graph/reference.h"

#include "engine/base/json.h"
#include "engine/base/thread.h"
#include "engine/graph/colors.h"
#include "engine/graph/numbers.h"
#include "engine/graph/optics.h"
#include "engine/graph/types.h"

#include <math.h>
#include <string.h>

#define DECIMAL "([0-9]+[.]?[0-9]*|[.][0-9]+)([eE][-+]?[0-9]+)?"
#define NAMES(...) ((const char *const[]){__VA_ARGS__, NULL})

static void put_strings(gp_json *json, const char *key, const char *const *strings) {
    gp_json_array(json, key, GP_JSON_ONE_LINE);
    for (; *strings; strings++)
        gp_json_string(json, NULL, *strings);
    gp_json_end(json);
}

static void put_reference(gp_json *json, const char *key, const char *definition) {
    gp_phrase target = {""};
    gp_phrase_add(&target, "#/definitions/%s", definition);
    gp_json_object(json, key, GP_JSON_ONE_LINE);
    gp_json_string(json, "$ref", target.text);
    gp_json_end(json);
}

static void begin_type(gp_json *json, const char *key, const char *type, gp_json_layout layout) {
    gp_json_object(json, key, layout);
    gp_json_string(json, "type", type);
}

static void put_pattern(gp_json *json, const char *key, const char *pattern) {
    begin_type(json, key, "string", GP_JSON_ONE_LINE);
    gp_json_string(json, "pattern", pattern);
    gp_json_end(json);
}

/* Opens a list of the forms that a value may take. `description` may be NULL. */
static void begin_forms(gp_json *json, const char *key, const char *description) {
    gp_json_object(json, key, GP_JSON_LINES);
    if (description)
        gp_json_string(json, "description", description);
    gp_json_array(json, "anyOf", GP_JSON_LINES);
}

static void end_forms(gp_json *json) {
    put_reference(json, NULL, "mention");
    gp_json_end(json);
    gp_json_end(json);
}

/* The caller adds "items" and closes it. */
static void begin_list(gp_json *json) {
    begin_type(json, NULL, "array", GP_JSON_LINES);
    gp_json_integer(json, "minItems", 1);
}

static void put_list_of(gp_json *json, const char *definition) {
    begin_list(json);
    put_reference(json, "items", definition);
    gp_json_end(json);
}

static void put_number(gp_json *json, const char *key, const gp_param *param) {
    gp_limits limits = gp_limits_of(param);
    begin_forms(json, key, NULL);
    begin_type(json, NULL, limits.whole ? "integer" : "number", GP_JSON_ONE_LINE);
    if (isfinite(limits.min))
        gp_json_number(json, "minimum", limits.min);
    if (isfinite(limits.max))
        gp_json_number(json, "maximum", limits.max);
    if (limits.odd) {
        gp_json_object(json, "not", GP_JSON_ONE_LINE);
        gp_json_integer(json, "multipleOf", 2);
        gp_json_end(json);
    }
    gp_json_end(json);
    if (param->kind == GP_PARAM_EXTENT)
        put_reference(json, NULL, key && !strcmp(key, "t") ? "duration" : "measure");
    put_reference(json, NULL, "numeral"); /* YAML 1.1 takes 1e-3 for a string */
    end_forms(json);
}

/* Numbers in lists that nest `depth` deep. */
static void put_numbers(gp_json *json, const char *key, const gp_param *param, int depth) {
    if (!depth) {
        put_number(json, key, param);
        return;
    }
    begin_forms(json, key, NULL);
    begin_list(json);
    put_numbers(json, "items", param, depth - 1);
    gp_json_end(json);
    end_forms(json);
}

static void put_map(gp_json *json, const gp_param *param, const char *const *keys) {
    begin_type(json, NULL, "object", GP_JSON_LINES);
    gp_json_integer(json, "minProperties", 1);
    gp_json_bool(json, "additionalProperties", false);
    gp_json_object(json, "properties", GP_JSON_LINES);
    for (; *keys; keys++)
        put_number(json, *keys, param);
    gp_json_end(json);
    gp_json_end(json);
}

/* YAML reads a choice named true or false as a boolean. */
static void put_choices(gp_json *json, const char *const *choices) {
    gp_json_object(json, NULL, GP_JSON_ONE_LINE);
    gp_json_array(json, "enum", GP_JSON_ONE_LINE);
    for (; *choices; choices++) {
        gp_json_string(json, NULL, *choices);
        if (!strcmp(*choices, "true") || !strcmp(*choices, "false"))
            gp_json_bool(json, NULL, !strcmp(*choices, "true"));
        if (!(*choices)[strspn(*choices, "0123456789.")])
            gp_json_verbatim(json, NULL, *choices);
    }
    gp_json_end(json);
    gp_json_end(json);
}

static void put_text(gp_json *json, const char *key) {
    gp_json_object(json, key, GP_JSON_ONE_LINE);
    put_strings(json, "type", NAMES("string", "number"));
    gp_json_integer(json, "minLength", 1);
    gp_json_end(json);
}

static void put_map_of_texts(gp_json *json) {
    begin_type(json, NULL, "object", GP_JSON_LINES);
    gp_json_integer(json, "minProperties", 1);
    put_text(json, "additionalProperties");
    gp_json_end(json);
}

static void put_optics(gp_json *json) {
    begin_type(json, NULL, "object", GP_JSON_LINES);
    gp_json_integer(json, "minProperties", GP_OPTICS_KEYS);
    gp_json_bool(json, "additionalProperties", false);
    gp_json_object(json, "properties", GP_JSON_LINES);
    for (const gp_param *key = gp_optics_keys; key < gp_optics_keys + GP_OPTICS_KEYS; key++) {
        if (key->kind == GP_PARAM_NUMBER) {
            put_number(json, key->name, key);
            continue;
        }
        begin_forms(json, key->name, NULL);
        put_reference(json, NULL, "measure");
        end_forms(json);
    }
    gp_json_end(json);
    gp_json_end(json);
}

static void put_forms(gp_json *json, const gp_param *param) {
    switch (param->kind) {
    case GP_PARAM_INPUT:
        put_reference(json, NULL, "name");
        break;
    case GP_PARAM_INPUTS:
        put_reference(json, NULL, "name");
        put_list_of(json, "id");
        break;
    case GP_PARAM_INT:
    case GP_PARAM_NUMBER:
        put_number(json, NULL, param);
        break;
    case GP_PARAM_BOOL:
        begin_type(json, NULL, "boolean", GP_JSON_ONE_LINE);
        gp_json_end(json);
        break;
    case GP_PARAM_CHOICE:
        put_choices(json, param->choices);
        if (param->percentiles)
            put_pattern(json, NULL, "^p[0-9]+(_[0-9]+)?$");
        break;
    case GP_PARAM_TEXT:
    case GP_PARAM_PATH:
    case GP_PARAM_EXPR:
    case GP_PARAM_FORMULA:
        put_text(json, NULL);
        break;
    case GP_PARAM_TEXTS:
        put_text(json, NULL);
        begin_list(json);
        put_text(json, "items");
        gp_json_end(json);
        break;
    case GP_PARAM_FORMULAS:
        put_map_of_texts(json);
        break;
    case GP_PARAM_NAMES:
    case GP_PARAM_PAIRS:
        put_text(json, NULL);
        begin_type(json, NULL, "array", GP_JSON_LINES);
        put_text(json, "items");
        gp_json_end(json);
        if (param->kind == GP_PARAM_PAIRS)
            put_map_of_texts(json);
        break;
    case GP_PARAM_XY:
        put_text(json, NULL);
        begin_type(json, NULL, "object", GP_JSON_LINES);
        put_strings(json, "required", NAMES("x", "y"));
        gp_json_integer(json, "maxProperties", 2);
        put_text(json, "additionalProperties");
        gp_json_end(json);
        break;
    case GP_PARAM_EXTENT:
        put_number(json, NULL, param);
        put_map(json, param,
                param->along_t ? NAMES("xy", "x", "y", "z", "t") : NAMES("xy", "x", "y", "z"));
        break;
    case GP_PARAM_NUMBERS:
    case GP_PARAM_MATRIX:
        put_numbers(json, NULL, param, param->kind == GP_PARAM_MATRIX ? 2 : 1);
        if (param->choices)
            put_choices(json, param->choices);
        break;
    case GP_PARAM_RANGES:
        put_reference(json, NULL, "pair");
        put_list_of(json, "pair");
        break;
    case GP_PARAM_COLORS:
        put_reference(json, NULL, "color");
        put_list_of(json, "color");
        break;
    case GP_PARAM_INDICES:
        put_number(json, NULL, param);
        put_reference(json, NULL, "range");
        put_numbers(json, NULL, param, 1);
        if (param->named)
            put_forms(json, &(gp_param){.kind = GP_PARAM_TEXTS});
        break;
    case GP_PARAM_AXES:
        put_reference(json, NULL, "axes");
        put_list_of(json, "axes");
        break;
    case GP_PARAM_SIZES:
        put_map(json, param, NAMES("t", "z", "c"));
        break;
    case GP_PARAM_OPTICS:
        put_optics(json);
        break;
    }
}

static void put_param(gp_json *json, const gp_param *param) {
    gp_text description = {0};
    gp_text_puts(&description, param->help);
    if (param->fallback)
        gp_text_printf(&description, " Default: %s.", param->fallback);
    begin_forms(json, param->name, gp_text_string(&description));
    put_forms(json, param);
    end_forms(json);
    json->out->failed |= description.failed;
    gp_text_free(&description);
}

static void put_if_op_is(gp_json *json, const char *name) {
    gp_json_object(json, "if", GP_JSON_ONE_LINE);
    put_strings(json, "required", NAMES("op"));
    gp_json_object(json, "properties", GP_JSON_ONE_LINE);
    gp_json_object(json, "op", GP_JSON_ONE_LINE);
    gp_json_string(json, "const", name);
    gp_json_end(json);
    gp_json_end(json);
    gp_json_end(json);
}

static void put_then_params(gp_json *json, const gp_node_type *type) {
    gp_json_object(json, "then", GP_JSON_LINES);
    gp_json_bool(json, "additionalProperties", false);
    gp_json_array(json, "required", GP_JSON_ONE_LINE);
    gp_json_string(json, NULL, "op");
    for (const gp_param *param = type->params; param->name; param++)
        if (gp_param_is_required(param))
            gp_json_string(json, NULL, param->name);
    gp_json_end(json);

    gp_json_object(json, "properties", GP_JSON_LINES);
    gp_json_object(json, "op", GP_JSON_LINES);
    gp_json_string(json, "description", type->rules);
    gp_json_end(json);
    for (const gp_param *param = type->params; param->name; param++)
        put_param(json, param);
    gp_json_end(json);
    gp_json_end(json);
}

static void put_node(gp_json *json) {
    begin_type(json, "node", "object", GP_JSON_LINES);
    put_strings(json, "required", NAMES("op"));
    gp_json_object(json, "properties", GP_JSON_LINES);
    begin_forms(json, "op", NULL);
    for (const gp_node_type *const *type = gp_node_types; *type; type++) {
        gp_json_object(json, NULL, GP_JSON_ONE_LINE);
        gp_json_string(json, "const", (*type)->name);
        gp_json_string(json, "description", (*type)->summary);
        gp_json_end(json);
    }
    end_forms(json);
    gp_json_end(json);

    gp_json_array(json, "allOf", GP_JSON_LINES);
    for (const gp_node_type *const *type = gp_node_types; *type; type++) {
        gp_json_object(json, NULL, GP_JSON_LINES);
        put_if_op_is(json, (*type)->name);
        put_then_params(json, *type);
        gp_json_end(json);
    }
    gp_json_end(json);
    gp_json_end(json);
}

static void put_pair(gp_json *json) {
    begin_forms(json, "pair", NULL);
    begin_type(json, NULL, "array", GP_JSON_LINES);
    gp_json_integer(json, "minItems", 2);
    gp_json_integer(json, "maxItems", 2);
    put_number(json, "items", &(gp_param){.kind = GP_PARAM_NUMBER});
    gp_json_end(json);
    end_forms(json);
}

static void put_definitions(gp_json *json) {
    gp_json_object(json, "definitions", GP_JSON_LINES);
    put_pattern(json, "name", "^[A-Za-z_][A-Za-z0-9_]*$");
    put_pattern(json, "mention", "[$][{]?[A-Za-z_]");
    begin_forms(json, "id", NULL);
    put_reference(json, NULL, "name");
    end_forms(json);
    put_pattern(json, "numeral", "^[-+]?" DECIMAL "$");
    put_pattern(json, "measure", "^" DECIMAL "\\s*(px|[unm\u00b5\u03bc]m|microns?)$");
    put_pattern(json, "duration", "^" DECIMAL "\\s*(ms|s|sec|min|h)$");
    put_pattern(json, "range", "^[0-9 ]*:[0-9 ]*(:[0-9 ]*)?$");
    begin_forms(json, "axes", NULL);
    put_pattern(json, NULL, "^[" GP_AXIS_LETTERS "]+$");
    end_forms(json);
    begin_forms(json, "color", NULL);
    put_choices(json, gp_color_names);
    put_pattern(json, NULL, "^#[0-9a-fA-F]{6}$");
    end_forms(json);
    put_pair(json);
    put_node(json);
    gp_json_end(json);
}

static void begin_section(gp_json *json, const char *name, const char *description) {
    gp_json_object(json, name, GP_JSON_LINES);
    gp_json_string(json, "description", description);
}

static void put_sections(gp_json *json) {
    gp_json_object(json, "properties", GP_JSON_LINES);
    begin_section(json, "version", "The version of the graph format.");
    gp_json_integer(json, "const", 1);
    gp_json_end(json);

    begin_section(json, "description", "What the graph is for.");
    put_strings(json, "type", NAMES("string", "number", "null"));
    gp_json_end(json);

    begin_section(json, "params",
                  "Defaults for $name, which name=value on the command line overrides. A parameter "
                  "with no default is required.");
    put_strings(json, "type", NAMES("object", "null"));
    put_reference(json, "propertyNames", "name");
    gp_json_end(json);

    begin_section(json, "wildcards", "Regular expressions that wildcards' values must match.");
    put_strings(json, "type", NAMES("object", "null"));
    put_reference(json, "propertyNames", "name");
    put_text(json, "additionalProperties");
    gp_json_end(json);

    begin_section(json, "nodes", "The nodes by id, in any order.");
    gp_json_string(json, "type", "object");
    gp_json_integer(json, "minProperties", 1);
    put_reference(json, "propertyNames", "name");
    put_reference(json, "additionalProperties", "node");
    gp_json_end(json);
    gp_json_end(json);
}

void gp_reference_schema(gp_text *out) {
    gp_scope scope = gp_scope_enter(NULL);
    gp_json json = {.out = out};
    gp_json_object(&json, NULL, GP_JSON_LINES);
    gp_json_string(&json, "$schema", "http://json-schema.org/draft-07/schema#");
    gp_json_string(&json, "title", "gpipe graph");
    gp_json_string(&json, "type", "object");
    put_strings(&json, "required", NAMES("nodes"));
    gp_json_bool(&json, "additionalProperties", false);
    put_sections(&json);
    put_definitions(&json);
    gp_json_end(&json);
    gp_text_puts(out, "\n");
    gp_scope_leave(scope);
}
