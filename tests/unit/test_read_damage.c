#include "tests/unit/test_read_fixture.h"

#include <libdeflate.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

START_TEST(no_truncation_passes_for_a_shorter_stack) {
    tiff_file file = tiff_begin(_i & 1, _i & 2);
    tiff_pages(&file, 0, 3);
    size_t length = file.bytes.length;
    tiff_save(&file, "a.tif");
    ck_assert_str_eq(read_order("a.tif", FIRST), "T1 Z3 C1: 0 1 2");
    ck_assert_int_eq(truncate("a.tif", (off_t)length - 1), 0);
    ASSERT_HAS(read_order("a.tif", FIRST), "a.tif: page 3: the file ends at byte");
    while (length-- > 0) {
        ck_assert_int_eq(truncate("a.tif", (off_t)length), 0);
        ASSERT_HAS(read_order("a.tif", AXES("t", 0, 0, 0)), "error 1: a.tif: ");
    }
}
END_TEST

START_TEST(a_cycle_is_named) {
    for (int count = 1; count <= 9; count++) {
        for (int target = 1; target <= count; target++) {
            tiff_file file = tiff_begin(false, false);
            tiff_pages(&file, 0, target);
            size_t directory = file.directory;
            tiff_pages(&file, 0, count - target);
            tiff_patch(&file, file.link, directory, 4);
            tiff_save(&file, "a.tif");
            ASSERT_HAS(
                read_order("a.tif", FIRST),
                test_printf("error 1: a.tif: page %d: it leads back to page %d,", count, target));
        }
    }
}
END_TEST

static const struct {
    uint32_t tags[3][2];
    const char *message;
} bad_tags[] = {
    {{{TIFFTAG_IMAGEWIDTH, 0}}, "its size is given as 0 x 3"},
    {{{TIFFTAG_IMAGELENGTH, UINT32_MAX}}, "its size is given as 4 x 4294967295"},
    {{{TIFFTAG_IMAGEWIDTH, 1000000}, {TIFFTAG_IMAGELENGTH, 1000000}}, "beyond the limit"},
    {{{TIFFTAG_IMAGEWIDTH, 5}}, "strip 1 has 12 bytes, too few for a page of 5 x 3 uint8"},
    {{{TIFFTAG_IMAGEWIDTH, 100000}, {TIFFTAG_COMPRESSION, COMPRESSION_LZW}}, "too few"},
    {{{TIFFTAG_ROWSPERSTRIP, 1}, {TIFFTAG_COMPRESSION, COMPRESSION_LZW}},
     "needs 3 strips, but it lists 1"},
    {{{TIFFTAG_TILEWIDTH, 16}}, "its tile size is given as 16 x 0"},
    {{{TIFFTAG_TILEWIDTH, 1 << 16}, {TIFFTAG_TILELENGTH, 1 << 16}}, "far larger than the page"},
    {{{TIFFTAG_SAMPLESPERPIXEL, 0}}, "given as 0 samples"},
    {{{TIFFTAG_BITSPERSAMPLE, 1000}}, "1 samples of 1000 bits"},
    {{{TIFFTAG_STRIPOFFSETS, 0}}, "strip 1 was never written"},
    {{{TIFFTAG_STRIPOFFSETS, UINT32_MAX}}, "before the end of its pixels"},
    {{{TIFFTAG_SAMPLEFORMAT, SAMPLEFORMAT_COMPLEXIEEEFP}}, "complex8 samples are not supported"},
    {{{TIFFTAG_SAMPLEFORMAT, SAMPLEFORMAT_IEEEFP}}, "float8 samples are not supported"},
    {{{TIFFTAG_IMAGEDEPTH, 2}}, "(ImageDepth 2) is not supported"},
    {{{TIFFTAG_COMPRESSION, 34934}}, "cannot decode compression 34934 (jpeg xr)"},
#ifdef GP_HAVE_OPENJPEG
    {{{TIFFTAG_COMPRESSION, 33005}}, "strip 1: cannot be decoded (it holds no JPEG 2000"},
#else
    {{{TIFFTAG_COMPRESSION, 33005}}, "built without OpenJPEG"},
#endif
    {{{TIFFTAG_COMPRESSION, COMPRESSION_LZW}, {TIFFTAG_PREDICTOR, 34892}}, "predictor 34892"},
    {{{TIFFTAG_COMPRESSION, COMPRESSION_LZW}}, "strip 1: cannot be decoded"},
    {{{TIFFTAG_COMPRESSION, COMPRESSION_ADOBE_DEFLATE}}, "strip 1: cannot be decoded"},
    {{{TIFFTAG_COMPRESSION, COMPRESSION_ZSTD}}, "strip 1: cannot be decoded"},
    {{{TIFFTAG_COMPRESSION, COMPRESSION_PACKBITS}}, "strip 1: cannot be decoded"},
    {{{TIFFTAG_COMPRESSION, COMPRESSION_JPEG}}, "strip 1: cannot be decoded"},
    {{{TIFFTAG_COMPRESSION, COMPRESSION_JPEG},
      {TIFFTAG_IMAGEWIDTH, 100000},
      {TIFFTAG_IMAGELENGTH, 100000}},
     "limit of 8 GiB"},
};

