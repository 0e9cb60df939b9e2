#include "nodes/objects.h"

typedef struct {
    gp_port in;
    int64_t min_area, max_area;
    enum { BORDER_KEEP, BORDER_DROP } border;
} filter_params;

static const char *const borders[] = {"keep", "drop", NULL};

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
    if (!labels)
        return NULL;
    gp_each_object_args args = {.kind = GP_EACH_OBJECT_FILTER,
                                .per_volume = labels->image.per == GP_PER_VOLUME,
                                .drop_border = p->border == BORDER_DROP,
                                .least_area = (uint64_t)GP_MAX(p->min_area, 1),
                                .most_area = p->max_area < 0 ? UINT64_MAX : (uint64_t)p->max_area};
    return gp_lower_each_object(builder, labels, args);
}

const gp_node_type gp_node_filter_objects = {
    .name = "filter_objects",
    .group = GP_GROUP_OBJECTS,
    .summary = "Remove objects by size, or for touching the edge.",
    .rules = "An object is all the pixels of one label, in a plane or a volume as the labels are "
             "numbered. The limits are inclusive. A volume's edge includes its first and last "
             "slice. The objects that stay are renumbered from 1, in their order.",
    .equivalent = "skimage.segmentation.clear_border, relabel_sequential",
    .example = "{op: filter_objects, in: objects, min_area: 20, border: drop}",
    .params = params,
    .params_size = sizeof(filter_params),
    .check = filter_check,
    .lower = filter_lower,
};
