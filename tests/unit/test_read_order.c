#include "tests/unit/test_read_fixture.h"

#include <sys/resource.h>

#define HYPERSTACK "ImageJ=1.54\nimages=4\nchannels=2\nslices=2\nunit=nm\nspacing=500\n"

START_TEST(axes_name_the_pages) {
    tiff_stack("a", NULL, 0, 6);
    ck_assert_str_eq(read_order("a", FIRST), "T1 Z6 C1: 0 1 2 3 4 5");
    ck_assert_str_eq(read_order("a", AXES("t", 0, 0, 0)), "T6 Z1 C1: 0 1 2 3 4 5");
    ck_assert_str_eq(read_order("a", AXES("cz", 0, 0, 2)), "T1 Z3 C2: 0 3 1 4 2 5");
    ck_assert_str_eq(read_order("a", AXES("zct", 3, 2, 1)), "T3 Z2 C1: 0 3 1 4 2 5");
    ASSERT_QUIET();
    tiff_stack("b", HYPERSTACK, 0, 4);
    ck_assert_str_eq(read_order("b", AXES("t", 0, 0, 0)), "T4 Z1 C1: 0 1 2 3");
    ck_assert_str_eq(read_facts("b", AXES("t", 0, 0, 0)), "0 0 0.5 0");
    ASSERT_HAS(test_messages(), "b: its metadata has 2 channels, which `axes: t` mixes");
}
END_TEST

START_TEST(axes_that_do_not_fit) {
    tiff_stack("a", NULL, 0, 6);
    ASSERT_HAS(read_order("a", AXES("tz", 0, 4, 0)),
               "error 2: a: there are 6 pages, which is not a multiple of 4");
    ASSERT_HAS(read_order("a", AXES("tz", 1, 3, 0)),
               "error 2: a: there are 6 pages, which is not 3");
    ASSERT_HAS(read_order("a", AXES("tzc", INT32_MAX, INT32_MAX, INT32_MAX)), "error 2");
    ASSERT_HAS(read_order("a", AXES("tz", 0, 0, 0)), "error 2: a: `axes: tz` needs `sizes`");
    ASSERT_HAS(read_order("a", AXES("t", 0, 2, 0)), "error 2: a: `sizes` gives z");
    ASSERT_HAS(read_order("a", AXES(NULL, 0, 2, 0)), "error 2: a: `sizes` gives z");
    ASSERT_HAS(read_order("a", AXES("tt", 0, 0, 0)), "each once");
    ASSERT_HAS(read_order("a", AXES("ty", 0, 0, 0)), "each once");
    ASSERT_HAS(read_order("a", AXES("", 0, 0, 0)), "each once");
    ASSERT_HAS(read_order("a", SERIES(1)), "error 2: a: there is no series 1: the file holds 1");
}
END_TEST

START_TEST(joined_files_keep_their_own_axes) {
    tiff_stack("a", NULL, 0, 2);
    tiff_stack("b", NULL, 2, 1);
    ck_assert_str_eq(read_order("a b", FIRST), "T1 Z3 C1: 0 1 2");
    ck_assert_str_eq(read_order("b a", AXES("t", 0, 0, 0)), "T3 Z1 C1: 2 0 1");
    tiff_stack("c", HYPERSTACK, 0, 4);
    tiff_stack("d", HYPERSTACK, 4, 4);
    ck_assert_str_eq(read_order("c d", FIRST), "T1 Z4 C2: 0 1 2 3 4 5 6 7");
    ck_assert_str_eq(read_order("c d", AXES("t", 0, 0, 0)), "T2 Z2 C2: 0 1 2 3 4 5 6 7");
    ck_assert_str_eq(read_order("c d", AXES("c", 0, 0, 0)), "T1 Z2 C4: 0 1 4 5 2 3 6 7");
    ck_assert_str_eq(read_order("c d", AXES("ct", 0, 0, 2)), "T4 Z1 C2: 0 4 1 5 2 6 3 7");
    ASSERT_QUIET();
    ASSERT_HAS(read_order("a c", FIRST), "error 1: c: it is T1 Z2 C2 Y3 X4, but a is T1 Z2 C1");
}
END_TEST

static void add_page(tiff_file *file, int value, uint32_t tag, uint32_t tag_value) {
    tiff_tag(file, (int)tag, tag_value);
    tiff_pages(file, value, 1);
}

START_TEST(pages_that_differ_are_series) {
    tiff_file file = tiff_begin(false, false);
    for (int i = 0; i < 5; i++)
        add_page(&file, i, TIFFTAG_IMAGEWIDTH, i % 2 ? 2 : 4);
    add_page(&file, 5, TIFFTAG_SAMPLEFORMAT, SAMPLEFORMAT_INT);
    tiff_save(&file, "a");
    ck_assert_str_eq(read_order("a", FIRST), "T1 Z3 C1: 0 2 4");
    ASSERT_HAS(test_messages(),
               "a: the file holds 3 series, since page 1 is 4 x 3 uint8 but page 2 is 2 x 3 uint8");
    ck_assert_str_eq(read_order("a", SERIES(1)), "T1 Z2 C1: 1 3");
    ck_assert_str_eq(read_order("a", SERIES(2)), "T1 Z1 C1: 5");
    ASSERT_QUIET();
    file = tiff_begin(false, false);
    add_page(&file, 0, TIFFTAG_IMAGEWIDTH, 2);
    tiff_save(&file, "b");
    ASSERT_HAS(read_order("a b", SERIES(0)),
               "error 1: b: its pages are 2 x 3 uint8, but those of a");
}
END_TEST

