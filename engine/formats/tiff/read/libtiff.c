#include "engine/formats/tiff/read/libtiff.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <tiffio.h>

enum { STREAM_TAGS = 7, STREAM_FILE_BYTES = 8 + 2 + 12 * STREAM_TAGS + 4 };

struct gp_libtiff {
    TIFF *tiff;
    const gp_infile *file; /* NULL for a stream, which reads `header` */
    const gp_stored_page *page;
    gp_page_box place; /* of the chunk in hand */
    int fd;
    uint16_t compression;
    uint64_t position, size;
    uint8_t header[STREAM_FILE_BYTES];
    bool failed; /* libtiff goes on after some faults, and leaves pixels undefined */
    gp_error fault;
};

bool gp_fail_decoding(gp_error *error, const char *reason) {
    return gp_fail(error, GP_FAILED,
                   "cannot be decoded (%s): the file is damaged; copy or export it again", reason);
}

static tmsize_t client_read(thandle_t client, void *data, tmsize_t length) {
    gp_libtiff *handle = client;
    if (handle->position >= handle->size || length < 0)
        return 0;
    size_t bytes = (size_t)GP_MIN((uint64_t)length, handle->size - handle->position);
    if (!handle->file) {
        memcpy(data, handle->header + handle->position, bytes);
    } else if (!gp_read_at(handle->fd, handle->position, data, bytes, &handle->fault)) {
        handle->failed = true;
        return 0;
    }
    handle->position += bytes;
    return (tmsize_t)bytes;
}

static tmsize_t client_write(thandle_t client, void *data, tmsize_t length) {
    (void)client, (void)data, (void)length;
    return -1;
}

static toff_t client_seek(thandle_t client, toff_t offset, int whence) {
    gp_libtiff *handle = client;
    uint64_t base = whence == SEEK_CUR ? handle->position : whence == SEEK_END ? handle->size : 0;
    return handle->position = base + offset;
}

static int client_close(thandle_t client) {
    (void)client;
    return 0;
}

static toff_t client_size(thandle_t client) {
    return ((gp_libtiff *)client)->size;
}

static int on_error(TIFF *tiff, void *client, const char *module, const char *format,
                    va_list arguments) {
    (void)tiff, (void)module;
    gp_libtiff *handle = client;
    if (!handle->failed) {
        char reason[256];
        vsnprintf(reason, sizeof reason, format, arguments);
        gp_fail_decoding(&handle->fault, reason);
        handle->failed = true;
    }
    return 1;
}

/* Slide scanners cut a JPEG tile off at the edge of the page, which loses nothing. */
static bool is_too_small(const gp_libtiff *handle, const char *warning) {
    const char *size = strstr(warning, "Improper JPEG strip") ? strstr(warning, "got ") : NULL;
    char *end;
    return size && (strtoul(size + 4, &end, 10) < handle->place.columns || !*end ||
                    strtoul(end + 1, NULL, 10) < handle->place.rows);
}

/* The JPEG, fax and PackBits codecs only warn of damage. Other warnings are about private tags
 * and harmless oddities. */
static int on_warning(TIFF *tiff, void *client, const char *module, const char *format,
                      va_list arguments) {
    static const char *const signs[] = {"Corrupt", "Premature", "length mismatch", "Discarding"};
    (void)tiff, (void)module;
    gp_libtiff *handle = client;
    char text[256];
    vsnprintf(text, sizeof text, format, arguments);
    for (size_t i = 0; i < sizeof signs / sizeof *signs && !handle->failed; i++)
        if (strstr(text, signs[i]))
            handle->failed = !gp_fail_decoding(&handle->fault, text);
    if (!handle->failed && is_too_small(handle, text))
        handle->failed = !gp_fail_decoding(&handle->fault, text);
    return 1;
}

void gp_libtiff_close(gp_libtiff *handle) {
    if (handle && handle->tiff)
        TIFFClose(handle->tiff);
    free(handle);
}

static bool renew(gp_libtiff **handle, gp_error *error) {
    gp_libtiff_close(*handle);
    *handle = calloc(1, sizeof **handle);
    if (!*handle)
        gp_fail_memory(error);
    return *handle != NULL;
}

static bool start(gp_libtiff *handle, const char *mode) {
    TIFFOpenOptions *options = TIFFOpenOptionsAlloc();
    if (!options)
        return false;
    TIFFOpenOptionsSetErrorHandlerExtR(options, on_error, handle);
    TIFFOpenOptionsSetWarningHandlerExtR(options, on_warning, handle);
    handle->tiff = TIFFClientOpenExt("input", mode, handle, client_read, client_write, client_seek,
                                     client_close, client_size, NULL, NULL, options);
    TIFFOpenOptionsFree(options);
    return handle->tiff != NULL;
}

/* After a failure the codec's state is unknown, so the handle goes. */
static bool conclude(gp_libtiff **handle, bool ok, gp_error *error) {
    if (ok && !(*handle)->failed)
        return true;
    if ((*handle)->failed)
        *error = (*handle)->fault;
    else
        gp_fail_decoding(error, "libtiff gives no reason");
    gp_libtiff_close(*handle);
    *handle = NULL;
    return false;
}

static void put_little(uint8_t *at, uint32_t value) {
    for (int i = 0; i < 4; i++)
        at[i] = (uint8_t)(value >> 8 * i);
}

