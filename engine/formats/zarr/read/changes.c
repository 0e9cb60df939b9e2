/* Tells one version of an image from another. A store has too many files to stamp them all when it
 * is opened, so each is judged when it is read, by the time of its last change. */
#include "engine/base/thread.h"
#include "engine/formats/zarr/read/reader.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

static bool fail_changed(gp_error *error) {
    return gp_fail(
        error, GP_FAILED,
        "the store changed while it was being read; run again once nothing writes to it");
}

static bool is_before(struct timespec a, struct timespec b) {
    return a.tv_sec != b.tv_sec ? a.tv_sec < b.tv_sec : a.tv_nsec < b.tv_nsec;
}

/* A time that has not come yet is from a file server whose clock is ahead, and tells nothing. */
static bool changed_since_opening(const gp_zarr_reader *reader, const struct stat *status) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return is_before(reader->opened, status->st_ctim) && !is_before(now, status->st_ctim);
}

bool gp_zarr_check_document(const char *store, const char *path, const gp_zarr_document *document,
                            gp_error *error) {
    char file[PATH_MAX];
    struct stat status;
    snprintf(file, sizeof file, "%s/%s/%s", store, path, document->name);
    if (stat(file, &status) != 0)
        return errno == ENOENT ? fail_changed(error) : gp_fail_errno(error, "cannot be read");
    return gp_file_stamps_agree(gp_file_stamp_of(&status), document->stamp) || fail_changed(error);
}

/* The status of a file or, if there is none, of the nearest folder on its way, which its removal
 * would have changed. A link that leads nowhere is no absent chunk: its content is yet to come. */
static bool look_up(const gp_zarr_reader *reader, const char *file, struct stat *status,
                    bool *exists, gp_error *error) {
    char path[PATH_MAX];
    size_t folder_bytes = strlen(reader->folder);
    snprintf(path, sizeof path, "%s", file);
    for (*exists = true; lstat(path, status) != 0; *exists = false) {
        if (errno != ENOENT)
            return gp_fail_errno(error, "cannot be read");
        if (strlen(path) <= folder_bytes)
            return fail_changed(error);
        *strrchr(path, '/') = '\0';
    }
    return !S_ISLNK(status->st_mode) || stat(path, status) == 0 ||
           gp_fail_errno(error, "a link to it cannot be followed");
}

bool gp_zarr_check_file(const gp_zarr_reader *reader, const char *path, int fd, gp_error *error) {
    struct stat status;
    bool has_appeared = false;
    if (fd >= 0 && fstat(fd, &status) != 0)
        return gp_fail_errno(error, "cannot be read");
    if (fd < 0 && !look_up(reader, path, &status, &has_appeared, error))
        return false;
    if (has_appeared || changed_since_opening(reader, &status))
        return fail_changed(error);
    /* A folder of chunks, or another store, may have been moved here with files as old as any. */
    if (stat(reader->folder, &status) == 0 && changed_since_opening(reader, &status))
        return fail_changed(error);
    return gp_zarr_check_document(reader->store, reader->array.path, &reader->array.document,
                                  error);
}

static uint64_t add_number(uint64_t digest, uint64_t number) {
    digest = (digest ^ number) * 0x9E3779B97F4A7C15U;
    return digest ^ digest >> 29;
}

static uint64_t add_time(uint64_t digest, struct timespec time) {
    return add_number(add_number(digest, (uint64_t)time.tv_sec), (uint64_t)time.tv_nsec);
}

/* The device is left out, since it differs between the machines that mount one file system. */
static uint64_t add_stamp(uint64_t digest, gp_file_stamp stamp) {
    digest = add_number(add_number(digest, stamp.size), stamp.inode);
    return add_time(add_time(digest, stamp.mtime), stamp.ctime);
}

static bool add_file(const gp_zarr_reader *reader, const gp_zarr_dimensions *place,
                     uint64_t *digest, gp_error *error) {
    char path[PATH_MAX];
    struct stat status;
    bool exists;
    gp_zarr_file_path(reader, place, path);
    if (!look_up(reader, path, &status, &exists, error))
        return false;
    *digest = exists ? add_stamp(*digest, gp_file_stamp_of(&status)) : add_number(*digest, 1);
    /* What was read is then of a version that is gone, and no later digest may match it. */
    if (changed_since_opening(reader, &status))
        *digest = add_time(*digest, reader->opened);
    return true;
}

/* Steps to the next place from `first` to `last`. False after the last. */
static bool advance(gp_zarr_dimensions *place, const gp_zarr_dimensions *first,
                    const gp_zarr_dimensions *last, int rank) {
    for (int d = rank - 1; d >= 0; d--) {
        if (place->of[d] < last->of[d]) {
            place->of[d]++;
            return true;
        }
        place->of[d] = first->of[d];
    }
    return false;
}

bool gp_zarr_digest(const gp_stored_image *stored, const gp_image_box *box, uint64_t *digest,
                    gp_error *error) {
    const gp_zarr_reader *reader = stored->state;
    const gp_zarr_array *array = &reader->array;
    /* Labels that are added to one field of a plate move the numbers of the later ones. */
    *digest = gp_hash_text(add_number(*digest, (uint64_t)stored->series), reader->folder);
    *digest = add_stamp(add_stamp(*digest, reader->image.document.stamp), array->document.stamp);
    if (gp_image_box_is_empty(box))
        return true;
    gp_zarr_dimensions first = {0}, last = {0};
    for (int d = 0; d < array->rank; d++) {
        gp_axis axis = reader->image.axes[d].axis;
        if (axis == GP_AXES)
            continue;
        first.of[d] = box->start.size[axis] / array->file_shape.of[d];
        last.of[d] = (box->stop.size[axis] - 1) / array->file_shape.of[d];
    }
    gp_zarr_dimensions place = first;
    do
        if (!gp_keep_going(error) || !add_file(reader, &place, digest, error))
            return false;
    while (advance(&place, &first, &last, array->rank));
    return true;
}
