#include "engine/formats/nd2/picture.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define EXPORT_IT "; export it as OME-TIFF from NIS-Elements"

enum { LONGEST_SIDE = 1 << 24, MOST_CHANNELS = UINT16_MAX, DEFLATE_EXPANSION = 1032 };

/* Each sample of a plane gets a copy of its name. */
enum { LONGEST_SHARED_NAME = 255 };

/* The values of eCompression, ePixelType, and ePictureXAxis and ePictureYAxis. */
enum { LOSSLESS, LOSSY, UNCOMPRESSED };
enum { SIGNED, UNSIGNED, REAL };
enum { ALONG_X, ALONG_Y };

static const uint64_t most_deflated_frame_bytes = (uint64_t)1 << 33;

static bool read_type(const gp_nd2_value *attributes, gp_sample_type *type, gp_error *error) {
    int32_t bits = gp_nd2_count(attributes, "uiBpcInMemory");
    double kind = gp_nd2_number(attributes, "ePixelType", bits == 32 ? REAL : UNSIGNED);
    type->bytes = bits / 8;
    type->number = kind == REAL     ? GP_SAMPLES_FLOAT
                   : kind == SIGNED ? GP_SAMPLES_SIGNED
                                    : GP_SAMPLES_UNSIGNED;
    bool whole = kind == SIGNED || kind == UNSIGNED;
    if ((whole && (bits == 8 || bits == 16 || bits == 32)) ||
        (kind == REAL && (bits == 16 || bits == 32 || bits == 64)))
        return true;
    return gp_fail(error, GP_FAILED, "samples of %d bits and type %g are not supported" EXPORT_IT,
                   bits, kind);
}

static bool read_sizes(const gp_nd2_value *attributes, gp_nd2_picture *picture, gp_error *error) {
    gp_shape shape = {{1, 1, gp_nd2_count(attributes, "uiComp"),
                       gp_nd2_count(attributes, "uiHeight"), gp_nd2_count(attributes, "uiWidth")}};
    if (!shape.x || !shape.y || !shape.c || shape.x > LONGEST_SIDE || shape.y > LONGEST_SIDE ||
        shape.c > MOST_CHANNELS)
        return gp_fail(error, GP_FAILED,
                       "a frame is given as %d x %d with %d channels, where a side has 1 to %d "
                       "pixels and there are 1 to %d channels" GP_ND2_DAMAGED,
                       shape.x, shape.y, shape.c, LONGEST_SIDE, MOST_CHANNELS);
    picture->image.shape = shape;
    picture->pixel_bytes = (uint64_t)shape.c * (uint64_t)picture->type.bytes;
    picture->row_bytes = (uint64_t)gp_nd2_count(attributes, "uiWidthBytes");
    uint64_t filled = (uint64_t)shape.x * picture->pixel_bytes;
    if (picture->row_bytes < filled)
        return gp_fail(error, GP_FAILED,
                       "a row is given %" PRIu64
                       " bytes, but its pixels need %" PRIu64 GP_ND2_DAMAGED,
                       picture->row_bytes, filled);
    picture->frame_bytes = (uint64_t)(shape.y - 1) * picture->row_bytes + filled;
    int32_t tile_width = gp_nd2_count(attributes, "uiTileWidth");
    int32_t tile_height = gp_nd2_count(attributes, "uiTileHeight");
    picture->tiled = (tile_width && tile_width < shape.x) || (tile_height && tile_height < shape.y);
    return true;
}

static bool read_compression(const gp_nd2_value *attributes, gp_nd2_picture *picture,
                             gp_error *error) {
    double compression = gp_nd2_number(attributes, "eCompression", UNCOMPRESSED);
    picture->deflated = compression == LOSSLESS;
    if (compression == LOSSY)
        return gp_fail(error, GP_FAILED,
                       "lossy ND2 compression is not supported; save the file again from "
                       "NIS-Elements, with lossless compression or none");
    if (!picture->deflated && compression != UNCOMPRESSED)
        return gp_fail(error, GP_FAILED, "ND2 compression %g is not supported" EXPORT_IT,
                       compression);
    if (picture->deflated && picture->frame_bytes > most_deflated_frame_bytes)
        return gp_fail(error, GP_FAILED,
                       "a compressed frame would decode to more than the limit of 8 GiB; save the "
                       "file again from NIS-Elements, without compression");
    return true;
}

/* NIS-Elements calls a channel a plane. One from a colour camera has three samples. */
static int32_t samples_of(const gp_nd2_value *plane) {
    return GP_MAX(gp_nd2_count(plane, "uiCompCount"), 1);
}

/* Sorts the planes by their names, which are a0, a1 and so on. Returns how many there are, or 0 if
 * they do not add up to a pixel. `planes` has room for one for each sample. */
