#include "engine/batch/constraints.h"

#include "engine/base/words.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

/* The C library writes a counted repetition out, and takes time that grows with the square of the
 * result. */
enum { MOST_BYTES = 1000, MOST_WRITTEN_OUT = 20000 };

/* Just past the bracket expression that starts at `at`. */
static const char *end_of_brackets(const char *at) {
    at += 1 + (at[1] == '^');
    for (at += *at == ']'; *at && *at != ']'; at++)
        if (at[0] == '[' && at[1] == ':' && strstr(at, ":]"))
            at = strstr(at, ":]") + 1;
    return at + (*at == ']');
}

static void spell_out_digits(const char *text, gp_text *out) {
    for (const char *at = text, *brackets_end = text; *at; at++) {
        bool in_brackets = at < brackets_end;
        if (*at == '[' && !in_brackets)
            brackets_end = end_of_brackets(at);
        if (at[0] == '\\' && at[1] == 'd')
            gp_text_puts(out, in_brackets ? "0-9" : "[0-9]");
        else
            gp_text_add(out, at, at[0] == '\\' && at[1] && !in_brackets ? 2 : 1);
        at += at[0] == '\\' && (at[1] == 'd' || (at[1] && !in_brackets));
    }
}

/* At least the length that it has once repetitions are written out. Back references count as
 * endless. */
static double written_out(const char *text) {
    double length = (double)strlen(text), flat = 0;
    for (const char *at = text; *at; at++) {
        if (at[0] == '\\' && gp_char_is_digit(at[1]))
            return MOST_WRITTEN_OUT + 1;
        double times = *at == '+' ? 2 : 1;
        for (const char *bound = at; *at == '{' && (bound == at || *bound == ',');) {
            char *end;
            times += strtod(bound + 1, &end);
            bound = end;
        }
        if (at > text && strchr(")}+*?", at[-1]))
            length *= times;
        else
            flat += times - 1;
        length += flat;
        flat = 0;
    }
    return length;
}

/* The C library would take \D for a plain D, and in brackets \w for a backslash and a w. */
static const char *foreign_escape(const char *text) {
    for (const char *at = text, *brackets_end = text; *at; at++) {
        if (*at == '[' && at >= brackets_end)
            brackets_end = end_of_brackets(at);
        if (*at == '\\' && isalpha((unsigned char)at[1]) &&
            !strchr(at < brackets_end ? "d" : "dwWsS", at[1]))
            return at;
        at += *at == '\\' && at[1] && at >= brackets_end;
    }
    return NULL;
}

static bool compile(regex_t *compiled, const gp_text *text, gp_error *error) {
    int problem =
        text->failed ? REG_ESPACE : regcomp(compiled, text->data, REG_EXTENDED | REG_NOSUB);
    char why[128];
    if (problem == REG_ESPACE)
        return gp_fail_memory(error);
    if (problem)
        regerror(problem, NULL, why, sizeof why);
    return !problem ||
           gp_fail(error, GP_INVALID, "it is no POSIX extended regular expression: %s", why);
}

bool gp_constraint_compile(regex_t *compiled, const char *expression, gp_error *error) {
    if (strlen(expression) > MOST_BYTES || !(written_out(expression) <= MOST_WRITTEN_OUT))
        return gp_fail(error, GP_INVALID,
                       "it may have %d bytes, no back reference, and no repetitions that multiply "
                       "to over %d; write * or + for a long one",
                       MOST_BYTES, MOST_WRITTEN_OUT);
    const char *foreign = foreign_escape(expression);
    if (foreign)
        return gp_fail(
            error, GP_INVALID,
            "%.2s means nothing there; list the characters in brackets, as in [A-Z_] or [^0-9]",
            foreign);
    /* Alone first, so that a stray bracket cannot pair with those around it. */
    gp_text alone = {0}, whole = {0};
    spell_out_digits(expression, &alone);
    gp_text_printf(&whole, "^(%s)$", gp_text_string(&alone));
    bool ok = compile(compiled, &alone, error);
    if (ok)
        regfree(compiled);
    ok = ok && compile(compiled, &whole, error);
    gp_text_free(&alone);
    gp_text_free(&whole);
    return ok;
}
