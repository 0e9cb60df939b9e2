#include "engine/formats/zarr/write/metadata.h"

#include "engine/base/json.h"
#include "engine/base/palette.h"
#include "engine/formats/io/target.h"
#include "engine/formats/io/tree.h"

#include <blosc.h>

static const bool is_little_endian = __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__;

static void put_sizes(gp_json *json, const char *key, const gp_zarr_layout *layout,
                      gp_shape shape) {
    gp_json_array(json, key, GP_JSON_ONE_LINE);
    for (int d = 0; d < layout->rank; d++)
        gp_json_integer(json, NULL, shape.size[layout->order[d]]);
    gp_json_end(json);
}

static void put_blosc_settings(gp_json *json, const gp_zarr_chunks *chunks) {
    gp_json_string(json, "cname", chunks->codec);
    gp_json_integer(json, "clevel", GP_BLOSC_LEVEL);
    gp_json_integer(json, "blocksize", GP_BLOSC_BLOCK_BYTES);
}

static void put_array_2(gp_json *json, const gp_zarr_chunks *chunks, int level) {
    gp_dtype dtype = chunks->dtype;
    size_t bytes = gp_dtype_bytes(dtype);
    gp_phrase type = {""};
    gp_phrase_add(&type, "%c%c%zu",
                  bytes == 1         ? '|'
                  : is_little_endian ? '<'
                                     : '>',
                  gp_dtype_names[dtype][0], bytes);
    put_sizes(json, "chunks", chunks->layout, chunks->file_shapes[level]);
    gp_json_string(json, "dtype", type.text);
    gp_json_string(json, "order", "C");
    gp_json_string(json, "dimension_separator", "/");
    gp_json_verbatim(json, "filters", "null");
    if (!chunks->codec) {
        gp_json_verbatim(json, "compressor", "null");
        return;
    }
    gp_json_object(json, "compressor", GP_JSON_ONE_LINE);
    gp_json_string(json, "id", "blosc");
    put_blosc_settings(json, chunks);
    gp_json_integer(json, "shuffle", BLOSC_SHUFFLE);
    gp_json_end(json);
}

/* Opens an object with a name, and in it the object of its settings. */
static void begin_extension(gp_json *json, const char *key, const char *name,
                            gp_json_layout layout) {
    gp_json_object(json, key, layout);
    gp_json_string(json, "name", name);
    gp_json_object(json, "configuration", layout);
}

static void end_extension(gp_json *json) {
    gp_json_end(json);
    gp_json_end(json);
}

static void put_bytes_codec(gp_json *json, bool is_little) {
    begin_extension(json, NULL, "bytes", GP_JSON_ONE_LINE);
    gp_json_string(json, "endian", is_little ? "little" : "big");
    end_extension(json);
}

static void put_sharding(gp_json *json, const gp_zarr_chunks *chunks, int level) {
    gp_plane_size chunk = gp_level_chunk(&chunks->layout->levels, level);
    begin_extension(json, NULL, "sharding_indexed", GP_JSON_LINES);
    put_sizes(json, "chunk_shape", chunks->layout,
              (gp_shape){.size = {1, 1, 1, chunk.height, chunk.width}});
    gp_json_array(json, "codecs", GP_JSON_LINES);
    put_bytes_codec(json, is_little_endian);
    if (chunks->codec) {
        begin_extension(json, NULL, "blosc", GP_JSON_ONE_LINE);
        put_blosc_settings(json, chunks);
        gp_json_string(json, "shuffle", "shuffle");
        gp_json_integer(json, "typesize", (int64_t)gp_dtype_bytes(chunks->dtype));
        end_extension(json);
    }
    gp_json_end(json);
    gp_json_array(json, "index_codecs", GP_JSON_LINES);
    put_bytes_codec(json, true);
    gp_json_verbatim(json, NULL, "{\"name\": \"crc32c\"}");
    gp_json_end(json);
    gp_json_string(json, "index_location", "end");
    end_extension(json);
}