/* A file with one strip of bytes, as long as any chunk. Only its codec is ever used. */
static void describe_stream(gp_libtiff *handle, uint16_t compression) {
    const uint32_t tags[STREAM_TAGS][2] = {
        {TIFFTAG_IMAGEWIDTH, 1 << 16},
        {TIFFTAG_IMAGELENGTH, 1 << 17},
        {TIFFTAG_BITSPERSAMPLE, 8},
        {TIFFTAG_COMPRESSION, compression},
        {TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_MINISBLACK},
        {TIFFTAG_STRIPOFFSETS, 8},
        {TIFFTAG_STRIPBYTECOUNTS, 1},
    };
    const uint8_t opening[] = {'I', 'I', TIFF_VERSION_CLASSIC, 0, 8, 0, 0, 0, STREAM_TAGS, 0};
    memcpy(handle->header, opening, sizeof opening);
    for (int i = 0; i < STREAM_TAGS; i++) {
        uint8_t *entry = handle->header + sizeof opening + 12 * i;
        put_little(entry, tags[i][0] | TIFF_LONG << 16);
        put_little(entry + 4, 1);
        put_little(entry + 8, tags[i][1]);
    }
    handle->size = sizeof handle->header;
    handle->compression = compression;
}

bool gp_libtiff_stream(gp_libtiff **handle, uint16_t compression, uint8_t *stored,
                       size_t stored_bytes, uint8_t *out, size_t bytes, gp_error *error) {
    bool ok = true;
    if (!*handle || (*handle)->compression != compression) {
        if (!renew(handle, error))
            return false;
        describe_stream(*handle, compression);
        ok = start(*handle, "rmc");
    }
    ok = ok && TIFFReadFromUserBuffer((*handle)->tiff, 0, stored, (tmsize_t)stored_bytes, out,
                                      (tmsize_t)bytes);
    return conclude(handle, ok, error);
}

bool gp_libtiff_gives_rgba(const gp_page_format *format) {
    if (format->compression == COMPRESSION_OJPEG)
        return format->samples == 3;
    return format->subsampled && (format->compression != COMPRESSION_JPEG || format->planar);
}

static bool turn_to(gp_libtiff *handle, const gp_stored_page *page) {
    const gp_page_format *format = page->format;
    TIFF *tiff = handle->tiff;
    if (!TIFFSetSubDirectory(tiff, page->directory))
        return false;
    handle->page = page;
    handle->failed = false; /* libtiff reports tags that it then ignores as errors */
    if (format->compression == COMPRESSION_JPEG && format->photometric == PHOTOMETRIC_YCBCR &&
        !format->planar)
        return TIFFSetField(tiff, TIFFTAG_JPEGCOLORMODE, JPEGCOLORMODE_RGB);
    if (format->compression == COMPRESSION_SGILOG || format->compression == COMPRESSION_SGILOG24)
        return TIFFSetField(tiff, TIFFTAG_SGILOGDATAFMT, SGILOGDATAFMT_FLOAT);
    return true;
}

static bool read_rgba(gp_libtiff *handle, uint8_t *out) {
    const gp_page_format *format = handle->page->format;
    uint32_t width = handle->place.columns, rows = handle->place.rows;
    char reason[1024];
    TIFFRGBAImage image;
    if (!TIFFRGBAImageBegin(&image, handle->tiff, 1, reason)) {
        handle->failed = !gp_fail_decoding(&handle->fault, reason);
        return false;
    }
    image.req_orientation = image.orientation;
    image.col_offset = (int)handle->place.left;
    image.row_offset = (int)handle->place.top;
    uint32_t *pixels = (void *)out;
    bool ok = TIFFRGBAImageGet(&image, pixels, width, rows);
    TIFFRGBAImageEnd(&image);
    /* From the end, since rows at the right edge move apart. */
    for (size_t y = rows; ok && y-- > 0;)
        for (size_t x = width; x-- > 0;)
            put_little(out + 4 * (y * format->chunk_width + x), pixels[y * width + x]);
    return ok;
}

static bool read_samples(gp_libtiff *handle, uint64_t chunk, uint8_t *out) {
    const gp_page_format *format = handle->page->format;
    TIFF *tiff = handle->tiff;
    uint64_t row_bytes = gp_chunk_row_bytes(format);
    if (row_bytes != (format->tiled ? TIFFTileRowSize64(tiff) : TIFFScanlineSize64(tiff))) {
        handle->failed = !gp_fail_decoding(&handle->fault, "its tags contradict each other");
        return false;
    }
    tmsize_t bytes =
        (tmsize_t)(row_bytes * (format->tiled ? format->chunk_height : handle->place.rows));
    /* Not every codec fills what it reports as decoded. */
    memset(out, 0, (size_t)bytes);
    return bytes == (format->tiled ? TIFFReadEncodedTile(tiff, (uint32_t)chunk, out, bytes)
                                   : TIFFReadEncodedStrip(tiff, (uint32_t)chunk, out, bytes));
}

bool gp_libtiff_chunk(gp_libtiff **handle, const gp_stored_page *page, int fd, uint64_t chunk,
                      uint8_t *out, gp_error *error) {
    if ((!*handle || (*handle)->file != page->file) && !renew(handle, error))
        return false;
    gp_libtiff *self = *handle;
    self->file = page->file;
    self->size = page->file->size;
    self->fd = fd;
    self->place = gp_chunk_box(page->format, chunk % gp_chunks_in_layer(page->format));
    bool ok = (self->tiff || start(self, "rmch")) && (self->page == page || turn_to(self, page)) &&
              (gp_libtiff_gives_rgba(page->format) ? read_rgba(self, out)
                                                   : read_samples(self, chunk, out));
    return conclude(handle, ok, error);
}
