#include "engine/graph/graph.h"
#include "kernels/pictures/numbers.h"
#include "tests/unit/test_regions.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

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

static const gp_shape odd_shapes[] = {{.size = {1, 1, 1, 1, 1}},
                                      {.size = {2, 3, 1, 9, 33}},
                                      {.size = {1, 1, 2, 70, 7}},
                                      {.size = {1, 2, 1, 41, 200}}};

/* Each hue is in its own sixth of the colour wheel, starting from yellow. */
static uint32_t hue_of(uint32_t number) {
    int hue = (int)(((number - 1) * 0x61C88647U >> 16) * 1536 >> 16), rising = hue % 256;
    int full = 256, falling = full - rising;
    const int sixths[6][3] = {{falling, full, 0}, {0, full, rising},  {0, falling, full},
                              {rising, 0, full},  {full, 0, falling}, {full, rising, 0}};
    uint32_t colour = 0;
    for (int c = 0; c < 3; c++)
        colour = colour << 8 | (uint32_t)(48 + 207 * sixths[hue / 256][c] / 256);
    return colour;
}

static void put_colour(test_image *picture, test_pixel at, uint32_t colour) {
    for (int c = 0; c < 3; c++)
        test_set(picture, test_index(picture, at.t, at.z, c, at.y, at.x),
                 colour >> (16 - 8 * c) & 255);
}

/* With no colour, each object has the hue of its label and channel, after `first_hue`. */
static void draw_outlines(test_image *picture, const test_image *objects, gp_color colour,
                          int first_hue) {
    for (const test_region *r = test_regions(objects, objects->image.shape); r->area; r++)
        for (const test_pixel *at = r->pixels; at < r->pixels + r->area; at++) {
            uint32_t number = objects->image.kind == GP_KIND_LABELS ? at->label : 1;
            if (is_outline(objects, *at))
                put_colour(picture, *at,
                           colour < 0 ? hue_of(number + at->c + first_hue) : (uint32_t)colour);
        }
}

static test_image mask_of(const test_image *labels, gp_dtype dtype) {
    test_image mask = test_image_new(labels->image.shape, dtype);
    for (int64_t i = 0; i < test_image_samples(labels); i++)
        test_set(&mask, i, test_get(labels, i) ? 200 : 0);
    return mask;
}

static test_image empty_picture(gp_shape shape) {
    return test_image_new(TEST_SHAPE(shape.t, shape.z, 3, shape.y, shape.x), GP_U8);
}

START_TEST(later_outlines_lie_over_earlier_ones) {
    gp_shape shape = odd_shapes[_i / 3];
    test_image blobs = test_labels(shape, GP_PER_PLANE, TEST_LABELS_COMPACT);
    test_image in[] = {test_image_new(TEST_SHAPE(1, 1, 1, 1, 1), GP_U8),
                       test_labels(shape, GP_PER_PLANE, TEST_LABELS_SCATTERED),
                       mask_of(&blobs, (gp_dtype)(_i % 3)), mask_of(&in[1], GP_U8)};
    for (int64_t i = 0; i < test_image_samples(&in[1]); i++)
        test_set(&in[3], i, test_get(&in[1], i) && i % shape.x % 11 < 4);
    test_image want = empty_picture(shape);
    draw_outlines(&want, &in[2], GP_NO_COLOR, 0);
    draw_outlines(&want, &in[1], GP_NO_COLOR, 0);
    draw_outlines(&want, &in[3], GP_NO_COLOR, shape.c);
    test_image got = test_eval("out: {op: overlay, in: a, outlines: [c, b, d]}", in, 4);
    test_assert_close(&got, &want, 0, "hues");
    draw_outlines(&want, &in[3], 0x000000, 0);
    draw_outlines(&want, &in[1], 0xFF8000, 0);
    draw_outlines(&want, &in[2], 0x12AB34, 0);
    got = test_eval("out: {op: overlay, in: a, outlines: [d, b, c], colors: ['#000000', orange, "
                    "'#12aB34']}",
                    in, 4);
    test_assert_close(&got, &want, 0, "colours");
}
END_TEST

