/* Numbers and units as metadata spells them. */
#ifndef GP_FORMATS_METADATA_UNITS_H
#define GP_FORMATS_METADATA_UNITS_H

#include <stdbool.h>

/* The parts of a calibration, each of which one parameter of `load` replaces. */
typedef enum { GP_STEP_PIXEL, GP_STEP_Z, GP_STEP_FRAME, GP_STEP_KINDS } gp_step_kind;

/* The unit in micrometres, or for a frame interval in seconds; 0 if it is not known. */
double gp_unit_size(gp_step_kind kind, const char *name);

/* Whether the name, like "pixel", is a way of saying that there is no calibration. */
bool gp_unit_is_placeholder(const char *name);

/* The number that starts the text, with a decimal point or, as some locales write, a comma. It is 0
 * if there is none, and NaN if it has two such marks. */
double gp_decimal(const char *text);

#endif
