/* The part of an OME-XML document that places planes and calibrates them. */
#ifndef GP_FORMATS_TIFF_DIALECTS_OME_MODEL_H
#define GP_FORMATS_TIFF_DIALECTS_OME_MODEL_H

#include "engine/formats/tiff/read/dialect.h"

/* A TiffData element: a run of directories in one file. */
typedef struct {
    int32_t first[3]; /* T, Z, C */
    int32_t directory;
    int32_t count;           /* -1: all that the file has */
    const char *name, *uuid; /* of the file; NULL if not given */
    const char *path;        /* where that file was found: NULL if it is missing, "" if left out */
} gp_ome_run;

typedef struct {
    const char *name, *stage_label; /* NULL if not given */
    gp_shape shape;                 /* C counts samples; 0 where a size is missing or no count */
    gp_axis order[3];               /* slowest first */
    gp_calibration calibration;
    const char *unknown_units[GP_STEP_KINDS]; /* that a step was given in; else NULL */
    struct gp_ome_channel {
        const char *name;
        gp_color color;
    } * channels;
    gp_ome_run *runs;
    int channel_count, run_count;
    struct gp_ome_moment {
        int32_t t;
        double seconds;
    } earliest, latest; /* of the first slice and channel; t is -1 if there is none */
} gp_ome_image;

typedef struct {
    const char *uuid;
    const char *metadata_name, *metadata_uuid; /* BinaryOnly: the file that has the document */
    gp_ome_image *images;
    int image_count;
} gp_ome_model;

/* Whether the text starts like OME-XML. */
bool gp_ome_is_document(const char *text);

/* The root's UUID, from a document's first bytes; NULL if it has none. */
const char *gp_ome_root_uuid(const char *start, gp_region *region);

/* A fault in the XML is GP_INVALID. */
bool gp_ome_parse(const char *text, gp_region *region, gp_ome_model *model, gp_error *error);

/* Finds the other files of a set. Zero all but `reading`. */
typedef struct {
    gp_reading *reading;
    struct gp_ome_neighbour *neighbours; /* the folder's OME-TIFF files, listed on first need */
    int neighbour_count;
    bool listed;
} gp_ome_finder;

/* By its name, or by its UUID if it was renamed. Either may be NULL. `*path` is NULL if there is
 * no such file. */
bool gp_ome_find(gp_ome_finder *finder, const char *name, const char *uuid, const char **path,
                 gp_error *error);

/* The first page's description that is OME-XML, or "". */
const char *gp_ome_document_of(const gp_infile *file, uint64_t directory, uint64_t most_bytes,
                               gp_region *region, gp_error *error);

#endif
