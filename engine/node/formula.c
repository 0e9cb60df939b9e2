/* A recursive-descent parser with a function for each of Python's levels of precedence. Each leaves
 * the position on the first character after its text that is no space, and returns the position of
 * its form, or FAILED once the error is set. */
#include "engine/node/formula.h"

#include "engine/base/percentile.h"
#include "engine/base/words.h"
#include "kernels/common/types.h"

#include <ctype.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

enum { FAILED = -1 };

typedef struct {
    const char *text, *at;
    bool over_columns;
    gp_region *region;
    gp_error *error;
    gp_form *forms;
    int count, nesting;
} parser;

typedef struct {
    const char *text;
    gp_form_kind kind;
} symbol;

typedef int level_fn(parser *p);

static int column_of(const parser *p, const char *where) {
    int column = 1;
    for (const char *at = p->text; at < where; at++)
        column += ((unsigned char)*at & 0xC0) != 0x80;
    return column;
}

GP_PRINTF(3, 4) static int fail(parser *p, const char *where, const char *format, ...) {
    char text[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    gp_fail(p->error, GP_INVALID, "column %d: %s", column_of(p, where), text);
    return FAILED;
}

static int fail_memory(parser *p) {
    gp_fail_memory(p->error);
    return FAILED;
}

static const char *how_to_divide(const parser *p) {
    return p->over_columns ? "divide it among several columns of a `derive` node"
                           : "divide it among several `math` nodes";
}

static int add(parser *p, gp_form form) {
    for (int i = 0; i < form.operands; i++)
        if (form.in[i] == FAILED)
            return FAILED;
    gp_form *forms = gp_region_grow(p->region, p->forms, (size_t)p->count, sizeof form);
    if (!forms)
        return fail_memory(p);
    p->forms = forms;
    forms[p->count] = form;
    return p->count++;
}

static int apply(parser *p, gp_form_kind kind, int a) {
    return add(p, (gp_form){kind, {a}, 1});
}

static int combine(parser *p, gp_form_kind kind, int a, int b) {
    return add(p, (gp_form){kind, {a, b}, 2});
}

static int word_length(const char *text) {
    int length = 0;
    while (isalnum((unsigned char)text[length]) || text[length] == '_')
        length++;
    return length;
}

static int shown_length(const char *word) {
    return GP_MIN(word_length(word), 60);
}

static void advance(parser *p, size_t length) {
    for (p->at += length; isspace((unsigned char)*p->at);)
        p->at++;
}

/* A word must be there whole, and not as the start of a longer one. */
static bool looking_at(const parser *p, const char *text) {
    int word = word_length(text);
    return strncmp(p->at, text, strlen(text)) == 0 && (!word || word == word_length(p->at));
}

static bool accept(parser *p, const char *text) {
    if (!looking_at(p, text))
        return false;
    advance(p, strlen(text));
    return true;
}

static const symbol *accept_any(parser *p, const symbol *symbols) {
    while (symbols->text && !accept(p, symbols->text))
        symbols++;
    return symbols->text ? symbols : NULL;
}

static bool at_decimal_comma(const parser *p) {
    if (p->at[0] != ',' || !gp_char_is_digit(p->at[1]))
        return false;
    const char *digits = p->at;
    while (digits > p->text && gp_char_is_digit(digits[-1]))
        digits--;
    return digits < p->at && (digits == p->text || (!word_length(digits - 1) && digits[-1] != '.'));
}

static int fail_decimal_comma(parser *p, const char *where) {
    return fail(p, where, "a number takes a decimal point, not a comma: write 0.5, not 0,5");
}

/* What people write in other languages, and what to write here; NULL if the position has none. */
static const char *const *foreign_symbol(const parser *p) {
    /* The symbol, the advice over images, and that over columns if it differs. */
    static const char *const advice[][3] = {
        {"&", "write `and`"},
        {"|", "write `or`"},
        {"~", "write `not`"},
        {"!", "write `not`, or `!=` for unequal"},
        {"^", "for a power write `a ** b` or pow(a, b)"},
        {"%", "for a remainder write a - b * floor(a / b)"},
        {"//", "write floor(a / b)"},
        {"=", "compare with `==`, `<=` or `>=`; the result takes the node's name",
         "compare with `==`, `<=` or `>=`"},
        {"?", "write where(condition, a, b)"},
        {"if", "write where(condition, a, b)"},
        {"[", "group with round brackets, and pick channels or slices with a `select` node",
         "group with round brackets, and put a column's name in backticks"},
        {"\"", NULL, "write text in single quotes, and a column's name in backticks"},
        {"in", NULL, "write a == 'x' or a == 'y'"},
    };
    for (size_t i = 0; i < sizeof advice / sizeof *advice; i++)
        if (looking_at(p, advice[i][0]) && !looking_at(p, "==") && !looking_at(p, "!=") &&
            (p->over_columns || advice[i][1]))
            return advice[i];
    return NULL;
}

/* Says what is wrong with the text at the position, where `wanted` should have come. */
static int unexpected(parser *p, const char *wanted) {
    const char *const *foreign = foreign_symbol(p);
    if (foreign)
        return fail(p, p->at, "there is no '%s' in an expression; %s", foreign[0],
                    foreign[p->over_columns && foreign[2] ? 2 : 1]);
    if (at_decimal_comma(p))
        return fail_decimal_comma(p, p->at);
    if (!*p->at)
        return fail(p, p->at, "expected %s, but the expression ends", wanted);
    const char *quoting =
        p->over_columns ? "; a column's name goes in backticks unless it is one plain word" : "";
    if (!isgraph((unsigned char)*p->at))
        return fail(p, p->at,
                    "expected %s, but found a character that is not plain ASCII; type it anew if "
                    "it was pasted%s",
                    wanted, quoting);
    return fail(p, p->at, "expected %s, but found '%.*s'%s", wanted, GP_MAX(shown_length(p->at), 1),
                p->at, word_length(p->at) ? quoting : "");
}

static int nested(parser *p, level_fn *level) {
    if (p->nesting == GP_EXPRESSION_MAX_NESTING)
        return fail(p, p->at, "the expression nests more than %d deep; %s",
                    GP_EXPRESSION_MAX_NESTING, how_to_divide(p));
    p->nesting++;
    int form = level(p);
    p->nesting--;
    return form;
}

static int parse_number(parser *p) {
    const char *start = p->at;
    char *end;
    gp_form form = {GP_FORM_NUMBER, .number = strtod(start, &end), .single = strtof(start, NULL)};
    size_t length = (size_t)(end - start);
    if (strspn(start, "0123456789.eE+-") < length || word_length(end) || *end == '.')
        return fail(p, start,
                    "this is not a number; write one as 12, 0.5 or 1e-3, and a product as 2 * a");
    if (isinf(p->over_columns ? form.number : form.single))
        return fail(p, start, "this number is too large for %s",
                    p->over_columns ? "64 bits, which end at 1.8e308"
                                    : "float32, which ends at 3.4e38");
    advance(p, length);
    return add(p, form);
}

/* 'text' or `name`. Inside, the quote is written twice. */
static int parse_quoted(parser *p, gp_form_kind kind) {
    const char *start = p->at, *end = start + 1;
    while (*end && (*end != *start || end[1] == *start))
        end += *end == *start ? 2 : 1;
    if (!*end)
        return fail(p, start, "this %c is never closed", *start);
    char *text = GP_NEW(p->region, char, end - start), *to = text;
    if (!text)
        return fail_memory(p);
    for (const char *at = start + 1; at < end; at += *at == *start ? 2 : 1)
        *to++ = *at;
    advance(p, (size_t)(end + 1 - start));
    return add(p, (gp_form){kind, .text = text, .column = column_of(p, start)});
}

typedef struct {
    const char *name, *usage;
    int least, most;       /* arguments */
    gp_form_kind alone;    /* with up to one argument */
    gp_form_kind joins[2]; /* the first joins two arguments, and the second any further one */
    bool needs_columns;
} function;

enum { MANY = GP_EXPRESSION_MAX_LENGTH };

/* Of two with one name, the first is that over columns. */
static const function functions[] = {
    {"abs", "abs(a)", 1, 1, GP_FORM_ABS},
    {"sqrt", "sqrt(a)", 1, 1, GP_FORM_SQRT},
    {"log", "log(a)", 1, 1, GP_FORM_LOG},
    {"exp", "exp(a)", 1, 1, GP_FORM_EXP},
    {"floor", "floor(a)", 1, 1, GP_FORM_FLOOR},
    {"pow", "pow(a, b)", 2, 2, .joins = {GP_FORM_POW}},
    {"min", "min(a) or min(a, b)", 1, MANY, GP_FORM_LEAST, {GP_FORM_MIN, GP_FORM_MIN}, true},
    {"max", "max(a) or max(a, b)", 1, MANY, GP_FORM_GREATEST, {GP_FORM_MAX, GP_FORM_MAX}, true},
    {"min", "min(a, b), sample by sample; a `project` node gives an image's own minimum", 2, MANY,
     .joins = {GP_FORM_MIN, GP_FORM_MIN}},
    {"max", "max(a, b), sample by sample; a `project` node gives an image's own maximum", 2, MANY,
     .joins = {GP_FORM_MAX, GP_FORM_MAX}},
    {"clip", "clip(a, low, high)", 3, 3, .joins = {GP_FORM_AT_LEAST, GP_FORM_AT_MOST}},
    {"where", "where(condition, a, b)", 3, 3, .joins = {GP_FORM_WHERE, GP_FORM_WHERE}},
    {"missing", "missing(a)", 1, 1, GP_FORM_MISSING, .needs_columns = true},
    {"previous", "previous(a)", 1, 1, GP_FORM_PREVIOUS, .needs_columns = true},
    {"count", "count() or count(a)", 0, 1, GP_FORM_COUNT, .needs_columns = true},
    {"sum", "sum(a)", 1, 1, GP_FORM_SUM, .needs_columns = true},
    {"mean", "mean(a)", 1, 1, GP_FORM_MEAN, .needs_columns = true},
    {"std", "std(a)", 1, 1, GP_FORM_STD, .needs_columns = true},
    {"first", "first(a)", 1, 1, GP_FORM_FIRST, .needs_columns = true},
    {"last", "last(a)", 1, 1, GP_FORM_LAST, .needs_columns = true},
};

static const function percentile = {"percentile", "median(a) or p95(a)", 1, 1, GP_FORM_PERCENTILE};

static int parse_or(parser *p);

/* `call` has the function's name, place and percent. */
static int parse_arguments(parser *p, const function *called, const char *name, gp_form call) {
    const char *doubtful_comma = NULL;
    int count = 0, joined = 0;
    bool is_empty = p->over_columns && *p->at == ')';
    for (; !is_empty && (!count || *p->at == ','); count++) {
        if (count && at_decimal_comma(p) && !doubtful_comma)
            doubtful_comma = p->at;
        advance(p, count > 0);
        int next = call.in[GP_MIN(count, 2)] = nested(p, parse_or);
        bool joins = count && count < called->most && called->joins[0] != GP_FORM_WHERE;
        joined = joins ? combine(p, called->joins[count > 1], joined, next) : next;
        if (joined == FAILED)
            return FAILED;
    }
    if (!accept(p, ")"))
        return unexpected(p, "an operator, ',' or ')'");
    if (count > GP_MAX(called->least, GP_MIN(called->most, 2)) && doubtful_comma)
        return fail_decimal_comma(p, doubtful_comma);
    if (count < called->least || count > called->most)
        return fail(p, name, "%s has %d argument%s here; write %s", call.text, count,
                    count == 1 ? "" : "s", called->usage);
    call.kind = count > 1 ? called->joins[0] : called->alone;
    call.operands = count;
    return count > 1 && call.kind != GP_FORM_WHERE ? joined : add(p, call);
}

/* A name is a function only before a bracket, so a node or a column may be called `max`. */
static int parse_name(parser *p) {
    const char *name = p->at;
    size_t length = (size_t)word_length(name);
    gp_form form = {GP_FORM_NAME, .text = gp_region_text(p->region, name, length),
                    .column = column_of(p, name)};
    if (!form.text)
        return fail_memory(p);
    advance(p, length);
    if (!accept(p, "("))
        return add(p, form);
    for (const function *f = functions; f < functions + sizeof functions / sizeof *f; f++)
        if (strcmp(f->name, form.text) == 0 && (p->over_columns || !f->needs_columns))
            return parse_arguments(p, f, name, form);
    if (p->over_columns && gp_percentile_parse(name, length, &form.number))
        return parse_arguments(p, &percentile, name, form);
    return fail(p, name, "unknown function '%.*s'; there are abs, sqrt, log, exp, floor, pow, %s",
                shown_length(name), name,
                p->over_columns
                    ? "min, max, clip, where, missing and previous, and the aggregates count, sum, "
                      "mean, median, std, first, last and p0 to p100"
                    : "min, max, clip and where, and a `project` node gives means and sums");
}

static int parse_primary(parser *p) {
    if (gp_char_is_digit(p->at[0]) || (p->at[0] == '.' && gp_char_is_digit(p->at[1])))
        return parse_number(p);
    if (accept(p, "(")) {
        int form = nested(p, parse_or);
        return form == FAILED || accept(p, ")") ? form : unexpected(p, "an operator or ')'");
    }
    if (p->over_columns && (*p->at == '\'' || *p->at == '`'))
        return parse_quoted(p, *p->at == '`' ? GP_FORM_NAME : GP_FORM_TEXT);
    if (looking_at(p, "not"))
        return fail(p, p->at, "'not' needs brackets here, as in a * (not b)");
    if (!word_length(p->at) || looking_at(p, "and") || looking_at(p, "or"))
        return unexpected(p, p->over_columns ? "a column, a number, 'text' or '('"
                                             : "a node, a number or '('");
    return parse_name(p);
}

/* A power binds more tightly than a sign on its left, and less than one on its right. */
static int parse_signed(parser *p) {
    static const symbol signs[] = {{"-", GP_FORM_NEGATE}, {"+", GP_FORM_PLUS}, {0}};
    const symbol *sign = accept_any(p, signs);
    if (sign)
        return apply(p, sign->kind, nested(p, parse_signed));
    int base = parse_primary(p);
    if (base == FAILED || !accept(p, "**"))
        return base;
    return combine(p, GP_FORM_POW, base, nested(p, parse_signed));
}

static int left_to_right(parser *p, const symbol *symbols, level_fn *operand) {
    int form = operand(p);
    for (const symbol *found;
         form != FAILED && !looking_at(p, "//") && (found = accept_any(p, symbols));)
        form = combine(p, found->kind, form, operand(p));
    return form;
}

static int parse_product(parser *p) {
    static const symbol symbols[] = {{"*", GP_FORM_MULTIPLY}, {"/", GP_FORM_DIVIDE}, {0}};
    return left_to_right(p, symbols, parse_signed);
}

static int parse_sum(parser *p) {
    static const symbol symbols[] = {{"+", GP_FORM_ADD}, {"-", GP_FORM_SUBTRACT}, {0}};
    return left_to_right(p, symbols, parse_product);
}

/* a < b < c is a < b and b < c. */
static int parse_comparison(parser *p) {
    static const symbol symbols[] = {{"<=", GP_FORM_LESS_EQUAL},
                                     {">=", GP_FORM_GREATER_EQUAL},
                                     {"<", GP_FORM_LESS},
                                     {">", GP_FORM_GREATER},
                                     {"==", GP_FORM_EQUAL},
                                     {"!=", GP_FORM_UNEQUAL},
                                     {0}};
    int left = parse_sum(p), form = left;
    bool chained = false;
    for (const symbol *found; form != FAILED && (found = accept_any(p, symbols)); chained = true) {
        int right = parse_sum(p), link = combine(p, found->kind, left, right);
        form = chained ? combine(p, GP_FORM_AND, form, link) : link;
        left = right;
    }
    return form;
}

static int parse_not(parser *p) {
    return accept(p, "not") ? apply(p, GP_FORM_NOT, nested(p, parse_not)) : parse_comparison(p);
}

static int parse_and(parser *p) {
    static const symbol symbols[] = {{"and", GP_FORM_AND}, {0}};
    return left_to_right(p, symbols, parse_not);
}

static int parse_or(parser *p) {
    static const symbol symbols[] = {{"or", GP_FORM_OR}, {0}};
    return left_to_right(p, symbols, parse_and);
}

static int parse_whole(parser *p) {
    if (strlen(p->text) > GP_EXPRESSION_MAX_LENGTH)
        return fail(p, p->text + GP_EXPRESSION_MAX_LENGTH,
                    "an expression can have %d characters; %s", GP_EXPRESSION_MAX_LENGTH,
                    how_to_divide(p));
    advance(p, 0);
    int form = parse_or(p);
    return form != FAILED && *p->at ? unexpected(p, "an operator") : form;
}

bool gp_formula_parse(const char *text, gp_formula_dialect dialect, gp_region *region,
                      gp_formula *formula, gp_error *error) {
    parser p = {text, text, dialect == GP_OVER_COLUMNS, region, error};
    if (parse_whole(&p) == FAILED)
        return false;
    *formula = (gp_formula){.text = text, .forms = p.forms, .count = p.count};
    return true;
}
