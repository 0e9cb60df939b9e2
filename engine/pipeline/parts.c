#include "engine/pipeline/parts.h"

#include <stdlib.h>

/* Of a node, or of an output. */
typedef struct {
    unsigned depends;
    int level; /* how many tables of its scope must be finished one after another before it */
    int node, output;
} member;

int gp_output_table_node(const gp_program *program, const gp_output *output) {
    bool is_of_step = output->image->kind == GP_KIND_TABLE && output->step >= 0;
    return is_of_step ? program->steps[output->step]->node : GP_NONE;
}

static bool is_table(const gp_program *program, int node) {
    return program->node_values[node]->image.kind == GP_KIND_TABLE;
}

/* What is saved is a data set's own, whatever it depends on. */
static member member_of(const gp_program *program, const gp_scopes *scopes, const member *earlier,
                        int n) {
    const gp_node *node = &program->graph->nodes[n];
    bool saves = node->type->role == GP_NODE_SAVES;
    bool streams_table = saves && program->node_values[n]->index >= 0;
    member own = {saves ? gp_all_wildcards(&scopes->wildcards) : gp_scope_of(scopes, n).depends, 0,
                  n, GP_NONE};
    for (const int *in = node->inputs; in < node->inputs + node->input_count; in++) {
        bool waits =
            is_table(program, *in) && program->node_values[*in]->index >= 0 && !streams_table;
        if (earlier[*in].depends == own.depends)
            own.level = GP_MAX(own.level, earlier[*in].level + waits);
    }
    return own;
}

/* A subset of wildcards has the smaller mask, so its part comes first. */
static int by_part(const void *left, const void *right) {
    const member *a = left, *b = right;
    if (a->depends != b->depends)
        return a->depends < b->depends ? -1 : 1;
    if (a->level != b->level)
        return a->level - b->level;
    return a->node != b->node ? a->node - b->node : a->output - b->output;
}

static bool deal(const member *members, int count, unsigned all, gp_region *region,
                 gp_parts *parts) {
    static int none[1]; /* so that an empty list has an end to point at */
    for (const member *m = members; m < members + count; m++) {
        if (m == members || m->depends != m[-1].depends || m->level != m[-1].level)
            parts->at[parts->count++] =
                (gp_program_part){m->depends == all, m->depends, {none}, {none}};
        gp_program_part *part = &parts->at[parts->count - 1];
        if (m->output == GP_NONE)
            parts->part_of[m->node] = parts->count - 1;
        if (!(m->output == GP_NONE ? gp_int_list_add(&part->nodes, m->node, region)
                                   : gp_int_list_add(&part->outputs, m->output, region)))
            return false;
    }
    return true;
}

static void mark_readings(const gp_program *program, const gp_scopes *scopes, gp_parts *parts) {
    for (int p = 0; p < parts->count; p++) {
        const gp_program_part *part = &parts->at[p];
        for (const int *n = part->nodes.at; n < part->nodes.at + part->nodes.count; n++) {
            const gp_node *node = &program->graph->nodes[*n];
            parts->is_read_later[*n] |= gp_scope_of(scopes, *n).is_gathered;
            for (int i = 0; i < node->input_count; i++)
                parts->is_read_later[node->inputs[i]] |= parts->part_of[node->inputs[i]] != p;
        }
        for (int i = 0; i < part->outputs.count; i++) {
            int node = program->outputs[part->outputs.at[i]].node;
            parts->is_read_later[node] |= parts->part_of[node] != p;
        }
    }
}

bool gp_parts_find(const gp_program *program, const gp_scopes *scopes, gp_region *region,
                   gp_parts *parts) {
    int nodes = program->graph->node_count, most = nodes + program->output_count, count = 0;
    unsigned all = gp_all_wildcards(&scopes->wildcards);
    member *by_node = GP_NEW(region, member, nodes), *members = GP_NEW(region, member, most);
    *parts = (gp_parts){GP_NEW(region, gp_program_part, most), 0, GP_NEW(region, int, nodes),
                        GP_NEW(region, bool, nodes)};
    if (!by_node || !members || !parts->at || !parts->part_of || !parts->is_read_later)
        return false;
    for (int n = 0; n < nodes; n++) {
        parts->part_of[n] = GP_NONE;
        if (program->node_values[n] && gp_scope_of(scopes, n).is_per_data_set)
            members[count++] = by_node[n] = member_of(program, scopes, by_node, n);
    }
    for (int i = 0; i < program->output_count; i++) {
        int n = program->outputs[i].node;
        bool stays = by_node[n].depends == all || program->outputs[i].probe;
        if (gp_scope_of(scopes, n).is_per_data_set)
            members[count++] = stays ? (member){by_node[n].depends, by_node[n].level, n, i}
                                     : (member){all, 0, n, i};
    }
    qsort(members, (size_t)count, sizeof *members, by_part);
    if (!deal(members, count, all, region, parts))
        return false;
    mark_readings(program, scopes, parts);
    return true;
}

void gp_excerpt_signature(const gp_excerpt *excerpt, gp_text *out) {
    for (const gp_output *o = excerpt->outputs; o < excerpt->outputs + excerpt->output_count; o++)
        gp_text_printf(out, "%d %d %d,", o->node, o->step, o->dump);
    for (const gp_excerpt_read *r = excerpt->reads; r < excerpt->reads + excerpt->read_count; r++)
        gp_text_printf(out, "%d %d %d %d;", r->step, r->source, r->width, r->shared);
}

static bool replace_step(gp_program *program, const gp_step *step) {
    gp_step *copy = gp_region_copy(&program->region, step, sizeof *step);
    return (program->steps[step->value.index] = copy) != NULL;
}

static bool read_instead(gp_program *program, const gp_excerpt_read *read) {
    const gp_step *old = program->steps[read->step];
    gp_step step = {GP_STEP_READ, .spec.out = old->spec.out, .node = old->node,
                    .source = read->source, .shared = read->shared};
    if (old->role == GP_STEP_READ)
        step.spec.slab = old->spec.slab;
    step.spec.out.shape.x = read->width;
    step.value = (gp_value){step.spec.out, read->step};
    if (!replace_step(program, &step))
        return false;
    for (int s = read->step + 1; read->width != old->spec.out.shape.x && s < program->step_count;
         s++)
        for (int i = 0; i < program->steps[s]->spec.inputs; i++) {
            if (program->steps[s]->in[i] != read->step)
                continue;
            gp_step reader = *program->steps[s];
            reader.spec.in[i].value = &program->steps[read->step]->value;
            if (!replace_step(program, &reader))
                return false;
        }
    return true;
}

gp_program *gp_program_excerpt(const gp_program *whole, const gp_excerpt *excerpt) {
    gp_program *program = malloc(sizeof *program);
    if (!program)
        return NULL;
    *program = *whole;
    program->region = (gp_region){0};
    program->output_count = excerpt->output_count;
    program->outputs = gp_region_copy(&program->region, excerpt->outputs,
                                      (size_t)excerpt->output_count * sizeof(gp_output));
    program->steps = gp_region_copy(&program->region, whole->steps,
                                    (size_t)whole->step_count * sizeof(gp_step *));
    bool ok = program->outputs && program->steps;
    for (int i = 0; ok && i < excerpt->read_count; i++)
        ok = read_instead(program, &excerpt->reads[i]);
    if (ok)
        return program;
    gp_program_free(program);
    return NULL;
}
