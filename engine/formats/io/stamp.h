/* What tells one version of a file from another without reading it. */
#ifndef GP_FORMATS_IO_STAMP_H
#define GP_FORMATS_IO_STAMP_H

#include <stdint.h>
#include <sys/stat.h>

typedef struct {
    uint64_t size, device, inode;
    struct timespec mtime, ctime;
} gp_file_stamp;

static inline gp_file_stamp gp_file_stamp_of(const struct stat *status) {
    return (gp_file_stamp){(uint64_t)status->st_size, status->st_dev, status->st_ino,
                           status->st_mtim, status->st_ctim};
}

#endif
