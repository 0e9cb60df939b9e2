#include "kernels/measure/objects/pair.h"
#include "nodes/levels.h"
#include "nodes/objects.h"
#include "nodes/statistics.h"

typedef struct {
    gp_ports in, masks;
    gp_port objects;
    int per;
} colocalize_params;

static const gp_param params[] = {
    {.name = "in",
     .kind = GP_PARAM_INPUTS,
     .offset = offsetof(colocalize_params, in),
     .help = "The two images."},
    {.name = "masks",
     .kind = GP_PARAM_INPUTS,
     .offset = offsetof(colocalize_params, masks),
     .optional = true,
     .help = "A mask for each image, not zero where it has signal. Adds `m1` and `m2`."},
    {.name = "objects",
     .kind = GP_PARAM_INPUT,
     .offset = offsetof(colocalize_params, objects),
     .optional = true,
     .help = "Labels, for a row for each object."},
    {.name = "per",
     .kind = GP_PARAM_CHOICE,
     .offset = offsetof(colocalize_params, per),
     .choices = gp_per_names,
     .optional = true,
     .help =
         "What a row describes. By default `plane`, or what the `objects` are numbered within."},
    {0},
};

static const char *colocalize_check(const void *raw, gp_error *error) {
    const colocalize_params *p = raw;
    if (p->in.count != 2) {
        gp_fail(error, GP_INVALID,
                "'in' needs two images, as in [red, green], not %d; `select` takes a channel out "
                "of an image",
                p->in.count);
        return "in";
    }
    if (p->masks.count != 0 && p->masks.count != 2) {
        gp_fail(error, GP_INVALID, "'masks' needs two, one for each image, not %d", p->masks.count);
        return "masks";
    }
    return NULL;
}

typedef struct {
    gp_measure_args gathered; /* first, so that these serve as the operation's arguments too */
    bool has_labels, floats;
} colocalize_rows;

/* One of the GP_PAIR_WORDS, over a whole object. */
static __int128 total_of(const uint64_t *sums, int word) {
    uint64_t low = sums[2 * word], high = sums[2 * word + 1];
    __int128 upper = gp_pair_word_is_signed(word) ? (__int128)(int64_t)high : (__int128)high;
    return upper * (1 << GP_LIMB_BITS) + low;
}

/* n^2 times the covariance of images `a` and `b`, whose products start at this word. It is
 * n * products - sum * sum, taken exactly in three limbs and rounded only at the end. */
static double scaled_covariance(const uint64_t *sums, int a, int b, int products) {
    __int128 pixels = total_of(sums, GP_PAIR_PIXELS), limbs[GP_PRODUCT_WORDS];
    for (int i = 0; i < GP_PRODUCT_WORDS; i++)
        limbs[i] = pixels * total_of(sums, products + i);
    for (int i = 0; i < 2; i++)
        for (int j = 0; j < 2; j++)
            limbs[i + j] -=
                (__int128)sums[2 * (GP_PAIR_SUMS + a) + i] * sums[2 * (GP_PAIR_SUMS + b) + j];
    for (int i = 0; i + 1 < GP_PRODUCT_WORDS; i++) {
        limbs[i + 1] += limbs[i] >> GP_LIMB_BITS;
        limbs[i] &= GP_LIMB_MASK;
    }
    double value = 0;
    for (int i = GP_PRODUCT_WORDS - 1; i >= 0; i--)
        value = value * (1 << GP_LIMB_BITS) + (double)limbs[i];
    return value;
}

static double pearson_of(const uint64_t *sums) {
    double first = scaled_covariance(sums, 0, 0, GP_PAIR_SQUARES);
    double second = scaled_covariance(sums, 1, 1, GP_PAIR_SQUARES + GP_PRODUCT_WORDS);
    if (first == 0 || second == 0)
        return NAN;
    return fmax(-1,
                fmin(scaled_covariance(sums, 0, 1, GP_PAIR_PRODUCTS) / sqrt(first * second), 1));
}

static double manders_of(const uint64_t *sums, int image) {
    double divisor = (double)total_of(sums, GP_PAIR_IN_OWN_MASK + image);
    double both = (double)total_of(sums, GP_PAIR_IN_BOTH_MASKS + image);
    return divisor == 0 ? NAN : both / divisor + 0.0; /* the sum turns -0 into 0 */
}

static bool has_infinity(const uint32_t *extremes) {
    gp_stats range = gp_moments_stats(NULL, extremes, GP_F32, 1);
    return isinf(range.min) || isinf(range.max);
}

static bool make_row(const void *args, const gp_item *items, const void *raw_row, gp_cell *cells) {
    const colocalize_rows *rows = args;
    const gp_measure_extras *extras = &rows->gathered.extras;
    const uint64_t *sums = raw_row;
    const uint32_t *maxima = (const uint32_t *)(sums + rows->gathered.layout.sums);
    if (!sums[GP_AREA])
        return false;
    gp_item item = items[maxima[GP_OWN_ITEM]];
    cells++->number = item.t;
    cells++->number = item.c;
    cells++->number = item.z;
    if (rows->has_labels)
        cells++->number = maxima[GP_OWN_LABEL];
    sums += extras->pair_at.sums;
    maxima += extras->pair_at.maxima;
    bool infinite[] = {rows->floats && has_infinity(maxima),
                       rows->floats && has_infinity(maxima + GP_MOMENT_MAXIMA)};
    cells++->number = infinite[0] || infinite[1] ? NAN : pearson_of(sums);
    for (int image = 0; extras->pair_has_masks && image < 2; image++)
        cells++->number = infinite[image] ? NAN : manders_of(sums, image);
    return true;
}

