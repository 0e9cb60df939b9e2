#include "engine/report/thumbnail.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_CHANNELS = 4, LEAST_BAND_BYTES = 4 << 20, QUALITY = 85 };

/* The share of the samples that a stretch clips at either end. */
#define CLIPPED_SHARE 0.001

typedef struct {
    gp_source *source;
    gp_region region;
    int channels, shrink;
    int32_t height, width; /* of one channel's part of the thumbnail */
    bool is_labels;
    float *sums, *weights; /* by channel, row and column */
} reduction;

bool gp_image_is_picture(const gp_image *image) {
    return image->rgb && image->dtype == GP_U8;
}

static size_t samples_of(const reduction *r) {
    return (size_t)r->height * (size_t)r->width;
}

/* Colourful pixels count for more, or outlines that are one pixel wide would fade. */
static void add_colour_row(const reduction *r, const gp_patch *bands, int row) {
    const uint8_t *in[3];
    for (int c = 0; c < 3; c++)
        in[c] = (const uint8_t *)bands[c].data + (size_t)row * bands[c].pitch_bytes;
    size_t at = (size_t)((bands->y + row) / r->shrink) * (size_t)r->width;
    for (int left = 0; left < bands->width; left += r->shrink, at++) {
        uint32_t sums[3] = {0}, total = 0;
        for (int x = left; x < GP_MIN(left + r->shrink, bands->width); x++) {
            uint32_t most = GP_MAX(GP_MAX(in[0][x], in[1][x]), in[2][x]);
            uint32_t weight = 1 + (most - GP_MIN(GP_MIN(in[0][x], in[1][x]), in[2][x])) / 64;
            total += weight;
            for (int c = 0; c < 3; c++)
                sums[c] += weight * in[c][x];
        }
        for (size_t c = 0; c < 3; c++) {
            r->sums[c * samples_of(r) + at] += (float)sums[c];
            r->weights[c * samples_of(r) + at] += (float)total;
        }
    }
}

static void add_row(const reduction *r, const gp_patch *band, int row) {
    const void *in = (const char *)band->data + (size_t)row * band->pitch_bytes;
    gp_dtype dtype = r->source->image.dtype;
    size_t first =
        (size_t)band->c * samples_of(r) + (size_t)((band->y + row) / r->shrink) * (size_t)r->width;
    for (int x = 0; x < band->width; x++) {
        float value = dtype == GP_U8    ? (float)((const uint8_t *)in)[x]
                      : dtype == GP_U16 ? (float)((const uint16_t *)in)[x]
                                        : ((const float *)in)[x];
        size_t at = first + (size_t)(x / r->shrink);
        if (r->is_labels) {
            r->sums[at] = fmaxf(r->sums[at], value);
            r->weights[at] = 1;
        } else if (isfinite(value)) {
            r->sums[at] += value / (float)r->shrink / (float)r->shrink; /* it cannot overflow */
            r->weights[at] += 1 / (float)r->shrink / (float)r->shrink;
        }
    }
}

static bool reduce(reduction *r, gp_error *error) {
    const gp_image *image = &r->source->image;
    size_t pitch = (size_t)image->shape.x * gp_dtype_bytes(image->dtype);
    int64_t chunk_rows = GP_MAX(r->source->chunk.y, 1);
    int32_t rows = (int32_t)GP_MIN(GP_ROUND_UP((int64_t)(LEAST_BAND_BYTES / pitch) + 1, chunk_rows),
                                   image->shape.y);
    char *memory = malloc((size_t)r->channels * (size_t)rows * pitch);
    bool ok = memory || gp_fail_memory(error);
    for (int32_t top = 0; ok && top < image->shape.y; top += rows) {
        gp_patch bands[MOST_CHANNELS] = {0};
        for (int c = 0; c < r->channels; c++)
            bands[c] = (gp_patch){.z = image->shape.z / 2,
                                  .c = c,
                                  .y = top,
                                  .height = GP_MIN(rows, image->shape.y - top),
                                  .width = image->shape.x,
                                  .data = memory + (size_t)c * (size_t)rows * pitch,
                                  .pitch_bytes = pitch};
        ok = gp_keep_going(error) && r->source->read(r->source, bands, r->channels, NULL, error);
        for (int row = 0; ok && row < bands->height; row++)
            if (gp_image_is_picture(image))
                add_colour_row(r, bands, row);
            else
                for (int c = 0; c < r->channels; c++)
                    add_row(r, &bands[c], row);
    }
    free(memory);
    for (size_t i = 0; i < (size_t)r->channels * samples_of(r); i++)
        r->sums[i] = r->weights[i] > 0 ? r->sums[i] / r->weights[i] : NAN;
    return ok;
}

static int by_size(const void *left, const void *right) {
    float a = *(const float *)left, b = *(const float *)right;
    return (a > b) - (a < b);
}

