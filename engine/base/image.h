/* What is known about an image apart from its samples. */
#ifndef GP_BASE_IMAGE_H
#define GP_BASE_IMAGE_H

#include "engine/base/region.h"
#include "engine/base/rows.h"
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

/* Outside these bounds a step is rubbish, and could overflow what is computed from it. */
static inline bool gp_step_is_plausible(double step) {
    return step >= 1e-15 && step <= 1e15;
}

/* 0xRRGGBB: what a viewer shows a channel's brightest samples as. */
typedef int32_t gp_color;
enum { GP_NO_COLOR = -1 };

typedef struct {
    gp_shape shape;
    gp_dtype dtype;
    gp_kind kind;
    gp_per per;       /* what labels are numbered within; never a volume when Z is 1 */
    bool rgb;         /* exactly three channels, which were loaded or made as colours */
    bool opaque_rgba; /* exactly four: those three, and an alpha channel that hides nothing */
    bool stretched;   /* with `rgb`: 0 to 255 is black to white already, as `composite` leaves it */
    /* Of labels: the id of the node that numbered them. A node that leaves it NULL is that node. */
    const char *numbering;
    gp_calibration calibration;
    const char *const *channel_names; /* NULL, or one for each channel, "" where unknown */
    const gp_color *channel_colors;   /* NULL, or one for each channel, which may be GP_NO_COLOR */
    const gp_schema *schema;          /* of a table; else NULL */
} gp_image;

/* A rectangle of one plane, and where its samples are in host memory, in native byte order. */
typedef struct {
    int32_t t, z, c, y, x, height, width;
    void *data;
    size_t pitch_bytes; /* from one row to the next */
} gp_patch;

extern const char *const gp_dtype_names[]; /* by gp_dtype, then NULL */

int64_t gp_shape_planes(gp_shape shape);
gp_phrase gp_shape_phrase(gp_shape shape);        /* "T1 Z40 C2 Y152 X126" */
gp_phrase gp_image_phrase(const gp_image *image); /* the shape, the type and the kind */
size_t gp_image_plane_bytes(const gp_image *image);

/* For an image whose channels are no longer the ones described. Whatever changes the size of C
 * must call this, or give the image new names and colours. */
void gp_image_forget_channels(gp_image *image);

/* Moves what the image points to into the region. False if memory runs out. */
bool gp_image_keep(gp_image *image, gp_region *region);

/* Adds a line that is the same for two images only if all that is known about them is. */
void gp_image_signature(const gp_image *image, gp_text *out);

/* A whole plane, with its rows back to back. */
gp_patch gp_patch_of_plane(const gp_image *image, int32_t t, int32_t z, int32_t c, void *data);
bool gp_patch_is_plane(const gp_patch *patch, const gp_image *image);
bool gp_patch_is_inside(const gp_patch *patch, gp_shape shape);

/* Copies the samples that two patches of one plane have in common. */
void gp_patch_copy(const gp_patch *to, const gp_patch *from, gp_dtype dtype);

#endif
