#include "nodes/objects.h"

typedef struct {
    gp_port in, table;
    int64_t min_area, max_area;
    enum { BORDER_KEEP, BORDER_DROP } border;
    int renumber; /* in `truths`; -1 for the default */
} filter_params;

static const char *const borders[] = {"keep", "drop", NULL};
static const char *const truths[] = {"true", "false", NULL};

static const gp_param params[] = {
    GP_PARAM_IN(filter_params, "The labels."),
    {.name = "min_area",
     .kind = GP_PARAM_INT,
     .offset = offsetof(filter_params, min_area),
     .optional = true,
     .help = "The fewest pixels or voxels that an object may have."},
    {.name = "max_area",
     .kind = GP_PARAM_INT,
     .offset = offsetof(filter_params, max_area),
     .optional = true,
     .help = "The most pixels or voxels that an object may have."},
    {.name = "border",
     .kind = GP_PARAM_CHOICE,
     .offset = offsetof(filter_params, border),
     .choices = borders,
     .fallback = "keep",
     .help = "What happens to objects that touch the image's edge."},
    {.name = "table",
     .kind = GP_PARAM_INPUT,
     .offset = offsetof(filter_params, table),
     .optional = true,
     .takes_table = true,
     .help = "Only objects that have a row in it stay. Rows are matched as `paint` does."},
    {.name = "renumber",
     .kind = GP_PARAM_CHOICE,
     .offset = offsetof(filter_params, renumber),
     .choices = truths,
     .optional = true,
     .help = "Default: `true` without `table`, and `false` with it."},
    {0},
};

static const char *filter_check(const void *raw, gp_error *error) {
    const filter_params *p = raw;
    if (p->max_area < 0 || p->min_area <= p->max_area)
        return NULL;
    gp_fail(error, GP_INVALID, "'min_area' is above 'max_area', so no object would stay");
    return "min_area";
}

static const gp_value *filter_lower(gp_builder *builder, const void *raw) {
    const filter_params *p = raw;
    const gp_value *labels = gp_input_labels(builder, "in", p->in);
    bool renumbers = p->renumber < 0 ? !p->table.id : p->renumber == 0;
    if (labels && p->table.id)
        labels = gp_lower_lookup(builder, labels, p->table, NULL);
    if (!labels || (!renumbers && p->min_area <= 1 && p->max_area < 0 && p->border == BORDER_KEEP))
        return labels;
    gp_each_object_args args = {.kind = GP_EACH_OBJECT_FILTER,
                                .per_volume = labels->image.per == GP_PER_VOLUME,
                                .keeps_numbers = !renumbers,
                                .drop_border = p->border == BORDER_DROP,
                                .least_area = (uint64_t)GP_MAX(p->min_area, 1),
                                .most_area = p->max_area < 0 ? UINT64_MAX : (uint64_t)p->max_area};
    return gp_lower_each_object(builder, labels, args);
}

const gp_node_type gp_node_filter_objects = {
    .name = "filter_objects",
    .group = GP_GROUP_OBJECTS,
    .summary = "Remove objects by size, by a table, or for touching the edge.",
    .rules = "An object is all the pixels of one label, in a plane or a volume as the labels are "
             "numbered. The limits are inclusive. A volume's edge includes its first and last "
             "slice. `renumber` numbers the objects that stay from 1, in their order.",
    .equivalent = "skimage.segmentation.clear_border, relabel_sequential",
    .example = "{op: filter_objects, in: objects, min_area: 20, border: drop}",
    .params = params,
    .params_size = sizeof(filter_params),
    .check = filter_check,
    .lower = filter_lower,
};