static void put_array_3(gp_json *json, const gp_zarr_chunks *chunks, int level) {
    const gp_zarr_layout *layout = chunks->layout;
    gp_json_string(json, "node_type", "array");
    gp_json_string(json, "data_type", gp_dtype_names[chunks->dtype]);
    gp_json_array(json, "dimension_names", GP_JSON_ONE_LINE);
    for (int d = 0; d < layout->rank; d++)
        gp_json_string(json, NULL, layout->names[layout->order[d]]);
    gp_json_end(json);
    begin_extension(json, "chunk_grid", "regular", GP_JSON_ONE_LINE);
    put_sizes(json, "chunk_shape", layout, chunks->file_shapes[level]);
    end_extension(json);
    begin_extension(json, "chunk_key_encoding", "default", GP_JSON_ONE_LINE);
    gp_json_string(json, "separator", "/");
    end_extension(json);
    gp_json_array(json, "codecs", GP_JSON_LINES);
    put_sharding(json, chunks, level);
    gp_json_end(json);
    gp_json_verbatim(json, "attributes", "{}");
}

static void put_array(gp_json *json, const gp_zarr_chunks *chunks, int level) {
    const gp_zarr_layout *layout = chunks->layout;
    gp_json_object(json, NULL, GP_JSON_LINES);
    gp_json_integer(json, "zarr_format", layout->format);
    put_sizes(json, "shape", layout, layout->levels.shapes[level]);
    gp_json_integer(json, "fill_value", 0);
    (layout->format == 3 ? put_array_3 : put_array_2)(json, chunks, level);
    gp_json_end(json);
}

static void put_axes(gp_json *json, const gp_zarr_layout *layout) {
    gp_json_array(json, "axes", GP_JSON_LINES);
    for (const gp_axis *axis = layout->order; axis < layout->order + layout->rank; axis++) {
        gp_json_object(json, NULL, GP_JSON_ONE_LINE);
        gp_json_string(json, "name", layout->names[*axis]);
        gp_json_string(json, "type", *axis == GP_T ? "time" : *axis == GP_C ? "channel" : "space");
        if (layout->units[*axis])
            gp_json_string(json, "unit", layout->units[*axis]);
        gp_json_end(json);
    }
    gp_json_end(json);
}

/* Leaves out one that is all zeros. */
static void put_transformation(gp_json *json, const gp_zarr_layout *layout, const char *type,
                               const double *by_axis) {
    bool matters = false;
    for (int d = 0; d < layout->rank; d++)
        matters |= by_axis[layout->order[d]] != 0;
    if (!matters)
        return;
    gp_json_object(json, NULL, GP_JSON_ONE_LINE);
    gp_json_string(json, "type", type);
    gp_json_array(json, type, GP_JSON_ONE_LINE);
    for (int d = 0; d < layout->rank; d++)
        gp_json_number(json, NULL, by_axis[layout->order[d]]);
    gp_json_end(json);
    gp_json_end(json);
}

static void put_datasets(gp_json *json, const gp_zarr_layout *layout) {
    gp_json_array(json, "datasets", GP_JSON_LINES);
    for (int level = 0; level < layout->levels.count; level++) {
        gp_phrase path = {""};
        gp_phrase_add(&path, "%d", level);
        gp_json_object(json, NULL, GP_JSON_LINES);
        gp_json_string(json, "path", path.text);
        gp_json_array(json, "coordinateTransformations", GP_JSON_LINES);
        put_transformation(json, layout, "scale", layout->placements[level].scale);
        put_transformation(json, layout, "translation", layout->placements[level].translation);
        gp_json_end(json);
        gp_json_end(json);
    }
    gp_json_end(json);
}

static void put_multiscales(gp_json *json, const gp_zarr_description *d) {
    const gp_zarr_layout *layout = d->chunks->layout;
    gp_json_array(json, "multiscales", GP_JSON_LINES);
    gp_json_object(json, NULL, GP_JSON_LINES);
    if (layout->format == 2)
        gp_json_string(json, "version", "0.4");
    gp_json_string(json, "name", d->labels_id ? d->labels_id : "image");
    gp_json_string(json, "type", layout->levels.takes_means ? "mean" : "nearest");
    put_axes(json, layout);
    put_datasets(json, layout);
    gp_json_end(json);
    gp_json_end(json);
}

