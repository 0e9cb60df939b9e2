/* A dialect is one way of describing a stack in a TIFF file. Each has a file in dialects/ and a
 * line in series.c. */
#ifndef GP_FORMATS_TIFF_READ_DIALECT_H
#define GP_FORMATS_TIFF_READ_DIALECT_H

#include "engine/formats/tiff/read/series.h"

typedef struct {
    gp_catalog *catalog;
    gp_region scratch; /* freed when the series has been read */
    const gp_log *log;
    gp_indexed_file *indexed;
    const gp_infile *file;
    gp_ifd first;                /* no tags, in a file of metadata alone */
    const char *descriptions[2]; /* of the first page; "" if absent */
    uint8_t head[40];            /* the file's first bytes, then zeros */
    /* The pages that are not flagged as thumbnails or pyramid levels. */
    const gp_stored_page **full_pages;
    int full_count;

    int wanted;       /* the series; a dialect may change it unless it was `chosen` */
    bool chosen;      /* by the user */
    bool renamed;     /* the user names the axes */
    bool alone;       /* pages in other files are left out */
    const char *hint; /* added to the warning that there are more series */
    bool declined;    /* the dialect has nothing to say, so a later one may */
    const char *disagreement;
} gp_reading;

typedef struct {
    const char *name;
    bool (*recognises)(const gp_reading *reading);
    /* Sets the series' count, if not 1, and describes the wanted one if it exists. A dialect that
     * sets no pages leaves them to gp_plain_pages. Messages name the file. */
    bool (*read)(gp_reading *reading, gp_series *series, gp_error *error);
} gp_dialect;

extern const gp_dialect gp_dialect_ome, gp_dialect_micromanager, gp_dialect_ndtiff, gp_dialect_lsm,
    gp_dialect_stk, gp_dialect_imagej, gp_dialect_tifffile, gp_dialect_metaseries, gp_dialect_svs,
    gp_dialect_scanimage, gp_dialect_plain;

/* A series for each size and type of page, with unlabelled pages. */
bool gp_plain_pages(gp_reading *reading, gp_series *series, gp_error *error);

/* From the resolution tags, in units of so many micrometres; both 0 for the tags' own unit. */
bool gp_plain_resolution(const gp_ifd *ifd, double x_um, double y_um, gp_calibration *calibration,
                         gp_error *error);

/* Records that the metadata does not fit the pages: an error, unless the user names the axes.
 * Returns true, for `return gp_reading_disagrees(...)`. */
bool gp_reading_disagrees(gp_reading *reading, const char *format, ...) GP_PRINTF(2, 3);

/* Puts the file's name in front of the message. Returns false. */
bool gp_reading_blame(const gp_reading *reading, gp_error *error);

/* Warns that `what` is left unknown, because of `cause`. */
void gp_reading_skips(const gp_reading *reading, const char *what, const gp_error *cause);

/* The path of a file that the metadata names, which is never outside the folder; NULL if memory
 * runs out. */
const char *gp_reading_sibling(gp_reading *reading, const char *name);

/* Text from a file, fit for a message: in quotes, shortened, and with no control characters. */
gp_phrase gp_quoted(const char *text);

/* Adds a dimension, faster than those before. */
void gp_series_add(gp_series *series, gp_axis axis, int64_t size);

/* Gives the series room for `count` pages, all NULL. */
bool gp_series_reserve(gp_reading *reading, gp_series *series, int64_t count, gp_error *error);

/* Gives the series `count` pages whose pixels lie back to back from those of the flat `first`. */
bool gp_series_repeat(gp_reading *reading, gp_series *series, const gp_stored_page *first,
                      int64_t count, gp_error *error);

/* Whether there is room for at least a second such page. */
bool gp_page_is_followed(const gp_stored_page *first);

/* Adds the next channel's name. Text that is not UTF-8 is taken as Latin-1. */
bool gp_series_name(gp_reading *reading, gp_series *series, const char *name, size_t length,
                    gp_error *error);

/* A product that stops just above GP_MOST_PAGES, so it cannot overflow. 0 unless both are over 0.
 */
int64_t gp_page_product(int64_t a, int64_t b);

#endif
