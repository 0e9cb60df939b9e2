#include "engine/run/pooled.h"

#include "engine/batch/gathered.h"

static bool read_record(gp_record_gathering *gathering, int d, gp_error *error) {
    const gp_batch *batch = gathering->batch;
    gp_record_reader record;
    bool ok = gp_record_open(batch, &batch->datasets[d], &record, error) &&
              gp_gathering_read(gathering, d, &record, error) &&
              gp_record_check_end(batch, &batch->datasets[d], &record, error);
    gp_record_reader_close(&record);
    return ok;
}

static bool gather(gp_record_gathering *gathering, const gp_dataset_state *states,
                   gp_error *error) {
    int count = gathering->has_any ? gathering->batch->dataset_count : 0;
    for (int d = 0; d < count; d++)
        if (states[d] == GP_DONE && !read_record(gathering, d, error))
            return false;
    for (int d = 0; d < count; d++)
        if (states[d] == GP_HAS_FAILED && !gp_gathering_add_failed(gathering, d, error))
            return false;
    return true;
}

static const gp_table *make_table(gp_runtime *runtime, const gp_table_work *work,
                                  gp_record_gathering *gathering, int node, gp_error *error) {
    if (work->scopes->nodes[node].is_gathered)
        return gp_gathered_table(gathering, node, error);
    if (work->graph->nodes[node].type->role != GP_NODE_LOADS)
        return gp_work_run(work, node, error);
    gp_file_source *file = gp_shares_find(&runtime->shares, 0, node)->sources[node].file;
    gp_report_add_inputs(&runtime->report, file);
    if (file->source.read_rows)
        return gp_work_read(work, node, &file->source, error);
    gp_fail(error, GP_INVALID, "'%s' is an image, and a table is wanted", file->files[0]);
    gp_graph_locate(work->graph, node, "path", error);
    return NULL;
}

bool gp_pooled_make(gp_pooled *pooled, gp_runtime *runtime, const gp_dataset_state *states,
                    bool only_warns, gp_error *error) {
    const gp_graph *graph = runtime->graph;
    const gp_scopes *scopes = &runtime->batch.scopes;
    *pooled = (gp_pooled){{gp_pipeline_bytes_for_tables(runtime->pipeline)}};
    gp_runtime_end_work(runtime);
    gp_store_open(&pooled->store, &pooled->allowance);
    const gp_table **tables = GP_STORED(&pooled->store, const gp_table *, graph->node_count, error);
    pooled->work = (gp_table_work){graph,        scopes,         NULL,
                                   tables,       &pooled->store, gp_context_pool(runtime->context),
                                   &runtime->log};
    gp_record_gathering gathering;
    if (!tables ||
        !gp_gathering_start(&gathering, &runtime->batch, &pooled->store, only_warns, error) ||
        !gather(&gathering, states, error))
        return false;
    for (int n = 0; n < graph->node_count; n++) {
        if (!only_warns && scopes->nodes[n].is_at_end &&
            graph->nodes[n].type->role != GP_NODE_SAVES &&
            !(tables[n] = make_table(runtime, &pooled->work, &gathering, n, error)))
            return false;
        const gp_match_count *matches =
            tables[n] && tables[n]->matches ? tables[n]->matches : gathering.nodes[n].matches;
        if (matches)
            gp_work_warn_of_matches(&pooled->work, n, matches);
    }
    return true;
}

void gp_pooled_close(gp_pooled *pooled) {
    gp_store_close(&pooled->store);
}
