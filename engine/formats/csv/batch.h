/* Rows of text on their way from the parser to a sink. The last row is the one in hand. */
#ifndef GP_FORMATS_CSV_BATCH_H
#define GP_FORMATS_CSV_BATCH_H

#include "engine/stream/sink.h"

/* Zero-initialise it. */
typedef struct {
    const gp_schema *schema;
    gp_text texts; /* an empty one, then the cells', each with its terminator */
    gp_text cells; /* with places in `texts` for `bits` */
    int64_t ended_rows;
} gp_csv_batch;

/* Leaves it with one row in hand, all of whose cells are empty. Both fail if memory runs out. */
bool gp_csv_batch_start(gp_csv_batch *batch, const gp_schema *schema, gp_error *error);
bool gp_csv_batch_end_row(gp_csv_batch *batch, gp_error *error);

static inline size_t gp_csv_batch_bytes(const gp_csv_batch *batch) {
    return batch->texts.length + batch->cells.length;
}

static inline void gp_csv_batch_put(gp_csv_batch *batch, int column, const char *text,
                                    size_t length) {
    gp_cell *end = (gp_cell *)(void *)(batch->cells.data + batch->cells.length);
    end[column - batch->schema->count].bits = batch->texts.length;
    gp_text_add(&batch->texts, text, length + 1);
}

/* Appends the rows that have ended. It must then be started again. */
bool gp_csv_batch_pass(gp_csv_batch *batch, gp_sink *sink, gp_error *error);

void gp_csv_batch_free(gp_csv_batch *batch);

#endif
