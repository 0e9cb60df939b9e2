#include "engine/batch/pattern.h"

#include "kernels/common/types.h"

#include <ctype.h>
#include <limits.h>
#include <string.h>

/* Only a repeated wildcard makes matching slower than linear, since what follows depends on its
 * text. Real names need a few dozen guesses at those. */
enum { MOST_GUESSES = 1 << 13, MOST_GAPS = 32, MOST_PATTERN_BYTES = 4096 };

int gp_wildcards_add(gp_wildcards *wildcards, gp_substring name, gp_region *region,
                     gp_error *error) {
    for (int i = 0; i < wildcards->count; i++)
        if (strncmp(wildcards->names[i], name.text, name.length) == 0 &&
            !wildcards->names[i][name.length])
            return i;
    if (wildcards->count == GP_MOST_WILDCARDS)
        gp_fail(error, GP_INVALID, "a graph can have at most %d wildcards", GP_MOST_WILDCARDS);
    else if (!(wildcards->names[wildcards->count] = gp_region_text(region, name.text, name.length)))
        gp_fail_memory(error);
    else
        return wildcards->count++;
    return -1;
}

/* The length of the name in a wildcard that starts at `text`, or 0 if none does. */
static size_t name_length(const char *text) {
    size_t end = 1;
    while (isalnum((unsigned char)text[end]) || text[end] == '_')
        end++;
    return text[0] == '{' && text[end] == '}' && !isdigit((unsigned char)text[1]) ? end - 1 : 0;
}

bool gp_pattern_parse(gp_pattern *pattern, const char *text, gp_wildcards *wildcards,
                      gp_region *region, gp_error *error) {
    size_t length = strlen(text);
    if (length == 0 || length >= MOST_PATTERN_BYTES)
        return gp_fail(error, GP_INVALID, "a path must have from 1 to %d bytes",
                       MOST_PATTERN_BYTES - 1);
    *pattern = (gp_pattern){.text = text, .tokens = GP_NEW(region, gp_token, length)};
    if (!pattern->tokens)
        return gp_fail_memory(error);
    if (strstr(text, "**"))
        return gp_fail(
            error, GP_INVALID,
            "'%s' has `**`, but nothing crosses folders; write `*/` or `{name}/` for each level",
            text);
    int gaps = 0;
    for (const char *at = text; *at;) {
        gp_token *token = &pattern->tokens[pattern->count++];
        size_t name = name_length(at), plain = strcspn(at, "{}*");
        if (plain || (*at != '*' && at[1] == *at)) {
            *token = (gp_token){GP_TOKEN_TEXT, {at, plain ? plain : 1}};
            at += plain ? plain : 2;
        } else if (*at == '*') {
            token->kind = GP_TOKEN_STAR;
            pattern->joins = true;
            at++;
        } else if (name) {
            token->kind = GP_TOKEN_WILDCARD;
            token->wildcard =
                gp_wildcards_add(wildcards, (gp_substring){at + 1, name}, region, error);
            if (token->wildcard < 0)
                return false;
            pattern->repeated |= pattern->wildcards & 1U << token->wildcard;
            pattern->wildcards |= 1U << token->wildcard;
            at += name + 2;
        } else {
            return gp_fail(error, GP_INVALID,
                           "the '%c' at character %d of '%s' is no part of a wildcard like {well}; "
                           "write it twice for a real brace",
                           *at, (int)(at - text) + 1, text);
        }
        gaps += token->kind != GP_TOKEN_TEXT;
    }
    return gaps <= MOST_GAPS ||
           gp_fail(error, GP_INVALID, "a path can have at most %d wildcards and stars", MOST_GAPS);
}

bool gp_pattern_add_folder(gp_pattern *pattern, size_t at, const char *name, gp_region *region) {
    const char *place = pattern->text + at, *folder = gp_region_printf(region, "%s/", name);
    const char *text = gp_region_printf(region, "%.*s%s/%s", (int)at, pattern->text, name, place);
    gp_token *tokens = GP_NEW(region, gp_token, pattern->count + 2), *next = tokens;
    if (!folder || !text || !tokens)
        return false;
    const gp_token added = {GP_TOKEN_TEXT, {folder, strlen(folder)}};
    if (!at)
        *next++ = added;
    for (const gp_token *token = pattern->tokens; token < pattern->tokens + pattern->count;
         token++) {
        *next++ = *token;
        gp_substring own = token->text;
        if (token->kind != GP_TOKEN_TEXT || own.text >= place || own.text + own.length < place)
            continue;
        next[-1].text.length = (size_t)(place - own.text); /* it has the slash before the name */
        *next++ = added;
        *next++ = (gp_token){GP_TOKEN_TEXT, {place, (size_t)(own.text + own.length - place)}};
    }
    pattern->text = text;
    pattern->tokens = tokens;
    pattern->count = (int)(next - tokens);
    return true;
}

