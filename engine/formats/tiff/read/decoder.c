#include "engine/formats/tiff/read/decoder.h"

#include "engine/formats/tiff/read/codec.h"
#include "engine/formats/tiff/read/jpeg2000.h"
#include "engine/formats/tiff/read/samples.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <tiffio.h>

enum { MOST_PARTS = 256, LARGEST_GAP = 64, BAND_ROWS = 8 };

typedef struct {
    uint8_t *data;
    size_t capacity;
} buffer;

struct gp_decoder {
    gp_conversion conversion;
    gp_codec_state codecs;
    gp_libtiff *libtiff;
    buffer stored, decoded, spare;
    const gp_infile *file; /* whose descriptor is borrowed, during a run */
    int fd;
};

bool gp_decoder_interleaves(const gp_page_format *format) {
    return gp_page_interleave(format) > 1 || gp_libtiff_gives_rgba(format);
}

gp_decoder *gp_decoder_create(gp_dtype dtype) {
    gp_decoder *decoder = calloc(1, sizeof *decoder);
    if (decoder)
        decoder->conversion.dtype = dtype;
    return decoder;
}

void gp_decoder_destroy(gp_decoder *decoder) {
    if (!decoder)
        return;
    gp_codec_release(&decoder->codecs);
    gp_libtiff_close(decoder->libtiff);
    free(decoder->stored.data);
    free(decoder->decoded.data);
    free(decoder->spare.data);
    free(decoder);
}

static uint8_t *reserve(buffer *memory, size_t bytes, gp_error *error) {
    if (!memory->data || bytes > memory->capacity) {
        free(memory->data);
        memory->capacity = bytes + bytes / 8 + 1;
        memory->data = malloc(memory->capacity);
        if (!memory->data)
            gp_fail_memory(error);
    }
    return memory->data;
}

/* Where a pixel of the page goes. It must lie in the want's box. */
static uint8_t *target_of(const gp_decoder *decoder, const gp_want *want, size_t y, size_t x) {
    return want->data + (y - want->box.top) * want->pitch_bytes +
           (x - want->box.left) * gp_dtype_bytes(decoder->conversion.dtype);
}

static uint32_t layer_of(const gp_want *want) {
    return want->page->format->planar ? want->sample : 0;
}

/* May have no rows or no columns. */
static gp_page_box overlap(gp_page_box a, gp_page_box b) {
    uint32_t top = GP_MAX(a.top, b.top), left = GP_MAX(a.left, b.left);
    uint32_t bottom = GP_MIN(a.top + a.rows, b.top + b.rows);
    uint32_t right = GP_MIN(a.left + a.columns, b.left + b.columns);
    return (gp_page_box){top, left, GP_MAX(bottom, top) - top, GP_MAX(right, left) - left};
}

/* Decoded rows, and the part of the page that they hold. */
typedef struct {
    const uint8_t *data;
    size_t row_bytes;
    gp_page_box place;
} decoded_rows;

/* Whether each want is one column whose samples go side by side, as the rows of a turned page do.
 */
static bool wants_columns(const gp_decoder *decoder, const gp_decode_task *piece) {
    for (const gp_want *want = piece->wants; want < piece->wants + piece->want_count; want++)
        if (want->box.columns > 1 || want->pitch_bytes != gp_dtype_bytes(decoder->conversion.dtype))
            return false;
    return decoder->conversion.bits % 8 == 0;
}

/* Converts row by row or, `downwards`, a whole column at once. */
static bool convert_part(gp_decoder *decoder, const gp_want *want, const decoded_rows *from,
                         gp_page_box part, size_t interleave, bool downwards, gp_error *error) {
    const uint8_t *row = from->data + (part.top - from->place.top) * from->row_bytes;
    size_t first =
        (part.left - from->place.left) * interleave + (interleave > 1 ? want->sample : 0);
    uint8_t *out = target_of(decoder, want, part.top, part.left);
    if (downwards)
        return gp_samples_convert(&decoder->conversion, row, first, part.rows, out, error);
    for (uint32_t y = 0; y < part.rows; y++, row += from->row_bytes, out += want->pitch_bytes)
        if (!gp_samples_convert(&decoder->conversion, row, first, part.columns, out, error))
            return false;
    return true;
}

