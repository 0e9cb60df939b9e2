/* What the files of this folder share. The cutter has its own copy of the steps, and *resolves*
 * them one after another: each that is not local becomes a read of a spool. The local ones are
 * computed again on every tour that needs them. */
#ifndef GP_CUTTER_CUTTER_H
#define GP_CUTTER_CUTTER_H

#include "engine/cutter/cut.h"
#include "engine/tiles/stitching.h"

/* Memory beyond the budget that codecs may take, on all threads together. */
enum { GP_CODEC_BYTES = 48 << 20 };

enum { GP_PARTS_OF_BUDGET = 8 };

typedef struct {
    gp_step step;
    gp_source *source; /* of a read; NULL in a preview */
    bool is_spooled;
    int64_t counted; /* its finding, on the tour that saw most */
} gp_cut_step;

typedef struct gp_cutter {
    const gp_program *program;
    const gp_cut_options *options;
    const gp_stream_io *io;  /* NULL in a preview */
    gp_cut_preview *preview; /* NULL in a run */
    gp_error *error;

    gp_region region;
    gp_cut_step **steps;
    int step_count;
    bool *is_written; /* by output */
    gp_spill spill;
    gp_plan_options share; /* for its plans */
    size_t room_bytes;
    int32_t brick_side;

    int node;      /* in hand, for messages */
    double weight; /* of the stage in hand, as far as it is still to be reported */
    pthread_mutex_t lock;
} gp_cutter;

static inline bool gp_cut_step_is_read(const gp_cut_step *step) {
    return step->step.role == GP_STEP_READ;
}

/* --- cut.c */

/* Reports what is left of the stage's weight. */
void gp_cutter_end_stage(gp_cutter *cutter);

/* --- steps.c */

gp_zyx gp_step_pixels(const gp_step *step);

/* NULL if memory runs out, with the error set. */
gp_cut_step *gp_cutter_add(gp_cutter *cutter, const gp_step *step, gp_source *source);
void gp_cutter_resolve(gp_cutter *cutter, int step, gp_source *spool);

/* Sets `is_reached`, which is by step, for all that those already set depend on. */
void gp_cutter_reach(const gp_cutter *cutter, bool *is_reached);

/* Whether the step takes a small part of a large plane. */
bool gp_step_is_small_crop(const gp_step *step);

/* What a stream has told, on its way to the cutter's own io. */
typedef struct {
    gp_cutter *cutter;
    int64_t *counts;    /* by step of the cutter */
    bool counts_planes; /* that are read, which all but the first tile would count again */
} gp_cut_listener;

gp_stream_io gp_cutter_io(gp_cut_listener *listener, double weight);
void gp_cutter_take_counts(gp_cutter *cutter, const int64_t *counts, int step_count);

/* Hands a plan that gp_cut_program made to the preview, or tells the run's caller of it. In a
 * preview it takes the plan over, and sets `*plan` to NULL. */
bool gp_cutter_show(gp_cutter *cutter, gp_plan **plan);

/* `need` is that of a plan, and `advice` follows "raise --memory". */
bool gp_cutter_refuse(gp_cutter *cutter, gp_plan_need need, const char *advice);

/* --- program.c */

/* How the images of a program are to differ from the cutter's. */
typedef struct {
    const bool *is_reached, *is_whole; /* by step; `is_whole` is for tiles */
    gp_zyx frame, window;              /* all zero for no tiles */
} gp_cut_view;

/* A program of the reached steps. `copies` is by step, and gets each one's number in it. A read's
 * `original` is its step in the cutter, or for one of the rectangle to count, that of its reader.
 */
gp_program *gp_cut_program(const gp_cutter *cutter, const gp_cut_view *view, int *copies);

/* An operand of the cutter as one of such a program. False if memory runs out. */
bool gp_cut_operand(gp_program *program, const int *copies, gp_step *reader, int input);

/* Takes the program over. NULL, with `need` set, if it does not fit; or after an error, with `need`
 * zero. */
gp_plan *gp_cut_plan(gp_program *program, gp_plan_options options, gp_plan_need *need,
                     gp_error *error);
void gp_cut_plan_free(gp_plan *plan);

/* --- whole.c */

typedef enum { GP_WHOLE_DONE, GP_WHOLE_TOO_LARGE, GP_WHOLE_FAILED } gp_whole_result;

/* These try one piece. With `insists`, what is too large is refused. `which` is by output. */
gp_whole_result gp_cutter_write_whole(gp_cutter *cutter, const bool *which, bool insists);
gp_whole_result gp_cutter_resolve_whole(gp_cutter *cutter, int step, bool insists);

/* --- spooling.c */

/* A sink that fills a new spool for the step's value. */
typedef struct {
    gp_sink sink;
    gp_source *spool;
    gp_packing packing;
} gp_spool_sink;

bool gp_spool_sink_open(gp_spool_sink *sink, gp_cutter *cutter, const gp_step *step, bool as_runs);
bool gp_step_suits_runs(const gp_step *step);

/* Resolves a step by a tour. It is local, works by blocks, or is a read. */
bool gp_cutter_spool(gp_cutter *cutter, int step, bool as_runs);

/* Spools the first input of a stitch, if later ones read it too and that is quicker than computing
 * it for each. */
bool gp_cutter_spool_if_costly(gp_cutter *cutter, int stitch);

/* Resolves a read of large compressed chunks, so that each is decoded only once. */
bool gp_cutter_unpack(gp_cutter *cutter, int step);

/* What decoding one chunk of a read takes; 0 if it is not compressed. */
size_t gp_step_decoding_bytes(const gp_step *step);

/* One of the patches that a patch of pixels has in a packed image `width` pixels wide. */
gp_patch gp_packed_field(gp_patch pixels, gp_packing packing, gp_dtype dtype, int field);

/* --- deliver.c */

/* Writes the images that are left. */
bool gp_cutter_deliver(gp_cutter *cutter);

#endif
