#include "engine/formats/nd2/tree.h"

#include "engine/formats/metadata/unicode.h"
#include "engine/formats/metadata/units.h"
#include "engine/formats/metadata/xml.h"
#include "kernels/common/types.h"

#include <inttypes.h>
#include <libdeflate.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_BYTES = 64 << 20, MOST_VALUES = 1 << 21, DEEPEST = 64 };

/* The first byte of a binary value. */
enum {
    BOOLEAN = 1,
    INT32,
    UINT32,
    INT64,
    UINT64,
    DOUBLE,
    POINTER,
    STRING,
    BYTE_ARRAY,
    LEVEL = 11,
    DEFLATED = 'L'
};

enum { DEFLATED_HEADER_BYTES = 10 };

typedef struct {
    gp_nd2_value *value;
    gp_nd2_value **end; /* where its next member goes */
} open_level;

typedef struct {
    gp_region *region;
    open_level levels[DEEPEST + 1];
    int values;
    size_t bytes;      /* stored and inflated */
    const char *fault; /* NULL after a failure if memory ran out */
} parser;

typedef struct {
    const uint8_t *at, *end;
} cursor;

static bool reject(parser *parse, const char *fault) {
    parse->fault = fault;
    return false;
}

/* Adds a member to the open level at `depth`. The caller fills in its name. */
static gp_nd2_value *append(parser *parse, int depth, size_t name_length) {
    if (depth >= DEEPEST || ++parse->values > MOST_VALUES) {
        reject(parse, depth >= DEEPEST ? "it nests too deeply" : "it has too many values");
        return NULL;
    }
    gp_nd2_value *value = gp_region_array(parse->region, 1, sizeof *value + name_length + 1);
    if (!value)
        return NULL;
    open_level *level = &parse->levels[depth];
    if (level->value->type == GP_ND2_LEVEL) {
        *level->end = value;
        level->end = &value->next;
        level->value->count++;
    }
    parse->levels[depth + 1] = (open_level){value, &value->first};
    return value;
}

/* --- Binary */

static const uint8_t *take(parser *parse, cursor *from, uint64_t bytes) {
    if (bytes > (uint64_t)(from->end - from->at)) {
        reject(parse, "a value is cut short");
        return NULL;
    }
    from->at += bytes;
    return from->at - bytes;
}

static bool read_number(parser *parse, cursor *from, int type, gp_nd2_value *value) {
    unsigned width = type == BOOLEAN ? 1 : type <= UINT32 ? 4 : 8;
    const uint8_t *bytes = take(parse, from, width);
    if (!bytes)
        return false;
    uint64_t bits = gp_unpack(bytes, width, false);
    if (type == DOUBLE)
        memcpy(&value->number, &bits, sizeof bits);
    else
        value->number = type == INT32   ? (double)(int32_t)bits
                        : type == INT64 ? (double)(int64_t)bits
                                        : (double)bits;
    return true;
}

static bool read_string(parser *parse, cursor *from, gp_nd2_value *value) {
    value->type = GP_ND2_UTF16;
    value->bytes = from->at;
    const uint8_t *unit;
    while ((unit = take(parse, from, 2)) && (unit[0] || unit[1]))
        value->count += 2;
    return unit != NULL;
}

static bool read_bytes(parser *parse, cursor *from, gp_nd2_value *value) {
    const uint8_t *length = take(parse, from, 8);
    value->type = GP_ND2_BYTES;
    value->bytes = length ? take(parse, from, gp_unpack(length, 8, false)) : NULL;
    value->count = value->bytes ? (uint32_t)(from->at - value->bytes) : 0;
    return value->bytes != NULL;
}

static bool read_values(parser *parse, cursor from, uint64_t most, int depth, int inflations);

/* A level's length counts from `start`, its first byte. An offset for each member follows it. */
static bool read_level(parser *parse, cursor *from, const uint8_t *start, int depth,
                       int inflations) {
    const uint8_t *sizes = take(parse, from, 12);
    if (!sizes)
        return false;
    uint64_t count = gp_unpack(sizes, 4, false);
    const uint8_t *members =
        take(parse, from, gp_unpack(sizes + 4, 8, false) - (uint64_t)(from->at - start));
    if (!members)
        return false;
    cursor inside = {members, from->at};
    from->at += GP_MIN(8 * count, (uint64_t)(from->end - from->at));
    parse->levels[depth + 1].value->type = GP_ND2_LEVEL;
    return read_values(parse, inside, count, depth + 1, inflations);
}

