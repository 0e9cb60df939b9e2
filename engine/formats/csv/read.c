#include "engine/formats/csv/read.h"

#include "engine/base/set.h"
#include "engine/base/words.h"
#include "engine/formats/csv/batch.h"
#include "engine/formats/csv/cells.h"
#include "engine/formats/io/infile.h"

#include <csv.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { BLOCK_BYTES = 64 << 10, BATCH_BYTES = 512 << 10 };

#define SAVE_AS_UTF8 "save it as \"CSV UTF-8\""
#define NO_BREAK_SPACE "\u00A0"

typedef struct {
    gp_file_source file;
    gp_region region;
    gp_scanner scanner;
    gp_infile in;
    uint64_t start; /* after a byte-order mark and a `sep=` line */
    int64_t first_row;
    char delimiter;
    gp_schema schema;
    int *columns, width; /* by cell of a row: its column, or -1 where the header is empty */
} table_file;

/* One reading of the file. */
typedef struct {
    table_file *file;
    gp_sink *sink;   /* NULL while only the header is wanted */
    gp_error *error; /* of the task that parses */
    struct csv_parser parser;
    int fd;
    uint64_t at; /* the next byte to parse */
    char *block;
    size_t block_bytes, block_used;

    bool failed, has_ended, has_header, after_return;
    bool block_is_ascii, row_is_ascii; /* the latter of all blocks that the row has lain in */
    int64_t row;                       /* as a spreadsheet counts them */
    uint64_t row_bytes;
    int count, used; /* cells of the row in hand; and up to the last that is not empty */
    gp_text names;   /* of the header, each with its terminator */
    gp_csv_batch batch;
} reading;

static void fail(reading *r, const char *what) {
    if (!r->failed)
        gp_fail(r->error, GP_FAILED, "row %lld: %s", (long long)r->row, what);
    r->failed = true;
}

static bool is_utf8(const char *text, size_t length) {
    for (size_t i = 0, step = 1; i < length; i += step) {
        step = (unsigned char)text[i] - 1U < 0x7F ? 1
               : text[i]                          ? (size_t)gp_utf8_length(text + i)
                                                  : 0;
        if (!step)
            return false;
    }
    return true;
}

/* -1,5 and 1,5E-03 get a point. */
static void replace_decimal_comma(char *text) {
    char *comma = strchr(text, ',');
    if (!comma || comma == text || !gp_char_is_digit(comma[-1]) || !gp_char_is_digit(comma[1]))
        return;
    *comma = '.';
    double number;
    const char *rest = gp_number_scan(text, &number);
    *comma = rest && !*rest ? '.' : ',';
}

/* Pasting leaves them around a cell, where they shield plain spaces from libcsv. */
static char *without_no_break_spaces(char *text, size_t *length) {
    while (*length >= 2 && !memcmp(text + *length - 2, NO_BREAK_SPACE, 2)) {
        for (*length -= 2; *length && text[*length - 1] == ' ';)
            --*length;
        text[*length] = '\0';
    }
    for (size_t skipped; *length >= 2 && !memcmp(text, NO_BREAK_SPACE, 2); *length -= skipped)
        text += skipped = 2 + strspn(text + 2, " ");
    return text;
}

static void refuse_stray_cell(reading *r, const char *text) {
    const char *cure =
        "name the column in the first row, and list a plate with a row for each well";
    if (r->count >= r->file->width)
        cure = r->file->delimiter == ','
                   ? "remove a title above the header, put a cell that has a comma in quotes, and "
                     "write decimals with a point"
                   : "remove a title above the header, or name the column";
    gp_error message;
    gp_fail(&message, GP_FAILED, "cell %d ('%s') is under no name of the header; %s", r->count + 1,
            gp_shown(text).text, cure);
    fail(r, message.text);
}

static void place_cell(reading *r, const char *text, size_t length) {
    int column = r->count < r->file->width ? r->file->columns[r->count] : -1;
    if (column < 0)
        refuse_stray_cell(r, text);
    else
        gp_csv_batch_put(&r->batch, column, text, length);
}

