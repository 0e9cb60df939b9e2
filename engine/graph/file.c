#include "engine/graph/file.h"

#include "engine/base/words.h"
#include "engine/graph/syntax.h"

#include <string.h>

typedef struct {
    gp_parse *parse;
    const gp_mark *place;
    const unsigned char *bytes;
    size_t length;
    const char *space; /* in the file's encoding */
    size_t unit_bytes; /* 1 or 2 */
    size_t count;      /* of characters, without the byte-order mark */
    size_t *offsets;   /* of each character, and of the end */
    char *outline;
    bool *spaced; /* for each character: it is a blank that libyaml gets as a plain space */
} source;

static bool starts_with(const void *bytes, size_t length, const char *start) {
    return length >= strlen(start) && !memcmp(bytes, start, strlen(start));
}

bool gp_graph_file_check(gp_parse *parse, const void *bytes, size_t length) {
    if (starts_with(bytes, length, "II*") || starts_with(bytes, length, "II+") ||
        (length > 2 && !memcmp(bytes, "MM", sizeof "MM")))
        return gp_parse_error(parse, GP_NOWHERE,
                              "this is a TIFF image, not a graph; give the graph first, as in "
                              "'gpipe run edges.yaml input=cells.tif'");
    return length <= GP_GRAPH_MAX_BYTES ||
           gp_parse_error(parse, GP_NOWHERE, "too large: a graph file may be at most %d KiB",
                          GP_GRAPH_MAX_BYTES >> 10);
}

/* Steps over a character. For a UTF-16 surrogate pair it returns the first half. */
static uint32_t next_character(const source *s, size_t *offset) {
    const unsigned char *at = s->bytes + *offset;
    if (s->unit_bytes == 1) {
        const char *end = (const char *)at;
        uint32_t code = gp_utf8_next(&end);
        *offset += end - (const char *)at;
        return code;
    }
    uint32_t code = s->space[0] ? at[1] << 8 | at[0] : at[0] << 8 | at[1];
    *offset = GP_MIN(*offset + (code >> 10 == 0xD800 >> 10 ? 4 : 2), s->length);
    return code;
}

/* libyaml refuses such characters too, but cannot give their line and column. */
static bool check_character(const source *s, size_t offset, uint32_t code, gp_mark mark) {
    mark = s->place ? *s->place : mark;
    if (s->unit_bytes == 1 && !gp_utf8_length((const char *)s->bytes + offset))
        return gp_parse_error(s->parse, mark,
                              "byte 0x%02X is not UTF-8: the file seems to be in Latin-1 or "
                              "another older encoding; save it as UTF-8",
                              s->bytes[offset]);
    if (code == 0)
        return gp_parse_error(s->parse, mark,
                              "a zero byte: this is a binary file, or text in UTF-32 or in UTF-16 "
                              "with no byte-order mark; save the graph as UTF-8 text");
    return code == '\t' || code == '\r' || code == '\n' || !gp_char_is_control(code) ||
           gp_parse_error(s->parse, mark, "the control character U+%04X is here; delete it", code);
}

static char outline_of(uint32_t code) {
    if (code < 0x80)
        return (char)(code == '\r' ? '\n' : code);
    if (gp_char_is_blank(code))
        return ' ';
    return gp_char_is_curly_quote(code) ? GP_OUTLINE_CURLY_QUOTE : GP_OUTLINE_OTHER;
}

static bool make_outline(source *s) {
    gp_mark mark = {1, 1};
    uint32_t before = 0;
    for (size_t offset = 0; offset < s->length;) {
        size_t start = offset;
        uint32_t code = next_character(s, &offset);
        if (!check_character(s, start, code, mark))
            return false;
        bool has_column = !(code == '\n' && before == '\r') && !(code == 0xFEFF && !s->count);
        before = code;
        if (!has_column)
            continue;
        s->offsets[s->count] = start;
        s->outline[s->count] = outline_of(code);
        s->spaced[s->count] = code != ' ' && gp_char_is_blank(code);
        mark = s->outline[s->count++] == '\n' ? (gp_mark){mark.line + 1, 1}
                                              : (gp_mark){mark.line, mark.column + 1};
    }
    s->offsets[s->count] = s->length;
    return true;
}

/* Refuses %TAG lines, over which libyaml takes quadratic time. A tab that indents an entry is left
 * for libyaml to refuse, because its width is unknown. */
