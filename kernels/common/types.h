/* What host code and CUDA code both see of a step's data. */
#ifndef GP_KERNELS_TYPES_H
#define GP_KERNELS_TYPES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* For functions that both the C compiler and nvcc compile. */
#ifdef __CUDACC__
#define GP_INLINE static __host__ __device__ __forceinline__
#else
#define GP_INLINE static inline __attribute__((always_inline))
#endif

#define GP_MIN(a, b) ((a) < (b) ? (a) : (b))
#define GP_MAX(a, b) ((a) > (b) ? (a) : (b))
#define GP_CEIL_DIV(a, b) (((a) + (b)-1) / (b))
#define GP_ROUND_UP(a, b) (GP_CEIL_DIV(a, b) * (b))

/* Images are the first three and labels the fourth. int16 exists only on its way to a file; the
 * 64-bit types hold sums, histograms and thresholds between steps. */
typedef enum { GP_U8, GP_U16, GP_F32, GP_U32, GP_I16, GP_U64, GP_F64 } gp_dtype;

GP_INLINE size_t gp_dtype_bytes(gp_dtype dtype) {
    if (dtype == GP_U8)
        return 1;
    if (dtype == GP_U16 || dtype == GP_I16)
        return 2;
    return dtype == GP_F32 || dtype == GP_U32 ? 4 : 8;
}

enum {
    GP_MAX_INPUTS = 16,
    GP_MAX_GPU_ITEMS = 65535, /* so that an item can be blockIdx.y or blockIdx.z */
    GP_GPU_PITCH = 16         /* samples */
};

/* One unit of a step's work: an output plane, or an output volume (then `z` is 0). */
typedef struct {
    int32_t t, z, c;
    int32_t fresh; /* reductions: nothing has been accumulated into this output yet */
} gp_item;

/* The items of one launch, in the order t, c, z. A replay freezes kernel arguments, so what
 * varies lies behind the pointers: size a grid for `capacity` and work on the first `*count`. */
typedef struct {
    const int32_t *count;
    const gp_item *at;
    int32_t capacity;
} gp_items;

/* A buffer of planes, and which of them belong to each item.
 *
 * On the GPU `pitch` is the width rounded up to GP_GPU_PITCH, whatever the type, so every row
 * starts on 16 bytes. The padding may be read and written, and holds rubbish. On the CPU `pitch`
 * is the width, and nothing beyond a row's end may be touched. */
typedef struct {
    void *data;
    /* `span` entries for each item: the planes of its reach that exist, in the order t, c, z, and
     * then -1, as for every item past the count. They may lie anywhere in `data`. A whole volume
     * has one entry, and its other slices follow that one. */
    const int32_t *map;
    int64_t plane_bytes;
    int32_t span;
    int32_t width, height, pitch;
    int32_t depth; /* Z of the whole image, of which the buffer may hold only a slab */
    gp_dtype dtype;
} gp_view;

GP_INLINE int32_t gp_view_entry(const gp_view *view, int item, int entry) {
    return view->map[(int64_t)item * view->span + entry];
}

GP_INLINE void *gp_view_plane(const gp_view *view, int64_t plane) {
    return (char *)view->data + plane * view->plane_bytes;
}

/* Plane number `entry` of the item's reach. */
GP_INLINE void *gp_view_reached(const gp_view *view, int item, int entry) {
    return gp_view_plane(view, gp_view_entry(view, item, entry));
}

/* Row `y` of the item's first plane. */
GP_INLINE void *gp_view_row(const gp_view *view, int item, int y) {
    return (char *)gp_view_plane(view, gp_view_entry(view, item, 0)) +
           (int64_t)y * view->pitch * (int64_t)gp_dtype_bytes(view->dtype);
}

/* How a table step's output starts; `rows` raw rows of a fixed size follow, in order. A table that
 * outgrows its buffer comes back in portions: the step is run again, on the same inputs, with its
 * cursor set to `next`, until that is 0. The operation decides what a cursor means. */
typedef struct {
    uint64_t rows;
    uint64_t next;
} gp_portion;

#endif
