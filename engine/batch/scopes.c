#include "engine/batch/scopes.h"

#include "engine/table/cell.h"
#include "engine/table/op.h"

#include <stdlib.h>

static bool is_table_node(const gp_node *node) {
    return node->type->table && node->type->role != GP_NODE_SAVES;
}

static bool loads_table(const gp_node *node) {
    return node->type->role == GP_NODE_LOADS &&
           gp_path_names_a_table(gp_load_request_of(node->params).path);
}

static void find_scope(gp_batch *batch, const gp_node *node, gp_node_scope *scope) {
    gp_node_scope *scopes = batch->scopes.nodes;
    scope->has_images = !node->type->table && !loads_table(node);
    for (const int *in = node->inputs; in < node->inputs + node->input_count; in++) {
        scope->depends |= scopes[*in].depends;
        scope->columns |= scopes[*in].columns;
        scope->is_pooled |= scopes[*in].is_pooled && node->type->table;
        scope->is_mixed |= scopes[*in].is_mixed && node->type->table;
        scope->has_images |= scopes[*in].has_images;
    }
    if (!node->type->table)
        scope->columns = scope->depends;
    else if (node->type->table->scope)
        node->type->table->scope(node->params, &batch->scopes.wildcards, scopes, scope);
}

bool gp_batch_find_scopes(gp_batch *batch, gp_error *error) {
    const gp_graph *graph = batch->graph;
    gp_node_scope *scopes = GP_NEW(&batch->region, gp_node_scope, graph->node_count);
    if (!(batch->scopes.nodes = scopes))
        return gp_fail_memory(error);
    for (const gp_batch_source *s = batch->sources; s < batch->sources + batch->source_count; s++)
        scopes[s->node].depends =
            s->pattern.wildcards | (s->series_wildcard < 0 ? 0 : 1U << s->series_wildcard);
    for (int n = 0; n < graph->node_count && graph->nodes[n].used; n++)
        find_scope(batch, &graph->nodes[n], &scopes[n]);
    return true;
}

static bool tells_all_apart(const gp_batch *batch, const int *firsts) {
    for (int d = 0; d < batch->dataset_count; d++)
        if (firsts[d] != d)
            return false;
    return true;
}

static gp_timing timing_of(const gp_batch *batch, const gp_batch_target *target) {
    const gp_node *node = &batch->graph->nodes[target->node];
    const gp_node_scope *scope = &batch->scopes.nodes[target->node];
    unsigned in_path = target->pattern.wildcards;
    if (batch->graph->without_saves && batch->scopes.wildcards.count)
        return GP_AT_END;
    if (target->dump || !batch->scopes.wildcards.count)
        return scope->is_pooled ? GP_AT_END : GP_WITH_DATA_SET;
    gp_save_request request = gp_save_request_of(node->params);
    if (!gp_format_for_saving(request.path, &(gp_error){0})->holds_tables ||
        (in_path && !scope->is_pooled && !(scope->depends & ~in_path)))
        return GP_WITH_DATA_SET;
    const gp_node *input = &batch->graph->nodes[node->inputs[0]];
    if (is_table_node(input) || loads_table(input) || request.picks_columns)
        return GP_AT_END;
    return in_path && tells_all_apart(batch, target->firsts) ? GP_WITH_DATA_SET : GP_AS_IT_IS;
}

static bool time_target(gp_batch *batch, gp_batch_target *target, gp_error *error) {
    gp_node_scope *scope = &batch->scopes.nodes[target->node];
    unsigned in_path = target->pattern.wildcards;
    if (!(target->firsts = gp_batch_firsts(batch, in_path, error)))
        return false;
    target->timing = timing_of(batch, target);
    bool is_at_end = target->timing == GP_AT_END;
    scope->is_at_end |= is_at_end;
    scope->is_per_data_set |= !is_at_end;
    scope->needs_all_columns |=
        is_at_end && (target->dump ||
                      !gp_save_request_of(batch->graph->nodes[target->node].params).picks_columns);
    if (!target->dump)
        scope->unsaved = is_at_end ? in_path : UINT32_MAX;
    unsigned lost = is_at_end ? in_path & scope->depends & ~scope->columns : 0;
    if (!lost)
        return true;
    const char *name = batch->scopes.wildcards.names[__builtin_ctz(lost)];
    gp_fail(error, GP_INVALID,
            "the table no longer tells {%s} apart; take it out of the path, or keep it in 'by'",
            name);
    return gp_graph_locate(batch->graph, target->node, "path", error);
}

/* A table node runs at the end if data sets cannot make its table, or make it in another order, or
 * would all make the same from the same files. */
