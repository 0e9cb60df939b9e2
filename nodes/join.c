#include "nodes/tables.h"

#include <string.h>
#include <strings.h>

typedef struct {
    gp_ports in;
    gp_names by;
} join_params;

static const gp_param params[] = {
    {.name = "in",
     .kind = GP_PARAM_INPUTS,
     .offset = offsetof(join_params, in),
     .help = "Two or more tables. The first gives the rows."},
    {.name = "by",
     .kind = GP_PARAM_PAIRS,
     .offset = offsetof(join_params, by),
     .optional = true,
     .help =
         "Further keys, or a map from the first table's names to the others'. Default: `label`, "
         "if both have it."},
    {0},
};

static const char *join_check(const void *raw, gp_error *error) {
    if (((const join_params *)raw)->in.count > 1)
        return NULL;
    gp_fail(error, GP_INVALID, "'in' needs two or more tables, as in [wells, layout]");
    return "in";
}

static void join_scope(const void *raw, const gp_wildcards *wildcards, const gp_node_scope *nodes,
                       gp_node_scope *scope) {
    (void)wildcards;
    const gp_ports *in = &((const join_params *)raw)->in;
    const gp_node_scope *first = &nodes[in->at[0].node];
    for (int i = 1; i < in->count; i++) {
        const gp_node_scope *later = &nodes[in->at[i].node];
        scope->is_pooled |= (later->depends & ~(first->columns & later->columns)) != 0;
    }
}

/* The first table and one later one. */
typedef struct {
    gp_table_call *call;
    const gp_table *first, *later;
    const char *first_id, *later_id;
    int *first_keys, *later_keys, key_count;
    bool *is_left_behind; /* by column of the later table */
    const gp_row_index *index;
    gp_blob *places;        /* by chunk of the first table: each row's group in the index */
    gp_match_count *counts; /* by chunk */
} pairing;

static void add_key(pairing *p, int first, int later) {
    for (int k = 0; k < p->key_count; k++)
        if (p->first_keys[k] == first && p->later_keys[k] == later)
            return;
    p->first_keys[p->key_count] = first;
    p->later_keys[p->key_count++] = later;
    p->is_left_behind[later] = true;
}

static void add_wildcards_and_axes(pairing *p) {
    for (int later = 0; later < p->later->schema.count; later++) {
        const gp_column *column = &p->later->schema.columns[later];
        bool is_axis = gp_column_axis(column->name) != GP_AXES;
        if (!is_axis && !gp_wildcard_bit(p->call->wildcards, column->name))
            continue;
        int first = gp_table_find(p->first, column->name);
        if (column->axis_size == 1 ||
            (first >= 0 && p->first->schema.columns[first].axis_size == 1))
            p->is_left_behind[later] = true;
        else if (first >= 0)
            add_key(p, first, later);
    }
}

/* "`by: {label: nuclei_label}`", for two columns that one node has numbered; otherwise "". */
static gp_phrase alike_labels(const pairing *p) {
    gp_phrase advice = {""};
    const gp_schema *first = &p->first->schema, *later = &p->later->schema;
    for (const gp_column *a = first->columns; a < first->columns + first->count; a++)
        for (const gp_column *b = later->columns; a->numbering && b < later->columns + later->count;
             b++)
            if (b->numbering && !gp_numbered_apart(a->numbering, b->numbering) &&
                strcmp(a->name, b->name) != 0 && !advice.text[0])
                gp_phrase_add(&advice, "`by: {%s: %s}`", a->name, b->name);
    return advice;
}

static void warn_of_other_case(const pairing *p) {
    const gp_wildcards *wildcards = p->call->wildcards;
    for (int c = 0; c < p->later->schema.count; c++)
        for (int w = 0; !p->is_left_behind[c] && w < wildcards->count; w++) {
            const char *name = p->later->schema.columns[c].name, *wildcard = wildcards->names[w];
            if (strcasecmp(name, wildcard) == 0 && gp_table_find(p->later, wildcard) < 0 &&
                gp_table_find(p->first, wildcard) >= 0)
                gp_log_say(p->call->log, GP_LOG_WARNING,
                           "'%s' has a column '%s', which is no key, as letter case counts; rename "
                           "it, or add `by: {%s: %s}`",
                           p->later_id, name, wildcard, name);
        }
}

