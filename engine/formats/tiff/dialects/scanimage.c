/* ScanImage from 3.8 on: its settings are lines of MATLAB assignments. They lie between the BigTIFF
 * header and the first page and in the Software tag or, before 2016, in the description.
 *
 * From fastest to slowest, pages go by channel, by frame of a slice, by slice, and by volume. After
 * a volume's slices come the frames that were scanned while the focus flew back. */
#include "engine/formats/tiff/read/dialect.h"

#include <math.h>
#include <string.h>

enum { MAGIC = 117637889, MAGIC_AT = 16, LENGTH_AT = 24, TEXT_AT = 32 };

/* Each setting's names in the versions that have it, the one to trust most first. A name may have
 * more in front, up to a dot. */
#define NAMES(...) ((const char *const[]){__VA_ARGS__, NULL})
#define SAVED_CHANNELS NAMES("hChannels.channelSave", "channelsSave")
#define SLICES                                                                                     \
    NAMES("hStackManager.actualNumSlices", "hStackManager.numSlices", "stackNumSlices",            \
          "acq.numberOfZSlices")
#define FRAMES_PER_SLICE NAMES("hStackManager.framesPerSlice", "acqNumFrames", "acq.numberOfFrames")
#define AVERAGED                                                                                   \
    NAMES("hScan2D.logAverageFactor", "loggingNumAveragedFrames", "acqNumAveragedFrames",          \
          "acq.numAvgFramesSave")
#define IS_FAST NAMES("hFastZ.enable", "fastZEnable")
#define HAS_FLYBACK NAMES("hFastZ.discardFlybackFrames", "fastZDiscardFlybackFrames")
#define FLYBACK_FRAMES NAMES("hFastZ.numDiscardFlybackFrames", "fastZNumDiscardFrames")
#define Z_STEP                                                                                     \
    NAMES("hStackManager.actualStackZStepSize", "hStackManager.stackZStepSize", "stackZStepSize",  \
          "acq.zStepSize")
#define FRAME_PERIOD NAMES("hRoiManager.scanFramePeriod", "scanFramePeriod")
#define FRAME_RATE NAMES("hRoiManager.scanFrameRate", "scanFrameRate", "acq.frameRate")
#define FRAME_NUMBER NAMES("frameNumberAcquisition", "frameNumbers", "Frame Number", "Frame Tag")

/* Frames are counted as they are saved, after averaging. */
typedef struct {
    int64_t channels, slices, frames_per_slice, flyback_frames;
    int64_t averaged; /* scanned frames in one that is saved */
    bool fast;      /* the focus sweeps while scanning goes on, so volumes come at a steady rate */
    double frame_s; /* from one saved frame to the next; 0 if unknown */
} acquisition;

static bool has_header(const gp_reading *reading) {
    return reading->file->bigtiff &&
           gp_infile_u32(reading->file, reading->head + MAGIC_AT) == MAGIC;
}

static bool has_settings(const char *text) {
    return strstr(text, "state.acq.") || strstr(text, "scanimage.SI") ||
           strstr(text, "SI.hChannels.");
}

static bool recognises(const gp_reading *reading) {
    const char *description = reading->descriptions[0];
    return has_header(reading) || has_settings(description) ||
           strncmp(description, "frameNumbers = ", 15) == 0;
}

/* What follows the "=" of the first name that is there, or NULL. */
static const char *setting(const char *text, const char *const *names) {
    for (; *names; names++) {
        for (const char *at = strstr(text, *names); at; at = strstr(at + 1, *names)) {
            const char *after = at + strlen(*names);
            after += strspn(after, " ");
            if (*after == '=' && (at == text || strchr(".\r\n", at[-1])))
                return after + 1 + strspn(after + 1, " ");
        }
    }
    return NULL;
}

/* True is 1 and false 0. */
static double number(const char *text, const char *const *names, double fallback) {
    const char *value = setting(text, names);
    if (!value)
        return fallback;
    return strncmp(value, "true", 4) == 0 ? 1 : gp_decimal(value);
}

