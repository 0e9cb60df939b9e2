#include "engine/formats/io/infile.h"

#include "engine/formats/metadata/unicode.h"
#include "kernels/common/types.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MOST_FILES_HELD = 4, SMALL_WINDOW = 2048, LARGE_WINDOW = 64 << 10, NEARBY = 4096 };

/* Without O_NONBLOCK, opening a named pipe would wait for a writer. */
static int open_regular(const char *path, struct stat *status, gp_error *error) {
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0 || fstat(fd, status) != 0)
        gp_fail_errno(error, "cannot be opened");
    else if (S_ISDIR(status->st_mode))
        gp_fail(error, GP_FAILED, "is a folder; to join its files, end the path with /*.tif");
    else if (!S_ISREG(status->st_mode))
        gp_fail(error, GP_FAILED, "is not a regular file; save the data to one first");
    else
        return fd;
    if (fd >= 0)
        close(fd);
    return -1;
}

static void visit(gp_scanner *scanner, const gp_infile *file, int fd) {
    if (scanner->visited)
        close(scanner->visited_fd);
    scanner->visited = file;
    scanner->visited_fd = fd;
}

bool gp_infile_open(gp_infile *file, const char *path, gp_scanner *scanner, gp_error *error) {
    *file = (gp_infile){.path = path, .scanner = scanner, .fd = -1};
    struct stat status;
    int fd = open_regular(path, &status, error);
    if (fd < 0)
        return false;
    file->size = (uint64_t)status.st_size;
    file->stamp = gp_file_stamp_of(&status);
    if (scanner->files_held < MOST_FILES_HELD) {
        scanner->files_held++;
        file->fd = fd;
    } else {
        visit(scanner, file, fd);
    }
    return true;
}

void gp_infile_close(gp_infile *file) {
    gp_scanner *scanner = file->scanner;
    if (!scanner)
        return;
    if (file->fd >= 0) {
        close(file->fd);
        scanner->files_held--;
    }
    if (scanner->visited == file)
        visit(scanner, NULL, -1);
    for (int i = 0; i < 2; i++)
        if (scanner->windows[i].file == file)
            scanner->windows[i].file = NULL;
    file->scanner = NULL;
}

void gp_scanner_release(gp_scanner *scanner) {
    visit(scanner, NULL, -1);
    for (int i = 0; i < 2; i++) {
        free(scanner->windows[i].data);
        scanner->windows[i] = (struct gp_read_window){0};
    }
}

int gp_infile_borrow(const gp_infile *file, gp_error *error) {
    if (file->fd >= 0)
        return file->fd;
    struct stat status;
    int fd = open_regular(file->path, &status, error);
    if (fd < 0 || (status.st_dev == file->stamp.device && status.st_ino == file->stamp.inode))
        return fd;
    close(fd);
    gp_fail(error, GP_FAILED, "the file was replaced while it was being read; run again");
    return -1;
}

void gp_infile_return(const gp_infile *file, int fd) {
    if (fd >= 0 && fd != file->fd)
        close(fd);
}

bool gp_infile_is_unchanged(const gp_infile *file, int fd, gp_error *error) {
    struct stat status;
    if (fstat(fd, &status) != 0)
        return gp_fail_errno(error, "cannot be read");
    gp_file_stamp now = gp_file_stamp_of(&status), then = file->stamp;
    if (gp_file_stamps_agree(now, then))
        return true;
    return gp_fail(error, GP_FAILED,
                   "the file %s while it was being read; run again once nothing writes to it",
                   now.size < then.size ? "shrank" : "changed");
}

bool gp_read_scattered(int fd, uint64_t offset, struct iovec *parts, int count, gp_error *error) {
    for (size_t done = 0;;) {
        for (; count > 0 && done >= parts->iov_len; count--)
            done -= parts++->iov_len;
        if (count == 0)
            return true;
        parts->iov_base = (char *)parts->iov_base + done;
        parts->iov_len -= done;
        ssize_t got = preadv(fd, parts, count, (off_t)offset);
        if (got < 0 && errno != EINTR)
            return gp_fail_errno(error, "cannot be read");
        if (got == 0)
            return gp_fail(error, GP_FAILED,
                           "the file shrank while it was being read; run again once it is whole");
        done = got < 0 ? 0 : (size_t)got;
        offset += done;
    }
}

