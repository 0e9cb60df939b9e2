/* CUDA's language for a C++ compiler, included ahead of every .cu file: qualifiers, vector types,
 * and all by which threads cooperate. Unlike on a GPU, __shared__ variables start as the last block
 * left them or as zero, and casting a float that is out of range does not saturate. */
#ifndef GP_EMULATOR_LANGUAGE_H
#define GP_EMULATOR_LANGUAGE_H

#include "tests/emulator/runtime.h"

#include <limits.h>
#include <limits>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <type_traits>

#define __host__
#define __device__
#define __constant__
#define __forceinline__ inline
#define __noinline__
#define __shared__ thread_local
#define __align__(bytes) __attribute__((aligned(bytes)))
#define __builtin_assume(condition) ((condition) ? (void)0 : abort())

constexpr int warpSize = gp_emulator::warp_lanes;

namespace gp_emulator {

constexpr unsigned most_threads(unsigned threads, unsigned /* blocks */ = 0) {
    return threads;
}

template <class To, class From>
static inline To reinterpret(From from) {
    To to{};
    memcpy(&to, &from, sizeof to < sizeof from ? sizeof to : sizeof from);
    return to;
}

/* Keeps a parameter out of template deduction. */
template <class T>
using same = std::common_type_t<T>;

} // namespace gp_emulator

/* --- What kernels/common/device.cuh defines for nvcc. */

#define GP_KERNEL(name, Args, ...) GP_EMULATED_KERNEL(name, Args, __VA_ARGS__)
#define GP_EMULATED_KERNEL(name, Args, ...)                                                        \
    static void gp_body_##name(const Args &a);                                                     \
    extern "C" __attribute__((visibility("default")))                                              \
    const gp_emulator::kernel gp_emulated_##name = {                                               \
        #name, [](const void *args) { gp_body_##name(*static_cast<const Args *>(args)); },         \
        sizeof(Args), gp_emulator::most_threads(__VA_ARGS__)};                                     \
    static void gp_body_##name(const Args &a)

template <class T>
static inline T *gp_shared() {
    return static_cast<T *>(gp_emulator::dynamic_shared());
}

static inline void gp_grid_sync() {
    gp_emulator::grid_barrier();
}

/* --- Vectors. */

#define GP_VECTORS(name, T)                                                                        \
    struct alignas(2 * sizeof(T)) name##2 {                                                        \
        T x, y;                                                                                    \
    };                                                                                             \
    struct alignas(sizeof(T) < 4 ? 4 * sizeof(T) : 16) name##4 {                                   \
        T x, y, z, w;                                                                              \
    };                                                                                             \
    static inline name##2 make_##name##2(T x, T y) {                                               \
        return {x, y};                                                                             \
    }                                                                                              \
    static inline name##4 make_##name##4(T x, T y, T z, T w) {                                     \
        return {x, y, z, w};                                                                       \
    }
GP_VECTORS(char, signed char)
GP_VECTORS(uchar, unsigned char)
GP_VECTORS(short, short)
GP_VECTORS(ushort, unsigned short)
GP_VECTORS(int, int)
GP_VECTORS(uint, unsigned)
GP_VECTORS(long, long)
GP_VECTORS(ulong, unsigned long)
GP_VECTORS(longlong, long long)
GP_VECTORS(ulonglong, unsigned long long)
GP_VECTORS(float, float)
GP_VECTORS(double, double)
#undef GP_VECTORS

struct int3 {
    int x, y, z;
};
struct float3 {
    float x, y, z;
};
#define make_int3(x, y, z) (int3{int(x), int(y), int(z)})
#define make_uint3(x, y, z) (uint3{unsigned(x), unsigned(y), unsigned(z)})
#define make_float3(x, y, z) (float3{float(x), float(y), float(z)})

/* --- Blocks. */

static inline void __syncthreads(int line = __builtin_LINE()) {
    gp_emulator::block_barrier(false, line);
}

static inline int __syncthreads_count(int vote, int line = __builtin_LINE()) {
    return gp_emulator::block_barrier(vote, line).in_favour;
}

static inline int __syncthreads_or(int vote, int line = __builtin_LINE()) {
    return __syncthreads_count(vote, line) != 0;
}

static inline int __syncthreads_and(int vote, int line = __builtin_LINE()) {
    return __syncthreads_count(!vote, line) == 0;
}

static inline void __threadfence() {
    __atomic_thread_fence(__ATOMIC_SEQ_CST);
}
#define __threadfence_block __threadfence
#define __threadfence_system __threadfence

static inline void __nanosleep(unsigned) {
    gp_emulator::yield();
}

/* --- Warps. */

#define GP_COLLECTIVE(op, ...) gp_emulator::warp_collective(gp_emulator::warp_op::op, __VA_ARGS__)

static inline void __syncwarp(unsigned mask = ~0U) {
    GP_COLLECTIVE(meet, mask, 0);
}

