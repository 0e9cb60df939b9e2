/* Joined files that do not belong together, acquisitions that stopped early, and the cache. */
#include "tests/unit/test_read_fixture.h"

#include <unistd.h>

static const char *ome(const char *attributes, const char *body) {
    return test_printf("<OME><Image><Pixels SizeX='4' SizeY='3' %s>%s</Pixels></Image></OME>",
                       attributes, body);
}

static void write_pair(const char *path, const char *size, const char *first, const char *second) {
    tiff_stack(path,
               ome(test_printf("SizeC='2' PhysicalSizeX='%s' PhysicalSizeY='1'", size),
                   test_printf("<Channel Name='%s' Color='16711935'/><Channel Name='%s'/>", first,
                               second)),
               0, 2);
}

START_TEST(members_that_disagree_are_named) {
    write_pair("a", "0.5", "DAPI", "GFP");
    write_pair("b", "0,50001", "DAPI", "");
    write_pair("c", "0.5", "GFP", "DAPI");
    write_pair("d", "0.25", "DAPI", "GFP");
    ck_assert_str_eq(read_facts("a b", FIRST), "0.5 1 0 0 [DAPI] [GFP] #00ff00 -");
    ASSERT_HAS(read_facts("a c", AXES("c", 0, 0, 0)), "[GFP] [DAPI] #00ff00 - #00ff00 -");
    ASSERT_QUIET();
    read_facts("a b c", AXES("t", 0, 0, 0));
    ASSERT_HAS(test_messages(), "c: it has the channels \"GFP\", \"DAPI\", but a has");
    read_facts("a d", AXES("tc", 0, 0, 2));
    ASSERT_HAS(test_messages(), "d: it has pixels of 0.25 x 1 um, but a has pixels of 0.5 x 1 um");
    gp_read_options given = {.calibration = {2, 2},
                             .replaces_names = true,
                             .channel_names = (const char *[]){"p", "q"},
                             .channel_name_count = 2};
    ck_assert_str_eq(read_facts("a c d", given), "2 2 0 0 [p] [q] #00ff00 -");
    ASSERT_QUIET();
    given.channel_name_count = 1;
    ASSERT_HAS(read_order("a", given), "error 2: a: it has 2 channels, but `channels` has 1 name");
}
END_TEST

static const struct {
    const char *paths;
    int slices; /* for `axes: tz`; 0 for no `axes` */
    const char *warning;
} names[] = {
    {"t0z0 t0z1 t1z0 t1z1", 2},
    {"0_t0z0_90ms 1_t0z1_95ms 2_t1z0_400ms 3_t1z1_405ms", 2},
    {"t0_c1_DAPI t0_c2_GFP t1_c1_DAPI t1_c2_GFP", 2},
    {"t1z9 t1z10 t5z9 t5z10", 2},
    {"t0z0 t0z1 t1z0 t2z1", 2, "a grid of 3 x 2, but none of the 4 is (1, 1)"},
    {"t0_Cy5 t0_DAPI t1_DAPI t2_Cy5", 2, "none of the 4 is (t1, Cy5)"},
    {"t0z0 t0z1 t0z2 t1z0 t1z1 t1z2", 2,
     "runs of 3, but `axes` and `sizes` take them in runs of 2"},
    {"f1 f2 f3 f5 f6 f7", 2, "f5: it comes straight after f3"},
    {"f1 f2 f5 f6", 2},
    {"f1 f2 f5"},
    {"z0.25 z0.50 z1.00 z10.0"},
    {"img-1 img-2 img-10"},
    {"z0.5 z0.25 z0.75", 0, "z0.25: it is joined after z0.5"},
    {"z1.5.tif z1.tif", 0, "z1.tif: it is joined after z1.5.tif"},
    {"z0 z1 z-1", 0, "z-1: it is joined after z1"},
    {"z-1 z-2 z0", 0, "z-2: it is joined after z-1"},
};

