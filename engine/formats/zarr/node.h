/* The metadata of one folder of a Zarr store, which is a group or an array.
 *
 * Here and in array.h and image.h, `store` is the folder that the user named, and `path` lies in
 * it; "" is the store itself. Messages name places by `path`, and the caller adds the store. */
#ifndef GP_FORMATS_ZARR_NODE_H
#define GP_FORMATS_ZARR_NODE_H

#include "engine/base/region.h"
#include "engine/formats/io/stamp.h"
#include "engine/formats/metadata/json.h"

enum { GP_ZARR_MOST_METADATA_BYTES = 64 << 20 };

/* A metadata file as it was when it was read. */
typedef struct {
    const char *name; /* within its folder; NULL if there is no such file */
    gp_file_stamp stamp;
} gp_zarr_document;

typedef struct {
    int format;                /* 2 (OME-Zarr up to 0.4) or 3; 0 if the folder has no metadata */
    const cJSON *array;        /* NULL for a group */
    const cJSON *attributes;   /* may be NULL */
    const cJSON *ome;          /* what has `multiscales`, `plate` or `labels`; may be NULL */
    gp_zarr_document document; /* the file that `array` is from, or else `attributes` */
    cJSON *trees[2];           /* what those point into */
} gp_zarr_node;

/* Whether the folder has the metadata of a group or an array, sound or not. Reads no file. */
bool gp_zarr_is_node(const char *folder);

/* A folder that is missing, or has no metadata, is no failure. Free the node in either case. */
bool gp_zarr_node_read(const char *store, const char *path, gp_zarr_node *node, gp_error *error);
void gp_zarr_node_free(gp_zarr_node *node);

/* Joins two parts of a path, either of which may be empty. NULL if memory runs out. */
char *gp_zarr_join(const char *folder, const char *name, gp_region *region);

/* The path that the metadata of the group at `path` gives as `name`, a string or a number. Fails if
 * that leads out of the store, by its spelling or through a link. */
const char *gp_zarr_child(const char *store, const char *path, const cJSON *name, gp_region *region,
                          gp_error *error);

/* Puts a file's place in front of the message. Returns false. */
bool gp_zarr_locate(const char *path, const char *name, gp_error *error);

/* NULL if there is no such member, or it is null. `object` may be NULL. */
const cJSON *gp_zarr_member(const cJSON *object, const char *key);

#endif
