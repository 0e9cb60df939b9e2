/* ImageJ's description holds only numbers and fixed words. Text from outside goes into its binary
 * blocks, where no character has a meaning. */
#include "engine/formats/tiff/write/metadata.h"

#include "engine/base/json.h"
#include "engine/formats/metadata/unicode.h"

#include <stdlib.h>
#include <string.h>

enum {
    BLOCKS_MAGIC = 0x494A494A, /* "IJIJ" */
    BLOCK_INFO = 0x696E666F,   /* "info" */
    BLOCK_LABEL = 0x6C61626C,  /* "labl" */
    BLOCK_RANGES = 0x72616E67, /* "rang" */
    BLOCK_LUT = 0x6C757473,    /* "luts" */
    LUT_ENTRIES = 256,
    MOST_COMPOSITE_CHANNELS = 7,
    MOST_LABEL_CHARACTERS = 255 /* a label is repeated for every page */
};

static void add_size(gp_text *out, const char *key, int64_t size) {
    if (size > 1)
        gp_text_printf(out, "%s=%lld\n", key, (long long)size);
}

static void add_step(gp_text *out, const char *key, double step) {
    if (!gp_step_is_known(step))
        return;
    gp_text_printf(out, "%s=", key);
    gp_json_digits(out, step);
    gp_text_puts(out, "\n");
}

/* `unit` covers the axes that have none of their own. */
static void add_calibration(gp_text *out, gp_calibration steps) {
    bool x = gp_step_is_known(steps.x_um), y = gp_step_is_known(steps.y_um);
    bool z = gp_step_is_known(steps.z_um);
    if (x || y || z)
        gp_text_printf(out, "unit=%s\n", x ? "micron" : "pixel");
    if (x != y)
        gp_text_printf(out, "yunit=%s\n", y ? "micron" : "pixel");
    if (z && !x)
        gp_text_puts(out, "zunit=micron\n");
    add_step(out, "spacing", steps.z_um);
    add_step(out, "finterval", steps.frame_s);
}

/* In the units in which ImageJ holds the samples. */
static void display_limits(const gp_image *image, const gp_display_range *range, double limits[2]) {
    double shift = image->dtype == GP_I16 ? 32768 : 0;
    bool seen = range->low <= range->high;
    limits[0] = shift + (seen ? range->low : 0);
    limits[1] = shift + (seen ? range->high : 0);
    if (limits[1] == limits[0])
        limits[1] += 1;
}

static void describe(const gp_write_job *job, const gp_display_range *ranges, gp_text *out) {
    gp_shape shape = job->image->shape;
    int channels = shape.c / job->samples;
    gp_text_puts(out, "ImageJ=1.11a\n");
    gp_text_printf(out, "images=%lld\n", (long long)job->pages);
    add_size(out, "channels", channels);
    add_size(out, "slices", shape.z);
    add_size(out, "frames", shape.t);
    if ((channels > 1) + (shape.z > 1) + (shape.t > 1) > 1)
        gp_text_puts(out, "hyperstack=true\n");
    if (channels > 1)
        gp_text_printf(out, "mode=%s\n",
                       channels <= MOST_COMPOSITE_CHANNELS ? "composite"
                       : job->image->channel_colors        ? "color"
                                                           : "grayscale");
    add_calibration(out, job->image->calibration);
    gp_text_puts(out, "loop=false\n");
    if (ranges) {
        double limits[2];
        display_limits(job->image, ranges, limits);
        gp_text_printf(out, "min=%+.8e\nmax=%+.8e\n", limits[0], limits[1]);
    }
}

static void add_word(gp_text *out, uint32_t word) {
    gp_text_add(out, &word, sizeof word);
}

static void add_info(gp_tiff_metadata *out, const char *text) {
    size_t start = out->imagej_blocks.length;
    gp_unicode_add_as_utf16(&out->imagej_blocks, text);
    add_word(&out->imagej_counts, out->imagej_blocks.length - start);
}

/* The UTF-16 of a name, cut short between two characters. */
static void make_label(gp_text *label, const char *name) {
    gp_unicode_add_as_utf16(label, name);
    uint16_t unit;
    for (size_t at = 0, characters = 0; at < label->length; at += sizeof unit) {
        memcpy(&unit, label->data + at, sizeof unit);
        bool ends_a_pair = unit >= 0xDC00 && unit <= 0xDFFF;
        if (!ends_a_pair && characters++ == MOST_LABEL_CHARACTERS)
            label->length = at;
    }
}

