#include "engine/formats/format.h"

#include "engine/base/json.h"

#include <math.h>
#include <string.h>

/* Quoted as in JSON, so that a name from a file cannot drive the terminal. */
static void add_list(gp_text *out, const char *const *items, int count) {
    for (int i = 0; i < count; i++) {
        gp_text_puts(out, i ? ", " : "");
        gp_json_quote(out, items[i]);
    }
}

static gp_phrase color_phrase(gp_color color) {
    gp_phrase phrase = {""};
    gp_phrase_add(&phrase, "#%06x", (unsigned)color);
    return phrase;
}

static void json_texts(gp_json *json, const char *key, const char *const *items, int count) {
    if (!items) {
        gp_json_string(json, key, NULL);
        return;
    }
    gp_json_array(json, key, GP_JSON_ONE_LINE);
    for (int i = 0; i < count; i++)
        gp_json_string(json, NULL, items[i]);
    gp_json_end(json);
}

static void json_colors(gp_json *json, const char *key, const gp_color *colors, int count) {
    if (!colors) {
        gp_json_string(json, key, NULL);
        return;
    }
    gp_json_array(json, key, GP_JSON_ONE_LINE);
    for (int i = 0; i < count; i++)
        gp_json_string(json, NULL, colors[i] == GP_NO_COLOR ? NULL : color_phrase(colors[i]).text);
    gp_json_end(json);
}

static void json_step(gp_json *json, const char *key, double step) {
    gp_json_number(json, key, step > 0 ? step : NAN);
}

/* A format that knows no pyramid lists no levels. */
static gp_plane_size level_size(const gp_file_source *info, int level) {
    gp_shape shape = info->source.image.shape;
    return info->levels ? info->levels[level] : (gp_plane_size){shape.y, shape.x};
}

static int count_levels(const gp_file_source *info) {
    return info->levels ? info->level_count : 1;
}

static void json_levels(gp_json *json, const gp_file_source *info) {
    gp_json_array(json, "levels", GP_JSON_ONE_LINE);
    for (int i = 0; i < count_levels(info); i++) {
        gp_json_array(json, NULL, GP_JSON_ONE_LINE);
        gp_json_integer(json, NULL, level_size(info, i).height);
        gp_json_integer(json, NULL, level_size(info, i).width);
        gp_json_end(json);
    }
    gp_json_end(json);
}

static void report_json(const gp_file_source *info, gp_text *out) {
    static const char *const size_keys[GP_AXES] = {"size_t", "size_z", "size_c", "height", "width"};
    const gp_image *image = &info->source.image;
    gp_json json = {.out = out};
    gp_json_object(&json, NULL, GP_JSON_LINES);
    gp_json_string(&json, "format", info->format);
    for (int axis = 0; axis < GP_AXES; axis++)
        gp_json_integer(&json, size_keys[axis], image->shape.size[axis]);
    gp_json_string(&json, "dtype", gp_dtype_names[image->dtype]);
    gp_json_string(&json, "stored_dtype", info->stored_dtype);
    gp_json_string(&json, "compression", info->compression);
    gp_json_bool(&json, "rgb", image->rgb);
    gp_json_integer(&json, "series", info->series_count);
    json_texts(&json, "series_names", info->series_names, info->series_count);
    json_levels(&json, info);
    json_step(&json, "pixel_size_x_um", image->calibration.x_um);
    json_step(&json, "pixel_size_y_um", image->calibration.y_um);
    json_step(&json, "z_step_um", image->calibration.z_um);
    json_step(&json, "frame_interval_s", image->calibration.frame_s);
    json_texts(&json, "channel_names", image->channel_names, image->shape.c);
    json_colors(&json, "channel_colors", image->channel_colors, image->shape.c);
    json_texts(&json, "files", info->files, info->file_count);
    gp_json_end(&json);
    gp_text_puts(out, "\n");
}

