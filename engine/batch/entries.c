#include "engine/batch/entries.h"

#include "engine/formats/io/outfile.h"

#include <inttypes.h>
#include <libdeflate.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#define FIRST_LINE "gpipe resume record %d\n"

enum { BUFFER_BYTES = 1 << 20, MOST_LINE_BYTES = 64, MOST_DIGITS = 15 };

struct gp_record_writer {
    pthread_mutex_t lock;
    gp_outfile *file;
    gp_text pending;
    uint32_t crc; /* of all before `pending` */
};

static gp_phrase checksum_text(uint32_t crc) {
    gp_phrase sum = {""};
    gp_phrase_add(&sum, "%08" PRIx32, crc);
    return sum;
}

static void add_entry(gp_text *out, char kind, const char *key, const char *data, size_t bytes) {
    gp_text_printf(out, "%c %zu %zu\n%s\n", kind, strlen(key), bytes, key);
    gp_text_add(out, data, bytes);
    gp_text_puts(out, "\n");
}

static bool flush(gp_record_writer *writer, gp_error *error) {
    gp_text *pending = &writer->pending;
    size_t bytes = pending->length;
    if (pending->failed)
        return gp_fail_memory(error);
    writer->crc = libdeflate_crc32(writer->crc, pending->data, bytes);
    pending->length = 0;
    return gp_outfile_append(writer->file, pending->data, bytes, NULL, error);
}

gp_record_writer *gp_record_writer_open(const char *path, bool sync, gp_error *error) {
    gp_record_writer *writer = calloc(1, sizeof *writer);
    if (!writer) {
        gp_fail_memory(error);
        return NULL;
    }
    pthread_mutex_init(&writer->lock, NULL);
    gp_text_printf(&writer->pending, FIRST_LINE, GP_RECORD_VERSION);
    writer->file = gp_outfile_open(path, sync, error);
    if (writer->file)
        return writer;
    gp_record_writer_close(writer);
    return NULL;
}

bool gp_record_add(gp_record_writer *writer, gp_entry_kind kind, const char *key, const char *data,
                   size_t bytes, gp_error *error) {
    pthread_mutex_lock(&writer->lock);
    add_entry(&writer->pending, (char)kind, key, data, bytes);
    bool ok = writer->pending.length < BUFFER_BYTES || flush(writer, error);
    pthread_mutex_unlock(&writer->lock);
    return ok;
}

bool gp_record_publish(gp_record_writer *writer, gp_error *error) {
    gp_text *pending = &writer->pending;
    gp_phrase sum =
        checksum_text(libdeflate_crc32(writer->crc, gp_text_string(pending), pending->length));
    add_entry(pending, GP_ENTRY_END, "", sum.text, strlen(sum.text));
    return flush(writer, error) && gp_outfile_publish(writer->file, error);
}

void gp_record_writer_close(gp_record_writer *writer) {
    if (!writer)
        return;
    gp_outfile_close(writer->file);
    gp_text_free(&writer->pending);
    pthread_mutex_destroy(&writer->lock);
    free(writer);
}

static bool count_in(gp_record_reader *reader, const char *bytes, size_t count) {
    if (count > reader->left)
        return false;
    reader->left -= count;
    reader->crc = libdeflate_crc32(reader->crc, bytes, count);
    return true;
}

static bool read_line(gp_record_reader *reader, char line[MOST_LINE_BYTES]) {
    return fgets(line, MOST_LINE_BYTES, reader->file) && count_in(reader, line, strlen(line));
}

/* Reads `length` bytes and the line end after them. */
static bool read_text(gp_record_reader *reader, gp_text *text, uint64_t length) {
    text->length = 0;
    char *data = length < reader->left ? gp_text_reserve(text, length) : NULL;
    if (!data || fread(data, 1, length + 1, reader->file) != length + 1 || data[length] != '\n')
        return false;
    count_in(reader, data, length + 1);
    data[length] = '\0';
    text->length = length;
    return true;
}

/* Returns what follows the number and its `ending`; NULL if they are not there. */
static const char *take_number(const char *text, char ending, uint64_t *number) {
    size_t digits = strspn(text, "0123456789");
    *number = strtoull(text, NULL, 10);
    return digits && digits <= MOST_DIGITS && text[digits] == ending ? text + digits + 1 : NULL;
}

gp_record_reader gp_record_reader_of(FILE *file, uint64_t bytes) {
    gp_record_reader reader = {.file = file, .left = bytes};
    char line[MOST_LINE_BYTES], known[MOST_LINE_BYTES];
    bool has_line = read_line(&reader, line);
    for (int version = 1; has_line && version <= GP_RECORD_VERSION; version++) {
        snprintf(known, sizeof known, FIRST_LINE, version);
        if (strcmp(line, known) == 0)
            reader.version = version;
    }
    return reader;
}

bool gp_record_next(gp_record_reader *reader) {
    uint32_t crc_before = reader->crc;
    char line[MOST_LINE_BYTES];
    uint64_t key_bytes, data_bytes;
    if (!reader->version || !read_line(reader, line) || !line[0] || line[1] != ' ')
        return false;
    const char *rest = take_number(line + 2, ' ', &key_bytes);
    if (!rest || !take_number(rest, '\n', &data_bytes) ||
        !read_text(reader, &reader->key, key_bytes) ||
        !read_text(reader, &reader->data, data_bytes))
        return false;
    reader->kind = line[0];
    if (reader->kind != GP_ENTRY_END)
        return true;
    gp_substring sum = {reader->data.data, reader->data.length};
    reader->is_sound = !reader->left && gp_substring_is(sum, checksum_text(crc_before).text);
    return false;
}

void gp_record_reader_close(gp_record_reader *reader) {
    if (reader->file)
        fclose(reader->file);
    gp_text_free(&reader->key);
    gp_text_free(&reader->data);
    reader->file = NULL;
}
