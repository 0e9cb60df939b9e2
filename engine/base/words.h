/* Characters, names and numbers as people type them, and how messages show them. */
#ifndef GP_BASE_WORDS_H
#define GP_BASE_WORDS_H

#include "engine/base/text.h"

bool gp_char_is_control(uint32_t code);
bool gp_char_is_blank(uint32_t code); /* a tab, or a space of any width, non-breaking or not */
bool gp_char_is_curly_quote(uint32_t code);
bool gp_char_is_digit(char c);
const char *gp_skip_blanks(const char *text);

/* The length of the [A-Za-z_][A-Za-z0-9_]* that starts `text`. */
size_t gp_name_length(const char *text);
bool gp_is_name(const char *text);
bool gp_is_word(const char *text, const char *word); /* but for case and blanks around it */

/* Reads a finite decimal number, and the blanks around it. Returns what follows, or NULL. */
const char *gp_number_scan(const char *text, double *value);

/* Like strcmp, but runs of digits compare as numbers: f2 comes before f10. */
int gp_natural_compare(const char *a, const char *b);

/* The start of `text`, with characters that cannot be seen spelled out, as <U+200B>. */
gp_phrase gp_shown(const char *text);

/* The search for what a misspelt word meant. Start with {.word = typed}, then offer each name. It
 * would rather find nothing than a word with another meaning. */
typedef struct {
    const char *word;
    const char *best; /* NULL until something close is offered */
    int distance;
} gp_guess;

void gp_guess_offer(gp_guess *guess, const char *candidate);
gp_guess gp_guess_among(const char *word, const char *const *candidates); /* then NULL */
gp_phrase gp_guess_phrase(const gp_guess *guess); /* "; did you mean 'sigma'?", or "" */

/* Adds item `index` of `count` to "a, b or c". */
void gp_text_list_item(gp_text *out, const char *item, int index, int count, const char *last_word);

#endif