static void report_calibration(const gp_image *image, gp_text *out) {
    const gp_calibration *steps = &image->calibration;
    if (steps->x_um > 0 && steps->y_um > 0)
        gp_text_printf(out, "pixel size      %.6g x %.6g um\n", steps->x_um, steps->y_um);
    else if (steps->x_um > 0)
        gp_text_printf(out, "pixel size      %.6g um in x\n", steps->x_um);
    else
        gp_text_puts(out, "pixel size      unknown\n");
    if (steps->z_um > 0)
        gp_text_printf(out, "z step          %.6g um\n", steps->z_um);
    else if (image->shape.z > 1)
        gp_text_puts(out, "z step          unknown\n");
    if (steps->frame_s > 0)
        gp_text_printf(out, "frame interval  %.6g s\n", steps->frame_s);
    else if (image->shape.t > 1)
        gp_text_puts(out, "frame interval  unknown\n");
}

static void report_levels(const gp_file_source *info, gp_text *out) {
    for (int i = 0, count = count_levels(info); count > 1 && i < count; i++)
        gp_text_printf(out, "%-16s%d: Y%d X%d\n", i ? "" : "levels", i, level_size(info, i).height,
                       level_size(info, i).width);
}

static void report_series(const gp_file_source *info, gp_text *out) {
    enum { MOST_NAMES = 20 };
    int count = info->series_count;
    if (count < 2)
        return;
    gp_text_printf(out, "series          one of %d\n", count);
    for (int i = 0; info->series_names && i < GP_MIN(count, MOST_NAMES); i++) {
        if (!info->series_names[i][0])
            continue;
        gp_text_printf(out, "%16s%d: ", "", i);
        gp_json_quote(out, info->series_names[i]);
        gp_text_puts(out, "\n");
    }
    if (info->series_names && count > MOST_NAMES)
        gp_text_printf(out, "%16sand %d more, which --json lists\n", "", count - MOST_NAMES);
}

static void report_text(const gp_file_source *info, gp_text *out) {
    const gp_image *image = &info->source.image;
    const char *dtype = gp_dtype_names[image->dtype];
    uint64_t bytes;
    if (__builtin_mul_overflow(gp_shape_planes(image->shape), gp_image_plane_bytes(image), &bytes))
        bytes = UINT64_MAX;
    gp_text_printf(out, "format          %s", info->format);
    if (info->file_count > 1)
        gp_text_printf(out, ", in %d files", info->file_count);
    gp_text_printf(out, "\nsize            %s (%s)\n", gp_shape_phrase(image->shape).text,
                   gp_bytes_phrase(bytes).text);
    gp_text_printf(out, "type            %s%s", dtype, image->rgb ? " RGB" : "");
    if (strcmp(dtype, info->stored_dtype) != 0)
        gp_text_printf(out, ", stored as %s", info->stored_dtype);
    gp_text_printf(out, "\ncompression     %s\n", info->compression);
    report_calibration(image, out);
    if (image->channel_names) {
        gp_text_puts(out, "channels        ");
        add_list(out, image->channel_names, image->shape.c);
        gp_text_puts(out, "\n");
    }
    for (int c = 0; image->channel_colors && c < image->shape.c; c++) {
        gp_color color = image->channel_colors[c];
        gp_text_printf(out, "%s%s%s", c ? ", " : "colours         ",
                       color == GP_NO_COLOR ? "unknown" : color_phrase(color).text,
                       c + 1 == image->shape.c ? "\n" : "");
    }
    report_levels(info, out);
    report_series(info, out);
}

static void report_table(const gp_file_source *info, bool as_json, gp_text *out) {
    const gp_schema *schema = info->source.image.schema;
    if (!as_json) {
        gp_text_printf(out, "format          %s\ncolumns         ", info->format);
        for (int i = 0; i < schema->count; i++) {
            gp_text_puts(out, i ? ", " : "");
            gp_json_quote(out, schema->columns[i].name);
        }
    } else {
        gp_json json = {.out = out};
        gp_json_object(&json, NULL, GP_JSON_LINES);
        gp_json_string(&json, "format", info->format);
        gp_json_array(&json, "columns", GP_JSON_ONE_LINE);
        for (int i = 0; i < schema->count; i++)
            gp_json_string(&json, NULL, schema->columns[i].name);
        gp_json_end(&json);
        gp_json_end(&json);
    }
    gp_text_puts(out, "\n");
}

void gp_file_source_describe(const gp_file_source *file, bool json, gp_text *out) {
    if (file->source.image.kind == GP_KIND_TABLE)
        report_table(file, json, out);
    else
        (json ? report_json : report_text)(file, out);
}
