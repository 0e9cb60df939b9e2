#include "kernels/fourier/deconvolve.h"
#include "nodes/common.h"
#include "nodes/optics.h"

enum {
    MOST_ITERATIONS = 1000,        /* a recorded graph has nine kernels for each */
    MOST_OPTICS_SAMPLES = 1 << 25, /* such a PSF is made before the memory is planned */
};

typedef enum { BORDER_REFLECT, BORDER_CONSTANT } deconvolve_border;

typedef struct {
    gp_port in, psf;
    gp_optics optics;
    int64_t iterations;
    deconvolve_border border;
} deconvolve_params;

static const gp_param params[] = {
    GP_PARAM_IN(deconvolve_params, "The image."),
    {.name = "psf",
     .kind = GP_PARAM_INPUT,
     .offset = offsetof(deconvolve_params, psf),
     .optional = true,
     .help = "The image of a point, with one channel or one for each of the image's."},
    {.name = "optics",
     .kind = GP_PARAM_OPTICS,
     .offset = offsetof(deconvolve_params, optics),
     .optional = true,
     .help = "In place of `psf`: the objective's aperture, the emitted light and the immersion "
             "medium, as in `{na: 1.2, wavelength: 520nm, refractive_index: 1.33}`."},
    {.name = "iterations",
     .kind = GP_PARAM_INT,
     .offset = offsetof(deconvolve_params, iterations),
     .fallback = "20",
     .min = 1,
     .max = MOST_ITERATIONS,
     .help = "More give a sharper and noisier result."},
    {.name = "border",
     .kind = GP_PARAM_CHOICE,
     .offset = offsetof(deconvolve_params, border),
     .fallback = "reflect",
     .choices = (const char *const[]){"reflect", "constant", NULL},
     .help = "What lies outside the image; `constant` is 0."},
    {0},
};

static const char *deconvolve_check(const void *raw, gp_error *error) {
    const deconvolve_params *p = raw;
    if (!p->psf.id == !p->optics.given) {
        gp_fail(error, GP_INVALID,
                "give either 'psf', the image of a point, or 'optics' to have one worked out%s",
                p->psf.id ? ", but not both" : "");
        return p->psf.id ? "optics" : "op";
    }
    if (p->optics.na > p->optics.refractive_index) {
        gp_fail(error, GP_INVALID,
                "an 'na' of %g is over the 'refractive_index' of %g, which no objective can reach; "
                "give the index of its immersion medium: 1 for air, 1.33 for water, 1.515 for oil",
                p->optics.na, p->optics.refractive_index);
        return "optics";
    }
    return NULL;
}

/* Scales the samples so that they sum to `total`, with 0 for those that are negative or NaN.
 * Returns the sum that they had; unless that is positive and finite, nothing is written. */
static double scale_psf(const float *in, float *out, int64_t count, double total) {
    double sum = 0;
    for (int64_t i = 0; i < count; i++)
        sum += in[i] > 0 ? in[i] : 0;
    for (int64_t i = 0; i < count && sum > 0 && isfinite(sum); i++)
        out[i] = in[i] > 0 ? (float)(in[i] / sum * total) : 0;
    return sum;
}

static bool scale_psfs(const gp_call *call, void *state, gp_error *error) {
    (void)state;
    const gp_view *in = &call->in[0];
    for (int item = 0; item < *call->items.count; item++) {
        double sum =
            scale_psf(gp_view_row(in, item, 0), gp_view_row(&call->out, item, 0),
                      (int64_t)in->depth * in->height * in->width, *(const double *)call->args);
        if (!(sum > 0 && isfinite(sum)))
            return gp_fail(error, GP_FAILED,
                           "channel %d of the 'psf' %s, so it cannot be scaled to sum to 1; give "
                           "the image of a bright point on a background of 0",
                           call->items.at[item].c,
                           sum > 0 ? "has an infinite sample" : "sums to 0");
    }
    return true;
}

static const gp_value *lower_psf(gp_builder *builder, const gp_value *psf, double total) {
    static const gp_host_op op = {.name = "scale_psf", .run = scale_psfs};
    return gp_emit(builder, &(gp_step_spec){
                                .host = &op,
                                .out = gp_image_like(&psf->image, GP_F32),
                                .in = {{.value = gp_lower_convert(builder, psf, GP_F32)}},
                                .inputs = 1,
                                .args = &total,
                                .args_bytes = sizeof total,
                                .per_volume = psf->image.shape.z > 1,
                            });
}

