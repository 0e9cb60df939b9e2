/* Tells the page of `--html` what a run does. All of these do nothing if there is to be no page. */
#ifndef GP_RUN_NOTING_H
#define GP_RUN_NOTING_H

#include "engine/run/runtime.h"

/* A gp_lower_options' `probe`, which counts the objects of labels. */
const gp_value *gp_noting_probe(gp_builder *builder, const gp_value *value);

/* Once the data sets are known. */
bool gp_noting_start(gp_runtime *runtime, gp_error *error);

gp_noted_set *gp_noted_set_of(const gp_runtime *runtime, const gp_dataset *dataset); /* or NULL */

/* Takes the output of a probe at that node. It lies in the region, and is NULL if that is full. */
gp_sink *gp_noting_sink(const gp_runtime *runtime, const gp_dataset *dataset, int node,
                        gp_region *region);

/* Keeps a data set's notes in its record, and fetches them when it is skipped. */
bool gp_noting_save(const gp_runtime *runtime, const gp_dataset *dataset, gp_record_writer *record,
                    gp_error *error);
void gp_noting_restore(const gp_runtime *runtime, const gp_dataset *dataset);

/* Once the data sets have their states. `has_tables` says whether the collected ones were written.
 */
void gp_noting_finish(gp_runtime *runtime, bool has_tables);

#endif
