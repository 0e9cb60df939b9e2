/* Binds a formula's names, and works out its aggregates from the inside out. */
#include "engine/table/evaluate.h"

#include "engine/base/words.h"
#include "engine/table/aggregate.h"
#include "engine/table/cell.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    const gp_formula_setting *setting;
    const gp_formula *formula;
    gp_table_call *call;
} evaluation;

/* What the column that a part of a formula gives must be like. */
typedef struct {
    bool by_group; /* with a row for each group, and not for each of the table's */
    bool as_numbers;
} demand;

static const gp_column_data *evaluate(const evaluation *e, int root, demand how);

/* Whether the form is the right side of == or !=, or a choice of `where`. */
static bool may_be_text(const gp_formula *formula, int index) {
    for (const gp_form *f = formula->forms + index; f < formula->forms + formula->count; f++)
        if (((f->kind == GP_FORM_EQUAL || f->kind == GP_FORM_UNEQUAL) && f->in[1] == index) ||
            (f->kind == GP_FORM_WHERE && (f->in[1] == index || f->in[2] == index)))
            return true;
    return false;
}

static const gp_column_data *find_name(const evaluation *e, int index, bool by_group) {
    const char *name = e->formula->forms[index].text;
    const gp_formula_setting *s = e->setting;
    int column = by_group ? gp_table_find(s->summary, name) : -1;
    if (column >= 0)
        return s->summary->data[column];
    column = gp_table_column(e->call, s->param, e->call->ports[0].id, s->table, name);
    gp_phrase shown = gp_shown(name);
    if (column >= 0 && by_group)
        return gp_table_reject(
            e->call, s->param,
            "'%s' has a value for each row of a group; take an aggregate such as "
            "mean(%s) or first(%s), or add it to 'by'",
            shown.text, shown.text, shown.text);
    if (column >= 0)
        return s->table->data[column];
    if (e->formula->lost_quotes)
        gp_error_prefix(e->call->error,
                        "YAML takes the quotes of '%s' away, so for text write \"'%s'\". ",
                        shown.text, shown.text);
    else if (may_be_text(e->formula, index))
        gp_error_prefix(e->call->error, "for text or NaN, write '%s' in single quotes. ",
                        shown.text);
    return NULL;
}

static const gp_column_data *in_summary_order(const evaluation *e, gp_column_type type,
                                              const gp_cell *by_group) {
    const gp_formula_setting *s = e->setting;
    gp_cell *cells = calloc((size_t)s->groups->count + 1, sizeof *cells);
    if (!cells) {
        gp_fail_memory(e->call->error);
        return NULL;
    }
    for (int32_t i = 0; i < s->groups->count; i++)
        cells[i] = by_group[s->order[i]];
    const gp_column_data *column =
        gp_column_of_cells(e->call->store, type, s->summary->chunks, cells, e->call->error);
    free(cells);
    return column;
}

static const gp_column_data *over_groups(const evaluation *e, const gp_form *form, bool by_group) {
    const gp_formula_setting *s = e->setting;
    if (!s->groups)
        return gp_table_reject(e->call, s->param,
                               "%s() looks at other rows, which takes a `derive` with 'by': a list "
                               "of the wildcards and columns that make a group, such as [well, "
                               "site] for each image, or [] for all rows of the whole batch",
                               form->text);
    if (by_group && form->kind == GP_FORM_PREVIOUS)
        return gp_table_reject(
            e->call, s->param,
            "previous() has a value for each row; put it inside an aggregate, or "
            "in a `derive` after this node");
    bool keeps_type =
        form->kind == GP_FORM_PREVIOUS || form->kind == GP_FORM_FIRST || form->kind == GP_FORM_LAST;
    demand how = {.as_numbers = !keeps_type && form->kind != GP_FORM_COUNT};
    const gp_column_data *values = form->operands ? evaluate(e, form->in[0], how) : NULL;
    if (form->operands && !values)
        return NULL;
    if (values && form->kind == GP_FORM_PREVIOUS)
        return gp_previous(e->call, s->groups, values);
    const gp_cell *cells = gp_aggregate(e->call, form, s->groups, values);
    gp_column_type type = values && keeps_type ? values->type : GP_COLUMN_NUMBER;
    if (!cells)
        return NULL;
    return by_group ? in_summary_order(e, type, cells)
                    : gp_column_among(e->call->store, type, s->table->chunks, s->groups->places,
                                      cells, e->call->error);
}

