#include "engine/graph/syntax.h"

#include "engine/base/words.h"
#include "engine/graph/file.h"

#include <string.h>

/* A place in the text, with the start of its line. */
typedef struct {
    gp_mark mark;
    const char *line, *at;
} spot;

typedef struct {
    const char *outline;
    const char *problem, *context; /* in libyaml's words */
    spot failed;                   /* where it gave up */
    spot opened;                   /* where what it was reading began */
} failure;

typedef struct {
    gp_mark mark;
    const char *text; /* NULL if the rule does not apply */
} cause;

gp_mark gp_syntax_mark(yaml_mark_t mark) {
    return (gp_mark){(int)mark.line + 1, (int)mark.column + 1};
}

static spot find_spot(const char *text, gp_mark mark) {
    for (int line = 1; line < mark.line && *text; text++)
        line += *text == '\n';
    spot found = {mark, text, text};
    for (int column = 1; column < mark.column && *found.at && *found.at != '\n'; column++)
        found.at++;
    return found;
}

static char char_before(spot s) {
    return s.at > s.line ? s.at[-1] : '\n';
}

static bool is_one_of(char c, const char *set) {
    return c && strchr(set, c);
}

static bool line_has(const char *from, char c) {
    return memchr(from, c, strcspn(from, "\n"));
}

static bool says(const char *message, const char *words) {
    return strstr(message, words);
}

/* The end of the line, or the # that starts its comment. */
static const char *end_of_values(const char *line) {
    const char *at = line + strcspn(line, "#\n");
    while (*at == '#' && at > line && !is_one_of(at[-1], " \t[,"))
        at += 1 + strcspn(at + 1, "#\n");
    return at;
}

int gp_syntax_bare_color(const char *line) {
    const char *hash = end_of_values(line), *before = hash;
    if (*hash != '#' || strspn(hash + 1, GP_SYNTAX_HEX_DIGITS) != 6 || gp_name_length(hash + 7))
        return 0;
    while (before > line && is_one_of(before[-1], " \t"))
        before--;
    return before > line && is_one_of(before[-1], ":[,-") ? (int)(hash - line) + 1 : 0;
}

/* The comment swallows the closing brackets, which libyaml may miss only many lines later. */
static cause bare_color(const failure *f) {
    gp_mark mark = {1, 0};
    int open = 0;
    for (const char *line = f->outline; *line && line <= f->failed.line; mark.line++) {
        const char *end = end_of_values(line);
        for (const char *at = line; at < end; at++)
            open += is_one_of(*at, "[{") - is_one_of(*at, "]}");
        mark.column = gp_syntax_bare_color(line);
        if (mark.column && open > 0)
            return (cause){mark, GP_SYNTAX_BARE_COLOR};
        line = end + strcspn(end, "\n");
        line += *line == '\n';
    }
    return (cause){0};
}

static cause tab_indent(const failure *f) {
    bool tab = memchr(f->failed.line, '\t', strspn(f->failed.line, " \t")) || *f->failed.at == '\t';
    if (!tab || says(f->context, "flow") || says(f->context, "quoted"))
        return (cause){0};
    return (cause){f->failed.mark, "a tab indents this line, and YAML forbids that; use spaces"};
}

static cause bad_quoting(const failure *f) {
    if (!says(f->context, "quoted scalar"))
        return (cause){0};
    if (*f->opened.at == '"' && line_has(f->opened.at, '\\'))
        return (cause){f->opened.mark, GP_SYNTAX_BACKSLASH};
    return (cause){f->opened.mark, "this quote is never closed by a straight quote of its kind"};
}

static cause curly_quotes(const failure *f) {
    gp_mark mark = {f->failed.mark.line, 1};
    for (const char *at = f->failed.line; at < f->failed.at; mark.column++)
        if (*at++ == GP_OUTLINE_CURLY_QUOTE)
            return (cause){mark, GP_SYNTAX_CURLY};
    return (cause){0};
}

static cause markdown_fence(const failure *f) {
    if (strncmp(f->failed.at, "```", 3) != 0)
        return (cause){0};
    return (cause){
        f->failed.mark,
        "``` is a Markdown fence, copied with the graph; remove the lines that have one"};
}

static cause reserved_start(const failure *f) {
    if (says(f->context, "alias"))
        return (cause){f->opened.mark, "a * at the start of a value means an alias in YAML; put "
                                       "the value in quotes, as in \"*.tif\""};
    if (*f->failed.at == '`')
        return (cause){f->failed.mark, "YAML reserves a backtick at the start of a value; put the "
                                       "whole expression in double quotes"};
    if (says(f->context, "anchor") || says(f->context, "tag") || says(f->context, "directive") ||
        says(f->context, "block scalar") || says(f->problem, "cannot start any token"))
        return (cause){f->opened.mark,
                       "YAML reserves the character that starts this value; put the value in "
                       "quotes (a comment starts with #)"};
    return (cause){0};
}

/* 'pos' == kind: YAML ends the value at the second quote. */
static cause leading_quote(const failure *f) {
    const char *end = f->failed.at;
    while (end > f->failed.line && end[-1] == ' ')
        end--;
    if (end == f->failed.line || !is_one_of(end[-1], "'\"") ||
        !is_one_of(*f->failed.at, "=!<>+-*/"))
        return (cause){0};
    return (cause){f->failed.mark, "a value that starts with a quote ends at the next one; put a "
                                   "whole expression in double quotes, as in \"'pos' == kind\""};
}

