/* A formula's column. */
#ifndef GP_TABLE_EVALUATE_H
#define GP_TABLE_EVALUATE_H

#include "engine/table/op.h"

typedef struct {
    gp_table_call *call;
    const char *param;           /* that has the formula */
    const gp_table *table;       /* whose columns it names; messages give it the first port's id */
    const gp_row_groups *groups; /* of that table's rows; NULL if it may have no aggregates */
    /* NULL, or a table with a row for each group, in `order`. The result is then a column of that
     * one, as are the names outside aggregates. */
    const gp_table *summary;
    const int32_t *order;
    bool wants_numbers;
} gp_formula_setting;

/* NULL after setting the call's error. */
const gp_column_data *gp_formula_evaluate(const gp_formula_setting *setting,
                                          const gp_formula *formula);

/* --- Between evaluate.c and forms.c, which does the arithmetic of one chunk. */

/* What is known of a form before any row is seen. */
typedef struct {
    const gp_column_data *given; /* its cells, if it is a name or an aggregate */
    gp_column_type type;
    int last_user; /* the last form that needs it; 0 if it is not needed now */
} gp_form_plan;

typedef struct {
    const gp_formula *formula;
    const gp_form_plan *plans;
    int root;
    gp_column_type type; /* of the result */
    gp_chunks chunks;
    gp_table_store *store;
    gp_blob *blobs;
} gp_form_work;

/* A gp_task over the chunks of a gp_form_work. */
bool gp_forms_compute(void *work, int64_t chunk, gp_error *error);

#endif
