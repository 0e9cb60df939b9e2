#include "engine/plan/tables.h"

#include "engine/table/gather.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    const gp_table_work *work;
    int node;
    gp_log log;
} place;

static void say_with_place(void *context, gp_log_level level, const char *text) {
    const place *at = context;
    gp_error message;
    gp_fail(&message, GP_OK, "%s", text);
    gp_graph_locate(at->work->graph, at->node, NULL, &message);
    gp_log_say(at->work->log, level, "%s", message.text);
}

static gp_table_call start_call(place *at, gp_error *error) {
    const gp_table_work *work = at->work;
    at->log = (gp_log){say_with_place, at};
    return (gp_table_call){.params = work->graph->nodes[at->node].params,
                           .wildcards = &work->scopes->wildcards,
                           .scope = gp_scope_of(work->scopes, at->node),
                           .store = work->store,
                           .pool = work->pool,
                           .is_check = work->is_check,
                           .log = &at->log,
                           .error = error};
}

const gp_table *gp_work_run(const gp_table_work *work, int node, gp_error *error) {
    place at = {work, node};
    gp_table_call call = start_call(&at, error);
    gp_ports ports = gp_table_ports(&work->graph->nodes[node]);
    const gp_table **in = GP_STORED(work->store, const gp_table *, ports.count, error);
    for (int i = 0; in && i < ports.count; i++)
        in[i] = work->tables[ports.at[i].node];
    call.in = in;
    call.ports = ports.at;
    call.inputs = ports.count;
    const gp_table *table = in ? work->graph->nodes[node].type->table->run(&call) : NULL;
    if (!table)
        gp_graph_locate(work->graph, node, call.param, error);
    return table;
}

gp_source *gp_work_look_up(const gp_table_work *work, int node, const gp_lookup_spec *spec,
                           gp_error *error) {
    place at = {work, node};
    gp_table_call call = start_call(&at, error);
    call.in = &work->tables[spec->table.node];
    call.ports = &spec->table;
    call.inputs = 1;
    gp_source *source = gp_lookup_open(&call, spec, work->values);
    if (!source)
        gp_graph_locate(work->graph, node, call.param, error);
    return source;
}

void gp_work_warn_of_matches(const gp_table_work *work, int node, const gp_match_count *counts) {
    place at = {work, node, {say_with_place, &at}};
    gp_ports ports = gp_table_ports(&work->graph->nodes[node]);
    for (int i = 1; i < ports.count; i++)
        gp_match_count_warn(&counts[i], ports.at[0].id, ports.at[i].id, &at.log);
}

static bool add_wildcard(const gp_table_work *work, gp_table *table, int wildcard,
                         gp_error *error) {
    const char *value = work->values ? work->values[wildcard] : "";
    gp_blob *blobs;
    const gp_column_data *data =
        gp_column_new(work->store, GP_COLUMN_TEXT, table->chunks, &blobs, error);
    for (int i = 0; data && i < table->chunks.count; i++)
        blobs[i] = (gp_blob){value, .bytes = strlen(value) + 1};
    if (data)
        gp_table_add(table,
                     (gp_column){gp_wildcard_column(&work->scopes->wildcards, wildcard),
                                 .wildcard = wildcard + 1},
                     data);
    return data != NULL;
}

const gp_table *gp_work_adopt(const gp_table_work *work, int node, const gp_table *bare,
                              const gp_image *image, gp_error *error) {
    const gp_wildcards *wildcards = &work->scopes->wildcards;
    unsigned depends = gp_scope_of(work->scopes, node).depends;
    gp_table *table = gp_table_new(work->store, bare, wildcards->count + bare->schema.count, error);
    const char **values = GP_STORED(work->store, const char *, wildcards->count, error);
    gp_origin origin = {values, image->shape};
    if (!table || !values ||
        !(table->origins = gp_store_copy(work->store, &origin, sizeof origin, error)))
        return NULL;
    table->origin_count = 1;
    table->bare = bare;
    for (int w = 0; w < wildcards->count; w++) {
        values[w] = work->values && depends >> w & 1U ? work->values[w] : NULL;
        if (depends >> w & 1U && !add_wildcard(work, table, w, error))
            return NULL;
    }
    for (int c = 0; c < bare->schema.count; c++) {
        gp_column column = bare->schema.columns[c];
        if (column.numbering)
            column.numbered_within =
                gp_scope_of(work->scopes, gp_graph_find(work->graph, column.numbering)).depends;
        gp_axis axis = gp_column_axis(column.name);
        column.axis_size = axis == GP_AXES ? 0 : image->shape.size[axis];
        if (gp_wildcard_bit(wildcards, column.name) & depends &&
            !(column.name = gp_table_free_name(work->store, bare, work->graph->nodes[node].id,
                                               column.name, error)))
            return NULL;
        gp_table_add(table, column, bare->data[c]);
    }
    return table;
}

const gp_table *gp_work_read(const gp_table_work *work, int node, gp_source *source,
                             gp_error *error) {
    gp_gatherer gatherer;
    bool ok = gp_gatherer_open(&gatherer, work->store, source->image.schema, error) &&
              (work->is_check || source->read_rows(source, &gatherer.sink, work->pool, error));
    const gp_table *bare = ok ? gp_gatherer_finish(&gatherer, error) : NULL;
    gp_sink_close(&gatherer.sink);
    return bare ? gp_work_adopt(work, node, bare, &source->image, error) : NULL;
}
