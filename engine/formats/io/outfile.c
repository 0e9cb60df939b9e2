#include "engine/formats/io/outfile.h"

#include "engine/base/system.h"
#include "engine/base/text.h"
#include "engine/base/thread.h"
#include "engine/formats/io/mapper.h"
#include "engine/formats/io/target.h"
#include "engine/formats/io/unnamed.h"
#include "kernels/common/types.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

enum { MOST_BYTES_AHEAD = 64 << 20, COPY_BYTES = 1 << 16 };

struct gp_outfile {
    gp_target target;
    gp_unnamed unnamed; /* for a stream, a temporary file that is copied to it */
    bool sync, may_map, finished;
    /* The kernel takes one writer at a time to a file, and the others would spin there. */
    pthread_mutex_t lock;
    gp_mapper mapper;
    _Atomic uint64_t end;
    uint64_t reserved;
    bool can_reserve;
    char path[];
};

static bool open_spool(gp_outfile *file, gp_error *error) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/gpipe-XXXXXX", gp_temporary_folder());
    file->unnamed.descriptor = mkostemp(path, O_CLOEXEC);
    return (file->unnamed.descriptor >= 0 && unlink(path) == 0) ||
           gp_fail_errno(error, "cannot write %s: no temporary file in TMPDIR", file->path);
}

static bool open_unnamed(gp_outfile *file, gp_error *error) {
    file->unnamed.folder = file->target.folder;
    file->unnamed.name = file->target.name;
    if (!gp_unnamed_open(&file->unnamed) && !gp_unnamed_open_hidden(&file->unnamed))
        return gp_fail_writing(file->path, error);
    /* This fails only on file systems that have no permissions to keep. */
    if (file->target.permissions >= 0)
        (void)fchmod(file->unnamed.descriptor, (mode_t)file->target.permissions);
    return true;
}

gp_outfile *gp_outfile_open(const char *path, bool sync, gp_error *error) {
    size_t path_bytes = strlen(path) + 1;
    gp_outfile *file = calloc(1, sizeof *file + path_bytes);
    if (!file) {
        gp_fail_memory(error);
        return NULL;
    }
    memcpy(file->path, path, path_bytes);
    pthread_mutex_init(&file->lock, NULL);
    file->unnamed.descriptor = -1;
    file->sync = sync;
    file->can_reserve = true;
    if (gp_target_open(&file->target, path, sync, error) &&
        (file->target.stream >= 0 ? open_spool(file, error) : open_unnamed(file, error)))
        return file;
    gp_outfile_close(file);
    return NULL;
}

void gp_outfile_allow_mapping(gp_outfile *file) {
    file->may_map = true;
}

/* Fails only for want of room; a file system that cannot do it is not asked again. */
static bool allocate(gp_outfile *file, int mode, uint64_t bytes) {
    if (!file->can_reserve || bytes <= file->reserved)
        return true;
    off_t from = (off_t)file->reserved;
    file->reserved = bytes; /* a failed call may have taken some of it */
    if (TEMP_FAILURE_RETRY(fallocate(file->unnamed.descriptor, mode, from, (off_t)bytes - from)) ==
        0)
        return true;
    file->can_reserve = false;
    return errno != ENOSPC && errno != EDQUOT && errno != EFBIG;
}

/* A hopeless fallocate would fill the disk, for everybody, before failing. The free space is
 * believed only where fallocate works: elsewhere it may be a guess, or the data may get compressed.
 */
static bool may_fit(gp_outfile *file, uint64_t bytes) {
    struct statvfs disk;
    if (bytes <= file->reserved + MOST_BYTES_AHEAD ||
        fstatvfs(file->unnamed.descriptor, &disk) != 0 || !disk.f_blocks ||
        bytes - file->reserved <= (uint64_t)disk.f_bfree * disk.f_frsize)
        return true;
    if (allocate(file, FALLOC_FL_KEEP_SIZE, file->reserved + 1) && !file->can_reserve)
        return true;
    errno = ENOSPC;
    return false;
}

bool gp_outfile_reserve(gp_outfile *file, uint64_t bytes, gp_error *error) {
    pthread_mutex_lock(&file->lock);
    bool untouched = !file->reserved;
    bool ok =
        (may_fit(file, bytes) && allocate(file, 0, bytes)) || gp_fail_writing(file->path, error);
    if (ok && untouched && file->may_map && file->can_reserve)
        gp_mapper_allow(&file->mapper, file->unnamed.descriptor, bytes);
    pthread_mutex_unlock(&file->lock);
    return ok || gp_error_prefix(error, "no room for %s: ", gp_bytes_phrase(bytes).text);
}

static uint64_t end_of(const struct iovec *pieces, int count, uint64_t offset) {
    for (int i = 0; i < count; i++)
        offset += pieces[i].iov_len;
    return offset;
}

static void extend_to(gp_outfile *file, uint64_t end) {
    for (uint64_t known = file->end; known < end;)
        if (atomic_compare_exchange_weak(&file->end, &known, end))
            return;
}

/* Space is claimed ahead even when the size is unknown. Besides writing faster, that keeps ext4
 * from flushing the whole file when it replaces an older one. If it fails, the write will tell. */
