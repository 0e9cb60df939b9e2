/* Times nodes alone, on pages that are already in memory, by replaying their recorded graph. */
#include "engine/formats/format.h"
#include "engine/pipeline/pipeline.h"
#include "kernels/copy/copy.h"
#include "nodes/common.h"
#include "tests/bench/stack.h"

#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char usage[] =
    "Usage: nodes [--backend cpu|cuda] [--threads N] [--pages N] [--size N] [--width N]\n"
    "             [--dtype uint8|uint16|float32] [--folder DIR] [--once] [--make] [CASE...]\n"
    "Prints microseconds per page. A CASE is the start of a built-in case's name, or a node such\n"
    "as '{op: blur, in: raw, sigma: 3}' that reads raw, bytes, mask or objects. --once launches\n"
    "each case a single time, for a profiler; --make only writes the uint16 stack. Stacks stay in\n"
    "DIR (bench-data) for the next run.\n";

static const struct {
    const char *name, *node;
} cases[] = {
    {"copy", "{op: copy, in: raw}"},
    {"blur 2", "{op: blur, in: raw, sigma: 2}"},
    {"blur 10", "{op: blur, in: raw, sigma: 10}"},
    {"gradient", "{op: gradient, in: raw}"},
    {"gradient sobel", "{op: gradient, in: raw, method: sobel}"},
    {"dilate 3", "{op: dilate, in: raw, size: 3}"},
    {"dilate 31", "{op: dilate, in: raw, size: 31}"},
    {"dilate 101", "{op: dilate, in: raw, size: 101}"},
    {"tophat 31", "{op: tophat, in: raw, size: 31}"},
    {"tophat disk 15", "{op: tophat, in: raw, radius: 15}"},
    {"canny", "{op: canny, in: bytes, low: 40, high: 120}"},
    {"median 3", "{op: median, in: raw, size: 3}"},
    {"median 5", "{op: median, in: raw, size: 5}"},
    {"mean 15", "{op: mean, in: raw, size: 15}"},
    {"convolve 3", "{op: convolve, in: raw, kernel: [[1, 2, 1], [2, -12, 2], [1, 2, 1]]}"},
    {"math", "{op: math, expr: (raw - 100) * 0.5}"},
    {"convert", "{op: convert, in: raw, dtype: uint8, range: [0, 4095]}"},
    {"bin 2", "{op: bin, in: raw, size: 2}"},
    {"threshold otsu", "{op: threshold, in: raw, method: otsu, per: plane}"},
    {"label", "{op: label, in: mask}"},
    {"fill_holes", "{op: fill_holes, in: mask}"},
    {"distance", "{op: distance, in: mask}"},
    {"maxima 7", "{op: maxima, in: raw, size: 7, above: 1500}"},
    {"maxima prominence", "{op: maxima, in: raw, prominence: 300, above: 1500}"},
    {"expand 3", "{op: expand, in: objects, distance: 3}"},
    {"expand 10", "{op: expand, in: objects, distance: 10}"},
    {"expand 100", "{op: expand, in: objects, distance: 100}"},
    {"shrink 3", "{op: shrink, in: objects, distance: 3}"},
    {"mask", "{op: mask, in: raw, inside: objects}"},
    {"skeleton", "{op: skeleton, in: mask}"},
    {"split", "{op: split, in: mask}"},
    {"filter_objects", "{op: filter_objects, in: objects, min_area: 300}"},
    {"measure", "{op: measure, in: objects, intensity: [raw]}"},
    {"measure median", "{op: measure, in: objects, intensity: [raw], statistics: [median]}"},
    {"measure length", "{op: measure, in: objects, length: true}"},
    {"stats", "{op: stats, in: raw}"},
    {"stats median", "{op: stats, in: raw, statistics: [median]}"},
    {"stats mask", "{op: stats, in: raw, mask: mask}"},
    {"threshold mask", "{op: threshold, in: raw, method: otsu, per: plane, mask: mask}"},
    {"colocalize", "{op: colocalize, in: [raw, bytes], masks: [mask, mask]}"},
    {"overlay", "{op: overlay, in: raw, outlines: objects}"},
    {"overlay two", "{op: overlay, in: raw, outlines: [objects, mask], colors: [red, cyan]}"},
    {"overlay numbers", "{op: overlay, in: raw, outlines: objects, numbers: true}"},
    {"composite", "{op: composite, in: raw, colors: green}"},
    {"composite range", "{op: composite, in: raw, colors: green, range: [100, 3000]}"},
};