/* Scales the samples to 0 .. 255. `spare` has room for a copy of them. */
static void stretch(float *samples, size_t count, float *spare) {
    size_t known = 0;
    for (size_t i = 0; i < count; i++)
        if (!isnan(samples[i]))
            spare[known++] = samples[i];
    if (!known)
        return;
    qsort(spare, known, sizeof *spare, by_size);
    size_t clipped = (size_t)(CLIPPED_SHARE * (double)known);
    if (spare[clipped] == spare[known - 1 - clipped])
        clipped = 0;
    double low = spare[clipped], high = spare[known - 1 - clipped];
    if (low == high) /* a full mask is white, and an empty one black */
        low = fmin(low, 0);
    for (size_t i = 0; i < count; i++)
        samples[i] = high > low ? (float)(255 * (samples[i] - low) / (high - low)) : 0;
}

static uint8_t shade_of(const reduction *r, float value, int colour) {
    if (!r->is_labels)
        return value > 0 ? (uint8_t)lroundf(fminf(value, 255)) : 0;
    uint32_t bits = (uint32_t)(uint64_t)value * 0x9E3779B1U;
    return value > 0 ? (uint8_t)(64 + (bits >> 8 * (colour + 1) & 255) * 3 / 4) : 0;
}

/* A picture keeps its colours. Any other image has its channels side by side. */
static void draw(const reduction *r, const gp_patch *plane, bool is_picture) {
    for (int y = 0; y < plane->height; y++)
        for (int x = 0; x < plane->width; x++) {
            size_t channel = (size_t)(is_picture ? plane->c : x / r->width);
            float value = r->sums[channel * samples_of(r) + (size_t)y * r->width + x % r->width];
            ((uint8_t *)plane->data)[y * plane->pitch_bytes + x] = shade_of(r, value, plane->c);
        }
}

static bool save(reduction *r, const char *path, gp_plane_size *size, gp_error *error) {
    bool is_picture = gp_image_is_picture(&r->source->image);
    *size = (gp_plane_size){r->height, r->width * (is_picture ? 1 : r->channels)};
    gp_image image = {.dtype = GP_U8, .rgb = is_picture || r->is_labels};
    image.shape = (gp_shape){.size = {1, 1, image.rgb ? 3 : 1, size->height, size->width}};
    gp_patch planes[3];
    for (int c = 0; c < image.shape.c; c++) {
        void *samples = gp_region_array(&r->region, gp_image_plane_bytes(&image), 1);
        if (!samples)
            return gp_fail_memory(error);
        planes[c] = gp_patch_of_plane(&image, 0, 0, c, samples);
        draw(r, &planes[c], is_picture);
    }
    const gp_write_options options = {.quality = QUALITY};
    gp_sink *sink = gp_file_sink_open(path, &image, &options, NULL, error);
    bool ok = sink && sink->write(sink, planes, image.shape.c, NULL, error) &&
              gp_sinks_commit(&sink, 1, error);
    gp_sink_close(sink);
    return ok;
}

/* The smallest level of a pyramid that is still large enough. */
static gp_file_source *open_level(const char *path, int side, gp_error *error) {
    gp_read_options options = {0};
    gp_file_source *file = gp_file_source_open(&path, 1, &options, NULL, error);
    for (int i = 1; file && i < file->level_count; i++)
        if (GP_MAX(file->levels[i].height, file->levels[i].width) >= side)
            options.level = i;
    if (!options.level)
        return file;
    gp_file_source_close(file);
    return gp_file_source_open(&path, 1, &options, NULL, error);
}

bool gp_thumbnail_write(const char *image_path, const char *path, int side, gp_plane_size *size,
                        gp_error *error) {
    gp_file_source *file = open_level(image_path, side, error);
    if (!file)
        return false;
    const gp_image *image = &file->source.image;
    reduction r = {.source = &file->source,
                   .channels = GP_MIN(image->shape.c, MOST_CHANNELS),
                   .shrink = GP_CEIL_DIV(GP_MAX(image->shape.y, image->shape.x), side),
                   .is_labels = strcmp(file->stored_dtype, "uint32") == 0};
    r.height = GP_CEIL_DIV(image->shape.y, r.shrink);
    r.width = GP_CEIL_DIV(image->shape.x, r.shrink);
    r.sums = GP_NEW(&r.region, float, r.channels *samples_of(&r));
    r.weights = GP_NEW(&r.region, float, r.channels *samples_of(&r));
    bool ok = r.sums && r.weights ? reduce(&r, error) : gp_fail_memory(error);
    for (int c = 0; ok && !r.is_labels && !gp_image_is_picture(image) && c < r.channels; c++)
        stretch(r.sums + c * samples_of(&r), samples_of(&r), r.weights);
    ok = ok && save(&r, path, size, error);
    gp_region_free(&r.region);
    gp_file_source_close(file);
    return ok;
}
