#include "engine/formats/write/draft.h"

#include <errno.h>
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    MOST_ATTEMPTS = 1000, /* at one name at one time */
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
static void hidden_name(const char *name, int attempt, char *hidden) {
    uint32_t hash = 2166136261;
    for (const char *at = name; *at; at++)
        hash = (hash ^ (uint8_t)*at) * 16777619;
    int shown = (int)strnlen(name, NAME_BYTES_SHOWN);
    while (shown && (name[shown] & 0xC0) == 0x80)
        shown--;
    snprintf(hidden, NAME_MAX + 1, ".%.*s.%08x-%d.part", shown, name, hash, attempt);
}

static bool has_name(int descriptor, int folder, const char *name) {
    struct stat opened, named;
    return fstat(descriptor, &opened) == 0 &&
           fstatat(folder, name, &named, AT_SYMLINK_NOFOLLOW) == 0 &&
           opened.st_dev == named.st_dev && opened.st_ino == named.st_ino;
}

/* Where there are no locks, nobody else can hold one. */
static bool try_lock(int descriptor) {
    return flock(descriptor, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK;
}

/* Returns whether there was such a file, abandoned or not. */
static bool remove_if_abandoned(int folder, const char *hidden) {
    int descriptor = openat(folder, hidden, O_WRONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    if (descriptor < 0)
        return errno != ENOENT;
    if (try_lock(descriptor) && has_name(descriptor, folder, hidden))
        unlinkat(folder, hidden, 0);
    close(descriptor);
    return true;
}

static bool link_as(gp_draft *draft, const char *name) {
    return linkat(AT_FDCWD, path_of(draft->descriptor).text, draft->folder, name,
                  AT_SYMLINK_FOLLOW) == 0;
}

static bool create_as(gp_draft *draft, const char *name) {
    int descriptor = openat(draft->folder, name, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (descriptor < 0)
        return false;
    if (try_lock(descriptor) && has_name(descriptor, draft->folder, name)) {
        draft->descriptor = descriptor;
        return true;
    }
    /* Until it was locked, it looked abandoned to another process. */
    close(descriptor);
    errno = EEXIST;
    return false;
}

static bool take_hidden_name(gp_draft *draft, bool (*take)(gp_draft *, const char *)) {
    char hidden[NAME_MAX + 1];
    for (int attempt = 0; attempt < MOST_ATTEMPTS; attempt++) {
        hidden_name(draft->name, attempt, hidden);
        bool existed = remove_if_abandoned(draft->folder, hidden);
        if (draft->hidden[0]) {
            if (!existed)
                break;
        } else if (take(draft, hidden)) {
            memcpy(draft->hidden, hidden, sizeof hidden);
        } else if (errno != EEXIST) {
            break;
        }
    }
    return draft->hidden[0];
}

bool gp_draft_open_unnamed(gp_draft *draft) {
    draft->descriptor = openat(draft->folder, ".", O_TMPFILE | O_RDWR | O_CLOEXEC, 0666);
    /* Only through /proc can an ordinary user give it a name. */
    if (draft->descriptor >= 0 && access(path_of(draft->descriptor).text, F_OK) != 0)
        gp_draft_close(draft);
    return draft->descriptor >= 0;
}

bool gp_draft_open_hidden(gp_draft *draft) {
    return take_hidden_name(draft, create_as);
}

/* Network file systems report failed writes on closing. A copy is closed, to keep the lock. */
static bool writes_succeeded(int descriptor) {
    int copy = fcntl(descriptor, F_DUPFD_CLOEXEC, 0);
    return copy >= 0 && (close(copy) == 0 || errno == EINTR);
}

bool gp_draft_publish(gp_draft *draft) {
    if (!writes_succeeded(draft->descriptor))
        return false;
    if (!draft->hidden[0]) {
        if (link_as(draft, draft->name))
            return true;
        /* Only renaming replaces a file, and that needs a name to start from. */
        if (errno != EEXIST || !try_lock(draft->descriptor) || !take_hidden_name(draft, link_as))
            return false;
    }
    if (!has_name(draft->descriptor, draft->folder, draft->hidden)) {
        errno = ESTALE;
        return false;
    }
    if (renameat(draft->folder, draft->hidden, draft->folder, draft->name) != 0)
        return false;
    draft->hidden[0] = '\0';
    flock(draft->descriptor, LOCK_UN);
    return true;
}

void gp_draft_close(gp_draft *draft) {
    if (draft->descriptor < 0)
        return;
    if (draft->hidden[0] && has_name(draft->descriptor, draft->folder, draft->hidden))
        unlinkat(draft->folder, draft->hidden, 0);
    close(draft->descriptor);
    draft->descriptor = -1;
    draft->hidden[0] = '\0';
}
