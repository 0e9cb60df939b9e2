#include "engine/formats/lif/layout.h"

#include "engine/formats/order.h"

#include <inttypes.h>
#include <stdlib.h>

enum { MOST_CHANNELS = 65535, MOST_DIMENSIONS = 32, PIECE_BYTES = 1 << 20 };

static bool damaged(gp_error *error, const char *fault) {
    return gp_fail(error, GP_FAILED, "%s; the file is damaged, so copy or export it again", fault);
}

static bool refuse_packed_bits(gp_error *error) {
    return gp_fail(error, GP_FAILED,
                   "its samples do not start at whole bytes; export it from LAS X as TIFF");
}

static bool find_type(const gp_lif_image *image, gp_sample_type *type, gp_error *error) {
    if (!image->channel_count || !image->dimension_count)
        return gp_fail(error, GP_FAILED, "it has no samples; choose another `series`");
    for (int i = 0; i < image->channel_count; i++) {
        const gp_lif_channel *channel = &image->channels[i];
        int64_t bits = channel->bits;
        bool is_float = channel->data_type == 1;
        if (channel->offset_bits)
            return refuse_packed_bits(error);
        if (is_float ? bits != 16 && bits != 32 && bits != 64
                     : channel->data_type != 0 || bits < 1 || bits > 64)
            return damaged(error, "a channel has an unknown type of sample");
        if (channel->offset_bytes < 0)
            return damaged(error, "a channel has no place");
        gp_sample_class number = is_float ? GP_SAMPLES_FLOAT : GP_SAMPLES_UNSIGNED;
        int bytes = bits <= 8 ? 1 : bits <= 16 ? 2 : bits <= 32 ? 4 : 8;
        if (i > 0 && (number != type->number || bytes != type->bytes))
            return gp_fail(error, GP_FAILED,
                           "its channels differ in their type of sample; export it from LAS X as "
                           "TIFF");
        *type = (gp_sample_type){number, bytes};
    }
    return true;
}

/* NULL for a dimension that an image has no axis for. */
static gp_lif_dimension *place_of(gp_lif_layout *layout, int64_t id) {
    static const gp_axis axes[] = {
        [GP_LIF_X] = GP_X, [GP_LIF_Y] = GP_Y, [GP_LIF_Z] = GP_Z, [GP_LIF_T] = GP_T};
    if (id >= GP_LIF_X && id <= GP_LIF_T)
        return &layout->axes[axes[id]];
    if (id == GP_LIF_EMISSION || id == GP_LIF_EXCITATION)
        return &layout->wavelengths[id == GP_LIF_EMISSION];
    return id == GP_LIF_TILE ? &layout->tiles : NULL;
}

static void warn_left_out(const gp_lif_dimension *dimension, const gp_log *log) {
    static const char *const nouns[] = {[GP_LIF_ROTATION] = "rotations",
                                        [GP_LIF_XT_SLICES] = "XT slices",
                                        [GP_LIF_T_SLICES] = "T slices",
                                        [GP_LIF_LOOP] = "loops"};
    const char *noun = dimension->id <= GP_LIF_LOOP ? nouns[dimension->id] : NULL;
    gp_log_say(log, GP_LOG_WARNING,
               "it has %" PRId64 " %s (dimension %" PRId64 "), of which only the first is read; "
               "for the others, export it from LAS X as TIFF",
               dimension->size, noun ? noun : "steps of another axis", dimension->id);
}

static bool place_dimensions(gp_lif_layout *layout, const gp_log *log, gp_error *error) {
    const gp_lif_image *image = layout->image;
    const gp_lif_dimension absent = {.size = 1, .unit = ""};
    for (int axis = 0; axis < GP_AXES; axis++)
        layout->axes[axis] = absent;
    layout->tiles = layout->wavelengths[0] = layout->wavelengths[1] = absent;
    if (image->dimension_count > MOST_DIMENSIONS)
        return damaged(error, "it has more than 32 dimensions");
    for (int i = 0; i < image->dimension_count; i++) {
        const gp_lif_dimension *dimension = &image->dimensions[i];
        if (dimension->id < 0 || dimension->size < 0 || dimension->step_bytes < 0)
            return damaged(error, "a dimension lacks its number, its size or its step");
        if (dimension->size == 0)
            return gp_fail(error, GP_FAILED, "it has no samples; choose another `series`");
        if (dimension->size == 1)
            continue;
        if (dimension->step_bits)
            return refuse_packed_bits(error);
        gp_lif_dimension *place = place_of(layout, dimension->id);
        if (place && place->size == 1)
            *place = *dimension;
        else
            warn_left_out(dimension, log);
    }
    gp_lif_dimension *waves = layout->wavelengths, first = waves[0];
    if (waves[1].step_bytes > first.step_bytes) {
        waves[0] = waves[1];
        waves[1] = first;
    }
    return true;
}

static bool find_shape(const gp_lif_layout *layout, gp_shape *shape, gp_error *error) {
    double channels = (double)layout->image->channel_count * (double)layout->wavelengths[0].size *
                      (double)layout->wavelengths[1].size;
    for (int axis = 0; axis < GP_AXES; axis++) {
        double size = axis == GP_C ? channels : (double)layout->axes[axis].size;
        int limit = axis == GP_C ? MOST_CHANNELS : GP_LONGEST_SIDE;
        if (size > limit)
            return gp_fail(error, GP_FAILED,
                           "its size along %c is %.0f, and the limit is %d; if the file is not "
                           "damaged, export it from LAS X in parts",
                           "TZCYX"[axis], size, limit);
        shape->size[axis] = (int32_t)size;
    }
    return true;
}

