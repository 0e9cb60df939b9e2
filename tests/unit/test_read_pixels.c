#include "tests/unit/test_read_fixture.h"

#include <fcntl.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <tiffio.h>
#include <unistd.h>

typedef struct {
    int bits, number, samples, compression, predictor, photometric;
    bool planar, tiled, reversed;
    const char *mode; /* libtiff's, for the byte order and BigTIFF */
    int width, height, pages, rows;
} storage;

static storage usual(int bits, int number, int samples, int compression) {
    return (storage){bits,         number,         samples,
                     compression,  PREDICTOR_NONE, PHOTOMETRIC_MINISBLACK,
                     .mode = "wl", .width = 77,    .height = 37,
                     .pages = 2,   .rows = 16};
}

/* Smooth for the lossy codecs; otherwise over the type's range, as far as float32 is exact. */
static double value_at(const storage *how, int page, int sample, int y, int x) {
    if (how->compression == COMPRESSION_JPEG || how->compression == COMPRESSION_WEBP)
        return 40 + 20 * sample + 10 * page + x + y;
    uint32_t hash =
        ((uint32_t)((page * 7 + sample) * 5003 + y) * 4099U + (uint32_t)x) * 2654435761U;
    int bits = GP_MIN(how->bits, 24);
    double value = hash >> (32 - bits);
    if (how->number == SAMPLEFORMAT_UINT)
        return value;
    return (value - (1 << (bits - 1))) / (how->number == SAMPLEFORMAT_IEEEFP ? 8 : 1);
}

static void put_sample(const storage *how, uint8_t *row, size_t index, double value) {
    void *words = row;
    int64_t whole = (int64_t)value;
    if (how->number == SAMPLEFORMAT_IEEEFP && how->bits == 32)
        ((float *)words)[index] = (float)value;
    else if (how->number == SAMPLEFORMAT_IEEEFP)
        ((double *)words)[index] = value;
    else if (how->bits >= 16 && how->bits % 8 == 0)
        memcpy(row + index * (size_t)how->bits / 8, &whole, (size_t)how->bits / 8);
    else
        for (size_t bit = 0, at = index * (size_t)how->bits; bit < (size_t)how->bits; bit++, at++)
            row[at / 8] |= (uint8_t)((whole >> (how->bits - 1 - bit) & 1) << (7 - at % 8));
}

static void write_chunk(TIFF *tiff, const storage *how, int page, int layer, int top, int left) {
    int interleave = how->planar ? 1 : how->samples, width = how->tiled ? 32 : how->width;
    int rows = how->tiled ? how->rows : GP_MIN(how->rows, how->height - top);
    size_t row_bytes = ((size_t)width * interleave * how->bits + 7) / 8;
    uint8_t *chunk = test_alloc(row_bytes * rows);
    for (int y = 0; y < rows; y++)
        for (int i = 0; i < width * interleave; i++)
            put_sample(how, chunk + y * row_bytes, (size_t)i,
                       value_at(how, page, layer + i % interleave, top + y, left + i / interleave));
    tmsize_t bytes = (tmsize_t)row_bytes * rows;
    ck_assert(
        0 <
        (how->tiled
             ? TIFFWriteEncodedTile(tiff, TIFFComputeTile(tiff, left, top, 0, layer), chunk, bytes)
             : TIFFWriteEncodedStrip(tiff, TIFFComputeStrip(tiff, top, layer), chunk, bytes)));
}

static void set_tags(TIFF *tiff, const storage *how) {
    const int tags[][2] = {
        {TIFFTAG_IMAGEWIDTH, how->width},
        {TIFFTAG_IMAGELENGTH, how->height},
        {TIFFTAG_BITSPERSAMPLE, how->bits},
        {TIFFTAG_SAMPLEFORMAT, how->number},
        {TIFFTAG_SAMPLESPERPIXEL, how->samples},
        {TIFFTAG_COMPRESSION, how->compression},
        {TIFFTAG_PHOTOMETRIC, how->photometric},
        {TIFFTAG_PLANARCONFIG, how->planar ? PLANARCONFIG_SEPARATE : PLANARCONFIG_CONTIG},
        {TIFFTAG_FILLORDER, how->reversed ? FILLORDER_LSB2MSB : FILLORDER_MSB2LSB},
        {how->tiled ? TIFFTAG_TILELENGTH : TIFFTAG_ROWSPERSTRIP, how->rows},
        {how->tiled ? TIFFTAG_TILEWIDTH : 0, 32},
        {how->predictor > PREDICTOR_NONE ? TIFFTAG_PREDICTOR : 0, how->predictor},
        {how->compression == COMPRESSION_JPEG ? TIFFTAG_JPEGQUALITY : 0, 98},
        {how->photometric == PHOTOMETRIC_YCBCR ? TIFFTAG_JPEGCOLORMODE : 0, JPEGCOLORMODE_RGB},
        {how->compression == COMPRESSION_WEBP ? TIFFTAG_WEBP_LOSSLESS : 0, 1},
    };
    for (int i = 0; i < TEST_COUNT(tags); i++)
        ck_assert(!tags[i][0] || TIFFSetField(tiff, (uint32_t)tags[i][0], tags[i][1]));
}

