#include "engine/graph/settings.h"

#include "engine/base/json.h"

#include "engine/base/words.h"
#include "engine/graph/syntax.h"

#include <stdlib.h>
#include <string.h>

typedef enum { UNFILLED, FILLING, FILLED } fill_state;

typedef struct {
    gp_yaml key, value;
    fill_state state; /* a default may mention other parameters */
    bool assigned, mentioned;
} setting;

struct gp_settings {
    gp_parse *parse;
    setting *at; /* sorted by name */
    int count;
    bool unreadable; /* `params` is faulty, so no name can be called unknown */
    bool from_program;
    int nesting;
    size_t bytes;
};

typedef struct {
    const char *text;
    size_t length;
} span;

static int by_name(const void *wanted, const void *candidate) {
    const span *name = wanted;
    const char *key = ((const setting *)candidate)->key.text;
    int order = strncmp(name->text, key, name->length);
    return order ? order : -(key[name->length] != '\0');
}

static setting *find(const gp_settings *s, span name) {
    return s->count ? bsearch(&name, s->at, s->count, sizeof *s->at, by_name) : NULL;
}

bool gp_settings_has(const gp_settings *settings, const char *name) {
    return find(settings, (span){name, strlen(name)});
}

static gp_guess guess_name(const gp_settings *s, span name) {
    gp_parse *parse = s->parse;
    const char *word = gp_parse_got(parse, gp_region_text(&parse->scratch, name.text, name.length));
    gp_guess guess = {.word = word ? word : ""};
    for (int i = 0; i < s->count && parse->error_count < GP_GRAPH_MAX_GUESSES; i++)
        gp_guess_offer(&guess, s->at[i].key.text);
    return guess;
}

static bool spend(gp_settings *s, const gp_yaml *item, size_t bytes) {
    if (s->bytes > GP_GRAPH_MAX_EXPANDED_BYTES)
        return false;
    s->bytes += bytes;
    return s->bytes <= GP_GRAPH_MAX_EXPANDED_BYTES ||
           gp_yaml_error(s->parse, item, "parameters expand the graph to more than %d MiB",
                         GP_GRAPH_MAX_EXPANDED_BYTES >> 20);
}

static bool own_entries(gp_settings *s, gp_yaml *item) {
    if (item->count)
        item->entries = gp_parse_got(s->parse, gp_region_copy(&s->parse->scratch, item->entries,
                                                              item->count * sizeof *item->entries));
    return !item->count || item->entries;
}

/* A parameter's value, as if it were written at `use`. */
static gp_yaml transplant(gp_settings *s, const gp_yaml *value, const gp_yaml *use,
                          const char *name, int depth) {
    gp_yaml copy = *value;
    copy.mark = use->mark;
    copy.origin = name;
    if (depth > GP_GRAPH_MAX_DEPTH) {
        gp_yaml_error(s->parse, use, "parameters nest more than %d deep", GP_GRAPH_MAX_DEPTH);
        return gp_yaml_broken(use);
    }
    if (!spend(s, use, 2 + strlen(value->text)) || !own_entries(s, &copy))
        return gp_yaml_broken(use);
    for (int i = 0; i < copy.count; i++) {
        gp_entry *entry = &copy.entries[i];
        if (copy.kind == GP_YAML_MAP)
            entry->key = transplant(s, &entry->key, use, name, depth);
        entry->value = transplant(s, &entry->value, use, name, depth + 1);
    }
    return copy;
}

static void fill_default(gp_settings *s, setting *p) {
    const char *subject = s->parse->subject;
    s->parse->subject = NULL;
    p->state = FILLING;
    s->nesting++;
    p->value = gp_settings_fill(s, &p->value, false);
    s->nesting--;
    p->state = FILLED;
    s->parse->subject = subject;
}

/* The parameter that `item` mentions, with its final value; NULL if there is none to use. */
static const setting *look_up(gp_settings *s, const gp_yaml *item, span name) {
    setting *p = find(s, name);
    if (!p) {
        gp_guess guess = guess_name(s, name);
        if (!s->unreadable)
            gp_yaml_error(s->parse, item, "unknown graph parameter '$%s'%s",
                          gp_shown(guess.word).text,
                          guess.best ? gp_guess_phrase(&guess).text
                                     : "; add it under 'params', or write $$ for a dollar sign");
        return NULL;
    }
    p->mentioned = true;
    if (p->state == FILLING || (p->state == UNFILLED && s->nesting == GP_GRAPH_MAX_DEPTH)) {
        gp_yaml_error(s->parse, item, "the default of '%s' depends on %s",
                      gp_shown(p->key.text).text,
                      p->state == FILLING ? "itself" : "too long a chain of others");
        return NULL;
    }
    if (p->state == UNFILLED)
        fill_default(s, p);
    return p->value.kind == GP_YAML_BROKEN ? NULL : p;
}