START_TEST(names_that_contradict_the_order) {
    for (const char *at = names[_i].paths; *at; at += strspn(at, " ")) {
        int length = (int)strcspn(at, " ");
        tiff_stack(test_printf("%.*s", length, at), NULL, 0, 1);
        at += length;
    }
    gp_read_options options = AXES(names[_i].slices ? "tz" : NULL, 0, names[_i].slices, 0);
    options.joined = true;
    read_image(names[_i].paths, options);
    if (names[_i].warning)
        ASSERT_HAS(test_messages(), names[_i].warning);
    ASSERT_QUIET();
}
END_TEST

static const char *const planned[][2] = {
    {"ImageJ=1\nimages=8\nchannels=2\nframes=4\n", "T2 Z1 C2: 0 1 2 3"},
    {"{\"shape\": [4, 2, 3, 4], \"axes\": \"TZYX\"}", "T2 Z2 C1: 0 1 2 3"},
    {"{\"shape\": [2, 4, 3, 4], \"axes\": \"CTYX\"}", "T1 Z1 C2: 0 4"},
    {"<OME><Image><Pixels SizeX='4' SizeY='3' SizeT='4' SizeC='2'/></Image></OME>",
     "T2 Z1 C2: 0 1 2 3"},
};

START_TEST(incomplete_takes_the_whole_frames) {
    tiff_stack("a", planned[_i][0], 0, 5);
    ASSERT_HAS(read_order("a", FIRST), "`incomplete: true` takes its whole frames");
    ck_assert_str_eq(read_order("a", INCOMPLETE), planned[_i][1]);
    ASSERT_HAS(test_messages(), "of 4 frames");
    tiff_stack("a", planned[_i][0], 0, 1);
    ASSERT_HAS(read_order("a", INCOMPLETE), "not one frame is whole");
    tiff_stack("a", planned[_i][0], 0, 8);
    ck_assert_str_eq(read_order("a", INCOMPLETE), read_order("a", FIRST));
    ASSERT_QUIET();
}
END_TEST

START_TEST(incomplete_goes_with_axes) {
    tiff_stack("a", NULL, 0, 5);
    gp_read_options options = AXES("tc", 0, 0, 2);
    ASSERT_HAS(read_order("a", options), "`incomplete: true`");
    options.incomplete = true;
    ck_assert_str_eq(read_order("a", options), "T2 Z1 C2: 0 1 2 3");
    ASSERT_HAS(test_messages(), "taking the first 2 of 3 along t");
    options.axes = "ct";
    ASSERT_HAS(read_order("a", options), "error 2: a: there are 5 pages");
    options.sizes[GP_T] = 4;
    ck_assert_str_eq(read_order("a", options), "T1 Z1 C2: 0 4");
    tiff_stack("b", "ImageJ=1\nslices=3\n", 0, 3);
    tiff_stack("c", "ImageJ=1\nslices=3\n", 3, 2);
    ASSERT_HAS(read_order("b c", AXES("t", 0, 0, 0)), "`incomplete: true`");
    ck_assert_str_eq(read_order("b c", (gp_read_options){.axes = "t", .incomplete = true}),
                     "T1 Z3 C1: 0 1 2");
    ASSERT_HAS(test_messages(), "c: it holds only part of a frame");
}
END_TEST

START_TEST(incomplete_takes_a_file_that_ends_within_a_page) {
    tiff_file file = tiff_begin(false, false);
    tiff_text(&file, TIFFTAG_IMAGEDESCRIPTION, planned[0][0]);
    tiff_pages(&file, 0, 6);
    off_t end = (off_t)file.directory + 5;
    tiff_save(&file, "a");
    ck_assert_int_eq(truncate("a", end), 0);
    ASSERT_HAS(read_order("a", FIRST), "`incomplete: true`");
    ck_assert_str_eq(read_order("a", INCOMPLETE), planned[0][1]);
    ASSERT_HAS(test_messages(), "a: page 6: the file ends");
}
END_TEST

