#include "engine/api/handles.h"

#include <stdlib.h>
#include <string.h>

const char *gpipe_version(void) {
    return GP_VERSION;
}

static bool keep_parameters(gpipe_graph *graph, const char *const *parameters) {
    int count = 0;
    while (parameters && parameters[count])
        count++;
    const char **copies = GP_NEW(&graph->region, const char *, count);
    for (int i = 0; copies && i < count; i++)
        if (!(copies[i] = gp_region_text(&graph->region, parameters[i], strlen(parameters[i]))))
            return false;
    graph->options.assignments = copies;
    graph->options.assignment_count = count;
    return copies;
}

gpipe_graph *gpipe_graph_new(const char *path, const char *text, size_t length,
                             const char *const *parameters) {
    gpipe_graph *graph = malloc(sizeof *graph);
    if (!graph)
        return NULL;
    *graph = (gpipe_graph){
        1, .options = {.from_program = true, .hides_marks = !path, .without_saves = true},
        .status = GP_FAILED};
    gp_log log = gp_messages_open(&graph->messages);
    if (!keep_parameters(graph, parameters))
        return graph;
    graph->graph = path && !text
                       ? gp_graph_load(path, &graph->options, &log, &graph->status)
                       : gp_graph_parse(path ? path : "the graph", text ? text : "",
                                        text ? length : 0, &graph->options, &log, &graph->status);
    return graph;
}

const char *gpipe_graph_error(const gpipe_graph *graph) {
    return graph && graph->graph ? NULL : gp_messages_error(graph ? &graph->messages : NULL);
}

gp_graph *gp_graph_variant(const gpipe_graph *graph, const char *const *outputs, int count,
                           const gp_log *log, gp_status *status) {
    gp_graph_options options = graph->options;
    options.keep = outputs;
    options.keep_count = count;
    options.without_saves = count > 0;
    return gp_graph_parse(graph->graph->path, graph->graph->bytes, graph->graph->length, &options,
                          log, status);
}

void gpipe_graph_free(gpipe_graph *graph) {
    if (!graph || --graph->users)
        return;
    gp_kept_forget(graph);
    gp_graph_free(graph->graph);
    gp_messages_close(&graph->messages);
    gp_region_free(&graph->region);
    free(graph);
}
