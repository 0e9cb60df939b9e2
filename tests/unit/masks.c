#include "tests/unit/masks.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

int mask_cases(int count, int brief) {
    return getenv("GPIPE_BRIEF") ? GP_MIN(count, brief) : count;
}

gp_shape mask_shape(int which) {
    static const int32_t sizes[MASK_SHAPES][GP_AXES] = {
        {1, 1, 1, 1, 1},  {1, 10, 1, 11, 33}, {1, 1, 1, 33, 64},  {1, 2, 1, 1, 9},
        {1, 3, 1, 67, 1}, {2, 2, 2, 9, 48},   {1, 3, 1, 41, 131}, {1, 1, 1, 7, 1100},
    };
    const int32_t *size = sizes[which];
    return TEST_SHAPE(size[0], size[1], size[2], size[3], size[4]);
}

const char *mask_per_name(bool volume) {
    return volume ? "volume" : "plane";
}

mask_place mask_place_of(const test_image *image, int64_t index) {
    int at[GP_AXES];
    for (int axis = GP_AXES - 1; axis >= 0; axis--) {
        at[axis] = (int)(index % image->image.shape.size[axis]);
        index /= image->image.shape.size[axis];
    }
    return (mask_place){at[GP_T], at[GP_Z], at[GP_C], at[GP_Y], at[GP_X]};
}

int mask_item_of(const test_image *image, int64_t index, bool volume) {
    mask_place p = mask_place_of(image, index);
    return (p.t * image->image.shape.z + (volume ? 0 : p.z)) * image->image.shape.c + p.c;
}

int mask_neighbours(const test_image *image, int64_t index, bool volume, bool diagonal,
                    int64_t *found) {
    gp_shape shape = image->image.shape;
    mask_place p = mask_place_of(image, index);
    int count = 0;
    for (int z = GP_MAX(p.z - volume, 0); z <= GP_MIN(p.z + volume, shape.z - 1); z++)
        for (int y = GP_MAX(p.y - 1, 0); y <= GP_MIN(p.y + 1, shape.y - 1); y++)
            for (int x = GP_MAX(p.x - 1, 0); x <= GP_MIN(p.x + 1, shape.x - 1); x++) {
                int steps = (z != p.z) + (y != p.y) + (x != p.x);
                if (steps == 1 || (steps > 1 && diagonal))
                    found[count++] = test_index(image, p.t, z, p.c, y, x);
            }
    return count;
}

test_image mask_components(const test_image *mask, bool volume, bool diagonal) {
    test_image labels = test_image_new(mask->image.shape, GP_U32);
    int64_t samples = test_image_samples(mask), around[26];
    int64_t *stack = test_alloc((size_t)samples * sizeof *stack);
    uint32_t *counts = test_alloc((size_t)gp_shape_planes(mask->image.shape) * sizeof *counts);
    uint32_t *label = labels.data;
    for (int64_t first = 0; first < samples; first++) {
        if (label[first] || test_get(mask, first) == 0)
            continue;
        label[first] = ++counts[mask_item_of(mask, first, volume)];
        stack[0] = first;
        for (int64_t height = 1; height;)
            for (int k = mask_neighbours(mask, stack[--height], volume, diagonal, around); k--;)
                if (!label[around[k]] && test_get(mask, around[k]) != 0) {
                    label[around[k]] = label[first];
                    stack[height++] = around[k];
                }
    }
    return labels;
}

/* Every second ring, each cut at its top left and joined there to the next. */
static bool on_spiral(gp_shape shape, int y, int x) {
    int ring = GP_MIN(GP_MIN(x, shape.x - 1 - x), GP_MIN(y, shape.y - 1 - y));
    return (ring % 2 == 0) != (x == ring && y == ring + 1);
}

/* A random depth-first walk over the pixels whose coordinates are all even. */
static void carve_maze(test_image *maze, int64_t start, int64_t *stack) {
    uint8_t *open = maze->data;
    open[start] = 1;
    stack[0] = start;
    for (int64_t height = 1; height;) {
        int64_t here = stack[height - 1], doors[26], beyond[26], door = -1;
        int count = mask_neighbours(maze, here, true, false, doors), choices = 0;
        for (int k = 0; k < count; k++)
            for (int j = mask_neighbours(maze, doors[k], true, false, beyond); j--;)
                if (beyond[j] == 2 * doors[k] - here && !open[beyond[j]] &&
                    test_random() % ++choices == 0)
                    door = doors[k];
        if (door < 0) {
            height--;
            continue;
        }
        open[door] = open[2 * door - here] = 1;
        stack[height++] = 2 * door - here;
    }
}

