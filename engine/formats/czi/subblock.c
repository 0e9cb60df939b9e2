#include "engine/formats/czi/subblock.h"

#include <inttypes.h>
#include <string.h>

/* Places in an entry, and in each of the axes that follow it. */
enum { PIXEL_TYPE = 2, POSITION = 6, PART = 14, COMPRESSION = 18, PYRAMID = 22, AXIS_COUNT = 28 };
enum { AXIS_START = 4, AXIS_SIZE = 8, AXIS_STORED_SIZE = 16, AXIS_BYTES = 20, MOST_AXES = 40 };

/* Places in a subblock. */
enum { XML_BYTES = GP_CZI_SEGMENT_BYTES, DATA_BYTES = XML_BYTES + 8, ENTRY = XML_BYTES + 16 };

#define EXPORT_CURE "export the image from ZEN as OME-TIFF"

bool gp_czi_damaged(gp_error *error, const char *fault) {
    return gp_fail(error, GP_FAILED, "%s; the file is damaged, so copy or export it again", fault);
}

bool gp_czi_blame(uint64_t position, gp_error *error) {
    return gp_error_prefix(error, "the subblock at byte %" PRIu64 ": ", position);
}

bool gp_czi_segment_is(const uint8_t *segment, const char *name) {
    return strncmp((const char *)segment, name, 16) == 0;
}

size_t gp_czi_entry_bytes(const uint8_t *entry, gp_error *error) {
    int32_t axes = gp_czi_int(entry + AXIS_COUNT);
    if (memcmp(entry, "DE", 2) == 0)
        gp_fail(error, GP_FAILED,
                "it has the early form DE, which is not read; save the file again in ZEN");
    else if (memcmp(entry, "DV", 2) != 0 || axes < 1 || axes > MOST_AXES)
        gp_czi_damaged(error, "it does not describe a subblock");
    else
        return GP_CZI_ENTRY_BYTES + AXIS_BYTES * (size_t)axes;
    return 0;
}

static bool parse_axis(const uint8_t *bytes, gp_czi_subblock *subblock, gp_error *error) {
    int32_t start = gp_czi_int(bytes + AXIS_START), size = gp_czi_int(bytes + AXIS_SIZE);
    int32_t stored = gp_czi_int(bytes + AXIS_STORED_SIZE);
    const char *letters = GP_CZI_AXIS_LETTERS;
    const char *letter = bytes[0] && !bytes[1] ? strchr(letters, bytes[0]) : NULL;
    if (!letter)
        return (start == 0 && size == 1) ||
               gp_fail(error, GP_FAILED, "it has an axis that is none of %s; " EXPORT_CURE,
                       letters);
    int axis = (int)(letter - letters);
    subblock->start[axis] = start;
    if (axis == GP_CZI_M || axis == GP_CZI_S) /* ZEN leaves odd sizes in these two */
        return true;
    bool in_plane = axis == GP_Y || axis == GP_X;
    if (size < 0 || stored < 0 || (in_plane && size == 0))
        return gp_czi_damaged(error, "it has a size that is not positive");
    size = size ? size : 1;
    stored = stored ? stored : size;
    /* The axes are listed fastest first. Planes are read if they lie one after another. */
    if ((subblock->depth > 1 && stored > 1) || (!in_plane && stored != size))
        return gp_fail(error, GP_FAILED,
                       "it holds planes along several axes, or interleaved; " EXPORT_CURE);
    if (in_plane) {
        *(axis == GP_Y ? &subblock->height : &subblock->width) = size;
        *(axis == GP_Y ? &subblock->stored_height : &subblock->stored_width) = stored;
    } else if (size > 1) {
        subblock->depth = size;
        subblock->deep_axis = (uint8_t)axis;
    }
    return true;
}

bool gp_czi_entry_parse(const uint8_t *entry, gp_czi_subblock *subblock, gp_error *error) {
    *subblock = (gp_czi_subblock){.position = gp_unpack(entry + POSITION, 8, false),
                                  .start[GP_CZI_S] = GP_CZI_NO_SCENE,
                                  .height = 1,
                                  .width = 1,
                                  .stored_height = 1,
                                  .stored_width = 1,
                                  .depth = 1,
                                  .pixel_type = gp_czi_int(entry + PIXEL_TYPE),
                                  .compression = gp_czi_int(entry + COMPRESSION),
                                  .file_part = gp_czi_int(entry + PART),
                                  .in_pyramid = entry[PYRAMID] != 0};
    for (int32_t i = 0; i < gp_czi_int(entry + AXIS_COUNT); i++)
        if (!parse_axis(entry + GP_CZI_ENTRY_BYTES + AXIS_BYTES * i, subblock, error))
            return false;
    return true;
}

size_t gp_czi_head_bytes(const gp_infile *file, uint64_t position) {
    uint64_t left = file->size - GP_MIN(position, file->size);
    return (size_t)GP_MIN(GP_MAX(left, (uint64_t)GP_CZI_LEAST_HEAD_BYTES),
                          (uint64_t)GP_CZI_MOST_HEAD_BYTES);
}

