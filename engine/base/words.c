#include "engine/base/words.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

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
    for (const char *next = text; gp_char_is_blank(gp_utf8_next(&next));)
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

int gp_natural_compare(const char *a, const char *b) {
    const char *x = a, *y = b;
    while (*x && *y) {
        if (!gp_char_is_digit(*x) || !gp_char_is_digit(*y)) {
            if (*x != *y)
                break;
            x++;
            y++;
            continue;
        }
        x += strspn(x, "0");
        y += strspn(y, "0");
        size_t left = strspn(x, "0123456789"), right = strspn(y, "0123456789");
        int order = left != right ? (left > right) - (left < right) : memcmp(x, y, left);
        if (order)
            return order;
        x += left;
        y += right;
    }
    return *x != *y ? (unsigned char)*x - (unsigned char)*y : strcmp(a, b);
}

gp_phrase gp_shown(const char *text) {
    gp_phrase phrase = {""};
    size_t used = 0;
    while (*text && used < sizeof phrase.text - sizeof "<U+0000>...") {
        const char *start = text;
        uint32_t code = gp_utf8_next(&text);
        if (code != ' ' && (gp_char_is_control(code) || gp_char_is_blank(code) || code == 0xFFFD)) {
            used += snprintf(phrase.text + used, sizeof phrase.text - used, "<U+%04X>", code);
        } else {
            memcpy(phrase.text + used, start, text - start);
            used += text - start;
        }
    }
    snprintf(phrase.text + used, sizeof phrase.text - used, "%s", *text ? "..." : "");
    return phrase;
}

/* These are one slip away from a name of ours, or start one, but mean something else. */
static bool has_own_meaning(const char *word) {
    static const char *const words[] = {"clone", "filter", "match", "medial", "mode",
                                        "plate", "side",   "track", NULL};
    for (const char *const *other = words; *other; other++)
        if (!strcasecmp(word, *other))
            return true;
    return false;
}

/* How a typed word differs from a name, the likeliest mistake first. */
typedef enum { OTHER_CASE, ONE_SLIP, CUT_SHORT, UNRELATED } likeness;

/* Whether the words are the same once `skip_a` and `skip_b` characters are passed. A digit is never
 * a slip: lz4 is not lzw. */
static bool same_after(const char *a, size_t skip_a, const char *b, size_t skip_b) {
    if (strlen(a) < skip_a || strlen(b) < skip_b)
        return false;
    bool digit = (skip_a && gp_char_is_digit(*a)) || (skip_b && gp_char_is_digit(*b));
    return !digit && !strcasecmp(a + skip_a, b + skip_b);
}

/* Words that differ by more than one slip, or in their first letter, are usually different words:
 * median and mean, deconvolve and convolve, int16 and uint16. So are short ones that differ by a
 * letter, as sub and sum do. */
static likeness compare_words(const char *typed, const char *name) {
    enum { SHORT_WORD = 3 };
    size_t same = 0;
    while (typed[same] && !strncasecmp(typed + same, name + same, 1))
        same++;
    const char *a = typed + same, *b = name + same;
    if (!*b && (!*a || *a == '=')) /* an option may carry its value */
        return OTHER_CASE;
    bool swapped = *a && *b && !strncasecmp(a, b + 1, 1) && !strncasecmp(a + 1, b, 1);
    if (swapped && !strcasecmp(a + 2, b + 2))
        return ONE_SLIP;
    if (!same || strlen(name) < SHORT_WORD)
        return UNRELATED;
    if (same_after(a, 1, b, 0) || same_after(a, 0, b, 1) ||
        (strlen(name) > SHORT_WORD && same_after(a, 1, b, 1)))
        return ONE_SLIP;
    return !*a && same > SHORT_WORD ? CUT_SHORT : UNRELATED;
}

void gp_guess_offer(gp_guess *guess, const char *candidate) {
    const char *typed = guess->word + strspn(guess->word, "-");
    likeness found = compare_words(typed, candidate + strspn(candidate, "-"));
    if (found == UNRELATED || (found != OTHER_CASE && has_own_meaning(typed)))
        return;
    if (!guess->best || (int)found < guess->distance) {
        guess->best = candidate;
        guess->distance = (int)found;
    }
}

gp_guess gp_guess_among(const char *word, const char *const *candidates) {
    gp_guess guess = {.word = word};
    for (; *candidates; candidates++)
        gp_guess_offer(&guess, *candidates);
    return guess;
}

gp_phrase gp_guess_phrase(const gp_guess *guess) {
    gp_phrase phrase = {""};
    if (guess->best)
        snprintf(phrase.text, sizeof phrase.text, "; did you mean '%.64s'?",
                 gp_shown(guess->best).text);
    return phrase;
}

void gp_text_list_item(gp_text *out, const char *item, int index, int count,
                       const char *last_word) {
    if (index && index == count - 1)
        gp_text_printf(out, " %s ", last_word);
    else if (index)
        gp_text_puts(out, ", ");
    gp_text_puts(out, item);
}