static void write_file(const storage *how) {
    TIFFSetWarningHandler(NULL);
    TIFF *tiff = TIFFOpen("a.tif", how->mode);
    ck_assert_ptr_nonnull(tiff);
    for (int page = 0; page < how->pages; page++) {
        set_tags(tiff, how);
        for (int layer = 0; layer < (how->planar ? how->samples : 1); layer++)
            for (int top = 0; top < how->height; top += how->rows)
                for (int left = 0; left < how->width; left += how->tiled ? 32 : how->width)
                    write_chunk(tiff, how, page, layer, top, left);
        ck_assert(TIFFWriteDirectory(tiff));
    }
    TIFFClose(tiff);
}

static test_image expected(const storage *how) {
    bool small = how->number == SAMPLEFORMAT_UINT && how->bits <= 16;
    gp_dtype dtype = !small ? GP_F32 : how->bits > 8 ? GP_U16 : GP_U8;
    test_image want =
        test_image_new(TEST_SHAPE(1, how->pages, how->samples, how->height, how->width), dtype);
    int64_t at = 0;
    for (int page = 0; page < how->pages; page++)
        for (int sample = 0; sample < how->samples; sample++)
            for (int i = 0; i < how->height * how->width; i++)
                test_set(&want, at++, value_at(how, page, sample, i / how->width, i % how->width));
    return want;
}

static void check_storage(storage how) {
    write_file(&how);
    test_image got = read_image("a.tif", FIRST), want = expected(&how);
    test_assert_close(&got, &want, how.compression == COMPRESSION_JPEG ? 4 : 0,
                      test_printf("%d x %d bits of format %d, compression %d, predictor %d, "
                                  "planar %d, tiled %d, mode %s",
                                  how.samples, how.bits, how.number, how.compression, how.predictor,
                                  how.planar, how.tiled, how.mode));
    assert_rectangles("a.tif", FIRST);
    ASSERT_QUIET();
}

/* Every arrangement of one sample type and codec. */
static void check_arrangements(storage how) {
    static const char *const modes[] = {"wl", "wb", "w8l", "w8b"};
    for (int i = 0; i < 12; i++) {
        how.samples = i % 3 ? 3 : 1;
        how.planar = i % 3 == 2;
        how.tiled = i / 3 % 2;
        /* libtiff writes the float predictor wrongly in the other byte order. */
        bool swapped = i >= 6 && how.predictor != PREDICTOR_FLOATINGPOINT;
        how.mode = modes[swapped + 2 * (i % 2)];
        check_storage(how);
    }
}

static const int types[][2] = {
    {1, SAMPLEFORMAT_UINT},    {2, SAMPLEFORMAT_UINT},    {4, SAMPLEFORMAT_UINT},
    {7, SAMPLEFORMAT_UINT},    {8, SAMPLEFORMAT_UINT},    {10, SAMPLEFORMAT_UINT},
    {12, SAMPLEFORMAT_UINT},   {16, SAMPLEFORMAT_UINT},   {19, SAMPLEFORMAT_UINT},
    {24, SAMPLEFORMAT_UINT},   {32, SAMPLEFORMAT_UINT},   {64, SAMPLEFORMAT_UINT},
    {8, SAMPLEFORMAT_INT},     {12, SAMPLEFORMAT_INT},    {16, SAMPLEFORMAT_INT},
    {24, SAMPLEFORMAT_INT},    {32, SAMPLEFORMAT_INT},    {64, SAMPLEFORMAT_INT},
    {32, SAMPLEFORMAT_IEEEFP}, {64, SAMPLEFORMAT_IEEEFP},
};

