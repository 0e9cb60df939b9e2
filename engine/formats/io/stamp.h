/* What tells one version of a file from another without reading it. */
#ifndef GP_FORMATS_IO_STAMP_H
#define GP_FORMATS_IO_STAMP_H

#include <stdbool.h>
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

/* The ctime is left out: renaming a file or changing its permissions moves that too. */
static inline bool gp_file_stamps_agree(gp_file_stamp a, gp_file_stamp b) {
    return a.size == b.size && a.inode == b.inode && a.mtime.tv_sec == b.mtime.tv_sec &&
           a.mtime.tv_nsec == b.mtime.tv_nsec;
}

#endif
