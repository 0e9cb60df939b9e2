/* The compressors of TIFF strips and tiles. Each serves one thread at a time. */
#ifndef GP_FORMATS_TIFF_WRITE_COMPRESS_H
#define GP_FORMATS_TIFF_WRITE_COMPRESS_H

#include "engine/formats/format.h"

#include <pthread.h>

typedef struct gp_compressor {
    struct gp_compressor *next;
    gp_text out; /* for its borrower, who finds it empty */
    gp_compression method;
    struct libdeflate_compressor *deflate;
    struct ZSTD_CCtx_s *zstd;
    struct gp_lzw *lzw;
} gp_compressor;

/* Adds one whole strip to `out`, which is a plain copy if there is no method. Fails only for want
 * of memory. */
bool gp_compress(gp_compressor *compressor, const void *data, size_t bytes, gp_text *out);

/* Those that no thread is using. */
typedef struct {
    gp_compression method;
    pthread_mutex_t lock;
    gp_compressor *idle;
} gp_compressors;

#define GP_COMPRESSORS(method) ((gp_compressors){method, PTHREAD_MUTEX_INITIALIZER, NULL})

/* NULL if memory runs out. */
gp_compressor *gp_compressor_borrow(gp_compressors *compressors);
void gp_compressor_give_back(gp_compressors *compressors, gp_compressor *compressor);

void gp_compressors_free(gp_compressors *compressors);

#endif
