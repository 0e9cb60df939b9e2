#include "tests/unit/test_regions.h"

#include <math.h>
#include <stdlib.h>

static void draw_blob(test_image *labels, uint32_t label) {
    gp_shape shape = labels->image.shape;
    int t = (int)(test_random() % shape.t), c = (int)(test_random() % shape.c);
    int z0 = (int)(test_random() % shape.z), y0 = (int)(test_random() % shape.y);
    int x0 = (int)(test_random() % shape.x), radius = (int)(test_random() % 12);
    int shear = (int)(test_random() % 3) - 1;
    for (int z = z0; z < GP_MIN(z0 + 2, shape.z); z++)
        for (int y = GP_MAX(y0 - radius, 0); y <= GP_MIN(y0 + radius, shape.y - 1); y++)
            for (int x = 0; x < shape.x; x++)
                if (hypot(y - y0, x - x0 + shear * (y - y0)) <= radius)
                    test_set(labels, test_index(labels, t, z, c, y, x), label);
}

static uint32_t speck(test_pattern pattern, int64_t index) {
    if (test_random() % 8 == 0)
        return 0;
    if (pattern == TEST_LABELS_DUST)
        return (uint32_t)index + 1;
    if (pattern == TEST_LABELS_NOISE)
        return 1 + test_random() % 3 / 2 * (test_random() % 5);
    uint32_t label = test_random();
    return index % 2 ? label : label & 0xC0100C3F;
}

test_image test_labels(gp_shape shape, gp_per per, test_pattern pattern) {
    test_image labels = test_image_new(shape, GP_U32);
    labels.image.kind = GP_KIND_LABELS;
    labels.image.per = per;
    int64_t samples = test_image_samples(&labels);
    uint32_t blobs = (uint32_t)(samples / 400 + 1);
    if (pattern >= TEST_LABELS_DUST)
        for (int64_t i = 0; i < samples; i++)
            test_set(&labels, i, speck(pattern, i));
    else
        for (uint32_t i = 1; i <= blobs; i++)
            draw_blob(&labels, pattern == TEST_LABELS_COMPACT ? i
                               : i == blobs                   ? UINT32_MAX
                                                              : test_random() >> i % 32);
    return labels;
}

double test_sample_at(const test_image *image, test_pixel at) {
    gp_shape shape = image->image.shape;
    int index[] = {at.t, at.z, at.c, at.y, at.x};
    for (int axis = 0; axis < GP_AXES; axis++) {
        if (index[axis] < 0 || (shape.size[axis] > 1 && index[axis] >= shape.size[axis]))
            return NAN;
        index[axis] %= shape.size[axis];
    }
    return test_get(image, test_index(image, index[0], index[1], index[2], index[3], index[4]));
}

bool test_same_scope(gp_per per, test_pixel a, test_pixel b) {
    return a.t == b.t && a.c == b.c && (per == GP_PER_VOLUME || a.z == b.z);
}

static int compare_labels(const void *a, const void *b) {
    uint32_t first = ((const test_pixel *)a)->label, second = ((const test_pixel *)b)->label;
    return (first > second) - (first < second);
}

const test_region *test_regions(const test_image *labels, gp_shape shape) {
    int plane = shape.y * shape.x, all = (int)gp_shape_planes(shape) * plane, count = 0;
    int scope = labels->image.per == GP_PER_VOLUME ? shape.z * plane : plane;
    test_pixel *pixels = test_alloc((size_t)all * sizeof *pixels);
    test_region *regions = test_alloc(((size_t)all + 1) * sizeof *regions);
    for (int i = 0; i < all; i++) {
        int p = i / plane;
        pixels[i] = (test_pixel){p / shape.z / shape.c, p / shape.z % shape.c, p % shape.z,
                                 i % plane / shape.x, i % shape.x};
        pixels[i].label = (uint32_t)test_sample_at(labels, pixels[i]);
    }
    for (int i = 0; i < all; i++) {
        if (i % scope == 0)
            qsort(pixels + i, (size_t)scope, sizeof *pixels, compare_labels);
        if (!pixels[i].label)
            continue;
        if (i % scope == 0 || pixels[i].label != pixels[i - 1].label)
            regions[count++].pixels = pixels + i;
        regions[count - 1].area++;
    }
    return regions;
}

