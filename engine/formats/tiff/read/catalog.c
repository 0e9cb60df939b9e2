#include "engine/formats/tiff/read/catalog.h"

#include "engine/formats/tiff/read/frames.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>

enum { RECENT_FORMATS = 8 };

typedef struct {
    gp_indexed_file *indexed;
    gp_region *region;
    const gp_page_format *recent[RECENT_FORMATS];
    int formats_made, capacity;
    bool in_lsm;
    uint64_t table_bytes; /* of all directories and offset tables so far */
} index_walk;

static const gp_page_format *share_format(index_walk *walk, const gp_page_format *format) {
    for (int i = 0; i < RECENT_FORMATS && walk->recent[i]; i++)
        if (memcmp(walk->recent[i], format, sizeof *format) == 0)
            return walk->recent[i];
    const gp_page_format *copy = gp_region_copy(walk->region, format, sizeof *format);
    walk->recent[walk->formats_made++ % RECENT_FORMATS] = copy;
    return copy;
}

static bool make_room(index_walk *walk, gp_error *error) {
    gp_indexed_file *indexed = walk->indexed;
    if (indexed->page_count < walk->capacity)
        return true;
    if (indexed->page_count == GP_MOST_PAGES)
        return gp_fail(error, GP_FAILED, "the limit is %d pages; split the file", GP_MOST_PAGES);
    walk->capacity = walk->capacity ? 2 * walk->capacity : 1;
    gp_stored_page *pages = realloc(indexed->pages, (size_t)walk->capacity * sizeof *pages);
    if (!pages)
        return gp_fail_memory(error);
    indexed->pages = pages;
    return true;
}

static bool add_page(index_walk *walk, uint64_t *offset, gp_error *error) {
    gp_indexed_file *indexed = walk->indexed;
    gp_ifd ifd;
    gp_page_format format;
    if (!gp_ifd_read(&indexed->file, *offset, &ifd, error) || !make_room(walk, error))
        return false;
    gp_stored_page *page = &indexed->pages[indexed->page_count];
    walk->in_lsm |= gp_ifd_has(&ifd, GP_FIELD_LSM);
    if (!gp_page_read(&ifd, walk->in_lsm, &format, page, error))
        return false;
    /* Directories that share their bytes could make the walk quadratic in the size of the file. */
    walk->table_bytes += ifd.bytes + gp_chunks_in_layer(&format) * gp_page_layers(&format);
    if (walk->table_bytes / 8 > indexed->file.size)
        return gp_fail(
            error, GP_FAILED,
            "its directory overlaps others: the file is damaged; copy or export it again");
    page->format = share_format(walk, &format);
    if (!page->format)
        return gp_fail_memory(error);
    page->number = ++indexed->page_count;
    *offset = ifd.next;
    return true;
}

/* The next directory would be that of the page `period` places back. */
static bool refuse_cycle(const gp_indexed_file *indexed, int period, gp_error *error) {
    int first = 0;
    while (first + period < indexed->page_count &&
           indexed->pages[first].directory != indexed->pages[first + period].directory)
        first++;
    return gp_fail(error, GP_FAILED,
                   "%s: page %d: it leads back to page %d, so the pages never end: the file is "
                   "damaged; copy or export it again",
                   indexed->file.path, first + period, first + 1);
}

/* `error` says why the next page cannot be read. */
static bool stop_at_damage(gp_catalog *catalog, gp_indexed_file *indexed, gp_error *error) {
    gp_error_prefix(error, "%s: page %d: ", indexed->file.path, indexed->page_count + 1);
    if (indexed->page_count == 0 || indexed->page_count == GP_MOST_PAGES)
        return false;
    if (!catalog->incomplete)
        return gp_suggest_incomplete(error);
    indexed->damage = gp_region_printf(&catalog->region, "%s", error->text);
    return indexed->damage || gp_fail_memory(error);
}

static bool index_pages(gp_catalog *catalog, gp_indexed_file *indexed, gp_error *error) {
    index_walk walk = {.indexed = indexed, .region = &catalog->region};
    uint64_t offset;
    if (!gp_ifd_first(&indexed->file, &offset, error))
        return gp_error_prefix(error, "%s: ", indexed->file.path);
    /* Brent's cycle test: compare with a landmark that moves on at each power of two. */
    for (int landmark = 0; offset;) {
        if (!add_page(&walk, &offset, error))
            return stop_at_damage(catalog, indexed, error);
        int count = indexed->page_count;
        if ((count & (count - 1)) == 0)
            landmark = count - 1;
        if (offset == indexed->pages[landmark].directory)
            return refuse_cycle(indexed, count - landmark, error);
    }
    return true;
}

