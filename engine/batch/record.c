#include "engine/batch/record.h"

#include "engine/formats/io/outfile.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <libdeflate.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static const char first_line[] = "gpipe resume record 1\n";

enum { BUFFER_BYTES = 1 << 20 };

struct gp_record_writer {
    pthread_mutex_t lock;
    gp_outfile *file;
    gp_text pending;
    uint32_t crc; /* of all before `pending` */
};

static uint64_t hash_text(uint64_t hash, const char *text) { /* FNV-1a, terminator included */
    do
        hash = (hash ^ (unsigned char)*text) * 0x100000001B3U;
    while (*text++);
    return hash;
}

/* Of the graph's outputs, those of one data set first, the one that sorts first. */
static const gp_pattern *leading_output(const gp_batch *batch) {
    const gp_batch_target *first = NULL;
    for (const gp_batch_target *t = batch->targets; t < batch->targets + batch->target_count; t++)
        if (!t->dump &&
            (!first || t->collects < first->collects ||
             (t->collects == first->collects && strcmp(t->pattern.text, first->pattern.text) < 0)))
            first = t;
    return first ? &first->pattern : NULL;
}

/* Named after the data set and where the graph writes, so that graphs can share a folder. */
static char *record_path(const gp_batch *batch, const gp_dataset *dataset, gp_region *region) {
    const gp_pattern *first = leading_output(batch);
    const char *folder = first ? gp_pattern_folder(first, region) : NULL;
    if (!folder)
        return NULL;
    uint64_t hash = hash_text(0xCBF29CE484222325U, first->text);
    for (int w = 0; w < batch->wildcards.count; w++)
        hash = hash_text(hash, dataset->values[w]);
    return gp_region_printf(region, "%s.gpipe/%016" PRIx64 ".record", folder, hash);
}

static bool describe_identity(const gp_batch *batch, const gp_dataset *dataset, gp_text *out,
                              gp_region *region, gp_error *error) {
    gp_text_puts(out, batch->graph->resolved);
    gp_dataset_name(batch, dataset, out);
    for (int s = 0; s < batch->source_count; s++) {
        gp_paths paths = {0};
        if (!gp_dataset_paths(dataset, &batch->sources[s], &paths, region, error))
            return false;
        for (int i = 0; i < paths.count; i++)
            gp_text_printf(out, "\n%s", paths.at[i]);
    }
    for (int i = 0; i < batch->dump_count; i++)
        gp_text_printf(out, "\ndump %s", batch->graph->nodes[batch->dumps[i]].id);
    return !out->failed || gp_fail_memory(error);
}

