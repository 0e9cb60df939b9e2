/* A recursive-descent parser with a function for each of Python's levels of precedence. Each
 * leaves the position on the first character after its text that is no space, and returns NULL
 * once the error is set. */
#include "nodes/expression.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct {
    const char *text, *at;
    gp_region *region;
    gp_error *error;
    gp_ports images;
    int nesting;
    bool truth; /* the term returned last is the result of a comparison or a logical operation */
} parser;

typedef struct {
    const char *text;
    gp_operation operation;
} symbol;

typedef gp_term *level_fn(parser *p);

/* Any character beyond ASCII is an error itself, so the bytes before a place count as columns. */
GP_PRINTF(3, 4) static gp_term *fail(parser *p, const char *where, const char *format, ...) {
    char text[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    gp_fail(p->error, GP_INVALID, "column %d: %s", (int)(where - p->text) + 1, text);
    return NULL;
}

static gp_term *allocated(parser *p, gp_term *term) {
    if (!term)
        gp_fail_memory(p->error);
    return term;
}

static gp_term *apply(parser *p, gp_operation operation, gp_term *a) {
    p->truth = operation == GP_DO_NOT;
    return a ? allocated(p, gp_term_apply(p->region, operation, a, NULL)) : NULL;
}

static gp_term *combine(parser *p, gp_operation operation, gp_term *a, gp_term *b) {
    p->truth = operation >= GP_DO_LESS && operation <= GP_DO_OR;
    return a && b ? allocated(p, gp_term_apply(p->region, operation, a, b)) : NULL;
}

static bool is_digit(char c) {
    return c >= '0' && c <= '9';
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
    if (p->at[0] != ',' || !is_digit(p->at[1]))
        return false;
    const char *digits = p->at;
    while (digits > p->text && is_digit(digits[-1]))
        digits--;
    return digits < p->at && (digits == p->text || (!word_length(digits - 1) && digits[-1] != '.'));
}

static gp_term *fail_decimal_comma(parser *p, const char *where) {
    return fail(p, where, "a number takes a decimal point, not a comma: write 0.5, not 0,5");
}

/* Says what is wrong with the text at the position, where `wanted` should have come. */
static gp_term *unexpected(parser *p, const char *wanted) {
    static const char *const advice[][2] = {
        {"&", "write `and`"},
        {"|", "write `or`"},
        {"~", "write `not`"},
        {"!", "write `not`, or `!=` for unequal"},
        {"^", "for a power write `a ** b` or pow(a, b)"},
        {"%", "for a remainder write a - b * floor(a / b)"},
        {"//", "write floor(a / b)"},
        {"=", "compare with `==`, `<=` or `>=`; the result takes the node's name"},
        {"?", "write where(condition, a, b)"},
        {"if", "write where(condition, a, b)"},
        {"[", "group with round brackets, and pick channels or slices with a `select` node"},
    };
    for (size_t i = 0; i < sizeof advice / sizeof *advice; i++)
        if (looking_at(p, advice[i][0]) && !looking_at(p, "==") && !looking_at(p, "!="))
            return fail(p, p->at, "there is no '%s' in an expression; %s", advice[i][0],
                        advice[i][1]);
    if (at_decimal_comma(p))
        return fail_decimal_comma(p, p->at);
    if (!*p->at)
        return fail(p, p->at, "expected %s, but the expression ends", wanted);
    if (!isgraph((unsigned char)*p->at))
        return fail(p, p->at,
                    "expected %s, but found a character that is not plain ASCII; type it anew if "
                    "it was pasted",
                    wanted);
    return fail(p, p->at, "expected %s, but found '%.*s'", wanted, GP_MAX(shown_length(p->at), 1),
                p->at);
}

static gp_term *nested(parser *p, level_fn *level) {
    if (p->nesting == GP_EXPRESSION_MAX_NESTING)
        return fail(p, p->at,
                    "the expression nests more than %d deep; divide it among several `math` nodes",
                    GP_EXPRESSION_MAX_NESTING);
    p->nesting++;
    gp_term *term = level(p);
    p->nesting--;
    return term;
}

static gp_term *parse_number(parser *p) {
    const char *start = p->at;
    char *end;
    float number = strtof(start, &end);
    size_t length = (size_t)(end - start);
    if (strspn(start, "0123456789.eE+-") < length || word_length(end) || *end == '.')
        return fail(p, start,
                    "this is not a number; write one as 12, 0.5 or 1e-3, and a product as 2 * a");
    if (isinf(number))
        return fail(p, start, "this number is too large for float32, which ends at 3.4e38");
    advance(p, length);
    p->truth = false;
    return allocated(p, gp_term_number(p->region, number));
}

static gp_term *parse_image(parser *p, const char *name, size_t length) {
    gp_ports *images = &p->images;
    int input = 0;
    while (input < images->count &&
           (strncmp(images->at[input].id, name, length) != 0 || images->at[input].id[length]))
        input++;
    if (input == GP_MAX_INPUTS)
        return fail(p, name,
                    "an expression can read %d different images; divide it among several `math` "
                    "nodes",
                    GP_MAX_INPUTS);
    if (input == images->count) {
        images->at[input].id = gp_region_text(p->region, name, length);
        if (!images->at[input].id)
            return allocated(p, NULL);
        images->count++;
    }
    p->truth = false;
    return allocated(p, gp_term_input(p->region, input));
}

typedef struct {
    const char *name, *usage;
    int arguments;
    bool takes_more;
    gp_operation operations[2]; /* the first joins two arguments, and the second any further one */
} function;

static const function functions[] = {
    {"abs", "abs(a)", 1, false, {GP_DO_ABS}},
    {"sqrt", "sqrt(a)", 1, false, {GP_DO_SQRT}},
    {"log", "log(a)", 1, false, {GP_DO_LOG}},
    {"exp", "exp(a)", 1, false, {GP_DO_EXP}},
    {"floor", "floor(a)", 1, false, {GP_DO_FLOOR}},
    {"pow", "pow(a, b)", 2, false, {GP_DO_POW}},
    {"min",
     "min(a, b), sample by sample; a `project` node gives an image's own minimum",
     2,
     true,
     {GP_DO_MIN, GP_DO_MIN}},
    {"max",
     "max(a, b), sample by sample; a `project` node gives an image's own maximum",
     2,
     true,
     {GP_DO_MAX, GP_DO_MAX}},
    {"clip", "clip(a, low, high)", 3, false, {GP_DO_AT_LEAST, GP_DO_AT_MOST}},
    {"where", "where(condition, a, b)", 3, false, {GP_DO_THEN, GP_DO_ELSE}},
};

static gp_term *parse_or(parser *p);

static gp_term *parse_arguments(parser *p, const function *called, const char *name) {
    const char *doubtful_comma = NULL;
    gp_term *term = nested(p, parse_or);
    int count = 1;
    for (; term && *p->at == ','; count++) {
        if (at_decimal_comma(p) && !doubtful_comma)
            doubtful_comma = p->at;
        advance(p, 1);
        gp_term *next = nested(p, parse_or);
        term = combine(p, called->operations[count > 1], term, next);
    }
    if (!term)
        return NULL;
    if (!accept(p, ")"))
        return unexpected(p, "an operator, ',' or ')'");
    if (count > called->arguments && doubtful_comma)
        return fail_decimal_comma(p, doubtful_comma);
    if (count < called->arguments || (count > called->arguments && !called->takes_more))
        return fail(p, name, "%s has %d argument%s here; write %s", called->name, count,
                    count == 1 ? "" : "s", called->usage);
    return count == 1 ? apply(p, called->operations[0], term) : term;
}

/* A name is a function only before a bracket, so a node may be called `max` or `floor`. */
static gp_term *parse_name(parser *p) {
    const char *name = p->at;
    size_t length = (size_t)word_length(name);
    advance(p, length);
    if (!accept(p, "("))
        return parse_image(p, name, length);
    for (size_t i = 0; i < sizeof functions / sizeof *functions; i++)
        if (strlen(functions[i].name) == length && memcmp(functions[i].name, name, length) == 0)
            return parse_arguments(p, &functions[i], name);
    return fail(p, name,
                "unknown function '%.*s'; there are abs, sqrt, log, exp, floor, pow, min, max, "
                "clip and where, and a `project` node gives means and sums",
                shown_length(name), name);
}

static gp_term *parse_primary(parser *p) {
    if (is_digit(p->at[0]) || (p->at[0] == '.' && is_digit(p->at[1])))
        return parse_number(p);
    if (accept(p, "(")) {
        gp_term *term = nested(p, parse_or);
        return !term || accept(p, ")") ? term : unexpected(p, "an operator or ')'");
    }
    if (looking_at(p, "not"))
        return fail(p, p->at, "'not' needs brackets here, as in a * (not b)");
    if (!word_length(p->at) || looking_at(p, "and") || looking_at(p, "or"))
        return unexpected(p, "a node, a number or '('");
    return parse_name(p);
}

/* A power binds more tightly than a sign on its left, and less than one on its right. */
static gp_term *parse_signed(parser *p) {
    if (accept(p, "-"))
        return apply(p, GP_DO_NEGATE, nested(p, parse_signed));
    if (accept(p, "+")) {
        gp_term *term = nested(p, parse_signed);
        p->truth = false;
        return term;
    }
    gp_term *base = parse_primary(p);
    return base && accept(p, "**") ? combine(p, GP_DO_POW, base, nested(p, parse_signed)) : base;
}

static gp_term *left_to_right(parser *p, const symbol *symbols, level_fn *operand) {
    gp_term *term = operand(p);
    for (const symbol *found; term && !looking_at(p, "//") && (found = accept_any(p, symbols));)
        term = combine(p, found->operation, term, operand(p));
    return term;
}

static gp_term *parse_product(parser *p) {
    static const symbol symbols[] = {{"*", GP_DO_MULTIPLY}, {"/", GP_DO_DIVIDE}, {0}};
    return left_to_right(p, symbols, parse_signed);
}

static gp_term *parse_sum(parser *p) {
    static const symbol symbols[] = {{"+", GP_DO_ADD}, {"-", GP_DO_SUBTRACT}, {0}};
    return left_to_right(p, symbols, parse_product);
}

/* a < b < c is a < b and b < c. */
static gp_term *parse_comparison(parser *p) {
    static const symbol symbols[] = {{"<=", GP_DO_LESS_EQUAL},
                                     {">=", GP_DO_GREATER_EQUAL},
                                     {"<", GP_DO_LESS},
                                     {">", GP_DO_GREATER},
                                     {"==", GP_DO_EQUAL},
                                     {"!=", GP_DO_UNEQUAL},
                                     {0}};
    gp_term *left = parse_sum(p), *term = left;
    bool chained = false;
    for (const symbol *found; term && (found = accept_any(p, symbols)); chained = true) {
        gp_term *right = parse_sum(p), *link = combine(p, found->operation, left, right);
        term = chained ? combine(p, GP_DO_AND, term, link) : link;
        left = right;
    }
    return term;
}

static gp_term *parse_not(parser *p) {
    return accept(p, "not") ? apply(p, GP_DO_NOT, nested(p, parse_not)) : parse_comparison(p);
}

static gp_term *parse_and(parser *p) {
    static const symbol symbols[] = {{"and", GP_DO_AND}, {0}};
    return left_to_right(p, symbols, parse_not);
}

static gp_term *parse_or(parser *p) {
    static const symbol symbols[] = {{"or", GP_DO_OR}, {0}};
    return left_to_right(p, symbols, parse_and);
}

static gp_term *parse_whole(parser *p) {
    if (strlen(p->text) > GP_EXPRESSION_MAX_LENGTH)
        return fail(p, p->text + GP_EXPRESSION_MAX_LENGTH,
                    "an expression can have %d characters; divide it among several `math` nodes",
                    GP_EXPRESSION_MAX_LENGTH);
    advance(p, 0);
    gp_term *term = parse_or(p);
    if (term && *p->at)
        return unexpected(p, "an operator");
    if (term && !p->images.count)
        return fail(p, p->text,
                    "the expression names no image, so its result has no shape; use the id of a "
                    "node, as in raw * 2");
    return term;
}

bool gp_expression_parse(const char *text, gp_region *region, void *field, gp_error *error) {
    parser p = {.text = text, .at = text, .region = region, .error = error};
    p.images.at = GP_NEW(region, gp_port, GP_MAX_INPUTS);
    if (!p.images.at)
        return gp_fail_memory(error);
    gp_term *term = parse_whole(&p);
    gp_expression expression = {.images = p.images, .is_mask = p.truth};
    if (!term || !gp_term_compile(term, region, &expression, error))
        return false;
    *(gp_expression *)field = expression;
    return true;
}
