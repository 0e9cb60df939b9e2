#include "engine/report/markup.h"

#include "engine/base/words.h"
#include "engine/batch/files.h"
#include "engine/formats/metadata/unicode.h"

#include <ctype.h>
#include <math.h>
#include <stdarg.h>
#include <string.h>

static void add_escaped(gp_text *out, const char *bytes) {
    gp_text text = {0};
    gp_unicode_add(&text, bytes);
    out->failed |= text.failed;
    for (const char *at = gp_text_string(&text), *start; *(start = at);) {
        uint32_t code = gp_utf8_next(&at);
        if (code < 128 && strchr("&<>\"'", (int)code))
            gp_text_printf(out, "&#%u;", code);
        else if (gp_char_is_control(code) && code != '\n' && code != '\t')
            gp_text_puts(out, "\uFFFD");
        else
            gp_text_add(out, start, (size_t)(at - start));
    }
    gp_text_free(&text);
}

void gp_markup(gp_text *out, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    for (const char *mark; (mark = strchr(format, '%')); format = mark + 2) {
        gp_text_add(out, format, (size_t)(mark - format));
        if (mark[1] == 's')
            add_escaped(out, va_arg(arguments, const char *));
        else
            gp_text_printf(out, "%d", va_arg(arguments, int));
    }
    va_end(arguments);
    gp_text_puts(out, format);
}

gp_phrase gp_number_phrase(double number) {
    gp_phrase phrase = {""};
    if (isnan(number))
        gp_phrase_add(&phrase, "NaN");
    else if (fabs(number) >= 1000 && fabs(number) < 1e15)
        gp_phrase_add(&phrase, "%.0f", number);
    else
        gp_phrase_add(&phrase, "%.4g", number);
    return phrase;
}

/* Both are absolute, with no `.` or `..`. */
static void add_relative(gp_text *out, const char *folder, const char *path) {
    size_t shared = 0;
    for (size_t i = 0; path[i] && (folder[i] == path[i] || !folder[i]); i++) {
        if (path[i] == '/')
            shared = i;
        if (!folder[i])
            break;
    }
    for (const char *at = folder + shared; *at; at++)
        gp_text_puts(out, *at == '/' && at[1] ? "../" : "");
    for (const unsigned char *at = (const unsigned char *)path + shared + 1; *at; at++)
        gp_text_printf(out, isalnum(*at) || strchr("/-._~=,", *at) ? "%c" : "%%%02X", *at);
}

/* Where a symbolic link leads elsewhere, the path as it was typed is the shorter way, and the one
 * that still holds in a copy of the folder. */
bool gp_markup_link(gp_text *out, const char *folder, const char *path, gp_error *error) {
    gp_region region = {0};
    gp_text resolved = {0}, as_typed = {0}, whole = {0};
    const char *canonical = gp_path_canonical(path, &region, error);
    const char *here = canonical ? gp_path_canonical(".", &region, error) : NULL;
    if (here) {
        add_relative(&resolved, folder, canonical);
        gp_text_printf(&whole, "%s%s%s", *path == '/' ? "" : here, *path == '/' ? "" : "/", path);
    }
    if (whole.length && !strstr(whole.data, "/.") && !strstr(whole.data, "//"))
        add_relative(&as_typed, folder, whole.data);
    const gp_text *link =
        as_typed.length && as_typed.length < resolved.length ? &as_typed : &resolved;
    gp_text_puts(out, gp_text_string(link));
    bool ok = here && (!(link->failed || out->failed) || gp_fail_memory(error));
    gp_text_free(&resolved);
    gp_text_free(&as_typed);
    gp_text_free(&whole);
    gp_region_free(&region);
    return ok;
}
