/* docs/internal-formats.md describes the entries. */
#include "engine/batch/gathered.h"

#include "engine/batch/scopes.h"
#include "engine/table/op.h"

#include <inttypes.h>
#include <stdlib.h>

/* --- Writing. */

typedef struct {
    gp_record_writer *record;
    const char *id;
    gp_text data;
    gp_error *error;
} entry_writer;

static void put_text(entry_writer *w, const char *text) {
    gp_text_add(&w->data, text, strlen(text) + 1);
}

static void put_count(entry_writer *w, int64_t count) {
    gp_text_add(&w->data, &count, sizeof count);
}

static bool end_entry(entry_writer *w, gp_entry_kind kind) {
    size_t bytes = w->data.length;
    w->data.length = 0;
    return w->data.failed ? gp_fail_memory(w->error)
                          : gp_record_add(w->record, kind, w->id, w->data.data, bytes, w->error);
}

static bool put_chunk(entry_writer *w, const gp_table *table, const bool *is_needed, int chunk) {
    int rows = table->chunks.rows[chunk];
    put_count(w, rows);
    for (int c = 0; c < table->schema.count; c++) {
        if (!is_needed[c])
            continue;
        gp_region scratch = {0};
        gp_text bytes = {0};
        const gp_cell *cells = gp_column_read(table->data[c], chunk, &scratch, w->error);
        if (cells)
            gp_cells_encode(&bytes, table->data[c]->type, cells, rows);
        put_count(w, (int64_t)bytes.length);
        gp_text_add(&w->data, bytes.data, bytes.length);
        w->data.failed |= bytes.failed;
        gp_text_free(&bytes);
        gp_region_free(&scratch);
        if (!cells)
            return false;
    }
    return gp_keep_going(w->error) && end_entry(w, GP_ENTRY_CHUNK);
}

static bool put_table(entry_writer *w, const gp_batch *batch, int node, const gp_table *table) {
    bool *is_needed = calloc((size_t)table->schema.count + 1, sizeof *is_needed);
    if (!is_needed)
        return gp_fail_memory(w->error);
    for (gp_axis axis = GP_T; axis <= GP_C; axis++)
        put_count(w, table->origins->shape.size[axis]);
    for (int c = 0; c < table->schema.count; c++) {
        const gp_column *column = &table->schema.columns[c];
        if (!(is_needed[c] = gp_batch_needs_column(batch, node, column)))
            continue;
        put_count(w, column->type);
        put_count(w, column->axis_size);
        put_count(w, column->wildcard);
        put_text(w, column->name);
    }
    bool ok = end_entry(w, GP_ENTRY_TABLE);
    for (int chunk = 0; ok && chunk < table->chunks.count; chunk++)
        ok = put_chunk(w, table, is_needed, chunk);
    free(is_needed);
    return ok;
}

static bool put_matches(entry_writer *w, const gp_match_count *counts, int inputs) {
    for (const gp_match_count *count = counts + 1; count < counts + inputs; count++) {
        put_count(w, count->rows);
        put_count(w, count->missed);
        for (int i = 0; i < GP_MOST_EXAMPLES; i++)
            put_text(w, count->examples[i].text);
        put_text(w, count->offered.text);
    }
    return end_entry(w, GP_ENTRY_MATCHES);
}

bool gp_record_add_tables(gp_record_writer *record, const gp_batch *batch,
                          const gp_table *const *tables, gp_error *error) {
    entry_writer w = {record, .error = error};
    bool ok = true;
    for (int n = 0; ok && n < batch->graph->node_count; n++) {
        const gp_node *node = &batch->graph->nodes[n];
        w.id = node->id;
        if (tables[n] && tables[n]->matches)
            ok = put_matches(&w, tables[n]->matches, gp_table_ports(node).count);
        if (ok && tables[n] && batch->scopes.nodes[n].is_gathered)
            ok = put_table(&w, batch, n, tables[n]);
    }
    gp_text_free(&w.data);
    return ok;
}

/* --- Reading. These return false only with `error` set; nonsense shows in the reader. */

typedef struct {
    const char *at, *end; /* a terminator follows the end */
    bool is_nonsense;
    gp_error *error;
} entry_reader;

