/* Images and files for tests. */
#include "engine/formats/format.h"
#include "engine/formats/io/outfile.h"
#include "tests/support/state.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

struct test_state test_state;

void *test_alloc(size_t bytes) {
    void *memory = gp_region_array(&test_state.region, bytes, 1);
    if (!memory)
        ck_abort_msg("out of memory");
    return memory;
}

const char *test_printf(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    size_t bytes = (size_t)vsnprintf(NULL, 0, format, arguments) + 1;
    va_end(arguments);
    char *text = test_alloc(bytes);
    va_start(arguments, format);
    vsnprintf(text, bytes, format, arguments);
    va_end(arguments);
    return text;
}

uint32_t test_random(void) { /* SplitMix64 */
    uint64_t x = test_state.random += 0x9E3779B97F4A7C15U;
    x = (x ^ x >> 30) * 0xBF58476D1CE4E5B9U;
    x = (x ^ x >> 27) * 0x94D049BB133111EBU;
    return (uint32_t)((x ^ x >> 31) >> 32);
}

static double uniform(void) {
    return test_random() / 0x1p32;
}

test_image test_image_new(gp_shape shape, gp_dtype dtype) {
    test_image image = {.image = {.shape = shape, .dtype = dtype}};
    image.data = test_alloc((size_t)test_image_samples(&image) * gp_dtype_bytes(dtype));
    return image;
}

/* From 0 up to 1, onto the type's range. */
static double scaled(double level, gp_dtype dtype) {
    if (dtype == GP_F32)
        return 1000 * level - 100;
    return floor(ldexp(level, 8 * (int)gp_dtype_bytes(dtype))) - (dtype == GP_I16 ? 32768 : 0);
}

test_image test_image_noise(gp_shape shape, gp_dtype dtype) {
    test_image image = test_image_new(shape, dtype);
    for (int64_t i = 0; i < test_image_samples(&image); i++)
        test_set(&image, i, scaled(uniform(), dtype));
    return image;
}

test_image test_image_cells(gp_shape shape, gp_dtype dtype) {
    test_image image = test_image_new(shape, dtype);
    double phase[] = {7 * uniform(), 7 * uniform(), 7 * uniform()};
    for (int64_t i = 0; i < test_image_samples(&image); i++) {
        int64_t row = i / shape.x, plane = row / shape.y;
        double x = (double)(i % shape.x), y = (double)(row % shape.y), z = 0.3 * (double)plane;
        double field = sin(0.31 * x + 0.07 * y + z + phase[0]) +
                       sin(0.27 * y - 0.11 * x + phase[1]) +
                       sin(0.13 * x + 0.17 * y - z + phase[2]);
        double level = 0.1 + 0.8 * (field > 0.6) + 0.15 * (uniform() - uniform());
        test_set(&image, i, scaled(fmin(fmax(level, 0), 1 - 0x1p-33), dtype));
    }
    return image;
}

int64_t test_image_samples(const test_image *image) {
    gp_shape shape = image->image.shape;
    return gp_shape_planes(shape) * shape.y * shape.x;
}

int64_t test_index(const test_image *image, int t, int z, int c, int y, int x) {
    gp_shape shape = image->image.shape;
    return ((((int64_t)t * shape.z + z) * shape.c + c) * shape.y + y) * shape.x + x;
}

#define EACH_TYPE(X)                                                                               \
    X(GP_U8, uint8_t)                                                                              \
    X(GP_U16, uint16_t)                                                                            \
    X(GP_U32, uint32_t)                                                                            \
    X(GP_I16, int16_t)                                                                             \
    X(GP_F32, float)

double test_get(const test_image *image, int64_t index) {
#define GET(which, type)                                                                           \
    if (image->image.dtype == (which))                                                             \
        return ((const type *)image->data)[index];
    EACH_TYPE(GET)
    return NAN;
}

void test_set(test_image *image, int64_t index, double value) {
#define SET(which, type)                                                                           \
    if (image->image.dtype == (which))                                                             \
        ((type *)image->data)[index] = (type)value;
    EACH_TYPE(SET)
}

