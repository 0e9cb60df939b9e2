/* Reads the part of an array's metadata that says how samples became bytes. */
#include "engine/formats/zarr/array.h"

#include "engine/base/words.h"

#include <string.h>

static bool is_named(const cJSON *extension, const char *name) {
    return strcmp(gp_zarr_name_of(extension), name) == 0;
}

static bool refuse(const char *what, const char *name, gp_error *error) {
    return gp_fail(error, GP_FAILED,
                   "the %s '%s' is not supported; export the store with Blosc, zstd or gzip alone",
                   what, gp_shown(name).text);
}

/* `inner` is the compressor that Blosc uses. */
static bool add_codec(gp_zarr_array *array, const char *what, const char *name, const cJSON *inner,
                      gp_error *error) {
    static const char *const names[] = {
        [GP_ZARR_BLOSC] = "blosc", [GP_ZARR_ZSTD] = "zstd",     [GP_ZARR_GZIP] = "gzip",
        [GP_ZARR_ZLIB] = "zlib",   [GP_ZARR_CRC32C] = "crc32c", NULL};
    const char prefix[] = "numcodecs.";
    const char *plain = strncmp(name, prefix, strlen(prefix)) ? name : name + strlen(prefix);
    int codec = 0;
    while (names[codec] && strcmp(names[codec], plain) != 0)
        codec++;
    if (!names[codec])
        return refuse(what, name, error);
    if (array->codec_count == GP_ZARR_MOST_CODECS)
        return gp_fail(error, GP_FAILED, "it has more than %d codecs; export it with one",
                       GP_ZARR_MOST_CODECS);
    array->codecs[array->codec_count++] = (gp_zarr_codec)codec;
    if (codec != GP_ZARR_CRC32C)
        gp_phrase_add(&array->compression, array->compression.text[0] ? ", %s" : "%s", plain);
    if (codec == GP_ZARR_BLOSC && cJSON_IsString(inner))
        gp_phrase_add(&array->compression, " %s", gp_shown(inner->valuestring).text);
    return true;
}

static bool add_numcodec(gp_zarr_array *array, const char *what, const cJSON *codec,
                         gp_error *error) {
    const char *location = gp_zarr_name_of(gp_zarr_member(codec, "location"));
    if (strcmp(location, "start") == 0)
        return refuse(what, "checksum at the start", error);
    return add_codec(array, what, gp_zarr_name_of(gp_zarr_member(codec, "id")),
                     gp_zarr_member(codec, "cname"), error);
}

static bool parse_format_2(const cJSON *metadata, gp_zarr_array *array, gp_error *error) {
    const char *order = gp_zarr_name_of(gp_zarr_member(metadata, "order"));
    if (strcmp(order, "C") != 0 && strcmp(order, "F") != 0)
        return gp_fail(error, GP_FAILED, "the order '%s' is neither 'C' nor 'F'; correct it",
                       gp_shown(order).text);
    for (int d = 0; *order == 'F' && d < array->rank; d++)
        array->sample_order.of[d] = array->rank - 1 - d;
    const cJSON *filters = gp_zarr_member(metadata, "filters");
    if (filters && !cJSON_IsArray(filters))
        return gp_fail(error, GP_FAILED, "its filters are no list; export the store again");
    for (const cJSON *filter = filters ? filters->child : NULL; filter; filter = filter->next)
        if (!add_numcodec(array, "filter", filter, error))
            return false;
    const cJSON *compressor = gp_zarr_member(metadata, "compressor");
    return !compressor || add_numcodec(array, "compressor", compressor, error);
}

static bool transpose(const cJSON *order, gp_zarr_array *array, gp_error *error) {
    gp_zarr_dimensions before = array->sample_order;
    unsigned seen = 0;
    for (int d = 0; d < array->rank && cJSON_GetArraySize(order) == array->rank; d++) {
        double from = cJSON_GetNumberValue(cJSON_GetArrayItem(order, d));
        if (!(from >= 0 && from < array->rank))
            break;
        array->sample_order.of[d] = before.of[(int)from];
        seen |= 1U << (int)from;
    }
    return seen == (1U << array->rank) - 1 ||
           gp_fail(error, GP_FAILED,
                   "the order of `transpose` does not list each dimension once; correct it");
}

