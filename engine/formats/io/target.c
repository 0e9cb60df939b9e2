#include "engine/formats/io/target.h"

#include "engine/base/thread.h"
#include "kernels/common/types.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MOST_LINKS = 40, FOLDER_FLAGS = O_PATH | O_DIRECTORY | O_CLOEXEC };

static const gp_target nowhere = {.folder = AT_FDCWD, .stream = -1, .permissions = -1};

static bool fail_with(int reason) {
    errno = reason;
    return false;
}

void gp_close_quietly(int descriptor) {
    int reason = errno;
    if (descriptor >= 0)
        close(descriptor);
    errno = reason;
}

static bool enter(gp_target *target, const char *folder) {
    int entered = openat(target->folder, folder, FOLDER_FLAGS);
    if (entered < 0)
        return false;
    gp_close_quietly(target->folder);
    target->folder = entered;
    return true;
}

static bool make_and_enter(gp_target *target, char *folder, bool sync) {
    if (enter(target, folder))
        return true;
    if (errno != ENOENT || (folder[0] == '/' && !enter(target, "/")))
        return false;
    char *rest = NULL;
    for (char *part = strtok_r(folder, "/", &rest); part; part = strtok_r(NULL, "/", &rest)) {
        if (enter(target, part))
            continue;
        if (errno != ENOENT || (mkdirat(target->folder, part, 0777) != 0 && errno != EEXIST))
            return false;
        if ((sync && !gp_target_sync(target)) || !enter(target, part))
            return false;
    }
    return true;
}

/* Moves along `path`, which it cuts up, from the target's present folder. */
static bool walk(gp_target *target, char *path, bool sync) {
    for (size_t end = strlen(path); target->is_for_folder && end && path[end - 1] == '/';)
        path[--end] = '\0';
    char *slash = strrchr(path, '/');
    char *name = slash ? slash + 1 : path;
    size_t length = strlen(name);
    if (!length)
        return fail_with(slash ? EISDIR : ENOENT);
    if (length > NAME_MAX)
        return fail_with(ENAMETOOLONG);
    memcpy(target->name, name, length + 1);
    *name = '\0';
    return slash ? make_and_enter(target, path, sync) : enter(target, ".");
}

static bool is_own_descriptor(const gp_target *target) {
    struct stat here, descriptors;
    return fstat(target->folder, &here) == 0 && stat("/proc/self/fd", &descriptors) == 0 &&
           here.st_dev == descriptors.st_dev && here.st_ino == descriptors.st_ino;
}

/* Opening a named pipe waits for a reader. It is tried again and again, so that it can be
 * cancelled. */
static int open_stream(const gp_target *target, mode_t mode) {
    for (;;) {
        int stream =
            openat(target->folder, target->name, O_WRONLY | O_NOCTTY | O_CLOEXEC | O_NONBLOCK);
        if (stream >= 0 || errno != ENXIO || !S_ISFIFO(mode) || gp_cancelled())
            return stream;
        poll(NULL, 0, GP_CANCEL_POLL_MS);
    }
}

static bool accept_existing(gp_target *target, mode_t mode) {
    if (S_ISREG(mode)) {
        target->permissions = (int)(mode & 0777);
        return faccessat(target->folder, target->name, W_OK, 0) == 0;
    }
    /* Opening /dev/stdout anew would not write where the shell's redirection stands. */
    if (S_ISLNK(mode))
        target->stream = fcntl((int)strtol(target->name, NULL, 10), F_DUPFD_CLOEXEC, 0);
    else
        target->stream = open_stream(target, mode);
    return target->stream >= 0;
}