START_TEST(every_sample_type) {
    storage how = usual(types[_i][0], types[_i][1], 1, COMPRESSION_NONE);
    check_arrangements(how);
    how.compression = COMPRESSION_LZW;
    if (how.bits >= 8 && (how.bits & (how.bits - 1)) == 0)
        how.predictor = PREDICTOR_HORIZONTAL;
    check_arrangements(how);
    how.predictor = PREDICTOR_FLOATINGPOINT;
    if (how.number == SAMPLEFORMAT_IEEEFP)
        check_arrangements(how);
}
END_TEST

static const int codecs[] = {COMPRESSION_ADOBE_DEFLATE, COMPRESSION_DEFLATE, COMPRESSION_ZSTD,
                             COMPRESSION_PACKBITS,      COMPRESSION_LZMA,    COMPRESSION_LERC};

START_TEST(lossless_codecs) {
    storage how = usual(16, SAMPLEFORMAT_UINT, 1, codecs[_i]);
    if (TIFFIsCODECConfigured((uint16_t)how.compression) && how.compression == COMPRESSION_LERC)
        check_storage(how);
    else if (TIFFIsCODECConfigured((uint16_t)how.compression))
        check_arrangements(how);
}
END_TEST

START_TEST(picture_codecs) {
    check_arrangements(usual(8, SAMPLEFORMAT_UINT, 1, COMPRESSION_JPEG));
    for (int tiled = 0; tiled < 2; tiled++) {
        storage how = usual(8, SAMPLEFORMAT_UINT, 3, COMPRESSION_JPEG);
        how.tiled = tiled;
        how.pages = 5;
        how.photometric = PHOTOMETRIC_YCBCR;
        check_storage(how);
        ck_assert(read_image("a.tif", FIRST).image.rgb);
        how.compression = COMPRESSION_WEBP;
        how.photometric = PHOTOMETRIC_RGB;
        if (TIFFIsCODECConfigured(COMPRESSION_WEBP))
            check_storage(how);
    }
    for (int fax = COMPRESSION_CCITTRLE; fax <= COMPRESSION_CCITTFAX4; fax++)
        check_storage(usual(1, SAMPLEFORMAT_UINT, 1, fax));
}
END_TEST

START_TEST(lowest_bit_first) {
    static const int some[] = {COMPRESSION_NONE, COMPRESSION_LZW, COMPRESSION_CCITTFAX4};
    for (int i = 0; i < TEST_COUNT(some); i++) {
        storage how = usual(1, SAMPLEFORMAT_UINT, 1, some[i]);
        how.reversed = true;
        check_storage(how);
    }
}
END_TEST

START_TEST(pages_shared_among_threads) {
    storage how =
        usual(16, SAMPLEFORMAT_UINT, 1 + _i % 2, _i < 2 ? COMPRESSION_NONE : COMPRESSION_LZW);
    how.mode = "wb";
    how.width = 601;
    how.height = 700;
    how.rows = _i == 3 ? 700 : 1;
    check_storage(how);
    how.width = how.height = 1;
    how.pages = 700;
    check_storage(how);
}
END_TEST

START_TEST(any_choice_of_planes_in_any_order) {
    storage how = usual(8, SAMPLEFORMAT_UINT, 3, _i ? COMPRESSION_JPEG : COMPRESSION_NONE);
    how.pages = 7;
    write_file(&how);
    test_image all = read_image("a.tif", FIRST);
    gp_error error;
    gp_file_source *reader = read_open("a.tif", FIRST, &error);
    size_t bytes = gp_image_plane_bytes(&all.image);
    for (int turn = 0; turn < 60; turn++) {
        gp_patch plane = gp_patch_of_plane(&reader->source.image, 0, (int32_t)(test_random() % 7),
                                           turn % 3, test_alloc(bytes));
        ck_assert_msg(reader->source.read(&reader->source, &plane, 1, NULL, &error), "%s",
                      error.text);
        ck_assert_mem_eq(plane.data, (char *)all.data + test_index(&all, 0, plane.z, plane.c, 0, 0),
                         bytes);
    }
    gp_file_source_close(reader);
}
END_TEST

START_TEST(parts_of_long_rows) {
    storage how = usual(_i == 2 ? 12 : 16, SAMPLEFORMAT_UINT, _i == 1 ? 3 : 1, COMPRESSION_NONE);
    how.mode = "wb";
    how.width = 5000;
    how.height = 9;
    check_storage(how);
}
END_TEST

