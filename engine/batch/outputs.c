/* Finds, before anything runs, the outputs that would destroy an input or each other. */
#include "engine/batch/batch.h"

#include "engine/base/set.h"
#include "engine/batch/stores.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef struct {
    const char *canonical, *path;
    const gp_batch_target *target; /* NULL for an input, or an output named on the command line */
    int place;
    bool input;
} claim;

typedef struct {
    gp_batch *batch;
    gp_region region;
    claim *claims;
    int count;
    gp_text_set busy_folders;  /* those in which an output would replace a file */
    gp_text_set plain_folders; /* those that are known not to be a store with an input in it */
    bool replaces_part;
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

/* A wildcard's value can be `..`, as {b} is when {a}_{b}.tif matches x_...tif. */
static bool stays_in_its_folder(ledger *l, const gp_batch_target *target,
                                const gp_dataset *dataset) {
    for (int w = 0; w < l->batch->scopes.wildcards.count; w++) {
        const char *value = dataset->values[w];
        if (!(target->pattern.wildcards >> w & 1U) ||
            (strcmp(value, "..") != 0 && strcmp(value, ".") != 0))
            continue;
        gp_matches files = gp_dataset_matches(dataset, &l->batch->sources[0]);
        gp_fail(l->error, GP_INVALID,
                "{%s} is '%s' for '%s', which would lead out of the output's folder; rename or "
                "`exclude` that file",
                l->batch->scopes.wildcards.names[w], value,
                files.count ? files.at[0].path : "an input");
        return gp_graph_locate(l->batch->graph, target->node, "path", l->error);
    }
    return true;
}

static bool add_output(ledger *l, const gp_batch_target *target, const gp_dataset *dataset) {
    if (!stays_in_its_folder(l, target, dataset))
        return false;
    const char *path = gp_pattern_fill(&target->pattern, dataset->values, &l->region);
    if (!add_claim(l, path, target, false))
        return false;
    if (target->timing != GP_WITH_DATA_SET && l->batch->is_partial)
        return add_claim(l, gp_target_path(target, dataset, true, &l->region), target, false);
    if (!target->dump || target->timing != GP_WITH_DATA_SET)
        return true;
    /* Whether the node makes a table, and so a .csv, is known only once it is lowered. */
    int stem = (int)(strlen(path) - strlen(".tif"));
    return add_claim(l, gp_region_printf(&l->region, "%.*s.csv", stem, path), target, false);
}

/* Data sets that agree in these wildcards would write the same content to the same path. */
static unsigned distinguishing_wildcards(const gp_batch *batch, const gp_batch_target *target) {
    bool is_collected = target->timing != GP_WITH_DATA_SET;
    return target->pattern.wildcards |
           (is_collected ? 0 : batch->scopes.nodes[target->node].depends);
}

static bool add_claims(ledger *l, const char *const *others, int other_count) {
    const gp_batch *batch = l->batch;
    bool ok = add_claim(l, batch->graph->path, NULL, true);
    for (int s = 0; s < batch->source_count; s++)
        for (int i = 0; ok && !batch->sources[s].bound && i < batch->sources[s].match_count; i++)
            ok = add_claim(l, batch->sources[s].matches[i].path, NULL, true);
    for (int i = 0; ok && i < other_count; i++)
        ok = !others[i] || add_claim(l, others[i], NULL, false);
    for (int t = 0; ok && t < batch->target_count; t++) {
        const gp_batch_target *target = &batch->targets[t];
        const int *firsts =
            gp_batch_firsts(l->batch, distinguishing_wildcards(batch, target), l->error);
        ok = ok && firsts;
        for (int d = 0; ok && d < batch->dataset_count; d++)
            ok = firsts[d] != d || add_output(l, target, &batch->datasets[d]);
    }
    return ok;
}

static const char *folder_of(ledger *l, const char *path) {
    const char *slash = strrchr(path, '/');
    return gp_region_text(&l->region, path, slash ? (size_t)(slash - path) + 1 : 0);
}

static gp_output_name name_of(const claim *output) {
    return output->target ? gp_output_name_of(output->path) : (gp_output_name){0};
}

static bool mark_busy(ledger *l, const char *path) {
    const char *folder = folder_of(l, path);
    if (folder)
        gp_text_set_add(&l->busy_folders, folder);
    return (folder && gp_text_set_has(&l->busy_folders, folder)) || gp_fail_memory(l->error);
}

/* A part is also a series of its owner, and of the store. So an input that names any folder from
 * the store down may stand for it. */
static bool mark_store_busy(ledger *l, const claim *part) {
    gp_output_name name = name_of(part);
    l->replaces_part |= name.owner_length > 0;
    for (size_t end = name.start + 1; end <= name.owner_length; end++) {
        if (part->path[end] != '/')
            continue;
        const char *folder = gp_region_text(&l->region, part->path, end);
        if (!folder)
            return gp_fail_memory(l->error);
        folder = gp_path_canonical(folder, &l->region, l->error);
        if (!folder || !mark_busy(l, folder))
            return false;
    }
    return true;
}

static bool find_busy_folders(ledger *l) {
    for (const claim *output = l->claims; output < l->claims + l->count; output++)
        if (!output->input && access(output->canonical, F_OK) == 0 &&
            !(mark_busy(l, output->canonical) && mark_store_busy(l, output)))
            return false;
    return true;
}

/* Whether the file's folder is busy, or that of the file which it is a link to. */
static bool is_in_busy_folder(ledger *l, const char *path) {
    gp_error ignored;
    const char *own = folder_of(l, path);
    own = own ? gp_path_canonical(own, &l->region, &ignored) : NULL;
    own = own ? gp_region_printf(&l->region, "%s/", own) : NULL;
    const char *linked = gp_path_canonical(path, &l->region, &ignored);
    linked = linked ? folder_of(l, linked) : NULL;
    return !own || !linked || gp_text_set_has(&l->busy_folders, own) ||
           gp_text_set_has(&l->busy_folders, linked);
}

/* Closes the file. One that could not be opened fails by name when its turn comes. */
static bool claim_members(ledger *l, gp_file_source *file) {
    bool ok = true;
    for (int i = 0; ok && file && i < file->file_count; i++)
        ok = add_claim(l, gp_region_printf(&l->region, "%s", file->files[i]), NULL, true);
    gp_file_source_close(file);
    return ok;
}

/* A file's metadata can name further files in its folder. Only opening it tells, so that is done
 * where an output would replace a file there. A lone data set is checked when it is opened,
 * unless it may be one of a store's parts. */
static bool add_members(ledger *l, const gp_batch_source *source) {
    const gp_batch *batch = l->batch;
    const int *firsts =
        gp_batch_firsts(l->batch, batch->scopes.nodes[source->node].depends, l->error);
    if (!firsts)
        return false;
    bool looks = l->replaces_part || (batch->scopes.wildcards.count && l->busy_folders.tree);
    for (int d = 0; looks && d < batch->dataset_count; d++) {
        if (firsts[d] != d)
            continue;
        gp_matches matches = gp_dataset_matches(&batch->datasets[d], source);
        bool at_risk = false;
        for (int i = 0; i < matches.count && !at_risk; i++)
            at_risk = is_in_busy_folder(l, matches.at[i].path);
        gp_error ignored;
        if (at_risk &&
            !claim_members(l, gp_dataset_open(batch, &batch->datasets[d], source, NULL, &ignored)))
            return false;
    }
    return true;
}

/* Nothing reads them in this run, but they are still the user's data. */
static bool add_unused_load(ledger *l, const gp_node *node) {
    gp_load_request request = gp_load_request_of(node->params);
    gp_wildcards names = {0};
    gp_pattern pattern;
    gp_paths paths = {0};
    gp_error ignored;
    if (!gp_pattern_parse(&pattern, request.path, &names, &l->region, &ignored))
        return true;
    if (pattern.wildcards || pattern.joins)
        gp_files_find(&pattern, NULL, &paths, &(int){0}, &l->region, &ignored);
    else if (!gp_paths_add(&paths, gp_pattern_fill(&pattern, NULL, &l->region), &l->region))
        return gp_fail_memory(l->error);
    for (int i = 0; i < paths.count; i++) {
        if (access(paths.at[i], F_OK) != 0)
            continue;
        if (!add_claim(l, paths.at[i], NULL, true) ||
            (is_in_busy_folder(l, paths.at[i]) &&
             !claim_members(
                 l, gp_file_source_open(&paths.at[i], 1, &request.options, NULL, &ignored))))
            return false;
    }
    return true;
}

static bool add_hidden_inputs(ledger *l) {
    const gp_batch *batch = l->batch;
    bool ok = find_busy_folders(l);
    for (int s = 0; ok && s < batch->source_count; s++)
        ok = add_members(l, &batch->sources[s]);
    for (const gp_node *node = batch->graph->nodes;
         ok && l->busy_folders.tree && node < batch->graph->nodes + batch->graph->node_count;
         node++)
        ok = node->used || node->type->role != GP_NODE_LOADS || add_unused_load(l, node);
    return ok;
}

/* Of the claims on one file, those of inputs come first. */
static int by_file(const void *left, const void *right) {
    const claim *a = left, *b = right;
    int order = strcmp(a->canonical, b->canonical);
    if (order)
        return order;
    return a->input != b->input ? b->input - a->input : a->place - b->place;
}

static bool locate(const ledger *l, const claim *output) {
    return output->target &&
           gp_graph_locate(l->batch->graph, output->target->node, "path", l->error);
}

static bool refuse_clash(const ledger *l, const claim *first, const claim *second) {
    const gp_wildcards *wildcards = &l->batch->scopes.wildcards;
    if (first->input) {
        gp_fail(l->error, GP_INVALID,
                "'%s' is also an input, and would be lost; write somewhere else", second->path);
    } else if (!first->target || first->target != second->target) {
        gp_fail(l->error, GP_INVALID, "'%s' is also written by %s; give each output its own name",
                second->path,
                first->target ? l->batch->graph->nodes[first->target->node].id : "an option");
    } else {
        unsigned lacking =
            distinguishing_wildcards(l->batch, second->target) & ~second->target->pattern.wildcards;
        if (lacking)
            gp_fail(l->error, GP_INVALID,
                    "several data sets would write '%s'; put {%s} in the path", second->path,
                    wildcards->names[__builtin_ctz(lacking)]);
        else
            gp_fail(l->error, GP_INVALID,
                    "several data sets would write '%s'; put a `/` between the wildcards",
                    second->path);
    }
    return locate(l, second);
}

/* The first of the sorted claims that is not before `path`. */
static const claim *first_from(const ledger *l, const char *path) {
    int low = 0;
    for (int high = l->count; low < high;) {
        int middle = low + (high - low) / 2;
        if (strcmp(l->claims[middle].canonical, path) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return l->claims + low;
}

/* A folder is replaced whole, so it may hold only the parts that are written with it. */
static bool check_contents(ledger *l, const claim *folder) {
    const char *prefix = gp_region_printf(&l->region, "%s/", folder->canonical);
    if (!prefix)
        return gp_fail_memory(l->error);
    for (const claim *inner = first_from(l, prefix);
         inner < l->claims + l->count && gp_path_is_below(inner->canonical, folder->canonical);
         inner++) {
        if (inner->input)
            return gp_refuse_holding(folder->path, inner->path, l->error) || locate(l, folder);
        if (inner->target && inner->target->owner == folder->target)
            continue;
        gp_fail(l->error, GP_INVALID, "'%s' lies in '%s', which %s replaces whole; %s", inner->path,
                folder->path, l->batch->graph->nodes[folder->target->node].id,
                name_of(inner).owner_length
                    ? "give both paths the same wildcards, or save that first, in another graph"
                    : "write it somewhere else");
        return locate(l, inner);
    }
    return true;
}

/* An input that is the folder, or a folder below it; or NULL. */
static const claim *find_input_folder(const ledger *l, const char *folder) {
    size_t length = strlen(folder);
    struct stat status;
    for (const claim *c = first_from(l, folder);
         c < l->claims + l->count && strncmp(c->canonical, folder, length) == 0; c++)
        if (c->input && (!c->canonical[length] || c->canonical[length] == '/') &&
            stat(c->canonical, &status) == 0 && S_ISDIR(status.st_mode))
            return c;
    return NULL;
}

/* Only its parts may be written into a store that is read. */
static bool check_surroundings(ledger *l, const claim *output) {
    char *folder = gp_region_printf(&l->region, "%s", output->canonical);
    if (!folder)
        return gp_fail_memory(l->error);
    for (char *slash; (slash = strrchr(folder, '/')) && slash != folder;) {
        *slash = '\0';
        if (!gp_text_set_add(&l->plain_folders, folder))
            break;
        const claim *input = gp_folder_role_of(folder) ? find_input_folder(l, folder) : NULL;
        if (!input)
            continue;
        gp_fail(l->error, GP_INVALID,
                "'%s' lies in the store of the input '%s'; write it somewhere else", output->path,
                input->path);
        return locate(l, output);
    }
    return true;
}

static bool check_nesting(ledger *l) {
    for (const claim *output = l->claims; output < l->claims + l->count; output++) {
        gp_output_name name = name_of(output);
        if (name.is_folder && !check_contents(l, output))
            return false;
        if (!output->input && !name.owner_length && !check_surroundings(l, output))
            return false;
    }
    return true;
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
        errno = 0;
        bool matches = gp_pattern_match(&source->pattern, seen_as, false, values);
        if (errno == ENOMEM)
            return gp_fail_memory(l->error);
        if (matches && !gp_source_excludes(source, seen_as)) {
            gp_fail(l->error, GP_INVALID,
                    "'%s' matches the input '%s', so a second run would read it; write to another "
                    "folder",
                    output->path, source->pattern.text);
            return locate(l, output);
        }
    }
    return true;
}

bool gp_batch_check_outputs(gp_batch *batch, const char *const *others, int other_count,
                            gp_error *error) {
    ledger l = {.batch = batch,
                .busy_folders = GP_EMPTY_TEXT_SET,
                .plain_folders = GP_EMPTY_TEXT_SET,
                .error = error};
    bool ok = add_claims(&l, others, other_count) && add_hidden_inputs(&l);
    if (ok)
        qsort(l.claims, (size_t)l.count, sizeof *l.claims, by_file);
    for (int i = 1; ok && i < l.count; i++)
        if (!l.claims[i].input && strcmp(l.claims[i - 1].canonical, l.claims[i].canonical) == 0)
            ok = refuse_clash(&l, &l.claims[i - 1], &l.claims[i]);
    ok = ok && check_nesting(&l);
    for (int s = 0; ok && s < batch->source_count; s++)
        if (batch->sources[s].pattern.wildcards || batch->sources[s].pattern.joins)
            ok = check_rerun(&l, &batch->sources[s]);
    gp_text_set_free(&l.busy_folders);
    gp_text_set_free(&l.plain_folders);
    gp_region_free(&l.region);
    return ok;
}