START_TEST(thumbnails_and_levels_are_no_slices) {
    tiff_file file = tiff_begin(false, false);
    add_page(&file, 0, TIFFTAG_SUBFILETYPE, FILETYPE_REDUCEDIMAGE);
    add_page(&file, 1, TIFFTAG_SUBFILETYPE, FILETYPE_PAGE);
    add_page(&file, 2, TIFFTAG_OSUBFILETYPE, OFILETYPE_REDUCEDIMAGE);
    add_page(&file, 3, TIFFTAG_SUBFILETYPE, FILETYPE_MASK);
    tiff_pages(&file, 4, 1);
    tiff_save(&file, "a");
    ck_assert_str_eq(read_order("a", FIRST), "T1 Z2 C1: 1 4");
    file = tiff_begin(false, false);
    for (uint32_t side = 15; side > 1; side /= 2) {
        tiff_tag(&file, TIFFTAG_IMAGEWIDTH, side);
        tiff_tag(&file, TIFFTAG_IMAGELENGTH, side + 1);
        tiff_tag(&file, TIFFTAG_TILEWIDTH, 16);
        tiff_tag(&file, TIFFTAG_TILELENGTH, 16);
        tiff_directory(&file, tiff_fill(&file, (int)side, 256), 256);
    }
    tiff_save(&file, "b");
    ck_assert_str_eq(read_order("b", FIRST), "T1 Z1 C1: 15");
    ASSERT_QUIET();
}
END_TEST

START_TEST(many_files_need_few_descriptors) {
    enum { FILES = 200 };
    gp_text paths = {0};
    for (int i = 0; i < FILES; i++) {
        tiff_stack(test_printf("%d", i), "ImageJ=1\nframes=2\n", i, 1);
        gp_text_printf(&paths, "%d ", i);
    }
    struct rlimit before, few;
    ck_assert_int_eq(getrlimit(RLIMIT_NOFILE, &before), 0);
    few = (struct rlimit){32, before.rlim_max};
    ck_assert_int_eq(setrlimit(RLIMIT_NOFILE, &few), 0);
    test_image got = read_image(paths.data, AXES("t", 0, 0, 0));
    ck_assert_int_eq(setrlimit(RLIMIT_NOFILE, &before), 0);
    gp_text_free(&paths);
    for (int i = 0; i < FILES; i++)
        ck_assert(test_get(&got, test_index(&got, i, 0, 0, 2, 3)) == i);
    ASSERT_HAS(test_messages(), "195 more warnings");
}
END_TEST

typedef struct {
    gp_file_source *reader;
    gp_pool *pool;
} shared_reader;

static bool read_own_planes(void *context, int64_t index, gp_error *error) {
    const shared_reader *shared = context;
    uint8_t data[2][PAGE_BYTES];
    for (int turn = 0; turn < 200; turn++) {
        gp_patch planes[2] = {
            gp_patch_of_plane(&shared->reader->source.image, 0, (int32_t)index, 0, data[0]),
            gp_patch_of_plane(&shared->reader->source.image, 0, 7, 0, data[1])};
        if (!shared->reader->source.read(&shared->reader->source, planes, 2, shared->pool, error))
            return false;
        if (data[0][0] != index || data[1][PAGE_BYTES - 1] != 7)
            return gp_fail(error, GP_FAILED, "another thread's plane");
    }
    return true;
}

START_TEST(threads_share_a_reader) {
    tiff_stack("a", NULL, 0, 8);
    gp_error error;
    shared_reader shared = {read_open("a", FIRST, &error), gp_pool_create(4, &error)};
    ck_assert_msg(gp_pool_spawn(shared.pool, 7, read_own_planes, &shared, &error), "%s",
                  error.text);
    gp_pool_destroy(shared.pool);
    gp_file_source_close(shared.reader);
}
END_TEST

START_TEST(the_report_has_every_fact) {
    tiff_file file = tiff_begin(false, false);
    tiff_resolution(&file, 20000, 40000, RESUNIT_CENTIMETER);
    add_page(&file, 0, TIFFTAG_SAMPLEFORMAT, SAMPLEFORMAT_INT);
    tiff_save(&file, "a\"b");
    gp_error error;
    gp_file_source *reader = read_open("a\"b", FIRST, &error);
    gp_text json = {0}, text = {0};
    gp_file_source_describe(reader, true, &json);
    gp_file_source_describe(reader, false, &text);
    static const char *const facts[] = {"\"height\": 3,",
                                        "\"width\": 4,",
                                        "\"dtype\": \"float32\",",
                                        "\"stored_dtype\": \"int8\",",
                                        "\"series\": 1,",
                                        "\"pixel_size_x_um\": 0.5,",
                                        "\"pixel_size_y_um\": 0.25,",
                                        "\"z_step_um\": null,",
                                        "\"compression\": \"none\",",
                                        "\"files\": [\"a\\\"b\"]\n}"};
    for (int i = 0; i < TEST_COUNT(facts); i++)
        ASSERT_HAS(json.data, facts[i]);
    ASSERT_HAS(text.data, "float32, stored as int8");
    ASSERT_HAS(text.data, "0.5 x 0.25 um");
    gp_text_free(&json);
    gp_text_free(&text);
    gp_file_source_close(reader);
}
END_TEST

TEST_SUITE(read_order, TEST_HOST) {
    tcase_add_test(tests, axes_name_the_pages);
    tcase_add_test(tests, axes_that_do_not_fit);
    tcase_add_test(tests, joined_files_keep_their_own_axes);
    tcase_add_test(tests, pages_that_differ_are_series);
    tcase_add_test(tests, thumbnails_and_levels_are_no_slices);
    tcase_add_test(tests, many_files_need_few_descriptors);
    tcase_add_test(tests, threads_share_a_reader);
    tcase_add_test(tests, the_report_has_every_fact);
}
