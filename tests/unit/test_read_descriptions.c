/* The dialects that describe a stack in text. */
#include "tests/unit/test_read_fixture.h"

#include <uchar.h>
#include <unistd.h>

#define IMAGEJ "ImageJ=1.54f\n"

static const struct {
    const char *description;
    int pages;
    const char *order, *warning;
} stacks[] = {
    {IMAGEJ "images=6\nchannels=2\nframes=3\n", 6, "T3 Z1 C2: 0 1 2 3 4 5"},
    {IMAGEJ "images=6\nchannels=2\nslices=3\norder=zct\n", 6, "T1 Z3 C2: 0 3 1 4 2 5"},
    {IMAGEJ "slices=2\r\nframes=2\r\n", 4, "T2 Z2 C1: 0 1 2 3"},
    {IMAGEJ "images=3\n", 3, "T1 Z3 C1: 0 1 2"},
    {IMAGEJ, 2, "T1 Z2 C1: 0 1"},
    {IMAGEJ "images=4\nslices=4\n", 3,
     "error 1: a: ImageJ's description promises 4 pages, but there are 3; if the file is whole, "
     "load it with `axes`"},
    {IMAGEJ "images=2\nslices=2\n", 3, "promises 2 pages, but there are 3"},
    {IMAGEJ "images=4\nslices=3\n", 4, "has 4 images, but 1 frames of 3 slices"},
    {IMAGEJ "slices=-1\n", 1, "of 0 slices"},
    {IMAGEJ "slices=99999999999999999999\nframes=4294967296\n", 2, "promises"},
    {"{\"shape\": [2, 1, 2, 3, 4], \"axes\": \"CZTYX\"}", 4, "T2 Z1 C2: 0 2 1 3"},
    {"{\"shape\": [2, 2, 3, 4, 1], \"gain\": NaN, \"a\": -Infinity}", 4, "T1 Z4 C1: 0 1 2 3"},
    {"shape=(2,3,4)", 2, "T1 Z2 C1: 0 1"},
    {"{\"shape\": [3, 3, 4]}", 2, "error 1: a: tifffile's description promises 3 pages"},
    {"{\"shape\": [2, 3, 4], \"axes\": \"XYZ\"}", 2, "error 1: a: the shape in tifffile's"},
    {"{\"shape\": [2, 3, 4], \"axes\": \"YXZ\"}", 2, "T1 Z4 C1: 0 0 0 0"},
    {"SCIFIO=0.4\naxes=X,Y,Z,Channel\nimages=6\nchannels=2\nslices=3\n", 6,
     "T1 Z3 C2: 0 3 1 4 2 5"},
    {"{\"shape\": [2, 3, 4], \"axes\": \"TYX\"}", 3,
     "error 1: a: tifffile's description does not cover page 3"},
    {"{\"shape\": [2, 3, 4]}", 3, "T1 Z3 C1: 0 1 2", "does not cover page 3"},
    {"{\"shape\": [30, 40]}", 1, "T1 Z1 C1: 0", "does not end with that of page 1"},
    {"{\"shape\": [1e300, ", 1, "T1 Z1 C1: 0", "is broken"},
};

START_TEST(descriptions_order_the_pages) {
    tiff_stack("a", stacks[_i].description, 0, stacks[_i].pages);
    ASSERT_HAS(read_order("a", FIRST), stacks[_i].order);
    if (stacks[_i].warning)
        ASSERT_HAS(test_messages(), stacks[_i].warning);
    ASSERT_QUIET();
    ASSERT_HAS(read_order("a", AXES("t", 0, 0, 0)), test_printf("T%d Z1 C1: 0", stacks[_i].pages));
}
END_TEST

