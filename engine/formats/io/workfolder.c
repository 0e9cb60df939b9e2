#include "engine/formats/io/workfolder.h"

#include "engine/formats/io/target.h"
#include "engine/formats/io/tree.h"
#include "engine/formats/io/unnamed.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#define LOCK "lock"
#define TRASH "trash"

enum {
    MOST_ATTEMPTS = 1000,
    MOST_GAP = 4 /* in the series, left by processes that ended while a later one was killed */
};

static bool exists(int folder, const char *name) {
    struct stat status;
    return fstatat(folder, name, &status, AT_SYMLINK_NOFOLLOW) == 0 || errno != ENOENT;
}

bool gp_workfolder_restore(const gp_workfolder *work) {
    return !exists(work->descriptor, GP_WORK_OLD) || !exists(work->descriptor, GP_WORK_NEW) ||
           exists(work->home, work->name) ||
           renameat(work->descriptor, GP_WORK_OLD, work->home, work->name) == 0;
}

/* The new folder loses its name before anything is removed. So neither a later process nor one on
 * a machine that cannot see the lock gives the final name to a folder that is partly gone. */
static bool clear(const gp_workfolder *work) {
    int folder = work->descriptor;
    if (!gp_workfolder_restore(work) || !gp_tree_remove(folder, TRASH))
        return false;
    if (exists(folder, GP_WORK_NEW))
        (void)renameat(folder, GP_WORK_NEW, folder, TRASH); /* a full disk may refuse */
    return gp_tree_remove(folder, GP_WORK_NEW) && gp_tree_remove(folder, TRASH) &&
           gp_tree_remove(folder, GP_WORK_OLD);
}

static void let_go(gp_workfolder *work) {
    gp_close_quietly(work->lock);
    gp_close_quietly(work->descriptor);
    work->descriptor = work->lock = -1;
}

/* Fails with EWOULDBLOCK if another process has it. */
static bool take(gp_workfolder *work) {
    const int flags = O_WRONLY | O_CREAT | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC;
    work->descriptor = gp_tree_open(work->home, work->hidden);
    work->lock = work->descriptor < 0 ? -1 : openat(work->descriptor, LOCK, flags, 0666);
    if (work->lock >= 0 && gp_try_lock(work->lock) &&
        gp_has_name(work->lock, work->descriptor, LOCK))
        return true;
    if (work->lock >= 0)
        errno = EWOULDBLOCK;
    let_go(work);
    return false;
}

void gp_workfolder_close(gp_workfolder *work) {
    if (work->descriptor < 0)
        return;
    clear(work);
    unlinkat(work->descriptor, LOCK, 0);
    let_go(work); /* first, because NFS keeps a name for a file that is open */
    unlinkat(work->home, work->hidden, AT_REMOVEDIR);
}

void gp_workfolder_tidy(int home, const char *name) {
    gp_workfolder left = {home, name};
    for (int attempt = 0, gap = 0; attempt < MOST_ATTEMPTS && gap < MOST_GAP; attempt++) {
        gp_hidden_name(name, attempt, left.hidden);
        if (take(&left))
            gp_workfolder_close(&left);
        else
            gap = errno == ENOENT ? gap + 1 : 0;
    }
}

bool gp_workfolder_open(gp_workfolder *work) {
    gp_workfolder_tidy(work->home, work->name);
    for (int attempt = 0; attempt < MOST_ATTEMPTS; attempt++) {
        gp_hidden_name(work->name, attempt, work->hidden);
        if (mkdirat(work->home, work->hidden, 0777) != 0) {
            if (errno != EEXIST)
                return false;
        } else if (take(work)) {
            /* Until it was locked it looked abandoned, so another process may have used it. */
            if (clear(work))
                return true;
            let_go(work);
        } else if (errno != EWOULDBLOCK && errno != ENOENT) {
            int reason = errno;
            unlinkat(work->home, work->hidden, AT_REMOVEDIR);
            errno = reason;
            return false;
        }
    }
    return false;
}
