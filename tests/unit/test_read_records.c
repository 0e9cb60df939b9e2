/* The dialects that describe a stack in binary records. */
#include "tests/unit/test_read_fixture.h"

#include <fcntl.h>
#include <unistd.h>

static size_t add_words(tiff_file *file, const uint32_t *words, int count) {
    size_t at = file->bytes.length;
    for (int i = 0; i < count; i++)
        tiff_number(file, words[i], 4);
    return at;
}

#define WORDS(file, ...)                                                                           \
    add_words(file, (const uint32_t[]){__VA_ARGS__}, TEST_COUNT(((const uint32_t[]){__VA_ARGS__})))

static size_t add_counted(tiff_file *file, const char *text, size_t terminator) {
    size_t at = tiff_number(file, strlen(text) + terminator, 4);
    tiff_bytes(file, text, strlen(text) + terminator);
    return at;
}

static void patch_real(tiff_file *file, size_t at, double value) {
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    tiff_patch(file, at, bits, 8);
}

static void write_stk(int32_t distance, uint32_t interval_ms, int stored) {
    tiff_file file = tiff_begin(false, false);
    uint32_t x = WORDS(&file, 650, 1), y = WORDS(&file, 1400, 2),
             unit = add_counted(&file, "nm", 1);
    tiff_tag_at(&file, 33628, TIFF_LONG, 5, WORDS(&file, 3, 1, 4, x, 5, y, 6, unit, 15, 100));
    tiff_tag_at(&file, 33629, TIFF_RATIONAL, 3, file.bytes.length);
    for (uint32_t i = 0; i < 3; i++) {
        uint32_t ms = 86399000 + i * interval_ms;
        WORDS(&file, (uint32_t)distance, 2, 2455000 + ms / 86400000, ms % 86400000, 0, 0);
    }
    size_t pixels = file.bytes.length;
    for (int i = 0; i < stored; i++)
        tiff_fill(&file, i, PAGE_BYTES);
    tiff_directory(&file, pixels, PAGE_BYTES);
    tiff_save(&file, "a");
}

START_TEST(stk_planes_are_slices_or_frames) {
    write_stk(-500, 40, 3);
    ck_assert_str_eq(read_order("a", FIRST), "T1 Z3 C1: 0 1 2");
    ck_assert_str_eq(read_facts("a", FIRST), "0.65 0.7 0.25 0");
    write_stk(0, 750, 3);
    ck_assert_str_eq(read_order("a", FIRST), "T3 Z1 C1: 0 1 2");
    ck_assert_str_eq(read_facts("a", FIRST), "0.65 0.7 0 0.75");
    write_stk(0, 0, 3);
    ck_assert_str_eq(read_order("a", FIRST), "T1 Z3 C1: 0 1 2");
    ASSERT_QUIET();
    write_stk(0, 0, 2);
    ASSERT_HAS(read_order("a", FIRST), "error 1: a: page 3: the metadata promises 3 pages");
}
END_TEST

typedef struct {
    uint32_t scan, frames, slices, positions;
} lsm_sizes;

static tiff_file begin_lsm(lsm_sizes sizes) {
    tiff_file file = tiff_begin(false, false);
    size_t names = WORDS(&file, 0, 2, 2, 24, 32, 0, 0x0080FF, 0xFF0000);
    add_counted(&file, "Ch1", 1);
    add_counted(&file, "Ch\xE4", 1);
    size_t stamps = WORDS(&file, 8 + 8 * sizes.frames, sizes.frames);
    for (uint32_t i = 0; i < sizes.frames; i++)
        patch_real(&file, tiff_fill(&file, 0, 8), 1000 + 2.5 * i);
    size_t record = tiff_fill(&file, 0, 464);
    const size_t fields[][2] = {
        {0, 0x0400494C},  {4, 464},     {16, sizes.slices}, {24, sizes.frames},
        {88, sizes.scan}, {108, names}, {132, stamps},      {264, sizes.positions}};
    for (int i = 0; i < TEST_COUNT(fields); i++)
        tiff_patch(&file, record + fields[i][0], fields[i][1], 4);
    for (size_t i = 0; i < 3; i++)
        patch_real(&file, record + 40 + 8 * i, 1e-7 * (double)(i + 1));
    tiff_tag_at(&file, 34412, TIFF_BYTE, 464, record);
    return file;
}

