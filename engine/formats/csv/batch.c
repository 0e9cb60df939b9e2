#include "engine/formats/csv/batch.h"

#include <string.h>

static bool add_row(gp_csv_batch *batch, gp_error *error) {
    size_t bytes = (size_t)batch->schema->count * sizeof(gp_cell);
    char *row = gp_text_reserve(&batch->cells, bytes);
    if (!row || batch->texts.failed)
        return gp_fail_memory(error);
    memset(row, 0, bytes);
    batch->cells.length += bytes;
    return true;
}

bool gp_csv_batch_start(gp_csv_batch *batch, const gp_schema *schema, gp_error *error) {
    batch->schema = schema;
    batch->texts.length = batch->cells.length = 0;
    batch->ended_rows = 0;
    gp_text_add(&batch->texts, "", 1);
    return add_row(batch, error);
}

bool gp_csv_batch_end_row(gp_csv_batch *batch, gp_error *error) {
    batch->ended_rows++;
    return add_row(batch, error);
}

bool gp_csv_batch_pass(gp_csv_batch *batch, gp_sink *sink, gp_error *error) {
    if (!batch->ended_rows)
        return true;
    gp_cell *cells = (gp_cell *)(void *)batch->cells.data;
    for (int64_t i = 0; i < batch->ended_rows * batch->schema->count; i++)
        cells[i].text = batch->texts.data + cells[i].bits;
    return sink->append(sink, &(gp_rows){batch->schema, cells, batch->ended_rows}, error);
}

void gp_csv_batch_free(gp_csv_batch *batch) {
    gp_text_free(&batch->texts);
    gp_text_free(&batch->cells);
}
