#include "nodes/statistics.h"

static const char *const fixed_names[] = {"mean", "std",  "min",      "max",
                                          "sum",  "area", "fraction", "count"};

static bool fail_unknown(const char *name, unsigned allowed, gp_error *error) {
    gp_phrase known = {0};
    for (int kind = 0; kind < GP_STATISTIC_PERCENTILE; kind++)
        if (allowed >> kind & 1U)
            gp_phrase_add(&known, "%s, ", fixed_names[kind]);
    return gp_fail(error, GP_INVALID,
                   "'statistics' cannot list '%s'; it takes %smedian, and percentiles from p0 to "
                   "p100 such as p95 or p99_9",
                   name, known.text);
}

static bool add_statistic(gp_statistics *statistics, int index, unsigned allowed, gp_error *error) {
    const char *name = statistics->names.at[index];
    for (int before = 0; before < index; before++)
        if (strcmp(name, statistics->names.at[before]) == 0)
            return gp_fail(error, GP_INVALID, "'statistics' lists '%s' twice", name);
    int kind = 0;
    while (kind < GP_STATISTIC_PERCENTILE && strcmp(name, fixed_names[kind]) != 0)
        kind++;
    if (kind == GP_STATISTIC_PERCENTILE) {
        gp_percentiles *percentiles = &statistics->percentiles;
        double percent;
        if (!gp_percentile_parse(name, strlen(name), &percent))
            return fail_unknown(name, allowed, error);
        if (percentiles->count == GP_MOST_PERCENTILES)
            return gp_fail(error, GP_INVALID,
                           "'statistics' lists more than %d percentiles; give the rest to a second "
                           "node",
                           GP_MOST_PERCENTILES);
        percentiles->shares[percentiles->count++] = percent / 100;
    }
    if (!(allowed >> kind & 1U))
        return fail_unknown(name, allowed, error);
    statistics->kinds[index] = (gp_statistic)kind;
    statistics->set |= 1U << kind;
    return true;
}

bool gp_statistics_parse(gp_texts names, unsigned allowed, gp_statistics *statistics,
                         gp_error *error) {
    gp_texts moments = {fixed_names, GP_STATISTIC_SUM + 1};
    *statistics = (gp_statistics){.names = names.count ? names : moments};
    for (int i = 0; i < statistics->names.count; i++)
        if (!add_statistic(statistics, i, allowed, error))
            return false;
    return true;
}

gp_cell *gp_statistics_cells(const gp_statistics *statistics, const gp_statistic_values *values,
                             gp_cell *cells) {
    const gp_stats *summary = &values->summary;
    bool constant = summary->max - summary->min == 0;
    const double fixed[] = {
        [GP_STATISTIC_MEAN] = gp_stats_mean(summary),
        [GP_STATISTIC_STD] = constant ? 0 : sqrt(summary->deviations / summary->count),
        [GP_STATISTIC_MIN] = summary->min,
        [GP_STATISTIC_MAX] = summary->max,
        [GP_STATISTIC_SUM] = summary->sum,
        [GP_STATISTIC_AREA] = values->area,
        [GP_STATISTIC_FRACTION] = values->fraction,
        [GP_STATISTIC_COUNT] = values->count,
    };
    const double *percentile = values->percentiles;
    for (int i = 0; i < statistics->names.count; i++) {
        gp_statistic kind = statistics->kinds[i];
        cells++->number = kind == GP_STATISTIC_PERCENTILE ? *percentile++ : fixed[kind];
    }
    return cells;
}

void gp_columns_add(gp_column_list *list, const char *prefix, gp_texts names) {
    for (int i = 0; i < names.count && !list->failed; i++) {
        list->at = gp_region_grow(list->region, list->at, (size_t)list->count, sizeof(gp_column));
        const char *name =
            prefix ? gp_region_printf(list->region, "%s%s", prefix, names.at[i]) : NULL;
        list->failed = !list->at || !name;
        if (!list->failed)
            list->at[list->count++] = (gp_column){name, GP_COLUMN_NUMBER};
    }
}

void gp_columns_number_last(gp_column_list *list, const char *numbering) {
    if (!list->failed)
        list->at[list->count - 1].numbering = numbering;
}

void gp_columns_add_in_units(gp_column_list *list, gp_unit_columns *units, const char *name,
                             const char *source, double factor) {
    for (int i = 0; i < list->count && !list->failed && factor > 0; i++)
        if (strcmp(list->at[i].name, source) == 0) {
            units->at[units->count].source = i;
            units->at[units->count++].factor = factor;
            gp_columns_add(list, "", GP_NAMES(name));
            return;
        }
}

void gp_unit_cells(const gp_unit_columns *units, const gp_cell *row, gp_cell *cells) {
    for (int i = 0; i < units->count; i++)
        cells[i].number = row[units->at[i].source].number * units->at[i].factor;
}
