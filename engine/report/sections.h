/* The parts of the page, as markup. Each adds nothing if it has nothing to show. */
#ifndef GP_REPORT_SECTIONS_H
#define GP_REPORT_SECTIONS_H

#include "engine/report/grid.h"

/* --- rows.c */

/* Row number N has the id "rN". */
void gp_section_rows(const gp_grid *grid, gp_text *out);

/* For a sweep: a column for each value of its last parameter. */
void gp_section_settings(const gp_grid *grid, int swept_count, gp_text *out);

void gp_section_tables(const gp_exhibit *exhibits, int count, gp_text *out);

/* --- plates.c */

void gp_section_plates(const gp_grid *grid, gp_text *out);

#endif
