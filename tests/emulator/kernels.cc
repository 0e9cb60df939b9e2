/* The stand-in driver's modules and launches. All kernels are linked into this library, so a
 * module's image is ignored. The size of a kernel's __shared__ variables is unknown, and taken
 * as 0. */
#include "tests/emulator/driver.h"

#include <cstring>
#include <dlfcn.h>
#include <map>
#include <string>

using namespace gp_emulator;

struct CUfunc_st {
    const kernel *code = nullptr;
    size_t granted_shared_bytes = default_shared_bytes;
};

struct CUmod_st {
    std::map<std::string, CUfunc_st> functions;
};

namespace {

const kernel *find_kernel(const std::string &name) {
    void *self = dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD);
    if (!self)
        return nullptr;
    void *found = dlsym(self, ("gp_emulated_" + name).c_str());
    dlclose(self);
    return static_cast<const kernel *>(found);
}

uint64_t volume(uint3 size) {
    return uint64_t{size.x} * size.y * size.z;
}

bool is_within(uint3 size, uint3 most) {
    return size.x <= most.x && size.y <= most.y && size.z <= most.z && volume(size) > 0;
}

int occupancy(CUfunction function, uint64_t threads, size_t shared_bytes) {
    if (threads > function->code->most_threads || shared_bytes > function->granted_shared_bytes)
        return 0;
    return shared_bytes * blocks_per_multiprocessor > shared_limit() ? 1
                                                                     : blocks_per_multiprocessor;
}

CUresult submit(call &entered, CUfunction function, launch job, CUstream stream, void **params) {
    constexpr uint3 largest_grid = {INT32_MAX, 65535, 65535};
    constexpr uint3 largest_block = {most_block_threads, most_block_threads, 64};
    GP_REQUIRE(function && params && params[0], CUDA_ERROR_INVALID_VALUE);
    job.code = function->code;
    entered.name = job.code->name;
    uint64_t threads = volume(job.block);
    GP_REQUIRE(is_within(job.grid, largest_grid), CUDA_ERROR_INVALID_VALUE);
    GP_REQUIRE(is_within(job.block, largest_block), CUDA_ERROR_INVALID_VALUE);
    GP_REQUIRE(threads <= most_block_threads && threads <= job.code->most_threads,
               CUDA_ERROR_INVALID_VALUE);
    GP_REQUIRE(job.shared_bytes <= function->granted_shared_bytes, CUDA_ERROR_INVALID_VALUE);
    GP_REQUIRE(job.code->args_bytes <= most_args_bytes, CUDA_ERROR_INVALID_VALUE);
    uint64_t resident = uint64_t{multiprocessors} * occupancy(function, threads, job.shared_bytes);
    GP_REQUIRE(!job.cooperative || volume(job.grid) <= resident,
               CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE);
    memcpy(job.args, params[0], job.code->args_bytes);
    return enqueue(entered, stream, [job] { run_launch(job); });
}

} // namespace

CUresult cuModuleLoadData(CUmodule *module, const void *image) {
    GP_ENTER(needs_context);
    GP_REQUIRE(image, CUDA_ERROR_INVALID_VALUE);
    return create(resource::module, module);
}

CUresult cuModuleUnload(CUmodule module) {
    GP_ENTER(only_frees | needs_context);
    return destroy(entered, resource::module, module);
}

CUresult cuModuleGetFunction(CUfunction *function, CUmodule module, const char *name) {
    GP_ENTER(needs_context);
    GP_REQUIRE(is_live(resource::module, module), CUDA_ERROR_INVALID_HANDLE);
    const kernel *code = find_kernel(name);
    if (!code)
        return CUDA_ERROR_NOT_FOUND;
    *function = &module->functions[name];
    (*function)->code = code;
    return CUDA_SUCCESS;
}

CUresult cuFuncGetAttribute(int *value, CUfunction_attribute attribute, CUfunction function) {
    GP_ENTER(needs_context);
    GP_REQUIRE(function, CUDA_ERROR_INVALID_HANDLE);
    switch (attribute) {
    case CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK:
        *value = int(function->code->most_threads);
        return CUDA_SUCCESS;
    case CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES:
        *value = int(function->granted_shared_bytes);
        return CUDA_SUCCESS;
    case CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES:
        *value = 0;
        return CUDA_SUCCESS;
    default:
        return entered.refuse(CUDA_ERROR_NOT_SUPPORTED, "lacks this attribute");
    }
}

CUresult cuFuncSetAttribute(CUfunction function, CUfunction_attribute attribute, int value) {
    GP_ENTER(needs_context);
    GP_REQUIRE(function, CUDA_ERROR_INVALID_HANDLE);
    if (attribute == CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT)
        return CUDA_SUCCESS;
    GP_REQUIRE(attribute == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
               CUDA_ERROR_NOT_SUPPORTED);
    GP_REQUIRE(value >= 0 && size_t(value) <= shared_limit(), CUDA_ERROR_INVALID_VALUE);
    function->granted_shared_bytes = value;
    return CUDA_SUCCESS;
}

CUresult cuOccupancyMaxActiveBlocksPerMultiprocessor(int *blocks, CUfunction function, int threads,
                                                     size_t shared_bytes) {
    GP_ENTER(needs_context);
    GP_REQUIRE(function && threads > 0, CUDA_ERROR_INVALID_VALUE);
    *blocks = occupancy(function, threads, shared_bytes);
    return CUDA_SUCCESS;
}

CUresult cuLaunchKernel(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                        unsigned x, unsigned y, unsigned z, unsigned shared_bytes, CUstream stream,
                        void **params, void **extra) {
    GP_ENTER(needs_context);
    GP_REQUIRE(!extra, CUDA_ERROR_NOT_SUPPORTED);
    return submit(entered, function,
                  {nullptr, {grid_x, grid_y, grid_z}, {x, y, z}, shared_bytes, false, {}}, stream,
                  params);
}

CUresult cuLaunchCooperativeKernel(CUfunction function, unsigned grid_x, unsigned grid_y,
                                   unsigned grid_z, unsigned x, unsigned y, unsigned z,
                                   unsigned shared_bytes, CUstream stream, void **params) {
    GP_ENTER(needs_context);
    return submit(entered, function,
                  {nullptr, {grid_x, grid_y, grid_z}, {x, y, z}, shared_bytes, true, {}}, stream,
                  params);
}