typedef struct {
    gp_port in;
} copy_params;

static const gp_value *copy_lower(gp_builder *builder, const void *params) {
    const gp_value *in = gp_input(builder, ((const copy_params *)params)->in);
    return gp_emit(builder,
                   &(gp_step_spec){.op = &gp_op_copy, .out = in->image, .in = {{in}}, .inputs = 1});
}

/* The floor: every sample read once and written once. */
static const gp_node_type copy_node = {
    .name = "copy",
    .params = (const gp_param[]){GP_PARAM_IN(copy_params, "The image."), {0}},
    .params_size = sizeof(copy_params),
    .lower = copy_lower,
};

enum { MOST_TYPES = 128, MOST_NODES = 8, SAMPLES = 5 };
#define SAMPLE_SECONDS 0.01

typedef struct {
    bench_stack stack;
    const char *dtype;
    bool once;
    gp_context *context;
    const gp_backend *backend;
} bench;

static void print_errors(void *context, gp_log_level level, const char *text) {
    (void)context;
    if (level == GP_LOG_ERROR)
        fprintf(stderr, "%s\n", text);
}

static gp_graph *parse_case(const bench *b, const char *node) {
    const gp_node_type *types[MOST_TYPES] = {&copy_node};
    for (int i = 0; gp_node_types[i] && i < MOST_TYPES - 2; i++)
        types[i + 1] = gp_node_types[i];
    bool table =
        strstr(node, "op: measure") || strstr(node, "op: stats") || strstr(node, "op: colocalize");
    char text[4096];
    snprintf(text, sizeof text,
             "nodes:\n  raw: {op: load, path: %s}\n  bytes: {op: load, path: uint8}\n"
             "  mask: {op: load, path: mask}\n  objects: {op: load, path: labels, kind: labels}\n"
             "  timed: %s\n  out: {op: save, in: timed, path: dropped.%s}\n",
             b->dtype, node, table ? "csv" : "tif");
    gp_status status;
    return gp_graph_parse("case", text, strlen(text), &(gp_graph_options){.types = types},
                          b->stack.log, &status);
}

static bool open_inputs(const bench *b, const gp_graph *graph, gp_source **sources,
                        gp_error *error) {
    for (int n = 0; n < graph->node_count; n++) {
        const gp_node *node = &graph->nodes[n];
        if (!node->used || node->type->role != GP_NODE_LOADS)
            continue;
        gp_load_request request = gp_load_request_of(node->params);
        char path[1024];
        snprintf(path, sizeof path, "%s/%s.tif", b->stack.folder, request.path);
        gp_file_source *file = NULL;
        if (!bench_stack_make(&b->stack, request.path, error) ||
            !(file = gp_file_source_open(&(const char *){path}, 1, &request.options, NULL, error)))
            return false;
        sources[n] = &file->source;
    }
    return true;
}

