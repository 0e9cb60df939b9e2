/* libtiff, libpng and Expat read what the writer wrote. */
#include "engine/formats/format.h"
#include "tests/support/harness.h"

#include <expat.h>
#include <math.h>
#include <png.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <tiffio.h>

static gp_error error;

typedef struct {
    const test_image *source;
    gp_sink *sink;
    gp_pool *pool;
    int calls;
} feed;

/* Each call gets every few positions, so that neighbours in the file arrive apart. */
static bool put_share(void *context, int64_t call, gp_error *failure) {
    const feed *work = context;
    const gp_image *image = &work->source->image;
    gp_shape shape = image->shape;
    gp_patch planes[4096];
    int count = 0;
    for (int t = 0; t < shape.t; t++)
        for (int c = 0; c < shape.c; c++)
            for (int z = 0; z < shape.z; z++) {
                int position = t * shape.z + z;
                char *data = (char *)work->source->data +
                             (position * shape.c + c) * gp_image_plane_bytes(image);
                if (position % work->calls == work->calls - 1 - call)
                    planes[count++] = gp_patch_of_plane(image, t, z, c, data);
            }
    return work->sink->write(work->sink, planes, count, work->pool, failure);
}

static bool try_write(const char *path, const test_image *source, gp_write_options options,
                      int threads) {
    feed work = {source, gp_file_sink_open(path, &source->image, &options, test_log(), &error),
                 threads > 1 ? gp_pool_create(threads, &error) : NULL, threads};
    bool ok = work.sink && gp_pool_spawn(work.pool, threads, put_share, &work, &error) &&
              gp_sinks_commit(&work.sink, 1, &error);
    gp_pool_destroy(work.pool);
    gp_sink_close(work.sink);
    return ok;
}

static void write_image(const char *path, const test_image *source, gp_write_options options,
                        int threads) {
    ck_assert_msg(try_write(path, source, options, threads), "%s", error.text);
}

static size_t size_of(const char *path) {
    struct stat found;
    ck_assert_int_eq(stat(path, &found), 0);
    return (size_t)found.st_size;
}

static test_image random_bits(gp_shape shape, gp_dtype dtype) {
    test_image made = test_image_new(shape, dtype);
    for (size_t i = 0; i < test_image_samples(&made) * gp_dtype_bytes(dtype); i++)
        ((uint8_t *)made.data)[i] = test_random() >> 24;
    return made;
}

static int only_private_tags(TIFF *tiff, void *context, const char *module, const char *format,
                             va_list arguments) {
    (void)tiff, (void)context, (void)module;
    char text[256];
    vsnprintf(text, sizeof text, format, arguments);
    ck_assert_msg(strstr(text, "tag 5083"), "libtiff: %s", text);
    return 1;
}

static TIFF *open_tiff(const char *path) {
    TIFFOpenOptions *options = TIFFOpenOptionsAlloc();
    TIFFOpenOptionsSetWarningHandlerExtR(options, only_private_tags, NULL);
    TIFFOpenOptionsSetErrorHandlerExtR(options, only_private_tags, NULL);
    TIFF *tiff = TIFFOpenExt(path, "rc", options);
    TIFFOpenOptionsFree(options);
    ck_assert_ptr_nonnull(tiff);
    return tiff;
}

static void expect_tiff(const char *path, const test_image *want, int samples) {
    size_t plane_bytes = gp_image_plane_bytes(&want->image);
    size_t bytes = gp_dtype_bytes(want->image.dtype);
    char *page = test_alloc(samples * plane_bytes);
    const char *plane = want->data;
    TIFF *tiff = open_tiff(path);
    int64_t planes = 0;
    do {
        char *end = page;
        ck_assert_int_lt(planes, gp_shape_planes(want->image.shape));
        for (uint32_t strip = 0; strip < TIFFNumberOfStrips(tiff); strip++)
            end += TIFFReadEncodedStrip(tiff, strip, end, -1);
        ck_assert_uint_eq(end - page, samples * plane_bytes);
        for (int sample = 0; sample < samples; sample++, planes++, plane += plane_bytes)
            for (size_t at = 0; at < plane_bytes; at += bytes)
                if (memcmp(plane + at, page + at * samples + sample * bytes, bytes) != 0)
                    ck_abort_msg("%s: plane %d differs at byte %zu", path, (int)planes, at);
    } while (TIFFReadDirectory(tiff));
    ck_assert_int_eq(planes, gp_shape_planes(want->image.shape));
    TIFFClose(tiff);
}