static void add_labels(gp_tiff_metadata *out, const gp_write_job *job) {
    int channels = job->image->shape.c;
    gp_text *labels = calloc((size_t)channels, sizeof *labels);
    out->imagej_blocks.failed |= !labels;
    for (int64_t page = 0; labels && page < job->pages; page++) {
        gp_text *label = &labels[page % channels];
        if (page < channels)
            make_label(label, job->image->channel_names[page]);
        gp_text_add(&out->imagej_blocks, label->data, label->length);
        add_word(&out->imagej_counts, label->length);
        out->imagej_blocks.failed |= label->failed;
    }
    for (int c = 0; labels && c < channels; c++)
        gp_text_free(&labels[c]);
    free(labels);
}

/* All reds, then all greens, then all blues, each a ramp from black. */
static void make_lut(gp_color color, uint8_t lut[3 * LUT_ENTRIES]) {
    for (int i = 0; i < 3 * LUT_ENTRIES; i++) {
        int top = color >> (16 - 8 * (i / LUT_ENTRIES)) & 0xFF;
        lut[i] = (uint8_t)((top * (i % LUT_ENTRIES) + 127) / 255);
    }
}

/* Every channel needs one, so one without a colour gets what ImageJ would give it. */
static void add_luts(gp_tiff_metadata *out, const gp_image *image) {
    static const gp_color usual[MOST_COMPOSITE_CHANNELS] = {0xFF0000, 0x00FF00, 0x0000FF, 0xFFFFFF,
                                                            0x00FFFF, 0xFF00FF, 0xFFFF00};
    uint8_t lut[3 * LUT_ENTRIES];
    for (int c = 0; c < image->shape.c; c++) {
        gp_color color = image->channel_colors[c];
        make_lut(color == GP_NO_COLOR ? usual[c % MOST_COMPOSITE_CHANNELS] : color, lut);
        gp_text_add(&out->imagej_blocks, lut, sizeof lut);
        add_word(&out->imagej_counts, sizeof lut);
    }
}

/* ImageJ looks for the colour of a single channel in the ColorMap tag, and not among its blocks.
 * Masks and labels are left grey there. */
static void add_color_map(gp_tiff_metadata *out, const gp_image *image) {
    if (image->shape.c > 1 || image->kind != GP_KIND_IMAGE || image->channel_colors[0] == 0xFFFFFF)
        return;
    uint8_t lut[3 * LUT_ENTRIES];
    make_lut(image->channel_colors[0], lut);
    for (size_t i = 0; i < sizeof lut; i++)
        gp_text_add(&out->color_map, &(uint16_t){lut[i] * 257}, sizeof(uint16_t));
}

static bool has_colors(const gp_write_job *job) {
    const gp_color *colors = job->image->channel_colors;
    for (int c = 0; colors && job->samples == 1 && c < job->image->shape.c; c++)
        if (colors[c] != GP_NO_COLOR)
            return true;
    return false;
}

static bool has_labels(const gp_write_job *job) {
    const char *const *names = job->image->channel_names;
    for (int c = 0; names && job->samples == 1 && c < job->image->shape.c; c++)
        if (names[c][0])
            return true;
    return false;
}

static void add_ranges(gp_tiff_metadata *out, const gp_image *image,
                       const gp_display_range *ranges) {
    double limits[2];
    for (int c = 0; c < image->shape.c; c++) {
        display_limits(image, &ranges[c], limits);
        gp_text_add(&out->imagej_blocks, limits, sizeof limits);
    }
    add_word(&out->imagej_counts, image->shape.c * sizeof limits);
}

static void announce(gp_tiff_metadata *out, uint32_t type, int64_t count) {
    if (count) {
        add_word(&out->imagej_blocks, type);
        add_word(&out->imagej_blocks, count);
    }
}

void gp_metadata_imagej(const gp_write_job *job, const gp_display_range *ranges,
                        gp_tiff_metadata *out) {
    describe(job, ranges, &out->description);
    const char *info = job->options->provenance;
    bool with_info = info && *info, with_labels = has_labels(job);
    bool with_ranges = ranges && job->image->shape.c > 1, with_luts = has_colors(job);
    if (!with_info && !with_labels && !with_ranges && !with_luts)
        return;
    add_word(&out->imagej_blocks, BLOCKS_MAGIC);
    announce(out, BLOCK_INFO, with_info);
    announce(out, BLOCK_LABEL, with_labels ? job->pages : 0);
    announce(out, BLOCK_RANGES, with_ranges);
    announce(out, BLOCK_LUT, with_luts ? job->image->shape.c : 0);
    add_word(&out->imagej_counts, out->imagej_blocks.length);
    if (with_info)
        add_info(out, info);
    if (with_labels)
        add_labels(out, job);
    if (with_ranges)
        add_ranges(out, job->image, ranges);
    if (with_luts) {
        add_luts(out, job->image);
        add_color_map(out, job->image);
    }
}
