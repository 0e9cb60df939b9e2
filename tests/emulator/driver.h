/* What the parts of the stand-in driver share. */
#ifndef GP_EMULATOR_DRIVER_H
#define GP_EMULATOR_DRIVER_H

#include "tests/emulator/block.h"

#include <functional>
#include <mutex>

#pragma GCC visibility push(default)
#include <cuda.h>
#pragma GCC visibility pop

namespace gp_emulator {

constexpr size_t device_bytes = size_t{4} << 30;
constexpr size_t default_shared_bytes = size_t{48} * 1024;
constexpr int multiprocessors = 2, blocks_per_multiprocessor = 2;

/* The most shared memory that a block can be granted. */
size_t shared_limit();

enum needs : unsigned {
    needs_nothing = 0,
    needs_init = 1,
    needs_context = 2,
    needs_no_capture = 4,
    only_frees = 8 /* is neither counted nor made to fail */
};

/* One call of the driver. It holds the lock on all the driver's state. */
struct call {
    call(const char *function, unsigned conditions);

    /* Explains a misuse on stderr, and returns `result`. */
    CUresult refuse(CUresult result, const char *why) const;

    std::unique_lock<std::mutex> lock;
    const char *name;
    CUresult status;
};

/* Opens a driver function, and leaves it if its needs are not met or it is the one to fail. */
#define GP_ENTER(conditions)                                                                       \
    call entered(__func__, conditions);                                                            \
    if (entered.status != CUDA_SUCCESS)                                                            \
    return entered.status

#define GP_REQUIRE(condition, result)                                                              \
    if (!(condition))                                                                              \
    return entered.refuse(result, "requires " #condition)

/* The register of all that must be released. A key is a handle, or where a range starts. */
enum class resource { memory, pinned, module, stream, event, graph, executable };
void acquire(resource kind, const void *key);
bool is_live(resource kind, const void *key);
bool release(resource kind, const void *key);

template <class Handle>
CUresult create(resource kind, Handle **handle) {
    *handle = new Handle();
    acquire(kind, *handle);
    return CUDA_SUCCESS;
}

template <class Handle>
CUresult destroy(const call &entered, resource kind, Handle *handle) {
    GP_REQUIRE(release(kind, handle), CUDA_ERROR_INVALID_HANDLE);
    delete handle;
    return CUDA_SUCCESS;
}

/* Records the work if the stream is capturing, and otherwise does it now, without the lock. */
CUresult enqueue(call &entered, CUstream stream, const std::function<void()> &work);

/* Invalidates the captures that forbid this thread to allocate or wait; true if there are any. */
bool disturb_captures();

} // namespace gp_emulator

#endif
