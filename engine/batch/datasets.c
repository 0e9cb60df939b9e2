#include "engine/batch/datasets.h"

#include "engine/base/words.h"
#include "kernels/common/types.h"

#include <errno.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Orders by the wildcards in `mask`. */
static int compare_values(const char *const *a, const char *const *b, unsigned mask) {
    for (int i = 0; mask >> i; i++) {
        int order = mask >> i & 1U ? gp_natural_compare(a[i], b[i]) : 0;
        if (order)
            return order;
    }
    return 0;
}

static int by_match(const void *left, const void *right, void *mask) {
    const gp_match *a = left, *b = right;
    int order = compare_values(a->values, b->values, *(unsigned *)mask);
    return order ? order : gp_natural_compare(a->path, b->path);
}

static int by_dataset(const void *left, const void *right, void *mask) {
    return compare_values(((const gp_dataset *)left)->values, ((const gp_dataset *)right)->values,
                          *(unsigned *)mask);
}

/* Multiplied once more, since sums of plain FNV hashes of like names collide. */
static uint64_t path_hash(const char *path) {
    uint64_t hash = gp_hash_text(GP_HASH_START, path);
    hash = (hash ^ hash >> 32) * 0x9E3779B97F4A7C15U;
    return hash ^ hash >> 29;
}

uint64_t gp_matches_digest(gp_matches matches) {
    uint64_t before = matches.at[0].hashes_so_far - path_hash(matches.at[0].path);
    return matches.at[matches.count - 1].hashes_so_far - before;
}

bool gp_source_excludes(const gp_batch_source *source, const char *path) {
    const char *slash = strrchr(path, '/');
    for (int i = 0; i < source->request.exclude_count; i++)
        if (fnmatch(source->request.exclude[i], slash ? slash + 1 : path, 0) == 0)
            return true;
    return false;
}

static bool drop_excluded(const gp_batch_source *source, gp_paths *paths, gp_error *error) {
    int kept = 0;
    for (int i = 0; i < paths->count; i++)
        if (!gp_source_excludes(source, paths->at[i]))
            paths->at[kept++] = paths->at[i];
    paths->count = kept;
    return kept || gp_fail(error, GP_FAILED,
                           "`exclude` leaves out every file that matches '%s', such as '%s'",
                           source->pattern.text, paths->at[0]);
}

static bool find_matches(gp_batch *batch, gp_batch_source *source, const gp_log *log,
                         gp_error *error) {
    gp_region *region = &batch->region;
    gp_pattern *pattern = &source->pattern;
    gp_paths paths = {0};
    if (pattern->wildcards || pattern->joins) {
        if (!gp_files_find(pattern, log, &paths, &batch->unmatched, region, error))
            return gp_graph_locate(batch->graph, source->node, "path", error);
    } else if (!gp_paths_add(&paths, gp_pattern_fill(pattern, NULL, region), region)) {
        return gp_fail_memory(error);
    }
    int found = paths.count;
    if (!drop_excluded(source, &paths, error))
        return gp_graph_locate(batch->graph, source->node, "exclude", error);
    batch->excluded += found - paths.count;
    source->matches = GP_NEW(region, gp_match, paths.count);
    const char **values = GP_NEW(region, const char *, paths.count * batch->scopes.wildcards.count);
    if (!source->matches || !values)
        return gp_fail_memory(error);
    for (int i = 0; i < paths.count; i++, values += batch->scopes.wildcards.count) {
        gp_substring spans[GP_MOST_WILDCARDS];
        errno = 0;
        gp_pattern_match(pattern, paths.at[i], false, spans);
        if (errno == ENOMEM)
            return gp_fail_memory(error);
        for (int w = 0; w < batch->scopes.wildcards.count; w++)
            if (spans[w].text &&
                !(values[w] = gp_region_text(region, spans[w].text, spans[w].length)))
                return gp_fail_memory(error);
        source->matches[source->match_count++] = (gp_match){paths.at[i], values};
    }
    qsort_r(source->matches, (size_t)paths.count, sizeof(gp_match), by_match, &pattern->wildcards);
    uint64_t hashes = 0;
    for (int i = 0; i < source->match_count; i++)
        source->matches[i].hashes_so_far = hashes += path_hash(source->matches[i].path);
    return true;
}

static bool add_dataset(gp_batch *batch, gp_dataset dataset, gp_error *error) {
    gp_dataset *datasets = gp_region_grow(&batch->region, batch->datasets,
                                          (size_t)batch->dataset_count, sizeof *datasets);
    if (!datasets)
        return gp_fail_memory(error);
    batch->datasets = datasets;
    datasets[batch->dataset_count++] = dataset;
    return true;
}