static void take_cell(void *data, size_t length, void *context) {
    reading *r = context;
    char *text = data;
    if (!r->row_is_ascii) {
        if (!is_utf8(text, length))
            fail(r, "this is not UTF-8; " SAVE_AS_UTF8);
        text = without_no_break_spaces(text, &length);
    }
    if (length && r->file->delimiter == ';')
        replace_decimal_comma(text);
    if (length && *text == '\'' && gp_csv_needs_guard(text + 1))
        text++, length--;
    if (!r->has_header)
        gp_text_add(&r->names, length ? text : "", length + 1);
    else if (length && !r->failed)
        place_cell(r, text, length);
    r->used = length ? r->count + 1 : r->used;
    r->count++;
}

static bool add_column(reading *r, const char *name, gp_column *columns, gp_text_set *names) {
    table_file *file = r->file;
    gp_error message;
    if (gp_text_set_has(names, name)) {
        gp_fail(&message, GP_FAILED, "two columns are named '%s'; rename one", gp_shown(name).text);
        fail(r, message.text);
        return false;
    }
    const char *kept = gp_region_printf(&file->region, "%s", name);
    columns[file->schema.count++] = (gp_column){kept, GP_COLUMN_TEXT};
    return (kept && gp_text_set_add(names, name) && gp_text_set_has(names, name)) ||
           gp_fail_memory(r->error);
}

static bool take_header(reading *r) {
    table_file *file = r->file;
    if (r->used > GP_CSV_MOST_COLUMNS)
        return gp_fail(r->error, GP_FAILED, "it has more than %d columns", GP_CSV_MOST_COLUMNS);
    gp_column *columns = GP_NEW(&file->region, gp_column, r->used);
    file->schema.columns = columns;
    file->columns = GP_NEW(&file->region, int, r->used);
    file->width = r->used;
    gp_text_set names = GP_EMPTY_TEXT_SET;
    bool ok = (columns && file->columns) || gp_fail_memory(r->error);
    const char *name = r->names.data;
    for (int i = 0; ok && i < r->used; i++, name += strlen(name) + 1) {
        file->columns[i] = *name ? file->schema.count : -1;
        ok = !*name || add_column(r, name, columns, &names);
    }
    gp_text_set_free(&names);
    return ok;
}

static bool take_filled_row(reading *r) {
    if (r->has_header)
        return gp_csv_batch_end_row(&r->batch, r->error);
    r->has_header = true;
    return (!r->names.failed || gp_fail_memory(r->error)) && (r->sink || take_header(r)) &&
           gp_csv_batch_start(&r->batch, &r->file->schema, r->error);
}

static void take_row(int ending, void *context) {
    reading *r = context;
    if (r->used && !r->failed)
        r->failed = !take_filled_row(r);
    r->row += r->count || ending != '\n' || !r->after_return;
    r->after_return = ending == '\r';
    r->row_is_ascii = r->block_is_ascii;
    r->names.length = r->row_bytes = 0;
    r->count = r->used = 0;
}

/* And has no NUL. */
static bool is_ascii(const char *block, size_t bytes) {
    uint64_t bits = 0, word;
    size_t at = 0;
    for (; bytes - at >= sizeof word; at += sizeof word) {
        memcpy(&word, block + at, sizeof word);
        bits |= word;
    }
    for (; at < bytes; at++)
        bits |= (uint8_t)block[at];
    return !(bits & 0x8080808080808080U) && !memchr(block, 0, bytes);
}

static int is_space(unsigned char c) {
    return c == ' ';
}

static void feed(reading *r, size_t bytes) {
    const char *piece = r->block + r->block_used;
    r->block_used += bytes;
    r->at += bytes;
    r->row_bytes += bytes;
    if (csv_parse(&r->parser, piece, bytes, take_cell, take_row, r) == bytes) {
        if (r->row_bytes > GP_CSV_MOST_ROW_BYTES)
            fail(r, "it is longer than 16 MiB; look for a quote that is never closed");
    } else if (csv_error(&r->parser) != CSV_EPARSE && !r->failed) {
        r->failed = !gp_fail_memory(r->error);
    } else {
        fail(r, "a quote is out of place or never closed; a cell that has one goes in quotes, with "
                "its own doubled, as in \"5\"\" dish\"");
    }
}