bool gp_czi_head_parse(const uint8_t *bytes, size_t length, uint64_t position, gp_czi_head *head,
                       gp_error *error) {
    if (!gp_czi_segment_is(bytes, "ZISRAWSUBBLOCK"))
        return gp_czi_damaged(error, "something else is there");
    size_t entry_bytes = gp_czi_entry_bytes(bytes + ENTRY, error);
    if (!entry_bytes)
        return false;
    int32_t xml_bytes = gp_czi_int(bytes + XML_BYTES);
    uint64_t data_bytes = gp_unpack(bytes + DATA_BYTES, 8, false);
    if (ENTRY + entry_bytes > length || xml_bytes < 0 || data_bytes > INT64_MAX / 2)
        return gp_czi_damaged(error, "its parts have impossible lengths");
    head->xml_offset = position + GP_MAX(ENTRY + entry_bytes, (size_t)GP_CZI_LEAST_HEAD_BYTES);
    head->xml_bytes = (uint64_t)xml_bytes;
    head->data_offset = head->xml_offset + head->xml_bytes;
    head->data_bytes = data_bytes;
    uint64_t room = GP_MAX(gp_unpack(bytes + 16, 8, false), gp_unpack(bytes + 24, 8, false));
    if (head->data_offset + data_bytes - position - GP_CZI_SEGMENT_BYTES > room)
        return gp_czi_damaged(error, "its parts are longer than it is");
    return gp_czi_entry_parse(bytes + ENTRY, &head->entry, error);
}

bool gp_czi_head_peek(const gp_infile *file, uint64_t position, gp_czi_head *head,
                      gp_error *error) {
    size_t length = gp_czi_head_bytes(file, position);
    const uint8_t *bytes = gp_infile_peek(file, position, length, "its header", error);
    return (bytes && gp_czi_head_parse(bytes, length, position, head, error)) ||
           gp_czi_blame(position, error);
}

gp_czi_pixel_type gp_czi_pixel_type_of(int32_t code) {
    static const gp_czi_pixel_type types[] = {
        [0] = {"Gray8", {GP_SAMPLES_UNSIGNED, 1}, 1},
        [1] = {"Gray16", {GP_SAMPLES_UNSIGNED, 2}, 1},
        [2] = {"Gray32Float", {GP_SAMPLES_FLOAT, 4}, 1},
        [3] = {"Bgr24", {GP_SAMPLES_UNSIGNED, 1}, 3},
        [4] = {"Bgr48", {GP_SAMPLES_UNSIGNED, 2}, 3},
        [8] = {"Bgr96Float", {GP_SAMPLES_FLOAT, 4}, 3},
        [9] = {"Bgra32", {GP_SAMPLES_UNSIGNED, 1}, 4},
        [10] = {"Gray64ComplexFloat"},
        [11] = {"Bgr192ComplexFloat"},
        [12] = {"Gray32", {GP_SAMPLES_SIGNED, 4}, 1},
        [13] = {"Gray64", {GP_SAMPLES_FLOAT, 8}, 1},
    };
    bool listed = code >= 0 && (size_t)code < sizeof types / sizeof *types && types[code].name;
    return listed ? types[code] : (gp_czi_pixel_type){"unknown"};
}

const char *gp_czi_compression_name(int32_t compression) {
    static const char *const names[] = {"none",    "jpeg", "lzw",  "lossless jpeg",
                                        "jpeg xr", "zstd", "zstd", "chunked"};
    if (compression >= 0 && (size_t)compression < sizeof names / sizeof *names)
        return names[compression];
    return compression >= 100 ? "raw data of a camera or system" : "unknown";
}

static bool check_compression(int32_t compression, gp_error *error) {
#ifndef GP_HAVE_JXRLIB
    if (compression == GP_CZI_JPEG_XR)
        return gp_fail(error, GP_FAILED,
                       "it is compressed with JPEG XR, and this gpipe was built without jxrlib; "
                       "install that and build again, or save the file in ZEN uncompressed or "
                       "with zstd");
#endif
    return compression == GP_CZI_RAW ||
           (compression >= GP_CZI_JPEG_XR && compression <= GP_CZI_ZSTD1) ||
           gp_fail(error, GP_FAILED,
                   "its compression %d (%s) is not read; save the file in ZEN uncompressed or "
                   "with zstd",
                   compression, gp_czi_compression_name(compression));
}

bool gp_czi_subblock_check(const gp_czi_subblock *subblock, const gp_infile *file,
                           gp_error *error) {
    /* Neither codec packs more than this into a byte. */
    const double best_ratio = 65536, most_decoded_bytes = 0x1p33;
    gp_czi_pixel_type pixel = gp_czi_pixel_type_of(subblock->pixel_type);
    if (!pixel.samples)
        return gp_fail(error, GP_FAILED,
                       "its pixel type %d (%s) is not read; convert the image in ZEN to grey or "
                       "RGB values",
                       subblock->pixel_type, pixel.name);
    if (!check_compression(subblock->compression, error))
        return false;
    bool raw = subblock->compression == GP_CZI_RAW;
    double bytes = (double)subblock->stored_height * subblock->stored_width * subblock->depth *
                   pixel.samples * pixel.type.bytes;
    if (!raw && bytes > most_decoded_bytes)
        return gp_fail(error, GP_FAILED,
                       "it is compressed from over 8 GiB, which is the limit; if the file is not "
                       "damaged, save it in ZEN uncompressed");
    return subblock->lost ||
           bytes <= (double)(file->size - subblock->position) * (raw ? 1 : best_ratio) ||
           gp_infile_cut_short(file, "its pixels", error);
}

uint64_t gp_czi_subblock_bytes(const gp_czi_subblock *subblock) {
    gp_czi_pixel_type pixel = gp_czi_pixel_type_of(subblock->pixel_type);
    return (uint64_t)subblock->stored_height * (uint64_t)subblock->stored_width *
           (uint64_t)subblock->depth * (uint64_t)(pixel.samples * pixel.type.bytes);
}