static bool write_locked(gp_outfile *file, struct iovec *pieces, int count, uint64_t offset,
                         gp_error *error) {
    uint64_t end = end_of(pieces, count, offset);
    if (end == offset)
        return true;
    if (end > file->reserved)
        allocate(file, FALLOC_FL_KEEP_SIZE, end + GP_MIN(file->reserved, MOST_BYTES_AHEAD));
    if (!gp_write_pieces(file->unnamed.descriptor, pieces, count, offset))
        return gp_fail_writing(file->path, error);
    extend_to(file, end);
    return true;
}

bool gp_outfile_gather(gp_outfile *file, struct iovec *pieces, int count, uint64_t offset,
                       gp_error *error) {
    if (pthread_mutex_trylock(&file->lock) != 0) {
        uint64_t end = end_of(pieces, count, offset);
        if (gp_mapper_write(&file->mapper, file->unnamed.descriptor, pieces, count, offset, end)) {
            extend_to(file, end);
            return true;
        }
        pthread_mutex_lock(&file->lock);
    }
    bool ok = write_locked(file, pieces, count, offset, error);
    pthread_mutex_unlock(&file->lock);
    return ok;
}

bool gp_outfile_write(gp_outfile *file, const void *data, size_t bytes, uint64_t offset,
                      gp_error *error) {
    return gp_outfile_gather(file, &(struct iovec){(void *)data, bytes}, 1, offset, error);
}

bool gp_outfile_append(gp_outfile *file, const void *data, size_t bytes, uint64_t *offset,
                       gp_error *error) {
    pthread_mutex_lock(&file->lock);
    if (offset)
        *offset = file->end;
    bool ok = write_locked(file, &(struct iovec){(void *)data, bytes}, 1, file->end, error);
    pthread_mutex_unlock(&file->lock);
    return ok;
}

uint64_t gp_outfile_bytes(const gp_outfile *file) {
    return file->end;
}

bool gp_outfile_is_stream(const gp_outfile *file) {
    return file->target.stream >= 0;
}

/* A reader that has stopped must not hold up an interrupt. A pipe that has room takes PIPE_BUF
 * bytes without blocking, whatever its flags. */
static bool send_all(int stream, const char *data, size_t bytes) {
    while (bytes) {
        if (gp_cancelled())
            return false;
        if (poll(&(struct pollfd){.fd = stream, .events = POLLOUT}, 1, GP_CANCEL_POLL_MS) <= 0)
            continue;
        ssize_t sent = write(stream, data, GP_MIN(bytes, PIPE_BUF));
        if (sent < 0 && errno != EAGAIN && errno != EINTR)
            return false;
        data += GP_MAX(sent, 0);
        bytes -= (size_t)GP_MAX(sent, 0);
    }
    return true;
}

static bool copy_to_stream(const gp_outfile *file) {
    char block[COPY_BYTES];
    for (uint64_t done = 0; done < file->end;) {
        size_t wanted = GP_MIN(sizeof block, file->end - done);
        ssize_t got =
            TEMP_FAILURE_RETRY(pread(file->unnamed.descriptor, block, wanted, (off_t)done));
        if (got == 0)
            errno = EIO;
        if (got <= 0 || !send_all(file->target.stream, block, (size_t)got))
            return false;
        done += (uint64_t)got;
    }
    return true;
}

static bool make_whole(gp_outfile *file) {
    int descriptor = file->unnamed.descriptor;
    if (file->reserved > file->end &&
        TEMP_FAILURE_RETRY(ftruncate(descriptor, (off_t)file->end)) != 0)
        return false;
    return (!file->sync || TEMP_FAILURE_RETRY(fsync(descriptor)) == 0) &&
           gp_unnamed_writes_succeeded(&file->unnamed);
}

bool gp_outfile_finish(gp_outfile *file, gp_error *error) {
    file->finished = file->finished || gp_outfile_is_stream(file) || make_whole(file);
    return file->finished || gp_fail_writing(file->path, error);
}

bool gp_outfile_publish(gp_outfile *file, gp_error *error) {
    if (!gp_outfile_finish(file, error))
        return false;
    if (gp_outfile_is_stream(file))
        return copy_to_stream(file) || gp_fail_writing(file->path, error);
    if (!gp_unnamed_publish(&file->unnamed))
        return gp_fail_writing(file->path, error);
    /* The file once more, for its count of links. */
    if (!file->sync || (fsync(file->unnamed.descriptor) == 0 && gp_target_sync(&file->target)))
        return true;
    gp_fail_writing(file->path, error);
    gp_outfile_retract(file);
    return false;
}

void gp_outfile_allow_retracting(gp_outfile *file) {
    file->unnamed.is_retractable = true;
}

void gp_outfile_tidy(const char *path) {
    gp_target target;
    if (gp_target_find(&target, path))
        gp_unnamed_tidy(target.folder, target.name);
    gp_target_close(&target);
}

void gp_outfile_retract(gp_outfile *file) {
    gp_unnamed_retract(&file->unnamed);
}

void gp_outfile_close(gp_outfile *file) {
    if (!file)
        return;
    gp_unnamed_close(&file->unnamed);
    gp_target_close(&file->target);
    pthread_mutex_destroy(&file->lock);
    free(file);
}

bool gp_outfile_save(const char *path, const void *data, size_t bytes, bool sync, gp_error *error) {
    gp_outfile *file = gp_outfile_open(path, sync, error);
    bool ok =
        file && gp_outfile_write(file, data, bytes, 0, error) && gp_outfile_publish(file, error);
    gp_outfile_close(file);
    return ok;
}
