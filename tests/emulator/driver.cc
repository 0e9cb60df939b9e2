/* A stand-in for the CUDA driver, with the calls of engine/cuda/driver.h and no others. This part
 * has the device, its context and the books. The settings are environment variables:
 *
 *   GPIPE_EMULATOR_SHARED=BYTES  the most shared memory for a block, 49152 to 232448 (the default)
 *   GPIPE_EMULATOR_FAIL=N        the Nth call fails; those that free or name an error do not count
 *   GPIPE_EMULATOR_REFUSE=NAME   every call whose name starts so fails
 *   GPIPE_EMULATOR_RESULT=N      the CUresult of those failures (default: CUDA_ERROR_UNKNOWN)
 *   GPIPE_EMULATOR_REPORT=FILE   gets the lines "calls N" and "unreleased N" at exit
 *   GPIPE_FAULT_CHAINS=FILE      gets a line for each call; see tests/support/chains.h */
#include "tests/emulator/driver.h"

#include "tests/support/chains.h"

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <set>

struct CUctx_st {
    long retained;
};

namespace gp_emulator {
namespace {

unsigned long setting(const char *name, unsigned long fallback, unsigned long least,
                      unsigned long most) {
    const char *text = getenv(name);
    if (!text || !*text)
        return fallback;
    char *end;
    unsigned long value = strtoul(text, &end, 10);
    if (*end || value < least || value > most) {
        fprintf(stderr, "CUDA emulator: %s must be from %lu to %lu\n", name, least, most);
        abort();
    }
    return value;
}

std::mutex state_mutex;
bool initialised;
unsigned long calls;
CUctx_st primary;
__thread CUcontext current;

/* Never destroyed, so that it serves the program's exit handlers and the report. */
auto &live = *new std::set<std::pair<resource, const void *>>;

CUresult admit(const call &entered, unsigned conditions) {
    static const unsigned long failing = setting("GPIPE_EMULATOR_FAIL", 0, 0, UINT32_MAX);
    static const char *const refused = getenv("GPIPE_EMULATOR_REFUSE");
    static const int chains_file = chains_open();
    bool is_refused = refused && strncmp(entered.name, refused, strlen(refused)) == 0;
    if (!(conditions & only_frees)) {
        chains_add(chains_file, long(++calls));
        if (calls == failing || is_refused)
            return CUresult(
                setting("GPIPE_EMULATOR_RESULT", CUDA_ERROR_UNKNOWN, 1, CUDA_ERROR_UNKNOWN));
    }
    if (conditions != needs_nothing && !initialised)
        return entered.refuse(CUDA_ERROR_NOT_INITIALIZED, "comes before cuInit");
    if (conditions & needs_context && !(current && current->retained))
        return entered.refuse(CUDA_ERROR_INVALID_CONTEXT, "has no context on this thread");
    if (conditions & needs_no_capture && disturb_captures())
        return entered.refuse(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, "comes during a capture");
    return CUDA_SUCCESS;
}

__attribute__((destructor)) void write_report() {
    const char *path = getenv("GPIPE_EMULATOR_REPORT");
    if (!path)
        return;
    FILE *file = fopen(path, "w");
    if (!file)
        return perror(path);
    fprintf(file, "calls %lu\nunreleased %zu\n", calls, live.size() + primary.retained);
    if (fclose(file))
        perror(path);
}

/* Negative for those that the emulator lacks. */
int device_attribute(CUdevice_attribute attribute) {
    switch (attribute) {
    case CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT:
        return multiprocessors;
    case CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK:
        return most_block_threads;
    case CU_DEVICE_ATTRIBUTE_WARP_SIZE:
        return warp_lanes;
    case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK:
        return default_shared_bytes;
    case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN:
        return int(shared_limit());
    case CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE:
        return 4 << 20;
    case CU_DEVICE_ATTRIBUTE_MAX_PITCH:
        return INT32_MAX;
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR:
        return 9;
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR:
    case CU_DEVICE_ATTRIBUTE_INTEGRATED:
    case CU_DEVICE_ATTRIBUTE_COMPUTE_MODE:
        return 0;
    case CU_DEVICE_ATTRIBUTE_COOPERATIVE_LAUNCH:
    case CU_DEVICE_ATTRIBUTE_UNIFIED_ADDRESSING:
    case CU_DEVICE_ATTRIBUTE_HOST_REGISTER_SUPPORTED:
        return 1;
    default:
        return -1;
    }
}

const char *describe(CUresult result) {
    switch (result) {
    case CUDA_SUCCESS:
        return "no error";
    case CUDA_ERROR_UNKNOWN:
        return "failure injected by the emulator";
    case CUDA_ERROR_OUT_OF_MEMORY:
        return "out of memory";
    case CUDA_ERROR_NOT_FOUND:
        return "named symbol not found";
    default:
        return "call refused by the emulator";
    }
}

} // namespace

size_t shared_limit() {
    static const size_t limit = setting("GPIPE_EMULATOR_SHARED", most_shared_bytes,
                                        default_shared_bytes, most_shared_bytes);
    return limit;
}

call::call(const char *function, unsigned conditions)
    : lock(state_mutex), name(function), status(admit(*this, conditions)) {
}

CUresult call::refuse(CUresult result, const char *why) const {
    fprintf(stderr, "CUDA emulator: %s %s\n", name, why);
    return result;
}

void acquire(resource kind, const void *key) {
    live.insert({kind, key});
}

bool is_live(resource kind, const void *key) {
    return live.count({kind, key});
}

bool release(resource kind, const void *key) {
    return live.erase({kind, key});
}

} // namespace gp_emulator