/* Gives each want its share of the rows. */
static bool deliver(gp_decoder *decoder, const gp_decode_task *piece, const decoded_rows *from,
                    gp_error *error) {
    const gp_page_format *format = piece->wants->page->format;
    decoder->conversion.bits = format->bits;
    decoder->conversion.number = gp_samples_class(format);
    decoder->conversion.biased = format->biased;
    size_t interleave = gp_libtiff_gives_rgba(format) ? 4 : gp_page_interleave(format);
    bool downwards = wants_columns(decoder, piece);
    decoder->conversion.stride = downwards ? from->row_bytes * 8 / format->bits : interleave;
    /* Several wants take turns on a few rows, which then stay in the cache. */
    uint32_t rows = overlap(piece->wants->box, from->place).rows;
    uint32_t band = downwards || piece->want_count == 1 ? rows : BAND_ROWS;
    for (uint32_t done = 0; done < rows; done += band) {
        for (const gp_want *want = piece->wants; want < piece->wants + piece->want_count; want++) {
            gp_page_box part = overlap(want->box, from->place);
            part.top += done;
            part.rows = GP_MIN(band, rows - done);
            if (part.columns &&
                !convert_part(decoder, want, from, part, interleave, downwards, error))
                return false;
        }
    }
    return true;
}

/* Whether restored rows of the page can be put straight where they are wanted. */
static bool wants_rows_as_stored(const gp_decoder *decoder, const gp_decode_task *piece) {
    const gp_page_format *format = piece->wants->page->format;
    return piece->want_count == 1 && piece->columns == format->width &&
           piece->wants->pitch_bytes == gp_chunk_row_bytes(format) &&
           gp_samples_ready(format, decoder->conversion.dtype);
}

static uint64_t flat_offset(const gp_decode_task *piece) {
    const gp_stored_page *page = piece->wants->page;
    uint64_t row = (uint64_t)layer_of(piece->wants) * page->format->height + piece->first;
    return page->start + row * gp_chunk_row_bytes(page->format);
}

static bool goes_straight(const gp_decoder *decoder, const gp_decode_task *piece) {
    return piece->wants->page->flat && wants_rows_as_stored(decoder, piece);
}

/* Reads as many pieces as follow one another in the file with one call. Returns that number. */
static size_t read_straight(gp_decoder *decoder, const gp_decode_task *pieces, size_t count,
                            gp_error *error) {
    struct iovec parts[MOST_PARTS];
    uint64_t start = flat_offset(pieces), end = start;
    size_t taken = 0;
    for (; taken < GP_MIN(count, (size_t)MOST_PARTS); taken++) {
        const gp_decode_task *piece = &pieces[taken];
        const gp_stored_page *page = piece->wants->page;
        if (page->file != decoder->file || !goes_straight(decoder, piece) ||
            flat_offset(piece) != end)
            break;
        parts[taken] = (struct iovec){target_of(decoder, piece->wants, piece->first, 0),
                                      piece->count * gp_chunk_row_bytes(page->format)};
        end += parts[taken].iov_len;
    }
    if (!gp_read_scattered(decoder->fd, start, parts, (int)taken, error))
        return 0;
    for (const gp_decode_task *piece = pieces; piece < pieces + taken; piece++)
        gp_samples_restore(piece->wants->page->format, decoder->file->big_endian,
                           target_of(decoder, piece->wants, piece->first, 0), piece->count, NULL);
    return taken;
}

/* Reads whole rows with one call, or the wanted part of each with a call of its own. */
static bool read_flat(gp_decoder *decoder, const gp_decode_task *piece, gp_error *error) {
    gp_page_format held = *piece->wants->page->format; /* describes the rows in the buffer */
    size_t stored_row_bytes = gp_chunk_row_bytes(&held);
    size_t pixel_bytes = held.bits % 8 ? 0 : gp_page_interleave(&held) * (size_t)held.bits / 8;
    bool in_parts = (held.width - piece->columns) * pixel_bytes >= GP_LEAST_SKIPPED_BYTES;
    gp_page_box place = {(uint32_t)piece->first, in_parts ? piece->left : 0, piece->count,
                         in_parts ? piece->columns : held.width};
    held.chunk_width = place.columns;
    size_t row_bytes = gp_chunk_row_bytes(&held), rows_per_call = in_parts ? 1 : place.rows;
    uint8_t *rows = reserve(&decoder->decoded, place.rows * row_bytes, error);
    if (!rows)
        return false;
    uint64_t start = flat_offset(piece) + place.left * pixel_bytes;
    for (size_t y = 0; y < place.rows; y += rows_per_call)
        if (!gp_read_at(decoder->fd, start + y * stored_row_bytes, rows + y * row_bytes,
                        rows_per_call * row_bytes, error))
            return false;
    gp_samples_restore(&held, decoder->file->big_endian, rows, place.rows, NULL);
    return deliver(decoder, piece, &(decoded_rows){rows, row_bytes, place}, error);
}

