/* Running graphs from tests. */
#include "engine/cli/arguments.h"
#include "engine/cpu/cpu.h"
#include "engine/cuda/gpu.h"
#include "engine/run/run.h"
#include "tests/support/state.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static pthread_mutex_t message_lock = PTHREAD_MUTEX_INITIALIZER;

static void keep_message(void *context, gp_log_level level, const char *text) {
    (void)context;
    pthread_mutex_lock(&message_lock);
    gp_text_printf(&test_state.messages, "%s%s\n", level == GP_LOG_WARNING ? "warning: " : "",
                   text);
    pthread_mutex_unlock(&message_lock);
}

const gp_log *test_log(void) {
    static const gp_log log = {keep_message, NULL};
    return &log;
}

const char *test_messages(void) {
    const char *text = test_printf("%s", gp_text_string(&test_state.messages));
    gp_text_free(&test_state.messages);
    return text;
}

void test_hold_gpu(void) {
    gp_error ignored;
    if (test_state.on_gpu && !test_state.held_gpu)
        test_state.held_gpu = gp_cuda_open(0, true, &ignored);
}

static int run_with(const char *text, const char *options, bool guard) {
    enum { MOST_WORDS = 32 };
    const char *words[MOST_WORDS] = {"run", "graph.yaml", "--backend",
                                     test_state.on_gpu ? "cuda" : "cpu"};
    int count = 4;
    char *rest = (char *)test_printf("%s", options ? options : "");
    for (const char *word; count < MOST_WORDS && (word = strsep(&rest, " "));)
        if (*word)
            words[count++] = word;
    gp_arguments arguments;
    gp_error error;
    bool parsed = gp_arguments_parse(&arguments, count, words, &error);
    ck_assert_msg(parsed, "%s", error.text);
    arguments.run.guard = guard;
    test_hold_gpu();
    gp_status status;
    gp_graph *graph =
        gp_graph_parse("graph.yaml", text, strlen(text), &arguments.run.graph, test_log(), &status);
    if (graph) {
        gp_summary summary;
        status = gp_run_graph(graph, &arguments.run, &(gp_observer){.log = test_log()}, &summary);
        gp_summary_free(&summary);
    }
    gp_graph_free(graph);
    gp_arguments_free(&arguments);
    return (int)status;
}

int test_run(const char *graph, const char *options) {
    return run_with(graph, options, false);
}

static const char *wrap(const char *nodes, const test_image *inputs, int count, const char *path) {
    const char *graph = "nodes:\n";
    for (int i = 0; i < count; i++) {
        const gp_image *image = &inputs[i].image;
        const char *kind =
            image->per == GP_PER_VOLUME ? ", kind: labels, per: volume" : ", kind: labels";
        test_write(test_printf("%c.tif", 'a' + i), &inputs[i]);
        graph = test_printf("%s  %c: {op: load, path: %c.tif%s}\n", graph, 'a' + i, 'a' + i,
                            image->kind == GP_KIND_LABELS ? kind : "");
    }
    for (int length; *nodes; nodes += length + (nodes[length] == '\n')) {
        nodes += strspn(nodes, " ");
        length = (int)strcspn(nodes, "\n");
        graph = test_printf("%s  %.*s\n", graph, length, nodes);
    }
    return test_printf("%s  saved: {op: save, in: out, path: %s}\n", graph, path);
}

/* Runs the graph in one of the ways that must all agree, and returns its name; NULL after the last.
 * The messages left are those of the first. */
static const char *run_variant(const char *graph, int variant) {
    const char *options = "--threads 1", *isa = "";
    if (test_state.on_gpu && variant && getenv("GPIPE_BRIEF"))
        variant++; /* under a sanitizer, one run on the GPU */
    if (variant == 1)
        options = "--batch 2 --threads 3";
    else if (variant == 2 && test_state.on_gpu)
        options = "--backend cpu";
    else if (variant >= 2 && !test_state.on_gpu && variant - 2 < (int)gp_isa_best())
        isa = gp_isa_names[variant - 2];
    else if (variant >= 2)
        return NULL;
    const char *name = test_printf("%s %s", options, isa), *before = test_messages();
    setenv("GPIPE_ISA", isa, 1);
    int status = run_with(graph, options, variant != 1);
    unsetenv("GPIPE_ISA");
    const char *messages = test_messages();
    ck_assert_msg(status == 0, "%s: status %d: %.900s\n%.900s", name, status, messages, graph);
    gp_text_puts(&test_state.messages, variant ? before : messages);
    return name;
}

