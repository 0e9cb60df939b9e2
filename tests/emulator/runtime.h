/* What an emulated kernel sees of the block that runs it. */
#ifndef GP_EMULATOR_RUNTIME_H
#define GP_EMULATOR_RUNTIME_H

#include <stddef.h>
#include <stdint.h>

struct uint3 {
    unsigned x, y, z;
};

#pragma GCC visibility push(hidden)
extern __thread uint3 threadIdx, blockIdx, blockDim, gridDim;

namespace gp_emulator {

constexpr int warp_lanes = 32;

/* Exported for each kernel as gp_emulated_NAME. */
struct kernel {
    const char *name;
    void (*entry)(const void *args);
    size_t args_bytes;
    unsigned most_threads;
};

enum class warp_op { meet, shuffle, ballot, match, add, min, max, bit_and, bit_or, bit_xor };

/* Waits until every living lane of `mask` has come with the same mask and operation. `source` is
 * the lane that a shuffle reads. */
int64_t warp_collective(warp_op op, unsigned mask, int64_t value, int source = 0);

/* The lanes that come to this line while the rest of their warp waits elsewhere or has ended. */
unsigned warp_converge(int line);

struct votes {
    int in_favour, cast;
};

/* Waits for the block's living threads, which must all come from the same line. */
votes block_barrier(bool vote, int line);
void grid_barrier();

/* Lets the block's other threads run. */
void yield();

int lane();
void *dynamic_shared();

} // namespace gp_emulator
#pragma GCC visibility pop

#endif
