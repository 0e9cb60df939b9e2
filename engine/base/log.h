/* Where messages go when there can be several: warnings, and every error of a graph. */
#ifndef GP_BASE_LOG_H
#define GP_BASE_LOG_H

#include "engine/base/error.h"

typedef enum { GP_LOG_NOTE, GP_LOG_WARNING, GP_LOG_ERROR } gp_log_level;

/* `write` gets one line without its line end, and may be called from any thread. */
typedef struct {
    void (*write)(void *context, gp_log_level level, const char *text);
    void *context;
} gp_log;

/* A null `log` drops the message. */
void gp_log_say(const gp_log *log, gp_log_level level, const char *format, ...) GP_PRINTF(3, 4);

/* Returns the error's status. */
gp_status gp_log_error(const gp_log *log, const gp_error *error);

#endif