/* Two channels, whose bit depths lie behind an offset, and then the thumbnail. */
static void add_lsm_page(tiff_file *file, uint32_t first, uint32_t second, bool compressed) {
    tiff_tag_at(file, TIFFTAG_BITSPERSAMPLE, TIFF_SHORT, 2, WORDS(file, 8 << 16 | 8));
    tiff_tag(file, TIFFTAG_SAMPLESPERPIXEL, 2);
    tiff_tag(file, TIFFTAG_PLANARCONFIG, PLANARCONFIG_SEPARATE);
    tiff_tag(file, TIFFTAG_COMPRESSION, compressed ? COMPRESSION_PACKBITS : COMPRESSION_NONE);
    tiff_tag(file, TIFFTAG_PREDICTOR, compressed ? PREDICTOR_NONE : PREDICTOR_HORIZONTAL);
    tiff_tag_at(file, TIFFTAG_STRIPOFFSETS, TIFF_LONG, 2, WORDS(file, first, second));
    tiff_tag_at(file, TIFFTAG_STRIPBYTECOUNTS, TIFF_LONG, 2, WORDS(file, PAGE_BYTES, PAGE_BYTES));
    tiff_directory(file, 0, 0);
    tiff_tag(file, TIFFTAG_SUBFILETYPE, FILETYPE_REDUCEDIMAGE);
    tiff_pages(file, 99, 1);
}

/* PackBits' literal runs make the strips longer than the decoded size, which is their count. */
static void write_lsm(lsm_sizes sizes, int pages, bool compressed) {
    tiff_file file = begin_lsm(sizes);
    for (int page = 0; page < pages; page++) {
        uint32_t strips[2];
        for (int c = 0; c < 2; c++) {
            strips[c] = tiff_fill(&file, PAGE_BYTES - 1, compressed);
            tiff_fill(&file, 2 * page + c, PAGE_BYTES);
        }
        add_lsm_page(&file, strips[0], strips[1], compressed);
    }
    tiff_save(&file, "a");
}

START_TEST(lsm_positions_are_series) {
    write_lsm((lsm_sizes){6, 2, 2, 2}, 8, _i);
    ck_assert_str_eq(read_order("a", SERIES(1)), "T2 Z2 C2: 8 9 10 11 12 13 14 15");
    ck_assert_str_eq(read_facts("a", SERIES(0)),
                     "0.1 0.2 0.3 2.5 [Ch1] [Ch\u00E4] #ff8000 #0000ff");
    write_lsm((lsm_sizes){1, 1, PAGE_HEIGHT, 0}, 1, _i);
    ck_assert_str_eq(read_order("a", FIRST), "T1 Z1 C2: 0 1");
    ASSERT_HAS(read_facts("a", FIRST), "0.1 0.3 0 0");
    ASSERT_QUIET();
    write_lsm((lsm_sizes){0, 1, 3, 1}, 2, _i);
    ASSERT_HAS(read_order("a", FIRST),
               "error 1: a: the LSM record promises 3 pages, but there are 2");
}
END_TEST

/* The file has holes, and takes a few blocks of disk. */
START_TEST(lsm_offsets_wrap_past_4_gib) {
    const uint64_t gib = 1 << 30;
    const uint64_t written[4][2] = {{gib, gib + 99},
                                    {4 * gib - 50, 4 * gib + 5000},
                                    {6 * gib, 6 * gib + PAGE_BYTES},
                                    {9 * gib, 9 * gib + 99}};
    tiff_file file = begin_lsm((lsm_sizes){3, 2, 1, 2});
    for (int listed = 0; listed < 4; listed++) {
        const uint64_t *strips = written[listed % 2 * 2 + listed / 2];
        add_lsm_page(&file, (uint32_t)strips[0], (uint32_t)strips[1], false);
    }
    tiff_save(&file, "a");
    int fd = open("a", O_WRONLY);
    for (int i = 0; i < 8; i++) {
        uint8_t pixels[PAGE_BYTES] = {(uint8_t)(i + 1)};
        ck_assert(pwrite(fd, pixels, PAGE_BYTES, (off_t)written[i / 2][i % 2]) == PAGE_BYTES);
    }
    ck_assert_int_eq(close(fd), 0);
    ck_assert_str_eq(read_order("a", SERIES(0)), "T2 Z1 C2: 1 2 5 6");
    ck_assert_str_eq(read_order("a", SERIES(1)), "T2 Z1 C2: 3 4 7 8");
    ck_assert_int_eq(truncate("a", (off_t)(8 * gib)), 0);
    ASSERT_HAS(read_order("a", SERIES(0)), "error 1: a: page 7: the file ends");
}
END_TEST

