/* A regular file on its way to a name in a folder. Failures leave their reason in errno.
 *
 * One that needs a name of its own takes the first free one of a series that follows from the
 * final name, and holds a lock on the file for as long as it does. A file of that series with no
 * lock on it was left by a killed process, and is removed. */
#ifndef GP_FORMATS_IO_UNNAMED_H
#define GP_FORMATS_IO_UNNAMED_H

#include <limits.h>
#include <stdbool.h>

typedef struct {
    int folder;                /* the caller's */
    const char *name;          /* the caller's */
    int descriptor;            /* -1 until opened */
    char hidden[NAME_MAX + 1]; /* empty while the file has no name of its own */
    bool is_retractable;       /* the caller's: publishing is to keep what it replaces */
    bool is_new;               /* it has been published where there was no file */
    bool holds_replaced;       /* the file that it replaced has a hidden name, until closing */
} gp_unnamed;

/* Not every file system can do the first: NFS and Lustre cannot. */
bool gp_unnamed_open(gp_unnamed *unnamed);
bool gp_unnamed_open_hidden(gp_unnamed *unnamed);

/* Network file systems report failed writes only when asked. */
bool gp_unnamed_writes_succeeded(const gp_unnamed *unnamed);

/* Fails with ESTALE if the hidden file was taken over, as by a machine that cannot see the lock. */
bool gp_unnamed_publish(gp_unnamed *unnamed);

/* Undoes publishing, unless another file has taken the name since. */
void gp_unnamed_retract(gp_unnamed *unnamed);

/* Removes the hidden files that killed processes left on their way to this name. */
void gp_unnamed_tidy(int folder, const char *name);

/* Removes the file unless it was published. */
void gp_unnamed_close(gp_unnamed *unnamed);

/* --- Also for folders. */

/* One of the series, in NAME_MAX + 1 bytes. `name` may be a path. */
void gp_hidden_name(const char *name, int attempt, char *hidden);

bool gp_has_name(int descriptor, int folder, const char *name);

/* Where there are no locks, nobody else can hold one. */
bool gp_try_lock(int descriptor);

#endif
