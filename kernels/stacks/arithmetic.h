/* Runs a list of instructions on every sample, in float32. There is one accumulator: an instruction
 * combines it with an operand, which is a number, an input or a temporary that was stored earlier.
 * Both back ends decode an instruction once for many samples. The instructions are the step's
 * constants. An input of height or width 1 is repeated, and a uint8 output is a mask. */
#ifndef GP_KERNELS_ARITHMETIC_H
#define GP_KERNELS_ARITHMETIC_H

#include "kernels/common/elementary.h"
#include "kernels/common/op.h"
#include "kernels/stacks/extremes.h"

/* where(c, a, b) is two operations. THEN gives a if c is true, and otherwise this special NaN; ELSE
 * replaces that NaN by b. */
#define GP_NOT_CHOSEN 0x7FC0E15EU

/* X(name, the result from a and b). Those that ignore b take no operand. */
#define GP_OPERATIONS(X)                                                                           \
    X(NEGATE, -a)                                                                                  \
    X(NOT, a == 0 ? 1.0F : 0.0F)                                                                   \
    X(ABS, fabsf(a))                                                                               \
    X(SQUARE, (a * a))                                                                             \
    X(SQRT, sqrtf(a))                                                                              \
    X(LOG, gp_logf(a))                                                                             \
    X(EXP, gp_expf(a))                                                                             \
    X(FLOOR, floorf(a))                                                                            \
    X(ADD, a + b)                                                                                  \
    X(SUBTRACT, a - b)                                                                             \
    X(MULTIPLY, (a * b))                                                                           \
    X(DIVIDE, a / b)                                                                               \
    X(POW, gp_powf(a, b))                                                                          \
    X(MIN, gp_smaller(a, b))                                                                       \
    X(MAX, gp_larger(a, b))                                                                        \
    X(AT_LEAST, ((a >= b) | (a != a)) ? a : b)                                                     \
    X(AT_MOST, ((a <= b) | (a != a)) ? a : b)                                                      \
    X(LESS, a < b ? 1.0F : 0.0F)                                                                   \
    X(LESS_EQUAL, a <= b ? 1.0F : 0.0F)                                                            \
    X(GREATER, a > b ? 1.0F : 0.0F)                                                                \
    X(GREATER_EQUAL, a >= b ? 1.0F : 0.0F)                                                         \
    X(EQUAL, a == b ? 1.0F : 0.0F)                                                                 \
    X(UNEQUAL, a != b ? 1.0F : 0.0F)                                                               \
    X(AND, ((a != 0) & (b != 0)) ? 1.0F : 0.0F)                                                    \
    X(OR, ((a != 0) | (b != 0)) ? 1.0F : 0.0F)                                                     \
    X(THEN, gp_value_if(a != 0, b))                                                                \
    X(ELSE, gp_float_bits(a) == GP_NOT_CHOSEN ? b : a)

typedef enum {
    GP_DO_LOAD,  /* the operand replaces the accumulator */
    GP_DO_STORE, /* the accumulator goes into temporary `index` */
#define GP_OPERATION_NAME(NAME, RESULT) GP_DO_##NAME,
    GP_OPERATIONS(GP_OPERATION_NAME)
} gp_operation;

typedef enum {
    GP_FROM_NOTHING,
    GP_FROM_NUMBER,
    GP_FROM_INPUT,
    GP_FROM_TEMPORARY
} gp_operand_source;

typedef struct __attribute__((aligned(8))) {
    uint8_t operation; /* gp_operation */
    uint8_t source;    /* gp_operand_source */
    uint8_t index;     /* of the input or the temporary */
    uint8_t swapped;   /* the operand is a and the accumulator b */
    float number;
} gp_instruction;

typedef struct {
    int32_t length, temporaries;
    uint32_t masks; /* a bit for each input that counts as 0 or 1 */
} gp_arithmetic_args;

typedef struct {
    gp_view in[GP_MAX_INPUTS], out;
    gp_arithmetic_args args;
    const gp_instruction *instructions;
} gp_arithmetic_kernel_args;

enum {
    GP_ARITHMETIC_THREADS = 128,
    GP_ARITHMETIC_SAMPLES = 16,        /* for each thread */
    GP_ARITHMETIC_MAX_TEMPORARIES = 24 /* what one warp can keep in 48 KiB */
};

GP_INLINE float gp_value_if(bool chosen, float value) {
    uint32_t bits = gp_float_bits(value);
    bits = bits == GP_NOT_CHOSEN ? bits + 1 : bits;
    return gp_bits_float(chosen ? bits : GP_NOT_CHOSEN);
}

GP_INLINE float gp_operate(gp_operation operation, float a, float b) {
    switch (operation) {
#define GP_OPERATION_CASE(NAME, RESULT)                                                            \
    case GP_DO_##NAME:                                                                             \
        return RESULT;
        GP_OPERATIONS(GP_OPERATION_CASE)
    default:
        return b;
    }
}

/* The CPU works on so many samples at a time, which keeps its buffers in the first-level cache. */
enum { GP_ARITHMETIC_CHUNK = 256 };

GP_ISA_DECLARE(gp_rows_fn, gp_arithmetic_rows);
extern const gp_op gp_op_arithmetic;

#endif