#define SUMMARY                                                                                    \
    "{\"z-step_um\": \"-2\", \"Interval_ms\": 500, \"ChNames\": [\"DAPI\", \"Cy5\"], "             \
    "\"ChColors\": [-16776961, -65281], \"InitialPositionList\": [{\"Label\": \"A1\"}, {}, {}, "   \
    "{}, "                                                                                         \
    "{}, {\"Label\": \"B2\"}]}"

static void assert_series_names(const char *path, const char *first, const char *second) {
    gp_error error;
    gp_file_source *reader = read_open(path, SERIES(0), &error);
    ck_assert(reader && reader->series_count == 2 && reader->series_names);
    ck_assert_str_eq(reader->series_names[0], first);
    ck_assert_str_eq(reader->series_names[1], second);
    gp_file_source_close(reader);
}

/* Each of `places` is channel, slice, frame and position. */
static void write_mmstack(const char *path, int first, const uint32_t (*places)[4], int count) {
    tiff_file file = tiff_begin(false, false);
    size_t pointer = WORDS(&file, 54773648, 0, 0, 0, 0, 0, 2355492) + 4;
    add_counted(&file, SUMMARY, 0);
    size_t map = WORDS(&file, 3453623, (uint32_t)count + 1);
    tiff_patch(&file, pointer, map, 4);
    tiff_fill(&file, 0, 20 * ((size_t)count + 1));
    for (int i = 0; i < count; i++) {
        tiff_text(&file, TIFFTAG_IMAGEDESCRIPTION, "ImageJ=1.51\nimages=77\n");
        tiff_text(&file, 51123, "{\"PixelSizeUm\": 0.16}");
        tiff_pages(&file, first + i, 1);
        for (int k = 0; k < 5; k++)
            tiff_patch(&file, map + 8 + 20 * i + 4 * k, k < 4 ? places[i][k] : file.directory, 4);
    }
    tiff_save(&file, path);
}

START_TEST(micromanager_follows_its_index_map) {
    static const uint32_t places[][4] = {{0, 0, 0, 5}, {0, 1, 0, 5}, {1, 0, 0, 5},
                                         {1, 1, 0, 5}, {0, 0, 0, 7}, {0, 0, 1, 5},
                                         {0, 1, 1, 5}, {1, 0, 1, 5}, {1, 1, 1, 5}};
    const char *path = "a_MMStack.ome.tif", *next = "a_MMStack_1.ome.tif";
    write_mmstack(path, 0, places, 6);
    ASSERT_HAS(read_order(path, SERIES(0)), "the 5 pages in Micro-Manager's index do not fill");
    ck_assert_str_eq(read_order(path, (gp_read_options){.incomplete = true}), "T1 Z2 C2: 0 2 1 3");
    ASSERT_HAS(test_messages(), "taking the first 1 of 2 frames");
    write_mmstack(next, 6, places + 6, 3);
    ck_assert_str_eq(read_order(path, SERIES(0)), "T2 Z2 C2: 0 2 1 3 5 7 6 8");
    ck_assert_str_eq(read_order(path, SERIES(1)), "T1 Z1 C1: 4");
    assert_series_names(path, "B2", "");
    ck_assert_str_eq(read_facts(path, SERIES(0)), "0.16 0.16 2 0.5 [DAPI] [Cy5] #0000ff #ff00ff");
    write_mmstack(path, 0, places, 4);
    write_mmstack(next, 4, places, 4);
    ck_assert_str_eq(read_order(path, FIRST), "T1 Z2 C2: 0 2 1 3");
    ASSERT_QUIET();
}
END_TEST

static void write_ndtiff(tiff_file *index, const char *path, int first, const char *const axes[2]) {
    tiff_file file = tiff_begin(false, false);
    WORDS(&file, 483729, 3, 3, 2355492);
    add_counted(&file, "{\"PixelSize_um\": 0.2}", 0);
    for (int i = 0; i < 2; i++) {
        add_counted(index, axes[i], 0);
        add_counted(index, path, 0);
        WORDS(index, (uint32_t)file.bytes.length, PAGE_WIDTH, PAGE_HEIGHT, 0, 0, 0, 0, 0);
        tiff_pages(&file, first + i, 1);
    }
    tiff_save(&file, path);
}

