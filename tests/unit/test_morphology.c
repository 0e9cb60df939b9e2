#include "kernels/common/sample.h"
#include "tests/support/harness.h"

#include <stdlib.h>

/* Sizes of a box, or radii. */
typedef struct {
    bool round;
    int z, y, x;
} window;

static const gp_dtype dtypes[] = {GP_U8, GP_U16, GP_F32, GP_U32};

/* --- The definitions. */

static bool beats(double value, double best, bool erode) {
    if (isnan(value) || isnan(best))
        return !isnan(value);
    if (value == best)
        return (signbit(value) != 0) == erode;
    return erode ? value < best : value > best;
}

static bool holds(window w, bool erode, int dz, int dy, int dx) {
    const int offsets[] = {dz, dy, dx}, lengths[] = {w.z, w.y, w.x};
    int64_t sum = 0, whole = 1; /* the fraction Σ(d/r)² */
    for (int axis = 0; axis < 3; axis++) {
        int64_t d = erode ? offsets[axis] : -offsets[axis], n = lengths[axis];
        if (w.round ? d < -n || d > n : d < -(n / 2) || d > (n - 1) / 2)
            return false;
        if (w.round && n) {
            sum = sum * n * n + d * d * whole;
            whole *= n * n;
        }
    }
    return sum <= whole;
}

/* Folds into `best` the samples at one offset from each. */
static void fold_offset(double *best, const double *in, gp_shape s, bool erode, int dz, int dy,
                        int dx) {
    int64_t offset = ((int64_t)dz * s.c * s.y + dy) * s.x + dx;
    for (int64_t row = 0; row < (int64_t)s.t * s.z * s.c * s.y; row++) {
        int64_t y = row % s.y + dy, z = row / s.y / s.c % s.z + dz;
        if (y < 0 || y >= s.y || z < 0 || z >= s.z)
            continue;
        for (int64_t i = row * s.x + GP_MAX(-dx, 0); i < (row + 1) * s.x - GP_MAX(dx, 0); i++)
            if (beats(in[i + offset], best[i], erode))
                best[i] = in[i + offset];
    }
}

static test_image visit_window(const test_image *in, window w, bool erode) {
    gp_shape s = in->image.shape;
    int64_t count = test_image_samples(in);
    double *values = test_alloc(2 * (size_t)count * sizeof *values), *best = values + count;
    for (int64_t i = 0; i < count; i++)
        values[i] = best[i] = test_get(in, i);
    for (int dz = -GP_MIN(w.z, s.z); dz <= GP_MIN(w.z, s.z); dz++)
        for (int dy = -GP_MIN(w.y, s.y); dy <= GP_MIN(w.y, s.y); dy++)
            for (int dx = -GP_MIN(w.x, s.x); dx <= GP_MIN(w.x, s.x); dx++)
                if (holds(w, erode, dz, dy, dx))
                    fold_offset(best, values, s, erode, dz, dy, dx);
    test_image out = test_image_new(s, in->image.dtype);
    for (int64_t i = 0; i < count; i++)
        test_set(&out, i, best[i]);
    return out;
}

static test_image extremum(const test_image *in, window w, bool erode) {
    if (w.round)
        return visit_window(in, w, erode);
    test_image along_x = visit_window(in, (window){false, 1, 1, w.x}, erode);
    test_image along_y = visit_window(&along_x, (window){false, 1, w.y, 1}, erode);
    return visit_window(&along_y, (window){false, w.z, 1, 1}, erode);
}

typedef enum { DILATE, ERODE, WHITE, BLACK, OPEN, CLOSE, OPERATIONS } operation;

static const char *const operation_texts[] = {"dilate", "erode", "tophat", "tophat, mode: black",
                                              "open",   "close"};

static test_image define(operation op, const test_image *in, window w) {
    bool erode_first = op == ERODE || op == OPEN || op == WHITE;
    test_image first = extremum(in, w, erode_first);
    if (op == DILATE || op == ERODE)
        return first;
    test_image out = extremum(&first, w, !erode_first);
    for (int64_t i = 0; (op == WHITE || op == BLACK) && i < test_image_samples(in); i++) {
        double own = test_get(in, i), background = test_get(&out, i);
        test_set(&out, i, op == WHITE ? own - background : background - own);
    }
    return out;
}

/* --- Comparing. */

