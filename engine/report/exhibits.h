/* What the page shows of each output: a link, and a thumbnail or some rows. */
#ifndef GP_REPORT_EXHIBITS_H
#define GP_REPORT_EXHIBITS_H

#include "engine/formats/format.h"
#include "engine/report/notes.h"

typedef struct {
    const char **cells; /* row by row, the header first */
    int columns, rows;  /* without the header; no columns if it was not read */
    bool is_whole;
} gp_table_head;

typedef struct {
    const gp_noted_file *file;
    gp_region region;
    const char *link;
    const char *thumbnail; /* a link; NULL if it has none */
    const char *fault;     /* why it could not be read; else NULL */
    gp_plane_size size;    /* of the thumbnail */
    gp_table_head table;
    bool is_put_off;  /* it is too large to be made beside others */
    bool has_section; /* a table that is shown by itself */
} gp_exhibit;

typedef struct {
    const char *folder;     /* the page's, canonical */
    const char *thumbnails; /* their folder */
    int side;               /* of a thumbnail */
    size_t most_bytes;      /* of an image that must be decoded at once; a larger one is put off */
} gp_exhibit_place;

/* Fills in an exhibit that has its `file` and `has_section`. A file that cannot be read is no
 * failure. A thumbnail that is there from an earlier page is used again. */
bool gp_exhibit_make(gp_exhibit *exhibit, const gp_exhibit_place *place, gp_error *error);

/* Removes the thumbnails of earlier pages, and nothing else. */
void gp_exhibits_tidy(const gp_exhibit *exhibits, int count, const gp_exhibit_place *place);

#endif
