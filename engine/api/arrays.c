#include "engine/api/arrays.h"

#include "engine/base/words.h"
#include "engine/formats/shuffle.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

static const gp_array_type types[] = {
    [GPIPE_UINT8] = {"uint8", GP_SAMPLES_UNSIGNED, 8},
    [GPIPE_UINT16] = {"uint16", GP_SAMPLES_UNSIGNED, 16},
    [GPIPE_UINT32] = {"uint32", GP_SAMPLES_UNSIGNED, 32},
    [GPIPE_UINT64] = {"uint64", GP_SAMPLES_UNSIGNED, 64},
    [GPIPE_INT8] = {"int8", GP_SAMPLES_SIGNED, 8},
    [GPIPE_INT16] = {"int16", GP_SAMPLES_SIGNED, 16},
    [GPIPE_INT32] = {"int32", GP_SAMPLES_SIGNED, 32},
    [GPIPE_INT64] = {"int64", GP_SAMPLES_SIGNED, 64},
    [GPIPE_FLOAT16] = {"float16", GP_SAMPLES_FLOAT, 16},
    [GPIPE_FLOAT32] = {"float32", GP_SAMPLES_FLOAT, 32},
    [GPIPE_FLOAT64] = {"float64", GP_SAMPLES_FLOAT, 64},
};

bool gp_struct_take(void *ours, size_t bytes, const void *theirs, gp_error *error) {
    size_t their_bytes = theirs ? *(const size_t *)theirs : 0;
    memset(ours, 0, bytes);
    if (their_bytes <= sizeof(size_t))
        return gp_fail(error, GP_INVALID, "set the struct's `size` to its sizeof");
    memcpy(ours, theirs, GP_MIN(bytes, their_bytes));
    for (size_t at = bytes; at < their_bytes; at++)
        if (((const char *)theirs)[at])
            return gp_fail(error, GP_INVALID,
                           "the struct uses members of a later gpipe; update it");
    return true;
}

void gp_struct_give(void *theirs, const void *ours, size_t bytes) {
    size_t their_bytes = *(size_t *)theirs;
    memcpy(theirs, ours, GP_MIN(bytes, their_bytes));
    *(size_t *)theirs = their_bytes;
}

gpipe_type gp_type_of(gp_dtype dtype) {
    static const gpipe_type by_dtype[] = {
        [GP_U8] = GPIPE_UINT8,   [GP_U16] = GPIPE_UINT16, [GP_F32] = GPIPE_FLOAT32,
        [GP_U32] = GPIPE_UINT32, [GP_I16] = GPIPE_INT16,  [GP_U64] = GPIPE_UINT64,
        [GP_F64] = GPIPE_FLOAT64};
    return by_dtype[dtype];
}

/* --- Checking. */

static bool are_axes(const char *letters) {
    size_t count = strspn(letters, GP_AXIS_LETTERS);
    for (size_t i = 0; i < count; i++)
        if (strchr(letters + i + 1, letters[i]))
            return false;
    return !letters[count] && strchr(letters, 'y') && strchr(letters, 'x');
}

static gp_axis axis_named(char letter) {
    return (gp_axis)(strchr(GP_AXIS_LETTERS, letter) - GP_AXIS_LETTERS);
}

static bool refuse_target(const gpipe_image *array, const char *letters, const gp_image *wanted,
                          gp_error *error) {
    gp_phrase given = {""}, right = {""};
    for (int i = 0; i < array->dimensions; i++)
        gp_phrase_add(&given, "%s%" PRId64, i ? ", " : "", array->shape[i]);
    for (const char *at = letters; *at; at++)
        gp_phrase_add(&right, "%s%d", at > letters ? ", " : "",
                      wanted->shape.size[axis_named(*at)]);
    return gp_fail(error, GP_INVALID,
                   "the array to fill is %s of shape (%s), and the image is %s of shape (%s), with "
                   "the axes %s",
                   types[array->type].name, given.text, gp_dtype_names[wanted->dtype], right.text,
                   letters);
}

static bool fits(const gpipe_image *array, const char *letters, const gp_image *wanted) {
    bool same =
        array->type == gp_type_of(wanted->dtype) && (int)strlen(letters) == array->dimensions;
    for (int i = 0; same && i < array->dimensions; i++)
        same = array->shape[i] == wanted->shape.size[axis_named(letters[i])];
    return same;
}

