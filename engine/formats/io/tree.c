#include "engine/formats/io/tree.h"

#include "engine/base/thread.h"
#include "engine/formats/io/target.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdalign.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MOST_DEPTH = 64, LISTING_BYTES = 4096 };

int gp_tree_open(int folder, const char *path) {
    return openat(folder, path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
}

/* Makes the folder that `path` lies in. It tries the innermost first, as the others mostly exist.
 */
static bool make_parent(int folder, char *path) {
    char *slash = strrchr(path, '/');
    if (!slash)
        return false;
    *slash = '\0';
    bool made =
        mkdirat(folder, path, 0777) == 0 ||
        (errno == ENOENT && make_parent(folder, path) && mkdirat(folder, path, 0777) == 0) ||
        errno == EEXIST;
    *slash = '/';
    return made;
}

static int open_for_writing(int folder, const char *path) {
    const int flags = O_WRONLY | O_CREAT | O_NOFOLLOW | O_CLOEXEC;
    int file = openat(folder, path, flags, 0666);
    char copy[PATH_MAX];
    if (file >= 0 || errno != ENOENT || !memccpy(copy, path, '\0', sizeof copy))
        return file;
    return make_parent(folder, copy) ? openat(folder, path, flags, 0666) : -1;
}

bool gp_tree_write(int folder, const char *path, const void *data, size_t bytes, uint64_t offset) {
    int file = open_for_writing(folder, path);
    if (file >= 0 && gp_write_pieces(file, &(struct iovec){(void *)data, bytes}, 1, offset))
        return close(file) == 0 || errno == EINTR; /* network file systems report failures here */
    gp_close_quietly(file);
    return false;
}

/* Stops when `visit` fails. It allocates nothing, so it can clear up when memory has run out. */
static bool visit_entries(int folder, bool (*visit)(int folder, const char *name, void *context),
                          void *context) {
    alignas(struct dirent64) char listing[LISTING_BYTES];
    ssize_t bytes = lseek(folder, 0, SEEK_SET);
    while (bytes >= 0 && (bytes = getdents64(folder, listing, sizeof listing)) > 0)
        for (char *at = listing; at < listing + bytes; at += ((struct dirent64 *)at)->d_reclen) {
            const char *name = at + offsetof(struct dirent64, d_name);
            if (strcmp(name, ".") != 0 && strcmp(name, "..") != 0 && !visit(folder, name, context))
                return false;
        }
    return bytes == 0;
}

static bool sync_entry(int folder, const char *name, void *context) {
    (void)context;
    struct stat status;
    int entry = openat(folder, name, O_RDONLY | O_NOFOLLOW | O_CLOEXEC);
    bool ok = entry >= 0 && !gp_cancelled() && fstat(entry, &status) == 0 &&
              (S_ISDIR(status.st_mode) ? gp_tree_sync(entry) : fsync(entry) == 0);
    gp_close_quietly(entry);
    return ok;
}

bool gp_tree_sync(int folder) {
    return visit_entries(folder, sync_entry, NULL) && gp_sync_folder(folder, ".");
}

typedef struct {
    dev_t device;
    int depth;
    int64_t removed;
} removal;

/* What cannot be removed does not keep the rest. */
static bool remove_entry(int folder, const char *name, void *context) {
    removal *r = context;
    if (unlinkat(folder, name, 0) == 0) {
        r->removed++;
        return true;
    }
    struct stat status;
    int inner = r->depth < MOST_DEPTH ? gp_tree_open(folder, name) : -1;
    bool goes_on = inner >= 0 && fstat(inner, &status) == 0 && status.st_dev == r->device;
    if (goes_on && !(status.st_mode & S_IWUSR))
        (void)fchmod(inner, status.st_mode | S_IWUSR);
    /* Some file systems skip entries of a folder that changes while it is listed. */
    for (r->depth++; goes_on;) {
        int64_t before = r->removed;
        visit_entries(inner, remove_entry, r);
        bool is_gone = unlinkat(folder, name, AT_REMOVEDIR) == 0;
        r->removed += is_gone;
        goes_on = !is_gone && r->removed > before;
    }
    r->depth--;
    gp_close_quietly(inner);
    return true;
}

static bool is_missing(int folder, const char *name) {
    struct stat status;
    return fstatat(folder, name, &status, AT_SYMLINK_NOFOLLOW) != 0 && errno == ENOENT;
}

bool gp_tree_remove(int folder, const char *name) {
    struct stat status;
    if (is_missing(folder, name))
        return true;
    if (fstatat(folder, folder == AT_FDCWD ? name : "", &status,
                AT_EMPTY_PATH | AT_SYMLINK_NOFOLLOW) == 0)
        remove_entry(folder, name, &(removal){status.st_dev});
    return is_missing(folder, name);
}
