/* Binds a formula's names, and works out its aggregates from the inside out. */
#include "engine/table/evaluate.h"

#include "engine/base/words.h"
#include "engine/table/aggregate.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    const gp_formula_setting *setting;
    const gp_formula *formula;
    gp_table_call *call;
} evaluation;

/* How a form is wanted. */
typedef struct {
    bool by_group; /* with a row for each group, and not for each of the table's */
    bool as_numbers;
} demand;

static const gp_column_data *evaluate(const evaluation *e, int root, demand how);

static const gp_column_data *find_name(const evaluation *e, const char *name, bool by_group) {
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
                               "%s() looks at other rows, which takes a `derive` with 'by'; "
                               "`by: []` is all rows of the whole batch",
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
            plan->given = form->kind == GP_FORM_NAME ? find_name(e, form->text, by_group)
                                                     : over_groups(e, form, by_group);
            if (!plan->given)
                return false;
            plan->type = plan->given->type;
        } else if (form->kind == GP_FORM_TEXT ||
                   (form->kind == GP_FORM_WHERE && (plans[form->in[1]].type == GP_COLUMN_TEXT ||
                                                    plans[form->in[2]].type == GP_COLUMN_TEXT))) {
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

const gp_column_data *gp_formula_evaluate(const gp_formula_setting *setting,
                                          const gp_formula *formula) {
    evaluation e = {setting, formula, setting->call};
    const gp_column_data *column = evaluate(
        &e, formula->count - 1, (demand){setting->summary != NULL, setting->wants_numbers});
    if (column && formula->lost_quotes && formula->forms[0].kind == GP_FORM_NAME &&
        setting->call->is_check && formula->text[0] != '`')
        gp_log_say(setting->call->log, GP_LOG_WARNING,
                   "YAML takes the quotes of '%s' away, so it is the column; for text write "
                   "\"'%s'\", and for the column no quotes",
                   formula->forms[0].text, formula->forms[0].text);
    return column;
}
