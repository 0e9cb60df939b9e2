/* What a thread carries while it works for gpipe: the C locale, so that numbers are read and
 * written with a point; the flag that cancels its run; and its scratch memory. Every way into the
 * engine enters a scope, and the pool passes the flag on to the threads that help. */
#ifndef GP_BASE_THREAD_H
#define GP_BASE_THREAD_H

#include "engine/base/error.h"

#include <locale.h>
#include <stdatomic.h>
#include <stddef.h>

/* Set it from any thread, or from a signal handler, to stop the work that watches it. */
typedef atomic_bool gp_cancel_flag;

/* What the thread had before; scopes nest. */
typedef struct {
    locale_t locale;
    const gp_cancel_flag *cancel;
} gp_scope;

/* With a null `cancel`, the thread goes on watching the flag that it has. */
gp_scope gp_scope_enter(const gp_cancel_flag *cancel);
void gp_scope_leave(gp_scope scope);

/* Replaces the calling thread's flag, which may be NULL, and returns the old one. */
const gp_cancel_flag *gp_cancel_watch(const gp_cancel_flag *cancel);
const gp_cancel_flag *gp_cancel_watched(void);
bool gp_cancelled(void);

/* How long a wait for something outside gpipe may last before it looks at the flag again. */
enum { GP_CANCEL_POLL_MS = 50 };

/* For long loops: fails with "interrupted" once the flag is set. */
bool gp_keep_going(gp_error *error);

/* The calling thread's own memory, 64-byte aligned and valid until its next call; NULL on failure.
 * It never shrinks, so a size that was granted once cannot fail later. */
void *gp_thread_scratch(size_t bytes);

#endif
