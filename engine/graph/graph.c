#include "engine/graph/graph.h"

#include "engine/base/thread.h"
#include "engine/graph/draft.h"
#include "engine/graph/file.h"
#include "engine/graph/types.h"
#include "engine/graph/values.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef enum { NODES, PARAMS, WILDCARDS, DESCRIPTION, FORMAT_VERSION, SECTIONS } section;
static const char *const section_names[] = {"nodes",       "params",  "wildcards",
                                            "description", "version", NULL};

/* A misspelt key stands in for the section that it resembles, whose errors are then listed too. */
static void adopt_unknown_key(gp_parse *parse, const gp_entry *entry, const gp_yaml **sections) {
    gp_guess guess = gp_guess_among(entry->key.text, section_names);
    bool node = entry->value.kind == GP_YAML_MAP && gp_yaml_find(&entry->value, "op");
    gp_yaml_error(
        parse, &entry->key, "unknown key '%s'%s", gp_shown(entry->key.text).text,
        node ? "; if it is a node, indent it under 'nodes:'"
        : guess.best
            ? gp_guess_phrase(&guess).text
            : "; the top-level keys are nodes, params, wildcards, description and version");
    for (int i = 0; i < SECTIONS && !node; i++)
        if (guess.best == section_names[i] && !sections[i])
            sections[i] = &entry->value;
}

static bool check_version(gp_parse *parse, const gp_yaml *version) {
    double number = 0;
    const char *rest = gp_number_scan(version->text, &number);
    return (rest && !*rest && number == 1) ||
           gp_yaml_error(parse, version,
                         "'version' must be 1, the only graph format that gpipe " GP_VERSION
                         " reads");
}

static bool find_sections(gp_parse *parse, const gp_yaml *root, const gp_yaml **sections) {
    if (root->kind != GP_YAML_MAP)
        return gp_yaml_error(parse, root, "%s; a graph has 'nodes:' and, under it, a node per line",
                             gp_yaml_is_empty(root) ? "the file is empty" : "this is not a graph");
    for (int i = 0; i < SECTIONS; i++) {
        const gp_entry *entry = gp_yaml_find(root, section_names[i]);
        sections[i] = entry ? &entry->value : NULL;
    }
    /* Another version has other rules, so nothing more can be said of such a file. */
    if (sections[FORMAT_VERSION] && !check_version(parse, sections[FORMAT_VERSION]))
        return false;
    for (int i = 0; i < root->count; i++) {
        bool known = false;
        for (int j = 0; j < SECTIONS; j++)
            known |= !strcmp(root->entries[i].key.text, section_names[j]);
        if (!known)
            adopt_unknown_key(parse, &root->entries[i], sections);
    }
    return sections[NODES] ||
           gp_yaml_error(parse, root, "missing 'nodes:', under which the nodes are listed");
}

static const char *read_description(gp_parse *parse, gp_settings *settings, const gp_yaml *item) {
    if (!item || gp_yaml_is_null(item))
        return NULL;
    gp_yaml filled = gp_settings_fill(settings, item, false);
    if (filled.kind != GP_YAML_TEXT)
        gp_yaml_error(parse, &filled, "'description' must be text; put it in quotes");
    return gp_parse_keep(parse, filled.text);
}

static void read_constraints(gp_parse *parse, gp_settings *settings, const gp_yaml *item,
                             gp_graph *graph) {
    if (!item || gp_yaml_is_null(item))
        return;
    gp_yaml map = gp_settings_fill(settings, item, false);
    if (map.kind != GP_YAML_MAP) {
        gp_yaml_error(parse, &map,
                      "'wildcards' must be a map from names to regular expressions, such as "
                      "{well: \"[A-P][0-9]+\"}");
        return;
    }
    gp_constraint *constraints = GP_LASTING(parse, gp_constraint, map.count);
    graph->constraints = constraints;
    for (const gp_entry *e = map.entries; constraints && e < map.entries + map.count; e++)
        if (e->value.kind != GP_YAML_TEXT || !*e->value.text)
            gp_yaml_error(parse, &e->value,
                          "the wildcard '%s' needs a regular expression in single quotes, such as "
                          "'[A-P][0-9]+'",
                          gp_shown(e->key.text).text);
        else
            constraints[graph->constraint_count++] =
                (gp_constraint){gp_parse_keep(parse, e->key.text),
                                gp_parse_keep(parse, e->value.text), e->key.mark};
}

static const char *writer_name(const gp_node_type *const *types) {
    while (*types && (*types)->role != GP_NODE_SAVES)
        types++;
    return *types ? (*types)->name : "writing";
}

static void check_writes(gp_parse *parse, const gp_drafts *drafts, const char *writer,
                         bool from_program) {
    for (int i = 0; i < drafts->count; i++)
        if (!drafts->at[i].node.type || drafts->at[i].node.type->role == GP_NODE_SAVES)
            return;
    gp_parse_error(parse, GP_NOWHERE,
                   "the graph has no %s node, so it would write nothing; add one%s", writer,
                   from_program ? ", or name the outputs that you want" : "");
}

static void warn_of_unused(gp_parse *parse, const gp_drafts *drafts, const char *writer) {
    for (int i = 0; i < drafts->count; i++) {
        const gp_node *node = &drafts->at[i].node;
        parse->subject = node->id;
        if (!node->used)
            gp_parse_warning(parse, node->mark, "it reaches no %s node, so it does not run",
                             writer);
    }
    parse->subject = NULL;
}