static const struct {
    const char *description;
    int unit;
    const char *facts;
} calibrations[] = {
    {IMAGEJ "unit=\\u00B5m\nspacing=-2\nfinterval=1.5\n", RESUNIT_NONE, "0.5 0.25 2 1.5"},
    {IMAGEJ "unit=\\u03bcm", RESUNIT_NONE, "0.5 0.25 0 0"},
    {IMAGEJ "unit=\xB5m\r\n", RESUNIT_NONE, "0.5 0.25 0 0"},
    {IMAGEJ "unit=Microns\n", RESUNIT_INCH, "0.5 0.25 0 0"},
    {IMAGEJ "unit=\\u212B\n", RESUNIT_NONE, "5e-05 2.5e-05 0 0"},
    {IMAGEJ "unit=mm\nyunit=nm\nzunit=um\nspacing=3\ntunit=min\nfinterval=2\n", 1,
     "500 0.00025 3 120"},
    {IMAGEJ "unit=pixel\nzunit=micron\nspacing=3\ntunit=ms\nfinterval=2\n", 3, "0 0 3 0.002"},
    {IMAGEJ "unit=inch\nspacing=2\n", RESUNIT_INCH, "0 0 0 0"},
    {IMAGEJ "unit=um\nspacing=NaN\nfinterval=1e999\n", RESUNIT_NONE, "0.5 0.25 0 0"},
    {IMAGEJ "unit=um\nspacing=0,25\nfinterval=1,5e1\n", RESUNIT_NONE, "0.5 0.25 0.25 15"},
    {IMAGEJ "unit=um\nspacing=1,250.5\n", RESUNIT_NONE, "0.5 0.25 0 0"},
    {"SCIFIO=0.4\naxes=X,Y,Z,Time\nscales=0.1,0.2,300.0,2.0\nunits=um,\u00B5m,nm,min\nunit=um\n", 3,
     "0.1 0.2 0.3 120"},
    {"SCIFIO=0.4\naxes=X,Y\nscales=1.0,1.0\nunits=null,null\nunit=null\n", 3, "0 0 0 0"},
    {"SCIFIO=0.4\nunit=micron\n", RESUNIT_CENTIMETER, "5000 2500 0 0"},
    {"Aperio Image Library|MPP = 0,25", 2, "0.25 0.25 0 0"},
    {IMAGEJ, RESUNIT_CENTIMETER, "5000 2500 0 0"},
    {"a picture", RESUNIT_INCH, "0 0 0 0"},
    {"{\"shape\": [3, 4], \"unit\": \"um\", \"spacing\": 2, \"finterval\": 3}", 1, "0.5 0.25 2 3"},
    {"{\"shape\": [3, 4], \"PhysicalSizeX\": 90, \"PhysicalSizeXUnit\": \"nm\"}", 1, "0.09 0 0 0"},
    {"Aperio Image Library v10\n4x3 JPEG/RGB|AppMag = 20|MPPx = 1|MPP = 0.499|Left = 2", 2,
     "0.499 0.499 0 0"},
};

START_TEST(descriptions_calibrate) {
    tiff_file file = tiff_begin(true, false);
    tiff_text(&file, TIFFTAG_IMAGEDESCRIPTION, calibrations[_i].description);
    tiff_resolution(&file, 2, 4, calibrations[_i].unit);
    tiff_pages(&file, 0, 1);
    tiff_save(&file, "a");
    ck_assert_str_eq(read_facts("a", FIRST), calibrations[_i].facts);
    ASSERT_QUIET();
}
END_TEST

static const char *const unknown_units[][2] = {
    {IMAGEJ "unit=?m\n", "pixel size is in the unknown unit '?m'"},
    {IMAGEJ "spacing=2\nzunit=steps\n", "Z step is in the unknown unit 'steps'"},
    {"{\"shape\": [3, 4], \"finterval\": 2, \"tunit\": \"beats\"}",
     "frame interval is in the unknown unit 'beats'"},
    {"<OME><Image><Pixels SizeX='4' SizeY='3' PhysicalSizeZ='1' "
     "PhysicalSizeZUnit='ua'/></Image></OME>",
     "Z step is in the unknown unit 'ua'"},
};

START_TEST(an_unknown_unit_is_named_until_the_step_is_given) {
    tiff_stack("a", unknown_units[_i][0], 0, 1);
    ck_assert_str_eq(read_facts("a", FIRST), "0 0 0 0");
    ASSERT_HAS(test_messages(), unknown_units[_i][1]);
    ck_assert_str_eq(read_facts("a", (gp_read_options){.calibration = {1, 2, 3, 4}}), "1 2 3 4");
    ASSERT_QUIET();
}
END_TEST

