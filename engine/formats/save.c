#include "engine/formats/format.h"
#include "engine/table/op.h"
#include "nodes/common.h"

#include <string.h>

typedef struct {
    gp_port in;
    const char *path;
    int dtype, compression, bigtiff, ngff;
    int64_t quality, chunk;
    bool pyramid;
    gp_names columns;
} save_params;

static const char *const dtype_names[] = {"uint8", "uint16", "int16", "uint32", "float32", NULL};
static const gp_dtype dtypes[] = {GP_U8, GP_U16, GP_I16, GP_U32, GP_F32};
static const char *const compressions[] = {"none", "lzw", "deflate", "zstd", "lz4", NULL};
static const char *const bigtiffs[] = {"auto", "true", "false", NULL};
static const char *const ngffs[] = {"0.4", "0.5", NULL};

static const char *fallback_of_format(const void *raw, const char *name) {
    const char *path = ((const save_params *)raw)->path;
    const gp_format *format = path ? gp_output_name_of(path).format : NULL;
    return format && format->fallback ? format->fallback(path, name) : NULL;
}

static const gp_param params[] = {
    GP_PARAM_IN(save_params, "The image or table."),
    {.name = "path",
     .kind = GP_PARAM_PATH,
     .offset = offsetof(save_params, path),
     .help = "The file, ending in `.tif`, `.ome.tif`, `.png`, `.jpg` or `.csv`; a store, ending in "
             "`.zarr`; or labels in one, as `NAME.zarr/labels/ID`. Missing folders are made."},
    {.name = "dtype",
     .kind = GP_PARAM_CHOICE,
     .offset = offsetof(save_params, dtype),
     .choices = dtype_names,
     .optional = true,
     .help = "The stored type, if not the input's."},
    {.name = "compression",
     .kind = GP_PARAM_CHOICE,
     .offset = offsetof(save_params, compression),
     .choices = compressions,
     .fallback = "none",
     .own_fallback = fallback_of_format,
     .help = "For TIFF, all but `lz4`; plain ImageJ does not open `zstd`. For OME-Zarr, `zstd`, "
             "which is its default, `lz4` or `none`."},
    {.name = "bigtiff",
     .kind = GP_PARAM_CHOICE,
     .offset = offsetof(save_params, bigtiff),
     .choices = bigtiffs,
     .fallback = "auto",
     .help = "Past 4 GiB `auto` gives BigTIFF, and `false` ImageJ's form with one directory."},
    {.name = "ngff",
     .kind = GP_PARAM_CHOICE,
     .offset = offsetof(save_params, ngff),
     .choices = ngffs,
     .optional = true,
     .own_fallback = fallback_of_format,
     .help = "The version of OME-Zarr. The default, 0.4, opens in more viewers; 0.5 is sharded, "
             "and so has fewer files."},
    {.name = "chunk",
     .kind = GP_PARAM_INT,
     .offset = offsetof(save_params, chunk),
     .optional = true,
     .own_fallback = fallback_of_format,
     .min = 1,
     .max = GP_MOST_CHUNK,
     .help = "The side of a chunk of OME-Zarr, or of a tile of a pyramidal `.ome.tif`. The default "
             "is " GP_DEFAULT_CHUNK_TEXT "."},
    {.name = "pyramid",
     .kind = GP_PARAM_BOOL,
     .offset = offsetof(save_params, pyramid),
     .optional = true,
     .own_fallback = fallback_of_format,
     .help = "Adds levels that halve X and Y until one fits a chunk. The default is `true` for "
             "OME-Zarr and `false` for `.ome.tif`."},
    {.name = "quality",
     .kind = GP_PARAM_INT,
     .offset = offsetof(save_params, quality),
     .optional = true,
     .min = 1,
     .max = 100,
     .help = "For JPEG. The default is 90."},
    {.name = "columns",
     .kind = GP_PARAM_NAMES,
     .offset = offsetof(save_params, columns),
     .optional = true,
     .help =
         "For a table: writes only these, in this order, after the wildcards of a collected one."},
    {0},
};

