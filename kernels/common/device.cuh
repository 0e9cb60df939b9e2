/* What every .cu file starts from. The tests also compile those files for an emulator, which
 * supplies its own version of this block; so kernels include no CUDA header themselves, and keep
 * inline PTX behind `#ifdef __CUDA_ARCH__` with a plain alternative. */
#ifndef GP_KERNELS_DEVICE_CUH
#define GP_KERNELS_DEVICE_CUH

#include "kernels/common/types.h"

#ifdef __CUDACC__
#include <cooperative_groups.h>

#if __CUDA_ARCH__ >= 700
#define GP_GRID_CONSTANT __grid_constant__
#else
#define GP_GRID_CONSTANT
#endif

/* Defines a kernel whose one parameter is `const Args a`. The rest are its launch bounds:
 *     GP_KERNEL(copy_planes, gp_copy_kernel_args, 256) { ... } */
#define GP_KERNEL(name, Args, ...)                                                                 \
    extern "C" __global__ void __launch_bounds__(__VA_ARGS__) name(const GP_GRID_CONSTANT Args a)

/* The block's dynamic shared memory, 16-byte aligned. */
template <class T>
static __device__ __forceinline__ T *gp_shared() {
    extern __shared__ uint4 gp_shared_memory[];
    return reinterpret_cast<T *>(gp_shared_memory);
}

/* Waits for every thread of a cooperative dispatch. */
static __device__ __forceinline__ void gp_grid_sync() {
    cooperative_groups::this_grid().sync();
}
#endif

#define GP_DEVICE static __device__ __forceinline__

constexpr unsigned GP_ALL_LANES = 0xFFFFFFFFU;

/* N neighbouring samples, moved by the widest loads and stores that their size allows. */
template <class T, int N>
struct alignas(sizeof(T) * N < 16 ? sizeof(T) * N : 16) gp_pack {
    T at[N];
};

template <int N, class T>
GP_DEVICE gp_pack<T, N> gp_load_pack(const T *aligned) {
    return *reinterpret_cast<const gp_pack<T, N> *>(aligned);
}

template <int N, class T>
GP_DEVICE void gp_store_pack(T *aligned, const gp_pack<T, N> &pack) {
    *reinterpret_cast<gp_pack<T, N> *>(aligned) = pack;
}

#endif
