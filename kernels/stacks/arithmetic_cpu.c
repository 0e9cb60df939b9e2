#include "kernels/common/vector.h"
#include "kernels/stacks/arithmetic.h"

/* `count` samples from column x of row y. They run on into further rows where no input repeats. */
typedef struct {
    const gp_call *call;
    int item, y, count;
    int64_t x;
} chunk;

static const float *fill(float *buffer, int count, float value) {
#pragma omp simd
    for (int i = 0; i < count; i++)
        buffer[i] = value;
    return buffer;
}

GP_INLINE float input_sample(const void *row, gp_dtype dtype, bool mask, int64_t x) {
    float value = gp_sample_float(row, dtype, x);
    return mask && value != 0 ? 1 : value;
}

GP_INLINE const float *widen(const void *in, gp_dtype dtype, bool mask, int count, float *buffer) {
#pragma omp simd
    for (int i = 0; i < count; i++)
        buffer[i] = input_sample(in, dtype, mask, i);
    return buffer;
}

/* The samples as floats: where they lie, or in `buffer`. */
static const float *input_floats(const chunk *at, int input, float *buffer) {
    const gp_view *view = &at->call->in[input];
    bool mask = ((const gp_arithmetic_args *)at->call->args)->masks >> input & 1;
    const char *in = gp_view_row(view, at->item, view->height == 1 ? 0 : at->y);
    if (view->width != at->call->out.width)
        return fill(buffer, at->count, input_sample(in, view->dtype, mask, 0));
    in += at->x * (int64_t)gp_dtype_bytes(view->dtype);
    if (view->dtype == GP_F32)
        return (const float *)in;
    if (view->dtype == GP_U16)
        return widen(in, GP_U16, false, at->count, buffer);
    if (view->dtype == GP_U32)
        return widen(in, GP_U32, false, at->count, buffer);
    return mask ? widen(in, GP_U8, true, at->count, buffer)
                : widen(in, GP_U8, false, at->count, buffer);
}

static const float *operand_floats(const chunk *at, gp_instruction now, const float *temporaries,
                                   float *buffer) {
    if (now.source == GP_FROM_INPUT)
        return input_floats(at, now.index, buffer);
    if (now.source == GP_FROM_NUMBER)
        return fill(buffer, at->count, now.number);
    return now.source == GP_FROM_TEMPORARY ? temporaries + now.index * GP_ARITHMETIC_CHUNK : buffer;
}

GP_INLINE void operate_on_all(gp_operation operation, const float *a, const float *b, float *out,
                              int count) {
#pragma omp simd
    for (int i = 0; i < count; i++)
        out[i] = gp_operate(operation, a[i], b[i]);
}

static void operate(gp_operation operation, const float *a, const float *b, float *out, int count) {
    switch (operation) {
#define RUN(NAME, RESULT)                                                                          \
    case GP_DO_##NAME:                                                                             \
        operate_on_all(GP_DO_##NAME, a, b, out, count);                                            \
        break;
        GP_OPERATIONS(RUN)
#undef RUN
    default:
        memmove(out, a, sizeof *out * (size_t)count);
    }
}

static void write_mask(const float *truth, uint8_t *out, int count) {
#pragma omp simd
    for (int i = 0; i < count; i++)
        out[i] = truth[i] != 0 ? 255 : 0;
}

/* The accumulator is wherever its samples already are: a load from floats copies nothing, and the
 * last instruction writes straight to the output. */
static void run_chunk(const chunk *at, float *buffers) {
    const gp_view *view = &at->call->out;
    const gp_instruction *instructions = at->call->constants;
    int length = ((const gp_arithmetic_args *)at->call->args)->length;
    float *own = buffers, *spare = own + GP_ARITHMETIC_CHUNK,
          *temporaries = spare + GP_ARITHMETIC_CHUNK;
    void *row = gp_view_row(view, at->item, at->y);
    float *result = view->dtype == GP_F32 ? (float *)row + at->x : own;
    const float *accumulator = own;
    for (int i = 0; i < length; i++) {
        gp_instruction now = instructions[i];
        if (now.operation == GP_DO_LOAD) {
            accumulator = operand_floats(at, now, temporaries, own);
            continue;
        }
        const float *operand = operand_floats(at, now, temporaries, spare);
        float *target = i + 1 == length ? result : own;
        if (now.operation == GP_DO_STORE)
            target = temporaries + now.index * GP_ARITHMETIC_CHUNK;
        operate(now.operation, now.swapped ? operand : accumulator,
                now.swapped ? accumulator : operand, target, at->count);
        accumulator = target;
    }
    if (view->dtype == GP_U8)
        write_mask(accumulator, (uint8_t *)row + at->x, at->count);
    else if (accumulator != result)
        memmove(result, accumulator, sizeof *result * (size_t)at->count);
}

void GP_ISA(gp_arithmetic_rows)(const gp_call *call, int item, int y0, int y1, void *scratch) {
    int rows_at_once = y1 - y0;
    for (int i = 0; i < call->inputs; i++)
        if (call->in[i].width != call->out.width || call->in[i].height != call->out.height)
            rows_at_once = 1;
    int64_t samples = (int64_t)rows_at_once * call->out.width;
    for (chunk at = {.call = call, .item = item, .y = y0}; at.y < y1; at.y += rows_at_once) {
        for (at.x = 0; at.x < samples; at.x += at.count) {
            at.count = (int)GP_MIN(GP_ARITHMETIC_CHUNK, samples - at.x);
            run_chunk(&at, scratch);
        }
    }
}
