#include "engine/table/op.h"

#include "engine/base/set.h"
#include "engine/base/words.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum { MOST_LISTED_BYTES = 1200, MOST_NAMED_GROUPS = 20 };

void *gp_table_reject(gp_table_call *call, const char *param, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(call->error->text, sizeof call->error->text, format, arguments);
    va_end(arguments);
    call->error->status = GP_INVALID;
    call->param = param;
    return NULL;
}

#define UNCALIBRATED                                                                               \
    "; a column with a unit needs `units: true`, and the image a calibration, which `load` can "   \
    "give with `pixel_size`, `z_step` and `frame_interval`"

static bool needs_calibration(const char *name) {
    const char *unit = strrchr(name, '_');
    return unit && (!strcmp(unit, "_um") || !strcmp(unit, "_um2") || !strcmp(unit, "_um3") ||
                    !strcmp(name, "time_s"));
}

int gp_table_column(gp_table_call *call, const char *param, const char *id, const gp_table *table,
                    const char *name) {
    int found = gp_table_find(table, name), count = table->schema.count, listed = 0;
    if (found >= 0)
        return found;
    gp_guess guess = {.word = name};
    gp_text list = {0};
    for (int i = 0; i < count; i++) {
        const char *other = table->schema.columns[i].name;
        gp_guess_offer(&guess, other);
        if (list.length < MOST_LISTED_BYTES)
            gp_text_list_item(&list, gp_shown(other).text, listed++, count, "and");
    }
    if (listed < count)
        gp_text_printf(&list, " and %d more", count - listed);
    gp_table_reject(call, param, "'%s' has no column '%s'; it has %s%s", id, gp_shown(name).text,
                    count ? gp_text_string(&list) : "none at all",
                    needs_calibration(name) ? UNCALIBRATED : gp_guess_phrase(&guess).text);
    gp_text_free(&list);
    return -1;
}

gp_keys gp_table_keys(gp_table_call *call, const char *param, const gp_names *names) {
    int *at = GP_STORED(call->store, int, names->count, call->error);
    for (int i = 0; at && i < names->count; i++)
        if ((at[i] = gp_table_column(call, param, call->ports[0].id, call->in[0], names->at[i])) <
            0)
            return (gp_keys){0};
    return (gp_keys){at, names->count};
}

gp_axis gp_column_axis(const char *name) {
    for (gp_axis axis = GP_T; axis <= GP_C; axis++)
        if (name[0] == GP_AXIS_LETTERS[axis] && !name[1])
            return axis;
    return GP_AXES;
}

bool gp_numbered_apart(const char *first, const char *second) {
    return first && second && strcmp(first, second) != 0;
}

/* The origin's values of these wildcards. */
static gp_phrase name_origin(const gp_wildcards *wildcards, unsigned which,
                             const gp_origin *origin) {
    gp_phrase name = {""};
    for (int w = 0; w < wildcards->count; w++)
        if (which >> w & 1U && origin->values[w])
            gp_phrase_add(&name, "%s%s=%s", name.text[0] ? ", " : "", wildcards->names[w],
                          gp_shown(origin->values[w]).text);
    return name;
}

/* `keys` has the wildcards that tell the groups apart. */
static void warn_of_failed(const gp_table_call *call, const gp_table *table, unsigned keys) {
    gp_text_set seen = GP_EMPTY_TEXT_SET;
    gp_text names = {0};
    int failed = 0, named = 0;
    for (const gp_origin *o = table->origins; o < table->origins + table->origin_count; o++) {
        failed += o->failed;
        gp_phrase name =
            o->failed ? name_origin(call->wildcards, keys ? keys : ~0U, o) : (gp_phrase){""};
        if (name.text[0] && gp_text_set_add(&seen, name.text) && named++ < MOST_NAMED_GROUPS)
            gp_text_printf(&names, "%s%s", names.length ? "; " : "", name.text);
    }
    if (named > MOST_NAMED_GROUPS)
        gp_text_printf(&names, "; and %d more", named - MOST_NAMED_GROUPS);
    if (failed)
        gp_log_say(call->log, GP_LOG_WARNING, "%d failed data set%s missing from %s%s", failed,
                   failed == 1 ? " is" : "s are",
                   keys ? "the groups of " : "the groups: ", gp_text_string(&names));
    gp_text_free(&names);
    gp_text_set_free(&seen);
}

void gp_warn_of_groups(const gp_table_call *call, const gp_row_groups *groups) {
    const gp_column *labels = NULL;
    unsigned keys = 0;
    for (int k = 0; k < groups->keys.count; k++) {
        const gp_column *column = &groups->table->schema.columns[groups->keys.at[k]];
        keys |= column->wildcard ? 1U << (column->wildcard - 1) : 0;
        labels = column->numbering ? column : labels;
    }
    warn_of_failed(call, groups->table, keys);
    unsigned mixed = call->is_check && labels ? labels->numbered_within & ~keys : 0;
    if (labels && mixed)
        gp_log_say(
            call->log, GP_LOG_WARNING,
            "'%s' is numbered anew for each {%s}, so a group has objects of several images; add "
            "the wildcards to 'by'",
            labels->name, call->wildcards->names[__builtin_ctz(mixed)]);
}

void gp_match_count_add_example(gp_match_count *count, const char *example) {
    for (gp_phrase *at = count->examples; at < count->examples + GP_MOST_EXAMPLES; at++) {
        if (!at->text[0])
            gp_phrase_add(at, "%s", example);
        if (strcmp(at->text, example) == 0)
            return;
    }
}

void gp_match_count_merge(gp_match_count *into, const gp_match_count *from) {
    into->rows += from->rows;
    into->missed += from->missed;
    for (int i = 0; i < GP_MOST_EXAMPLES; i++)
        gp_match_count_add_example(into, from->examples[i].text);
    if (!into->offered.text[0])
        into->offered = from->offered;
}

void gp_match_count_warn(const gp_match_count *count, const char *first, const char *later,
                         const gp_log *log) {
    if (!count->missed)
        return;
    gp_text text = {0};
    bool is_one = count->missed == 1;
    gp_text_printf(&text, "%" PRId64 " row%s of '%s' %s no match in '%s', and get%s empty cells",
                   count->missed, is_one ? "" : "s", first, is_one ? "has" : "have", later,
                   is_one ? "s" : "");
    for (int i = 0; i < GP_MOST_EXAMPLES && count->examples[i].text[0]; i++)
        gp_text_printf(&text, "%s%s",
                       i        ? "; "
                       : is_one ? ": "
                                : ", such as ",
                       count->examples[i].text);
    if (count->missed == count->rows && count->offered.text[0])
        gp_text_printf(&text, ". No row matches, so spell the keys alike: '%s' has %s", later,
                       count->offered.text);
    gp_log_say(log, GP_LOG_WARNING, "%s",
               text.failed ? "some rows have no match; there is no memory to say which"
                           : text.data);
    gp_text_free(&text);
}
