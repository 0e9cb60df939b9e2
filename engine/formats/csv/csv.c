#include "engine/formats/csv/lines.h"
#include "engine/formats/format.h"
#include "engine/formats/io/outsink.h"

#include <stdlib.h>

typedef struct {
    gp_outsink out;
    gp_csv_lines lines;
} csv_sink;

static bool put_text(csv_sink *own, const gp_text *text, gp_error *error) {
    return text->failed ? gp_fail_memory(error)
                        : gp_outfile_append(own->out.file, text->data, text->length, NULL, error);
}

static bool append(gp_sink *sink, const gp_rows *rows, gp_pool *pool, gp_error *error) {
    csv_sink *own = (csv_sink *)sink;
    bool ok = gp_csv_lines_format(&own->lines, rows, pool, error);
    for (int i = 0; ok && i < own->lines.count; i++)
        ok = put_text(own, &own->lines.parts[i], error);
    return ok;
}

static void close_sink(gp_sink *sink) {
    csv_sink *own = (csv_sink *)sink;
    gp_csv_lines_free(&own->lines);
    gp_outfile_close(own->out.file);
    free(own);
}

static gp_sink *open_sink(const char *path, const gp_image *table, const gp_write_options *options,
                          const gp_log *log, gp_error *error) {
    (void)log;
    csv_sink *own = calloc(1, sizeof *own);
    if (!own) {
        gp_fail_memory(error);
        return NULL;
    }
    gp_sink *sink = &own->out.sink;
    *sink = (gp_sink){.append = append, .close = close_sink};
    gp_text *header = &own->lines.parts[0];
    gp_csv_header(header, table->schema);
    if (gp_outsink_open(&own->out, path, options, error) && put_text(own, header, error))
        return sink;
    close_sink(sink);
    return NULL;
}

const gp_format gp_format_csv = {
    .name = "CSV",
    .endings = (const char *const[]){".csv", NULL},
    .holds_tables = true,
    .open_sink = open_sink,
};
