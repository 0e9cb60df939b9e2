#include "nodes/measure_rows.h"
#include "nodes/objects.h"

#include <stdlib.h>

typedef struct {
    gp_port in, count;
    gp_ports intensity;
    bool shape;
} measure_params;

/* A portion has room for an object in every 256 pixels, which few images exceed, up to a size that
 * is cheap to pin and to fetch. */
enum { PIXELS_PER_OBJECT = 256, MOST_ITEM_BYTES = 16 << 20 };
enum { MOST_INTENSITIES = GP_MOST_MEASURED - 1 };

static const gp_param params[] = {
    GP_PARAM_IN(measure_params, "The labels."),
    {.name = "intensity",
     .kind = GP_PARAM_INPUTS,
     .offset = offsetof(measure_params, intensity),
     .optional = true,
     .help = "Up to 13 images to measure within each object, with any number of channels."},
    {.name = "count",
     .kind = GP_PARAM_INPUT,
     .offset = offsetof(measure_params, count),
     .optional = true,
     .help = "Other labels, whose objects are counted within each object."},
    {.name = "shape",
     .kind = GP_PARAM_BOOL,
     .offset = offsetof(measure_params, shape),
     .fallback = "false",
     .help = "Add the axes, eccentricity and perimeter, in pixels. For labels per plane."},
    {0},
};

static const char *measure_check(const void *raw, gp_error *error) {
    const gp_ports *images = &((const measure_params *)raw)->intensity;
    if (images->count > MOST_INTENSITIES) {
        gp_fail(error, GP_INVALID,
                "'intensity' lists %d images and the most is %d; `merge` some into channels",
                images->count, MOST_INTENSITIES);
        return "intensity";
    }
    for (int i = 0; i < images->count; i++)
        for (int before = 0; before < i; before++)
            if (strcmp(images->at[i].id, images->at[before].id) == 0) {
                gp_fail(error, GP_INVALID, "'intensity' lists '%s' twice", images->at[i].id);
                return "intensity";
            }
    return NULL;
}

/* The sums are exact only while they fit their words. */
static bool check_size(gp_builder *builder, const measure_params *p, gp_shape shape,
                       bool per_volume) {
    double samples = (double)shape.y * shape.x * (per_volume ? shape.z : 1);
    double side = GP_MAX(GP_MAX(shape.y, shape.x), per_volume ? shape.z : 1);
    if (per_volume && p->shape)
        gp_reject(builder, "shape",
                  "'shape' describes objects in a plane, but '%s' is labelled per volume; leave it "
                  "out, or label a projection",
                  p->in.id);
    else if (samples > GP_MOST_SAMPLES || samples * side > 0x1p64)
        gp_reject(builder, "in", "'%s' (%s) is too large to measure; select a part of it", p->in.id,
                  gp_shape_phrase(shape).text);
    else if (p->shape && samples * side * side >= 0x1p64)
        gp_reject(builder, "shape", "'%s' (%s) is too large for 'shape'; select a part of it",
                  p->in.id, gp_shape_phrase(shape).text);
    else
        return true;
    return false;
}

static const gp_value *centres_of(gp_builder *builder, const gp_value *labels) {
    gp_each_object_args args = {.kind = GP_EACH_OBJECT_CENTRES,
                                .per_volume = labels && labels->image.per == GP_PER_VOLUME};
    return gp_lower_each_object(builder, labels, args);
}

static void add_measured(gp_step_spec *step, gp_measure_args *args, const gp_value *image,
                         bool channels_are_columns) {
    gp_measured *measured = &args->measured[args->images++];
    *measured = (gp_measured){image->image.dtype, channels_are_columns ? image->image.shape.c : 1,
                              args->layout};
    args->layout = gp_channel_layout(*measured, measured->channels);
    step->in[step->inputs++] = (gp_operand){.value = image, .c.all = channels_are_columns};
}

static int compare_names(const void *a, const void *b) {
    return strcmp(((const gp_column *)a)->name, ((const gp_column *)b)->name);
}

/* An image `a_c0` and the first channel of `a` would have the same columns. */
static bool check_columns(gp_builder *builder, const gp_table_spec *table) {
    size_t count = (size_t)table->schema.count;
    gp_column *sorted =
        gp_region_copy(gp_builder_region(builder), table->schema.columns, count * sizeof *sorted);
    if (!sorted)
        return gp_out_of_memory(builder);
    qsort(sorted, count, sizeof *sorted, compare_names);
    for (size_t i = 1; i < count; i++)
        if (strcmp(sorted[i - 1].name, sorted[i].name) == 0)
            return gp_reject(builder, "intensity",
                             "two columns would be called '%s'; rename one of the nodes",
                             sorted[i].name);
    return true;
}

