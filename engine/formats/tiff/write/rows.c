#include "engine/formats/tiff/write/rows.h"

#include <string.h>

/* ImageJ misreads a predictor with deflate and with 32-bit samples, and refuses one with 48-bit
 * RGB. It may be given an OME-TIFF too. Masks and labels compress better without. */
bool gp_tiff_wants_predictor(const gp_write_job *job) {
    gp_compression method = job->options->compression;
    size_t sample_bytes = gp_dtype_bytes(job->image->dtype);
    return (method == GP_COMPRESSION_LZW || method == GP_COMPRESSION_ZSTD) &&
           job->image->kind == GP_KIND_IMAGE &&
           (sample_bytes == 1 || (sample_bytes == 2 && job->samples == 1));
}

GP_INLINE void interleave(uint8_t *out, const void *const *planes, size_t width, size_t bytes) {
    const uint8_t *red = planes[0], *green = planes[1], *blue = planes[2];
    for (size_t i = 0; i < width; i++, out += 3 * bytes) {
        memcpy(out, red + i * bytes, bytes);
        memcpy(out + bytes, green + i * bytes, bytes);
        memcpy(out + 2 * bytes, blue + i * bytes, bytes);
    }
}

/* From right to left, so that `out` may be `in`. */
static void subtract_left(const gp_write_job *job, void *out, const void *in, size_t width) {
    int64_t step = job->samples, count = step * (int64_t)width;
    size_t sample_bytes = gp_dtype_bytes(job->image->dtype);
    if (sample_bytes == 1)
        for (int64_t i = count - 1; i >= step; i--)
            ((uint8_t *)out)[i] = ((const uint8_t *)in)[i] - ((const uint8_t *)in)[i - step];
    else
        for (int64_t i = count - 1; i >= step; i--)
            ((uint16_t *)out)[i] = ((const uint16_t *)in)[i] - ((const uint16_t *)in)[i - step];
    memmove(out, in, step * sample_bytes);
}

const void *gp_tiff_stored_row(const gp_tiff_form *form, const void *const *planes, size_t width,
                               void *buffer) {
    size_t sample_bytes = gp_dtype_bytes(form->job->image->dtype);
    const void *row = buffer;
    if (form->job->samples == 1)
        row = planes[0];
    else if (sample_bytes == 1)
        interleave(buffer, planes, width, 1);
    else if (sample_bytes == 2)
        interleave(buffer, planes, width, 2);
    else
        interleave(buffer, planes, width, 4);
    if (!form->predictor)
        return row;
    subtract_left(form->job, buffer, row, width);
    return buffer;
}
