/* Any text gives either an error with a column, or an instructions that stays within its inputs and
 * reads only temporaries that it has written. */
#include "nodes/expression.h"

#include <stdlib.h>

static bool is_sound(const gp_expression *expression) {
    uint32_t written = 0;
    for (int i = 0; i < expression->length; i++) {
        gp_instruction now = expression->instructions[i];
        if (now.operation == GP_DO_STORE && now.index >= expression->temporaries)
            return false;
        if (now.operation == GP_DO_STORE)
            written |= 1U << now.index;
        if (now.source == GP_FROM_TEMPORARY && !(written >> now.index & 1))
            return false;
        if (now.source == GP_FROM_INPUT && now.index >= expression->images.count)
            return false;
    }
    return expression->length > 0 && expression->instructions[0].operation == GP_DO_LOAD &&
           expression->temporaries <= GP_ARITHMETIC_MAX_TEMPORARIES &&
           expression->images.count > 0 && expression->images.count <= GP_MAX_INPUTS;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    char *text = strndup((const char *)data, size);
    if (!text)
        return 0;
    gp_region region = {0};
    gp_expression expression;
    gp_error error;
    if (gp_expression_parse(text, &region, &expression, &error)
            ? !is_sound(&expression)
            : error.status == GP_INVALID && strstr(error.text, "column ") != error.text)
        abort();
    gp_region_free(&region);
    free(text);
    return 0;
}
