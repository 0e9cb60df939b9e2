#include "kernels/common/device.cuh"
#include "kernels/measure/levels/confine.h"

using confine_words = gp_pack<uint32_t, GP_CONFINE_SAMPLES>;

template <class To, class From>
GP_DEVICE gp_pack<To, GP_CONFINE_SAMPLES> cast_pack(const gp_pack<From, GP_CONFINE_SAMPLES> &from) {
    gp_pack<To, GP_CONFINE_SAMPLES> to;
#pragma unroll
    for (int i = 0; i < GP_CONFINE_SAMPLES; i++)
        to.at[i] = (To)from.at[i];
    return to;
}

GP_DEVICE confine_words load_words(const gp_view &view, int item, int64_t first) {
    const void *plane = gp_view_row(&view, item, 0);
    if (view.dtype == GP_U8)
        return cast_pack<uint32_t>(
            gp_load_pack<GP_CONFINE_SAMPLES>((const uint8_t *)plane + first));
    if (view.dtype == GP_U16)
        return cast_pack<uint32_t>(
            gp_load_pack<GP_CONFINE_SAMPLES>((const uint16_t *)plane + first));
    return gp_load_pack<GP_CONFINE_SAMPLES>((const uint32_t *)plane + first);
}

GP_KERNEL(confine_planes, gp_confine_kernel_args, GP_CONFINE_THREADS) {
    int item = blockIdx.y;
    int64_t first = ((int64_t)blockIdx.x * GP_CONFINE_THREADS + threadIdx.x) * GP_CONFINE_SAMPLES;
    if (a.out.map[item] < 0 || first >= (int64_t)a.out.pitch * a.out.height)
        return;
    confine_words mask = load_words(a.mask, item, first), words = {};
    if (a.has_samples)
        words = load_words(a.in, item, first);
#pragma unroll
    for (int i = 0; i < GP_CONFINE_SAMPLES; i++) {
        uint32_t inside =
            a.has_samples ? gp_confined_word(words.at[i], a.in.dtype, a.out.dtype) : a.args.inside;
        words.at[i] = gp_word_is_zero(mask.at[i], a.mask.dtype) ? a.args.outside : inside;
    }
    void *out = gp_view_row(&a.out, item, 0);
    if (a.out.dtype == GP_U8)
        gp_store_pack((uint8_t *)out + first, cast_pack<uint8_t>(words));
    else if (a.out.dtype == GP_U16)
        gp_store_pack((uint16_t *)out + first, cast_pack<uint16_t>(words));
    else
        gp_store_pack((uint32_t *)out + first, words);
}
