/* TIFF with no description of a stack. */
#include "engine/formats/tiff/read/dialect.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    const gp_stored_page **pages;
    int count;
} group;

static int compare_numbers(uint64_t a, uint64_t b) {
    return (a > b) - (a < b);
}

static int compare_looks(const void *left, const void *right) {
    const gp_stored_page *a = *(const gp_stored_page *const *)left;
    const gp_stored_page *b = *(const gp_stored_page *const *)right;
    const gp_page_format *p = a->format, *q = b->format;
    const uint32_t keys[][2] = {{p->width, q->width},
                                {p->height, q->height},
                                {p->samples, q->samples},
                                {p->bits, q->bits},
                                {p->number, q->number}};
    for (size_t i = 0; i < sizeof keys / sizeof *keys; i++)
        if (keys[i][0] != keys[i][1])
            return compare_numbers(keys[i][0], keys[i][1]);
    return a->number - b->number;
}

static int compare_first_pages(const void *a, const void *b) {
    return ((const group *)a)->pages[0]->number - ((const group *)b)->pages[0]->number;
}

/* Pyramids that flag no level are known by a tiled base and the same picture at a half or less.
 * Each side may have been rounded either way. */
static bool is_level(const group *base, const group *other) {
    const gp_page_format *large = base->pages[0]->format, *small = other->pages[0]->format;
    int64_t skew = (int64_t)small->width * large->height - (int64_t)small->height * large->width;
    return large->tiled && other->count <= base->count && small->samples == large->samples &&
           small->bits == large->bits && small->width <= (large->width + 1) / 2 &&
           llabs(skew) <= (int64_t)large->width + large->height;
}

/* Returns how many groups there are. */
static int group_pages(const gp_stored_page **pages, int count, group *groups) {
    qsort(pages, (size_t)count, sizeof(void *), compare_looks);
    int found = 0, kept = 1;
    for (int i = 0; i < count; i++) {
        if (i == 0 || !gp_pages_alike(pages[i - 1]->format, pages[i]->format))
            groups[found++].pages = pages + i;
        groups[found - 1].count++;
    }
    qsort(groups, (size_t)found, sizeof *groups, compare_first_pages);
    for (int i = 1; i < found; i++)
        if (!is_level(&groups[kept - 1], &groups[i]))
            groups[kept++] = groups[i];
    return kept;
}

bool gp_plain_pages(gp_reading *reading, gp_series *series, gp_error *error) {
    group all = {reading->full_pages, reading->full_count}, *groups = &all;
    int alike = 1;
    while (alike < all.count && gp_pages_alike(all.pages[0]->format, all.pages[alike]->format))
        alike++;
    series->count = 1;
    if (alike < all.count) {
        groups = GP_NEW(&reading->scratch, group, all.count);
        if (!groups)
            return gp_fail_memory(error);
        series->count = group_pages(all.pages, all.count, groups);
    }
    if (series->count > 1) {
        const gp_stored_page *first = groups[0].pages[0], *odd = groups[1].pages[0];
        reading->hint = gp_region_printf(
            &reading->scratch, ", since page %d is %s but page %d is %s", first->number,
            gp_page_label(first->format).text, odd->number, gp_page_label(odd->format).text);
    }
    if (reading->wanted < series->count) {
        series->pages = groups[reading->wanted].pages;
        series->page_count = groups[reading->wanted].count;
        series->dimension_count = 0;
        gp_series_add(series, GP_UNLABELLED, series->page_count);
    }
    return true;
}

bool gp_plain_resolution(const gp_ifd *ifd, double x_um, double y_um, gp_calibration *calibration,
                         gp_error *error) {
    /* Inches are left out, as a printing size. Millimetres and micrometres come from DNG. */
    static const double tag_units_um[] = {[3] = 1e4, [4] = 1e3, [5] = 1};
    uint32_t unit = 0;
    double across = 0, down = 0;
    if (!gp_ifd_number(ifd, GP_FIELD_RESOLUTION_UNIT, &unit, error) ||
        !gp_ifd_real(ifd, GP_FIELD_X_RESOLUTION, &across, error) ||
        !gp_ifd_real(ifd, GP_FIELD_Y_RESOLUTION, &down, error))
        return gp_error_prefix(error, "%s: ", ifd->file->path);
    if (x_um == 0 && y_um == 0 && unit < sizeof tag_units_um / sizeof *tag_units_um)
        x_um = y_um = tag_units_um[unit];
    if (!gp_ifd_has(ifd, GP_FIELD_Y_RESOLUTION))
        down = across;
    calibration->x_um = across > 0 ? x_um / across : 0;
    calibration->y_um = down > 0 ? y_um / down : 0;
    return true;
}

static bool recognises(const gp_reading *reading) {
    (void)reading;
    return true;
}

static bool read_plain(gp_reading *reading, gp_series *series, gp_error *error) {
    gp_ifd ifd;
    if (!gp_plain_pages(reading, series, error))
        return false;
    if (!series->pages)
        return true;
    if (!gp_ifd_read(reading->file, series->pages[0]->directory, &ifd, error))
        return gp_page_blame(series->pages[0], error);
    return gp_plain_resolution(&ifd, 0, 0, &series->calibration, error);
}

const gp_dialect gp_dialect_plain = {"TIFF", recognises, read_plain};
