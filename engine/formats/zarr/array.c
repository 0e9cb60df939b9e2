#include "engine/formats/zarr/array.h"

#include "engine/base/words.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

const char *gp_zarr_name_of(const cJSON *extension) {
    const char *name = cJSON_GetStringValue(
        cJSON_IsObject(extension) ? gp_zarr_member(extension, "name") : extension);
    return name ? name : "";
}

const cJSON *gp_zarr_setting(const cJSON *extension, const char *key) {
    return gp_zarr_member(gp_zarr_member(extension, "configuration"), key);
}

bool gp_zarr_parse_sizes(const cJSON *list, const char *what, int rank, gp_zarr_dimensions *sizes,
                         gp_error *error) {
    if (!cJSON_IsArray(list) || cJSON_GetArraySize(list) != rank)
        return gp_fail(error, GP_FAILED, "%s is no list of %d sizes; export the store again", what,
                       rank);
    for (int d = 0; d < rank; d++) {
        double size = cJSON_GetNumberValue(cJSON_GetArrayItem(list, d));
        if (!(size >= 1 && size <= INT32_MAX && size == floor(size)))
            return gp_fail(
                error, GP_FAILED,
                "%s has the size %.15g, but sizes are whole numbers from 1 to %d; export "
                "the store again",
                what, size, INT32_MAX);
        sizes->of[d] = (int32_t)size;
    }
    return true;
}

static bool parse_shapes(const gp_zarr_node *node, gp_zarr_array *array, gp_error *error) {
    const cJSON *shape = gp_zarr_member(node->array, "shape");
    const cJSON *grid = gp_zarr_member(node->array, "chunk_grid");
    array->rank = cJSON_GetArraySize(shape);
    if (array->rank < 2 || array->rank > GP_ZARR_MOST_DIMENSIONS)
        return gp_fail(error, GP_FAILED, "an image has from 2 to %d dimensions, and this has %d",
                       GP_ZARR_MOST_DIMENSIONS, array->rank);
    if (node->format == 3 && strcmp(gp_zarr_name_of(grid), "regular") != 0)
        return gp_fail(error, GP_FAILED,
                       "the chunk grid '%s' is not supported; export it with regular chunks",
                       gp_shown(gp_zarr_name_of(grid)).text);
    const cJSON *chunks = node->format == 3 ? gp_zarr_setting(grid, "chunk_shape")
                                            : gp_zarr_member(node->array, "chunks");
    return gp_zarr_parse_sizes(shape, "the shape", array->rank, &array->shape, error) &&
           gp_zarr_parse_sizes(chunks, "the chunk shape", array->rank, &array->file_shape, error);
}

static bool parse_type(const gp_zarr_node *node, gp_sample_type *type, gp_error *error) {
    static const struct {
        const char *code, *name; /* in versions 2 and 3 */
        gp_sample_class number;
    } types[] = {
        {"b1", "bool", GP_SAMPLES_UNSIGNED},   {"u1", "uint8", GP_SAMPLES_UNSIGNED},
        {"u2", "uint16", GP_SAMPLES_UNSIGNED}, {"u4", "uint32", GP_SAMPLES_UNSIGNED},
        {"u8", "uint64", GP_SAMPLES_UNSIGNED}, {"i1", "int8", GP_SAMPLES_SIGNED},
        {"i2", "int16", GP_SAMPLES_SIGNED},    {"i4", "int32", GP_SAMPLES_SIGNED},
        {"i8", "int64", GP_SAMPLES_SIGNED},    {"f2", "float16", GP_SAMPLES_FLOAT},
        {"f4", "float32", GP_SAMPLES_FLOAT},   {"f8", "float64", GP_SAMPLES_FLOAT},
    };
    bool is_coded = node->format == 2;
    const char *name =
        gp_zarr_name_of(gp_zarr_member(node->array, is_coded ? "dtype" : "data_type"));
    const char *code = *name && strchr("<>|", *name) ? name + 1 : name;
    for (size_t i = 0; i < sizeof types / sizeof *types; i++)
        if (strcmp(is_coded ? code : name, is_coded ? types[i].code : types[i].name) == 0) {
            *type = (gp_sample_type){types[i].number, types[i].code[1] - '0',
                                     .big_endian = *name == '>'};
            return true;
        }
    return gp_fail(error, GP_FAILED,
                   "samples of the type '%s' are not supported; export them as integers or floats",
                   *name ? gp_shown(name).text : "structure");
}

static uint64_t half_bits(double value) {
    const uint64_t infinity = 0x7C00, not_a_number = 0x7E00, sign = signbit(value) ? 0x8000 : 0;
    if (isnan(value))
        return not_a_number;
    if (fabs(value) >= 0x1p16)
        return sign | infinity;
    /* A leading 1 in the mantissa carries into the exponent. */
    int exponent = fabs(value) < 0x1p-14 ? -14 : ilogb(value);
    uint64_t mantissa = (uint64_t)rint(ldexp(fabs(value), 10 - exponent));
    return sign | (((uint64_t)(exponent + 14) << 10) + mantissa);
}

static uint64_t float_bits(double value, int bytes) {
    union {
        double value;
        uint64_t bits;
    } wide = {value};
    union {
        float value;
        uint32_t bits;
    } narrow = {(float)value};
    return bytes == 8 ? wide.bits : bytes == 4 ? narrow.bits : half_bits(value);
}

