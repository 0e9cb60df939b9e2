/* Lengths and times as people type them in a graph. */
#ifndef GP_BASE_QUANTITY_H
#define GP_BASE_QUANTITY_H

#include <stdbool.h>

typedef enum { GP_QUANTITY_LENGTH, GP_QUANTITY_TIME } gp_quantity;

/* Reads a number and its unit, and gives micrometres or seconds. False if the text is anything
 * else. */
bool gp_quantity_scan(const char *text, gp_quantity kind, double *value);

#endif
