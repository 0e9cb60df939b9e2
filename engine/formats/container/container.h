/* What the readers of all image formats but TIFF share. A format says what a file holds and decodes
 * one piece of it at a time. The choice of series and level, `*`, `axes`, labels, the types that
 * `load` delivers, and the threads are dealt with here. */
#ifndef GP_FORMATS_CONTAINER_CONTAINER_H
#define GP_FORMATS_CONTAINER_CONTAINER_H

#include "engine/formats/convert.h"
#include "engine/formats/format.h"
#include "engine/formats/io/infile.h"

typedef struct {
    gp_sample_class number;
    int bytes;            /* 1, 2, 4 or 8 */
    int significant_bits; /* only for the name that `gpipe info` shows; 0 for all */
    bool big_endian;
} gp_sample_type;

/* One file or store. The readers of its series share it, and nothing changes it once indexed. */
typedef struct {
    const char *path;
    const gp_infile *file; /* open; NULL for a folder */
    gp_region *region;     /* lasts as long as the container; for `index` only */

    /* Set by `index`. */
    void *index; /* the format's own */
    int series_count;
    const char *const *series_names; /* may be NULL */
} gp_container;

/* One series at one level. */
typedef struct {
    const gp_container *container;
    int series, level;
    gp_region *region; /* lasts as long as the reader; for `describe` only */

    /* Set by `describe`. */
    void *state;    /* the format's own */
    gp_image image; /* all but `dtype`, `kind` and `per` */
    gp_sample_type type;
    int samples; /* channels that `axes` keeps together as one pixel; 0 for 1, or all if RGB(A) */
    gp_shape piece;              /* the usual size of what is read or decoded at once */
    const char *format;          /* NULL for the container format's name */
    const char *compression;     /* NULL for none */
    const gp_plane_size *levels; /* may be NULL if there is one */
    int level_count;
    /* For a folder: what stands for its contents in gp_file_source's `files` and `stamps`. */
    const char *const *files;
    const gp_file_stamp *stamps;
    int file_count;
} gp_stored_image;

/* --- For `find`: what is wanted of which piece. */

typedef struct gp_piece_wants gp_piece_wants;

/* The rectangle lies within `patch`, in the image's coordinates. False if memory runs out. */
bool gp_piece_wants_add(gp_piece_wants *wants, uint64_t piece, const gp_patch *patch, int32_t y,
                        int32_t x, int32_t height, int32_t width);

/* --- For `fetch`: where one task's samples go. */

typedef struct gp_delivery gp_delivery;

/* Fills a part from stored samples, which need no alignment. `first` is its top left sample. */
bool gp_deliver(gp_delivery *to, const gp_patch *part, const void *first, size_t row_step_bytes,
                size_t sample_step_bytes, gp_error *error);

/* Gives each part its share of one whole row of the image, whose channels are interleaved. */
bool gp_deliver_row(gp_delivery *to, const gp_patch *parts, int count, int32_t y, const void *row,
                    int channels, gp_error *error);

/* Fills a part with one stored sample. */
bool gp_deliver_constant(gp_delivery *to, const gp_patch *part, const void *sample,
                         gp_error *error);

/* Whether samples are delivered as they are stored, so that a part may be filled directly. */
bool gp_delivery_is_verbatim(const gp_delivery *to);

/* Reads a part whose samples lie uncompressed in the container's file, from `offset` on. Parts
 * whose samples are interleaved share one read, if they follow each other and span up to 16 MiB. */
bool gp_deliver_from_file(gp_delivery *to, const gp_patch *part, uint64_t offset,
                          size_t row_step_bytes, size_t sample_step_bytes, gp_error *error);

/* The same from another file, which is open, and which the format checks for changes itself. */
bool gp_deliver_from_other_file(gp_delivery *to, const gp_infile *file, const gp_patch *part,
                                uint64_t offset, size_t row_step_bytes, size_t sample_step_bytes,
                                gp_error *error);

/* Reads bytes of the container's file. */
bool gp_delivery_read(gp_delivery *to, uint64_t offset, void *data, size_t bytes, gp_error *error);

/* Memory that is 64-byte aligned, not zeroed, and kept from task to task. It is valid until the
 * same buffer is asked for again or `fetch` returns. NULL, with `error` set, if there is none. */
enum { GP_DELIVERY_BUFFERS = 3 };
void *gp_delivery_buffer(gp_delivery *to, int which, size_t bytes, gp_error *error);

/* No message or warning from these functions names the container's path: that is put in front. */
typedef struct {
    const char *name; /* for `gpipe info` */

    /* Reads what all series need. It checks every offset and size that it keeps. */
    bool (*index)(gp_container *container, const gp_read_options *options, gp_error *error);

    /* For a series that exists. If the level does not, it sets `level_count` and need do no more.
     * Its time does not grow with the number of series. One thread at a time calls it. */
    bool (*describe)(gp_stored_image *stored, const gp_read_options *options, const gp_log *log,
                     gp_error *error);

    /* Optional: cuts a patch into parts that cover it and do not overlap, each in one piece.
     * Without it, pieces are the cells of a grid of `piece`, numbered in the order TZCYX.
     * It fails only if memory runs out. */
    bool (*find)(const gp_stored_image *stored, const gp_patch *patch, gp_piece_wants *wants);

    /* Fills all the parts that are wanted of one piece. Several threads call it at once. */
    bool (*fetch)(const gp_stored_image *stored, uint64_t piece, const gp_patch *parts, int count,
                  gp_delivery *to, gp_error *error);

    /* For folders: mixes into `digest` what tells versions of the image apart, as far as they bear
     * on the box. That lies within the image, and may be empty. */
    bool (*digest)(const gp_stored_image *stored, const gp_image_box *box, uint64_t *digest,
                   gp_error *error);
} gp_container_format;

/* For a format's `open_source`. */
gp_file_source *gp_container_open(const gp_container_format *format, const char *const *paths,
                                  int path_count, const gp_read_options *options, const gp_log *log,
                                  gp_error *error);

#endif
