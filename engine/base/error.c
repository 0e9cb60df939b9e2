#include "engine/base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static void append(gp_error *error, const char *text) {
    size_t used = strlen(error->text);
    size_t length = strnlen(text, sizeof error->text - used - 1);
    memcpy(error->text + used, text, length);
    error->text[used + length] = '\0';
}

bool gp_fail(gp_error *error, gp_status status, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error->text, sizeof error->text, format, arguments);
    va_end(arguments);
    error->status = status;
    return false;
}

bool gp_fail_errno(gp_error *error, const char *format, ...) {
    char buffer[128];
    const char *reason = strerror_r(errno, buffer, sizeof buffer);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error->text, sizeof error->text, format, arguments);
    va_end(arguments);
    append(error, ": ");
    append(error, reason);
    error->status = GP_FAILED;
    return false;
}

bool gp_error_prefix(gp_error *error, const char *format, ...) {
    gp_error cause = *error;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error->text, sizeof error->text, format, arguments);
    va_end(arguments);
    append(error, cause.text);
    return false;
}
