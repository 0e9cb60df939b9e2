#include "engine/formats/zarr/crc32c.h"
#include "engine/formats/zarr/read/reader.h"

#include <blosc.h>
#include <errno.h>
#include <inttypes.h>
#include <libdeflate.h>
#include <stdarg.h>
#include <stdio.h>
#include <zstd.h>
#include <zstd_errors.h>

typedef struct {
    uint8_t *data;
    size_t bytes;
} byte_span;

bool gp_zarr_fail_damaged(gp_error *error, const char *format, ...) {
    char what[256];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(what, sizeof what, format, arguments);
    va_end(arguments);
    return gp_fail(error, GP_FAILED,
                   "%s: it is truncated or damaged; copy or export the store again", what);
}

/* Blosc packs a chunk in blocks, so a small part of it costs only those that it touches. */
static bool unpack_blosc(const uint8_t *in, byte_span out, const gp_zarr_wanted *wanted) {
    size_t item_bytes = 0;
    blosc_cbuffer_metainfo(in, &item_bytes, &(int){0});
    if (!wanted || !item_bytes || out.bytes % item_bytes || wanted->stop > out.bytes ||
        wanted->stop - wanted->start > out.bytes / 2)
        return blosc_decompress_ctx(in, out.data, out.bytes, 1) == (int)out.bytes;
    size_t first = wanted->start / item_bytes,
           count = GP_CEIL_DIV(wanted->stop, item_bytes) - first;
    return blosc_getitem(in, (int)first, (int)count, out.data + first * item_bytes) ==
           (int)(count * item_bytes);
}

/* Each of these is given room in `out`, and sets its length to what it has used. */

/* Blosc believes its own header, so that is held against what is there. Some writers pad. */
static bool decode_blosc(byte_span in, byte_span *out, const gp_zarr_wanted *wanted,
                         gp_error *error) {
    size_t plain = 0, packed = 0, block = 0;
    if (in.bytes >= BLOSC_MIN_HEADER_LENGTH)
        blosc_cbuffer_sizes(in.data, &plain, &packed, &block);
    if (packed < BLOSC_MIN_HEADER_LENGTH || packed > in.bytes || plain > out->bytes ||
        blosc_cbuffer_validate(in.data, packed, &plain) != 0)
        return gp_zarr_fail_damaged(error, "the chunk's %zu bytes do not fit its Blosc header",
                                    in.bytes);
    out->bytes = plain;
    errno = 0;
    if (unpack_blosc(in.data, *out, wanted))
        return true;
    return errno == ENOMEM ? gp_fail_memory(error)
                           : gp_zarr_fail_damaged(error, "Blosc cannot decode the chunk");
}

static bool decode_zstd(byte_span in, byte_span *out, gp_error *error) {
    out->bytes = ZSTD_decompress(out->data, out->bytes, in.data, in.bytes);
    if (ZSTD_getErrorCode(out->bytes) == ZSTD_error_memory_allocation)
        return gp_fail_memory(error);
    return !ZSTD_isError(out->bytes) || gp_zarr_fail_damaged(error, "zstd cannot decode the chunk");
}

static bool decode_deflate(bool is_gzip, byte_span in, byte_span *out, gp_error *error) {
    struct libdeflate_decompressor *inflater = libdeflate_alloc_decompressor();
    if (!inflater)
        return gp_fail_memory(error);
    enum libdeflate_result result =
        (is_gzip ? libdeflate_gzip_decompress : libdeflate_zlib_decompress)(
            inflater, in.data, in.bytes, out->data, out->bytes, &out->bytes);
    libdeflate_free_decompressor(inflater);
    return result == LIBDEFLATE_SUCCESS ||
           gp_zarr_fail_damaged(error, "%s cannot decode the chunk", is_gzip ? "gzip" : "zlib");
}

/* With a null `wanted`, all of it is. */
static bool decompress(gp_zarr_codec codec, byte_span in, byte_span *out,
                       const gp_zarr_wanted *wanted, gp_error *error) {
    return codec == GP_ZARR_BLOSC  ? decode_blosc(in, out, wanted, error)
           : codec == GP_ZARR_ZSTD ? decode_zstd(in, out, error)
                                   : decode_deflate(codec == GP_ZARR_GZIP, in, out, error);
}

static bool strip_checksum(byte_span *span, gp_error *error) {
    bool has_room = span->bytes >= GP_CRC32C_BYTES;
    span->bytes -= has_room ? GP_CRC32C_BYTES : 0;
    return (has_room && gp_crc32c(0, span->data, span->bytes) ==
                            gp_unpack(span->data + span->bytes, GP_CRC32C_BYTES, false)) ||
           gp_zarr_fail_damaged(error, "the chunk fails its checksum");
}

/* More than any codec makes of a chunk, even of noise. */
static uint64_t most_encoded_bytes(const gp_zarr_reader *reader) {
    return reader->chunk_bytes + reader->chunk_bytes / 4 + (64 << 10);
}

/* The two buffers take turns, and only the last step of all heeds what is wanted. */
static bool undo_codecs(const gp_zarr_reader *reader, byte_span *span, gp_zarr_wanted wanted,
                        gp_delivery *to, gp_error *error) {
    const gp_zarr_array *array = &reader->array;
    for (int i = array->codec_count - 1, buffer = 0; i >= 0; i--) {
        if (array->codecs[i] == GP_ZARR_CRC32C) {
            if (!strip_checksum(span, error))
                return false;
            continue;
        }
        byte_span next = {i ? NULL : wanted.place,
                          i ? most_encoded_bytes(reader) : reader->chunk_bytes};
        buffer = 1 - buffer;
        if (!next.data)
            next.data = gp_delivery_buffer(to, buffer, next.bytes, error);
        if (!next.data || !decompress(array->codecs[i], *span, &next, i ? NULL : &wanted, error))
            return false;
        *span = next;
    }
    return true;
}

bool gp_zarr_check_length(const gp_zarr_reader *reader, uint64_t bytes, gp_error *error) {
    return bytes == reader->chunk_bytes ||
           gp_zarr_fail_damaged(error, "the chunk holds %" PRIu64 " bytes and should hold %" PRIu64,
                                bytes, reader->chunk_bytes);
}

const uint8_t *gp_zarr_decode(const gp_zarr_reader *reader, const gp_infile *file,
                              gp_zarr_extent extent, gp_zarr_wanted wanted, gp_delivery *to,
                              gp_error *error) {
    if (extent.bytes > most_encoded_bytes(reader)) {
        gp_zarr_check_length(reader, extent.bytes, error);
        return NULL;
    }
    byte_span span = {gp_delivery_buffer(to, 0, extent.bytes, error), extent.bytes};
    if (!span.data || !gp_read_at(file->fd, extent.offset, span.data, span.bytes, error))
        return NULL;
    bool ok = undo_codecs(reader, &span, wanted, to, error) &&
              gp_zarr_check_length(reader, span.bytes, error);
    return ok ? span.data : NULL;
}
