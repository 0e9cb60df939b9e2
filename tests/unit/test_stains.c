#include "tests/unit/stacks.h"

static const struct {
    const char *stains, *last_name;
    int count;
    double vectors[3][3];
} sets[] = {
    {"he", "eosin", 2, {{0.65, 0.70, 0.29}, {0.07, 0.99, 0.11}}},
    {"hdab", "dab", 2, {{0.65, 0.704, 0.286}, {0.268, 0.57, 0.776}}},
    {"hed", "dab", 3, {{0.65, 0.70, 0.29}, {0.07, 0.99, 0.11}, {0.27, 0.57, 0.78}}},
    {"[[2, 0.5, 0], [0, 1, 1]]", NULL, 2, {{2, 0.5, 0}, {0, 1, 1}}},
};

static double determinant(double m[3][3]) {
    double sum = 0;
    for (int i = 0; i < 3; i++)
        sum += m[0][i] *
               (m[1][(i + 1) % 3] * m[2][(i + 2) % 3] - m[1][(i + 2) % 3] * m[2][(i + 1) % 3]);
    return sum;
}

/* By Cramer's rule. */
static double amount_of(int set, int stain, const double *densities) {
    double m[3][3];
    memcpy(m, sets[set].vectors, sizeof m);
    for (int i = 0; sets[set].count == 2 && i < 3; i++)
        m[2][i] = m[0][(i + 1) % 3] * m[1][(i + 2) % 3] - m[0][(i + 2) % 3] * m[1][(i + 1) % 3];
    double whole = determinant(m);
    memcpy(m[stain], densities, sizeof *m);
    return fmax(determinant(m) / whole, 0);
}

START_TEST(amounts_add_up_to_the_densities) {
    int set = _i / 3;
    gp_dtype dtype = (gp_dtype)(_i % 3);
    double white = dtype == GP_U8 ? 255 : dtype == GP_U16 ? 65535 : 1;
    test_image rgb = test_stack(TEST_SHAPE(2, 2, 3, 1 + _i, 1 + 7 * _i), dtype, 0);
    for (int64_t i = 0; dtype == GP_F32 && i < test_image_samples(&rgb); i++)
        test_set(&rgb, i, test_get(&rgb, i) / 800);
    gp_shape shape = rgb.image.shape;
    shape.c = sets[set].count;
    test_image want = test_image_new(shape, GP_F32);
    for (int64_t i = 0; i < test_image_samples(&want); i++) {
        gp_shape at = test_place(shape, i);
        int stain = at.c;
        double densities[3];
        for (at.c = 0; at.c < 3; at.c++)
            densities[at.c] = log(fmax(test_at(&rgb, at) / white, 1e-6)) / log(1e-6);
        test_set(&want, i, amount_of(set, stain, densities));
    }
    test_image got = test_eval(
        test_printf("out: {op: separate_stains, in: a, stains: %s}", sets[set].stains), &rgb, 1);
    ck_assert_int_eq(strstr(test_messages(), "white counts as 1") != NULL, dtype == GP_F32);
    test_assert_close(&got, &want, 2e-6, sets[set].stains);
    ck_assert_pstr_eq(got.image.channel_names ? got.image.channel_names[shape.c - 1] : NULL,
                      sets[set].last_name);
}

START_TEST(bad_stains_and_images_are_refused) {
    static const char *const cases[][2] = {
        {"hx", "he, hdab or hed"},
        {"[[1, 2, 3]]", "two or three rows"},
        {"[[1, 2], [3, 4]]", "two or three rows"},
        {"[[1, 2, 3], [2, 4, 6]]", "parallel"},
        {"[[1, 0, 0], [0, 1, 0], [1, 1, 0]]", "mixture"},
        {"he", "needs an RGB image"},
    };
    test_image grey = test_stack(TEST_SHAPE(1, 1, 2, 3, 4), GP_U8, 0);
    for (int i = 0; i < TEST_COUNT(cases); i++)
        test_assert_refused(
            test_printf("out: {op: separate_stains, in: a, stains: %s}", cases[i][0]), &grey, 1, 2,
            cases[i][1]);
}

TEST_SUITE(stains, TEST_KERNELS) {
    tcase_add_loop_test(tests, amounts_add_up_to_the_densities, 0, 3 * TEST_COUNT(sets));
    tcase_add_test(tests, bad_stains_and_images_are_refused);
}
