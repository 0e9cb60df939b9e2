#include "engine/graph/parse.h"

#include "engine/base/words.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Aliases can repeat one mistake a million times. */
enum { MAX_MESSAGES = 1000 };

struct gp_message {
    gp_mark mark;
    int position;
    gp_log_level level;
    const char *text;
};

void *gp_parse_got(gp_parse *parse, void *memory) {
    parse->out_of_memory |= !memory;
    return memory;
}

const char *gp_parse_keep(gp_parse *parse, const char *text) {
    return gp_parse_got(parse, gp_region_text(parse->lasting, text, strlen(text)));
}

const char *gp_parse_take(gp_parse *parse, gp_region *region, gp_text *text) {
    char *copy = text->failed ? NULL : gp_region_text(region, text->data, text->length);
    gp_text_free(text);
    return gp_parse_got(parse, copy);
}

static void add_message(gp_parse *parse, gp_log_level level, gp_mark mark, const char *format,
                        va_list arguments) {
    int position = parse->message_count++;
    if (position >= MAX_MESSAGES || parse->out_of_memory)
        return;
    char said[2048];
    vsnprintf(said, sizeof said, format, arguments);
    gp_region *region = &parse->scratch;
    const char *text = parse->subject
                           ? gp_region_printf(region, "%s: %s", gp_shown(parse->subject).text, said)
                           : gp_region_printf(region, "%s", said);
    parse->messages = gp_region_grow(region, parse->messages, position, sizeof *parse->messages);
    if (text && parse->messages)
        parse->messages[position] = (struct gp_message){mark, position, level, text};
    else
        parse->out_of_memory = true;
}

bool gp_parse_error(gp_parse *parse, gp_mark mark, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    add_message(parse, GP_LOG_ERROR, mark, format, arguments);
    va_end(arguments);
    parse->error_count++;
    parse->last_error = mark;
    return false;
}

void gp_parse_warning(gp_parse *parse, gp_mark mark, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    add_message(parse, GP_LOG_WARNING, mark, format, arguments);
    va_end(arguments);
}

static int by_place(const void *first, const void *second) {
    const struct gp_message *a = first, *b = second;
    if (a->mark.line != b->mark.line)
        return a->mark.line - b->mark.line;
    if (a->mark.column != b->mark.column)
        return a->mark.column - b->mark.column;
    return a->position - b->position;
}

static void log_messages(gp_parse *parse, const char *path, const gp_log *log) {
    int count = parse->message_count < MAX_MESSAGES ? parse->message_count : MAX_MESSAGES;
    if (count)
        qsort(parse->messages, count, sizeof *parse->messages, by_place);
    for (int i = 0; i < count; i++) {
        const struct gp_message *m = &parse->messages[i];
        if (m->mark.line && !parse->hides_marks)
            gp_log_say(log, m->level, "%s:%d:%d: %s", path, m->mark.line, m->mark.column, m->text);
        else
            gp_log_say(log, m->level, "%s: %s", path, m->text);
    }
    if (count < parse->message_count)
        gp_log_say(log, parse->error_count ? GP_LOG_ERROR : GP_LOG_WARNING,
                   "%s: and %d more messages", path, parse->message_count - count);
}

gp_status gp_parse_finish(gp_parse *parse, const char *path, const gp_log *log) {
    if (parse->out_of_memory)
        gp_log_say(log, GP_LOG_ERROR, "%s: out of memory", path);
    else
        log_messages(parse, path, log);
    gp_region_free(&parse->scratch);
    return parse->out_of_memory ? GP_FAILED : parse->error_count ? GP_INVALID : GP_OK;
}
