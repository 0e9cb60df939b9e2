#include "engine/formats/pyramid/shrink.h"

#include <string.h>

/* Compilers turn a loop of a fixed length into vector instructions even at -O2. */
enum { RUN = 32 };

static bool is_factor(int64_t factor, int32_t larger, int32_t smaller) {
    return smaller == larger / factor || smaller == GP_CEIL_DIV(larger, factor);
}

gp_ratio gp_ratio_of(int32_t larger, int32_t smaller) {
    const int64_t likely[] = {1, 2, GP_MAX(((int64_t)larger + smaller / 2) / smaller, 1)};
    for (size_t i = 0; i < sizeof likely / sizeof *likely; i++)
        if (is_factor(likely[i], larger, smaller))
            return (gp_ratio){likely[i], 1};
    return (gp_ratio){larger, smaller};
}

#define QUARTER_TO_EVEN(sum) (((sum) + 1 + ((sum) >> 2 & 1)) >> 2)

GP_INLINE uint8_t mean_u8(uint8_t a, uint8_t b, uint8_t c, uint8_t d) {
    uint16_t sum = a + b + c + d;
    return QUARTER_TO_EVEN(sum);
}

GP_INLINE uint16_t mean_u16(uint16_t a, uint16_t b, uint16_t c, uint16_t d) {
    uint32_t sum = a + b + c + d;
    return QUARTER_TO_EVEN(sum);
}

GP_INLINE int16_t mean_i16(int16_t a, int16_t b, int16_t c, int16_t d) {
    int32_t sum = a + b + c + d;
    return (int16_t)QUARTER_TO_EVEN(sum);
}

GP_INLINE uint32_t mean_u32(uint32_t a, uint32_t b, uint32_t c, uint32_t d) {
    uint64_t sum = (uint64_t)a + b + c + d;
    return (uint32_t)QUARTER_TO_EVEN(sum);
}

/* Quarters are added, since a sum could overflow. Processors differ in the NaNs that they make. */
GP_INLINE float mean_f32(float a, float b, float c, float d) {
    float mean = (a * 0.25F + b * 0.25F) + (c * 0.25F + d * 0.25F);
    return mean == mean ? mean : __builtin_nanf("");
}

/* Makes `count` means of two rows that have `width` samples. */
typedef void halver(void *restrict out, const void *restrict upper, const void *restrict lower,
                    int64_t count, int64_t width);

// NOLINTBEGIN(bugprone-macro-parentheses): `type` is one
#define DEFINE_HALVER(name, type, mean)                                                            \
    static void name(void *restrict out, const void *restrict upper, const void *restrict lower,   \
                     int64_t count, int64_t width) {                                               \
        type *to = out;                                                                            \
        const type *a = upper, *b = lower;                                                         \
        int64_t x = 0;                                                                             \
        for (; x + RUN <= GP_MIN(count, width / 2); x += RUN)                                      \
            for (int64_t k = 0, i = x; k < RUN; k++, i++)                                          \
                to[i] = mean(a[2 * i], a[2 * i + 1], b[2 * i], b[2 * i + 1]);                      \
        for (; x < count; x++) {                                                                   \
            int64_t right = GP_MIN(2 * x + 1, width - 1);                                          \
            to[x] = mean(a[2 * x], a[right], b[2 * x], b[right]);                                  \
        }                                                                                          \
    }
// NOLINTEND(bugprone-macro-parentheses)

DEFINE_HALVER(halve_u8, uint8_t, mean_u8)
DEFINE_HALVER(halve_u16, uint16_t, mean_u16)
DEFINE_HALVER(halve_i16, int16_t, mean_i16)
DEFINE_HALVER(halve_u32, uint32_t, mean_u32)
DEFINE_HALVER(halve_f32, float, mean_f32)

static char *row_of(const gp_patch *patch, int64_t y) {
    return (char *)patch->data + (size_t)(y - patch->y) * patch->pitch_bytes;
}

void gp_shrink_by_means(const gp_patch *to, const gp_patch *from, gp_dtype dtype) {
    static halver *const halvers[] = {[GP_U8] = halve_u8,
                                      [GP_U16] = halve_u16,
                                      [GP_I16] = halve_i16,
                                      [GP_U32] = halve_u32,
                                      [GP_F32] = halve_f32};
    int64_t skipped = 2 * (int64_t)to->x - from->x, last_row = from->y + from->height - 1;
    size_t skipped_bytes = (size_t)skipped * gp_dtype_bytes(dtype);
    for (int64_t y = to->y; y < to->y + to->height; y++)
        halvers[dtype](row_of(to, y), row_of(from, 2 * y) + skipped_bytes,
                       row_of(from, GP_MIN(2 * y + 1, last_row)) + skipped_bytes, to->width,
                       from->width - skipped);
}

GP_INLINE void pick(const gp_patch *to, const gp_patch *from, gp_ratio down, gp_ratio across,
                    size_t bytes) {
    int64_t left = to->x, right = left + to->width, origin = from->x;
    for (int64_t y = to->y; y < to->y + to->height; y++) {
        char *out = row_of(to, y);
        const char *in = row_of(from, y * down.from / down.to);
        for (int64_t x = left; x < right; x++, out += bytes) {
            int64_t source = across.to == 1 ? x * across.from : x * across.from / across.to;
            memcpy(out, in + (size_t)(source - origin) * bytes, bytes);
        }
    }
}

void gp_shrink_by_picking(const gp_patch *to, const gp_patch *from, gp_ratio down, gp_ratio across,
                          gp_dtype dtype) {
    size_t bytes = gp_dtype_bytes(dtype);
    if (bytes == 1)
        pick(to, from, down, across, 1);
    else if (bytes == 2)
        pick(to, from, down, across, 2);
    else
        pick(to, from, down, across, 4);
}
