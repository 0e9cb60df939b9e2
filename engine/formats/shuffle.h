/* Moves the bytes of samples about, without looking at their values. Nothing needs alignment. */
#ifndef GP_FORMATS_SHUFFLE_H
#define GP_FORMATS_SHUFFLE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define GP_HOST_BIG_ENDIAN (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__)

/* Reverses each run of `width` bytes, in place. */
void gp_swap_bytes(uint8_t *data, size_t bytes, size_t width);

/* Puts samples of 1, 2, 4 or 8 bytes, which lie `step_bytes` apart, side by side. */
void gp_pack_samples(void *out, const void *first, size_t count, size_t width, size_t step_bytes,
                     bool swap);

/* Makes pixels of three rows whose samples have 1 or 2 bytes. */
void gp_interleave3(uint8_t *out, const uint8_t *const *rows, size_t count, size_t width);

#endif
