#include "engine/formats/format.h"

#include "engine/formats/io/outfile.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

bool gp_path_names_a_table(const char *path) {
    const uint8_t head[GP_PROBE_BYTES] = {0};
    for (const gp_format *const *format = gp_formats; *format; format++)
        if ((*format)->holds_tables && (*format)->probe && (*format)->probe(path, head))
            return true;
    return false;
}

static void replace_step(double *step, double given) {
    if (given != 0)
        *step = given;
    if (!gp_step_is_plausible(*step))
        *step = 0;
}

bool gp_image_redescribe(gp_image *image, const char *path, const gp_read_options *options,
                         gp_error *error) {
    replace_step(&image->calibration.x_um, options->calibration.x_um);
    replace_step(&image->calibration.y_um, options->calibration.y_um);
    replace_step(&image->calibration.z_um, options->calibration.z_um);
    replace_step(&image->calibration.frame_s, options->calibration.frame_s);
    if (options->replaces_names)
        image->channel_names = options->channel_names;
    int names = options->channel_name_count, channels = image->shape.c;
    return !options->channel_names || names == channels ||
           gp_fail(error, GP_INVALID,
                   "%s: it has %d channel%s, but `channels` has %d name%s; give one for each, in "
                   "brackets, or say with `axes` and `sizes` which pages are channels",
                   path, channels, channels == 1 ? "" : "s", names, names == 1 ? "" : "s");
}

/* Four channels of data are often stored as RGBA too, so only the samples can tell. A first row at
 * the type's maximum is taken for an opaque picture. */
static bool starts_opaque(gp_source *source) {
    const gp_image *image = &source->image;
    if (image->dtype != GP_U8 && image->dtype != GP_U16)
        return false;
    size_t bytes = (size_t)image->shape.x * gp_dtype_bytes(image->dtype), full = 0;
    uint8_t *row = calloc(bytes, 1);
    gp_patch alpha = {
        .c = 3, .height = 1, .width = image->shape.x, .data = row, .pitch_bytes = bytes};
    gp_error ignored; /* it comes again when the row is read in earnest */
    if (row && source->read(source, &alpha, 1, NULL, &ignored))
        while (full < bytes && row[full] == UINT8_MAX)
            full++;
    free(row);
    return full == bytes;
}

gp_file_source *gp_file_source_open(const char *const *paths, int path_count,
                                    const gp_read_options *options, const gp_log *log,
                                    gp_error *error) {
    if (path_count < 1) {
        gp_fail(error, GP_INVALID, "there is no file to read");
        return NULL;
    }
    const gp_format *format = gp_format_for_loading(paths[0], error);
    if (!format)
        return NULL;
    gp_scope scope = gp_scope_enter(NULL);
    gp_file_source *file = format->open_source(paths, path_count, options, log, error);
    /* To a reader, a file of another format only looks damaged. */
    if (!file && !format->holds_tables)
        gp_paths_share_a_format(paths, path_count, error);
    if (file && file->source.image.opaque_rgba)
        file->source.image.opaque_rgba = starts_opaque(&file->source);
    gp_scope_leave(scope);
    if (!file || gp_image_redescribe(&file->source.image, paths[0], options, error))
        return file;
    gp_file_source_close(file);
    return NULL;
}

static size_t length_without_last_slashes(const char *path) {
    size_t length = strlen(path);
    while (length && path[length - 1] == '/')
        length--;
    return length;
}

/* The length of the format's ending that the path has, or 0. */
static size_t ending_length(const gp_format *format, const char *path) {
    size_t length = format->folders ? length_without_last_slashes(path) : strlen(path);
    for (const char *const *ending = format->endings; ending && *ending; ending++) {
        size_t letters = strlen(*ending);
        if (length >= letters && strncasecmp(path + length - letters, *ending, letters) == 0)
            return letters;
    }
    return 0;
}

/* ".ome.tif, .png or .tif" */
static gp_phrase list_endings(bool images, bool tables) {
    gp_phrase list = {""};
    const char *held = NULL; /* until it is known whether it is the last */
    for (const gp_format *const *format = gp_formats; *format; format++) {
        if (!(*format)->endings || !((*format)->holds_tables ? tables : images))
            continue;
        if (held)
            gp_phrase_add(&list, list.text[0] ? ", %s" : "%s", held);
        held = (*format)->endings[0];
    }
    gp_phrase_add(&list, list.text[0] ? " or %s" : "%s", held ? held : "");
    return list;
}

