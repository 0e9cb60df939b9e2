/* What the table nodes share. */
#ifndef GP_NODES_TABLES_H
#define GP_NODES_TABLES_H

#include "engine/table/evaluate.h"
#include "nodes/common.h"

#define GP_GROUP_TABLES "Tables"

/* Takes the wildcards whose columns these formulas replace from those that the table has. */
static inline void gp_scope_replace(gp_node_scope *scope, const gp_wildcards *wildcards,
                                    const gp_formulas *formulas) {
    for (int i = 0; i < formulas->count; i++)
        scope->columns &= ~gp_wildcard_bit(wildcards, formulas->at[i].name);
}

/* The formula's column. A copy of a column of labels is still numbered by the same node. */
static inline gp_column gp_formula_column(const gp_formula *formula, const gp_table *table) {
    bool is_copy = formula->count == 1 && formula->forms[0].kind == GP_FORM_NAME;
    int from = is_copy ? gp_table_find(table, formula->forms[0].text) : -1;
    gp_column copied = from < 0 ? (gp_column){0} : table->schema.columns[from];
    return (gp_column){formula->name, .numbering = copied.numbering,
                       .numbered_within = copied.numbered_within};
}

#endif
