#include "engine/run/collected.h"

#include "engine/base/system.h"
#include "engine/batch/collect.h"
#include "engine/formats/csv/cells.h"
#include "engine/formats/io/outsink.h"

#include <inttypes.h>
#include <sys/stat.h>

static bool append(gp_sink *sink, const gp_text *lines, gp_error *error) {
    return lines->failed ? gp_fail_memory(error)
                         : gp_outfile_append(((gp_outsink *)sink)->file, lines->data, lines->length,
                                             NULL, error);
}

static void close_table(gp_sink *sink) {
    gp_outfile_close(((gp_outsink *)sink)->file);
}

/* Its columns are not known yet. `path` is NULL if memory has run out. */
static bool open_table(gp_outsink *table, const char *path, const gp_runtime *runtime,
                       gp_error *error) {
    *table = (gp_outsink){{.encode = gp_csv_row, .append_encoded = append, .close = close_table}};
    gp_write_options options = {.sync = runtime->options->sync};
    return path ? gp_outsink_open(table, path, &options, error) : gp_fail_memory(error);
}

bool gp_collected_open(gp_outputs *tables, const gp_runtime *runtime, gp_error *error) {
    const gp_batch *batch = &runtime->batch;
    if (!gp_outputs_init(tables, batch->target_count, error))
        return false;
    for (int i = 0; i < batch->target_count; i++) {
        const gp_batch_target *target = &batch->targets[i];
        if (target->timing == GP_WITH_DATA_SET || batch->graph->without_saves)
            continue;
        tables->paths[i] =
            gp_target_path(target, batch->datasets, batch->is_partial, &tables->region);
        gp_outsink *table = GP_NEW(&tables->region, gp_outsink, 1);
        if (!table)
            return gp_fail_memory(error);
        tables->sinks[i] = &table->sink;
        if (!open_table(table, tables->paths[i], runtime, error))
            return false;
        if (target->pattern.wildcards) { /* its first file was only a trial */
            gp_sink_close(&table->sink);
            tables->sinks[i] = NULL;
            tables->paths[i] = NULL;
        }
    }
    return true;
}

/* The files of one target. */
typedef struct {
    gp_tracker *tracker;
    const gp_batch *batch;
    const gp_batch_target *target;
    const gp_table_work *work;
    gp_error *error;
    int *next;            /* by data set that is done: the next that has its file; -1 for none */
    int *heads;           /* by the first data set of a file: the first that is done, or -1 */
    int64_t rows_written; /* at the end */
} writer;

static int input_of(const writer *w) {
    return w->target->dump ? w->target->node : w->batch->graph->nodes[w->target->node].inputs[0];
}

static const gp_table *rows_for(const writer *w, const gp_table *whole, const gp_dataset *dataset) {
    const gp_scopes *scopes = &w->batch->scopes;
    unsigned keys = w->target->pattern.wildcards & scopes->nodes[w->target->node].columns;
    int columns[GP_MOST_WILDCARDS] = {0}, count = 0;
    const char *texts[GP_MOST_WILDCARDS] = {0};
    for (int i = 0; i < scopes->wildcards.count; i++) {
        columns[count] = gp_table_find(whole, gp_wildcard_column(&scopes->wildcards, i));
        texts[count] = dataset->values[i];
        count += columns[count] >= 0 && keys >> i & 1U;
    }
    return gp_table_part(w->work->store, whole, (gp_keys){columns, count}, texts, w->error);
}

static bool write_rows(writer *w, int first, gp_outsink *file) {
    if (w->target->timing == GP_AS_IT_IS)
        return gp_collect_table(w->batch, w->target, first, w->next, file->file, w->error);
    const gp_table **input = &w->work->tables[input_of(w)], *whole = *input;
    const gp_table *table = *input = rows_for(w, whole, &w->batch->datasets[first]);
    if (table && !w->target->dump)
        table = gp_work_run(w->work, w->target->node, w->error);
    *input = whole;
    if (!table)
        return false;
    gp_text header = {0};
    gp_csv_header(&header, &table->schema);
    bool ok = append(&file->sink, &header, w->error) &&
              gp_table_write(table, &file->sink, w->work->pool, w->error);
    gp_text_free(&header);
    w->rows_written += gp_chunks_rows(table->chunks);
    return ok;
}

