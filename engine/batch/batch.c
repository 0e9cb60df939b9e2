/* What a graph's paths say: its sources, its targets and their wildcards. */
#include "engine/batch/batch.h"

#include "engine/base/words.h"
#include "engine/batch/datasets.h"
#include "engine/batch/scopes.h"
#include "engine/batch/stores.h"

#include <string.h>

/* A source with no file gets a path that only records show, and that has no wildcard. */
static gp_load_request request_of(const gp_node *node, gp_binding binding) {
    gp_load_request request = gp_load_request_of(node->params);
    if (binding.source)
        return (gp_load_request){"(memory)"};
    request.path = binding.path ? binding.path : request.path;
    return request;
}

static bool add_source(gp_batch *batch, int node, gp_error *error) {
    gp_binding binding = batch->bindings ? batch->bindings[node] : (gp_binding){0};
    gp_batch_source *source = &batch->sources[batch->source_count++];
    *source =
        (gp_batch_source){node, binding.source, request_of(&batch->graph->nodes[node], binding),
                          .series_wildcard = -1};
    if (!gp_pattern_parse(&source->pattern, source->request.path, &batch->scopes.wildcards,
                          &batch->region, error))
        return gp_graph_locate(batch->graph, node, "path", error);
    const char *series = source->request.series_wildcard;
    source->pattern.constraints = batch->constraints;
    if (series)
        source->series_wildcard =
            gp_wildcards_add(&batch->scopes.wildcards,
                             (gp_substring){series + 1, strlen(series) - 2}, &batch->region, error);
    return !series || source->series_wildcard >= 0 ||
           gp_graph_locate(batch->graph, node, "series", error);
}

static bool add_target(gp_batch *batch, int node, bool dump, gp_save_request request,
                       gp_error *error) {
    gp_batch_target *target = &batch->targets[batch->target_count++];
    *target = (gp_batch_target){.node = node, .dump = dump, .options = request.options};
    gp_wildcards names = batch->scopes.wildcards;
    if (!request.path)
        return gp_fail_memory(error);
    if (!gp_pattern_parse(&target->pattern, request.path, &names, &batch->region, error))
        return gp_graph_locate(batch->graph, node, "path", error);
    if (batch->folder &&
        !gp_pattern_add_folder(&target->pattern, gp_output_name_of(request.path).start,
                               batch->folder, &batch->region))
        return gp_fail_memory(error);
    if (target->pattern.joins)
        gp_fail(error, GP_INVALID,
                "an output's path cannot have a `*`; use a wildcard like {name}");
    else if (names.count > batch->scopes.wildcards.count)
        gp_fail(error, GP_INVALID,
                "no input has the wildcard {%s}; put it in an input's path, or write the braces "
                "twice to keep them",
                names.names[batch->scopes.wildcards.count]);
    else
        return true;
    return gp_graph_locate(batch->graph, node, "path", error);
}

static bool add_dump(gp_batch *batch, int node, gp_error *error) {
    gp_text path = {0};
    gp_text_puts(&path, "dump/");
    bool is_pooled = batch->scopes.nodes[node].is_pooled || batch->graph->without_saves;
    for (int i = 0; !is_pooled && i < batch->scopes.wildcards.count; i++)
        gp_text_printf(&path, "{%s}/", batch->scopes.wildcards.names[i]);
    gp_save_request request = {0};
    if (!path.failed)
        request.path = gp_region_printf(&batch->region, "%s%s.%s", path.data,
                                        batch->graph->nodes[node].id, is_pooled ? "csv" : "tif");
    gp_text_free(&path);
    batch->dumps[batch->dump_count++] = node;
    return add_target(batch, node, true, request, error);
}

