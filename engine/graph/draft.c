#include "engine/graph/draft.h"

#include "engine/graph/types.h"
#include "engine/graph/values.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_ID_LENGTH = 200 }; /* ids become file names and column names */

typedef struct {
    gp_parse *parse;
    gp_settings *settings;
    const gp_node_type *const *types;
    gp_drafts *drafts;
    int *last_reader; /* by node: 1 + the last node seen to read it */
} drafter;

static int by_id(const void *id, const void *draft) {
    return strcmp(id, ((const gp_draft *)draft)->node.id);
}

int gp_drafts_find(const gp_drafts *drafts, const char *id) {
    const gp_draft *found = bsearch(id, drafts->at, drafts->count, sizeof *drafts->at, by_id);
    return found ? (int)(found - drafts->at) : -1;
}

gp_guess gp_drafts_guess(const gp_parse *parse, const gp_drafts *drafts, const char *id) {
    gp_guess guess = {.word = id};
    for (int i = 0; i < drafts->count && parse->error_count < GP_GRAPH_MAX_GUESSES; i++)
        if (drafts->at[i].node.id != parse->subject)
            gp_guess_offer(&guess, drafts->at[i].node.id);
    return guess;
}

static const gp_node_type *read_type(drafter *d, const gp_entry *node) {
    if (node->value.kind != GP_YAML_MAP) {
        gp_yaml_error(d->parse, &node->value,
                      "a node must be a map, such as {op: NAME, in: ID}, or the same entries on "
                      "indented lines, each with a space after its colon");
        return NULL;
    }
    const gp_entry *op = gp_yaml_find(&node->value, "op");
    if (!op) {
        gp_yaml_error(d->parse, &node->key,
                      "missing 'op', which says what the node does; 'gpipe nodes' lists them all");
        return NULL;
    }
    gp_yaml name = gp_settings_fill(d->settings, &op->value, false);
    gp_error error;
    const gp_node_type *type = gp_type_find(d->types, name.text, &error);
    if (!type)
        gp_yaml_error(d->parse, &name, "%s",
                      *name.text ? error.text : "'op' needs a name; 'gpipe nodes' lists them all");
    return type;
}

/* Returns the position of the parameter that was probably meant, or -1. */
static int report_unknown_param(gp_parse *parse, const gp_node_type *type, const gp_yaml *map,
                                const gp_entry *entry) {
    int count = gp_type_param_count(type);
    gp_guess guess = {.word = entry->key.text};
    for (int i = 0; i < count; i++)
        if (!gp_yaml_find(map, type->params[i].name))
            gp_guess_offer(&guess, type->params[i].name);
    gp_text advice = {0};
    if (guess.best) {
        gp_text_puts(&advice, gp_guess_phrase(&guess).text);
    } else if (gp_yaml_is_empty(&entry->value)) {
        gp_text_puts(&advice, "; if it belongs to the value before it, write a list in brackets "
                              "or a text in quotes");
    } else if (entry->value.kind == GP_YAML_MAP && gp_yaml_find(&entry->value, "op")) {
        gp_text_puts(&advice, "; if it is a node, indent it like the other nodes");
    } else {
        gp_text_printf(&advice, "; %s takes ", type->name);
        for (int i = 0; i < count; i++)
            gp_text_list_item(&advice, type->params[i].name, i, count, "and");
    }
    gp_yaml_error(parse, &entry->key, "unknown parameter '%s'%s", gp_shown(entry->key.text).text,
                  gp_text_string(&advice));
    gp_text_free(&advice);
    return gp_type_param_index(type, guess.best);
}

static bool holds_expressions(const gp_param *param) {
    return param->kind == GP_PARAM_EXPR || param->kind == GP_PARAM_FORMULA ||
           param->kind == GP_PARAM_FORMULAS;
}

/* `entry` is NULL where the file leaves the parameter out. */
static bool read_param(drafter *d, gp_draft *draft, int index, const gp_entry *entry) {
    const gp_param *param = &draft->node.type->params[index];
    gp_yaml *value = &draft->values[index];
    const char *own = param->own_fallback ? param->own_fallback(draft->params, param->name) : NULL;
    const char *fallback = own ? own : param->fallback;
    if (entry)
        *value = gp_settings_fill(d->settings, &entry->value, holds_expressions(param));
    else if (fallback &&
             !gp_tree_read(d->parse, fallback, strlen(fallback), &draft->node.mark, value))
        return false;
    else if (!fallback)
        return param->optional || gp_parse_error(d->parse, draft->node.mark, "missing '%s': %s",
                                                 param->name, param->help);
    return gp_value_read(d->parse, param, value, (char *)draft->params + param->offset);
}

static void check_rules(gp_parse *parse, const gp_node *node) {
    gp_error error = {0};
    const char *name = node->type->check ? node->type->check(node->params, &error) : NULL;
    if (!name)
        return;
    int index = gp_type_param_index(node->type, name);
    if (error.status == GP_FAILED)
        gp_parse_got(parse, NULL);
    gp_parse_error(parse, index < 0 ? node->mark : node->param_marks[index], "%s", error.text);
}

