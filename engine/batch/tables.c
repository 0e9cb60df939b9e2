#include "engine/batch/tables.h"

#include "engine/formats/csv/cells.h"

#include <stdlib.h>

typedef struct {
    gp_sink sink;
    gp_record_writer *record;
    const char *id;
} record_sink;

static bool append(gp_sink *sink, const gp_text *lines, gp_error *error) {
    const record_sink *own = (record_sink *)sink;
    return gp_record_add(own->record, GP_ENTRY_ROWS, own->id, lines->data, lines->length, error);
}

static void close_sink(gp_sink *sink) {
    free(sink);
}

gp_sink *gp_record_sink_open(gp_record_writer *record, const char *id, const gp_schema *schema,
                             gp_error *error) {
    gp_text header = {0};
    gp_csv_header(&header, schema);
    record_sink *own = malloc(sizeof *own);
    bool ok = own && !header.failed
                  ? gp_record_add(record, GP_ENTRY_COLUMNS, id, header.data, header.length, error)
                  : gp_fail_memory(error);
    gp_text_free(&header);
    if (!ok) {
        free(own);
        return NULL;
    }
    *own = (record_sink){
        {.encode = gp_csv_row, .append_encoded = append, .close = close_sink}, record, id};
    return &own->sink;
}
