#include "engine/formats/zarr/write/labels.h"

#include "engine/formats/io/lockfile.h"
#include "engine/formats/io/outfile.h"
#include "engine/formats/io/target.h"
#include "engine/formats/io/tree.h"
#include "engine/formats/io/unnamed.h"
#include "engine/formats/zarr/node.h"
#include "engine/formats/zarr/write/metadata.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define LOCK ".labels.lock"

/* The file that has the list, with whatever else it holds. */
typedef struct {
    cJSON *root, *ids;
    bool existed;
} listing;

typedef struct {
    char text[PATH_MAX];
} file_path;

/* One that is too long comes out empty. */
static file_path in_group(const char *image, const char *name) {
    file_path path;
    if (snprintf(path.text, sizeof path.text, "%s/" GP_ZARR_LABELS "/%s", image, name) >= PATH_MAX)
        path.text[0] = '\0';
    return path;
}

static cJSON *find_or_add(cJSON *object, const char *key, cJSON *(*add)(cJSON *, const char *)) {
    cJSON *found = cJSON_GetObjectItemCaseSensitive(object, key);
    return found || !cJSON_IsObject(object) ? found : add(object, key);
}

/* Takes over `root`, which is NULL for a new file. Fails for want of memory, or for a file that has
 * something else in the list's place. */
static bool open_listing(listing *list, cJSON *root, int format) {
    *list = (listing){root, .existed = root};
    if (!root)
        list->root =
            gp_json_parse(format == 3 ? "{\"zarr_format\": 3, \"node_type\": \"group\"}" : "{}");
    cJSON *holder = list->root;
    if (format == 3) {
        holder = find_or_add(holder, "attributes", cJSON_AddObjectToObject);
        holder = find_or_add(holder, "ome", cJSON_AddObjectToObject);
        if (!gp_zarr_member(holder, "version") &&
            !cJSON_AddStringToObject(holder, "version", "0.5"))
            return false;
    }
    list->ids = find_or_add(holder, GP_ZARR_LABELS, cJSON_AddArrayToObject);
    return cJSON_IsArray(list->ids);
}

static bool add_id(const listing *list, const char *id) {
    return cJSON_AddItemToArray(list->ids, cJSON_CreateString(id));
}

/* NULL if it is not listed. */
static cJSON *find_id(const listing *list, const char *id) {
    cJSON *item = cJSON_GetArrayItem(list->ids, 0);
    while (item && !(cJSON_IsString(item) && strcmp(item->valuestring, id) == 0))
        item = item->next;
    return item;
}

static bool write_text(int image, const char *name, const char *text) {
    return gp_tree_write(image, in_group(".", name).text, text, strlen(text), 0);
}

bool gp_zarr_labels_write(int image, int format, const char *const *ids, int count,
                          const char *path, gp_error *error) {
    listing list;
    bool ok = open_listing(&list, NULL, format);
    for (int i = 0; ok && i < count; i++)
        ok = add_id(&list, ids[i]);
    char *text = ok ? cJSON_Print(list.root) : NULL;
    if (!text)
        ok = gp_fail_memory(error);
    else if ((format == 2 && !write_text(image, ".zgroup", GP_ZARR_GROUP_2)) ||
             !write_text(image, gp_zarr_attributes_name(format), text))
        ok = gp_fail_writing(path, error);
    cJSON_free(text);
    cJSON_Delete(list.root);
    return ok;
}

static bool refuse_group(const gp_zarr_addition *a, gp_error *error) {
    return gp_fail(error, GP_FAILED,
                   "%s/" GP_ZARR_LABELS " is no group with a list of labels in its image's "
                   "version; move it away",
                   a->image);
}

/* Delete the root in either case. */
static bool read_listing(const gp_zarr_addition *a, listing *list, gp_error *error) {
    gp_zarr_node node;
    *list = (listing){0};
    bool ok = gp_zarr_node_read(a->image, GP_ZARR_LABELS, &node, error) ||
              gp_error_prefix(error, "%s: ", a->image);
    if (ok && node.format && (node.format != a->format || node.array))
        ok = refuse_group(a, error);
    cJSON *root = ok && (node.format == 3 || node.attributes) ? node.trees[0] : NULL;
    if (root)
        node.trees[0] = NULL;
    gp_zarr_node_free(&node);
    errno = 0;
    return ok && (open_listing(list, root, a->format) ||
                  (errno == ENOMEM ? gp_fail_memory(error) : refuse_group(a, error)));
}

static bool save_text(const gp_zarr_addition *a, const char *name, const char *text,
                      gp_error *error) {
    return gp_outfile_save(in_group(a->image, name).text, text, strlen(text), a->sync, error);
}

static bool save_listing(const gp_zarr_addition *a, const listing *list, gp_error *error) {
    char *text = cJSON_Print(list->root);
    bool ok = text ? save_text(a, gp_zarr_attributes_name(a->format), text, error)
                   : gp_fail_memory(error);
    cJSON_free(text);
    return ok;
}

