#include "engine/formats/pyramid/pyramid.h"
#include "tests/support/harness.h"

#include <math.h>
#include <string.h>

enum { MOST_PATCHES = 4096 };

/* Puts the chunks of each level together again. */
typedef struct {
    gp_levels levels;
    int together;
    test_image made[GP_MOST_PYRAMID_LEVELS];
    _Atomic int64_t samples, misplaced;
} collector;

static gp_patch patch_of(const test_image *image, int plane, int y, int x, int height, int width) {
    gp_shape shape = image->image.shape;
    size_t bytes = gp_dtype_bytes(image->image.dtype);
    int t = plane / shape.c / shape.z, z = plane / shape.c % shape.z, c = plane % shape.c;
    char *first = (char *)image->data + (size_t)test_index(image, t, z, c, y, x) * bytes;
    height = GP_MIN(height, shape.y - y);
    width = GP_MIN(width, shape.x - x);
    return (gp_patch){t, z, c, y, x, height, width, first, (size_t)shape.x * bytes};
}

static bool collect(void *context, int level, const gp_patch *planes, gp_error *error) {
    (void)error;
    collector *all = context;
    gp_shape shape = all->levels.shapes[level];
    gp_plane_size chunk = gp_level_chunk(&all->levels, level);
    for (const gp_patch *p = planes; p < planes + all->together; p++) {
        gp_patch to = patch_of(&all->made[level], (p->t * shape.z + p->z) * shape.c + p->c, p->y,
                               p->x, chunk.height, chunk.width);
        all->misplaced += p->y % chunk.height || p->x % chunk.width || p->height != to.height ||
                          p->width != to.width || p->c % all->together != p - planes;
        gp_patch_copy(&to, p, all->made[level].image.dtype);
        all->samples += (int64_t)p->height * p->width;
    }
    return true;
}

static gp_pyramid *start(collector *all, const test_image *image) {
    for (int level = 0; level < all->levels.count; level++)
        all->made[level] = test_image_new(all->levels.shapes[level], image->image.dtype);
    gp_pyramid *pyramid = gp_pyramid_create(
        &(gp_pyramid_job){&all->levels, image->image.dtype, all->together, collect, all});
    ck_assert_ptr_nonnull(pyramid);
    return pyramid;
}

typedef struct {
    gp_pyramid *pyramid;
    gp_pool *pool;
    int together, count;
    gp_patch calls[MOST_PATCHES][GP_MOST_CHANNELS_TOGETHER];
} feeder;

static bool feed(void *context, int64_t call, gp_error *error) {
    feeder *f = context;
    return gp_pyramid_write(f->pyramid, f->calls[call], f->together, f->pool, error);
}

/* In tiles of `units` by `units`, shuffled, from four threads. */
static void build(collector *all, const test_image *image, int units) {
    gp_error error;
    feeder *f = test_alloc(sizeof *f);
    f->pyramid = start(all, image);
    f->pool = gp_pool_create(4, &error);
    f->together = all->together;
    gp_shape shape = image->image.shape, unit = gp_pyramid_unit(f->pyramid);
    for (int plane = 0; plane < gp_shape_planes(shape); plane += unit.c)
        for (int y = 0; y < shape.y; y += units * unit.y)
            for (int x = 0; x < shape.x; x += units * unit.x) {
                int other = (int)(test_random() % (unsigned)++f->count);
                memmove(f->calls[f->count - 1], f->calls[other], sizeof *f->calls);
                for (int c = 0; c < unit.c; c++)
                    f->calls[other][unit.c - 1 - c] =
                        patch_of(image, plane + c, y, x, units * unit.y, units * unit.x);
            }
    ck_assert(gp_pool_spawn(f->pool, f->count, feed, f, &error));
    ck_assert(gp_pyramid_finish(f->pyramid, &error));
    gp_pyramid_destroy(f->pyramid);
    gp_pool_destroy(f->pool);
    int64_t samples = 0;
    for (int level = 0; level < all->levels.count; level++)
        samples += test_image_samples(&all->made[level]);
    ck_assert(all->samples == samples && !all->misplaced);
    test_assert_close(&all->made[0], image, 0, "level 0");
}

static test_image halved(const test_image *from, gp_shape shape, bool takes_means) {
    test_image to = test_image_new(shape, from->image.dtype);
    int height = from->image.shape.y, width = from->image.shape.x;
    for (int64_t i = 0; i < test_image_samples(&to); i++) {
        int64_t x = i % shape.x, y = i / shape.x % shape.y, plane = i / shape.x / shape.y;
        double sum = 0;
        for (int corner = 0; corner < 4; corner++) {
            int64_t row = GP_MIN(2 * y + takes_means * (corner / 2), height - 1);
            int64_t column = GP_MIN(2 * x + takes_means * (corner % 2), width - 1);
            sum += test_get(from, (plane * height + row) * width + column);
        }
        test_set(&to, i, to.image.dtype == GP_F32 ? sum / 4 : nearbyint(sum / 4));
    }
    return to;
}