static int64_t take_count(entry_reader *r, int64_t least, int64_t most) {
    int64_t count = least;
    r->is_nonsense |= r->end - r->at < (ptrdiff_t)sizeof count;
    if (!r->is_nonsense) {
        memcpy(&count, r->at, sizeof count);
        r->at += sizeof count;
    }
    r->is_nonsense |= count < least || count > most;
    return r->is_nonsense ? least : count;
}

static const char *take_text(entry_reader *r) {
    const char *text = r->at;
    r->is_nonsense |= text + strlen(text) == r->end;
    r->at += r->is_nonsense ? 0 : strlen(text) + 1;
    return text;
}

static bool add_origin(gp_record_gathering *g, int node, int dataset, gp_origin origin,
                       gp_error *error) {
    gp_gathered_node *own = &g->nodes[node];
    int count = g->batch->scopes.wildcards.count;
    const char **values = GP_STORED(g->store, const char *, count, error);
    own->origins =
        gp_store_grow(g->store, own->origins, (size_t)own->origin_count, sizeof origin, error);
    if (!values || !own->origins)
        return false;
    for (int w = 0; w < count; w++)
        if (g->batch->scopes.nodes[node].depends >> w & 1U)
            values[w] = g->batch->datasets[dataset].values[w];
    origin.values = values;
    own->origins[own->origin_count++] = origin;
    return true;
}

static int find_column(const gp_gatherer *gatherer, const char *name, int expected) {
    for (int i = 0; i < gatherer->column_count; i++) {
        int column = (expected + i) % gatherer->column_count;
        if (strcmp(gatherer->columns[column].column.name, name) == 0)
            return column;
    }
    return gatherer->column_count;
}

static bool take_column(gp_record_gathering *g, int node, entry_reader *r) {
    gp_gathered_node *own = &g->nodes[node];
    gp_column column = {.type = (gp_column_type)take_count(r, 0, GP_COLUMN_TEXT)};
    column.axis_size = (int32_t)take_count(r, -INT32_MAX, INT32_MAX);
    column.wildcard = (int)take_count(r, 0, g->batch->scopes.wildcards.count);
    column.name = take_text(r);
    r->is_nonsense |= column.axis_size > 0 &&
                      (column.type != GP_COLUMN_NUMBER || gp_column_axis(column.name) == GP_AXES);
    int place = find_column(&own->gatherer, column.name, own->place_count);
    r->is_nonsense |=
        own->place_count >= own->gatherer.column_count && place < own->gatherer.column_count;
    if (r->is_nonsense)
        return true;
    if (place == own->gatherer.column_count &&
        (!gp_gatherer_add_column(&own->gatherer, column, r->error) ||
         !(own->places =
               gp_store_grow(g->store, own->places, (size_t)place, sizeof(int), r->error))))
        return false;
    gp_column *known = &own->gatherer.columns[place].column;
    if (abs(column.axis_size) > abs(known->axis_size))
        known->axis_size = column.axis_size;
    own->places[own->place_count++] = place;
    if (known->type == column.type)
        return true;
    gp_fail(r->error, GP_INVALID,
            "the column '%s' holds numbers in some data sets and text in others", column.name);
    return gp_graph_locate(g->batch->graph, node, NULL, r->error);
}

static bool take_table(gp_record_gathering *g, int node, int dataset, entry_reader *r) {
    gp_origin origin = {0};
    for (gp_axis axis = GP_T; axis <= GP_C; axis++)
        origin.shape.size[axis] = (int32_t)take_count(r, 0, INT32_MAX);
    bool ok = add_origin(g, node, dataset, origin, r->error);
    for (g->nodes[node].place_count = 0; ok && !r->is_nonsense && r->at < r->end;)
        ok = take_column(g, node, r);
    return ok;
}

static bool take_chunk(gp_gathered_node *own, entry_reader *r) {
    gp_gatherer *gatherer = &own->gatherer;
    int rows = (int)take_count(r, 1, GP_CHUNK_ROWS);
    bool ok = gp_gatherer_add_chunk(gatherer, rows, r->error);
    for (int i = 0; ok && i < own->place_count; i++) {
        gp_gathered_column *column = &gatherer->columns[own->places[i]];
        size_t bytes = (size_t)take_count(r, 1, r->end - r->at - (ptrdiff_t)sizeof(int64_t));
        if ((r->is_nonsense =
                 r->is_nonsense || !gp_cells_are_sound(column->column.type, r->at, bytes, rows)))
            break;
        ok = gp_blob_put(gatherer->store, r->at, bytes, &column->blobs[gatherer->chunk_count - 1],
                         r->error);
        r->at += bytes;
    }
    return ok;
}

