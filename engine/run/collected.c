#include "engine/run/collected.h"

#include "engine/base/system.h"
#include "engine/batch/collect.h"
#include "engine/formats/io/outsink.h"

#include <sys/stat.h>

static void close_table(gp_sink *sink) {
    gp_outfile_close(((gp_outsink *)sink)->file);
}

bool gp_collected_open(gp_outputs *tables, const gp_runtime *runtime, gp_error *error) {
    const gp_batch *batch = &runtime->batch;
    if (!gp_outputs_init(tables, batch, error))
        return false;
    for (int i = 0; i < batch->target_count; i++) {
        if (!batch->targets[i].collects)
            continue;
        gp_outsink *table = GP_NEW(&tables->region, gp_outsink, 1);
        tables->paths[i] = gp_pattern_fill(&batch->targets[i].pattern, NULL, &tables->region);
        if (!table || !tables->paths[i])
            return gp_fail_memory(error);
        table->sink.close = close_table;
        tables->sinks[i] = &table->sink;
        gp_write_options options = {.sync = runtime->options->sync};
        if (!gp_outsink_open(table, tables->paths[i], &options, error))
            return false;
    }
    return true;
}

bool gp_collected_write(gp_outputs *tables, gp_tracker *tracker, const bool *included,
                        gp_error *error) {
    const gp_batch *batch = &tracker->runtime->batch;
    double start = gp_seconds();
    for (int i = 0; i < tables->count; i++)
        if (tables->sinks[i] && !gp_collect_table(batch, &batch->targets[i], included,
                                                  ((gp_outsink *)tables->sinks[i])->file, error))
            return false;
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
