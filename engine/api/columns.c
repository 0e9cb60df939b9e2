#include "engine/api/columns.h"

#include "engine/base/words.h"
#include "engine/formats/csv/read.h"
#include "engine/table/cell.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* --- In. */

static bool read_rows(gp_source *source, gp_sink *sink, gp_pool *pool, gp_error *error) {
    (void)pool;
    const gp_given_table *table = (gp_given_table *)source;
    gp_cell *row = calloc((size_t)table->schema.count, sizeof *row);
    bool ok = row || gp_fail_memory(error);
    for (int64_t r = 0; ok && r < table->columns->rows; r++) {
        for (int c = 0; c < table->schema.count; c++) {
            const gpipe_column *column = &table->columns[c];
            if (column->texts)
                row[c].text = column->texts[r] ? column->texts[r] : "";
            else
                row[c].number = column->numbers[r];
        }
        ok = gp_keep_going(error) && sink->append(sink, &(gp_rows){&table->schema, row, 1}, error);
    }
    free(row);
    return ok;
}

static void leave_open(gp_source *source) {
    (void)source;
}

static bool check_column(const gp_given_table *table, const gpipe_column *column, gp_error *error) {
    if (!column->name || !*column->name)
        return gp_fail(error, GP_INVALID, "a column has no name");
    gp_phrase name = gp_shown(column->name);
    if (column->rows < 0 || (column->rows && !column->numbers == !column->texts))
        return gp_fail(error, GP_INVALID, "the column '%s' must have either numbers or texts",
                       name.text);
    if (table->schema.count == GP_CSV_MOST_COLUMNS)
        return gp_fail(error, GP_INVALID, "a table has at most %d columns", GP_CSV_MOST_COLUMNS);
    for (int c = 0; c < table->schema.count; c++)
        if (strcmp(table->columns[c].name, column->name) == 0)
            return gp_fail(error, GP_INVALID, "two columns are named '%s'; rename one", name.text);
    return !table->schema.count || table->columns->rows == column->rows ||
           gp_fail(error, GP_INVALID,
                   "the column '%s' has %" PRId64 " rows and '%s' has %" PRId64
                   "; give all the same number",
                   name.text, column->rows, gp_shown(table->columns->name).text,
                   table->columns->rows);
}

bool gp_given_table_add(gp_given_table *table, gpipe_column column, gp_region *region,
                        gp_error *error) {
    if (!check_column(table, &column, error))
        return false;
    size_t count = (size_t)table->schema.count;
    gp_column *schema =
        gp_region_grow(region, (void *)table->schema.columns, count, sizeof *schema);
    gpipe_column *columns = gp_region_grow(region, table->columns, count, sizeof *columns);
    column.name = gp_region_text(region, column.name, strlen(column.name));
    if (!schema || !columns || !column.name)
        return gp_fail_memory(error);
    schema[count] = (gp_column){column.name, column.texts ? GP_COLUMN_TEXT : GP_COLUMN_NUMBER};
    columns[count] = column;
    table->columns = columns;
    table->schema = (gp_schema){schema, table->schema.count + 1};
    table->file.source = (gp_source){.image = {.kind = GP_KIND_TABLE, .schema = &table->schema},
                                     .read_rows = read_rows,
                                     .close = leave_open};
    return true;
}

/* --- Out. */

/* A text that repeats the one above it shares its memory. */
static bool keep_text(gp_column_sink *sink, gp_cell *cell, const gp_cell *above) {
    cell->text = above && strcmp(above->text, cell->text) == 0
                     ? above->text
                     : gp_region_text(&sink->region, cell->text, strlen(cell->text));
    return cell->text;
}

static bool append(gp_sink *base, const gp_rows *rows, gp_error *error) {
    gp_column_sink *sink = (gp_column_sink *)base;
    size_t bytes = (size_t)rows->count * sizeof(gp_cell);
    for (int c = 0; c < sink->column_count; c++) {
        gp_whole_column *column = &sink->columns[c];
        gp_cell *cells = (gp_cell *)(void *)gp_text_reserve(&column->cells, bytes);
        if (!cells)
            return gp_fail_memory(error);
        for (int64_t r = 0; r < rows->count; r++) {
            cells[r] = rows->cells[r * sink->column_count + c];
            if (column->is_text &&
                !keep_text(sink, &cells[r], sink->rows + r ? &cells[r - 1] : NULL))
                return gp_fail_memory(error);
            if (!column->is_text && isnan(cells[r].number))
                cells[r].number = NAN;
        }
        column->cells.length += bytes;
    }
    sink->rows += rows->count;
    return true;
}

/* A number would lose the zeros of "007" and the last digits of a barcode, and "1E3" is well E3 of
 * plate 1. */
static bool is_only_a_number(const char *text) {
    const char *digits = text + (*text == '-' || *text == '+');
    size_t whole = strspn(digits, "0123456789"), mantissa = strspn(digits, "0123456789.");
    bool is_code = whole == mantissa && digits[whole] == 'E' && gp_char_is_digit(digits[whole + 1]);
    return gp_text_number(text, &(double){0}) && whole <= 15 &&
           mantissa - strspn(digits, "0.") <= 18 && !is_code && !(whole > 1 && *digits == '0');
}

static void read_numbers(gp_whole_column *column, int64_t rows) {
    gp_cell *cells = (gp_cell *)(void *)column->cells.data;
    bool has_any = false;
    for (int64_t r = 0; r < rows; r++) {
        if (!is_only_a_number(cells[r].text))
            return;
        has_any |= *cells[r].text != '\0';
    }
    for (int64_t r = 0; has_any && r < rows; r++) {
        double number;
        gp_text_number(cells[r].text, &number);
        cells[r].number = number;
    }
    column->is_text = !has_any;
}

static bool finish(gp_sink *base, gp_error *error) {
    (void)error;
    gp_column_sink *sink = (gp_column_sink *)base;
    for (gp_whole_column *c = sink->columns; c < sink->columns + sink->column_count; c++)
        if (c->is_text && !c->is_wildcard)
            read_numbers(c, sink->rows);
    return true;
}

static void keep_columns(gp_sink *sink) {
    (void)sink;
}

bool gp_column_sink_open(gp_column_sink *sink, const gp_schema *schema, gp_error *error) {
    *sink = (gp_column_sink){{.append = append, .finish = finish, .close = keep_columns}};
    sink->columns = GP_NEW(&sink->region, gp_whole_column, schema->count);
    for (const gp_column *c = schema->columns; sink->columns && c < schema->columns + schema->count;
         c++) {
        gp_whole_column *own = &sink->columns[sink->column_count++];
        *own = (gp_whole_column){gp_region_text(&sink->region, c->name, strlen(c->name)),
                                 c->type == GP_COLUMN_TEXT, c->wildcard > 0};
        if (!own->name || !gp_text_reserve(&own->cells, 0))
            return gp_fail_memory(error);
    }
    return sink->columns || gp_fail_memory(error);
}

void gp_column_sink_free(gp_column_sink *sink) {
    for (int c = 0; c < sink->column_count; c++)
        gp_text_free(&sink->columns[c].cells);
    gp_region_free(&sink->region);
}
