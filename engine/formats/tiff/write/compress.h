/* The compressors of TIFF strips. Each serves one thread at a time. */
#ifndef GP_FORMATS_TIFF_WRITE_COMPRESS_H
#define GP_FORMATS_TIFF_WRITE_COMPRESS_H

#include "engine/formats/format.h"

/* Zero-initialise one and set its method. */
typedef struct {
    gp_compression method;
    struct libdeflate_compressor *deflate;
    struct ZSTD_CCtx_s *zstd;
    struct gp_lzw *lzw;
} gp_compressor;

/* Adds one whole strip to `out`, which is a plain copy if there is no method. Fails only for want
 * of memory. */
bool gp_compress(gp_compressor *compressor, const void *data, size_t bytes, gp_text *out);

void gp_compressor_free(gp_compressor *compressor);

#endif
