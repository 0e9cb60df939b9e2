#include "engine/base/json.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

void gp_json_quote(gp_text *text, const char *string) {
    if (!string) {
        gp_text_puts(text, "null");
        return;
    }
    gp_text_puts(text, "\"");
    while (*string) {
        unsigned char byte = (unsigned char)*string;
        int length = gp_utf8_length(string);
        if (byte == '"' || byte == '\\')
            gp_text_printf(text, "\\%c", byte);
        else if (byte < 0x20 || length == 0)
            gp_text_printf(text, "\\u%04x", byte);
        else
            gp_text_add(text, string, (size_t)length);
        string += length ? length : 1;
    }
    gp_text_puts(text, "\"");
}

void gp_json_digits(gp_text *text, double value) {
    char digits[32] = "null";
    for (int precision = 15; isfinite(value) && precision <= 17; precision++) {
        snprintf(digits, sizeof digits, "%.*g", precision, value);
        if (strtod(digits, NULL) == value)
            break;
    }
    gp_text_puts(text, digits);
}

static void start_line(gp_json *json) {
    gp_text_printf(json->out, "\n%*s", 2 * json->depth, "");
}

static bool has_lines(const gp_json *json) {
    return json->depth > 0 && !json->one_line_from;
}

/* Writes what goes between the value before and the next one. */
static void start_value(gp_json *json, const char *key) {
    if (json->has_values)
        gp_text_puts(json->out, has_lines(json) ? "," : ", ");
    if (has_lines(json))
        start_line(json);
    if (key) {
        gp_json_quote(json->out, key);
        gp_text_puts(json->out, ": ");
    }
    json->has_values = true;
}

static void begin(gp_json *json, const char *key, gp_json_layout layout, bool is_array) {
    start_value(json, key);
    gp_text_puts(json->out, is_array ? "[" : "{");
    json->arrays = json->arrays << 1 | is_array;
    json->has_values = false;
    json->depth++;
    if (layout == GP_JSON_ONE_LINE && !json->one_line_from)
        json->one_line_from = json->depth;
}

void gp_json_object(gp_json *json, const char *key, gp_json_layout layout) {
    begin(json, key, layout, false);
}

void gp_json_array(gp_json *json, const char *key, gp_json_layout layout) {
    begin(json, key, layout, true);
}

void gp_json_end(gp_json *json) {
    bool on_own_line = has_lines(json) && json->has_values;
    if (json->one_line_from == json->depth)
        json->one_line_from = 0;
    json->depth--;
    if (on_own_line)
        start_line(json);
    gp_text_puts(json->out, json->arrays & 1U ? "]" : "}");
    json->arrays >>= 1;
    json->has_values = true;
}

void gp_json_string(gp_json *json, const char *key, const char *value) {
    start_value(json, key);
    gp_json_quote(json->out, value);
}

void gp_json_number(gp_json *json, const char *key, double value) {
    start_value(json, key);
    gp_json_digits(json->out, value);
}

void gp_json_integer(gp_json *json, const char *key, int64_t value) {
    start_value(json, key);
    gp_text_printf(json->out, "%" PRId64, value);
}

void gp_json_bool(gp_json *json, const char *key, bool value) {
    gp_json_verbatim(json, key, value ? "true" : "false");
}

void gp_json_verbatim(gp_json *json, const char *key, const char *value) {
    start_value(json, key);
    gp_text_puts(json->out, value);
}