static void sort_datasets(gp_batch *batch, unsigned mask) {
    if (batch->dataset_count < 2)
        return;
    qsort_r(batch->datasets, (size_t)batch->dataset_count, sizeof(gp_dataset), by_dataset, &mask);
    int kept = 1;
    for (int i = 1; i < batch->dataset_count; i++)
        if (by_dataset(&batch->datasets[kept - 1], &batch->datasets[i], &mask))
            batch->datasets[kept++] = batch->datasets[i];
    batch->dataset_count = kept;
}

/* Every match of a path that has all the wildcards is a data set, with or without its partners. */
static bool pair_files(gp_batch *batch, unsigned in_paths, gp_error *error) {
    for (int s = 0; s < batch->source_count; s++) {
        const gp_batch_source *source = &batch->sources[s];
        for (int i = 0; source->pattern.wildcards == in_paths && i < source->match_count; i++)
            if (!add_dataset(batch, (gp_dataset){source->matches[i].values}, error))
                return false;
    }
    if (!batch->dataset_count) {
        gp_fail(error, GP_INVALID,
                "no input's path has all of the wildcards, so the files cannot be paired; give one "
                "path all of them, or use the same name for what is the same");
        return gp_graph_locate(batch->graph, batch->sources[0].node, "path", error);
    }
    sort_datasets(batch, in_paths);
    return true;
}

static bool list_paths(const gp_dataset *dataset, const gp_batch_source *source, gp_paths *paths,
                       gp_region *region, gp_error *error) {
    gp_matches matches = gp_dataset_matches(dataset, source);
    for (int i = 0; i < matches.count; i++)
        if (!gp_paths_add(paths, matches.at[i].path, region))
            return gp_fail_memory(error);
    if (matches.count)
        return true;
    const char *missing = gp_pattern_fill(&source->pattern, dataset->values, region);
    return missing ? gp_fail(error, GP_FAILED, "%s: this partner file is missing", missing)
                   : gp_fail_memory(error);
}

static gp_file_source *open_series(const gp_batch *batch, const gp_dataset *dataset,
                                   const gp_batch_source *source, int series, const gp_log *log,
                                   gp_error *error) {
    gp_region region = {0};
    gp_paths paths = {0};
    gp_read_options options = source->request.options;
    options.series = series;
    options.joined = source->pattern.joins;
    options.cache = source->series_wildcard >= 0 ? batch->cache : NULL;
    gp_file_source *reader = NULL;
    if (list_paths(dataset, source, &paths, &region, error))
        reader = gp_file_source_open(paths.at, paths.count, &options, log, error);
    if (!reader && error->status == GP_INVALID)
        gp_graph_locate(batch->graph, source->node, NULL, error);
    gp_region_free(&region);
    return reader;
}

/* A file that cannot be opened counts as one series, so that it fails by name when its turn comes.
 */
static int count_series(const gp_batch *batch, const gp_dataset *dataset, int wildcard,
                        bool *is_guess) {
    int most = 1;
    for (int s = 0; s < batch->source_count; s++) {
        if (batch->sources[s].series_wildcard != wildcard)
            continue;
        gp_error ignored;
        gp_file_source *reader = open_series(batch, dataset, &batch->sources[s], 0, NULL, &ignored);
        if (reader)
            most = GP_MAX(most, reader->series_count);
        *is_guess |= !reader;
        gp_file_source_close(reader);
    }
    return most;
}

static bool split_by_series(gp_batch *batch, int wildcard, gp_error *error) {
    const gp_dataset *whole = batch->datasets;
    int count = batch->dataset_count;
    batch->datasets = NULL;
    batch->dataset_count = 0;
    for (int d = 0; d < count; d++) {
        bool is_guess = false;
        int series_count = count_series(batch, &whole[d], wildcard, &is_guess);
        int guessed_series = is_guess ? series_count : whole[d].guessed_series;
        for (int series = series_count - 1; series >= 0; series--) {
            const char **values =
                gp_region_copy(&batch->region, whole[d].values,
                               (size_t)batch->scopes.wildcards.count * sizeof *values);
            if (!values || !(values[wildcard] = gp_region_printf(&batch->region, "%d", series)))
                return gp_fail_memory(error);
            if (!add_dataset(batch, (gp_dataset){values, guessed_series}, error))
                return false;
        }
    }
    return true;
}

/* So that one run names every input that is missing, though it stops before opening any. */
static void name_missing_files(const gp_batch *batch, const gp_log *log) {
    for (const gp_batch_source *s = batch->sources; s < batch->sources + batch->source_count; s++) {
        gp_error error;
        if (s->bound || s->pattern.wildcards || s->pattern.joins || !s->match_count ||
            access(s->matches[0].path, F_OK) == 0)
            continue;
        gp_fail_errno(&error, "%s: cannot be opened", s->matches[0].path);
        gp_log_error(log, &error);
    }
}