bool gp_record_stamp(const char *path, gp_phrase *stamp) {
    struct stat status;
    if (stat(path, &status) != 0)
        return false;
    snprintf(stamp->text, sizeof stamp->text, "%jd %jd.%09ld", (intmax_t)status.st_size,
             (intmax_t)status.st_mtim.tv_sec, status.st_mtim.tv_nsec);
    return true;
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

bool gp_record_add(gp_record_writer *writer, char kind, const char *key, const char *data,
                   size_t bytes, gp_error *error) {
    pthread_mutex_lock(&writer->lock);
    add_entry(&writer->pending, kind, key, data, bytes);
    bool ok = writer->pending.length < BUFFER_BYTES || flush(writer, error);
    pthread_mutex_unlock(&writer->lock);
    return ok;
}

bool gp_record_add_file(gp_record_writer *writer, const char *path, gp_error *error) {
    gp_phrase stamp;
    if (!gp_record_stamp(path, &stamp))
        return gp_fail_errno(error, "%s", path);
    return gp_record_add(writer, GP_ENTRY_FILE, path, stamp.text, strlen(stamp.text), error);
}

gp_record_writer *gp_record_start(const gp_batch *batch, const gp_dataset *dataset, bool sync,
                                  gp_error *error) {
    gp_record_writer *writer = calloc(1, sizeof *writer);
    if (!writer) {
        gp_fail_memory(error);
        return NULL;
    }
    pthread_mutex_init(&writer->lock, NULL);
    gp_text_puts(&writer->pending, first_line);
    gp_region region = {0};
    gp_text identity = {0};
    const char *path = record_path(batch, dataset, &region);
    bool ok = (path || gp_fail_memory(error)) &&
              describe_identity(batch, dataset, &identity, &region, error) &&
              (writer->file = gp_outfile_open(path, sync, error)) &&
              gp_record_add(writer, GP_ENTRY_IDENTITY, "", identity.data, identity.length, error);
    gp_text_free(&identity);
    gp_region_free(&region);
    if (ok)
        return writer;
    gp_record_close(writer);
    return NULL;
}

static gp_phrase checksum(uint32_t crc, const char *data, size_t bytes) {
    gp_phrase sum;
    snprintf(sum.text, sizeof sum.text, "%08" PRIx32, libdeflate_crc32(crc, data, bytes));
    return sum;
}

bool gp_record_publish(gp_record_writer *writer, gp_error *error) {
    gp_phrase sum = checksum(writer->crc, gp_text_string(&writer->pending), writer->pending.length);
    add_entry(&writer->pending, GP_ENTRY_END, "", sum.text, strlen(sum.text));
    return flush(writer, error) && gp_outfile_publish(writer->file, error);
}

void gp_record_close(gp_record_writer *writer) {
    if (!writer)
        return;
    gp_outfile_close(writer->file);
    gp_text_free(&writer->pending);
    pthread_mutex_destroy(&writer->lock);
    free(writer);
}

/* Takes `length` bytes and the `ending` after them. */
static bool take(gp_substring *rest, size_t length, char ending, gp_substring *taken) {
    if (length >= rest->length || rest->text[length] != ending)
        return false;
    *taken = (gp_substring){rest->text, length};
    *rest = (gp_substring){rest->text + length + 1, rest->length - length - 1};
    return true;
}

static bool take_number(gp_substring *rest, char ending, size_t *number) {
    size_t digits = 0;
    *number = 0;
    for (; digits < rest->length && digits < 15 && (unsigned)(rest->text[digits] - '0') < 10;
         digits++)
        *number = 10 * *number + (size_t)(rest->text[digits] - '0');
    gp_substring skipped;
    return digits && take(rest, digits, ending, &skipped);
}

static bool skip_first_line(gp_substring *rest) {
    size_t length = sizeof first_line - 2;
    gp_substring line;
    return rest->length > length && memcmp(rest->text, first_line, length) == 0 &&
           take(rest, length, '\n', &line);
}

bool gp_record_next(gp_substring *rest, gp_record_entry *entry) {
    skip_first_line(rest);
    gp_substring kind;
    size_t key_bytes, data_bytes;
    if (!take(rest, 1, ' ', &kind))
        return false;
    entry->kind = kind.text[0];
    return take_number(rest, ' ', &key_bytes) && take_number(rest, '\n', &data_bytes) &&
           take(rest, key_bytes, '\n', &entry->key) && take(rest, data_bytes, '\n', &entry->data);
}

bool gp_record_is_sound(gp_substring record) {
    gp_substring rest = record;
    gp_record_entry entry;
    if (!skip_first_line(&rest))
        return false;
    for (const char *start = rest.text; !skip_first_line(&rest) && gp_record_next(&rest, &entry);
         start = rest.text)
        if (entry.kind == GP_ENTRY_END)
            return !rest.length &&
                   gp_substring_is(entry.data,
                                   checksum(0, record.text, (size_t)(start - record.text)).text);
    return false;
}

static bool read_whole(const char *path, gp_text *out, gp_error *error) {
    int file = open(path, O_RDONLY | O_CLOEXEC);
    struct stat status;
    bool ok = file >= 0 && fstat(file, &status) == 0;
    out->length = 0;
    char *data = ok ? gp_text_reserve(out, (size_t)status.st_size) : NULL;
    for (ssize_t got = 1; data && ok && got && out->length < (size_t)status.st_size;) {
        got = read(file, data + out->length, (size_t)status.st_size - out->length);
        ok = got >= 0 || errno == EINTR;
        out->length += got > 0 ? (size_t)got : 0;
    }
    if (!ok)
        gp_fail_errno(error, "%s", path);
    if (file >= 0)
        close(file);
    return ok && (data || gp_fail_memory(error));
}

bool gp_record_load(const gp_batch *batch, const gp_dataset *dataset, gp_text *record,
                    gp_error *error) {
    gp_region region = {0};
    gp_text identity = {0};
    const char *path = record_path(batch, dataset, &region);
    bool ok = (path ? read_whole(path, record, error) : gp_fail_memory(error)) &&
              describe_identity(batch, dataset, &identity, &region, error);
    gp_substring rest = {record->data, record->length};
    gp_record_entry entry;
    if (ok && !(gp_record_is_sound(rest) && gp_record_next(&rest, &entry) &&
                entry.kind == GP_ENTRY_IDENTITY && gp_substring_is(entry.data, identity.data)))
        ok = gp_fail(error, GP_FAILED,
                     "%s: this record is damaged or from another run; run again with --resume",
                     path);
    gp_text_free(&identity);
    gp_region_free(&region);
    return ok;
}

static bool file_unchanged(const gp_record_entry *entry) {
    char path[PATH_MAX];
    gp_phrase stamp;
    if (entry->key.length >= sizeof path)
        return false;
    snprintf(path, sizeof path, "%.*s", (int)entry->key.length, entry->key.text);
    return gp_record_stamp(path, &stamp) && gp_substring_is(entry->data, stamp.text);
}

bool gp_record_is_current(const gp_batch *batch, const gp_dataset *dataset) {
    gp_text record = {0};
    gp_error ignored;
    bool current = gp_record_load(batch, dataset, &record, &ignored);
    gp_substring rest = {record.data, record.length};
    for (gp_record_entry entry; current && gp_record_next(&rest, &entry);)
        current = entry.kind != GP_ENTRY_FILE || file_unchanged(&entry);
    gp_text_free(&record);
    return current;
}
