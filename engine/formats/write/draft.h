/* A regular file on its way to a name in a folder. Failures leave their reason in errno.
 *
 * A draft that needs a name of its own takes the first free one of a series that follows from the
 * final name, and holds a lock on the file for as long as it does. A file of that series with no
 * lock on it was left by a killed process, and is removed. */
#ifndef GP_WRITE_DRAFT_H
#define GP_WRITE_DRAFT_H

#include <limits.h>
#include <stdbool.h>

typedef struct {
    int folder;                /* the caller's */
    const char *name;          /* the caller's */
    int descriptor;            /* -1 until opened */
    char hidden[NAME_MAX + 1]; /* empty while the file has no name of its own */
} gp_draft;

/* Not every file system can do the first: NFS and Lustre cannot. */
bool gp_draft_open_unnamed(gp_draft *draft);
bool gp_draft_open_hidden(gp_draft *draft);

/* Fails with ESTALE if the hidden file was taken over, as by a machine that cannot see the lock. */
bool gp_draft_publish(gp_draft *draft);

/* Removes the file unless it was published. */
void gp_draft_close(gp_draft *draft);

#endif
