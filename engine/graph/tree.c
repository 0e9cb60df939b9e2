#include "engine/graph/tree.h"

#include "engine/base/words.h"
#include "engine/graph/file.h"
#include "engine/graph/syntax.h"
#include "engine/graph/typos.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { MAX_ANCHORS = 1000 };

/* An alias shares its anchor's entries. The limits apply as if it were written out, so each anchor
 * keeps its size and how deeply it nests. */
typedef struct {
    const char *name;
    gp_yaml item;
    size_t bytes;
    int height;
} anchor;

typedef struct {
    gp_parse *parse;
    const char *outline;
    const gp_mark *place;
    yaml_parser_t parser;
    yaml_event_t event;
    yaml_mark_t scalar_end;
    anchor *anchors; /* only finished items, so no alias can make a cycle */
    int anchor_count;
    size_t bytes;
    int deepest;
    const char *section; /* the top-level key being read */
    int line_before;     /* where the event before this one ended */
    int lines_seen;      /* of the outline, up to `unseen` */
    const char *unseen;
    gp_mark bare_color; /* the last one in those lines */
} reader;

static bool read_item(reader *r, int depth, gp_yaml *item);

static bool advance(reader *r) {
    r->line_before = gp_syntax_mark(r->event.end_mark).line;
    yaml_event_delete(&r->event);
    return yaml_parser_parse(&r->parser, &r->event) ||
           gp_syntax_explain(r->parse, &r->parser, r->outline, r->place);
}

static gp_mark here(const reader *r) {
    return r->place ? *r->place : gp_syntax_mark(r->event.start_mark);
}

static const char *copy_text(reader *r, const yaml_char_t *text) {
    return gp_parse_got(r->parse, gp_region_printf(&r->parse->scratch, "%s", text));
}

static bool reach_depth(reader *r, int depth) {
    if (depth > r->deepest)
        r->deepest = depth;
    return depth <= GP_GRAPH_MAX_DEPTH ||
           gp_parse_error(r->parse, here(r), "lists and maps nest more than %d deep",
                          GP_GRAPH_MAX_DEPTH);
}

static bool read_scalar(reader *r, gp_yaml *item) {
    const yaml_event_t *event = &r->event;
    item->kind = GP_YAML_TEXT;
    item->plain = event->data.scalar.style == YAML_PLAIN_SCALAR_STYLE;
    item->single_quoted = event->data.scalar.style == YAML_SINGLE_QUOTED_SCALAR_STYLE;
    item->tight = event->start_mark.line == r->scalar_end.line &&
                  event->start_mark.column == r->scalar_end.column + 1;
    r->scalar_end = event->end_mark;
    r->bytes += event->data.scalar.length;
    item->text = copy_text(r, event->data.scalar.value);
    if (!item->text)
        return false;
    if (strlen(item->text) < event->data.scalar.length) {
        gp_yaml_error(r->parse, item, GP_SYNTAX_BACKSLASH);
        *item = gp_yaml_broken(item);
    }
    return true;
}

static bool read_alias(reader *r, int depth, gp_yaml *item) {
    const char *name = (const char *)r->event.data.alias.anchor;
    const anchor *found = NULL;
    for (int i = r->anchor_count - 1; i >= 0 && !found; i--)
        found = strcmp(r->anchors[i].name, name) ? NULL : &r->anchors[i];
    if (!found)
        return gp_parse_error(r->parse, here(r),
                              "'*%s' is a YAML alias, and no anchor of that name ends before it; "
                              "if the * is part of the value, put the value in quotes",
                              gp_shown(name).text);
    *item = found->item;
    item->mark = here(r);
    item->tight = false;
    r->bytes += found->bytes;
    if (r->bytes > GP_GRAPH_MAX_EXPANDED_BYTES)
        return gp_parse_error(r->parse, here(r), "aliases expand the graph to more than %d MiB",
                              GP_GRAPH_MAX_EXPANDED_BYTES >> 20);
    return reach_depth(r, depth + found->height);
}