START_TEST(ndtiff_follows_the_index_file) {
    tiff_file index = {0};
    write_ndtiff(
        &index, "a.tif", 0,
        (const char *[]){"{\"z\":1,\"channel\":\"GFP\"}", "{\"z\":-1,\"channel\":\"GFP\"}"});
    write_ndtiff(
        &index, "a_1.tif", 2,
        (const char *[]){"{\"z\":1,\"channel\":\"DAPI\"}", "{\"z\":-1,\"channel\":\"DAPI\"}"});
    write_ndtiff(&index, "a_2.tif", 4,
                 (const char *[]){"{\"time\":0,\"row\":1}", "{\"time\":1,\"row\":1}"});
    ck_assert_str_eq(read_order("a_1.tif", FIRST), "T1 Z2 C1: 2 3");
    size_t length = index.bytes.length;
    tiff_fill(&index, 0, 100);
    tiff_save(&index, "NDTiff.index");
    ck_assert_str_eq(read_order("a_1.tif", SERIES(0)), "T1 Z2 C2: 1 3 0 2");
    ck_assert_str_eq(read_order("a.tif", SERIES(1)), "T2 Z1 C1: 4 5");
    assert_series_names("a.tif", "", "row=1");
    ck_assert_str_eq(read_facts("a.tif", SERIES(0)), "0.2 0.2 0 0 [GFP] [DAPI]");
    ASSERT_QUIET();
    ck_assert_int_eq(truncate("NDTiff.index", (off_t)length - 1), 0);
    ASSERT_HAS(read_order("a.tif", FIRST), "entry 6 of NDTiff.index is broken");
}
END_TEST

typedef struct {
    const char *name;
    uint32_t size;
    double step;
    const char *unit;
} fluoview_dimension;

static void write_fluoview(int pages) {
    static const fluoview_dimension dimensions[] = {{"X", PAGE_WIDTH, 0.5, "\xB5m"},
                                                    {"Y", PAGE_HEIGHT, 0.25, "um"},
                                                    {"Z", 2, -300, "nm"},
                                                    {"Ch", 2, 1, ""},
                                                    {"XY", 2, 1, ""},
                                                    {"Time", 2, 1500, "ms"}};
    tiff_file file = tiff_begin(false, false);
    size_t header = tiff_fill(&file, 0, 1454);
    for (int i = 0; i < TEST_COUNT(dimensions); i++) {
        size_t record = header + 284 + 100 * (size_t)i;
        memcpy(file.bytes.data + record, dimensions[i].name, strlen(dimensions[i].name));
        tiff_patch(&file, record + 16, dimensions[i].size, 4);
        patch_real(&file, record + 28, dimensions[i].step);
        memcpy(file.bytes.data + record + 36, dimensions[i].unit, strlen(dimensions[i].unit));
    }
    tiff_tag_at(&file, 34361, TIFF_BYTE, 1454, header);
    tiff_pages(&file, 0, pages);
    tiff_save(&file, "a");
}

START_TEST(fluoview_lists_its_dimensions) {
    write_fluoview(16);
    ck_assert_str_eq(read_order("a", SERIES(1)), "T2 Z2 C2: 4 6 5 7 12 14 13 15");
    ck_assert_str_eq(read_facts("a", SERIES(0)), "0.5 0.25 0.3 1.5");
    ASSERT_HAS(read_order("a", AXES("t", 0, 0, 0)), "T16 Z1 C1: 0 1 2");
    ASSERT_QUIET();
    write_fluoview(10);
    ASSERT_HAS(read_order("a", SERIES(0)), "error 1: a: FluoView's header promises 16 pages");
    ck_assert_str_eq(read_order("a", (gp_read_options){.incomplete = true}), "T1 Z2 C2: 0 2 1 3");
    ASSERT_HAS(test_messages(), "taking the first 1 of 2 frames");
}
END_TEST

TEST_SUITE(read_records, TEST_HOST) {
    tcase_add_test(tests, fluoview_lists_its_dimensions);
    tcase_add_test(tests, stk_planes_are_slices_or_frames);
    tcase_add_loop_test(tests, lsm_positions_are_series, 0, 2);
    tcase_add_test(tests, lsm_offsets_wrap_past_4_gib);
    tcase_add_test(tests, micromanager_follows_its_index_map);
    tcase_add_test(tests, ndtiff_follows_the_index_file);
}
