#include "engine/formats/zarr/crc32c.h"

#include <string.h>

static uint32_t add_bytes(uint32_t state, const uint8_t *data, size_t bytes) {
    const uint32_t reversed_polynomial = 0x82F63B78;
    for (size_t i = 0; i < bytes; i++) {
        state ^= data[i];
        for (int bit = 0; bit < 8; bit++)
            state = state >> 1 ^ (state & 1 ? reversed_polynomial : 0);
    }
    return state;
}

#ifdef __x86_64__
__attribute__((target("sse4.2"))) static uint32_t add_words(uint32_t state, const uint8_t *data,
                                                            size_t words) {
    for (size_t i = 0; i < words; i++) {
        uint64_t word;
        memcpy(&word, data + i * sizeof word, sizeof word);
        state = (uint32_t)__builtin_ia32_crc32di(state, word);
    }
    return state;
}
#endif

uint32_t gp_crc32c(uint32_t crc, const void *data, size_t bytes) {
    uint32_t state = ~crc;
    size_t done = 0;
#ifdef __x86_64__
    if (__builtin_cpu_supports("sse4.2")) {
        state = add_words(state, data, bytes / 8);
        done = bytes / 8 * 8;
    }
#endif
    return ~add_bytes(state, (const uint8_t *)data + done, bytes - done);
}
