/* Any bytes as a PNG or JPEG file. pictures_seeds.py writes a starting corpus. */
#include "engine/formats/io/infile.h"
#include "tests/fuzz/reading.h"

#include <libdeflate.h>

/* Hardly any change would get past a PNG's checksums. */
static void mend_checksums(uint8_t *data, size_t size) {
    enum { SIGNATURE = 8, NUMBER = 4, FRAME = 3 * NUMBER };
    for (size_t at = SIGNATURE, length; at + FRAME <= size; at += FRAME + length) {
        length = gp_unpack(data + at, NUMBER, true);
        if (length > size - at - FRAME)
            return;
        uint32_t sum = libdeflate_crc32(0, data + at + NUMBER, NUMBER + length);
        for (size_t i = 1; i <= NUMBER; i++, sum >>= 8)
            data[at + FRAME + length - i] = (uint8_t)sum;
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    uint8_t *copy = malloc(size + 1);
    if (!copy)
        abort();
    memcpy(copy, data, size);
    if (size > 0 && copy[0] == 0x89 && size % 13)
        mend_checksums(copy, size);
    fuzz_file("picture", copy, size);
    free(copy);
    return 0;
}