static void renumber(gp_draft *draft, const int *positions) {
    for (int i = 0; i < draft->node.input_count; i++)
        draft->inputs[i] = positions[draft->inputs[i]];
    for (const gp_param *param = draft->node.type->params; param->name; param++) {
        gp_ports ports = gp_param_ports(param, draft->params);
        for (int i = 0; i < ports.count; i++)
            ports.at[i].node = positions[ports.at[i].node];
    }
}

static void publish_nodes(gp_parse *parse, const gp_drafts *drafts, const int *order,
                          gp_graph *graph) {
    int *positions = GP_SCRATCH(parse, int, drafts->count);
    graph->nodes = GP_LASTING(parse, gp_node, drafts->count);
    if (!positions || !graph->nodes)
        return;
    graph->node_count = drafts->count;
    for (int i = 0; i < drafts->count; i++)
        positions[order[i]] = i;
    for (int i = 0; i < drafts->count; i++) {
        renumber(&drafts->at[i], positions);
        graph->nodes[positions[i]] = drafts->at[i].node;
    }
}

static void build(gp_parse *parse, const char *bytes, size_t length,
                  const gp_graph_options *options, gp_graph *graph) {
    const gp_node_type *const *types = options->types ? options->types : gp_node_types;
    const gp_yaml *sections[SECTIONS] = {0};
    gp_yaml root;
    if (!gp_tree_read(parse, bytes, length, NULL, &root) || !find_sections(parse, &root, sections))
        return;
    gp_settings *settings = gp_settings_read(parse, sections[PARAMS], options);
    if (!settings)
        return;
    graph->description = read_description(parse, settings, sections[DESCRIPTION]);
    read_constraints(parse, settings, sections[WILDCARDS], graph);
    gp_drafts drafts;
    if (!gp_drafts_read(parse, settings, types, sections[NODES], &drafts))
        return;
    if (!options->without_saves)
        check_writes(parse, &drafts, writer_name(types), options->from_program);
    const int *order = gp_drafts_order(parse, &drafts, options);
    if (!order)
        return;
    if (!options->without_saves)
        warn_of_unused(parse, &drafts, writer_name(types));
    gp_settings_publish(settings, graph);
    graph->resolved = gp_drafts_resolved(parse, &drafts, order, graph);
    publish_nodes(parse, &drafts, order, graph);
}

gp_graph *gp_graph_parse(const char *path, const void *bytes, size_t length,
                         const gp_graph_options *options, const gp_log *log, gp_status *status) {
    gp_scope scope = gp_scope_enter(NULL);
    options = options ? options : &(gp_graph_options){0};
    gp_parse parse = {.hides_marks = options->hides_marks};
    gp_graph *graph = gp_parse_got(&parse, calloc(1, sizeof *graph));
    if (graph) {
        parse.lasting = &graph->region;
        graph->path = gp_parse_keep(&parse, path);
        graph->length = length;
        graph->hides_marks = options->hides_marks;
        graph->without_saves = options->without_saves;
        if (gp_graph_file_check(&parse, bytes, length) &&
            (graph->bytes = gp_parse_got(&parse, gp_region_copy(&graph->region, bytes, length))))
            build(&parse, bytes, length, options, graph);
    }
    *status = gp_parse_finish(&parse, path, log);
    gp_scope_leave(scope);
    if (*status == GP_OK)
        return graph;
    gp_graph_free(graph);
    return NULL;
}

gp_graph *gp_graph_load(const char *path, const gp_graph_options *options, const gp_log *log,
                        gp_status *status) {
    gp_scope scope = gp_scope_enter(NULL);
    /* One byte more than is allowed shows that a file, or a pipe, is too long. */
    char *bytes = malloc(GP_GRAPH_MAX_BYTES + 1);
    FILE *file = bytes ? fopen(path, "rbe") : NULL;
    size_t length = file ? fread(bytes, 1, GP_GRAPH_MAX_BYTES + 1, file) : 0;
    gp_graph *graph = NULL;
    if (file && !ferror(file)) {
        graph = gp_graph_parse(path, bytes, length, options, log, status);
    } else {
        gp_error error;
        gp_fail_errno(&error, "%s: cannot read the graph", path);
        gp_log_say(log, GP_LOG_ERROR, "%s", error.text);
        *status = GP_FAILED;
    }
    if (file)
        fclose(file);
    free(bytes);
    gp_scope_leave(scope);
    return graph;
}

void gp_graph_free(gp_graph *graph) {
    if (graph)
        gp_region_free(&graph->region);
    free(graph);
}

int gp_graph_find(const gp_graph *graph, const char *id) {
    for (int i = 0; i < graph->node_count; i++)
        if (!strcmp(graph->nodes[i].id, id))
            return i;
    return -1;
}

bool gp_graph_point_at(const gp_graph *graph, gp_mark mark, gp_error *error) {
    return graph->hides_marks
               ? gp_error_prefix(error, "%s: ", graph->path)
               : gp_error_prefix(error, "%s:%d:%d: ", graph->path, mark.line, mark.column);
}

bool gp_graph_locate(const gp_graph *graph, int node, const char *param, gp_error *error) {
    const gp_node *at = &graph->nodes[node];
    int index = gp_type_param_index(at->type, param);
    if (graph->hides_marks && index >= 0)
        gp_error_prefix(error, "%s: ", param);
    gp_error_prefix(error, "%s: ", at->id);
    return gp_graph_point_at(graph, index < 0 ? at->mark : at->param_marks[index], error);
}