/* Messages about anything inside a node carry its id. */
static bool read_map_entry(reader *r, int depth, gp_entry *entry) {
    if (!read_item(r, depth, &entry->key))
        return false;
    const char *subject = r->parse->subject;
    if (depth == 1)
        r->section = entry->key.text;
    else if (depth == 2 && !r->place && !strcmp(r->section, "nodes") && *entry->key.text)
        r->parse->subject = entry->key.text;
    bool ok = advance(r) && read_item(r, depth, &entry->value);
    if (ok)
        gp_typos_check_entry(r->parse, entry);
    r->parse->subject = subject;
    return ok;
}

static bool read_list_entry(reader *r, int depth, gp_entry *entry) {
    if (!read_item(r, depth, &entry->value))
        return false;
    gp_typos_check_quotes(r->parse, &entry->value);
    return true;
}

static bool read_collection(reader *r, int depth, gp_yaml *item) {
    bool map = r->event.type == YAML_MAPPING_START_EVENT;
    bool braces = map && r->event.data.mapping_start.style == YAML_FLOW_MAPPING_STYLE;
    item->kind = map ? GP_YAML_MAP : GP_YAML_LIST;
    if (!reach_depth(r, depth))
        return false;
    while (advance(r)) {
        if (r->event.type == YAML_MAPPING_END_EVENT || r->event.type == YAML_SEQUENCE_END_EVENT)
            return !map || gp_typos_check_map(r->parse, item, braces);
        item->entries = gp_parse_got(r->parse, gp_region_grow(&r->parse->scratch, item->entries,
                                                              item->count, sizeof(gp_entry)));
        if (!item->entries ||
            !(map ? read_map_entry : read_list_entry)(r, depth, &item->entries[item->count++]))
            return false;
        item->entries[item->count - 1].position = item->count - 1;
    }
    return false;
}

static bool add_anchor(reader *r, anchor added) {
    if (r->anchor_count == MAX_ANCHORS)
        return gp_parse_error(r->parse, added.item.mark, "a graph may have at most %d anchors",
                              MAX_ANCHORS);
    r->anchors = gp_parse_got(
        r->parse, gp_region_grow(&r->parse->scratch, r->anchors, r->anchor_count, sizeof added));
    if (r->anchors)
        r->anchors[r->anchor_count++] = added;
    return r->anchors;
}

/* Whether a colour that YAML took for a comment was meant for the item that has just been read. */
static bool has_lost_color(reader *r, const gp_yaml *item, bool brackets) {
    gp_mark end = gp_syntax_mark(r->event.end_mark);
    for (; r->lines_seen < end.line && *r->unseen; r->lines_seen++) {
        int column = gp_syntax_bare_color(r->unseen);
        if (column)
            r->bare_color = (gp_mark){r->lines_seen + 1, column};
        r->unseen += strcspn(r->unseen, "\n");
        r->unseen += *r->unseen == '\n';
    }
    if (gp_yaml_is_empty(item))
        return r->bare_color.line >= r->line_before;
    return brackets && r->bare_color.line >= item->mark.line && r->bare_color.line < end.line;
}

/* Reads the item that starts at the current event, inside `depth` lists and maps. */
static bool read_item(reader *r, int depth, gp_yaml *item) {
    *item = (gp_yaml){.mark = here(r), .text = ""};
    if (r->event.type == YAML_ALIAS_EVENT)
        return read_alias(r, depth, item);
    /* The events of scalars, lists and maps all begin with an anchor and a tag. */
    const yaml_char_t *anchor_name = r->event.data.scalar.anchor;
    if (r->event.data.scalar.tag)
        return gp_parse_error(r->parse, item->mark,
                              "a ! starts a YAML tag, which graphs do not use; remove it, or put "
                              "the value in quotes");
    const char *name = anchor_name ? copy_text(r, anchor_name) : NULL;
    size_t bytes_before = r->bytes;
    int deepest_before = r->deepest;
    r->bytes += 2;
    r->deepest = depth;
    bool brackets = r->event.type == YAML_SEQUENCE_START_EVENT && !r->place &&
                    r->event.data.sequence_start.style == YAML_FLOW_SEQUENCE_STYLE;
    if (!(r->event.type == YAML_SCALAR_EVENT ? read_scalar(r, item)
                                             : read_collection(r, depth + 1, item)))
        return false;
    item->lost_color = has_lost_color(r, item, brackets);
    int height = r->deepest - depth;
    if (deepest_before > r->deepest)
        r->deepest = deepest_before;
    return !anchor_name ||
           (name && add_anchor(r, (anchor){name, *item, r->bytes - bytes_before, height}));
}

