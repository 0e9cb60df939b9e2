/* watershed and split. */
#include "tests/unit/masks.h"

#include <math.h>

enum { HEIGHTS, SEEDS, MASK };

typedef struct {
    double level, steps;
} water;

typedef struct {
    const test_image *in;
    bool volume;
    water *at;
} basin;

static bool is_seed(const basin *b, int64_t i) {
    return test_get(&b->in[SEEDS], i) != 0 && test_get(&b->in[MASK], i) != 0;
}

static double height_at(const basin *b, int64_t i) {
    double height = test_get(&b->in[HEIGHTS], i);
    return test_get(&b->in[MASK], i) == 0 || isnan(height) ? INFINITY : height;
}

static bool is_lower(water a, water b) {
    return a.level < b.level || (a.level == b.level && a.steps < b.steps);
}

/* -1 if none is wet. */
static int64_t lowest_neighbour(const basin *b, int64_t i) {
    int64_t around[26], best = -1;
    int count = mask_neighbours(b->in, i, b->volume, false, around);
    for (int k = 0; k < count; k++)
        if (is_lower(b->at[around[k]], best < 0 ? (water){INFINITY, 0} : b->at[best]))
            best = around[k];
    return best;
}

static bool lower_water(basin *b, int64_t i) {
    int64_t source = is_seed(b, i) ? -1 : lowest_neighbour(b, i);
    if (source < 0)
        return false;
    water offered = {b->at[source].level, b->at[source].steps + 1};
    if (offered.level < height_at(b, i))
        offered = (water){height_at(b, i), 0};
    if (!is_lower(offered, b->at[i]))
        return false;
    b->at[i] = offered;
    return true;
}

/* Applies the rule, in no clever order, until nothing changes. */
static void settle(basin *b, int64_t samples) {
    int64_t *queue = test_alloc((size_t)samples * sizeof *queue), around[26], end = samples;
    bool *idle = test_alloc((size_t)samples);
    for (int64_t i = 0; i < samples; i++) {
        b->at[i] = (water){is_seed(b, i) ? height_at(b, i) : INFINITY, 0};
        queue[i] = i;
    }
    for (int64_t next = 0; next < end; next++) {
        int64_t i = queue[next % samples];
        idle[i] = true;
        if (lower_water(b, i))
            for (int k = mask_neighbours(b->in, i, b->volume, false, around); k--;)
                if (idle[around[k]]) {
                    idle[around[k]] = false;
                    queue[end++ % samples] = around[k];
                }
    }
}

static test_image flooded(const test_image *in) {
    int64_t samples = test_image_samples(in);
    basin b = {in, in[SEEDS].image.per == GP_PER_VOLUME, test_alloc(samples * sizeof(water))};
    settle(&b, samples);
    test_image out = test_image_new(in->image.shape, GP_U32);
    uint32_t *labels = out.data;
    int64_t *path = test_alloc((size_t)samples * sizeof *path);
    for (int64_t i = 0; i < samples; i++)
        labels[i] = is_seed(&b, i) ? (uint32_t)test_get(&in[SEEDS], i) : 0;
    for (int64_t i = 0; i < samples; i++) {
        int64_t length = 0, here = i;
        for (; !labels[here] && b.at[here].level < INFINITY; here = lowest_neighbour(&b, here))
            path[length++] = here;
        while (length)
            labels[path[--length]] = labels[here];
    }
    return out;
}

static test_image no_seeds(gp_shape shape, bool volume) {
    test_image seeds = test_image_new(shape, GP_U32);
    seeds.image.kind = GP_KIND_LABELS;
    seeds.image.per = volume && shape.z > 1 ? GP_PER_VOLUME : GP_PER_PLANE;
    return seeds;
}

static test_image scattered_seeds(gp_shape shape, bool volume, uint32_t one_in) {
    test_image seeds = no_seeds(shape, volume);
    for (int64_t i = 0; i < test_image_samples(&seeds); i++)
        if (test_random() % one_in == 0)
            test_set(&seeds, i, 1 + test_random() % 100000);
    return seeds;
}

