#include "engine/table/table.h"

#include <stdio.h>
#include <string.h>

gp_table *gp_table_new(gp_table_store *store, const gp_table *like, int most_columns,
                       gp_error *error) {
    gp_table table = {.store = store,
                      .schema.columns = GP_STORED(store, gp_column, most_columns, error),
                      .data = GP_STORED(store, const gp_column_data *, most_columns, error),
                      .indexes = GP_STORED(store, struct gp_row_index *, 1, error)};
    if (like) {
        table.chunks = like->chunks;
        table.origins = like->origins;
        table.origin_count = like->origin_count;
    }
    return table.schema.columns && table.data && table.indexes
               ? gp_store_copy(store, &table, sizeof table, error)
               : NULL;
}

void gp_table_set(gp_table *table, int position, gp_column column, const gp_column_data *data) {
    column.type = data->type;
    ((gp_column *)table->schema.columns)[position] = column;
    table->data[position] = data;
}

void gp_table_add(gp_table *table, gp_column column, const gp_column_data *data) {
    gp_table_set(table, table->schema.count++, column, data);
}

void gp_table_add_all(gp_table *table, const gp_table *from) {
    for (int i = 0; i < from->schema.count; i++)
        gp_table_add(table, from->schema.columns[i], from->data[i]);
}

int gp_table_find(const gp_table *table, const char *name) {
    for (int i = 0; i < table->schema.count; i++)
        if (strcmp(table->schema.columns[i].name, name) == 0)
            return i;
    return -1;
}

const char *gp_table_free_name(gp_table_store *store, const gp_table *table, const char *id,
                               const char *name, gp_error *error) {
    do {
        size_t bytes = strlen(id) + strlen(name) + 2;
        char *longer = gp_store_array(store, bytes, 1, error);
        if (longer)
            snprintf(longer, bytes, "%s_%s", id, name);
        name = longer;
    } while (name && gp_table_find(table, name) >= 0);
    return name;
}

int64_t gp_chunks_rows(gp_chunks chunks) {
    int64_t rows = 0;
    for (int i = 0; i < chunks.count; i++)
        rows += chunks.rows[i];
    return rows;
}

gp_column_data *gp_column_new(gp_table_store *store, gp_column_type type, gp_chunks chunks,
                              gp_blob **blobs, gp_error *error) {
    *blobs = GP_STORED(store, gp_blob, chunks.count, error);
    gp_column_data column = {type, chunks, store, *blobs};
    return *blobs ? gp_store_copy(store, &column, sizeof column, error) : NULL;
}

const gp_column_data *gp_column_of_cells(gp_table_store *store, gp_column_type type,
                                         gp_chunks chunks, const gp_cell *cells, gp_error *error) {
    gp_blob *blobs;
    const gp_column_data *column = gp_column_new(store, type, chunks, &blobs, error);
    for (int i = 0; column && i < chunks.count; cells += chunks.rows[i++])
        if (!gp_cells_put(store, type, cells, chunks.rows[i], &blobs[i], error))
            return NULL;
    return column;
}

const gp_column_data *gp_column_among(gp_table_store *store, gp_column_type type, gp_chunks chunks,
                                      const gp_blob *places, const gp_cell *among,
                                      gp_error *error) {
    gp_column_data column = {type, chunks, store, places, .among = among};
    return gp_store_copy(store, &column, sizeof column, error);
}

static bool are_all_the_same(gp_column_type type, const gp_cell *cells, int count) {
    if (type == GP_COLUMN_NUMBER)
        return memcmp(cells, cells + 1, (size_t)(count - 1) * sizeof *cells) == 0;
    for (int i = 1; i < count; i++)
        if (cells[i].text != cells[0].text && strcmp(cells[i].text, cells[0].text) != 0)
            return false;
    return true;
}

void gp_cells_encode(gp_text *out, gp_column_type type, const gp_cell *cells, int count) {
    count = are_all_the_same(type, cells, count) ? 1 : count;
    if (type == GP_COLUMN_NUMBER)
        gp_text_add(out, cells, (size_t)count * sizeof *cells);
    for (int i = 0; type == GP_COLUMN_TEXT && i < count; i++)
        gp_text_add(out, cells[i].text, strlen(cells[i].text) + 1);
}

bool gp_cells_are_sound(gp_column_type type, const char *bytes, size_t length, int count) {
    if (type == GP_COLUMN_NUMBER)
        return length == sizeof(gp_cell) || length == (size_t)count * sizeof(gp_cell);
    size_t texts = 0;
    for (size_t i = 0; i < length; i++)
        texts += !bytes[i];
    return (texts == 1 || texts == (size_t)count) && !bytes[length - 1];
}

