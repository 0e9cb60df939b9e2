#include "nodes/measure_rows.h"

static bool is_count(const gp_measure_rows *rows, int image) {
    return rows->counts && image == rows->gathered.images - 1;
}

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

static bool make_row(const void *args, const gp_item *items, const void *raw_row, gp_cell *cells) {
    const gp_measure_rows *rows = args;
    const gp_measure_args *gathered = &rows->gathered;
    const uint64_t *sums = raw_row;
    const uint32_t *maxima = (const uint32_t *)(sums + gathered->layout.sums);
    if (!sums[GP_AREA])
        return false;
    cells = put_geometry(rows, items[maxima[GP_OWN_ITEM]], sums, maxima, cells);
    for (int image = 0; image < gathered->images; image++) {
        gp_measured measured = gathered->measured[image];
        for (int channel = 0; channel < measured.channels; channel++) {
            gp_totals_layout at = gp_channel_layout(measured, channel);
            gp_stats summary =
                gp_moments_stats(sums + at.sums, maxima + at.maxima, measured.dtype, sums[GP_AREA]);
            if (is_count(rows, image))
                cells++->number = summary.sum;
            else
                cells =
                    gp_statistics_cells(&rows->statistics, &(gp_statistic_values){summary}, cells);
        }
    }
    if (gathered->shape)
        put_shape(sums, cells);
    return true;
}

bool gp_measure_table(const gp_measure_rows *rows, const gp_port *ids, gp_region *region,
                      gp_table_spec *table) {
    const gp_measure_args *gathered = &rows->gathered;
    gp_column_list list = {.region = region};
    gp_columns_add(&list, "",
                   gathered->per_volume
                       ? GP_NAMES("t", "c", "label", "area", "centroid_x", "centroid_y",
                                  "centroid_z", "min_x", "max_x", "min_y", "max_y", "min_z",
                                  "max_z")
                       : GP_NAMES("t", "c", "z", "label", "area", "centroid_x", "centroid_y",
                                  "min_x", "max_x", "min_y", "max_y"));
    if (rows->unit_size > 0)
        gp_columns_add(&list, "", GP_NAMES(gathered->per_volume ? "volume_um3" : "area_um2"));
    for (int image = 0; image < gathered->images; image++) {
        int channels = gathered->measured[image].channels;
        for (int channel = 0; channel < channels; channel++)
            gp_columns_add(&list,
                           channels > 1
                               ? gp_region_printf(region, "%s_c%d_", ids[image].id, channel)
                               : gp_region_printf(region, "%s_", ids[image].id),
                           is_count(rows, image) ? GP_NAMES("count") : rows->statistics.names);
    }
    if (gathered->shape)
        gp_columns_add(&list, "",
                       GP_NAMES("major_axis", "minor_axis", "eccentricity", "perimeter"));
    *table = (gp_table_spec){.schema = {list.at, list.count},
                             .raw_row_bytes = gp_totals_words(gathered->layout) * sizeof(uint64_t),
                             .row = make_row};
    return !list.failed;
}