START_TEST(a_bad_page_is_named) {
    tiff_file file = tiff_begin(false, false);
    for (int i = 0; i < 3 && bad_tags[_i].tags[i][0]; i++)
        tiff_tag(&file, (int)bad_tags[_i].tags[i][0], bad_tags[_i].tags[i][1]);
    tiff_pages(&file, 100, 1);
    tiff_save(&file, "a.tif");
    ASSERT_HAS(read_order("a.tif", FIRST), "error 1: a.tif: page 1: ");
    ASSERT_HAS(read_order("a.tif", FIRST), bad_tags[_i].message);
}
END_TEST

static void write_deflated(size_t pixels) {
    uint8_t packed[64], plain[2 * PAGE_BYTES] = {9};
    struct libdeflate_compressor *compressor = libdeflate_alloc_compressor(6);
    size_t length = libdeflate_zlib_compress(compressor, plain, pixels, packed, sizeof packed);
    libdeflate_free_compressor(compressor);
    tiff_file file = tiff_begin(false, false);
    tiff_pages(&file, 1, 1);
    tiff_tag(&file, TIFFTAG_COMPRESSION, COMPRESSION_ADOBE_DEFLATE);
    tiff_directory(&file, tiff_bytes(&file, packed, length), length);
    tiff_save(&file, "a.tif");
}

START_TEST(a_strip_must_decode_to_its_size) {
    write_deflated(PAGE_BYTES);
    ck_assert_str_eq(read_order("a.tif", FIRST), "T1 Z2 C1: 1 9");
    write_deflated(PAGE_BYTES - 1);
    ASSERT_HAS(read_order("a.tif", FIRST), "page 2: strip 1: cannot be decoded (it holds too few");
    write_deflated(PAGE_BYTES + 1);
    ASSERT_HAS(read_order("a.tif", FIRST), "page 2: strip 1: cannot be decoded (it holds too many");
}
END_TEST

START_TEST(directories_that_share_a_long_table) {
    enum { ROWS = 20000 };
    tiff_file file = tiff_begin(false, false);
    size_t table = tiff_fill(&file, 8, ROWS);
    for (int page = 0; page < 100; page++) {
        tiff_tag(&file, TIFFTAG_IMAGELENGTH, ROWS);
        tiff_tag(&file, TIFFTAG_ROWSPERSTRIP, 1);
        tiff_tag_at(&file, TIFFTAG_STRIPOFFSETS, TIFF_BYTE, ROWS, table);
        tiff_directory(&file, 0, 0);
    }
    tiff_save(&file, "a.tif");
    ASSERT_HAS(read_order("a.tif", FIRST), "its directory overlaps others");
}
END_TEST

START_TEST(what_is_no_tiff_file) {
    test_write_text("text.tif", "x,y\n1,2\n");
    test_write_text("empty.tif", "");
    test_write_text("other.xml", "<html/>");
    ck_assert(mkdir("folder", 0700) == 0 && mkfifo("pipe.tif", 0600) == 0);
    ASSERT_HAS(read_order("text.tif", FIRST), "error 1: text.tif: not a TIFF file");
    ASSERT_HAS(read_order("empty.tif", FIRST), "error 1: empty.tif: the file is empty");
    ASSERT_HAS(read_order("other.xml", FIRST), "error 1: other.xml: neither");
    ASSERT_HAS(read_order("folder", FIRST), "error 1: folder: is a folder");
    ASSERT_HAS(read_order("pipe.tif", FIRST), "error 1: pipe.tif: is not a regular file");
    ASSERT_HAS(read_order("none.tif", FIRST), "error 1: none.tif: cannot be opened: No such file");
}
END_TEST

START_TEST(a_file_that_shrinks) {
    write_deflated(PAGE_BYTES);
    gp_error error;
    test_image image;
    gp_file_source *reader = read_open("a.tif", FIRST, &error);
    ck_assert_int_eq(truncate("a.tif", _i ? 10 : 90), 0);
    ck_assert(!read_planes(reader, 2, &image, &error));
    ASSERT_HAS(error.text, "a.tif: the file shrank");
    gp_file_source_close(reader);
}
END_TEST

START_TEST(a_joined_file_that_is_replaced) {
    for (int i = 0; i < 7; i++)
        tiff_stack(test_printf("%d", i), NULL, i, 1);
    gp_error error;
    test_image image;
    gp_file_source *reader = read_open("0 1 2 3 4 5", FIRST, &error);
    ck_assert_int_eq(rename("6", "5"), 0);
    ck_assert(!read_planes(reader, 2, &image, &error));
    ASSERT_HAS(error.text, "5: page 1: the file was replaced");
    gp_file_source_close(reader);
}
END_TEST

TEST_SUITE(read_damage, TEST_HOST) {
    tcase_add_loop_test(tests, no_truncation_passes_for_a_shorter_stack, 0, 4);
    tcase_add_test(tests, a_cycle_is_named);
    tcase_add_loop_test(tests, a_bad_page_is_named, 0, TEST_COUNT(bad_tags));
    tcase_add_test(tests, a_strip_must_decode_to_its_size);
    tcase_add_test(tests, directories_that_share_a_long_table);
    tcase_add_test(tests, what_is_no_tiff_file);
    tcase_add_loop_test(tests, a_file_that_shrinks, 0, 2);
    tcase_add_test(tests, a_joined_file_that_is_replaced);
}
