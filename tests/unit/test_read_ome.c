#include "tests/unit/test_read_fixture.h"

#include <stdio.h>
#include <sys/stat.h>

static const char *document(const char *uuid, const char *body) {
    return test_printf(
        "<?xml version='1.0' encoding='UTF-8'?><!-- a > b --><OME UUID='%s'>%s</OME>", uuid, body);
}

static const char *image(const char *attributes, const char *body) {
    return test_printf("<Image><Pixels SizeX='4' SizeY='3' %s>%s</Pixels></Image>", attributes,
                       body);
}

/* The UUID of a file is its name with a u in front. */
static const char *run(const char *attributes, const char *name) {
    return test_printf("<TiffData %s><UUID FileName='%s.tif'>\n u%s\n</UUID></TiffData>",
                       attributes, name, name);
}

static const struct {
    const char *attributes, *body;
    int pages;
    const char *order;
} stacks[] = {
#define ALL(order) "SizeT='2' SizeZ='2' SizeC='2' DimensionOrder='" order "'", "<TiffData/>", 8
    {ALL("XYCZT"), "T2 Z2 C2: 0 1 2 3 4 5 6 7"},
    {ALL("XYZCT"), "T2 Z2 C2: 0 2 1 3 4 6 5 7"},
    {ALL("XYCTZ"), "T2 Z2 C2: 0 1 4 5 2 3 6 7"},
    {ALL("XYTCZ"), "T2 Z2 C2: 0 2 4 6 1 3 5 7"},
    {ALL("XYZTC"), "T2 Z2 C2: 0 4 1 5 2 6 3 7"},
    {ALL("XYTZC"), "T2 Z2 C2: 0 4 2 6 1 5 3 7"},
    {ALL("XYZZC"), "no valid sizes or DimensionOrder"},
    {"SizeZ='2' SizeC='2' DimensionOrder='XYCZ'", "<TiffData/>", 4, "T1 Z2 C2: 0 1 2 3"},
    {ALL("XYZC"), "T2 Z2 C2: 0 2 1 3 4 6 5 7"},
    {ALL("XYZ"), "no valid sizes or DimensionOrder"},
    {"SizeT='3'", "<TiffData IFD='2'/><TiffData FirstT='1' PlaneCount='2'/>", 3, "T3 Z1 C1: 2 0 1"},
    {"SizeT='2'", "<TiffData IFD='0' NumPlanes='2'/>", 2, "T2 Z1 C1: 0 1"},
    {"SizeZ='2'", "<TiffData FirstZ='1' IFD='1'/><TiffData FirstZ='2' IFD='0'/>", 2,
     "T1 Z2 C1: 1 0"},
    {"SizeC='2'", "<MetadataOnly/>", 2, "T1 Z1 C2: 0 1"},
    {"SizeT='3'", "<TiffData/>", 2, "error 1: a: the OME-XML promises 3 pages, but there are 2;"},
    {"SizeT='2'", "<TiffData IFD='0'/><TiffData FirstT='1' IFD='2'/>", 2, "needs page 3 of a"},
    {"SizeT='2'", "<TiffData/><TiffData FirstT='-99999999999'/>", 2, "has a plane at t = -2"},
    {"SizeT='2000000000' SizeZ='2000000000'", "<TiffData/>", 1, "more planes than the limit"},
    {"SizeT='2'", "<TiffData>", 2, "error 1: a: the OME-XML is broken (line 1: mismatched tag)"},
};

START_TEST(planes_go_where_the_document_says) {
    tiff_stack("a", document("u", image(stacks[_i].attributes, stacks[_i].body)), 0,
               stacks[_i].pages);
    ASSERT_HAS(read_order("a", FIRST), stacks[_i].order);
    ASSERT_QUIET();
    ASSERT_HAS(read_order("a", AXES("z", 0, 0, 0)), test_printf("T1 Z%d C1:", stacks[_i].pages));
}
END_TEST

START_TEST(calibration_and_names) {
    tiff_stack(
        "a",
        document("u", image("SizeC='2' PhysicalSizeX='0.5' PhysicalSizeY='250' "
                            "PhysicalSizeYUnit='nm' PhysicalSizeZ='2' PhysicalSizeZUnit='\xB5m' "
                            "TimeIncrement='2' TimeIncrementUnit='min'",
                            "<Channel Name='a &amp; &lt;b>'/><Channel Name='\xE9'/><TiffData/>")),
        0, 2);
    ck_assert_str_eq(read_facts("a", FIRST), "0.5 0.25 2 120 [a & <b>] [\u00E9]");
    tiff_stack("a",
               document("u", image("SizeT='3' PhysicalSizeX='1' PhysicalSizeXUnit='pixel'",
                                   "<TiffData/><Plane TheT='2' DeltaT='900' "
                                   "DeltaTUnit='ms'/><Plane TheT='0' DeltaT='0.1'/>"
                                   "<Plane TheT='2' TheZ='1' DeltaT='7'/>")),
               0, 3);
    ck_assert_str_eq(read_facts("a", FIRST), "0 0 0 0.4");
    tiff_stack(
        "a",
        "<o:OME xmlns:o='x'><o:Image><o:LogicalChannel Name='old'/><o:Pixels SizeX='4' SizeY='3'/>"
        "</o:Image><o:Other><o:Image/></o:Other></o:OME>",
        0, 1);
    ck_assert_str_eq(read_facts("a", FIRST), "0 0 0 0 [old]");
    ASSERT_QUIET();
}
END_TEST

