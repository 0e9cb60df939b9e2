/* A record's header and rows hold only plain names and numbers, so a comma always ends a cell. */
#include "engine/batch/collect.h"

#include "engine/batch/record.h"
#include "engine/formats/csv/cells.h"

enum { BUFFER_BYTES = 1 << 20 };

typedef struct {
    const gp_batch *batch;
    const char *id;
    unsigned in_path; /* wildcards */
    int first;
    const int *next;
    gp_outfile *file;
    gp_error *error;
    gp_region region;
    gp_paths columns;
    gp_text out, prefix;
    /* For the data set in hand: the table's column for each of its own, and room for a row. */
    int *places, place_count;
    gp_substring *cells;
    bool same_columns;
} collector;

static gp_substring split_off(gp_substring *rest, char separator) {
    const char *end = memchr(rest->text, separator, rest->length);
    gp_substring piece = {rest->text, end ? (size_t)(end - rest->text) : rest->length};
    size_t taken = piece.length + (end != NULL);
    *rest = (gp_substring){rest->text + taken, rest->length - taken};
    return piece;
}

static gp_substring next_line(gp_substring *rest) {
    gp_substring line = split_off(rest, '\n');
    line.length -= line.length && line.text[line.length - 1] == '\r';
    return line;
}

/* The column of that name, trying `expected` first; the count if there is none. */
static int find_column(const collector *c, gp_substring name, int expected) {
    if (expected < c->columns.count && gp_substring_is(name, c->columns.at[expected]))
        return expected;
    int column = 0;
    while (column < c->columns.count && !gp_substring_is(name, c->columns.at[column]))
        column++;
    return column;
}

static gp_substring data_of(const gp_record_reader *entry) {
    return (gp_substring){entry->data.data, entry->data.length};
}

static bool learn_columns(collector *c, const gp_record_reader *entry) {
    gp_substring data = data_of(entry), names = next_line(&data);
    for (int i = 0; names.length; i++) {
        gp_substring name = split_off(&names, ',');
        if (find_column(c, name, i) == c->columns.count &&
            !gp_paths_add(&c->columns, gp_region_text(&c->region, name.text, name.length),
                          &c->region))
            return gp_fail_memory(c->error);
    }
    return true;
}

static void place_columns(collector *c, gp_substring header) {
    c->same_columns = true;
    gp_substring names = next_line(&header);
    for (c->place_count = 0; names.length && c->place_count < c->columns.count; c->place_count++) {
        c->places[c->place_count] = find_column(c, split_off(&names, ','), c->place_count);
        c->same_columns &= c->places[c->place_count] == c->place_count;
    }
    c->same_columns &= c->place_count == c->columns.count;
}

static void add_row(collector *c, gp_substring row) {
    gp_text_add(&c->out, c->prefix.data, c->prefix.length);
    if (c->same_columns) {
        gp_text_add(&c->out, row.text, row.length);
    } else {
        memset(c->cells, 0, (size_t)c->columns.count * sizeof *c->cells);
        for (int i = 0; i < c->place_count; i++)
            c->cells[c->places[i]] = split_off(&row, ',');
        for (int i = 0; i < c->columns.count; i++) {
            gp_text_puts(&c->out, i ? "," : "");
            gp_text_add(&c->out, c->cells[i].text, c->cells[i].length);
        }
    }
    gp_text_puts(&c->out, GP_CSV_LINE_END);
}

static bool flush(collector *c) {
    size_t bytes = c->out.length;
    c->out.length = 0;
    return c->out.failed || c->prefix.failed
               ? gp_fail_memory(c->error)
               : gp_outfile_append(c->file, c->out.data, bytes, NULL, c->error);
}

static bool copy_rows(collector *c, const gp_record_reader *entry) {
    if (entry->kind == GP_ENTRY_COLUMNS)
        place_columns(c, data_of(entry));
    for (gp_substring rest = data_of(entry); entry->kind == GP_ENTRY_ROWS && rest.length;)
        add_row(c, next_line(&rest));
    return gp_keep_going(c->error) && (c->out.length < BUFFER_BYTES || flush(c));
}

static void add_cells(gp_text *out, const char *const *texts, int count) {
    for (int i = 0; i < count; i++) {
        gp_csv_text(out, texts[i]);
        gp_text_puts(out, ",");
    }
}

static bool is_own(const collector *c, const gp_record_reader *entry) {
    return (entry->kind == GP_ENTRY_COLUMNS || entry->kind == GP_ENTRY_ROWS) &&
           strcmp(entry->key.data, c->id) == 0;
}

/* A table's header is its first entry, so the rest of the record is not read. */
static bool read_header(collector *c, const gp_dataset *dataset, gp_record_reader *record) {
    while (gp_record_next(record))
        if (is_own(c, record))
            return learn_columns(c, record);
    return gp_record_check_end(c->batch, dataset, record, c->error);
}

static bool read_rows(collector *c, const gp_dataset *dataset, gp_record_reader *record) {
    c->prefix.length = 0;
    c->place_count = 0;
    for (int w = 0; w < c->batch->scopes.wildcards.count; w++)
        add_cells(&c->prefix, &dataset->values[w], !(c->in_path >> w & 1U));
    while (gp_record_next(record))
        if (is_own(c, record) && !copy_rows(c, record))
            return false;
    return gp_record_check_end(c->batch, dataset, record, c->error);
}

static bool each_record(collector *c,
                        bool (*read)(collector *, const gp_dataset *, gp_record_reader *)) {
    bool ok = true;
    for (int d = c->first; ok && d >= 0; d = c->next[d]) {
        const gp_dataset *dataset = &c->batch->datasets[d];
        gp_record_reader record;
        ok = gp_record_open(c->batch, dataset, &record, c->error) && read(c, dataset, &record);
        gp_record_reader_close(&record);
    }
    return ok;
}

/* A wildcard named like a column, such as {t}, gets its braces back so that the two stay apart. */
static bool write_header(collector *c) {
    for (int w = 0; w < c->batch->scopes.wildcards.count; w++) {
        const char *name = c->batch->scopes.wildcards.names[w];
        bool taken = find_column(c, (gp_substring){name, strlen(name)}, 0) < c->columns.count;
        if (!(c->in_path >> w & 1U))
            gp_text_printf(&c->out, taken ? "{%s}," : "%s,", name);
    }
    add_cells(&c->out, c->columns.at, c->columns.count);
    c->out.length -= c->out.length > 0; /* the last comma */
    gp_text_puts(&c->out, GP_CSV_LINE_END);
    c->places = GP_NEW(&c->region, int, c->columns.count);
    c->cells = GP_NEW(&c->region, gp_substring, c->columns.count + 1); /* one for a stray column */
    return (c->places && c->cells) || gp_fail_memory(c->error);
}

bool gp_collect_table(const gp_batch *batch, const gp_batch_target *target, int first,
                      const int *next, gp_outfile *file, gp_error *error) {
    collector c = {.batch = batch,
                   .id = batch->graph->nodes[target->node].id,
                   .in_path = target->pattern.wildcards,
                   .first = first,
                   .next = next,
                   .file = file,
                   .error = error};
    bool ok =
        each_record(&c, read_header) && write_header(&c) && each_record(&c, read_rows) && flush(&c);
    gp_text_free(&c.out);
    gp_text_free(&c.prefix);
    gp_region_free(&c.region);
    return ok;
}