typedef struct {
    const gp_decode_task *piece;
    const gp_codec *codec;
    uint64_t first; /* in the page's tables */
    uint64_t offsets[GP_IFD_BLOCK], counts[GP_IFD_BLOCK];
    uint32_t loaded_end;    /* the first chunk that is not yet in the decoder's `stored` buffer */
    uint64_t loaded_offset; /* where in the file that buffer begins */
} chunk_run;

static bool read_table(const gp_decoder *decoder, chunk_run *run, uint64_t at, unsigned width,
                       uint64_t *values, gp_error *error) {
    uint8_t bytes[GP_IFD_BLOCK * sizeof(uint64_t)];
    uint32_t count = run->piece->count;
    if (!gp_read_at(decoder->fd, at + run->first * width, bytes, (size_t)count * width, error))
        return false;
    gp_unpack_all(bytes, width, decoder->file->big_endian, (int)count, values);
    return true;
}

static bool locate_chunks(const gp_decoder *decoder, chunk_run *run, gp_error *error) {
    const gp_stored_page *page = run->piece->wants->page;
    const gp_page_format *format = page->format;
    if (!read_table(decoder, run, page->offsets_at, format->offset_width, run->offsets, error) ||
        (format->count_width &&
         !read_table(decoder, run, page->counts_at, format->count_width, run->counts, error)))
        return false;
    /* No codec doubles the size of its input, but JPEG 2000 may add a colour profile. */
    uint64_t ample = 2 * gp_chunk_row_bytes(format) * format->chunk_height +
                     (run->codec->method == GP_BY_OPENJPEG ? 1 << 20 : 1024);
    for (uint32_t i = 0; i < run->piece->count; i++) {
        if (page->wrapped)
            run->offsets[i] = page->start + (uint32_t)(run->offsets[i] - page->start);
        if (!format->count_width || format->lsm)
            run->counts[i] = ample;
        if (run->counts[i] && run->offsets[i] >= page->file->size)
            return gp_infile_cut_short(page->file, "its pixels", error);
        if (run->counts[i])
            run->counts[i] =
                GP_MIN(GP_MIN(run->counts[i], ample), page->file->size - run->offsets[i]);
    }
    return true;
}

/* Reads a compressed chunk together with those that follow it closely. */
static uint8_t *load_stored(gp_decoder *decoder, chunk_run *run, uint32_t index, gp_error *error) {
    if (index >= run->loaded_end) {
        uint64_t start = run->offsets[index], end = start + run->counts[index];
        uint32_t next = index + 1;
        for (; next < run->piece->count && run->offsets[next] - end <= LARGEST_GAP &&
               run->counts[next];
             next++)
            end = run->offsets[next] + run->counts[next];
        uint8_t *stored = reserve(&decoder->stored, end - start, error);
        if (!stored || !gp_read_at(decoder->fd, start, stored, end - start, error))
            return NULL;
        if (run->piece->wants->page->format->reversed_bits)
            TIFFReverseBits(stored, (tmsize_t)(end - start));
        run->loaded_end = next;
        run->loaded_offset = start;
    }
    return decoder->stored.data + (run->offsets[index] - run->loaded_offset);
}

static bool decode_bytes(gp_decoder *decoder, chunk_run *run, uint32_t index, gp_page_box place,
                         uint8_t *out, size_t capacity, gp_error *error) {
    const gp_page_format *format = run->piece->wants->page->format;
    size_t row_bytes = gp_chunk_row_bytes(format), needed = place.rows * row_bytes;
    if (run->codec->method == GP_BY_OPENJPEG) {
        const uint8_t *stored = load_stored(decoder, run, index, error);
        return stored && gp_jpeg2000_decode(format, place, stored, run->counts[index], out, error);
    }
    if (run->codec->method == GP_BY_COPYING) {
        if (!gp_read_at(decoder->fd, run->offsets[index], out, needed, error))
            return false;
        if (format->reversed_bits)
            TIFFReverseBits(out, (tmsize_t)needed);
    } else {
        uint8_t *stored = load_stored(decoder, run, index, error);
        if (!stored || !gp_codec_decode(run->codec, &decoder->codecs, stored, run->counts[index],
                                        out, needed, capacity, error))
            return false;
    }
    if (format->predictor == PREDICTOR_FLOATINGPOINT && !reserve(&decoder->spare, row_bytes, error))
        return false;
    gp_samples_restore(format, decoder->file->big_endian, out, place.rows, decoder->spare.data);
    return true;
}