/* If $name or ${name} starts at `at`, returns what follows it. */
static const char *scan_mention(const char *at, span *name) {
    if (*at != '$')
        return NULL;
    bool braced = at[1] == '{';
    name->text = at + 1 + braced;
    name->length = gp_name_length(name->text);
    const char *end = name->text + name->length;
    return name->length && (!braced || *end == '}') ? end + braced : NULL;
}

/* `quote` is that which is open in an expression, or 0. */
static bool add_value(gp_settings *s, const gp_yaml *item, const setting *p, bool expression,
                      char quote, gp_text *out) {
    if (p->value.kind != GP_YAML_TEXT)
        return gp_yaml_error(s->parse, item,
                             "$%s is a list or a map, so it cannot be part of a text",
                             gp_shown(p->key.text).text);
    if (!spend(s, item, strlen(p->value.text)))
        return false;
    if (!expression || quote) {
        for (const char *at = p->value.text; *at; at++)
            gp_text_add(out, (char[]){*at, *at}, *at == quote ? 2 : 1);
        return true;
    }
    double number = 0;
    const char *rest = gp_number_scan(p->value.text, &number);
    if (!rest || *rest)
        return gp_yaml_error(
            s->parse, item,
            "in an expression $%s must be a number, such as 1.5, not '%s'; over a "
            "table, put it in single quotes for text, or in backticks for a column",
            gp_shown(p->key.text).text, gp_shown(p->value.text).text);
    gp_text_puts(out, "(");
    gp_json_digits(out, number);
    gp_text_puts(out, ")");
    return true;
}

static gp_yaml fill_text(gp_settings *s, const gp_yaml *item, bool expression) {
    span name;
    const char *end = scan_mention(item->text, &name);
    if (end && !*end && !expression) {
        const setting *p = look_up(s, item, name);
        return p ? transplant(s, &p->value, item, p->key.text, 0) : gp_yaml_broken(item);
    }
    gp_yaml filled = *item;
    gp_text out = {0};
    bool ok = true;
    char quote = 0;
    for (const char *at = item->text; *at; at = end) {
        end = scan_mention(at, &name);
        if (end) {
            const setting *p = look_up(s, item, name);
            ok &= p && add_value(s, item, p, expression, quote, &out);
            if (p && at == item->text && *end == '/' && !*p->value.text && !expression)
                ok = gp_yaml_error(s->parse, item,
                                   "$%s is empty, so '%s' would start at the root folder; write . "
                                   "for the working directory",
                                   gp_shown(p->key.text).text, gp_shown(item->text).text);
            filled.origin = p && !expression ? p->key.text : NULL;
            continue;
        }
        if (at[0] == '$' && at[1] == '{')
            ok = gp_yaml_error(
                s->parse, item,
                "'${' must be followed by a name and '}'; write $$ for a dollar sign");
        if (expression && (quote ? *at == quote : *at == '\'' || *at == '`'))
            quote ^= *at;
        gp_text_add(&out, at, 1);
        end = at + 1 + (at[0] == '$' && at[1] == '$');
    }
    filled.text = gp_parse_take(s->parse, &s->parse->scratch, &out);
    return ok && filled.text ? filled : gp_yaml_broken(item);
}

gp_yaml gp_settings_fill(gp_settings *settings, const gp_yaml *item, bool expression) {
    if (strchr(item->text, '$') && item->kind == GP_YAML_TEXT)
        return fill_text(settings, item, expression);
    gp_yaml copy = *item;
    if (!own_entries(settings, &copy))
        return gp_yaml_broken(item);
    for (int i = 0; i < copy.count; i++)
        copy.entries[i].value = gp_settings_fill(settings, &item->entries[i].value, expression);
    return copy;
}

static const char *where_assigned(const gp_settings *s) {
    return s->from_program ? "" : " on the command line";
}

static void report_unknown(gp_settings *s, span name) {
    gp_guess guess = guess_name(s, name);
    gp_text advice = {0};
    if (guess.best) {
        gp_text_puts(&advice, gp_guess_phrase(&guess).text);
        setting *meant = find(s, (span){guess.best, strlen(guess.best)});
        if (meant && gp_yaml_is_null(&meant->value))
            meant->value = gp_yaml_broken(&meant->value);
    } else {
        gp_text_puts(&advice, s->count ? "; the graph has " : "; the graph has no 'params'");
        for (int i = 0; i < s->count; i++)
            gp_text_list_item(&advice, gp_shown(s->at[i].key.text).text, i, s->count, "and");
    }
    gp_parse_error(s->parse, GP_NOWHERE, "unknown parameter '%s'%s%s", gp_shown(guess.word).text,
                   where_assigned(s), gp_text_string(&advice));
    gp_text_free(&advice);
}

