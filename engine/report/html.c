#include "engine/report/html.h"

#include "engine/base/system.h"
#include "engine/batch/files.h"
#include "engine/report/markup.h"
#include "engine/report/sections.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

/* page.html, page.css and page.js, from embed.sh. */
extern const char gp_page_html[], gp_page_css[], gp_page_js[];

#define PAGE_START "<!DOCTYPE html>\n<html lang=\"en\" class=\"gpipe\">"

enum {
    FEW_PICTURES = 64, /* these get large thumbnails */
    LARGE_SIDE = 640,
    SMALL_SIDE = 256,
    MOST_SIBLING_TABLES = 8, /* of one node, for each to have a section */
    MOST_TABLES = 64,
    MOST_OPEN_MESSAGES = 10
};

typedef struct {
    const gp_html *html;
    gp_region region;
    gp_exhibit_place place;
    gp_exhibit *exhibits; /* run by run */
    int exhibit_count;
    gp_grid grid;
} page;

/* The thumbnails of run.html lie in run_thumbnails. */
static char *thumbnail_folder(const char *path, gp_region *region) {
    const char *name = basename(path), *dot = strrchr(name, '.');
    int stem = (int)(dot && dot > name ? (size_t)(dot - path) : strlen(path));
    return gp_region_printf(region, "%.*s_thumbnails", stem, path);
}

char *gp_html_thumbnail_example(const char *path, gp_region *region) {
    const char *folder = thumbnail_folder(path, region);
    return folder ? gp_region_printf(region, "%s/0123456789abcdef.jpg", folder) : NULL;
}

bool gp_html_open(gp_html *html, gp_error *error) {
    if (html->file)
        return true;
    gp_region region = {0};
    const char *folder = thumbnail_folder(html->path, &region);
    struct stat status;
    if (!folder)
        gp_fail_memory(error);
    else if (stat(folder, &status) == 0 && !S_ISDIR(status.st_mode))
        gp_fail(error, GP_FAILED, "%s: its thumbnails go into '%s', which is no folder; move that",
                html->path, folder);
    else
        html->file = gp_outfile_open(html->path, html->sync, error);
    gp_region_free(&region);
    html->is_refused |= !html->file || gp_outfile_is_stream(html->file);
    if (!html->file || !gp_outfile_is_stream(html->file))
        return html->file != NULL;
    return gp_fail(error, GP_INVALID,
                   "%s: the page has links to files beside it, so give --html a file in a folder",
                   html->path);
}

void gp_html_close(gp_html *html) {
    gp_outfile_close(html->file);
    html->file = NULL;
}

bool gp_html_replaces_only_a_page(const gp_html *html) {
    struct stat status;
    if (stat(html->path, &status) != 0)
        return errno == ENOENT;
    char start[sizeof PAGE_START] = "";
    FILE *file = S_ISREG(status.st_mode) ? fopen(html->path, "re") : NULL;
    bool is_page = file && fread(start, sizeof start - 1, 1, file) && !strcmp(start, PAGE_START);
    if (file)
        fclose(file);
    return is_page;
}

static bool make_exhibit(void *context, int64_t index, gp_error *error) {
    page *p = context;
    return gp_exhibit_make(&p->exhibits[index], &p->place, error);
}

static bool make_exhibits(page *p, gp_pool *pool, gp_error *error) {
    const gp_html *html = p->html;
    int files = 0, images = 0, tables = 0;
    for (int r = 0; r < html->run_count; r++)
        files += html->runs[r].file_count;
    p->exhibits = GP_NEW(&p->region, gp_exhibit, files);
    p->place.thumbnails = thumbnail_folder(html->path, &p->region);
    const char *folder =
        gp_region_text(&p->region, html->path, (size_t)(basename(html->path) - html->path));
    if (!p->exhibits || !p->place.thumbnails || !folder)
        return gp_fail_memory(error);
    for (const gp_noted_run *run = html->runs; run < html->runs + html->run_count; run++)
        for (int f = 0; f < run->file_count; f++) {
            const gp_noted_file *file = &run->files[f];
            images += !file->is_table;
            bool has_section =
                file->is_table && file->siblings <= MOST_SIBLING_TABLES && tables++ < MOST_TABLES;
            p->exhibits[p->exhibit_count++] = (gp_exhibit){file, .has_section = has_section};
        }
    p->place.side = images <= FEW_PICTURES ? LARGE_SIDE : SMALL_SIDE;
    /* Each thread holds an image twice: in the decoder, and as it was read. */
    p->place.most_bytes = (html->memory ? html->memory : gp_free_memory() / 2) / 2 /
                          (size_t)(pool ? gp_pool_threads(pool) : 1);
    bool ok = (p->place.folder = gp_path_canonical(folder, &p->region, error)) &&
              gp_pool_for(pool, files, make_exhibit, p, error);
    p->place.most_bytes = SIZE_MAX;
    for (int i = 0; ok && i < files; i++)
        ok = !p->exhibits[i].is_put_off || make_exhibit(p, i, error);
    return ok;
}

