/* The regular expressions of a graph's `wildcards`. */
#ifndef GP_BATCH_CONSTRAINTS_H
#define GP_BATCH_CONSTRAINTS_H

#include "engine/base/error.h"

#include <regex.h>

/* POSIX extended, with \d, for a whole value. Free it with regfree if this succeeds. */
bool gp_constraint_compile(regex_t *compiled, const char *expression, gp_error *error);

#endif
