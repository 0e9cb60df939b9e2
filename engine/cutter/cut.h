/* Takes a program whose planes or volumes do not fit the budget through it in tiles, with the
 * result that one piece would give. */
#ifndef GP_CUTTER_CUT_H
#define GP_CUTTER_CUT_H

#include "engine/stream/stream.h"

typedef struct {
    gp_plan_options whole; /* as for a plan in one piece, but with a slot for each thread */
    int32_t brick_side;    /* for tests: all is cut, into tiles of one such brick; else 0 */

    /* Only to run it. */
    gp_backend *backend, *cpu;
    gp_isa isa;
    gp_pool *pool;
} gp_cut_options;

/* Whether a step cannot index its planes or volumes at once. */
bool gp_cut_is_needed(const gp_program *program);

/* Whether the program looks only at small crops of large planes. */
bool gp_cut_saves_work(const gp_program *program);

/* The plans that a run would use, as far as they are known without the data. */
typedef struct {
    gp_plan **plans;
    int count;
    gp_plan_need need; /* after a refusal: of the whole budget */
} gp_cut_preview;

/* Free it whatever the result. */
bool gp_cut_preview_make(gp_cut_preview *preview, const gp_program *program,
                         const gp_cut_options *options, gp_error *error);
void gp_cut_preview_free(gp_cut_preview *preview);

/* As gp_stream_run. */
bool gp_cut_run(const gp_program *program, const gp_cut_options *options, const gp_stream_io *io,
                gp_error *error);

#endif
