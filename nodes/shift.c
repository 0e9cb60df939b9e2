#include "kernels/stacks/shift.h"
#include "nodes/common.h"
#include "nodes/tiled/stitches.h"

#include <math.h>
#include <string.h>

typedef struct {
    gp_port in, table;
    enum { BORDER_NEAREST, BORDER_CONSTANT } border;
} shift_params;

static const char *const borders[] = {"nearest", "constant", NULL};

static const gp_param params[] = {
    GP_PARAM_IN(shift_params, "The image, mask or labels."),
    {.name = "table",
     .kind = GP_PARAM_INPUT,
     .offset = offsetof(shift_params, table),
     .takes_table = true,
     .help = "A row for each `t`, with `shift_y`, `shift_x` and perhaps `shift_z`, in pixels."},
    {.name = "border",
     .kind = GP_PARAM_CHOICE,
     .offset = offsetof(shift_params, border),
     .choices = borders,
     .fallback = "nearest",
     .help = "What moves in from outside: the edge's samples, or 0."},
    {0},
};

static bool has_column(const gp_schema *schema, const char *name) {
    for (int i = 0; schema && i < schema->count; i++)
        if (strcmp(schema->columns[i].name, name) == 0)
            return true;
    return false;
}

/* A table straight from `drift` still knows the frames that it was measured on. */
static void warn_of_other_frames(gp_builder *builder, const shift_params *p) {
    const gp_value *table = gp_input(builder, p->table);
    const gp_image *measured = &table->image, *moved = &gp_input(builder, p->in)->image;
    if (table->index < 0)
        return;
    if (measured->shape.t != moved->shape.t)
        gp_warn(builder, "table",
                "'%s' was measured on %d frames and '%s' has %d, so their `t` may mean different "
                "frames; `select` the same frames for both",
                p->table.id, measured->shape.t, p->in.id, moved->shape.t);
    double from = measured->calibration.x_um, to = moved->calibration.x_um;
    if (from && to && fabs(from - to) > 0.01 * to)
        gp_warn(builder, "table",
                "the shifts of '%s' are in pixels of %g um, and '%s' has pixels of %g um; scale "
                "them with `derive`",
                p->table.id, from, p->in.id, to);
}

static const gp_value *shift_lower(gp_builder *builder, const void *raw) {
    const shift_params *p = raw;
    const gp_value *in = gp_input(builder, p->in);
    const gp_value *moves = gp_emit_moves(builder, in, p->table);
    gp_shift_args args = {p->border == BORDER_CONSTANT ? GP_BORDER_CONSTANT : GP_BORDER_NEAREST,
                          in->image.shape.z > 1 &&
                              has_column(gp_input(builder, p->table)->image.schema, "shift_z")};
    gp_image out = in->image;
    out.dtype = out.kind == GP_KIND_IMAGE ? GP_F32 : out.dtype;
    if (moves)
        warn_of_other_frames(builder, p);
    if (moves && args.by_volume && in->image.kind == GP_KIND_LABELS &&
        in->image.per == GP_PER_PLANE)
        gp_warn(
            builder, "table",
            "these labels are numbered in each slice, and `shift_z` moves them to other slices, "
            "so their tables no longer match by `z`; number them with `per: volume`");
    return gp_emit(
        builder,
        &(gp_step_spec){
            .op = &gp_op_shift,
            .out = out,
            .in = {{.value = in, .z.all = args.by_volume}, {.value = moves}},
            .inputs = 2,
            .args = &args,
            .args_bytes = sizeof args,
            .tiling = {.is_local = true, .whole_inputs = 1U << 1, .find_halo = gp_halo_of_shift},
        });
}

const gp_node_type gp_node_shift = {
    .name = "shift",
    .group = GP_GROUP_STACKS,
    .summary = "Move each frame by its row of a table.",
    .rules =
        "Every channel moves alike, towards higher indices for a positive shift. An image is "
        "interpolated linearly, and gives `float32`. Masks and labels move by the shift rounded "
        "half to even, and keep their kind and numbers. A frame with no row, or with several, is "
        "an error. In a batch, the wildcards that the table has as columns choose its rows.",
    .equivalent = "scipy.ndimage.shift with order=1",
    .example = "{op: shift, in: raw, table: moves}",
    .params = params,
    .params_size = sizeof(shift_params),
    .lower = shift_lower,
};
