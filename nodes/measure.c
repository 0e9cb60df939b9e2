#include "kernels/measure/objects/ranked.h"
#include "nodes/measure_rows.h"
#include "nodes/objects.h"

#include <stdlib.h>

typedef struct {
    gp_port in, count, parent;
    gp_ports intensity;
    gp_texts statistics;
    bool shape, length, units;
} measure_params;

enum { MOST_INTENSITIES = GP_MOST_MEASURED - 1 };

static const gp_param params[] = {
    GP_PARAM_IN(measure_params, "The labels."),
    {.name = "intensity",
     .kind = GP_PARAM_INPUTS,
     .offset = offsetof(measure_params, intensity),
     .optional = true,
     .help = "Images to measure within each object, with any number of channels: up to 13, or "
             "12 with both `count` and `parent`."},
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
    {.name = "statistics",
     .kind = GP_PARAM_TEXTS,
     .offset = offsetof(measure_params, statistics),
     .optional = true,
     .help = "The columns of each intensity: any of `mean, std, min, max, sum, median` and "
             "percentiles such as `p95` or `p99_9`. By default the first five."},
    {.name = "parent",
     .kind = GP_PARAM_INPUT,
     .offset = offsetof(measure_params, parent),
     .optional = true,
     .help = "Other labels, of which the one at each object's centroid is noted."},
    {.name = "length",
     .kind = GP_PARAM_BOOL,
     .offset = offsetof(measure_params, length),
     .optional = true,
     .help = "Add the length of a skeleton, in pixels. For labels per plane. False by default."},
    {.name = "units",
     .kind = GP_PARAM_BOOL,
     .offset = offsetof(measure_params, units),
     .optional = true,
     .help = "Add times and lengths in seconds and micrometres, where the calibration has them. "
             "False by default."},
    {0},
};

static const char *measure_check(const void *raw, gp_error *error) {
    const measure_params *p = raw;
    const gp_ports *images = &p->intensity;
    int most = MOST_INTENSITIES - (p->count.id && p->parent.id);
    if (images->count > most) {
        gp_fail(error, GP_INVALID,
                "'intensity' lists %d images and the most is %d; `merge` some into channels",
                images->count, most);
        return "intensity";
    }
    for (int i = 0; i < images->count; i++)
        for (int before = 0; before < i; before++)
            if (strcmp(images->at[i].id, images->at[before].id) == 0) {
                gp_fail(error, GP_INVALID, "'intensity' lists '%s' twice", images->at[i].id);
                return "intensity";
            }
    if (p->statistics.count && !images->count) {
        gp_fail(error, GP_INVALID,
                "'statistics' are those of an image; name one, as in `intensity: [raw]`");
        return "statistics";
    }
    gp_statistics statistics;
    return gp_statistics_parse(p->statistics, GP_INTENSITY_STATISTICS, &statistics, error)
               ? NULL
               : "statistics";
}

/* The sums are exact only while they fit their words. */
static bool check_size(gp_builder *builder, const measure_params *p, gp_shape shape,
                       const gp_measure_args *args) {
    const char *planar = p->shape ? "shape" : p->length ? "length" : NULL;
    if (args->per_volume && planar)
        return gp_reject(
            builder, planar,
            "'%s' describes objects in a plane, but '%s' is labelled per volume; leave it "
            "out, or label a projection",
            planar, p->in.id);
    if (!gp_check_measurable(builder, "in", p->in.id, shape, args->per_volume))
        return false;
    double samples = (double)gp_item_samples(shape, args->per_volume);
    double side = GP_MAX(shape.y, shape.x);
    /* No object's second moment about its centroid is over that of the whole plane. */
    if (p->shape && samples * (side * side / 12 + 1) >= 0x1p63)
        return gp_reject(builder, "shape",
                         "'%s' (%s) is too large for 'shape'; select a part of it", p->in.id,
                         gp_shape_phrase(shape).text);
    return true;
}