bool gp_read_at(int fd, uint64_t offset, void *data, size_t length, gp_error *error) {
    return gp_read_scattered(fd, offset, &(struct iovec){data, length}, 1, error);
}

bool gp_infile_cut_short(const gp_infile *file, const char *what, gp_error *error) {
    return gp_fail(error, GP_FAILED,
                   "the file ends at byte %" PRIu64 ", before the end of %s: it is truncated or "
                   "damaged; copy or export it again",
                   file->size, what);
}

static bool scan(const gp_infile *file, uint64_t offset, void *data, size_t length,
                 gp_error *error) {
    gp_scanner *scanner = file->scanner;
    if (file->fd < 0 && scanner->visited != file) {
        int fd = gp_infile_borrow(file, error);
        if (fd < 0)
            return false;
        visit(scanner, file, fd);
    }
    return gp_read_at(file->fd < 0 ? scanner->visited_fd : file->fd, offset, data, length, error);
}

static bool shows(const struct gp_read_window *window, const gp_infile *file, uint64_t offset,
                  size_t length, size_t beyond) {
    return window->file == file && offset >= window->start &&
           offset + length <= window->start + window->length + beyond;
}

/* Directories lie either close together, where reading far ahead saves calls, or one between each
 * two pages, where it would only copy pixels. */
static bool refill(const gp_infile *file, uint64_t offset, size_t length, gp_error *error) {
    struct gp_read_window *window = &file->scanner->windows[0], *other = window + 1;
    size_t wanted = SMALL_WINDOW;
    if (shows(other, file, offset, 0, NEARBY))
        wanted = GP_MIN(2 * other->length, (size_t)LARGE_WINDOW);
    wanted = GP_MAX(wanted, length);
    wanted = (size_t)GP_MIN(wanted, file->size - offset);
    window->file = NULL;
    if (wanted >= window->capacity) {
        free(window->data);
        window->data = malloc(wanted + 1);
        window->capacity = window->data ? wanted + 1 : 0;
        if (!window->data)
            return gp_fail_memory(error);
    }
    if (!scan(file, offset, window->data, wanted, error))
        return false;
    window->file = file;
    window->start = offset;
    window->length = wanted;
    return true;
}

const uint8_t *gp_infile_peek(const gp_infile *file, uint64_t offset, size_t length,
                              const char *what, gp_error *error) {
    if (!gp_infile_holds(file, offset, length)) {
        gp_infile_cut_short(file, what, error);
        return NULL;
    }
    struct gp_read_window *windows = file->scanner->windows;
    if (!shows(windows, file, offset, length, 0)) {
        struct gp_read_window last = windows[0];
        windows[0] = windows[1];
        windows[1] = last;
        if (!shows(windows, file, offset, length, 0) && !refill(file, offset, length, error))
            return NULL;
    }
    return windows->data + (offset - windows->start);
}

char *gp_infile_bytes(const gp_infile *file, uint64_t offset, uint64_t length, const char *what,
                      gp_region *region, gp_error *error) {
    if (!gp_infile_holds(file, offset, length)) {
        gp_infile_cut_short(file, what, error);
        return NULL;
    }
    if (length > GP_TEXT_LIMIT) {
        gp_fail(error, GP_FAILED, "%s is longer than the limit of 1 GiB", what);
        return NULL;
    }
    char *text = GP_NEW(region, char, length + 1);
    if (!text) {
        gp_fail_memory(error);
        return NULL;
    }
    if (length > SMALL_WINDOW)
        return scan(file, offset, text, length, error) ? text : NULL;
    const uint8_t *bytes = gp_infile_peek(file, offset, length, what, error);
    return bytes ? memcpy(text, bytes, length) : NULL;
}

const char *gp_infile_text(const gp_infile *file, uint64_t offset, uint64_t length,
                           const char *what, gp_region *region, gp_error *error) {
    const char *bytes = gp_infile_bytes(file, offset, length, what, region, error);
    const char *text = bytes ? gp_unicode_of(bytes, region) : NULL;
    if (bytes && !text)
        gp_fail_memory(error);
    return text;
}

double gp_infile_f64(const gp_infile *file, const uint8_t *bytes) {
    uint64_t bits = gp_unpack(bytes, 8, file->big_endian);
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}