static void read_params(drafter *d, gp_draft *draft, const gp_yaml *map) {
    const gp_node_type *type = draft->node.type;
    int count = gp_type_param_count(type);
    gp_mark *marks = GP_LASTING(d->parse, gp_mark, count);
    bool *misspelt = GP_SCRATCH(d->parse, bool, count);
    draft->values = GP_SCRATCH(d->parse, gp_yaml, count);
    draft->node.params = draft->params = GP_LASTING(d->parse, char, type->params_size);
    draft->node.param_marks = marks;
    if (!marks || !misspelt || !draft->values || !draft->params)
        return;
    bool sound = true;
    for (int i = 0; i < map->count; i++) {
        const char *key = map->entries[i].key.text;
        if (!strcmp(key, "op") || gp_type_param_index(type, key) >= 0)
            continue;
        int meant = report_unknown_param(d->parse, type, map, &map->entries[i]);
        if (meant >= 0)
            misspelt[meant] = true;
        sound = false;
    }
    for (int i = 0; i < count; i++) {
        const gp_entry *entry = gp_yaml_find(map, type->params[i].name);
        marks[i] = entry ? entry->key.mark : draft->node.mark;
        gp_value_set_absent(&type->params[i], (char *)draft->params + type->params[i].offset);
        if (!misspelt[i])
            sound &= read_param(d, draft, i, entry);
    }
    if (sound)
        check_rules(d->parse, &draft->node);
}

static const char *advice_on_id(const char *id) {
    const char *point = strchr(id, '.');
    if (strchr(id, ','))
        return "; a list needs brackets, as in [a, b]";
    if (point && point[1])
        return "; an input is the id of a node, not a file";
    for (; *id; id++)
        if ((unsigned char)*id > 0x7F)
            return "; an id has only ASCII letters, digits and _";
    return "";
}

static void report_unknown_input(drafter *d, const gp_yaml *value, const char *id) {
    gp_phrase shown = gp_shown(id);
    if (gp_settings_has(d->settings, id)) {
        gp_yaml_error(d->parse, value, "there is no node '%s'; for the parameter, write $%s",
                      shown.text, shown.text);
        return;
    }
    const char *advice = advice_on_id(id);
    gp_guess guess = gp_drafts_guess(d->parse, d->drafts, id);
    gp_yaml_error(d->parse, value, "there is no node '%s'%s", shown.text,
                  *advice ? advice : gp_guess_phrase(&guess).text);
}

static void connect_port(drafter *d, int reader, const gp_yaml *value, gp_port *port) {
    gp_draft *draft = &d->drafts->at[reader];
    port->node = gp_drafts_find(d->drafts, port->id);
    if (port->node < 0) {
        report_unknown_input(d, value, port->id);
        return;
    }
    if (d->last_reader[port->node] == reader + 1)
        return;
    d->last_reader[port->node] = reader + 1;
    const gp_node_type *type = d->drafts->at[port->node].node.type;
    if (type && type->role == GP_NODE_SAVES)
        gp_yaml_error(d->parse, value,
                      "'%s' is a %s node, which has no output; read the node that it writes",
                      gp_shown(port->id).text, type->name);
    else
        draft->inputs[draft->node.input_count++] = port->node;
}

static void connect_inputs(drafter *d, int reader) {
    gp_draft *draft = &d->drafts->at[reader];
    const gp_param *params = draft->node.type->params;
    int port_count = 0;
    for (const gp_param *p = params; p->name; p++)
        port_count += gp_param_ports(p, draft->params).count;
    draft->node.inputs = draft->inputs = GP_LASTING(d->parse, int, port_count);
    for (const gp_param *p = params; draft->inputs && p->name; p++) {
        gp_ports ports = gp_param_ports(p, draft->params);
        for (int i = 0; i < ports.count; i++)
            connect_port(d, reader, &draft->values[p - params], &ports.at[i]);
    }
}

static void read_node(drafter *d, const gp_entry *entry, gp_draft *draft) {
    draft->node.id = gp_parse_keep(d->parse, entry->key.text);
    draft->node.mark = entry->key.mark;
    d->parse->subject = NULL;
    if (!gp_is_name(entry->key.text) || strlen(entry->key.text) > MAX_ID_LENGTH)
        gp_yaml_error(d->parse, &entry->key,
                      "'%s' cannot be the id of a node: use up to %d letters (a to z), digits and "
                      "_, and no digit first",
                      gp_shown(entry->key.text).text, MAX_ID_LENGTH);
    d->parse->subject = draft->node.id;
    draft->node.type = read_type(d, entry);
    if (draft->node.type)
        read_params(d, draft, &entry->value);
}

/* If the indentation is wrong, one message about that says more than one for each node. */
static bool check_layout(gp_parse *parse, const gp_yaml *nodes) {
    if (nodes->kind != GP_YAML_MAP || !nodes->count)
        return gp_yaml_error(parse, nodes,
                             "'nodes' must be a map from ids to nodes, with indented lines such as "
                             "'ID: {op: NAME, ...}'%s",
                             nodes->kind == GP_YAML_LIST ? " and no dashes" : "");
    const gp_entry *op = gp_yaml_find(nodes, "op");
    if (op && op->value.kind == GP_YAML_TEXT)
        return gp_yaml_error(
            parse, &op->key,
            "'op' belongs inside a node; indent a node's entries more than its id");
    return true;
}

bool gp_drafts_read(gp_parse *parse, gp_settings *settings, const gp_node_type *const *types,
                    const gp_yaml *nodes, gp_drafts *drafts) {
    if (!check_layout(parse, nodes))
        return false;
    drafter d = {parse, settings, types, drafts, GP_SCRATCH(parse, int, nodes->count)};
    *drafts = (gp_drafts){GP_SCRATCH(parse, gp_draft, nodes->count), nodes->count};
    if (!drafts->at || !d.last_reader)
        return false;
    for (int i = 0; i < drafts->count && !parse->out_of_memory; i++)
        read_node(&d, &nodes->entries[i], &drafts->at[i]);
    for (int i = 0; i < drafts->count && !parse->out_of_memory; i++) {
        parse->subject = drafts->at[i].node.id;
        if (drafts->at[i].node.type)
            connect_inputs(&d, i);
    }
    parse->subject = NULL;
    return !parse->out_of_memory;
}
