/* From a table's columns to a sink's rows. */
#include "engine/table/table.h"

enum { MOST_CHUNKS_AT_ONCE = 8 };

typedef struct {
    const gp_table *table;
    const gp_sink *sink;
    int first; /* chunk */
    struct {
        gp_region scratch;
        gp_text rows; /* encoded, or as cells */
    } parts[MOST_CHUNKS_AT_ONCE];
} writer;

static bool prepare_chunk(void *context, int64_t index, gp_error *error) {
    writer *w = context;
    const gp_schema *schema = &w->table->schema;
    gp_region *scratch = &w->parts[index].scratch;
    int chunk = w->first + (int)index;
    const gp_cell **columns = GP_NEW(scratch, const gp_cell *, schema->count);
    gp_cell *row = GP_NEW(scratch, gp_cell, schema->count);
    if (!columns || !row)
        return gp_fail_memory(error);
    for (int c = 0; c < schema->count; c++)
        if (!(columns[c] = gp_column_read(w->table->data[c], chunk, scratch, error)))
            return false;
    gp_text rows = {0}; /* apart from the others, whose lengths would share a cache line */
    for (int i = 0; i < w->table->chunks.rows[chunk]; i++) {
        for (int c = 0; c < schema->count; c++)
            row[c] = columns[c][i];
        if (w->sink->encode)
            w->sink->encode(&rows, schema, row);
        else
            gp_text_add(&rows, row, (size_t)schema->count * sizeof *row);
    }
    w->parts[index].rows = rows;
    return !rows.failed || gp_fail_memory(error);
}

bool gp_table_write(const gp_table *table, gp_sink *sink, gp_pool *pool, gp_error *error) {
    int at_once = GP_MIN(pool ? gp_pool_threads(pool) : 1, MOST_CHUNKS_AT_ONCE);
    bool ok = true;
    for (writer w = {table, sink}; ok && w.first < table->chunks.count; w.first += at_once) {
        int count = GP_MIN(at_once, table->chunks.count - w.first);
        ok = gp_pool_for(pool, count, prepare_chunk, &w, error);
        for (int i = 0; i < count; i++) {
            gp_text *bytes = &w.parts[i].rows;
            gp_rows rows = {&table->schema, (const gp_cell *)bytes->data,
                            table->chunks.rows[w.first + i]};
            ok = ok && (sink->encode ? sink->append_encoded(sink, bytes, error)
                                     : sink->append(sink, &rows, error));
            gp_text_free(bytes);
            gp_region_free(&w.parts[i].scratch);
        }
    }
    return ok;
}
