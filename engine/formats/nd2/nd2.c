/* Nikon ND2, versions 2 and 3. Each stage position is a series. */
#include "engine/formats/nd2/frames.h"
#include "engine/formats/nd2/layout.h"

#include <math.h>
#include <string.h>

typedef struct {
    gp_nd2_chunks chunks;
    gp_nd2_picture picture;
    gp_nd2_layout layout;
} nd2_index;

/* Version 1 is a JPEG 2000 file with boxes of its own, and starts like any other such file. */
static bool is_jpeg_2000(const uint8_t *head) {
    static const uint8_t signature[] = {0, 0, 0, 12, 'j', 'P', ' ', ' ', '\r', '\n', 0x87, '\n'};
    return memcmp(head, signature, sizeof signature) == 0;
}

static bool probe(const char *path, const uint8_t *head) {
    (void)path;
    return gp_nd2_has_chunks(head) || is_jpeg_2000(head);
}

static bool refuse_legacy(const gp_infile *file, gp_error *error) {
    const uint8_t *head = gp_infile_peek(file, 0, 12, "its header", error);
    return head && (!is_jpeg_2000(head) ||
                    gp_fail(error, GP_FAILED,
                            "legacy ND2 (version 1) and other JPEG 2000 files are not supported; "
                            "save it again from NIS-Elements, or export it as OME-TIFF with Fiji"));
}

static bool check_contents(const gp_infile *file, const gp_nd2_chunks *chunks, gp_error *error) {
    if (chunks->frame_count && chunks->records[GP_ND2_ATTRIBUTES].length)
        return true;
    const char *missing = chunks->frame_count ? "the record of its image size" : "its first frame";
    return chunks->map_is_lost
               ? gp_infile_cut_short(file, missing, error)
               : gp_fail(error, GP_FAILED, "its map does not list %s" GP_ND2_DAMAGED, missing);
}

static bool read_records(gp_container *container, const gp_read_options *options, nd2_index *index,
                         gp_region *scratch, gp_error *error) {
    static const char *const subjects[] = {[GP_ND2_ATTRIBUTES] = "its image size",
                                           [GP_ND2_EXPERIMENT] = "its loops",
                                           [GP_ND2_PICTURE] = "its channels"};
    const gp_nd2_value *trees[GP_ND2_TIMES];
    for (int i = 0; i < GP_ND2_TIMES; i++)
        if (!gp_nd2_tree_read(container->file, index->chunks.records[i], subjects[i], scratch,
                              &trees[i], error))
            return false;
    if (!gp_nd2_picture_read(trees[GP_ND2_ATTRIBUTES], trees[GP_ND2_PICTURE], container->region,
                             &index->picture, error) ||
        !gp_nd2_frames_check(container->file, &index->chunks, &index->picture, error) ||
        !gp_nd2_layout_make(&index->chunks, trees[GP_ND2_ATTRIBUTES], trees[GP_ND2_EXPERIMENT],
                            options, container->region, &index->layout, error))
        return false;
    container->series_count = index->layout.series_count;
    return gp_nd2_position_names(&index->layout.loops, container->series_count, container->region,
                                 &container->series_names, error);
}

static bool index_file(gp_container *container, const gp_read_options *options, gp_error *error) {
    const gp_infile *file = container->file;
    nd2_index *index = container->index = GP_NEW(container->region, nd2_index, 1);
    if (!index)
        return gp_fail_memory(error);
    if (!file)
        return gp_fail(error, GP_FAILED,
                       "is a folder, and no ND2 file; leave it out with `exclude`");
    if (!refuse_legacy(file, error) ||
        !gp_nd2_chunks_read(file, container->region, &index->chunks, error) ||
        !check_contents(file, &index->chunks, error))
        return false;
    gp_region scratch = {0};
    bool ok = read_records(container, options, index, &scratch, error);
    gp_region_free(&scratch);
    return ok;
}

static const gp_nd2_frame *frame_at(const gp_stored_image *stored, int32_t t, int32_t z) {
    const nd2_index *index = stored->container->index;
    return gp_nd2_find_frame(&index->chunks,
                             gp_nd2_frame_number(&index->layout.loops, stored->series, t, z));
}