/* What this process has read so far, by the kernel's count. */
static int64_t bytes_read(void) {
    char line[64] = "";
    FILE *counts = fopen("/proc/self/io", "r");
    ck_assert(counts && fgets(line, sizeof line, counts) && fclose(counts) == 0);
    return strtoll(line + strlen("rchar:"), NULL, 10);
}

START_TEST(a_rectangle_reads_only_its_chunks) {
    static const char *const chunks[] = {"T1 Z1 C1 Y1 X4096", "T1 Z1 C1 Y16 X4096",
                                         "T1 Z1 C3 Y16 X32"};
    static const int most_bytes[] = {2 * 20 * 20, 2 * 2 * 16 * 4096, 4 * 3 * 2 * 16 * 32};
    storage how =
        usual(16, SAMPLEFORMAT_UINT, _i == 2 ? 3 : 1, _i ? COMPRESSION_PACKBITS : COMPRESSION_NONE);
    how.tiled = _i == 2;
    how.width = 4096;
    how.height = 128;
    how.pages = 1;
    write_file(&how);
    gp_error error;
    gp_file_source *reader = read_open("a.tif", FIRST, &error);
    ck_assert_str_eq(gp_shape_phrase(reader->source.chunk).text, chunks[_i]);
    uint16_t data[20][20];
    gp_patch patch = {0, 0, 0, 40, 1010, 20, 20, data, sizeof *data};
    int64_t before = bytes_read();
    ck_assert(reader->source.read(&reader->source, &patch, 1, NULL, &error));
    /* The margin is for the tables of offsets, and for what PackBits adds to noise. */
    ck_assert_int_le(bytes_read() - before, most_bytes[_i] * 51 / 50 + 512);
    ck_assert(data[19][19] == value_at(&how, 0, 0, 59, 1029));
    patch.y = how.height - 19;
    ck_assert(!reader->source.read(&reader->source, &patch, 1, NULL, &error));
    ASSERT_HAS(error.text, "a.tif: a rectangle outside the image");
    gp_file_source_close(reader);
}
END_TEST

/* The first files of a stack stay open, and later ones are opened again for each read. */
START_TEST(a_file_that_is_overwritten_is_an_error) {
    const char *path = _i ? "f" : "a";
    for (char name[] = "a"; name[0] <= 'f'; name[0]++) {
        tiff_stack(name, NULL, 0, 2);
        ck_assert_int_eq(utimensat(AT_FDCWD, name, (struct timespec[]){{9}, {9}}, 0), 0);
    }
    gp_error error;
    test_image image;
    gp_file_source *reader = read_open("a b c d e f", FIRST, &error);
    struct stat status;
    ck_assert(stat("f", &status) == 0 && reader->stamps[5].inode == status.st_ino);
    ck_assert(reader->stamps[5].size == (uint64_t)status.st_size);
    ck_assert_int_eq(reader->stamps[5].mtime.tv_sec, 9);
    ck_assert_int_eq(chmod(path, 0600), 0);
    ck_assert(read_planes(reader, 2, &image, &error));
    tiff_stack(path, NULL, 7, 2);
    ck_assert(!read_planes(reader, 2, &image, &error) && error.status == GP_FAILED);
    ASSERT_HAS(error.text, test_printf("%s: the file changed while it was being read", path));
    gp_file_source_close(reader);
}
END_TEST

static void write_words(int bits, int number, const uint64_t *words, int count) {
    tiff_file file = tiff_begin(true, false);
    for (int i = 0; i < count; i++) {
        tiff_tag(&file, TIFFTAG_IMAGEWIDTH, 1);
        tiff_tag(&file, TIFFTAG_IMAGELENGTH, 1);
        tiff_tag(&file, TIFFTAG_BITSPERSAMPLE, (uint32_t)bits);
        tiff_tag(&file, TIFFTAG_SAMPLEFORMAT, (uint32_t)number);
        tiff_directory(&file, tiff_number(&file, words[i], bits / 8), (size_t)bits / 8);
    }
    tiff_save(&file, "a.tif");
}

#define WORDS(...) (const uint64_t[]){__VA_ARGS__}, TEST_COUNT(((const uint64_t[]){__VA_ARGS__}))