/* Without a sink the reading ends with the block that has the header. */
static void take_block(reading *r) {
    uint64_t left = r->file->in.size - GP_MIN(r->at, r->file->in.size);
    r->has_ended = !left || (!r->sink && r->has_header);
    if (!left && csv_fini(&r->parser, take_cell, take_row, r) != 0)
        fail(r, "a quote is never closed");
    if (r->has_ended)
        return;
    r->block_bytes = (size_t)GP_MIN(left, BLOCK_BYTES);
    r->block_used = 0;
    r->failed =
        !gp_keep_going(r->error) || !gp_read_at(r->fd, r->at, r->block, r->block_bytes, r->error);
    r->block_is_ascii = !r->failed && is_ascii(r->block, r->block_bytes);
    r->row_is_ascii &= r->block_is_ascii;
}

/* Two bytes can make a row with room for every column, so wide tables go in small pieces. A full
 * batch goes on byte by byte, to end between two rows. */
static void fill_batch(reading *r) {
    while (!r->failed && !r->has_ended) {
        bool is_full = gp_csv_batch_bytes(&r->batch) >= BATCH_BYTES && r->batch.ended_rows;
        if (is_full && !r->used)
            return;
        size_t piece = is_full || !r->has_header
                           ? 1
                           : BATCH_BYTES / sizeof(gp_cell) / (size_t)r->file->schema.count;
        if (r->block_used < r->block_bytes)
            feed(r, GP_MIN(piece, r->block_bytes - r->block_used));
        else
            take_block(r);
    }
}

typedef struct {
    reading *reading;
    gp_sink *sink;
    gp_csv_batch *full;
} relay;

/* One batch goes to the sink while the next is parsed. Its rows come first, and so do its errors.
 */
static bool pass_or_parse(void *context, int64_t task, gp_error *error) {
    const relay *both = context;
    if (task == 0)
        return !both->sink || gp_csv_batch_pass(both->full, both->sink, error);
    both->reading->error = error;
    fill_batch(both->reading);
    return !both->reading->failed;
}

static bool read_batches(reading *r, gp_pool *pool, gp_error *error) {
    gp_csv_batch full = {0};
    relay both = {r, r->sink, &full};
    bool ok = true;
    while (ok && !r->has_ended) {
        ok = gp_pool_for(full.ended_rows ? pool : NULL, 2, pass_or_parse, &both, error) &&
             (r->has_header || gp_fail(error, GP_FAILED, "it has no header with column names"));
        gp_csv_batch passed = full;
        full = r->batch;
        r->batch = passed;
        ok = ok && gp_csv_batch_start(&r->batch, &r->file->schema, error);
    }
    ok = ok && pass_or_parse(&both, 0, error);
    gp_csv_batch_free(&full);
    return ok;
}

static bool scan(table_file *file, gp_sink *sink, gp_pool *pool, gp_error *error) {
    reading r = {file, sink, .at = file->start, .row_is_ascii = true, .row = file->first_row};
    csv_init(&r.parser, CSV_STRICT | CSV_STRICT_FINI | CSV_REPALL_NL | CSV_APPEND_NULL);
    csv_set_delim(&r.parser, (unsigned char)file->delimiter);
    csv_set_blk_size(&r.parser, BLOCK_BYTES);
    if (file->delimiter == '\t')
        csv_set_space_func(&r.parser, is_space);
    r.block = malloc(BLOCK_BYTES);
    r.fd = gp_infile_borrow(&file->in, error);
    bool ok = r.fd >= 0 && (r.block || gp_fail_memory(error)) && read_batches(&r, pool, error) &&
              gp_infile_is_unchanged(&file->in, r.fd, error);
    if (r.fd >= 0)
        gp_infile_return(&file->in, r.fd);
    csv_free(&r.parser);
    free(r.block);
    gp_csv_batch_free(&r.batch);
    gp_text_free(&r.names);
    return ok || gp_error_prefix(error, "%s: ", file->in.path);
}

