#include "kernels/common/device.cuh"
#include "kernels/stacks/arithmetic.h"

/* A thread has several groups of neighbouring samples, a block's width apart, so that each load
 * and store of a warp is contiguous. No group straddles two rows. */
constexpr int GROUP = 4, GROUPS = GP_ARITHMETIC_SAMPLES / GROUP;

struct samples {
    gp_pack<float, GROUP> group[GROUPS];
};

#define EACH_GROUP _Pragma("unroll") for (int g = 0; g < GROUPS; g++)
#define EACH_SAMPLE EACH_GROUP _Pragma("unroll") for (int i = 0; i < GROUP; i++)

GP_DEVICE unsigned group_index(int g) {
    return (blockIdx.x * GROUPS + g) * blockDim.x + threadIdx.x;
}

GP_DEVICE unsigned plane_groups(const gp_view &view) {
    return (unsigned)(view.pitch / GROUP) * view.height;
}

template <class T>
GP_DEVICE void read_input(const gp_view &in, const gp_view &out, samples &values) {
    const T *plane = (const T *)gp_view_row(&in, blockIdx.y, 0);
    unsigned at[GROUPS], row_groups = out.pitch / GROUP;
    EACH_GROUP at[g] = min(group_index(g), plane_groups(out) - 1);
    if (in.width != out.width) {
        EACH_SAMPLE values.group[g].at[i] =
            (float)plane[in.height == 1 ? 0 : (int64_t)(at[g] / row_groups) * in.pitch];
        return;
    }
    if (in.height != out.height)
        EACH_GROUP at[g] %= row_groups;
    gp_pack<T, GROUP> packs[GROUPS];
    EACH_GROUP packs[g] = gp_load_pack<GROUP>(plane + (int64_t)at[g] * GROUP);
    EACH_SAMPLE values.group[g].at[i] = (float)packs[g].at[i];
}

GP_DEVICE gp_pack<float, GROUP> &temporary_group(int temporary, int g) {
    return gp_shared<gp_pack<float, GROUP>>()[(temporary * GROUPS + g) * blockDim.x + threadIdx.x];
}

GP_DEVICE void fetch(const gp_arithmetic_kernel_args &a, gp_instruction now, samples &values) {
    if (now.source == GP_FROM_NUMBER) {
        EACH_SAMPLE values.group[g].at[i] = now.number;
    } else if (now.source == GP_FROM_TEMPORARY) {
        EACH_GROUP values.group[g] = temporary_group(now.index, g);
    } else if (now.source == GP_FROM_INPUT) {
        const gp_view &in = a.in[now.index];
        if (in.dtype == GP_U16)
            read_input<uint16_t>(in, a.out, values);
        else if (in.dtype == GP_F32)
            read_input<float>(in, a.out, values);
        else if (in.dtype == GP_U8)
            read_input<uint8_t>(in, a.out, values);
        else
            read_input<uint32_t>(in, a.out, values);
        if (a.args.masks >> now.index & 1)
            EACH_SAMPLE values.group[g].at[i] = fminf(values.group[g].at[i], 1);
    }
}

GP_DEVICE void execute(gp_instruction now, samples &accumulator, samples &operand) {
    if (now.swapped) {
        samples kept = accumulator;
        accumulator = operand;
        operand = kept;
    }
    switch (now.operation) {
#define RUN(NAME, RESULT)                                                                          \
    case GP_DO_##NAME:                                                                             \
        EACH_SAMPLE accumulator.group[g].at[i] =                                                   \
            gp_operate(GP_DO_##NAME, accumulator.group[g].at[i], operand.group[g].at[i]);          \
        break;
        RUN(LOAD, b)
        GP_OPERATIONS(RUN)
    default:
        EACH_GROUP temporary_group(now.index, g) = accumulator.group[g];
    }
}

GP_DEVICE void write_output(const gp_view &out, const samples &values) {
    void *plane = gp_view_row(&out, blockIdx.y, 0);
    EACH_GROUP {
        if (group_index(g) >= plane_groups(out))
            return;
        int64_t first = (int64_t)group_index(g) * GROUP;
        if (out.dtype == GP_F32) {
            gp_store_pack((float *)plane + first, values.group[g]);
            continue;
        }
        gp_pack<uint8_t, GROUP> mask;
#pragma unroll
        for (int i = 0; i < GROUP; i++)
            mask.at[i] = values.group[g].at[i] != 0 ? 255 : 0;
        gp_store_pack((uint8_t *)plane + first, mask);
    }
}

GP_KERNEL(arithmetic_planes, gp_arithmetic_kernel_args, GP_ARITHMETIC_THREADS, 6) {
    if (a.out.map[blockIdx.y] < 0)
        return;
    samples accumulator = {}, operand = {};
    for (int i = 0; i < a.args.length; i++) {
        gp_instruction now = a.instructions[i];
        fetch(a, now, operand);
        execute(now, accumulator, operand);
    }
    write_output(a.out, accumulator);
}
