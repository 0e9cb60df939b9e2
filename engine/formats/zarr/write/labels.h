/* The group `labels` of an image, which lists its label images. */
#ifndef GP_FORMATS_ZARR_WRITE_LABELS_H
#define GP_FORMATS_ZARR_WRITE_LABELS_H

#include "engine/formats/io/outfolder.h"

#define GP_ZARR_LABELS "labels"

/* Makes the group in the folder of a new image. A failure names `path`. */
bool gp_zarr_labels_write(int image, int format, const char *const *ids, int count,
                          const char *path, gp_error *error);

/* A label image on its way into the group of an image that exists. Other processes may be adding
 * theirs, so the list is read and replaced under a lock. */
typedef struct {
    /* The caller's. */
    const char *image; /* its path */
    const char *id;
    int format;
    bool sync;
    gp_outfolder *folder; /* with the image's as its home */

    bool made_folder, made_group, made_entry;
} gp_zarr_addition;

/* Whether the group is missing, or can be added to. Needs no `folder`, and changes nothing. */
bool gp_zarr_addition_check(const gp_zarr_addition *addition, gp_error *error);

/* Publishes the folder, and then lists it. */
bool gp_zarr_addition_commit(gp_zarr_addition *addition, gp_error *error);
void gp_zarr_addition_retract(gp_zarr_addition *addition);

/* Removes the lock and the hidden lists that a killed process left in an image. */
void gp_zarr_labels_tidy(const char *image);

#endif