START_TEST(short_floats) {
    write_words(16, SAMPLEFORMAT_IEEEFP,
                WORDS(0x3C00, 0xC100, 0x7BFF, 0x0001, 0x8000, 0xFC00, 0x7E00));
    ck_assert_str_eq(read_order("a.tif", FIRST),
                     "T1 Z7 C1: 1 -2.5 65504 5.960464478e-08 -0 -inf nan");
    write_words(24, SAMPLEFORMAT_IEEEFP, WORDS(0x3F0000, 0xC04000, 0x7F0000));
    ck_assert_str_eq(read_order("a.tif", FIRST), "T1 Z3 C1: 1 -2.5 inf");
    ASSERT_QUIET();
}
END_TEST

START_TEST(a_changed_value_warns_once) {
    write_words(64, SAMPLEFORMAT_INT, WORDS(1ULL << 63, 1 << 24, 0xFFFFFFULL << 30));
    read_image("a.tif", FIRST);
    write_words(64, SAMPLEFORMAT_IEEEFP, WORDS(0x7FF8000000000000, 0x7FF0000000000000));
    read_image("a.tif", FIRST);
    ASSERT_QUIET();
    write_words(64, SAMPLEFORMAT_UINT, WORDS((1ULL << 60) + 1, (1 << 24) + 1));
    gp_error error;
    test_image image;
    gp_file_source *reader = read_open("a.tif", FIRST, &error);
    ck_assert(read_planes(reader, 1, &image, &error));
    ASSERT_HAS(test_messages(), "a.tif: some uint64 values change");
    ck_assert(read_planes(reader, 1, &image, &error));
    ASSERT_QUIET();
    gp_file_source_close(reader);
}
END_TEST

START_TEST(labels_are_whole_numbers) {
    gp_read_options labels = {.series = -1, .labels = true, .per = GP_PER_VOLUME};
    write_words(32, SAMPLEFORMAT_UINT, WORDS(UINT32_MAX, (1 << 24) + 1));
    ck_assert_str_eq(read_order("a.tif", labels), "T1 Z2 C1: 4294967295 16777217");
    ck_assert_int_eq(read_image("a.tif", labels).image.per, GP_PER_VOLUME);
    write_words(16, SAMPLEFORMAT_UINT, WORDS(65535));
    ck_assert_str_eq(read_order("a.tif", labels), "T1 Z1 C1: 65535");
    ck_assert_int_eq(read_image("a.tif", labels).image.per, GP_PER_PLANE);
    write_words(32, SAMPLEFORMAT_IEEEFP, WORDS(0x40400000));
    ck_assert_str_eq(read_order("a.tif", labels), "T1 Z1 C1: 3");
    ASSERT_QUIET();
    write_words(32, SAMPLEFORMAT_IEEEFP, WORDS(0x40400000, 0x40200000));
    ASSERT_HAS(read_order("a.tif", labels), "a.tif: page 2: the value 2.5 is no label");
    write_words(16, SAMPLEFORMAT_INT, WORDS(0xFFFF));
    ASSERT_HAS(read_order("a.tif", labels), "the value -1 is no label");
    write_words(64, SAMPLEFORMAT_UINT, WORDS(1ULL << 32));
    ASSERT_HAS(read_order("a.tif", labels), "the value 4294967296 is no label");
}
END_TEST

START_TEST(one_large_integer_in_a_long_row) {
    enum { WIDTH = 200, ODD = 100 };
    tiff_file file = tiff_begin(false, false);
    size_t pixels = file.bytes.length;
    for (uint64_t x = 0; x < WIDTH; x++)
        tiff_number(&file, x == ODD ? (1 << 24) + 1 : x, 4);
    tiff_tag(&file, TIFFTAG_IMAGEWIDTH, WIDTH);
    tiff_tag(&file, TIFFTAG_IMAGELENGTH, 1);
    tiff_tag(&file, TIFFTAG_BITSPERSAMPLE, 32);
    tiff_tag(&file, TIFFTAG_SAMPLEFORMAT, SAMPLEFORMAT_INT);
    tiff_directory(&file, pixels, 4 * WIDTH);
    tiff_save(&file, "a.tif");
    test_image got = read_image("a.tif", (gp_read_options){.labels = _i});
    for (int x = 0; x < WIDTH; x++)
        ck_assert(test_get(&got, x) == (x == ODD ? (1 << 24) + _i : x));
    ck_assert_int_eq(test_messages()[0] == '\0', _i);
    assert_rectangles("a.tif", (gp_read_options){.labels = _i});
}
END_TEST

