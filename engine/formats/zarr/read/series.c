#include "engine/formats/zarr/read/series.h"

#include "engine/base/set.h"
#include "engine/base/thread.h"

#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

typedef struct {
    const char *store;
    gp_region *region;
    const char **names;
    int count;
    gp_text_set listed; /* every path so far */
    gp_error *error;
} listing;

/* Adds the images that the group at `path` is, or holds. */
typedef bool add_function(listing *l, const char *path);

static bool add_name(listing *l, const char *path) {
    if (l->count == GP_ZARR_MOST_SERIES)
        return gp_fail(l->error, GP_FAILED,
                       "it has more than the limit of %d images; load them by their paths",
                       GP_ZARR_MOST_SERIES);
    const char **names = gp_region_grow(l->region, l->names, (size_t)l->count, sizeof *names);
    if (!names)
        return gp_fail_memory(l->error);
    l->names = names;
    names[l->count++] = *path ? path : ".";
    return true;
}

static bool add_listed(listing *l, const char *path, const cJSON *name, add_function *add) {
    const char *child = gp_zarr_child(l->store, path, name, l->region, l->error);
    if (!child || !gp_keep_going(l->error))
        return false;
    if (!gp_text_set_add(&l->listed, child))
        return gp_fail(l->error, GP_FAILED, "%s: the metadata lists it twice; correct that", child);
    return gp_text_set_has(&l->listed, child) ? add(l, child) : gp_fail_memory(l->error);
}

/* The items are paths in the group at `path`, or objects that have one. */
static bool add_each(listing *l, const char *path, const cJSON *list, add_function *add) {
    for (const cJSON *item = list ? list->child : NULL; item; item = item->next)
        if (!add_listed(l, path, cJSON_IsObject(item) ? gp_zarr_member(item, "path") : item, add))
            return false;
    return true;
}

/* Reads a group that the standard gives a fixed name, if it is there. Free it in either case. */
static const char *read_fixed(listing *l, const char *path, const char *name, gp_zarr_node *node) {
    const cJSON item = {.type = cJSON_String, .valuestring = (char *)name};
    const char *child = gp_zarr_child(l->store, path, &item, l->region, l->error);
    *node = (gp_zarr_node){0};
    return child && gp_zarr_node_read(l->store, child, node, l->error) ? child : NULL;
}

/* The image's own metadata is read only once it is chosen, so a damaged one fails by itself. */
static bool add_image(listing *l, const char *path) {
    gp_zarr_node node;
    const char *labels = read_fixed(l, path, "labels", &node);
    bool ok = labels && add_name(l, path) &&
              add_each(l, labels, gp_zarr_member(node.ome, "labels"), add_name);
    gp_zarr_node_free(&node);
    return ok;
}

static const cJSON *fields_of(const gp_zarr_node *well) {
    return gp_zarr_member(gp_zarr_member(well->ome, "well"), "images");
}

static bool add_well(listing *l, const char *path) {
    gp_zarr_node node;
    bool ok = gp_zarr_node_read(l->store, path, &node, l->error);
    if (ok && !fields_of(&node))
        ok = gp_fail(l->error, GP_FAILED,
                     "%s: this well is missing, or does not list its images; copy the store again, "
                     "or load the fields that are there, by ending the path with "
                     "/{row}/{column}/{field}",
                     path);
    ok = ok && add_each(l, path, fields_of(&node), add_image);
    gp_zarr_node_free(&node);
    return ok;
}

static bool add_numbered_images(listing *l) {
    for (int number = 0;; number++) {
        const cJSON name = {.type = cJSON_Number, .valuedouble = number};
        const char *folder = gp_region_printf(l->region, "%s/%d", l->store, number);
        struct stat status;
        if (!folder)
            return gp_fail_memory(l->error);
        if (lstat(folder, &status) != 0)
            return true;
        if (!add_listed(l, "", &name, add_image))
            return false;
    }
}

static bool add_bioformats2raw_layout(listing *l) {
    gp_zarr_node node;
    bool ok = read_fixed(l, "", "OME", &node);
    const cJSON *series = gp_zarr_member(node.ome, "series");
    ok = ok && (series ? add_each(l, "", series, add_image) : add_numbered_images(l));
    gp_zarr_node_free(&node);
    return ok;
}