static bool spells_number(const gp_form *form) {
    double number;
    return form->kind == GP_FORM_TEXT && gp_text_number(form->text, &number);
}

/* A choice between a number and text such as 'NaN' is one between numbers. */
static bool chooses_text(const gp_form *forms, const gp_form_plan *plans, const gp_form *where) {
    int a = where->in[1], b = where->in[2];
    if (plans[a].type == plans[b].type)
        return plans[a].type == GP_COLUMN_TEXT;
    return !spells_number(&forms[a]) && !spells_number(&forms[b]);
}

static bool plan_forms(const evaluation *e, int root, bool by_group, gp_form_plan *plans) {
    const gp_form *forms = e->formula->forms;
    plans[root].last_user = root + 1;
    for (int f = root; f >= 0; f--)
        for (int i = 0;
             plans[f].last_user && !gp_form_needs_group(&forms[f]) && i < forms[f].operands; i++)
            plans[forms[f].in[i]].last_user = GP_MAX(plans[forms[f].in[i]].last_user, f);
    for (int f = 0; f <= root; f++) {
        const gp_form *form = &forms[f];
        gp_form_plan *plan = &plans[f];
        if (plan->last_user && (form->kind == GP_FORM_NAME || gp_form_needs_group(form))) {
            plan->given = form->kind == GP_FORM_NAME ? find_name(e, f, by_group)
                                                     : over_groups(e, form, by_group);
            if (!plan->given)
                return false;
            plan->type = plan->given->type;
        } else if (form->kind == GP_FORM_TEXT ||
                   (form->kind == GP_FORM_WHERE && chooses_text(forms, plans, form))) {
            plan->type = GP_COLUMN_TEXT;
        }
    }
    return true;
}

static const gp_column_data *compute(const evaluation *e, int root, demand how,
                                     const gp_form_plan *plans) {
    gp_table_call *call = e->call;
    gp_form_work work = {.formula = e->formula,
                         .plans = plans,
                         .root = root,
                         .type = how.as_numbers ? GP_COLUMN_NUMBER : plans[root].type,
                         .chunks = (how.by_group ? e->setting->summary : e->setting->table)->chunks,
                         .store = call->store};
    if (plans[root].given && plans[root].type == work.type)
        return plans[root].given;
    const gp_column_data *column =
        gp_column_new(call->store, work.type, work.chunks, &work.blobs, call->error);
    call->param = e->setting->param;
    return column &&
                   gp_pool_for(call->pool, work.chunks.count, gp_forms_compute, &work, call->error)
               ? column
               : NULL;
}

static const gp_column_data *evaluate(const evaluation *e, int root, demand how) {
    gp_form_plan *plans = calloc((size_t)root + 1, sizeof *plans);
    bool ok = plans ? plan_forms(e, root, how.by_group, plans) : gp_fail_memory(e->call->error);
    const gp_column_data *column = ok ? compute(e, root, how, plans) : NULL;
    free(plans);
    return column;
}

static void warn_of_empty_text(const gp_formula *formula, const gp_log *log) {
    for (const gp_form *f = formula->forms; f < formula->forms + formula->count; f++)
        for (int i = 0; (f->kind == GP_FORM_EQUAL || f->kind == GP_FORM_UNEQUAL) && i < 2; i++) {
            const gp_form *side = &formula->forms[f->in[i]];
            if (side->kind == GP_FORM_TEXT &&
                gp_cell_is_missing(GP_COLUMN_TEXT, (gp_cell){.text = side->text}))
                gp_log_say(log, GP_LOG_WARNING,
                           "a comparison with '%s' is undecided in every row; write %smissing(x)",
                           side->text, f->kind == GP_FORM_EQUAL ? "" : "not ");
        }
}

const gp_column_data *gp_formula_evaluate(const gp_formula_setting *setting,
                                          const gp_formula *formula) {
    evaluation e = {setting, formula, setting->call};
    const gp_column_data *column = evaluate(
        &e, formula->count - 1, (demand){setting->summary != NULL, setting->wants_numbers});
    if (column && setting->call->is_check)
        warn_of_empty_text(formula, setting->call->log);
    if (column && formula->lost_quotes && formula->forms[0].kind == GP_FORM_NAME &&
        setting->call->is_check && formula->text[0] != '`')
        gp_log_say(setting->call->log, GP_LOG_WARNING,
                   "YAML takes the quotes of '%s' away, so it is the column; for text write "
                   "\"'%s'\", and for the column no quotes",
                   formula->forms[0].text, formula->forms[0].text);
    return column;
}
