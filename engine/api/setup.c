/* What a caller says of a run before it starts. */
#include "engine/api/handles.h"
#include "engine/base/words.h"

#include <math.h>
#include <string.h>

static void refuse(gpipe_run *run, const gp_error *error) {
    run->status = gp_status_worse(run->status, gp_log_error(&run->log, error));
}

static bool is_open(const gpipe_run *run) {
    return run && !run->has_started && run->status == GP_OK;
}

static void refuse_for(gpipe_run *run, const char *id, gp_error *error) {
    gp_error_prefix(error, "%s: ", gp_shown(id ? id : "").text);
    refuse(run, error);
}

static bool scan_count(const char *option, const char *text, int least, int most, int *count,
                       gp_error *error) {
    double number = 0;
    const char *rest = gp_number_scan(text, &number);
    if (!rest || *rest || number < least || number > most || number != floor(number))
        return gp_fail(error, GP_INVALID, "%s takes a whole number from %d to %d, not '%s'", option,
                       least, most, gp_shown(text).text);
    *count = (int)number;
    return true;
}

static bool use_gpu(gpipe_run *run, int ordinal, gp_error *error) {
    if (ordinal < 0 || (run->names_device && ordinal != run->options.device))
        return gp_fail(error, GP_INVALID, "a run uses one GPU, and this one has both %d and %d",
                       run->options.device, ordinal);
    run->names_device = true;
    run->options.device = ordinal;
    return true;
}

static bool set_option(gpipe_run *run, const char *option, const char *value, gp_error *error) {
    gp_run_options *options = &run->options;
    int device = 0;
    if (strcmp(option, "backend") == 0)
        return gp_backend_choice_scan(option, value, &options->backend, error);
    if (strcmp(option, "memory") == 0)
        return gp_bytes_scan(option, value, &options->memory, error);
    if (strcmp(option, "threads") == 0)
        return scan_count(option, value, 1, GP_MOST_THREADS, &options->threads, error);
    if (strcmp(option, "device") == 0)
        return scan_count(option, value, 0, GP_MOST_DEVICE, &device, error) &&
               use_gpu(run, device, error);
    return gp_fail(error, GP_INVALID,
                   "there is no option '%s'; there are backend, device, threads and memory",
                   gp_shown(option).text);
}

void gpipe_set(gpipe_run *run, const char *option, const char *value) {
    gp_error error;
    gp_scope scope = gp_scope_enter(NULL);
    if (is_open(run) && !set_option(run, option ? option : "", value ? value : "", &error))
        refuse(run, &error);
    gp_scope_leave(scope);
}

static const gp_node *find_load(const gp_graph *graph, const char *id, gp_error *error) {
    int node = gp_graph_find(graph, id);
    if (node >= 0 && graph->nodes[node].type->role == GP_NODE_LOADS)
        return &graph->nodes[node];
    gp_text loads = {0};
    for (const gp_node *n = graph->nodes; n < graph->nodes + graph->node_count; n++)
        if (n->type->role == GP_NODE_LOADS)
            gp_text_printf(&loads, "%s%s", loads.length ? ", " : "", n->id);
    gp_fail(error, GP_INVALID, "%s, so nothing can be bound to it; the loads are: %s",
            node < 0 ? "there is no such node" : "this is no load node", gp_text_string(&loads));
    gp_text_free(&loads);
    return NULL;
}

/* A new binding; or with `adds_column`, that of the table so far. */
static gp_given *add_binding(gpipe_run *run, const char *id, bool is_table, bool adds_column,
                             gp_error *error) {
    const gp_node *node = find_load(run->graph->graph, id ? id : "", error);
    if (!node)
        return NULL;
    gp_given *given = run->given;
    while (given && given->node != node)
        given = given->next;
    const char *path = gp_load_request_of(node->params).path;
    if (given && adds_column && given->table)
        return given;
    if (given)
        gp_fail(error, GP_INVALID, "it is bound twice");
    else if (gp_path_names_a_table(path) != is_table)
        gp_fail(error, GP_INVALID, "it is given %s, but by the ending of its path '%s' it loads %s",
                is_table ? "a table" : "an image", gp_shown(path).text,
                is_table ? "an image; end that in .csv" : "a table; end that in .tif");
    else if (!(given = gp_region_copy(&run->region, &(gp_given){run->given, node}, sizeof *given)))
        gp_fail_memory(error);
    else
        return run->given = given;
    return NULL;
}

