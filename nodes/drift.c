#include "kernels/motion/drift.h"
#include "nodes/common.h"
#include "nodes/statistics.h"

typedef struct {
    gp_port in, to;
    enum { REFERENCE_ABSENT = -1, REFERENCE_FIRST, REFERENCE_PREVIOUS } reference;
    gp_extent max_shift;
} drift_params;

static const char *const references[] = {"first", "previous", NULL};

enum { PARAM_MAX_SHIFT = 3 };

static const gp_param params[] = {
    GP_PARAM_IN(drift_params, "A movie of one channel."),
    {.name = "reference",
     .kind = GP_PARAM_CHOICE,
     .offset = offsetof(drift_params, reference),
     .choices = references,
     .optional = true,
     .help = "The frame that each is compared with; by default `first`. `previous` adds up the "
             "steps, and suits a scene that changes."},
    {.name = "to",
     .kind = GP_PARAM_INPUT,
     .offset = offsetof(drift_params, to),
     .optional = true,
     .help = "An image to compare with, in place of `reference`."},
    [PARAM_MAX_SHIFT] = {.name = "max_shift",
                         .kind = GP_PARAM_EXTENT,
                         .offset = offsetof(drift_params, max_shift),
                         .optional = true,
                         .help = "The most that a frame may lie off its reference, along each "
                                 "axis. One length bounds z too."},
    {0},
};

static const char *drift_check(const void *raw, gp_error *error) {
    const drift_params *p = raw;
    if (!p->to.id || p->reference == REFERENCE_ABSENT)
        return NULL;
    gp_fail(error, GP_INVALID, "'to' and 'reference' both say what to compare with; keep one");
    return "reference";
}

static bool check_channels(gp_builder *builder, const char *param, gp_port port) {
    int channels = gp_input(builder, port)->image.shape.c;
    if (channels > 1)
        gp_reject(builder, param,
                  "'%s' has %d channels; `select` the one with the steadiest texture. `shift` can "
                  "then move them all",
                  port.id, channels);
    return channels == 1;
}

static bool check_target(gp_builder *builder, const drift_params *p) {
    gp_shape in = gp_input(builder, p->in)->image.shape, to = gp_input(builder, p->to)->image.shape;
    if (to.z == in.z && to.y == in.y && to.x == in.x && (to.t == 1 || to.t == in.t))
        return check_channels(builder, "to", p->to);
    gp_reject(builder, "to",
              "'%s' (%s) must have the size of a frame of '%s' (%s), and one frame or as many; cut "
              "them alike with `select`",
              p->to.id, gp_shape_phrase(to).text, p->in.id, gp_shape_phrase(in).text);
    return false;
}

static bool plan_search(gp_builder *builder, const drift_params *p, const gp_image *image,
                        gp_drift_args *args) {
    gp_extent extent = p->max_shift;
    if (extent.plain && image->shape.z > 1)
        extent.z = extent.x;
    gp_pixels most;
    if (!gp_extent_pixels(builder, &params[PARAM_MAX_SHIFT], &extent, image, INFINITY, &most))
        return false;
    gp_shape shape = image->shape;
    if (!gp_drift_plan(args, (int32_t[]){shape.z, shape.y, shape.x},
                       (double[]){most.z, most.y, most.x})) {
        gp_reject(builder, "in",
                  "the frames of '%s' (%s) are too large to compare: the most are %d rows, %d "
                  "columns, %d slices and about 4e9 samples; `select` a part with texture in it",
                  p->in.id, gp_shape_phrase(shape).text, 2 * GP_FOURIER_MAX_BINS,
                  4 * GP_FOURIER_MAX_BINS, GP_FOURIER_MAX_BINS);
        return false;
    }
    args->to_previous = p->reference == REFERENCE_PREVIOUS;
    return true;
}

/* --- The steps */

/* A step that gives a record of at least that many bytes for each of the frames. */
static gp_step_spec step_on(const gp_op *op, const gp_value *frames, size_t record_bytes,
                            const gp_drift_args *args) {
    int64_t words = (int64_t)GP_CEIL_DIV(record_bytes, sizeof(uint64_t));
    int32_t width = (int32_t)GP_MIN(words, 1024);
    gp_shape shape = {
        .size = {frames->image.shape.t, 1, 1, (int32_t)GP_CEIL_DIV(words, width), width}};
    return (gp_step_spec){.op = op,
                          .out = {.shape = shape, .dtype = GP_U64},
                          .in = {{.value = frames}},
                          .inputs = 1,
                          .args = args,
                          .args_bytes = sizeof *args,
                          .per_volume = frames->image.shape.z > 1};
}

static const gp_value *emit_levels(gp_builder *builder, const gp_value *frames,
                                   const gp_drift_args *args) {
    gp_step_spec step = step_on(&gp_op_drift_levels, frames, sizeof(gp_drift_levels), args);
    return gp_emit(builder, &step);
}

