/* A folder that gets its name only when it is whole. Until then it lies in a hidden one, which the
 * next attempt clears if the process is killed; see workfolder.h.
 *
 * It changes places with the folder that it replaces in one step. Where the file system cannot do
 * that (NFS, Lustre), the name is free between two steps, and the next attempt puts back the old
 * folder of a process that was killed there. The old folder is removed on closing. */
#ifndef GP_FORMATS_IO_OUTFOLDER_H
#define GP_FORMATS_IO_OUTFOLDER_H

#include "engine/base/error.h"

#include <stddef.h>

typedef struct gp_outfolder gp_outfolder;

typedef struct {
    const char *path;
    /* If 0, missing folders are made, and a symbolic link is followed and stays. Otherwise this
     * much of the path names a folder that exists, and the work is hidden there. */
    size_t home_length;
    const char *kind;         /* what it may replace, in words: "Zarr store" */
    const char *const *marks; /* a folder is of that kind if it has one of these files; then NULL */
} gp_folder_place;

/* Whether the path is free, or has a folder that may be replaced. Changes nothing. */
bool gp_outfolder_check(const gp_folder_place *place, gp_error *error);

/* What `place` points to must outlive the folder. With `sync`, publishing flushes it to disk. */
gp_outfolder *gp_outfolder_open(const gp_folder_place *place, bool sync, gp_error *error);

/* Both are the folder's own: where its files go, and where its work is hidden. */
int gp_outfolder_descriptor(const gp_outfolder *folder);
int gp_outfolder_home(const gp_outfolder *folder);

/* Gives it its name, with the permissions of the folder that had that. */
bool gp_outfolder_publish(gp_outfolder *folder, gp_error *error);

/* Undoes publishing, unless another folder has taken the name since. */
void gp_outfolder_retract(gp_outfolder *folder);

/* Removes the folder unless it is published, and otherwise the one that it replaced. */
void gp_outfolder_close(gp_outfolder *folder);

/* Clears what killed processes left on their way to a folder that exists. */
void gp_outfolder_tidy(const gp_folder_place *place);

#endif
