/* What one file's metadata makes of its pages. */
#ifndef GP_FORMATS_TIFF_READ_SERIES_H
#define GP_FORMATS_TIFF_READ_SERIES_H

#include "engine/formats/tiff/read/catalog.h"
#include "engine/formats/tiff/tiff.h"

enum { GP_MOST_DIMENSIONS = 32 };

/* What has been learnt of one file, from which any of its series can be read. */
typedef struct gp_reading gp_reading;

typedef struct {
    const char *format;
    int count;                       /* of all the series in the file */
    const char *const *series_names; /* NULL, or one for each; they last as long as the catalog */
    /* Optional: whether a later page, which looks like a smaller copy, is of a pyramid's level. */
    bool (*is_level)(gp_reading *reading, const gp_stored_page *page);
    const gp_plane_size *levels; /* NULL if there is one */
    int level_count;
    const gp_stored_page **pages;
    int page_count;
    /* Slowest first; their product is page_count. Until the pages are turned, some may be Y. */
    gp_dimension dimensions[GP_MOST_DIMENSIONS];
    int dimension_count;
    gp_axis sample_axis; /* the samples of a pixel run fastest along it */
    bool turned;         /* the pages' rows are X, and their columns run along `column_axis` */
    gp_axis column_axis;
    bool rgb;  /* a dialect clears it if the samples of a pixel are never colours */
    bool rgba; /* the pixels are red, green, blue and a fourth sample */
    gp_calibration calibration;
    const char **names; /* of the first channels; "" where unknown */
    gp_color *colors;   /* likewise */
    int name_count, color_count;
    bool names_are_titles; /* see gp_join_member */
} gp_series;

/* Adds a dimension, faster than those before. One of size 1 is left out. */
void gp_series_add(gp_series *series, gp_axis axis, int64_t size);

typedef struct {
    gp_catalog *catalog;
    const gp_read_options *options;
    bool renames;      /* `axes` replaces the order of all pages, and does not only join files */
    bool alone;        /* pages in other files are left out */
    gp_region *region; /* for the series */
    const gp_log *log;
} gp_series_request;

/* Reads the series that the options ask for. `*reading` starts as NULL. If it is then set, passing
 * it again with the same path, `renames` and `alone` reads another series at the cost of just that
 * series. */
bool gp_series_read(const gp_series_request *request, const char *path, gp_reading **reading,
                    gp_series *series, gp_error *error);
void gp_reading_free(gp_reading *reading); /* may be NULL */

#endif