static int by_value(const void *left, const void *right) {
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

static bool median_time(gp_stream *stream, double *seconds, gp_error *error) {
    double samples[SAMPLES];
    bool ok = gp_stream_time(stream, 1, seconds, error);
    for (int i = 0; ok && i < SAMPLES; i++)
        ok = gp_stream_time(stream, 1 + (int)(SAMPLE_SECONDS / *seconds), &samples[i], error);
    if (ok) {
        qsort(samples, SAMPLES, sizeof *samples, by_value);
        *seconds = samples[SAMPLES / 2];
    }
    return ok;
}

static bool time_graph(const bench *b, const gp_graph *graph, gp_source *const *sources,
                       double *seconds, gp_error *error) {
    gp_pipeline_options options = {
        .lower.bare = true, .slab_planes = b->stack.pages, .keep_inputs = true};
    gp_pipeline *pipeline = gp_pipeline_create(b->context, graph, &options, error);
    if (!pipeline)
        return false;
    gp_sink *dropped[MOST_NODES] = {0};
    gp_ticket ticket = {.log = b->stack.log};
    bool ok = !gp_pipeline_lower(pipeline, sources, &ticket) &&
              !gp_pipeline_plan(pipeline, (gp_placement){b->backend->traits, 1}, &ticket) &&
              gp_pipeline_run(pipeline, &ticket, &(gp_stream_io){sources, dropped}, NULL, error) &&
              (b->once || median_time(ticket.stream, seconds, error));
    gp_pipeline_release(pipeline, &ticket);
    gp_pipeline_free(pipeline);
    return ok;
}

static bool time_case(bench *b, const char *name, const char *node) {
    gp_source *sources[MOST_NODES] = {0};
    gp_error error = {.text = "not timed"};
    double seconds = 0;
    gp_graph *graph = parse_case(b, node);
    bool ok = graph && graph->node_count <= MOST_NODES && open_inputs(b, graph, sources, &error) &&
              time_graph(b, graph, sources, &seconds, &error);
    if (!ok)
        fprintf(stderr, "%s: %s\n", name, error.text);
    else if (!b->once)
        printf("%-16s\t%9.2f\n", name, 1e6 * seconds / b->stack.pages);
    fflush(stdout);
    for (int n = 0; n < MOST_NODES; n++)
        gp_source_close(sources[n]);
    gp_graph_free(graph);
    return ok;
}

static bool time_cases(bench *b, const char *wanted) {
    if (*wanted == '{')
        return time_case(b, wanted, wanted);
    bool ok = true, any = false;
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        if (strncmp(cases[i].name, wanted, strlen(wanted)) == 0) {
            ok &= time_case(b, cases[i].name, cases[i].node);
            any = true;
        }
    if (!any)
        fprintf(stderr, "no case starts with '%s'\n", wanted);
    return ok && any;
}

static bool start(bench *b, bool on_gpu, int threads, gp_error *error) {
    return (b->context = gp_context_create(&(gp_context_options){threads}, error)) &&
           (b->backend =
                gp_context_backend(b->context, on_gpu ? &gp_cuda_traits : &gp_cpu_traits, error));
}

int main(int count, char **words) {
    enum { BACKEND, THREADS, PAGES, SIZE, WIDTH, DTYPE, FOLDER, ONCE, MAKE, OPTIONS };
    static const struct option options[] = {{"backend", required_argument, NULL, BACKEND},
                                            {"threads", required_argument, NULL, THREADS},
                                            {"pages", required_argument, NULL, PAGES},
                                            {"size", required_argument, NULL, SIZE},
                                            {"width", required_argument, NULL, WIDTH},
                                            {"dtype", required_argument, NULL, DTYPE},
                                            {"folder", required_argument, NULL, FOLDER},
                                            {"once", no_argument, NULL, ONCE},
                                            {"make", no_argument, NULL, MAKE},
                                            {"help", no_argument, NULL, OPTIONS},
                                            {0}};
    const char *given[OPTIONS] = {"cpu", "0", "32", "2048", NULL, "uint16", "bench-data"};
    for (int option; (option = getopt_long(count, words, "", options, NULL)) != -1;) {
        if (option >= OPTIONS)
            return fputs(usage, stdout), option == OPTIONS ? 0 : 2;
        given[option] = optarg ? optarg : "";
    }
    int numbers[OPTIONS] = {0};
    for (int option = THREADS; option <= WIDTH; option++)
        numbers[option] = (int)strtol(given[option] ? given[option] : given[SIZE], NULL, 10);
    if (numbers[THREADS] < 0 || numbers[PAGES] < 1 || numbers[SIZE] < 1 || numbers[WIDTH] < 1)
        return fputs(usage, stderr), 2;
    char folder[512];
    snprintf(folder, sizeof folder, "%s/%dx%dx%d", given[FOLDER], numbers[PAGES], numbers[SIZE],
             numbers[WIDTH]);
    gp_log log = {print_errors, NULL};
    bench b = {
        {folder, numbers[PAGES], numbers[SIZE], numbers[WIDTH], &log}, given[DTYPE], given[ONCE]};
    gp_error error;
    bool ok = given[MAKE]
                  ? bench_stack_make(&b.stack, "uint16", &error)
                  : start(&b, strcmp(given[BACKEND], "cuda") == 0, numbers[THREADS], &error);
    if (!ok)
        fprintf(stderr, "%s\n", error.text);
    if (b.backend) {
        printf("# us per %dx%d %s page, %d pages, on %s\n", b.stack.height, b.stack.width, b.dtype,
               b.stack.pages, b.backend->name);
        for (int i = optind; i < GP_MAX(count, optind + 1); i++)
            ok &= time_cases(&b, i < count ? words[i] : "");
    }
    gp_context_free(b.context);
    return !ok;
}