bool gp_cells_put(gp_table_store *store, gp_column_type type, const gp_cell *cells, int count,
                  gp_blob *blob, gp_error *error) {
    gp_text bytes = {0};
    gp_cells_encode(&bytes, type, cells, count);
    bool ok = bytes.failed ? gp_fail_memory(error)
                           : gp_blob_put(store, bytes.data, bytes.length, blob, error);
    gp_text_free(&bytes);
    return ok;
}

static void decode(gp_column_type type, const char *bytes, size_t length, gp_cell *cells,
                   int count) {
    const char *end = bytes + length;
    gp_cell cell = gp_empty_cell(type);
    for (int i = 0; i < count; cells[i++] = cell)
        if (bytes < end && type == GP_COLUMN_NUMBER) {
            memcpy(&cell.number, bytes, sizeof cell.number);
            bytes += sizeof cell.number;
        } else if (bytes < end) {
            cell.text = bytes;
            bytes += strlen(bytes) + 1;
        }
}

/* A chain of choices is followed with a loop, as it may be thousands of nodes long. */
static const int32_t *trace_rows(const gp_column_data **column, int *chunk, int count,
                                 gp_region *scratch, gp_error *error) {
    int32_t *rows = GP_NEW(scratch, int32_t, count);
    if (!rows)
        gp_fail_memory(error);
    for (int i = 0; rows && i < count; i++)
        rows[i] = i;
    for (; rows && (*column)->from; *column = (*column)->from) {
        gp_region own = {0};
        const int32_t *chosen =
            gp_blob_get((*column)->store, &(*column)->blobs[*chunk], &own, error);
        for (int i = 0; chosen && i < count; i++)
            rows[i] = chosen[rows[i]];
        rows = chosen ? rows : NULL;
        *chunk = (*column)->from_chunks[*chunk];
        gp_region_free(&own);
    }
    return rows;
}

const gp_cell *gp_column_read(const gp_column_data *column, int chunk, gp_region *scratch,
                              gp_error *error) {
    int count = column->chunks.rows[chunk];
    const gp_blob *blob = &column->blobs[chunk];
    const gp_cell *among = column->among;
    const void *bytes = column->from ? trace_rows(&column, &chunk, count, scratch, error)
                                     : gp_blob_get(column->store, blob, scratch, error);
    if (!bytes)
        return NULL;
    if (blob != &column->blobs[chunk] && !(among = gp_column_read(column, chunk, scratch, error)))
        return NULL;
    if (!among && column->type == GP_COLUMN_NUMBER && blob->bytes == (size_t)count * sizeof *among)
        return bytes;
    gp_cell *cells = GP_NEW(scratch, gp_cell, count);
    if (!cells) {
        gp_fail_memory(error);
        return NULL;
    }
    const int32_t *places = bytes;
    for (int i = 0; among && i < count; i++)
        cells[i] = places[i] < 0 ? gp_empty_cell(column->type) : among[places[i]];
    if (!among)
        decode(column->type, bytes, blob->bytes, cells, count);
    return cells;
}

gp_table *gp_table_choose(gp_table_store *store, const gp_table *table,
                          const gp_row_choice *choices, int count, gp_error *error) {
    int columns = table->schema.count;
    gp_table *chosen = gp_table_new(store, table, columns, error);
    int32_t *rows = GP_STORED(store, int32_t, count, error);
    int32_t *from_chunks = GP_STORED(store, int32_t, count, error);
    gp_blob *blobs = GP_STORED(store, gp_blob, count, error);
    gp_column_data *data = GP_STORED(store, gp_column_data, columns, error);
    if (!chosen || !rows || !from_chunks || !blobs || !data)
        return NULL;
    chosen->chunks = (gp_chunks){rows, 0};
    for (const gp_row_choice *choice = choices; choice < choices + count; choice++) {
        rows[chosen->chunks.count] = choice->count;
        from_chunks[chosen->chunks.count] = choice->chunk;
        blobs[chosen->chunks.count] = choice->rows;
        chosen->chunks.count += choice->count > 0;
    }
    for (int i = 0; i < columns; i++) {
        const gp_column_data *from = table->data[i];
        data[i] = (gp_column_data){from->type, chosen->chunks, store, blobs, from, from_chunks};
        gp_table_add(chosen, table->schema.columns[i], &data[i]);
    }
    return chosen;
}