static bool parse_endian(const cJSON *codec, bool *big_endian, gp_error *error) {
    const cJSON *endian = gp_zarr_setting(codec, "endian");
    *big_endian = is_named(endian, "big");
    return !endian || *big_endian || is_named(endian, "little") ||
           gp_fail(error, GP_FAILED, "the byte order '%s' is neither little nor big; correct it",
                   gp_shown(gp_zarr_name_of(endian)).text);
}

static bool parse_shard_index(const cJSON *sharding, gp_zarr_array *array, gp_error *error) {
    const cJSON *location = gp_zarr_setting(sharding, "index_location");
    array->shard_index.order = array->sample_order;
    array->shard_index.is_at_start = is_named(location, "start");
    if (location && !array->shard_index.is_at_start && !is_named(location, "end"))
        return refuse("place for a shard's index", gp_zarr_name_of(location), error);
    const cJSON *first = cJSON_GetArrayItem(gp_zarr_setting(sharding, "index_codecs"), 0);
    if (!first || !is_named(first, "bytes"))
        return refuse("index codec", gp_zarr_name_of(first), error);
    array->shard_index.has_checksum = first->next && is_named(first->next, "crc32c");
    const cJSON *other = array->shard_index.has_checksum ? first->next->next : first->next;
    return other ? refuse("index codec", gp_zarr_name_of(other), error)
                 : parse_endian(first, &array->shard_index.big_endian, error);
}

static bool parse_chain(const cJSON *codecs, gp_zarr_array *array, gp_error *error);

static bool parse_sharding(const cJSON *sharding, gp_zarr_array *array, gp_error *error) {
    if (array->is_sharded)
        return gp_fail(error, GP_FAILED,
                       "shards within shards are not supported; export it with plain shards");
    if (sharding->next)
        return gp_fail(error, GP_FAILED,
                       "'%s' over whole shards is not supported; export it with the codec inside "
                       "the shards",
                       gp_shown(gp_zarr_name_of(sharding->next)).text);
    array->is_sharded = true;
    gp_zarr_dimensions inner = {0};
    if (!gp_zarr_parse_sizes(gp_zarr_setting(sharding, "chunk_shape"), "the inner chunk shape",
                             array->rank, &inner, error))
        return false;
    /* It is given in the order that any transposition before it has left. */
    for (int i = 0; i < array->rank; i++) {
        int d = array->sample_order.of[i];
        array->chunk_shape.of[d] = inner.of[i];
        if (array->file_shape.of[d] % inner.of[i])
            return gp_fail(error, GP_FAILED,
                           "its chunks do not divide its shards; export the store again");
    }
    return parse_shard_index(sharding, array, error) &&
           parse_chain(gp_zarr_setting(sharding, "codecs"), array, error);
}

/* Transpositions, then one codec that makes bytes, then those that work on bytes. */
static bool parse_chain(const cJSON *codecs, gp_zarr_array *array, gp_error *error) {
    const cJSON *codec = cJSON_GetArrayItem(codecs, 0);
    for (; codec && is_named(codec, "transpose"); codec = codec->next)
        if (!transpose(gp_zarr_setting(codec, "order"), array, error))
            return false;
    if (!codec)
        return gp_fail(error, GP_FAILED, "it lacks the codec 'bytes'; export the store again");
    if (is_named(codec, "sharding_indexed"))
        return parse_sharding(codec, array, error);
    if (!is_named(codec, "bytes"))
        return refuse("codec", gp_zarr_name_of(codec), error);
    bool ok = parse_endian(codec, &array->type.big_endian, error);
    for (codec = codec->next; ok && codec; codec = codec->next)
        ok = add_codec(array, "codec", gp_zarr_name_of(codec), gp_zarr_setting(codec, "cname"),
                       error);
    return ok;
}

bool gp_zarr_parse_codecs(const gp_zarr_node *node, gp_zarr_array *array, gp_error *error) {
    array->chunk_shape = array->file_shape;
    for (int d = 0; d < array->rank; d++)
        array->sample_order.of[d] = d;
    return node->format == 2 ? parse_format_2(node->array, array, error)
                             : parse_chain(gp_zarr_member(node->array, "codecs"), array, error);
}
