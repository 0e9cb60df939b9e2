/* The arithmetic of a formula on one chunk, a form at a time. Text that is no number is an error
 * only if it decides the result, so that `where`, `and` and `or` can steer around it. */
#include "engine/table/evaluate.h"

#include "engine/base/json.h"
#include "engine/base/words.h"
#include "engine/table/cell.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* A cell whose text is no number, and the form that needed one. All zero for none. */
typedef struct {
    const char *text;
    const gp_form *form;
} fault;

typedef struct {
    gp_column_type type;
    const gp_cell *cells;
    fault *faults; /* by row; NULL if there is none */
} vector;

typedef struct {
    vector value;
    gp_region memory; /* freed after its last use, unless `is_held` */
    bool is_held;     /* something later points to its text */
} form_state;

typedef struct {
    const gp_form_work *work;
    int rows;
    form_state *states;
    gp_region *memory; /* of the form in hand */
    bool failed;       /* memory ran out */
} computer;

static void *per_row(computer *c, size_t bytes) {
    void *memory = gp_region_array(c->memory, (size_t)c->rows, bytes);
    c->failed |= !memory;
    return memory;
}

static void set_fault(computer *c, vector *v, int row, fault what) {
    if (what.text && (v->faults || (v->faults = per_row(c, sizeof what))))
        v->faults[row] = what;
}

static fault fault_at(const vector *v, int row) {
    return v->faults ? v->faults[row] : (fault){0};
}

static vector as_numbers(computer *c, int form) {
    form_state *state = &c->states[form];
    if (state->value.type == GP_COLUMN_NUMBER)
        return state->value;
    gp_cell *cells = per_row(c, sizeof *cells);
    vector numbers = {GP_COLUMN_NUMBER, cells};
    for (int i = 0; cells && i < c->rows; i++) {
        const char *text = state->value.cells[i].text;
        set_fault(c, &numbers, i, fault_at(&state->value, i));
        if (gp_text_number(text, &cells[i].number))
            continue;
        cells[i].number = NAN;
        set_fault(c, &numbers, i, (fault){text, &c->work->formula->forms[form]});
        state->is_held = true;
    }
    return numbers;
}

/* A number gets enough digits to be read back unchanged. */
static vector as_texts(computer *c, int form) {
    vector value = c->states[form].value;
    c->states[form].is_held |= value.type == GP_COLUMN_TEXT;
    gp_cell *cells = value.type == GP_COLUMN_TEXT ? NULL : per_row(c, sizeof *cells);
    gp_text digits = {0};
    for (int i = 0; cells && i < c->rows; i++) {
        double number = value.cells[i].number;
        if (i && number == value.cells[i - 1].number) {
            cells[i] = cells[i - 1];
            continue;
        }
        digits.length = 0;
        if (isfinite(number))
            gp_json_digits(&digits, number + 0.0);
        else
            gp_text_puts(&digits, isnan(number) ? "" : number < 0 ? "-Inf" : "Inf");
        cells[i].text = gp_region_text(c->memory, digits.data, digits.length);
        c->failed |= !cells[i].text || digits.failed;
    }
    gp_text_free(&digits);
    return cells ? (vector){GP_COLUMN_TEXT, cells, value.faults} : value;
}

#define UNLESS_NAN(result) (isnan(a) || isnan(b) ? NAN : (double)(result))

/* X(name, the result from a and b) */
#define OPERATIONS(X)                                                                              \
    X(PLUS, a)                                                                                     \
    X(NEGATE, -a)                                                                                  \
    X(ABS, fabs(a))                                                                                \
    X(SQRT, sqrt(a))                                                                               \
    X(LOG, log(a))                                                                                 \
    X(EXP, exp(a))                                                                                 \
    X(FLOOR, floor(a))                                                                             \
    X(NOT, UNLESS_NAN(a == 0))                                                                     \
    X(AND, a == 0 || b == 0 ? 0 : UNLESS_NAN(1))                                                   \
    X(OR, fabs(a) > 0 || fabs(b) > 0 ? 1 : UNLESS_NAN(0))                                          \
    X(LESS, UNLESS_NAN(a < b))                                                                     \
    X(LESS_EQUAL, UNLESS_NAN(a <= b))                                                              \
    X(GREATER, UNLESS_NAN(a > b))                                                                  \
    X(GREATER_EQUAL, UNLESS_NAN(a >= b))                                                           \
    X(EQUAL, UNLESS_NAN(a == b))                                                                   \
    X(UNEQUAL, UNLESS_NAN(a != b))                                                                 \
    X(ADD, a + b)                                                                                  \
    X(SUBTRACT, a - b)                                                                             \
    X(MULTIPLY, (a * b))                                                                           \
    X(DIVIDE, a / b)                                                                               \
    X(POW, pow(a, b))                                                                              \
    X(MIN, fmin(a, b))                                                                             \
    X(MAX, fmax(a, b))                                                                             \
    X(AT_LEAST, a >= b || isnan(a) ? a : b)                                                        \
    X(AT_MOST, a <= b || isnan(a) ? a : b)