static void pass_needs_on(const gp_node *node, gp_node_scope *scopes, gp_node_scope *scope) {
    bool runs_at_end =
        scope->is_pooled || scope->is_mixed || (!scope->depends && !scope->has_images);
    scope->is_gathered = scope->is_at_end && !runs_at_end && node->type->role != GP_NODE_SAVES;
    scope->is_per_data_set |= scope->is_gathered;
    bool passes_end = scope->is_at_end && !scope->is_gathered;
    for (const int *in = node->inputs; in < node->inputs + node->input_count; in++) {
        scopes[*in].is_per_data_set |= scope->is_per_data_set;
        scopes[*in].is_at_end |= passes_end;
        scopes[*in].needs_all_columns |=
            passes_end && scope->needs_all_columns && !node->type->table->keeps_only_named;
    }
}

static bool note_formula(gp_batch *batch, const gp_formula *formula) {
    for (const gp_form *form = formula->forms; form < formula->forms + formula->count; form++)
        if (form->kind == GP_FORM_NAME &&
            !gp_paths_add(&batch->named_at_end, form->text, &batch->region))
            return false;
    return true;
}

static bool note_names(gp_batch *batch, const gp_param *param, const void *field) {
    const gp_formulas *formulas = field;
    const gp_names *names = field;
    bool ok = param->kind != GP_PARAM_FORMULA || note_formula(batch, field);
    for (int i = 0; ok && param->kind == GP_PARAM_FORMULAS && i < formulas->count; i++)
        ok = note_formula(batch, &formulas->at[i]);
    bool has_names = param->kind == GP_PARAM_NAMES || param->kind == GP_PARAM_PAIRS;
    for (int i = 0; ok && has_names && i < names->count; i++)
        ok = gp_paths_add(&batch->named_at_end, names->at[i], &batch->region) &&
             gp_paths_add(&batch->named_at_end, names->partners[i], &batch->region);
    return ok;
}

bool gp_batch_find_timing(gp_batch *batch, gp_error *error) {
    gp_node_scope *scopes = batch->scopes.nodes;
    for (int t = 0; t < batch->target_count; t++)
        if (!time_target(batch, &batch->targets[t], error))
            return false;
    for (int n = batch->graph->node_count - 1; n >= 0; n--) {
        const gp_node *node = &batch->graph->nodes[n];
        pass_needs_on(node, scopes, &scopes[n]);
        for (const gp_param *p = node->type->params;
             scopes[n].is_at_end && !scopes[n].is_gathered && p->name; p++)
            if (!note_names(batch, p, (const char *)node->params + p->offset))
                return gp_fail_memory(error);
    }
    return true;
}

static int by_value(const void *left, const void *right) {
    return gp_cell_compare(GP_COLUMN_TEXT, *(const gp_cell *)left, *(const gp_cell *)right);
}

bool gp_batch_check_spellings(gp_batch *batch, const gp_log *log, gp_error *error) {
    bool has_tables = false;
    for (int n = 0; n < batch->graph->node_count; n++)
        has_tables |= batch->graph->nodes[n].used && is_table_node(&batch->graph->nodes[n]);
    gp_cell *values = GP_NEW(&batch->region, gp_cell, batch->dataset_count);
    for (int w = 0; values && has_tables && w < batch->scopes.wildcards.count; w++) {
        for (int d = 0; d < batch->dataset_count; d++)
            values[d].text = batch->datasets[d].values[w];
        qsort(values, (size_t)batch->dataset_count, sizeof *values, by_value);
        int d = 1;
        while (d < batch->dataset_count && (by_value(&values[d - 1], &values[d]) ||
                                            !strcmp(values[d - 1].text, values[d].text)))
            d++;
        if (d < batch->dataset_count)
            gp_log_say(
                log, GP_LOG_WARNING,
                "%s: {%s} is '%s' for some files and '%s' for others, which tables take for equal; "
                "rename the files if they are not",
                batch->graph->path, batch->scopes.wildcards.names[w], values[d - 1].text,
                values[d].text);
    }
    return values || gp_fail_memory(error);
}

/* Whether a column could have `later_name` after a join, which may put a node's id and `_` before
 * it. */
static bool may_become(const char *name, const char *later_name) {
    size_t length = strlen(name), later_length = strlen(later_name);
    const char *end = later_name + later_length - GP_MIN(length, later_length);
    return strcmp(end, name) == 0 && (end == later_name || end[-1] == '_');
}

bool gp_batch_needs_column(const gp_batch *batch, int node, const gp_column *column) {
    bool is_needed = batch->scopes.nodes[node].needs_all_columns ||
                     gp_wildcard_bit(&batch->scopes.wildcards, column->name) ||
                     gp_column_axis(column->name) != GP_AXES || strcmp(column->name, "label") == 0;
    for (int i = 0; !is_needed && i < batch->named_at_end.count; i++)
        is_needed = may_become(column->name, batch->named_at_end.at[i]);
    return is_needed;
}
