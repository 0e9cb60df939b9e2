/* The JSON files of an OME-Zarr image or label image. */
#ifndef GP_FORMATS_ZARR_WRITE_METADATA_H
#define GP_FORMATS_ZARR_WRITE_METADATA_H

#include "engine/formats/zarr/write/chunks.h"
#include "engine/formats/zarr/write/window.h"

#define GP_ZARR_GROUP_2 "{\"zarr_format\": 2}\n" /* a .zgroup */

typedef struct {
    gp_zarr_chunks *chunks; /* which says where they go, and counts their bytes */
    const gp_image *image;
    const char *provenance;         /* may be NULL */
    const gp_zarr_sampler *sampler; /* of an image */
    const char *labels_id;          /* of labels; otherwise NULL */
} gp_zarr_description;

/* The file that has a group's attributes. */
static inline const char *gp_zarr_attributes_name(int format) {
    return format == 3 ? "zarr.json" : ".zattrs";
}

/* Writes those of the group and of its arrays. */
bool gp_zarr_metadata_write(const gp_zarr_description *description, gp_error *error);

#endif