static void verify(operation op, const test_image *in, window w) {
    const char *z = w.z > !w.round ? test_printf(", z: %d", w.z) : "";
    const char *node = test_printf("out: {op: %s, in: a, %s: {x: %d, y: %d%s}}",
                                   operation_texts[op], w.round ? "radius" : "size", w.x, w.y, z);
    test_image got = test_eval(node, in, 1), want = define(op, in, w);
    const char *what = test_printf("%s on %s", node, gp_image_phrase(&in->image).text);
    test_assert_close(&got, &want, 0, what);
    for (int64_t i = 0; i < test_image_samples(in); i++)
        if (test_get(&want, i) == 0 && !signbit(test_get(&want, i)) != !signbit(test_get(&got, i)))
            ck_abort_msg("%s: the zero at %lld has the wrong sign", what, (long long)i);
}

/* Noise in which both extremes are rare, so that even large windows differ from their neighbours.
 */
static test_image rare_extremes(gp_shape shape, gp_dtype dtype) {
    test_image image = test_image_new(shape, dtype);
    double half = dtype == GP_U8 ? 127.5 : dtype == GP_U16 ? 32767.5 : INT32_MAX + 0.5;
    for (int64_t i = 0; i < test_image_samples(&image); i++) {
        double spread = pow(test_random() / (double)UINT32_MAX, 41) * (test_random() % 2 ? 1 : -1);
        spread = 0.95 * spread + 0.05 * (test_random() % 2001 / 1000.0 - 1);
        test_set(&image, i, dtype == GP_F32 ? (float)(spread * 1000) : floor(half + half * spread));
    }
    image.image.kind = dtype == GP_U32 ? GP_KIND_LABELS : GP_KIND_IMAGE;
    return image;
}

/* GPIPE_BRIEF asks for a run that a race checker can finish. */
static bool brief(void) {
    return getenv("GPIPE_BRIEF") != NULL;
}

/* A brief run takes every third case, from a start that differs between types. */
static bool is_due(int turn, int index) {
    return !brief() || (turn + index) % 3 == 0;
}

/* Each window gets one operation, and every operation over the four types that `turn` counts. */
static void verify_each(int turn, gp_shape shape, const window *windows, int count) {
    test_image in = rare_extremes(shape, dtypes[turn]);
    for (int i = 0; i < count; i++)
        if (is_due(turn, i))
            verify((operation)((turn + i) % OPEN), &in, windows[i]);
}

#define VERIFY_EACH(turn, shape, ...)                                                              \
    do {                                                                                           \
        const window windows[] = {__VA_ARGS__};                                                    \
        verify_each(turn, shape, windows, TEST_COUNT(windows));                                    \
    } while (0)
#define BOX(z, y, x) ((window){false, z, y, x})
#define ROUND(z, y, x) ((window){true, z, y, x})

START_TEST(every_operation_follows_its_definition) {
    test_image in = rare_extremes(TEST_SHAPE(1, 2, 1, 37, 71), dtypes[_i]);
    for (operation op = DILATE; op < OPERATIONS; op++) {
        if (!is_due(_i, op))
            continue;
        verify(op, &in, BOX(1, 4, 6));
        verify(op, &in, ROUND(0, 3, 3));
    }
}
END_TEST

/* The sizes lie on both sides of each change of method. */
START_TEST(boxes_of_every_class_of_size) {
    static const int sizes[] = {1, 2, 3, 4, 5, 6, 7, 14, 15, 20, 21, 30, 31, 32, 41, 80, 81};
    test_image in = rare_extremes(TEST_SHAPE(1, 1, 1, 70, 99), dtypes[_i]);
    for (int i = 0; i < TEST_COUNT(sizes); i++)
        if (is_due(_i, i))
            verify((operation)((i + _i) % OPEN), &in,
                   BOX(1, sizes[i], sizes[(i + 1 + _i) % TEST_COUNT(sizes)]));
}
END_TEST

START_TEST(long_boxes) {
    VERIFY_EACH(_i, TEST_SHAPE(1, 1, 1, 3, 1301), BOX(1, 2, 3), BOX(1, 1, 31), BOX(1, 1, 161),
                BOX(1, 1, 162), BOX(1, 2, 1001), BOX(1, 1, 1500));
    VERIFY_EACH(_i, TEST_SHAPE(1, 1, 1, 1301, 3), BOX(1, 161, 1), BOX(1, 162, 2), BOX(1, 1001, 1),
                BOX(1, 1500, 1));
    VERIFY_EACH(_i, TEST_SHAPE(1, 1, 1, 130, 140), BOX(1, 170, 201));
}
END_TEST

