/* ScanImage from 2016 on: lines of MATLAB assignments between the BigTIFF header and the first
 * page. Pages go by slice, then frame, then channel. */
#include "engine/formats/tiff/read/dialect.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MAGIC = 117637889, MAGIC_AT = 16, LENGTH_AT = 24, TEXT_AT = 32 };

static bool recognises(const gp_reading *reading) {
    return reading->file->bigtiff &&
           gp_infile_u32(reading->file, reading->head + MAGIC_AT) == MAGIC;
}

/* What follows "name = ", or "". */
static const char *setting(const char *text, const char *name) {
    for (const char *at = strstr(text, name); at; at = strstr(at + 1, name))
        if (strncmp(at + strlen(name), " = ", 3) == 0)
            return at + strlen(name) + 3;
    return "";
}

static double number(const char *text, const char *name) {
    return strtod(setting(text, name), NULL);
}

/* Of a scalar, or a vector such as [1;2]. */
static int count_elements(const char *value) {
    int count = 0;
    for (value += strspn(value, "[ "); *value >= '0' && *value <= '9'; count++) {
        value += strspn(value, "0123456789");
        value += strspn(value, " ;,");
    }
    return count;
}

static bool read_scanimage(gp_reading *reading, gp_series *series, gp_error *error) {
    const gp_infile *file = reading->file;
    const char *text = gp_infile_text(file, TEXT_AT, gp_infile_u32(file, reading->head + LENGTH_AT),
                                      "ScanImage's settings", &reading->scratch, error);
    if (!text)
        return gp_reading_blame(reading, error);
    if (!gp_plain_resolution(&reading->first, 0, 0, &series->calibration, error))
        return false;
    int channels = count_elements(setting(text, "SI.hChannels.channelSave"));
    if (channels == 0)
        return true;
    if (reading->full_count % channels != 0)
        return gp_reading_disagrees(reading, "ScanImage saved %d channels, but there are %d pages",
                                    channels, reading->full_count);
    int pictures = reading->full_count / channels, frames = pictures;
    double per_slice = number(text, "SI.hStackManager.framesPerSlice");
    if (per_slice >= 1 && per_slice < pictures)
        frames = (int)per_slice;
    if (pictures % frames != 0)
        return gp_reading_disagrees(
            reading, "ScanImage took %d frames of each slice, but there are %d in all", frames,
            pictures);
    series->pages = reading->full_pages;
    series->page_count = reading->full_count;
    gp_series_add(series, GP_Z, pictures / frames);
    gp_series_add(series, GP_T, frames);
    gp_series_add(series, GP_C, channels);
    if (frames < pictures)
        series->calibration.z_um = fabs(number(text, "SI.hStackManager.stackZStepSize"));
    if (frames > 1)
        series->calibration.frame_s = number(text, "SI.hRoiManager.scanFramePeriod") *
                                      fmax(number(text, "SI.hScan2D.logAverageFactor"), 1);
    return true;
}

const gp_dialect gp_dialect_scanimage = {"ScanImage TIFF", recognises, read_scanimage};
