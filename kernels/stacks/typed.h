/* Samples as 32 bits: an integer's value, or a float's pattern. */
#ifndef GP_KERNELS_TYPED_H
#define GP_KERNELS_TYPED_H

#include "kernels/common/sample.h"

GP_INLINE uint32_t gp_word_at(const void *row, gp_dtype dtype, int64_t x) {
    if (dtype == GP_U8)
        return ((const uint8_t *)row)[x];
    if (dtype == GP_U16)
        return ((const uint16_t *)row)[x];
    return dtype == GP_U32 ? ((const uint32_t *)row)[x] : gp_float_bits(((const float *)row)[x]);
}

GP_INLINE void gp_word_put(void *row, gp_dtype dtype, int64_t x, uint32_t word) {
    if (dtype == GP_U8)
        ((uint8_t *)row)[x] = (uint8_t)word;
    else if (dtype == GP_U16)
        ((uint16_t *)row)[x] = (uint16_t)word;
    else if (dtype == GP_U32)
        ((uint32_t *)row)[x] = word;
    else
        ((float *)row)[x] = gp_bits_float(word);
}

GP_INLINE double gp_word_value(uint32_t word, gp_dtype dtype) {
    if (dtype == GP_F32)
        return (double)gp_bits_float(word);
    return dtype == GP_U32 ? (double)word : (double)(int32_t)word;
}

/* The start of a row of any plane in the buffer. */
GP_INLINE char *gp_plane_row(const gp_view *view, int64_t plane, int64_t y) {
    return (char *)gp_view_plane(view, plane) +
           y * view->pitch * (int64_t)gp_dtype_bytes(view->dtype);
}

#ifdef __cplusplus
#include <type_traits>

template <gp_dtype D>
using gp_type_of = std::conditional_t<
    D == GP_U8, uint8_t,
    std::conditional_t<D == GP_U16, uint16_t,
                       std::conditional_t<D == GP_F32, float,
                                          std::conditional_t<D == GP_U32, uint32_t, uint64_t>>>>;
#endif

#endif
