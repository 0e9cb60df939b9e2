#include "engine/formats/csv/cells.h"

#include "engine/formats/metadata/unicode.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

enum {
    DIGITS = 12,
    CELL_BYTES = 20, /* "-1.23456789012e-308," */
    OVERRUN = 32     /* digits are copied in blocks of fixed size, which may pass the cell's end */
};

/* A reader tells the delimiter by the first line that has any, where the other two must not pass
 * for it. */
#define SPECIAL ",\"\r\n"
#define SPECIAL_UNTIL_A_COMMA SPECIAL ";\t"

static const char *skip_digits(const char *text) {
    return text + strspn(text, "0123456789");
}

/* Stricter than strtod, which also takes "-inf" and "+0x1f": a spreadsheet runs those. */
static bool is_signed_decimal(const char *text) {
    if (*text != '+' && *text != '-')
        return false;
    const char *end = skip_digits(++text);
    bool has_point = *end == '.';
    if (has_point)
        end = skip_digits(end + 1);
    if (end - text == has_point)
        return false;
    if (*end != 'e' && *end != 'E')
        return !*end;
    const char *exponent = end + 1 + (end[1] == '+' || end[1] == '-');
    return *exponent && !*skip_digits(exponent);
}

/* A spreadsheet skips a tab or a line end, and runs a formula that follows. -Inf is written as it
 * is for a number. */
bool gp_csv_needs_guard(const char *text) {
    const char *start = text + strspn(text, "\t\r\n");
    return *start && strchr("=+-@", *start) && !is_signed_decimal(start) &&
           strcmp(text, "-Inf") != 0;
}

/* `special` has the characters that need quotes. So do spaces and tabs around the text. */
static void put_text(gp_text *out, const char *text, const char *special) {
    bool is_guarded = gp_csv_needs_guard(text);
    bool has_spaces =
        *text && ((!is_guarded && strchr(" \t", *text)) || strchr(" \t", text[strlen(text) - 1]));
    const char *quote = has_spaces || strpbrk(text, special) ? "\"" : "";
    gp_text_puts(out, quote);
    if (is_guarded)
        gp_text_puts(out, "'");
    if (!strchr(text, '"')) {
        gp_unicode_add(out, text);
    } else {
        gp_text doubled = {0};
        for (; *text; text++)
            gp_text_add(&doubled, *text == '"' ? "\"\"" : text, *text == '"' ? 2 : 1);
        gp_unicode_add(out, gp_text_string(&doubled));
        out->failed |= doubled.failed;
        gp_text_free(&doubled);
    }
    gp_text_puts(out, quote);
}

void gp_csv_text(gp_text *out, const char *text) {
    put_text(out, text, SPECIAL);
}

/* The eight decimal digits of `value`, one in each byte, the first in the lowest. Each step halves
 * every lane at once; the multiplications are divisions by 100 and by 10. */
static inline uint64_t spread_digits(uint32_t value) {
    uint64_t fours = value / 10000 | (uint64_t)(value % 10000) << 32;
    uint64_t hundreds = (fours * 10486 >> 20) & 0x0000007F0000007F;
    uint64_t twos = hundreds | (fours - hundreds * 100) << 16;
    uint64_t tens = (twos * 103 >> 10) & 0x000F000F000F000F;
    return tens | (twos - tens * 10) << 8;
}

static inline void store_digits(char *at, uint64_t digits) {
    digits += 0x3030303030303030;
#if __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__
    digits = __builtin_bswap64(digits);
#endif
    memcpy(at, &digits, sizeof digits);
}

static inline char *put_up_to_eight_digits(char *at, uint32_t value) {
    uint64_t digits = spread_digits(value);
    int zeros = __builtin_ctzll(digits | 1ULL << 56) / 8;
    store_digits(at, digits >> 8 * zeros);
    return at + 8 - zeros;
}

static inline char *put_whole(char *at, uint64_t value) {
    if (value < 100000000)
        return put_up_to_eight_digits(at, value);
    at = put_up_to_eight_digits(at, value / 100000000);
    store_digits(at, spread_digits(value % 100000000));
    return at + 8;
}

