/* Runs a graph file once, or for each setting of a sweep, and then writes the page. */
#include "engine/run/inspect.h"
#include "engine/run/sweep.h"

#include <string.h>

typedef struct {
    const gp_run_options *options;
    const gp_observer *observer;
    gp_sweep_plan sweep;
    gp_graph **graphs; /* by setting */
    gp_context *context;
    gp_html html;

    const gp_sweep_setting *setting; /* the one in hand */
    gp_log log;                      /* puts its name before each message */
    gp_text held;                    /* the errors of its check, each with its terminator */
    gp_text warnings;                /* those of the graph file, likewise */
} command;

static void say_with_setting(void *context, gp_log_level level, const char *text) {
    const command *c = context;
    const char *name = c->setting->folder;
    gp_log_say(c->observer->log, level, "%s%s%s", name ? name : "", name ? ": " : "", text);
}

/* The graph's warnings are said for the first setting, and would be the same for the others. */
static void say_errors(void *context, gp_log_level level, const char *text) {
    if (level == GP_LOG_ERROR)
        say_with_setting(context, level, text);
}

static void hold_errors(void *context, gp_log_level level, const char *text) {
    if (level == GP_LOG_ERROR)
        gp_text_add(&((command *)context)->held, text, strlen(text) + 1);
}

static void say_and_keep(void *context, gp_log_level level, const char *text) {
    command *c = context;
    if (level == GP_LOG_WARNING)
        gp_text_add(&c->warnings, text, strlen(text) + 1);
    gp_log_say(c->observer->log, level, "%s", text);
}

static void note_all(const command *c, int index, gp_log_level level, const gp_text *messages) {
    for (size_t at = 0; c->html.runs && at < messages->length;
         at += strlen(messages->data + at) + 1)
        gp_notes_add_message(&c->html.runs[index], NULL, level, messages->data + at);
}

static gp_status read_graphs(command *c, const char *path) {
    gp_status status;
    c->graphs[0] =
        gp_graph_load(path, &c->sweep.settings->graph, &(gp_log){say_and_keep, c}, &status);
    for (int i = 1; !status && i < c->sweep.setting_count; i++) {
        const gp_graph *first = c->graphs[0];
        c->setting = &c->sweep.settings[i];
        c->graphs[i] = gp_graph_parse(path, first->bytes, first->length, &c->setting->graph,
                                      &(gp_log){say_errors, c}, &status);
    }
    return status;
}

/* Each setting has its own report and trace, unless they go to a device. */
static bool move_into_folder(command *c, const char **path) {
    if (!*path || !c->setting->folder || !strncmp(*path, "/dev/std", strlen("/dev/std")) ||
        !strncmp(*path, "/dev/fd/", strlen("/dev/fd/")) || !strcmp(*path, "/dev/null"))
        return true;
    const char *name = basename(*path);
    return (*path = gp_region_printf(&c->sweep.region, "%.*s%s/%s", (int)(name - *path), *path,
                                     c->setting->folder, name));
}

static gp_status say_memory_ran_out(const command *c) {
    gp_error error;
    gp_fail_memory(&error);
    return gp_log_error(c->observer->log, &error);
}

static gp_status take_setting(command *c, int index, gp_run_options *options) {
    c->setting = &c->sweep.settings[index];
    *options = *c->options;
    options->folder = c->setting->folder;
    if (move_into_folder(c, &options->report) && move_into_folder(c, &options->trace))
        return GP_OK;
    return say_memory_ran_out(c);
}

/* A damaged file among sound ones is left for the run to meet, as it is without a sweep. */
static gp_status check_setting(command *c, int index) {
    gp_run_options options;
    gp_status status = take_setting(c, index, &options);
    if (status)
        return status;
    bool has_sound_sets = false;
    gp_observer observer = {&(gp_log){hold_errors, c}, .cancel = c->observer->cancel};
    c->held.length = 0;
    status = gp_check_quietly(c->graphs[index], &options, &observer, &has_sound_sets);
    if (has_sound_sets && (status == GP_FAILED || options.keep_going))
        return GP_OK;
    for (size_t at = 0; at < c->held.length; at += strlen(c->held.data + at) + 1)
        say_with_setting(c, GP_LOG_ERROR, c->held.data + at);
    note_all(c, index, GP_LOG_ERROR, &c->held);
    if (c->html.runs)
        c->html.runs[index].status = status;
    return status;
}