static bool bind_path(gpipe_run *run, const char *id, const char *path, gp_error *error) {
    if (!path || !*path)
        return gp_fail(error, GP_INVALID, "the path is empty");
    gp_given *given = add_binding(run, id, gp_path_names_a_table(path), false, error);
    return given && ((given->binding.path = gp_region_text(&run->region, path, strlen(path))) ||
                     gp_fail_memory(error));
}

void gpipe_bind_path(gpipe_run *run, const char *id, const char *path) {
    gp_error error;
    if (is_open(run) && !bind_path(run, id, path, &error))
        refuse_for(run, id, &error);
}

static bool take_image(gpipe_run *run, gpipe_image *ours, const gpipe_image *theirs,
                       gp_error *error) {
    if (!gp_struct_take(ours, sizeof *ours, theirs, error))
        return false;
    run->gpu.is_used |= ours->on_gpu != 0;
    return !ours->on_gpu || use_gpu(run, ours->gpu, error);
}

static bool bind_image(gpipe_run *run, const char *id, const gpipe_image *theirs, gp_error *error) {
    gpipe_image image;
    gp_given *given = add_binding(run, id, false, false, error);
    if (!given || !take_image(run, &image, theirs, error))
        return false;
    gp_given_array *array = given->array = GP_NEW(&run->region, gp_given_array, 1);
    if (!array)
        return gp_fail_memory(error);
    array->id = given->node->id;
    array->log = &run->log;
    given->binding.source = &array->file;
    gp_load_request request = gp_load_request_of(given->node->params);
    if (!gp_given_array_open(array, &image, &request.options, &run->region, error))
        return false;
    if (image.on_gpu)
        gp_given_array_use_gpu(array, &run->gpu);
    return true;
}

void gpipe_bind_image(gpipe_run *run, const char *id, const gpipe_image *image) {
    gp_error error;
    gp_scope scope = gp_scope_enter(NULL);
    if (is_open(run) && !bind_image(run, id, image, &error))
        refuse_for(run, id, &error);
    gp_scope_leave(scope);
}

static bool bind_column(gpipe_run *run, const char *id, const gpipe_column *theirs,
                        gp_error *error) {
    gpipe_column column;
    gp_given *given = add_binding(run, id, true, true, error);
    if (!given || !gp_struct_take(&column, sizeof column, theirs, error))
        return false;
    if (!given->table && !(given->table = GP_NEW(&run->region, gp_given_table, 1)))
        return gp_fail_memory(error);
    given->binding.source = &given->table->file;
    return gp_given_table_add(given->table, column, &run->region, error);
}

void gpipe_bind_column(gpipe_run *run, const char *id, const gpipe_column *column) {
    gp_error error;
    if (is_open(run) && !bind_column(run, id, column, &error))
        refuse_for(run, id, &error);
}

static bool want(gpipe_run *run, const char *id, const gpipe_image *into, gp_error *error) {
    if (gp_run_wanted(run, id))
        return gp_fail(error, GP_INVALID, "it is asked for twice");
    gp_wanted *wanted = GP_NEW(&run->region, gp_wanted, 1);
    if (!wanted || !(wanted->id = gp_region_text(&run->region, id, strlen(id))))
        return gp_fail_memory(error);
    wanted->next = run->wanted;
    run->wanted = wanted;
    if (!(wanted->has_into = into != NULL))
        return true;
    if (!take_image(run, &wanted->into, into, error))
        return false;
    const char *axes = wanted->into.axes ? wanted->into.axes : "";
    return (wanted->into.axes = gp_region_text(&run->region, axes, strlen(axes))) ||
           gp_fail_memory(error);
}

void gpipe_want(gpipe_run *run, const char *id, const gpipe_image *into) {
    gp_error error;
    if (is_open(run) && !want(run, id ? id : "", into, &error))
        refuse_for(run, id, &error);
}
