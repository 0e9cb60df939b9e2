#include "engine/formats/tiff/write/compress.h"

#include <fcntl.h>
#include <libdeflate.h>
#include <stdlib.h>
#include <tiffio.h>
#include <zstd.h>

enum { DEFLATE_LEVEL = 1, ZSTD_LEVEL = 1, STRIPS_PER_LZW = 1024, LZW_BUFFER_BYTES = 1 << 16 };

/* libtiff has no LZW without a file, so it gets a pretend one, and its strips are caught. */
typedef struct gp_lzw {
    TIFF *tiff;
    gp_text *out; /* NULL but while a strip is being written */
    uint64_t position;
    uint32_t strips;
} gp_lzw;

static tmsize_t lzw_write(thandle_t handle, void *data, tmsize_t bytes) {
    gp_lzw *lzw = handle;
    if (lzw->out)
        gp_text_add(lzw->out, data, (size_t)bytes);
    lzw->position += (uint64_t)bytes;
    return bytes;
}

static tmsize_t lzw_read(thandle_t handle, void *data, tmsize_t bytes) {
    (void)handle, (void)data, (void)bytes;
    return 0;
}

static toff_t lzw_size(thandle_t handle) {
    return ((gp_lzw *)handle)->position;
}

static toff_t lzw_seek(thandle_t handle, toff_t offset, int whence) {
    return whence == SEEK_SET ? offset : lzw_size(handle);
}

static int lzw_close(thandle_t handle) {
    (void)handle;
    return 0;
}

static int keep_quiet(TIFF *tiff, void *context, const char *module, const char *format,
                      va_list arguments) {
    (void)tiff, (void)context, (void)module, (void)format, (void)arguments;
    return 1;
}

static void lzw_free(gp_lzw *lzw) {
    if (lzw && lzw->tiff) {
        TIFFSetMode(lzw->tiff, O_RDONLY); /* flushing an encoder that failed to start would crash */
        TIFFClose(lzw->tiff);
    }
    free(lzw);
}

static gp_lzw *lzw_create(void) {
    gp_lzw *lzw = calloc(1, sizeof *lzw);
    TIFFOpenOptions *options = TIFFOpenOptionsAlloc();
    if (lzw && options) {
        TIFFOpenOptionsSetErrorHandlerExtR(options, keep_quiet, NULL);
        TIFFOpenOptionsSetWarningHandlerExtR(options, keep_quiet, NULL);
        lzw->tiff = TIFFClientOpenExt("", "w8", lzw, lzw_read, lzw_write, lzw_seek, lzw_close,
                                      lzw_size, NULL, NULL, options);
    }
    TIFFOpenOptionsFree(options);
    TIFF *tiff = lzw ? lzw->tiff : NULL;
    if (tiff && TIFFSetField(tiff, TIFFTAG_IMAGEWIDTH, 1) &&
        TIFFSetField(tiff, TIFFTAG_IMAGELENGTH, STRIPS_PER_LZW) &&
        TIFFSetField(tiff, TIFFTAG_ROWSPERSTRIP, 1) &&
        TIFFSetField(tiff, TIFFTAG_BITSPERSAMPLE, 8) &&
        TIFFSetField(tiff, TIFFTAG_COMPRESSION, COMPRESSION_LZW) &&
        TIFFWriteBufferSetup(tiff, NULL, LZW_BUFFER_BYTES))
        return lzw;
    lzw_free(lzw);
    return NULL;
}

static bool add_lzw(gp_compressor *compressor, const void *data, size_t bytes, gp_text *out) {
    if (!compressor->lzw || compressor->lzw->strips == STRIPS_PER_LZW) {
        lzw_free(compressor->lzw);
        compressor->lzw = lzw_create();
    }
    gp_lzw *lzw = compressor->lzw;
    if (!lzw)
        return false;
    lzw->out = out;
    /* With 8-bit samples and no predictor, libtiff leaves the data as it is. */
    bool ok = TIFFWriteEncodedStrip(lzw->tiff, lzw->strips++, (void *)data, (tmsize_t)bytes) >= 0;
    lzw->out = NULL;
    return ok && !out->failed;
}

static bool add_deflate(gp_compressor *compressor, const void *data, size_t bytes, gp_text *out) {
    if (!compressor->deflate)
        compressor->deflate = libdeflate_alloc_compressor(DEFLATE_LEVEL);
    if (!compressor->deflate)
        return false;
    size_t room = libdeflate_zlib_compress_bound(compressor->deflate, bytes);
    char *end = gp_text_reserve(out, room);
    size_t added = end ? libdeflate_zlib_compress(compressor->deflate, data, bytes, end, room) : 0;
    out->length += added;
    return added > 0;
}

static bool add_zstd(gp_compressor *compressor, const void *data, size_t bytes, gp_text *out) {
    if (!compressor->zstd)
        compressor->zstd = ZSTD_createCCtx();
    size_t room = ZSTD_compressBound(bytes);
    char *end = gp_text_reserve(out, room);
    if (!compressor->zstd || !end)
        return false;
    size_t added = ZSTD_compressCCtx(compressor->zstd, end, room, data, bytes, ZSTD_LEVEL);
    if (ZSTD_isError(added))
        return false;
    out->length += added;
    return true;
}

bool gp_compress(gp_compressor *compressor, const void *data, size_t bytes, gp_text *out) {
    switch (compressor->method) {
    case GP_COMPRESSION_LZW:
        return add_lzw(compressor, data, bytes, out);
    case GP_COMPRESSION_DEFLATE:
        return add_deflate(compressor, data, bytes, out);
    case GP_COMPRESSION_ZSTD:
        return add_zstd(compressor, data, bytes, out);
    default:
        gp_text_add(out, data, bytes);
        return !out->failed;
    }
}

gp_compressor *gp_compressor_borrow(gp_compressors *compressors) {
    pthread_mutex_lock(&compressors->lock);
    gp_compressor *compressor = compressors->idle;
    if (compressor)
        compressors->idle = compressor->next;
    pthread_mutex_unlock(&compressors->lock);
    if (!compressor && (compressor = calloc(1, sizeof *compressor)))
        compressor->method = compressors->method;
    return compressor;
}

void gp_compressor_give_back(gp_compressors *compressors, gp_compressor *compressor) {
    compressor->out.length = 0;
    pthread_mutex_lock(&compressors->lock);
    compressor->next = compressors->idle;
    compressors->idle = compressor;
    pthread_mutex_unlock(&compressors->lock);
}

void gp_compressors_free(gp_compressors *compressors) {
    for (gp_compressor *compressor = compressors->idle, *next; compressor; compressor = next) {
        next = compressor->next;
        lzw_free(compressor->lzw);
        libdeflate_free_compressor(compressor->deflate);
        ZSTD_freeCCtx(compressor->zstd);
        gp_text_free(&compressor->out);
        free(compressor);
    }
    pthread_mutex_destroy(&compressors->lock);
}
