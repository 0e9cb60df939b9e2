/* What one file's metadata makes of its pages. */
#ifndef GP_FORMATS_TIFF_READ_SERIES_H
#define GP_FORMATS_TIFF_READ_SERIES_H

#include "engine/formats/tiff/read/catalog.h"
#include "engine/formats/tiff/tiff.h"

enum { GP_MOST_DIMENSIONS = 32 };

/* Pages that the metadata does not name run along Z, or along the axis that files are joined on. */
#define GP_UNLABELLED GP_AXES

typedef struct {
    gp_axis axis; /* T, Z, C or unlabelled; several dimensions may fold into one axis */
    int32_t size;
} gp_dimension;

typedef struct {
    const char *format;
    int count; /* of all the series in the file */
    const gp_stored_page **pages;
    int page_count;
    gp_dimension dimensions[GP_MOST_DIMENSIONS]; /* slowest first; their product is page_count */
    int dimension_count;
    gp_axis sample_axis; /* the samples of a pixel run fastest along it */
    bool rgb;
    gp_calibration calibration;
    const char **names; /* of channels; an entry may be NULL */
    int name_count;
} gp_series;

/* Reads the series that `options` asks for. With `alone`, pages in other files are left out. The
 * series lies in the catalog's region. */
bool gp_series_read(gp_catalog *catalog, const char *path, const gp_read_options *options,
                    bool alone, const gp_log *log, gp_series *series, gp_error *error);

#endif