static bool add_root(listing *l, const gp_zarr_node *root) {
    const cJSON *plate = gp_zarr_member(root->ome, "plate");
    const cJSON *labels = gp_zarr_member(root->ome, "labels");
    if (root->array)
        return add_name(l, "");
    if (gp_zarr_member(root->ome, "multiscales"))
        return add_image(l, "");
    if (plate)
        return add_each(l, "", gp_zarr_member(plate, "wells"), add_well);
    if (fields_of(root))
        return add_each(l, "", fields_of(root), add_image);
    if (gp_zarr_member(root->ome, "bioformats2raw.layout"))
        return add_bioformats2raw_layout(l);
    if (labels)
        return add_each(l, "", labels, add_name);
    return gp_fail(l->error, GP_FAILED,
                   "this Zarr group is no OME-Zarr image, plate or well; if a folder in it is one, "
                   "or is an array, give the path of that");
}

bool gp_zarr_list_series(gp_container *container, gp_error *error) {
    gp_zarr_index *index = container->index = GP_NEW(container->region, gp_zarr_index, 1);
    if (!index)
        return gp_fail_memory(error);
    listing l = {container->path, container->region, .listed = GP_EMPTY_TEXT_SET, .error = error};
    gp_zarr_node root;
    bool ok = gp_zarr_node_read(l.store, "", &root, error) && add_root(&l, &root);
    *index = (gp_zarr_index){root.document, root.array != NULL};
    container->series_names = l.names;
    container->series_count = l.count;
    gp_zarr_node_free(&root);
    gp_text_set_free(&l.listed);
    return ok;
}

static bool is_listed_field(const char *folder) {
    char above[PATH_MAX], own[PATH_MAX];
    snprintf(above, sizeof above, "%s", folder);
    snprintf(own, sizeof own, "%s", folder);
    const char *name = basename(own);
    gp_zarr_node well;
    gp_error ignored;
    const cJSON *fields =
        gp_zarr_node_read(dirname(above), "", &well, &ignored) ? fields_of(&well) : NULL;
    bool is_listed = false;
    for (const cJSON *field = fields ? fields->child : NULL; field; field = field->next)
        is_listed |= strcmp(gp_zarr_name_of(gp_zarr_member(field, "path")), name) == 0;
    gp_zarr_node_free(&well);
    return is_listed;
}

/* What is damaged or unfinished counts as an image, so that it fails by name and is not passed
 * over. */
gp_folder_role gp_zarr_folder_role(const char *folder) {
    gp_zarr_node node;
    gp_error ignored;
    bool is_image = (!gp_zarr_node_read(folder, "", &node, &ignored) && gp_zarr_is_node(folder)) ||
                    gp_zarr_member(node.ome, "multiscales") || gp_zarr_member(node.ome, "plate") ||
                    gp_zarr_member(node.ome, "bioformats2raw.layout");
    bool is_node = node.format != 0;
    gp_zarr_node_free(&node);
    if (is_image || is_listed_field(folder))
        return GP_FOLDER_IMAGE;
    return is_node ? GP_FOLDER_PART : GP_FOLDER_PLAIN;
}

void gp_zarr_warn_of_gaps(const char *folder, const gp_log *log) {
    gp_zarr_node node;
    const cJSON *list = NULL;
    if (gp_zarr_node_read(folder, "", &node, &(gp_error){0}) && !(list = fields_of(&node)))
        list = gp_zarr_member(gp_zarr_member(node.ome, "plate"), "wells");
    for (const cJSON *item = list ? list->child : NULL; item; item = item->next) {
        char path[PATH_MAX];
        snprintf(path, sizeof path, "%s%s", folder, gp_zarr_name_of(gp_zarr_member(item, "path")));
        if (access(path, F_OK) != 0)
            gp_log_say(log, GP_LOG_WARNING,
                       "%s is listed in its plate but is not there, so it is no data set; copy the "
                       "store again if it should be",
                       path);
    }
    gp_zarr_node_free(&node);
}
