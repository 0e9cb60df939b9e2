/* The bytes of a resume record: a first line, entries, and a checksum. Both directions hold one
 * entry at a time. docs/internal-formats.md describes the format. */
#ifndef GP_BATCH_ENTRIES_H
#define GP_BATCH_ENTRIES_H

#include "engine/batch/pattern.h"

#include <stdio.h>

enum { GP_RECORD_VERSION = 2 };

typedef enum {
    GP_ENTRY_IDENTITY = 'I', /* the resolved graph, the wildcards' values and the matched files */
    GP_ENTRY_FILE = 'F',     /* key: an input or output; data: its stamp */
    GP_ENTRY_LIST = 'L',     /* key: the name of a file beside the record, with more F entries */
    GP_ENTRY_DIGEST = 'D',   /* key: the id of a load of folders; data: a box, and its digest */
    GP_ENTRY_COLUMNS = 'C',  /* key: the id of a node that saves a table; data: its header line */
    GP_ENTRY_ROWS = 'R',     /* the same key; data: whole rows */
    GP_ENTRY_TABLE = 'T',    /* key: the id of a gathered node; data: its columns */
    GP_ENTRY_CHUNK = 'B',    /* the same key; data: the cells of some rows */
    GP_ENTRY_MATCHES = 'M',  /* key: the id of a join; data: how many rows had no match */
    GP_ENTRY_NOTES = 'N',    /* data: its thresholds, counts and warnings, for `--html` */
    GP_ENTRY_END = 'E'       /* data: the CRC-32 of all before this entry */
} gp_entry_kind;

/* --- Writing. Entries may be added from several threads. */

typedef struct gp_record_writer gp_record_writer;

gp_record_writer *gp_record_writer_open(const char *path, bool sync, gp_error *error);
bool gp_record_add(gp_record_writer *writer, gp_entry_kind kind, const char *key, const char *data,
                   size_t bytes, gp_error *error);
bool gp_record_publish(gp_record_writer *writer, gp_error *error);
void gp_record_writer_close(gp_record_writer *writer);

/* --- Reading. */

typedef struct {
    FILE *file;
    uint64_t left; /* bytes */
    uint32_t crc;
    int version;
    bool is_sound; /* the end has been reached, and the checksum is right */

    /* The entry in hand. Both texts are terminated. */
    char kind;
    gp_text key, data;
} gp_record_reader;

/* Takes over `file`, which has `bytes`. */
gp_record_reader gp_record_reader_of(FILE *file, uint64_t bytes);

/* False at the end, and at anything that is no entry of a version that this gpipe knows. */
bool gp_record_next(gp_record_reader *reader);
void gp_record_reader_close(gp_record_reader *reader);

#endif