static bool make_grid(page *p) {
    const gp_html *html = p->html;
    const gp_exhibit *exhibits = p->exhibits;
    for (const gp_noted_run *run = html->runs; run < html->runs + html->run_count; run++) {
        if (run->failed ||
            !gp_grid_add_run(&p->grid, run, html->swept, html->swept_count, exhibits))
            return false;
        exhibits += run->file_count;
    }
    return gp_grid_finish(&p->grid);
}

static void add_count(gp_text *out, int count, const char *what, const char *look) {
    if (count)
        gp_markup(out, "<li class=\"%s\">%d %s</li>", look, count, what);
}

static void add_summary(const page *p, gp_text *out) {
    const gp_html *html = p->html;
    int in_state[GP_NOTED_ELSEWHERE + 1] = {0}, started = 0;
    gp_status status = GP_OK;
    double seconds = 0;
    for (int r = 0; r < p->grid.row_count; r++)
        in_state[p->grid.rows[r].set->state]++;
    for (const gp_noted_run *run = html->runs; run < html->runs + html->run_count; run++) {
        status = gp_status_worse(status, run->status);
        seconds += run->seconds;
        started += run->has_run;
    }
    if (html->runs->graph->description)
        gp_markup(out, "<p class=\"description\">%s</p>\n", html->runs->graph->description);
    gp_markup(out, "<ul class=\"summary\"><li class=\"%s\">%s</li>", status ? "error" : "fine",
              status ? "Failed" : "Finished");
    add_count(out, html->run_count > 1 ? html->run_count : 0, "settings", "");
    add_count(out, html->run_count - started, "of them not started", "warning");
    if (p->grid.row_count > 1) {
        add_count(out, in_state[GP_NOTED_DONE], "done", "");
        add_count(out, in_state[GP_NOTED_SKIPPED], "up to date", "");
        add_count(out, in_state[GP_NOTED_FAILED], "failed", "error");
        add_count(out, in_state[GP_NOTED_NOT_STARTED], "not started", "warning");
    }
    if (html->runs->is_partial)
        gp_text_puts(out, "<li class=\"warning\">Only a part of the batch</li>");
    char date[64] = "";
    time_t now = time(NULL);
    struct tm local;
    if (localtime_r(&now, &local))
        strftime(date, sizeof date, "%Y-%m-%d %H:%M %Z", &local);
    gp_markup(out, "</ul>\n<p><small>%s, gpipe " GP_VERSION, date);
    if (html->runs->backend) {
        gp_text_printf(out, ", %.2f s", seconds);
        gp_markup(out, " on %s", html->runs->backend);
    }
    gp_text_puts(out, "</small></p>\n");
}

typedef struct {
    gp_text *out;
    gp_log_level level; /* of those that are being listed */
    int count;
} message_list;

/* `row` is -1 for none. */
static void add_message(message_list *list, const char *name, int row, const char *text) {
    if (list->count == 0)
        gp_text_puts(list->out, "<section><h2>Failures and warnings</h2>\n");
    if (list->count++ == MOST_OPEN_MESSAGES)
        gp_text_puts(list->out, "<details><summary>More</summary>\n");
    gp_markup(list->out, "<p class=\"%s\">", list->level == GP_LOG_ERROR ? "error" : "warning");
    if (name && *name && row >= 0)
        gp_markup(list->out, "<a href=\"#r%d\">%s</a>: ", row, name);
    else if (name && *name)
        gp_markup(list->out, "%s: ", name);
    gp_markup(list->out, "%s</p>\n", text);
}

static void add_some_messages(message_list *list, const gp_text *messages, const char *name,
                              int row) {
    gp_log_level level;
    size_t at = 0;
    for (const char *text; (text = gp_message_next(messages, &at, &level));)
        if (level == list->level)
            add_message(list, name, row, text);
}