/* Empty documents, which a stray "---" makes, are passed over. */
static bool read_stream(reader *r, gp_yaml *root) {
    *root = (gp_yaml){.kind = GP_YAML_TEXT, .mark = here(r), .text = "", .plain = true};
    if (!advance(r))
        return false;
    while (advance(r)) {
        if (r->event.type == YAML_STREAM_END_EVENT)
            return true;
        gp_mark start = here(r);
        gp_yaml document;
        if (!advance(r) || !read_item(r, 0, &document) || !advance(r))
            return false;
        if (gp_yaml_is_empty(&document))
            continue;
        if (!gp_yaml_is_empty(root))
            return gp_parse_error(r->parse, start,
                                  "a second YAML document starts here, and a file holds one "
                                  "graph; remove the '---'");
        *root = document;
    }
    return false;
}

bool gp_tree_read(gp_parse *parse, const char *bytes, size_t length, const gp_mark *place,
                  gp_yaml *root) {
    gp_graph_text text = {0};
    if (!gp_graph_text_prepare(parse, bytes, length, place, &text))
        return false;
    reader r = {.parse = parse, .outline = text.outline, .place = place, .section = ""};
    r.unseen = text.outline;
    if (!yaml_parser_initialize(&r.parser))
        return gp_parse_got(parse, NULL);
    yaml_parser_set_input_string(&r.parser, text.bytes, text.length);
    bool ok = read_stream(&r, root);
    yaml_event_delete(&r.event);
    yaml_parser_delete(&r.parser);
    return ok;
}

gp_yaml gp_yaml_broken(const gp_yaml *item) {
    return (gp_yaml){.kind = GP_YAML_BROKEN, .mark = item->mark, .text = ""};
}

static int by_key(const void *key, const void *entry) {
    return strcmp(key, ((const gp_entry *)entry)->key.text);
}

const gp_entry *gp_yaml_find(const gp_yaml *map, const char *key) {
    return map->count ? bsearch(key, map->entries, map->count, sizeof *map->entries, by_key) : NULL;
}

bool gp_yaml_is_empty(const gp_yaml *item) {
    return item->kind == GP_YAML_TEXT && item->plain && !*item->text;
}

bool gp_yaml_is_null(const gp_yaml *item) {
    return item->kind == GP_YAML_TEXT && item->plain &&
           (!*item->text || !strcmp(item->text, "~") || !strcasecmp(item->text, "null"));
}

int gp_entry_compare(const void *first, const void *second) {
    const gp_yaml *a = &((const gp_entry *)first)->key, *b = &((const gp_entry *)second)->key;
    int order = strcmp(a->text, b->text);
    if (order)
        return order;
    return a->mark.line != b->mark.line ? a->mark.line - b->mark.line
                                        : a->mark.column - b->mark.column;
}

bool gp_yaml_error(gp_parse *parse, const gp_yaml *item, const char *format, ...) {
    if (item->kind == GP_YAML_BROKEN)
        return false;
    char text[1536];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    if (!item->origin)
        return gp_parse_error(parse, item->mark, "%s", text);
    return gp_parse_error(parse, item->mark, "%s (from $%s)", text, gp_shown(item->origin).text);
}
