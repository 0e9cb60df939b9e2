/* One scene of a CZI file as an image. */
#ifndef GP_FORMATS_CZI_SCENE_H
#define GP_FORMATS_CZI_SCENE_H

#include "engine/formats/czi/directory.h"
#include "engine/formats/czi/metadata.h"
#include "engine/formats/czi/mosaic.h"

typedef struct {
    gp_czi_directory directory; /* without the pyramids, and sorted by scene */
    int32_t *scene_ends;        /* in its subblocks */
    gp_czi_metadata metadata;
    const char *xml_fault; /* NULL, or why there is no metadata */
    int32_t least_c, most_c;
} gp_czi_index;

/* Where one of the image's channels comes from. */
typedef struct {
    int32_t c;  /* from the scene's first */
    int sample; /* 0 for grey; else red, green, blue or alpha */
} gp_czi_origin;

typedef struct {
    int32_t first[GP_AXES];  /* the file's coordinates of the scene's origin */
    gp_shape shape;          /* with each colour channel counted once */
    gp_shape plane_steps;    /* what T, Z and C add to the number of a plane */
    double x_scale, y_scale; /* the size of a stored pixel, in those of the calibration */
    gp_czi_mosaic mosaic;
    gp_czi_origin *origins;
} gp_czi_scene;

static inline int32_t gp_czi_plane_number(const gp_czi_scene *scene, int32_t t, int32_t z,
                                          int32_t c) {
    return t * scene->plane_steps.t + z * scene->plane_steps.z + c * scene->plane_steps.c;
}

/* The steps of `describe`, in order. The first gives the scene's shape and tiles. */
bool gp_czi_scene_lay_out(gp_czi_scene *scene, const gp_stored_image *stored, const gp_log *log,
                          gp_error *error);

/* Refuses, leaves out or warns of what is missing. */
bool gp_czi_scene_check_planes(gp_czi_scene *scene, const gp_czi_index *index, bool incomplete,
                               const gp_log *log, gp_error *error);

/* Gives the image its shape, type, and the channels' names and colours. */
bool gp_czi_scene_list_channels(gp_czi_scene *scene, gp_stored_image *stored, gp_error *error);

bool gp_czi_scene_calibrate(const gp_czi_scene *scene, gp_stored_image *stored, gp_error *error);

#endif
