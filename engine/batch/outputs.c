/* Finds, before anything runs, the outputs that would destroy an input or each other. */
#include "engine/batch/batch.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    const char *canonical, *path;
    const gp_batch_target *target; /* NULL for an input, or an output named on the command line */
    int place;                     /* inputs first */
    bool input;
} claim;

typedef struct {
    const gp_batch *batch;
    gp_region region;
    claim *claims;
    int count;
    gp_error *error;
} ledger;

static bool add_claim(ledger *l, const char *path, const gp_batch_target *target, bool input) {
    claim *claims = gp_region_grow(&l->region, l->claims, (size_t)l->count, sizeof *claims);
    if (!claims || !path)
        return gp_fail_memory(l->error);
    l->claims = claims;
    const char *canonical = gp_path_canonical(path, &l->region, l->error);
    claims[l->count] = (claim){canonical, path, target, l->count, input};
    l->count++;
    return canonical != NULL;
}

static bool add_output(ledger *l, const gp_batch_target *target, const gp_dataset *dataset) {
    const char *path = gp_pattern_fill(&target->pattern, dataset->values, &l->region);
    if (!add_claim(l, path, target, false))
        return false;
    if (!target->dump)
        return true;
    /* Whether the node makes a table, and so a .csv, is known only once it is lowered. */
    int stem = (int)(strlen(path) - strlen(".tif"));
    return add_claim(l, gp_region_printf(&l->region, "%.*s.csv", stem, path), target, false);
}

static bool add_claims(ledger *l, const char *const *others, int other_count) {
    const gp_batch *batch = l->batch;
    bool ok = add_claim(l, batch->graph->path, NULL, true);
    for (int s = 0; s < batch->source_count; s++)
        for (int i = 0; ok && i < batch->sources[s].match_count; i++)
            ok = add_claim(l, batch->sources[s].matches[i].path, NULL, true);
    for (int i = 0; ok && i < other_count; i++)
        ok = !others[i] || add_claim(l, others[i], NULL, false);
    for (int t = 0; t < batch->target_count; t++) {
        const gp_batch_target *target = &batch->targets[t];
        for (int d = 0; ok && d < (target->collects ? 1 : batch->dataset_count); d++)
            ok = add_output(l, target, &batch->datasets[d]);
    }
    return ok;
}

static int by_file(const void *left, const void *right) {
    const claim *a = left, *b = right;
    int order = strcmp(a->canonical, b->canonical);
    return order ? order : a->place - b->place;
}

static bool locate(const ledger *l, const claim *output) {
    return output->target &&
           gp_graph_locate(l->batch->graph, output->target->node, "path", l->error);
}

static bool refuse_clash(const ledger *l, const claim *first, const claim *second) {
    const gp_wildcards *wildcards = &l->batch->wildcards;
    if (first->input) {
        gp_fail(l->error, GP_INVALID,
                "'%s' is also an input, and would be lost; write somewhere else", second->path);
    } else if (!first->target || first->target != second->target) {
        gp_fail(l->error, GP_INVALID, "'%s' is also written by %s; give each output its own name",
                second->path,
                first->target ? l->batch->graph->nodes[first->target->node].id : "an option");
    } else {
        int lacking = 0;
        while (lacking < wildcards->count && second->target->pattern.wildcards >> lacking & 1U)
            lacking++;
        if (lacking < wildcards->count)
            gp_fail(l->error, GP_INVALID,
                    "several data sets would write '%s'; put {%s} in the path", second->path,
                    wildcards->names[lacking]);
        else
            gp_fail(l->error, GP_INVALID,
                    "several data sets would write '%s'; put a `/` between the wildcards",
                    second->path);
    }
    return locate(l, second);
}

static bool check_rerun(ledger *l, const gp_batch_source *source) {
    const char *folder = gp_pattern_folder(&source->pattern, &l->region);
    if (!folder)
        return gp_fail_memory(l->error);
    const char *root = gp_path_canonical(folder, &l->region, l->error);
    if (!root)
        return false;
    size_t length = strlen(root);
    for (const claim *output = l->claims; output < l->claims + l->count; output++) {
        if (output->input || strncmp(output->canonical, root, length) != 0 ||
            output->canonical[length] != '/')
            continue;
        const char *seen_as =
            gp_region_printf(&l->region, "%s%s", folder, output->canonical + length + 1);
        gp_substring values[GP_MOST_WILDCARDS];
        if (!seen_as)
            return gp_fail_memory(l->error);
        if (gp_pattern_match(&source->pattern, seen_as, false, values)) {
            gp_fail(l->error, GP_INVALID,
                    "'%s' matches the input '%s', so a second run would read it; write to another "
                    "folder",
                    output->path, source->pattern.text);
            return locate(l, output);
        }
    }
    return true;
}

bool gp_batch_check_outputs(const gp_batch *batch, const char *const *others, int other_count,
                            gp_error *error) {
    ledger l = {.batch = batch, .error = error};
    bool ok = add_claims(&l, others, other_count);
    if (ok)
        qsort(l.claims, (size_t)l.count, sizeof *l.claims, by_file);
    for (int i = 1; ok && i < l.count; i++)
        if (!l.claims[i].input && strcmp(l.claims[i - 1].canonical, l.claims[i].canonical) == 0)
            ok = refuse_clash(&l, &l.claims[i - 1], &l.claims[i]);
    for (int s = 0; ok && s < batch->source_count; s++)
        if (batch->sources[s].pattern.wildcards || batch->sources[s].pattern.joins)
            ok = check_rerun(&l, &batch->sources[s]);
    gp_region_free(&l.region);
    return ok;
}
