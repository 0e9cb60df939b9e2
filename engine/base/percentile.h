/* The names of percentiles, as statistics and aggregates spell them. */
#ifndef GP_BASE_PERCENTILE_H
#define GP_BASE_PERCENTILE_H

#include <stdbool.h>
#include <stddef.h>
#include <string.h>

/* Reads `median`, or `p` and a number from 0 to 100 with `_` for its point, as in `p5` and `p99_9`.
 * `name` need not be terminated. */
static inline bool gp_percentile_parse(const char *name, size_t length, double *percent) {
    enum { LONGEST = 16 /* so that the digits fit a double exactly */ };
    if (length == strlen("median") && memcmp(name, "median", length) == 0) {
        *percent = 50;
        return true;
    }
    if (length < 2 || length > LONGEST || name[0] != 'p')
        return false;
    double digits = 0, divisor = 1;
    bool past_point = false;
    for (size_t i = 1; i < length; i++) {
        if (name[i] == '_' && !past_point && i > 1 && i + 1 < length) {
            past_point = true;
        } else if (name[i] >= '0' && name[i] <= '9') {
            digits = 10 * digits + (name[i] - '0');
            divisor *= past_point ? 10 : 1;
        } else {
            return false;
        }
    }
    *percent = digits / divisor;
    return *percent <= 100;
}

#endif
