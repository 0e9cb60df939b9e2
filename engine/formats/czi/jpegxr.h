/* JPEG XR, through jxrlib. */
#ifndef GP_FORMATS_CZI_JPEGXR_H
#define GP_FORMATS_CZI_JPEGXR_H

#include "engine/formats/container/container.h"

/* What a stream must hold. */
typedef struct {
    int32_t height, width;
    gp_sample_type type;
    int samples; /* 1, or 3 with red first; any alpha is left out */
} gp_jpegxr_picture;

bool gp_jpegxr_is_stream(const uint8_t *data, size_t bytes);

/* Fills `pixels`, with the rows back to back. */
bool gp_jpegxr_decode(const uint8_t *data, size_t bytes, gp_jpegxr_picture picture, void *pixels,
                      gp_error *error);

#endif
