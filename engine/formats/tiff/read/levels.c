/* The smaller levels of a pyramid. Each page has its own in SubIFDs, or else they are later pages
 * of the file, which the dialect tells from thumbnails and other series. */
#include "engine/formats/tiff/read/dialect.h"

#include "engine/base/thread.h"
#include "engine/formats/choice.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <tiff.h>

enum { MOST_LEVELS = 64 };

typedef struct {
    gp_plane_size size;
    int page_count;
} level;

typedef struct {
    gp_reading *reading;
    gp_series *series;
    const gp_page_format *base;
    level at[MOST_LEVELS]; /* largest first */
    int count;
    const gp_stored_page **later_pages; /* of all levels, in the order of the file */
    int later_count;
    const gp_infile *file;
    uint64_t table_bytes; /* read from that file; see catalog.c */
} pyramid;

static gp_plane_size size_of(const gp_page_format *format) {
    return (gp_plane_size){(int32_t)format->height, (int32_t)format->width};
}

static bool has_size(const gp_page_format *format, gp_plane_size size) {
    return (int32_t)format->height == size.height && (int32_t)format->width == size.width;
}

static int64_t area_of(gp_plane_size size) {
    return (int64_t)size.height * size.width;
}

/* Each side may have been rounded either way. */
bool gp_page_is_smaller_copy(const gp_page_format *large, const gp_page_format *small) {
    int64_t skew = (int64_t)small->width * large->height - (int64_t)small->height * large->width;
    return small->samples == large->samples && small->bits == large->bits &&
           area_of(size_of(small)) < area_of(size_of(large)) &&
           llabs(skew) <= (int64_t)large->width + large->height;
}

static bool could_be_level(const pyramid *all, const gp_page_format *format) {
    return gp_page_is_smaller_copy(all->base, format) && format->number == all->base->number &&
           format->photometric != PHOTOMETRIC_MASK;
}

bool gp_level_is_flagged(gp_reading *reading, const gp_stored_page *page) {
    (void)reading;
    return page->format->reduced;
}

bool gp_level_is_any(gp_reading *reading, const gp_stored_page *page) {
    (void)reading, (void)page;
    return true;
}

static void count_page(pyramid *all, const gp_page_format *format) {
    int at = 0;
    while (at < all->count && !has_size(format, all->at[at].size) &&
           area_of(all->at[at].size) >= area_of(size_of(format)))
        at++;
    if (at == all->count || !has_size(format, all->at[at].size)) {
        if (all->count == MOST_LEVELS)
            return;
        memmove(all->at + at + 1, all->at + at, (size_t)(all->count++ - at) * sizeof *all->at);
        all->at[at] = (level){size_of(format)};
    }
    all->at[at].page_count++;
}

/* --- In SubIFDs */

/* The tag lists them all, or only the first, which leads to the others. */
typedef struct {
    uint64_t directories[MOST_LEVELS];
    int count, taken;
} child_list;

static bool list_children(const gp_stored_page *page, child_list *list, gp_error *error) {
    gp_ifd ifd;
    if (!gp_ifd_read(page->file, page->directory, &ifd, error))
        return false;
    list->taken = 0;
    list->count = (int)GP_MIN(ifd.fields[GP_FIELD_SUBIFDS].count, MOST_LEVELS);
    return list->count == 0 ||
           gp_ifd_numbers(&ifd, GP_FIELD_SUBIFDS, 0, list->count, list->directories, error);
}

static bool charge(pyramid *all, const gp_infile *file, uint64_t bytes, gp_error *error) {
    uint64_t most_bytes = 8 * file->size;
    all->table_bytes = (file == all->file ? all->table_bytes : 0) + bytes;
    all->file = file;
    return all->table_bytes <= most_bytes ||
           gp_fail(error, GP_FAILED,
                   "its directory overlaps others: the file is damaged; copy or export it again");
}

static bool next_child(pyramid *all, const gp_infile *file, child_list *list, gp_ifd *ifd,
                       gp_error *error) {
    if (!gp_ifd_read(file, list->directories[list->taken++], ifd, error))
        return false;
    bool listed = ifd->next == 0 || list->count == MOST_LEVELS;
    for (int i = 0; i < list->count; i++)
        listed |= list->directories[i] == ifd->next;
    if (!listed)
        list->directories[list->count++] = ifd->next;
    return charge(all, file, ifd->bytes, error);
}

static bool read_child(pyramid *all, const gp_ifd *ifd, gp_page_format *format,
                       gp_stored_page *child, gp_error *error) {
    return gp_page_read(ifd, false, format, child, error) &&
           charge(all, ifd->file, gp_chunks_in_layer(format) * gp_page_layers(format), error);
}

static bool survey_children(pyramid *all, gp_error *error) {
    const gp_stored_page *first = all->series->pages[0];
    child_list list;
    if (!list_children(first, &list, error))
        return false;
    while (list.taken < list.count) {
        gp_ifd ifd;
        gp_page_format format;
        if (!next_child(all, first->file, &list, &ifd, error) ||
            !read_child(all, &ifd, &format, &(gp_stored_page){0}, error))
            return false;
        if (could_be_level(all, &format))
            count_page(all, &format);
    }
    return true;
}