/* The `objects`, or else one object that fills each plane or volume. */
static const gp_value *labels_of(gp_builder *builder, const colocalize_params *p,
                                 const gp_image *joint, gp_per *per) {
    *per = gp_per_of(joint, p->per < 0 ? GP_PER_PLANE : (gp_per)p->per);
    if (!p->objects.id) {
        const gp_value *ones =
            gp_lower_either(builder, gp_input(builder, p->in.at[0]), GP_U32, 1, 1);
        gp_shape volume = {.size = {1, *per == GP_PER_VOLUME ? joint->shape.z : 1, 1, 1, 1}};
        return gp_lower_expand(builder, ones, volume);
    }
    const gp_value *labels = gp_input_labels(builder, "objects", p->objects);
    if (!labels)
        return NULL;
    if (p->per >= 0 && *per != labels->image.per)
        return gp_reject(builder, "per",
                         "'per' is `%s`, but '%s' is labelled per %s; leave 'per' out, or label "
                         "with `per: %s`",
                         gp_per_names[*per], p->objects.id, gp_per_names[labels->image.per],
                         gp_per_names[*per]);
    *per = labels->image.per;
    return labels;
}

/* Adds the images in the one type that the kernels take for both, and the masks as bytes. Returns
 * that type. */
static gp_dtype add_pair(gp_builder *builder, const colocalize_params *p, gp_step_spec *step) {
    const gp_value *images[] = {gp_input(builder, p->in.at[0]), gp_input(builder, p->in.at[1])};
    bool wide = gp_is_wide(images[0]->image.dtype) || gp_is_wide(images[1]->image.dtype);
    gp_dtype dtype = wide ? GP_F32 : GP_U16;
    for (int i = 0; i < 2; i++)
        step->in[step->inputs++].value =
            gp_measure_input(builder, step, gp_lower_convert(builder, images[i], dtype));
    for (int i = 0; i < p->masks.count; i++) {
        const gp_value *mask = gp_lower_byte_mask(builder, gp_input(builder, p->masks.at[i]));
        step->in[step->inputs++].value = gp_measure_input(builder, step, mask);
    }
    return dtype;
}

static const gp_value *colocalize_lower(gp_builder *builder, const void *raw) {
    const colocalize_params *p = raw;
    gp_port ports[GP_PAIR_VIEWS + 1] = {p->in.at[0], p->in.at[1], p->objects};
    for (int i = 0; i < p->masks.count; i++)
        ports[3 + i] = p->masks.at[i];
    gp_image joint;
    if (!gp_broadcast(builder, ports, 3 + p->masks.count, 0, &joint))
        return NULL;
    gp_per per;
    const gp_value *labels = labels_of(builder, p, &joint, &per);
    bool per_volume = per == GP_PER_VOLUME;
    if (!labels || !gp_check_measurable(builder, "in", p->in.at[0].id, joint.shape, per_volume))
        return NULL;

    gp_column_list columns = {.region = gp_builder_region(builder)};
    gp_columns_add(&columns, "", GP_NAMES("t", "c", "z"));
    if (p->objects.id) {
        gp_columns_add(&columns, "", GP_NAMES("label"));
        gp_columns_number_last(&columns, labels->image.numbering);
    }
    gp_columns_add(&columns, "",
                   p->masks.count ? GP_NAMES("pearson", "m1", "m2") : GP_NAMES("pearson"));
    if (columns.failed)
        return gp_out_of_memory(builder);

    gp_step_spec step = gp_measure_step(builder, labels, &joint, per_volume);
    gp_dtype dtype = add_pair(builder, p, &step);
    colocalize_rows rows = {
        .gathered = {.per_volume = per_volume,
                     .layout = {GP_PLAIN_SUMS + GP_PAIR_TOTAL_SUMS,
                                GP_PLAIN_MAXIMA + GP_PAIR_MAXIMA},
                     .extras = {.pair_at = {GP_PLAIN_SUMS, GP_PLAIN_MAXIMA},
                                .pair_has_masks = p->masks.count > 0}},
        .has_labels = p->objects.id != NULL,
        .floats = dtype == GP_F32,
    };
    gp_table_spec table = {.schema = {columns.at, columns.count}, .row = make_row};
    gp_measure_portions(joint.shape, p->objects.id ? INT64_MAX : 1, &rows.gathered, &table);
    step.table = &table;
    step.args = &rows;
    step.args_bytes = sizeof rows;
    return gp_emit(builder, &step);
}

const gp_node_type gp_node_colocalize = {
    .name = "colocalize",
    .group = GP_GROUP_OBJECTS,
    .summary = "A table of how well two images agree, in each plane, volume or object.",
    .rules =
        "The columns are `t, c, z` (`z` is 0 for a volume), `label` if there are `objects`, and "
        "`pearson`, the correlation over all the pixels, whatever the `masks`; it is NaN if either "
        "image is constant. `masks` adds Manders' coefficients: `m1` is the first image's sum in "
        "both masks over its sum in the first mask, and `m2` the same for the second; NaN where "
        "the "
        "divisor is 0. A pixel at which either image is NaN is left out, and an infinity makes "
        "that image's results NaN. Channels are compared one with one, or broadcast. Sums are kept "
        "in integers, so a table is the same on every back end.",
    .equivalent = "skimage.measure.pearson_corr_coeff, manders_coloc_coeff",
    .example = "{op: colocalize, in: [raw, mask], objects: objects}",
    .params = params,
    .params_size = sizeof(colocalize_params),
    .check = colocalize_check,
    .lower = colocalize_lower,
};
