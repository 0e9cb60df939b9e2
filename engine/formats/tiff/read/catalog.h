/* The files of one stack, each opened and indexed once. */
#ifndef GP_FORMATS_TIFF_READ_CATALOG_H
#define GP_FORMATS_TIFF_READ_CATALOG_H

#include "engine/formats/tiff/read/page.h"

/* A file that only holds metadata has no pages. */
typedef struct {
    gp_infile file; /* first, so that a page's file leads here */
    gp_stored_page *pages;
    int page_count;
    const char *damage; /* what ended the pages early, in an `incomplete` catalog; else NULL */

    /* These tell of the stack that is being opened. */
    bool consulted;
    bool used;    /* its pages are in the stack already */
    bool claimed; /* and came with those of other files */
} gp_indexed_file;

/* Zero-initialise one, and do not move it. Several series may be opened from it, one at a time. */
typedef struct {
    bool incomplete;  /* a file's pages end where they are damaged, as when a writer was killed */
    gp_region region; /* for all that lasts as long as the catalog */
    gp_scanner scanner;
    gp_indexed_file **files;
    int file_count;
    gp_indexed_file **consulted; /* for the stack that is being opened; has room for all files */
    int consulted_count;
    void *by_path;
} gp_catalog;

/* Both count the file as consulted. The second takes it for metadata alone. Messages name it. */
gp_indexed_file *gp_catalog_tiff(gp_catalog *catalog, const char *path, gp_error *error);
gp_indexed_file *gp_catalog_other(gp_catalog *catalog, const char *path, gp_error *error);

/* All of such another file, as UTF-8. */
const char *gp_catalog_text(const gp_indexed_file *indexed, gp_region *region, gp_error *error);

void gp_catalog_consult(gp_catalog *catalog, gp_indexed_file *indexed);

/* Forgets which files were consulted, used and claimed, and frees the buffers for headers. */
void gp_catalog_end_opening(gp_catalog *catalog);

gp_indexed_file *gp_catalog_find(const gp_catalog *catalog, const char *path); /* or NULL */
void gp_catalog_free(gp_catalog *catalog);

/* Frees a tree of tsearch's, but not its items. */
void gp_tree_free(void *root);

#endif
