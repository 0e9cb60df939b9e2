#include "engine/base/thread.h"

#include <pthread.h>
#include <stdlib.h>

enum { SCRATCH_ALIGNMENT = 64 };

static _Thread_local const gp_cancel_flag *watched;
static _Thread_local void *scratch;
static _Thread_local size_t scratch_bytes;

/* Set once. The key exists only so that a thread's scratch is freed when the thread ends. */
static pthread_once_t once = PTHREAD_ONCE_INIT;
static locale_t c_locale;
static pthread_key_t scratch_key;

static void set_up(void) {
    c_locale = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    pthread_key_create(&scratch_key, free);
}

gp_scope gp_scope_enter(const gp_cancel_flag *cancel) {
    pthread_once(&once, set_up);
    return (gp_scope){uselocale(c_locale), gp_cancel_watch(cancel ? cancel : watched)};
}

void gp_scope_leave(gp_scope scope) {
    uselocale(scope.locale);
    watched = scope.cancel;
}

const gp_cancel_flag *gp_cancel_watch(const gp_cancel_flag *cancel) {
    const gp_cancel_flag *before = watched;
    watched = cancel;
    return before;
}

const gp_cancel_flag *gp_cancel_watched(void) {
    return watched;
}

bool gp_cancelled(void) {
    return watched && atomic_load_explicit(watched, memory_order_relaxed);
}

bool gp_keep_going(gp_error *error) {
    return !gp_cancelled() || gp_fail(error, GP_FAILED, "interrupted");
}

void *gp_thread_scratch(size_t bytes) {
    if (scratch && bytes <= scratch_bytes)
        return scratch;
    pthread_once(&once, set_up);
    void *larger = NULL;
    if (posix_memalign(&larger, SCRATCH_ALIGNMENT, bytes ? bytes : 1) != 0)
        return NULL;
    if (pthread_setspecific(scratch_key, larger) != 0) {
        free(larger);
        return NULL;
    }
    free(scratch);
    scratch = larger;
    scratch_bytes = bytes;
    return scratch;
}
