#include "engine/formats/io/outfolder.h"

#include "engine/formats/io/target.h"
#include "engine/formats/io/tree.h"
#include "engine/formats/io/unnamed.h"
#include "engine/formats/io/workfolder.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

struct gp_outfolder {
    gp_folder_place place;
    gp_target target; /* its folder is the home of the work, and its name leads on from there */
    gp_workfolder work;
    int descriptor;
    bool sync, is_exchanged;
};

static bool has_a_mark(const gp_folder_place *place, int folder) {
    struct stat status;
    for (const char *const *mark = place->marks; *mark; mark++)
        if (fstatat(folder, *mark, &status, 0) == 0 && S_ISREG(status.st_mode))
            return true;
    return false;
}

/* Sets `permissions` if there is a folder to replace. */
static bool may_replace(const gp_folder_place *place, int home, const char *name, int flags,
                        int *permissions, gp_error *error) {
    int found = openat(home, name, O_PATH | O_CLOEXEC | flags);
    struct stat status;
    if (found < 0 || fstat(found, &status) != 0) {
        gp_close_quietly(found);
        return errno == ENOENT || gp_fail_writing(place->path, error);
    }
    bool is_of_kind = S_ISDIR(status.st_mode) && has_a_mark(place, found);
    close(found);
    *permissions = (int)(status.st_mode & 07777);
    if (!is_of_kind)
        return gp_fail(error, GP_FAILED,
                       "cannot write %s: a %s that is no %s has that name; move it, or choose "
                       "another name",
                       place->path,
                       S_ISDIR(status.st_mode)   ? "folder"
                       : S_ISLNK(status.st_mode) ? "link"
                                                 : "file",
                       place->kind);
    return faccessat(home, name, W_OK, 0) == 0 ||
           gp_fail(error, GP_FAILED,
                   "cannot write %s: it is read-only; remove it or choose another name",
                   place->path);
}

bool gp_outfolder_check(const gp_folder_place *place, gp_error *error) {
    return may_replace(place, AT_FDCWD, place->path, place->home_length ? O_NOFOLLOW : 0, &(int){0},
                       error);
}

static bool open_given_home(const gp_folder_place *place, gp_target *target) {
    char home[PATH_MAX];
    const char *name = place->path + place->home_length;
    name += strspn(name, "/");
    *target = (gp_target){.folder = -1, .stream = -1, .permissions = -1};
    errno = ENAMETOOLONG;
    if (snprintf(home, sizeof home, "%.*s", (int)place->home_length, place->path) < PATH_MAX &&
        memccpy(target->name, name, '\0', sizeof target->name))
        target->folder = open(home, O_PATH | O_DIRECTORY | O_CLOEXEC);
    return target->folder >= 0;
}

static bool find_target(gp_outfolder *folder, gp_error *error) {
    const gp_folder_place *place = &folder->place;
    if (place->home_length)
        return open_given_home(place, &folder->target) || gp_fail_writing(place->path, error);
    return gp_target_open_for_folder(&folder->target, place->path, folder->sync, error);
}

static bool check_target(gp_outfolder *folder, gp_error *error) {
    gp_target *target = &folder->target;
    return may_replace(&folder->place, target->folder, target->name, O_NOFOLLOW,
                       &target->permissions, error);
}

static bool begin(gp_outfolder *folder, gp_error *error) {
    gp_workfolder *work = &folder->work;
    work->home = folder->target.folder;
    work->name = folder->target.name;
    if (!gp_workfolder_open(work) || mkdirat(work->descriptor, GP_WORK_NEW, 0777) != 0 ||
        (folder->descriptor = gp_tree_open(work->descriptor, GP_WORK_NEW)) < 0)
        return gp_fail_writing(folder->place.path, error);
    if (!check_target(folder, error))
        return false;
    /* This fails only on file systems that have no permissions to keep. */
    if (folder->target.permissions >= 0)
        (void)fchmod(folder->descriptor, (mode_t)folder->target.permissions | S_IRWXU);
    return true;
}

gp_outfolder *gp_outfolder_open(const gp_folder_place *place, bool sync, gp_error *error) {
    gp_outfolder *folder = malloc(sizeof *folder);
    if (!folder) {
        gp_fail_memory(error);
        return NULL;
    }
    *folder = (gp_outfolder){*place, .work.descriptor = -1, .descriptor = -1, .sync = sync};
    if (find_target(folder, error) && begin(folder, error))
        return folder;
    gp_outfolder_close(folder);
    return NULL;
}

int gp_outfolder_descriptor(const gp_outfolder *folder) {
    return folder->descriptor;
}

int gp_outfolder_home(const gp_outfolder *folder) {
    return folder->target.folder;
}

/* Renaming never replaces a file, or a folder that holds anything. */
static bool move_in(const gp_workfolder *work) {
    return renameat(work->descriptor, GP_WORK_NEW, work->home, work->name) == 0;
}

static bool exchange(const gp_workfolder *work) {
    return renameat2(work->descriptor, GP_WORK_NEW, work->home, work->name, RENAME_EXCHANGE) == 0;
}

static bool replace(gp_outfolder *folder) {
    const gp_workfolder *work = &folder->work;
    if ((folder->is_exchanged = exchange(work)))
        return true;
    if (errno != EINVAL && errno != ENOSYS && errno != EOPNOTSUPP)
        return false;
    return renameat(work->home, work->name, work->descriptor, GP_WORK_OLD) == 0 && move_in(work);
}

static bool take_name(gp_outfolder *folder, gp_error *error) {
    const gp_workfolder *work = &folder->work;
    if (!gp_has_name(folder->descriptor, work->descriptor, GP_WORK_NEW)) {
        errno = ESTALE;
        return gp_fail_writing(folder->place.path, error);
    }
    if (move_in(work))
        return true;
    if (errno != ENOTEMPTY && errno != EEXIST && errno != ENOTDIR)
        return gp_fail_writing(folder->place.path, error);
    /* What has the name may have changed during the work. */
    return check_target(folder, error) &&
           (replace(folder) || gp_fail_writing(folder->place.path, error));
}

bool gp_outfolder_publish(gp_outfolder *folder, gp_error *error) {
    if (folder->sync && !gp_tree_sync(folder->descriptor))
        return gp_fail_writing(folder->place.path, error);
    bool ok = take_name(folder, error);
    if (ok && folder->sync &&
        !(gp_sync_folder(folder->descriptor, "..") && gp_target_sync(&folder->target)))
        ok = gp_fail_writing(folder->place.path, error);
    if (!ok)
        gp_outfolder_retract(folder);
    return ok;
}

void gp_outfolder_retract(gp_outfolder *folder) {
    const gp_workfolder *work = &folder->work;
    bool is_published = gp_has_name(folder->descriptor, work->home, work->name);
    if (is_published && folder->is_exchanged)
        exchange(work);
    else if (is_published)
        (void)renameat(work->home, work->name, work->descriptor, GP_WORK_NEW);
    gp_workfolder_restore(work);
}

void gp_outfolder_close(gp_outfolder *folder) {
    if (!folder)
        return;
    gp_close_quietly(folder->descriptor);
    gp_workfolder_close(&folder->work);
    gp_target_close(&folder->target);
    free(folder);
}

void gp_outfolder_tidy(const gp_folder_place *place) {
    gp_target target;
    if (place->home_length ? open_given_home(place, &target) : gp_target_find(&target, place->path))
        gp_workfolder_tidy(target.folder, target.name);
    gp_target_close(&target);
}