START_TEST(disks_and_ellipses) {
    VERIFY_EACH(_i, TEST_SHAPE(1, 1, 1, 41, 75), ROUND(0, 1, 1), ROUND(0, 2, 2), ROUND(0, 5, 5),
                ROUND(0, 15, 15), ROUND(0, 1, 9), ROUND(0, 9, 1), ROUND(0, 0, 4), ROUND(0, 4, 0));
}
END_TEST

START_TEST(disks_across_tiles) {
    VERIFY_EACH(_i, TEST_SHAPE(1, 1, 1, 5, 1101), ROUND(0, 2, 3), ROUND(0, 3, 17), ROUND(0, 4, 60));
    VERIFY_EACH(_i, TEST_SHAPE(1, 1, 1, 600, 3), ROUND(0, brief() ? 50 : 500, 4));
    int beyond_widest_tile = gp_dtype_bytes(dtypes[_i]) < 4 ? 6200 : 3100;
    VERIFY_EACH(_i, TEST_SHAPE(1, 1, 1, 2, beyond_widest_tile), ROUND(0, 2, brief() ? 100 : 500));
}
END_TEST

/* Single bright samples show the window itself. Radius 30 leaves strays between the axes. */
START_TEST(large_disks_are_exact) {
    static const int radii[][2] = {{20, 20}, {25, 25}, {30, 30}, {40, 40}, {75, 75},
                                   {9, 60},  {70, 11}, {33, 47}, {128, 90}};
    for (int i = _i; i < (brief() ? 4 : TEST_COUNT(radii)); i += TEST_COUNT(dtypes)) {
        int ry = radii[i][0], rx = radii[i][1], height = 2 * ry + 9, width = 9001;
        test_image in = test_image_new(TEST_SHAPE(1, 1, 1, height, width), dtypes[_i]);
        in.image.kind = dtypes[_i] == GP_U32 ? GP_KIND_LABELS : GP_KIND_IMAGE;
        test_image want = test_image_new(in.image.shape, dtypes[_i]);
        for (int x = 0, value = 1; x < width; x += 100, value++) {
            int y = (int)(test_random() % (uint32_t)height);
            test_set(&in, test_index(&in, 0, 0, 0, y, x), value);
            for (int dy = GP_MAX(-ry, -y); dy <= ry && y + dy < height; dy++)
                for (int dx = GP_MAX(-rx, -x); dx <= rx && x + dx < width; dx++)
                    if (holds(ROUND(0, ry, rx), false, 0, dy, dx))
                        test_set(&want, test_index(&in, 0, 0, 0, y + dy, x + dx), value);
        }
        const char *node = test_printf("out: {op: dilate, in: a, radius: {x: %d, y: %d}}", rx, ry);
        test_image got = test_eval(node, &in, 1);
        test_assert_close(&got, &want, 0, node);
    }
    VERIFY_EACH(_i, TEST_SHAPE(1, 1, 1, 33, 47), ROUND(0, 25, 25), ROUND(0, 30, 30));
}
END_TEST

START_TEST(windows_along_z) {
    VERIFY_EACH(_i, TEST_SHAPE(brief() ? 1 : 2, 7, 2, 11, 19), BOX(2, 3, 3), BOX(3, 1, 1),
                BOX(20, 2, 1), ROUND(1, 1, 1), ROUND(3, 4, 5), ROUND(2, 0, 3), ROUND(2, 3, 0),
                ROUND(9, 2, 2));
    VERIFY_EACH(_i, TEST_SHAPE(1, brief() ? 14 : 150, 1, 2, 3), BOX(12, 1, 1), BOX(40, 1, 2),
                BOX(131, 1, 1));
}
END_TEST

START_TEST(windows_larger_than_the_image) {
    const gp_shape shapes[] = {TEST_SHAPE(1, 1, 1, 1, 1), TEST_SHAPE(1, 1, 1, 1, 17),
                               TEST_SHAPE(1, 1, 1, 17, 1), TEST_SHAPE(1, 1, 1, 9, 16)};
    for (int i = 0; i < TEST_COUNT(shapes); i++)
        VERIFY_EACH(_i, shapes[i], BOX(1, 1, 1), BOX(1, 1001, 1000), ROUND(0, 12, 12),
                    ROUND(0, 1000, 1000));
}
END_TEST

