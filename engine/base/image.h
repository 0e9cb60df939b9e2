/* What is known about an image apart from its samples. */
#ifndef GP_BASE_IMAGE_H
#define GP_BASE_IMAGE_H

#include "engine/base/text.h"
#include "kernels/common/types.h"

typedef enum { GP_T, GP_Z, GP_C, GP_Y, GP_X, GP_AXES } gp_axis;
#define GP_AXIS_LETTERS "tzcyx"

typedef union {
    struct {
        int32_t t, z, c, y, x;
    };
    int32_t size[GP_AXES];
} gp_shape;

typedef enum {
    GP_KIND_IMAGE,
    GP_KIND_MASK,   /* uint8, 0 or 255 */
    GP_KIND_LABELS, /* uint32, 0 for background */
    GP_KIND_TABLE   /* rows, made for each plane or volume of the shape */
} gp_kind;

typedef enum { GP_PER_PLANE, GP_PER_VOLUME, GP_PER_STACK } gp_per;

/* 0 stands for unknown. */
typedef struct {
    double x_um, y_um, z_um, frame_s;
} gp_calibration;

typedef struct {
    gp_shape shape;
    gp_dtype dtype;
    gp_kind kind;
    gp_per per; /* what labels are numbered within; never a volume when Z is 1 */
    bool rgb;   /* exactly three channels, which were loaded or made as colours */
    gp_calibration calibration;
    const char *const *channel_names; /* NULL, or one for each channel, "" where unknown */
} gp_image;

/* One plane in host memory: rows back to back, in the machine's byte order. */
typedef struct {
    int32_t t, z, c;
    void *data;
} gp_plane;

extern const char *const gp_dtype_names[]; /* by gp_dtype, then NULL */

int64_t gp_shape_planes(gp_shape shape);
gp_label gp_shape_label(gp_shape shape);        /* "T1 Z40 C2 Y152 X126" */
gp_label gp_image_label(const gp_image *image); /* the shape, the type and the kind */
size_t gp_image_plane_bytes(const gp_image *image);

#endif
