#include "engine/formats/join.h"

#include "engine/base/json.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define DIGITS "0123456789"

enum { MOST_WARNINGS = 5 };

void gp_join_warnings_write(void *context, gp_log_level level, const char *text) {
    gp_join_warnings *warnings = context;
    if (warnings->count++ < MOST_WARNINGS)
        gp_log_say(warnings->log, level, "%s", text);
}

void gp_join_warnings_end(const gp_join_warnings *warnings, const char *first_path) {
    if (warnings->count > MOST_WARNINGS)
        gp_log_say(warnings->log, GP_LOG_WARNING,
                   "%s: %d more warnings about the files that go with it", first_path,
                   warnings->count - MOST_WARNINGS);
}

/* Rounding in metadata stays well below this share of a step. */
static const double step_tolerance = 1e-3;

static bool steps_differ(double a, double b) {
    return a > 0 && b > 0 && fabs(a - b) > step_tolerance * a;
}

static bool equal_but_for_numbers(const char *a, const char *b) {
    for (;; a++, b++) {
        a += strspn(a, DIGITS);
        b += strspn(b, DIGITS);
        if (!*a || *a != *b)
            return *a == *b;
    }
}

static bool names_differ(const gp_join_member *a, const gp_join_member *b) {
    bool titles = a->names_are_titles && b->names_are_titles;
    for (int c = 0; c < GP_MIN(a->name_count, b->name_count); c++)
        if (a->names[c][0] && b->names[c][0] &&
            (titles ? !equal_but_for_numbers(a->names[c], b->names[c])
                    : strcmp(a->names[c], b->names[c]) != 0))
            return true;
    return false;
}

typedef enum { BY_NAMES, BY_PIXEL_SIZE, BY_Z_STEP, COMPARISONS } comparison;

static bool states(const gp_join_member *member, comparison what) {
    if (what != BY_NAMES)
        return (what == BY_Z_STEP ? member->calibration.z_um : member->calibration.x_um) > 0;
    for (int c = 0; member->names && c < member->name_count; c++)
        if (member->names[c][0])
            return true;
    return false;
}

static bool differ(const gp_join_member *a, const gp_join_member *b, comparison what) {
    if (what == BY_NAMES)
        return names_differ(a, b);
    if (what == BY_Z_STEP)
        return steps_differ(a->calibration.z_um, b->calibration.z_um);
    return steps_differ(a->calibration.x_um, b->calibration.x_um) ||
           steps_differ(a->calibration.y_um, b->calibration.y_um);
}

static gp_phrase statement(const gp_join_member *member, comparison what) {
    gp_phrase phrase = {""};
    const gp_calibration *steps = &member->calibration;
    if (what == BY_PIXEL_SIZE)
        gp_phrase_add(&phrase, "pixels of %.6g x %.6g um", steps->x_um, steps->y_um);
    if (what == BY_Z_STEP)
        gp_phrase_add(&phrase, "a Z step of %.6g um", steps->z_um);
    gp_text name = {0};
    for (int c = 0; what == BY_NAMES && c < member->name_count; c++) {
        name.length = 0;
        gp_json_quote(&name, member->names[c]);
        gp_phrase_add(&phrase, "%s%s", c ? ", " : "the channels ", gp_text_string(&name));
    }
    gp_text_free(&name);
    return phrase;
}

static void compare_members(const gp_join_member *members, int count, comparison what,
                            const gp_log *log) {
    static const char *const cures[COMPARISONS] = {"channels", "pixel_size", "z_step"};
    const gp_join_member *first = NULL, *odd = NULL;
    int odd_count = 0;
    for (const gp_join_member *member = members; member < members + count; member++) {
        if (!states(member, what))
            continue;
        first = first ? first : member;
        if (differ(first, member, what) && odd_count++ == 0)
            odd = member;
    }
    if (odd)
        gp_log_say(
            log, GP_LOG_WARNING,
            "%s: it has %s, but %s has %s; %d of the %d joined files differ%s so. Narrow the "
            "pattern in `path`, or give `%s` if the metadata is wrong",
            odd->path, statement(odd, what).text, first->path, statement(first, what).text,
            odd_count, count, odd_count == 1 ? "s" : "", cures[what]);
}

void gp_join_check_members(const gp_join_member *members, int count, const gp_read_options *options,
                           const gp_log *log) {
    if (!options->replaces_names)
        compare_members(members, count, BY_NAMES, log);
    if (options->calibration.x_um == 0)
        compare_members(members, count, BY_PIXEL_SIZE, log);
    if (options->calibration.z_um == 0)
        compare_members(members, count, BY_Z_STEP, log);
}

static bool is_digit(char c) {
    return isdigit((unsigned char)c);
}

/* Of digits, with a sign and a fraction if they have one; NaN if the text starts otherwise. */
static double number_at(const char *text) {
    size_t sign = *text == '-', length = sign + strspn(text + sign, DIGITS);
    if (length == sign)
        return NAN;
    if (text[length] == '.')
        length += 1 + strspn(text + length + 1, DIGITS);
    char number[64];
    snprintf(number, sizeof number, "%.*s", (int)length, text);
    return strtod(number, NULL);
}

/* Whether the number in which two paths first differ is larger in `earlier`. A hyphen that both
 * have is a separator, unless `signs` says that the paths hold negative numbers. */
static bool falls(const char *earlier, const char *later, bool signs) {
    size_t at = 0;
    while (earlier[at] && earlier[at] == later[at])
        at++;
    while (at > 0 && is_digit(earlier[at - 1]))
        at--;
    if (at > 1 && earlier[at - 1] == '.' && is_digit(earlier[at - 2]))
        for (at--; at > 0 && is_digit(earlier[at - 1]);)
            at--;
    if (signs && at > 0 && earlier[at - 1] == '-')
        at--;
    return number_at(earlier + at) > number_at(later + at);
}

/* Whether one path has a hyphen before a number where the other has the number itself. */
static bool shows_a_sign(const char *a, const char *b) {
    while (*a && *a == *b)
        a++, b++;
    return (*a == '-' && is_digit(a[1]) && is_digit(*b)) ||
           (*b == '-' && is_digit(b[1]) && is_digit(*a));
}

void gp_join_check_order(const char *const *paths, int count, const gp_log *log) {
    bool signs = false;
    for (int i = 1; i < count; i++)
        signs |= shows_a_sign(paths[i - 1], paths[i]);
    for (int i = 1; i < count; i++) {
        if (!falls(paths[i - 1], paths[i], signs))
            continue;
        gp_log_say(log, GP_LOG_WARNING,
                   "%s: it is joined after %s, because names are sorted by whole numbers without a "
                   "sign; if that is the wrong order, number the files 1, 2, 3 and so on",
                   paths[i], paths[i - 1]);
        return;
    }
}