/* Patches of one or two special values each, some larger than the windows. */
START_TEST(nan_is_skipped_and_infinities_and_zeros_are_kept) {
    const float specials[] = {NAN, -NAN, INFINITY, -INFINITY, 0.0F, -0.0F, 1e-45F, -1e-45F, 3e38F};
    test_image in = test_image_new(TEST_SHAPE(1, 2, 1, 72, 72), GP_F32);
    for (int64_t i = 0; i < test_image_samples(&in); i++)
        ((float *)in.data)[i] = specials[test_random() % 2 ? i % 72 / 8 : i / 72 % 72 / 8];
    ((float *)in.data)[1] = gp_bits_float(0x7F800001U); /* a signalling NaN */
    const window windows[] = {BOX(1, 1, 1), BOX(1, 3, 2), BOX(2, 7, 1), ROUND(0, 2, 2),
                              ROUND(1, 1, 2)};
    for (int i = 0; i < TEST_COUNT(windows); i++)
        verify((operation)_i, &in, windows[i]);
}
END_TEST

START_TEST(labels_stay_labels) {
    test_image labels = test_image_new(TEST_SHAPE(1, 1, 1, 9, 9), GP_U32);
    labels.image.kind = GP_KIND_LABELS;
    test_set(&labels, test_index(&labels, 0, 0, 0, 4, 4), 1);
    test_table table = test_eval_table("grown: {op: dilate, in: a, radius: 2}\n"
                                       "out: {op: measure, in: grown}",
                                       &labels, 1);
    ck_assert_int_eq(table.row_count, 1);
    ck_assert_double_eq(test_cell(&table, 0, "area"), 13);
}
END_TEST

/* Arithmetic counts a mask as 0 or 1, and any other uint8 image as it is. */
START_TEST(masks_stay_masks) {
    test_image in = test_image_new(TEST_SHAPE(1, 1, 1, 5, 5), GP_U8);
    test_set(&in, test_index(&in, 0, 0, 0, 2, 2), 200);
    test_image out = test_eval("mask: {op: math, expr: a > 100}\n"
                               "spot: {op: tophat, in: mask, size: 3}\n"
                               "grown: {op: dilate, in: spot, radius: 1}\n"
                               "out: {op: math, expr: grown * 3}",
                               &in, 1);
    ck_assert_double_eq(test_get(&out, test_index(&out, 0, 0, 0, 1, 2)), 3);
    ck_assert_double_eq(test_get(&out, test_index(&out, 0, 0, 0, 1, 1)), 0);
}
END_TEST

START_TEST(bad_windows_are_refused) {
    test_image in = test_image_noise(TEST_SHAPE(1, 1, 1, 5, 5), GP_U8);
    test_assert_refused("out: {op: dilate, in: a}", &in, 1, 2, "needs a window");
    test_assert_refused("out: {op: open, in: a, size: 3, radius: 1}", &in, 1, 2, "not both");
    test_assert_refused("out: {op: erode, in: a, size: 0}", &in, 1, 2, "size");
    test_assert_refused("out: {op: close, in: a, radius: 1.5}", &in, 1, 2, "radius");
    test_assert_refused("out: {op: tophat, in: a, radius: 1001}", &in, 1, 2, "radius");
}
END_TEST

TEST_SUITE(morphology, TEST_KERNELS) {
    tcase_add_loop_test(tests, every_operation_follows_its_definition, 0, TEST_COUNT(dtypes));
    tcase_add_loop_test(tests, boxes_of_every_class_of_size, 0, TEST_COUNT(dtypes));
    tcase_add_loop_test(tests, long_boxes, 0, TEST_COUNT(dtypes));
    tcase_add_loop_test(tests, disks_and_ellipses, 0, TEST_COUNT(dtypes));
    tcase_add_loop_test(tests, disks_across_tiles, 0, TEST_COUNT(dtypes));
    tcase_add_loop_test(tests, large_disks_are_exact, 0, TEST_COUNT(dtypes));
    tcase_add_loop_test(tests, windows_along_z, 0, TEST_COUNT(dtypes));
    tcase_add_loop_test(tests, windows_larger_than_the_image, 0, TEST_COUNT(dtypes));
    tcase_add_loop_test(tests, nan_is_skipped_and_infinities_and_zeros_are_kept, DILATE, OPEN);
    tcase_add_test(tests, labels_stay_labels);
    tcase_add_test(tests, masks_stay_masks);
    tcase_add_test(tests, bad_windows_are_refused);
}