/* value * 10^power, rounded half to even. The product is exact, so the digits are printf's. */
static inline uint64_t scale_and_round(uint64_t mantissa, int exponent, int power) {
    static const uint64_t fives[] = {1,
                                     5,
                                     25,
                                     125,
                                     625,
                                     3125,
                                     15625,
                                     78125,
                                     390625,
                                     1953125,
                                     9765625,
                                     48828125,
                                     244140625,
                                     1220703125,
                                     6103515625,
                                     30517578125,
                                     152587890625,
                                     762939453125,
                                     3814697265625,
                                     19073486328125,
                                     95367431640625,
                                     476837158203125,
                                     2384185791015625,
                                     11920928955078125,
                                     59604644775390625,
                                     298023223876953125,
                                     1490116119384765625,
                                     7450580596923828125};
    unsigned __int128 product = (unsigned __int128)mantissa * fives[power];
    int shift = 52 - exponent - power;
    uint64_t halves = product >> (shift - 1);
    bool inexact = __builtin_ctzll(mantissa) < shift - 1; /* a power of five is odd */
    return (halves >> 1) + (halves & (inexact | halves >> 1) & 1);
}

/* As "%.12g", for 1e-15 <= value < 1e11. */
static inline char *put_fraction(char *at, double value) {
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    uint64_t mantissa = (bits & ((1ULL << 52) - 1)) | 1ULL << 52;
    int exponent = (int)(bits >> 52) - 1023;
    int decade = ((exponent + 4096) * 1233 >> 12) - 1233; /* floor(log10(2^exponent)) */
    uint64_t scaled = scale_and_round(mantissa, exponent, DIGITS - 1 - decade);
    if (scaled >= 1000000000000)
        scaled = scale_and_round(mantissa, exponent, DIGITS - 1 - ++decade);

    uint64_t head = spread_digits(scaled / 10000), tail = spread_digits(scaled % 10000) >> 32;
    int length = tail ? 16 - __builtin_clzll(tail) / 8 : 8 - __builtin_clzll(head) / 8;
    if (decade < 0 && decade >= -4) {
        store_digits(at, 0);
        at[1] = '.';
        at += 1 - decade;
        store_digits(at, head);
        store_digits(at + 8, tail);
        return at + length;
    }
    int before = decade < 0 ? 1 : decade + 1;
    unsigned __int128 after = ((unsigned __int128)tail << 64 | head) >> 8 * before;
    store_digits(at, head);
    store_digits(at + 8, tail);
    at[before] = '.';
    store_digits(at + before + 1, after);
    store_digits(at + before + 9, after >> 64);
    at += length > before ? length + 1 : before;
    if (decade < 0) {
        *at++ = 'e';
        *at++ = '-';
        *at++ = '0' + -decade / 10;
        *at++ = '0' + -decade % 10;
    }
    return at;
}

static inline char *put_number(char *at, double value) {
    *at = '-';
    at += value < 0;
    value = fabs(value);
    if (value < 0x1p53 && value == (double)(int64_t)value)
        return put_whole(at, (int64_t)value);
    if (value >= 1e-15 && value < 1e11)
        return put_fraction(at, value);
    if (!isfinite(value))
        return stpcpy(at, isnan(value) ? "NaN" : "Inf");
    return at + snprintf(at, CELL_BYTES, "%.*g", DIGITS, value);
}

void gp_csv_header(gp_text *out, const gp_schema *schema) {
    for (int i = 0; i < schema->count; i++) {
        gp_text_puts(out, i ? "," : "");
        put_text(out, schema->columns[i].name, SPECIAL_UNTIL_A_COMMA);
    }
    gp_text_puts(out, GP_CSV_LINE_END);
}

/* Each with a comma after it. */
static void put_numbers(gp_text *out, const gp_cell *cells, int count) {
    char *at = gp_text_reserve(out, (size_t)count * CELL_BYTES + OVERRUN);
    if (!at)
        return;
    for (int i = 0; i < count; i++) {
        if (cells[i].bits != GP_EMPTY_NUMBER_BITS)
            at = put_number(at, cells[i].number);
        *at++ = ',';
    }
    out->length = (size_t)(at - out->data);
}

void gp_csv_row(gp_text *out, const gp_schema *schema, const gp_cell *cells) {
    int first = 0; /* of the numbers not yet written */
    for (int i = 0; i < schema->count; i++) {
        if (schema->columns[i].type == GP_COLUMN_NUMBER)
            continue;
        put_numbers(out, cells + first, i - first);
        put_text(out, cells[i].text, schema->count > 1 ? SPECIAL : SPECIAL_UNTIL_A_COMMA);
        gp_text_puts(out, ",");
        first = i + 1;
    }
    put_numbers(out, cells + first, schema->count - first);
    if (schema->count && !out->failed)
        out->length--; /* the last comma */
    gp_text_add(out, GP_CSV_LINE_END, sizeof GP_CSV_LINE_END - 1);
}
