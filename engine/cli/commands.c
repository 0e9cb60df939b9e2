#include "engine/api/gpipe.h"
#include "engine/base/system.h"
#include "engine/cli/arguments.h"
#include "engine/cli/console.h"
#include "engine/cpu/cpu.h"
#include "engine/cuda/gpu.h"
#include "engine/formats/format.h"
#include "engine/graph/reference.h"
#include "engine/plan/print.h"
#include "engine/run/inspect.h"
#include "engine/sample/sample.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

/* A handler can reach nothing but globals. */
static atomic_int caught_signal;
static gp_cancel_flag cancel;

static void catch_signal(int number) {
    caught_signal = number;
    cancel = true;
}

/* The first signal lets a run discard its unfinished files; a second ends it at once. One that was
 * ignored from the start, as under nohup, stays so. */
static void catch_signals(void) {
    static const int numbers[] = {SIGINT, SIGTERM, SIGHUP};
    struct sigaction action = {.sa_handler = catch_signal, .sa_flags = SA_RESETHAND | SA_RESTART};
    for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++) {
        struct sigaction before;
        if (sigaction(numbers[i], NULL, &before) == 0 && before.sa_handler != SIG_IGN)
            sigaction(numbers[i], &action, NULL);
    }
}

static void on_progress(void *console, const gp_progress *progress) {
    gp_console_progress(console, progress);
}

static void on_finished(void *console, const char *setting, const gp_summary *summary,
                        gp_status status) {
    gp_console_summary(console, setting, summary, status);
}

static gp_status run_graph(const gp_arguments *a, gp_console *console) {
    catch_signals();
    return gp_run_file(a->operand, &a->run,
                       &(gp_observer){&console->log, console, on_progress, &cancel, on_finished});
}

static gp_status check_graph(const gp_graph *graph, const gp_arguments *a, const gp_log *log,
                             gp_text *out) {
    gp_status status = gp_check_graph(graph, &a->run, log, out);
    if (a->quiet)
        gp_text_free(out);
    return status;
}

static gp_status plan_graph(const gp_graph *graph, const gp_arguments *a, const gp_log *log,
                            gp_text *out) {
    if (a->json || a->dot)
        return gp_plan_graph(graph, &a->run, log, a->json ? gp_plan_json : gp_plan_dot, out);
    return gp_plan_graph(graph, &a->run, log, gp_plan_text, out);
}

static gp_status with_graph(const gp_arguments *a, gp_console *console, gp_text *out) {
    if (a->command == GP_COMMAND_RUN)
        return run_graph(a, console);
    gp_status status;
    gp_graph *graph = gp_graph_load(a->operand, &a->run.graph, &console->log, &status);
    if (graph)
        status = (a->command == GP_COMMAND_CHECK ? check_graph : plan_graph)(graph, a,
                                                                             &console->log, out);
    gp_graph_free(graph);
    return status;
}

static bool show_info(const gp_arguments *a, const gp_log *log, gp_text *out, gp_error *error) {
    gp_read_options options = {.series = a->series};
    gp_file_source *reader = gp_file_source_open(&a->operand, 1, &options, log, error);
    if (!reader)
        return false;
    gp_file_source_describe(reader, a->json, out);
    gp_file_source_close(reader);
    return true;
}

static bool show_nodes(const gp_arguments *a, gp_text *out, gp_error *error) {
    if (a->schema)
        gp_reference_schema(out);
    else if (a->markdown)
        gp_reference_markdown(out);
    else if (a->operand)
        return gp_reference_node(a->operand, out, error);
    else
        gp_reference_list(out);
    return true;
}

static bool show_devices(gp_text *out, gp_error *error) {
    gp_isa isa;
    if (!gp_isa_choose(&isa, error))
        return false;
    gp_text_printf(out, "CPU: %d threads, instruction set %s, %s free\n", gp_usable_threads(),
                   gp_isa_names[isa], gp_bytes_phrase(gp_free_memory()).text);
    if (!gp_cuda_describe(out, error))
        gp_text_printf(out, "No usable GPU: %s\n", error->text);
    return true;
}

static bool write_sample(const gp_arguments *a, const gp_log *log, gp_error *error) {
    gp_pool *pool = gp_pool_create(a->run.threads ? a->run.threads : gp_usable_threads(), error);
    bool ok = pool && gp_sample_write(a->operand, a->pages, a->size, a->channels, pool, log, error);
    gp_pool_destroy(pool);
    if (ok)
        gp_log_say(log, GP_LOG_NOTE, "Wrote %s%s: T1 Z%d C%d Y%d X%d uint16.", a->operand,
                   strstr(a->operand, GP_SAMPLE_WELL) ? " for 96 wells" : "", a->pages, a->channels,
                   a->size, a->size);
    return ok;
}

/* Commands that have at most one thing to complain of. */
static bool simple_command(const gp_arguments *a, const gp_log *log, gp_text *out,
                           gp_error *error) {
    if (a->version) {
        gp_text_puts(out, "gpipe " GP_VERSION "\n");
        return true;
    }
    switch (a->help ? GP_COMMAND_NONE : a->command) {
    case GP_COMMAND_INFO:
        return show_info(a, log, out, error);
    case GP_COMMAND_NODES:
        return show_nodes(a, out, error);
    case GP_COMMAND_DEVICES:
        return show_devices(out, error);
    case GP_COMMAND_SAMPLE:
        return write_sample(a, log, error);
    default:
        gp_arguments_help(a->command, out);
        return a->help || gp_fail(error, GP_INVALID, "a command is missing");
    }
}

static bool print(const gp_text *out, gp_error *error) {
    if (out->failed)
        return gp_fail_memory(error);
    return (fwrite(gp_text_string(out), 1, out->length, stdout) == out->length &&
            !fflush(stdout)) ||
           gp_fail_errno(error, "standard output");
}

/* The engine changes nothing in its process; these choices are the program's. */
static void set_up_process(void) {
    signal(SIGXFSZ, SIG_IGN); /* the write fails instead, and is reported */
    /* Each of the driver's eight default queues slows its start, and two keep up with any disk. */
    setenv("CUDA_DEVICE_MAX_CONNECTIONS", "2", 0);
    struct rlimit open_files;
    if (getrlimit(RLIMIT_NOFILE, &open_files) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){open_files.rlim_max, open_files.rlim_max});
    gp_scope_enter(NULL);
}

int gpipe_main(int argc, char **argv) {
    set_up_process();
    gp_arguments arguments;
    gp_console console;
    gp_text out = {0};
    gp_error error;
    gp_status status = GP_OK;
    bool ok = gp_arguments_parse(&arguments, argc - 1, (const char *const *)argv + 1, &error);
    gp_console_open(&console, arguments.quiet);
    if (ok && arguments.command <= GP_COMMAND_PLAN && !arguments.help)
        status = with_graph(&arguments, &console, &out);
    else if (ok)
        ok = simple_command(&arguments, &console.log, &out, &error);
    if (!print(&out, &error) || !ok)
        status = gp_log_error(&console.log, &error);
    gp_text_free(&out);
    gp_console_close(&console);
    gp_arguments_free(&arguments);
    if (caught_signal)
        raise(caught_signal);
    return (int)status;
}