/* The inflated size is not stated, so the room doubles until it is enough. */
static bool inflate(parser *parse, cursor *from, cursor *inflated) {
    if (!take(parse, from, DEFLATED_HEADER_BYTES))
        return false;
    struct libdeflate_decompressor *inflater = libdeflate_alloc_decompressor();
    enum libdeflate_result result = LIBDEFLATE_INSUFFICIENT_SPACE;
    size_t used = 0, length = 0, room = 1024;
    uint8_t *out = NULL;
    for (; inflater && result == LIBDEFLATE_INSUFFICIENT_SPACE; room *= 2) {
        parse->bytes += room / 2;
        if (parse->bytes > MOST_BYTES) {
            reject(parse, "it inflates to more than the limit of 64 MiB");
            break;
        }
        out = GP_NEW(parse->region, uint8_t, room);
        if (!out)
            break;
        result = libdeflate_zlib_decompress_ex(inflater, from->at, (size_t)(from->end - from->at),
                                               out, room, &used, &length);
    }
    libdeflate_free_decompressor(inflater);
    if (result != LIBDEFLATE_SUCCESS)
        return result == LIBDEFLATE_BAD_DATA && reject(parse, "bad deflate data");
    from->at += used;
    *inflated = (cursor){out, out + length};
    return true;
}

static bool read_value(parser *parse, cursor *from, int depth, int inflations) {
    const uint8_t *start = take(parse, from, 2);
    if (!start)
        return false;
    int type = start[0];
    if (type == DEFLATED) {
        cursor inflated;
        if (inflations == DEEPEST)
            return reject(parse, "it nests too deeply");
        return inflate(parse, from, &inflated) &&
               read_values(parse, inflated, depth ? UINT64_MAX : 1, depth, inflations + 1);
    }
    const uint8_t *name = take(parse, from, 2 * (uint64_t)start[1]);
    gp_nd2_value *value = name ? append(parse, depth, start[1]) : NULL;
    if (!value)
        return false;
    for (size_t i = 0; i < start[1]; i++) /* The names that matter are ASCII. */
        value->name[i] = (char)(name[2 * i + 1] ? '?' : name[2 * i]);
    if (type >= BOOLEAN && type <= POINTER)
        return read_number(parse, from, type, value);
    if (type == STRING)
        return read_string(parse, from, value);
    if (type == BYTE_ARRAY)
        return read_bytes(parse, from, value);
    if (type == LEVEL)
        return read_level(parse, from, start, depth, inflations);
    return reject(parse, "a value is of no known type");
}

static bool read_values(parser *parse, cursor from, uint64_t most, int depth, int inflations) {
    for (uint64_t i = 0; i < most && from.at < from.end; i++)
        if (!read_value(parse, &from, depth, inflations))
            return false;
    return true;
}

/* --- XML, as in <uiWidth runtype="lx_uint32" value="512"/> */

static bool on_element(void *context, int depth, const char *name, const char **attributes) {
    parser *parse = context;
    gp_nd2_value *value = append(parse, depth, strlen(name));
    if (!value)
        return false;
    memcpy(value->name, name, strlen(name) + 1);
    const char *type = gp_xml_attribute(attributes, "runtype");
    const char *text = gp_xml_attribute(attributes, "value");
    if (!type || !text) {
        value->type = GP_ND2_LEVEL;
    } else if (strncmp(type, "CLx", 3) == 0) {
        value->type = GP_ND2_UTF8;
        value->count = (uint32_t)strlen(text);
        value->bytes = (const uint8_t *)gp_region_text(parse->region, text, value->count);
        return value->bytes != NULL;
    } else {
        value->number = strcmp(text, "true") == 0 ? 1 : gp_decimal(text);
    }
    return true;
}

