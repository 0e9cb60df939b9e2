#include "engine/table/cell.h"

#include "engine/base/words.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define DIGITS "0123456789"

static bool is_digit(char c) {
    return c >= '0' && c <= '9';
}

/* Up to 15 digits and a power of ten are both exact, so their quotient is what strtod gives. */
static bool read_short_decimal(const char *text, double *number) {
    static const double powers[] = {1,   1e1, 1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                    1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15};
    uint64_t digits = 0;
    int count = 0, before_point = -1;
    for (const char *at = text + (*text == '-'); *at; at++) {
        if (*at == '.' && before_point < 0)
            before_point = count;
        else if (is_digit(*at) && ++count <= 15)
            digits = 10 * digits + (uint64_t)(*at - '0');
        else
            return false;
    }
    *number = (double)digits / powers[before_point < 0 ? 0 : count - before_point];
    *number = *text == '-' ? -*number : *number;
    return count > 0;
}

bool gp_text_number(const char *text, double *number) {
    if (read_short_decimal(text, number))
        return true;
    const char *bare = text + (*text == '-' || *text == '+');
    if (is_digit(*bare) || *bare == '.') {
        const char *rest = gp_number_scan(text, number);
        return rest && !*rest;
    }
    *number = NAN;
    if ((*bare | 0x20) == 'i' && (!strcasecmp(bare, "inf") || !strcasecmp(bare, "infinity")))
        *number = *text == '-' ? -INFINITY : INFINITY;
    return !*text || isinf(*number) || ((*bare | 0x20) == 'n' && !strcasecmp(bare, "nan"));
}

bool gp_cell_is_missing(gp_column_type type, gp_cell cell) {
    double number = type == GP_COLUMN_NUMBER ? cell.number : 0;
    return (type == GP_COLUMN_NUMBER || gp_text_number(cell.text, &number)) && isnan(number);
}

/* Drops the leading zeros of whole numbers, but not those of a fraction. */
static void add_text_key(gp_text *out, const char *text) {
    char *to = gp_text_reserve(out, strlen(text) + 2);
    if (!to)
        return;
    *to++ = 't';
    for (const char *at = text; *at;) {
        bool is_fraction = at - text > 1 && at[-1] == '.' && is_digit(at[-2]);
        while (*at == '0' && is_digit(at[1]) && !is_fraction)
            at++;
        do
            *to++ = *at++;
        while (is_digit(at[-1]) && is_digit(*at));
    }
    *to++ = '\0';
    out->length = (size_t)(to - out->data);
}

bool gp_cell_key(gp_text *out, gp_column_type type, gp_cell cell) {
    double number = type == GP_COLUMN_NUMBER ? cell.number : 0;
    const char *text = type == GP_COLUMN_TEXT ? cell.text : NULL;
    if (text && !gp_text_number(text, &number)) {
        add_text_key(out, text);
    } else if (isnan(number)) {
        gp_text_add(out, "-", 1);
        return false;
    } else if (fabs(number) < 0x1p53 || isinf(number)) {
        char key[1 + sizeof number] = {'n'};
        number += 0.0; /* -0 is 0 */
        memcpy(key + 1, &number, sizeof number);
        gp_text_add(out, key, sizeof key);
    } else if (text && !text[1 + strspn(text + 1, DIGITS)] && *text != '.') {
        add_text_key(out, text + (*text == '+')); /* a barcode may have more digits than a double */
    } else {
        gp_text_printf(out, "t%.0f", number);
        gp_text_add(out, "", 1);
    }
    return true;
}

bool gp_texts_are_equal(const char *a, const char *b) {
    gp_text first = {0}, second = {0};
    gp_cell_key(&first, GP_COLUMN_TEXT, (gp_cell){.text = a});
    gp_cell_key(&second, GP_COLUMN_TEXT, (gp_cell){.text = b});
    bool equal = first.failed || second.failed ? strcmp(a, b) == 0
                                               : first.length == second.length &&
                                                     !memcmp(first.data, second.data, first.length);
    gp_text_free(&first);
    gp_text_free(&second);
    return equal;
}

typedef enum { NUMBER, WORDS, MISSING } cell_class;

static cell_class classify(gp_column_type type, gp_cell cell, double *number) {
    *number = type == GP_COLUMN_NUMBER ? cell.number : 0;
    if (type == GP_COLUMN_TEXT && !gp_text_number(cell.text, number))
        return WORDS;
    return isnan(*number) ? MISSING : NUMBER;
}

int gp_cell_compare(gp_column_type type, gp_cell a, gp_cell b) {
    double x, y;
    cell_class first = classify(type, a, &x), second = classify(type, b, &y);
    if (first != second || first == MISSING)
        return (int)first - (int)second;
    if (first == NUMBER && (x != y || type == GP_COLUMN_NUMBER || fabs(x) < 0x1p53))
        return (x > y) - (x < y);
    bool may_be_equal = strlen(a.text) != strlen(b.text);
    return may_be_equal && gp_texts_are_equal(a.text, b.text) ? 0
                                                              : gp_natural_compare(a.text, b.text);
}

gp_phrase gp_cell_phrase(gp_column_type type, gp_cell cell) {
    gp_phrase phrase = {""};
    if (type == GP_COLUMN_TEXT)
        return gp_shown(cell.text);
    gp_phrase_add(&phrase, "%.12g", isnan(cell.number) ? NAN : cell.number);
    return phrase;
}
