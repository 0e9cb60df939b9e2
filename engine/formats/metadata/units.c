#include "engine/formats/metadata/units.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* Symbols differ by case (mm and Mm); words do not, and may end in s. */
typedef struct {
    double factor;
    const char *symbols, *words;
} unit;

/* Micro comes as the micro sign, the Greek letter, and UTF-8 that was once taken for Latin-1. */
#define MICRO(base) "u" base " \u00B5" base " \u03BC" base " \u00C2\u00B5" base

static const unit lengths[] = {
    {1, MICRO("m") " \u00B5 \u03BC", "um micron micrometer micrometre mikrometer"},
    {1e-3, "", "nm nanometer nanometre"},
    {1e3, "mm MM", "millimeter millimetre"},
    {1e4, "", "cm centimeter centimetre"},
    {1e5, "dm", "decimeter decimetre"},
    {1e6, "m", "meter metre"},
    {1e9, "km", "kilometer kilometre"},
    {1e-4, "A \u00C5 \u212B", "angstrom \u00C5ngstr\u00F6m \u00E5ngstr\u00F6m"},
    {1e-6, "pm", "picometer picometre"},
    {1e-9, "fm", ""},
    {25.4, "thou", ""},
    {25400.0 / 72, "pt", ""},
    {25400.0 / 12, "li", ""},
    {25400, "in", ""}, /* OME's symbol; the word is a placeholder */
    {304800, "ft", ""},
    {0},
};

static const unit times[] = {
    {1, "s", "sec second"},
    {1e-3, "ms", "msec millisec millisecond"},
    {1e-6, MICRO("s"), "usec \u00B5sec microsecond"},
    {1e-9, "ns", "nsec nanosecond"},
    {1e-12, "ps", "psec picosecond"},
    {1e-15, "fs", "femtosecond"},
    {1e3, "ks", ""},
    {1e-2, "cs", ""},
    {1e-1, "ds", ""},
    {60, "m", "min minute"},
    {3600, "h", "hr hour"},
    {86400, "d", "day"},
    {0},
};

/* "inch" is what ImageJ makes of a picture's dots per inch. */
static const unit placeholders[] = {
    {1, "", "pixel px pix voxel frame inch inche none null unknown"},
    {0},
};

static int lists(const char *list, const char *name, size_t length,
                 int (*compare)(const char *, const char *, size_t)) {
    while (*list) {
        size_t own = strcspn(list, " ");
        if (own == length && compare(list, name, length) == 0)
            return 1;
        list += own + (list[own] == ' ');
    }
    return 0;
}

static double look_up(const unit *units, const char *name) {
    while (isspace((unsigned char)*name))
        name++;
    size_t length = strlen(name);
    while (length && isspace((unsigned char)name[length - 1]))
        length--;
    size_t singular = length - (length > 2 && tolower((unsigned char)name[length - 1]) == 's');
    for (; units->symbols; units++)
        if (lists(units->symbols, name, length, strncmp) ||
            lists(units->words, name, singular, strncasecmp))
            break;
    return units->factor;
}

double gp_unit_size(gp_step_kind kind, const char *name) {
    return look_up(kind == GP_STEP_FRAME ? times : lengths, name);
}

bool gp_unit_is_placeholder(const char *name) {
    return !name[strspn(name, " \t\r")] || strcmp(name, "reference frame") == 0 ||
           look_up(placeholders, name) > 0;
}

double gp_decimal(const char *text) {
    char number[64], *end;
    snprintf(number, sizeof number, "%.*s", (int)strnlen(text, sizeof number - 1), text);
    char *mark = number + strspn(number, " \t+-0123456789");
    if (*mark == ',')
        *mark = '.';
    double value = strtod(number, &end);
    return (*end == '.' || *end == ',') && isdigit((unsigned char)end[1]) ? NAN : value;
}