bool gp_zarr_addition_check(const gp_zarr_addition *addition, gp_error *error) {
    file_path group = in_group(addition->image, "");
    struct stat status;
    if (group.text[0])
        *strrchr(group.text, '/') = '\0';
    if (lstat(group.text, &status) == 0 && !S_ISDIR(status.st_mode))
        return refuse_group(addition, error);
    listing list;
    bool ok = read_listing(addition, &list, error);
    cJSON_Delete(list.root);
    return ok;
}

static bool enter_in_list(gp_zarr_addition *a, gp_error *error) {
    listing list;
    bool ok = read_listing(a, &list, error);
    if (ok && a->format == 2 && access(in_group(a->image, ".zgroup").text, F_OK) != 0) {
        a->made_group = true;
        ok = save_text(a, ".zgroup", GP_ZARR_GROUP_2, error);
    }
    if (ok && !find_id(&list, a->id)) {
        a->made_entry = true;
        a->made_group |= a->format == 3 && !list.existed;
        ok = add_id(&list, a->id) ? save_listing(a, &list, error) : gp_fail_memory(error);
    }
    cJSON_Delete(list.root);
    return ok;
}

/* Others may have entered theirs since, and then the group stays. */
static bool remove_from_list(const gp_zarr_addition *a) {
    gp_error ignored;
    listing list;
    bool ok = read_listing(a, &list, &ignored);
    cJSON *entry = ok && a->made_entry ? find_id(&list, a->id) : NULL;
    if (entry)
        cJSON_Delete(cJSON_DetachItemViaPointer(list.ids, entry));
    if (ok && a->made_group && cJSON_GetArraySize(list.ids) == 0) {
        unlink(in_group(a->image, gp_zarr_attributes_name(a->format)).text);
        unlink(in_group(a->image, ".zgroup").text);
    } else if (entry) {
        ok = save_listing(a, &list, &ignored);
    }
    cJSON_Delete(list.root);
    return ok;
}

/* A folder that cannot be taken off the list stays, so that the list is true. */
static void undo(const gp_zarr_addition *a) {
    if ((a->made_entry || a->made_group) && !remove_from_list(a))
        return;
    gp_outfolder_retract(a->folder);
    if (a->made_folder)
        unlinkat(gp_outfolder_home(a->folder), GP_ZARR_LABELS, AT_REMOVEDIR);
}

static bool is_same_image(const gp_zarr_addition *a) {
    return gp_has_name(gp_outfolder_home(a->folder), AT_FDCWD, in_group(a->image, "..").text);
}

static bool add(gp_zarr_addition *a, gp_error *error) {
    a->made_folder = mkdirat(gp_outfolder_home(a->folder), GP_ZARR_LABELS, 0777) == 0;
    if (!a->made_folder && errno != EEXIST)
        return gp_fail_writing(in_group(a->image, a->id).text, error);
    if (!is_same_image(a))
        return gp_fail(error, GP_FAILED,
                       "%s was replaced while its labels '%s' were made; run again once nothing "
                       "else writes it",
                       a->image, a->id);
    return gp_outfolder_publish(a->folder, error) && enter_in_list(a, error);
}

bool gp_zarr_addition_commit(gp_zarr_addition *addition, gp_error *error) {
    int home = gp_outfolder_home(addition->folder), lock = gp_lockfile_take(home, LOCK);
    if (lock < 0)
        return gp_fail_writing(in_group(addition->image, addition->id).text, error);
    bool ok = add(addition, error);
    if (!ok)
        undo(addition);
    gp_lockfile_release(home, LOCK, lock);
    return ok;
}

void gp_zarr_addition_retract(gp_zarr_addition *addition) {
    const gp_cancel_flag *cancel = gp_cancel_watch(NULL); /* the wait must not be cut short */
    int home = gp_outfolder_home(addition->folder), lock = gp_lockfile_take(home, LOCK);
    if (lock >= 0 && is_same_image(addition))
        undo(addition);
    if (lock >= 0)
        gp_lockfile_release(home, LOCK, lock);
    gp_cancel_watch(cancel);
}

/* Hidden lists are made only under the lock, so without its file there are none. */
void gp_zarr_labels_tidy(const char *image) {
    int home = open(image, O_PATH | O_DIRECTORY | O_CLOEXEC);
    int lock = home >= 0 && faccessat(home, LOCK, F_OK, 0) == 0 ? gp_lockfile_take(home, LOCK) : -1;
    int group = lock >= 0 ? gp_tree_open(home, GP_ZARR_LABELS) : -1;
    static const char *const names[] = {".zgroup", ".zattrs", "zarr.json"};
    for (size_t i = 0; group >= 0 && i < sizeof names / sizeof *names; i++)
        gp_unnamed_tidy(group, names[i]);
    if (lock >= 0)
        gp_lockfile_release(home, LOCK, lock);
    gp_close_quietly(group);
    gp_close_quietly(home);
}
