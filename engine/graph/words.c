#include "engine/graph/words.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { MAX_GUESSED_LENGTH = 40 };

uint32_t gp_char_next(const char **text) {
    const unsigned char *s = (const unsigned char *)*text;
    int length = gp_utf8_length(*text);
    *text += length ? length : 1;
    if (length < 2)
        return length ? s[0] : 0xFFFD;
    uint32_t code = s[0] & (0x7FU >> length);
    for (int i = 1; i < length; i++)
        code = code << 6 | (s[i] & 0x3FU);
    return code;
}

bool gp_char_is_control(uint32_t code) {
    return code < 0x20 || (code >= 0x7F && code < 0xA0) || code == 0x2028 || code == 0x2029 ||
           code == 0xFFFE || code == 0xFFFF;
}

bool gp_char_is_blank(uint32_t code) {
    return code == ' ' || code == '\t' || code == 0xA0 || (code >= 0x2000 && code <= 0x200B) ||
           code == 0x202F || code == 0x205F || code == 0x2060 || code == 0x3000 || code == 0xFEFF;
}

bool gp_char_is_curly_quote(uint32_t code) {
    return (code >= 0x2018 && code <= 0x201F) || code == 0xAB || code == 0xBB;
}

bool gp_char_is_digit(char c) {
    return c >= '0' && c <= '9';
}

const char *gp_skip_blanks(const char *text) {
    for (const char *next = text; gp_char_is_blank(gp_char_next(&next));)
        text = next;
    return text;
}

size_t gp_name_length(const char *text) {
    if (gp_char_is_digit(*text))
        return 0;
    return strspn(text, "abcdefghijklmnopqrstuvwxyz_0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ");
}

bool gp_is_name(const char *text) {
    return *text && !text[gp_name_length(text)];
}

bool gp_is_word(const char *text, const char *word) {
    text = gp_skip_blanks(text);
    return !strncasecmp(text, word, strlen(word)) && !*gp_skip_blanks(text + strlen(word));
}

const char *gp_number_scan(const char *text, double *value) {
    text = gp_skip_blanks(text);
    char *end = NULL;
    *value = strtod(text, &end);
    bool decimal = (size_t)(end - text) <= strspn(text, "0123456789+-.eE");
    return end > text && decimal && isfinite(*value) ? gp_skip_blanks(end) : NULL;
}

gp_phrase gp_shown(const char *text) {
    gp_phrase label = {""};
    size_t used = 0;
    while (*text && used < sizeof label.text - sizeof "<U+0000>...") {
        const char *start = text;
        uint32_t code = gp_char_next(&text);
        if (code != ' ' && (gp_char_is_control(code) || gp_char_is_blank(code) || code == 0xFFFD)) {
            used += snprintf(label.text + used, sizeof label.text - used, "<U+%04X>", code);
        } else {
            memcpy(label.text + used, start, text - start);
            used += text - start;
        }
    }
    snprintf(label.text + used, sizeof label.text - used, "%s", *text ? "..." : "");
    return label;
}

static int least(int a, int b) {
    return a < b ? a : b;
}

static bool same_letter(char a, char b) {
    return tolower((unsigned char)a) == tolower((unsigned char)b);
}

/* Insertions, deletions, replacements and swaps of neighbours, ignoring case. */
static int edit_distance(const char *a, int a_length, const char *b, int b_length) {
    int d[MAX_GUESSED_LENGTH + 1][MAX_GUESSED_LENGTH + 1];
    for (int i = 0; i <= a_length; i++) {
        for (int j = 0; j <= b_length; j++) {
            if (!i || !j) {
                d[i][j] = i + j;
                continue;
            }
            int best = least(d[i - 1][j - 1] + !same_letter(a[i - 1], b[j - 1]),
                             least(d[i - 1][j], d[i][j - 1]) + 1);
            if (i > 1 && j > 1 && same_letter(a[i - 1], b[j - 2]) &&
                same_letter(a[i - 2], b[j - 1]))
                best = least(best, d[i - 2][j - 2] + 1);
            d[i][j] = best;
        }
    }
    return d[a_length][b_length];
}

void gp_guess_offer(gp_guess *guess, const char *candidate) {
    int typed = (int)strnlen(guess->word, MAX_GUESSED_LENGTH + 1);
    int offered = (int)strnlen(candidate, MAX_GUESSED_LENGTH + 1);
    if (typed > MAX_GUESSED_LENGTH || offered > MAX_GUESSED_LENGTH)
        return;
    int shorter = least(typed, offered), longer = typed + offered - shorter;
    int distance = edit_distance(guess->word, typed, candidate, offered);
    bool abbreviates = shorter >= 2 && !strncasecmp(guess->word, candidate, shorter);
    if ((abbreviates || distance <= longer / 3) && (!guess->best || distance < guess->distance)) {
        guess->best = candidate;
        guess->distance = distance;
    }
}

gp_guess gp_guess_among(const char *word, const char *const *candidates) {
    gp_guess guess = {.word = word};
    for (; *candidates; candidates++)
        gp_guess_offer(&guess, *candidates);
    return guess;
}

gp_phrase gp_guess_label(const gp_guess *guess) {
    gp_phrase label = {""};
    if (guess->best)
        snprintf(label.text, sizeof label.text, "; did you mean '%.64s'?",
                 gp_shown(guess->best).text);
    return label;
}

void gp_text_list_item(gp_text *out, const char *item, int index, int count,
                       const char *last_word) {
    if (index && index == count - 1)
        gp_text_printf(out, " %s ", last_word);
    else if (index)
        gp_text_puts(out, ", ");
    gp_text_puts(out, item);
}
