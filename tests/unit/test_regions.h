/* Labels for the suites on objects, and their objects found the plain way. */
#ifndef GP_TESTS_REGIONS_H
#define GP_TESTS_REGIONS_H

#include "tests/support/harness.h"

typedef enum {
    TEST_LABELS_COMPACT,   /* overlapping blobs, numbered from 1 */
    TEST_LABELS_SCATTERED, /* the same with any numbers, the highest possible among them */
    TEST_LABELS_DUST,      /* an object at nearly every pixel, numbered in raster order */
    TEST_LABELS_WILD_DUST, /* the same in clusters of numbers all over the range */
    TEST_LABELS_NOISE,     /* a few objects, mixed pixel by pixel */
    TEST_LABEL_PATTERNS
} test_pattern;

test_image test_labels(gp_shape shape, gp_per per, test_pattern pattern);

typedef struct {
    int t, c, z, y, x;
    uint32_t label;
} test_pixel;

typedef struct {
    const test_pixel *pixels;
    int area;
} test_region;

/* The sample that a pixel reads under broadcasting; NaN outside the image. */
double test_sample_at(const test_image *image, test_pixel pixel);

/* The objects of `labels` broadcast to `shape`, in a table's order, then one with no area. */
const test_region *test_regions(const test_image *labels, gp_shape shape);

bool test_same_scope(gp_per per, test_pixel a, test_pixel b);

/* To 1e-9 relative; NaN equals NaN. */
void test_assert_cell(const test_table *table, int row, const char *column, double want);

/* The mean, std, min, max and sum columns after `prefix`, for the samples at these pixels. */
void test_assert_moments(const test_table *table, int row, const char *prefix,
                         const test_image *image, int channel, test_region region);

/* Statistics for the function below: `median, p0, p2_5, p75, p99_9, p100`. */
extern const char test_percentile_names[];

/* Those columns after `prefix`, for the samples at these pixels. */
void test_assert_percentiles(const test_table *table, int row, const char *prefix,
                             const test_image *image, int channel, test_region region);

/* The pixels of a region at which `mask` is not zero. */
test_region test_region_inside(test_region region, const test_image *mask);

/* The names of the columns, parted by commas. */
const char *test_header(const test_table *table);

#endif
