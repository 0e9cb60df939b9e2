/* A file format. Define one as `const gp_format gp_format_NAME = {` at the start of a line, in a
 * file of a build list's `format_sources`, and the build puts it in the registry. A new folder's
 * build.am is included from engine/formats/build.am. The help of `save` in save.c, and
 * docs/files.md, list the formats by hand. */
#ifndef GP_FORMATS_FORMAT_H
#define GP_FORMATS_FORMAT_H

#include "engine/base/log.h"
#include "engine/formats/io/stamp.h"
#include "engine/formats/options.h"
#include "engine/stream/sink.h"
#include "engine/stream/source.h"

typedef struct {
    int32_t height, width;
} gp_plane_size;

/* The samples from `start` up to, but without, `stop`. All zero is empty. */
typedef struct {
    gp_shape start, stop;
} gp_image_box;

static inline bool gp_image_box_is_empty(const gp_image_box *box) {
    for (int axis = 0; axis < GP_AXES; axis++)
        if (box->start.size[axis] >= box->stop.size[axis])
            return true;
    return false;
}

/* A source that reads files, and what `gpipe info` tells of them. */
typedef struct gp_file_source {
    gp_source source;
    int series_count;
    const char *const *series_names; /* NULL, or one for each, "" where unknown */
    const gp_plane_size *levels;     /* of the series, largest first; may be NULL if it has one */
    int level_count;
    const char *format;       /* "OME-TIFF", "ImageJ TIFF" ... */
    const char *stored_dtype; /* "int16", "uint12" ... */
    const char *compression;
    int file_count;
    const char *const *files;    /* every file that the samples or the metadata come from */
    const gp_file_stamp *stamps; /* one for each of `files`, taken when it was opened */

    /* Both NULL unless `files` are folders, whose own stamps say nothing of what is in them. The
     * box holds all that has been read so far, of any one folder. The digest tells versions of the
     * metadata and of a box apart, and takes time in proportion to the box. */
    gp_image_box (*box_read)(struct gp_file_source *file);
    bool (*digest)(struct gp_file_source *file, const gp_image_box *box, uint64_t *digest,
                   gp_error *error);
} gp_file_source;

/* What a folder is to a wildcard. */
typedef enum {
    GP_FOLDER_PLAIN,
    GP_FOLDER_PART, /* of a store, or a store with no images of its own */
    GP_FOLDER_IMAGE /* an image in a store, or a store of images */
} gp_folder_role;

enum { GP_PROBE_BYTES = 64 };

typedef struct {
    const gp_image *image;
    const gp_write_options *options;
} gp_planned_output;

/* What a format adds whose outputs are folders. Such an output may have *parts*, which are saved
 * under paths of their own, with it or later: an image is the *owner* of its labels. */
typedef struct {
    /* Whether the path names a part. If so, it sets the two places of gp_output_name. */
    bool (*names_part)(const char *path, size_t *start, size_t *owner_length);
    /* As gp_output_check. */
    bool (*check)(const char *path, const gp_image *image, const gp_write_options *options,
                  const gp_planned_output *owner, gp_error *error);
    void (*tidy)(const char *path); /* as gp_output_tidy */
} gp_folder_format;

typedef struct {
    const char *name;

    /* --- Reading; both NULL for a format that is only written. */

    /* Whether the file is of this format. `head` is its first GP_PROBE_BYTES, padded with zeros;
     * of a folder it is all zeros. */
    bool (*probe)(const char *path, const uint8_t *head);
    gp_folder_role (*folder_role)(const char *path);             /* NULL unless it reads folders */
    void (*warn_of_gaps)(const char *folder, const gp_log *log); /* likewise */
    /* As gp_file_source_open, but with the names and calibration that the file has. */
    gp_file_source *(*open_source)(const char *const *paths, int path_count,
                                   const gp_read_options *options, const gp_log *log,
                                   gp_error *error);

    /* --- Writing; all zero for a format that is only read. */

    const char *const *endings; /* the usual one first, then the others, then NULL */
    /* The parameters of `save` that apply beside `in` and `path`, then NULL. Naming "dtype" is all
     * that it takes to have that. One that is new also goes into save.c and gp_write_options. */
    const char *const *parameters;
    bool holds_tables;               /* and no images */
    const gp_folder_format *folders; /* NULL if an output is one file */
    /* Optional: the default, as YAML text, of a parameter of `save` that has one for this path. */
    const char *(*fallback)(const char *path, const char *parameter);
    /* Optional: as a node's `check`, for the values of those parameters. */
    const char *(*check_options)(const gp_write_options *options, gp_error *error);
    /* Optional: fails with GP_INVALID if it cannot hold such an image. Touches no file. */
    bool (*accepts)(const gp_image *image, const gp_write_options *options, gp_error *error);
    /* As gp_file_sink_open, for what it accepts. */
    gp_sink *(*open_sink)(const char *path, const gp_image *image, const gp_write_options *options,
                          const gp_log *log, gp_error *error);
} gp_format;

