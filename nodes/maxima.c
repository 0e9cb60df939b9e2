#include "kernels/segment/label.h"
#include "kernels/shapes/summits.h"
#include "nodes/morphology.h"
#include "nodes/segment.h"

#include <float.h>
#include <math.h>

typedef struct {
    gp_port in, mask;
    gp_extent size;
    double above, prominence;
    int per; /* a gp_per, or -1 */
} maxima_params;

enum { PARAM_SIZE = 1 };

static const gp_param params[] = {
    GP_PARAM_IN(maxima_params, "The image."),
    [PARAM_SIZE] =
        {.name = "size",
         .kind = GP_PARAM_EXTENT,
         .offset = offsetof(maxima_params, size),
         .optional = true,
         .min = 1,
         .max = GP_MAX_PEAK_WINDOW,
         .rule = GP_LENGTH_ODD_SIZE,
         .help =
             "The box in which a maximum must be the highest sample. Give this or `prominence`."},
    {.name = "above",
     .kind = GP_PARAM_NUMBER,
     .offset = offsetof(maxima_params, above),
     .fallback = "0",
     .help = "Only samples over this value count."},
    {.name = "mask",
     .kind = GP_PARAM_INPUT,
     .offset = offsetof(maxima_params, mask),
     .optional = true,
     .help = "Only samples where this is not zero count."},
    {.name = "prominence",
     .kind = GP_PARAM_NUMBER,
     .offset = offsetof(maxima_params, prominence),
     .optional = true,
     .help = "How far one must descend from a maximum, at least, to reach any higher sample."},
    {.name = "per",
     .kind = GP_PARAM_CHOICE,
     .offset = offsetof(maxima_params, per),
     .choices = gp_per_names,
     .optional = true,
     .help = "Whether to work in each plane by itself, or through each Z stack. Without it, in "
             "each plane, unless `size` has a z over 1."},
    {0},
};

static const char *maxima_check(const void *raw, gp_error *error) {
    const maxima_params *p = raw;
    if (isnan(p->prominence) == p->size.given && !(p->prominence <= 0))
        return NULL;
    if (isnan(p->prominence)) {
        gp_fail(error, GP_INVALID,
                "needs 'size', the box in which a maximum is the highest, or 'prominence', the "
                "height by which it stands out");
        return "op";
    }
    gp_fail(error, GP_INVALID, "%s",
            p->size.given ? "give 'size' or 'prominence', not both"
                          : "'prominence' must be over 0; for every local maximum, give `size: 3`");
    return "prominence";
}

static float float_bound(double above) {
    return above < -FLT_MAX ? -INFINITY : above > FLT_MAX ? INFINITY : (float)above;
}

static int64_t integer_bound(double above) {
    return (int64_t)floor(fmin(fmax(above, -1), UINT32_MAX));
}

const gp_value *gp_lower_peaks(gp_builder *builder, const gp_value *in, gp_pixels size,
                               double above, const gp_value *mask_bits, gp_image out) {
    if (!in)
        return NULL;
    const gp_value *top = gp_lower_dilate_box(builder, in, size);
    gp_bits_args args = {
        .test = GP_BITS_PEAK,
        .masked = mask_bits != NULL,
        .above = float_bound(above),
        .above_int = integer_bound(above),
    };
    gp_step_spec peaks = {
        .op = &gp_op_bits,
        .out = gp_bits_like(&out),
        .in = {{.value = gp_lower_fitted(builder, in, out.shape, GP_PER_PLANE)},
               {.value = gp_lower_fitted(builder, top, out.shape, GP_PER_PLANE)},
               {.value = mask_bits}},
        .inputs = 2 + args.masked,
        .args = &args,
        .args_bytes = sizeof args,
        .local = true,
        .tiling = gp_bits_tiling(&out),
    };
    return gp_emit(builder, &peaks);
}

