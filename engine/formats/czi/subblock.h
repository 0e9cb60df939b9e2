/* A CZI file is a chain of segments. Those that hold pixels are subblocks: each a tile of a plane.
 */
#ifndef GP_FORMATS_CZI_SUBBLOCK_H
#define GP_FORMATS_CZI_SUBBLOCK_H

#include "engine/formats/container/container.h"

/* The axes of gp_axis come first. M is the order of painting, and S the scene. */
#define GP_CZI_AXIS_LETTERS "TZCYXMSHIVRB"
enum { GP_CZI_M = GP_AXES, GP_CZI_S, GP_CZI_FIRST_OTHER, GP_CZI_AXES = GP_CZI_FIRST_OTHER + 5 };

enum { GP_CZI_RAW = 0, GP_CZI_JPEG_XR = 4, GP_CZI_ZSTD0 = 5, GP_CZI_ZSTD1 = 6 };

enum {
    GP_CZI_NO_SCENE = INT32_MAX,
    GP_CZI_SEGMENT_BYTES = 32, /* a name, the bytes allotted and the bytes used */
    GP_CZI_ENTRY_BYTES = 32,   /* of an entry of the directory, without its axes */
    GP_CZI_LEAST_HEAD_BYTES = GP_CZI_SEGMENT_BYTES + 256,
    GP_CZI_MOST_HEAD_BYTES = 1024
};

/* What the directory says of a subblock. */
typedef struct {
    uint64_t position;
    int32_t start[GP_CZI_AXES];
    int32_t height, width; /* of what it covers */
    int32_t stored_height, stored_width;
    int32_t depth; /* how many planes it holds, which is 1 but in line scans */
    int32_t pixel_type, compression, file_part;
    int32_t number; /* in the directory */
    uint8_t deep_axis;
    bool in_pyramid;
    bool lost; /* it is listed, but not in this file */
} gp_czi_subblock;

/* What a subblock says of itself. */
typedef struct {
    gp_czi_subblock entry;
    uint64_t xml_offset, xml_bytes;
    uint64_t data_offset, data_bytes;
} gp_czi_head;

typedef struct {
    const char *name;
    gp_sample_type type;
    int samples; /* 0 if it is not read; colours are stored blue first */
} gp_czi_pixel_type;

static inline int32_t gp_czi_int(const uint8_t *bytes) {
    return (int32_t)(uint32_t)gp_unpack(bytes, 4, false);
}

bool gp_czi_segment_is(const uint8_t *segment, const char *name);

/* From an entry's first GP_CZI_ENTRY_BYTES: its whole length, or 0 if it is none. */
size_t gp_czi_entry_bytes(const uint8_t *entry, gp_error *error);
bool gp_czi_entry_parse(const uint8_t *entry, gp_czi_subblock *subblock, gp_error *error);

/* How many bytes at `position` gp_czi_head_parse takes. */
size_t gp_czi_head_bytes(const gp_infile *file, uint64_t position);
bool gp_czi_head_parse(const uint8_t *bytes, size_t length, uint64_t position, gp_czi_head *head,
                       gp_error *error);
bool gp_czi_head_peek(const gp_infile *file, uint64_t position, gp_czi_head *head, gp_error *error);

gp_czi_pixel_type gp_czi_pixel_type_of(int32_t code);

/* Fails if this build cannot read its kind of pixels, or the file could not hold them. */
bool gp_czi_subblock_check(const gp_czi_subblock *subblock, const gp_infile *file, gp_error *error);

/* These two are for a subblock that has passed that check. */
uint64_t gp_czi_subblock_bytes(const gp_czi_subblock *subblock);
const char *gp_czi_compression_name(int32_t compression);

/* Says what is wrong, and to copy the file again. Returns false. */
bool gp_czi_damaged(gp_error *error, const char *fault);

/* Puts the subblock's place in front of the message. Returns false. */
bool gp_czi_blame(uint64_t position, gp_error *error);

#endif
