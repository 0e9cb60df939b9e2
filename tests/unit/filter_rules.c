#include "tests/unit/filter_rules.h"

const char *const rule_borders[4] = {"nearest", "reflect", "mirror", "constant"};

/* Folds the index back one edge at a time. */
static int fold(int index, int size, gp_border border) {
    while (index < 0 || index >= size) {
        if (border == GP_BORDER_CONSTANT)
            return -1;
        if (border == GP_BORDER_NEAREST || size == 1)
            return index < 0 ? 0 : size - 1;
        int skip = border == GP_BORDER_MIRROR;
        index = index < 0 ? skip - 1 - index : 2 * size - 1 - skip - index;
    }
    return index;
}

double rule_sample(const test_image *image, int64_t plane, int y, int x, gp_border border) {
    gp_shape shape = image->image.shape;
    y = fold(y, shape.y, border);
    x = fold(x, shape.x, border);
    return y < 0 || x < 0 ? 0 : test_get(image, (plane * shape.y + y) * shape.x + x);
}

test_image rule_correlate(const test_image *image, gp_axis axis, const double *weights, int radius,
                          gp_border border) {
    test_image out = test_image_new(image->image.shape, GP_F32);
    int size = image->image.shape.size[axis];
    int64_t stride = 1;
    for (int faster = axis + 1; faster < GP_AXES; faster++)
        stride *= image->image.shape.size[faster];
    for (int64_t i = 0; i < test_image_samples(image); i++) {
        int at = (int)(i / stride % size);
        double sum = 0;
        for (int k = -radius; k <= radius; k++) {
            int source = fold(at + k, size, border);
            if (source >= 0)
                sum += weights[radius + k] * test_get(image, i + (source - at) * stride);
        }
        test_set(&out, i, sum);
    }
    return out;
}

void rule_sobel(const test_image *image, int64_t plane, int y, int x, double *dx, double *dy) {
    *dx = *dy = 0;
    for (int along = -1; along <= 1; along++) {
        for (int side = -1; side <= 1; side += 2) {
            int weight = along ? side : 2 * side;
            *dx += weight * rule_sample(image, plane, y + along, x + side, GP_BORDER_NEAREST);
            *dy += weight * rule_sample(image, plane, y + side, x + along, GP_BORDER_NEAREST);
        }
    }
}

test_image rule_apply(const test_image *image, rule_fn *rule, const void *context) {
    gp_shape shape = image->image.shape;
    test_image out = test_image_new(shape, GP_F32);
    for (int64_t i = 0; i < test_image_samples(image); i++)
        test_set(&out, i,
                 rule(image, i / shape.x / shape.y, (int)(i / shape.x % shape.y),
                      (int)(i % shape.x), context));
    return out;
}

double rule_tolerance(gp_dtype dtype) {
    return 2e-6 * (dtype == GP_U8 ? 255 : dtype == GP_U16 ? 65535 : 900);
}

test_image rule_noise_with_holes(gp_shape shape) {
    test_image image = test_image_noise(shape, GP_F32);
    test_set(&image, test_index(&image, 0, 0, 0, shape.y / 2, shape.x / 2), NAN);
    test_set(&image, 0, INFINITY);
    test_set(&image, test_image_samples(&image) - 1, -INFINITY);
    return image;
}