/* A few levels, so that most heights tie. */
static test_image terraces(gp_shape shape, gp_dtype dtype) {
    static const double odd_floats[] = {-INFINITY, -1e30, -0.0, 0, 0, 1e-40, 2, INFINITY, NAN};
    test_image heights = test_image_new(shape, dtype);
    heights.image.kind = dtype == GP_U32 ? GP_KIND_LABELS : GP_KIND_IMAGE;
    double base = dtype == GP_U32 ? 1 << 30 : 0;
    for (int64_t i = 0; i < test_image_samples(&heights); i++)
        test_set(&heights, i,
                 dtype == GP_F32 ? odd_floats[test_random() % TEST_COUNT(odd_floats)]
                                 : base + test_random() % 3);
    return heights;
}

static const char *const masked_flood = "{op: watershed, in: a, seeds: b, mask: c}";

static test_image assert_flood(const test_image *in, bool masked) {
    const char *node = masked ? masked_flood : "{op: watershed, in: a, seeds: b}";
    test_image got = test_eval(test_printf("out: %s", node), in, 2 + masked), want = flooded(in);
    test_assert_close(&got, &want, 0, node);
    return got;
}

START_TEST(the_flood_follows_its_rule_in_every_mask) {
    test_image mask = mask_make_all(mask_shape(_i / 2), GP_U8);
    gp_shape shape = mask.image.shape;
    test_image in[] = {terraces(shape, (gp_dtype)((_i / 2 + 1) % 4)),
                       scattered_seeds(shape, _i % 2, test_image_samples(&mask) < 2000 ? 4 : 150),
                       mask};
    assert_flood(in, true);
}

START_TEST(rough_ground_floods_without_a_mask) {
    gp_shape shape = _i % 2 ? TEST_SHAPE(1, 18, 2, 19, 35) : TEST_SHAPE(2, 1, 1, 70, 101);
    test_image in[] = {test_image_noise(shape, (gp_dtype)(_i / 2)),
                       scattered_seeds(shape, _i % 2, 1500), mask_make(shape, GP_U8, MASK_FULL)};
    assert_flood(in, false);
}

/* Smooth ground has lakes of all sizes, which lie in chains; as integers it has plateaus too. */
START_TEST(lakes_spill_into_each_other) {
    gp_shape shape = _i % 2 ? TEST_SHAPE(1, 14, 1, 30, 70) : TEST_SHAPE(1, 1, 1, 170, 131);
    test_image noise = test_image_noise(shape, GP_U8);
    test_image ground = test_eval(test_printf("soft: {op: blur, in: a, sigma: {xy: %d, z: %d}}\n"
                                              "out: {op: convert, in: soft, dtype: %s}",
                                              1 + _i / 4, _i % 2, _i / 2 % 2 ? "uint8" : "float32"),
                                  &noise, 1);
    test_image in[] = {ground, scattered_seeds(shape, _i % 2, 60),
                       mask_make(shape, GP_U8, MASK_FULL)};
    assert_flood(in, false);
}

/* Two seeds on flat ground, with thousands of steps between them. */
START_TEST(long_corridors_are_shared) {
    gp_shape shape = _i < 2 ? TEST_SHAPE(1, 1, 1, 101, 101) : TEST_SHAPE(1, 21, 1, 21, 21);
    test_image in[] = {test_image_new(shape, GP_U8), no_seeds(shape, true),
                       mask_make(shape, GP_U8, _i ? MASK_MAZE : MASK_SPIRAL)};
    test_set(&in[SEEDS], 0, 1);
    test_set(&in[SEEDS], test_image_samples(in) / 2, 2);
    test_image got = assert_flood(in, true);
    for (int64_t i = 0; i < test_image_samples(in); i++)
        ck_assert((test_get(&got, i) != 0) == (test_get(&in[MASK], i) != 0));
}

