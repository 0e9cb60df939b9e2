/* Rectangles of Zarr stores, and stores that change while they are open.
 * tests/interop reads those that zarr-python writes. */
#include "engine/formats/zarr/crc32c.h"
#include "tests/unit/test_read_fixture.h"

#include <stdio.h>
#include <time.h>
#include <unistd.h>

/* A file's times may lag behind the clock by a tick of the kernel's. */
static void let_the_clock_tick(void) {
    nanosleep(&(struct timespec){.tv_nsec = 20000000}, NULL);
}

/* Three rows of two samples, each in a chunk of its own. The last chunk is absent. */
static void write_store(const char *name, const char *row) {
    const char *folders[] = {"", "/0", "/0/0", "/0/1"};
    for (int i = 0; i < TEST_COUNT(folders); i++)
        ck_assert_int_eq(mkdir(test_printf("%s%s", name, folders[i]), 0700), 0);
    test_write_text(test_printf("%s/.zattrs", name),
                    "{\"multiscales\": [{\"axes\": [\"y\", \"x\"], "
                    "\"datasets\": [{\"path\": \"0\"}]}]}");
    test_write_text(test_printf("%s/0/.zarray", name),
                    "{\"shape\": [3, 2], \"chunks\": [1, 2], \"dtype\": \"|u1\", \"order\": \"C\", "
                    "\"fill_value\": 45, \"dimension_separator\": \"/\"}");
    test_write_text(test_printf("%s/0/0/0", name), row);
    test_write_text(test_printf("%s/0/1/0", name), row);
}

static gp_file_source *open_store(void) {
    gp_error error;
    gp_file_source *file = read_open("s", FIRST, &error);
    ck_assert_msg(file, "%s", error.text);
    let_the_clock_tick();
    return file;
}

/* The row's samples as text, or the message. */
static const char *read_row(gp_file_source *file, int y) {
    gp_patch row = {.y = y, .height = 1, .width = 2, .data = test_alloc(3), .pitch_bytes = 2};
    gp_error error;
    return file->source.read(&file->source, &row, 1, NULL, &error) ? row.data
                                                                   : test_printf("%s", error.text);
}

static uint64_t digest_of(gp_file_source *file, gp_image_box box) {
    uint64_t digest;
    gp_error error;
    ck_assert_msg(file->digest(file, &box, &digest, &error), "%s", error.text);
    return digest;
}

static uint64_t digest_now(gp_image_box box) {
    gp_file_source *file = open_store();
    uint64_t digest = digest_of(file, box);
    gp_file_source_close(file);
    return digest;
}

enum { REWRITTEN, REMOVED, ADDED, SWAPPED, MOVED_AWAY, REDESCRIBED, CHANGES };

START_TEST(a_store_that_changes_fails) {
    write_store("s", "ab");
    write_store("other", "xy");
    gp_file_source *file = open_store();
    ck_assert_str_eq(read_row(file, 1), "ab");
    ck_assert_str_eq(read_row(file, 2), "--");
    if (_i == REWRITTEN)
        test_write_text("s/0/1/0", "xy");
    if (_i == REMOVED)
        ck_assert_int_eq(unlink("s/0/1/0"), 0);
    if (_i == ADDED)
        ck_assert_int_eq(rename("other/0/1", "s/0/2"), 0);
    if (_i == SWAPPED || _i == MOVED_AWAY)
        ck_assert_int_eq(rename("s", "old"), 0);
    if (_i == SWAPPED)
        ck_assert_int_eq(rename("other", "s"), 0);
    if (_i == REDESCRIBED)
        test_write_text("s/0/.zarray", "{}");
    ASSERT_HAS(read_row(file, _i == ADDED ? 2 : 1), "the store changed while it was being read");
    gp_file_source_close(file);
}
END_TEST

START_TEST(labels_may_be_added_meanwhile) {
    write_store("s", "ab");
    gp_file_source *file = open_store();
    ck_assert_int_eq(mkdir("s/labels", 0700), 0);
    write_store("s/labels/cells", "xy");
    ck_assert_str_eq(read_row(file, 0), "ab");
    ck_assert_str_eq(read_row(file, 2), "--");
    gp_file_source_close(file);
}
END_TEST

START_TEST(a_replaced_store_is_not_read_through_its_old_list_of_series) {
    write_store("s", "ab");
    write_store("other", "xy");
    gp_read_options options = {.cache = gp_read_cache_create()};
    gp_error error;
    gp_file_source_close(read_open("s", options, &error));
    ck_assert(rename("s", "old") == 0 && rename("other", "s") == 0);
    ck_assert_ptr_null(read_open("s", options, &error));
    ASSERT_HAS(error.text, "s: the store changed");
    gp_read_cache_destroy(options.cache);
}
END_TEST

START_TEST(a_digest_is_of_what_was_read) {
    write_store("s", "ab");
    gp_file_source *file = open_store();
    read_row(file, 1);
    gp_image_box box = file->box_read(file);
    uint64_t first = digest_of(file, box);
    test_write_text("s/0/0/0", "xy");
    ck_assert(digest_now(box) == first);
    /* A chunk that changes between its reading and the digest must not pass for the new one. */
    test_write_text("s/0/1/0", "xy");
    ck_assert(digest_now(box) != first);
    ck_assert(digest_now(box) != digest_of(file, box));
    gp_file_source_close(file);
}
END_TEST

START_TEST(rectangles_agree_with_planes) {
    test_image image = test_image_cells(TEST_SHAPE(2, 2, 2, 70, 45), GP_U16);
    test_write("a.tif", &image);
    const char *graph =
        test_printf("nodes: {raw: {op: load, path: a.tif}, out: {op: save, in: raw, "
                    "path: a.zarr, chunk: 32, ngff: %s, compression: %s}}",
                    _i % 2 ? "0.4" : "0.5", _i / 2 ? "zstd" : "none");
    ck_assert_int_eq(test_run(graph, ""), 0);
    assert_rectangles("a.zarr", FIRST);
}
END_TEST

START_TEST(crc32c_has_its_check_value_however_it_is_cut) {
    const char digits[] = "123456789";
    size_t cut = (size_t)_i;
    ck_assert_uint_eq(gp_crc32c(gp_crc32c(0, digits, cut), digits + cut, 9 - cut), 0xE3069283);
}
END_TEST

TEST_SUITE(read_zarr, TEST_HOST) {
    tcase_add_loop_test(tests, a_store_that_changes_fails, 0, CHANGES);
    tcase_add_test(tests, labels_may_be_added_meanwhile);
    tcase_add_test(tests, a_replaced_store_is_not_read_through_its_old_list_of_series);
    tcase_add_test(tests, a_digest_is_of_what_was_read);
    tcase_add_loop_test(tests, rectangles_agree_with_planes, 0, 4);
    tcase_add_loop_test(tests, crc32c_has_its_check_value_however_it_is_cut, 0, 10);
}
