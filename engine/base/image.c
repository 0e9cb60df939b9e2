#include "engine/base/image.h"

#include <stdio.h>

const char *const gp_dtype_names[] = {"uint8", "uint16", "float32", "uint32",
                                      "int16", "uint64", "float64", NULL};

int64_t gp_shape_planes(gp_shape shape) {
    return (int64_t)shape.t * shape.z * shape.c;
}

gp_label gp_shape_label(gp_shape shape) {
    gp_label label;
    snprintf(label.text, sizeof label.text, "T%d Z%d C%d Y%d X%d", shape.t, shape.z, shape.c,
             shape.y, shape.x);
    return label;
}

gp_label gp_image_label(const gp_image *image) {
    const char *kind = image->rgb ? " RGB" : "";
    if (image->kind == GP_KIND_TABLE)
        return (gp_label){"table"};
    if (image->kind == GP_KIND_MASK)
        kind = " mask";
    if (image->kind == GP_KIND_LABELS)
        kind = image->per == GP_PER_VOLUME ? " labels per volume" : " labels per plane";
    gp_label label;
    snprintf(label.text, sizeof label.text, "%.64s %s%s", gp_shape_label(image->shape).text,
             gp_dtype_names[image->dtype], kind);
    return label;
}

size_t gp_image_plane_bytes(const gp_image *image) {
    return (size_t)image->shape.y * (size_t)image->shape.x * gp_dtype_bytes(image->dtype);
}
