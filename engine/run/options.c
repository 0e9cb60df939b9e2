#include "engine/run/options.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

bool gp_backend_choice_scan(const char *option, const char *text, gp_backend_choice *choice,
                            gp_error *error) {
    static const char *const names[] = {"auto", "cuda", "cpu"};
    for (gp_backend_choice named = GP_CHOICE_AUTO; named <= GP_CHOICE_CPU; named++)
        if (strcasecmp(text, names[named]) == 0) {
            *choice = named;
            return true;
        }
    return gp_fail(error, GP_INVALID, "%s takes auto, cuda or cpu, not '%s'", option, text);
}

bool gp_bytes_scan(const char *option, const char *text, size_t *bytes, gp_error *error) {
    static const char units[] = "KMGT";
    char *end = NULL;
    double value = strtod(text, &end);
    const char *unit = *end ? strchr(units, toupper((unsigned char)*end)) : NULL;
    if (unit) {
        value *= (double)(1ULL << 10 * (unit - units + 1));
        end += 1 + (tolower((unsigned char)end[1]) == 'i');
    }
    end += toupper((unsigned char)*end) == 'B';
    bool ok = isdigit((unsigned char)*text) && !*end && value >= 1 && value < 0x1p62;
    *bytes = ok ? (size_t)value : 0;
    return ok ||
           gp_fail(error, GP_INVALID, "%s takes a size like 512M or 8G, not '%s'", option, text);
}
