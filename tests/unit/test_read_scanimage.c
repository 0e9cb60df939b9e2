/* ScanImage's versions and ways of taking a stack. */
#include "tests/unit/test_read_fixture.h"

#define TWO_CHANNELS "SI.hChannels.channelSave = [1;3]\n"
#define ONE_CHANNEL "SI.hChannels.channelSave = 2\n"
#define STACK "SI.hStackManager."
#define STEPS "SI.hRoiManager.scanFramePeriod = 0.25\n" STACK "stackZStepSize = -2\n"
#define FAST                                                                                       \
    ONE_CHANNEL STEPS STACK "stackMode = 'fast'\n" STACK "numSlices = 2\n" STACK                   \
                            "framesPerSlice = 1\n" STACK "numFramesPerVolume = 2\n" STACK          \
                            "numFramesPerVolumeWithFlyback = 3\n"

typedef enum { IN_HEADER, IN_SOFTWARE, IN_DESCRIPTION } settings_place;

static void write_scanimage(settings_place place, const char *settings, int first_frame,
                            int pages) {
    tiff_file file = tiff_begin(false, place == IN_HEADER);
    const uint64_t header[] = {117637889, 3, strlen(settings), 0};
    for (int i = 0; place == IN_HEADER && i < 4; i++)
        tiff_number(&file, header[i], 4);
    tiff_bytes(&file, settings, place == IN_HEADER ? strlen(settings) : 0);
    if (place == IN_SOFTWARE)
        tiff_text(&file, TIFFTAG_SOFTWARE, settings);
    tiff_text(&file, TIFFTAG_IMAGEDESCRIPTION,
              place == IN_DESCRIPTION ? settings : test_printf("frameNumbers = %d\n", first_frame));
    tiff_pages(&file, 0, pages);
    tiff_save(&file, "a");
}

static const struct {
    settings_place place;
    int pages;
    const char *settings, *order, *facts;
} recordings[] = {
    {IN_HEADER, 8, TWO_CHANNELS STEPS STACK "framesPerSlice = 2\n", "T2 Z2 C2: 0 1 4 5 2 3 6 7",
     "0 0 2 0.25"},
    {IN_HEADER, 6, TWO_CHANNELS STEPS STACK "framesPerSlice = Inf\n", "T3 Z1 C2: 0 1 2 3 4 5",
     "0 0 0 0.25"},
    {IN_HEADER, 9, FAST, "T3 Z2 C1: 0 1 3 4 6 7", "0 0 2 0.75"},
    {IN_SOFTWARE, 5, FAST STACK "actualStackZStepSize = 1.5\n", "T2 Z2 C1: 0 1 3 4",
     "0 0 1.5 0.75"},
    {IN_HEADER, 4, FAST STACK "enable = false\n", "T4 Z1 C1: 0 1 2 3", "0 0 0 0.25"},
    {IN_HEADER, 4,
     ONE_CHANNEL STEPS STACK "numSlices = 9\n" STACK "actualNumSlices = 2\n" STACK
                             "framesPerSlice = 6\nSI.hScan2D.logAverageFactor = 3\n",
     "T2 Z2 C1: 0 2 1 3", "0 0 2 0.75"},
    {IN_HEADER, 8, ONE_CHANNEL STEPS STACK "numSlices = 2\n" STACK "framesPerSlice = 2\n",
     "T4 Z2 C1: 0 2 1 3 4 6 5 7", "0 0 2 0"},
    {IN_HEADER, 6,
     ONE_CHANNEL STEPS STACK "numSlices = 2\n" STACK
                             "framesPerSlice = 50\nSI.hFastZ.enable = true\n"
                             "SI.hFastZ.numDiscardFlybackFrames = 1\n",
     "T2 Z2 C1: 0 1 3 4", "0 0 2 0.75"},
    {IN_DESCRIPTION, 8,
     "Frame Tag = 00000005\nscanimage.SI4.channelsSave = [1;2]\nscanimage.SI4.fastZEnable = 1\n"
     "scanimage.SI4.stackNumSlices = 2\nscanimage.SI4.stackZStepSize = 25\n"
     "scanimage.SI4.scanFramePeriod = 0.5\n",
     "T2 Z2 C2: 0 1 2 3 4 5 6 7", "0 0 25 1"},
    {IN_DESCRIPTION, 6,
     "state.acq.numberOfZSlices=3\rstate.acq.zStepSize=4\rstate.acq.numAvgFramesSaveGUI=1\r"
     "state.acq.numAvgFramesSave=5\rstate.acq.numberOfFrames=5\rstate.acq.numberOfChannelsSave=2\r",
     "T1 Z3 C2: 0 1 2 3 4 5", "0 0 4 0"},
    {IN_DESCRIPTION, 2,
     "state.acq.numberOfZSlices=1\rstate.acq.frameRate=8\rstate.acq.numberOfChannelsSave=1\r",
     "T2 Z1 C1: 0 1", "0 0 0 0.125"},
};

START_TEST(settings_order_the_pages) {
    write_scanimage(recordings[_i].place, recordings[_i].settings, 1, recordings[_i].pages);
    ck_assert_str_eq(read_order("a", FIRST), recordings[_i].order);
    ck_assert_str_eq(read_facts("a", FIRST), recordings[_i].facts);
    ASSERT_QUIET();
}
END_TEST

START_TEST(axes_count_the_flyback_too) {
    write_scanimage(IN_HEADER, FAST, 1, 6);
    ck_assert_str_eq(read_order("a", AXES("tz", 0, 3, 0)), "T2 Z3 C1: 0 1 2 3 4 5");
    ASSERT_QUIET();
}
END_TEST

START_TEST(parts_of_a_recording) {
    write_scanimage(IN_HEADER, FAST, 1, 7);
    ASSERT_HAS(read_order("a", FIRST), "`incomplete: true`");
    ck_assert_str_eq(read_order("a", INCOMPLETE), "T2 Z2 C1: 0 1 3 4");
    ASSERT_HAS(test_messages(), "taking the first 2 of 3 frames");
    write_scanimage(IN_HEADER, FAST, 8, 6);
    ASSERT_HAS(read_order("a", FIRST), "error 1: a: it is a later part of a recording");
    write_scanimage(IN_HEADER, TWO_CHANNELS STACK "numSlices = 5\n" STACK "framesPerSlice = 1\n", 1,
                    4);
    ck_assert_str_eq(read_order("a", FIRST), "T1 Z2 C2: 0 1 2 3");
    ASSERT_HAS(test_messages(), "a: its 4 pages are less than one");
    write_scanimage(IN_HEADER, TWO_CHANNELS, 1, 5);
    ASSERT_HAS(read_order("a", FIRST), "saved 2 channels, but there are 5 pages");
}
END_TEST

TEST_SUITE(read_scanimage, TEST_HOST) {
    tcase_add_loop_test(tests, settings_order_the_pages, 0, TEST_COUNT(recordings));
    tcase_add_test(tests, axes_count_the_flyback_too);
    tcase_add_test(tests, parts_of_a_recording);
}
