#include "engine/formats/nd2/frames.h"

#include <inttypes.h>
#include <libdeflate.h>
#include <math.h>

/* A piece stays in the L2 cache while each of its channels is picked out. */
enum { PIECE_BYTES = 256 << 10, WIDEST_PIECE = 4096 };

enum { STORED_BUFFER, INFLATED_BUFFER };

static bool blame(const gp_nd2_frame *frame, gp_error *error) {
    return gp_error_prefix(error, "frame %d: ", frame->number + 1);
}

/* Finds the stored samples, given the start of the frame's chunk. */
static bool locate(const gp_infile *file, const gp_nd2_picture *picture, const gp_nd2_frame *frame,
                   const uint8_t *head, gp_nd2_span *samples, gp_error *error) {
    gp_nd2_span data;
    if (!gp_nd2_frame_data(file, frame, head, &data, error))
        return false;
    *samples = (gp_nd2_span){data.start + GP_ND2_TIME_BYTES, data.length - GP_ND2_TIME_BYTES};
    if (data.length >= gp_nd2_least_frame_data(picture))
        return true;
    gp_shape shape = picture->image.shape;
    return gp_fail(error, GP_FAILED,
                   "it has %" PRIu64 " bytes, too few for %d x %d pixels of %" PRIu64 " bytes%s",
                   data.length, shape.x, shape.y, picture->pixel_bytes,
                   picture->tiled ? ": frames that are stored as tiles are not supported; export "
                                    "the file as OME-TIFF from NIS-Elements"
                                  : GP_ND2_DAMAGED);
}

static const uint8_t *peek_head(const gp_infile *file, const gp_nd2_frame *frame, gp_error *error) {
    return gp_infile_peek(file, frame->chunk, GP_ND2_HEAD_BYTES, "its pixels", error);
}

bool gp_nd2_frames_check(const gp_infile *file, const gp_nd2_chunks *chunks,
                         const gp_nd2_picture *picture, gp_error *error) {
    const gp_nd2_frame *first = chunks->frames;
    const uint8_t *head = peek_head(file, first, error);
    if (!head || !locate(file, picture, first, head, &(gp_nd2_span){0}, error))
        return blame(first, error);
    uint64_t least = gp_nd2_least_frame_data(picture);
    for (const gp_nd2_frame *frame = first; frame < first + chunks->frame_count; frame++) {
        if (gp_infile_holds(file, frame->chunk, least))
            continue;
        gp_infile_cut_short(file, "its pixels", error);
        return blame(frame, error);
    }
    return (uint64_t)chunks->frame_count <= file->size / least ||
           gp_fail(error, GP_FAILED,
                   "its map lists %d frames, more than it has room for" GP_ND2_DAMAGED,
                   chunks->frame_count);
}

/* The list of all times is the later word, but not every writer makes one. */
bool gp_nd2_frame_time(const gp_infile *file, const gp_nd2_chunks *chunks,
                       const gp_nd2_frame *frame, double *ms, gp_error *error) {
    gp_nd2_span times = chunks->records[GP_ND2_TIMES];
    uint64_t at = (uint64_t)frame->number * GP_ND2_TIME_BYTES;
    if (at + GP_ND2_TIME_BYTES > times.length) {
        const uint8_t *head = peek_head(file, frame, error);
        if (!head || !gp_nd2_frame_data(file, frame, head, &times, error))
            return blame(frame, error);
        at = 0;
    }
    const uint8_t *bytes =
        gp_infile_peek(file, times.start + at, GP_ND2_TIME_BYTES, "its time", error);
    *ms = bytes ? gp_infile_f64(file, bytes) : NAN;
    return bytes || blame(frame, error);
}

gp_shape gp_nd2_frame_piece(const gp_nd2_picture *picture) {
    gp_shape piece = picture->image.shape;
    if (picture->deflated)
        return piece;
    piece.x = GP_MIN(piece.x, WIDEST_PIECE);
    piece.y = (int32_t)GP_CEIL_DIV(PIECE_BYTES, (uint64_t)piece.x * picture->pixel_bytes);
    return piece;
}

