#include "kernels/shapes/stains.h"
#include "nodes/common.h"

typedef struct {
    gp_port in;
    gp_numbers stains;
} stains_params;

typedef struct {
    int count;
    double vectors[3][3]; /* the optical densities of red, green and blue for each stain */
    const char *names[3];
} stain_set;

static const char *const set_names[] = {"he", "hdab", "hed", NULL};

/* By set_names. The vectors are Ruifrok and Johnston's, and for `hdab` Landini's. */
static const stain_set known_sets[] = {
    {2, {{0.65, 0.70, 0.29}, {0.07, 0.99, 0.11}}, {"hematoxylin", "eosin"}},
    {2, {{0.650, 0.704, 0.286}, {0.268, 0.570, 0.776}}, {"hematoxylin", "dab"}},
    {3,
     {{0.65, 0.70, 0.29}, {0.07, 0.99, 0.11}, {0.27, 0.57, 0.78}},
     {"hematoxylin", "eosin", "dab"}},
};

static const gp_param params[] = {
    GP_PARAM_IN(stains_params, "The RGB image, in transmitted light."),
    {.name = "stains",
     .kind = GP_PARAM_MATRIX,
     .offset = offsetof(stains_params, stains),
     .choices = set_names,
     .help = "A known set, or for each of two or three stains a row of its optical densities in "
             "red, green and blue."},
    {0},
};

static void cross(const double *a, const double *b, double *product) {
    for (int i = 0; i < 3; i++)
        product[i] = a[(i + 1) % 3] * b[(i + 2) % 3] - a[(i + 2) % 3] * b[(i + 1) % 3];
}

static double dot(const double *a, const double *b) {
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
}

/* The weights are the inverse of the vectors' matrix. False if there is none that float32 can use.
 */
static bool find_weights(const gp_numbers *given, gp_stains_args *args) {
    stain_set set = given->rows ? (stain_set){.count = given->rows} : known_sets[given->choice];
    if (given->rows)
        memcpy(set.vectors, given->at, (size_t)given->rows * sizeof *set.vectors);
    if (set.count == 2)
        cross(set.vectors[0], set.vectors[1], set.vectors[2]);
    for (int stain = 0; stain < set.count; stain++) {
        const double *own = set.vectors[stain], *next = set.vectors[(stain + 1) % 3];
        const double *last = set.vectors[(stain + 2) % 3];
        double normal[3];
        cross(next, last, normal);
        double volume = dot(own, normal);
        if (!(fabs(volume) > 1e-6 * sqrt(dot(own, own) * dot(next, next) * dot(last, last))))
            return false;
        for (int colour = 0; colour < 3; colour++) {
            double weight = normal[colour] / volume / log((double)GP_STAINS_DARKEST);
            if (!(fabs(weight) < 1e30))
                return false;
            args->weights[stain][colour] = (float)weight;
        }
    }
    return true;
}

static const char *stains_check(const void *raw, gp_error *error) {
    const gp_numbers *given = &((const stains_params *)raw)->stains;
    if (given->rows && (given->rows < 2 || given->rows > 3 || given->columns != 3))
        gp_fail(error, GP_INVALID,
                "'stains' needs two or three rows of three numbers, not %d of %d; as in "
                "[[0.65, 0.70, 0.29], [0.07, 0.99, 0.11]]",
                given->rows, given->columns);
    else if (!find_weights(given, &(gp_stains_args){0}))
        gp_fail(error, GP_INVALID,
                "the rows of 'stains' cannot be told apart: one is zero, parallel to another or a "
                "mixture of the others; give each stain its own colour, or only two rows");
    else
        return NULL;
    return "stains";
}

static const gp_value *stains_lower(gp_builder *builder, const void *raw) {
    const stains_params *p = raw;
    const gp_value *in = gp_input(builder, p->in);
    const gp_image *image = &in->image;
    if (image->kind != GP_KIND_IMAGE || (image->shape.c != 3 && !image->opaque_rgba))
        return gp_reject(builder, "in",
                         "'in' needs an RGB image, but '%s' is %s; `select` or `merge` its red, "
                         "green and blue channels, in that order",
                         p->in.id, gp_image_phrase(image).text);
    if (image->dtype == GP_F32)
        gp_warn(builder, "in",
                "'%s' is float32, in which white counts as 1; if its white is 255 or 65535, "
                "`convert` it to uint8 or uint16 first",
                p->in.id);
    gp_stains_args args = {.white = image->dtype == GP_U8    ? UINT8_MAX
                                    : image->dtype == GP_U16 ? UINT16_MAX
                                                             : 1};
    find_weights(&p->stains, &args); /* stains_check has passed them */
    gp_image out = gp_image_like(image, GP_F32);
    gp_image_forget_channels(&out);
    out.rgb = out.opaque_rgba = false;
    out.shape.c = p->stains.rows ? p->stains.rows : known_sets[p->stains.choice].count;
    out.channel_names = p->stains.rows ? NULL : known_sets[p->stains.choice].names;
    return gp_emit(builder, &(gp_step_spec){
                                .op = &gp_op_stains,
                                .out = out,
                                .in = {{.value = in, .c = {.all = true}}},
                                .inputs = 1,
                                .args = &args,
                                .args_bytes = sizeof args,
                                .local = true,
                                .tiling = GP_POINTWISE,
                            });
}

const gp_node_type gp_node_separate_stains = {
    .name = "separate_stains",
    .group = GP_GROUP_STACKS,
    .summary = "Separate a bright-field image into the amounts of its stains.",
    .rules = "Colour deconvolution. Gives a `float32` channel for each stain: `hematoxylin` and "
             "`eosin` for `he`, `hematoxylin` and `dab` for `hdab`, and all three for `hed`. White "
             "is 255 in `uint8`, 65535 in `uint16` and 1 in `float32`. A colour's density is "
             "`log(max(sample / white, 1e-6)) / log(1e-6)`, which is a sixth of its optical "
             "density, and a negative amount becomes 0. Rows are used as given, without scaling "
             "them to length 1; a missing third is the cross product of the two.",
    .equivalent = "skimage.color.separate_stains",
    .example = "{op: separate_stains, in: raw, stains: hdab}",
    .params = params,
    .params_size = sizeof(stains_params),
    .check = stains_check,
    .lower = stains_lower,
};