/* A count from 0. Inf, for "until stopped", is more than any file has. */
static int64_t count_of(const char *text, const char *const *names, int64_t fallback) {
    double value = number(text, names, (double)fallback);
    return value >= 0 ? (int64_t)fmin(value, GP_MOST_PAGES + 1) : fallback;
}

/* The saved channels are a scalar, or a vector such as [1;2]. Version 3.8 only counts them. */
static int64_t count_channels(const char *text) {
    const char *value = setting(text, SAVED_CHANNELS);
    if (!value)
        return count_of(text, NAMES("acq.numberOfChannelsSave"), 0);
    int count = 0;
    for (value += strspn(value, "[ "); *value >= '0' && *value <= '9'; count++) {
        value += strspn(value, "0123456789");
        value += strspn(value, " ;,");
    }
    return count;
}

static acquisition read_settings(const char *text, int64_t channels, int64_t pictures) {
    acquisition plan = {.channels = channels, .averaged = GP_MAX(count_of(text, AVERAGED, 1), 1)};
    const char *mode = setting(text, NAMES("hStackManager.stackMode"));
    plan.fast = mode ? strncmp(mode, "'fast'", 6) == 0 : number(text, IS_FAST, 0) > 0;
    /* Until there was a stackMode, a sweep took one frame of each slice whatever was set. */
    int64_t scanned =
        plan.fast && !mode ? 1 : GP_MAX(count_of(text, FRAMES_PER_SLICE, INT32_MAX), 1);
    plan.frames_per_slice = GP_MAX(scanned / plan.averaged, 1);
    int64_t implied = pictures % plan.frames_per_slice ? 1 : pictures / plan.frames_per_slice;
    plan.slices = GP_MAX(count_of(text, SLICES, implied), 1);
    if (number(text, NAMES("hStackManager.enable"), 1) == 0)
        plan.slices = 1;
    int64_t flyback = count_of(text, NAMES("hStackManager.numFramesPerVolumeWithFlyback"), -1) -
                      count_of(text, NAMES("hStackManager.numFramesPerVolume"), INT32_MAX);
    if (flyback < 0)
        flyback = number(text, HAS_FLYBACK, 1) > 0 ? count_of(text, FLYBACK_FRAMES, 0) : 0;
    plan.flyback_frames = plan.fast && plan.slices > 1 ? flyback / plan.averaged : 0;
    plan.frame_s =
        (double)plan.averaged * number(text, FRAME_PERIOD, 1 / number(text, FRAME_RATE, INFINITY));
    return plan;
}

static int64_t frames_in_volume(const acquisition *plan) {
    return plan->slices * plan->frames_per_slice;
}

/* From the start of one volume to the next. */
static int64_t frames_in_cycle(const acquisition *plan) {
    return frames_in_volume(plan) + plan->flyback_frames;
}

/* With several frames of a slice in each of several volumes, T has no one step. */
static void calibrate(const char *text, const acquisition *plan, int64_t pictures,
                      gp_calibration *steps) {
    bool one_volume = pictures <= frames_in_cycle(plan);
    if (plan->slices > 1)
        steps->z_um = fabs(number(text, Z_STEP, 0));
    if (plan->slices == 1 ? pictures > 1 : one_volume && plan->frames_per_slice > 1)
        steps->frame_s = plan->frame_s;
    else if (plan->slices > 1 && plan->fast && plan->frames_per_slice == 1)
        steps->frame_s = plan->frame_s * (double)frames_in_cycle(plan);
}

static void take_all_pages(gp_reading *reading, gp_series *series, int64_t channels) {
    series->pages = reading->full_pages;
    series->page_count = reading->full_count;
    gp_series_add(series, GP_C, channels);
}