static void warn_if_steps_differ(gp_builder *builder, const char *id, const gp_image *psf,
                                 const gp_image *image) {
    const gp_calibration *own = &psf->calibration, *wanted = &image->calibration;
    const double steps[][2] = {{own->x_um, wanted->x_um},
                               {own->y_um, wanted->y_um},
                               {psf->shape.z > 1 ? own->z_um : 0, wanted->z_um}};
    for (int i = 0; i < 3; i++) {
        if (!steps[i][0] || !steps[i][1] || fabs(steps[i][0] / steps[i][1] - 1) <= 0.01)
            continue;
        gp_warn(builder, "psf",
                "the calibration of the PSF '%s' is %g um along %c, but the image's is %g um; it "
                "is used sample for sample, so record or resample it at the image's",
                id, steps[i][0], "xyz"[i], steps[i][1]);
        return;
    }
}

static bool size_given_psf(gp_builder *builder, gp_port port, const gp_image *image,
                           int32_t size[3]) {
    const gp_image *psf = &gp_input(builder, port)->image;
    if (psf->shape.t > 1)
        return gp_reject(builder, "psf",
                         "the PSF '%s' has %d frames; if they are slices, load it with `axes: z`, "
                         "and otherwise `select` one",
                         port.id, psf->shape.t);
    if (psf->shape.c > 1 && psf->shape.c != image->shape.c)
        return gp_reject(builder, "psf",
                         "the PSF '%s' has %d channels and the image has %d; `select` one channel "
                         "of the PSF, or one for each of the image's",
                         port.id, psf->shape.c, image->shape.c);
    warn_if_steps_differ(builder, port.id, psf, image);
    size[0] = psf->shape.z;
    size[1] = psf->shape.y;
    size[2] = psf->shape.x;
    return true;
}

static int64_t samples_of(const int32_t size[3]) {
    return (int64_t)size[0] * size[1] * size[2];
}

static bool size_optics_psf(gp_builder *builder, const gp_optics *optics, const gp_image *image,
                            int32_t size[3]) {
    const gp_calibration *steps = &image->calibration;
    bool has_pixel_size = steps->x_um > 0 && steps->y_um > 0;
    if (!has_pixel_size || (image->shape.z > 1 && !(steps->z_um > 0)))
        return gp_reject(builder, "optics",
                         "'optics' needs the image's calibration, but that has no %s; give `%s` "
                         "where it is loaded",
                         has_pixel_size ? "Z step" : "pixel size",
                         has_pixel_size ? "z_step" : "pixel_size");
    gp_optics_psf_size(optics, image, size);
    if ((double)size[0] * size[1] * size[2] > MOST_OPTICS_SAMPLES)
        return gp_reject(builder, "optics",
                         "with pixels of %g um, these optics give a PSF of %d x %d x %d samples, "
                         "and the most is %d; check the calibration, or `bin` the image",
                         steps->x_um, size[0], size[1], size[2], MOST_OPTICS_SAMPLES);
    if (samples_of(size) == 1)
        gp_warn(builder, "optics",
                "the PSF of these optics lies within one pixel of %g um, so nothing will change; "
                "check the calibration and the wavelength's unit",
                steps->x_um);
    return true;
}

/* The periods leave room for the PSF's reach: on both sides where the border is reflected, and
 * once where both sides can share the same zeros. */
static bool plan_transform(gp_builder *builder, gp_shape shape, deconvolve_border border,
                           gp_deconvolve_args *args) {
    const int32_t *psf = args->psf_size;
    const int32_t size[] = {psf[0] > 1 ? shape.z : 1, shape.y, shape.x};
    int32_t margin[3];
    int64_t least[3];
    for (int i = 0; i < 3; i++) {
        margin[i] = border == BORDER_REFLECT ? psf[i] / 2 : 0;
        least[i] = GP_MAX((int64_t)size[i] + psf[i] / 2 + margin[i], psf[i]);
    }
    if (!gp_fourier_plan(&args->plan, size, least))
        return gp_reject(
            builder, "in",
            "with room for the PSF, the image is %lld x %lld x %lld (z, y, x), and the "
            "most that can be deconvolved is %d x %d x %d; `select` a part, or `bin` it",
            (long long)least[0], (long long)least[1], (long long)least[2], GP_FOURIER_MAX_BINS,
            GP_FOURIER_MAX_BINS, 2 * GP_FOURIER_MAX_BINS);
    args->plan.z.margin = margin[0];
    args->plan.y.margin = margin[1];
    args->plan.x.margin = margin[2];
    return true;
}

