#include "engine/formats/choice.h"

bool gp_series_check_choice(const char *path, int wanted, bool chosen, int count, const char *hint,
                            const gp_log *log, gp_error *error) {
    if (wanted >= count)
        return gp_fail(error, GP_INVALID,
                       "%s: there is no series %d: the file holds %d, and they count from 0", path,
                       wanted, count);
    if (count > 1 && !chosen)
        gp_log_say(log, GP_LOG_WARNING,
                   "%s: the file holds %d series%s; reading series %d. Choose one with `series`, "
                   "or take each in turn with `series: \"{pos}\"`",
                   path, count, hint ? hint : "", wanted);
    return true;
}

bool gp_level_check_choice(const char *path, int wanted, int count, gp_error *error) {
    if (wanted == 0 || wanted < count)
        return true;
    if (count <= 1)
        return gp_fail(error, GP_INVALID,
                       "%s: there is no level %d: the image has only level 0, its full size; "
                       "remove `level`, and shrink it with `bin`",
                       path, wanted);
    return gp_fail(error, GP_INVALID,
                   "%s: there is no level %d: the image has levels 0 to %d, whose sizes `gpipe "
                   "info` lists",
                   path, wanted, count - 1);
}

bool gp_suggest_incomplete(gp_error *error) {
    gp_error refusal = *error;
    return gp_fail(
        error, refusal.status,
        "%s. If the acquisition stopped early, `incomplete: true` takes its whole frames",
        refusal.text);
}