static uint64_t offset_in_frame(const gp_nd2_picture *picture, const gp_patch *part) {
    return (uint64_t)part->y * picture->row_bytes + (uint64_t)part->x * picture->pixel_bytes +
           (uint64_t)picture->places[part->c] * (uint64_t)picture->type.bytes;
}

static size_t padded_frame_bytes(const gp_nd2_picture *picture) {
    return (size_t)picture->image.shape.y * picture->row_bytes;
}

static bool inflate(const gp_nd2_picture *picture, gp_nd2_span samples, uint8_t *out,
                    gp_delivery *to, gp_error *error) {
    size_t room = padded_frame_bytes(picture), used, length;
    size_t stored_bytes = GP_MIN(samples.length, 2 * room + 1024); /* no deflater doubles a size */
    uint8_t *stored = gp_delivery_buffer(to, STORED_BUFFER, stored_bytes, error);
    if (!stored || !gp_delivery_read(to, samples.start, stored, stored_bytes, error))
        return false;
    struct libdeflate_decompressor *inflater = libdeflate_alloc_decompressor();
    if (!inflater)
        return gp_fail_memory(error);
    enum libdeflate_result result =
        libdeflate_zlib_decompress_ex(inflater, stored, stored_bytes, out, room, &used, &length);
    libdeflate_free_decompressor(inflater);
    if (result == LIBDEFLATE_SUCCESS && length >= picture->frame_bytes)
        return true;
    return gp_fail(error, GP_FAILED, "cannot be decoded (%s)" GP_ND2_DAMAGED,
                   result == LIBDEFLATE_SUCCESS    ? "it holds too few pixels"
                   : result == LIBDEFLATE_BAD_DATA ? "bad deflate data"
                                                   : "it holds too many pixels");
}

static bool fetch_deflated(const gp_nd2_picture *picture, gp_nd2_span samples,
                           const gp_patch *parts, int count, gp_delivery *to, gp_error *error) {
    if (count == 1 && gp_delivery_is_verbatim(to) && gp_patch_is_plane(parts, &picture->image) &&
        parts->pitch_bytes == picture->row_bytes)
        return inflate(picture, samples, parts->data, to, error);
    uint8_t *frame = gp_delivery_buffer(to, INFLATED_BUFFER, padded_frame_bytes(picture), error);
    bool ok = frame && inflate(picture, samples, frame, to, error);
    for (const gp_patch *part = parts; ok && part < parts + count; part++)
        ok = gp_deliver(to, part, frame + offset_in_frame(picture, part), picture->row_bytes,
                        picture->pixel_bytes, error);
    return ok;
}

static bool fetch_plain(const gp_nd2_picture *picture, gp_nd2_span samples, const gp_patch *parts,
                        int count, gp_delivery *to, gp_error *error) {
    bool ok = true;
    for (const gp_patch *part = parts; ok && part < parts + count; part++)
        ok = gp_deliver_from_file(to, part, samples.start + offset_in_frame(picture, part),
                                  picture->row_bytes, picture->pixel_bytes, error);
    return ok;
}

/* The map does not say where the samples start, and reading every header at once would make a
 * long movie slow to open. */
bool gp_nd2_frame_fetch(const gp_infile *file, const gp_nd2_picture *picture,
                        const gp_nd2_frame *frame, const gp_patch *parts, int count,
                        gp_delivery *to, gp_error *error) {
    uint8_t head[GP_ND2_HEAD_BYTES];
    gp_nd2_span samples;
    if (!gp_delivery_read(to, frame->chunk, head, sizeof head, error) ||
        !locate(file, picture, frame, head, &samples, error))
        return blame(frame, error);
    return (picture->deflated ? fetch_deflated : fetch_plain)(picture, samples, parts, count, to,
                                                              error) ||
           blame(frame, error);
}
