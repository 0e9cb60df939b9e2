/* Any bytes as an ND2 file. nd2_seeds.py writes a starting corpus. */
#include "tests/fuzz/reading.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    fuzz_file("a.nd2", data, size);
    return 0;
}
