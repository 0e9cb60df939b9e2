/* A data set's resume record: what it was made from, what it made, and its rows for the collected
 * tables. */
#ifndef GP_BATCH_RECORD_H
#define GP_BATCH_RECORD_H

#include "engine/base/set.h"
#include "engine/batch/batch.h"
#include "engine/batch/entries.h"

/* The files of an open source as a record names them: one by one, or if there are many through a
 * list of their own, which every data set that reads them shares. Zero-initialise one. */
typedef struct {
    gp_phrase list; /* its name; empty if there is none */

    /* Of folders: the last digest that was taken, and of what. */
    bool has_digest;
    gp_image_box box;
    uint64_t digest;
} gp_recorded_source;

bool gp_record_prepare_source(const gp_batch *batch, const gp_file_source *source, bool sync,
                              gp_recorded_source *recorded, gp_error *error);

gp_record_writer *gp_record_start(const gp_batch *batch, const gp_dataset *dataset, bool sync,
                                  gp_error *error);
bool gp_record_add_source(gp_record_writer *writer, const gp_file_source *source,
                          const gp_recorded_source *recorded, gp_error *error);
/* Folders are recorded after the work, when it is known what was read of them. This does nothing
 * for other sources. One thread at a time may use `recorded`. */
bool gp_record_add_digest(gp_record_writer *writer, const char *id, gp_file_source *source,
                          gp_recorded_source *recorded, gp_error *error);
bool gp_record_add_output(gp_record_writer *writer, const char *path, gp_error *error);

/* Opens the data set's record, and reads past its identity. Fails unless that is of this graph and
 * these files. Close the reader in either case. */
bool gp_record_open(const gp_batch *batch, const gp_dataset *dataset, gp_record_reader *reader,
                    gp_error *error);

/* Once the reader has no next entry: fails unless that was the end of a sound record. */
bool gp_record_check_end(const gp_batch *batch, const gp_dataset *dataset,
                         const gp_record_reader *reader, gp_error *error);

/* Whether it has a sound record, and every file in that is unchanged. `current_lists` gathers the
 * lists and digests that have been found unchanged, so that each is checked only once. */
bool gp_record_is_current(const gp_batch *batch, const gp_dataset *dataset,
                          gp_text_set *current_lists);

/* For a data set that is skipped: removes what a killed run left beside its outputs and record. */
void gp_record_tidy_outputs(const gp_batch *batch, const gp_dataset *dataset);

#endif