static void warn_of_doubts(gp_builder *builder, const measure_params *p, const gp_image *joint) {
    gp_calibration steps = joint->calibration;
    const char *planar = p->shape ? "shape" : "length";
    if ((p->shape || p->length) && !gp_pixels_are_square(steps))
        gp_warn(builder, planar,
                "'%s' measures as if pixels were square, but the calibration of '%s' makes them %g "
                "um wide and %g um high, so its columns are distorted and have no form in "
                "micrometres; if that is wrong, give `pixel_size` where the image is loaded",
                planar, p->in.id, steps.x_um, steps.y_um);
    const gp_value *parent = gp_input(builder, p->parent);
    if (parent && joint->per == GP_PER_VOLUME && parent->image.per != GP_PER_VOLUME &&
        parent->image.shape.z > 1)
        gp_warn(builder, "parent",
                "'%s' is numbered plane by plane, so one of its labels may mean a different object "
                "in each slice; label it with `per: volume`, as '%s' is",
                p->parent.id, p->in.id);
}

static const gp_value *centres_of(gp_builder *builder, const gp_value *labels) {
    gp_each_object_args args = {.kind = GP_EACH_OBJECT_CENTRES,
                                .per_volume = labels && labels->image.per == GP_PER_VOLUME};
    return gp_lower_each_object(builder, labels, args);
}

/* The arguments, as far as the labels alone decide them. */
static gp_measure_args geometry_args(const measure_params *p, bool per_volume,
                                     const gp_percentiles *percentiles) {
    gp_measure_args args = {.per_volume = per_volume,
                            .shape = p->shape,
                            .layout = {p->shape ? GP_SHAPE_SUMS : GP_PLAIN_SUMS, GP_PLAIN_MAXIMA},
                            .extras.percentiles = *percentiles};
    if (p->length) {
        args.extras.links_at = args.layout.sums;
        args.layout.sums += GP_LINK_SUMS;
    }
    if (percentiles->count)
        args.extras.list_start_at = args.layout.sums++;
    return args;
}