static test_image make_maze(gp_shape shape) {
    test_image maze = test_image_new(shape, GP_U8);
    int64_t *stack = test_alloc((size_t)test_image_samples(&maze) * sizeof *stack);
    for (int t = 0; t < shape.t; t++)
        for (int c = 0; c < shape.c; c++)
            carve_maze(&maze, test_index(&maze, t, 0, c, 0, 0), stack);
    return maze;
}

static bool is_set(const test_image *guide, int64_t index, mask_pattern pattern) {
    mask_place p = mask_place_of(guide, index);
    switch (pattern) {
    case MASK_CHECKERBOARD:
        return (p.x + p.y + p.z) % 2 == 0;
    case MASK_SPIRAL:
        return on_spiral(guide->image.shape, p.y, p.x);
    case MASK_MAZE:
        return test_get(guide, index) != 0;
    case MASK_DUST:
        return test_random() % 100 < 12;
    case MASK_NOISE:
        return test_random() % 100 < 50;
    case MASK_SPONGE:
        return test_random() % 100 < 75;
    case MASK_BLOBS:
        return test_get(guide, index) > 100;
    default:
        return pattern == MASK_FULL;
    }
}

test_image mask_make(gp_shape shape, gp_dtype dtype, mask_pattern pattern) {
    static const double values[][4] = {
        [GP_U8] = {1, 127, 128, 255},
        [GP_U16] = {1, 256, 32768, 65535},
        [GP_F32] = {1e-40, -3, NAN, INFINITY},
        [GP_U32] = {1, 256, 65536, 1 << 24},
    };
    test_image mask = test_image_new(shape, dtype);
    test_image guide = pattern == MASK_MAZE    ? make_maze(shape)
                       : pattern == MASK_BLOBS ? test_image_cells(shape, GP_U8)
                                               : mask;
    for (int64_t i = 0; i < test_image_samples(&mask); i++) {
        double zero = dtype == GP_F32 && i % 2 ? -0.0 : 0.0;
        test_set(&mask, i, is_set(&guide, i, pattern) ? values[dtype][test_random() % 4] : zero);
    }
    if (dtype == GP_U32)
        mask.image.kind = GP_KIND_LABELS;
    return mask;
}

test_image mask_make_all(gp_shape shape, gp_dtype dtype) {
    gp_shape longer = shape;
    longer.t *= MASK_PATTERNS;
    test_image all = test_image_new(longer, dtype);
    for (int pattern = 0; pattern < MASK_PATTERNS; pattern++) {
        test_image one = mask_make(shape, dtype, pattern);
        size_t bytes = (size_t)test_image_samples(&one) * gp_dtype_bytes(dtype);
        memcpy((char *)all.data + pattern * bytes, one.data, bytes);
        all.image.kind = one.image.kind;
    }
    return all;
}

void mask_assert_divisible(const char *node, const test_image *inputs, int input_count,
                           const test_image *want) {
    const char *graph = test_printf("nodes:\n  out: %s\n", node);
    for (int i = 0; i < input_count; i++) {
        const gp_image *image = &inputs[i].image;
        const char *kind = image->kind != GP_KIND_LABELS
                               ? ""
                               : test_printf(", kind: labels, per: %s",
                                             mask_per_name(image->per == GP_PER_VOLUME));
        test_write(test_printf("%c.tif", 'a' + i), &inputs[i]);
        graph = test_printf("%s  %c: {op: load, path: %c.tif%s}\n", graph, 'a' + i, 'a' + i, kind);
    }
    graph = test_printf("%s  saved: {op: save, in: out, path: out.tif}\n", graph);
    for (int threads = 1; threads <= 7; threads += 3) {
        int status = test_run(graph, test_printf("--threads %d", threads));
        ck_assert_msg(status == 0, "%s", test_messages());
        test_image got = test_read("out.tif");
        test_assert_close(&got, want, 0, test_printf("%s on %d threads", node, threads));
    }
}
