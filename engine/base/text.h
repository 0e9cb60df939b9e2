/* A growing string. Zero-initialise one. Running out of memory sets `failed`, which stays set, so
 * a caller checks once, at the end. gpipe never calls setlocale: numbers always use a point. */
#ifndef GP_BASE_TEXT_H
#define GP_BASE_TEXT_H

#include "engine/base/error.h"

#include <stddef.h>
#include <stdint.h>

typedef struct {
    char *data; /* terminated; NULL until something is added */
    size_t length, capacity;
    bool failed;
} gp_text;

void gp_text_add(gp_text *text, const void *data, size_t length);
void gp_text_puts(gp_text *text, const char *string);
void gp_text_printf(gp_text *text, const char *format, ...) GP_PRINTF(2, 3);
/* Room for `length` more bytes and a terminator, at the pointer returned; NULL on failure. */
char *gp_text_reserve(gp_text *text, size_t length);
const char *gp_text_string(const gp_text *text); /* never NULL */
void gp_text_free(gp_text *text);

/* A JSON string with its quotes (null for NULL). Bytes that are not UTF-8 are taken as Latin-1. */
void gp_text_json_string(gp_text *text, const char *string);
/* A JSON number that reads back exactly; null if not finite. */
void gp_text_json_number(gp_text *text, double value);

/* The length of the valid UTF-8 sequence that starts a terminated string, or 0. */
int gp_utf8_length(const char *string);

/* A short string returned by value: printf("%s", gp_bytes_label(n).text). */
typedef struct {
    char text[96];
} gp_label;

gp_label gp_bytes_label(uint64_t bytes); /* "1.5 GiB" */

#endif
