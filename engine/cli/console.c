#include "engine/cli/console.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum { MOST_WARNINGS = 200, BAR_CELLS = 20 };
#define BAR_INTERVAL_S 0.1

static void clear_bar(gp_console *console) {
    if (console->bar_shown)
        fputs("\r\033[K", stderr);
    console->bar_shown = false;
}

static void print_line(const char *prefix, const char *text) {
    gp_text line = {0};
    gp_text_add_printable(&line, text);
    fprintf(stderr, "%s%s\n", prefix, line.failed ? "out of memory" : gp_text_string(&line));
    gp_text_free(&line);
}

static void write_message(void *context, gp_log_level level, const char *text) {
    gp_console *console = context;
    if (level == GP_LOG_NOTE && console->quiet)
        return;
    pthread_mutex_lock(&console->lock);
    clear_bar(console);
    console->warnings += level == GP_LOG_WARNING;
    if (level != GP_LOG_WARNING || console->warnings <= MOST_WARNINGS)
        print_line(level == GP_LOG_WARNING ? "warning: " : "", text);
    pthread_mutex_unlock(&console->lock);
}

void gp_console_open(gp_console *console, bool quiet) {
    const char *term = getenv("TERM");
    *console = (gp_console){.log = {write_message, console},
                            .quiet = quiet,
                            .terminal = isatty(STDERR_FILENO) && !(term && !strcmp(term, "dumb"))};
    pthread_mutex_init(&console->lock, NULL);
}

void gp_console_close(gp_console *console) {
    clear_bar(console);
    if (console->warnings > MOST_WARNINGS)
        fprintf(stderr, "warning: %d more warnings were left out; --report lists all of a run's\n",
                console->warnings - MOST_WARNINGS);
    pthread_mutex_destroy(&console->lock);
}

static gp_phrase rate_of(const gp_progress *progress) {
    return gp_bytes_phrase(
        (uint64_t)((double)progress->bytes_read / GP_MAX(progress->seconds, 1e-6)));
}

void gp_console_progress(gp_console *console, const gp_progress *progress) {
    if (console->quiet || !console->terminal || progress->fraction <= 0 ||
        progress->seconds - console->bar_time < BAR_INTERVAL_S)
        return;
    double done = GP_MIN(progress->fraction, 1);
    int64_t left = (int64_t)(progress->seconds * (1 - done) / done + 0.5);
    char cells[BAR_CELLS + 1] = {0}, sets[64] = "", line[256];
    for (int i = 0; i < BAR_CELLS; i++)
        cells[i] = i < (int)(done * BAR_CELLS) ? '#' : '-';
    if (progress->is_batch)
        snprintf(sets, sizeof sets, "%d/%d data sets, ", progress->finished, progress->datasets);
    snprintf(line, sizeof line, "[%s] %3.0f%%  %s%" PRId64 " pages, %s/s, %" PRId64 ":%02d left",
             cells, 100 * done, sets, progress->planes, rate_of(progress).text, left / 60,
             (int)(left % 60));
    struct winsize window = {0};
    int width =
        ioctl(STDERR_FILENO, TIOCGWINSZ, &window) == 0 && window.ws_col ? window.ws_col : 80;
    pthread_mutex_lock(&console->lock);
    fprintf(stderr, "\r%.*s\033[K", width - 1, line);
    console->bar_shown = true;
    console->bar_time = progress->seconds;
    pthread_mutex_unlock(&console->lock);
}

static const char *plural(int64_t count) {
    return count == 1 ? "" : "s";
}

static void summarise_batch(gp_console *console, const char *setting, const gp_summary *summary) {
    const gp_progress *p = &summary->progress;
    gp_text line = {0};
    if (setting)
        gp_text_printf(&line, "%s: ", setting);
    gp_text_printf(&line, "%d data set%s: %d done", p->datasets, plural(p->datasets),
                   p->finished - p->skipped - p->failed);
    if (p->skipped)
        gp_text_printf(&line, ", %d up to date", p->skipped);
    if (p->finished < p->datasets)
        gp_text_printf(&line, ", %d not started (see --keep-going and --resume)",
                       p->datasets - p->finished);
    if (p->failed)
        gp_text_printf(&line, ", %d failed:", p->failed);
    write_message(console, p->failed ? GP_LOG_ERROR : GP_LOG_NOTE, gp_text_string(&line));
    gp_text_free(&line);
    const char *name = gp_text_string(&summary->failures);
    for (const char *end; (end = strchr(name, '\n')); name = end + 1)
        fprintf(stderr, "  %.*s\n", (int)(end - name), name);
    if (summary->tables_pending)
        write_message(console, GP_LOG_NOTE,
                      "When all shards are done, a run with --resume writes the collected tables.");
}

void gp_console_summary(gp_console *console, const char *setting, const gp_summary *summary,
                        gp_status status) {
    const gp_progress *p = &summary->progress;
    console->bar_time = 0;
    if (p->is_batch && (p->finished || status == GP_OK))
        summarise_batch(console, setting, summary);
    if (!summary->output_count && (status || !p->planes))
        return;
    char files[32];
    snprintf(files, sizeof files, "%d files", summary->output_count);
    gp_log_say(&console->log, GP_LOG_NOTE,
               "Wrote %s (%s) from %" PRId64 " page%s in %.2f s: %s/s on %s, bound by %s.",
               summary->outputs.length ? summary->outputs.data : files,
               gp_bytes_phrase(p->bytes_written).text, p->planes, plural(p->planes), p->seconds,
               rate_of(p).text, summary->backend, gp_stage_names[summary->bound]);
}