static bool name_axes(const gpipe_image *array, const gp_image *wanted, gp_phrase *letters,
                      gp_error *error) {
    if (!array->axes || !are_axes(array->axes))
        return gp_fail(error, GP_INVALID,
                       "axes must be letters of t, z, c, y and x, each at most once and with y and "
                       "x among them, not '%s'",
                       gp_shown(array->axes ? array->axes : "").text);
    for (gp_axis axis = GP_T; wanted && axis <= GP_C; axis++)
        if (wanted->shape.size[axis] > 1 && !strchr(array->axes, GP_AXIS_LETTERS[axis]))
            gp_phrase_add(letters, "%c", GP_AXIS_LETTERS[axis]);
    gp_phrase_add(letters, "%s", array->axes);
    if (wanted)
        return fits(array, letters->text, wanted) ||
               refuse_target(array, letters->text, wanted, error);
    return (int)strlen(letters->text) == array->dimensions ||
           gp_fail(error, GP_INVALID, "the array has %d dimensions, but its axes are '%s'",
                   array->dimensions, letters->text);
}

static bool check_sizes(const gpipe_image *array, const char *letters, gp_error *error) {
    double planes = 1, samples = 1;
    for (int i = 0; i < array->dimensions; i++) {
        if (array->shape[i] < 1 || array->shape[i] > INT32_MAX)
            return gp_fail(error, GP_INVALID,
                           "the array's size along %c is %" PRId64 "; it must be from 1 to %d",
                           letters[i], array->shape[i], INT32_MAX);
        samples *= (double)array->shape[i];
        planes *= axis_named(letters[i]) <= GP_C ? (double)array->shape[i] : 1;
    }
    return (planes <= INT32_MAX && samples <= 0x1p48) ||
           gp_fail(error, GP_INVALID, "the array has more than 2^31 planes or 2^48 samples");
}

/* Taken from the smallest up, each step must lead past all that the smaller ones reach. */
static bool repeats_samples(const gp_arranged *a) {
    for (int axis = 0; axis < GP_AXES; axis++) {
        double step = fabs((double)a->array.stride_bytes[axis]), reach = a->type->bits / 8.0;
        for (int other = 0; other < GP_AXES; other++) {
            double own = fabs((double)a->array.stride_bytes[other]);
            reach += other != axis && own <= step ? own * (a->shape.size[other] - 1) : 0;
        }
        if (a->shape.size[axis] > 1 && step < reach)
            return true;
    }
    return false;
}

bool gp_arrange(const gpipe_image *array, const gp_image *wanted, gp_arranged *arranged,
                gp_error *error) {
    if (array->type < GPIPE_UINT8 || array->type > GPIPE_FLOAT64)
        return gp_fail(error, GP_INVALID, "the array's type is none of gpipe_type");
    if (array->dimensions < 2 || array->dimensions > GP_AXES)
        return gp_fail(error, GP_INVALID, "the array has %d dimensions, and an image has 2 to 5",
                       array->dimensions);
    gp_phrase letters = {""};
    if (!name_axes(array, wanted, &letters, error) || !check_sizes(array, letters.text, error))
        return false;
    *arranged = (gp_arranged){{array->data}, {.size = {1, 1, 1, 1, 1}}, &types[array->type]};
    int64_t bytes = arranged->type->bits / 8, packed = bytes;
    uint64_t offsets = (uintptr_t)array->data;
    for (int i = array->dimensions - 1; i >= 0; packed *= array->shape[i--]) {
        gp_axis axis = axis_named(letters.text[i]);
        int64_t stride = array->has_strides ? array->strides[i] : packed;
        arranged->shape.size[axis] = (int32_t)array->shape[i];
        arranged->array.stride_bytes[axis] = array->shape[i] > 1 ? stride : 0;
        offsets |= (uint64_t)arranged->array.stride_bytes[axis];
    }
    if (!array->data)
        return gp_fail(error, GP_INVALID, "the array has no data");
    if (array->on_gpu && offsets % (uint64_t)bytes)
        return gp_fail(error, GP_INVALID, "the samples on the GPU are not aligned; pass a copy");
    return !wanted || !repeats_samples(arranged) ||
           gp_fail(error, GP_INVALID, "the array to fill has samples that share their memory");
}

static uintptr_t end_of(const gp_arranged *a, bool is_high) {
    uintptr_t end = (uintptr_t)a->array.data + (is_high ? a->type->bits / 8 : 0);
    for (int axis = 0; axis < GP_AXES; axis++)
        if ((a->array.stride_bytes[axis] > 0) == is_high)
            end += (uintptr_t)a->array.stride_bytes[axis] * (uintptr_t)(a->shape.size[axis] - 1);
    return end;
}

