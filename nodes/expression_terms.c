/* Terms, and the order in which a machine with one accumulator computes them. Taking the costlier
 * side first (Sethi and Ullman) makes the slots grow with the logarithm of the length. */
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
    int slots = b ? GP_MAX(a->slots, b->slots) : a->slots;
    if (b && !is_at_hand(a) && !is_at_hand(b) && a->slots == b->slots)
        slots++;
    a->users++;
    if (b)
        b->users++;
    return new_term(region, (gp_term){.operation = operation, .a = a, .b = b, .slots = slots});
}

typedef struct {
    gp_region *region;
    gp_instruction *program;
    int length, slots;
    uint32_t busy_slots;
    bool out_of_memory;
} compiler;

static void add(compiler *c, gp_operation operation, gp_instruction instruction) {
    gp_instruction *grown = gp_region_grow(c->region, c->program, (size_t)c->length, sizeof *grown);
    c->out_of_memory |= !grown;
    if (!grown)
        return;
    instruction.operation = (uint8_t)operation;
    c->program = grown;
    c->program[c->length++] = instruction;
}

/* One slot too many stands for all further ones, and fails the compilation at its end. */
static void store(compiler *c, gp_term *term) {
    int slot = 0;
    while (slot < GP_ARITHMETIC_MAX_SLOTS && c->busy_slots >> slot & 1)
        slot++;
    c->busy_slots |= 1U << slot;
    c->slots = GP_MAX(c->slots, slot + 1);
    add(c, GP_DO_STORE, (gp_instruction){.index = (uint8_t)slot});
    term->place = (gp_instruction){.source = GP_FROM_SLOT, .index = (uint8_t)slot};
}

static void use(compiler *c, gp_operation operation, gp_term *term, bool swapped) {
    gp_instruction instruction = term->place;
    instruction.swapped = swapped;
    add(c, operation, instruction);
    if (--term->users == 0 && term->place.source == GP_FROM_SLOT)
        c->busy_slots &= ~(1U << term->place.index);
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
    bool swapped = !is_at_hand(b) && (is_at_hand(a) || a->slots > b->slots);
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
    if (c.slots > GP_ARITHMETIC_MAX_SLOTS)
        return gp_fail(error, GP_INVALID,
                       "column 1: the expression has more than %d results pending at once; divide "
                       "it among several `math` nodes",
                       GP_ARITHMETIC_MAX_SLOTS);
    expression->program = c.program;
    expression->length = c.length;
    expression->slots = c.slots;
    return true;
}
