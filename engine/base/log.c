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
