/* Runs launches. A block's threads are fibers on one thread of the host. */
#ifndef GP_EMULATOR_BLOCK_H
#define GP_EMULATOR_BLOCK_H

#include "tests/emulator/runtime.h"

namespace gp_emulator {

constexpr unsigned most_block_threads = 1024;
constexpr size_t most_args_bytes = 4096;
constexpr size_t most_shared_bytes = size_t{227} * 1024;

struct launch {
    const kernel *code;
    uint3 grid, block;
    size_t shared_bytes;
    bool cooperative;
    alignas(16) char args[most_args_bytes];
};

void run_launch(const launch &job);

/* Fills memory whose contents CUDA leaves undefined. `bytes` is a multiple of 8. */
void fill_with_rubbish(void *memory, size_t bytes);

/* Memory between two pages that fault, ending at the second; null if there is none. */
char *map_guarded(size_t bytes);
void unmap_guarded(char *memory, size_t bytes);

/* Lanes are bits. A living lane that is not waiting or yielding can run. */
struct warp {
    unsigned living, waiting, yielding;
    unsigned gathering, converging; /* of the waiting: in warp_collective, in warp_converge */
    struct request {
        warp_op op;
        unsigned mask;
        int source, line;
        int64_t value, result;
    } requests[warp_lanes];
};

/* Finishes the collective that `index` waits in, if no lane is missing from it. */
void complete_collective(warp &lanes, int index);

/* Releases the lanes in warp_converge. */
void complete_convergence(warp &lanes);

template <class Visit>
void each_lane(unsigned mask, Visit visit) {
    for (; mask; mask &= mask - 1)
        visit(__builtin_ctz(mask));
}

} // namespace gp_emulator

#endif
