/* A registry for the graph suites: `load`, `save`, and a `probe` with every kind of parameter. */
#ifndef GP_TESTS_GRAPH_FIXTURE_H
#define GP_TESTS_GRAPH_FIXTURE_H

#include "engine/graph/graph.h"
#include "tests/support/harness.h"

typedef struct {
    gp_port in;
    gp_ports also;
    int64_t count;
    double level;
    bool invert;
    gp_numbers ranges;
    gp_colors colors;
    int border, big;
    const char *note, *path;
    gp_texts words;
    gp_extent sigma, radius, box, size;
    gp_numbers range, kernel;
    gp_indices z;
    unsigned over;
    int32_t sizes[GP_AXES];
    struct {
        gp_ports ports;
        const char *text;
    } expr;
} probe_params;

extern const gp_node_type *const fixture_types[];

/* A graph of three nodes, whose third line is "  p: {op: probe, in: raw, ENTRIES}". */
const char *fixture_graph(const char *entries);

/* Parses `text` as g.yaml, with `assignments` parted by ';'. NULL on failure. */
gp_graph *fixture_parse(const char *text, const char *assignments);

/* Asserts that it parses in silence, and that its resolved form resolves to itself. */
gp_graph *fixture_accept(const char *text, const char *assignments);
const char *fixture_resolved(const char *text, const char *assignments);

/* Asserts that it is invalid, with exactly one message, which contains `words`. */
void fixture_refuse(const char *text, const char *assignments, const char *words);

const probe_params *fixture_probe(const gp_graph *graph); /* of the node `p` */

#endif
