#include "engine/base/words.h"
#include "engine/formats/metadata/units.h"
#include "engine/formats/zarr/read/reader.h"
#include "engine/formats/zarr/read/series.h"

#include <math.h>
#include <string.h>

/* Leaves room in a path for any chunk's key. */
enum { MOST_FOLDER_BYTES = PATH_MAX - 128 };

static bool read_image(gp_zarr_reader *reader, const gp_stored_image *stored,
                       const gp_read_options *options, gp_error *error) {
    const gp_zarr_index *index = stored->container->index;
    if (index->is_bare)
        return gp_zarr_image_of_array(reader->store, options, &reader->image, stored->region,
                                      error);
    return gp_zarr_image_read(reader->store, reader->image_path, &reader->image, stored->region,
                              error);
}

static bool list_levels(const gp_zarr_reader *reader, gp_stored_image *stored, gp_error *error) {
    gp_plane_size *sizes = GP_NEW(stored->region, gp_plane_size, stored->level_count);
    if (!sizes)
        return gp_fail_memory(error);
    for (int level = 0; level < stored->level_count; level++) {
        gp_shape shape = stored->image.shape;
        if (level != stored->level &&
            !gp_zarr_level_read_shape(reader->store, &reader->image, level, &shape, error))
            return false;
        sizes[level] = (gp_plane_size){shape.y, shape.x};
    }
    stored->levels = sizes;
    return true;
}

static bool lay_out_chunks(gp_zarr_reader *reader, gp_stored_image *stored, gp_error *error) {
    const gp_zarr_array *array = &reader->array;
    gp_shape chunk = gp_zarr_shape_of(&reader->image, &array->chunk_shape);
    uint64_t sample_bytes = (uint64_t)array->type.bytes, bytes = sample_bytes;
    for (int i = array->rank - 1; i >= 0; i--) {
        int d = array->sample_order.of[i];
        if (reader->image.axes[d].axis != GP_AXES)
            reader->steps[reader->image.axes[d].axis] = bytes;
        if (__builtin_mul_overflow(bytes, (uint64_t)array->chunk_shape.of[d], &bytes))
            bytes = UINT64_MAX;
    }
    reader->chunk_bytes = bytes;
    reader->has_plain_rows = array->codec_count == 0 && bytes <= INT64_MAX &&
                             reader->steps[GP_X] == sample_bytes &&
                             reader->steps[GP_Y] == sample_bytes * (uint64_t)chunk.x;
    stored->piece = reader->has_plain_rows ? (gp_shape){{1, 1, 1, chunk.y, chunk.x}} : chunk;
    if (reader->has_plain_rows || bytes <= GP_ZARR_MOST_CHUNK_BYTES)
        return !array->is_sharded || gp_zarr_prepare_shards(reader, stored->region, error);
    return gp_fail(error, GP_FAILED,
                   "its chunks, of %s, are beyond the limit of 2 GiB; export it with smaller ones",
                   gp_shape_phrase(chunk).text);
}

static bool open_array(gp_zarr_reader *reader, gp_stored_image *stored, gp_error *error) {
    gp_zarr_array *array = &reader->array;
    if (!gp_zarr_level_read(reader->store, &reader->image, stored->level, array, error))
        return false;
    reader->folder = gp_zarr_join(reader->store, array->path, stored->region);
    if (!reader->folder)
        return gp_fail_memory(error);
    if (strlen(reader->folder) > MOST_FOLDER_BYTES)
        return gp_fail(error, GP_FAILED, "the path '%s' is too long", gp_shown(array->path).text);
    stored->image.shape = gp_zarr_shape_of(&reader->image, &array->shape);
    stored->type = array->type;
    stored->compression = array->compression.text[0] ? array->compression.text : NULL;
    return (lay_out_chunks(reader, stored, error) && gp_zarr_settle_keys(reader, error)) ||
           gp_zarr_locate(array->path, "", error);
}

static double *step_along(gp_calibration *calibration, gp_axis axis) {
    double *const steps[GP_AXES + 1] = {[GP_T] = &calibration->frame_s,
                                        [GP_Z] = &calibration->z_um,
                                        [GP_Y] = &calibration->y_um,
                                        [GP_X] = &calibration->x_um};
    return steps[axis];
}

