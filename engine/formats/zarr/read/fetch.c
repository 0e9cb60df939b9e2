/* Reads one chunk, and hands out the parts of it that are wanted. */
#include "engine/base/thread.h"
#include "engine/formats/zarr/read/reader.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

typedef struct {
    gp_zarr_reader *reader;
    gp_shape chunk;
    const gp_patch *parts;
    int count;
    gp_delivery *to;
} request;

static gp_shape corner_of(const gp_patch *part) {
    return (gp_shape){{part->t, part->z, part->c, part->y, part->x}};
}

static uint64_t offset_in_chunk(const request *r, const gp_patch *part) {
    gp_shape corner = corner_of(part);
    uint64_t offset = 0;
    for (int axis = 0; axis < GP_AXES; axis++)
        offset += (uint64_t)(corner.size[axis] % r->chunk.size[axis]) * r->reader->steps[axis];
    return offset;
}

static bool deliver_fill(const request *r, gp_error *error) {
    for (int i = 0; i < r->count; i++)
        if (!gp_deliver_constant(r->to, &r->parts[i], r->reader->array.fill, error))
            return false;
    return true;
}

static bool deliver_plain_rows(const request *r, const gp_infile *file, gp_zarr_extent extent,
                               gp_error *error) {
    const uint64_t *steps = r->reader->steps;
    bool ok = gp_zarr_check_length(r->reader, extent.bytes, error);
    for (const gp_patch *part = r->parts; ok && part < r->parts + r->count; part++)
        ok = gp_deliver_from_other_file(r->to, file, part, extent.offset + offset_in_chunk(r, part),
                                        steps[GP_Y], steps[GP_X], error);
    return ok;
}

/* Whether the whole chunk is wanted, in one place and just as it is decoded. */
static bool can_decode_in_place(const request *r) {
    const gp_zarr_reader *reader = r->reader;
    const gp_patch *part = r->parts;
    size_t sample_bytes = (size_t)reader->array.type.bytes;
    return r->count == 1 && gp_delivery_is_verbatim(r->to) && reader->steps[GP_X] == sample_bytes &&
           part->width == r->chunk.x && part->pitch_bytes == (size_t)part->width * sample_bytes &&
           (size_t)part->height * part->pitch_bytes == reader->chunk_bytes;
}

static gp_zarr_wanted find_wanted(const request *r) {
    const uint64_t *steps = r->reader->steps;
    gp_zarr_wanted wanted = {SIZE_MAX, 0, can_decode_in_place(r) ? r->parts->data : NULL};
    for (const gp_patch *part = r->parts; part < r->parts + r->count; part++) {
        size_t first = offset_in_chunk(r, part);
        size_t last = first + (size_t)(part->height - 1) * steps[GP_Y] +
                      (size_t)(part->width - 1) * steps[GP_X];
        wanted.start = GP_MIN(wanted.start, first);
        wanted.stop = GP_MAX(wanted.stop, last + (size_t)r->reader->array.type.bytes);
    }
    return wanted;
}

static bool deliver_decoded(const request *r, const gp_infile *file, gp_zarr_extent extent,
                            gp_error *error) {
    const uint64_t *steps = r->reader->steps;
    gp_zarr_wanted wanted = find_wanted(r);
    const uint8_t *chunk = gp_zarr_decode(r->reader, file, extent, wanted, r->to, error);
    if (!chunk || chunk == wanted.place)
        return chunk != NULL;
    bool ok = true;
    for (const gp_patch *part = r->parts; ok && part < r->parts + r->count; part++)
        ok = gp_keep_going(error) && gp_deliver(r->to, part, chunk + offset_in_chunk(r, part),
                                                steps[GP_Y], steps[GP_X], error);
    return ok;
}

static bool deliver_from(const request *r, int fd, const gp_zarr_dimensions *at, gp_error *error) {
    struct stat status;
    if (fstat(fd, &status) != 0)
        return gp_fail_errno(error, "cannot be read");
    if (!S_ISREG(status.st_mode))
        return gp_fail(error, GP_FAILED, "the chunk is no regular file; copy the store again");
    gp_infile file = {.size = (uint64_t)status.st_size, .fd = fd};
    gp_zarr_extent extent = {0, file.size};
    if (r->reader->array.is_sharded && !gp_zarr_find_in_shard(r->reader, &file, at, &extent, error))
        return false;
    if (extent.is_absent)
        return deliver_fill(r, error);
    return (r->reader->has_plain_rows ? deliver_plain_rows : deliver_decoded)(r, &file, extent,
                                                                              error);
}

static bool read_file(const request *r, const char *path, const gp_zarr_dimensions *at,
                      gp_error *error) {
    /* Without O_NONBLOCK, opening a named pipe would wait for a writer. */
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0 && errno != ENOENT)
        return gp_fail_errno(error, "cannot be opened");
    bool delivered = fd < 0 ? deliver_fill(r, error) : deliver_from(r, fd, at, error);
    /* A change is the better explanation of whatever else went wrong. */
    bool unchanged = gp_zarr_check_file(r->reader, path, fd, error);
    if (fd >= 0)
        close(fd);
    return delivered && unchanged;
}

bool gp_zarr_fetch(const gp_stored_image *stored, uint64_t piece, const gp_patch *parts, int count,
                   gp_delivery *to, gp_error *error) {
    (void)piece;
    gp_zarr_reader *reader = stored->state;
    const gp_zarr_array *array = &reader->array;
    request r = {reader, gp_zarr_shape_of(&reader->image, &array->chunk_shape), parts, count, to};
    gp_zarr_dimensions at = {0}, place = {0};
    for (int d = 0; d < array->rank; d++) {
        gp_axis axis = reader->image.axes[d].axis;
        at.of[d] = axis == GP_AXES ? 0 : corner_of(parts).size[axis];
        place.of[d] = at.of[d] / array->file_shape.of[d];
    }
    char path[PATH_MAX];
    gp_zarr_file_path(reader, &place, path);
    return read_file(&r, path, &at, error) ||
           gp_zarr_locate(array->path, path + strlen(reader->folder) + 1, error);
}