test_image test_eval(const char *nodes, const test_image *inputs, int input_count) {
    const char *graph = wrap(nodes, inputs, input_count, "out.tif"), *name;
    run_variant(graph, 0);
    test_image first = test_read("out.tif");
    size_t bytes = (size_t)test_image_samples(&first) * gp_dtype_bytes(first.image.dtype);
    for (int variant = 1; (name = run_variant(graph, variant)); variant++) {
        test_image again = test_read("out.tif");
        const char *what = test_printf("with %s against the first run: %s", name, nodes);
        if (test_image_samples(&again) != test_image_samples(&first) ||
            memcmp(again.data, first.data, bytes) != 0) {
            test_assert_close(&again, &first, 0, what);
            ck_abort_msg("%.900s: the signs of zeros differ", what);
        }
    }
    return first;
}

static int count_of(const char *text, const char *end, char wanted) {
    int count = 0;
    for (; text < end; text++)
        count += *text == wanted;
    return count;
}

static test_table read_table(const char *path) {
    char *text = (char *)test_read_text(path);
    test_table table = {.column_count = count_of(text, strchr(text, '\n'), ',') + 1,
                        .row_count = count_of(text, strchr(text, '\0'), '\n') - 1};
    table.columns = test_alloc((size_t)table.column_count * sizeof *table.columns);
    table.cells = test_alloc((size_t)table.column_count * (size_t)table.row_count * sizeof(double));
    for (int i = 0; i < table.column_count; i++)
        table.columns[i] = strsep(&text, ",\r");
    for (int i = 0; i < table.column_count * table.row_count; i++) {
        table.cells[i] = strtod(text, &text);
        if (*text++ != ((i + 1) % table.column_count ? ',' : '\r'))
            ck_abort_msg("%s: cell %d is no number", path, i);
    }
    return table;
}

test_table test_eval_table(const char *nodes, const test_image *inputs, int input_count) {
    const char *graph = wrap(nodes, inputs, input_count, "out.csv"), *name;
    run_variant(graph, 0);
    test_table first = read_table("out.csv");
    for (int variant = 1; (name = run_variant(graph, variant)); variant++) {
        test_table again = read_table("out.csv");
        ck_assert_msg(again.row_count == first.row_count, "%s: %d rows, not %d: %.900s", name,
                      again.row_count, first.row_count, nodes);
        for (int i = 0; i < first.row_count * first.column_count; i++) {
            double a = again.cells[i], b = first.cells[i];
            if (a != b && !(isnan(a) && isnan(b)) && !(fabs(a - b) <= 1e-9 * fabs(b)))
                ck_abort_msg("%s: %s of row %d is %.12g, not %.12g: %.900s", name,
                             first.columns[i % first.column_count], i / first.column_count, a, b,
                             nodes);
        }
    }
    return first;
}

double test_cell(const test_table *table, int row, const char *column) {
    for (int i = 0; row < table->row_count && i < table->column_count; i++)
        if (strcmp(table->columns[i], column) == 0)
            return table->cells[row * table->column_count + i];
    ck_abort_msg("the table has no '%s' in row %d", column, row);
    return NAN;
}

void test_assert_refused(const char *nodes, const test_image *inputs, int input_count, int status,
                         const char *words) {
    test_messages();
    int got = test_run(wrap(nodes, inputs, input_count, "out.tif"), NULL);
    const char *messages = test_messages();
    ck_assert_msg(got == status && strstr(messages, words),
                  "%.900s: wanted %d and '%s'; got %d: %.900s", nodes, status, words, got,
                  messages);
}