static void calibrate(const gp_zarr_image *image, gp_stored_image *stored, gp_calibration given,
                      const gp_log *log) {
    static const char *const cures[] = {"pixel_size", "z_step", "frame_interval"};
    for (int d = 0; d < image->rank; d++) {
        const gp_zarr_axis *axis = &image->axes[d];
        double *step = step_along(&stored->image.calibration, axis->axis);
        /* In a TIFF, inches are nearly always a screen's. Here they are meant. */
        const char *name = axis->unit && strcmp(axis->unit, "inch") == 0 ? "in" : axis->unit;
        if (!step || !name || gp_unit_is_placeholder(name))
            continue;
        gp_step_kind kind = axis->axis == GP_T   ? GP_STEP_FRAME
                            : axis->axis == GP_Z ? GP_STEP_Z
                                                 : GP_STEP_PIXEL;
        double unit = gp_unit_size(kind, name);
        *step = fabs(image->levels[stored->level].scale[d]) * unit;
        if (unit == 0 && *step_along(&given, axis->axis) == 0)
            gp_log_say(log, GP_LOG_WARNING,
                       "its axis '%s' is in the unknown unit '%s', so its step is left out; give "
                       "`load` the right `%s`",
                       gp_shown(axis->name).text, gp_shown(axis->unit).text, cures[kind]);
    }
}

/* A list of another length was made for another image, so none of it can be trusted. */
static void name_channels(const gp_zarr_image *image, gp_image *out) {
    for (int c = 0; image->channel_count == out->shape.c && c < image->channel_count; c++) {
        if (*image->channel_names[c])
            out->channel_names = image->channel_names;
        if (image->channel_colors[c] != GP_NO_COLOR)
            out->channel_colors = image->channel_colors;
    }
}

static void warn_of_what_is_left_out(const gp_zarr_reader *reader, const gp_log *log) {
    const gp_zarr_image *image = &reader->image;
    for (int d = 0; d < image->rank; d++)
        if (image->axes[d].axis == GP_AXES && reader->array.shape.of[d] > 1)
            gp_log_say(log, GP_LOG_WARNING,
                       "its axis '%s' is not time, channel or space, so only the first of its %d "
                       "positions is read",
                       gp_shown(image->axes[d].name).text, reader->array.shape.of[d]);
    if (image->pyramid_count > 1)
        gp_log_say(log, GP_LOG_WARNING, "the image lists %d `multiscales`; only the first is read",
                   image->pyramid_count);
}

/* The image's folder stands for its many files. */
static bool name_folder(const gp_zarr_reader *reader, gp_stored_image *stored, gp_error *error) {
    const char *folder = gp_zarr_join(reader->store, reader->image_path, stored->region);
    struct stat status;
    if (folder && stat(folder, &status) != 0)
        return gp_fail_errno(error, "cannot be opened");
    if (!folder)
        return gp_fail_memory(error);
    gp_file_stamp stamp = gp_file_stamp_of(&status);
    stored->files = gp_region_copy(stored->region, &folder, sizeof folder);
    stored->stamps = gp_region_copy(stored->region, &stamp, sizeof stamp);
    stored->file_count = 1;
    return (stored->files && stored->stamps) || gp_fail_memory(error);
}

bool gp_zarr_describe(gp_stored_image *stored, const gp_read_options *options, const gp_log *log,
                      gp_error *error) {
    const gp_container *container = stored->container;
    const gp_zarr_index *index = container->index;
    const char *name = container->series_names[stored->series];
    gp_zarr_reader *reader = stored->state = GP_NEW(stored->region, gp_zarr_reader, 1);
    if (!reader)
        return gp_fail_memory(error);
    reader->store = container->path;
    reader->image_path = strcmp(name, ".") == 0 ? "" : name;
    clock_gettime(CLOCK_REALTIME, &reader->opened);
    if (!read_image(reader, stored, options, error))
        return false;
    stored->level_count = reader->image.level_count;
    if (stored->level >= stored->level_count)
        return true;
    if (!open_array(reader, stored, error) || !list_levels(reader, stored, error))
        return false;
    stored->format = index->is_bare ? "Zarr array" : NULL;
    calibrate(&reader->image, stored, options->calibration, log);
    name_channels(&reader->image, &stored->image);
    warn_of_what_is_left_out(reader, log);
    if (!options->labels && (strstr(name, "/labels/") || strstr(name, "labels/") == name))
        gp_log_say(log, GP_LOG_WARNING,
                   "series %d is the labels '%s', which are read as intensities; add `kind: "
                   "labels`, or take only the images by their paths in the store",
                   stored->series, gp_shown(name).text);
    /* The list of series may be much older than what has just been read. */
    return name_folder(reader, stored, error) &&
           gp_zarr_check_document(reader->store, "", &index->root, error);
}
