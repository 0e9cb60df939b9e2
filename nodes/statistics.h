/* The statistics that `measure` and `stats` can give for an image, and the columns of their tables.
 */
#ifndef GP_NODES_STATISTICS_H
#define GP_NODES_STATISTICS_H

#include "engine/node/builder.h"
#include "kernels/measure/percentiles.h"

typedef enum {
    GP_STATISTIC_MEAN,
    GP_STATISTIC_STD,
    GP_STATISTIC_MIN,
    GP_STATISTIC_MAX,
    GP_STATISTIC_SUM,
    GP_STATISTIC_AREA,
    GP_STATISTIC_FRACTION,
    GP_STATISTIC_COUNT,
    GP_STATISTIC_PERCENTILE
} gp_statistic;

/* Sets of statistics have the bit 1 << gp_statistic for each. */
enum {
    GP_MOMENT_STATISTICS = (1 << GP_STATISTIC_AREA) - 1,
    GP_INTENSITY_STATISTICS = GP_MOMENT_STATISTICS | 1 << GP_STATISTIC_PERCENTILE,
    GP_AREA_STATISTICS = 1 << GP_STATISTIC_AREA | 1 << GP_STATISTIC_FRACTION,
    GP_LABEL_STATISTICS = GP_AREA_STATISTICS | 1 << GP_STATISTIC_COUNT
};

typedef struct {
    gp_texts names;
    gp_statistic kinds[GP_STATISTIC_PERCENTILE + GP_MOST_PERCENTILES]; /* one for each name */
    unsigned set;
    gp_percentiles percentiles; /* in the order of their names */
} gp_statistics;

/* Reads a `statistics` parameter, which may name those in the set `allowed`. If it is absent, they
 * are mean, std, min, max and sum. */
bool gp_statistics_parse(gp_texts names, unsigned allowed, gp_statistics *statistics,
                         gp_error *error);

/* What is known of some samples. Only what the statistics ask for need be filled in. */
typedef struct {
    gp_stats summary;
    double area, fraction, count;
    const double *percentiles;
} gp_statistic_values;

/* Fills in a cell for each statistic, and returns the cell after them. */
gp_cell *gp_statistics_cells(const gp_statistics *statistics, const gp_statistic_values *values,
                             gp_cell *cells);

/* A table's columns as they are added, all of numbers. */
typedef struct {
    gp_region *region;
    gp_column *at;
    int count;
    bool failed; /* memory ran out */
} gp_column_list;

#define GP_NAMES(...)                                                                              \
    ((gp_texts){(const char *const[]){__VA_ARGS__},                                                \
                sizeof((const char *[]){__VA_ARGS__}) / sizeof(char *)})

/* A null prefix is memory that ran out. */
void gp_columns_add(gp_column_list *list, const char *prefix, gp_texts names);

/* Says which node numbered the labels in the last column. */
void gp_columns_number_last(gp_column_list *list, const char *numbering);

/* The last columns of a table, each of which is an earlier one in physical units. */
typedef struct {
    int count;
    struct {
        int source;
        double factor;
    } at[8];
} gp_unit_columns;

/* Adds nothing if there is no column `source`, or if the factor is 0, for unknown. */
void gp_columns_add_in_units(gp_column_list *list, gp_unit_columns *units, const char *name,
                             const char *source, double factor);

/* Fills in `cells` from the earlier cells of their row. */
void gp_unit_cells(const gp_unit_columns *units, const gp_cell *row, gp_cell *cells);

/* Of a pixel in um^2, or a voxel in um^3; 0 if unknown. */
static inline double gp_sample_size(gp_calibration calibration, bool per_volume) {
    return calibration.x_um * calibration.y_um * (per_volume ? calibration.z_um : 1);
}

#endif
