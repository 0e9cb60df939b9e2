#include "engine/batch/record.h"

#include "engine/formats/io/outfile.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

/* More files than this are named by a digest, or through a list. */
enum { MOST_FILES_INLINE = 8 };

static bool is_collected(const gp_batch_target *target) {
    return target->timing != GP_WITH_DATA_SET;
}

/* The output that records lie beside: the first by path, and a collected table only if there is no
 * other. */
static const gp_pattern *leading_output(const gp_batch *batch) {
    const gp_batch_target *first = NULL;
    for (const gp_batch_target *t = batch->targets; t < batch->targets + batch->target_count; t++)
        if (!t->dump && (!first || is_collected(t) < is_collected(first) ||
                         (is_collected(t) == is_collected(first) &&
                          strcmp(t->pattern.text, first->pattern.text) < 0)))
            first = t;
    return first ? &first->pattern : NULL;
}

static char *path_in_folder(const gp_batch *batch, const char *name, gp_region *region) {
    if (batch->record_folder)
        return gp_region_printf(region, "%s/%s", batch->record_folder, name);
    const gp_pattern *first = leading_output(batch);
    const char *folder = first ? gp_pattern_folder(first, region) : NULL;
    const char *sample = folder ? gp_pattern_fill(first, batch->datasets->values, region) : NULL;
    if (!sample)
        return NULL;
    size_t outside_stores = GP_MIN(strlen(folder), gp_output_name_of(sample).start);
    return gp_region_printf(region, "%.*s.gpipe/%s", (int)outside_stores, folder, name);
}

/* Named after the data set and where the graph writes, so that graphs can share a folder. */
static char *record_path(const gp_batch *batch, const gp_dataset *dataset, gp_region *region) {
    const gp_pattern *first = leading_output(batch);
    uint64_t hash = gp_hash_text(GP_HASH_START, first ? first->text : "");
    for (int w = 0; w < batch->scopes.wildcards.count; w++)
        hash = gp_hash_text(hash, dataset->values[w]);
    gp_phrase name = {""};
    gp_phrase_add(&name, "%016" PRIx64 ".record", hash);
    return path_in_folder(batch, name.text, region);
}

static void describe_matches(gp_matches matches, int version, gp_text *out) {
    if (version > 1 && matches.count > MOST_FILES_INLINE) {
        gp_text_printf(out, "\n%d files %016" PRIx64, matches.count, gp_matches_digest(matches));
        return;
    }
    for (int i = 0; i < matches.count; i++)
        gp_text_printf(out, "\n%s", matches.at[i].path);
}

static void describe_identity(const gp_batch *batch, const gp_dataset *dataset, int version,
                              gp_text *out) {
    gp_text_puts(out, batch->graph->resolved);
    gp_dataset_name(batch, dataset, GP_EVERY_WILDCARD, out);
    for (int s = 0; s < batch->source_count; s++)
        describe_matches(gp_dataset_matches(dataset, &batch->sources[s]), version, out);
    for (int i = 0; i < batch->dump_count; i++)
        gp_text_printf(out, "\ndump %s", batch->graph->nodes[batch->dumps[i]].id);
    /* A path that several data sets share is written by the first, so that is part of its identity.
     */
    for (const gp_batch_target *t = batch->targets; t < batch->targets + batch->target_count; t++)
        if (version > 1 && t->pattern.wildcards != gp_all_wildcards(&batch->scopes.wildcards) &&
            gp_dataset_writes(batch, dataset, t))
            gp_text_printf(out, "\nwrites %s", batch->graph->nodes[t->node].id);
}

/* Size and modification time survive renaming and copying, so two inputs from one archive could
 * swap places unseen. An input's stamp therefore goes on with what no program can set. */
static gp_phrase stamp_text(const gp_file_stamp *stamp, bool is_input) {
    gp_phrase text = {""};
    gp_phrase_add(&text, "%" PRIu64 " %jd.%09ld", stamp->size, (intmax_t)stamp->mtime.tv_sec,
                  stamp->mtime.tv_nsec);
    if (is_input)
        gp_phrase_add(&text, " %jd.%09ld %" PRIu64, (intmax_t)stamp->ctime.tv_sec,
                      stamp->ctime.tv_nsec, stamp->inode);
    return text;
}

static bool take_stamp(const char *path, gp_file_stamp *stamp) {
    struct stat status;
    if (stat(path, &status) != 0)
        return false;
    *stamp = gp_file_stamp_of(&status);
    return true;
}

static bool add_file(gp_record_writer *writer, const char *path, const gp_file_stamp *stamp,
                     bool is_input, gp_error *error) {
    gp_phrase text = stamp_text(stamp, is_input);
    return gp_record_add(writer, GP_ENTRY_FILE, path, text.text, strlen(text.text), error);
}

