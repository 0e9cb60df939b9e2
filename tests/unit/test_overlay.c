#include "tests/unit/test_regions.h"

#include <math.h>
#include <stdlib.h>

static const char *const node = "out: {op: overlay, in: a, outlines: b}";

static int compare_values(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

typedef struct {
    double black, white;
} window;

/* For an image of one T and Z. */
static window window_of(const test_image *image, int channel) {
    int samples = image->image.shape.y * image->image.shape.x, count = 0;
    double *values = test_alloc((size_t)samples * sizeof *values);
    for (int i = 0; i < samples; i++)
        if (isfinite(values[count] = test_get(image, channel * samples + i)))
            count++;
    qsort(values, (size_t)count, sizeof *values, compare_values);
    return (window){values[count / 200], values[count - 1 - count / 1000]};
}

static double grey(double value, window w) {
    return fmin(fmax(255 * (value - w.black) / (w.white - w.black), 0), 255);
}

static void check_backdrop(test_image image) {
    gp_shape shape = image.image.shape;
    int samples = shape.y * shape.x;
    test_image in[] = {image, test_image_new(TEST_SHAPE(1, 1, 1, 1, 1), GP_U8)};
    test_image want = test_image_new(TEST_SHAPE(1, 1, 3, shape.y, shape.x), GP_U8);
    window joint = {INFINITY, -INFINITY};
    for (int c = 0; c < shape.c; c++) {
        window own = window_of(&image, c);
        joint = (window){fmin(joint.black, own.black), fmax(joint.white, own.white)};
        for (int i = 0; i < 3 * samples; i++)
            test_set(&want, i,
                     fmax(test_get(&want, i),
                          rint(grey(test_get(&image, c * samples + i % samples), own))));
    }
    for (int i = 0; image.image.rgb && i < 3 * samples; i++)
        test_set(&want, i, rint(grey(test_get(&image, i), joint)));
    test_image got = test_eval(node, in, 2);
    ck_assert(got.image.rgb);
    test_assert_close(&got, &want, 1, "the stretched image");
}

START_TEST(the_image_is_stretched_between_percentiles) {
    test_image image = test_image_cells(TEST_SHAPE(1, 1, 1 + _i / 3, 50, 67), (gp_dtype)(_i % 3));
    if (image.image.dtype == GP_F32) {
        test_set(&image, 4, -3e38);
        test_set(&image, 5, 1e20);
        test_set(&image, 6, NAN);
        test_set(&image, 7, INFINITY);
    }
    check_backdrop(image);
}
END_TEST

START_TEST(small_contrasts_on_an_offset_show) {
    test_image image = test_image_cells(TEST_SHAPE(1, 1, 1, 50, 67), GP_F32);
    for (int i = 0; i < 50 * 67; i++)
        test_set(&image, i, _i ? -5.3 + (i == 9) : 1e6 + test_get(&image, i) / 50);
    check_backdrop(image);
}
END_TEST

START_TEST(colours_share_one_stretch) {
    test_image image = test_image_noise(TEST_SHAPE(1, 1, 3, 40, 41), GP_U8);
    image.image.rgb = true;
    for (int i = 0; i < 40 * 41; i++)
        test_set(&image, i, floor(test_get(&image, i) / 4));
    check_backdrop(image);
}
END_TEST

static bool is_outline(const test_image *objects, test_pixel pixel) {
    for (int side = 0; side < 4; side++) {
        test_pixel beside = pixel;
        *(side % 2 ? &beside.x : &beside.y) += side / 2 * 2 - 1;
        double other = test_sample_at(objects, beside);
        if (!isnan(other) && other != pixel.label)
            return true;
    }
    return false;
}

static uint32_t colour_at(const test_image *picture, test_pixel pixel, int *saturation) {
    uint32_t colour = 0;
    int least = 255, greatest = 0;
    for (pixel.c = 0; pixel.c < 3; pixel.c++) {
        int value = (int)test_sample_at(picture, pixel);
        colour = colour << 8 | (uint32_t)value;
        least = GP_MIN(least, value);
        greatest = GP_MAX(greatest, value);
    }
    *saturation = greatest - least;
    return colour;
}

START_TEST(each_object_has_an_outline_of_one_colour) {
    gp_shape shape = TEST_SHAPE(1, 2, 1, 45, 161);
    test_image labels = test_labels(shape, GP_PER_PLANE, TEST_LABELS_COMPACT);
    test_image mask = test_image_new(shape, GP_U8);
    for (int i = 0; i < 2 * 45 * 161; i++)
        test_set(&mask, i, test_get(&labels, i) ? 255 : 0);
    test_image in[] = {test_image_cells(TEST_SHAPE(1, 1, 1, 45, 161), GP_U16), _i ? mask : labels};
    test_image got = test_eval(node, in, 2);
    uint32_t before = 0;
    int outlined = 0, coloured = 0, saturation;
    for (const test_region *r = test_regions(&in[1], shape); r->area; r++) {
        uint32_t own = 0;
        for (const test_pixel *at = r->pixels; at < r->pixels + r->area; at++) {
            if (!is_outline(&in[1], *at))
                continue;
            uint32_t colour = colour_at(&got, *at, &saturation);
            if (saturation < 200 || (own && colour != own) ||
                (!_i && at->z == 0 && colour == before))
                ck_abort_msg("object %u has the colour %06x at %d, %d", at->label, colour, at->y,
                             at->x);
            own = colour;
            outlined++;
        }
        before = own;
    }
    for (int i = 0; i < 2 * 45 * 161; i++) {
        colour_at(&got, (test_pixel){.z = i / 161 / 45, .y = i / 161 % 45, .x = i % 161},
                  &saturation);
        coloured += saturation > 0;
    }
    ck_assert_int_gt(outlined, 0);
    ck_assert_int_eq(coloured, outlined);
}
END_TEST

TEST_SUITE(overlay, TEST_KERNELS) {
    tcase_add_loop_test(tests, the_image_is_stretched_between_percentiles, 0, 6);
    tcase_add_loop_test(tests, small_contrasts_on_an_offset_show, 0, 2);
    tcase_add_test(tests, colours_share_one_stretch);
    tcase_add_loop_test(tests, each_object_has_an_outline_of_one_colour, 0, 2);
}
