/* Compressed bytes to plain ones. */
#ifndef GP_FORMATS_TIFF_READ_CODEC_H
#define GP_FORMATS_TIFF_READ_CODEC_H

#include "engine/formats/tiff/read/libtiff.h"

typedef enum {
    GP_BY_COPYING,
    GP_BY_LIBDEFLATE,
    GP_BY_LIBZSTD,
    GP_BY_OPENJPEG,       /* see jpeg2000.h */
    GP_BY_LIBTIFF_STREAM, /* needs no tags, so one handle serves every page */
    GP_BY_LIBTIFF_PAGE    /* needs the page's directory */
} gp_codec_method;

typedef struct {
    const char *name;
    uint16_t compression;
    gp_codec_method method;
    uint32_t expansion; /* the most bytes that one stored byte decodes to; 0 if unbounded */
} gp_codec;

const gp_codec *gp_codec_of(const gp_page_format *format); /* never NULL */
bool gp_codec_available(const gp_page_format *format);

/* One thread's state, made on first use. Zero-initialise it. */
typedef struct {
    struct libdeflate_decompressor *deflate;
    struct ZSTD_DCtx_s *zstd;
    gp_libtiff *stream;
} gp_codec_state;

/* Gives at least `needed` bytes and at most `capacity`. May change `stored`. */
bool gp_codec_decode(const gp_codec *codec, gp_codec_state *state, uint8_t *stored,
                     size_t stored_bytes, uint8_t *out, size_t needed, size_t capacity,
                     gp_error *error);
void gp_codec_release(gp_codec_state *state);

#endif
