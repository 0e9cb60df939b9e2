/* Gathers the steps' tallies over a stream. A plane in two slabs' halos is counted once. */
#ifndef GP_STREAM_TALLY_H
#define GP_STREAM_TALLY_H

#include "engine/stream/stream.h"

typedef struct {
    const gp_program *program;
    gp_region region;
    gp_counter *totals;  /* by step */
    atomic_uchar **seen; /* by step, then a bit for each plane */
} gp_tallies;

bool gp_tallies_start(gp_tallies *tallies, const gp_program *program, gp_error *error);
/* Fails where labels did not fit their type. */
bool gp_tallies_add(gp_tallies *tallies, const gp_slot *slot, const gp_stream_io *io,
                    gp_error *error);
void gp_tallies_warn(const gp_tallies *tallies, const gp_log *log);
void gp_tallies_free(gp_tallies *tallies);

#endif
