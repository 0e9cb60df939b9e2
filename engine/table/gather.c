#include "engine/table/gather.h"

#include <string.h>

enum { MOST_PENDING_BYTES = 2 << 20 };

bool gp_gatherer_add_column(gp_gatherer *g, gp_column column, gp_error *error) {
    size_t capacity = 1; /* as gp_store_grow would have made it */
    while (capacity < (size_t)g->chunk_count)
        capacity *= 2;
    gp_blob *blobs = GP_STORED(g->store, gp_blob, capacity, error);
    column.name = gp_store_copy(g->store, column.name, strlen(column.name) + 1, error);
    gp_gathered_column *columns =
        gp_store_grow(g->store, g->columns, (size_t)g->column_count, sizeof *columns, error);
    if (!blobs || !column.name || !columns)
        return false;
    g->columns = columns;
    columns[g->column_count++] = (gp_gathered_column){column, blobs};
    return true;
}

bool gp_gatherer_add_chunk(gp_gatherer *g, int rows, gp_error *error) {
    size_t count = (size_t)g->chunk_count;
    for (int i = 0; i < g->column_count; i++) {
        gp_blob **blobs = &g->columns[i].blobs;
        if (!(*blobs = gp_store_grow(g->store, *blobs, count, sizeof **blobs, error)))
            return false;
    }
    if (!(g->chunk_rows = gp_store_grow(g->store, g->chunk_rows, count, sizeof(int32_t), error)))
        return false;
    g->chunk_rows[g->chunk_count++] = rows;
    return true;
}

static bool flush(gp_gatherer *g, gp_error *error) {
    if (!g->pending_rows)
        return true;
    if (!gp_keep_going(error) || !gp_gatherer_add_chunk(g, g->pending_rows, error))
        return false;
    for (gp_gathered_column *c = g->columns; c < g->columns + g->column_count; c++) {
        if (c->pending.failed)
            return gp_fail_memory(error);
        if (!gp_blob_put(g->store, c->pending.data, c->pending.length,
                         &c->blobs[g->chunk_count - 1], error))
            return false;
        c->pending.length = 0;
    }
    g->pending_rows = 0;
    g->pending_bytes = 0;
    return true;
}

static bool append(gp_sink *sink, const gp_rows *rows, gp_error *error) {
    gp_gatherer *g = (gp_gatherer *)sink;
    const gp_cell *cell = rows->cells;
    for (int64_t row = 0; row < rows->count; row++) {
        for (gp_gathered_column *c = g->columns; c < g->columns + g->column_count; c++, cell++) {
            bool is_text = c->column.type == GP_COLUMN_TEXT;
            size_t bytes = is_text ? strlen(cell->text) + 1 : sizeof cell->number;
            gp_text_add(&c->pending, is_text ? (const void *)cell->text : &cell->number, bytes);
            g->pending_bytes += GP_MAX(bytes, sizeof *cell);
        }
        if ((++g->pending_rows == GP_CHUNK_ROWS || g->pending_bytes > MOST_PENDING_BYTES) &&
            !flush(g, error))
            return false;
    }
    return true;
}

static void close_sink(gp_sink *sink) {
    gp_gatherer *g = (gp_gatherer *)sink;
    for (int i = 0; i < g->column_count; i++)
        gp_text_free(&g->columns[i].pending);
}

bool gp_gatherer_open(gp_gatherer *g, gp_table_store *store, const gp_schema *schema,
                      gp_error *error) {
    *g = (gp_gatherer){{.append = append, .close = close_sink}, store};
    for (int i = 0; schema && i < schema->count; i++)
        if (!gp_gatherer_add_column(g, schema->columns[i], error))
            return false;
    return true;
}

gp_table *gp_gatherer_finish(gp_gatherer *g, gp_error *error) {
    gp_table *table = flush(g, error) ? gp_table_new(g->store, NULL, g->column_count, error) : NULL;
    gp_column_data *data = GP_STORED(g->store, gp_column_data, g->column_count, error);
    if (!table || !data)
        return NULL;
    table->chunks = (gp_chunks){g->chunk_rows, g->chunk_count};
    for (int i = 0; i < g->column_count; i++) {
        const gp_gathered_column *c = &g->columns[i];
        data[i] = (gp_column_data){c->column.type, table->chunks, g->store, c->blobs};
        gp_table_add(table, c->column, &data[i]);
    }
    return table;
}
