/* Terms, and the order in which to compute them with one accumulator. Taking the costlier
 * side first (Sethi and Ullman) makes the temporaries grow with the logarithm of the length. */
#include "nodes/expression.h"

static gp_term *new_term(gp_region *region, gp_term term) {
    return gp_region_copy(region, &term, sizeof term);
}

gp_term *gp_term_number(gp_region *region, float number) {
    return new_term(region, (gp_term){.place = {.source = GP_FROM_NUMBER, .number = number}});
}

gp_term *gp_term_input(gp_region *region, int input) {
    return new_term(region, (gp_term){.place = {.source = GP_FROM_INPUT, .index = (uint8_t)input}});
}

static bool is_number(const gp_term *term) {
    return term->place.source == GP_FROM_NUMBER;
}

static bool is_at_hand(const gp_term *term) {
    return term->place.source != GP_FROM_NOTHING;
}

gp_term *gp_term_apply(gp_region *region, gp_operation operation, gp_term *a, gp_term *b) {
    if (b && operation == GP_DO_POW && is_number(b) && b->place.number == 2)
        return gp_term_apply(region, GP_DO_SQUARE, a, NULL);
    if (is_number(a) && (!b || is_number(b)))
        return gp_term_number(region,
                              gp_operate(operation, a->place.number, b ? b->place.number : 0));
    int temporaries = b ? GP_MAX(a->temporaries, b->temporaries) : a->temporaries;
    if (b && !is_at_hand(a) && !is_at_hand(b) && a->temporaries == b->temporaries)
        temporaries++;
    a->users++;
    if (b)
        b->users++;
    return new_term(region,
                    (gp_term){.operation = operation, .a = a, .b = b, .temporaries = temporaries});
}

typedef struct {
    gp_region *region;
    gp_instruction *instructions;
    int length, temporaries;
    uint32_t busy_temporaries;
    bool out_of_memory;
} compiler;

static void add(compiler *c, gp_operation operation, gp_instruction instruction) {
    gp_instruction *grown =
        gp_region_grow(c->region, c->instructions, (size_t)c->length, sizeof *grown);
    c->out_of_memory |= !grown;
    if (!grown)
        return;
    instruction.operation = (uint8_t)operation;
    c->instructions = grown;
    c->instructions[c->length++] = instruction;
}

/* If no temporary is free, this takes the one past the limit, which gp_term_compile then reports.
 */
static void store(compiler *c, gp_term *term) {
    int temporary = 0;
    while (temporary < GP_ARITHMETIC_MAX_TEMPORARIES && c->busy_temporaries >> temporary & 1)
        temporary++;
    c->busy_temporaries |= 1U << temporary;
    c->temporaries = GP_MAX(c->temporaries, temporary + 1);
    add(c, GP_DO_STORE, (gp_instruction){.index = (uint8_t)temporary});
    term->place = (gp_instruction){.source = GP_FROM_TEMPORARY, .index = (uint8_t)temporary};
}

static void use(compiler *c, gp_operation operation, gp_term *term, bool swapped) {
    gp_instruction instruction = term->place;
    instruction.swapped = swapped;
    add(c, operation, instruction);
    if (--term->users == 0 && term->place.source == GP_FROM_TEMPORARY)
        c->busy_temporaries &= ~(1U << term->place.index);
}

static void compute(compiler *c, gp_term *term);

static void load(compiler *c, gp_term *term) {
    if (is_at_hand(term)) {
        use(c, GP_DO_LOAD, term, false);
        return;
    }
    compute(c, term);
    if (--term->users > 0)
        store(c, term);
}

static void compute(compiler *c, gp_term *term) {
    gp_term *a = term->a, *b = term->b;
    if (!b) {
        load(c, a);
        add(c, term->operation, (gp_instruction){0});
        return;
    }
    bool swapped = !is_at_hand(b) && (is_at_hand(a) || a->temporaries > b->temporaries);
    gp_term *operand = swapped ? a : b;
    if (!is_at_hand(operand)) {
        compute(c, operand);
        store(c, operand);
    }
    load(c, swapped ? b : a);
    bool commutes = term->operation == GP_DO_ADD || term->operation == GP_DO_MULTIPLY;
    use(c, term->operation, operand, swapped && !commutes);
}

bool gp_term_compile(gp_term *term, gp_region *region, gp_expression *expression, gp_error *error) {
    compiler c = {.region = region};
    term->users++;
    load(&c, term);
    if (c.out_of_memory)
        return gp_fail_memory(error);
    if (c.temporaries > GP_ARITHMETIC_MAX_TEMPORARIES)
        return gp_fail(error, GP_INVALID,
                       "column 1: the expression has more than %d results pending at once; divide "
                       "it among several `math` nodes",
                       GP_ARITHMETIC_MAX_TEMPORARIES);
    expression->instructions = c.instructions;
    expression->length = c.length;
    expression->temporaries = c.temporaries;
    return true;
}
