/* What an output path leads to, once its folders are made and its symbolic links followed. */
#ifndef GP_FORMATS_IO_TARGET_H
#define GP_FORMATS_IO_TARGET_H

#include "engine/base/error.h"

#include <limits.h>

typedef struct {
    int folder; /* an O_PATH descriptor */
    char name[NAME_MAX + 1];
    int stream; /* open for writing if it is a device, a pipe or one of our descriptors; or -1 */
    int permissions; /* of the regular file that has the name now, or -1 */
} gp_target;

/* Close the target even if this fails. With `sync`, folders that are made are flushed to disk. */
bool gp_target_open(gp_target *target, const char *path, bool sync, gp_error *error);

/* Flushes the folder's names to disk. A failure leaves its reason in errno. */
bool gp_target_sync(const gp_target *target);

void gp_target_close(gp_target *target);

#endif