static const char *description_of(const char *path) {
    TIFF *tiff = open_tiff(path);
    char *text = "";
    ck_assert(TIFFGetField(tiff, TIFFTAG_IMAGEDESCRIPTION, &text));
    const char *copy = test_printf("%s", text);
    TIFFClose(tiff);
    return copy;
}

START_TEST(every_type_and_form_reads_back) {
    const gp_shape shapes[] = {TEST_SHAPE(1, 1, 1, 1, 1), TEST_SHAPE(2, 3, 3, 7, 5),
                               TEST_SHAPE(1, 1, 3, 301, 299)};
    for (gp_dtype dtype = GP_U8; dtype <= GP_I16; dtype++)
        for (int i = 0; i < TEST_COUNT(shapes); i++) {
            test_image image = random_bits(shapes[i], dtype);
            for (int variant = 0; variant < 4; variant++) {
                bool ome = variant & 1, big = (variant + i + dtype) % 3 == 0;
                image.image.rgb = variant & 2 && shapes[i].c == 3;
                const char *path = ome ? "a.ome.tif" : "a.tif";
                write_image(path, &image,
                            (gp_write_options){_i, big, .provenance = "made by a test"}, 3);
                bool imagej_can = dtype == GP_U8 || (dtype == GP_U16 && shapes[i].z == 1);
                expect_tiff(path, &image, image.image.rgb && (ome || imagej_can) ? 3 : 1);
                ck_assert_int_eq(memchr(test_read_text(path) + 2, 43, 2) != NULL, big);
            }
        }
    ck_assert_str_eq(test_messages(), "");
}
END_TEST

START_TEST(many_pages_and_long_rows) {
    const gp_shape shapes[] = {TEST_SHAPE(1, 2500, 1, 3, 3), TEST_SHAPE(1, 2, 1, 2, 140001)};
    for (int i = 0; i < TEST_COUNT(shapes); i++) {
        test_image image = random_bits(shapes[i], GP_U16);
        write_image("a.tif", &image, (gp_write_options){_i}, 1);
        expect_tiff("a.tif", &image, 1);
    }
}
END_TEST

START_TEST(uncompressed_planes_lie_back_to_back_in_any_order) {
    test_image image = random_bits(TEST_SHAPE(9, 5, 2, 9, 7), GP_F32);
    write_image("a.tif", &image, (gp_write_options){0}, 1);
    write_image("b.tif", &image, (gp_write_options){0}, 4);
    const char *bytes = test_read_text("a.tif");
    ck_assert_uint_eq(size_of("a.tif"), size_of("b.tif"));
    ck_assert_mem_eq(bytes, test_read_text("b.tif"), size_of("a.tif"));
    TIFF *tiff = open_tiff("a.tif");
    ck_assert_mem_eq(bytes + TIFFGetStrileOffset(tiff, 0), image.data,
                     test_image_samples(&image) * sizeof(float));
    TIFFClose(tiff);
}
END_TEST

/* ImageJ would take such a stack for uncompressed. Some length of noise makes the sizes equal. */
START_TEST(compressed_pages_never_lie_one_page_apart) {
    for (int noisy = 0; noisy < 120; noisy++) {
        int width = 60 + noisy % 2;
        test_image image = test_image_new(TEST_SHAPE(1, 2, 1, 1, width), GP_U8);
        for (int x = 0; x < noisy / 2; x++)
            test_set(&image, x, test_random() >> 24);
        write_image("a.tif", &image, (gp_write_options){_i}, 1);
        TIFF *tiff = open_tiff("a.tif");
        uint64_t first = TIFFGetStrileOffset(tiff, 0);
        ck_assert(TIFFReadDirectory(tiff));
        ck_assert_uint_ne(TIFFGetStrileOffset(tiff, 0) - first, width);
        TIFFClose(tiff);
    }
}
END_TEST

