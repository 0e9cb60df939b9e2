/* A dialect is one way of describing a stack in a TIFF file. Each has a file in dialects/ and a
 * line in series.c. */
#ifndef GP_FORMATS_TIFF_READ_DIALECT_H
#define GP_FORMATS_TIFF_READ_DIALECT_H

#include "engine/formats/metadata/units.h"
#include "engine/formats/tiff/read/series.h"

/* A dialect with several series goes through the whole file once, and keeps what it finds here.
 * Nothing in it may depend on the series that is wanted. It is dropped after a disagreement. */
typedef struct {
    gp_region region;
    struct gp_ome_set *ome;
    struct gp_mm_list *micromanager;
    struct gp_saved_arrays *tifffile;
    struct gp_page_groups *plain;
    bool pages_mended; /* their types or offsets have been corrected */
    bool spoilt;       /* by a disagreement, which may have cut it short */
    /* Repeated for each series; see gp_survey_uses and gp_survey_warn. */
    gp_indexed_file **files;
    const char **warnings;
    int file_count, warning_count;
} gp_survey;

/* What a dialect has noted while it read one series. */
typedef struct {
    const char *hint; /* added to the warning that there are more series */
    bool declined;    /* the dialect has nothing to say, so a later one may */
    const char *disagreement, *shortfall;
    bool one_directory; /* the pages come from gp_series_repeat */
    gp_phrase unknown_units[GP_STEP_KINDS];
    int dots_per_inch;          /* what a resolution in centimetres seems to have been; else 0 */
    uint64_t description_bytes; /* read so far */
} gp_dialect_notes;

struct gp_reading {
    /* The file. */
    gp_catalog *catalog;
    gp_indexed_file *indexed;
    const gp_infile *file;
    gp_ifd first;                /* no tags, in a file of metadata alone */
    const char *descriptions[2]; /* of the first page; "" if absent */
    uint8_t head[40];            /* the file's first bytes, then zeros */
    /* The pages that are not flagged as thumbnails or pyramid levels. Series may point into it. */
    const gp_stored_page **full_pages;
    int full_count;
    bool renames, alone; /* as in gp_series_request */
    gp_survey survey;

    /* The series that is being read. */
    const gp_read_options *options;
    const gp_log *log;
    gp_region *region; /* lasts as long as the series */
    gp_region scratch; /* freed when the series has been read */
    int wanted;        /* a dialect may change it unless it was `chosen` */
    bool chosen;       /* by the user */
    gp_dialect_notes found;
};

typedef struct {
    const char *name;
    bool (*recognises)(const gp_reading *reading);
    /* Sets the series' count, if not 1, and describes the wanted one if it exists. A dialect that
     * sets no pages leaves them to gp_plain_pages. Messages name the file. */
    bool (*read)(gp_reading *reading, gp_series *series, gp_error *error);
} gp_dialect;

extern const gp_dialect gp_dialect_ome, gp_dialect_micromanager, gp_dialect_ndtiff, gp_dialect_lsm,
    gp_dialect_stk, gp_dialect_imagej, gp_dialect_tifffile, gp_dialect_metaseries, gp_dialect_svs,
    gp_dialect_scanimage, gp_dialect_fluoview, gp_dialect_qptiff, gp_dialect_plain;

/* A series for each size and type of page, with unlabelled pages. */
bool gp_plain_pages(gp_reading *reading, gp_series *series, gp_error *error);

/* Whether `small` could show the same picture as `large`; for the second, at half its size or
 * less. */
bool gp_page_is_smaller_copy(const gp_page_format *large, const gp_page_format *small);
bool gp_plain_is_level(const gp_page_format *large, const gp_page_format *small);

/* The pixel size from a page's resolution tags, in units of so many micrometres. If both are 0,
 * the tags' own unit is used. */
bool gp_plain_resolution(gp_reading *reading, const gp_ifd *ifd, double x_um, double y_um,
                         gp_calibration *calibration, gp_error *error);

/* Records that the metadata does not fit the pages: an error, unless the user names the axes.
 * Returns true, for `return gp_reading_disagrees(...)`. */
bool gp_reading_disagrees(gp_reading *reading, const char *format, ...) GP_PRINTF(2, 3);

/* The same where pages are only missing, which `incomplete` also allows. The dialect goes on to
 * describe the series as it was planned, with those pages NULL or beyond its `page_count`. */
bool gp_reading_falls_short(gp_reading *reading, const char *format, ...) GP_PRINTF(2, 3);

/* As gp_unit_size, and a unit that is not known will be warned of. `fallback` is for a null name.
 */
double gp_reading_unit(gp_reading *reading, gp_step_kind kind, const char *name, double fallback);

/* Corrects the type of the file's unsigned pages that have so many bits. */
bool gp_reading_retype(gp_reading *reading, uint32_t bits, uint32_t number, bool biased,
                       gp_error *error);

/* Every series of the file depends on this other file, or has this warning. */
bool gp_survey_uses(gp_reading *reading, gp_indexed_file *indexed, gp_error *error);
bool gp_survey_warn(gp_reading *reading, gp_error *error, const char *format, ...) GP_PRINTF(3, 4);

/* Copies the names of the series, of which any may be NULL, for `series_names`. */
bool gp_survey_keep_names(gp_reading *reading, const char *const *names, int count,
                          const char *const **kept, gp_error *error);

/* Puts the file's name in front of the message. Returns false. */
bool gp_reading_blame(const gp_reading *reading, gp_error *error);

/* Warns that `what` is left unknown, because of `cause`. */
void gp_reading_skips(const gp_reading *reading, const char *what, const gp_error *cause);

/* The path of a file that the metadata names, which is never outside the folder. It lies in the
 * survey's region, and is NULL if memory runs out. */
const char *gp_reading_sibling(gp_reading *reading, const char *name);

/* Text from a file, fit for a message: in quotes, shortened, and with no control characters. */
gp_phrase gp_quoted(const char *text);

/* Gives the series the file's full pages from number `first` on, of which there are `present`. A
 * count other than `promised` is a shortfall or a disagreement; `who` is like "the LSM record". */
void gp_series_take(gp_reading *reading, gp_series *series, int first, int present,
                    int64_t promised, const char *who);

/* Gives the series room for `count` pages, all NULL. */
bool gp_series_reserve(gp_reading *reading, gp_series *series, int64_t count, gp_error *error);

/* Gives the series `count` pages whose pixels lie back to back from those of the flat `first`. */
bool gp_series_repeat(gp_reading *reading, gp_series *series, const gp_stored_page *first,
                      int64_t count, gp_error *error);

/* Whether there is room for at least a second such page. */
bool gp_page_is_followed(const gp_stored_page *first);

/* Add the next channel's name, which is UTF-8, or its colour. */
bool gp_series_name(gp_reading *reading, gp_series *series, const char *name, gp_error *error);
bool gp_series_color(gp_reading *reading, gp_series *series, gp_color color, gp_error *error);

/* Two choices for a series' `is_level`. */
bool gp_level_is_flagged(gp_reading *reading, const gp_stored_page *page);
bool gp_level_is_any(gp_reading *reading, const gp_stored_page *page);

/* Lists the series' levels, and gives it the pages and the pixel size of the one that is wanted. */
bool gp_series_take_level(gp_reading *reading, gp_series *series, gp_error *error);

/* Replaces the stored pages of a `turned` series by gp_turned_pages. */
bool gp_series_turn(gp_reading *reading, gp_series *series, gp_error *error);

#endif