void test_assert_cell(const test_table *table, int row, const char *column, double want) {
    double got = test_cell(table, row, column);
    bool close = isfinite(want) && fabs(got - want) <= 1e-9 * fabs(want);
    if (!close && got != want && !(isnan(got) && isnan(want)))
        ck_abort_msg("row %d: %s is %.15g, not %.15g", row, column, got, want);
}

void test_assert_moments(const test_table *table, int row, const char *prefix,
                         const test_image *image, int channel, test_region region) {
    long double sum = 0, squares = 0, count = 0;
    double least = NAN, greatest = NAN;
    for (int sweep = 0; sweep < 2; sweep++)
        for (int i = 0; i < region.area; i++) {
            test_pixel pixel = region.pixels[i];
            pixel.c += channel;
            double value = test_sample_at(image, pixel);
            least = fmin(least, value);
            greatest = fmax(greatest, value);
            if (!isnan(value) && sweep == 0) {
                sum += value;
                count++;
            } else if (!isnan(value)) {
                squares += (value - sum / count) * (value - sum / count);
            }
        }
    static const char *const names[] = {"mean", "std", "min", "max", "sum"};
    double wanted[] = {(double)(sum / count), (double)sqrtl(squares / count), least, greatest,
                       count > 0 ? (double)sum : NAN};
    for (int i = 0; i < TEST_COUNT(names); i++)
        test_assert_cell(table, row, test_printf("%s%s", prefix, names[i]), wanted[i]);
}

const char test_percentile_names[] = "median, p0, p2_5, p75, p99_9, p100";

static int compare_numbers(const void *a, const void *b) {
    double first = *(const double *)a, second = *(const double *)b;
    return (first > second) - (first < second);
}

void test_assert_percentiles(const test_table *table, int row, const char *prefix,
                             const test_image *image, int channel, test_region region) {
    static const char *const names[] = {"median", "p0", "p2_5", "p75", "p99_9", "p100"};
    static const double percents[] = {50, 0, 2.5, 75, 99.9, 100};
    double *sorted = test_alloc(((size_t)region.area + 1) * sizeof *sorted);
    int count = 0;
    for (int i = 0; i < region.area; i++) {
        test_pixel pixel = region.pixels[i];
        pixel.c += channel;
        sorted[count] = test_sample_at(image, pixel);
        count += !isnan(sorted[count]);
    }
    qsort(sorted, (size_t)count, sizeof *sorted, compare_numbers);
    for (int i = 0; i < TEST_COUNT(names); i++) {
        double want = NAN;
        if (count) {
            double position = (count - 1) * (percents[i] / 100), weight = fmod(position, 1);
            long double lower = sorted[(int)position], upper = sorted[(int)ceil(position)];
            want = (double)(weight > 0 ? lower * (1 - weight) + upper * weight : lower);
        }
        test_assert_cell(table, row, test_printf("%s%s", prefix, names[i]), want);
    }
}

test_region test_region_inside(test_region region, const test_image *mask) {
    test_pixel *pixels = test_alloc((size_t)region.area * sizeof *pixels);
    int area = 0;
    for (int i = 0; i < region.area; i++)
        if (test_sample_at(mask, region.pixels[i]) != 0)
            pixels[area++] = region.pixels[i];
    return (test_region){pixels, area};
}

const char *test_header(const test_table *table) {
    const char *header = table->columns[0];
    for (int i = 1; i < table->column_count; i++)
        header = test_printf("%s,%s", header, table->columns[i]);
    return header;
}