static gp_patch *planes_of(const test_image *image) {
    gp_shape shape = image->image.shape;
    gp_patch *planes = test_alloc((size_t)gp_shape_planes(shape) * sizeof *planes), *next = planes;
    size_t bytes = gp_dtype_bytes(image->image.dtype);
    for (int t = 0; t < shape.t; t++)
        for (int c = 0; c < shape.c; c++)
            for (int z = 0; z < shape.z; z++)
                *next++ = gp_patch_of_plane(&image->image, t, z, c,
                                            (char *)image->data +
                                                (size_t)test_index(image, t, z, c, 0, 0) * bytes);
    return planes;
}

void test_write(const char *path, const test_image *image) {
    gp_error error;
    gp_write_options options = {0};
    gp_sink *sink = gp_file_sink_open(path, &image->image, &options, NULL, &error);
    bool ok = sink &&
              sink->write(sink, planes_of(image), (int)gp_shape_planes(image->image.shape), NULL,
                          &error) &&
              gp_sinks_commit(&sink, 1, &error);
    ck_assert_msg(ok, "%s", error.text);
    gp_sink_close(sink);
}

test_image test_read(const char *path) {
    gp_error error;
    gp_read_options options = {.series = -1};
    gp_file_source *reader = gp_file_source_open(&path, 1, &options, NULL, &error);
    if (reader && strcmp(reader->stored_dtype, "uint32") == 0) {
        gp_file_source_close(reader);
        options.labels = true;
        reader = gp_file_source_open(&path, 1, &options, NULL, &error);
    }
    ck_assert_msg(reader, "%s", error.text);
    const gp_image *found = &reader->source.image;
    test_image image = test_image_new(found->shape, found->dtype);
    image.image = *found;
    size_t color_bytes = (size_t)found->shape.c * sizeof(gp_color);
    if (found->channel_colors)
        image.image.channel_colors =
            memcpy(test_alloc(color_bytes), found->channel_colors, color_bytes);
    if (found->channel_names) {
        const char **names = test_alloc((size_t)found->shape.c * sizeof *names);
        for (int c = 0; c < found->shape.c; c++)
            names[c] = test_printf("%s", found->channel_names[c]);
        image.image.channel_names = names;
    }
    bool ok = reader->source.read(&reader->source, planes_of(&image),
                                  (int)gp_shape_planes(found->shape), NULL, &error);
    ck_assert_msg(ok, "%s", error.text);
    gp_file_source_close(reader);
    return image;
}

void test_write_text(const char *path, const char *text) {
    gp_error error;
    bool ok = gp_outfile_save(path, text, strlen(text), false, &error);
    ck_assert_msg(ok, "%s", error.text);
}

const char *test_read_text(const char *path) {
    FILE *file = fopen(path, "rb");
    ck_assert_msg(file && fseek(file, 0, SEEK_END) == 0, "cannot read %s", path);
    size_t bytes = (size_t)ftell(file);
    char *text = test_alloc(bytes + 1);
    rewind(file);
    ck_assert_uint_eq(fread(text, 1, bytes, file), bytes);
    fclose(file);
    return text;
}

void test_assert_close(const test_image *got, const test_image *want, double tolerance,
                       const char *what) {
    gp_shape shape = want->image.shape;
    ck_assert_msg(!memcmp(got->image.shape.size, shape.size, sizeof shape.size) &&
                      got->image.dtype == want->image.dtype,
                  "%.900s: got %s, not %s", what, gp_image_phrase(&got->image).text,
                  gp_image_phrase(&want->image).text);
    for (int64_t i = 0, count = test_image_samples(want); i < count; i++) {
        double a = test_get(got, i), b = test_get(want, i);
        if (a != b && !(isnan(a) && isnan(b)) && !(fabs(a - b) <= tolerance))
            ck_abort_msg("%.900s: got %.9g, not %.9g, at page %d, y %d, x %d of %s", what, a, b,
                         (int)(i / shape.x / shape.y), (int)(i / shape.x % shape.y),
                         (int)(i % shape.x), gp_image_phrase(&want->image).text);
    }
}
