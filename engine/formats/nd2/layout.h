/* Holds the loops of an experiment against the frames that the file has. */
#ifndef GP_FORMATS_ND2_LAYOUT_H
#define GP_FORMATS_ND2_LAYOUT_H

#include "engine/formats/nd2/loops.h"
#include "engine/formats/options.h"

typedef struct {
    gp_nd2_loops loops;
    int32_t series_count;
    const int32_t *time_points; /* that are whole, for each series; NULL if all are */
    bool in_a_row;              /* the loops were given up for `axes` */
    double z_step_um, period_s; /* as stated; else 0 */
    bool uneven;                /* phases state different periods */
    const char *warning;        /* for every series; may be NULL */
} gp_nd2_layout;

/* Every frame of the layout is among the chunks. `experiment` may be NULL. */
bool gp_nd2_layout_make(const gp_nd2_chunks *chunks, const gp_nd2_value *attributes,
                        const gp_nd2_value *experiment, const gp_read_options *options,
                        gp_region *region, gp_nd2_layout *layout, gp_error *error);

#endif
