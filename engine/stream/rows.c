#include "engine/stream/rows.h"

/* Enough for a sink to keep sixteen threads busy. */
enum { MOST_CELLS = 1 << 18 };

bool gp_raw_rows_convert(gp_raw_rows *raw, gp_text *buffer, gp_rows *rows, gp_error *error) {
    const gp_table_spec *table = raw->spec->table;
    int columns = table->schema.count;
    int64_t room = GP_MIN(raw->count, GP_MAX(MOST_CELLS / columns, 1));
    gp_cell *cells = (gp_cell *)gp_text_reserve(buffer, (size_t)(room * columns) * sizeof *cells);
    if (!cells)
        return gp_fail_memory(error);
    *rows = (gp_rows){.schema = &table->schema, .cells = cells};
    for (; raw->count && rows->count < room; raw->count--, raw->raw += table->raw_row_bytes)
        rows->count +=
            table->row(raw->spec->args, raw->items, raw->raw, cells + rows->count * columns);
    return true;
}
