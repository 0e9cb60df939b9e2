/* The running order: depth first from the nodes that write, so that a branch is finished before the
 * next begins. Of a node's inputs the one with the longest chain behind it goes first, since the
 * others would wait in memory meanwhile. Ties go by id, never by place in the file. */
#include "engine/graph/draft.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_NAMED_IN_CYCLE = 12 };

typedef enum { UNSEEN, OPEN, DONE } visit_state;

typedef struct {
    visit_state state;
    int *inputs; /* in the order of visiting */
    int next;    /* of those */
    int height;  /* the longest chain of inputs behind it */
} visit;

typedef struct {
    gp_parse *parse;
    gp_drafts *drafts;
    visit *visits;
    int *path, path_length; /* the open nodes, each read by the one before */
    int *order, order_length;
} graph_walk;

static void report_cycle(graph_walk *w, int first) {
    const gp_draft *at = w->drafts->at;
    int start = w->path_length - 1;
    while (w->path[start] != first)
        start--;
    gp_text chain = {0};
    for (int i = start + 1; i < w->path_length && i < start + MAX_NAMED_IN_CYCLE; i++)
        gp_text_printf(&chain, "%s, which reads ", gp_shown(at[w->path[i]].node.id).text);
    if (w->path_length > start + MAX_NAMED_IN_CYCLE)
        gp_text_puts(&chain, "... ");
    gp_phrase id = gp_shown(at[first].node.id);
    w->parse->subject = at[first].node.id;
    gp_parse_error(w->parse, at[first].node.mark,
                   "a cycle: %s reads %s%s; a node cannot depend on its own output", id.text,
                   gp_text_string(&chain), chain.length ? id.text : "itself");
    w->parse->subject = NULL;
    gp_text_free(&chain);
}

static void open_node(graph_walk *w, int node) {
    w->visits[node].state = OPEN;
    w->visits[node].next = 0;
    w->path[w->path_length++] = node;
}

static void close_node(graph_walk *w, int node) {
    visit *v = &w->visits[node];
    for (int i = 0; i < v->next; i++)
        if (w->visits[v->inputs[i]].height >= v->height)
            v->height = w->visits[v->inputs[i]].height + 1;
    v->state = DONE;
    w->path_length--;
    w->order[w->order_length++] = node;
}

/* With a stack of its own, as a chain may be thousands of nodes long. */
static void walk_from(graph_walk *w, int root) {
    if (w->visits[root].state == UNSEEN)
        open_node(w, root);
    while (w->path_length) {
        int node = w->path[w->path_length - 1];
        visit *v = &w->visits[node];
        if (v->next == w->drafts->at[node].node.input_count) {
            close_node(w, node);
            continue;
        }
        int input = v->inputs[v->next++];
        if (w->visits[input].state == UNSEEN)
            open_node(w, input);
        else if (w->visits[input].state == OPEN)
            report_cycle(w, input);
    }
}

static void walk_the_rest(graph_walk *w) {
    for (int i = 0; i < w->drafts->count; i++)
        walk_from(w, i);
}

static int tallest_first(const void *first, const void *second, void *context) {
    const visit *visits = context;
    int a = *(const int *)first, b = *(const int *)second;
    return visits[a].height != visits[b].height ? visits[b].height - visits[a].height : a - b;
}

static void restart_by_height(graph_walk *w) {
    for (int i = 0; i < w->drafts->count; i++) {
        qsort_r(w->visits[i].inputs, w->drafts->at[i].node.input_count, sizeof(int), tallest_first,
                w->visits);
        w->visits[i].state = UNSEEN;
    }
    w->order_length = 0;
}

static bool begin(graph_walk *w) {
    int count = w->drafts->count;
    w->visits = GP_SCRATCH(w->parse, visit, count);
    w->path = GP_SCRATCH(w->parse, int, count);
    w->order = GP_SCRATCH(w->parse, int, count);
    if (!w->visits || !w->path || !w->order)
        return false;
    for (int i = 0; i < count; i++) {
        const gp_node *node = &w->drafts->at[i].node;
        w->visits[i].inputs =
            gp_parse_got(w->parse, gp_region_copy(&w->parse->scratch, node->inputs,
                                                  node->input_count * sizeof(int)));
        if (!w->visits[i].inputs)
            return false;
    }
    return true;
}

static void check_kept(graph_walk *w, const char *id, bool without_saves) {
    int node = gp_drafts_find(w->drafts, id);
    if (node < 0) {
        gp_guess guess = gp_drafts_guess(w->parse, w->drafts, id);
        gp_parse_error(w->parse, GP_NOWHERE, "there is no node '%s' to %s%s", gp_shown(id).text,
                       without_saves ? "return" : "dump", gp_guess_phrase(&guess).text);
        return;
    }
    const gp_node_type *type = w->drafts->at[node].node.type;
    if (without_saves && type && type->role == GP_NODE_SAVES)
        gp_parse_error(w->parse, GP_NOWHERE,
                       "'%s' is a %s node, which has no output; ask for the node that it writes",
                       gp_shown(id).text, type->name);
}

const int *gp_drafts_order(gp_parse *parse, gp_drafts *drafts, const gp_graph_options *options) {
    graph_walk w = {.parse = parse, .drafts = drafts};
    if (!begin(&w))
        return NULL;
    walk_the_rest(&w); /* finds the cycles and the heights */
    for (int i = 0; i < options->keep_count; i++)
        check_kept(&w, options->keep[i], options->without_saves);
    if (parse->error_count || parse->out_of_memory)
        return NULL;

    restart_by_height(&w);
    for (int i = 0; !options->without_saves && i < drafts->count; i++)
        if (drafts->at[i].node.type->role == GP_NODE_SAVES)
            walk_from(&w, i);
    for (int i = 0; i < options->keep_count; i++)
        walk_from(&w, gp_drafts_find(drafts, options->keep[i]));
    for (int i = 0; i < w.order_length; i++)
        drafts->at[w.order[i]].node.used = true;
    walk_the_rest(&w);
    return w.order;
}
