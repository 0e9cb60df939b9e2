/* Leica LIF and LOF files. Few changes to UTF-16 behind a length leave XML that parses, so an input
 * that starts with '<' is XML in Latin-1 up to its first zero, and then the blocks of samples. */
#include "tests/fuzz/reading.h"

enum { HEAD_BYTES = 13 };

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (size == 0 || data[0] != '<') {
        fuzz_file("a.lif", data, size);
        return 0;
    }
    size_t units = strnlen((const char *)data, size), skipped = GP_MIN(units + 1, size);
    size_t bytes = HEAD_BYTES + 2 * units + size - skipped;
    uint8_t *file = calloc(bytes, 1);
    if (!file)
        abort();
    file[0] = 0x70;
    file[8] = 0x2A;
    for (int i = 0; i < 4; i++)
        file[9 + i] = (uint8_t)(units >> 8 * i);
    for (size_t i = 0; i < units; i++)
        file[HEAD_BYTES + 2 * i] = data[i];
    memcpy(file + HEAD_BYTES + 2 * units, data + skipped, size - skipped);
    empty_folder();
    write_file("a.lif", file, bytes);
    fuzz_reading("a.lif", "a.lif", size);
    free(file);
    return 0;
}