static int compare_paths(const void *a, const void *b) {
    return strcmp(((const gp_infile *)a)->path, ((const gp_infile *)b)->path);
}

gp_indexed_file *gp_catalog_find(const gp_catalog *catalog, const char *path) {
    void *const *found = tfind(&(gp_infile){.path = path}, &catalog->by_path, compare_paths);
    return found ? *found : NULL;
}

static void release(gp_indexed_file *indexed) {
    gp_infile_close(&indexed->file);
    free(indexed->pages);
}

static bool enter(gp_catalog *catalog, gp_indexed_file *indexed, gp_error *error) {
    gp_indexed_file **files = gp_region_grow(&catalog->region, catalog->files,
                                             (size_t)catalog->file_count, sizeof(void *));
    gp_indexed_file **consulted = gp_region_grow(&catalog->region, catalog->consulted,
                                                 (size_t)catalog->file_count, sizeof(void *));
    if (!files || !consulted || !tsearch(indexed, &catalog->by_path, compare_paths))
        return gp_fail_memory(error);
    catalog->files = files;
    catalog->consulted = consulted;
    files[catalog->file_count++] = indexed;
    gp_catalog_consult(catalog, indexed);
    return true;
}

void gp_catalog_consult(gp_catalog *catalog, gp_indexed_file *indexed) {
    if (!indexed->consulted)
        catalog->consulted[catalog->consulted_count++] = indexed;
    indexed->consulted = true;
}

void gp_catalog_end_opening(gp_catalog *catalog) {
    while (catalog->consulted_count) {
        gp_indexed_file *indexed = catalog->consulted[--catalog->consulted_count];
        indexed->consulted = indexed->used = indexed->claimed = false;
    }
    gp_scanner_release(&catalog->scanner);
}

static gp_indexed_file *open_once(gp_catalog *catalog, const char *path, bool as_tiff,
                                  gp_error *error) {
    gp_indexed_file *indexed = gp_catalog_find(catalog, path);
    if (indexed && as_tiff && !indexed->page_count) {
        gp_fail(error, GP_FAILED, "%s: not a TIFF file, yet the metadata names it as one", path);
        return NULL;
    }
    if (indexed) {
        gp_catalog_consult(catalog, indexed);
        return indexed;
    }
    indexed = GP_NEW(&catalog->region, gp_indexed_file, 1);
    const char *kept = gp_region_text(&catalog->region, path, strlen(path));
    if (!indexed || !kept) {
        gp_fail_memory(error);
        return NULL;
    }
    if (!gp_infile_open(&indexed->file, kept, &catalog->scanner, error))
        gp_error_prefix(error, "%s: ", path);
    else if ((!as_tiff || index_pages(catalog, indexed, error)) && enter(catalog, indexed, error))
        return indexed;
    release(indexed);
    return NULL;
}

gp_indexed_file *gp_catalog_tiff(gp_catalog *catalog, const char *path, gp_error *error) {
    return open_once(catalog, path, true, error);
}

gp_indexed_file *gp_catalog_other(gp_catalog *catalog, const char *path, gp_error *error) {
    return open_once(catalog, path, false, error);
}

const char *gp_catalog_text(const gp_indexed_file *indexed, gp_region *region, gp_error *error) {
    const char *text =
        gp_infile_text(&indexed->file, 0, indexed->file.size, "the metadata", region, error);
    if (!text)
        gp_error_prefix(error, "%s: ", indexed->file.path);
    return text;
}

static void keep(void *item) {
    (void)item;
}

void gp_tree_free(void *root) {
    tdestroy(root, keep);
}

void gp_catalog_free(gp_catalog *catalog) {
    gp_tree_free(catalog->by_path);
    for (int i = 0; i < catalog->file_count; i++)
        release(catalog->files[i]);
    gp_scanner_release(&catalog->scanner);
    gp_region_free(&catalog->region);
}