START_TEST(dots_per_inch_in_centimetres) {
    static const struct {
        uint32_t per_centimetre;
        const char *description, *facts, *warning;
    } cases[] = {{28, "", "0 0 0 0", "a screen, 72 dots"},
                 {38, IMAGEJ "unit=cm\n", "0 0 0 0", "a screen, 96 dots"},
                 {118, "", "84.7458 84.7458 0 0", "a printer, 300 dots"}};
    tiff_file file = tiff_begin(false, false);
    tiff_text(&file, TIFFTAG_IMAGEDESCRIPTION, cases[_i].description);
    tiff_resolution(&file, cases[_i].per_centimetre, cases[_i].per_centimetre, RESUNIT_CENTIMETER);
    tiff_pages(&file, 0, 1);
    tiff_save(&file, "a");
    ck_assert_str_eq(read_facts("a", FIRST), cases[_i].facts);
    ASSERT_HAS(test_messages(), cases[_i].warning);
    gp_read_options none = {.calibration = {GP_STEP_REMOVED, GP_STEP_REMOVED}};
    ck_assert_str_eq(read_facts("a", none), "0 0 0 0");
    ASSERT_QUIET();
}
END_TEST

static void write_words(const char *description) {
    tiff_file file = tiff_begin(true, false);
    tiff_text(&file, TIFFTAG_IMAGEDESCRIPTION, description);
    for (int page = 0; page < 2; page++) {
        size_t pixels = file.bytes.length;
        for (int i = 0; i < PAGE_BYTES; i++)
            tiff_number(&file, page ? 65535 : 32768, 2);
        tiff_tag(&file, TIFFTAG_BITSPERSAMPLE, 16);
        tiff_directory(&file, pixels, 2 * PAGE_BYTES);
    }
    tiff_save(&file, "a");
}

START_TEST(imagej_stores_signed_samples_with_a_bias) {
    write_words(IMAGEJ "images=2\ncf=0\nc0=-32768.0\nc1=1.0\n");
    ck_assert_str_eq(read_order("a", FIRST), "T1 Z2 C1: 0 32767");
    ck_assert_str_eq(read_order("a", (gp_read_options){.labels = true}), "T1 Z2 C1: 0 32767");
    write_words(IMAGEJ "images=2\ncf=0\nc0=-32768.0\nc1=0.5\n");
    ck_assert_str_eq(read_order("a", FIRST), "T1 Z2 C1: 32768 65535");
}
END_TEST

START_TEST(levels_from_bioformats_are_no_slices) {
    tiff_file file = tiff_begin(false, false);
    tiff_text(&file, TIFFTAG_IMAGEDESCRIPTION, "ImageJ=\nimages=2\nchannels=2\nslices=1\n");
    for (int i = 0; i < 4; i++) {
        tiff_tag(&file, TIFFTAG_IMAGEWIDTH, i < 2 ? PAGE_WIDTH : 2);
        tiff_tag(&file, TIFFTAG_IMAGELENGTH, i < 2 ? PAGE_HEIGHT : 1);
        tiff_pages(&file, i, 1);
    }
    tiff_save(&file, "a");
    ck_assert_str_eq(read_order("a", FIRST), "T1 Z1 C2: 0 1");
    ASSERT_QUIET();
}
END_TEST

/* Of 2 frames, 5 rows, 3 columns and 4 channels; a sample is its number in the stored array. */
START_TEST(an_axis_after_x_is_turned) {
    tiff_file file = tiff_begin(false, false);
    tiff_text(&file, TIFFTAG_IMAGEDESCRIPTION,
              _i ? "{\"shape\": [5, 2, 3, 4], \"axes\": \"YTXC\"}"
                 : "{\"shape\": [2, 5, 3, 4], \"axes\": \"TYXC\"}");
    for (int page = 0; page < 10; page++) {
        size_t pixels = file.bytes.length;
        for (int i = 0; i < PAGE_BYTES; i++)
            tiff_fill(&file, page * PAGE_BYTES + i, 1);
        tiff_directory(&file, pixels, PAGE_BYTES);
    }
    tiff_save(&file, "a");
    test_image got = read_image("a", FIRST);
    ck_assert_str_eq(gp_shape_phrase(got.image.shape).text, "T2 Z1 C4 Y5 X3");
    for (int i = 0; i < 120; i++) {
        int page = i / PAGE_BYTES, t = _i ? page % 2 : page / 5, y = _i ? page / 2 : page % 5;
        ck_assert(test_get(&got, test_index(&got, t, 0, i % 4, y, i / 4 % 3)) == i);
    }
    assert_rectangles("a", FIRST);
    ASSERT_QUIET();
}
END_TEST

static const char *const behind_one_directory[] = {
    IMAGEJ "images=3\nframes=3\n", "{\"shape\": [3, 3, 4], \"axes\": \"TYX\", \"truncated\": true}",
    "{\"shape\": [3, 3, 4], \"axes\": \"TYX\"}"};