gp_output_name gp_output_name_of(const char *path) {
    const char *slash = memrchr(path, '/', length_without_last_slashes(path));
    gp_output_name name = {.start = slash ? (size_t)(slash - path) + 1 : 0};
    size_t longest = 0;
    for (const gp_format *const *format = gp_formats; *format; format++)
        if (ending_length(*format, path) > longest) {
            name.format = *format;
            longest = ending_length(*format, path);
        }
    for (const gp_format *const *format = gp_formats; *format; format++)
        if ((*format)->folders && (!name.format || name.format == *format) &&
            (*format)->folders->names_part(path, &name.start, &name.owner_length))
            name.format = *format;
    name.is_folder = name.format && name.format->folders;
    return name;
}

const gp_format *gp_format_for_saving(const char *path, gp_error *error) {
    const gp_format *found = gp_output_name_of(path).format;
    if (!found)
        gp_fail(error, GP_INVALID, "'%s' must end in %s", path, list_endings(true, true).text);
    return found;
}

bool gp_format_takes(const gp_format *format, const char *parameter) {
    for (const char *const *name = format->parameters; name && *name; name++)
        if (strcmp(*name, parameter) == 0)
            return true;
    return false;
}

static bool accepts_size(const gp_image *image, gp_error *error) {
    /* Keeps every count of bytes well within 64 bits. */
    const double most_planes = INT32_MAX, most_bytes = 0x1p60;
    gp_shape shape = image->shape;
    for (int axis = 0; axis < GP_AXES; axis++)
        if (shape.size[axis] < 1)
            return gp_fail(error, GP_INVALID, "an image of %s is empty",
                           gp_shape_phrase(shape).text);
    double planes = (double)shape.t * shape.z * shape.c;
    if (planes > most_planes || planes * (double)gp_image_plane_bytes(image) > most_bytes)
        return gp_fail(error, GP_INVALID, "an image of %s is too large for one file",
                       gp_shape_phrase(shape).text);
    return true;
}

bool gp_format_accepts(const gp_format *format, const char *name, const gp_image *image,
                       const gp_write_options *options, gp_error *error) {
    if (image->kind == GP_KIND_TABLE)
        return format->holds_tables || gp_fail(error, GP_INVALID, "'%s' is a table; save it as %s",
                                               name, list_endings(false, true).text);
    if (format->holds_tables)
        return gp_fail(error, GP_INVALID,
                       "'%s' is an image; save it as .tif, or make a table of it with `measure` "
                       "or `stats`",
                       name);
    if (gp_dtype_bytes(image->dtype) > 4)
        return gp_fail(error, GP_INVALID, "%s cannot be saved", gp_dtype_names[image->dtype]);
    return accepts_size(image, error) &&
           (!format->accepts || format->accepts(image, options, error));
}

bool gp_output_check(const char *path, const gp_image *image, const gp_write_options *options,
                     const gp_planned_output *owner, gp_error *error) {
    gp_output_name name = gp_output_name_of(path);
    gp_scope scope = gp_scope_enter(NULL);
    bool ok = !name.is_folder || name.format->folders->check(path, image, options, owner, error);
    gp_scope_leave(scope);
    return ok;
}

void gp_output_tidy(const char *path) {
    gp_output_name name = gp_output_name_of(path);
    if (name.is_folder)
        name.format->folders->tidy(path);
    else
        gp_outfile_tidy(path);
}

gp_sink *gp_file_sink_open(const char *path, const gp_image *image, const gp_write_options *options,
                           const gp_log *log, gp_error *error) {
    const gp_format *format = gp_format_for_saving(path, error);
    if (!format || !gp_format_accepts(format, path, image, options, error))
        return NULL;
    gp_scope scope = gp_scope_enter(NULL);
    gp_sink *sink = format->open_sink(path, image, options, log, error);
    gp_scope_leave(scope);
    return sink;
}
