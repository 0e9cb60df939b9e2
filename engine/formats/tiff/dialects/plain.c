/* TIFF with no description of a stack. */
#include "engine/formats/tiff/read/dialect.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <tiff.h>

typedef struct {
    const gp_stored_page **pages;
    int count;
} group;

struct gp_page_groups {
    group *at;
    int count;
};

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

bool gp_plain_is_level(const gp_page_format *large, const gp_page_format *small) {
    return gp_page_is_smaller_copy(large, small) && small->width <= (large->width + 1) / 2;
}

/* Some pyramids do not flag their levels. Their base is tiled, which few other pictures are. */
static bool is_level(const group *base, const group *other) {
    const gp_page_format *large = base->pages[0]->format;
    return large->tiled && other->count <= base->count &&
           gp_plain_is_level(large, other->pages[0]->format);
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

/* NULL if memory runs out. */
static struct gp_page_groups *survey_pages(gp_reading *reading) {
    group all = {reading->full_pages, reading->full_count};
    int alike = 1;
    while (alike < all.count && gp_pages_alike(all.pages[0]->format, all.pages[alike]->format))
        alike++;
    struct gp_page_groups *groups = GP_NEW(&reading->survey.region, struct gp_page_groups, 1);
    group *at = GP_NEW(&reading->survey.region, group, all.count - alike + 1);
    if (!groups || !at)
        return NULL;
    *groups = (struct gp_page_groups){at, 1};
    if (alike == all.count) {
        *at = all;
        return groups;
    }
    const gp_stored_page **sorted =
        gp_region_copy(&reading->catalog->region, all.pages, (size_t)all.count * sizeof(void *));
    if (!sorted)
        return NULL;
    groups->count = group_pages(sorted, all.count, at);
    return groups;
}

/* Pages that are not flagged are levels where `group_pages` has left them out. */
static bool is_level_page(gp_reading *reading, const gp_stored_page *page) {
    const struct gp_page_groups *groups = reading->survey.plain;
    const group *own = &groups->at[reading->wanted], *next = own + 1;
    bool before_next = next == groups->at + groups->count || page->number < next->pages[0]->number;
    return page->format->reduced || (own->pages[0]->format->tiled && before_next);
}

bool gp_plain_pages(gp_reading *reading, gp_series *series, gp_error *error) {
    if (!reading->survey.plain)
        reading->survey.plain = survey_pages(reading);
    if (!reading->survey.plain)
        return gp_fail_memory(error);
    const group *groups = reading->survey.plain->at;
    series->count = reading->survey.plain->count;
    series->series_names = NULL;
    series->is_level = is_level_page;
    if (series->count > 1) {
        const gp_stored_page *first = groups[0].pages[0], *odd = groups[1].pages[0];
        reading->found.hint = gp_region_printf(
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

enum { FINEST_SCREEN_DPI = 96 };

/* The usual number of dots per inch that a resolution in centimetres comes from, or 0. Programs
 * convert it exactly or to a whole number, and some only change the unit. */
static int usual_dots_per_inch(double per_centimetre) {
    static const int usual[] = {72, 96, 120, 144, 150, 200, 300, 600};
    for (size_t i = 0; i < sizeof usual / sizeof *usual; i++) {
        double exact = usual[i] / 2.54;
        if (fabs(per_centimetre - exact) < 0.002 * exact || per_centimetre == floor(exact) ||
            per_centimetre == round(exact) ||
            (usual[i] <= FINEST_SCREEN_DPI && per_centimetre == usual[i]))
            return usual[i];
    }
    return 0;
}

bool gp_plain_resolution(gp_reading *reading, const gp_ifd *ifd, double x_um, double y_um,
                         gp_calibration *calibration, gp_error *error) {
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
    if (x_um == tag_units_um[RESUNIT_CENTIMETER] && across == down)
        reading->found.dots_per_inch = usual_dots_per_inch(across);
    if (reading->found.dots_per_inch && reading->found.dots_per_inch <= FINEST_SCREEN_DPI)
        across = down = 0;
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
    return gp_plain_resolution(reading, &ifd, 0, 0, &series->calibration, error);
}

const gp_dialect gp_dialect_plain = {"TIFF", recognises, read_plain};