static bool form_datasets(gp_batch *batch, gp_error *error) {
    unsigned in_paths = 0;
    for (int s = 0; s < batch->source_count; s++)
        in_paths |= batch->sources[s].pattern.wildcards;
    if (!pair_files(batch, in_paths, error))
        return false;
    for (int w = 0; w < batch->scopes.wildcards.count; w++)
        if (!(in_paths >> w & 1U) && !split_by_series(batch, w, error))
            return false;
    sort_datasets(batch, (1U << batch->scopes.wildcards.count) - 1);
    return true;
}

gp_status gp_batch_find_datasets(gp_batch *batch, const gp_log *log) {
    gp_error error;
    gp_status status = GP_OK;
    for (int s = 0; s < batch->source_count; s++)
        if (!find_matches(batch, &batch->sources[s], log, &error))
            status = gp_status_worse(status, gp_log_error(log, &error));
    if (status)
        name_missing_files(batch, log);
    else if (!form_datasets(batch, &error))
        status = gp_log_error(log, &error);
    return status;
}

/* The first match that is not before the data set or, with `after`, the first that is after it. */
static int search_matches(const gp_batch_source *source, const gp_dataset *dataset, bool after) {
    int low = 0, high = source->match_count;
    while (low < high) {
        int middle = low + (high - low) / 2;
        int order = compare_values(source->matches[middle].values, dataset->values,
                                   source->pattern.wildcards);
        if (order < 0 || (order == 0 && after))
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

gp_matches gp_dataset_matches(const gp_dataset *dataset, const gp_batch_source *source) {
    int first = search_matches(source, dataset, false);
    return (gp_matches){source->matches + first, search_matches(source, dataset, true) - first};
}

/* Closes a file that turns out to have series for which there are no data sets. */
static gp_file_source *refuse_uncounted(const gp_dataset *dataset, gp_file_source *file,
                                        gp_error *error) {
    if (!file || !dataset->guessed_series || file->series_count <= dataset->guessed_series)
        return file;
    gp_fail(error, GP_FAILED, "%s: could not be read when its series were counted; run again",
            file->files[0]);
    gp_file_source_close(file);
    return NULL;
}

gp_file_source *gp_dataset_open(const gp_batch *batch, const gp_dataset *dataset,
                                const gp_batch_source *source, const gp_log *log, gp_error *error) {
    if (source->bound)
        return source->bound;
    if (source->series_wildcard < 0)
        return open_series(batch, dataset, source, source->request.options.series, log, error);
    const char *value = dataset->values[source->series_wildcard];
    if (strlen(value) < 10 && !value[strspn(value, "0123456789")]) {
        int series = (int)strtol(value, NULL, 10);
        return refuse_uncounted(dataset, open_series(batch, dataset, source, series, log, error),
                                error);
    }
    gp_fail(error, GP_INVALID, "'%s', from a file's name, is no series number", value);
    gp_graph_locate(batch->graph, source->node, "series", error);
    return NULL;
}

void gp_dataset_name(const gp_batch *batch, const gp_dataset *dataset, unsigned wildcards,
                     gp_text *out) {
    for (int w = 0; w < batch->scopes.wildcards.count; w++)
        if (wildcards >> w & 1U)
            gp_text_printf(out, "%s%s=%s", wildcards & ((1U << w) - 1) ? ", " : "",
                           batch->scopes.wildcards.names[w], dataset->values[w]);
}

typedef struct gp_grouping {
    struct gp_grouping *next;
    const gp_dataset *datasets;
    unsigned wildcards;
    int *firsts;
} grouping;

static int by_values_then_place(const void *left, const void *right, void *context) {
    const grouping *g = context;
    int a = *(const int *)left, b = *(const int *)right;
    int order = compare_values(g->datasets[a].values, g->datasets[b].values, g->wildcards);
    return order ? order : a - b;
}

const int *gp_batch_firsts(gp_batch *batch, unsigned wildcards, gp_error *error) {
    for (const grouping *known = batch->groupings; known; known = known->next)
        if (known->wildcards == wildcards)
            return known->firsts;
    int count = batch->dataset_count, *order = GP_NEW(&batch->region, int, count);
    grouping made = {batch->groupings, batch->datasets, wildcards,
                     GP_NEW(&batch->region, int, count)};
    grouping *kept = gp_region_copy(&batch->region, &made, sizeof made);
    if (!order || !made.firsts || !kept) {
        gp_fail_memory(error);
        return NULL;
    }
    for (int d = 0; d < count; d++)
        order[d] = d;
    qsort_r(order, (size_t)count, sizeof *order, by_values_then_place, kept);
    for (int i = 0, first = order[0]; i < count; made.firsts[order[i++]] = first)
        if (by_dataset(&batch->datasets[first], &batch->datasets[order[i]], &wildcards))
            first = order[i];
    batch->groupings = kept;
    return made.firsts;
}
