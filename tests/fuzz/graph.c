/* The input is a graph file, then perhaps \x01 and a name=value for the command line. A graph that
 * is refused must get a message. One that is accepted must be in order, and resolve to itself. */
#include "engine/graph/graph.h"
#include "engine/base/log.h"

#include <stdlib.h>
#include <string.h>

static void require(bool condition) {
    if (!condition)
        abort();
}

static void count_errors(void *context, gp_log_level level, const char *text) {
    require(!strchr(text, '\n'));
    *(int *)context += level == GP_LOG_ERROR;
}

static gp_graph *parse(const void *bytes, size_t length, const char *assignment) {
    int errors = 0;
    gp_log log = {count_errors, &errors};
    gp_graph_options options = {.assignments = &assignment, .assignment_count = assignment != NULL};
    gp_status status = GP_FAILED;
    gp_graph *graph = gp_graph_parse("g.yaml", bytes, length, &options, &log, &status);
    require(graph ? status == GP_OK && !errors : status == GP_INVALID && errors);
    return graph;
}

static void check(const gp_graph *graph) {
    for (int i = 0; i < graph->node_count; i++)
        for (int j = 0; j < graph->nodes[i].input_count; j++)
            require(graph->nodes[i].inputs[j] >= 0 && graph->nodes[i].inputs[j] < i);
    size_t length = strlen(graph->resolved);
    if (length > 256 << 10)
        return;
    gp_graph *again = parse(graph->resolved, length, NULL);
    require(again && !strcmp(again->resolved, graph->resolved));
    gp_graph_free(again);
}

static bool is_utf8(const char *text) {
    while (*text && gp_utf8_length(text))
        text += gp_utf8_length(text);
    return !*text;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    const char *text = (const char *)data, *split = size ? memchr(text, 1, size) : NULL;
    size_t length = split ? (size_t)(split - text) : size;
    char *assignment = split ? strndup(split + 1, size - length - 1) : NULL;
    gp_graph *graph = parse(text, length, assignment);
    /* A file name that is not UTF-8 can be run, but not written as YAML. */
    if (graph && (!assignment || is_utf8(assignment)))
        check(graph);
    gp_graph_free(graph);
    free(assignment);
    return 0;
}
