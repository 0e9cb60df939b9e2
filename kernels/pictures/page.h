/* What the operations that draw 8-bit RGB share. Each colour of a page is an item of its own, but
 * the three need the same work, so those that are in one launch are drawn together. Every input
 * must have an entry for each of its channels, and so be the same for all three. */
#ifndef GP_KERNELS_PAGE_H
#define GP_KERNELS_PAGE_H

#include "kernels/common/op.h"
#include "kernels/stacks/typed.h"

enum { GP_PAGE_COLORS = 3, GP_PAGE_THREADS = 256, GP_PAGE_SAMPLES = 8 /* for each thread */ };

typedef struct {
    int items[GP_PAGE_COLORS]; /* red, green and blue; -1 for one that the launch does not make */
    int present;               /* how many it makes */
    int rank;                  /* how many of those come before the item that was asked about */
} gp_page;

GP_INLINE bool gp_item_is_before(gp_item a, gp_item b) {
    return a.t != b.t ? a.t < b.t : a.c != b.c ? a.c < b.c : a.z < b.z;
}

/* -1 if the launch does not have it. */
GP_INLINE int gp_item_find(const gp_items *items, gp_item wanted) {
    int low = 0, high = *items->count - 1;
    while (low < high) {
        int middle = low + (high - low) / 2;
        if (gp_item_is_before(items->at[middle], wanted))
            low = middle + 1;
        else
            high = middle;
    }
    gp_item found = items->at[low];
    return found.t == wanted.t && found.c == wanted.c && found.z == wanted.z ? low : -1;
}

GP_INLINE gp_page gp_page_of(const gp_items *items, int item) {
    gp_page page = {{0, 0, 0}, 0, 0};
    gp_item wanted = items->at[item];
    int own = wanted.c;
    for (int c = 0; c < GP_PAGE_COLORS; c++) {
        wanted.c = c;
        page.items[c] = c == own ? item : gp_item_find(items, wanted);
        page.present += page.items[c] >= 0;
        page.rank += page.items[c] >= 0 && c < own;
    }
    return page;
}

/* Red, green or blue of 0xRRGGBB. */
GP_INLINE uint8_t gp_color_part(uint32_t color, int c) {
    return (uint8_t)(color >> (16 - 8 * c));
}

/* `dtype` is the view's. As a constant it saves most of the work, which counts on the GPU. */
GP_INLINE void *gp_channel_row(const gp_view *view, gp_dtype dtype, int item, int channel, int y) {
    return (char *)gp_view_reached(view, item, channel) +
           (int64_t)y * view->pitch * (int64_t)gp_dtype_bytes(dtype);
}

/* Calls an inlined function with `dtype` as a constant. */
#define GP_FOR_IMAGE_TYPE(dtype, function, ...)                                                    \
    ((dtype) == GP_U8    ? function(GP_U8, __VA_ARGS__)                                            \
     : (dtype) == GP_U16 ? function(GP_U16, __VA_ARGS__)                                           \
                         : function(GP_F32, __VA_ARGS__))
#define GP_FOR_TYPE(dtype, function, ...)                                                          \
    ((dtype) == GP_U32 ? function(GP_U32, __VA_ARGS__)                                             \
                       : GP_FOR_IMAGE_TYPE(dtype, function, __VA_ARGS__))

/* Draws row `y` of an item's page into `out`, a row for each colour. */
typedef void gp_page_row_fn(const void *kernel_args, int item, int y, uint8_t *const *out);

/* Calls `draw` for every row of every page. The operation needs gp_page_scratch_bytes. */
void gp_page_draw(const gp_call *call, gp_cpu *cpu, gp_page_row_fn *draw, const void *kernel_args);
size_t gp_page_scratch_bytes(const gp_call *call, int rows);

/* Enqueues a kernel that calls gp_page_draw_block. */
void gp_page_dispatch(const gp_call *call, gp_gpu *gpu, const char *module, const char *kernel,
                      const void *kernel_args);

#endif
