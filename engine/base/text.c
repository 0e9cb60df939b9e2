#include "engine/base/text.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

char *gp_text_reserve(gp_text *text, size_t length) {
    if (text->failed)
        return NULL;
    if (text->length + length >= text->capacity) {
        size_t capacity = 2 * (text->length + length) + 64;
        char *data = realloc(text->data, capacity);
        if (!data) {
            text->failed = true;
            return NULL;
        }
        data[text->length] = '\0';
        text->data = data;
        text->capacity = capacity;
    }
    return text->data + text->length;
}

void gp_text_add(gp_text *text, const void *data, size_t length) {
    char *end = gp_text_reserve(text, length);
    if (!end)
        return;
    if (length)
        memcpy(end, data, length);
    end[length] = '\0';
    text->length += length;
}

void gp_text_puts(gp_text *text, const char *string) {
    gp_text_add(text, string, strlen(string));
}

/* Most texts are short, and are then formatted only once. */
void gp_text_printf(gp_text *text, const char *format, ...) {
    char brief[256];
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(brief, sizeof brief, format, arguments);
    va_end(arguments);
    text->failed |= length < 0;
    char *end = gp_text_reserve(text, (size_t)length);
    if (!end)
        return;
    text->length += (size_t)length;
    if ((size_t)length < sizeof brief) {
        memcpy(end, brief, (size_t)length + 1);
        return;
    }
    va_start(arguments, format);
    vsnprintf(end, (size_t)length + 1, format, arguments);
    va_end(arguments);
}

const char *gp_text_string(const gp_text *text) {
    return text->data ? text->data : "";
}

void gp_text_free(gp_text *text) {
    free(text->data);
    *text = (gp_text){0};
}

/* Returns the length of the sequence, or 0 if it is not valid. */
static int decode_utf8(const char *string, uint32_t *code) {
    static const uint32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
    const unsigned char *s = (const unsigned char *)string;
    *code = s[0];
    if (s[0] < 0x80)
        return 1;
    int length = s[0] < 0xC0 ? 0 : s[0] < 0xE0 ? 2 : s[0] < 0xF0 ? 3 : s[0] < 0xF8 ? 4 : 0;
    *code &= 0x7FU >> length;
    for (int i = 1; i < length; i++) {
        if ((s[i] & 0xC0) != 0x80)
            return 0;
        *code = *code << 6 | (s[i] & 0x3FU);
    }
    bool surrogate = *code >= 0xD800 && *code <= 0xDFFF;
    return *code < least[length] || *code > 0x10FFFF || surrogate ? 0 : length;
}

int gp_utf8_length(const char *string) {
    uint32_t code;
    return decode_utf8(string, &code);
}

uint32_t gp_utf8_next(const char **string) {
    uint32_t code;
    int length = decode_utf8(*string, &code);
    *string += length ? length : 1;
    return length ? code : 0xFFFD;
}

void gp_text_add_printable(gp_text *text, const char *string) {
    while (*string) {
        const unsigned char *bytes = (const unsigned char *)string;
        int length = gp_utf8_length(string);
        bool is_control =
            bytes[0] < ' ' || bytes[0] == 0x7F || (bytes[0] == 0xC2 && bytes[1] < 0xA0);
        if (is_control || !length)
            gp_text_puts(text, "?");
        else
            gp_text_add(text, string, (size_t)length);
        string += length ? length : 1;
    }
}

uint64_t gp_hash_text(uint64_t hash, const char *string) {
    do
        hash = (hash ^ (unsigned char)*string) * 0x100000001B3U;
    while (*string++);
    return hash;
}

void gp_phrase_add(gp_phrase *phrase, const char *format, ...) {
    size_t used = strlen(phrase->text);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(phrase->text + used, sizeof phrase->text - used, format, arguments);
    va_end(arguments);
}

gp_phrase gp_bytes_phrase(uint64_t bytes) {
    static const char *const units[] = {"bytes", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    double value = (double)bytes;
    int unit = 0;
    for (; value >= 1024; unit++)
        value /= 1024;
    gp_phrase phrase;
    snprintf(phrase.text, sizeof phrase.text, "%.*f %s", unit && value < 100, value, units[unit]);
    return phrase;
}
