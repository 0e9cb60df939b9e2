#include "engine/base/spill.h"

#include "engine/base/system.h"
#include "kernels/common/types.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/statvfs.h>
#include <unistd.h>

enum { TAIL_BYTES = 256 << 10, SMALL_BYTES = TAIL_BYTES / 16 };

void gp_spill_open(gp_spill *spill, const char *what, size_t memory_bytes, size_t reserve_bytes) {
    char *memory = memory_bytes ? gp_pages_alloc(memory_bytes) : NULL;
    *spill = (gp_spill){what,          memory,     memory ? memory_bytes : 0, reserve_bytes,
                        reserve_bytes, .file = -1, .tail_at = UINT64_MAX};
    pthread_mutex_init(&spill->tail_lock, NULL);
    pthread_mutex_init(&spill->lock, NULL);
}

void gp_spill_close(gp_spill *spill) {
    gp_pages_free(spill->memory, spill->memory_bytes);
    if (spill->file >= 0)
        close(spill->file);
    free(spill->tail);
    pthread_mutex_destroy(&spill->tail_lock);
    pthread_mutex_destroy(&spill->lock);
}

uint64_t gp_spill_claim(gp_spill *spill, uint64_t bytes) {
    return atomic_fetch_add(&spill->end, bytes);
}

uint64_t gp_spill_claim_near(gp_spill *spill, uint64_t bytes) {
    for (uint64_t left = spill->reserve; left >= bytes;)
        if (atomic_compare_exchange_weak(&spill->reserve, &left, left - bytes))
            return left - bytes;
    return gp_spill_claim(spill, bytes);
}

uint64_t gp_spill_free_bytes(void) {
    struct statvfs status;
    return statvfs(gp_temporary_folder(), &status) == 0
               ? (uint64_t)status.f_bavail * status.f_frsize
               : 0;
}

static bool open_file(gp_spill *spill) {
    pthread_mutex_lock(&spill->lock);
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/gpipe-XXXXXX", gp_temporary_folder());
    int file = spill->file;
    if (file < 0 && (file = mkostemp(path, O_CLOEXEC)) >= 0)
        unlink(path);
    spill->file = file;
    pthread_mutex_unlock(&spill->lock);
    return spill->file >= 0;
}

static size_t bytes_in_memory(const gp_spill *spill, uint64_t at, size_t bytes) {
    return at < spill->memory_bytes ? GP_MIN(bytes, spill->memory_bytes - at) : 0;
}

static bool write_through(gp_spill *spill, uint64_t at, const void *data, size_t bytes,
                          gp_error *error) {
    size_t done = bytes_in_memory(spill, at, bytes);
    if (done)
        memcpy(spill->memory + at, data, done);
    while (done < bytes) {
        ssize_t written = spill->file >= 0 || open_file(spill)
                              ? pwrite(spill->file, (const char *)data + done, bytes - done,
                                       (off_t)(at + done - spill->memory_bytes))
                              : -1;
        if (written < 0 && errno != EINTR)
            return gp_fail_errno(error,
                                 "%s: cannot hold the %s that do not fit in memory; set TMPDIR to "
                                 "a folder with room, or raise --memory",
                                 gp_temporary_folder(), spill->what);
        done += (size_t)GP_MAX(written, 0);
    }
    return true;
}

static bool is_in_tail(const gp_spill *spill, uint64_t at) {
    uint64_t first = spill->tail_at;
    return at >= first && at - first < TAIL_BYTES;
}

/* Readers take it too, and change nothing else. */
static pthread_mutex_t *tail_lock_of(const gp_spill *spill) {
    return (pthread_mutex_t *)&spill->tail_lock;
}

/* If the place is in the tail, gives it with the tail locked. */
static char *lock_in_tail(const gp_spill *spill, uint64_t at) {
    if (!is_in_tail(spill, at))
        return NULL;
    pthread_mutex_lock(tail_lock_of(spill));
    if (is_in_tail(spill, at))
        return spill->tail + (at - spill->tail_at);
    pthread_mutex_unlock(tail_lock_of(spill));
    return NULL;
}

static bool start_tail(gp_spill *spill, gp_error *error) {
    if (!spill->tail && !(spill->tail = malloc(TAIL_BYTES)))
        return gp_fail_memory(error);
    if (spill->tail_used &&
        !write_through(spill, spill->tail_at, spill->tail, spill->tail_used, error))
        return false;
    spill->tail_at = gp_spill_claim(spill, TAIL_BYTES);
    spill->tail_used = 0;
    return true;
}

bool gp_spill_add(gp_spill *spill, const void *data, size_t bytes, uint64_t *at, gp_error *error) {
    if (bytes > SMALL_BYTES || spill->end + bytes <= spill->memory_bytes)
        return write_through(spill, *at = gp_spill_claim(spill, bytes), data, bytes, error);
    pthread_mutex_lock(&spill->tail_lock);
    bool ok = (spill->tail && spill->tail_used + bytes <= TAIL_BYTES) || start_tail(spill, error);
    if (ok) {
        *at = spill->tail_at + spill->tail_used;
        memcpy(spill->tail + spill->tail_used, data, bytes);
        spill->tail_used += bytes;
    }
    pthread_mutex_unlock(&spill->tail_lock);
    return ok;
}

bool gp_spill_write(gp_spill *spill, uint64_t at, const void *data, size_t bytes, gp_error *error) {
    char *waiting = bytes ? lock_in_tail(spill, at) : NULL;
    if (!waiting)
        return write_through(spill, at, data, bytes, error);
    memcpy(waiting, data, bytes);
    pthread_mutex_unlock(&spill->tail_lock);
    return true;
}

bool gp_spill_read(const gp_spill *spill, uint64_t at, void *data, size_t bytes, gp_error *error) {
    const char *waiting = bytes ? lock_in_tail(spill, at) : NULL;
    if (waiting) {
        memcpy(data, waiting, bytes);
        pthread_mutex_unlock(tail_lock_of(spill));
        return true;
    }
    size_t done = bytes_in_memory(spill, at, bytes);
    if (done)
        memcpy(data, spill->memory + at, done);
    while (done < bytes && spill->file >= 0) {
        ssize_t got = pread(spill->file, (char *)data + done, bytes - done,
                            (off_t)(at + done - spill->memory_bytes));
        if (got == 0)
            break;
        if (got < 0 && errno != EINTR)
            return gp_fail_errno(error, "%s: cannot read a temporary file", gp_temporary_folder());
        done += (size_t)GP_MAX(got, 0);
    }
    if (done < bytes)
        memset((char *)data + done, 0, bytes - done);
    return true;
}