START_TEST(any_number_of_outlines_is_drawn) {
    enum { WIDTH = 40 };
    const int count = (int[]){13, 14, 26, 27}[_i];
    test_image in[] = {test_image_cells(TEST_SHAPE(1, 2, 1, 9, WIDTH), GP_U16),
                       test_image_new(TEST_SHAPE(1, 1, 1, 1, WIDTH), GP_U8)};
    for (int x = 0; x < WIDTH; x++)
        test_set(&in[1], x, x);
    test_image want =
        test_eval("no: {op: math, expr: b > 99}\nout: {op: overlay, in: a, outlines: no}", in, 2);
    const char *nodes = "", *names = "", *colours = "";
    for (int n = 0; n < count; n++) {
        nodes = test_printf("%sm%d: {op: math, expr: b == %d or b == 35}\n", nodes, n, n);
        names = test_printf("%sm%d, ", names, n);
        colours = test_printf("%s'#%06x', ", colours, n * 0x090503);
        for (int i = 0; i < 2 * 2 * 9; i++)
            put_colour(&want, (test_pixel){.z = i / 18, .y = i % 9, .x = i % 18 < 9 ? n : 35},
                       n * 0x090503);
    }
    test_image got =
        test_eval(test_printf("%sout: {op: overlay, in: a, outlines: [%s], colors: [%s]}", nodes,
                              names, colours),
                  in, 2);
    test_assert_close(&got, &want, 0, "many outlines");
}
END_TEST

START_TEST(some_colours_of_a_picture_can_be_asked_for) {
    static const char *const choices[] = {"1", "[2, 0]", "[1, 2]"};
    gp_shape shape = TEST_SHAPE(2, 3, 1, 40, 70);
    test_image in[] = {test_image_cells(TEST_SHAPE(1, 1, 1, 40, 70), GP_U8),
                       test_labels(shape, GP_PER_PLANE, TEST_LABELS_COMPACT)};
    test_image whole = test_eval(node, in, 2);
    const char *select = test_printf("out: {op: select, c: %s, z: [2, 0], in: ", choices[_i]);
    test_image want = test_eval(test_printf("%sa}", select), &whole, 1);
    test_image got =
        test_eval(test_printf("p: {op: overlay, in: a, outlines: b}\n%sp}", select), in, 2);
    test_assert_close(&got, &want, 0, choices[_i]);
}
END_TEST

/* Whether the digits of `text`, drawn from the origin in dots of this size, cover a pixel. */
static bool is_in_digits(const char *text, int scale, int y, int x) {
    uint64_t font[GP_DIGIT_HEIGHT];
    gp_digit_rows(font);
    int column = x / scale;
    if (y < 0 || x < 0 || y >= 7 * scale || column >= 6 * (int)strlen(text))
        return false;
    return font[y / scale] >> ((text[column / 6] - '0') * 6 + column % 6) & 1;
}

static void draw_number(test_image *picture, test_pixel centre, int scale) {
    const char *text = test_printf("%u", centre.label);
    int margin = (scale + 1) / 2, height = 7 * scale, width = (6 * (int)strlen(text) - 1) * scale;
    for (int y = -margin; y < height + margin; y++)
        for (int x = -margin; x < width + margin; x++) {
            test_pixel at = centre;
            at.y += y - height / 2;
            at.x += x - width / 2;
            if (at.y >= 0 && at.x >= 0 && at.y < picture->image.shape.y &&
                at.x < picture->image.shape.x)
                put_colour(picture, at, is_in_digits(text, scale, y, x) ? 0xFFFFFF : 0);
        }
}

/* In the raster order of the centroids, with the highest label of those that share one. */
static void draw_numbers(test_image *picture, test_image labels, int scale) {
    gp_shape shape = labels.image.shape;
    test_image centres = test_image_new(TEST_SHAPE(shape.t, shape.z, 1, shape.y, shape.x), GP_U32);
    labels.image.per = GP_PER_PLANE;
    for (const test_region *r = test_regions(&labels, shape); r->area; r++) {
        double y = 0, x = 0;
        for (int i = 0; i < r->area; i++) {
            y += r->pixels[i].y;
            x += r->pixels[i].x;
        }
        int64_t at = test_index(&centres, r->pixels->t, r->pixels->z, 0, (int)rint(y / r->area),
                                (int)rint(x / r->area));
        test_set(&centres, at, fmax(test_get(&centres, at), r->pixels->label));
    }
    for (int i = 0; i < test_image_samples(&centres); i++) {
        int row = i / shape.x, plane = row / shape.y;
        test_pixel centre = {plane / shape.z, 0,           plane % shape.z,
                             row % shape.y,   i % shape.x, (uint32_t)test_get(&centres, i)};
        if (centre.label)
            draw_number(picture, centre, scale);
    }
}

