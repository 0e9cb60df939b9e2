#include "engine/formats/container/delivery.h"

#include "engine/formats/shuffle.h"

#include <stdlib.h>
#include <string.h>

enum {
    ALIGNMENT = 64,
    STAGED_BYTES = 4096,
    LEAST_SKIPPED_BYTES = 4096,  /* skipping fewer does not repay a second system call */
    LEAST_SCATTERED_BYTES = 256, /* shorter rows are copied faster here than by the kernel */
    MOST_PARTS = 1024,
    BAND_BYTES = 256 << 10, /* stays in the cache until it is converted */
    SHARED_BAND_BYTES = 16 << 20
};

void gp_delivery_begin(gp_delivery *to, const gp_stored_image *stored, gp_dtype dtype) {
    gp_sample_type type = stored->type;
    to->conversion = (gp_conversion){
        .number = type.number, .bits = 8 * (uint32_t)type.bytes, .stride = 1, .dtype = dtype};
    to->swaps = type.bytes > 1 && type.big_endian != GP_HOST_BIG_ENDIAN;
    to->file = stored->container->file;
    to->fd = -1;
    to->window_start = to->window_end = 0;
}

bool gp_delivery_end(gp_delivery *to, bool fetched, gp_error *error) {
    if (to->fd < 0)
        return fetched;
    bool unchanged = gp_infile_is_unchanged(to->file, to->fd, error);
    gp_infile_return(to->file, to->fd);
    to->fd = -1;
    return fetched && unchanged;
}

void gp_delivery_destroy(gp_delivery *to) {
    for (int i = 0; i < GP_DELIVERY_BUFFERS; i++)
        free(to->buffers[i].data);
    free(to->window.data);
    free(to);
}

static uint8_t *reserve(struct gp_delivery_memory *memory, size_t bytes, gp_error *error) {
    if (memory->data && bytes <= memory->capacity)
        return memory->data;
    free(memory->data);
    /* Compressed pieces differ a little in size, so one that has to grow takes some more. */
    memory->capacity = memory->data ? bytes + bytes / 8 : GP_MAX(bytes, (size_t)1);
    void *data = NULL;
    if (bytes > PTRDIFF_MAX || posix_memalign(&data, ALIGNMENT, memory->capacity) != 0)
        gp_fail_memory(error);
    return memory->data = data;
}

void *gp_delivery_buffer(gp_delivery *to, int which, size_t bytes, gp_error *error) {
    return reserve(&to->buffers[which], bytes, error);
}

static size_t stored_width(const gp_delivery *to) {
    return to->conversion.bits / 8;
}

static bool keeps_type(const gp_delivery *to) {
    return gp_samples_are(to->conversion.number, to->conversion.bits, to->conversion.dtype);
}

bool gp_delivery_is_verbatim(const gp_delivery *to) {
    return keeps_type(to) && !to->swaps;
}

/* Samples that cannot be converted where they lie go through a small buffer. */
static bool convert_row(gp_delivery *to, uint8_t *out, const uint8_t *first, size_t count,
                        size_t step_bytes, gp_error *error) {
    size_t width = stored_width(to), out_width = gp_dtype_bytes(to->conversion.dtype);
    if (step_bytes == width && !to->swaps && (uintptr_t)first % width == 0)
        return gp_samples_convert(&to->conversion, first, 0, count, out, error);
    _Alignas(ALIGNMENT) uint8_t staged[STAGED_BYTES];
    for (size_t done = 0, block; done < count; done += block) {
        block = GP_MIN(count - done, sizeof staged / width);
        gp_pack_samples(staged, first + done * step_bytes, block, width, step_bytes, to->swaps);
        if (!gp_samples_convert(&to->conversion, staged, 0, block, out + done * out_width, error))
            return false;
    }
    return true;
}

static uint8_t *row_of(const gp_patch *part, int32_t y) {
    return (uint8_t *)part->data + (size_t)y * part->pitch_bytes;
}

bool gp_deliver(gp_delivery *to, const gp_patch *part, const void *first, size_t row_step_bytes,
                size_t sample_step_bytes, gp_error *error) {
    bool copies = keeps_type(to);
    size_t count = (size_t)part->width;
    for (int32_t y = 0; y < part->height; y++) {
        const uint8_t *row = (const uint8_t *)first + (size_t)y * row_step_bytes;
        if (copies)
            gp_pack_samples(row_of(part, y), row, count, stored_width(to), sample_step_bytes,
                            to->swaps);
        else if (!convert_row(to, row_of(part, y), row, count, sample_step_bytes, error))
            return false;
    }
    return true;
}

bool gp_deliver_row(gp_delivery *to, const gp_patch *parts, int count, int32_t y, const void *row,
                    int channels, gp_error *error) {
    size_t width = stored_width(to), pixel_bytes = (size_t)channels * width;
    for (const gp_patch *part = parts; part < parts + count; part++) {
        if (y < part->y || y >= part->y + part->height)
            continue;
        gp_patch line = *part;
        line.data = row_of(part, y - part->y);
        line.height = 1;
        const uint8_t *first =
            (const uint8_t *)row + (size_t)part->x * pixel_bytes + (size_t)part->c * width;
        if (!gp_deliver(to, &line, first, 0, pixel_bytes, error))
            return false;
    }
    return true;
}

bool gp_deliver_constant(gp_delivery *to, const gp_patch *part, const void *sample,
                         gp_error *error) {
    gp_patch top = *part;
    top.height = GP_MIN(part->height, 1);
    if (!gp_deliver(to, &top, sample, 0, 0, error))
        return false;
    for (int32_t y = 1; y < part->height; y++)
        memcpy(row_of(part, y), part->data,
               (size_t)part->width * gp_dtype_bytes(to->conversion.dtype));
    return true;
}

