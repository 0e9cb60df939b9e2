#include "kernels/common/vector.h"
#include "kernels/rank/median.h"

#include <assert.h>

#if GP_VECTOR_BYTES > 16
#include <immintrin.h>
#endif

#define NETWORK_INLINE GP_INLINE

typedef uint32_t lanes __attribute__((vector_size(GP_VECTOR_BYTES)));

#define BY_SIZE(name, type)                                                                        \
    (bytes == 1   ? (lanes)name##8((type)a, (type)b)                                               \
     : bytes == 2 ? (lanes)name##16((type)a, (type)b)                                              \
                  : (lanes)name##32((type)a, (type)b))

GP_INLINE void order(lanes *low, lanes *high, int bytes) {
    lanes a = *low, b = *high;
#if defined(GP_FOR_AVX512)
    /* AVX-512 has one execution port for minima and maxima but two for logic, so the maximum is
     * found from the minimum by XOR. */
    *low = BY_SIZE(_mm512_min_epu, __m512i);
    *high = (lanes)_mm512_ternarylogic_epi32((__m512i)a, (__m512i)b, (__m512i)*low, 0x96);
#elif defined(GP_FOR_AVX2)
    *low = BY_SIZE(_mm256_min_epu, __m256i);
    *high = BY_SIZE(_mm256_max_epu, __m256i);
#else
    lanes wrong = bytes == 1   ? (lanes)((gp_vu8)a > (gp_vu8)b)
                  : bytes == 2 ? (lanes)((gp_vu16)a > (gp_vu16)b)
                               : (lanes)(a > b);
    *low = a ^ ((a ^ b) & wrong);
    *high = b ^ ((a ^ b) & wrong);
#endif
}

GP_INLINE lanes filled(uint32_t word) {
    return (lanes){0} + word;
}

typedef struct {
    const gp_network_taps *taps;
    const char *tile;
    char *out;
    ptrdiff_t tile_pitch, out_pitch; /* bytes */
    bool floats;
    const char *ahead; /* the input that the tile below will need */
} walk;

GP_INLINE lanes read_tap(const walk *at, int row, int tap) {
    return *(const gp_vu32 *)(at->tile + row * at->tile_pitch + at->taps->offsets[tap]);
}

GP_INLINE void write_median(const walk *at, int row, lanes ordinals, int bytes) {
    char *out = at->out + row * at->out_pitch;
    __builtin_prefetch(at->ahead + row * at->out_pitch, 0, 2);
    __builtin_prefetch(out + 256, 1);
    *(gp_vu32 *)out = bytes == 4 && at->floats ? GP_MEDIAN_FLOAT_BITS(ordinals) : ordinals;
}

#include "kernels/rank/network.inc"

/* Fills whole vectors of a tile's output, at least `row_bytes` of each row. */
typedef void network_fn(walk at, int row_bytes, int count);

#define DEFINE_FOR_SIZE(TAPS, ROWS, BYTES)                                                         \
    static void network_##TAPS##x##ROWS##_##BYTES(walk at, int row_bytes, int count) {             \
        gp_network_taps taps = *at.taps;                                                           \
        at.taps = &taps;                                                                           \
        for (int done = 0; done < row_bytes; done += GP_VECTOR_BYTES) {                            \
            walk_down(&at, count, TAPS, ROWS, BYTES);                                              \
            at.tile += GP_VECTOR_BYTES;                                                            \
            at.ahead += GP_VECTOR_BYTES;                                                           \
            at.out += GP_VECTOR_BYTES;                                                             \
        }                                                                                          \
    }
#define DEFINE(TAPS, ROWS)                                                                         \
    DEFINE_FOR_SIZE(TAPS, ROWS, 1) DEFINE_FOR_SIZE(TAPS, ROWS, 2) DEFINE_FOR_SIZE(TAPS, ROWS, 4)
GP_NETWORKS(DEFINE)

