/* What the XML of a CZI file says about its images. */
#ifndef GP_FORMATS_CZI_METADATA_H
#define GP_FORMATS_CZI_METADATA_H

#include "engine/base/image.h"

typedef struct {
    const char *name; /* NULL if it has none */
    gp_color color;
} gp_czi_channel;

typedef struct {
    gp_czi_channel *at;
    int count;
} gp_czi_channel_list;

typedef struct {
    int32_t index;
    const char *name;
} gp_czi_scene_name;

typedef struct {
    gp_calibration steps;
    gp_shape promised; /* T, Z and C; 0 where it does not say */
    gp_czi_channel_list acquired, displayed;
    gp_czi_scene_name *scenes;
    int scene_count;
    double *times; /* of the frames, in seconds */
    int time_count;
} gp_czi_metadata;

/* A fault in the XML is GP_INVALID. */
bool gp_czi_metadata_parse(gp_czi_metadata *metadata, const char *xml, gp_region *region,
                           gp_error *error);

gp_czi_channel gp_czi_metadata_channel(const gp_czi_metadata *metadata, int64_t index);

/* From a subblock's own XML: when it was taken, in seconds, or NaN. A fault is GP_INVALID. */
bool gp_czi_acquisition_time(const char *xml, double *seconds, gp_error *error);

#endif
