#include "nodes/measure_rows.h"

#include "kernels/measure/objects/ranked.h"

/* n^2 times the covariance of two coordinates. The sum of their products has wrapped round, but
 * taken about a pixel next to the centroid it is small enough to come out right. */
static double scaled_covariance(uint64_t area, uint64_t sum_a, uint64_t sum_b, uint64_t products) {
    uint64_t a = sum_a / area, b = sum_b / area;
    int64_t centred = (int64_t)(products - a * sum_b - b * sum_a + a * b * area);
    return (double)((__int128)centred * area - (__int128)(sum_a % area) * (sum_b % area));
}

static gp_cell *put_shape(const uint64_t *sums, gp_cell *cells) {
    uint64_t area = sums[GP_AREA], x = sums[GP_SUM_X], y = sums[GP_SUM_Y];
    double xx = scaled_covariance(area, x, x, sums[GP_SUM_XX]);
    double xy = scaled_covariance(area, x, y, sums[GP_SUM_XY]);
    double yy = scaled_covariance(area, y, y, sums[GP_SUM_YY]);
    double gap = sqrt((xx - yy) * (xx - yy) + 4 * xy * xy), major = (xx + yy + gap) / 2;
    double minor = major > 0 ? fmax(xx * yy - xy * xy, 0) / major : 0;
    const uint64_t *edges = sums + GP_EDGES;
    cells++->number = 4 * sqrt(major) / (double)area;
    cells++->number = 4 * sqrt(minor) / (double)area;
    cells++->number = major > 0 ? sqrt(fmin(gap / major, 1)) : 0;
    cells++->number = (double)edges[GP_EDGE_STRAIGHT] + (double)edges[GP_EDGE_DIAGONAL] * M_SQRT2 +
                      (double)edges[GP_EDGE_BENT] * ((1 + M_SQRT2) / 2);
    return cells;
}

static gp_cell *put_geometry(const gp_measure_rows *rows, gp_item item, const uint64_t *sums,
                             const uint32_t *maxima, gp_cell *cells) {
    int axes = rows->gathered.per_volume ? 3 : 2;
    double area = (double)sums[GP_AREA];
    cells++->number = item.t;
    cells++->number = item.c;
    if (axes == 2)
        cells++->number = item.z;
    cells++->number = maxima[GP_OWN_LABEL];
    cells++->number = area;
    for (int axis = 0; axis < axes; axis++)
        cells++->number = (double)sums[GP_SUM_X + axis] / area;
    for (int axis = 0; axis < axes; axis++) {
        cells++->number = ~maxima[GP_BOUNDS_X + 2 * axis + GP_LEAST];
        cells++->number = maxima[GP_BOUNDS_X + 2 * axis + GP_GREATEST];
    }
    if (rows->unit_size > 0)
        cells++->number = area * rows->unit_size;
    return cells;
}

static gp_cell *put_channel(const gp_measure_rows *rows, gp_measured measured, int channel,
                            const uint64_t *sums, const uint32_t *maxima, gp_cell *cells) {
    gp_totals_layout at = gp_channel_layout(measured, channel);
    if (measured.role == GP_MEASURED_PARENT) {
        cells->number = (double)sums[at.sums];
        return cells + 1;
    }
    double percentiles[GP_MOST_PERCENTILES];
    gp_statistic_values values = {.summary = gp_moments_stats(sums + at.sums, maxima + at.maxima,
                                                              measured.dtype, sums[GP_AREA]),
                                  .percentiles = percentiles};
    if (measured.role == GP_MEASURED_COUNT) {
        cells->number = values.summary.sum;
        return cells + 1;
    }
    const uint64_t *ranked = sums + gp_ranked_at(measured, channel);
    for (int i = 0; i < rows->statistics.percentiles.count; i++) {
        uint64_t both = ranked[GP_FIRST_NEIGHBOURS + i];
        percentiles[i] =
            gp_percentile_value(rows->statistics.percentiles.shares[i], ranked[GP_LISTED],
                                (uint32_t)both, (uint32_t)(both >> 32), measured.dtype);
    }
    return gp_statistics_cells(&rows->statistics, &values, cells);
}