static bool check_line_starts(source *s) {
    gp_mark mark = {1, 1};
    for (size_t at = 0; at < s->count; at += strcspn(s->outline + at, "\n") + 1, mark.line++) {
        if (!strncmp(s->outline + at, "%TAG", 4))
            return gp_parse_error(s->parse, s->place ? *s->place : mark,
                                  "graphs do not use YAML tags; remove the %%TAG lines");
        size_t end = at + strspn(s->outline + at, " \t");
        for (size_t i = at; i < end && !strchr("\n#", s->outline[end]); i++)
            s->spaced[i] &= s->outline[i] != '\t';
    }
    return true;
}

/* Returns the length written to `out`, which is at most the file's. */
static size_t write_spaced(const source *s, unsigned char *out) {
    size_t length = s->unit_bytes == 2 ? 2 : 0; /* UTF-16 needs its byte-order mark */
    memcpy(out, s->bytes, length);
    for (size_t i = 0; i < s->count; i++) {
        size_t bytes = s->spaced[i] ? s->unit_bytes : s->offsets[i + 1] - s->offsets[i];
        memcpy(out + length, s->spaced[i] ? (const void *)s->space : s->bytes + s->offsets[i],
               bytes);
        length += bytes;
    }
    return length;
}

/* Keeps the blanks that lie between the first and the last letter of one line of a scalar. */
static void keep_inner_blanks(source *s, size_t first, size_t end) {
    for (first += strspn(s->outline + first, " \t"); end > first; end--)
        if (!strchr(" \t", s->outline[end - 1]))
            break;
    if (end > first)
        memset(s->spaced + first, false, end - first);
}

/* A blank in a scalar may be part of a file's name. libyaml's scanner says where the scalars are.
 * If it fails, so will the parser, which reports why. */
static bool keep_blanks_in_scalars(source *s, const unsigned char *spaced, size_t length) {
    yaml_parser_t scanner;
    if (!yaml_parser_initialize(&scanner))
        return gp_parse_got(s->parse, NULL);
    yaml_parser_set_input_string(&scanner, spaced, length);
    size_t line = 0, line_start = 0, line_end = strcspn(s->outline, "\n");
    yaml_token_t token;
    while (scanner.flow_level <= GP_GRAPH_MAX_DEPTH && yaml_parser_scan(&scanner, &token) &&
           token.type != YAML_STREAM_END_TOKEN) {
        /* The first line of a | or > scalar is no part of its value. */
        bool block =
            token.type == YAML_SCALAR_TOKEN && token.data.scalar.style >= YAML_LITERAL_SCALAR_STYLE;
        yaml_mark_t start = token.start_mark, end = token.end_mark;
        while (token.type == YAML_SCALAR_TOKEN) {
            if (line >= start.line + block)
                keep_inner_blanks(s, line_start + (line == start.line ? start.column : 0),
                                  line == end.line ? line_start + end.column : line_end);
            if (line >= end.line || line_end == s->count)
                break;
            line++;
            line_start = line_end + 1;
            line_end = line_start + strcspn(s->outline + line_start, "\n");
        }
        yaml_token_delete(&token);
    }
    bool out_of_memory = scanner.error == YAML_MEMORY_ERROR;
    yaml_parser_delete(&scanner);
    return !out_of_memory || gp_parse_got(s->parse, NULL);
}

bool gp_graph_text_prepare(gp_parse *parse, const void *bytes, size_t length, const gp_mark *place,
                           gp_graph_text *text) {
    bool big_endian = starts_with(bytes, length, "\xFE\xFF");
    source s = {
        .parse = parse,
        .place = place,
        .bytes = gp_parse_got(parse, gp_region_text(&parse->scratch, bytes, length)),
        .length = length,
        .space = big_endian ? "\0 " : " ",
        .unit_bytes = big_endian || starts_with(bytes, length, "\xFF\xFE") ? 2 : 1,
        .offsets = GP_SCRATCH(parse, size_t, length + 1),
        .outline = GP_SCRATCH(parse, char, length + 1),
        .spaced = GP_SCRATCH(parse, bool, length + 1),
    };
    unsigned char *spaced = GP_SCRATCH(parse, unsigned char, length + 1);
    if (parse->out_of_memory)
        return false;
    if (length % s.unit_bytes)
        return gp_parse_error(parse, GP_NOWHERE, GP_SYNTAX_BAD_UTF16);
    if (!make_outline(&s) || !check_line_starts(&s))
        return false;
    if (memchr(s.spaced, true, s.count) &&
        !keep_blanks_in_scalars(&s, spaced, write_spaced(&s, spaced)))
        return false;
    *text = (gp_graph_text){spaced, write_spaced(&s, spaced), s.outline};
    for (size_t i = 0; i < s.count; i++)
        if (s.spaced[i])
            s.outline[i] = ' ';
    return true;
}