/* ImageJ would turn the picture upside down. The noise makes the first strip the slowest. */
START_TEST(strips_lie_in_order_whichever_is_ready_first) {
    test_image image = test_image_new(TEST_SHAPE(1, 1, 1, 4096, 1024), GP_U8);
    memcpy(image.data, random_bits(TEST_SHAPE(1, 1, 1, 256, 1024), GP_U8).data, 256 << 10);
    write_image("a.tif", &image, (gp_write_options){_i}, 4);
    TIFF *tiff = open_tiff("a.tif");
    ck_assert_uint_gt(TIFFNumberOfStrips(tiff), 4);
    for (uint32_t strip = 1; strip < TIFFNumberOfStrips(tiff); strip++)
        ck_assert_uint_gt(TIFFGetStrileOffset(tiff, strip), TIFFGetStrileOffset(tiff, strip - 1));
    TIFFClose(tiff);
    expect_tiff("a.tif", &image, 1);
}
END_TEST

START_TEST(imagej_is_told_only_the_steps_that_are_known) {
    test_image image = test_image_new(TEST_SHAPE(2, 3, 1, 2, 2), GP_U8);
    const struct {
        gp_calibration steps;
        const char *lines;
    } cases[] = {{{0}, ""},
                 {{NAN, -1, INFINITY}, ""},
                 {{0.325, 0.325, 0.7, 1.5}, "unit=micron\nspacing=0.7\nfinterval=1.5\n"},
                 {{0.325}, "unit=micron\nyunit=pixel\n"},
                 {{.z_um = 2}, "unit=pixel\nzunit=micron\nspacing=2\n"}};
    for (int i = 0; i < TEST_COUNT(cases); i++) {
        image.image.calibration = cases[i].steps;
        write_image("a.tif", &image, (gp_write_options){.provenance = "slices=9\n"}, 1);
        ck_assert_str_eq(description_of("a.tif"),
                         test_printf("ImageJ=1.11a\nimages=6\nslices=3\nframes=2\nhyperstack=true\n"
                                     "%sloop=false\n",
                                     cases[i].lines));
    }
}
END_TEST

START_TEST(the_display_range_skips_what_is_not_finite) {
    test_image image = test_image_new(TEST_SHAPE(1, 2, 1, 1, 11), GP_F32);
    const double values[] = {NAN, INFINITY, -INFINITY, -2.5, NAN, 1e30F};
    for (int i = 0; i < TEST_COUNT(values); i++)
        test_set(&image, 4 * i + 1, values[i]);
    write_image("a.tif", &image, (gp_write_options){0}, 2);
    ck_assert_ptr_nonnull(
        strstr(description_of("a.tif"), "min=-2.50000000e+00\nmax=+1.00000002e+30\n"));
    expect_tiff("a.tif", &image, 1);
}
END_TEST

typedef struct {
    gp_text names, text;
    bool in_description;
} ome_findings;

static void on_start(void *context, const char *element, const char **attributes) {
    ome_findings *found = context;
    found->in_description = strcmp(element, "Description") == 0;
    for (; *attributes; attributes += 2)
        if (strcmp(*attributes, "Name") == 0)
            gp_text_printf(&found->names, "[%s]", attributes[1]);
}

static void on_end(void *context, const char *element) {
    (void)element;
    ((ome_findings *)context)->in_description = false;
}

static void on_text(void *context, const char *text, int length) {
    ome_findings *found = context;
    if (found->in_description)
        gp_text_add(&found->text, text, (size_t)length);
}

