/* label, fill_holes and maxima. */
#include "engine/cutter/cut.h"
#include "tests/support/dags.h"
#include "tests/unit/masks.h"

#include <math.h>

static void assert_node(const char *node, const test_image *inputs, int count, test_image want) {
    test_image got = test_eval(test_printf("out: %s", node), inputs, count);
    test_assert_close(&got, &want, 0, node);
}

static const char *label_node(bool volume, bool diagonal) {
    return test_printf("{op: label, in: a, per: %s, connectivity: %s}", mask_per_name(volume),
                       diagonal ? "full" : "face");
}

START_TEST(labels_are_components_in_raster_order) {
    test_image mask = mask_make_all(mask_shape(_i), (gp_dtype)(_i % 4));
    for (int form = 0; form < 4; form++)
        assert_node(label_node(form / 2, form % 2), &mask, 1,
                    mask_components(&mask, form / 2, form % 2));
}

START_TEST(the_spiral_and_the_maze_are_one_object_each) {
    test_image mask = mask_make(TEST_SHAPE(1, 1, 1, 201, 301), GP_U8, _i);
    test_image want = test_image_new(mask.image.shape, GP_U32);
    for (int64_t i = 0; i < test_image_samples(&mask); i++)
        test_set(&want, i, test_get(&mask, i) != 0);
    assert_node(label_node(false, false), &mask, 1, want);
}

/* Each row is a word, so this has more blocks of words than the GPU sums at once. */
START_TEST(numbering_carries_through_a_tall_plane) {
    test_image mask = mask_make(TEST_SHAPE(1, 1, 1, 70000, 2), GP_U8, MASK_DUST);
    assert_node(label_node(false, true), &mask, 1, mask_components(&mask, false, true));
}

static test_image filled(const test_image *mask, bool volume) {
    gp_shape shape = mask->image.shape;
    int64_t samples = test_image_samples(mask);
    test_image out = test_image_new(shape, GP_U8);
    for (int64_t i = 0; i < samples; i++)
        test_set(&out, i, test_get(mask, i) == 0);
    test_image gaps = mask_components(&out, volume, false);
    int64_t stride = (int64_t)(volume ? shape.z : 1) * shape.y * shape.x + 1;
    bool *open = test_alloc((size_t)(gp_shape_planes(shape) * stride));
    const uint32_t *gap = gaps.data;
    int inner = volume && shape.z > 1 ? 6 : 4;
    for (int64_t i = 0, around[26]; i < samples; i++)
        if (gap[i] && mask_neighbours(mask, i, volume, false, around) < inner)
            open[mask_item_of(mask, i, volume) * stride + gap[i]] = true;
    for (int64_t i = 0; i < samples; i++)
        test_set(&out, i, open[mask_item_of(mask, i, volume) * stride + gap[i]] ? 0 : 255);
    return out;
}

static const char *holes_node(bool volume) {
    return test_printf("{op: fill_holes, in: a, per: %s}", mask_per_name(volume));
}

START_TEST(holes_are_background_cut_off_from_the_border) {
    test_image mask = mask_make_all(mask_shape(_i), (gp_dtype)((_i + 1) % 4));
    for (int volume = 0; volume < 2; volume++)
        assert_node(holes_node(volume), &mask, 1, filled(&mask, volume));
}

START_TEST(large_items_are_the_same_in_parts) {
    bool volume = _i;
    gp_shape shape = volume ? TEST_SHAPE(1, 11, 1, 90, 150) : TEST_SHAPE(1, 1, 1, 390, 400);
    test_image mask = mask_make(shape, GP_U8, volume ? MASK_SPONGE : MASK_NOISE);
    test_image labels = mask_components(&mask, volume, false), whole = filled(&mask, volume);
    mask_assert_divisible(label_node(volume, false), &mask, 1, &labels);
    mask_assert_divisible(holes_node(volume), &mask, 1, &whole);
}

static bool is_highest(const test_image *in, int64_t index, int reach, int reach_z) {
    gp_shape shape = in->image.shape;
    mask_place p = mask_place_of(in, index);
    for (int z = GP_MAX(p.z - reach_z, 0); z <= GP_MIN(p.z + reach_z, shape.z - 1); z++)
        for (int y = GP_MAX(p.y - reach, 0); y <= GP_MIN(p.y + reach, shape.y - 1); y++)
            for (int x = GP_MAX(p.x - reach, 0); x <= GP_MIN(p.x + reach, shape.x - 1); x++)
                if (test_get(in, test_index(in, p.t, z, p.c, y, x)) > test_get(in, index))
                    return false;
    return true;
}