/* The transform's table, and after it the PSF of the optics if they are given. */
static bool make_constants(gp_builder *builder, const gp_optics *optics, gp_step_spec *step) {
    const gp_deconvolve_args *args = step->args;
    int64_t samples = optics->given ? samples_of(args->psf_size) : 0;
    size_t floats = 2 * (size_t)args->plan.table_count + (size_t)samples;
    gp_complex *table = (gp_complex *)GP_NEW(gp_builder_region(builder), float, floats);
    if (!table)
        return false;
    gp_fourier_fill_table(&args->plan, table);
    float *psf = (float *)(table + args->plan.table_count);
    if (samples && !gp_optics_psf(optics, &step->out.calibration, args->psf_size, psf))
        return false;
    scale_psf(psf, psf, samples, 1 / gp_fourier_gain(&args->plan));
    step->constants = table;
    step->constant_bytes = floats * sizeof(float);
    return true;
}

static const gp_value *deconvolve_lower(gp_builder *builder, const void *raw) {
    const deconvolve_params *p = raw;
    const gp_value *in = gp_input(builder, p->in), *psf = gp_input(builder, p->psf);
    gp_warn_if_labels(builder, p->in);
    gp_deconvolve_args args = {.iterations = (int32_t)p->iterations,
                               .psf_varies = psf && psf->image.shape.c > 1};
    bool sized = psf ? size_given_psf(builder, p->psf, &in->image, args.psf_size)
                     : size_optics_psf(builder, &p->optics, &in->image, args.psf_size);
    if (!sized || !plan_transform(builder, in->image.shape, p->border, &args))
        return NULL;
    gp_step_spec step = {
        .op = &gp_op_deconvolve,
        .out = gp_image_like(&in->image, GP_F32),
        .in = {{.value = in->image.dtype == GP_U32 ? gp_lower_convert(builder, in, GP_F32) : in}},
        .inputs = psf ? 2 : 1,
        .args = &args,
        .args_bytes = sizeof args,
        .per_volume = args.psf_size[0] > 1,
    };
    if (psf)
        step.in[1].value = lower_psf(builder, psf, 1 / gp_fourier_gain(&args.plan));
    return make_constants(builder, &p->optics, &step) ? gp_emit(builder, &step)
                                                      : gp_out_of_memory(builder);
}

static double deconvolve_cost(const void *raw) {
    return 3 * ((const deconvolve_params *)raw)->iterations;
}

const gp_node_type gp_node_deconvolve = {
    .name = "deconvolve",
    .group = GP_GROUP_FILTERS,
    .summary = "Undo the microscope's blur, by Richardson-Lucy.",
    .rules = "Each frame and channel by itself: in 3-D if the PSF has slices, and otherwise plane "
             "by plane. The PSF is scaled to sum to 1 and centred at `size // 2`. Negative and NaN "
             "samples count as 0, in the PSF too. The ratio is 0 where the blurred estimate is "
             "under 1e-6 of its maximum, and no result is negative. Both convolutions use "
             "`border`; with `constant` and odd sides this is scikit-image's result with "
             "`clip=False`. `optics` makes a paraxial Born-Wolf widefield PSF at the image's "
             "calibration, in focus where Z is 1. With the PSF's reach, the image can be up to "
             "6,000 along Z and Y and 12,000 along X. Gives `float32`.",
    .equivalent = "skimage.restoration.richardson_lucy",
    .example = "{op: deconvolve, in: raw, "
               "optics: {na: 1.2, wavelength: 520nm, refractive_index: 1.33}}",
    .params = params,
    .params_size = sizeof(deconvolve_params),
    .check = deconvolve_check,
    .lower = deconvolve_lower,
    .cost = deconvolve_cost,
};
