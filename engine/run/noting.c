#include "engine/run/noting.h"

#include "nodes/objects.h"

#include <string.h>

const gp_value *gp_noting_probe(gp_builder *builder, const gp_value *value) {
    const gp_image *image = &value->image;
    gp_each_object_args count = {GP_EACH_OBJECT_COUNT, .per_volume = image->per == GP_PER_VOLUME};
    return image->kind == GP_KIND_LABELS ? gp_lower_each_object(builder, value, count) : NULL;
}

static const char *const *keep_texts(gp_region *region, const char *const *texts, int count) {
    const char **kept = GP_NEW(region, const char *, count);
    for (int i = 0; kept && i < count; i++)
        if (!(kept[i] = gp_region_printf(region, "%s", texts[i])))
            return NULL;
    return kept;
}

bool gp_noting_start(gp_runtime *runtime, gp_error *error) {
    gp_noted_run *run = runtime->options->notes;
    const gp_batch *batch = &runtime->batch;
    if (!run)
        return true;
    int wildcards = run->wildcard_count = batch->scopes.wildcards.count;
    run->is_partial = batch->is_partial || runtime->options->shards > 1;
    run->wildcards = keep_texts(&run->region, batch->scopes.wildcards.names, wildcards);
    run->sets = GP_NEW(&run->region, gp_noted_set, batch->dataset_count);
    for (; run->wildcards && run->sets && run->set_count < batch->dataset_count; run->set_count++)
        if (!(run->sets[run->set_count].values =
                  keep_texts(&run->region, batch->datasets[run->set_count].values, wildcards)))
            break;
    run->failed |= run->set_count < batch->dataset_count;
    return !run->failed || gp_fail_memory(error);
}

gp_noted_set *gp_noted_set_of(const gp_runtime *runtime, const gp_dataset *dataset) {
    gp_noted_run *run = runtime->options->notes;
    return run ? &run->sets[dataset - runtime->batch.datasets] : NULL;
}

typedef struct {
    gp_sink sink;
    gp_noted_run *run;
    gp_noted_set *set;
    int node;
} count_sink;

static bool take_counts(gp_sink *sink, const gp_patch *patches, int count, gp_pool *pool,
                        gp_error *error) {
    (void)pool, (void)error;
    const count_sink *own = (count_sink *)sink;
    for (int i = 0; i < count; i++) {
        uint64_t objects;
        memcpy(&objects, patches[i].data, sizeof objects);
        gp_notes_add_figure(own->run, own->set,
                            gp_figure_of(own->node, GP_FIGURE_OBJECTS, (double)objects));
    }
    return true;
}

static void leave_sink(gp_sink *sink) {
    (void)sink;
}

gp_sink *gp_noting_sink(const gp_runtime *runtime, const gp_dataset *dataset, int node,
                        gp_region *region) {
    count_sink own = {
        {.chunk = {.size = {1, 1, 1, 1, 1}}, .write = take_counts, .close = leave_sink},
        runtime->options->notes,
        gp_noted_set_of(runtime, dataset),
        node};
    return gp_region_copy(region, &own, sizeof own);
}

bool gp_noting_save(const gp_runtime *runtime, const gp_dataset *dataset, gp_record_writer *record,
                    gp_error *error) {
    const gp_noted_set *set = gp_noted_set_of(runtime, dataset);
    if (!set)
        return true;
    gp_text bytes = {0};
    gp_notes_encode(set, &bytes);
    bool ok = bytes.failed ? gp_fail_memory(error)
                           : gp_record_add(record, GP_ENTRY_NOTES, "", gp_text_string(&bytes),
                                           bytes.length, error);
    gp_text_free(&bytes);
    return ok;
}

void gp_noting_restore(const gp_runtime *runtime, const gp_dataset *dataset) {
    gp_noted_set *set = gp_noted_set_of(runtime, dataset);
    if (!set)
        return;
    gp_record_reader record;
    bool is_open = gp_record_open(&runtime->batch, dataset, &record, &(gp_error){0});
    while (is_open && gp_record_next(&record))
        if (record.kind == GP_ENTRY_NOTES)
            gp_notes_decode(runtime->options->notes, set, &record.data);
    gp_record_reader_close(&record);
}

/* A figure that several data sets share is found by only one of them. `finders` has room for one
 * number for each data set. */