static void check_numbers(test_image labels, int scale) {
    test_image in[] = {test_image_new(TEST_SHAPE(1, 1, 1, 1, 1), GP_U8), labels};
    test_image want = empty_picture(labels.image.shape);
    memset(want.data, 51, (size_t)test_image_samples(&want));
    draw_outlines(&want, &labels, 0xFF0000, 0);
    draw_numbers(&want, labels, scale);
    test_image got =
        test_eval("grey: {op: composite, in: a, range: [-1, 4]}\n"
                  "out: {op: overlay, in: grey, outlines: b, colors: red, numbers: true}",
                  in, 2);
    test_assert_close(&got, &want, 0, "numbers");
}

START_TEST(numbers_stand_at_the_centroids_in_each_plane) {
    gp_shape shape = odd_shapes[_i % TEST_COUNT(odd_shapes)];
    test_pattern pattern = (test_pattern)(_i / TEST_COUNT(odd_shapes));
    if (pattern == TEST_LABELS_DUST || pattern == TEST_LABELS_WILD_DUST)
        shape.y = GP_MIN(shape.y, 5);
    check_numbers(test_labels(shape, shape.z > 1 ? GP_PER_VOLUME : GP_PER_PLANE, pattern), 1);
}
END_TEST

START_TEST(numbers_grow_with_the_picture) {
    int side = 1024 * _i + 3;
    test_image labels = test_image_new(TEST_SHAPE(1, 1, 1, side, side), GP_U32);
    labels.image.kind = GP_KIND_LABELS;
    test_set(&labels, 0, 1234567890);
    test_set(&labels, side * side - 1, 56);
    test_set(&labels, 255 * side + 500, UINT32_MAX);
    test_set(&labels, 259 * side + 470, 7);
    check_numbers(labels, GP_MIN(1 + _i, 6));
}
END_TEST

START_TEST(mistakes_are_refused) {
    gp_shape shape = TEST_SHAPE(1, 1, 1, 8, 9);
    test_image in[] = {test_image_cells(shape, GP_U8),
                       test_labels(shape, GP_PER_PLANE, TEST_LABELS_COMPACT),
                       test_image_new(TEST_SHAPE(1, 1, 1, 8, 8), GP_U8)};
    test_assert_refused("out: {op: overlay, in: a, outlines: [b, a], colors: red}", in, 2, 2,
                        "'colors' has 1, but 'outlines' has 2");
    test_assert_refused("out: {op: overlay, in: a, outlines: [a, b], numbers: true}", in, 2, 2,
                        "`label`");
    test_assert_refused("out: {op: overlay, in: a, outlines: [b, c]}", in, 3, 2,
                        "do not broadcast");
}
END_TEST

/* Resume records hold this text, so a change would make finished data sets run again. */
START_TEST(one_outline_resolves_as_in_the_first_release) {
    const char *text = test_printf("nodes:\n  a: {op: load, path: a.tif}\n"
                                   "  p: {op: overlay, in: a, outlines: %s}\n"
                                   "  out: {op: save, in: p, path: p.png}\n",
                                   _i ? "[a]" : "a");
    gp_status status;
    gp_graph *graph = gp_graph_parse("g.yaml", text, strlen(text), NULL, test_log(), &status);
    ck_assert_ptr_nonnull(strstr(graph->resolved, "{op: overlay, in: a, outlines: a, per: plane}"));
    gp_graph_free(graph);
}
END_TEST

TEST_SUITE(overlay, TEST_KERNELS) {
    tcase_add_loop_test(tests, the_image_is_stretched_between_percentiles, 0, 6);
    tcase_add_loop_test(tests, small_contrasts_on_an_offset_show, 0, 2);
    tcase_add_test(tests, colours_share_one_stretch);
    tcase_add_loop_test(tests, each_object_has_an_outline_of_one_colour, 0, 2);
    tcase_add_loop_test(tests, later_outlines_lie_over_earlier_ones, 0, 3 * TEST_COUNT(odd_shapes));
    tcase_add_loop_test(tests, any_number_of_outlines_is_drawn, 0, 4);
    tcase_add_loop_test(tests, some_colours_of_a_picture_can_be_asked_for, 0, 3);
    tcase_add_loop_test(tests, numbers_stand_at_the_centroids_in_each_plane, 0,
                        TEST_LABEL_PATTERNS * TEST_COUNT(odd_shapes));
    tcase_add_loop_test(tests, numbers_grow_with_the_picture, 1, getenv("GPIPE_LARGE") ? 7 : 2);
    tcase_add_test(tests, mistakes_are_refused);
    tcase_add_loop_test(tests, one_outline_resolves_as_in_the_first_release, 0, 2);
}