static void check_halving(const test_image *image, int chunk, int together, int units) {
    collector all = {
        gp_levels_of(&image->image, &(gp_write_options){.chunk = chunk, .pyramid = true}),
        together};
    build(&all, image, units);
    for (int level = 0; level < all.levels.count; level++) {
        gp_shape shape = all.levels.shapes[level];
        ck_assert((GP_MAX(shape.y, shape.x) <= chunk) == (level + 1 == all.levels.count));
        if (!level)
            continue;
        test_image want = halved(&all.made[level - 1], shape, image->image.kind == GP_KIND_IMAGE);
        test_assert_close(&all.made[level], &want, image->image.dtype == GP_F32 ? 1e-4 : 0,
                          test_printf("chunk %d, level %d", chunk, level));
    }
}

START_TEST(levels_are_the_same_from_planes_and_from_tiles) {
    static const gp_dtype dtypes[] = {GP_U8, GP_U16, GP_I16, GP_U32, GP_F32};
    static const int sizes[][3] = {{1, 1, 4}, {1, 77, 3}, {9, 5, 1}, {41, 53, 7}, {75, 301, 80}};
    for (int i = 0; i < TEST_COUNT(sizes); i++) {
        test_image image =
            test_image_noise(TEST_SHAPE(2, 1, 3, sizes[i][0], sizes[i][1]), dtypes[_i]);
        check_halving(&image, sizes[i][2], 1, 1000);
        check_halving(&image, sizes[i][2], 3, 1);
        image.image.kind = GP_KIND_LABELS;
        check_halving(&image, sizes[i][2], 1, 3);
    }
}
END_TEST

START_TEST(means_of_floats_do_not_overflow_and_keep_nan) {
    test_image image = test_image_new(TEST_SHAPE(1, 1, 1, 2, 4), GP_F32);
    const float samples[] = {3e38F, 3e38F, 1, NAN, 3e38F, 3e38F, 1, 1};
    memcpy(image.data, samples, sizeof samples);
    collector all = {gp_levels_of(&image.image, &(gp_write_options){.chunk = 2, .pyramid = true}),
                     1};
    build(&all, &image, 1);
    ck_assert(test_get(&all.made[1], 0) == 3e38F && isnan(test_get(&all.made[1], 1)));
}
END_TEST

/* As other programs make them: rounded down, by four, along Z too, and by no whole factor. */
START_TEST(labels_follow_any_levels) {
    test_image image = test_image_noise(TEST_SHAPE(1, 5, 1, 41, 90), GP_U32);
    collector all = {
        {{image.image.shape, TEST_SHAPE(1, 2, 1, 20, 23), TEST_SHAPE(1, 2, 1, 15, 23)}, 3, {7, 10}},
        1};
    build(&all, &image, 2);
    for (int64_t i = 0; i < test_image_samples(&all.made[2]); i++) {
        int x = (int)(i % 23), y = (int)(i / 23 % 15), z = (int)(i / 23 / 15);
        int64_t source = test_index(&image, 0, 2 * z, 0, 2 * (y * 20 / 15), 4 * x);
        if (test_get(&all.made[2], i) != test_get(&image, source))
            ck_abort_msg("z %d, y %d, x %d", z, y, x);
    }
}
END_TEST

START_TEST(patches_that_split_a_chunk_or_never_come_are_refused) {
    test_image image = test_image_noise(TEST_SHAPE(1, 1, 1, 16, 16), GP_U8);
    collector all = {gp_levels_of(&image.image, &(gp_write_options){.chunk = 8, .pyramid = true}),
                     1};
    gp_pyramid *pyramid = start(&all, &image);
    gp_patch split = patch_of(&image, 0, 0, 4, 8, 8), half = patch_of(&image, 0, 0, 0, 8, 16);
    gp_error error;
    ck_assert(!gp_pyramid_write(pyramid, &split, 1, NULL, &error));
    ck_assert(gp_pyramid_write(pyramid, &half, 1, NULL, &error));
    ck_assert(!gp_pyramid_finish(pyramid, &error));
    gp_pyramid_destroy(pyramid);
}
END_TEST

TEST_SUITE(pyramid, TEST_HOST) {
    tcase_add_loop_test(tests, levels_are_the_same_from_planes_and_from_tiles, 0, 5);
    tcase_add_test(tests, means_of_floats_do_not_overflow_and_keep_nan);
    tcase_add_test(tests, labels_follow_any_levels);
    tcase_add_test(tests, patches_that_split_a_chunk_or_never_come_are_refused);
}
