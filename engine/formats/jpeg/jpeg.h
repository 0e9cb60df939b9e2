/* JPEG: one picture of 8 bits, through libjpeg. */
#ifndef GP_FORMATS_JPEG_JPEG_H
#define GP_FORMATS_JPEG_JPEG_H

#include "engine/formats/container/container.h"
#include "engine/formats/sheet.h"

enum { GP_JPEG_LONGEST_SIDE = 65500 };

extern const gp_container_format gp_jpeg_container;

bool gp_jpeg_write(const gp_write_job *job, const gp_picture *picture, gp_error *error);

#endif