START_TEST(incomplete_takes_a_set_whose_last_file_is_missing) {
    const char *runs = "";
    for (int t = 0; t < 3; t++)
        runs = test_printf("%s<TiffData FirstT='%d' IFD='0'><UUID FileName='%d.tif'/></TiffData>",
                           runs, t, t);
    tiff_stack("0.tif", ome("SizeT='3'", runs), 0, 1);
    tiff_stack("1.tif", ome("SizeT='3'", runs), 1, 1);
    ASSERT_HAS(read_order("0.tif", FIRST), "`incomplete: true`");
    ck_assert_str_eq(read_order("0.tif", INCOMPLETE), "T2 Z1 C1: 0 1");
    ASSERT_HAS(test_messages(), "'2.tif', which is missing");
}
END_TEST

enum { SERIES_COUNT = 6, STACKS = 12 };

/* Every other series of stack N lies in a file of its own. */
static void write_plate(int stack) {
    const char *images = "";
    for (int i = 0; i < SERIES_COUNT; i++) {
        const char *path = test_printf(i % 2 ? "%d_%d" : "%d", stack, i);
        images = test_printf("%s<Image><Pixels SizeX='4' SizeY='3'><TiffData IFD='%d'><UUID "
                             "FileName='%s'/></TiffData></Pixels></Image>",
                             images, i % 2 ? 0 : i, path);
        if (i % 2)
            tiff_stack(path, NULL, 10 * stack + i, 1);
    }
    tiff_stack(test_printf("%d", stack), test_printf("<OME>%s</OME>", images), 10 * stack,
               SERIES_COUNT);
}

static bool read_cached(void *cache, int64_t index, gp_error *error) {
    int stack = (int)(index / SERIES_COUNT % STACKS), series = (int)(index % SERIES_COUNT);
    gp_phrase path = {""};
    gp_phrase_add(&path, "%d", stack);
    gp_read_options options = {.series = series, .cache = cache};
    gp_file_source *file =
        gp_file_source_open(&(const char *){path.text}, 1, &options, NULL, error);
    uint8_t sample;
    bool ok = file && file->source.read(&file->source, &(gp_patch){0, 0, 0, 0, 0, 1, 1, &sample, 1},
                                        1, NULL, error);
    if (ok && (sample != 10 * stack + series || file->file_count != 1 + series % 2))
        ok = gp_fail(error, GP_FAILED, "series %d of %d has another's sample or files", series,
                     stack);
    gp_file_source_close(file);
    return ok;
}

START_TEST(threads_share_a_cache_that_stays_small) {
    for (int stack = 0; stack < STACKS; stack++)
        write_plate(stack);
    gp_error error;
    gp_read_cache *cache = gp_read_cache_create();
    gp_pool *pool = gp_pool_create(4, &error);
    ck_assert_msg(gp_pool_spawn(pool, 3 * STACKS * SERIES_COUNT, read_cached, cache, &error), "%s",
                  error.text);
    gp_pool_destroy(pool);
    /* Only a stack that is still cached can do without its first file's description. */
    for (int stack = 0; stack < STACKS; stack++) {
        ck_assert(read_cached(cache, stack * SERIES_COUNT + 1, &error));
        tiff_stack(test_printf("%d", stack), NULL, 0, 1);
    }
    ck_assert_msg(read_cached(cache, (STACKS - 1) * SERIES_COUNT + 3, &error), "%s", error.text);
    ck_assert(!read_cached(cache, 3, &error));
    gp_read_cache_destroy(cache);
}
END_TEST

TEST_SUITE(read_joins, TEST_HOST) {
    tcase_add_test(tests, members_that_disagree_are_named);
    tcase_add_loop_test(tests, names_that_contradict_the_order, 0, TEST_COUNT(names));
    tcase_add_loop_test(tests, incomplete_takes_the_whole_frames, 0, TEST_COUNT(planned));
    tcase_add_test(tests, incomplete_goes_with_axes);
    tcase_add_test(tests, incomplete_takes_a_file_that_ends_within_a_page);
    tcase_add_test(tests, incomplete_takes_a_set_whose_last_file_is_missing);
    tcase_add_test(tests, threads_share_a_cache_that_stays_small);
}
