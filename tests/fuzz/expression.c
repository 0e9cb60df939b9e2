/* Any text gives either an error with a column, or a sound expression. Over images, its
 * instructions stay within its inputs and read only temporaries that they have written. Over
 * columns, it goes through `derive` and `summarize`, which give a cell for each row or a message.
 */
#include "nodes/expression.h"
#include "engine/table/cell.h"
#include "engine/table/evaluate.h"

#include <stdlib.h>

enum { ROWS = 5 };

static void require(bool condition) {
    if (!condition)
        abort();
}

static bool is_located(const gp_error *error) {
    return error->status != GP_INVALID || strstr(error->text, "column ") == error->text;
}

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

/* `a` has numbers, `b` their spellings, and `k` words. */
static const gp_table *sample_table(gp_table_store *store, gp_error *error) {
    static const int32_t rows = ROWS;
    static const gp_column columns[] = {
        {"k", GP_COLUMN_TEXT}, {"a", GP_COLUMN_NUMBER}, {"b", GP_COLUMN_TEXT}};
    static const gp_cell cells[][ROWS] = {
        {{.text = "A01"}, {.text = "x"}, {.text = "A1"}, {.text = ""}, {.text = "A1"}},
        {{1.5}, {0}, {-3}, {.bits = GP_EMPTY_NUMBER_BITS}, {1e308}},
        {{.text = "007"}, {.text = "Inf"}, {.text = ""}, {.text = "-1e3"}, {.text = "0"}}};
    gp_table *table = gp_table_new(store, NULL, 3, error);
    require(table != NULL);
    table->chunks = (gp_chunks){&rows, 1};
    for (int c = 0; c < 3; c++)
        gp_table_add(table, columns[c],
                     gp_column_of_cells(store, columns[c].type, table->chunks, cells[c], error));
    return table;
}

static void check_result(const gp_formula_setting *setting, const gp_formula *formula, int rows) {
    gp_error *error = setting->call->error;
    const gp_column_data *column = gp_formula_evaluate(setting, formula);
    require(column ? gp_chunks_rows(column->chunks) == rows : error->status == GP_INVALID);
    gp_region scratch = {0};
    const gp_cell *cells = column ? gp_column_read(column, 0, &scratch, error) : NULL;
    for (int i = 0; cells && i < rows; i++)
        require(gp_cell_compare(column->type, cells[i], cells[i]) == 0);
    gp_region_free(&scratch);
}

static void evaluate(const gp_formula *formula) {
    gp_allowance allowance = {1 << 30};
    gp_table_store store;
    gp_store_open(&store, &allowance);
    gp_error error;
    const gp_table *table = sample_table(&store, &error);
    gp_table_call call = {.ports = &(gp_port){.id = "rows"}, .store = &store, .error = &error};
    gp_row_groups *groups = gp_row_groups_new(&store, table, (gp_keys){(int[]){0}, 1}, &error);
    gp_table *summary = gp_table_new(&store, NULL, 0, &error);
    require(summary && groups && gp_row_groups_fill(groups, &error) && groups->count == 3);
    summary->chunks = (gp_chunks){&groups->count, 1};
    gp_formula_setting setting = {&call, "columns", table, groups};
    check_result(&setting, formula, ROWS);
    setting.summary = summary;
    setting.order = (const int32_t[]){0, 1, 2};
    check_result(&setting, formula, groups->count);
    gp_store_close(&store);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    char *text = strndup((const char *)data, size);
    if (!text)
        return 0;
    gp_region region = {0};
    gp_expression expression;
    gp_formula formula;
    gp_error error;
    require(gp_expression_parse(text, &region, &expression, &error) ? is_sound(&expression)
                                                                    : is_located(&error));
    if (gp_formula_parse(text, GP_OVER_COLUMNS, &region, &formula, &error))
        evaluate(&formula);
    else
        require(is_located(&error));
    gp_region_free(&region);
    free(text);
    return 0;
}
