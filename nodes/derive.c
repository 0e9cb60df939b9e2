#include "nodes/tables.h"

#include <stdlib.h>

typedef struct {
    gp_port in;
    gp_formulas columns;
    gp_names by;
} derive_params;

static const gp_param params[] = {
    GP_PARAM_IN(derive_params, "The table."),
    {.name = "columns",
     .kind = GP_PARAM_FORMULAS,
     .offset = offsetof(derive_params, columns),
     .help = "The columns to add or replace."},
    {.name = "by",
     .kind = GP_PARAM_NAMES,
     .offset = offsetof(derive_params, by),
     .optional = true,
     .help = "The wildcards and columns that make a group. `[]` is one group."},
    {0},
};

static void derive_scope(const void *raw, const gp_wildcards *wildcards, const gp_node_scope *nodes,
                         gp_node_scope *scope) {
    (void)nodes;
    const derive_params *p = raw;
    if (p->by.given)
        gp_scope_group(scope, wildcards, &p->by);
    gp_scope_replace(scope, wildcards, &p->columns);
}

static const gp_row_groups *find_groups(gp_table_call *call, const gp_names *by) {
    gp_keys keys = gp_table_keys(call, "by", by);
    gp_row_groups *groups =
        keys.at ? gp_row_groups_new(call->store, call->in[0], keys, call->error) : NULL;
    if (!groups || !gp_row_groups_fill(groups, call->error))
        return NULL;
    if (call->scope.is_pooled)
        gp_warn_of_groups(call, groups);
    return groups;
}

static const gp_table *derive_run(gp_table_call *call) {
    const derive_params *p = call->params;
    const gp_table *in = call->in[0];
    gp_table *out = gp_table_new(call->store, in, in->schema.count + p->columns.count, call->error);
    gp_formula_setting setting = {call, "columns", out};
    if (!out || (p->by.given && !(setting.groups = find_groups(call, &p->by))))
        return NULL;
    gp_table_add_all(out, in);
    for (const gp_formula *f = p->columns.at; f < p->columns.at + p->columns.count; f++) {
        const gp_column_data *data = gp_formula_evaluate(&setting, f);
        if (!data)
            return NULL;
        gp_column column = gp_formula_column(f, out);
        int replaced = gp_table_find(out, f->name);
        if (replaced >= 0)
            column.axis_size = -abs(out->schema.columns[replaced].axis_size);
        if (replaced < 0)
            gp_table_add(out, column, data);
        else
            gp_table_set(out, replaced, column, data);
    }
    return out;
}

const gp_node_type gp_node_derive = {
    .name = "derive",
    .group = GP_GROUP_TABLES,
    .summary = "Add columns that are computed from others.",
    .rules =
        "Columns are made in the order written, and each may use those before it. Rows keep "
        "their order. Aggregates need `by`, and work within each group, as does `previous(x)`: "
        "the value in the group's row before, or NaN. Data sets that `by` does not tell apart "
        "are [pooled](tables.md#pooling).",
    .equivalent = "pandas.DataFrame.assign, transform",
    .example = "{op: derive, in: rows, by: [t], columns: {share: area / sum(area)}}",
    .params = params,
    .params_size = sizeof(derive_params),
    .table = &(const struct gp_table_op){derive_scope, derive_run},
};