static inline unsigned __activemask(int line = __builtin_LINE()) {
    return gp_emulator::warp_converge(line);
}

static inline unsigned __ballot_sync(unsigned mask, int vote) {
    return GP_COLLECTIVE(ballot, mask, vote);
}

static inline int __any_sync(unsigned mask, int vote) {
    return __ballot_sync(mask, vote) != 0;
}

static inline int __all_sync(unsigned mask, int vote) {
    return __ballot_sync(mask, !vote) == 0;
}

template <class T>
static inline unsigned __match_any_sync(unsigned mask, T value) {
    return GP_COLLECTIVE(match, mask, gp_emulator::reinterpret<int64_t>(+value));
}

template <class T>
static inline unsigned __match_all_sync(unsigned mask, T value, int *all_same) {
    unsigned members = GP_COLLECTIVE(meet, mask, 0);
    *all_same = __match_any_sync(mask, value) == members;
    return *all_same ? mask : 0;
}

/* Each reads lane `source` if `allowed`, and otherwise its own. `first` starts its segment. */
#define GP_SHUFFLE(name, source, allowed)                                                          \
    template <class T>                                                                             \
    static inline auto name(unsigned mask, T value, int operand, int width = warpSize) {           \
        int own = gp_emulator::lane(), first = own & -width;                                       \
        operand &= warpSize - 1;                                                                   \
        int from = (source);                                                                       \
        int64_t bits = gp_emulator::reinterpret<int64_t>(+value);                                  \
        return gp_emulator::reinterpret<decltype(+value)>(                                         \
            GP_COLLECTIVE(shuffle, mask, bits, (allowed) ? from : own));                           \
    }
GP_SHUFFLE(__shfl_sync, first + operand % width, true)
GP_SHUFFLE(__shfl_up_sync, own - operand, from >= first)
GP_SHUFFLE(__shfl_down_sync, own + operand, from < first + width)
GP_SHUFFLE(__shfl_xor_sync, own ^ operand, from < first + width)
#undef GP_SHUFFLE

#define GP_REDUCTION(name, op)                                                                     \
    template <class T>                                                                             \
    static inline auto name(unsigned mask, T value) {                                              \
        return decltype(+value)(GP_COLLECTIVE(op, mask, value));                                   \
    }
GP_REDUCTION(__reduce_add_sync, add)
GP_REDUCTION(__reduce_min_sync, min)
GP_REDUCTION(__reduce_max_sync, max)
GP_REDUCTION(__reduce_and_sync, bit_and)
GP_REDUCTION(__reduce_or_sync, bit_or)
GP_REDUCTION(__reduce_xor_sync, bit_xor)
#undef GP_REDUCTION
#undef GP_COLLECTIVE

/* --- Atomics. Each lets the other threads run first, so that races do happen and loops that wait
 * for another thread end. */

namespace gp_emulator {

template <class T, class Change>
static inline T update(T *address, Change change) {
    yield();
    T old = *static_cast<volatile T *>(address), next;
    do
        next = change(old);
    while (
        !__atomic_compare_exchange(address, &old, &next, true, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST));
    return old;
}

/* Integers wrap round. */
template <class T>
static inline T sum(T a, T b) {
    if constexpr (std::is_integral_v<T>)
        return T(uint64_t(a) + uint64_t(b));
    else
        return a + b;
}

} // namespace gp_emulator

#define GP_ATOMIC(name, next)                                                                      \
    template <class T>                                                                             \
    static inline T name(T *address, gp_emulator::same<T> value) {                                 \
        return gp_emulator::update(address, [=](T old) { return T(next); });                       \
    }                                                                                              \
    template <class T>                                                                             \
    static inline T name##_block(T *address, gp_emulator::same<T> value) {                         \
        return name(address, value);                                                               \
    }
GP_ATOMIC(atomicAdd, gp_emulator::sum(old, value))
GP_ATOMIC(atomicSub, uint64_t(old) - uint64_t(value))
GP_ATOMIC(atomicExch, value)
GP_ATOMIC(atomicMin, value < old ? value : old)
GP_ATOMIC(atomicMax, value > old ? value : old)
GP_ATOMIC(atomicAnd, (old & value))
GP_ATOMIC(atomicOr, old | value)
GP_ATOMIC(atomicXor, old ^ value)
GP_ATOMIC(atomicInc, old >= value ? 0 : old + 1)
GP_ATOMIC(atomicDec, old == 0 || old > value ? value : old - 1)
#undef GP_ATOMIC

template <class T>
static inline T atomicCAS(T *address, gp_emulator::same<T> expected, gp_emulator::same<T> value) {
    return gp_emulator::update(address, [=](T old) { return old == expected ? value : old; });
}
#define atomicCAS_block atomicCAS

#include "tests/emulator/intrinsics.h"

#endif
