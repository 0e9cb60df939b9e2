#include "engine/sample/sample.h"
#include "engine/sample/scene.h"
#include "tests/support/harness.h"

#include <math.h>
#include <string.h>
#include <unistd.h>

enum { SIZE = 250, PIXELS = SIZE * SIZE, NUCLEUS = 1300 /* above any background */ };

static gp_error error;

static test_image written(int pages, int size, int channels, int threads) {
    gp_pool *pool = gp_pool_create(threads, &error);
    ck_assert_msg(gp_sample_write("a.tif", pages, size, channels, pool, test_log(), &error), "%s",
                  error.text);
    gp_pool_destroy(pool);
    return test_read("a.tif");
}

static uint16_t *drawn(int size, int z, int c) {
    gp_scene *scene = gp_scene_create(size, (gp_scene_look){0});
    gp_patch plane = {.z = z, .c = c, .data = test_alloc((size_t)size * size * 2)};
    for (int band = 0; band * GP_SCENE_BAND_ROWS < size; band++)
        ck_assert(gp_scene_draw(scene, &plane, band));
    gp_scene_destroy(scene);
    return plane.data;
}

static int shared_nuclear_pixels(const uint16_t *a, const uint16_t *b, int pixels) {
    int count = 0;
    for (int i = 0; i < pixels; i++)
        count += a[i] > NUCLEUS && b[i] > NUCLEUS;
    return count;
}

START_TEST(the_file_is_the_scene_for_any_thread_count) {
    test_image one = written(35, SIZE, 2, 1), many = written(35, SIZE, 2, 5);
    test_assert_close(&many, &one, 0, "threads");
    ck_assert_str_eq(gp_image_phrase(&one.image).text, "T1 Z35 C2 Y250 X250 uint16");
    ck_assert_double_eq_tol(one.image.calibration.x_um, 0.325, 1e-12);
    ck_assert_double_eq(one.image.calibration.z_um, 1);
    ck_assert_mem_eq((uint16_t *)one.data + test_index(&one, 0, 34, 1, 0, 0), drawn(SIZE, 34, 1),
                     PIXELS * sizeof(uint16_t));
}
END_TEST

START_TEST(nuclei_persist_through_any_depth) {
    const int depths[] = {0, 7, 100000, INT32_MAX - 2};
    for (int i = 0; i < TEST_COUNT(depths); i++) {
        const uint16_t *here = drawn(SIZE, depths[i], 0), *next = drawn(SIZE, depths[i] + 1, 0);
        int area = shared_nuclear_pixels(here, here, PIXELS);
        ck_assert(area > PIXELS / 20 && area < PIXELS / 4);
        ck_assert_int_gt(shared_nuclear_pixels(here, next, PIXELS), area * 9 / 10);
    }
    for (int size = 1; size < 70; size += 4) {
        const uint16_t *small = drawn(size, 0, 0);
        ck_assert_int_gt(shared_nuclear_pixels(small, small, size * size), 0);
    }
}
END_TEST

START_TEST(the_background_has_shot_noise) {
    const uint16_t *a = drawn(SIZE, 0, 0), *b = drawn(SIZE, 1, 0);
    double photons = 0, squares = 0;
    for (int i = 0; i < PIXELS; i++)
        if (a[i] < 800 && b[i] < 800) {
            photons += a[i] + b[i];
            squares += pow(a[i] - b[i], 2);
        }
    ck_assert_double_eq_tol(squares / photons, 1, 0.05);
}
END_TEST

START_TEST(spots_stand_out_in_the_marker_and_lie_in_nuclei) {
    const uint16_t *nuclei = drawn(SIZE, 3, 0), *marker = drawn(SIZE, 3, 1);
    int bright = 0;
    for (int i = 0; i < PIXELS; i++)
        if (marker[i] > 2500) {
            bright++;
            ck_assert_int_gt(nuclei[i], NUCLEUS);
        }
    ck_assert(bright > 10 && bright < 500);
}
END_TEST

START_TEST(bad_requests_write_nothing) {
    ck_assert(!gp_sample_write("a.tif", 0, 8, 1, NULL, NULL, &error));
    ck_assert(!gp_sample_write("a.tif", 1, GP_SAMPLE_MOST_SIZE + 1, 1, NULL, NULL, &error));
    ck_assert(!gp_sample_write("a.tif", 1, 8, 3, NULL, NULL, &error));
    ck_assert(!gp_sample_write("new/a.bmp", 1, 8, 1, NULL, NULL, &error));
    ck_assert(error.status == GP_INVALID && strstr(error.text, "new/a.bmp"));
    ck_assert(access("a.tif", F_OK) != 0 && access("new", F_OK) != 0);
}
END_TEST

TEST_SUITE(sample, TEST_HOST) {
    tcase_add_test(tests, the_file_is_the_scene_for_any_thread_count);
    tcase_add_test(tests, nuclei_persist_through_any_depth);
    tcase_add_test(tests, the_background_has_shot_noise);
    tcase_add_test(tests, spots_stand_out_in_the_marker_and_lie_in_nuclei);
    tcase_add_test(tests, bad_requests_write_nothing);
}