static bool add_inputs(gp_record_writer *writer, const gp_file_source *source, gp_error *error) {
    for (int i = 0; i < source->file_count; i++)
        if (!add_file(writer, source->files[i], &source->stamps[i], true, error))
            return false;
    return true;
}

/* A list is named after its content, so runs that write it at once write the same. */
bool gp_record_prepare_source(const gp_batch *batch, const gp_file_source *source, bool sync,
                              gp_recorded_source *recorded, gp_error *error) {
    if (source->digest || source->file_count <= MOST_FILES_INLINE)
        return true;
    uint64_t hash = GP_HASH_START;
    for (int i = 0; i < source->file_count; i++)
        hash = gp_hash_text(gp_hash_text(hash, source->files[i]),
                            stamp_text(&source->stamps[i], true).text);
    gp_phrase_add(&recorded->list, "%016" PRIx64 ".files", hash);
    gp_region region = {0};
    const char *path = path_in_folder(batch, recorded->list.text, &region);
    gp_record_writer *writer = path ? gp_record_writer_open(path, sync, error) : NULL;
    bool ok = path ? writer && add_inputs(writer, source, error) && gp_record_publish(writer, error)
                   : gp_fail_memory(error);
    gp_record_writer_close(writer);
    gp_region_free(&region);
    return ok;
}

gp_record_writer *gp_record_start(const gp_batch *batch, const gp_dataset *dataset, bool sync,
                                  gp_error *error) {
    gp_region region = {0};
    gp_text identity = {0};
    gp_record_writer *writer = NULL;
    const char *path = record_path(batch, dataset, &region);
    describe_identity(batch, dataset, GP_RECORD_VERSION, &identity);
    if (!path || identity.failed)
        gp_fail_memory(error);
    else
        writer = gp_record_writer_open(path, sync, error);
    if (writer &&
        !gp_record_add(writer, GP_ENTRY_IDENTITY, "", identity.data, identity.length, error)) {
        gp_record_writer_close(writer);
        writer = NULL;
    }
    gp_text_free(&identity);
    gp_region_free(&region);
    return writer;
}

bool gp_record_add_source(gp_record_writer *writer, const gp_file_source *source,
                          const gp_recorded_source *recorded, gp_error *error) {
    if (source->digest)
        return true;
    return recorded->list.text[0]
               ? gp_record_add(writer, GP_ENTRY_LIST, recorded->list.text, "", 0, error)
               : add_inputs(writer, source, error);
}

static void describe_digest(const gp_image_box *box, uint64_t digest, gp_text *out) {
    for (int axis = 0; axis < GP_AXES; axis++)
        gp_text_printf(out, "%d %d ", box->start.size[axis], box->stop.size[axis]);
    gp_text_printf(out, "%016" PRIx64, digest);
}

bool gp_record_add_digest(gp_record_writer *writer, const char *id, gp_file_source *source,
                          gp_recorded_source *recorded, gp_error *error) {
    if (!source->digest)
        return true;
    gp_image_box box = source->box_read(source);
    if (!recorded->has_digest || memcmp(&box, &recorded->box, sizeof box) != 0) {
        recorded->box = box;
        recorded->has_digest = source->digest(source, &box, &recorded->digest, error);
    }
    if (!recorded->has_digest)
        return false;
    gp_text text = {0};
    describe_digest(&box, recorded->digest, &text);
    bool ok = text.failed
                  ? gp_fail_memory(error)
                  : gp_record_add(writer, GP_ENTRY_DIGEST, id, text.data, text.length, error);
    gp_text_free(&text);
    return ok;
}

bool gp_record_add_output(gp_record_writer *writer, const char *path, gp_error *error) {
    gp_file_stamp stamp;
    return take_stamp(path, &stamp) ? add_file(writer, path, &stamp, false, error)
                                    : gp_fail_errno(error, "%s", path);
}

static bool open_reader(const char *path, gp_record_reader *reader, gp_error *error) {
    *reader = (gp_record_reader){0};
    if (!path)
        return gp_fail_memory(error);
    struct stat status;
    reader->file = fopen(path, "re");
    if (!reader->file || fstat(fileno(reader->file), &status) != 0)
        return gp_fail_errno(error, "%s", path);
    *reader = gp_record_reader_of(reader->file, (uint64_t)status.st_size);
    return true;
}

bool gp_record_check_end(const gp_batch *batch, const gp_dataset *dataset,
                         const gp_record_reader *reader, gp_error *error) {
    if (reader->is_sound)
        return true;
    gp_region region = {0};
    const char *path = record_path(batch, dataset, &region);
    if (!path || reader->key.failed || reader->data.failed)
        gp_fail_memory(error);
    else
        gp_fail(error, GP_FAILED,
                "%s: this record is damaged or from another run; run again with --resume", path);
    gp_region_free(&region);
    return false;
}