static void add_messages(const page *p, gp_text *out) {
    const gp_html *html = p->html;
    message_list list = {out, GP_LOG_ERROR};
    for (; list.level > GP_LOG_NOTE; list.level--) {
        for (const gp_noted_run *run = html->runs; run < html->runs + html->run_count; run++)
            add_some_messages(&list, &run->messages, run->setting, -1);
        for (int r = 0; r < p->grid.row_count; r++) {
            gp_text name = {0};
            gp_grid_name(&p->grid, &p->grid.rows[r], 0, gp_grid_key_count(&p->grid), &name);
            add_some_messages(&list, &p->grid.rows[r].set->messages, name.data, r);
            out->failed |= name.failed;
            gp_text_free(&name);
        }
        for (int i = 0; list.level == GP_LOG_WARNING && i < p->exhibit_count; i++)
            if (p->exhibits[i].fault)
                add_message(&list, "Not shown", -1, p->exhibits[i].fault);
    }
    gp_text_puts(out, list.count > MOST_OPEN_MESSAGES ? "</details>" : "");
    gp_text_puts(out, list.count ? "</section>\n" : "");
}

static bool is_swept(const gp_html *html, const char *name) {
    for (int i = 0; i < html->swept_count; i++)
        if (strcmp(html->swept[i], name) == 0)
            return true;
    return false;
}

static void add_graph(const page *p, gp_text *out) {
    const gp_noted_run *first = p->html->runs;
    const gp_graph *graph = first->graph;
    gp_text_puts(out, "<section><h2>Graph</h2>\n<dl>");
    for (int i = 0; i < graph->setting_count; i++) {
        const gp_setting *setting = &graph->settings[i];
        gp_markup(out, "<dt>%s</dt>", setting->name);
        gp_markup(out, is_swept(p->html, setting->name) ? "<dd><i>swept</i></dd>" : "<dd>%s</dd>",
                  setting->value);
    }
    gp_markup(out, "</dl>\n<p>%s as it ran%s%s:</p><pre>%s</pre></section>\n", graph->path,
              first->setting ? " with " : "", first->setting ? first->setting : "",
              graph->resolved);
}

static void fill_slot(const page *p, gp_substring slot, gp_text *out) {
    if (gp_substring_is(slot, "title"))
        gp_markup(out, "%s", basename(p->html->runs->graph->path));
    else if (gp_substring_is(slot, "style"))
        gp_text_puts(out, gp_page_css);
    else if (gp_substring_is(slot, "script"))
        gp_text_puts(out, gp_page_js);
    else if (gp_substring_is(slot, "summary"))
        add_summary(p, out);
    else if (gp_substring_is(slot, "messages"))
        add_messages(p, out);
    else if (gp_substring_is(slot, "plates"))
        gp_section_plates(&p->grid, out);
    else if (gp_substring_is(slot, "settings"))
        gp_section_settings(&p->grid, p->html->swept_count, out);
    else if (gp_substring_is(slot, "rows"))
        gp_section_rows(&p->grid, out);
    else if (gp_substring_is(slot, "tables"))
        gp_section_tables(p->exhibits, p->exhibit_count, out);
    else if (gp_substring_is(slot, "graph"))
        add_graph(p, out);
}

static bool save(const page *p, gp_error *error) {
    gp_text out = {0};
    const char *at = gp_page_html;
    for (const char *slot, *end; (slot = strstr(at, "{{")) && (end = strstr(slot, "}}"));
         at = end + 2) {
        gp_text_add(&out, at, (size_t)(slot - at));
        fill_slot(p, (gp_substring){slot + 2, (size_t)(end - slot) - 2}, &out);
    }
    gp_text_puts(&out, at);
    bool ok = out.failed ? gp_fail_memory(error)
                         : gp_outfile_append(p->html->file, out.data, out.length, NULL, error) &&
                               gp_outfile_publish(p->html->file, error);
    gp_text_free(&out);
    return ok;
}

bool gp_html_write(gp_html *html, gp_pool *pool, gp_error *error) {
    page p = {.html = html};
    bool ok = gp_html_open(html, error) && make_exhibits(&p, pool, error) &&
              (make_grid(&p) || gp_fail_memory(error)) && save(&p, error);
    /* Other shards may be writing theirs, and the next whole page can use those again. */
    if (ok && !html->runs->is_partial)
        gp_exhibits_tidy(p.exhibits, p.exhibit_count, &p.place);
    for (int i = 0; i < p.exhibit_count; i++)
        gp_region_free(&p.exhibits[i].region);
    gp_region_free(&p.grid.region);
    gp_region_free(&p.region);
    return ok;
}
