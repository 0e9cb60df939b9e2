#include "engine/formats/io/unnamed.h"

#include <errno.h>
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    MOST_ATTEMPTS = 1000,     /* at one name at one time */
    REPLACED = MOST_ATTEMPTS, /* the number in the hidden name of a file that is being replaced */
    NAME_BYTES_SHOWN = 100
};

typedef struct {
    char text[32];
} descriptor_path;

static descriptor_path path_of(int descriptor) {
    descriptor_path path;
    snprintf(path.text, sizeof path.text, "/proc/self/fd/%d", descriptor);
    return path;
}

/* The hash tells apart long names that start alike. */
void gp_hidden_name(const char *name, int attempt, char *hidden) {
    uint32_t hash = 2166136261;
    for (const char *at = name; *at; at++)
        hash = (hash ^ (uint8_t)*at) * 16777619;
    const char *slash = strrchr(name, '/');
    name = slash ? slash + 1 : name;
    int shown = (int)strnlen(name, NAME_BYTES_SHOWN);
    while (shown && (name[shown] & 0xC0) == 0x80)
        shown--;
    snprintf(hidden, NAME_MAX + 1, ".%.*s.%08x-%d.part", shown, name, hash, attempt);
}

bool gp_has_name(int descriptor, int folder, const char *name) {
    struct stat opened, named;
    return fstat(descriptor, &opened) == 0 &&
           fstatat(folder, name, &named, AT_SYMLINK_NOFOLLOW) == 0 &&
           opened.st_dev == named.st_dev && opened.st_ino == named.st_ino;
}

bool gp_try_lock(int descriptor) {
    return flock(descriptor, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK;
}

/* Returns whether there was such a file, abandoned or not. */
static bool remove_if_abandoned(int folder, const char *hidden) {
    int descriptor = openat(folder, hidden, O_WRONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    if (descriptor < 0)
        return errno != ENOENT;
    if (gp_try_lock(descriptor) && gp_has_name(descriptor, folder, hidden))
        unlinkat(folder, hidden, 0);
    close(descriptor);
    return true;
}

static bool link_as(gp_unnamed *unnamed, const char *name) {
    return linkat(AT_FDCWD, path_of(unnamed->descriptor).text, unnamed->folder, name,
                  AT_SYMLINK_FOLLOW) == 0;
}

static bool create_as(gp_unnamed *unnamed, const char *name) {
    int descriptor = openat(unnamed->folder, name, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (descriptor < 0)
        return false;
    if (gp_try_lock(descriptor) && gp_has_name(descriptor, unnamed->folder, name)) {
        unnamed->descriptor = descriptor;
        return true;
    }
    /* Until it was locked, it looked abandoned to another process. */
    close(descriptor);
    errno = EEXIST;
    return false;
}

static bool take_hidden_name(gp_unnamed *unnamed, bool (*take)(gp_unnamed *, const char *)) {
    char hidden[NAME_MAX + 1];
    for (int attempt = 0; attempt < MOST_ATTEMPTS; attempt++) {
        gp_hidden_name(unnamed->name, attempt, hidden);
        bool existed = remove_if_abandoned(unnamed->folder, hidden);
        if (unnamed->hidden[0]) {
            if (!existed)
                break;
        } else if (take(unnamed, hidden)) {
            memcpy(unnamed->hidden, hidden, sizeof hidden);
        } else if (errno != EEXIST) {
            break;
        }
    }
    return unnamed->hidden[0];
}

bool gp_unnamed_open(gp_unnamed *unnamed) {
    unnamed->descriptor = openat(unnamed->folder, ".", O_TMPFILE | O_RDWR | O_CLOEXEC, 0666);
    /* Only through /proc can an ordinary user give it a name. */
    if (unnamed->descriptor >= 0 && access(path_of(unnamed->descriptor).text, F_OK) != 0)
        gp_unnamed_close(unnamed);
    return unnamed->descriptor >= 0;
}

bool gp_unnamed_open_hidden(gp_unnamed *unnamed) {
    return take_hidden_name(unnamed, create_as);
}

/* Closing is what reports them. A copy is closed, to keep the lock. */
bool gp_unnamed_writes_succeeded(const gp_unnamed *unnamed) {
    int copy = fcntl(unnamed->descriptor, F_DUPFD_CLOEXEC, 0);
    return copy >= 0 && (close(copy) == 0 || errno == EINTR);
}

static void drop_replaced(int folder, const char *name) {
    char held[NAME_MAX + 1];
    gp_hidden_name(name, REPLACED, held);
    unlinkat(folder, held, 0);
}

void gp_unnamed_tidy(int folder, const char *name) {
    char hidden[NAME_MAX + 1];
    for (int attempt = 0; attempt < MOST_ATTEMPTS; attempt++) {
        gp_hidden_name(name, attempt, hidden);
        if (!remove_if_abandoned(folder, hidden))
            break;
    }
    drop_replaced(folder, name);
}

/* Gives the file that has the name a second, hidden one, from which it can come back. */
static void hold_replaced(gp_unnamed *unnamed) {
    char held[NAME_MAX + 1];
    gp_hidden_name(unnamed->name, REPLACED, held);
    drop_replaced(unnamed->folder, unnamed->name);
    unnamed->holds_replaced = linkat(unnamed->folder, unnamed->name, unnamed->folder, held, 0) == 0;
    unnamed->is_new = !unnamed->holds_replaced && errno == ENOENT;
}

bool gp_unnamed_publish(gp_unnamed *unnamed) {
    if (!unnamed->hidden[0]) {
        unnamed->is_new = link_as(unnamed, unnamed->name);
        if (unnamed->is_new) {
            gp_unnamed_tidy(unnamed->folder, unnamed->name);
            return true;
        }
        /* Only renaming replaces a file, and that needs a name to start from. */
        if (errno != EEXIST || !gp_try_lock(unnamed->descriptor) ||
            !take_hidden_name(unnamed, link_as))
            return false;
    }
    if (!gp_has_name(unnamed->descriptor, unnamed->folder, unnamed->hidden)) {
        errno = ESTALE;
        return false;
    }
    if (unnamed->is_retractable)
        hold_replaced(unnamed);
    if (renameat(unnamed->folder, unnamed->hidden, unnamed->folder, unnamed->name) != 0)
        return false;
    unnamed->hidden[0] = '\0';
    flock(unnamed->descriptor, LOCK_UN);
    return true;
}

void gp_unnamed_retract(gp_unnamed *unnamed) {
    char held[NAME_MAX + 1];
    gp_hidden_name(unnamed->name, REPLACED, held);
    if (!gp_has_name(unnamed->descriptor, unnamed->folder, unnamed->name))
        return;
    if (unnamed->holds_replaced)
        renameat(unnamed->folder, held, unnamed->folder, unnamed->name);
    else if (unnamed->is_new)
        unlinkat(unnamed->folder, unnamed->name, 0);
    unnamed->holds_replaced = false;
}

void gp_unnamed_close(gp_unnamed *unnamed) {
    if (unnamed->descriptor < 0)
        return;
    if (unnamed->hidden[0] && gp_has_name(unnamed->descriptor, unnamed->folder, unnamed->hidden))
        unlinkat(unnamed->folder, unnamed->hidden, 0);
    if (unnamed->holds_replaced)
        drop_replaced(unnamed->folder, unnamed->name);
    close(unnamed->descriptor);
    *unnamed = (gp_unnamed){unnamed->folder, unnamed->name, .descriptor = -1};
}