START_TEST(size_c_counts_samples) {
    tiff_file file = tiff_begin(false, false);
    tiff_text(&file, TIFFTAG_IMAGEDESCRIPTION,
              document("u", image("SizeC='4'", "<Channel Name='p'/><Channel Name='q'/><TiffData "
                                               "IFD='1'/><TiffData FirstC='1' IFD='0'/>")));
    for (int i = 0; i < 2; i++) {
        tiff_tag(&file, TIFFTAG_SAMPLESPERPIXEL, 2);
        tiff_directory(&file, tiff_fill(&file, i, 2 * PAGE_BYTES), 2 * PAGE_BYTES);
    }
    tiff_save(&file, "a");
    ck_assert_str_eq(read_order("a", FIRST), "T1 Z1 C4: 1 1 0 0");
    ck_assert_str_eq(read_facts("a", FIRST), "0 0 0 0 [p] [p] [q] [q]");
}
END_TEST

START_TEST(documents_that_do_not_fit) {
    tiff_stack("a", document("u", image("SizeT='2'", "<TiffData/>")), 0, 3);
    ck_assert_str_eq(read_order("a", FIRST), "T2 Z1 C1: 0 1");
    ASSERT_HAS(test_messages(), "describes only 2 of the 3 pages");
    ck_assert_str_eq(read_order("a", AXES("t", 0, 0, 0)), "T3 Z1 C1: 0 1 2");
    tiff_stack("a", "<OME><Image><Pixels SizeX='40' SizeY='3'/></Image></OME>", 0, 1);
    ASSERT_HAS(read_order("a", FIRST), "planes of 40 x 3, but page 1 is 4 x 3 uint8");
    tiff_stack("a", "<OME/>", 0, 1);
    ASSERT_HAS(read_order("a", FIRST), "the OME-XML has no image");
    tiff_stack("a", "<!DOCTYPE OME [<!ENTITY a 'b'>]><OME>&a;</OME>", 0, 1);
    ASSERT_HAS(read_order("a", FIRST), "it declares a document type");
    tiff_file file = tiff_begin(false, false);
    tiff_text(&file, TIFFTAG_IMAGEDESCRIPTION, document("u", image("SizeT='2'", "<TiffData/>")));
    tiff_pages(&file, 0, 1);
    tiff_tag(&file, TIFFTAG_IMAGELENGTH, 2);
    tiff_pages(&file, 1, 1);
    tiff_save(&file, "a");
    ASSERT_HAS(read_order("a", FIRST), "page 2 is 4 x 2 uint8 where page 1 is 4 x 3 uint8");
}
END_TEST

/* Two frames of two slices, with a frame in each of a.tif and b.tif. */
static const char *two_files(void) {
    return image(
        "SizeT='2' SizeZ='2' PhysicalSizeZ='3'",
        test_printf("%s%s", run("PlaneCount='2'", "a"), run("FirstT='1' PlaneCount='2'", "b")));
}

static const char *pointer(const char *name, const char *uuid) {
    return test_printf("<BinaryOnly MetadataFile='%s' UUID='%s'/>", name, uuid);
}

static void write_set(int form) {
    const char *to_companion = pointer("set.companion.ome", "uset");
    tiff_stack("a.tif", document("ua", form == 2 ? to_companion : two_files()), 0, 2);
    tiff_stack("b.tif",
               document("ub", form == 0   ? two_files()
                              : form == 1 ? pointer("a.tif", "ua")
                                          : to_companion),
               2, 2);
    if (form == 2)
        test_write_text("set.companion.ome", document("uset", two_files()));
}

START_TEST(a_set_opens_from_any_of_its_files) {
    const char *whole = "T2 Z2 C1: 0 1 2 3";
    write_set(_i);
    ck_assert_str_eq(read_order("a.tif", FIRST), whole);
    ck_assert_str_eq(read_order("./b.tif", FIRST), whole);
    ck_assert_str_eq(read_order("a.tif b.tif", FIRST), whole);
    ck_assert_str_eq(read_order("b.tif a.tif", AXES("c", 0, 0, 0)), "T1 Z2 C2: 2 0 3 1");
    ck_assert_str_eq(read_facts("b.tif a.tif", AXES("c", 0, 0, 0)), "0 0 3 0");
    if (_i == 2)
        ck_assert_str_eq(read_order("set.companion.ome", FIRST), whole);
    gp_error error;
    gp_file_source *reader = read_open("b.tif", FIRST, &error);
    ck_assert_int_eq(reader->file_count, _i == 2 ? 3 : 2);
    gp_file_source_close(reader);
    ck_assert(rename("a.tif", "x.tif") == 0 && rename("b.tif", "a.tif") == 0);
    ck_assert_str_eq(read_order("a.tif", FIRST), whole);
    ck_assert_str_eq(read_order("x.tif", FIRST), whole);
    ASSERT_QUIET();
}
END_TEST