static void put_channel(gp_json *json, const gp_zarr_description *d, int channel, gp_color shown) {
    const gp_image *image = d->image;
    gp_zarr_window window = gp_zarr_window_of(d->sampler, channel);
    gp_phrase color = {""};
    gp_phrase_add(&color, "%06X", (unsigned)shown);
    gp_json_object(json, NULL, GP_JSON_LINES);
    if (image->channel_names && image->channel_names[channel][0])
        gp_json_string(json, "label", image->channel_names[channel]);
    gp_json_string(json, "color", color.text);
    gp_json_bool(json, "active", shown != 0);
    gp_json_object(json, "window", GP_JSON_ONE_LINE);
    gp_json_number(json, "min", window.min);
    gp_json_number(json, "max", window.max);
    gp_json_number(json, "start", window.start);
    gp_json_number(json, "end", window.end);
    gp_json_end(json);
    gp_json_end(json);
}

static void put_omero(gp_json *json, const gp_zarr_description *d) {
    gp_json_object(json, "omero", GP_JSON_LINES);
    gp_json_array(json, "channels", GP_JSON_LINES);
    gp_palette palette = gp_palette_for(d->image);
    for (int c = 0; c < d->image->shape.c; c++)
        put_channel(json, d, c, gp_palette_next(&palette));
    gp_json_end(json);
    gp_json_object(json, "rdefs", GP_JSON_ONE_LINE);
    gp_json_integer(json, "defaultT", 0);
    gp_json_integer(json, "defaultZ", d->image->shape.z / 2);
    gp_json_string(json, "model", "color");
    gp_json_end(json);
    gp_json_end(json);
}

static void put_image_label(gp_json *json, int format) {
    gp_json_object(json, "image-label", GP_JSON_ONE_LINE);
    if (format == 2)
        gp_json_string(json, "version", "0.4");
    gp_json_verbatim(json, "source", "{\"image\": \"../../\"}");
    gp_json_end(json);
}

static void put_attributes(gp_json *json, const char *key, const gp_zarr_description *d) {
    int format = d->chunks->layout->format;
    gp_json_object(json, key, GP_JSON_LINES);
    if (format == 3) {
        gp_json_object(json, "ome", GP_JSON_LINES);
        gp_json_string(json, "version", "0.5");
    }
    put_multiscales(json, d);
    if (d->labels_id)
        put_image_label(json, format);
    else
        put_omero(json, d);
    if (format == 3)
        gp_json_end(json);
    if (d->provenance)
        gp_json_string(json, "gpipe", d->provenance);
    gp_json_end(json);
}

static void put_group_3(gp_json *json, const gp_zarr_description *d) {
    gp_json_object(json, NULL, GP_JSON_LINES);
    gp_json_integer(json, "zarr_format", 3);
    gp_json_string(json, "node_type", "group");
    put_attributes(json, "attributes", d);
    gp_json_end(json);
}

/* Frees the text. */
static bool save(gp_zarr_chunks *chunks, const char *name, gp_text *text, gp_error *error) {
    chunks->bytes += text->length;
    bool ok = text->failed ? gp_fail_memory(error)
                           : gp_tree_write(chunks->folder, name, text->data, text->length, 0) ||
                                 gp_fail_writing(chunks->path, error);
    gp_text_free(text);
    *text = (gp_text){0};
    return ok;
}

bool gp_zarr_metadata_write(const gp_zarr_description *description, gp_error *error) {
    gp_zarr_chunks *chunks = description->chunks;
    int format = chunks->layout->format;
    gp_text text = {0};
    for (int level = 0; level < chunks->layout->levels.count; level++) {
        gp_phrase name = {""};
        gp_phrase_add(&name, "%d/%s", level, format == 3 ? "zarr.json" : ".zarray");
        put_array(&(gp_json){&text}, chunks, level);
        if (!save(chunks, name.text, &text, error))
            return false;
    }
    if (format == 3) {
        put_group_3(&(gp_json){&text}, description);
    } else {
        gp_text_puts(&text, GP_ZARR_GROUP_2);
        if (!save(chunks, ".zgroup", &text, error))
            return false;
        put_attributes(&(gp_json){&text}, NULL, description);
    }
    return save(chunks, gp_zarr_attributes_name(format), &text, error);
}