static const gp_value *emit_references(gp_builder *builder, const gp_value *frames,
                                       const gp_value *levels, const gp_drift_args *args) {
    gp_shape shape = frames->image.shape;
    size_t frame_bytes = (size_t)shape.z * shape.y * GP_ROUND_UP(shape.x, GP_GPU_PITCH) *
                         gp_dtype_bytes(frames->image.dtype);
    gp_step_spec step = step_on(
        &gp_op_drift_choose, frames,
        args->to_previous ? GP_DRIFT_HEADER_BYTES + frame_bytes : sizeof(gp_drift_frame), args);
    step.in[step.inputs++].value = levels;
    step.state_bytes = GP_DRIFT_HEADER_BYTES + frame_bytes;
    return gp_emit(builder, &step);
}

/* `to` is NULL where the movie has its own references. */
static const gp_value *emit_search(gp_builder *builder, const gp_value *frames, const gp_value *to,
                                   const gp_drift_args *args) {
    gp_step_spec step = step_on(&gp_op_drift_search, frames, sizeof(gp_drift_row), args);
    step.constant_bytes = gp_drift_constant_bytes(args);
    void *constants = gp_region_array(gp_builder_region(builder), step.constant_bytes, 1);
    if (!constants)
        return gp_out_of_memory(builder);
    gp_drift_fill_constants(args, constants);
    step.constants = constants;
    const gp_value *levels = step.in[step.inputs++].value = emit_levels(builder, frames, args);
    step.in[step.inputs++].value = to ? to : emit_references(builder, frames, levels, args);
    if (to)
        step.in[step.inputs++].value = emit_levels(builder, to, args);
    return gp_emit(builder, &step);
}

static bool make_row(const void *args, const gp_item *items, const void *raw_row, gp_cell *cells) {
    (void)items;
    const gp_drift_row *row = raw_row;
    cells++->number = row->t;
    for (int axis = ((const gp_drift_args *)args)->axes[0].size > 1 ? 0 : 1; axis < 3; axis++)
        cells++->number = row->ticks[axis] / GP_DRIFT_TICKS;
    cells->number = row->correlation;
    return true;
}

static const gp_value *emit_table(gp_builder *builder, const gp_image *frames, const gp_value *rows,
                                  const gp_drift_args *args) {
    if (!rows)
        return NULL;
    gp_column_list columns = {.region = gp_builder_region(builder)};
    gp_columns_add(&columns, "", args->axes[0].size > 1 ? GP_NAMES("t", "shift_z") : GP_NAMES("t"));
    gp_columns_add(&columns, "", GP_NAMES("shift_y", "shift_x", "correlation"));
    if (columns.failed)
        return gp_out_of_memory(builder);
    gp_table_spec table = {.schema = {columns.at, columns.count},
                           .raw_row_bytes = sizeof(gp_drift_row),
                           .rows_per_item = 1,
                           .row = make_row};
    gp_step_spec step = step_on(&gp_op_drift_rows, rows, 1, args);
    step.table = &table;
    step.out.calibration = frames->calibration; /* for `shift` to compare */
    step.state_bytes = 3 * sizeof(double);
    step.finding = GP_FINDING_BLANK;
    return gp_emit(builder, &step);
}

static const gp_value *drift_lower(gp_builder *builder, const void *raw) {
    const drift_params *p = raw;
    const gp_value *in = gp_input(builder, p->in), *to = gp_input(builder, p->to);
    gp_drift_args args;
    if (!gp_check_frames(builder, "in", p->in.id, &in->image) ||
        !check_channels(builder, "in", p->in) || (to && !check_target(builder, p)) ||
        !plan_search(builder, p, &in->image, &args))
        return NULL;
    gp_dtype dtype = in->image.dtype;
    if (dtype == GP_U32 || (to && to->image.dtype != dtype))
        dtype = GP_F32;
    in = gp_lower_convert(builder, in, dtype);
    to = gp_lower_convert(builder, to, dtype);
    if (!in || (p->to.id && !to))
        return NULL;
    return emit_table(builder, &in->image, emit_search(builder, in, to, &args), &args);
}

const gp_node_type gp_node_drift = {
    .name = "drift",
    .group = GP_GROUP_STACKS,
    .summary = "A table of what moves each frame onto a reference.",
    .rules =
        "The columns are `t`, `shift_z` if Z is over 1, `shift_y`, `shift_x` and `correlation`. "
        "Shifts are in pixels, good to a tenth of one where the frames share texture, and are "
        "what `shift` takes. They are sought up to half the frame. `correlation` is Pearson's over "
        "the overlap at the nearest whole shift; a low one gives away a frame that did not match. "
        "NaN and infinities count as the frame's mean. A blank frame, whose samples are all equal, "
        "keeps the shift before it, with a correlation of 0 and a warning, and is no frame's "
        "reference. A frame must fit in memory.",
    .equivalent = "skimage.registration.phase_cross_correlation",
    .example = "{op: drift, in: gray, reference: previous, max_shift: 20}",
    .params = params,
    .params_size = sizeof(drift_params),
    .check = drift_check,
    .lower = drift_lower,
};