START_TEST(pages_behind_one_directory) {
    enum { PIXELS = 512 };
    tiff_file file = tiff_begin(true, false);
    tiff_text(&file, TIFFTAG_IMAGEDESCRIPTION, behind_one_directory[_i]);
    tiff_directory(&file, PIXELS, PAGE_BYTES);
    tiff_fill(&file, 0, PIXELS - file.bytes.length);
    for (int i = 1; i <= 3; i++)
        tiff_fill(&file, i, PAGE_BYTES);
    tiff_save(&file, "a");
    ck_assert_str_eq(read_order("a", FIRST), "T3 Z1 C1: 1 2 3");
    ck_assert_int_eq(truncate("a", PIXELS + 3 * PAGE_BYTES - 1), 0);
    ASSERT_HAS(read_order("a", AXES("z", 0, 0, 0)), "error 1: a: page 3: the file ends");
    ck_assert_str_eq(read_order("a", INCOMPLETE), "T2 Z1 C1: 1 2");
    ASSERT_HAS(test_messages(), "taking the first 2 of 3 frames");
    ck_assert_str_eq(read_order("a", (gp_read_options){.axes = "z", .incomplete = true}),
                     "T1 Z2 C1: 1 2");
    ASSERT_HAS(test_messages(), "taking the pages as `axes` says");
    ck_assert_int_eq(truncate("a", PIXELS + PAGE_BYTES + 1), 0);
    ASSERT_HAS(read_order("a", FIRST), "error 1: a: ");
    ASSERT_QUIET();
}
END_TEST

START_TEST(a_stale_count_never_makes_pixels_of_metadata) {
    tiff_stack("a", IMAGEJ "images=2\nslices=2\n", 7, 1);
    ASSERT_HAS(read_order("a", FIRST), "promises 2 pages, but there are 1");
    ck_assert_str_eq(read_order("a", AXES("z", 0, 0, 0)), "T1 Z1 C1: 7");
}
END_TEST

static void write_labelled(bool big_endian, const char16_t *const labels[4]) {
    tiff_file file = tiff_begin(big_endian, false);
    size_t data = tiff_number(&file, 0x494A494A, 4), lengths[6] = {20, 2};
    const uint32_t kinds[] = {0x696E666F, 1, 0x6C61626C, 4};
    for (int i = 0; i < 4; i++)
        tiff_number(&file, kinds[i], 4);
    tiff_number(&file, 'i', 2);
    for (int i = 0; i < 4; i++)
        for (const char16_t *unit = labels[i]; *unit; unit++, lengths[2 + i] += 2)
            tiff_number(&file, *unit, 2);
    tiff_tag_at(&file, 50839, TIFF_BYTE, file.bytes.length - data, data);
    tiff_tag_at(&file, 50838, TIFF_LONG, 6, file.bytes.length);
    for (int i = 0; i < 6; i++)
        tiff_number(&file, lengths[i], 4);
    tiff_text(&file, TIFFTAG_IMAGEDESCRIPTION, IMAGEJ "images=4\nchannels=2\nslices=2\n");
    tiff_pages(&file, 0, 4);
    tiff_save(&file, "a");
}

START_TEST(labels_that_repeat_name_channels) {
    write_labelled(
        _i, (const char16_t *[]){u"\u03B1\U0001F52C", u"GFP\nmore", u"\u03B1\U0001F52C", u"GFP"});
    ck_assert_str_eq(read_facts("a", FIRST), "0 0 0 0 [\u03B1\U0001F52C] [GFP]");
    ck_assert_str_eq(read_facts("a a", AXES("c", 0, 0, 0)),
                     "0 0 0 0 [\u03B1\U0001F52C] [GFP] [\u03B1\U0001F52C] [GFP]");
    write_labelled(_i, (const char16_t *[]){u"c:1 z:1", u"c:2 z:1", u"c:1 z:2", u"c:2 z:2"});
    ck_assert_str_eq(read_facts("a", FIRST), "0 0 0 0");
    ASSERT_QUIET();
}
END_TEST

