#include "engine/base/quantity.h"

#include "engine/base/words.h"

/* A value in the unit is `times / over` of ours: exact factors, so that 200nm equals 0.2um. */
static const struct {
    const char *name;
    gp_quantity kind;
    double times, over;
} units[] = {
    {"um", GP_QUANTITY_LENGTH, 1, 1},      {"\u00B5m", GP_QUANTITY_LENGTH, 1, 1},
    {"\u03BCm", GP_QUANTITY_LENGTH, 1, 1}, {"micron", GP_QUANTITY_LENGTH, 1, 1},
    {"microns", GP_QUANTITY_LENGTH, 1, 1}, {"nm", GP_QUANTITY_LENGTH, 1, 1000},
    {"mm", GP_QUANTITY_LENGTH, 1000, 1},   {"ms", GP_QUANTITY_TIME, 1, 1000},
    {"s", GP_QUANTITY_TIME, 1, 1},         {"sec", GP_QUANTITY_TIME, 1, 1},
    {"min", GP_QUANTITY_TIME, 60, 1},      {"h", GP_QUANTITY_TIME, 3600, 1},
};

bool gp_quantity_scan(const char *text, gp_quantity kind, double *value) {
    double number = 0;
    const char *rest = gp_number_scan(text, &number);
    for (size_t i = 0; rest && i < sizeof units / sizeof *units; i++)
        if (units[i].kind == kind && gp_is_word(rest, units[i].name)) {
            *value = number * units[i].times / units[i].over;
            return true;
        }
    return false;
}