static bool make_row(const void *args, const gp_item *items, const void *raw_row, gp_cell *row) {
    const gp_measure_rows *rows = args;
    const gp_measure_args *gathered = &rows->gathered;
    const uint64_t *sums = raw_row;
    const uint32_t *maxima = (const uint32_t *)(sums + gathered->layout.sums);
    if (!sums[GP_AREA])
        return false;
    gp_cell *cells = put_geometry(rows, items[maxima[GP_OWN_ITEM]], sums, maxima, row);
    for (int image = 0; image < gathered->images; image++)
        for (int channel = 0; channel < gathered->measured[image].channels; channel++)
            cells = put_channel(rows, gathered->measured[image], channel, sums, maxima, cells);
    if (gathered->shape)
        cells = put_shape(sums, cells);
    if (gathered->extras.links_at) {
        const uint64_t *links = sums + gathered->extras.links_at;
        cells++->number = (double)links[GP_SIDE_LINKS] + (double)links[GP_CORNER_LINKS] * M_SQRT2;
    }
    gp_unit_cells(&rows->units, row, cells);
    return true;
}

static void add_image_columns(gp_column_list *list, const gp_measure_rows *rows,
                              const gp_measure_columns *columns, int image) {
    gp_measured measured = rows->gathered.measured[image];
    const char *id = columns->measured[image].id;
    for (int channel = 0; channel < measured.channels; channel++) {
        const char *prefix = measured.channels > 1
                                 ? gp_region_printf(list->region, "%s_c%d_", id, channel)
                                 : gp_region_printf(list->region, "%s_", id);
        if (measured.role == GP_MEASURED_INTENSITY) {
            gp_columns_add(list, prefix, rows->statistics.names);
        } else if (measured.role == GP_MEASURED_COUNT) {
            gp_columns_add(list, prefix, GP_NAMES("count"));
        } else {
            gp_columns_add(list, prefix, GP_NAMES("label"));
            gp_columns_number_last(list, columns->parent_numbering);
        }
    }
}

static void add_unit_columns(gp_column_list *list, gp_unit_columns *units, gp_calibration steps) {
    double side_um = gp_pixels_are_square(steps) && steps.y_um ? steps.x_um : 0;
    const struct {
        const char *name, *source;
        double factor;
    } scaled[] = {{"time_s", "t", steps.frame_s},
                  {"centroid_x_um", "centroid_x", steps.x_um},
                  {"centroid_y_um", "centroid_y", steps.y_um},
                  {"centroid_z_um", "centroid_z", steps.z_um},
                  {"major_axis_um", "major_axis", side_um},
                  {"minor_axis_um", "minor_axis", side_um},
                  {"perimeter_um", "perimeter", side_um},
                  {"length_um", "length", side_um}};
    _Static_assert(sizeof scaled / sizeof *scaled <= sizeof units->at / sizeof *units->at, "room");
    for (size_t i = 0; i < sizeof scaled / sizeof *scaled; i++)
        gp_columns_add_in_units(list, units, scaled[i].name, scaled[i].source, scaled[i].factor);
}

bool gp_measure_table(gp_measure_rows *rows, const gp_measure_columns *columns, gp_region *region,
                      gp_table_spec *table) {
    const gp_measure_args *gathered = &rows->gathered;
    gp_column_list list = {.region = region};
    gp_columns_add(&list, "",
                   gathered->per_volume ? GP_NAMES("t", "c", "label")
                                        : GP_NAMES("t", "c", "z", "label"));
    gp_columns_number_last(&list, columns->numbering);
    gp_columns_add(
        &list, "",
        gathered->per_volume
            ? GP_NAMES("area", "centroid_x", "centroid_y", "centroid_z", "min_x", "max_x", "min_y",
                       "max_y", "min_z", "max_z")
            : GP_NAMES("area", "centroid_x", "centroid_y", "min_x", "max_x", "min_y", "max_y"));
    if (rows->unit_size > 0)
        gp_columns_add(&list, "", GP_NAMES(gathered->per_volume ? "volume_um3" : "area_um2"));
    for (int image = 0; image < gathered->images; image++)
        add_image_columns(&list, rows, columns, image);
    if (gathered->shape)
        gp_columns_add(&list, "",
                       GP_NAMES("major_axis", "minor_axis", "eccentricity", "perimeter"));
    if (gathered->extras.links_at)
        gp_columns_add(&list, "", GP_NAMES("length"));
    add_unit_columns(&list, &rows->units, columns->units);
    *table = (gp_table_spec){.schema = {list.at, list.count}, .row = make_row};
    return !list.failed;
}