static bool parse_float_fill(const cJSON *fill, int bytes, uint64_t *bits) {
    const char *text = cJSON_GetStringValue(fill);
    char *end = NULL;
    if (!text)
        *bits = float_bits(cJSON_GetNumberValue(fill), bytes);
    else if (strncmp(text, "0x", 2) == 0)
        *bits = strtoull(text, &end, 16);
    else
        *bits = float_bits(strtod(text, &end), bytes); /* "NaN", "Infinity" or "-Infinity" */
    return text ? end != text && !*end : cJSON_IsNumber(fill);
}

static bool parse_integer_fill(const cJSON *fill, gp_sample_type type, uint64_t *bits) {
    double value = cJSON_IsBool(fill) ? cJSON_IsTrue(fill) : cJSON_GetNumberValue(fill);
    /* Some writers put it in quotes. */
    const char *rest = cJSON_IsString(fill) ? gp_number_scan(fill->valuestring, &value) : "";
    if (!rest || *rest)
        return false;
    int value_bits = 8 * type.bytes - (type.number == GP_SAMPLES_SIGNED);
    double beyond = ldexp(1, value_bits), least = type.number == GP_SAMPLES_SIGNED ? -beyond : 0;
    if (!(value >= least && value <= beyond - 1 && value == floor(value)))
        return false;
    /* The highest numbers of 64 bits were rounded up on their way through a double. */
    if (value == beyond)
        *bits = UINT64_MAX >> (64 - value_bits);
    else
        *bits = value < 0 ? (uint64_t)(int64_t)value : (uint64_t)value;
    return true;
}

static bool parse_fill(const cJSON *fill, gp_zarr_array *array, gp_error *error) {
    gp_sample_type type = array->type;
    uint64_t bits = 0;
    if (fill && !(type.number == GP_SAMPLES_FLOAT ? parse_float_fill(fill, type.bytes, &bits)
                                                  : parse_integer_fill(fill, type, &bits)))
        return gp_fail(error, GP_FAILED, "the fill value is no sample of its type; correct it");
    for (int i = 0; i < type.bytes; i++)
        array->fill[type.big_endian ? type.bytes - 1 - i : i] = (uint8_t)(bits >> 8 * i);
    return true;
}

static bool parse_keys(const gp_zarr_node *node, gp_zarr_array *array, gp_error *error) {
    const cJSON *separator = gp_zarr_member(node->array, "dimension_separator");
    if (node->format == 3) {
        const cJSON *encoding = gp_zarr_member(node->array, "chunk_key_encoding");
        const char *name = gp_zarr_name_of(encoding);
        array->has_key_prefix = strcmp(name, "default") == 0;
        if (!array->has_key_prefix && strcmp(name, "v2") != 0)
            return gp_fail(
                error, GP_FAILED,
                "the chunk key encoding '%s' is not supported; export it with the default",
                gp_shown(name).text);
        array->separator = array->has_key_prefix ? '/' : '.';
        separator = gp_zarr_setting(encoding, "separator");
    }
    if (!separator)
        return true;
    const char *text = gp_zarr_name_of(separator);
    array->separator = *text;
    return strcmp(text, "/") == 0 || strcmp(text, ".") == 0 ||
           gp_fail(error, GP_FAILED, "the separator '%s' is neither '/' nor '.'; correct it",
                   gp_shown(text).text);
}

/* Version 3 forbids reading an array with a member that one does not know, unless it says so. */
static bool knows_all_members(const cJSON *array, gp_error *error) {
    static const char *const known[] = {
        "zarr_format",          "node_type", "shape",      "data_type",       "chunk_grid",
        "fill_value",           "codecs",    "attributes", "dimension_names", "chunk_key_encoding",
        "storage_transformers", NULL};
    const cJSON *transformer = cJSON_GetArrayItem(gp_zarr_member(array, "storage_transformers"), 0);
    const char *unknown = transformer ? gp_zarr_name_of(transformer) : NULL;
    for (const cJSON *member = array->child; member && !unknown; member = member->next) {
        const char *const *name = known;
        while (*name && strcmp(*name, member->string) != 0)
            name++;
        if (!*name && !cJSON_IsFalse(gp_zarr_member(member, "must_understand")))
            unknown = member->string;
    }
    return !unknown ||
           gp_fail(error, GP_FAILED, "the extension '%s' is not supported; export it without",
                   gp_shown(unknown).text);
}

static bool parse_encoding(const gp_zarr_node *node, gp_zarr_array *array, gp_error *error) {
    if (node->format == 3 && !knows_all_members(node->array, error))
        return false;
    if (!parse_type(node, &array->type, error) || !gp_zarr_parse_codecs(node, array, error))
        return false;
    return parse_fill(gp_zarr_member(node->array, "fill_value"), array, error) &&
           parse_keys(node, array, error);
}

static bool read_array(const char *store, const char *path, bool with_encoding,
                       gp_zarr_array *array, gp_error *error) {
    gp_zarr_node node;
    bool ok = gp_zarr_node_read(store, path, &node, error);
    *array = (gp_zarr_array){.path = path, .document = node.document};
    if (ok && !node.array) {
        gp_fail(error, GP_FAILED,
                "the array of this level is missing, or has no metadata; copy the store again, "
                "with its hidden files");
        ok = gp_zarr_locate(path, "", error);
    } else if (ok) {
        ok = (parse_shapes(&node, array, error) &&
              (!with_encoding || parse_encoding(&node, array, error))) ||
             gp_zarr_locate(path, node.document.name, error);
    }
    gp_zarr_node_free(&node);
    return ok;
}

bool gp_zarr_array_read_shape(const char *store, const char *path, gp_zarr_array *array,
                              gp_error *error) {
    return read_array(store, path, false, array, error);
}

bool gp_zarr_array_read(const char *store, const char *path, gp_zarr_array *array,
                        gp_error *error) {
    return read_array(store, path, true, array, error);
}
