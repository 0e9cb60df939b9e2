/* What Micro-Manager's two formats share: a list of pages with their coordinates, in the order of
 * acquisition, and a summary in JSON. */
#ifndef GP_FORMATS_TIFF_DIALECTS_MICROMANAGER_H
#define GP_FORMATS_TIFF_DIALECTS_MICROMANAGER_H

#include "engine/formats/tiff/read/dialect.h"

enum { GP_MM_POSITION = 3, GP_MM_COORDINATES, GP_MM_SUMMARY_MARK = 2355492 };

typedef struct {
    int32_t at[GP_MM_COORDINATES]; /* T, Z, C, position; any numbers, of which the order counts */
    const gp_stored_page *page;
} gp_mm_entry;

typedef struct {
    gp_mm_entry *entries;
    int count;
} gp_mm_list;

/* Room for one more, in the reading's scratch region; NULL if there is none. */
gp_mm_entry *gp_mm_append(gp_reading *reading, gp_mm_list *list, gp_error *error);

/* The page whose directory, or with `by_pixels` whose first strip, lies at an offset; or NULL. */
const gp_stored_page *gp_mm_page_at(const gp_indexed_file *file, uint64_t offset, bool by_pixels);

/* Makes a series of each position. */
bool gp_mm_arrange(gp_reading *reading, gp_mm_list *list, gp_series *series, gp_error *error);

/* Calibration and channel names, from the summary whose mark is at `offset` in the header. */
bool gp_mm_summarise(gp_reading *reading, unsigned offset, gp_series *series, gp_error *error);

#endif