static bool read_xml(parser *parse, const char *bytes, gp_error *error) {
    static const gp_xml_handlers handlers = {on_element, NULL};
    const char *text = gp_unicode_of(bytes, parse->region);
    if (text && gp_xml_parse(text, &handlers, parse, error))
        return true;
    if (text && error->status == GP_INVALID)
        reject(parse, gp_region_printf(parse->region, "XML %s", error->text));
    return false;
}

bool gp_nd2_tree_read(const gp_infile *file, gp_nd2_span data, const char *what, gp_region *region,
                      const gp_nd2_value **root, gp_error *error) {
    *root = NULL;
    if (data.length == 0)
        return true;
    if (data.length > MOST_BYTES)
        return gp_fail(error, GP_FAILED,
                       "the record of %s is longer than the limit of 64 MiB" GP_ND2_DAMAGED, what);
    const char *bytes = gp_infile_bytes(file, data.start, data.length, what, region, error);
    if (!bytes)
        return false;
    gp_nd2_value top = {.type = GP_ND2_LEVEL};
    parser parse = {region, {{&top, &top.first}}, .bytes = data.length};
    cursor all = {(const uint8_t *)bytes, (const uint8_t *)bytes + data.length};
    if (bytes[0] == '<' ? read_xml(&parse, bytes, error) : read_values(&parse, all, 1, 0, 0)) {
        *root = gp_nd2_unwrap(top.first);
        return true;
    }
    if (!parse.fault)
        return gp_fail_memory(error);
    return gp_fail(error, GP_FAILED,
                   "the record of %s, at byte %" PRIu64 ", cannot be read (%s)" GP_ND2_DAMAGED,
                   what, data.start, parse.fault);
}

/* --- Looking things up */

const gp_nd2_value *gp_nd2_first(const gp_nd2_value *level) {
    return level && level->type == GP_ND2_LEVEL ? level->first : NULL;
}

const gp_nd2_value *gp_nd2_member(const gp_nd2_value *level, const char *name) {
    const gp_nd2_value *member = gp_nd2_first(level);
    while (member && strcmp(member->name, name) != 0)
        member = member->next;
    return member;
}

const gp_nd2_value *gp_nd2_unwrap(const gp_nd2_value *value) {
    const gp_nd2_value *only = gp_nd2_first(value);
    bool wraps = only && !only->next && only->type == GP_ND2_LEVEL &&
                 (!only->name[0] || strcmp(only->name, "no_name") == 0 ||
                  strncmp(only->name, "SLx", 3) == 0);
    return wraps ? gp_nd2_unwrap(only) : value;
}

double gp_nd2_number(const gp_nd2_value *level, const char *name, double fallback) {
    const gp_nd2_value *member = gp_nd2_member(level, name);
    return member && member->type == GP_ND2_NUMBER ? member->number : fallback;
}

int32_t gp_nd2_count(const gp_nd2_value *level, const char *name) {
    double number = gp_nd2_number(level, name, 0);
    return number >= 1 ? (int32_t)GP_MIN(number, INT32_MAX) : 0;
}

const char *gp_nd2_text(const gp_nd2_value *value, gp_region *region) {
    if (value && value->type == GP_ND2_UTF8)
        return gp_region_text(region, (const char *)value->bytes, value->count);
    if (!value || value->type != GP_ND2_UTF16 || value->count == 0)
        return "";
    gp_text text = {0};
    gp_unicode_add_from_utf16(&text, value->bytes, value->count / 2, false);
    const char *kept = text.failed ? NULL : gp_region_text(region, text.data, text.length);
    gp_text_free(&text);
    return kept;
}

gp_nd2_flags gp_nd2_flags_of(const gp_nd2_value *list) {
    bool is_list = list && list->count && (list->type == GP_ND2_BYTES || gp_nd2_first(list));
    return (gp_nd2_flags){is_list ? list : NULL, gp_nd2_first(list), 0};
}

bool gp_nd2_next_flag(gp_nd2_flags *flags) {
    if (!flags->list || flags->taken == flags->list->count)
        return !flags->list;
    const gp_nd2_value *member = flags->member;
    uint32_t index = flags->taken++;
    if (!member)
        return flags->list->bytes[index];
    flags->member = member->next;
    return member->type == GP_ND2_NUMBER && member->number != 0;
}