static bool resolve(gp_target *target, const char *path, bool sync) {
    char next[PATH_MAX];
    size_t length = strlen(path);
    if (length >= sizeof next)
        return fail_with(ENAMETOOLONG);
    memcpy(next, path, length + 1);
    for (int links = 0; links < MOST_LINKS; links++) {
        struct stat found;
        if (!walk(target, next, sync))
            return false;
        if (fstatat(target->folder, target->name, &found, AT_SYMLINK_NOFOLLOW) != 0)
            return errno == ENOENT;
        if (!S_ISLNK(found.st_mode) || is_own_descriptor(target))
            return target->is_for_folder || accept_existing(target, found.st_mode);
        /* Follow no link that the kernel would not, such as a stranger's in a public folder. */
        if (fstatat(target->folder, target->name, &found, 0) != 0 && errno != ENOENT)
            return false;
        ssize_t bytes = readlinkat(target->folder, target->name, next, sizeof next - 1);
        if (bytes < 0)
            return false;
        next[bytes] = '\0';
    }
    return fail_with(ELOOP);
}

static bool open_target(gp_target *target, const char *path, bool sync, gp_error *error) {
    if (resolve(target, path, sync))
        return true;
    if (!gp_keep_going(error))
        return false;
    if (errno == EISDIR)
        return gp_fail(error, GP_FAILED, "cannot write %s: it is a folder; name a file", path);
    if (errno == ENOTDIR)
        return gp_fail(error, GP_FAILED,
                       "cannot write %s: a file stands where the path needs a folder", path);
    if (errno == EACCES && target->permissions >= 0)
        return gp_fail(error, GP_FAILED,
                       "cannot write %s: it is read-only; remove it or choose another name", path);
    return gp_fail_errno(error, "cannot write %.1500s", path);
}

bool gp_target_open(gp_target *target, const char *path, bool sync, gp_error *error) {
    *target = nowhere;
    return open_target(target, path, sync, error);
}

bool gp_target_open_for_folder(gp_target *target, const char *path, bool sync, gp_error *error) {
    *target = nowhere;
    target->is_for_folder = true;
    return open_target(target, path, sync, error);
}

bool gp_target_find(gp_target *target, const char *path) {
    char resolved[PATH_MAX];
    *target = nowhere;
    return realpath(path, resolved) && walk(target, resolved, false);
}

bool gp_target_sync(const gp_target *target) {
    return gp_sync_folder(target->folder, ".");
}

bool gp_sync_folder(int from, const char *path) {
    int folder = openat(from, path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    /* EINVAL is from a file system that keeps no unwritten names. */
    bool ok = folder >= 0 && (fsync(folder) == 0 || errno == EINVAL);
    gp_close_quietly(folder);
    return ok;
}

void gp_target_close(gp_target *target) {
    gp_close_quietly(target->folder);
    gp_close_quietly(target->stream);
    target->folder = target->stream = -1;
}

bool gp_write_pieces(int descriptor, struct iovec *pieces, int count, uint64_t offset) {
    for (size_t done = 0;; offset += done) {
        for (; count && done >= pieces->iov_len; pieces++, count--)
            done -= pieces->iov_len;
        if (!count)
            return true;
        pieces->iov_base = (char *)pieces->iov_base + done;
        pieces->iov_len -= done;
        ssize_t written =
            TEMP_FAILURE_RETRY(pwritev(descriptor, pieces, GP_MIN(count, IOV_MAX), (off_t)offset));
        if (written == 0)
            errno = ENOSPC;
        if (written <= 0)
            return false;
        done = (size_t)written;
    }
}

bool gp_fail_writing(const char *path, gp_error *error) {
    if (!gp_keep_going(error))
        return false;
    const char *cure = NULL;
    if (errno == ENOSPC || errno == EDQUOT)
        cure = "free some space or write elsewhere";
    if (errno == EFBIG)
        cure = "raise the limit (ulimit -f) or use a file system that takes larger files";
    if (errno == ESTALE)
        cure = "is another run writing the same file?";
    gp_fail_errno(error, "cannot write %.1500s", path);
    size_t used = strlen(error->text);
    if (cure)
        snprintf(error->text + used, sizeof error->text - used, "; %s", cure);
    return false;
}
