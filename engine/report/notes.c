#include "engine/report/notes.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Each message or figure is one of these letters, its text, and a terminator. */
enum { AN_ERROR = 'E', A_WARNING = 'W', A_FIGURE = 'F' };

/* For a data set; the terminal and `--report` have them all. */
enum { MOST_MESSAGE_BYTES = 16 << 10 };

void gp_notes_init(gp_noted_run *run, const gp_graph *graph) {
    *run = (gp_noted_run){.graph = graph};
    pthread_mutex_init(&run->lock, NULL);
}

void gp_notes_free(gp_noted_run *run) {
    for (int i = 0; i < run->set_count; i++)
        gp_text_free(&run->sets[i].messages);
    gp_text_free(&run->messages);
    gp_region_free(&run->region);
    pthread_mutex_destroy(&run->lock);
}

const char *gp_message_next(const gp_text *messages, size_t *at, gp_log_level *level) {
    if (*at >= messages->length)
        return NULL;
    const char *message = messages->data + *at;
    *at += strlen(message) + 1;
    *level = *message == AN_ERROR ? GP_LOG_ERROR : GP_LOG_WARNING;
    return message + (*message != '\0');
}

/* A data set that waits for a later round opens its files again, and repeats their warnings. */
static bool is_worth_keeping(const gp_noted_set *set, gp_log_level level, const char *text) {
    size_t at = 0;
    for (const char *known; (known = gp_message_next(&set->messages, &at, &(gp_log_level){0}));)
        if (strcmp(known, text) == 0)
            return false;
    return level == GP_LOG_ERROR || at < MOST_MESSAGE_BYTES;
}

void gp_notes_add_message(gp_noted_run *run, gp_noted_set *set, gp_log_level level,
                          const char *text) {
    gp_text *messages = set ? &set->messages : &run->messages;
    pthread_mutex_lock(&run->lock);
    if (level != GP_LOG_NOTE && (!set || is_worth_keeping(set, level, text))) {
        gp_text_printf(messages, "%c%s", level == GP_LOG_ERROR ? AN_ERROR : A_WARNING, text);
        gp_text_add(messages, "", 1);
    }
    run->failed |= messages->failed;
    pthread_mutex_unlock(&run->lock);
}

gp_figure *gp_notes_figure(const gp_noted_set *set, int node, gp_figure_kind kind) {
    for (int i = 0; i < set->figure_count; i++)
        if (set->figures[i].node == node && set->figures[i].kind == kind)
            return &set->figures[i];
    return NULL;
}

static bool comes_after(gp_figure a, gp_figure b) {
    return a.node != b.node ? a.node > b.node : a.kind > b.kind;
}

static bool add_figure(gp_region *region, gp_noted_set *set, gp_figure figure) {
    gp_figure *known = gp_notes_figure(set, figure.node, figure.kind);
    if (known) {
        known->items += figure.items;
        known->least = fmin(known->least, figure.least);
        known->most = fmax(known->most, figure.most);
        known->sum += figure.sum;
        return true;
    }
    gp_figure *figures =
        gp_region_grow(region, set->figures, (size_t)set->figure_count, sizeof *figures);
    if (!figures)
        return false;
    set->figures = figures;
    int at = set->figure_count++;
    for (; at > 0 && comes_after(figures[at - 1], figure); at--)
        figures[at] = figures[at - 1];
    figures[at] = figure;
    return true;
}

void gp_notes_add_figure(gp_noted_run *run, gp_noted_set *set, gp_figure figure) {
    pthread_mutex_lock(&run->lock);
    run->failed |= !add_figure(&run->region, set, figure);
    pthread_mutex_unlock(&run->lock);
}

void gp_notes_encode(const gp_noted_set *set, gp_text *out) {
    gp_text_add(out, gp_text_string(&set->messages), set->messages.length);
    for (int i = 0; i < set->figure_count; i++) {
        const gp_figure *f = &set->figures[i];
        gp_text_printf(out, "%c%d %d %" PRId64 " %a %a %a", A_FIGURE, f->node, (int)f->kind,
                       f->items, f->least, f->most, f->sum);
        gp_text_add(out, "", 1);
    }
}

static bool is_below(double number, double limit) {
    return number >= 0 && number < limit;
}

static void decode_figure(gp_noted_run *run, gp_noted_set *set, const char *text) {
    enum { NODE, KIND, ITEMS, LEAST, MOST, SUM, NUMBERS };
    double n[NUMBERS];
    for (int i = 0; i < NUMBERS; i++) {
        char *end;
        n[i] = strtod(text, &end);
        if (end == text)
            return;
        text = end;
    }
    if (is_below(n[NODE], run->graph->node_count) && is_below(n[KIND], GP_FIGURE_OBJECTS + 1) &&
        is_below(n[ITEMS], 0x1p32))
        gp_notes_add_figure(run, set,
                            (gp_figure){(int)n[NODE], (gp_figure_kind)n[KIND], (int64_t)n[ITEMS],
                                        n[LEAST], n[MOST], n[SUM]});
}

void gp_notes_decode(gp_noted_run *run, gp_noted_set *set, const gp_text *bytes) {
    for (size_t at = 0; at < bytes->length; at += strlen(bytes->data + at) + 1) {
        const char *item = bytes->data + at;
        if (*item == A_WARNING)
            gp_notes_add_message(run, set, GP_LOG_WARNING, item + 1);
        else if (*item == A_FIGURE)
            decode_figure(run, set, item + 1);
    }
}