bool gp_record_open(const gp_batch *batch, const gp_dataset *dataset, gp_record_reader *reader,
                    gp_error *error) {
    gp_region region = {0};
    bool opened = open_reader(record_path(batch, dataset, &region), reader, error);
    gp_region_free(&region);
    if (!opened)
        return false;
    gp_text identity = {0};
    describe_identity(batch, dataset, reader->version, &identity);
    bool same = !identity.failed && gp_record_next(reader) && reader->kind == GP_ENTRY_IDENTITY &&
                strcmp(reader->data.data, identity.data) == 0;
    reader->is_sound = false; /* even if the record has ended already */
    reader->key.failed |= identity.failed;
    gp_text_free(&identity);
    return same || gp_record_check_end(batch, dataset, reader, error);
}

static bool file_is_unchanged(const gp_record_reader *entry) {
    gp_file_stamp stamp;
    return take_stamp(entry->key.data, &stamp) &&
           (strcmp(entry->data.data, stamp_text(&stamp, false).text) == 0 ||
            strcmp(entry->data.data, stamp_text(&stamp, true).text) == 0);
}

static bool list_is_current(const gp_batch *batch, const char *name, gp_text_set *current_lists) {
    if (gp_text_set_has(current_lists, name))
        return true;
    gp_region region = {0};
    gp_record_reader list;
    gp_error ignored;
    const char *path = path_in_folder(batch, name, &region);
    bool current = open_reader(path, &list, &ignored);
    while (current && gp_record_next(&list))
        current = list.kind == GP_ENTRY_FILE && file_is_unchanged(&list);
    current &= list.is_sound;
    if (current) {
        gp_text_set_add(current_lists, name);
        gp_outfile_tidy(path); /* this run may never write it again */
    }
    gp_record_reader_close(&list);
    gp_region_free(&region);
    return current;
}

static int32_t take_index(char **text) {
    long index = strtol(*text, text, 10);
    return index >= 0 && index <= INT32_MAX ? (int32_t)index : 0;
}

static bool has_digest(gp_file_source *source, char *recorded) {
    gp_image_box box;
    char *rest = recorded;
    for (int axis = 0; axis < GP_AXES; axis++) {
        box.start.size[axis] = take_index(&rest);
        box.stop.size[axis] = take_index(&rest);
    }
    uint64_t digest;
    gp_error ignored;
    return source->digest && source->digest(source, &box, &digest, &ignored) &&
           digest == strtoull(rest, NULL, 16);
}

/* A digest covers the paths and the series, so one that was right for another data set is for this
 * one too. */
static bool digest_is_current(const gp_batch *batch, const gp_dataset *dataset,
                              const gp_record_reader *entry, gp_text_set *current_digests) {
    bool current = gp_text_set_has(current_digests, entry->data.data);
    for (const gp_batch_source *s = batch->sources;
         !current && s < batch->sources + batch->source_count; s++) {
        if (strcmp(batch->graph->nodes[s->node].id, entry->key.data) != 0)
            continue;
        gp_error ignored;
        gp_file_source *source = gp_dataset_open(batch, dataset, s, NULL, &ignored);
        current = source && has_digest(source, entry->data.data);
        gp_file_source_close(source);
        if (current)
            gp_text_set_add(current_digests, entry->data.data);
    }
    return current;
}

bool gp_record_is_current(const gp_batch *batch, const gp_dataset *dataset,
                          gp_text_set *current_lists) {
    if (dataset->guessed_series)
        return false; /* skipping it would hide the series that are missing */
    gp_record_reader record;
    gp_error ignored;
    bool current = gp_record_open(batch, dataset, &record, &ignored);
    while (current && !gp_cancelled() && gp_record_next(&record))
        if (record.kind == GP_ENTRY_FILE)
            current = file_is_unchanged(&record);
        else if (record.kind == GP_ENTRY_LIST)
            current = list_is_current(batch, record.key.data, current_lists);
        else if (record.kind == GP_ENTRY_DIGEST)
            current = digest_is_current(batch, dataset, &record, current_lists);
    current &= record.is_sound;
    gp_record_reader_close(&record);
    return current;
}

void gp_record_tidy_outputs(const gp_batch *batch, const gp_dataset *dataset) {
    gp_region region = {0};
    const char *record = record_path(batch, dataset, &region);
    if (record)
        gp_outfile_tidy(record);
    for (const gp_batch_target *t = batch->targets; t < batch->targets + batch->target_count; t++) {
        const char *path = !gp_dataset_writes(batch, dataset, t)
                               ? NULL
                               : gp_pattern_fill(&t->pattern, dataset->values, &region);
        if (path)
            gp_output_tidy(path);
    }
    gp_region_free(&region);
}
