/* What an output path leads to, once its folders are made and its symbolic links followed. */
#ifndef GP_FORMATS_IO_TARGET_H
#define GP_FORMATS_IO_TARGET_H

#include "engine/base/error.h"

#include <limits.h>
#include <stdint.h>
#include <sys/uio.h>

typedef struct {
    int folder; /* an O_PATH descriptor */
    char name[NAME_MAX + 1];
    int stream; /* open for writing if it is a device, a pipe or one of our descriptors; or -1 */
    int permissions; /* of the regular file that has the name now, or -1 */
    bool is_for_folder;
} gp_target;

/* Close the target even if this fails. With `sync`, folders that are made are flushed to disk. */
bool gp_target_open(gp_target *target, const char *path, bool sync, gp_error *error);

/* The same for an output that is a folder. What has the name now is for the caller to judge. */
bool gp_target_open_for_folder(gp_target *target, const char *path, bool sync, gp_error *error);

/* The folder and name of what exists. Makes nothing. Close the target even if this fails. */
bool gp_target_find(gp_target *target, const char *path);

/* Both flush a folder's names to disk. A failure leaves its reason in errno. */
bool gp_target_sync(const gp_target *target);
bool gp_sync_folder(int from, const char *path);

void gp_target_close(gp_target *target);

/* Closes a descriptor unless it is negative, and keeps errno. */
void gp_close_quietly(int descriptor);

/* Writes all of the pieces, which it changes. A failure leaves its reason in errno. */
bool gp_write_pieces(int descriptor, struct iovec *pieces, int count, uint64_t offset);

/* Says why an output cannot be written, by errno, and what may help. Returns false. */
bool gp_fail_writing(const char *path, gp_error *error);

#endif