using namespace gp_emulator;

CUresult cuInit(unsigned flags) {
    GP_ENTER(needs_nothing);
    GP_REQUIRE(flags == 0, CUDA_ERROR_INVALID_VALUE);
    initialised = true;
    return CUDA_SUCCESS;
}

CUresult cuGetErrorString(CUresult result, const char **text) {
    *text = describe(result);
    return CUDA_SUCCESS;
}

CUresult cuDriverGetVersion(int *version) {
    GP_ENTER(needs_nothing);
    *version = CUDA_VERSION;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetCount(int *count) {
    GP_ENTER(needs_init);
    *count = 1;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGet(CUdevice *device, int ordinal) {
    GP_ENTER(needs_init);
    GP_REQUIRE(ordinal == 0, CUDA_ERROR_INVALID_DEVICE);
    *device = 0;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetName(char *name, int length, CUdevice device) {
    GP_ENTER(needs_init);
    GP_REQUIRE(device == 0 && length > 0, CUDA_ERROR_INVALID_VALUE);
    snprintf(name, length, "gpipe test emulator");
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute attribute, CUdevice device) {
    GP_ENTER(needs_init);
    GP_REQUIRE(device == 0 && device_attribute(attribute) >= 0, CUDA_ERROR_INVALID_VALUE);
    *value = device_attribute(attribute);
    return CUDA_SUCCESS;
}

CUresult cuDeviceTotalMem(size_t *bytes, CUdevice device) {
    GP_ENTER(needs_init);
    GP_REQUIRE(device == 0, CUDA_ERROR_INVALID_DEVICE);
    *bytes = device_bytes;
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice device) {
    GP_ENTER(needs_init);
    GP_REQUIRE(device == 0, CUDA_ERROR_INVALID_DEVICE);
    primary.retained++;
    *context = &primary;
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRelease(CUdevice device) {
    GP_ENTER(only_frees);
    GP_REQUIRE(device == 0 && primary.retained > 0, CUDA_ERROR_INVALID_CONTEXT);
    primary.retained--;
    return CUDA_SUCCESS;
}

CUresult cuCtxGetCurrent(CUcontext *context) {
    GP_ENTER(only_frees | needs_init);
    *context = current;
    return CUDA_SUCCESS;
}

CUresult cuCtxSetCurrent(CUcontext context) {
    GP_ENTER(needs_init);
    GP_REQUIRE(!context || context == &primary, CUDA_ERROR_INVALID_CONTEXT);
    current = context;
    return CUDA_SUCCESS;
}
