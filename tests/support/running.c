/* Running graphs over files from tests, and their messages. */
#include "engine/cli/arguments.h"
#include "engine/cuda/gpu.h"
#include "engine/run/run.h"
#include "tests/support/state.h"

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

int test_run(const char *text, const char *options) {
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
