/* A hidden folder in which a folder is made, and in which the one that it replaces waits.
 *
 * Its name is the first free one of a series that follows from the final name, as in unnamed.h, and
 * it is its owner's for as long as a lock on a file in it is held. One with no lock was left by a
 * killed process, and is cleared. Failures leave their reason in errno. */
#ifndef GP_FORMATS_IO_WORKFOLDER_H
#define GP_FORMATS_IO_WORKFOLDER_H

#include <limits.h>
#include <stdbool.h>

/* Names within it. While both are there, the second has not been replaced yet. */
#define GP_WORK_NEW "new"
#define GP_WORK_OLD "old"

typedef struct {
    int home;         /* the caller's: the folder that it lies in */
    const char *name; /* the caller's: the final path, from `home` */
    int descriptor;   /* -1 until opened */
    int lock;
    char hidden[NAME_MAX + 1];
} gp_workfolder;

/* Makes an empty one, and clears those that were left. */
bool gp_workfolder_open(gp_workfolder *work);

/* If the old folder has been moved aside and nothing has taken its name, gives that back to it.
 * Returns false if it still waits for that. */
bool gp_workfolder_restore(const gp_workfolder *work);

/* Restores the old folder, and removes all else. */
void gp_workfolder_close(gp_workfolder *work);

/* Clears those that killed processes left on their way to this name. */
void gp_workfolder_tidy(int home, const char *name);

#endif