typedef void operation_fn(const gp_cell *first, const gp_cell *second, gp_cell *out, int rows);

#define DEFINE_OPERATION(NAME, RESULT)                                                             \
    static void do_##NAME(const gp_cell *first, const gp_cell *second, gp_cell *out, int rows) {   \
        for (int i = 0; i < rows; i++) {                                                           \
            double a = first[i].number, b = second[i].number;                                      \
            (void)b;                                                                               \
            out[i].number = (RESULT);                                                              \
        }                                                                                          \
    }
OPERATIONS(DEFINE_OPERATION)

#define LIST_OPERATION(NAME, RESULT) [GP_FORM_##NAME] = do_##NAME,
static operation_fn *const operations[] = {OPERATIONS(LIST_OPERATION)};

static void pass_faults(computer *c, const gp_form *form, vector a, vector b, vector *out) {
    bool is_logical = form->kind == GP_FORM_AND || form->kind == GP_FORM_OR;
    for (int i = 0; (a.faults || b.faults) && i < c->rows; i++) {
        fault first = fault_at(&a, i), second = fault_at(&b, i);
        double sound = (first.text ? b : a).cells[i].number;
        bool is_decided = is_logical && !(first.text && second.text) &&
                          (form->kind == GP_FORM_AND ? sound == 0 : fabs(sound) > 0);
        if (!is_decided)
            set_fault(c, out, i, first.text ? first : second);
    }
}

static void compare_texts(computer *c, const gp_form *form, vector a, vector b, gp_cell *out) {
    gp_text first = {0}, second = {0};
    for (int i = 0; i < c->rows; i++) {
        first.length = second.length = 0;
        bool known =
            gp_cell_key(&first, a.type, a.cells[i]) && gp_cell_key(&second, b.type, b.cells[i]);
        if ((c->failed |= first.failed || second.failed))
            break;
        bool equal = known && first.length == second.length &&
                     memcmp(first.data, second.data, first.length) == 0;
        out[i].number = known ? (double)(equal == (form->kind == GP_FORM_EQUAL)) : NAN;
    }
    gp_text_free(&first);
    gp_text_free(&second);
}

static void operate(computer *c, const gp_form *form, gp_cell *cells, vector *out) {
    int last = form->in[form->operands - 1];
    vector a = c->states[form->in[0]].value, b = c->states[last].value;
    if (form->kind == GP_FORM_MISSING) {
        for (int i = 0; i < c->rows; i++)
            cells[i].number = gp_cell_is_missing(a.type, a.cells[i]);
    } else if ((form->kind == GP_FORM_EQUAL || form->kind == GP_FORM_UNEQUAL) &&
               (a.type == GP_COLUMN_TEXT || b.type == GP_COLUMN_TEXT)) {
        compare_texts(c, form, a, b, cells);
    } else {
        a = as_numbers(c, form->in[0]);
        b = form->operands > 1 ? as_numbers(c, last) : a;
        if (!c->failed)
            operations[form->kind](a.cells, b.cells, cells, c->rows);
    }
    if (!c->failed)
        pass_faults(c, form, a, b, out);
}