START_TEST(names_stay_text_in_xml) {
    test_image image = test_image_new(TEST_SHAPE(1, 1, 3, 2, 2), GP_U8);
    image.image.channel_names = (const char *[]){"\"/><a&\n\t\r😀", "", "\x01\xB5\xEF\xBF\xBF"};
    write_image("a.ome.tif", &image, (gp_write_options){.provenance = "]]></a>&lt;\r\n\x1B"}, 1);
    const char *xml = description_of("a.ome.tif");
    ck_assert_ptr_nonnull(strstr(xml, "Name=\"&quot;/&gt;&lt;a&amp;"));
    ome_findings found = {0};
    XML_Parser parser = XML_ParserCreate(NULL);
    XML_SetUserData(parser, &found);
    XML_SetElementHandler(parser, on_start, on_end);
    XML_SetCharacterDataHandler(parser, on_text);
    ck_assert_int_eq(XML_Parse(parser, xml, (int)strlen(xml), true), XML_STATUS_OK);
    XML_ParserFree(parser);
    ck_assert_str_eq(gp_text_string(&found.names), "[\"/><a&\n\t\r😀][\uFFFDµ\uFFFD]");
    ck_assert_str_eq(gp_text_string(&found.text), "]]></a>&lt;\r\n\uFFFD");
    gp_text_free(&found.names);
    gp_text_free(&found.text);
}
END_TEST

START_TEST(colours_and_names_come_back) {
    const char *path = _i % 2 ? "a.ome.tif" : "a.tif";
    const gp_color colors[] = {0xFF8010, 0x0000FF, 0xFFFFFF};
    test_image image = test_image_new(TEST_SHAPE(1, 2, _i < 2 ? 3 : 1, 2, 2), GP_U8);
    write_image(path, &image, (gp_write_options){0}, 1);
    ck_assert_ptr_null(test_read(path).image.channel_colors);
    image.image.channel_colors = colors;
    image.image.channel_names = (const char *[]){"\xB5😀", "", "H&E"};
    write_image(path, &image, (gp_write_options){0}, 1);
    gp_image back = test_read(path).image;
    for (int c = 0; c < (_i < 2 ? 3 : 1); c++)
        ck_assert_int_eq(back.channel_colors[c], colors[c]);
    ck_assert_str_eq(back.channel_names[0], "µ😀");
}
END_TEST

START_TEST(a_missing_or_repeated_plane_is_an_error) {
    test_image image = test_image_new(TEST_SHAPE(1, 2, 1, 2, 2), GP_U8);
    const gp_write_options options = {0};
    gp_sink *sink = gp_file_sink_open("a.tif", &image.image, &options, NULL, &error);
    gp_patch plane = gp_patch_of_plane(&image.image, 0, 0, 0, image.data);
    ck_assert(sink->write(sink, &plane, 1, NULL, &error));
    ck_assert(!sink->write(sink, &plane, 1, NULL, &error));
    ck_assert(!sink->finish(sink, &error));
    ck_assert_str_eq(error.text, "a.tif: only 1 of 2 pages were written");
    gp_sink_close(sink);
}
END_TEST