static void take_matches(gp_match_count *counts, int inputs, entry_reader *r) {
    for (int input = 1; input < inputs; input++) {
        gp_match_count count = {take_count(r, 0, INT64_MAX - counts[input].rows)};
        count.missed = take_count(r, 0, count.rows);
        for (int i = 0; i < GP_MOST_EXAMPLES; i++)
            gp_phrase_add(&count.examples[i], "%s", take_text(r));
        gp_phrase_add(&count.offered, "%s", take_text(r));
        gp_match_count_merge(&counts[input], &count);
    }
}

static bool take_entry(gp_record_gathering *g, int dataset, char kind, const char *id,
                       entry_reader *r) {
    int node = gp_graph_find(g->batch->graph, id);
    gp_gathered_node *own = node < 0 ? NULL : &g->nodes[node];
    if (!own || !own->firsts || own->is_taken[own->firsts[dataset]])
        return true;
    if (kind == GP_ENTRY_MATCHES && own->matches)
        take_matches(own->matches, gp_table_ports(&g->batch->graph->nodes[node]).count, r);
    if (kind == GP_ENTRY_MATCHES || !own->gatherer.store)
        return true;
    return kind == GP_ENTRY_TABLE ? take_table(g, node, dataset, r) : take_chunk(own, r);
}

bool gp_gathering_read(gp_record_gathering *g, int dataset, gp_record_reader *record,
                       gp_error *error) {
    entry_reader r = {.error = error};
    while (!r.is_nonsense && gp_record_next(record)) {
        char kind = record->kind;
        r.at = record->data.data;
        r.end = r.at + record->data.length;
        if ((kind == GP_ENTRY_TABLE || kind == GP_ENTRY_CHUNK || kind == GP_ENTRY_MATCHES) &&
            (!gp_keep_going(error) || !take_entry(g, dataset, kind, record->key.data, &r)))
            return false;
    }
    for (gp_gathered_node *own = g->nodes; own < g->nodes + g->batch->graph->node_count; own++)
        if (own->firsts)
            own->is_taken[own->firsts[dataset]] = true;
    return true;
}

bool gp_gathering_add_failed(gp_record_gathering *g, int dataset, gp_error *error) {
    for (int n = 0; n < g->batch->graph->node_count; n++) {
        gp_gathered_node *own = &g->nodes[n];
        if (!own->gatherer.store || own->is_taken[own->firsts[dataset]])
            continue;
        own->is_taken[own->firsts[dataset]] = true;
        if (!add_origin(g, n, dataset, (gp_origin){.failed = true}, error))
            return false;
    }
    return true;
}

bool gp_gathering_start(gp_record_gathering *g, gp_batch *batch, gp_table_store *store,
                        bool only_matches, gp_error *error) {
    *g = (gp_record_gathering){batch, store,
                               GP_STORED(store, gp_gathered_node, batch->graph->node_count, error)};
    for (int n = 0; g->nodes && n < batch->graph->node_count; n++) {
        const gp_node *node = &batch->graph->nodes[n];
        const gp_node_scope *scope = &batch->scopes.nodes[n];
        gp_gathered_node *own = &g->nodes[n];
        int inputs = node->type->table && scope->is_per_data_set ? gp_table_ports(node).count : 0;
        bool gathers = scope->is_gathered && !only_matches;
        if (!gathers && inputs < 2)
            continue;
        g->has_any = true;
        own->firsts = gp_batch_firsts(batch, scope->depends, error);
        own->is_taken = GP_STORED(store, bool, batch->dataset_count, error);
        if (!own->firsts || !own->is_taken ||
            (inputs > 1 && !(own->matches = GP_STORED(store, gp_match_count, inputs, error))) ||
            (gathers && !gp_gatherer_open(&own->gatherer, store, NULL, error)))
            return false;
    }
    return g->nodes != NULL;
}

const gp_table *gp_gathered_table(gp_record_gathering *g, int node, gp_error *error) {
    gp_gathered_node *own = &g->nodes[node];
    gp_table *table = gp_gatherer_finish(&own->gatherer, error);
    if (table) {
        table->origins = own->origins;
        table->origin_count = own->origin_count;
    }
    return table;
}
