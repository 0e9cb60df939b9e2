#include "engine/run/progress.h"

#include "engine/base/system.h"

enum { NAMED_OUTPUTS = 4 };

void gp_tracker_advance(gp_tracker *tracker, int64_t planes, size_t bytes, double part) {
    const gp_observer *observer = tracker->runtime->observer;
    gp_progress *progress = &tracker->summary->progress;
    pthread_mutex_lock(&tracker->lock);
    progress->planes += planes;
    progress->bytes_read += bytes;
    progress->fraction += part / GP_MAX(progress->datasets - progress->skipped, 1);
    progress->seconds = gp_seconds() - tracker->runtime->trace.origin;
    if (observer->progress)
        observer->progress(observer->context, progress);
    pthread_mutex_unlock(&tracker->lock);
}

void gp_tracker_add_output(gp_tracker *tracker, const char *path, uint64_t bytes) {
    gp_summary *summary = tracker->summary;
    gp_report_add(&tracker->runtime->report, GP_REPORT_OUTPUTS, path);
    pthread_mutex_lock(&tracker->lock);
    summary->progress.bytes_written += bytes;
    if (summary->output_count++ < NAMED_OUTPUTS)
        gp_text_printf(&summary->outputs, "%s%s", summary->outputs.length ? ", " : "", path);
    else
        gp_text_free(&summary->outputs);
    pthread_mutex_unlock(&tracker->lock);
}

void gp_tracker_add_dataset(gp_tracker *tracker, gp_status status) {
    pthread_mutex_lock(&tracker->lock);
    tracker->summary->progress.finished++;
    tracker->summary->progress.failed += status != GP_OK;
    pthread_mutex_unlock(&tracker->lock);
}
