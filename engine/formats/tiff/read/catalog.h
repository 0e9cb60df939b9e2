/* The files of one reader, each opened and indexed once. */
#ifndef GP_FORMATS_TIFF_READ_CATALOG_H
#define GP_FORMATS_TIFF_READ_CATALOG_H

#include "engine/formats/tiff/read/page.h"

/* A file that only holds metadata has no pages. */
typedef struct {
    gp_infile file; /* first, so that a page's file leads here */
    gp_stored_page *pages;
    int page_count;
    bool used;    /* its pages are in the stack already */
    bool claimed; /* and came with those of other files */
} gp_indexed_file;

/* Zero-initialise one, and do not move it. */
typedef struct {
    gp_region region; /* for all that lasts as long as the reader */
    gp_scanner scanner;
    gp_indexed_file **files;
    int file_count;
    void *by_path;
} gp_catalog;

/* Messages name the file. */
gp_indexed_file *gp_catalog_tiff(gp_catalog *catalog, const char *path, gp_error *error);
const char *gp_catalog_text(gp_catalog *catalog, const char *path, gp_region *region,
                            gp_error *error);

gp_indexed_file *gp_catalog_find(const gp_catalog *catalog, const char *path); /* or NULL */
void gp_catalog_free(gp_catalog *catalog);

/* Frees a tree of tsearch's, but not its items. */
void gp_tree_free(void *root);

#endif