static bool add_constraint(gp_batch *batch, const gp_constraint *constraint, gp_error *error) {
    const gp_wildcards *wildcards = &batch->scopes.wildcards;
    gp_guess guess = {.word = constraint->wildcard};
    unsigned in_paths = 0;
    int found = -1;
    for (int s = 0; s < batch->source_count; s++)
        in_paths |= batch->sources[s].pattern.wildcards;
    for (int w = 0; w < wildcards->count; w++)
        if (in_paths >> w & 1U) {
            gp_guess_offer(&guess, wildcards->names[w]);
            found = strcmp(wildcards->names[w], constraint->wildcard) ? found : w;
        }
    if (found < 0 && (batch->bindings || batch->graph->without_saves))
        return true; /* the path that has it is not read this time */
    regex_t *compiled = GP_NEW(&batch->region, regex_t, 1);
    if (!compiled)
        return gp_fail_memory(error);
    if (found >= 0 && gp_constraint_compile(compiled, constraint->expression, error))
        return (batch->constraints[found] = compiled);
    if (found < 0)
        gp_fail(error, GP_INVALID, "no input's path has it%s",
                guess.best ? gp_guess_phrase(&guess).text : "; put it in one, or remove it here");
    gp_error_prefix(error, "wildcard '%s': ", gp_shown(constraint->wildcard).text);
    return gp_graph_point_at(batch->graph, constraint->mark, error);
}

static bool read_patterns(gp_batch *batch, const char *const *dumps, int dump_count,
                          gp_error *error) {
    const gp_graph *graph = batch->graph;
    batch->sources = GP_NEW(&batch->region, gp_batch_source, graph->node_count);
    batch->targets = GP_NEW(&batch->region, gp_batch_target, graph->node_count + dump_count);
    batch->dumps = GP_NEW(&batch->region, int, dump_count);
    if (!batch->sources || !batch->targets || !batch->dumps)
        return gp_fail_memory(error);
    for (int n = 0; n < graph->node_count; n++)
        if (graph->nodes[n].used && graph->nodes[n].type->role == GP_NODE_LOADS &&
            !add_source(batch, n, error))
            return false;
    for (int i = 0; i < graph->constraint_count; i++)
        if (!add_constraint(batch, &graph->constraints[i], error))
            return false;
    if (!gp_batch_find_scopes(batch, error))
        return false;
    for (int n = 0; n < graph->node_count; n++) {
        const gp_node *node = &graph->nodes[n];
        if (node->used && node->type->role == GP_NODE_SAVES &&
            !add_target(batch, n, false, gp_save_request_of(node->params), error))
            return false;
        bool dumped = false;
        for (int i = 0; i < dump_count; i++)
            dumped |= strcmp(dumps[i], node->id) == 0;
        if (dumped && !add_dump(batch, n, error))
            return false;
    }
    return gp_batch_find_owners(batch, error);
}

gp_status gp_batch_match(gp_batch *batch, const gp_graph *graph, const char *const *dumps,
                         int dump_count, const gp_log *log) {
    gp_error error;
    batch->graph = graph;
    batch->cache = gp_read_cache_create();
    if (!(batch->cache || gp_fail_memory(&error)) ||
        !read_patterns(batch, dumps, dump_count, &error))
        return gp_log_error(log, &error);
    gp_status status = gp_batch_find_datasets(batch, log);
    if (status)
        return status;
    if (!gp_batch_find_timing(batch, &error) || !gp_batch_check_spellings(batch, log, &error))
        return gp_log_error(log, &error);
    return GP_OK;
}

void gp_batch_free(gp_batch *batch) {
    for (int w = 0; w < GP_MOST_WILDCARDS; w++)
        if (batch->constraints[w])
            regfree(batch->constraints[w]);
    gp_read_cache_destroy(batch->cache);
    gp_region_free(&batch->region);
}

char *gp_target_path(const gp_batch_target *target, const gp_dataset *dataset, bool partial,
                     gp_region *region) {
    char *path = gp_pattern_fill(&target->pattern, dataset->values, region);
    const char *ending = path && partial ? strrchr(path, '.') : NULL;
    return ending ? gp_region_printf(region, "%.*s.partial%s", (int)(ending - path), path, ending)
                  : path;
}
