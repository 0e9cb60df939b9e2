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

/* The survey of both formats. */
typedef struct gp_mm_list {
    gp_mm_entry *entries;
    int count;
    int *starts; /* of each position among the sorted entries, and then `count` */
    int position_count;
    const char **labels; /* by the position's coordinate; any may be NULL; only during the survey */
    int label_count;
    const char *const *position_names; /* for `series_names` */
    /* The summary. Its names and colours are for a series that has as many channels. */
    gp_calibration calibration;
    const char **names;
    gp_color *colors;
    int name_count, color_count;
} gp_mm_list;

/* Room for one more, in the survey's region; NULL if there is none. */
gp_mm_entry *gp_mm_append(gp_reading *reading, gp_mm_list *list, gp_error *error);

/* The page whose directory, or with `by_pixels` whose first strip, lies at an offset; or NULL. */
const gp_stored_page *gp_mm_page_at(const gp_indexed_file *file, uint64_t offset, bool by_pixels);

/* Ends the survey: sorts the list, and reads the summary whose mark is at `offset` in the header.
 * Names and labels that the list has already are kept. */
bool gp_mm_finish_survey(gp_reading *reading, gp_mm_list *list, unsigned offset, gp_error *error);

/* Each position in the surveyed list is a series. Fails if `list` is NULL, as a failed survey
 * leaves it. */
bool gp_mm_read(gp_reading *reading, const gp_mm_list *list, gp_series *series, gp_error *error);

#endif
