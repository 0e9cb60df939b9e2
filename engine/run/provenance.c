#include "engine/run/provenance.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_WHOLE_BYTES = 8 << 10 };

/* After its heading, the resolved graph has an indented line for each used node, in order. */
static void add_ancestors(const gp_graph *graph, int node, gp_text *out) {
    bool *needed = calloc((size_t)node + 1, sizeof *needed);
    out->failed |= !needed;
    if (!needed)
        return;
    needed[node] = true;
    for (int n = node; n >= 0; n--)
        for (int i = 0; needed[n] && i < graph->nodes[n].input_count; i++)
            needed[graph->nodes[n].inputs[i]] = true;
    const char *line = strstr(graph->resolved, "\n ") + 1;
    gp_text_add(out, graph->resolved, (size_t)(line - graph->resolved));
    for (int n = 0; n <= node; n++) {
        const char *next = strchr(line, '\n') + 1;
        if (needed[n])
            gp_text_add(out, line, (size_t)(next - line));
        line = next;
    }
    free(needed);
}

const char *gp_provenance_of(const gp_graph *graph, int node, gp_region *region) {
    gp_text text = {0};
    gp_text_puts(&text, "gpipe " GP_VERSION "\n");
    if (strnlen(graph->resolved, MOST_WHOLE_BYTES) < MOST_WHOLE_BYTES)
        gp_text_puts(&text, graph->resolved);
    else
        add_ancestors(graph, node, &text);
    const char *kept = text.failed ? NULL : gp_region_text(region, text.data, text.length);
    gp_text_free(&text);
    return kept;
}
