/* What all series of an OME-TIFF share: its document, and the file of each run of planes. */
#ifndef GP_FORMATS_TIFF_DIALECTS_OME_SURVEY_H
#define GP_FORMATS_TIFF_DIALECTS_OME_SURVEY_H

#include "engine/formats/tiff/dialects/ome_model.h"

#include <string.h>

typedef struct gp_ome_set {
    gp_reading *reading;
    gp_ome_model model;
    gp_ome_finder finder;
    gp_indexed_file *host;   /* the file that has the document */
    const char *opened_uuid; /* of the file that was opened, which may be another */
    bool one_file; /* all runs name the same file, and the document is in the opened TIFF file */
    void *located; /* a tree of located_file */
    bool declined; /* the document is in a file that is missing */
    const gp_ome_image **series;     /* the images of which some file is there */
    const char *const *series_names; /* NULL if none has a name */
    int series_count;
    int own_series; /* the first with a plane in the opened file; else 0 */
} gp_ome_set;

/* False if either is NULL. */
static inline bool gp_ome_same_text(const char *a, const char *b) {
    return a && b && (a == b || strcmp(a, b) == 0);
}

/* The description that is OME-XML; NULL if the file has none. */
const char *gp_ome_description(const gp_reading *reading);

/* Fills in a set that has its `reading`, `finder` and `host`. */
bool gp_ome_survey(gp_ome_set *set, gp_error *error);

#endif
