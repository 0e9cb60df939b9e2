#include "engine/batch/tables.h"

#include "engine/formats/csv/lines.h"

#include <stdlib.h>

typedef struct {
    gp_sink sink;
    gp_record_writer *record;
    const char *id;
    gp_csv_lines lines;
} record_sink;

static bool add_entry(record_sink *own, gp_entry_kind kind, const gp_text *text, gp_error *error) {
    return text->failed
               ? gp_fail_memory(error)
               : gp_record_add(own->record, kind, own->id, text->data, text->length, error);
}

static bool append(gp_sink *sink, const gp_rows *rows, gp_pool *pool, gp_error *error) {
    record_sink *own = (record_sink *)sink;
    bool ok = gp_csv_lines_format(&own->lines, rows, pool, error);
    for (int i = 0; ok && i < own->lines.count; i++)
        ok = add_entry(own, GP_ENTRY_ROWS, &own->lines.parts[i], error);
    return ok;
}

static void close_sink(gp_sink *sink) {
    gp_csv_lines_free(&((record_sink *)sink)->lines);
    free(sink);
}

gp_sink *gp_record_sink_open(gp_record_writer *record, const char *id, const gp_schema *schema,
                             gp_error *error) {
    record_sink *own = malloc(sizeof *own);
    if (!own) {
        gp_fail_memory(error);
        return NULL;
    }
    *own = (record_sink){{.append = append, .close = close_sink}, record, id};
    gp_csv_header(&own->lines.parts[0], schema);
    if (add_entry(own, GP_ENTRY_COLUMNS, &own->lines.parts[0], error))
        return &own->sink;
    close_sink(&own->sink);
    return NULL;
}
