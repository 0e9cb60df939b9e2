#include "nodes/common.h"

typedef struct {
    gp_port in;
    const char *path;
    int dtype, compression, bigtiff;
} save_params;

static const char *const dtype_names[] = {"uint8", "uint16", "int16", "uint32", "float32", NULL};
static const gp_dtype dtypes[] = {GP_U8, GP_U16, GP_I16, GP_U32, GP_F32};
static const char *const compressions[] = {"none", "lzw", "deflate", "zstd", NULL};
static const char *const bigtiffs[] = {"auto", "true", "false", NULL};

static const gp_param params[] = {
    GP_PARAM_IN(save_params, "The image or table."),
    {.name = "path",
     .kind = GP_PARAM_PATH,
     .offset = offsetof(save_params, path),
     .help = "The file, ending in `.tif`, `.ome.tif`, `.png` or `.csv`. Missing folders are made."},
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
     .help = "For TIFF. Plain ImageJ opens all but `zstd`."},
    {.name = "bigtiff",
     .kind = GP_PARAM_CHOICE,
     .offset = offsetof(save_params, bigtiff),
     .choices = bigtiffs,
     .fallback = "auto",
     .help = "Past 4 GiB `auto` gives BigTIFF, and `false` ImageJ's form with one directory."},
    {0},
};

static const char *save_check(const void *raw, gp_error *error) {
    const save_params *p = raw;
    gp_format format = gp_format_of(p->path);
    bool tiff = format == GP_FORMAT_IMAGEJ || format == GP_FORMAT_OME;
    if (format == GP_FORMAT_UNKNOWN) {
        gp_fail(error, GP_INVALID, "'%s' must end in .tif, .ome.tif, .png or .csv", p->path);
        return "path";
    }
    const char *idle = NULL;
    if (!tiff && p->compression != GP_COMPRESSION_NONE)
        idle = "compression";
    else if (!tiff && p->bigtiff != GP_BIGTIFF_AUTO)
        idle = "bigtiff";
    else if (format == GP_FORMAT_CSV && p->dtype >= 0)
        idle = "dtype";
    if (idle)
        gp_fail(error, GP_INVALID, "'%s' does not apply to '%s'; remove it", idle, p->path);
    return idle;
}

static gp_target_request save_target(const void *raw) {
    const save_params *p = raw;
    return (gp_target_request){.path = p->path,
                               .options = {.compression = (gp_compression)p->compression,
                                           .bigtiff = (gp_bigtiff)p->bigtiff}};
}

static const gp_value *save_lower(gp_builder *builder, const void *raw) {
    const save_params *p = raw;
    const gp_value *value = gp_input(builder, p->in);
    gp_format format = gp_format_of(p->path);
    if (value->image.kind == GP_KIND_TABLE)
        return format == GP_FORMAT_CSV
                   ? value
                   : gp_reject(builder, "path", "'%s' is a table; save it as .csv", p->in.id);
    if (format == GP_FORMAT_CSV)
        return gp_reject(builder, "path",
                         "'%s' is an image; save it as .tif, or make a table of it with `measure` "
                         "or `stats`",
                         p->in.id);
    if (p->dtype >= 0)
        value = gp_lower_retype(builder, value, dtypes[p->dtype]);
    gp_write_options options = save_target(raw).options;
    gp_error error;
    if (value && !gp_writer_accepts(format, &value->image, &options, &error))
        return gp_reject(builder, "path", "%s", error.text);
    return value;
}

const gp_node_type gp_node_save = {
    .name = "save",
    .group = GP_GROUP_FILES,
    .summary = "Write an image or a table.",
    .rules = "The ending chooses the format: `.tif` is an ImageJ hyperstack, `.ome.tif` OME-TIFF, "
             "`.png` one picture (a contact sheet for a stack) and `.csv` a table. Going to an "
             "integer `dtype` rounds half to even and saturates, with a warning that counts the "
             "clipped samples; a label that does not fit is an error. Labels are written as "
             "`uint32`, and what was loaded or made as RGB as RGB. The file gets its name only "
             "when it is whole.",
    .example = "{op: save, in: raw, path: out/copy.ome.tif, compression: deflate}",
    .params = params,
    .params_size = sizeof(save_params),
    .check = save_check,
    .lower = save_lower,
    .target = save_target,
};