START_TEST(what_cannot_be_written_is_refused_beforehand) {
    const gp_image small = {TEST_SHAPE(1, 1, 1, 2, 2)},
                   large = {TEST_SHAPE(1, 1024, 1, 2048, 2048)};
    const gp_image table = {small.shape, .kind = GP_KIND_TABLE}, real = {small.shape, GP_F32};
    const gp_image wide = {TEST_SHAPE(1, 1, 1, 70000, 70000)};
    const gp_write_options classic = {.bigtiff = GP_BIGTIFF_NEVER};
    const struct {
        const char *path;
        const gp_image *image;
        gp_write_options options;
        const char *words; /* NULL if it can be written */
    } cases[] = {{"a.bmp", &small, {0}, ".ome.tif"},
                 {"a.csv", &small, {0}, "`measure`"},
                 {"a.tif", &table, {0}, ".csv"},
                 {"a.CSV", &table, {0}, NULL},
                 {"a.png", &real, {0}, "'convert'"},
                 {"a.TIFF", &large, classic, NULL},
                 {"a.Ome.Tiff", &large, classic, "'bigtiff: auto'"},
                 {"a.ome.tif", &large, {0}, NULL},
                 {"a.tif", &wide, classic, "'bigtiff: auto'"}};
    for (int i = 0; i < TEST_COUNT(cases); i++) {
        const gp_format *format = gp_format_for_saving(cases[i].path, &error);
        bool ok =
            format && gp_format_accepts(format, "a", cases[i].image, &cases[i].options, &error);
        ck_assert_msg(cases[i].words
                          ? !ok && error.status == GP_INVALID && strstr(error.text, cases[i].words)
                          : ok,
                      "case %d: %s", i, ok ? "accepted" : error.text);
    }
}
END_TEST

START_TEST(a_parameter_that_the_format_lacks_is_refused) {
    static const char *const cases[][2] = {
        {"a.csv, compression: lzw", "'compression' does not apply"},
        {"a.csv, dtype: uint8", "'dtype' does not apply"},
        {"a.png, bigtiff: true", "'bigtiff' does not apply"}};
    ck_assert_int_eq(
        test_run(test_printf("nodes: {a: {op: load, path: a.tif}, b: {op: save, in: a, path: %s}}",
                             cases[_i][0]),
                 NULL),
        2);
    ck_assert_ptr_nonnull(strstr(test_messages(), cases[_i][1]));
}
END_TEST

START_TEST(rows_with_gaps_between_them_are_written) {
    test_image wide = random_bits(TEST_SHAPE(1, 1, 1, 5, 9), GP_U16);
    const gp_image image = {TEST_SHAPE(1, 1, 1, 5, 4), GP_U16};
    const gp_write_options options = {0};
    gp_sink *sink = gp_file_sink_open("a.tif", &image, &options, NULL, &error);
    gp_patch patch = {.height = 5, .width = 4, .data = wide.data, .pitch_bytes = 18};
    ck_assert(sink->write(sink, &patch, 1, NULL, &error) && gp_sinks_commit(&sink, 1, &error));
    gp_sink_close(sink);
    test_image got = test_read("a.tif");
    for (int y = 0; y < 5; y++)
        ck_assert_mem_eq((uint16_t *)got.data + y * 4, (uint16_t *)wide.data + y * 9, 8);
}
END_TEST

/* As one plane whose rows hold the interleaved samples. */
static test_image read_png(const char *path) {
    FILE *file = fopen(path, "rb");
    png_structp png = png_create_read_struct(PNG_LIBPNG_VER_STRING, NULL, NULL, NULL);
    png_infop info = png_create_info_struct(png);
    png_init_io(png, file);
    png_read_png(png, info, PNG_TRANSFORM_IDENTITY, NULL);
    int width = (int)png_get_image_width(png, info) * png_get_channels(png, info);
    int height = (int)png_get_image_height(png, info);
    bool deep = png_get_bit_depth(png, info) == 16;
    test_image got = test_image_new(TEST_SHAPE(1, 1, 1, height, width), deep ? GP_U16 : GP_U8);
    for (int y = 0; y < height; y++) {
        const uint8_t *row = png_get_rows(png, info)[y];
        for (int x = 0; x < width; x++)
            test_set(&got, y * width + x, deep ? row[2 * x] << 8 | row[2 * x + 1] : row[x]);
    }
    png_destroy_read_struct(&png, &info, NULL);
    fclose(file);
    return got;
}

