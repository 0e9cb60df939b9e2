#include "engine/formats/io/lockfile.h"

#include "engine/base/thread.h"
#include "engine/formats/io/unnamed.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

enum { FLAGS = O_WRONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, RETRY_MS = 2, ABANDONED_S = 60 };

/* Where the file system has no locks, the one who made the file holds it. */
static bool holds(int folder, const char *name, int lock, bool is_maker) {
    struct stat status;
    if (flock(lock, LOCK_EX | LOCK_NB) == 0 || (errno != EWOULDBLOCK && is_maker))
        return gp_has_name(lock, folder, name);
    if (errno != EWOULDBLOCK && fstat(lock, &status) == 0 &&
        time(NULL) - status.st_mtime > ABANDONED_S && gp_has_name(lock, folder, name))
        unlinkat(folder, name, 0);
    return false;
}

int gp_lockfile_take(int folder, const char *name) {
    for (; !gp_cancelled(); poll(NULL, 0, RETRY_MS)) {
        int lock = openat(folder, name, FLAGS | O_CREAT | O_EXCL, 0666);
        bool is_maker = lock >= 0;
        if (!is_maker && errno != EEXIST)
            return -1;
        if (!is_maker && (lock = openat(folder, name, FLAGS)) < 0) {
            if (errno != ENOENT && errno != ESTALE)
                return -1;
            continue;
        }
        if (holds(folder, name, lock, is_maker))
            return lock;
        close(lock);
    }
    return -1;
}

void gp_lockfile_release(int folder, const char *name, int lock) {
    unlinkat(folder, name, 0);
    close(lock);
}
