#include "engine/table/cell.h"
#include "nodes/tables.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    gp_port in;
    gp_formulas columns;
    gp_names by;
} summarize_params;

static const gp_param params[] = {
    GP_PARAM_IN(summarize_params, "The table."),
    {.name = "columns",
     .kind = GP_PARAM_FORMULAS,
     .offset = offsetof(summarize_params, columns),
     .help = "What to give for each group, as expressions over aggregates."},
    {.name = "by",
     .kind = GP_PARAM_NAMES,
     .offset = offsetof(summarize_params, by),
     .optional = true,
     .help = "The wildcards and columns that make a group. `[]` is one group. Default: every "
             "wildcard, and those of `t`, `c` and `z` whose size is over 1."},
    {0},
};

static void summarize_scope(const void *raw, const gp_wildcards *wildcards,
                            const gp_node_scope *nodes, gp_node_scope *scope) {
    (void)nodes;
    const summarize_params *p = raw;
    unsigned left = scope->columns = gp_scope_group(scope, wildcards, &p->by);
    for (int i = 0; i < p->by.count && left; i++) {
        scope->is_mixed |= gp_wildcard_bit(wildcards, p->by.at[i]) != (left & -left);
        left &= left - 1;
    }
}

static gp_keys default_keys(gp_table_call *call) {
    static const char *const axes[] = {"t", "c", "z"};
    const gp_table *in = call->in[0];
    int *at = GP_STORED(call->store, int, call->wildcards->count + 3, call->error), count = 0;
    for (int w = 0; at && w < call->wildcards->count; w++) {
        at[count] = gp_table_find(in, gp_wildcard_column(call->wildcards, w));
        count += at[count] >= 0 && call->scope.columns >> w & 1U;
    }
    for (int i = 0; at && i < 3; i++) {
        at[count] = gp_table_find(in, axes[i]);
        count += at[count] >= 0 && abs(in->schema.columns[at[count]].axis_size) > 1;
    }
    return (gp_keys){at, count};
}

/* Goes through the origin's values of the keys from `key` on. */
static bool expect_groups(gp_row_groups *groups, const gp_origin *origin, int key, gp_cell *cells,
                          gp_error *error) {
    if (key == groups->keys.count)
        return gp_row_groups_expect(groups, cells, error);
    const gp_column *column = &groups->table->schema.columns[groups->keys.at[key]];
    if (column->wildcard) {
        cells[key].text = origin->values[column->wildcard - 1];
        return !cells[key].text || expect_groups(groups, origin, key + 1, cells, error);
    }
    bool ok = true;
    for (int32_t i = 0; ok && i < origin->shape.size[gp_column_axis(column->name)]; i++) {
        cells[key].number = i;
        ok = expect_groups(groups, origin, key + 1, cells, error);
    }
    return ok;
}

/* Where the keys are only wildcards and axes, the groups are known without any row. */
static bool expect_empty_groups(gp_row_groups *groups, gp_error *error) {
    const gp_table *table = groups->table;
    gp_cell cells[GP_MOST_WILDCARDS + GP_AXES];
    for (int k = 0; k < groups->keys.count; k++) {
        const gp_column *column = &table->schema.columns[groups->keys.at[k]];
        if (column->wildcard ? column->type != GP_COLUMN_TEXT : column->axis_size <= 0)
            return true;
    }
    for (const gp_origin *o = table->origins; o < table->origins + table->origin_count; o++)
        if (!o->failed && !expect_groups(groups, o, 0, cells, error))
            return false;
    return true;
}

static int by_keys(const void *left, const void *right, void *context) {
    const gp_row_groups *groups = context;
    const gp_cell *a = groups->at[*(const int32_t *)left].cells;
    const gp_cell *b = groups->at[*(const int32_t *)right].cells;
    int order = 0;
    for (int k = 0; !order && k < groups->keys.count; k++)
        order = gp_cell_compare(groups->table->schema.columns[groups->keys.at[k]].type, a[k], b[k]);
    return order;
}

/* A row for each group, with its keys. */
static gp_table *start_summary(gp_table_call *call, const gp_row_groups *groups, int32_t *order) {
    const summarize_params *p = call->params;
    int chunk_count = GP_CEIL_DIV(groups->count, GP_CHUNK_ROWS);
    gp_table *out =
        gp_table_new(call->store, call->in[0], groups->keys.count + p->columns.count, call->error);
    int32_t *rows = GP_STORED(call->store, int32_t, chunk_count, call->error);
    gp_cell *cells = GP_STORED(call->store, gp_cell, groups->count, call->error);
    if (!out || !rows || !cells)
        return NULL;
    out->chunks = (gp_chunks){rows, chunk_count};
    for (int32_t g = 0; g < groups->count; g++) {
        order[g] = g;
        rows[g / GP_CHUNK_ROWS]++;
    }
    qsort_r(order, (size_t)groups->count, sizeof *order, by_keys, (void *)groups);
    for (int k = 0; k < groups->keys.count; k++) {
        gp_column column = groups->table->schema.columns[groups->keys.at[k]];
        for (int32_t g = 0; g < groups->count; g++)
            cells[g] = groups->at[order[g]].cells[k];
        const gp_column_data *data =
            gp_column_of_cells(call->store, column.type, out->chunks, cells, call->error);
        if (!data)
            return NULL;
        gp_table_add(out, column, data);
    }
    return out;
}

static const gp_table *summarize_run(gp_table_call *call) {
    const summarize_params *p = call->params;
    gp_keys keys = p->by.given ? gp_table_keys(call, "by", &p->by) : default_keys(call);
    gp_row_groups *groups =
        keys.at ? gp_row_groups_new(call->store, call->in[0], keys, call->error) : NULL;
    if (!groups || !expect_empty_groups(groups, call->error) ||
        !gp_row_groups_fill(groups, call->error))
        return NULL;
    gp_warn_of_groups(call, groups);
    int32_t *order = GP_STORED(call->store, int32_t, groups->count, call->error);
    gp_table *out = order ? start_summary(call, groups, order) : NULL;
    gp_formula_setting setting = {call, "columns", call->in[0], groups, out, order};
    for (const gp_formula *f = p->columns.at; out && f < p->columns.at + p->columns.count; f++) {
        if (gp_table_find(out, f->name) >= 0)
            return gp_table_reject(call, "columns",
                                   "'%s' is a key of the groups; give the new column another name",
                                   f->name);
        const gp_column_data *data = gp_formula_evaluate(&setting, f);
        if (!data)
            return NULL;
        gp_table_add(out, gp_formula_column(f, out), data);
    }
    return out;
}

const gp_node_type gp_node_summarize = {
    .name = "summarize",
    .group = GP_GROUP_TABLES,
    .summary = "Make a row for each group of rows.",
    .rules = "Gives the keys and then `columns`, in natural order of the keys. Inside an aggregate "
             "a name is the input's column; outside, it is a key or an earlier column of the "
             "summary. If `by` has only wildcards, `t`, `c` and `z`, a data set or plane with no "
             "rows still has its group. A failed data set is never a zero: a warning names the "
             "groups that lack it, and one that lacks all has no row. Data sets that `by` does not "
             "tell apart are [pooled](tables.md#pooling).",
    .equivalent = "pandas.DataFrame.groupby, agg",
    .example = "{op: summarize, in: rows, columns: {cells: count(), size: median(area)}}",
    .params = params,
    .params_size = sizeof(summarize_params),
    .table = &(const struct gp_table_op){summarize_scope, summarize_run, true},
};
