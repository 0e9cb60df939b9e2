#include "engine/base/log.h"

#include <stdarg.h>
#include <stdio.h>

void gp_log_say(const gp_log *log, gp_log_level level, const char *format, ...) {
    if (!log)
        return;
    char text[4096];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    log->write(log->context, level, text);
}

gp_status gp_log_error(const gp_log *log, const gp_error *error) {
    gp_log_say(log, GP_LOG_ERROR, "%s", error->text);
    return error->status;
}