static const char *save_check(const void *raw, gp_error *error) {
    const save_params *p = raw;
    const gp_format *format = gp_format_for_saving(p->path, error);
    if (!format)
        return "path";
    const struct {
        const char *name;
        bool is_set;
    } settings[] = {{"compression", p->compression != GP_COMPRESSION_NONE},
                    {"bigtiff", p->bigtiff != GP_BIGTIFF_AUTO},
                    {"ngff", p->ngff >= 0},
                    {"chunk", p->chunk >= 0},
                    {"pyramid", p->pyramid},
                    {"dtype", p->dtype >= 0},
                    {"quality", p->quality >= 0},
                    {"columns", p->columns.given}};
    for (size_t i = 0; i < sizeof settings / sizeof *settings; i++)
        if (settings[i].is_set && !gp_format_takes(format, settings[i].name)) {
            gp_fail(error, GP_INVALID, "'%s' does not apply to '%s'; remove it", settings[i].name,
                    p->path);
            return settings[i].name;
        }
    gp_write_options options = gp_save_request_of(raw).options;
    const char *wrong = format->check_options ? format->check_options(&options, error) : NULL;
    if (wrong)
        return wrong;
    if (!p->columns.given || p->columns.count)
        return NULL;
    gp_fail(error, GP_INVALID, "'columns' is empty; list some, or remove it to write all");
    return "columns";
}

gp_save_request gp_save_request_of(const void *raw) {
    const save_params *p = raw;
    return (gp_save_request){.path = p->path,
                             .options = {.compression = (gp_compression)p->compression,
                                         .bigtiff = (gp_bigtiff)p->bigtiff,
                                         .quality = (int)GP_MAX(p->quality, 0),
                                         .ngff = (gp_ngff)(GP_NGFF_0_4 + p->ngff),
                                         .chunk = (int32_t)GP_MAX(p->chunk, 0),
                                         .pyramid = p->pyramid},
                             .picks_columns = p->columns.given};
}

static bool lists(const gp_names *names, const char *name) {
    for (int i = 0; i < names->count; i++)
        if (strcmp(names->at[i], name) == 0)
            return true;
    return false;
}

static const gp_table *pick_columns(gp_table_call *call) {
    const gp_names *names = &((const save_params *)call->params)->columns;
    const gp_table *in = call->in[0];
    gp_keys picked = gp_table_keys(call, "columns", names);
    gp_table *out = picked.at ? gp_table_new(call->store, in, in->schema.count, call->error) : NULL;
    for (int c = 0; out && c < in->schema.count; c++) {
        const gp_column *column = &in->schema.columns[c];
        if (column->wildcard ? !(call->scope.unsaved >> (column->wildcard - 1) & 1U) &&
                                   !lists(names, column->name)
                             : !names->given)
            gp_table_add(out, *column, in->data[c]);
    }
    for (int i = 0; out && i < picked.count; i++)
        gp_table_add(out, in->schema.columns[picked.at[i]], in->data[picked.at[i]]);
    return out;
}

/* Masks and labels stay such for a pyramid, which would otherwise hold means of their numbers. */
static const gp_value *retype(gp_builder *builder, const gp_value *value, const save_params *p) {
    const gp_value *stored = gp_lower_retype(builder, value, dtypes[p->dtype]);
    if (!stored || !p->pyramid)
        return stored;
    gp_image image = stored->image;
    image.kind = value->image.kind;
    image.per = value->image.per;
    image.numbering = value->image.numbering;
    return gp_redescribe(builder, stored, &image);
}

static const gp_value *save_lower(gp_builder *builder, const void *raw) {
    const save_params *p = raw;
    const gp_value *value = gp_input(builder, p->in);
    if (p->dtype >= 0 && value->image.kind != GP_KIND_TABLE)
        value = retype(builder, value, p);
    gp_write_options options = gp_save_request_of(raw).options;
    gp_error error;
    const gp_format *format = gp_format_for_saving(p->path, &error);
    if (value && !gp_format_accepts(format, p->in.id, &value->image, &options, &error))
        return gp_reject(builder, "path", "%s", error.text);
    bool is_as_it_is = !value || (value->index >= 0 && !p->columns.given);
    return is_as_it_is ? value : gp_emit_table(builder);
}

const gp_node_type gp_node_save = {
    .name = "save",
    .group = GP_GROUP_FILES,
    .summary = "Write an image or a table.",
    .rules = "The ending chooses the format: `.tif` is an ImageJ hyperstack, `.ome.tif` OME-TIFF, "
             "`.zarr` OME-Zarr, `.png` and `.jpg` one picture (a contact sheet for a stack) and "
             "`.csv` a table. Going to an integer `dtype` rounds half to even and saturates, with "
             "a warning that counts the clipped samples; a label that does not fit is an error. "
             "Labels are written as `uint32`, and what was loaded or made as RGB as RGB. Saved as "
             "`NAME.zarr/labels/ID`, they become the labels of that image, which the graph saves "
             "too or which exists, and take its `ngff`, `chunk` and levels. A file or store gets "
             "its name only when it is whole.",
    .example = "{op: save, in: raw, path: out/copy.ome.tif, compression: deflate}",
    .params = params,
    .params_size = sizeof(save_params),
    .check = save_check,
    .lower = save_lower,
    .table = &(const struct gp_table_op){.run = pick_columns},
    .role = GP_NODE_SAVES,
};
