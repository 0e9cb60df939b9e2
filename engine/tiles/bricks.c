#include "engine/tiles/bricks.h"

enum { WORD_BITS = 64, MOST_SIDE = 32768 };

gp_bricks gp_bricks_of(gp_shape shape, int32_t side) {
    int32_t area = side * side, height = GP_MIN(side, shape.y);
    int32_t width = GP_MIN(GP_ROUND_UP(area / height, WORD_BITS), MOST_SIDE);
    if (width >= shape.x) {
        width = shape.x;
        height = GP_MIN(GP_MIN(GP_MAX(side / width, 1) * side, MOST_SIDE), shape.y);
    }
    return (gp_bricks){shape, height, width, (shape.y - 1) / height + 1, (shape.x - 1) / width + 1};
}

int64_t gp_bricks_count(const gp_bricks *bricks) {
    return gp_shape_planes(bricks->shape) * gp_bricks_in_plane(bricks);
}

int64_t gp_brick_at(const gp_bricks *bricks, gp_item plane, int32_t y, int32_t x) {
    int64_t number = ((int64_t)plane.t * bricks->shape.c + plane.c) * bricks->shape.z + plane.z;
    return (number * bricks->down + y / bricks->height) * bricks->across + x / bricks->width;
}

gp_item gp_brick_plane(const gp_bricks *bricks, int64_t brick) {
    int64_t plane = brick / gp_bricks_in_plane(bricks), volume = plane / bricks->shape.z;
    return (gp_item){.t = (int32_t)(volume / bricks->shape.c),
                     .z = (int32_t)(plane % bricks->shape.z),
                     .c = (int32_t)(volume % bricks->shape.c)};
}

static gp_box box_at(const gp_bricks *bricks, int32_t z, int64_t row, int64_t column) {
    int32_t y = (int32_t)row * bricks->height, x = (int32_t)column * bricks->width;
    return (gp_box){{{z, y, x}},
                    {{z + 1, y + GP_MIN(bricks->height, bricks->shape.y - y),
                      x + GP_MIN(bricks->width, bricks->shape.x - x)}}};
}

gp_box gp_brick_box(const gp_bricks *bricks, int64_t brick) {
    return box_at(bricks, gp_brick_plane(bricks, brick).z, brick / bricks->across % bricks->down,
                  brick % bricks->across);
}

static int64_t columns_meeting(const gp_bricks *bricks, gp_box box) {
    return (box.end.x - 1) / bricks->width - box.start.x / bricks->width + 1;
}

int64_t gp_bricks_meeting(const gp_bricks *bricks, gp_box box) {
    return ((box.end.y - 1) / bricks->height - box.start.y / bricks->height + 1) *
           columns_meeting(bricks, box);
}

gp_box gp_bricks_part(const gp_bricks *bricks, gp_box box, int64_t nth) {
    int64_t columns = columns_meeting(bricks, box);
    return gp_box_common(box,
                         box_at(bricks, box.start.z, box.start.y / bricks->height + nth / columns,
                                box.start.x / bricks->width + nth % columns));
}

gp_box gp_box_of_patch(const gp_patch *patch) {
    return (gp_box){{{patch->z, patch->y, patch->x}},
                    {{patch->z + 1, patch->y + patch->height, patch->x + patch->width}}};
}

gp_patch gp_patch_within(const gp_patch *patch, gp_box box, gp_dtype dtype) {
    gp_patch part = *patch;
    box = gp_box_common(box, gp_box_of_patch(patch));
    part.y = box.start.y;
    part.x = box.start.x;
    part.height = gp_box_side(box, GP_ALONG_Y);
    part.width = gp_box_side(box, GP_ALONG_X);
    part.data = (char *)patch->data + (size_t)(part.y - patch->y) * patch->pitch_bytes +
                (size_t)(part.x - patch->x) * gp_dtype_bytes(dtype);
    return part;
}

gp_brick_lists gp_brick_lists_open(gp_bricks bricks, gp_spill *spill) {
    uint64_t bytes = (uint64_t)gp_bricks_count(&bricks) * sizeof(gp_brick_list);
    return (gp_brick_lists){bricks, spill, gp_spill_claim_near(spill, bytes)};
}

static uint64_t entry_at(const gp_brick_lists *lists, int64_t brick) {
    return lists->index_at + (uint64_t)brick * sizeof(gp_brick_list);
}

bool gp_brick_lists_find(const gp_brick_lists *lists, int64_t first, int64_t count,
                         gp_brick_list *found, gp_error *error) {
    return gp_spill_read(lists->spill, entry_at(lists, first), found, (size_t)count * sizeof *found,
                         error);
}

bool gp_brick_list_put(const gp_brick_lists *lists, int64_t brick, const gp_text *bytes,
                       gp_error *error) {
    gp_brick_list list;
    if (bytes->failed)
        return gp_fail_memory(error);
    if (!gp_brick_lists_find(lists, brick, 1, &list, error))
        return false;
    if (!list.bytes && !bytes->length)
        return true;
    bool ok = bytes->length > list.bytes
                  ? gp_spill_add(lists->spill, bytes->data, bytes->length, &list.at, error)
                  : gp_spill_write(lists->spill, list.at, bytes->data, bytes->length, error);
    list.bytes = bytes->length;
    return ok && gp_spill_write(lists->spill, entry_at(lists, brick), &list, sizeof list, error);
}

bool gp_brick_list_get(const gp_brick_lists *lists, int64_t brick, gp_text *bytes,
                       gp_error *error) {
    gp_brick_list list;
    bytes->length = 0;
    if (!gp_brick_lists_find(lists, brick, 1, &list, error))
        return false;
    if (!gp_text_reserve(bytes, list.bytes))
        return gp_fail_memory(error);
    bytes->length = list.bytes;
    return gp_spill_read(lists->spill, list.at, bytes->data, list.bytes, error);
}