START_TEST(a_set_with_a_file_missing) {
    write_set(1);
    ck_assert(mkdir("away", 0700) == 0 && rename("b.tif", "away/b.tif") == 0);
    ASSERT_HAS(read_order("a.tif", FIRST),
               "error 1: a.tif: the OME-XML has planes in 'b.tif', which is missing");
    ck_assert_str_eq(read_order("away/b.tif", FIRST), "T1 Z2 C1: 2 3");
    ASSERT_HAS(test_messages(), "are in 'a.tif', which is missing");
    test_write_text("b.tif", "half a download");
    ASSERT_HAS(read_order("a.tif", FIRST), "error 1: b.tif: not a TIFF file");
    tiff_stack("b.tif", document("stranger", ""), 8, 2);
    ck_assert_str_eq(read_order("a.tif", FIRST), "T2 Z2 C1: 0 1 8 9");
    ASSERT_HAS(test_messages(), "b.tif has another UUID");
}
END_TEST

START_TEST(a_lone_member_falls_back_on_its_other_description) {
    tiff_file file = tiff_begin(false, false);
    tiff_text(&file, TIFFTAG_IMAGEDESCRIPTION, document("ub", pointer("gone.tif", "ua")));
    tiff_text(&file, TIFFTAG_IMAGEDESCRIPTION, "ImageJ=1.49\nframes=2\n");
    tiff_pages(&file, 0, 2);
    tiff_save(&file, "b.tif");
    ck_assert_str_eq(read_order("b.tif", FIRST), "T2 Z1 C1: 0 1");
    ASSERT_HAS(test_messages(), "which is missing");
}
END_TEST

START_TEST(names_do_not_lead_out_of_the_folder) {
    ck_assert_int_eq(mkdir("in", 0700), 0);
    tiff_stack("b.tif", NULL, 9, 1);
    tiff_stack("in/b.tif", NULL, 1, 1);
    const char *runs = test_printf("%s%s", run("IFD='0'", "a"), run("FirstT='1' IFD='0'", "../b"));
    tiff_stack("in/a.tif", document("ua", image("SizeT='2'", runs)), 0, 1);
    ck_assert_str_eq(read_order("in/a.tif", FIRST), "T2 Z1 C1: 0 1");
}
END_TEST

START_TEST(a_renamed_file_holds_its_own_planes) {
    tiff_stack("old.tif", NULL, 7, 2);
    tiff_stack("new.tif", document("uold", image("SizeT='2'", run("", "old"))), 0, 2);
    ck_assert_str_eq(read_order("new.tif", FIRST), "T2 Z1 C1: 0 1");
    tiff_stack("new.tif", document("other", image("SizeT='2'", run("", "gone"))), 0, 2);
    ck_assert_str_eq(read_order("new.tif", FIRST), "T2 Z1 C1: 0 1");
    ASSERT_QUIET();
}
END_TEST

START_TEST(a_position_in_each_file) {
    const char *images = test_printf("%s%s%s", image("", run("", "gone")), image("", run("", "a")),
                                     image("", run("", "b")));
    tiff_stack("a.tif", document("ua", images), 0, 1);
    tiff_stack("b.tif", document("ub", images), 1, 1);
    ck_assert_str_eq(read_order("b.tif", SERIES(0)), "T1 Z1 C1: 0");
    ASSERT_HAS(read_order("b.tif", SERIES(2)), "error 2: b.tif: there is no series 2");
    ASSERT_QUIET();
    ck_assert_str_eq(read_order("b.tif", FIRST), "T1 Z1 C1: 1");
    ASSERT_HAS(test_messages(), "b.tif: the file holds 2 series; reading series 1");
    ck_assert_str_eq(read_order("a.tif b.tif", FIRST), "T1 Z2 C1: 0 1");
    ck_assert_str_eq(read_order("a.tif b.tif", SERIES(0)), "T1 Z1 C1: 0");
}
END_TEST

TEST_SUITE(read_ome, TEST_HOST) {
    tcase_add_loop_test(tests, planes_go_where_the_document_says, 0, TEST_COUNT(stacks));
    tcase_add_test(tests, calibration_and_names);
    tcase_add_test(tests, size_c_counts_samples);
    tcase_add_test(tests, documents_that_do_not_fit);
    tcase_add_loop_test(tests, a_set_opens_from_any_of_its_files, 0, 3);
    tcase_add_test(tests, a_set_with_a_file_missing);
    tcase_add_test(tests, a_lone_member_falls_back_on_its_other_description);
    tcase_add_test(tests, names_do_not_lead_out_of_the_folder);
    tcase_add_test(tests, a_renamed_file_holds_its_own_planes);
    tcase_add_test(tests, a_position_in_each_file);
}
