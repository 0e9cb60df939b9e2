/* The pages of one or more series, by their places along T, Z and C. */
#ifndef GP_FORMATS_TIFF_READ_ORDER_H
#define GP_FORMATS_TIFF_READ_ORDER_H

#include "engine/formats/tiff/read/decoder.h"
#include "engine/formats/tiff/read/series.h"

typedef struct {
    const gp_stored_page **pages; /* by T, Z, C */
    gp_stack_order stack;         /* without its members */
    gp_axis column_axis;          /* what the stored columns run along, if the pages are turned */
    int32_t columns;              /* how many there are; else 0 */
} gp_page_order;

/* Joins `members`, and fills in all of `image` but its type and kind. It may leave out the last. */
bool gp_page_order_make(const gp_series *members, int count, const gp_series_request *request,
                        gp_page_order *order, gp_image *image, gp_error *error);

/* The smallest box that can be read without reading more. */
gp_shape gp_page_order_chunk(const gp_page_order *order, gp_shape shape);

/* Says where a patch is stored, in one want or, on a turned page, in one for each row. Returns how
 * many there are, and only counts them if `wants` is NULL. */
size_t gp_page_order_find(const gp_page_order *order, const gp_patch *patch, gp_dtype dtype,
                          gp_want *wants);

#endif