/* Keeps as much of the planned order as the pages fill. */
static void take_part_of_volume(gp_reading *reading, const acquisition *plan, gp_series *series) {
    int64_t channels = reading->full_count % plan->channels ? 1 : plan->channels;
    int64_t pictures = reading->full_count / channels;
    int64_t frames = GP_MIN(plan->frames_per_slice, pictures);
    if (channels < plan->channels || pictures % frames)
        frames = 1;
    gp_series_add(series, GP_UNLABELLED, pictures / frames);
    gp_series_add(series, GP_T, frames);
    take_all_pages(reading, series, channels);
    gp_log_say(reading->log, GP_LOG_WARNING,
               "%s: its %d pages are less than one of ScanImage's volumes (Z%lld C%lld); reading "
               "them as they are",
               reading->file->path, reading->full_count, (long long)plan->slices,
               (long long)plan->channels);
}

static bool take_volumes(gp_reading *reading, const acquisition *plan, gp_series *series,
                         gp_error *error) {
    int64_t kept = frames_in_volume(plan) * plan->channels;
    int64_t cycle = frames_in_cycle(plan) * plan->channels;
    if (!gp_series_reserve(reading, series, reading->full_count, error))
        return false;
    series->page_count = 0;
    for (int i = 0; i < reading->full_count; i++)
        if (i % cycle < kept)
            series->pages[series->page_count++] = reading->full_pages[i];
    gp_series_add(series, GP_T, GP_CEIL_DIV(series->page_count, kept));
    gp_series_add(series, GP_Z, plan->slices);
    gp_series_add(series, GP_T, plan->frames_per_slice);
    gp_series_add(series, GP_C, plan->channels);
    if (series->page_count % kept)
        gp_reading_falls_short(reading,
                               "ScanImage's volumes have %lld pages each, but there are %d",
                               (long long)cycle, reading->full_count);
    return true;
}

/* A long recording is split into files after any frame. Frames are numbered from 1. */
static bool starts_within_volume(const gp_reading *reading, const acquisition *plan) {
    double first = number(reading->descriptions[0], FRAME_NUMBER, 1);
    return first > 1 && first < 1e15 &&
           ((int64_t)first - 1) / plan->averaged % frames_in_cycle(plan) != 0;
}

/* NULL on failure. */
static const char *find_settings(gp_reading *reading, gp_error *error) {
    if (has_header(reading))
        return gp_infile_text(reading->file, TEXT_AT,
                              gp_infile_u32(reading->file, reading->head + LENGTH_AT),
                              "ScanImage's settings", &reading->scratch, error);
    if (has_settings(reading->descriptions[0]))
        return reading->descriptions[0];
    return gp_ifd_text(&reading->first, GP_FIELD_SOFTWARE, &reading->scratch, error);
}

static bool read_scanimage(gp_reading *reading, gp_series *series, gp_error *error) {
    const char *text = find_settings(reading, error);
    if (!text)
        return gp_reading_blame(reading, error);
    if (!gp_plain_resolution(reading, &reading->first, 0, 0, &series->calibration, error))
        return false;
    int64_t channels = count_channels(text), pages = reading->full_count;
    if (channels == 0)
        return true;
    acquisition plan = read_settings(text, channels, pages / channels);
    calibrate(text, &plan, pages / channels, &series->calibration);
    /* `axes` counts every page, those of the flyback too. */
    if (reading->renames && pages % channels)
        return true;
    if (reading->renames || (plan.slices == 1 && pages >= channels)) {
        gp_series_add(series, GP_T, GP_CEIL_DIV(pages, channels));
        take_all_pages(reading, series, channels);
        return pages % channels == 0 ||
               gp_reading_falls_short(reading,
                                      "ScanImage saved %d channels, but there are %d pages",
                                      (int)channels, (int)pages);
    }
    if (pages / channels < frames_in_volume(&plan)) {
        take_part_of_volume(reading, &plan, series);
        return true;
    }
    if (starts_within_volume(reading, &plan))
        return gp_reading_disagrees(reading,
                                    "it is a later part of a recording, and starts within one of "
                                    "ScanImage's volumes of %lld frames",
                                    (long long)frames_in_cycle(&plan));
    return take_volumes(reading, &plan, series, error);
}

const gp_dialect gp_dialect_scanimage = {"ScanImage TIFF", recognises, read_scanimage};
