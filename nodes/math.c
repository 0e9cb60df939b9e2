#include "nodes/common.h"
#include "nodes/expression.h"

typedef struct {
    gp_expression expr;
} math_params;

static const gp_param params[] = {
    {.name = "expr",
     .kind = GP_PARAM_EXPR,
     .offset = offsetof(math_params, expr),
     .parse = gp_expression_parse,
     .help = "The expression, in which the id of a node stands for its image."},
    {0},
};

static const gp_value *math_lower(gp_builder *builder, const void *raw) {
    const gp_expression *expr = &((const math_params *)raw)->expr;
    gp_image joint;
    if (!gp_broadcast(builder, expr->images.at, expr->images.count, 0, &joint))
        return NULL;
    gp_arithmetic_args args = {.length = expr->length, .temporaries = expr->temporaries};
    gp_step_spec step = {
        .op = &gp_op_arithmetic,
        .out = expr->is_mask ? gp_mask_like(&joint) : gp_image_like(&joint, GP_F32),
        .inputs = expr->images.count,
        .args = &args,
        .args_bytes = sizeof args,
        .constants = expr->instructions,
        .constant_bytes = sizeof *expr->instructions * (size_t)expr->length,
        .local = true,
        .tiling = GP_POINTWISE,
    };
    for (int i = 0; i < step.inputs; i++) {
        const gp_value *in = gp_input(builder, expr->images.at[i]);
        args.masks |= (uint32_t)(in->image.kind == GP_KIND_MASK) << i;
        step.in[i].value = in->image.dtype == GP_U32 ? gp_lower_convert(builder, in, GP_F32) : in;
    }
    const gp_image *first = &gp_input(builder, expr->images.at[0])->image;
    step.in_place = first->dtype == step.out.dtype &&
                    memcmp(first->shape.size, joint.shape.size, sizeof joint.shape.size) == 0;
    return gp_emit(builder, &step);
}

#define TEXT(number) #number
#define TEXT_OF(macro) TEXT(macro)
#define LENGTH TEXT_OF(GP_EXPRESSION_MAX_LENGTH)
#define NESTING TEXT_OF(GP_EXPRESSION_MAX_NESTING)
_Static_assert(GP_MAX_INPUTS == 16, "the rules state how many images an expression can read");

const gp_node_type gp_node_math = {
    .name = "math",
    .group = GP_GROUP_STACKS,
    .summary = "Arithmetic on images, sample by sample.",
    .rules =
        "Works in `float32`, as one step however long the expression. It may use node ids, "
        "numbers, `+ - * / **`, `< <= > >= == !=` (which chain, as in `10 < a < 20`) and "
        "`and or not`, all with Python's precedence, and the functions `abs`, `sqrt`, `log`, "
        "`exp`, `floor`, `pow(a, b)`, `min(a, b, ...)`, `max(a, b, ...)`, `clip(a, low, high)` "
        "and `where(condition, a, b)`. `min` and `max` skip NaN. An axis of size 1 is "
        "broadcast. A mask or a comparison counts as 0 or 1, and anything but 0 is true. If "
        "the outermost operation is a comparison or logical, the result is a mask. An "
        "expression can have " LENGTH " characters, nest " NESTING " deep and read 16 images.",
    .example = "{op: math, expr: \"(raw - 100) * mask\"}",
    .params = params,
    .params_size = sizeof(math_params),
    .lower = math_lower,
};