static void add_measured(gp_step_spec *step, gp_measure_args *args, const gp_value *image,
                         gp_measured_role role, bool channels_are_columns) {
    int32_t sums = role == GP_MEASURED_PARENT ? 1 : gp_moment_sums(image->image.dtype);
    if (role == GP_MEASURED_INTENSITY && args->extras.percentiles.count)
        sums += GP_FIRST_NEIGHBOURS + args->extras.percentiles.count;
    gp_measured *measured = &args->measured[args->images++];
    *measured = (gp_measured){image->image.dtype, channels_are_columns ? image->image.shape.c : 1,
                              args->layout, sums, role};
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

static const gp_value *emit_table(gp_builder *builder, const measure_params *p, gp_step_spec step,
                                  const gp_image *joint, gp_measure_rows *rows,
                                  const gp_port *measured) {
    const gp_value *parent = gp_input(builder, p->parent);
    gp_measure_columns columns = {.measured = measured,
                                  .numbering = gp_input(builder, p->in)->image.numbering,
                                  .parent_numbering = parent ? parent->image.numbering : NULL,
                                  .units = p->units ? joint->calibration : (gp_calibration){0}};
    gp_table_spec table;
    if (!gp_measure_table(rows, &columns, gp_builder_region(builder), &table))
        return gp_out_of_memory(builder);
    if (!check_columns(builder, &table))
        return NULL;
    gp_measure_portions(joint->shape, INT64_MAX, &rows->gathered, &table);
    step.table = &table;
    step.args = rows;
    step.args_bytes = sizeof *rows;
    return gp_emit(builder, &step);
}

/* The labels, and then the inputs that are measured within them. */
typedef struct {
    gp_port at[1 + GP_MOST_MEASURED];
    gp_measured_role roles[1 + GP_MOST_MEASURED];
    int count;
} port_list;

static void add_port(port_list *ports, gp_port port, gp_measured_role role) {
    if (!port.id)
        return;
    ports->at[ports->count] = port;
    ports->roles[ports->count++] = role;
}

static const gp_value *measure_lower(gp_builder *builder, const void *raw) {
    const measure_params *p = raw;
    const gp_value *labels = gp_input_labels(builder, "in", p->in);
    if (!labels || (p->count.id && !gp_input_labels(builder, "count", p->count)) ||
        (p->parent.id && !gp_input_labels(builder, "parent", p->parent)))
        return NULL;
    port_list ports = {.at = {p->in}, .count = 1};
    for (int i = 0; i < p->intensity.count; i++)
        add_port(&ports, p->intensity.at[i], GP_MEASURED_INTENSITY);
    add_port(&ports, p->count, GP_MEASURED_COUNT);
    add_port(&ports, p->parent, GP_MEASURED_PARENT);

    bool one_channel = labels->image.shape.c == 1, per_volume = labels->image.per == GP_PER_VOLUME;
    gp_image joint;
    if (!gp_broadcast(builder, ports.at, ports.count, one_channel ? 1U << GP_C : 0, &joint))
        return NULL;
    gp_measure_rows rows = {.unit_size = gp_sample_size(joint.calibration, per_volume)};
    gp_error error;
    gp_statistics_parse(p->statistics, GP_INTENSITY_STATISTICS, &rows.statistics,
                        &error); /* checked before */
    rows.gathered = geometry_args(p, per_volume, &rows.statistics.percentiles);
    if (!check_size(builder, p, joint.shape, &rows.gathered))
        return NULL;
    warn_of_doubts(builder, p, &joint);

    gp_step_spec step = gp_measure_step(builder, labels, &joint, per_volume);
    step.tiling.is_too_large = rows.statistics.percentiles.count &&
                               (double)gp_item_samples(joint.shape, per_volume) >= GP_MOST_LISTED;
    for (int i = 1; i < ports.count; i++) {
        const gp_value *image = gp_measure_input(builder, &step, gp_input(builder, ports.at[i]));
        if (ports.roles[i] == GP_MEASURED_COUNT)
            image = centres_of(builder, image);
        if (!image)
            return NULL;
        add_measured(&step, &rows.gathered, image, ports.roles[i], one_channel);
    }
    return emit_table(builder, p, step, &joint, &rows, ports.at + 1);
}

const gp_node_type gp_node_measure = {
    .name = "measure",
    .group = GP_GROUP_OBJECTS,
    .summary = "A table with a row for each object.",
    .rules =
        "Rows are sorted by `t, c, z, label`. Labels may have gaps, and labels broadcast over T or "
        "Z "
        "give a trace for each region. Sums are kept in integers, so a table is the same in every "
        "run and on every back end.\n\n"
        "| Given | Columns |\n"
        "| --- | --- |\n"
        "| always | `t, c, z, label, area, centroid_x, centroid_y, min_x, max_x, min_y, max_y`, in "
        "pixels, with inclusive bounds. For labels per volume, `z` gives way to `centroid_z, "
        "min_z, "
        "max_z` |\n"
        "| a calibration | `area_um2` or `volume_um3` |\n"
        "| `intensity` | `ID_mean` and so on for the `statistics`, or `ID_c0_mean` if it has "
        "channels and the labels have one. `std` divides by n. Medians and percentiles are exact, "
        "and interpolated as in NumPy. NaN is skipped, and nothing but NaN gives NaN |\n"
        "| `count` | `ID_count`: the number of its objects whose centroid, rounded half to even, "
        "lies in the object |\n"
        "| `parent` | `ID_label`: its label at the object's own rounded centroid, or 0 |\n"
        "| `shape` | `major_axis, minor_axis, eccentricity, perimeter` |\n"
        "| `length` | `length`: 1 for each pair of the object's pixels that share a side, and the "
        "root of 2 for each that share only a corner and no side with a common third |\n"
        "| `units` | Those of `time_s, centroid_x_um, centroid_y_um, centroid_z_um, major_axis_um, "
        "minor_axis_um, perimeter_um, length_um` that have a column in pixels and a calibration. "
        "The last four need square pixels |",
    .equivalent = "skimage.measure.regionprops",
    .example = "{op: measure, in: objects, intensity: [raw]}",
    .params = params,
    .params_size = sizeof(measure_params),
    .check = measure_check,
    .lower = measure_lower,
};