static int compare_steps(const void *left, const void *right) {
    const gp_lif_dimension *a = left, *b = right;
    return (a->step_bytes > b->step_bytes) - (a->step_bytes < b->step_bytes);
}

static double reach_of(gp_lif_dimension dimension) {
    return (double)(dimension.size - 1) * (double)dimension.step_bytes;
}

/* No two samples may lie in one place, so that a small file cannot stand for a vast image. */
static bool measure(gp_lif_layout *layout, int sample_bytes, gp_error *error) {
    const double most_bytes = 0x1p52; /* a double counts that far exactly */
    const gp_lif_image *image = layout->image;
    gp_lif_dimension all[] = {layout->axes[GP_T],    layout->axes[GP_Z], layout->axes[GP_Y],
                              layout->axes[GP_X],    layout->tiles,      layout->wavelengths[0],
                              layout->wavelengths[1]};
    qsort(all, sizeof all / sizeof *all, sizeof *all, compare_steps);
    double bytes = sample_bytes, packed_bytes = (double)sample_bytes * image->channel_count;
    for (size_t i = 0; i < sizeof all / sizeof *all; i++) {
        if (all[i].size > 1 && (double)all[i].step_bytes < bytes)
            return damaged(error, "its dimensions overlap");
        bytes += reach_of(all[i]);
        packed_bytes *= (double)all[i].size;
    }
    for (int i = 1; i < image->channel_count; i++)
        if (image->channels[layout->order[i]].offset_bytes -
                image->channels[layout->order[i - 1]].offset_bytes <
            sample_bytes)
            return damaged(error, "its channels overlap");
    bytes += (double)image->channels[layout->order[image->channel_count - 1]].offset_bytes;
    if (bytes > most_bytes || packed_bytes > bytes)
        return damaged(error,
                       bytes > most_bytes ? "it is too large to be" : "its channels overlap");
    layout->bytes = (uint64_t)bytes;
    layout->frame_bytes =
        (uint64_t)(bytes - reach_of(layout->tiles) - reach_of(layout->axes[GP_T]));
    return true;
}

static int compare_channels(const void *left, const void *right, void *channels) {
    int64_t a = ((const gp_lif_channel *)channels)[*(const int *)left].offset_bytes;
    int64_t b = ((const gp_lif_channel *)channels)[*(const int *)right].offset_bytes;
    return (a > b) - (a < b);
}

/* Returns how many of the channels are parts of a colour. */
static int put_red_first(const gp_lif_layout *layout) {
    int colored = 0;
    for (int i = 0; i + 3 <= layout->image->channel_count; i++) {
        int *order = layout->order + i, by_tag[3] = {-1, -1, -1};
        for (int j = 0; j < 3; j++) {
            int64_t tag = layout->image->channels[order[j]].tag;
            if (tag >= 1 && tag <= 3)
                by_tag[tag - 1] = order[j];
        }
        if (by_tag[0] < 0 || by_tag[1] < 0 || by_tag[2] < 0)
            continue;
        for (int j = 0; j < 3; j++)
            order[j] = by_tag[j];
        colored += 3;
        i += 2;
    }
    return colored;
}

static void list_channel_offsets(const gp_lif_layout *layout) {
    const gp_lif_dimension *waves = layout->wavelengths;
    uint64_t *offset = layout->channel_offsets;
    for (int64_t slow = 0; slow < waves[0].size; slow++)
        for (int64_t fast = 0; fast < waves[1].size; fast++)
            for (int i = 0; i < layout->image->channel_count; i++)
                *offset++ = (uint64_t)(slow * waves[0].step_bytes + fast * waves[1].step_bytes +
                                       layout->image->channels[layout->order[i]].offset_bytes);
}

/* A band of rows, with the channels that are interleaved in it. */
static gp_shape choose_piece(const gp_lif_layout *layout, gp_shape shape, int sample_bytes) {
    int64_t pixel_bytes = GP_MAX(layout->axes[GP_X].step_bytes, (int64_t)sample_bytes);
    int64_t samples = pixel_bytes / sample_bytes;
    int64_t rows = GP_CEIL_DIV((int64_t)PIECE_BYTES, pixel_bytes * shape.x);
    return (gp_shape){{1, 1, shape.c % samples ? 1 : (int32_t)samples, (int32_t)rows, shape.x}};
}

bool gp_lif_layout_make(gp_lif_layout *layout, const gp_lif_image *image, gp_stored_image *stored,
                        const gp_log *log, gp_error *error) {
    gp_shape *shape = &stored->image.shape;
    layout->image = image;
    if (!find_type(image, &stored->type, error) || !place_dimensions(layout, log, error) ||
        !find_shape(layout, shape, error))
        return false;
    layout->order = GP_NEW(stored->region, int, image->channel_count);
    layout->channel_offsets = GP_NEW(stored->region, uint64_t, shape->c);
    if (!layout->order || !layout->channel_offsets)
        return gp_fail_memory(error);
    for (int i = 0; i < image->channel_count; i++)
        layout->order[i] = i;
    qsort_r(layout->order, (size_t)image->channel_count, sizeof(int), compare_channels,
            image->channels);
    if (!measure(layout, stored->type.bytes, error))
        return false;
    stored->image.rgb = put_red_first(layout) == 3 && shape->c == 3;
    list_channel_offsets(layout);
    stored->piece = choose_piece(layout, *shape, stored->type.bytes);
    return true;
}