START_TEST(a_contact_sheet_keeps_values) {
    for (int samples = 1; samples <= 3; samples += 2) {
        test_image image = random_bits(TEST_SHAPE(1, 5, samples, 4, 7), _i);
        image.image.rgb = samples == 3;
        test_image want = test_image_new(TEST_SHAPE(1, 1, 1, 2 * 4, 3 * 7 * samples), _i);
        for (int i = 0; i < test_image_samples(&image); i++) {
            int x = i % 7, y = i / 7 % 4, c = i / 28 % samples, z = i / 28 / samples;
            test_set(&want,
                     test_index(&want, 0, 0, 0, z / 3 * 4 + y, (z % 3 * 7 + x) * samples + c),
                     test_get(&image, i));
        }
        write_image("a.png", &image, (gp_write_options){0}, 3);
        test_image got = read_png("a.png");
        test_assert_close(&got, &want, 0, "sheet");
    }
}
END_TEST

START_TEST(a_wide_sheet_shrinks_but_one_picture_does_not) {
    test_image image = test_image_new(TEST_SHAPE(1, 2, 1, 2, 4097), GP_U8);
    test_set(&image, 0, 255);
    test_set(&image, 4096, 255);
    for (gp_kind kind = GP_KIND_IMAGE; kind <= GP_KIND_MASK; kind++) {
        image.image.kind = kind;
        write_image("a.png", &image, (gp_write_options){0}, 1);
        ck_assert_ptr_nonnull(strstr(test_messages(), "1/3 size"));
        test_image got = read_png("a.png");
        ck_assert(got.image.shape.x == 2 * 1366 && got.image.shape.y == 1);
        ck_assert_double_eq(test_get(&got, 0), kind == GP_KIND_MASK ? 255 : 43);
        ck_assert_double_eq(test_get(&got, 1365), kind == GP_KIND_MASK ? 255 : 64);
    }
    image.image.shape.z = 1;
    write_image("a.png", &image, (gp_write_options){0}, 1);
    test_image got = read_png("a.png");
    test_assert_close(&got, &image, 0, "one picture");
}
END_TEST

START_TEST(labels_fit_a_png_or_fail) {
    test_image labels = test_image_new(TEST_SHAPE(1, 1, 1, 1, 2), GP_U32);
    labels.image.kind = GP_KIND_LABELS;
    test_set(&labels, 1, 65535);
    write_image("a.png", &labels, (gp_write_options){0}, 1);
    test_image got = read_png("a.png");
    ck_assert_double_eq(test_get(&got, 1), 65535);
    test_set(&labels, 1, 65536);
    ck_assert(!try_write("a.png", &labels, (gp_write_options){0}, 1));
    ck_assert_ptr_nonnull(strstr(error.text, "65536 does not fit"));
}
END_TEST

TEST_SUITE(write, TEST_HOST) {
    const int methods = GP_COMPRESSION_ZSTD + 1;
    tcase_add_loop_test(tests, every_type_and_form_reads_back, 0, methods);
    tcase_add_loop_test(tests, many_pages_and_long_rows, 0, methods);
    tcase_add_test(tests, uncompressed_planes_lie_back_to_back_in_any_order);
    tcase_add_loop_test(tests, compressed_pages_never_lie_one_page_apart, 1, methods);
    tcase_add_loop_test(tests, strips_lie_in_order_whichever_is_ready_first, 1, methods);
    tcase_add_test(tests, imagej_is_told_only_the_steps_that_are_known);
    tcase_add_test(tests, the_display_range_skips_what_is_not_finite);
    tcase_add_test(tests, names_stay_text_in_xml);
    tcase_add_loop_test(tests, colours_and_names_come_back, 0, 4);
    tcase_add_test(tests, a_missing_or_repeated_plane_is_an_error);
    tcase_add_loop_test(tests, a_parameter_that_the_format_lacks_is_refused, 0, 3);
    tcase_add_test(tests, rows_with_gaps_between_them_are_written);
    tcase_add_test(tests, what_cannot_be_written_is_refused_beforehand);
    tcase_add_loop_test(tests, a_contact_sheet_keeps_values, GP_U8, GP_U16 + 1);
    tcase_add_test(tests, a_wide_sheet_shrinks_but_one_picture_does_not);
    tcase_add_test(tests, labels_fit_a_png_or_fail);
}
