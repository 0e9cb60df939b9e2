#include "engine/formats/tiff/read/order.h"

#include <stdlib.h>

static gp_stack_member member_of(const gp_series *series) {
    return (gp_stack_member){.path = series->pages[0]->file->path,
                             .form = gp_page_form_of(series->pages[0]->format),
                             .page_count = series->page_count,
                             .dimensions = series->dimensions,
                             .dimension_count = series->dimension_count,
                             .sample_axis = series->sample_axis,
                             .rgb = series->rgb,
                             .rgba = series->rgba,
                             .calibration = series->calibration,
                             .names = series->names,
                             .colors = series->colors,
                             .name_count = series->name_count,
                             .color_count = series->color_count,
                             .names_are_titles = series->names_are_titles};
}

static int64_t count_pages(const gp_stack_order *stack) {
    return (int64_t)stack->sizes[GP_T] * stack->sizes[GP_Z] * stack->sizes[GP_C];
}

static bool list_pages(gp_page_order *order, const gp_series *members, gp_region *region,
                       gp_error *error) {
    const gp_stack_order *stack = &order->stack;
    const gp_stored_page **next = order->pages =
        gp_region_array(region, (size_t)count_pages(stack), sizeof(void *));
    if (!next)
        return gp_fail_memory(error);
    for (int32_t t = 0; t < stack->sizes[GP_T]; t++)
        for (int32_t z = 0; z < stack->sizes[GP_Z]; z++)
            for (int32_t c = 0; c < stack->sizes[GP_C]; c++) {
                gp_page_place place = gp_order_locate(stack, (int32_t[]){t, z, c});
                *next++ = members[place.member].pages[place.page];
            }
    for (const gp_series *member = members; member < members + stack->count; member++) {
        if (!member->turned)
            continue;
        order->column_axis =
            member->column_axis == GP_UNLABELLED ? stack->along : member->column_axis;
        order->columns =
            (int32_t)((const gp_turned_page *)member->pages[0])->rows[0]->format->width;
    }
    return true;
}

bool gp_page_order_make(const gp_series *members, int count, const gp_series_request *request,
                        gp_page_order *order, gp_image *image, gp_error *error) {
    gp_stack_member *plain = malloc((size_t)count * sizeof *plain);
    if (!plain)
        return gp_fail_memory(error);
    for (int i = 0; i < count; i++)
        plain[i] = member_of(&members[i]);
    bool ok = gp_order_make(&order->stack, plain, count, request->renames, request->options,
                            request->region, request->log, error) &&
              gp_order_describe(&order->stack, image, request->options, request->region,
                                request->log, error) &&
              list_pages(order, members, request->region, error);
    order->stack.members = NULL;
    free(plain);
    return ok;
}

gp_shape gp_page_order_chunk(const gp_page_order *order, gp_shape shape) {
    gp_shape chunk = {.size = {1, 1, 1, 1, 1}};
    for (int64_t i = 0, count = count_pages(&order->stack); i < count; i++) {
        const gp_stored_page *page = order->pages[i];
        const gp_page_format *format = page->format;
        if (i > 0 && format == order->pages[i - 1]->format &&
            page->flat == order->pages[i - 1]->flat)
            continue;
        if (gp_decoder_interleaves(format))
            chunk.size[order->stack.sample_axis] = order->stack.samples;
        chunk.y = GP_MAX(chunk.y, page->flat ? 1 : (int32_t)format->chunk_height);
        chunk.x = GP_MAX(chunk.x, (int32_t)format->chunk_width);
    }
    if (order->columns)
        chunk.size[order->column_axis] *= order->columns;
    for (int axis = 0; axis < GP_AXES; axis++)
        chunk.size[axis] = GP_MIN(chunk.size[axis], shape.size[axis]);
    return chunk;
}

size_t gp_page_order_find(const gp_page_order *order, const gp_patch *patch, gp_dtype dtype,
                          gp_want *wants) {
    if (patch->height <= 0 || patch->width <= 0)
        return 0;
    int32_t at[GP_PAGE_AXES];
    uint32_t sample = (uint32_t)gp_order_page_of(&order->stack, patch, at);
    const int32_t *sizes = order->stack.sizes;
    int64_t index = ((int64_t)at[GP_T] * sizes[GP_Z] + at[GP_Z]) * sizes[GP_C] + at[GP_C];
    const gp_stored_page *page = order->pages[index];
    gp_page_box box = {(uint32_t)patch->y, (uint32_t)patch->x, (uint32_t)patch->height,
                       (uint32_t)patch->width};
    if (!page->format->turned) {
        if (wants)
            *wants = (gp_want){page, sample, box, patch->data, patch->pitch_bytes};
        return 1;
    }
    const gp_turned_page *turned = (const gp_turned_page *)page;
    gp_page_box column = {
        .top = box.left, .left = turned->column, .rows = box.columns, .columns = 1};
    for (size_t y = 0; wants && y < box.rows; y++)
        wants[y] =
            (gp_want){turned->rows[(box.top + y) * (size_t)turned->row_step], sample, column,
                      (uint8_t *)patch->data + y * patch->pitch_bytes, gp_dtype_bytes(dtype)};
    return box.rows;
}
