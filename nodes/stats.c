#include "nodes/levels.h"
#include "nodes/objects.h"
#include "nodes/statistics.h"

typedef struct {
    gp_port in, mask;
    gp_per per;
    gp_texts statistics;
    bool units;
} stats_params;

enum { ALL_STATISTICS = GP_INTENSITY_STATISTICS | GP_LABEL_STATISTICS };

static const gp_param params[] = {
    GP_PARAM_IN(stats_params, "An image, or labels."),
    {.name = "per",
     .kind = GP_PARAM_CHOICE,
     .offset = offsetof(stats_params, per),
     .choices = gp_per_names,
     .fallback = "plane",
     .help = "What a row describes."},
    {.name = "statistics",
     .kind = GP_PARAM_TEXTS,
     .offset = offsetof(stats_params, statistics),
     .optional = true,
     .help = "The columns: any of `mean, std, min, max, sum, median, area, fraction` and "
             "percentiles such as `p95` or `p99_9`; for labels, of `count, area, fraction`. By "
             "default the first five, or `count`."},
    {.name = "mask",
     .kind = GP_PARAM_INPUT,
     .offset = offsetof(stats_params, mask),
     .optional = true,
     .help = "Leave out the samples where this is zero."},
    {.name = "units",
     .kind = GP_PARAM_BOOL,
     .offset = offsetof(stats_params, units),
     .optional = true,
     .help = "Add `time_s`, and with `area`, `area_um2` or `volume_um3`, where the calibration "
             "has them. False by default."},
    {0},
};

static const char *stats_check(const void *raw, gp_error *error) {
    const stats_params *p = raw;
    gp_statistics statistics;
    return gp_statistics_parse(p->statistics, ALL_STATISTICS, &statistics, error) ? NULL
                                                                                  : "statistics";
}

/* How a raw row becomes cells. */
typedef struct {
    gp_statistics statistics;
    gp_unit_columns units;
    gp_dtype dtype;
    /* The words at which its parts start, after the item's number; 0 for one that it lacks. */
    int summary_at, tally_at, searches_at, count_at;
    int words;
} stats_rows;

static bool make_row(const void *args, const gp_item *items, const void *raw_row, gp_cell *cells) {
    const stats_rows *rows = args;
    const uint64_t *words = raw_row;
    double percentiles[GP_MOST_PERCENTILES];
    gp_statistic_values values = {.percentiles = percentiles};
    if (rows->summary_at)
        memcpy(&values.summary, words + rows->summary_at, sizeof values.summary);
    if (rows->tally_at) {
        uint64_t zeros = words[rows->tally_at], others = words[rows->tally_at + 1];
        values.area = (double)others;
        values.fraction = zeros + others ? values.area / (double)(zeros + others) : NAN;
    }
    if (rows->count_at)
        values.count = (double)words[rows->count_at];
    const gp_searches *found = (const gp_searches *)(words + rows->searches_at);
    for (int i = 0; i < rows->statistics.percentiles.count; i++)
        percentiles[i] = gp_percentile_value(rows->statistics.percentiles.shares[i], found->samples,
                                             (uint32_t)found->at[2 * i].ordinal,
                                             (uint32_t)found->at[2 * i + 1].ordinal, rows->dtype);
    gp_item item = items[words[0]];
    cells[0].number = item.t;
    cells[1].number = item.c;
    cells[2].number = item.z;
    gp_unit_cells(&rows->units, cells, gp_statistics_cells(&rows->statistics, &values, cells + 3));
    return true;
}

static bool choose_statistics(gp_builder *builder, const stats_params *p, const gp_image *image,
                              gp_statistics *statistics) {
    static const char *const count[] = {"count"};
    bool labels = image->kind == GP_KIND_LABELS;
    gp_texts names = labels && !p->statistics.count ? (gp_texts){count, 1} : p->statistics;
    gp_error error;
    gp_statistics_parse(names, ALL_STATISTICS, statistics, &error); /* checked before */
    if (labels && statistics->set & ~GP_LABEL_STATISTICS)
        return gp_reject(builder, "statistics",
                         "'%s' is labels, whose statistics are `count`, `area` and `fraction`; for "
                         "the others, read an image, with `mask: %s`",
                         p->in.id, p->in.id);
    if (!labels && statistics->set >> GP_STATISTIC_COUNT & 1U)
        return gp_reject(
            builder, "statistics",
            "`count` counts labels, but '%s' has none; add a `label` node after it, or "
            "ask for `area`, the number of samples that are not zero",
            p->in.id);
    if (image->kind == GP_KIND_MASK && !p->statistics.count)
        gp_warn(builder, "in",
                "'%s' is a mask, so its mean and sum count 255 for each sample in it; to learn how "
                "much it covers, ask for `statistics: [area, fraction]`",
                p->in.id);
    return true;
}

