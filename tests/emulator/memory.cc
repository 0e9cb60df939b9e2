/* The stand-in driver's memory. A device address is an address of the host. */
#include "tests/emulator/driver.h"

#include <cstring>
#include <map>

using namespace gp_emulator;

namespace {

/* From start to size. Never destroyed, so that they serve the program's exit handlers. */
using ranges = std::map<const char *, size_t>;
ranges &allocations = *new ranges, &pinned = *new ranges;
size_t allocated_bytes;

char *pointer(CUdeviceptr address) {
    return reinterpret_cast<char *>(address); // NOLINT(performance-no-int-to-ptr)
}

size_t padded(size_t bytes) {
    return (bytes + 255) / 256 * 256;
}

/* From `start` to the end of the range that holds it; 0 if none does. */
size_t bytes_left(const ranges &all, const char *start) {
    auto found = all.upper_bound(start);
    if (found == all.begin())
        return 0;
    --found;
    size_t offset = start - found->first;
    return offset < found->second ? found->second - offset : 0;
}

/* The source or the target of a copy. */
struct side {
    char *start;
    size_t pitch;
    bool on_device;
};

side side_of(CUmemorytype type, const void *host, CUdeviceptr device, size_t x, size_t y,
             size_t pitch) {
    bool on_device = type == CU_MEMORYTYPE_DEVICE;
    char *base = on_device ? pointer(device) : static_cast<char *>(const_cast<void *>(host));
    return {base + y * pitch + x, pitch, on_device};
}

/* Host memory may be pageable, but may not run past the end of a registered range. */
bool is_in_bounds(const side &area, size_t width, size_t height) {
    size_t left = bytes_left(area.on_device ? allocations : pinned, area.start);
    return (height - 1) * area.pitch + width <= left || (!area.on_device && area.start && !left);
}

CUresult copy_rows(call &entered, CUstream stream, side to, side from, size_t width,
                   size_t height) {
    if (!width || !height)
        return CUDA_SUCCESS;
    GP_REQUIRE(height == 1 || (width <= to.pitch && width <= from.pitch), CUDA_ERROR_INVALID_VALUE);
    GP_REQUIRE(to.pitch <= INT32_MAX && from.pitch <= INT32_MAX, CUDA_ERROR_INVALID_VALUE);
    GP_REQUIRE(is_in_bounds(to, width, height), CUDA_ERROR_INVALID_VALUE);
    GP_REQUIRE(is_in_bounds(from, width, height), CUDA_ERROR_INVALID_VALUE);
    return enqueue(entered, stream, [=] {
        for (size_t y = 0; y < height; y++)
            memcpy(to.start + y * to.pitch, from.start + y * from.pitch, width);
    });
}

bool is_linear(CUmemorytype type) {
    return type == CU_MEMORYTYPE_HOST || type == CU_MEMORYTYPE_DEVICE;
}

} // namespace

CUresult cuMemGetInfo(size_t *free_bytes, size_t *total_bytes) {
    GP_ENTER(needs_context);
    *free_bytes = device_bytes - allocated_bytes;
    *total_bytes = device_bytes;
    return CUDA_SUCCESS;
}

CUresult cuMemAlloc(CUdeviceptr *address, size_t bytes) {
    GP_ENTER(needs_context | needs_no_capture);
    GP_REQUIRE(bytes > 0, CUDA_ERROR_INVALID_VALUE);
    char *memory = bytes <= device_bytes - allocated_bytes ? map_guarded(padded(bytes)) : nullptr;
    if (!memory)
        return CUDA_ERROR_OUT_OF_MEMORY;
    fill_with_rubbish(memory, padded(bytes));
    acquire(resource::memory, memory);
    allocations[memory] = bytes;
    allocated_bytes += padded(bytes);
    *address = reinterpret_cast<CUdeviceptr>(memory);
    return CUDA_SUCCESS;
}

CUresult cuMemFree(CUdeviceptr address) {
    GP_ENTER(only_frees | needs_context | needs_no_capture);
    if (!address)
        return CUDA_SUCCESS;
    char *memory = pointer(address);
    GP_REQUIRE(release(resource::memory, memory), CUDA_ERROR_INVALID_VALUE);
    size_t bytes = padded(allocations.extract(memory).mapped());
    allocated_bytes -= bytes;
    unmap_guarded(memory, bytes);
    return CUDA_SUCCESS;
}

CUresult cuMemHostRegister(void *memory, size_t bytes, unsigned) {
    GP_ENTER(needs_context | needs_no_capture);
    GP_REQUIRE(memory && bytes > 0, CUDA_ERROR_INVALID_VALUE);
    const char *start = static_cast<const char *>(memory);
    bool overlaps =
        bytes_left(pinned, start) || pinned.lower_bound(start) != pinned.lower_bound(start + bytes);
    GP_REQUIRE(!overlaps, CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED);
    acquire(resource::pinned, start);
    pinned[start] = bytes;
    return CUDA_SUCCESS;
}

CUresult cuMemHostUnregister(void *memory) {
    GP_ENTER(only_frees | needs_context | needs_no_capture);
    GP_REQUIRE(release(resource::pinned, memory), CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED);
    pinned.erase(static_cast<const char *>(memory));
    return CUDA_SUCCESS;
}

CUresult cuMemcpyHtoDAsync(CUdeviceptr to, const void *from, size_t bytes, CUstream stream) {
    GP_ENTER(needs_context);
    return copy_rows(entered, stream, {pointer(to), 0, true},
                     side_of(CU_MEMORYTYPE_HOST, from, 0, 0, 0, 0), bytes, 1);
}

CUresult cuMemcpyDtoHAsync(void *to, CUdeviceptr from, size_t bytes, CUstream stream) {
    GP_ENTER(needs_context);
    return copy_rows(entered, stream, {static_cast<char *>(to), 0, false}, {pointer(from), 0, true},
                     bytes, 1);
}

CUresult cuMemcpy2DAsync(const CUDA_MEMCPY2D *copy, CUstream stream) {
    GP_ENTER(needs_context);
    GP_REQUIRE(is_linear(copy->srcMemoryType) && is_linear(copy->dstMemoryType),
               CUDA_ERROR_NOT_SUPPORTED);
    side to = side_of(copy->dstMemoryType, copy->dstHost, copy->dstDevice, copy->dstXInBytes,
                      copy->dstY, copy->dstPitch);
    side from = side_of(copy->srcMemoryType, copy->srcHost, copy->srcDevice, copy->srcXInBytes,
                        copy->srcY, copy->srcPitch);
    return copy_rows(entered, stream, to, from, copy->WidthInBytes, copy->Height);
}

CUresult cuMemsetD32Async(CUdeviceptr address, unsigned word, size_t words, CUstream stream) {
    GP_ENTER(needs_context);
    GP_REQUIRE(address % sizeof word == 0, CUDA_ERROR_INVALID_VALUE);
    GP_REQUIRE(words <= bytes_left(allocations, pointer(address)) / sizeof word,
               CUDA_ERROR_INVALID_VALUE);
    auto *start = reinterpret_cast<unsigned *>(pointer(address));
    return enqueue(entered, stream, [=] { std::fill_n(start, words, word); });
}
