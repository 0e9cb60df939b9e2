/* Turns the forms of a parsed expression into terms, and finds the images that it names. */
#include "nodes/expression.h"

#include <string.h>

static const gp_operation operations[] = {
    [GP_FORM_NEGATE] = GP_DO_NEGATE,
    [GP_FORM_ABS] = GP_DO_ABS,
    [GP_FORM_SQRT] = GP_DO_SQRT,
    [GP_FORM_LOG] = GP_DO_LOG,
    [GP_FORM_EXP] = GP_DO_EXP,
    [GP_FORM_FLOOR] = GP_DO_FLOOR,
    [GP_FORM_NOT] = GP_DO_NOT,
    [GP_FORM_AND] = GP_DO_AND,
    [GP_FORM_OR] = GP_DO_OR,
    [GP_FORM_LESS] = GP_DO_LESS,
    [GP_FORM_LESS_EQUAL] = GP_DO_LESS_EQUAL,
    [GP_FORM_GREATER] = GP_DO_GREATER,
    [GP_FORM_GREATER_EQUAL] = GP_DO_GREATER_EQUAL,
    [GP_FORM_EQUAL] = GP_DO_EQUAL,
    [GP_FORM_UNEQUAL] = GP_DO_UNEQUAL,
    [GP_FORM_ADD] = GP_DO_ADD,
    [GP_FORM_SUBTRACT] = GP_DO_SUBTRACT,
    [GP_FORM_MULTIPLY] = GP_DO_MULTIPLY,
    [GP_FORM_DIVIDE] = GP_DO_DIVIDE,
    [GP_FORM_POW] = GP_DO_POW,
    [GP_FORM_MIN] = GP_DO_MIN,
    [GP_FORM_MAX] = GP_DO_MAX,
    [GP_FORM_AT_LEAST] = GP_DO_AT_LEAST,
    [GP_FORM_AT_MOST] = GP_DO_AT_MOST,
    [GP_FORM_WHERE] = GP_DO_THEN,
};

static int find_image(const gp_ports *images, const char *id) {
    int input = 0;
    while (input < images->count && strcmp(images->at[input].id, id) != 0)
        input++;
    return input;
}

static bool list_images(const gp_formula *formula, gp_ports *images, gp_error *error) {
    for (const gp_form *form = formula->forms; form < formula->forms + formula->count; form++) {
        if (form->kind != GP_FORM_NAME || find_image(images, form->text) < images->count)
            continue;
        if (images->count == GP_MAX_INPUTS)
            return gp_fail(error, GP_INVALID,
                           "column %d: an expression can read %d different images; divide it among "
                           "several `math` nodes",
                           form->column, GP_MAX_INPUTS);
        images->at[images->count++].id = form->text;
    }
    return images->count ||
           gp_fail(error, GP_INVALID,
                   "column 1: the expression names no image, so its result has no shape; use the "
                   "id of a node, as in raw * 2");
}

/* `terms` has those of the earlier forms. NULL if memory runs out. */
static gp_term *term_of(const gp_form *form, gp_term *const *terms, const gp_ports *images,
                        gp_region *region) {
    if (form->kind == GP_FORM_NUMBER)
        return gp_term_number(region, form->single);
    if (form->kind == GP_FORM_NAME)
        return gp_term_input(region, find_image(images, form->text));
    if (form->kind == GP_FORM_PLUS)
        return terms[form->in[0]];
    gp_term *term = gp_term_apply(region, operations[form->kind], terms[form->in[0]],
                                  form->operands > 1 ? terms[form->in[1]] : NULL);
    if (term && form->kind == GP_FORM_WHERE)
        return gp_term_apply(region, GP_DO_ELSE, term, terms[form->in[2]]);
    return term;
}

bool gp_expression_parse(const char *text, gp_region *region, void *field, gp_error *error) {
    gp_formula formula;
    if (!gp_formula_parse(text, GP_OVER_IMAGES, region, &formula, error))
        return false;
    gp_expression expression = {.images.at = GP_NEW(region, gp_port, GP_MAX_INPUTS),
                                .is_mask = gp_form_is_truth(&formula.forms[formula.count - 1])};
    gp_term **terms = GP_NEW(region, gp_term *, formula.count);
    if (!expression.images.at || !terms)
        return gp_fail_memory(error);
    if (!list_images(&formula, &expression.images, error))
        return false;
    for (int i = 0; i < formula.count; i++)
        if (!(terms[i] = term_of(&formula.forms[i], terms, &expression.images, region)))
            return gp_fail_memory(error);
    if (!gp_term_compile(terms[formula.count - 1], region, &expression, error))
        return false;
    *(gp_expression *)field = expression;
    return true;
}
