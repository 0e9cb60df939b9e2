/* Outputs that are folders, and the parts that are saved into them; see gp_folder_format. */
#ifndef GP_BATCH_STORES_H
#define GP_BATCH_STORES_H

#include "engine/batch/batch.h"

/* Sets the `owner` of every target. */
bool gp_batch_find_owners(gp_batch *batch, gp_error *error);

/* Whether the canonical path lies below the canonical folder. */
bool gp_path_is_below(const char *path, const char *folder);

/* Refuses an output that would replace a folder with one of the source's files in it. */
bool gp_folder_spares(const char *output, const gp_file_source *source, gp_error *error);

bool gp_refuse_holding(const char *output, const char *input, gp_error *error);

#endif