#define LIST(TAPS, ROWS)                                                                           \
    {network_##TAPS##x##ROWS##_1, network_##TAPS##x##ROWS##_2, network_##TAPS##x##ROWS##_4},
static network_fn *const networks[][3] = {GP_NETWORKS(LIST)};

/* The ordinals of `count` columns from x, which may start and end outside the row. */
static void copy_ordinals_of_row(const char *row, const gp_view *view, int x, int count,
                                 char *ordinals) {
    size_t bytes = gp_dtype_bytes(view->dtype);
    gp_dtype type = bytes == 4 ? GP_U32 : view->dtype;
    int first = GP_MAX(-x, 0), end = GP_MIN(count, view->width - x);
    if (view->dtype == GP_F32) {
#pragma omp simd
        for (int i = first; i < end; i++)
            ((uint32_t *)ordinals)[i] = gp_median_ordinal(gp_word_at(row, GP_F32, x + i), GP_F32);
    } else {
        memcpy(ordinals + first * bytes, row + (x + first) * bytes, (size_t)(end - first) * bytes);
    }
    for (int i = 0; i < first; i++)
        gp_word_put(ordinals, type, i, gp_word_at(ordinals, type, first));
    for (int i = end; i < count; i++)
        gp_word_put(ordinals, type, i, gp_word_at(ordinals, type, end - 1));
}

/* A last, partial vector of each row goes through a buffer. */
static void run_network(network_fn *network, walk at, int row_bytes, int count) {
    int rest = row_bytes % GP_VECTOR_BYTES, whole = row_bytes - rest;
    network(at, whole, count);
    if (!rest)
        return;
    char buffer[GP_NETWORK_CPU_ROWS][GP_VECTOR_BYTES];
    walk tail = at;
    tail.tile += whole;
    tail.out = buffer[0];
    tail.out_pitch = sizeof buffer[0];
    network(tail, rest, count);
    for (int y = 0; y < count; y++)
        memcpy(at.out + y * at.out_pitch + whole, buffer[y], (size_t)rest);
}

void GP_ISA(gp_median_network_rows)(const gp_call *call, int item, int y0, int y1, void *scratch) {
    const gp_view *out = &call->out;
    gp_median_args size = *(const gp_median_args *)call->args;
    gp_median_source source = gp_median_source_of(&call->in[0], call->items.at, item, size);
    int bytes = (int)gp_dtype_bytes(out->dtype), columns = GP_NETWORK_CPU_BYTES / bytes;
    gp_network_taps taps = gp_network_taps_of(size, GP_NETWORK_CPU_PITCH, bytes);
    walk at = {.taps = &taps,
               .tile = scratch,
               .tile_pitch = size.z * GP_NETWORK_CPU_PITCH,
               .out_pitch = (ptrdiff_t)out->pitch * bytes,
               .floats = out->dtype == GP_F32};
    int position = gp_network_for(size);
    assert(position >= 0 && bytes <= 4);
    network_fn *network = networks[position][bytes / 2];
    int band = size.y > 3 ? GP_NETWORK_CPU_ROWS : GP_NETWORK_CPU_ROWS / 2;
    for (int y = y0; y < y1; y += band) {
        for (int x = 0; x < out->width; x += columns) {
            int height = GP_MIN(band, y1 - y), width = GP_MIN(columns, out->width - x);
            for (int row = 0; row < height + size.y - 1; row++)
                for (int slice = 0; slice < size.z; slice++)
                    copy_ordinals_of_row(gp_median_row(&source, slice, y + row), source.view,
                                         x - size.x / 2, width + size.x - 1,
                                         (char *)scratch +
                                             (row * size.z + slice) * GP_NETWORK_CPU_PITCH);
            at.out = (char *)gp_view_row(out, item, y) + (ptrdiff_t)x * bytes;
            at.ahead =
                gp_median_row(&source, size.z - 1, y + band + size.y - 1) + (ptrdiff_t)x * bytes;
            run_network(network, at, width * bytes, height);
        }
    }
}
