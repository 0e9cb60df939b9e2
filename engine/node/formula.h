/* The grammar of expressions, which `math` has over images and the table nodes over columns. */
#ifndef GP_NODE_FORMULA_H
#define GP_NODE_FORMULA_H

#include "engine/base/region.h"

#define GP_EXPRESSION_MAX_LENGTH 10000 /* characters */
#define GP_EXPRESSION_MAX_NESTING 64

typedef enum {
    /* No operand. */
    GP_FORM_NUMBER,
    GP_FORM_TEXT,
    GP_FORM_NAME,
    /* One. */
    GP_FORM_PLUS,
    GP_FORM_NEGATE,
    GP_FORM_ABS,
    GP_FORM_SQRT,
    GP_FORM_LOG,
    GP_FORM_EXP,
    GP_FORM_FLOOR,
    GP_FORM_MISSING,
    GP_FORM_NOT,
    /* Two. */
    GP_FORM_AND,
    GP_FORM_OR,
    GP_FORM_LESS,
    GP_FORM_LESS_EQUAL,
    GP_FORM_GREATER,
    GP_FORM_GREATER_EQUAL,
    GP_FORM_EQUAL,
    GP_FORM_UNEQUAL,
    GP_FORM_ADD,
    GP_FORM_SUBTRACT,
    GP_FORM_MULTIPLY,
    GP_FORM_DIVIDE,
    GP_FORM_POW,
    GP_FORM_MIN,
    GP_FORM_MAX,
    GP_FORM_AT_LEAST,
    GP_FORM_AT_MOST,
    /* Three. */
    GP_FORM_WHERE,
    /* These look at other rows of a group. All but count() have one operand. */
    GP_FORM_PREVIOUS,
    GP_FORM_COUNT,
    GP_FORM_SUM,
    GP_FORM_MEAN,
    GP_FORM_STD,
    GP_FORM_LEAST,
    GP_FORM_GREATEST,
    GP_FORM_FIRST,
    GP_FORM_LAST,
    GP_FORM_PERCENTILE
} gp_form_kind;

/* One value within a formula. The middle of a chained comparison has two users. */
typedef struct {
    gp_form_kind kind;
    int in[3], operands; /* earlier forms */
    double number;       /* of a number, or the percent of a percentile */
    float single;        /* the number, rounded once from its digits to float32 */
    const char *text;    /* of a text or a name; for a function, its name */
    int column;          /* where it starts in the formula's text, from 1 */
} gp_form;

typedef struct {
    const char *name; /* of the column that it makes, if it has one */
    const char *text;
    const gp_form *forms; /* the last is the result */
    int count;
    bool lost_quotes; /* it is one name, which YAML had in single quotes and may have been text */
} gp_formula;

typedef struct {
    const gp_formula *at; /* in the order written */
    int count;
} gp_formulas;

typedef enum { GP_OVER_IMAGES, GP_OVER_COLUMNS } gp_formula_dialect;

/* `text` must outlive the formula. A failure's message gives the column within it. */
bool gp_formula_parse(const char *text, gp_formula_dialect dialect, gp_region *region,
                      gp_formula *formula, gp_error *error);

static inline bool gp_form_needs_group(const gp_form *form) {
    return form->kind >= GP_FORM_PREVIOUS;
}

/* Whether it is a comparison or a logical operation. */
static inline bool gp_form_is_truth(const gp_form *form) {
    return form->kind >= GP_FORM_NOT && form->kind <= GP_FORM_UNEQUAL;
}

#endif
