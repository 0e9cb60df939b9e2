#include "engine/formats/tiff/read/codec.h"

#include "engine/formats/tiff/read/jpeg2000.h"

#include <libdeflate.h>
#include <tiffio.h>
#include <zstd.h>

static const gp_codec codecs[] = {
    {"none", COMPRESSION_NONE, GP_BY_COPYING, 1},
    {"deflate", COMPRESSION_ADOBE_DEFLATE, GP_BY_LIBDEFLATE, 1032},
    {"lzw", COMPRESSION_LZW, GP_BY_LIBTIFF_STREAM, 4096},
    {"zstd", COMPRESSION_ZSTD, GP_BY_LIBZSTD, 65536},
    {"deflate", COMPRESSION_DEFLATE, GP_BY_LIBDEFLATE, 1032},
    {"zstd", 34926, GP_BY_LIBZSTD, 65536},
    {"packbits", COMPRESSION_PACKBITS, GP_BY_LIBTIFF_STREAM, 64},
    {"lzma", COMPRESSION_LZMA, GP_BY_LIBTIFF_STREAM, 65536},
    {"jpeg", COMPRESSION_JPEG, GP_BY_LIBTIFF_PAGE},
    {"old jpeg", COMPRESSION_OJPEG, GP_BY_LIBTIFF_PAGE},
    {"ccitt rle", COMPRESSION_CCITTRLE, GP_BY_LIBTIFF_PAGE},
    {"ccitt rle", COMPRESSION_CCITTRLEW, GP_BY_LIBTIFF_PAGE},
    {"ccitt group 3", COMPRESSION_CCITTFAX3, GP_BY_LIBTIFF_PAGE},
    {"ccitt group 4", COMPRESSION_CCITTFAX4, GP_BY_LIBTIFF_PAGE},
    {"webp", COMPRESSION_WEBP, GP_BY_LIBTIFF_PAGE},
    {"lerc", COMPRESSION_LERC, GP_BY_LIBTIFF_PAGE},
    {"jbig", COMPRESSION_JBIG, GP_BY_LIBTIFF_PAGE},
    {"next", COMPRESSION_NEXT, GP_BY_LIBTIFF_PAGE},
    {"thunderscan", COMPRESSION_THUNDERSCAN, GP_BY_LIBTIFF_PAGE},
    {"pixarlog", COMPRESSION_PIXARLOG, GP_BY_LIBTIFF_PAGE},
    {"sgilog", COMPRESSION_SGILOG, GP_BY_LIBTIFF_PAGE},
    {"sgilog", COMPRESSION_SGILOG24, GP_BY_LIBTIFF_PAGE},
    {"jpeg 2000", GP_JPEG2000_YCBCR, GP_BY_OPENJPEG},
    {"jpeg 2000", GP_JPEG2000_LOSSY, GP_BY_OPENJPEG},
    {"jpeg 2000", GP_JPEG2000_RGB, GP_BY_OPENJPEG},
    {"jpeg 2000", COMPRESSION_JP2000, GP_BY_OPENJPEG},
    {"jpeg xr", 22610, GP_BY_LIBTIFF_PAGE},
    {"jpeg xr", 34934, GP_BY_LIBTIFF_PAGE},
    {"jpeg xl", 50002, GP_BY_LIBTIFF_PAGE},
    {"png", 34933, GP_BY_LIBTIFF_PAGE},
    {"unknown", 0, GP_BY_LIBTIFF_PAGE},
};

const gp_codec *gp_codec_of(const gp_page_format *format) {
    const gp_codec *codec = codecs;
    while (codec->compression && codec->compression != format->compression)
        codec++;
    return codec;
}

bool gp_codec_available(const gp_page_format *format) {
    return gp_codec_of(format)->method < GP_BY_LIBTIFF_STREAM ||
           (format->compression <= UINT16_MAX &&
            TIFFIsCODECConfigured((uint16_t)format->compression));
}

static bool run_deflate(gp_codec_state *state, const uint8_t *stored, size_t stored_bytes,
                        uint8_t *out, size_t *bytes, gp_error *error) {
    if (!state->deflate)
        state->deflate = libdeflate_alloc_decompressor();
    if (!state->deflate)
        return gp_fail_memory(error);
    size_t used;
    enum libdeflate_result result = libdeflate_zlib_decompress_ex(
        state->deflate, stored, stored_bytes, out, *bytes, &used, bytes);
    return result == LIBDEFLATE_SUCCESS ||
           gp_fail_decoding(error, result == LIBDEFLATE_BAD_DATA ? "bad deflate data"
                                                                 : "it holds too many pixels");
}

static bool run_zstd(gp_codec_state *state, const uint8_t *stored, size_t stored_bytes,
                     uint8_t *out, size_t *bytes, gp_error *error) {
    if (!state->zstd)
        state->zstd = ZSTD_createDCtx();
    if (!state->zstd)
        return gp_fail_memory(error);
    size_t result = ZSTD_findFrameCompressedSize(stored, stored_bytes);
    if (!ZSTD_isError(result))
        result = ZSTD_decompressDCtx(state->zstd, out, *bytes, stored, result);
    *bytes = result;
    return !ZSTD_isError(result) || gp_fail_decoding(error, ZSTD_getErrorName(result));
}

bool gp_codec_decode(const gp_codec *codec, gp_codec_state *state, uint8_t *stored,
                     size_t stored_bytes, uint8_t *out, size_t needed, size_t capacity,
                     gp_error *error) {
    if (codec->method == GP_BY_LIBTIFF_STREAM)
        return gp_libtiff_stream(&state->stream, codec->compression, stored, stored_bytes, out,
                                 needed, error);
    size_t bytes = capacity;
    if (codec->method == GP_BY_LIBDEFLATE
            ? !run_deflate(state, stored, stored_bytes, out, &bytes, error)
            : !run_zstd(state, stored, stored_bytes, out, &bytes, error))
        return false;
    return bytes >= needed || gp_fail_decoding(error, "it holds too few pixels");
}

void gp_codec_release(gp_codec_state *state) {
    libdeflate_free_decompressor(state->deflate);
    ZSTD_freeDCtx(state->zstd);
    gp_libtiff_close(state->stream);
}