static bool add_named_key(pairing *p, const char *first_name, const char *later_name,
                          bool by_default) {
    gp_table_call *call = p->call;
    int first = gp_table_column(call, "by", p->first_id, p->first, first_name);
    int later = first < 0 ? -1 : gp_table_column(call, "by", p->later_id, p->later, later_name);
    if (later < 0)
        return false;
    add_key(p, first, later);
    const char *ours = p->first->schema.columns[first].numbering;
    const char *theirs = p->later->schema.columns[later].numbering;
    if (!call->is_check || !gp_numbered_apart(ours, theirs))
        return true;
    gp_phrase alike = alike_labels(p);
    gp_table_reject(
        call, "in",
        "the labels of '%s' were numbered by '%s' and those of '%s' by '%s', so a number "
        "may mean two objects. Keep one numbering, with `expand`, `shrink`, `mask` or "
        "`renumber: false`; or %s%s",
        p->first_id, ours, p->later_id, theirs,
        alike.text[0] ? "join with " : "give `measure` a `parent`, and join by that column",
        alike.text);
    if (!by_default)
        gp_log_say(call->log, GP_LOG_WARNING, "%s", call->error->text);
    return !by_default;
}

static bool find_keys(pairing *p) {
    gp_table_call *call = p->call;
    const gp_names *by = &((const join_params *)call->params)->by;
    int most = GP_MOST_WILDCARDS + GP_AXES + by->count;
    p->first_keys = GP_STORED(call->store, int, most, call->error);
    p->later_keys = GP_STORED(call->store, int, most, call->error);
    p->is_left_behind = GP_STORED(call->store, bool, p->later->schema.count, call->error);
    if (!p->first_keys || !p->later_keys || !p->is_left_behind)
        return false;
    add_wildcards_and_axes(p);
    for (int i = 0; i < by->count; i++)
        if (!add_named_key(p, by->at[i], by->partners[i], false))
            return false;
    if (call->is_check)
        warn_of_other_case(p);
    return by->given || gp_table_find(p->first, "label") < 0 ||
           gp_table_find(p->later, "label") < 0 || add_named_key(p, "label", "label", true);
}

static bool refuse_several(const pairing *p, const gp_row_group *group, gp_error *error) {
    if (!p->key_count)
        return gp_fail(
            error, GP_INVALID,
            "'%s' has %lld rows, and shares no wildcard, axis or `label` with '%s'; name "
            "the key with 'by', as in `by: [well]` or `by: {well: Well}`",
            p->later_id, (long long)group->rows, p->first_id);
    const gp_row_groups *groups = p->index->groups;
    gp_phrase alike = alike_labels(p);
    return gp_fail(
        error, GP_INVALID,
        "'%s' has %lld rows with %s (leading zeros aside), and a row of '%s' can have only "
        "one match; %s%s",
        p->later_id, (long long)group->rows,
        gp_keys_phrase(p->later, groups->keys, group->cells).text, p->first_id,
        alike.text[0] ? "to match objects, add "
                      : "remove the spare rows, or tell them apart with 'by'. If it is the "
                        "table whose rows you want, list it first",
        alike.text);
}

static bool match_chunk(void *context, int64_t chunk, gp_error *error) {
    const pairing *p = context;
    const gp_row_groups *groups = p->index->groups;
    gp_keys keys = {p->first_keys, p->key_count};
    gp_key_reader reader;
    if (!gp_key_reader_open(&reader, p->first, keys, (int)chunk, error))
        return false;
    gp_match_count *count = &p->counts[chunk];
    int32_t places[GP_CHUNK_ROWS], group = -1;
    bool ok = true;
    count->rows = p->first->chunks.rows[chunk];
    for (int i = 0; ok && i < count->rows; i++) {
        if (gp_key_reader_move(&reader, i)) {
            group = reader.is_whole ? gp_row_groups_find(groups, &reader.key) : -1;
            if (group < 0 && !count->examples[GP_MOST_EXAMPLES - 1].text[0])
                gp_match_count_add_example(count,
                                           gp_keys_phrase(p->first, keys, reader.cells).text);
            ok = group < 0 || groups->at[group].rows == 1 ||
                 refuse_several(p, &groups->at[group], error);
        }
        places[i] = group;
        count->missed += group < 0;
    }
    return gp_key_reader_close(&reader, error) && ok &&
           gp_blob_put(p->call->store, places, (size_t)count->rows * sizeof *places,
                       &p->places[chunk], error);
}