static int32_t list_planes(const gp_nd2_value *metadata, int32_t samples,
                           const gp_nd2_value **planes) {
    const gp_nd2_value *all = gp_nd2_member(metadata, "sPicturePlanes");
    const gp_nd2_value *list = gp_nd2_member(all, "sPlaneNew");
    list = gp_nd2_first(list) ? list : gp_nd2_member(all, "sPlane");
    int64_t count = 0, found = 0;
    for (const gp_nd2_value *plane = gp_nd2_first(list); plane; plane = plane->next, count++) {
        int64_t at = plane->name[0] == 'a' ? strtoll(plane->name + 1, NULL, 10) : count;
        if (at < 0 || at >= GP_MIN((int64_t)list->count, samples) || planes[at])
            return 0;
        planes[at] = gp_nd2_unwrap(plane);
        found += samples_of(planes[at]);
    }
    return found == samples ? (int32_t)count : 0;
}

/* From 0xAABBGGRR. Black would hide the channel. */
static gp_color color_of(const gp_nd2_value *plane) {
    double number = gp_nd2_number(plane, "uiColor", 0);
    uint32_t stored = number >= INT32_MIN && number <= UINT32_MAX ? (uint32_t)(int64_t)number : 0;
    uint32_t color = (stored & 0xFF) << 16 | (stored & 0xFF00) | (stored >> 16 & 0xFF);
    return color ? (gp_color)color : GP_NO_COLOR;
}

typedef struct {
    int32_t *places;
    const char **names;
    gp_color *colors;
    int32_t count;
    bool named, colored;
} channel_list;

/* A colour camera's samples are stored blue first. */
static bool add_plane(channel_list *list, const gp_nd2_value *plane, gp_region *region) {
    static const char *const primaries[] = {"red", "green", "blue"};
    const char *name = gp_nd2_text(gp_nd2_member(plane, "sDescription"), region);
    int32_t samples = samples_of(plane), first = list->count;
    bool rgb = samples == 3;
    if (name && samples > 1 && strlen(name) > LONGEST_SHARED_NAME)
        name = "";
    for (int32_t i = 0; name && i < samples; i++, list->count++) {
        const char **own = &list->names[first + i];
        if (samples == 1 || !name[0])
            *own = name;
        else if (rgb)
            *own = gp_region_printf(region, "%s %s", name, primaries[i]);
        else
            *own = gp_region_printf(region, "%s %d", name, i + 1);
        if (!*own)
            return false;
        list->places[first + i] = first + (rgb ? 2 - i : i);
        list->colors[first + i] = rgb ? 0xFF0000 >> 8 * i : color_of(plane);
        list->named |= name[0] != '\0';
        list->colored |= list->colors[first + i] != GP_NO_COLOR;
    }
    return name != NULL;
}

static bool read_channels(const gp_nd2_value *metadata, gp_region *region, gp_nd2_picture *picture,
                          gp_error *error) {
    gp_image *image = &picture->image;
    int32_t samples = image->shape.c;
    const gp_nd2_value **planes = gp_region_array(region, (size_t)samples, sizeof(void *));
    channel_list list = {GP_NEW(region, int32_t, samples), GP_NEW(region, const char *, samples),
                         GP_NEW(region, gp_color, samples)};
    if (!planes || !list.places || !list.names || !list.colors)
        return gp_fail_memory(error);
    int32_t plane_count = list_planes(metadata, samples, planes);
    for (int32_t i = 0; i < plane_count; i++)
        if (!add_plane(&list, planes[i], region))
            return gp_fail_memory(error);
    for (int32_t c = list.count; c < samples; c++)
        list.places[c] = c;
    picture->places = list.places;
    picture->channels_are_unknown = plane_count == 0;
    image->rgb = plane_count == 1 && samples == 3;
    image->channel_names = list.named && !image->rgb ? list.names : NULL;
    image->channel_colors = list.colored && !image->rgb ? list.colors : NULL;
    return true;
}

/* The rows of a line scan run along time or depth, and have no pixel size. */
static void read_calibration(const gp_nd2_value *metadata, gp_nd2_picture *picture) {
    double size_um = gp_nd2_number(metadata, "dCalibration", 0);
    bool known = gp_nd2_count(metadata, "bCalibrated") && gp_step_is_plausible(size_um);
    if (known && gp_nd2_count(metadata, "ePictureXAxis") <= ALONG_Y)
        picture->image.calibration.x_um = size_um;
    if (known && gp_nd2_count(metadata, "ePictureYAxis") <= ALONG_Y)
        picture->image.calibration.y_um = size_um;
    double aspect = gp_nd2_number(metadata, "dAspect", 1);
    picture->aspect = picture->image.calibration.y_um > 0 && aspect > 0 ? aspect : 1;
}

bool gp_nd2_picture_read(const gp_nd2_value *attributes, const gp_nd2_value *metadata,
                         gp_region *region, gp_nd2_picture *picture, gp_error *error) {
    *picture = (gp_nd2_picture){0};
    read_calibration(metadata, picture);
    return read_type(attributes, &picture->type, error) && read_sizes(attributes, picture, error) &&
           read_compression(attributes, picture, error) &&
           read_channels(metadata, region, picture, error);
}

uint64_t gp_nd2_least_frame_data(const gp_nd2_picture *picture) {
    return GP_ND2_TIME_BYTES + picture->frame_bytes / (picture->deflated ? DEFLATE_EXPANSION : 1);
}
