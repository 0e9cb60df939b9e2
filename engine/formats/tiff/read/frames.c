#include "engine/formats/tiff/read/frames.h"

#include <stdlib.h>

static int64_t pages_in(const gp_series *series, int first_dimension, int end_dimension) {
    int64_t pages = 1;
    for (int i = first_dimension; i < end_dimension; i++)
        pages = gp_page_product(pages, series->dimensions[i].size);
    return pages;
}

bool gp_frames_count(const gp_series *series, gp_axis axis, gp_frame_count *count,
                     gp_error *error) {
    int at = 0;
    while (at < series->dimension_count && series->dimensions[at].axis != axis)
        at++;
    *count = (gp_frame_count){.dimension = at};
    if (at == series->dimension_count || !series->pages)
        return true;
    count->planned = series->dimensions[at].size;
    int64_t stride = pages_in(series, at + 1, series->dimension_count);
    int64_t needed = gp_page_product(pages_in(series, 0, at), stride);
    int32_t begun = GP_MIN(count->planned, series->page_count);
    int32_t *found = calloc((size_t)begun + 1, sizeof *found); /* pages of each frame */
    if (!found)
        return gp_fail_memory(error);
    for (int i = 0; i < series->page_count; i++)
        found[i / stride % count->planned] += series->pages[i] != NULL;
    while (found[count->whole] == needed)
        count->whole++;
    free(found);
    return true;
}

bool gp_frames_keep(gp_series *series, gp_frame_count count, gp_region *region, gp_error *error) {
    const gp_stored_page **kept =
        gp_region_array(region, (size_t)series->page_count, sizeof(void *));
    if (!kept)
        return gp_fail_memory(error);
    int64_t stride = pages_in(series, count.dimension + 1, series->dimension_count);
    int kept_count = 0;
    for (int i = 0; i < series->page_count; i++)
        if (i / stride % count.planned < count.whole)
            kept[kept_count++] = series->pages[i];
    series->pages = kept;
    series->page_count = kept_count;
    series->dimensions[count.dimension].size = count.whole;
    return true;
}
