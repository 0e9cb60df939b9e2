#include "engine/stream/rows.h"

#include "engine/formats/csv.h"

enum { LEAST_PART_RECORDS = 512 };

typedef struct {
    gp_rows *rows;
    const gp_step_spec *spec;
    const gp_item *items;
    const gp_page *page;
    gp_pool *pool;
} formatting;

static bool format_part(void *context, int64_t part, gp_error *error) {
    const formatting *f = context;
    const gp_table *table = f->spec->table;
    double *cells = gp_pool_scratch(f->pool, (size_t)table->column_count * sizeof *cells);
    if (!cells)
        return gp_fail_memory(error);
    /* A copy, since the parts' lengths share cache lines. */
    gp_text text = f->rows->parts[part];
    text.length = 0;
    uint64_t records = f->page->records, parts = (uint64_t)f->rows->count;
    for (uint64_t i = records * (uint64_t)part / parts; i < records * (uint64_t)(part + 1) / parts;
         i++)
        if (table->row(f->spec->args, f->items,
                       (const char *)(f->page + 1) + i * table->record_bytes, cells))
            gp_csv_numbers(&text, cells, table->column_count);
    f->rows->parts[part] = text;
    return !text.failed || gp_fail_memory(error);
}

bool gp_rows_format(gp_rows *rows, const gp_slot *slot, const gp_action *table, gp_error *error) {
    formatting f = {.rows = rows,
                    .spec = &table->step->spec,
                    .items = (const gp_item *)(slot->descriptor + table->items_at),
                    .page = (const gp_page *)(slot->host + table->download_offset),
                    .pool = slot->order->pool};
    if (f.page->records > (uint64_t)table->page_records)
        return gp_fail(error, GP_FAILED, "'%s' overran its table; this is a fault in gpipe",
                       f.spec->op->name);
    rows->count = (int)GP_MIN(f.page->records / LEAST_PART_RECORDS + 1, GP_ROW_PARTS);
    return gp_pool_for(f.pool, rows->count, format_part, &f, error);
}

void gp_rows_free(gp_rows *rows) {
    for (int i = 0; i < GP_ROW_PARTS; i++)
        gp_text_free(&rows->parts[i]);
}