/* A sparse file leaves out tiles that hold only zeros. */
static void clear_box(const gp_decoder *decoder, const gp_decode_task *piece, gp_page_box place) {
    for (int i = 0; i < piece->want_count; i++) {
        gp_page_box part = overlap(piece->wants[i].box, place);
        for (uint32_t y = 0; part.columns && y < part.rows; y++)
            memset(target_of(decoder, &piece->wants[i], part.top + y, part.left), 0,
                   part.columns * gp_dtype_bytes(decoder->conversion.dtype));
    }
}

static bool read_chunk(gp_decoder *decoder, chunk_run *run, uint32_t index, gp_error *error) {
    const gp_decode_task *piece = run->piece;
    const gp_stored_page *page = piece->wants->page;
    const gp_page_format *format = page->format;
    gp_page_box place = gp_chunk_box(format, piece->first + index);
    if (run->counts[index] == 0) {
        clear_box(decoder, piece, place);
        return true;
    }
    bool rgba = gp_libtiff_gives_rgba(format);
    bool by_libtiff = rgba || run->codec->method == GP_BY_LIBTIFF_PAGE;
    size_t row_bytes = rgba ? 4 * (size_t)format->chunk_width : gp_chunk_row_bytes(format);
    size_t capacity = row_bytes * format->chunk_height;
    /* A codec may fill a chunk's full height, so all of that must be wanted. */
    bool straight = !rgba && wants_rows_as_stored(decoder, piece) &&
                    overlap(piece->wants->box, place).rows == format->chunk_height;
    uint8_t *out = straight ? target_of(decoder, piece->wants, place.top, 0)
                            : reserve(&decoder->decoded, capacity, error);
    if (!out || (by_libtiff ? !gp_libtiff_chunk(&decoder->libtiff, page, decoder->fd,
                                                run->first + index, out, error)
                            : !decode_bytes(decoder, run, index, place, out, capacity, error)))
        return false;
    return straight || deliver(decoder, piece, &(decoded_rows){out, row_bytes, place}, error);
}

static bool read_chunks(gp_decoder *decoder, const gp_decode_task *piece, gp_error *error) {
    const gp_page_format *format = piece->wants->page->format;
    chunk_run run;
    run.piece = piece;
    run.codec = gp_codec_of(format);
    run.first = layer_of(piece->wants) * gp_chunks_in_layer(format) + piece->first;
    run.loaded_end = 0;
    if (!locate_chunks(decoder, &run, error))
        return false;
    for (uint32_t i = 0; i < piece->count; i++)
        if (!read_chunk(decoder, &run, i, error))
            return gp_error_prefix(error, "%s %" PRIu64 ": ", format->tiled ? "tile" : "strip",
                                   run.first + i + 1);
    return true;
}

/* Returns how many pieces are done; 0 on failure. */
static size_t read_some(gp_decoder *decoder, const gp_decode_task *pieces, size_t count,
                        gp_error *error) {
    if (goes_straight(decoder, pieces))
        return read_straight(decoder, pieces, count, error);
    return pieces->wants->page->flat ? read_flat(decoder, pieces, error)
                                     : read_chunks(decoder, pieces, error);
}

/* Reads the leading pieces that lie in one file. Returns how many those are; 0 on failure. */
static size_t read_from_file(gp_decoder *decoder, const gp_decode_task *pieces, size_t count,
                             const gp_stored_page **changed, gp_error *error) {
    const gp_infile *file = decoder->file = pieces->wants->page->file;
    decoder->fd = gp_infile_borrow(file, error);
    if (decoder->fd < 0)
        return gp_page_blame(pieces->wants->page, error);
    size_t done = 0;
    bool ok = true;
    while (ok && done < count && pieces[done].wants->page->file == file) {
        const gp_stored_page *page = pieces[done].wants->page;
        decoder->conversion.changed = false;
        size_t taken = read_some(decoder, pieces + done, count - done, error);
        ok = taken > 0 || gp_page_blame(page, error);
        if (decoder->conversion.changed)
            *changed = page;
        done += taken;
    }
    /* After a failure too, because a change explains it better than damage does. */
    if (!gp_infile_is_unchanged(file, decoder->fd, error))
        ok = gp_error_prefix(error, "%s: ", file->path);
    gp_infile_return(file, decoder->fd);
    return ok ? done : 0;
}

bool gp_decoder_run(gp_decoder *decoder, const gp_decode_task *pieces, size_t count,
                    const gp_stored_page **changed, gp_error *error) {
    for (size_t done = 0, taken; done < count; done += taken) {
        taken = read_from_file(decoder, pieces + done, count - done, changed, error);
        if (taken == 0)
            return false;
    }
    return true;
}
