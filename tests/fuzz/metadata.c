/* Any bytes as TIFF files, through every parser and codec of the reader. They are named as in
 * `names`, so that the metadata of one can refer to the others. metadata_seeds.py writes a starting
 * corpus. */
#include "tests/fuzz/reading.h"

static const char *const names[] = {"a_MMStack.tif", "a_MMStack_1.tif", "NDTiff.index", "a.ome"};
enum { FILES = sizeof names / sizeof *names };

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    write_files(names, FILES, data, size);
    fuzz_reading(names[size % 16 == 15 ? FILES - 1 : 0], names[1], size);
    return 0;
}
