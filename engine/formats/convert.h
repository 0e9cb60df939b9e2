/* Stored samples to the types that `load` delivers, for every format. */
#ifndef GP_FORMATS_CONVERT_H
#define GP_FORMATS_CONVERT_H

#include "engine/base/log.h"
#include "engine/formats/options.h"

typedef enum { GP_SAMPLES_UNSIGNED, GP_SAMPLES_SIGNED, GP_SAMPLES_FLOAT } gp_sample_class;

/* Gives an image that has its shape the type and kind that such samples are delivered as. */
void gp_image_set_type(gp_image *image, gp_sample_class number, uint32_t bits,
                       const gp_read_options *options);

/* Whether such samples need no conversion. */
bool gp_samples_are(gp_sample_class number, uint32_t bits, gp_dtype dtype);

typedef struct {
    gp_sample_class number;
    uint32_t bits;
    size_t stride; /* samples from one pixel to the next */
    gp_dtype dtype;
    bool biased;  /* signed 16-bit samples are stored unsigned, with 32,768 added */
    bool changed; /* set when a value has no equal in float32 */
} gp_conversion;

/* Takes `count` samples of a row, from number `sample` on. Those of 8, 16, 32 or 64 bits are
 * aligned and in the machine's order; the others have their highest bit first. Fails only for
 * labels. */
bool gp_samples_convert(gp_conversion *conversion, const uint8_t *row, size_t sample, size_t count,
                        void *out, gp_error *error);

void gp_warn_of_changed_values(const gp_log *log, const char *path, const char *stored_dtype,
                               gp_sample_class number);

#endif
