#include "engine/plan/rules.h"

static const char *reach_fault(const gp_step_spec *spec, int input, gp_axis axis) {
    const gp_reach *reach = gp_operand_reach(&spec->in[input], axis);
    int32_t in_size = spec->in[input].value->image.shape.size[axis];
    bool has_window = reach->before || reach->after;
    bool takes_all = reach->all || (axis == GP_Z && spec->per_volume);
    if (reach->before < 0 || reach->after < 0)
        return "has a negative window";
    if (has_window && (axis == GP_C || takes_all))
        return "has a window along C, or along an axis that it takes whole";
    if (axis == GP_T && reach->all)
        return "takes all of T at once";
    if (reach->shift && !reach->stride)
        return "has a shift without a stride";
    if (spec->reduce && input == 0) {
        bool reduced = spec->reduce >> axis & 1U;
        bool fits = spec->out.shape.size[axis] == (reduced ? 1 : in_size);
        return fits && gp_reach_is_default(reach) ? NULL
                                                  : "does not fit the planes that it reduces";
    }
    bool by_default_rule = !takes_all && !reach->stride && !reach->list;
    if (by_default_rule && in_size != 1 && in_size != spec->out.shape.size[axis])
        return "has an input of another size, and no reach for it";
    return NULL;
}

const char *gp_step_fault(const gp_step_spec *spec) {
    if (!spec->op == !spec->host)
        return "has no operation, or two";
    if (spec->inputs < 1 || spec->inputs > GP_MAX_INPUTS)
        return "has no inputs, or too many";
    if ((spec->host != NULL) + (spec->table != NULL) + (spec->reduce != 0) > 1)
        return "is more than one of a host step, a table and a reduction";
    if (spec->host && (spec->finding || spec->in_place))
        return "runs on the host, and has a finding or works in place";
    if (spec->state_bytes && (spec->host || spec->op->scratch_bytes || !spec->op->whole[0]))
        return "has state, and is on the host, has scratch or works by rows";
    if (spec->reduce && (spec->per_volume || spec->reduce >> GP_Y))
        return "reduces volumes, rows or columns";
    for (int input = 0; input < spec->inputs; input++) {
        if (spec->in[input].value->image.kind == GP_KIND_TABLE)
            return "reads a table";
        for (gp_axis axis = GP_T; axis <= GP_C; axis++) {
            const char *fault = reach_fault(spec, input, axis);
            if (fault)
                return fault;
        }
    }
    return NULL;
}
