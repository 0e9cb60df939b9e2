/* Any bytes as a CSV file give either a message that names the file, or a table. Once gpipe has
 * written that table, it must read back with the same cells. */
#include "engine/formats/csv/cells.h"
#include "engine/formats/csv/read.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/mman.h>
#include <unistd.h>

typedef struct {
    gp_sink sink;
    gp_text cells;   /* the names and then the rows, each text with its terminator */
    gp_text written; /* as `save` would write them */
} table;

static void require(bool condition) {
    if (!condition)
        abort();
}

static void add_cell(table *t, const char *text) {
    gp_text_add(&t->cells, text, strlen(text) + 1);
}

static bool append(gp_sink *sink, const gp_rows *rows, gp_error *error) {
    (void)error;
    table *t = (table *)sink;
    for (int64_t row = 0; row < rows->count; row++) {
        const gp_cell *cells = rows->cells + row * rows->schema->count;
        gp_csv_row(&t->written, rows->schema, cells);
        for (int c = 0; c < rows->schema->count; c++)
            add_cell(t, cells[c].text);
    }
    return true;
}

static bool read_table(const void *bytes, size_t length, table *t) {
    int fd = memfd_create("table", 0);
    require(fd >= 0 && write(fd, bytes, length) == (ssize_t)length);
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    gp_error error;
    gp_file_source *file =
        gp_csv_open((const char *[]){path}, 1, &(gp_read_options){.series = -1}, NULL, &error);
    if (file) {
        const gp_schema *schema = file->source.image.schema;
        gp_csv_header(&t->written, schema);
        for (int c = 0; c < schema->count; c++)
            add_cell(t, schema->columns[c].name);
    }
    bool ok = file && file->source.read_rows(&file->source, &t->sink, NULL, &error);
    require(ok ? !t->cells.failed && !t->written.failed : strstr(error.text, path) == error.text);
    gp_file_source_close(file);
    close(fd);
    return ok;
}

/* A first name may look like a byte-order mark, a `sep=` line or the start of a workbook. */
static bool starts_like_no_header(const char *text) {
    return !strncmp(text, "\uFEFF", 3) || !strncasecmp(text, "sep=", 4) ||
           !strncmp(text, "PK\3\4", 4);
}

static void free_table(table *t) {
    gp_text_free(&t->cells);
    gp_text_free(&t->written);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    table first = {{.append = append}}, second = first;
    if (read_table(data, size, &first) && !starts_like_no_header(gp_text_string(&first.written)))
        require(read_table(first.written.data, first.written.length, &second) &&
                first.cells.length == second.cells.length &&
                !memcmp(first.cells.data, second.cells.data, first.cells.length));
    free_table(&first);
    free_table(&second);
    return 0;
}