/* The mask is a row for each T, to be repeated along Z and Y. */
START_TEST(maxima_equal_their_window_and_merge) {
    static const double limits[] = {-1e300, 0, 4, 4.5, 1e300};
    gp_dtype dtype = (gp_dtype)(_i % 4);
    int reach = _i % 3, reach_z = _i / 5 % 2;
    bool masked = _i % 7 < 4;
    test_image in[2] = {test_image_new(TEST_SHAPE(2, 4, 1, 13, 83), dtype),
                        mask_make(TEST_SHAPE(2, 1, 1, 1, 83), GP_U16, MASK_SPONGE)};
    in[0].image.kind = dtype == GP_U32 ? GP_KIND_LABELS : GP_KIND_IMAGE;
    test_image peaks = test_image_new(in[0].image.shape, GP_U8);
    for (int64_t i = 0; i < test_image_samples(&peaks); i++)
        test_set(&in[0], i, dtype == GP_F32 && i % 11 == 0 ? NAN : (double)(test_random() % 7));
    for (int64_t i = 0; i < test_image_samples(&peaks); i++) {
        mask_place p = mask_place_of(&peaks, i);
        test_set(&peaks, i,
                 test_get(&in[0], i) > limits[_i % 5] && is_highest(&in[0], i, reach, reach_z) &&
                     (!masked || test_get(&in[1], test_index(&in[1], p.t, 0, 0, 0, p.x)) != 0));
    }
    assert_node(test_printf("{op: maxima, in: a, size: {xy: %d, z: %d}, above: %g%s}",
                            2 * reach + 1, 2 * reach_z + 1, limits[_i % 5],
                            masked ? ", mask: b" : ""),
                in, 1 + masked, mask_components(&peaks, reach_z, true));
}

START_TEST(maxima_refuses_what_does_not_fit) {
    test_image in[2] = {test_image_new(TEST_SHAPE(1, 1, 1, 4, 5), GP_U8),
                        test_image_new(TEST_SHAPE(1, 1, 1, 4, 6), GP_U8)};
    test_assert_refused("out: {op: maxima, in: a, size: 4}", in, 1, 2, "odd");
    test_assert_refused("out: {op: maxima, in: a, size: 3, mask: b}", in, 2, 2, "X6");
}

/* Broadcasting makes a volume of 2^36 samples from three small files. */
START_TEST(what_cannot_be_indexed_is_cut_or_refused) {
    static const char *const ops[] = {"label", "fill_holes", "distance", "split",
                                      "maxima, prominence: 1"};
    test_image vast = {.image = {TEST_SHAPE(1, 16, 1, 65536, 65536), GP_U8}};
    gp_plan *plan =
        test_plan(test_printf("nodes: {a: {op: load, path: a.tif}, b: {op: %s, in: a, per: "
                              "volume}, c: {op: save, in: b, path: c.tif}}",
                              ops[_i]),
                  &vast, &(gp_plan_options){&gp_cpu_traits, SIZE_MAX, .slots = 1});
    ck_assert(_i == 4 ? !plan : plan && gp_cut_is_needed(plan->lowered));
    test_plan_free(plan);
}
END_TEST

TEST_SUITE(label, TEST_KERNELS) {
    tcase_add_loop_test(tests, labels_are_components_in_raster_order, 0,
                        mask_cases(MASK_SHAPES, 3));
    tcase_add_loop_test(tests, the_spiral_and_the_maze_are_one_object_each, MASK_SPIRAL,
                        MASK_MAZE + 1);
    tcase_add_test(tests, numbering_carries_through_a_tall_plane);
    tcase_add_loop_test(tests, holes_are_background_cut_off_from_the_border, 0,
                        mask_cases(MASK_SHAPES, 3));
    tcase_add_loop_test(tests, large_items_are_the_same_in_parts, 0, mask_cases(2, 0));
    tcase_add_loop_test(tests, maxima_equal_their_window_and_merge, 0, mask_cases(20, 7));
    tcase_add_test(tests, maxima_refuses_what_does_not_fit);
    tcase_add_loop_test(tests, what_cannot_be_indexed_is_cut_or_refused, 0, 5);
}
