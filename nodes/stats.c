#include "nodes/levels.h"
#include "nodes/objects.h"
#include "nodes/statistics.h"

typedef struct {
    gp_port in;
    gp_per per;
} stats_params;

static const gp_param params[] = {
    GP_PARAM_IN(stats_params, "An image, or labels."),
    {.name = "per",
     .kind = GP_PARAM_CHOICE,
     .offset = offsetof(stats_params, per),
     .choices = gp_per_names,
     .fallback = "plane",
     .help = "What a row describes."},
    {0},
};

typedef struct {
    uint64_t item;
    gp_stats summary;
} image_raw_row;

typedef struct {
    uint64_t item, count;
} labels_raw_row;

static gp_cell *put_place(gp_cell *cells, gp_item item) {
    cells++->number = item.t;
    cells++->number = item.c;
    cells++->number = item.z;
    return cells;
}

static bool image_row(const void *args, const gp_item *items, const void *raw, gp_cell *cells) {
    (void)args;
    const image_raw_row *raw_row = raw;
    gp_stats_cells(&raw_row->summary, put_place(cells, items[raw_row->item]));
    return true;
}

static bool labels_row(const void *args, const gp_item *items, const void *raw, gp_cell *cells) {
    (void)args;
    const labels_raw_row *raw_row = raw;
    put_place(cells, items[raw_row->item])->number = (double)raw_row->count;
    return true;
}

static const gp_column image_columns[] = {{"t"},   {"c"},   {"z"},   {"mean"},
                                          {"std"}, {"min"}, {"max"}, {"sum"}};
static const gp_column labels_columns[] = {{"t"}, {"c"}, {"z"}, {"count"}};
static const gp_table_spec image_table = {
    {image_columns, sizeof image_columns / sizeof *image_columns},
    sizeof(image_raw_row),
    1,
    image_row};
static const gp_table_spec labels_table = {
    {labels_columns, sizeof labels_columns / sizeof *labels_columns},
    sizeof(labels_raw_row),
    1,
    labels_row};

static const gp_value *stats_lower(gp_builder *builder, const void *raw) {
    const stats_params *p = raw;
    const gp_value *in = gp_input(builder, p->in);
    gp_per per = gp_per_of(&in->image, p->per);
    bool labels = in->image.kind == GP_KIND_LABELS;
    if (labels && per == GP_PER_VOLUME && in->image.per != GP_PER_VOLUME)
        gp_warn(builder, "per",
                "'%s' is numbered plane by plane, and a label that several slices use counts once; "
                "to count objects in 3-D, label them with `per: volume`",
                p->in.id);
    gp_each_object_args count = {.kind = GP_EACH_OBJECT_COUNT, .per_volume = per == GP_PER_VOLUME};
    const gp_value *rows =
        labels ? gp_lower_each_object(builder, in, count)
               : gp_lower_summary(builder, in, per, (gp_summary_args){.sums = true});
    if (!rows)
        return NULL;
    return gp_emit(builder, &(gp_step_spec){
                                .op = &gp_op_tabulate,
                                .out = rows->image,
                                .in = {{.value = rows}},
                                .inputs = 1,
                                .table = labels ? &labels_table : &image_table,
                            });
}

const gp_node_type gp_node_stats = {
    .name = "stats",
    .group = GP_GROUP_OBJECTS,
    .summary = "A table with a row for each plane or volume.",
    .rules =
        "The columns are `t, c, z` (`z` is 0 for a volume), then `mean, std, min, max, sum`, or "
        "for labels `count`, the number of distinct labels. `std` divides by n. NaN is "
        "skipped, and nothing but NaN gives NaN. An image's volumes need not fit in memory.",
    .equivalent = "numpy.nanmean, nanstd, nanmin, nanmax, nansum",
    .example = "{op: stats, in: raw}",
    .params = params,
    .params_size = sizeof(stats_params),
    .lower = stats_lower,
};
