#include "engine/run/runtime.h"

#include "engine/base/system.h"

enum { NAMED_OUTPUTS = 4 };

bool gp_runtime_advance(gp_runtime *runtime, int64_t planes, size_t bytes, double part,
                        gp_error *error) {
    const gp_observer *observer = runtime->observer;
    gp_progress *progress = &runtime->summary->progress;
    pthread_mutex_lock(&runtime->lock);
    progress->planes += planes;
    progress->bytes_read += bytes;
    progress->fraction += part / GP_MAX(progress->datasets - progress->skipped, 1);
    progress->seconds = gp_seconds() - runtime->trace.origin;
    if (observer->progress && !observer->progress(observer->context, progress))
        runtime->interrupted = true;
    pthread_mutex_unlock(&runtime->lock);
    return !runtime->interrupted || gp_fail(error, GP_FAILED, "interrupted");
}

void gp_runtime_note_output(gp_runtime *runtime, const char *path, uint64_t bytes) {
    gp_summary *summary = runtime->summary;
    gp_report_add(&runtime->report, GP_REPORT_OUTPUTS, path);
    pthread_mutex_lock(&runtime->lock);
    summary->progress.bytes_written += bytes;
    if (summary->output_count++ < NAMED_OUTPUTS)
        gp_text_printf(&summary->outputs, "%s%s", summary->outputs.length ? ", " : "", path);
    else
        gp_text_free(&summary->outputs);
    pthread_mutex_unlock(&runtime->lock);
}
