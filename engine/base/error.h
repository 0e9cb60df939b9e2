/* Errors are values. The place that fails says what happened; its callers add where. */
#ifndef GP_BASE_ERROR_H
#define GP_BASE_ERROR_H

#include <stdbool.h>

#define GP_PRINTF(text, first) __attribute__((format(printf, text, first)))

/* The values are the process's exit statuses. */
typedef enum {
    GP_OK = 0,
    GP_FAILED = 1, /* a missing or damaged file, or an I/O, memory or device failure */
    GP_INVALID = 2 /* a command line or graph that is wrong, or does not fit its inputs */
} gp_status;

/* Of two failures, the one to exit with. */
static inline gp_status gp_status_worse(gp_status a, gp_status b) {
    return a > b ? a : b;
}

typedef struct {
    gp_status status;
    char text[2048];
} gp_error;

/* Each fills in `error` and returns false, for `return gp_fail(...)`. */
bool gp_fail(gp_error *error, gp_status status, const char *format, ...) GP_PRINTF(3, 4);
bool gp_fail_errno(gp_error *error, const char *format, ...) GP_PRINTF(2, 3); /* adds ": why" */

/* Inline, so that static analysis sees the false. */
static inline bool gp_fail_memory(gp_error *error) {
    gp_fail(error, GP_FAILED, "out of memory; close other programs or lower --memory");
    return false;
}

/* Puts text in front of the message. Returns false. */
bool gp_error_prefix(gp_error *error, const char *format, ...) GP_PRINTF(2, 3);

#endif
