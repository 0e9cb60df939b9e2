#include "nodes/tables.h"

#include <math.h>

typedef struct {
    gp_port in;
    gp_formula where;
} filter_params;

static const gp_param params[] = {
    GP_PARAM_IN(filter_params, "The table."),
    {.name = "where",
     .kind = GP_PARAM_FORMULA,
     .offset = offsetof(filter_params, where),
     .help = "What a row must satisfy."},
    {0},
};

typedef struct {
    gp_table_store *store;
    const gp_column_data *verdicts;
    gp_row_choice *choices;
} chooser;

static bool choose_rows(void *context, int64_t chunk, gp_error *error) {
    const chooser *c = context;
    gp_region scratch = {0};
    const gp_cell *verdicts = gp_column_read(c->verdicts, (int)chunk, &scratch, error);
    gp_row_choice *choice = &c->choices[chunk];
    int32_t rows[GP_CHUNK_ROWS], count = 0;
    for (int32_t i = 0; verdicts && i < c->verdicts->chunks.rows[chunk]; i++) {
        rows[count] = i;
        count += fabs(verdicts[i].number) > 0;
    }
    gp_region_free(&scratch);
    *choice = (gp_row_choice){(int32_t)chunk, count};
    return verdicts &&
           gp_blob_put(c->store, rows, (size_t)count * sizeof *rows, &choice->rows, error);
}

static const gp_table *filter_run(gp_table_call *call) {
    const filter_params *p = call->params;
    const gp_table *in = call->in[0];
    gp_formula_setting setting = {call, "where", in, .wants_numbers = true};
    chooser c = {call->store, gp_formula_evaluate(&setting, &p->where)};
    if (!c.verdicts ||
        !(c.choices = GP_STORED(call->store, gp_row_choice, in->chunks.count, call->error)) ||
        !gp_pool_for(call->pool, in->chunks.count, choose_rows, &c, call->error))
        return NULL;
    return gp_table_choose(call->store, in, c.choices, in->chunks.count, call->error);
}

const gp_node_type gp_node_filter_rows = {
    .name = "filter_rows",
    .group = GP_GROUP_TABLES,
    .summary = "Keep the rows that satisfy a condition.",
    .rules = "A row stays if `where` is neither 0 nor NaN. Rows keep their order. To compare with "
             "an aggregate, `derive` a column of it first.",
    .equivalent = "pandas.DataFrame.query",
    .example = "{op: filter_rows, in: rows, where: area >= 20}",
    .params = params,
    .params_size = sizeof(filter_params),
    .table = &(const struct gp_table_op){.run = filter_run},
};
