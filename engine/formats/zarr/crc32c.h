/* The checksum of Zarr's `crc32c` codec, which follows the bytes it covers, little-endian. */
#ifndef GP_FORMATS_ZARR_CRC32C_H
#define GP_FORMATS_ZARR_CRC32C_H

#include <stddef.h>
#include <stdint.h>

enum { GP_CRC32C_BYTES = 4 };

/* `crc` is 0, or the checksum of what came before. */
uint32_t gp_crc32c(uint32_t crc, const void *data, size_t bytes);

#endif
