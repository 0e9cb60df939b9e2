/* A data set's resume record: what it was made from, what it made, and its rows for the collected
 * tables. docs/batches.md describes the format. */
#ifndef GP_BATCH_RECORD_H
#define GP_BATCH_RECORD_H

#include "engine/batch/batch.h"

#include <string.h>

typedef struct {
    char kind; /* one of the letters below */
    gp_substring key, data;
} gp_record_entry;

enum {
    GP_ENTRY_IDENTITY = 'I', /* the resolved graph, the wildcards' values and the matched files */
    GP_ENTRY_FILE = 'F',     /* key: an input or output; data: its size and modification time */
    GP_ENTRY_COLUMNS = 'C',  /* key: the id of a node that writes a table; data: its header line */
    GP_ENTRY_ROWS = 'R',     /* the same key; data: whole rows */
    GP_ENTRY_END = 'E'       /* data: the CRC-32 of all before this entry */
};

/* The data of a file's entry. Fails with errno set. */
bool gp_record_stamp(const char *path, gp_phrase *stamp);

/* --- Writing. Entries may be added from several threads. */

typedef struct gp_record_writer gp_record_writer;

gp_record_writer *gp_record_start(const gp_batch *batch, const gp_dataset *dataset, bool sync,
                                  gp_error *error);
bool gp_record_add(gp_record_writer *writer, char kind, const char *key, const char *data,
                   size_t bytes, gp_error *error);
bool gp_record_add_file(gp_record_writer *writer, const char *path, gp_error *error);
bool gp_record_publish(gp_record_writer *writer, gp_error *error);
void gp_record_close(gp_record_writer *writer);

/* --- Reading. */

/* Whether the bytes are a whole record of a version that this gpipe knows. */
bool gp_record_is_sound(gp_substring record);

/* Steps through a sound record; start with `rest` as the whole of it. */
bool gp_record_next(gp_substring *rest, gp_record_entry *entry);

/* Reads the data set's record; fails unless it is sound and for this graph and these files. */
bool gp_record_load(const gp_batch *batch, const gp_dataset *dataset, gp_text *record,
                    gp_error *error);

/* Whether it has such a record, and every file in it is unchanged. */
bool gp_record_is_current(const gp_batch *batch, const gp_dataset *dataset);

static inline bool gp_substring_is(gp_substring span, const char *text) {
    return strlen(text) == span.length && !memcmp(span.text, text, span.length);
}

#endif