static void write_coloured(const char *description, int pages) {
    tiff_file file = tiff_begin(false, false);
    tiff_text(&file, TIFFTAG_IMAGEDESCRIPTION, description);
    for (int page = 0; page < pages; page++) {
        size_t pixels = file.bytes.length;
        for (int i = 0; i < 3 * PAGE_BYTES; i++)
            tiff_fill(&file, 3 * page + i % 3, 1);
        tiff_tag(&file, TIFFTAG_SAMPLESPERPIXEL, 3);
        tiff_tag(&file, TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_RGB);
        tiff_directory(&file, pixels, 3 * PAGE_BYTES);
    }
    tiff_save(&file, "a");
}

START_TEST(samples_are_channels_unless_named) {
    write_coloured(IMAGEJ "images=2\nframes=2\n", 2);
    ck_assert_str_eq(read_order("a", FIRST), "T2 Z1 C3 RGB: 0 1 2 3 4 5");
    write_coloured(IMAGEJ "images=2\nchannels=3\nslices=2\n", 2);
    ck_assert_str_eq(read_order("a", FIRST), "T1 Z2 C3 RGB: 0 1 2 3 4 5");
    write_coloured(IMAGEJ "images=3\nchannels=3\n", 3);
    ck_assert_str_eq(read_order("a", FIRST), "T1 Z1 C9: 0 1 2 3 4 5 6 7 8");
    write_coloured("{\"shape\": [2, 3, 4, 3], \"axes\": \"CYXZ\"}", 2);
    ck_assert_str_eq(read_order("a", FIRST), "T1 Z3 C2: 0 3 1 4 2 5");
    ASSERT_QUIET();
}
END_TEST

static void write_described(const char *const *descriptions, int count) {
    tiff_file file = tiff_begin(false, false);
    for (int i = 0; i < count; i++) {
        if (descriptions[i])
            tiff_text(&file, TIFFTAG_IMAGEDESCRIPTION, descriptions[i]);
        tiff_pages(&file, i, 1);
    }
    tiff_save(&file, "a");
}

START_TEST(each_saved_array_is_a_series) {
    const char *one = "{\"shape\": [3, 4]}";
    write_described((const char *[]){one, "{\"shape\": [2, 3, 4], \"axes\": \"TYX\"}", NULL}, 3);
    ck_assert_str_eq(read_order("a", SERIES(1)), "T2 Z1 C1: 1 2");
    ck_assert_str_eq(read_order("a", AXES("z", 0, 0, 0)), "T1 Z3 C1: 0 1 2");
    const char *pair = "{\"shape\": [2, 3, 4], \"axes\": \"CYX\"}";
    write_described((const char *[]){pair, NULL, pair, NULL}, 4);
    ck_assert_str_eq(read_order("a", AXES("tc", 0, 0, 2)), "T2 Z1 C2: 0 1 2 3");
    ck_assert_str_eq(read_order("a a", AXES("t", 0, 0, 0)), "T4 Z1 C2: 0 1 2 3 0 1 2 3");
    write_described((const char *[]){one, one, one}, 3);
    ck_assert_str_eq(read_order("a", AXES("t", 0, 0, 0)), "T3 Z1 C1: 0 1 2");
    ASSERT_QUIET();
    ck_assert_str_eq(read_order("a", FIRST), "T1 Z1 C1: 0");
    ASSERT_HAS(test_messages(), "3 series of one page each (`axes: z`");
}
END_TEST

START_TEST(a_copied_description_yields_to_tifffile) {
    tiff_file file = tiff_begin(false, false);
    tiff_text(&file, TIFFTAG_IMAGEDESCRIPTION, IMAGEJ "images=9\nslices=9\n");
    tiff_text(&file, TIFFTAG_IMAGEDESCRIPTION, "{\"shape\": [2, 3, 4], \"axes\": \"CYX\"}");
    tiff_pages(&file, 0, 2);
    tiff_save(&file, "a");
    ck_assert_str_eq(read_order("a", FIRST), "T1 Z1 C2: 0 1");
    ASSERT_HAS(test_messages(), "promises 9 pages");
}
END_TEST

static const char *metaseries(const char *state, double z, const char *time) {
    return test_printf("<MetaData><PlaneInfo><prop id='spatial-calibration-state' value='%s'/>"
                       "<prop id='spatial-calibration-x' value='0.5'/>"
                       "<prop id='spatial-calibration-y' value='0.6'/>"
                       "<prop id='spatial-calibration-units' value='\xB5m'/>"
                       "<prop id='z-position' value='%g'/><prop id='_IllumSetting_' value='FITC'/>"
                       "<prop id='acquisition-time-local' value='%s'/></PlaneInfo></MetaData>",
                       state, z, time);
}

