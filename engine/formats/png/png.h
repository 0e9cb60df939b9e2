/* PNG: one picture, read through libpng and written through libdeflate. */
#ifndef GP_FORMATS_PNG_PNG_H
#define GP_FORMATS_PNG_PNG_H

#include "engine/formats/container/container.h"
#include "engine/formats/sheet.h"

extern const gp_container_format gp_png_container;

bool gp_png_write(const gp_write_job *job, const gp_picture *picture, gp_error *error);

#endif