/* `in` and `mask_bits`, which may be NULL, have been fitted to `out`. */
static const gp_value *lower_prominent(gp_builder *builder, const gp_value *in,
                                       const maxima_params *p, const gp_value *mask_bits,
                                       gp_image out) {
    bool volume = out.per == GP_PER_VOLUME;
    /* The limit includes a border of one sample all round. */
    double growth =
        (1 + 2.0 / out.shape.x) * (1 + 2.0 / out.shape.y) * (volume ? 1 + 2.0 / out.shape.z : 1);
    if (!in || !gp_check_item_size(builder, &out, out.per,
                                   (int64_t)((double)GP_MAX_HILL_SAMPLES / growth)))
        return NULL;
    gp_lattice lattice = {volume ? out.shape.z : 1, true};
    gp_hills_args hills = {lattice, p->prominence, (int64_t)ceil(fmin(p->prominence, 0x1p32))};
    const gp_value *classes = gp_emit(builder, &(gp_step_spec){
                                                   .op = &gp_op_hills,
                                                   .out = gp_image_like(&in->image, GP_U8),
                                                   .in = {{.value = in}},
                                                   .inputs = 1,
                                                   .args = &hills,
                                                   .args_bytes = sizeof hills,
                                                   .per_volume = volume,
                                               });
    const gp_value *dry = gp_lower_bits(builder, classes, GP_BITS_NONZERO, NULL);
    const gp_value *numbered = gp_lower_components(
        builder, &gp_op_label, dry, gp_labels_like(&in->image, out.per), out.per, true);
    gp_summits_args summits = {lattice,
                               in->image.dtype == GP_F32
                                   ? gp_hill_level(gp_float_bits(float_bound(p->above)), GP_F32)
                                   : integer_bound(p->above)};
    return gp_emit(builder, &(gp_step_spec){
                                .op = &gp_op_summits,
                                .out = out,
                                .in = {[GP_SUMMITS_IMAGE] = {.value = in},
                                       [GP_SUMMITS_CLASSES] = {.value = classes},
                                       [GP_SUMMITS_HILLS] = {.value = numbered},
                                       [GP_SUMMITS_MASK] = {.value = mask_bits ? mask_bits : dry}},
                                .inputs = GP_SUMMITS_INPUTS,
                                .args = &summits,
                                .args_bytes = sizeof summits,
                                .per_volume = volume,
                            });
}

static const gp_value *maxima_lower(gp_builder *builder, const void *raw) {
    const maxima_params *p = raw;
    const gp_value *in = gp_input(builder, p->in), *mask = gp_input(builder, p->mask);
    const gp_param *box = &params[PARAM_SIZE];
    gp_image joint;
    gp_pixels size;
    if (!gp_broadcast(builder, (gp_port[]){p->in, p->mask}, 2, 0, &joint) ||
        !(p->per < 0 ? gp_extent_pixels(builder, box, &p->size, &in->image, 1, &size)
                     : gp_window_pixels(builder, box, p->size, &in->image, p->per, 1, &size)))
        return NULL;
    gp_image out = gp_labels_like(&joint, p->per == GP_PER_VOLUME || size.z > 1 ? GP_PER_VOLUME
                                                                                : GP_PER_PLANE);
    gp_per fit = p->size.given ? GP_PER_PLANE : out.per;
    const gp_value *bits = gp_lower_bits(builder, gp_lower_fitted(builder, mask, out.shape, fit),
                                         GP_BITS_NONZERO, NULL);
    if (mask && !bits)
        return NULL;
    if (p->size.given)
        return gp_lower_components(builder, &gp_op_label,
                                   gp_lower_peaks(builder, in, size, p->above, bits, out), out,
                                   out.per, true);
    return lower_prominent(builder, gp_lower_fitted(builder, in, out.shape, fit), p, bits, out);
}

static double maxima_cost(const void *raw) {
    const maxima_params *p = raw;
    return p->size.given ? 1 : 15;
}

const gp_node_type gp_node_maxima = {
    .name = "maxima",
    .group = GP_GROUP_OBJECTS,
    .summary = "Label the local maxima.",
    .rules = "With `size`, a maximum is a sample that equals the highest in the box around it, and "
             "maxima that touch, even at a corner, share a label. Per volume, a plain `size` "
             "covers z as well. With `prominence`, it is a sample from which every path to a "
             "higher one, diagonal steps included, descends by at least that much; the highest "
             "counts if the samples span that much. Equal maxima joined by a shallower dip share "
             "a label, and a plane or volume may have 2^31 samples, counting a border of one all "
             "round. Either way, labels "
             "are in raster order of their first samples. Samples outside `mask` or not over "
             "`above` are never maxima, but still compete. NaN does neither, and no path crosses "
             "it. For a `float32` image, `above` is rounded to that type.",
    .equivalent = "skimage.morphology.h_maxima, for `prominence`",
    .example = "{op: maxima, in: raw, size: 7, above: 1000}",
    .params = params,
    .params_size = sizeof(maxima_params),
    .check = maxima_check,
    .lower = maxima_lower,
    .cost = maxima_cost,
};