static cause bare_braces(const failure *f) {
    char before = char_before(f->failed), at = *f->failed.at;
    if (at == '{' && before == '$')
        return (cause){f->failed.mark, "inside { } or [ ], a value with ${name} needs quotes, as "
                                       "in \"${name}\"; $name needs none"};
    bool opens_in_word = is_one_of(at, "{[") && !is_one_of(before, " \n:");
    bool word_goes_on = is_one_of(before, "}]") && at && !is_one_of(at, " \n,}]");
    if (opens_in_word || word_goes_on)
        return (cause){f->failed.mark, "YAML takes these brackets for a map or a list; put the "
                                       "whole value in quotes, as in \"{name}.tif\""};
    return (cause){0};
}

static bool starts_with_tight_key(const char *at) {
    size_t length = gp_name_length(at);
    return length && at[length] == ':' && at[length + 1] && !is_one_of(at[length + 1], " \t\n");
}

/* "sigma:2" on a line of its own is a word, which runs on into the next line. */
static cause missing_space(const failure *f) {
    static const char text[] = "a space must follow the colon of a key, as in 'sigma: 2'";
    if (says(f->context, "simple key") || says(f->context, "plain scalar"))
        return (cause){f->opened.mark, starts_with_tight_key(f->opened.at) ? text : NULL};
    for (int back = 0; back < 2 && back < f->failed.mark.line; back++) {
        spot s = find_spot(f->outline, (gp_mark){f->failed.mark.line - back, 1});
        size_t indent = strspn(s.line, " ");
        if (starts_with_tight_key(s.line + indent))
            return (cause){{s.mark.line, (int)indent + 1}, text};
    }
    return (cause){0};
}

static cause stray_colon(const failure *f) {
    if (says(f->context, "simple key"))
        return (cause){f->opened.mark, "expected 'key: value' on this line; is the colon missing?"};
    if (*f->failed.at != ':' && !says(f->problem, "unexpected ':'"))
        return (cause){0};
    const char *key = f->failed.line + strspn(f->failed.line, " ");
    if (key + gp_name_length(key) == f->failed.at && !says(f->context, "flow"))
        return (cause){f->failed.mark,
                       "this key is indented more than the one above, or the line above lacks its "
                       "colon; line up the keys that belong together"};
    if (key + gp_name_length(key) == f->failed.at)
        return (cause){0};
    return (cause){f->failed.mark,
                   "unexpected colon; part entries with a comma inside { } and with a new line "
                   "outside, and put a value that holds a colon in quotes, as in \"5:\""};
}

static cause unclosed_bracket(const failure *f) {
    if (says(f->problem, "',' or '}'"))
        return (cause){f->opened.mark,
                       "this { is not closed, or a comma is missing between its entries"};
    if (says(f->problem, "',' or ']'"))
        return (cause){f->opened.mark,
                       "this [ is not closed, or a comma is missing between its items"};
    if (says(f->context, "flow node"))
        return (cause){f->failed.mark,
                       "expected a value; look for a doubled comma or an unclosed bracket"};
    return (cause){0};
}

static cause bad_layout(const failure *f) {
    if (!says(f->context, "block") && !says(f->problem, "document start"))
        return (cause){0};
    if (f->failed.line + strspn(f->failed.line, " ") == f->failed.at)
        return (cause){f->failed.mark, "this line's indentation fits nothing above it; line up "
                                       "the keys that belong together"};
    return (cause){f->failed.mark, "unexpected text after a finished value; look for a spare "
                                   "comma, bracket or quote"};
}

bool gp_syntax_explain(gp_parse *parse, const yaml_parser_t *parser, const char *outline,
                       const gp_mark *place) {
    static cause (*const rules[])(const failure *) = {
        bare_color,     tab_indent,  bad_quoting,   curly_quotes, markdown_fence,   leading_quote,
        reserved_start, bare_braces, missing_space, stray_colon,  unclosed_bracket, bad_layout,
    };
    if (parser->error == YAML_MEMORY_ERROR || !parser->problem)
        return gp_parse_got(parse, NULL);
    if (parser->error == YAML_READER_ERROR) /* bad UTF-8 was refused earlier */
        return gp_parse_error(parse, GP_NOWHERE, GP_SYNTAX_BAD_UTF16);
    failure f = {
        .outline = outline,
        .problem = parser->problem,
        .context = parser->context ? parser->context : "",
        .failed = find_spot(outline, gp_syntax_mark(parser->problem_mark)),
        .opened = find_spot(outline, gp_syntax_mark(parser->context_mark)),
    };
    /* An earlier mistake on the same line is most likely the reason. */
    if (!place && parse->last_error.line == f.failed.mark.line)
        return false;
    if (!place) /* libyaml reads ahead, so the fault may lie past the current node */
        parse->subject = NULL;
    for (size_t i = 0; i < sizeof rules / sizeof *rules; i++) {
        cause found = rules[i](&f);
        if (found.text)
            return gp_parse_error(parse, place ? *place : found.mark, "%s", found.text);
    }
    return gp_parse_error(parse, place ? *place : f.failed.mark, "not valid YAML: %s%s%s",
                          f.problem, *f.context ? " " : "", f.context);
}