static bool read_rows(gp_source *source, gp_sink *sink, gp_pool *pool, gp_error *error) {
    return scan((table_file *)source, sink, pool, error);
}

/* The commonest outside quotes, in the first line that has any. */
static char find_delimiter(const char *text, size_t length) {
    static const char candidates[] = "\t;,";
    size_t counts[3] = {0};
    int best = -1;
    bool is_quoted = false;
    for (const char *at = text; at < text + length; at++) {
        is_quoted ^= *at == '"';
        if (!is_quoted && best >= 0 && (*at == '\n' || *at == '\r'))
            break;
        const char *found = is_quoted ? NULL : strchr(candidates, *at);
        int which = found ? (int)(found - candidates) : -1;
        if (found && (++counts[which], best < 0 || counts[which] + (which < best) > counts[best]))
            best = which;
    }
    return candidates[best < 0 ? 2 : best];
}

static bool read_preamble(table_file *file, gp_error *error) {
    size_t length = (size_t)GP_MIN(file->in.size, GP_PEEK_LIMIT);
    const char *head = (const char *)gp_infile_peek(&file->in, 0, length, "the header", error);
    if (!head)
        return false;
    if (length > 4 && !memcmp(head, "PK\3\4", 4))
        return gp_fail(error, GP_FAILED, "this is a workbook, not text; " SAVE_AS_UTF8);
    if (memchr(head, 0, length))
        return gp_fail(error, GP_FAILED, "this is UTF-16, or no text at all; " SAVE_AS_UTF8);
    size_t start = length >= 3 && !memcmp(head, "\uFEFF", 3) ? 3 : 0;
    bool names_delimiter = length > start + 5 && !strncasecmp(head + start, "sep=", 4) &&
                           strchr("\r\n", head[start + 5]);
    file->delimiter = find_delimiter(head + start, length - start);
    if (names_delimiter)
        file->delimiter = head[start + 4];
    file->start = start + (names_delimiter ? 5 : 0);
    file->first_row = !names_delimiter;
    return true;
}

static void close_file(gp_source *source) {
    table_file *file = (table_file *)source;
    gp_infile_close(&file->in);
    gp_scanner_release(&file->scanner);
    gp_region_free(&file->region);
    free(file);
}

static bool suits_a_table(int path_count, const gp_read_options *o, gp_error *error) {
    const gp_calibration *steps = &o->calibration;
    if (path_count > 1)
        return gp_fail(error, GP_INVALID,
                       "`*` joins only images; give the tables a {wildcard}, which collects them");
    bool picks_planes = o->series > 0 || o->level > 0 || o->axes || o->incomplete;
    bool calibrates = steps->x_um != 0 || steps->z_um != 0 || steps->frame_s != 0;
    if (picks_planes || calibrates || o->labels || o->replaces_names)
        return gp_fail(error, GP_INVALID, "a table is loaded with only 'path' and 'exclude'");
    return true;
}

gp_file_source *gp_csv_open(const char *const *paths, int path_count,
                            const gp_read_options *options, const gp_log *log, gp_error *error) {
    (void)log;
    table_file *file = calloc(1, sizeof *file);
    if (!file) {
        gp_fail_memory(error);
        return NULL;
    }
    file->in.fd = -1;
    const char *path = gp_region_printf(&file->region, "%s", paths[0]);
    bool ok = (path || gp_fail_memory(error)) && suits_a_table(path_count, options, error) &&
              gp_infile_open(&file->in, path, &file->scanner, error) && read_preamble(file, error);
    gp_scanner_release(&file->scanner);
    file->file =
        (gp_file_source){.source = {.image = {.kind = GP_KIND_TABLE, .schema = &file->schema},
                                    .read_rows = read_rows,
                                    .close = close_file},
                         .series_count = 1,
                         .format = "CSV",
                         .stored_dtype = "text",
                         .compression = "none",
                         .file_count = 1,
                         .files = &file->in.path,
                         .stamps = &file->in.stamp};
    if (ok ? scan(file, NULL, NULL, error) : gp_error_prefix(error, "%s: ", paths[0]))
        return &file->file;
    close_file(&file->file.source);
    return NULL;
}