static void choose(computer *c, const gp_form *form, gp_cell *cells, vector *out) {
    vector (*convert)(computer *, int) = out->type == GP_COLUMN_TEXT ? as_texts : as_numbers;
    vector condition = as_numbers(c, form->in[0]);
    vector choices[2] = {convert(c, form->in[2]), convert(c, form->in[1])};
    for (int i = 0; !c->failed && i < c->rows; i++) {
        double decider = condition.cells[i].number;
        const vector *chosen = &choices[decider != 0];
        cells[i] = isnan(decider) ? gp_empty_cell(out->type) : chosen->cells[i];
        if (!isnan(decider))
            set_fault(c, out, i, fault_at(chosen, i));
        set_fault(c, out, i, fault_at(&condition, i));
    }
}

static bool compute_form(computer *c, int index, int chunk, gp_error *error) {
    const gp_form *form = &c->work->formula->forms[index];
    const gp_form_plan *plan = &c->work->plans[index];
    vector *out = &c->states[index].value;
    c->memory = &c->states[index].memory;
    out->type = plan->type;
    if (plan->given)
        return (out->cells = gp_column_read(plan->given, chunk, c->memory, error));
    gp_cell *cells = per_row(c, sizeof *cells);
    if (!(out->cells = cells))
        return gp_fail_memory(error);
    gp_cell constant = form->text ? (gp_cell){.text = form->text} : (gp_cell){form->number};
    for (int i = 0; !form->operands && i < c->rows; i++)
        cells[i] = constant;
    if (form->operands)
        (form->kind == GP_FORM_WHERE ? choose : operate)(c, form, cells, out);
    for (int i = 0; i < form->operands; i++) {
        form_state *operand = &c->states[form->in[i]];
        if (c->work->plans[form->in[i]].last_user == index && !operand->is_held)
            gp_region_free(&operand->memory);
    }
    return !c->failed || gp_fail_memory(error);
}

static bool refuse_text(const gp_formula *formula, fault what, gp_error *error) {
    gp_phrase cell = gp_shown(what.text);
    if (what.form->kind != GP_FORM_NAME)
        return gp_fail(error, GP_INVALID, "in '%s': the text '%s' is no number",
                       gp_shown(formula->text).text, cell.text);
    gp_phrase name = gp_shown(what.form->text);
    const char *tick = gp_is_name(what.form->text) ? "" : "`";
    gp_phrase quoted = {""};
    for (const char *at = cell.text; *at; at++)
        gp_phrase_add(&quoted, "%c%s", *at, *at == '\'' ? "'" : "");
    return gp_fail(
        error, GP_INVALID,
        "in '%s': the column '%s' has the cell '%s', which is no number%s. Text can be "
        "compared only with == and !=. If it should be a number, mend or empty the cell, "
        "or leave such rows out with a `filter_rows` where %s%s%s != '%s'",
        gp_shown(formula->text).text, name.text, cell.text,
        strchr(what.text, ',') ? " (a decimal takes a point)" : "", tick, name.text, tick,
        quoted.text);
}

/* Processors differ in the NaNs that they make, and an empty cell's must not pass through. */
static bool store_result(computer *c, int chunk, gp_error *error) {
    const gp_form_work *work = c->work;
    vector result = c->states[work->root].value;
    gp_cell *cells = work->type == GP_COLUMN_NUMBER ? per_row(c, sizeof *cells) : NULL;
    if (cells)
        result = as_numbers(c, work->root);
    if (c->failed || !result.cells)
        return gp_fail_memory(error);
    for (int i = 0; result.faults && i < c->rows; i++)
        if (result.faults[i].text)
            return refuse_text(work->formula, result.faults[i], error);
    for (int i = 0; cells && i < c->rows; i++)
        cells[i].number = isnan(result.cells[i].number) ? NAN : result.cells[i].number;
    return gp_cells_put(work->store, work->type, cells ? cells : result.cells, c->rows,
                        &work->blobs[chunk], error);
}

bool gp_forms_compute(void *context, int64_t chunk, gp_error *error) {
    const gp_form_work *work = context;
    computer c = {work, work->chunks.rows[chunk], calloc((size_t)work->root + 1, sizeof *c.states)};
    if (!c.states)
        return gp_fail_memory(error);
    bool ok = true;
    for (int f = 0; ok && f <= work->root; f++)
        ok = !work->plans[f].last_user || compute_form(&c, f, (int)chunk, error);
    ok = ok && store_result(&c, (int)chunk, error);
    for (int f = 0; f <= work->root; f++)
        gp_region_free(&c.states[f].memory);
    free(c.states);
    return ok;
}