typedef struct {
    const gp_pattern *pattern;
    const char *path;
    bool folder;
    gp_substring *values;
    int guesses;
    /* Failures are remembered by gap, which is a wildcard or a star. One that has failed to match
     * from a place in the path would fail from any later place too. */
    const char *hopeless[MOST_GAPS];
    /* That is not so for a gap with a constraint, which gets a bit for each place. */
    uint64_t failed_from[MOST_GAPS][(NAME_MAX + 1) / 64];
} matcher;

static bool match_from(matcher *m, int index, int gap, const char *at);

static bool satisfies(const regex_t *constraint, gp_substring value) {
    char text[NAME_MAX + 1] = "";
    memcpy(text, value.text, GP_MIN(value.length, NAME_MAX));
    return value.length <= NAME_MAX && regexec(constraint, text, 0, NULL, 0) == 0;
}

static bool match_gap(matcher *m, int index, int gap, const char *at, gp_substring *value) {
    bool repeats = value && m->pattern->repeated >> (value - m->values) & 1U;
    const regex_t *constraint =
        value && m->pattern->constraints ? m->pattern->constraints[value - m->values] : NULL;
    size_t place = (size_t)(at - m->path) % (NAME_MAX + 1);
    uint64_t *failed = &m->failed_from[gap][place / 64], bit = 1ULL << place % 64;
    if ((*at == '.' && (at == m->path || at[-1] == '/')) || *failed & bit ||
        (m->hopeless[gap] && at >= m->hopeless[gap]))
        return false;
    for (size_t length = value ? 1 : 0, most = strcspn(at, "/"); length <= most; length++) {
        if (((unsigned char)at[length] & 0xC0) == 0x80 && length < most)
            continue; /* within a character */
        if (constraint && !satisfies(constraint, (gp_substring){at, length}))
            continue;
        if (repeats && ++m->guesses > MOST_GUESSES)
            break;
        if (repeats) {
            memset(&m->hopeless[gap], 0, (size_t)(MOST_GAPS - gap) * sizeof *m->hopeless);
            memset(&m->failed_from[gap], 0, (size_t)(MOST_GAPS - gap) * sizeof *m->failed_from);
        }
        if (value)
            *value = (gp_substring){at, length};
        if (match_from(m, index + 1, gap + 1, at + length))
            return true;
    }
    if (value)
        *value = (gp_substring){0};
    m->hopeless[gap] = repeats || constraint ? NULL : at;
    *failed |= constraint && !repeats ? bit : 0;
    return false;
}

static bool match_from(matcher *m, int index, int gap, const char *at) {
    for (; index < m->pattern->count; index++) {
        const gp_token *token = &m->pattern->tokens[index];
        gp_substring *value = token->kind == GP_TOKEN_WILDCARD ? &m->values[token->wildcard] : NULL;
        if (token->kind != GP_TOKEN_TEXT && !(value && value->text))
            return match_gap(m, index, gap, at, value);
        gp_substring text = value ? *value : token->text;
        size_t left = strnlen(at, text.length);
        if ((m->pattern->ignores_case ? strncasecmp : strncmp)(at, text.text, left) != 0)
            return false;
        if (left < text.length)
            return m->folder && text.text[left] == '/';
        at += left;
    }
    return !*at && !m->folder;
}

bool gp_pattern_match(const gp_pattern *pattern, const char *path, bool folder,
                      gp_substring *values) {
    memset(values, 0, GP_MOST_WILDCARDS * sizeof *values);
    matcher m = {.pattern = pattern, .path = path, .folder = folder, .values = values};
    return match_from(&m, 0, 0, path);
}

static char *take(gp_text *text, size_t length, gp_region *region) {
    char *copy = text->failed ? NULL : gp_region_text(region, gp_text_string(text), length);
    gp_text_free(text);
    return copy;
}

char *gp_pattern_fill(const gp_pattern *pattern, const char *const *values, gp_region *region) {
    gp_text path = {0};
    for (const gp_token *token = pattern->tokens; token < pattern->tokens + pattern->count; token++)
        if (token->kind == GP_TOKEN_TEXT)
            gp_text_add(&path, token->text.text, token->text.length);
        else
            gp_text_puts(&path, token->kind == GP_TOKEN_STAR ? "*" : values[token->wildcard]);
    return take(&path, path.length, region);
}

char *gp_pattern_folder(const gp_pattern *pattern, gp_region *region) {
    gp_text path = {0};
    for (int i = 0; i < pattern->count && pattern->tokens[i].kind == GP_TOKEN_TEXT; i++)
        gp_text_add(&path, pattern->tokens[i].text.text, pattern->tokens[i].text.length);
    const char *slash = strrchr(gp_text_string(&path), '/');
    return take(&path, slash ? (size_t)(slash - path.data) + 1 : 0, region);
}