/* A value after = is taken literally, unless both it and the default look like a list or a map. */
static void assign(gp_settings *s, const char *assignment) {
    span name = {assignment, strcspn(assignment, s->from_program ? "=:" : "=")};
    setting *p = find(s, name);
    if (!assignment[name.length] || !name.length) {
        gp_parse_error(s->parse, GP_NOWHERE, "expected name=value%s, not '%s'", where_assigned(s),
                       gp_shown(assignment).text);
    } else if (!p) {
        if (!s->unreadable)
            report_unknown(s, name);
    } else if (p->assigned) {
        gp_parse_error(s->parse, GP_NOWHERE, "'%s' is given twice%s", gp_shown(p->key.text).text,
                       where_assigned(s));
    } else {
        const char *text = assignment + name.length + 1;
        bool structured =
            text[-1] == ':' || ((p->value.kind == GP_YAML_LIST || p->value.kind == GP_YAML_MAP) &&
                                (*text == '[' || *text == '{'));
        p->value = (gp_yaml){.kind = GP_YAML_TEXT, .text = text};
        p->assigned = true;
        p->state = FILLED;
        s->parse->subject = assignment;
        if (structured && !gp_tree_read(s->parse, text, strlen(text), &GP_NOWHERE, &p->value))
            p->value = gp_yaml_broken(&p->key);
        s->parse->subject = NULL;
    }
}

static bool declare(gp_settings *s, const gp_yaml *params) {
    if (!params || gp_yaml_is_null(params))
        return true;
    if (params->kind != GP_YAML_MAP) {
        gp_yaml_error(s->parse, params,
                      "'params' must be a map from names to defaults, with lines such as "
                      "'sigma: 2'");
        s->unreadable = true;
        return true;
    }
    s->at = GP_SCRATCH(s->parse, setting, params->count);
    for (int i = 0; s->at && i < params->count; i++) {
        const gp_entry *entry = &params->entries[i];
        setting *p = &s->at[s->count++];
        *p = (setting){.key = entry->key, .value = entry->value};
        if (gp_is_name(p->key.text))
            continue;
        gp_yaml_error(s->parse, &p->key,
                      "'%s' cannot name a parameter: use letters, digits and _, and no digit first",
                      gp_shown(p->key.text).text);
        p->value = gp_yaml_broken(&p->value);
        s->unreadable = true;
    }
    return s->at;
}

gp_settings *gp_settings_read(gp_parse *parse, const gp_yaml *params,
                              const gp_graph_options *options) {
    gp_settings *s = GP_SCRATCH(parse, gp_settings, 1);
    if (!s)
        return NULL;
    s->parse = parse;
    s->from_program = options->from_program;
    if (!declare(s, params))
        return NULL;
    for (int i = 0; i < options->assignment_count; i++)
        assign(s, options->assignments[i]);
    for (int i = 0; i < s->count; i++) {
        setting *p = &s->at[i];
        if (!gp_yaml_is_null(&p->value))
            continue;
        gp_phrase name = gp_shown(p->key.text);
        if (p->value.lost_color)
            gp_yaml_error(parse, &p->key, "'%s' has no default: %s", name.text,
                          GP_SYNTAX_BARE_COLOR);
        else
            gp_yaml_error(parse, &p->key, "'%s' has no default; add %s=VALUE to the %s", name.text,
                          name.text, s->from_program ? "parameters" : "command line");
        p->value = gp_yaml_broken(&p->value);
    }
    for (int i = 0; i < s->count; i++)
        if (s->at[i].state == UNFILLED)
            fill_default(s, &s->at[i]);
    return s;
}

static void write_item(gp_text *out, const gp_yaml *item) {
    bool map = item->kind == GP_YAML_MAP;
    if (!map && item->kind != GP_YAML_LIST) {
        gp_text_puts(out, item->text);
        return;
    }
    gp_text_puts(out, map ? "{" : "[");
    for (int i = 0; i < item->count; i++) {
        gp_text_puts(out, i ? ", " : "");
        if (map)
            gp_text_printf(out, "%s: ", item->entries[i].key.text);
        write_item(out, &item->entries[i].value);
    }
    gp_text_puts(out, map ? "}" : "]");
}

void gp_settings_publish(const gp_settings *settings, gp_graph *graph) {
    gp_parse *parse = settings->parse;
    gp_setting *list = GP_LASTING(parse, gp_setting, settings->count);
    for (int i = 0; list && i < settings->count; i++) {
        const setting *p = &settings->at[i];
        gp_text value = {0};
        write_item(&value, &p->value);
        list[i].value = gp_parse_take(parse, parse->lasting, &value);
        list[i].name = gp_parse_keep(parse, p->key.text);
        if (p->assigned && !p->mentioned)
            gp_parse_warning(parse, p->key.mark, "setting '%s' has no effect: nothing uses $%s",
                             p->key.text, p->key.text);
    }
    graph->settings = list;
    graph->setting_count = settings->count;
}