static bool find_child(pyramid *all, const gp_stored_page *page, gp_plane_size size,
                       gp_page_format *format, gp_stored_page *child, gp_error *error) {
    child_list list;
    if (!list_children(page, &list, error))
        return false;
    while (list.taken < list.count) {
        gp_ifd ifd;
        uint32_t width = 0;
        if (!next_child(all, page->file, &list, &ifd, error) ||
            !gp_ifd_number(&ifd, GP_FIELD_WIDTH, &width, error))
            return false;
        if (width != (uint32_t)size.width)
            continue;
        if (!read_child(all, &ifd, format, child, error))
            return false;
        if (has_size(format, size) && could_be_level(all, format))
            return true;
    }
    return gp_fail(error, GP_FAILED,
                   "this page has no copy of %d x %d, as the first has; take another `level`",
                   size.width, size.height);
}

static bool take_children(pyramid *all, int wanted, gp_error *error) {
    gp_series *series = all->series;
    const gp_stored_page *const *parents = series->pages;
    gp_stored_page *children = GP_NEW(all->reading->region, gp_stored_page, series->page_count);
    if (!children)
        return gp_fail_memory(error);
    if (!gp_series_reserve(all->reading, series, series->page_count, error))
        return false;
    const gp_page_format *kept = NULL;
    for (int i = 0; i < series->page_count; i++) {
        gp_page_format format = {0};
        if (!gp_keep_going(error))
            return false;
        if (!find_child(all, parents[i], all->at[wanted].size, &format, &children[i], error)) {
            gp_error_prefix(error, "level %d: ", wanted);
            return gp_page_blame(parents[i], error);
        }
        if (!kept || memcmp(kept, &format, sizeof format) != 0)
            kept = gp_region_copy(all->reading->region, &format, sizeof format);
        if (!kept)
            return gp_fail_memory(error);
        children[i].format = kept;
        children[i].number = parents[i]->number;
        series->pages[i] = &children[i];
    }
    return true;
}

/* --- In later pages */

/* The levels follow either each page or all of them. The search ends at the next series. */
static bool survey_later_pages(pyramid *all, gp_error *error) {
    const gp_series *series = all->series;
    const gp_indexed_file *indexed = all->reading->indexed;
    if (series->pages[0]->file != &indexed->file)
        return true;
    int passed = 0;
    for (int i = series->pages[0]->number - 1; i < indexed->page_count; i++) {
        const gp_stored_page *page = &indexed->pages[i];
        if (passed < series->page_count && page == series->pages[passed]) {
            passed++;
        } else if (could_be_level(all, page->format) && series->is_level(all->reading, page)) {
            all->later_pages = gp_region_grow(&all->reading->scratch, all->later_pages,
                                              (size_t)all->later_count, sizeof(void *));
            if (!all->later_pages)
                return gp_fail_memory(error);
            all->later_pages[all->later_count++] = page;
            count_page(all, page->format);
        } else if (!page->format->reduced && series->count > 1) {
            break;
        }
    }
    int kept = 1;
    for (int i = 1; passed == series->page_count && i < all->count; i++)
        if (all->at[i].page_count == series->page_count)
            all->at[kept++] = all->at[i];
    all->count = kept;
    return true;
}

static bool take_later_pages(const pyramid *all, int wanted, gp_error *error) {
    if (!gp_series_reserve(all->reading, all->series, all->series->page_count, error))
        return false;
    for (int i = 0, taken = 0; i < all->later_count; i++)
        if (has_size(all->later_pages[i]->format, all->at[wanted].size))
            all->series->pages[taken++] = all->later_pages[i];
    return true;
}

/* --- The level that is wanted */

static bool shrinks_by(gp_plane_size full, gp_plane_size size, double factor) {
    return fabs(full.width / factor - size.width) < 1 &&
           fabs(full.height / factor - size.height) < 1;
}

/* Sizes are rounded, so a whole factor that explains both is truer than their ratios. */
static void scale_pixels(gp_plane_size full, gp_plane_size size, gp_calibration *calibration) {
    double across = (double)full.width / size.width, down = (double)full.height / size.height;
    double ratio = full.width > full.height ? across : down, halvings = exp2(round(log2(ratio)));
    if (halvings > 1 && shrinks_by(full, size, halvings))
        across = down = halvings;
    else if (ratio > 2 && shrinks_by(full, size, round(ratio)))
        across = down = round(ratio);
    calibration->x_um *= across;
    calibration->y_um *= down;
}

/* Damage to the smaller levels does not keep anyone from reading the full size. */
static bool survey(pyramid *all, gp_error *error) {
    const gp_series *series = all->series;
    if (series->turned || all->reading->found.one_directory)
        return true;
    if (all->base->has_subifds && !survey_children(all, error)) {
        all->count = 1;
        if (all->reading->options->level > 0) {
            gp_error_prefix(error, "its smaller levels: ");
            return gp_page_blame(series->pages[0], error);
        }
        gp_reading_skips(all->reading, "the smaller levels", error);
    }
    return all->count > 1 || !series->is_level || survey_later_pages(all, error);
}

bool gp_series_take_level(gp_reading *reading, gp_series *series, gp_error *error) {
    const gp_page_format *base = series->pages[0]->format;
    pyramid all = {reading, series, base, .at = {{size_of(base)}}, .count = 1};
    int wanted = reading->options->level;
    if (!survey(&all, error) ||
        !gp_level_check_choice(reading->file->path, wanted, all.count, error))
        return false;
    series->level_count = all.count;
    if (all.count == 1)
        return true;
    gp_plane_size *sizes = GP_NEW(reading->region, gp_plane_size, all.count);
    if (!sizes)
        return gp_fail_memory(error);
    for (int i = 0; i < all.count; i++)
        sizes[i] = all.at[i].size;
    series->levels = sizes;
    if (wanted == 0)
        return true;
    scale_pixels(sizes[0], sizes[wanted], &series->calibration);
    return all.later_count ? take_later_pages(&all, wanted, error)
                           : take_children(&all, wanted, error);
}