/* 0 if the times are not known. */
static bool measure_interval(const gp_stored_image *stored, double *seconds, gp_error *error) {
    const nd2_index *index = stored->container->index;
    const gp_infile *file = stored->container->file;
    int32_t steps = stored->image.shape.t - 1;
    double first_ms, last_ms;
    *seconds = 0;
    if (steps == 0 || index->layout.in_a_row)
        return true;
    if (!gp_nd2_frame_time(file, &index->chunks, frame_at(stored, 0, 0), &first_ms, error) ||
        !gp_nd2_frame_time(file, &index->chunks, frame_at(stored, steps, 0), &last_ms, error))
        return false;
    if (first_ms >= 0 && gp_step_is_plausible(last_ms - first_ms))
        *seconds = (last_ms - first_ms) / 1000 / steps;
    return true;
}

static bool calibrate(gp_stored_image *stored, const gp_read_options *options, const gp_log *log,
                      gp_error *error) {
    const double tolerance = 0.1;
    const nd2_index *index = stored->container->index;
    const gp_nd2_layout *layout = &index->layout;
    double measured_s, stated_s = layout->period_s;
    if (!measure_interval(stored, &measured_s, error))
        return false;
    stored->image.calibration.z_um = layout->z_step_um;
    stored->image.calibration.frame_s = stated_s > 0 ? stated_s : measured_s;
    bool doubtful = options->calibration.frame_s == 0 && measured_s > 0;
    if (doubtful && layout->uneven)
        gp_log_say(log, GP_LOG_WARNING,
                   "its phases have different frame intervals; taking the mean, %g s, unless "
                   "`frame_interval` says otherwise",
                   measured_s);
    else if (doubtful && stated_s > 0 && fabs(measured_s - stated_s) > tolerance * stated_s)
        gp_log_say(log, GP_LOG_WARNING,
                   "its frame interval was set to %g s, but the frames are %g s apart on average; "
                   "taking the first, unless `frame_interval` says otherwise",
                   stated_s, measured_s);
    if (options->calibration.x_um == 0 && fabs(index->picture.aspect - 1) > 1e-3)
        gp_log_say(
            log, GP_LOG_WARNING,
            "its pixels have an aspect ratio of %g, but are taken as square; give `load` the "
            "right `pixel_size`",
            index->picture.aspect);
    return true;
}

static void warn_of_losses(const gp_stored_image *stored, const gp_log *log) {
    const nd2_index *index = stored->container->index;
    const gp_nd2_layout *layout = &index->layout;
    if (layout->time_points)
        gp_log_say(log, GP_LOG_WARNING, "%s; taking the first %d of %d time points of series %d",
                   layout->warning, stored->image.shape.t,
                   gp_nd2_loops_size(&layout->loops, GP_ND2_TIME), stored->series);
    else if (layout->warning)
        gp_log_say(log, GP_LOG_WARNING, "%s", layout->warning);
    if (index->picture.channels_are_unknown && stored->image.shape.c > 1)
        gp_log_say(log, GP_LOG_WARNING,
                   "it does not describe its %d channels, so they come in the stored order, which "
                   "for a colour camera is blue, green, red",
                   stored->image.shape.c);
}

static bool describe(gp_stored_image *stored, const gp_read_options *options, const gp_log *log,
                     gp_error *error) {
    const nd2_index *index = stored->container->index;
    const gp_nd2_layout *layout = &index->layout;
    stored->image = index->picture.image;
    stored->image.shape.t = layout->time_points ? layout->time_points[stored->series]
                                                : gp_nd2_loops_size(&layout->loops, GP_ND2_TIME);
    stored->image.shape.z = gp_nd2_loops_size(&layout->loops, GP_ND2_SLICE);
    stored->type = index->picture.type;
    stored->samples = stored->image.shape.c;
    stored->piece = gp_nd2_frame_piece(&index->picture);
    stored->compression = index->picture.deflated ? "deflate" : NULL;
    stored->level_count = 1;
    warn_of_losses(stored, log);
    return calibrate(stored, options, log, error);
}

static bool fetch(const gp_stored_image *stored, uint64_t piece, const gp_patch *parts, int count,
                  gp_delivery *to, gp_error *error) {
    (void)piece;
    const nd2_index *index = stored->container->index;
    return gp_nd2_frame_fetch(stored->container->file, &index->picture,
                              frame_at(stored, parts->t, parts->z), parts, count, to, error);
}

static gp_file_source *open_source(const char *const *paths, int path_count,
                                   const gp_read_options *options, const gp_log *log,
                                   gp_error *error) {
    static const gp_container_format nd2 = {"Nikon ND2", index_file, describe, NULL, fetch};
    return gp_container_open(&nd2, paths, path_count, options, log, error);
}

const gp_format gp_format_nd2 = {
    .name = "ND2",
    .probe = probe,
    .open_source = open_source,
};
