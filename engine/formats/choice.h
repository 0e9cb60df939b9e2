/* What every format says of `series`, `level` and `incomplete`. */
#ifndef GP_FORMATS_CHOICE_H
#define GP_FORMATS_CHOICE_H

#include "engine/base/log.h"

/* Fails if there is no such series, and warns if there are several and the user has `chosen` none.
 * `hint` may be NULL, or is added to that warning. */
bool gp_series_check_choice(const char *path, int wanted, bool chosen, int count, const char *hint,
                            const gp_log *log, gp_error *error);

bool gp_level_check_choice(const char *path, int wanted, int count, gp_error *error);

/* Adds to a refusal that `incomplete` would take the whole frames. Returns false. */
bool gp_suggest_incomplete(gp_error *error);

#endif