bool gp_arrays_overlap(const gp_arranged *a, const gp_arranged *b) {
    return end_of(a, false) < end_of(b, true) && end_of(b, false) < end_of(a, true);
}

/* --- As a source. */

static bool convert_band(void *context, const gp_patch *band, gp_error *error) {
    enum { PIECE = 512 };
    gp_given_array *source = context;
    const gp_array_type *type = source->given.type;
    const int64_t *strides = source->given.array.stride_bytes;
    gp_conversion conversion = {type->number, type->bits, 1, source->file.source.image.dtype};
    const char *corner = gp_array_corner(&source->given.array, band);
    size_t bytes = type->bits / 8;
    uint64_t piece[PIECE];
    for (int64_t y = 0; y < band->height; y++)
        for (int64_t x = 0; x < band->width; x += PIECE) {
            size_t count = (size_t)GP_MIN(band->width - x, PIECE);
            const char *from = corner + y * strides[GP_Y] + x * strides[GP_X];
            if (strides[GP_X] > 0)
                gp_pack_samples(piece, from, count, bytes, (size_t)strides[GP_X], false);
            for (size_t i = 0; strides[GP_X] <= 0 && i < count; i++)
                memcpy((char *)piece + i * bytes, from + (int64_t)i * strides[GP_X], bytes);
            char *to = (char *)band->data + (size_t)y * band->pitch_bytes +
                       (size_t)x * gp_dtype_bytes(conversion.dtype);
            if (!gp_samples_convert(&conversion, (const uint8_t *)piece, 0, count, to, error))
                return gp_error_prefix(error, "%s: ", source->id);
        }
    if (conversion.changed && !atomic_exchange(&source->has_warned, true))
        gp_warn_of_changed_values(source->log, source->id, type->name, type->number);
    return true;
}

static bool read_given(gp_source *base, const gp_patch *patches, int count, gp_pool *pool,
                       gp_error *error) {
    gp_given_array *source = (gp_given_array *)base;
    const gp_array_type *type = source->given.type;
    if (!gp_samples_are(type->number, type->bits, base->image.dtype))
        return gp_patches_by_band(patches, count, pool, convert_band, source, error);
    gp_array_source plain = gp_array_source_of(&base->image, source->given.array);
    return plain.source.read(&plain.source, patches, count, pool, error);
}

static bool describe(const gpipe_image *array, gp_image *image, gp_error *error) {
    const double steps[] = {array->pixel_width, array->pixel_height, array->z_step,
                            array->frame_interval};
    for (size_t i = 0; i < sizeof steps / sizeof *steps; i++)
        if (steps[i] != 0 && !gp_step_is_plausible(steps[i]))
            return gp_fail(error, GP_INVALID,
                           "a pixel size, z step or frame interval must be over 0, not %g",
                           steps[i]);
    for (int c = 0; array->channel_names && c < image->shape.c; c++)
        if (!array->channel_names[c])
            return gp_fail(error, GP_INVALID, "channel %d has no name; give each one", c);
    for (int c = 0; array->channel_colors && c < image->shape.c; c++)
        if (array->channel_colors[c] < GP_NO_COLOR || array->channel_colors[c] > 0xFFFFFF)
            return gp_fail(error, GP_INVALID, "the colour of channel %d is not 0xRRGGBB", c);
    image->calibration = (gp_calibration){steps[0], steps[1], steps[2], steps[3]};
    image->channel_names = array->channel_names;
    image->channel_colors = array->channel_colors;
    image->rgb = array->rgb && image->shape.c == 3;
    return true;
}

bool gp_given_array_open(gp_given_array *source, const gpipe_image *array,
                         const gp_read_options *options, gp_region *region, gp_error *error) {
    if (!gp_arrange(array, NULL, &source->given, error))
        return false;
    gp_image image = {.shape = source->given.shape};
    if (!describe(array, &image, error) ||
        !gp_image_redescribe(&image, "the array", options, error))
        return false;
    gp_image_set_type(&image, source->given.type->number, source->given.type->bits, options);
    if (!gp_image_keep(&image, region))
        return gp_fail_memory(error);
    source->file.source = gp_array_source_of(&image, source->given.array).source;
    source->file.source.read = read_given;
    return true;
}
