#include "engine/stream/rows.h"

/* A smaller part would not repay waking a thread. */
enum { LEAST_PART_ROWS = 512 };

typedef struct {
    gp_ready_rows *ready;
    const gp_raw_rows *raw;
    const gp_sink *sink;
} preparation;

static bool prepare_part(void *context, int64_t part, gp_error *error) {
    const preparation *p = context;
    const gp_step_spec *spec = p->raw->spec;
    const gp_table_spec *table = spec->table;
    size_t row_bytes = (size_t)table->schema.count * sizeof(gp_cell);
    gp_cell *cells = gp_thread_scratch(row_bytes);
    if (!cells)
        return gp_fail_memory(error);
    /* A copy, since the parts' lengths share cache lines. */
    gp_text text = p->ready->parts[part];
    text.length = 0;
    const char *raw_rows = (const char *)(p->raw->portion + 1);
    int64_t rows = (int64_t)p->raw->portion->rows, parts = p->ready->count;
    for (int64_t i = rows * part / parts; i < rows * (part + 1) / parts; i++) {
        if (!table->row(spec->args, p->raw->items, raw_rows + i * table->raw_row_bytes, cells))
            continue;
        if (p->sink->encode)
            p->sink->encode(&text, &table->schema, cells);
        else
            gp_text_add(&text, cells, row_bytes);
    }
    p->ready->parts[part] = text;
    return !text.failed || gp_fail_memory(error);
}

bool gp_rows_prepare(gp_ready_rows *ready, const gp_raw_rows *raw, const gp_sink *sink,
                     gp_pool *pool, gp_error *error) {
    ready->count = (int)GP_MIN(raw->portion->rows / LEAST_PART_ROWS + 1, GP_MOST_ROW_PARTS);
    return gp_pool_for(pool, ready->count, prepare_part, &(preparation){ready, raw, sink}, error);
}

bool gp_rows_append(const gp_ready_rows *ready, const gp_schema *schema, gp_sink *sink,
                    gp_error *error) {
    bool ok = true;
    for (const gp_text *part = ready->parts; ok && part < ready->parts + ready->count; part++) {
        gp_rows rows = {schema, (const gp_cell *)part->data,
                        (int64_t)(part->length / sizeof(gp_cell)) / schema->count};
        if (part->length)
            ok = sink->encode ? sink->append_encoded(sink, part, error)
                              : sink->append(sink, &rows, error);
    }
    return ok;
}

void gp_ready_rows_free(gp_ready_rows *ready) {
    for (int i = 0; i < GP_MOST_ROW_PARTS; i++)
        gp_text_free(&ready->parts[i]);
}
