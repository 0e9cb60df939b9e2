#include "engine/run/session.h"

#include "engine/base/system.h"

enum { NAMED_OUTPUTS = 4 };

bool gp_session_advance(gp_session *session, int64_t planes, size_t bytes, double part,
                        gp_error *error) {
    const gp_observer *observer = session->observer;
    gp_progress *progress = &session->summary->progress;
    pthread_mutex_lock(&session->lock);
    progress->planes += planes;
    progress->bytes_read += bytes;
    progress->fraction += part / GP_MAX(progress->datasets - progress->skipped, 1);
    progress->seconds = gp_seconds() - session->trace.origin;
    if (observer->progress && !observer->progress(observer->context, progress))
        session->interrupted = true;
    pthread_mutex_unlock(&session->lock);
    return !session->interrupted || gp_fail(error, GP_FAILED, "interrupted");
}

bool gp_session_publish(gp_session *session, gp_outfile *file, const char *path, gp_error *error) {
    uint64_t bytes = gp_outfile_bytes(file);
    if (!gp_outfile_publish(file, error))
        return false;
    gp_summary *summary = session->summary;
    gp_report_add(&session->report, GP_REPORT_OUTPUTS, path);
    pthread_mutex_lock(&session->lock);
    summary->progress.bytes_written += bytes;
    if (summary->output_count++ < NAMED_OUTPUTS)
        gp_text_printf(&summary->outputs, "%s%s", summary->outputs.length ? ", " : "", path);
    else
        gp_text_free(&summary->outputs);
    pthread_mutex_unlock(&session->lock);
    return true;
}
