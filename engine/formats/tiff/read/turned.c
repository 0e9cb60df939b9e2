/* Makes pictures of an array that was stored with an axis after X. Each stored page then holds one
 * row of several pictures: its rows are X, and each of its columns belongs to another picture. */
#include "engine/formats/tiff/read/dialect.h"

#include <string.h>

/* Takes the dimension along Y out of the series. Returns its size, and sets its stride in pages. */
static int32_t remove_rows(gp_series *series, int32_t *stride) {
    *stride = 1;
    for (int i = series->dimension_count - 1; i >= 0; i--) {
        gp_dimension found = series->dimensions[i];
        if (found.axis == GP_Y) {
            memmove(&series->dimensions[i], &series->dimensions[i + 1],
                    (size_t)(--series->dimension_count - i) * sizeof found);
            return found.size;
        }
        *stride *= found.size;
    }
    return 1;
}

bool gp_series_turn(gp_reading *reading, gp_series *series, gp_error *error) {
    const gp_stored_page *const *stored = series->pages;
    int32_t stride, height = remove_rows(series, &stride);
    uint32_t columns = stored[0]->format->width;
    gp_series_add(series, series->column_axis, columns);
    if (!gp_series_reserve(reading, series, gp_page_product(series->page_count / height, columns),
                           error))
        return false;
    gp_page_format *format = gp_region_copy(reading->region, stored[0]->format, sizeof *format);
    gp_turned_page *pages = GP_NEW(reading->region, gp_turned_page, series->page_count);
    if (!format || !pages)
        return gp_fail_memory(error);
    format->width = format->chunk_width = format->height;
    format->height = (uint32_t)height;
    format->chunk_height = 1;
    format->turned = true;
    for (int i = 0; i < series->page_count; i++) {
        int group = i / (int)columns;
        const gp_stored_page *const *rows =
            stored + (size_t)(group / stride) * stride * height + group % stride;
        pages[i] =
            (gp_turned_page){{.file = rows[0]->file, .format = format, .number = rows[0]->number},
                             rows,
                             stride,
                             (uint32_t)i % columns};
        series->pages[i] = &pages[i].page;
    }
    return true;
}