START_TEST(a_missing_tile_is_zeros) {
    tiff_file file = tiff_begin(false, false);
    size_t tile = tiff_fill(&file, 7, 256), offsets = tiff_number(&file, 0, 4);
    tiff_number(&file, tile, 4);
    size_t counts = tiff_number(&file, 0, 4);
    tiff_number(&file, 256, 4);
    tiff_tag(&file, TIFFTAG_IMAGEWIDTH, 20);
    tiff_tag(&file, TIFFTAG_TILEWIDTH, 16);
    tiff_tag(&file, TIFFTAG_TILELENGTH, 16);
    tiff_tag_at(&file, TIFFTAG_TILEOFFSETS, TIFF_LONG, 2, offsets);
    tiff_tag_at(&file, TIFFTAG_TILEBYTECOUNTS, TIFF_LONG, 2, counts);
    tiff_directory(&file, 0, 0);
    tiff_save(&file, "a.tif");
    test_image got = read_image("a.tif", FIRST);
    for (int i = 0; i < 20 * PAGE_HEIGHT; i++)
        ck_assert(test_get(&got, i) == (i % 20 < 16 ? 0 : 7));
    assert_rectangles("a.tif", FIRST);
}
END_TEST

START_TEST(strips_out_of_order_and_without_counts) {
    tiff_file file = tiff_begin(false, false);
    size_t rows[PAGE_HEIGHT];
    for (int y = PAGE_HEIGHT - 1; y >= 0; y--)
        rows[y] = tiff_fill(&file, y, PAGE_WIDTH);
    tiff_tag_at(&file, TIFFTAG_STRIPOFFSETS, TIFF_SHORT, PAGE_HEIGHT, file.bytes.length);
    for (int y = 0; y < PAGE_HEIGHT; y++)
        tiff_number(&file, rows[y], 2);
    tiff_tag(&file, TIFFTAG_ROWSPERSTRIP, 1);
    tiff_directory(&file, 0, 0);
    tiff_save(&file, "a.tif");
    ck_assert_mem_eq(read_image("a.tif", FIRST).data, "\0\0\0\0\1\1\1\1\2\2\2\2", PAGE_BYTES);
}
END_TEST

START_TEST(subsampled_colours_become_rgb) {
    tiff_file file = tiff_begin(false, false);
    const uint8_t blocks[] = {10, 20, 50, 60, 128, 128, 30, 40, 70, 80, 128, 128};
    tiff_tag(&file, TIFFTAG_IMAGELENGTH, 2);
    tiff_tag(&file, TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_YCBCR);
    tiff_tag(&file, TIFFTAG_SAMPLESPERPIXEL, 3);
    tiff_directory(&file, tiff_bytes(&file, blocks, sizeof blocks), sizeof blocks);
    tiff_save(&file, "a.tif");
    test_image got = read_image("a.tif", FIRST);
    ck_assert(got.image.rgb);
    for (int i = 0; i < 24; i++)
        ck_assert(test_get(&got, i) == 10 * (i % 8 + 1));
    assert_rectangles("a.tif", FIRST);
}
END_TEST

TEST_SUITE(read_pixels, TEST_HOST) {
    tcase_add_loop_test(tests, every_sample_type, 0, TEST_COUNT(types));
    tcase_add_loop_test(tests, lossless_codecs, 0, TEST_COUNT(codecs));
    tcase_add_test(tests, picture_codecs);
    tcase_add_test(tests, lowest_bit_first);
    tcase_add_loop_test(tests, pages_shared_among_threads, 0, 4);
    tcase_add_loop_test(tests, any_choice_of_planes_in_any_order, 0, 2);
    tcase_add_loop_test(tests, parts_of_long_rows, 0, 3);
    tcase_add_loop_test(tests, a_rectangle_reads_only_its_chunks, 0, 3);
    tcase_add_loop_test(tests, a_file_that_is_overwritten_is_an_error, 0, 2);
    tcase_add_test(tests, short_floats);
    tcase_add_test(tests, a_changed_value_warns_once);
    tcase_add_test(tests, labels_are_whole_numbers);
    tcase_add_loop_test(tests, one_large_integer_in_a_long_row, 0, 2);
    tcase_add_test(tests, a_missing_tile_is_zeros);
    tcase_add_test(tests, strips_out_of_order_and_without_counts);
    tcase_add_test(tests, subsampled_colours_become_rgb);
}
