/* Writes JSON as it goes. cJSON would hold a whole trace as a tree, round 64-bit counts, and copy
 * the bytes of a file name that is not UTF-8. */
#ifndef GP_BASE_JSON_H
#define GP_BASE_JSON_H

#include "engine/base/text.h"

/* Set `out` and zero the rest. Values nest at most 64 deep. */
typedef struct {
    gp_text *out;
    int depth;
    int one_line_from; /* the depth of the outermost open value on one line; 0 for none */
    uint64_t arrays;   /* a bit for each open value, the innermost lowest: set for an array */
    bool has_values;   /* in the innermost open value */
} gp_json;

typedef enum { GP_JSON_LINES, GP_JSON_ONE_LINE } gp_json_layout;

/* `key` is NULL within an array, and for the outermost value. */
void gp_json_object(gp_json *json, const char *key, gp_json_layout layout);
void gp_json_array(gp_json *json, const char *key, gp_json_layout layout);
void gp_json_end(gp_json *json);

void gp_json_string(gp_json *json, const char *key, const char *value); /* null for NULL */
void gp_json_number(gp_json *json, const char *key, double value);      /* null if not finite */
void gp_json_integer(gp_json *json, const char *key, int64_t value);
void gp_json_bool(gp_json *json, const char *key, bool value);
void gp_json_verbatim(gp_json *json, const char *key, const char *value); /* JSON already */

/* A string with its quotes, or null for NULL. Bytes that are not UTF-8 are taken as Latin-1. */
void gp_json_quote(gp_text *text, const char *string);
/* A number that reads back exactly, or null if it is not finite. */
void gp_json_digits(gp_text *text, double value);

#endif
