#include "engine/formats/csv/cells.h"
#include "engine/formats/csv/read.h"
#include "engine/formats/io/outsink.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

static bool append(gp_sink *sink, const gp_text *lines, gp_error *error) {
    return gp_outfile_append(((gp_outsink *)sink)->file, lines->data, lines->length, NULL, error);
}

static void close_sink(gp_sink *sink) {
    gp_outfile_close(((gp_outsink *)sink)->file);
    free(sink);
}

static gp_sink *open_sink(const char *path, const gp_image *table, const gp_write_options *options,
                          const gp_log *log, gp_error *error) {
    (void)log;
    gp_outsink *out = calloc(1, sizeof *out);
    if (!out) {
        gp_fail_memory(error);
        return NULL;
    }
    out->sink = (gp_sink){.encode = gp_csv_row, .append_encoded = append, .close = close_sink};
    gp_text header = {0};
    gp_csv_header(&header, table->schema);
    bool ok = header.failed ? gp_fail_memory(error)
                            : gp_outsink_open(out, path, options, error) &&
                                  append(&out->sink, &header, error);
    gp_text_free(&header);
    if (ok)
        return &out->sink;
    close_sink(&out->sink);
    return NULL;
}

/* Text has no mark of its own, so it goes by the name; but a TIFF is one under any name. */
static bool probe(const char *path, const uint8_t *head) {
    const char *ending = strrchr(path, '.');
    bool is_tiff = !memcmp(head, "MM\0", 3) || (!memcmp(head, "II", 2) && head[2] && !head[3]);
    return ending && (!strcasecmp(ending, ".csv") || !strcasecmp(ending, ".tsv")) && !is_tiff;
}

const gp_format gp_format_csv = {
    .name = "CSV",
    .probe = probe,
    .open_source = gp_csv_open,
    .endings = (const char *const[]){".csv", NULL},
    .parameters = (const char *const[]){"columns", NULL},
    .holds_tables = true,
    .open_sink = open_sink,
};
