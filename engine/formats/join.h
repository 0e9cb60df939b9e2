/* Warnings about files that a `*` joins although they do not seem to belong in that order, or
 * together. They hold for any format. */
#ifndef GP_FORMATS_JOIN_H
#define GP_FORMATS_JOIN_H

#include "engine/base/log.h"
#include "engine/formats/options.h"

/* Of thousands of joined files, each would give the same warning. As the context of a log that
 * writes with gp_join_warnings_write, this passes on the first few. */
typedef struct {
    const gp_log *log;
    int count;
} gp_join_warnings;

void gp_join_warnings_write(void *context, gp_log_level level, const char *text);

/* Says how many were left out, if any were. */
void gp_join_warnings_end(const gp_join_warnings *warnings, const char *first_path);

/* What one of the joined files says of itself. */
typedef struct {
    const char *path;
    gp_calibration calibration;
    const char *const *names; /* NULL unless the file has all the channels of the stack */
    int name_count;
    bool names_are_titles; /* they may be a picture's own title, such as "frame 12" */
} gp_join_member;

/* Warns where channel names, pixel sizes or Z steps disagree, unless `options` replaces them. */
void gp_join_check_members(const gp_join_member *members, int count, const gp_read_options *options,
                           const gp_log *log);

/* Warns if the natural order of the paths is not the order of the decimals or signed numbers in
 * them. */
void gp_join_check_order(const char *const *paths, int count, const gp_log *log);

/* Warns if the parts that vary among the paths do not form the grid that `axes` and `sizes` lay
 * over them. `steps` holds, for each axis but the fastest, how many files lie between two of its
 * positions; 0 where that is no whole number. Fails only if memory runs out. */
bool gp_join_check_grid(const char *const *paths, int count, const int64_t *steps, int step_count,
                        const gp_log *log, gp_error *error);

#endif
