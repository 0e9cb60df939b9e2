/* Units as metadata spells them. Each function gives 0 for a unit that it does not know. */
#ifndef GP_FORMATS_METADATA_UNITS_H
#define GP_FORMATS_METADATA_UNITS_H

double gp_unit_um(const char *name);
double gp_unit_seconds(const char *name);

#endif