static bool match_rows(pairing *p, gp_match_count *total) {
    gp_table_call *call = p->call;
    int chunks = p->first->chunks.count;
    p->places = GP_STORED(call->store, gp_blob, chunks, call->error);
    p->counts = GP_STORED(call->store, gp_match_count, chunks, call->error);
    p->index = gp_table_index(p->later, (gp_keys){p->later_keys, p->key_count}, GP_INDEX_FIRSTS,
                              call->error);
    if (!p->places || !p->counts || !p->index ||
        !gp_pool_for(call->pool, chunks, match_chunk, p, call->error))
        return false;
    for (int chunk = 0; chunk < chunks; chunk++)
        gp_match_count_merge(total, &p->counts[chunk]);
    const gp_row_groups *groups = p->index->groups;
    if (groups->count)
        total->offered = gp_keys_phrase(p->later, groups->keys, groups->at[0].cells);
    return true;
}

static bool add_columns(const pairing *p, gp_table *out) {
    gp_table_call *call = p->call;
    for (int k = 0; k < p->key_count; k++) {
        gp_column key = out->schema.columns[p->first_keys[k]];
        const gp_column *other = &p->later->schema.columns[p->later_keys[k]];
        if (other->wildcard && strcmp(key.name, other->name) == 0)
            key.wildcard = other->wildcard;
        gp_table_set(out, p->first_keys[k], key, out->data[p->first_keys[k]]);
    }
    for (int c = 0; c < p->later->schema.count; c++) {
        gp_column column = p->later->schema.columns[c];
        if (p->is_left_behind[c])
            continue;
        if (gp_table_find(out, column.name) >= 0)
            column = (gp_column){
                gp_table_free_name(call->store, out, p->later_id, column.name, call->error),
                column.type, column.numbering, .numbered_within = column.numbered_within};
        const gp_column_data *data = gp_column_among(call->store, column.type, out->chunks,
                                                     p->places, p->index->firsts[c], call->error);
        if (!column.name || !data)
            return false;
        gp_table_add(out, column, data);
    }
    return true;
}

static bool has_failed(const gp_table *table) {
    for (int i = 0; i < table->origin_count; i++)
        if (table->origins[i].failed)
            return true;
    return false;
}

/* So that a summary after a join with a layout first still says what it lacks. */
static bool inherit_failures(gp_table_call *call, const gp_table *later, gp_table *out) {
    if (!has_failed(later) || has_failed(out))
        return true;
    gp_origin *origins =
        GP_STORED(call->store, gp_origin, out->origin_count + later->origin_count, call->error);
    for (int i = 0; origins && i < out->origin_count; i++)
        origins[i] = out->origins[i];
    for (int i = 0; origins && i < later->origin_count; i++)
        if (later->origins[i].failed)
            origins[out->origin_count++] = later->origins[i];
    return (out->origins = origins) != NULL;
}

static const gp_table *join_run(gp_table_call *call) {
    int columns = 0;
    for (int i = 0; i < call->inputs; i++)
        columns += call->in[i]->schema.count;
    gp_table *out = gp_table_new(call->store, call->in[0], columns, call->error);
    gp_match_count *counts = GP_STORED(call->store, gp_match_count, call->inputs, call->error);
    if (!out || !counts)
        return NULL;
    out->matches = counts;
    gp_table_add_all(out, call->in[0]);
    for (int i = 1; i < call->inputs; i++) {
        pairing p = {call, call->in[0], call->in[i], call->ports[0].id, call->ports[i].id};
        if (!find_keys(&p) || !match_rows(&p, &counts[i]) || !add_columns(&p, out) ||
            !inherit_failures(call, call->in[i], out))
            return NULL;
    }
    return out;
}

const gp_node_type gp_node_join = {
    .name = "join",
    .group = GP_GROUP_TABLES,
    .summary = "Give each row the columns of its match in other tables.",
    .rules = "The keys, between the first table and each later one, are `by` and the wildcards, "
             "`t`, `c` and `z` that both have as columns. An axis of size 1 on either side is no "
             "key, and is not copied. A name that is taken gets that table's id and `_` in front. "
             "With no match the cells are empty, and one warning counts such rows; an empty key "
             "matches nothing. Two matches are an error. So is the default `label` where the two "
             "sides were [numbered apart](tables.md#objects-and-their-numbers). A join acts as if "
             "on collected tables, so `in: [layout, wells]` shows the wells that are missing.",
    .equivalent = "pandas.merge",
    .example = "{op: join, in: [rows, rows]}",
    .params = params,
    .params_size = sizeof(join_params),
    .check = join_check,
    .table = &(const struct gp_table_op){join_scope, join_run},
};