static bool prepare_read(gp_delivery *to, uint64_t offset, uint64_t bytes, gp_error *error) {
    if (!gp_infile_holds(to->file, offset, bytes))
        return gp_infile_cut_short(to->file, "its pixels", error);
    if (to->fd < 0)
        to->fd = gp_infile_borrow(to->file, error);
    return to->fd >= 0;
}

bool gp_delivery_read(gp_delivery *to, uint64_t offset, void *data, size_t bytes, gp_error *error) {
    return prepare_read(to, offset, bytes, error) && gp_read_at(to->fd, offset, data, bytes, error);
}

/* Where the samples of some rows lie in the file. */
typedef struct {
    uint64_t offset;
    size_t row_step, sample_step;
    size_t span; /* from the first byte of a row's samples to the last */
} stored_rows;

/* The kernel puts each row in its place, and what lies between two rows aside. */
static bool read_into_place(gp_delivery *to, const gp_patch *band, stored_rows rows,
                            gp_error *error) {
    if (rows.row_step == rows.span && band->pitch_bytes == rows.span)
        return gp_read_at(to->fd, rows.offset, band->data, (size_t)band->height * rows.span, error);
    uint8_t skipped[LEAST_SKIPPED_BYTES];
    struct iovec parts[MOST_PARTS];
    int count = 0;
    for (int32_t y = 0; y < band->height; y++) {
        if (y > 0 && rows.row_step > rows.span)
            parts[count++] = (struct iovec){skipped, rows.row_step - rows.span};
        parts[count++] = (struct iovec){row_of(band, y), rows.span};
    }
    return gp_read_scattered(to->fd, rows.offset, parts, count, error);
}

/* The window takes in the other samples of the first and last pixel too, for the next part. */
static bool read_through_window(gp_delivery *to, const gp_patch *band, stored_rows rows,
                                gp_error *error) {
    uint64_t end = rows.offset + (size_t)(band->height - 1) * rows.row_step + rows.span;
    if (rows.offset < to->window_start || end > to->window_end) {
        size_t margin = GP_MIN(rows.sample_step - stored_width(to), (size_t)LEAST_SKIPPED_BYTES);
        uint64_t start = rows.offset - GP_MIN(rows.offset, (uint64_t)margin);
        size_t bytes = (size_t)(GP_MIN(end + margin, to->file->size) - start);
        to->window_end = 0;
        if (!reserve(&to->window, bytes, error) ||
            !gp_read_at(to->fd, start, to->window.data, bytes, error))
            return false;
        to->window_start = start;
        to->window_end = start + bytes;
    }
    return gp_deliver(to, band, to->window.data + (rows.offset - to->window_start), rows.row_step,
                      rows.sample_step, error);
}

/* How many rows one system call takes. */
static size_t band_height(const gp_delivery *to, const gp_patch *part, stored_rows rows,
                          bool in_place) {
    if (rows.row_step < rows.span || rows.row_step - rows.span >= LEAST_SKIPPED_BYTES)
        return 1;
    if (in_place && (rows.row_step > rows.span || part->pitch_bytes != rows.span))
        return MOST_PARTS / 2;
    bool shared = rows.sample_step > stored_width(to) &&
                  (size_t)part->height * rows.row_step <= SHARED_BAND_BYTES;
    return GP_CEIL_DIV((size_t)(in_place || shared ? SHARED_BAND_BYTES : BAND_BYTES),
                       rows.row_step);
}

bool gp_deliver_from_file(gp_delivery *to, const gp_patch *part, uint64_t offset,
                          size_t row_step_bytes, size_t sample_step_bytes, gp_error *error) {
    if (part->height < 1 || part->width < 1)
        return true;
    size_t width = stored_width(to), to_last_row, to_last_sample;
    if (__builtin_mul_overflow((size_t)part->height - 1, row_step_bytes, &to_last_row) ||
        __builtin_mul_overflow((size_t)part->width - 1, sample_step_bytes, &to_last_sample) ||
        GP_MAX(to_last_row, to_last_sample) > to->file->size)
        return gp_infile_cut_short(to->file, "its pixels", error);
    stored_rows rows = {offset, row_step_bytes, sample_step_bytes, to_last_sample + width};
    if (!prepare_read(to, offset, to_last_row + rows.span, error))
        return false;
    bool in_place = gp_delivery_is_verbatim(to) && sample_step_bytes == width &&
                    (rows.span >= LEAST_SCATTERED_BYTES ||
                     (row_step_bytes == rows.span && part->pitch_bytes == rows.span));
    size_t height = band_height(to, part, rows, in_place);
    for (int32_t y = 0; y < part->height;) {
        gp_patch band = *part;
        band.data = row_of(part, y);
        band.height = (int32_t)GP_MIN(height, (size_t)(part->height - y));
        rows.offset = offset + (size_t)y * row_step_bytes;
        if (!gp_keep_going(error) ||
            !(in_place ? read_into_place : read_through_window)(to, &band, rows, error))
            return false;
        y += band.height;
    }
    return true;
}

bool gp_deliver_from_other_file(gp_delivery *to, const gp_infile *file, const gp_patch *part,
                                uint64_t offset, size_t row_step_bytes, size_t sample_step_bytes,
                                gp_error *error) {
    const gp_infile *own = to->file;
    int own_fd = to->fd;
    to->file = file;
    to->fd = file->fd;
    to->window_end = 0;
    bool ok = gp_deliver_from_file(to, part, offset, row_step_bytes, sample_step_bytes, error);
    to->file = own;
    to->fd = own_fd;
    to->window_end = 0;
    return ok;
}
