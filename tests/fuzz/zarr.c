/* A Zarr store: its metadata, its chunks and the indexes of its shards. */
#include "tests/fuzz/reading.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    fuzz_tree("s", data, size);
    gp_folder_role_of(path_of("s").text);
    return 0;
}
