#include "engine/api/handles.h"

/* A batch may fail in thousands of data sets. */
enum { MOST_ERROR_BYTES = 1 << 16 };

static void gather(void *context, gp_log_level level, const char *text) {
    gp_messages *messages = context;
    pthread_mutex_lock(&messages->lock);
    if (level == GP_LOG_WARNING) {
        gp_text_add_printable(&messages->warnings, text);
        gp_text_add(&messages->warnings, "", 1);
        messages->warning_count += !messages->warnings.failed;
    } else if (level == GP_LOG_ERROR && messages->errors.length < MOST_ERROR_BYTES) {
        gp_text_puts(&messages->errors, messages->errors.length ? "\n" : "");
        gp_text_add_printable(&messages->errors, text);
    }
    pthread_mutex_unlock(&messages->lock);
}

gp_log gp_messages_open(gp_messages *messages) {
    *messages = (gp_messages){PTHREAD_MUTEX_INITIALIZER};
    return (gp_log){gather, messages};
}

void gp_messages_close(gp_messages *messages) {
    gp_text_free(&messages->errors);
    gp_text_free(&messages->warnings);
}

const char *gp_messages_error(const gp_messages *messages) {
    return messages && messages->errors.length ? messages->errors.data : "out of memory";
}

const char *gpipe_error(const gpipe_run *run) {
    if (run && (!run->has_ended || run->status == GP_OK))
        return NULL;
    return gp_messages_error(run ? &run->messages : NULL);
}

const char *gpipe_warning(const gpipe_run *run, int index) {
    bool exists =
        run && run->has_ended && run->warnings && index >= 0 && index < run->messages.warning_count;
    return exists ? run->warnings[index] : NULL;
}
