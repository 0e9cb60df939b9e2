#include "engine/formats/format.h"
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
    const gp_format *format = gp_format_for_saving(p->path, error);
    if (!format)
        return "path";
    const struct {
        const char *name;
        bool is_set;
    } settings[] = {{"compression", p->compression != GP_COMPRESSION_NONE},
                    {"bigtiff", p->bigtiff != GP_BIGTIFF_AUTO},
                    {"dtype", p->dtype >= 0}};
    for (size_t i = 0; i < sizeof settings / sizeof *settings; i++)
        if (settings[i].is_set && !gp_format_takes(format, settings[i].name)) {
            gp_fail(error, GP_INVALID, "'%s' does not apply to '%s'; remove it", settings[i].name,
                    p->path);
            return settings[i].name;
        }
    return NULL;
}

gp_save_request gp_save_request_of(const void *raw) {
    const save_params *p = raw;
    return (gp_save_request){.path = p->path,
                             .options = {.compression = (gp_compression)p->compression,
                                         .bigtiff = (gp_bigtiff)p->bigtiff}};
}

static const gp_value *save_lower(gp_builder *builder, const void *raw) {
    const save_params *p = raw;
    const gp_value *value = gp_input(builder, p->in);
    if (p->dtype >= 0 && value->image.kind != GP_KIND_TABLE)
        value = gp_lower_retype(builder, value, dtypes[p->dtype]);
    gp_write_options options = gp_save_request_of(raw).options;
    gp_error error;
    const gp_format *format = gp_format_for_saving(p->path, &error);
    if (value && !gp_format_accepts(format, p->in.id, &value->image, &options, &error))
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
    .role = GP_NODE_SAVES,
};