START_TEST(nan_and_infinity_are_walls) {
    static const double heights[] = {1, -INFINITY, 5, NAN, 0, INFINITY, 0, NAN, 0};
    static const double seeds[] = {7, 0, 0, 0, 0, 0, 0, 9, 0}, want[] = {7, 7, 7, 0, 0, 0, 0, 9, 0};
    gp_shape shape = TEST_SHAPE(1, 1, 1, 1, TEST_COUNT(heights));
    test_image in[] = {test_image_new(shape, GP_F32), no_seeds(shape, false)};
    for (int x = 0; x < shape.x; x++) {
        test_set(&in[HEIGHTS], x, heights[x]);
        test_set(&in[SEEDS], x, seeds[x]);
    }
    test_image got = test_eval("out: {op: watershed, in: a, seeds: b}", in, 2);
    for (int x = 0; x < shape.x; x++)
        ck_assert_double_eq(test_get(&got, x), want[x]);
}

static test_image repeated(const test_image *image, gp_shape shape) {
    gp_shape own = image->image.shape;
    test_image out = test_image_new(shape, image->image.dtype);
    out.image.per = image->image.per;
    for (int64_t i = 0; i < test_image_samples(&out); i++) {
        mask_place p = mask_place_of(&out, i);
        test_set(&out, i,
                 test_get(image, test_index(image, p.t % own.t, p.z % own.z, p.c % own.c,
                                            p.y % own.y, p.x % own.x)));
    }
    return out;
}

START_TEST(inputs_are_broadcast) {
    test_image in[] = {test_image_noise(TEST_SHAPE(2, 1, 1, 12, 40), GP_U16),
                       scattered_seeds(TEST_SHAPE(1, 3, 1, 12, 40), _i, 60),
                       mask_make(TEST_SHAPE(1, 1, 2, 1, 40), GP_U8, MASK_SPONGE)};
    test_image full[3];
    for (int i = 0; i < 3; i++)
        full[i] = repeated(&in[i], TEST_SHAPE(2, 3, 2, 12, 40));
    test_image got = test_eval(test_printf("out: %s", masked_flood), in, 3), want = flooded(full);
    test_assert_close(&got, &want, 0, "broadcast");
}

START_TEST(large_items_are_the_same_in_parts) {
    gp_shape shape = _i ? TEST_SHAPE(1, 9, 1, 70, 200) : TEST_SHAPE(1, 1, 1, 330, 400);
    test_image in[] = {test_image_noise(shape, GP_F32), scattered_seeds(shape, _i, 40),
                       mask_make(shape, GP_U8, MASK_NOISE)};
    test_image want = flooded(in);
    mask_assert_divisible(masked_flood, in, 3, &want);
}

START_TEST(seeds_must_be_labels) {
    test_image image = test_image_new(TEST_SHAPE(1, 1, 1, 4, 4), GP_U8);
    test_assert_refused("out: {op: watershed, in: a, seeds: a}", &image, 1, 2, "label");
}

static test_image split_in_steps(const test_image *mask, bool volume) {
    int z = volume && mask->image.shape.z > 1;
    test_image out =
        test_eval(test_printf("far: {op: distance, in: a, per: %s}\n"
                              "soft: {op: blur, in: far, sigma: {xy: 1, z: %d}}\n"
                              "tops: {op: maxima, in: soft, mask: a, size: {xy: 7, z: %d}}\n"
                              "low: {op: math, expr: -soft}\n"
                              "out: {op: watershed, in: low, seeds: tops, mask: a}",
                              mask_per_name(volume), z, 1 + 6 * z),
                  mask, 1);
    test_image dry = test_image_new(mask->image.shape, GP_U8);
    double *highest = test_alloc((size_t)gp_shape_planes(mask->image.shape) * sizeof *highest);
    for (int64_t i = 0; i < test_image_samples(mask); i++) {
        int item = mask_item_of(mask, i, volume);
        highest[item] = fmax(highest[item], test_get(&out, i));
        test_set(&dry, i, test_get(mask, i) != 0 && test_get(&out, i) == 0);
    }
    test_image rest = mask_components(&dry, volume, true);
    for (int64_t i = 0; i < test_image_samples(mask); i++)
        if (test_get(&rest, i) != 0)
            test_set(&out, i, test_get(&rest, i) + highest[mask_item_of(mask, i, volume)]);
    return out;
}