START_TEST(metaseries_steps_come_from_the_pages) {
    const char *before = "20231231 23:59:59.5", *after = "20240101 00:00:02.5";
    write_described((const char *[]){metaseries("on", 9, before), NULL, metaseries("on", 5, after)},
                    3);
    ck_assert_str_eq(read_facts("a", FIRST), "0.5 0.6 2 0 [FITC]");
    write_described(
        (const char *[]){metaseries("off", 9, before), NULL, metaseries("off", 9, after)}, 3);
    ck_assert_str_eq(read_facts("a", FIRST), "0 0 0 1.5 [FITC]");
    ASSERT_QUIET();
    tiff_stack("a", "<MetaData><prop", 0, 2);
    ck_assert_str_eq(read_order("a", FIRST), "T1 Z2 C1: 0 1");
    ASSERT_HAS(test_messages(), "a: cannot read the calibration");
}
END_TEST

START_TEST(a_slide_is_its_largest_pages) {
    tiff_file file = tiff_begin(false, false);
    tiff_text(&file, TIFFTAG_IMAGEDESCRIPTION, "Aperio Image Library");
    for (int i = 0; i < 4; i++) {
        tiff_tag(&file, TIFFTAG_IMAGEWIDTH, i % 2 ? i : PAGE_WIDTH);
        tiff_pages(&file, i, 1);
    }
    tiff_save(&file, "a");
    ck_assert_str_eq(read_order("a", FIRST), "T1 Z2 C1: 0 2");
    ASSERT_QUIET();
}
END_TEST

START_TEST(qptiff_bands_are_channels) {
    tiff_file file = tiff_begin(false, false);
    const char *const bands[] = {
        "<ImageType>FullResolution</ImageType><Name>DAPI</Name><Color>0,0,255</Color>"
        "<Responsivity><Name>filter</Name></Responsivity>",
        "<ImageType>FullResolution</ImageType><Name>Cy5</Name><Biomarker>CD8</Biomarker>",
        "<ImageType>Overview</ImageType>"};
    for (int i = 0; i < TEST_COUNT(bands); i++) {
        tiff_text(
            &file, TIFFTAG_IMAGEDESCRIPTION,
            test_printf("<?xml version='1.0' encoding='utf-16'?>\r\n"
                        "<PerkinElmer-QPI-ImageDescription>%s</PerkinElmer-QPI-ImageDescription>",
                        bands[i]));
        tiff_resolution(&file, 20000, 20000, RESUNIT_CENTIMETER);
        tiff_pages(&file, i, 1);
    }
    tiff_save(&file, "a");
    ck_assert_str_eq(read_order("a", FIRST), "T1 Z1 C2: 0 1");
    ck_assert_str_eq(read_facts("a", FIRST), "0.5 0.5 0 0 [DAPI] [CD8] #0000ff -");
    ASSERT_QUIET();
}
END_TEST

TEST_SUITE(read_descriptions, TEST_HOST) {
    tcase_add_loop_test(tests, descriptions_order_the_pages, 0, TEST_COUNT(stacks));
    tcase_add_loop_test(tests, descriptions_calibrate, 0, TEST_COUNT(calibrations));
    tcase_add_loop_test(tests, pages_behind_one_directory, 0, TEST_COUNT(behind_one_directory));
    tcase_add_test(tests, a_stale_count_never_makes_pixels_of_metadata);
    tcase_add_loop_test(tests, labels_that_repeat_name_channels, 0, 2);
    tcase_add_test(tests, samples_are_channels_unless_named);
    tcase_add_test(tests, each_saved_array_is_a_series);
    tcase_add_test(tests, a_copied_description_yields_to_tifffile);
    tcase_add_test(tests, metaseries_steps_come_from_the_pages);
    tcase_add_test(tests, a_slide_is_its_largest_pages);
    tcase_add_test(tests, qptiff_bands_are_channels);
    tcase_add_loop_test(tests, an_unknown_unit_is_named_until_the_step_is_given, 0,
                        TEST_COUNT(unknown_units));
    tcase_add_loop_test(tests, dots_per_inch_in_centimetres, 0, 3);
    tcase_add_test(tests, imagej_stores_signed_samples_with_a_bias);
    tcase_add_test(tests, levels_from_bioformats_are_no_slices);
    tcase_add_loop_test(tests, an_axis_after_x_is_turned, 0, 2);
}
