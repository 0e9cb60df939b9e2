#include "engine/base/image.h"

#include "engine/base/json.h"

#include <stdio.h>
#include <string.h>

const char *const gp_dtype_names[] = {"uint8", "uint16", "float32", "uint32",
                                      "int16", "uint64", "float64", NULL};

int64_t gp_shape_planes(gp_shape shape) {
    return (int64_t)shape.t * shape.z * shape.c;
}

gp_phrase gp_shape_phrase(gp_shape shape) {
    gp_phrase phrase;
    snprintf(phrase.text, sizeof phrase.text, "T%d Z%d C%d Y%d X%d", shape.t, shape.z, shape.c,
             shape.y, shape.x);
    return phrase;
}

gp_phrase gp_image_phrase(const gp_image *image) {
    const char *kind = image->rgb ? " RGB" : "";
    if (image->kind == GP_KIND_TABLE)
        return (gp_phrase){"table"};
    if (image->kind == GP_KIND_MASK)
        kind = " mask";
    if (image->kind == GP_KIND_LABELS)
        kind = image->per == GP_PER_VOLUME ? " labels per volume" : " labels per plane";
    gp_phrase phrase;
    snprintf(phrase.text, sizeof phrase.text, "%.64s %s%s", gp_shape_phrase(image->shape).text,
             gp_dtype_names[image->dtype], kind);
    return phrase;
}

size_t gp_image_plane_bytes(const gp_image *image) {
    return (size_t)image->shape.y * (size_t)image->shape.x * gp_dtype_bytes(image->dtype);
}

void gp_image_forget_channels(gp_image *image) {
    image->channel_names = NULL;
    image->channel_colors = NULL;
    image->opaque_rgba = false;
}

static const gp_schema *keep_schema(const gp_schema *schema, gp_region *region) {
    gp_column *columns =
        gp_region_copy(region, schema->columns, (size_t)schema->count * sizeof *columns);
    for (int i = 0; i < schema->count; i++)
        if (!columns || !(columns[i].name = gp_region_printf(region, "%s", columns[i].name)))
            return NULL;
    return gp_region_copy(region, &(gp_schema){columns, schema->count}, sizeof *schema);
}

bool gp_image_keep(gp_image *image, gp_region *region) {
    if (image->schema && !(image->schema = keep_schema(image->schema, region)))
        return false;
    if (image->channel_colors) {
        image->channel_colors = gp_region_copy(region, image->channel_colors,
                                               (size_t)image->shape.c * sizeof(gp_color));
        if (!image->channel_colors)
            return false;
    }
    if (!image->channel_names)
        return true;
    const char **names = GP_NEW(region, const char *, image->shape.c);
    for (int c = 0; c < image->shape.c; c++)
        if (!names || !(names[c] = gp_region_printf(region, "%s", image->channel_names[c])))
            return false;
    image->channel_names = names;
    return true;
}

void gp_image_signature(const gp_image *image, gp_text *out) {
    const gp_calibration *steps = &image->calibration;
    gp_text_printf(out, "%s %a %a %a %a", gp_image_phrase(image).text, steps->x_um, steps->y_um,
                   steps->z_um, steps->frame_s);
    for (int c = 0; image->channel_names && c < image->shape.c; c++)
        gp_json_quote(out, image->channel_names[c]);
    for (int c = 0; image->channel_colors && c < image->shape.c; c++)
        gp_text_printf(out, " %d", image->channel_colors[c]);
    for (int i = 0; image->schema && i < image->schema->count; i++) {
        gp_text_printf(out, " %d", image->schema->columns[i].type);
        gp_json_quote(out, image->schema->columns[i].name);
    }
    gp_text_puts(out, image->stretched ? " stretched" : "");
    gp_text_puts(out, image->opaque_rgba ? " RGBA\n" : "\n");
}

gp_patch gp_patch_of_plane(const gp_image *image, int32_t t, int32_t z, int32_t c, void *data) {
    return (gp_patch){.t = t,
                      .z = z,
                      .c = c,
                      .height = image->shape.y,
                      .width = image->shape.x,
                      .data = data,
                      .pitch_bytes = (size_t)image->shape.x * gp_dtype_bytes(image->dtype)};
}

bool gp_patch_is_plane(const gp_patch *patch, const gp_image *image) {
    return patch->height == image->shape.y && patch->width == image->shape.x &&
           patch->pitch_bytes == (size_t)image->shape.x * gp_dtype_bytes(image->dtype);
}

bool gp_patch_is_inside(const gp_patch *patch, gp_shape shape) {
    const int32_t starts[GP_AXES] = {patch->t, patch->z, patch->c, patch->y, patch->x};
    const int32_t lengths[GP_AXES] = {1, 1, 1, patch->height, patch->width};
    for (int axis = 0; axis < GP_AXES; axis++)
        if (starts[axis] < 0 || lengths[axis] > shape.size[axis] - starts[axis])
            return false;
    return true;
}

static char *sample_at(const gp_patch *patch, int32_t y, int32_t x, size_t sample_bytes) {
    return (char *)patch->data + (size_t)(y - patch->y) * patch->pitch_bytes +
           (size_t)(x - patch->x) * sample_bytes;
}

void gp_patch_copy(const gp_patch *to, const gp_patch *from, gp_dtype dtype) {
    size_t bytes = gp_dtype_bytes(dtype);
    int32_t left = GP_MAX(to->x, from->x), right = GP_MIN(to->x + to->width, from->x + from->width);
    int32_t bottom = GP_MIN(to->y + to->height, from->y + from->height);
    for (int32_t y = GP_MAX(to->y, from->y); y < bottom && left < right; y++)
        memcpy(sample_at(to, y, left, bytes), sample_at(from, y, left, bytes),
               (size_t)(right - left) * bytes);
}
