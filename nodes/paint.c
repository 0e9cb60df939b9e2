#include "nodes/objects.h"

typedef struct {
    gp_port in, table;
    gp_formula value;
} paint_params;

static const gp_param params[] = {
    GP_PARAM_IN(paint_params, "The labels."),
    {.name = "table",
     .kind = GP_PARAM_INPUT,
     .offset = offsetof(paint_params, table),
     .takes_table = true,
     .help = "A table with a `label` column."},
    {.name = "value",
     .kind = GP_PARAM_FORMULA,
     .offset = offsetof(paint_params, value),
     .help = "What an object is painted with."},
    {0},
};

static const gp_value *paint_lower(gp_builder *builder, const void *raw) {
    const paint_params *p = raw;
    const gp_value *labels = gp_input_labels(builder, "in", p->in);
    return labels ? gp_lower_lookup(builder, labels, p->table, &p->value) : NULL;
}

const gp_node_type gp_node_paint = {
    .name = "paint",
    .group = GP_GROUP_OBJECTS,
    .summary = "Fill each object with a value from a table.",
    .rules = "Gives `float32`: 0 on the background, and NaN for an object with no row. Rows are "
             "matched by `label` and the keys of `join`, and two for one object are an error. The "
             "table cannot be [pooled](tables.md#pooling).",
    .equivalent = "skimage.util.map_array",
    .example = "{op: paint, in: objects, table: rows, value: area}",
    .params = params,
    .params_size = sizeof(paint_params),
    .lower = paint_lower,
};