static gp_status run_setting(command *c, int index) {
    gp_run_options options;
    gp_status status = take_setting(c, index, &options);
    if (status)
        return status;
    gp_observer observer = *c->observer;
    observer.log = &c->log;
    options.context = &c->context;
    if (options.html) {
        options.page = &c->html;
        options.notes = &c->html.runs[index];
    }
    gp_summary summary;
    status = gp_run_graph(c->graphs[index], &options, &observer, &summary);
    if (observer.finished && !gp_cancelled())
        observer.finished(observer.context, c->setting->folder, &summary, status);
    gp_summary_free(&summary);
    return status;
}

static bool start_page(command *c) {
    const gp_sweep_plan *sweep = &c->sweep;
    c->html = (gp_html){c->options->html,
                        c->options->sync,
                        c->options->memory,
                        .swept = sweep->names,
                        .swept_count = sweep->name_count,
                        .runs = GP_NEW(&c->sweep.region, gp_noted_run, sweep->setting_count)};
    for (; c->html.runs && c->html.run_count < sweep->setting_count; c->html.run_count++) {
        gp_noted_run *run = &c->html.runs[c->html.run_count];
        gp_notes_init(run, c->graphs[c->html.run_count]);
        run->setting = sweep->settings[c->html.run_count].folder;
        run->swept = sweep->settings[c->html.run_count].values;
    }
    note_all(c, 0, GP_LOG_WARNING, &c->warnings);
    return c->html.runs && !c->warnings.failed;
}

/* A run that failed before its outputs were checked cannot know that the page's path is no input.
 */
static gp_status write_page(command *c, gp_status status) {
    gp_html *html = &c->html;
    bool may_write = html->file || (status == GP_FAILED && gp_html_replaces_only_a_page(html));
    gp_error error;
    if (!may_write || html->is_refused || gp_cancelled())
        return status;
    if (!gp_html_write(html, c->context ? gp_context_pool(c->context) : NULL, &error))
        return gp_cancelled() ? GP_FAILED
                              : gp_status_worse(status, gp_log_error(c->observer->log, &error));
    gp_log_say(c->observer->log, GP_LOG_NOTE, "Open %s in a browser to see the results.",
               html->path);
    return status;
}

static gp_status run_settings(command *c, const char *path) {
    gp_error error;
    if (!gp_sweep_expand(&c->sweep, c->options, &error))
        return gp_log_error(c->observer->log, &error);
    if (!(c->graphs = GP_NEW(&c->sweep.region, gp_graph *, c->sweep.setting_count)))
        return say_memory_ran_out(c);
    gp_status status = read_graphs(c, path);
    if (status)
        return status;
    if (c->options->html && !start_page(c))
        return say_memory_ran_out(c);
    for (int i = 0; !status && c->sweep.name_count && i < c->sweep.setting_count; i++)
        status = check_setting(c, i);
    int count = status ? 0 : c->sweep.setting_count;
    for (int i = 0; i < count && !gp_cancelled(); i++)
        if (!status || c->options->keep_going)
            status = gp_status_worse(status, run_setting(c, i));
    return c->options->html ? write_page(c, status) : status;
}

gp_status gp_run_file(const char *path, const gp_run_options *options,
                      const gp_observer *observer) {
    command c = {options, observer, .log = {say_with_setting, &c}};
    gp_scope scope = gp_scope_enter(observer->cancel);
    gp_status status = run_settings(&c, path);
    gp_html_close(&c.html);
    for (int i = 0; i < c.html.run_count; i++)
        gp_notes_free(&c.html.runs[i]);
    gp_context_free(c.context);
    for (int i = 0; c.graphs && i < c.sweep.setting_count; i++)
        gp_graph_free(c.graphs[i]);
    gp_text_free(&c.held);
    gp_text_free(&c.warnings);
    gp_region_free(&c.sweep.region);
    gp_scope_leave(scope);
    return status;
}
