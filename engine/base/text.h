/* A growing string. Zero-initialise one. Running out of memory sets `failed`, which stays set, so
 * a caller checks once, at the end. */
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

/* With a '?' for each control character and each byte that is not UTF-8, so that text from a file
 * or a name cannot drive a terminal. */
void gp_text_add_printable(gp_text *text, const char *string);

/* 64-bit FNV-1a, over the text and its terminator. */
#define GP_HASH_START 0xCBF29CE484222325U
uint64_t gp_hash_text(uint64_t hash, const char *string);

/* The length of the valid UTF-8 sequence that starts a terminated string, or 0. */
int gp_utf8_length(const char *string);
/* Returns the character at `*string` and steps over it. A byte that is not UTF-8 gives U+FFFD. */
uint32_t gp_utf8_next(const char **string);

/* A short string returned by value: printf("%s", gp_bytes_phrase(n).text). */
typedef struct {
    char text[96];
} gp_phrase;

/* Appends as much as fits. */
void gp_phrase_add(gp_phrase *phrase, const char *format, ...) GP_PRINTF(2, 3);

gp_phrase gp_bytes_phrase(uint64_t bytes); /* "1.5 GiB" */

#endif
