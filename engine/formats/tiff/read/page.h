/* How one page stores its samples, and where. Strips and tiles are both called chunks. */
#ifndef GP_FORMATS_TIFF_READ_PAGE_H
#define GP_FORMATS_TIFF_READ_PAGE_H

#include "engine/base/text.h"
#include "engine/formats/order.h"
#include "engine/formats/tiff/read/ifd.h"
#include "kernels/common/types.h"

/* Pages that are stored alike share one. It has no padding, so memcmp compares two. */
typedef struct {
    uint32_t width, height, depth;
    uint32_t chunk_width, chunk_height;
    uint32_t samples, bits;
    uint32_t number, compression, predictor, photometric; /* values of the TIFF tags */
    uint8_t offset_width, count_width; /* bytes of an entry in the chunk tables; 0 for no table */
    bool tiled;
    bool planar;        /* several samples, each in chunks of its own */
    bool reversed_bits; /* FillOrder 2 */
    bool reduced;       /* flagged as a thumbnail, pyramid level or transparency mask */
    bool subsampled;    /* YCbCr with fewer colour samples than pixels */
    bool mixed;         /* the samples of a pixel differ in type */
    bool lsm;           /* then a compressed chunk's byte count may be its decoded size */
    bool biased;        /* signed 16-bit samples are stored unsigned, with 32,768 added */
    bool turned;        /* the page is a gp_turned_page */
    bool has_subifds;
} gp_page_format;

/* The chunk tables stay in the file, so a page costs the same however many chunks it has. */
typedef struct {
    const gp_infile *file;
    const gp_page_format *format;
    uint64_t directory;
    uint64_t start; /* of the first chunk */
    uint64_t offsets_at, counts_at;
    int32_t number; /* from 1, for messages */
    bool flat;      /* all rows lie uncompressed and back to back from `start` */
    bool wrapped;   /* LSM: the table holds only the low 32 bits of each offset */
} gp_stored_page;

/* A picture that is no page of the file: each of its rows is one column of another page. tifffile
 * stores an array in this way if it has an axis after X. */
typedef struct {
    gp_stored_page page;               /* only its file, format and number are set */
    const gp_stored_page *const *rows; /* row y is in rows[y * row_step] */
    int32_t row_step;
    uint32_t column;
} gp_turned_page;

/* Fills in `format`, and all of `page` but its format and number. Checks every chunk against the
 * size of the file. */
bool gp_page_read(const gp_ifd *ifd, bool in_lsm, gp_page_format *format, gp_stored_page *page,
                  gp_error *error);

/* Fails, with the reason, if such pages cannot be decoded. */
bool gp_page_supported(const gp_page_format *format, gp_error *error);

typedef struct {
    uint32_t top, left, rows, columns;
} gp_page_box;

/* The part of the page that a chunk of one layer covers. */
gp_page_box gp_chunk_box(const gp_page_format *format, uint64_t chunk);

/* The same size and sample type. */
bool gp_pages_alike(const gp_page_format *a, const gp_page_format *b);
gp_page_form gp_page_form_of(const gp_page_format *format);
gp_phrase gp_page_type_phrase(const gp_page_format *format); /* "uint12" */
gp_phrase gp_page_label(const gp_page_format *format);       /* "512 x 256 uint8 with 3 samples" */

/* Puts the file's name and the page's number in front of the message. Returns false. */
bool gp_page_blame(const gp_stored_page *page, gp_error *error);

static inline uint32_t gp_page_layers(const gp_page_format *format) {
    return format->planar ? format->samples : 1;
}

static inline uint32_t gp_page_interleave(const gp_page_format *format) {
    return format->planar ? 1 : format->samples;
}

static inline uint64_t gp_chunk_row_bytes(const gp_page_format *format) {
    return ((uint64_t)format->chunk_width * gp_page_interleave(format) * format->bits + 7) / 8;
}

static inline uint32_t gp_chunks_across(const gp_page_format *format) {
    return GP_CEIL_DIV(format->width, format->chunk_width);
}

static inline uint64_t gp_chunks_in_layer(const gp_page_format *format) {
    return (uint64_t)gp_chunks_across(format) * GP_CEIL_DIV(format->height, format->chunk_height);
}

/* Of a flat page. */
static inline uint64_t gp_page_bytes(const gp_page_format *format) {
    return gp_chunk_row_bytes(format) * format->height * gp_page_layers(format);
}

#endif