static bool share_figures(gp_batch *batch, gp_noted_run *run, int node, gp_figure_kind kind,
                          int *finders) {
    const int *firsts = gp_batch_firsts(batch, batch->scopes.nodes[node].depends, &(gp_error){0});
    for (int d = 0; d < run->set_count; d++)
        finders[d] = -1;
    for (int d = 0; firsts && d < run->set_count; d++)
        if (gp_notes_figure(&run->sets[d], node, kind))
            finders[firsts[d]] = d;
    for (int d = 0; firsts && d < run->set_count; d++)
        if (finders[firsts[d]] >= 0 && !gp_notes_figure(&run->sets[d], node, kind))
            gp_notes_add_figure(run, &run->sets[d],
                                *gp_notes_figure(&run->sets[finders[firsts[d]]], node, kind));
    return firsts != NULL;
}

/* Whether a dumped node makes a table shows only when it is lowered, which a skipped data set's
 * nodes are not. Of two files from different graphs, the later one is this graph's. */
static bool dumped_a_table(char *path) {
    char *ending = strrchr(path, '.');
    struct stat image, table;
    bool has_image = strcmp(ending, ".tif") == 0 && stat(path, &image) == 0;
    memcpy(ending, ".csv", sizeof ".csv");
    if (!has_image || (stat(path, &table) == 0 && table.st_mtime > image.st_mtime))
        return true;
    memcpy(ending, ".tif", sizeof ".tif");
    return false;
}

/* Returns its position, or -1 if memory runs out. */
static int add_file(const gp_batch *batch, gp_noted_run *run, const gp_batch_target *target,
                    int d) {
    const gp_node *node = &batch->graph->nodes[target->node];
    bool is_partial = batch->is_partial && target->timing != GP_WITH_DATA_SET;
    char *path = gp_target_path(target, &batch->datasets[d], is_partial, &run->region);
    const char *title = gp_region_printf(&run->region, "%s", basename(target->pattern.text));
    gp_noted_file *files =
        gp_region_grow(&run->region, run->files, (size_t)run->file_count, sizeof *files);
    if (!path || !title || !files)
        return -1;
    run->files = files;
    files[run->file_count] = (gp_noted_file){
        .path = path,
        .node = target->dump ? node->id : batch->graph->nodes[node->inputs[0]].id,
        .title = target->dump ? node->id : title,
        .output = node->id,
        .is_table = target->dump ? dumped_a_table(path) : gp_path_names_a_table(path),
        .is_dump = target->dump};
    return run->file_count++;
}

/* `file_of` has room for one number for each data set. */
static bool add_files(const gp_batch *batch, gp_noted_run *run, const gp_batch_target *target,
                      int *file_of) {
    int first_file = run->file_count;
    for (int d = 0; d < run->set_count; d++) {
        gp_noted_set *set = &run->sets[d];
        int first = target->firsts[d];
        file_of[d] = -1;
        if (!gp_noted_set_has_results(set) ||
            (target->timing == GP_WITH_DATA_SET && !gp_noted_set_has_results(&run->sets[first])))
            continue;
        if (file_of[first] < 0 && (file_of[first] = add_file(batch, run, target, d)) < 0)
            return false;
        int *files =
            gp_region_grow(&run->region, set->files, (size_t)set->file_count, sizeof *files);
        if (!files)
            return false;
        set->files = files;
        files[set->file_count++] = file_of[first];
        run->files[file_of[first]].data_sets++;
    }
    for (int f = first_file; f < run->file_count; f++)
        run->files[f].siblings = run->file_count - first_file;
    return true;
}

void gp_noting_finish(gp_runtime *runtime, bool has_tables) {
    gp_noted_run *run = runtime->options->notes;
    gp_batch *batch = &runtime->batch;
    if (!run || !run->set_count)
        return;
    int *by_set = GP_NEW(&batch->region, int, run->set_count);
    bool ok = by_set != NULL;
    for (int n = 0; ok && n < batch->graph->node_count; n++)
        if (batch->scopes.nodes[n].depends != gp_all_wildcards(&batch->scopes.wildcards))
            ok = share_figures(batch, run, n, GP_FIGURE_THRESHOLD, by_set) &&
                 share_figures(batch, run, n, GP_FIGURE_OBJECTS, by_set);
    for (int t = 0; ok && t < batch->target_count; t++)
        if (has_tables || batch->targets[t].timing == GP_WITH_DATA_SET)
            ok = add_files(batch, run, &batch->targets[t], by_set);
    run->failed |= !ok;
}
