/* What a node's `lower` works with. A node becomes steps; each step runs one operation and makes
 * one value. Values are whole TZCYX images here: the engine works out slabs and passes from each
 * step's reach. Thresholds, histograms and sums are values too, with small planes.
 *
 * Every function that returns a value returns NULL after an error, and gp_emit returns NULL when
 * given a null input, so a chain of steps needs no checks in between. */
#ifndef GP_NODE_BUILDER_H
#define GP_NODE_BUILDER_H

#include "engine/base/percentile.h"
#include "engine/base/thread.h"
#include "engine/node/node.h"
#include "engine/node/tiling.h"
#include "kernels/common/op.h"

struct gp_value {
    gp_image image;
    int index; /* of its step; -1 for a table that no step makes */
};

/* Which indices of an input one output index needs, along T, Z or C. All zero means the same
 * index, or index 0 if the input has size 1 there. Otherwise, output i needs the indices
 *     (list ? list[i] : i * stride + shift) - before ... + after
 * that exist in the input. The item's map has an entry for each; see gp_view. */
typedef struct {
    int32_t before, after; /* a window; along T and Z only */
    int32_t stride;        /* 0 for the default rule above, with or without a window */
    int32_t shift;
    const int32_t *list; /* one for each output index; from gp_builder_region */
    bool all;            /* Z: the whole volume. C: every channel. Not for T */
} gp_reach;

typedef struct {
    const gp_value *value;
    gp_reach t, z, c;
} gp_operand;

/* What a step reports about each item, beside its output. A plane that is computed twice is still
 * counted once. */
typedef enum {
    GP_FINDING_NONE,
    GP_FINDING_CLIPPED,  /* samples that were clipped: a warning */
    GP_FINDING_OVERFLOW, /* labels that do not fit the output's type: an error */
    GP_FINDING_ROUNDED,  /* samples whose label float32 cannot hold: a warning */
    GP_FINDING_BLANK,    /* 1 for a frame in which there is nothing to follow: a warning */
    GP_FINDING_LEVEL     /* the bits of a double: an automatic threshold, for the report */
} gp_finding;

/* A table step's operation leaves raw rows, such as sums, which the host turns into cells. */
typedef struct {
    gp_schema schema;      /* with columns from gp_builder_region */
    size_t raw_row_bytes;  /* a multiple of 8 */
    int64_t rows_per_item; /* how much room to make; more rows come back in further portions */
    /* Called from any thread. Returns false if the raw row is unused. */
    bool (*row)(const void *args, const gp_item *items, const void *raw_row, gp_cell *cells);
} gp_table_spec;

/* An operation that runs on the host whatever the back end, may fail, and may keep state. Its call
 * has host addresses, rows with no padding, and no scratch. Its long loops call gp_keep_going. */
typedef struct {
    const char *name;
    /* With state, it gets a data set's items once each and in the order t, c, z, never in two calls
     * at once. Without, calls come as for any operation. The state starts as zeros. */
    size_t state_bytes;
    bool (*run)(const gp_call *call, void *state, gp_error *error);
    void (*release)(void *state); /* optional: frees what the state points to */
} gp_host_op;

typedef struct {
    const gp_op *op;
    const gp_host_op *host; /* in place of `op` */
    gp_image out;
    gp_operand in[GP_MAX_INPUTS];
    int inputs;
    const void *args; /* copied, as are the constants and the table */
    size_t args_bytes;
    const void *constants;
    size_t constant_bytes;

    /* An item is a volume: all Z of the output (which may be 1), made from all Z of each input. */
    bool per_volume;

    /* For operations with `rows`: output row y reads only input rows y - halo_y to y + halo_y, of
     * inputs as tall as the output, and row 0 of inputs of height 1. Without `local` any row may be
     * read, and the step is never chained to the one before. */
    bool local;
    int32_t halo_y;

    /* Each output sample depends on in[0] only at its own position, so the two may share memory. */
    bool in_place;

    /* Its samples are means of in[0]'s, so it makes no NaN of whole numbers or of their means. */
    bool averages;

    /* A reduction over these of T, Z and C (1 << gp_axis), where `out` has size 1. The output
     * stays resident and is the running state: each launch folds into an item's plane the planes
     * that in[0]'s map lists for it, in that order, up to the first -1, starting afresh if the item
     * says so. Other inputs have one entry, by the default reach from the output. Over all launches
     * the planes come in the order t, c, z, so a sum does not depend on the slabs. Steps that
     * read the output see it finished. */
    unsigned reduce;
    /* For a chain of reductions that each read the one before. Those of one node must have outputs
     * of one size, and take turns with the same memory. */
    bool shares_store;

    /* Optional: how many planes along T, Z and C a launch should take together, if they fit. */
    gp_shape slab;

    /* For an operation with `whole` and no scratch of its own: its call->scratch has this size, and
     * lasts from launch to launch. It holds rubbish at first. Launches take their turns at such a
     * step, which gets each item once and in order if it is a table, or leads only to one table of
     * the same items. */
    size_t state_bytes;

    /* On a tile, a step that counts samples gets one more input: a GP_U32 row with the top, left,
     * bottom and right of those that it is to count. */
    gp_finding finding;

    gp_tiling tiling;

    /* Makes the output a table. Its shape's T, Z and C say which items there are. */
    const gp_table_spec *table;
} gp_step_spec;

/* A step that breaks the rules above is reported as a fault in its node. */
const gp_value *gp_emit(gp_builder *builder, const gp_step_spec *step);

/* The image at a port; NULL if the port is absent. It is never a table, unless the node saves. */
const gp_value *gp_input(gp_builder *builder, gp_port port);

/* Checks the node's table operation against its inputs, and gives the table that it makes. */
const gp_value *gp_emit_table(gp_builder *builder);

/* What kernels/measure/objects/lookup.h takes as its second input: for each plane or volume of the
 * labels, the rows of the table at the port, with their `value` if that is not NULL. A node may
 * have one. The engine runs what reads it only when the table is whole. */
const gp_value *gp_emit_entries(gp_builder *builder, const gp_value *labels, gp_port table,
                                const gp_formula *value);

/* The same for kernels/stacks/shift.h: a move for each frame of the image. */
const gp_value *gp_emit_moves(gp_builder *builder, const gp_value *image, gp_port table);

/* The same samples under another description: kind, scope, colours, calibration or names. */
const gp_value *gp_redescribe(gp_builder *builder, const gp_value *value, const gp_image *image);

/* Reports that the node does not fit its inputs, pointing at `param` (or NULL). Returns NULL. */
const gp_value *gp_reject(gp_builder *builder, const char *param, const char *format, ...)
    GP_PRINTF(3, 4);
void gp_warn(gp_builder *builder, const char *param, const char *format, ...) GP_PRINTF(3, 4);

/* Memory that lives as long as the steps. If it runs out, return gp_out_of_memory(builder). */
gp_region *gp_builder_region(gp_builder *builder);
const gp_value *gp_out_of_memory(gp_builder *builder);

#endif
