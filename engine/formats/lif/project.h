/* The images that the XML of a Leica file describes. */
#ifndef GP_FORMATS_LIF_PROJECT_H
#define GP_FORMATS_LIF_PROJECT_H

#include "engine/base/image.h"

/* The numbers of the dimensions. */
enum {
    GP_LIF_X = 1,
    GP_LIF_Y,
    GP_LIF_Z,
    GP_LIF_T,
    GP_LIF_EMISSION,
    GP_LIF_ROTATION,
    GP_LIF_XT_SLICES,
    GP_LIF_T_SLICES,
    GP_LIF_EXCITATION,
    GP_LIF_TILE,
    GP_LIF_LOOP
};

/* Here and below, a whole number that is missing or malformed is -1. */
typedef struct {
    int64_t id, size, step_bytes, step_bits;
    double origin, length; /* from the first sample to the last */
    const char *unit;
} gp_lif_dimension;

typedef struct {
    int64_t offset_bytes, offset_bits, bits;
    int64_t data_type; /* 0 for whole numbers, 1 for floats */
    int64_t tag;       /* 0 for grey; 1 to 3 for red, green and blue */
    gp_color color;
    const char *dye; /* NULL if it names none */
} gp_lif_channel;

/* The dyes of the detectors that were on, in order; NULL for one that has none. */
typedef struct {
    const char **at;
    int count;
} gp_lif_dyes;

typedef struct gp_lif_image {
    struct gp_lif_image *next;
    const char *name; /* with its folders */
    const char *block_id;
    bool has_samples; /* false if the XML gives its block no bytes */
    gp_lif_dimension *dimensions;
    gp_lif_channel *channels;
    int dimension_count, channel_count;
    /* Of the steps of a sequential scan; of the setting itself; and of every band that has one. */
    gp_lif_dyes sequential_dyes, active_dyes, band_dyes;
    uint64_t *stamps; /* for each stored picture, in units of 100 ns */
    int64_t stamp_count;
} gp_lif_image;

typedef struct {
    int64_t version;
    bool is_extension;   /* a .lifext file */
    gp_lif_image *first; /* depth first */
    int image_count;
    int photon_list_count; /* of FLIM and FCS, which are no images */
} gp_lif_project;

bool gp_lif_project_parse(gp_lif_project *project, const char *xml, gp_region *region,
                          gp_error *error);

#endif