static bool write_one_of_many(writer *w, int first) {
    gp_region region = {0};
    const char *path =
        gp_target_path(w->target, &w->batch->datasets[first], w->batch->is_partial, &region);
    gp_outsink file;
    bool ok = open_table(&file, path, w->tracker->runtime, w->error) &&
              write_rows(w, first, &file) &&
              gp_sinks_commit((gp_sink *[]){&file.sink}, 1, w->error);
    if (ok)
        gp_tracker_add_output(w->tracker, path, file.sink.bytes);
    gp_sink_close(&file.sink);
    gp_region_free(&region);
    return ok;
}

static void warn_of_rows_left_out(const writer *w) {
    int64_t left_out = gp_chunks_rows(w->work->tables[input_of(w)]->chunks) - w->rows_written;
    gp_error warning;
    gp_fail(&warning, GP_OK,
            "%" PRId64 " row%s of no data set, and so in no file; save the table under a path "
            "with no wildcard to have all",
            left_out, left_out == 1 ? " is" : "s are");
    gp_graph_locate(w->batch->graph, w->target->node, "path", &warning);
    if (left_out > 0)
        gp_log_say(w->work->log, GP_LOG_WARNING, "%s", warning.text);
}

static bool give_to_caller(const writer *w, gp_sink **sink) {
    gp_caller *caller = w->tracker->runtime->options->caller;
    const gp_table *table = w->work->tables[w->target->node];
    gp_image image = {.kind = GP_KIND_TABLE, .schema = &table->schema};
    return (*sink = caller->receive(caller, w->target->node, &image, w->error)) &&
           gp_table_write(table, *sink, w->work->pool, w->error);
}

/* `only_file` is NULL if the path has wildcards. */
static bool write_target(writer *w, const gp_dataset_state *states, gp_sink *only_file) {
    int count = w->batch->dataset_count;
    for (int d = 0; d < count; d++)
        w->heads[d] = -1;
    for (int d = count - 1; d >= 0; d--)
        if (states[d] == GP_DONE) {
            w->next[d] = w->heads[w->target->firsts[d]];
            w->heads[w->target->firsts[d]] = d;
        }
    w->rows_written = 0;
    if (only_file)
        return write_rows(w, w->heads[0], (gp_outsink *)only_file);
    for (int d = 0; d < count; d++)
        if (w->heads[d] >= 0 && !write_one_of_many(w, w->heads[d]))
            return false;
    if (w->target->timing == GP_AT_END)
        warn_of_rows_left_out(w);
    return true;
}

bool gp_collected_write(gp_outputs *tables, gp_tracker *tracker, const gp_dataset_state *states,
                        const gp_table_work *pooled, gp_error *error) {
    const gp_batch *batch = &tracker->runtime->batch;
    double start = gp_seconds();
    writer w = {tracker,
                batch,
                NULL,
                pooled,
                error,
                GP_NEW(&tables->region, int, batch->dataset_count),
                GP_NEW(&tables->region, int, batch->dataset_count)};
    if (!w.next || !w.heads)
        return gp_fail_memory(error);
    for (int i = 0; i < tables->count; i++) {
        w.target = &batch->targets[i];
        if (w.target->timing != GP_WITH_DATA_SET &&
            !(batch->graph->without_saves ? give_to_caller(&w, &tables->sinks[i])
                                          : write_target(&w, states, tables->sinks[i])))
            return false;
    }
    tables->committed = gp_sinks_commit(tables->sinks, tables->count, error);
    if (tables->committed)
        gp_outputs_note(tables, tracker);
    gp_trace_span(&tracker->runtime->trace, GP_STAGE_WRITE, start, gp_seconds());
    return tables->committed;
}

void gp_collected_warn_if_stale(const gp_outputs *tables, const gp_log *log) {
    struct stat status;
    for (int i = 0; !tables->committed && i < tables->count; i++)
        if (tables->paths[i] && stat(tables->paths[i], &status) == 0 && S_ISREG(status.st_mode))
            gp_log_say(log, GP_LOG_WARNING,
                       "%s was not written again, and still holds the rows of an earlier run",
                       tables->paths[i]);
}