START_TEST(split_is_its_steps_and_then_the_rest) {
    static const int shapes[] = {0, 2, 1};
    test_image mask = mask_make_all(mask_shape(shapes[_i / 2]), (gp_dtype)(_i % 4));
    const char *node = test_printf("out: {op: split, in: a, per: %s}", mask_per_name(_i % 2));
    test_image got = test_eval(node, &mask, 1), want = split_in_steps(&mask, _i % 2);
    test_assert_close(&got, &want, 0, node);
}

START_TEST(split_is_the_same_in_parts) {
    test_image mask = mask_make(TEST_SHAPE(1, 1, 1, 260, 270), GP_U8, MASK_NOISE);
    test_image want = split_in_steps(&mask, false);
    mask_assert_divisible("{op: split, in: a}", &mask, 1, &want);
}

START_TEST(split_cuts_two_disks_at_their_waist) {
    test_image mask = test_image_new(TEST_SHAPE(1, 1, 1, 25, 40), GP_U8);
    test_image want = test_image_new(mask.image.shape, GP_U32);
    for (int64_t i = 0; i < test_image_samples(&mask); i++) {
        mask_place p = mask_place_of(&mask, i);
        bool inside = hypot(p.y - 12, p.x < 20 ? p.x - 12 : p.x - 27) < 10;
        test_set(&mask, i, inside);
        test_set(&want, i, inside ? 1 + (p.x >= 20) : 0);
    }
    test_image got = test_eval("out: {op: split, in: a}", &mask, 1);
    test_assert_close(&got, &want, 0, "two disks");
}

START_TEST(split_has_a_z_window_only_per_volume) {
    test_image stack = mask_make(TEST_SHAPE(1, 3, 1, 9, 9), GP_U8, MASK_SPONGE);
    test_assert_refused("out: {op: split, in: a, size: {xy: 3, z: 3}}", &stack, 1, 2,
                        "per: volume");
    test_image slice = mask_make(TEST_SHAPE(1, 1, 1, 30, 30), GP_U8, MASK_SPONGE);
    test_image got =
        test_eval("out: {op: split, in: a, size: {xy: 7, z: 3}, per: volume}", &slice, 1);
    test_image want = split_in_steps(&slice, false);
    test_assert_close(&got, &want, 0, "one slice");
}

TEST_SUITE(watershed, TEST_KERNELS) {
    tcase_add_loop_test(tests, the_flood_follows_its_rule_in_every_mask, 0,
                        mask_cases(2 * MASK_SHAPES, 5));
    tcase_add_loop_test(tests, rough_ground_floods_without_a_mask, 0, mask_cases(6, 2));
    tcase_add_loop_test(tests, lakes_spill_into_each_other, 0, 8);
    tcase_add_loop_test(tests, long_corridors_are_shared, 0, mask_cases(3, 1));
    tcase_add_test(tests, nan_and_infinity_are_walls);
    tcase_add_loop_test(tests, inputs_are_broadcast, 0, 2);
    tcase_add_loop_test(tests, large_items_are_the_same_in_parts, 0, mask_cases(2, 0));
    tcase_add_test(tests, seeds_must_be_labels);
    tcase_add_loop_test(tests, split_is_its_steps_and_then_the_rest, 0, mask_cases(6, 4));
    tcase_add_loop_test(tests, split_is_the_same_in_parts, 0, mask_cases(1, 0));
    tcase_add_test(tests, split_cuts_two_disks_at_their_waist);
    tcase_add_test(tests, split_has_a_z_window_only_per_volume);
}
