/* The calibration of a Leica image, and the names and colours of its channels. */
#include "engine/formats/lif/layout.h"

#include "engine/base/words.h"
#include "engine/formats/metadata/units.h"

#include <math.h>

/* Signed, and in the dimension's own unit. */
static double raw_step(const gp_lif_dimension *dimension) {
    return dimension->size > 1 ? dimension->length / (double)(dimension->size - 1) : 0;
}

static double step_of(const gp_lif_dimension *dimension, gp_step_kind kind, bool replaced,
                      const gp_log *log) {
    static const char *const nouns[] = {"pixel size", "Z step", "frame interval"};
    static const char *const cures[] = {"pixel_size", "z_step", "frame_interval"};
    double unit = gp_unit_size(kind, dimension->unit);
    if (unit == 0 && !replaced && !gp_unit_is_placeholder(dimension->unit))
        gp_log_say(log, GP_LOG_WARNING,
                   "its %s is in the unknown unit '%s', so it is left out; give `load` the right "
                   "`%s`",
                   nouns[kind], gp_shown(dimension->unit).text, cures[kind]);
    return fabs(raw_step(dimension)) * unit;
}

/* There is a stamp for each stored picture, and the pictures are of one size. */
static double stamped_interval(const gp_lif_layout *layout) {
    const double stamp_seconds = 1e-7;
    const gp_lif_image *image = layout->image;
    const gp_lif_dimension *time = &layout->axes[GP_T];
    uint64_t frames = (uint64_t)time->size, count = (uint64_t)image->stamp_count;
    if (frames < 2 || count < frames)
        return 0;
    uint64_t picture_bytes = GP_CEIL_DIV(layout->bytes, count);
    uint64_t each = (uint64_t)time->step_bytes / picture_bytes;
    if ((uint64_t)time->step_bytes % picture_bytes || each * (frames - 1) >= count)
        return 0;
    uint64_t first = image->stamps[0], last = image->stamps[each * (frames - 1)];
    return last > first ? (double)(last - first) * stamp_seconds / (double)(frames - 1) : 0;
}

static void calibrate(const gp_lif_layout *layout, gp_calibration given, gp_calibration *steps,
                      const gp_log *log) {
    const gp_lif_dimension *axes = layout->axes;
    steps->x_um = step_of(&axes[GP_X], GP_STEP_PIXEL, given.x_um != 0, log);
    bool warned = steps->x_um == 0 && !gp_unit_is_placeholder(axes[GP_X].unit);
    steps->y_um = step_of(&axes[GP_Y], GP_STEP_PIXEL, given.y_um != 0 || warned, log);
    steps->z_um = step_of(&axes[GP_Z], GP_STEP_Z, given.z_um != 0, log);
    double stamped = stamped_interval(layout);
    steps->frame_s = step_of(&axes[GP_T], GP_STEP_FRAME, given.frame_s != 0 || stamped > 0, log);
    if (!gp_step_is_plausible(steps->frame_s))
        steps->frame_s = stamped;
}

/* The detectors' dyes are taken only from a list that has one for each channel, or NULL. */
static const char *const *listed_dyes(const gp_lif_image *image) {
    for (int i = 0; i < image->channel_count; i++)
        if (image->channels[i].dye)
            return NULL;
    const gp_lif_dyes lists[] = {image->sequential_dyes, image->active_dyes, image->band_dyes};
    for (size_t i = 0; i < sizeof lists / sizeof *lists; i++)
        if (lists[i].count == image->channel_count)
            return lists[i].at;
    return NULL;
}

/* "550 nm" in a sweep; "488 nm / 550 nm" in a sweep of both excitation and emission. */
static gp_phrase wavelength_phrase(const gp_lif_layout *layout, int64_t index) {
    const gp_lif_dimension *waves = layout->wavelengths;
    const int64_t steps[] = {index / waves[1].size, index % waves[1].size};
    gp_phrase phrase = {""};
    int excitation = waves[1].id == GP_LIF_EXCITATION;
    for (int turn = 0; turn < 2; turn++) {
        int i = turn ^ excitation;
        double nm = (waves[i].origin + raw_step(&waves[i]) * (double)steps[i]) *
                    gp_unit_size(GP_STEP_PIXEL, waves[i].unit) * 1e3;
        if (nm > 0)
            gp_phrase_add(&phrase, phrase.text[0] ? " / %.5g nm" : "%.5g nm", nm);
    }
    return phrase;
}

static bool name_channels(const gp_lif_layout *layout, gp_image *image, gp_region *region,
                          gp_error *error) {
    static const gp_color tag_colors[] = {0xFF0000, 0x00FF00, 0x0000FF};
    const char **names = GP_NEW(region, const char *, image->shape.c);
    gp_color *colors = GP_NEW(region, gp_color, image->shape.c);
    if (!names || !colors)
        return gp_fail_memory(error);
    const char *const *dyes = listed_dyes(layout->image);
    int count = layout->image->channel_count;
    for (int32_t c = 0; c < image->shape.c; c++) {
        const gp_lif_channel *channel = &layout->image->channels[layout->order[c % count]];
        const char *dye = dyes ? dyes[c % count] : channel->dye;
        gp_phrase wavelength = wavelength_phrase(layout, c / count);
        if (!wavelength.text[0])
            names[c] = dye ? dye : "";
        else if (count > 1 && dye)
            names[c] = gp_region_printf(region, "%s %s", gp_shown(dye).text, wavelength.text);
        else if (count > 1)
            names[c] = gp_region_printf(region, "channel %d %s", c % count, wavelength.text);
        else
            names[c] = gp_region_printf(region, "%s", wavelength.text);
        if (!names[c])
            return gp_fail_memory(error);
        bool tagged = channel->tag >= 1 && channel->tag <= 3;
        colors[c] = tagged ? tag_colors[channel->tag - 1] : channel->color;
        if (names[c][0])
            image->channel_names = names;
        if (colors[c] != GP_NO_COLOR)
            image->channel_colors = colors;
    }
    return true;
}

bool gp_lif_layout_label(const gp_lif_layout *layout, gp_stored_image *stored,
                         const gp_read_options *options, const gp_log *log, gp_error *error) {
    calibrate(layout, options->calibration, &stored->image.calibration, log);
    return stored->image.rgb || name_channels(layout, &stored->image, stored->region, error);
}