/* Sorted by the names of their variables, then NULL. */
extern const gp_format *const gp_formats[];

/* Reads headers, and tells the format by the first file's content. Several paths are joined into
 * one stack, in the order given. Messages name the file. `log` must outlive the source. Options
 * that do not fit the file are GP_INVALID; all else is GP_FAILED. */
gp_file_source *gp_file_source_open(const char *const *paths, int path_count,
                                    const gp_read_options *options, const gp_log *log,
                                    gp_error *error);

/* Part of that: puts the names and calibration that `load` gives in place of the file's. */
bool gp_image_redescribe(gp_image *image, const char *path, const gp_read_options *options,
                         gp_error *error);

static inline void gp_file_source_close(gp_file_source *file) {
    gp_source_close(file ? &file->source : NULL);
}

/* The format that reads a file or folder, by its content. If there is none, `error` names the path
 * and says what it seems to be. */
const gp_format *gp_format_for_loading(const char *path, gp_error *error);

/* Fails, naming it, if a file is not of the first one's format. Leaves `error` alone otherwise. */
bool gp_paths_share_a_format(const char *const *paths, int path_count, gp_error *error);

/* Whether a file of this name is read as a table. Touches no file. */
bool gp_path_names_a_table(const char *path);

gp_folder_role gp_folder_role_of(const char *path);

/* Warns of what a store's metadata lists in this folder, which ends with a slash, but is not there:
 * no wildcard can miss it. */
void gp_folder_warn_of_gaps(const char *folder, const gp_log *log);

/* Whether a format takes the file for its own, by its first bytes or its name. */
bool gp_file_has_a_format(const char *path);

/* What `gpipe info` prints. */
void gp_file_source_describe(const gp_file_source *file, bool json, gp_text *out);

/* The format that is written under this name, by its ending in any letter case. If there is none,
 * `error` lists the endings. */
const gp_format *gp_format_for_saving(const char *path, gp_error *error);

/* What an output's path, or a pattern for it, says by its spelling. */
typedef struct {
    const gp_format *format; /* NULL if none is written under this name */
    size_t start; /* where the name of what it writes starts; of a part, the whole store's name */
    size_t owner_length; /* of a part: how much of the path names its owner; otherwise 0 */
    bool is_folder;
} gp_output_name;

gp_output_name gp_output_name_of(const char *path);

bool gp_format_takes(const gp_format *format, const char *parameter);

/* Whether the format can hold the image or table, which messages call `name`. Touches no file, and
 * fails with GP_INVALID. */
bool gp_format_accepts(const gp_format *format, const char *name, const gp_image *image,
                       const gp_write_options *options, gp_error *error);

/* Whether a folder could be written there, judging by what is there now. Changes nothing, and
 * passes every file. `owner` is that of a part, if they are written together; otherwise NULL. */
bool gp_output_check(const char *path, const gp_image *image, const gp_write_options *options,
                     const gp_planned_output *owner, gp_error *error);

/* Removes what a killed process left beside an output. Writing it again does so too. */
void gp_output_tidy(const char *path);

/* Makes missing folders. Every argument must outlive the sink. */
gp_sink *gp_file_sink_open(const char *path, const gp_image *image, const gp_write_options *options,
                           const gp_log *log, gp_error *error);

#endif