static const gp_value *emit_table(gp_builder *builder, gp_step_spec step, gp_measure_rows rows,
                                  const gp_port *measured) {
    gp_table_spec table;
    if (!gp_measure_table(&rows, measured, gp_builder_region(builder), &table))
        return gp_out_of_memory(builder);
    if (!check_columns(builder, &table))
        return NULL;
    gp_shape shape = step.out.shape;
    int64_t samples = (int64_t)shape.y * shape.x * (step.per_volume ? shape.z : 1);
    int64_t objects =
        GP_MIN(samples / PIXELS_PER_OBJECT, MOST_ITEM_BYTES / (int64_t)table.raw_row_bytes);
    table.rows_per_item = rows.gathered.usual_objects = (int32_t)GP_MAX(objects, GP_LEAST_PLACES);
    step.out.shape.z = step.per_volume ? 1 : shape.z;
    step.table = &table;
    step.args = &rows;
    step.args_bytes = sizeof rows;
    return gp_emit(builder, &step);
}

static const gp_value *measure_lower(gp_builder *builder, const void *raw) {
    const measure_params *p = raw;
    const gp_value *labels = gp_input_labels(builder, "in", p->in);
    if (!labels || (p->count.id && !gp_input_labels(builder, "count", p->count)))
        return NULL;
    gp_port ports[1 + GP_MOST_MEASURED] = {p->in};
    int port_count = 1;
    for (int i = 0; i < p->intensity.count; i++)
        ports[port_count++] = p->intensity.at[i];
    if (p->count.id)
        ports[port_count++] = p->count;

    bool one_channel = labels->image.shape.c == 1;
    gp_step_spec step = {.op = &gp_op_measure,
                         .inputs = GP_FIRST_MEASURED,
                         .per_volume = labels->image.per == GP_PER_VOLUME};
    if (!gp_broadcast(builder, ports, port_count, one_channel ? 1U << GP_C : 0, &step.out) ||
        !check_size(builder, p, step.out.shape, step.per_volume))
        return NULL;
    step.out.rgb = false;
    gp_measure_rows rows = {
        .gathered = {.per_volume = step.per_volume,
                     .shape = p->shape,
                     .layout = {p->shape ? GP_SHAPE_SUMS : GP_PLAIN_SUMS, GP_PLAIN_MAXIMA}},
        .unit_size = gp_unit_size(step.out.calibration, step.per_volume),
        .counts = p->count.id != NULL,
    };
    gp_error error;
    gp_statistics_parse((gp_texts){0}, GP_MOMENT_STATISTICS, &rows.statistics, &error);
    gp_shape plane = {.size = {1, 1, 1, step.out.shape.y, step.out.shape.x}};
    step.in[0].value = gp_lower_expand(builder, labels, plane);
    step.in[1].value = gp_lower_extents(builder, step.in[0].value);
    for (int i = 1; i < port_count; i++) {
        const gp_value *image = gp_lower_expand(builder, gp_input(builder, ports[i]), plane);
        if (i > p->intensity.count)
            image = centres_of(builder, image);
        if (!image)
            return NULL;
        add_measured(&step, &rows.gathered, image, one_channel);
    }
    return emit_table(builder, step, rows, ports + 1);
}

const gp_node_type gp_node_measure = {
    .name = "measure",
    .group = GP_GROUP_OBJECTS,
    .summary = "A table with a row for each object.",
    .rules =
        "The columns are `t, c, z, label, area, centroid_x, centroid_y, min_x, max_x, min_y, "
        "max_y`, in pixels, with inclusive bounds; for labels per volume, `z` gives way to "
        "`centroid_z, min_z, max_z`. A calibration adds `area_um2` or `volume_um3`. Each intensity "
        "adds `ID_mean, ID_std, ID_min, ID_max, ID_sum`, or `ID_c0_mean` and so on if it has "
        "channels and the labels have one; `std` divides by n, NaN is skipped, and nothing but NaN "
        "gives NaN. `count` adds `ID_count`, the number of its objects whose centroid, rounded "
        "half "
        "to even, lies in the object. `shape` adds `major_axis, minor_axis, eccentricity, "
        "perimeter`. Labels may have gaps, and labels broadcast over T or Z give a trace for each "
        "region. Rows are sorted by `t, c, z, label`. Sums are kept in integers, so a table is the "
        "same in every run and on every back end.",
    .equivalent = "skimage.measure.regionprops",
    .example = "{op: measure, in: objects, intensity: [raw]}",
    .params = params,
    .params_size = sizeof(measure_params),
    .check = measure_check,
    .lower = measure_lower,
};