/* Makes a row of 64-bit words the next part of the raw rows, and returns where it starts. */
static int add_part(gp_step_spec *step, stats_rows *rows, const gp_value *part) {
    int start = rows->words;
    step->in[step->inputs++].value = part;
    if (part) {
        step->out = part->image;
        rows->words += part->image.shape.x;
    }
    return start;
}

/* Emits the steps that the statistics need, as the inputs of `step`. */
static bool add_parts(gp_builder *builder, const gp_value *in, const gp_value *mask, gp_per per,
                      gp_step_spec *step, stats_rows *rows) {
    unsigned set = rows->statistics.set; /* those that have no part yet */
    if (set >> GP_STATISTIC_COUNT & 1U) {
        gp_each_object_args count = {.kind = GP_EACH_OBJECT_COUNT,
                                     .per_volume = per == GP_PER_VOLUME};
        const gp_value *labels = gp_lower_zero_outside(builder, in, mask);
        rows->count_at = add_part(step, rows, gp_lower_each_object(builder, labels, count));
        set &= ~(1U << GP_STATISTIC_COUNT);
    }
    if (set & GP_MOMENT_STATISTICS && mask && !gp_is_wide(rows->dtype)) {
        rows->summary_at = add_part(step, rows, gp_lower_masked_summary(builder, in, mask, per));
        set &= ~(unsigned)GP_MOMENT_STATISTICS;
    }
    if (!set)
        return true;
    const gp_value *samples = gp_lower_nan_outside(builder, in, mask);
    if (!samples)
        return false;
    if (set & GP_MOMENT_STATISTICS)
        rows->summary_at = add_part(
            step, rows, gp_lower_summary(builder, samples, per, (gp_summary_args){.sums = true}));
    if (set & GP_AREA_STATISTICS)
        rows->tally_at = add_part(step, rows, gp_lower_tally(builder, samples, per));
    if (set >> GP_STATISTIC_PERCENTILE & 1U)
        rows->searches_at = add_part(
            step, rows,
            gp_lower_searches(builder, samples, rows->dtype, per, &rows->statistics.percentiles));
    return true;
}

static const gp_value *stats_lower(gp_builder *builder, const void *raw) {
    const stats_params *p = raw;
    const gp_value *in, *mask;
    if (!gp_input_with_mask(builder, p->in, p->mask, &in, &mask))
        return NULL;
    stats_rows rows = {.dtype = in->image.dtype, .words = 1};
    if (!choose_statistics(builder, p, &in->image, &rows.statistics))
        return NULL;
    gp_per per = gp_per_of(&in->image, p->per);
    bool per_volume = per == GP_PER_VOLUME;
    if (rows.statistics.set >> GP_STATISTIC_COUNT & 1U && per_volume &&
        in->image.per != GP_PER_VOLUME)
        gp_warn(builder, "per",
                "'%s' is numbered plane by plane, and a label that several slices use counts once; "
                "to count objects in 3-D, label them with `per: volume`",
                p->in.id);

    gp_column_list columns = {.region = gp_builder_region(builder)};
    gp_columns_add(&columns, "", GP_NAMES("t", "c", "z"));
    gp_columns_add(&columns, "", rows.statistics.names);
    if (p->units) {
        gp_calibration calibration = in->image.calibration;
        gp_columns_add_in_units(&columns, &rows.units, "time_s", "t", calibration.frame_s);
        gp_columns_add_in_units(&columns, &rows.units, per_volume ? "volume_um3" : "area_um2",
                                "area", gp_sample_size(calibration, per_volume));
    }
    if (columns.failed)
        return gp_out_of_memory(builder);

    gp_step_spec step = {.op = &gp_op_tabulate, .args = &rows, .args_bytes = sizeof rows};
    if (!add_parts(builder, in, mask, per, &step, &rows))
        return NULL;
    gp_table_spec table = {.schema = {columns.at, columns.count},
                           .raw_row_bytes = (size_t)rows.words * sizeof(uint64_t),
                           .rows_per_item = 1,
                           .row = make_row};
    step.table = &table;
    return gp_emit(builder, &step);
}

const gp_node_type gp_node_stats = {
    .name = "stats",
    .group = GP_GROUP_OBJECTS,
    .summary = "A table with a row for each plane or volume.",
    .rules =
        "The columns are `t, c, z` (`z` is 0 for a volume), then the `statistics` in their order. "
        "`std` divides by n. Medians and percentiles are exact, and interpolated as in NumPy. "
        "`area` "
        "and `fraction` are the number and the share of the samples that are not zero, and `count` "
        "is the number of distinct labels. NaN is skipped, as are the samples outside `mask`; with "
        "none left, `area` and `count` are 0 and the rest NaN. An image's volumes need not fit in "
        "memory: for their percentiles, `uint16` is read twice and `float32` three times.",
    .equivalent = "numpy.nanmean, nanstd, nanmin, nanmax, nansum, nanpercentile",
    .example = "{op: stats, in: raw}",
    .params = params,
    .params_size = sizeof(stats_params),
    .check = stats_check,
    .lower = stats_lower,
};
