#include "engine/graph/file.h"

#include "engine/graph/words.h"

#include <iconv.h>
#include <string.h>

static bool starts_with(const char *bytes, size_t length, const char *start) {
    return length >= strlen(start) && !memcmp(bytes, start, strlen(start));
}

static char *from_utf16(gp_parse *parse, const char *bytes, size_t *length) {
    size_t room = 2 * *length;
    char *text = GP_SCRATCH(parse, char, room + 1);
    if (!text)
        return NULL;
    char *in = (char *)bytes, *out = text;
    iconv_t converter = iconv_open("UTF-8", "UTF-16");
    bool opened = (intptr_t)converter != -1;
    bool converted = opened && iconv(converter, &in, length, &out, &room) != (size_t)-1;
    if (opened)
        iconv_close(converter);
    if (!converted) {
        gp_parse_error(parse, GP_NOWHERE, "cannot read this file as UTF-16; save it as UTF-8");
        return NULL;
    }
    *length = out - text;
    return text;
}

static size_t unify_line_ends(char *text, size_t length) {
    size_t kept = 0;
    for (size_t i = 0; i < length; i++) {
        if (text[i] != '\r')
            text[kept++] = text[i];
        else if (text[i + 1] != '\n')
            text[kept++] = '\n';
    }
    text[kept] = '\0';
    return kept;
}

/* libyaml refuses the same characters, but cannot say where they are. */
static bool check_characters(gp_parse *parse, const char *text, size_t length) {
    gp_mark mark = {1, 1};
    for (const char *at = text; at < text + length; mark.column++) {
        if (!gp_utf8_length(at))
            return gp_parse_error(parse, mark,
                                  "byte 0x%02X is not UTF-8: the file seems to be in Latin-1 or "
                                  "another older encoding; save it as UTF-8",
                                  (unsigned char)*at);
        uint32_t code = gp_char_next(&at);
        if (code == '\n')
            mark = (gp_mark){mark.line + 1, 0};
        else if (code == 0)
            return gp_parse_error(parse, mark,
                                  "a zero byte: this is a binary file, or text in UTF-32 or in "
                                  "UTF-16 with no byte-order mark; save the graph as UTF-8 text");
        else if (code != '\t' && gp_char_is_control(code))
            return gp_parse_error(parse, mark, "the control character U+%04X is here; delete it",
                                  code);
    }
    return true;
}

/* Past the closing quote, or at the end of the line. */
static const char *skip_quoted(const char *at) {
    char quote = *at++;
    for (; *at && *at != '\n'; at++) {
        if (quote == '"' ? at[0] == '\\' && at[1] : at[0] == '\'' && at[1] == '\'')
            at++;
        else if (*at == quote)
            return at + 1;
    }
    return at;
}

/* Text pasted from a web page has non-breaking spaces. Those in quotes or between two words may be
 * part of a file's name, and stay. So do tabs that indent a line: their width is unknown. */
static void unify_blanks(char *text) {
    char *out = text, before = '\n';
    for (const char *at = text; *at;) {
        bool at_value = strchr("\n:,-[{", before);
        const char *end = gp_skip_blanks(at);
        bool layout =
            end > at && (at_value || strchr("\n#:,]}\"'", *end) || strchr("]}\"'", before));
        if (layout) {
            bool indents = before == '\n' && !strchr("\n#", *end);
            while (at < end)
                *out++ = gp_char_next(&at) == '\t' && indents ? '\t' : ' ';
            continue;
        }
        if (end == at) {
            end = at_value && strchr("\"'", *at) ? skip_quoted(at) : at + 1;
            bool hyphen = *at == '-' && before != '\n'; /* not the dash of a list */
            before = hyphen ? '_' : end[-1];
        }
        memmove(out, at, end - at);
        out += end - at;
        at = end;
    }
    *out = '\0';
}

const char *gp_graph_file_text(gp_parse *parse, const void *bytes, size_t length) {
    if (starts_with(bytes, length, "II*") || starts_with(bytes, length, "II+") ||
        (length > 2 && !memcmp(bytes, "MM", sizeof "MM"))) {
        gp_parse_error(parse, GP_NOWHERE,
                       "this is a TIFF image, not a graph; give the graph first, as in "
                       "'gpipe run edges.yaml input=cells.tif'");
        return NULL;
    }
    if (length > GP_GRAPH_MAX_BYTES) {
        gp_parse_error(parse, GP_NOWHERE, "too large: a graph file may be at most %d KiB",
                       GP_GRAPH_MAX_BYTES >> 10);
        return NULL;
    }
    bool utf16 = starts_with(bytes, length, "\xFF\xFE") || starts_with(bytes, length, "\xFE\xFF");
    char *text = utf16 ? from_utf16(parse, bytes, &length)
                       : gp_parse_got(parse, gp_region_text(&parse->scratch, bytes, length));
    if (!text)
        return NULL;
    for (; starts_with(text, length, "\xEF\xBB\xBF"); length -= 3)
        text += 3;
    if (!check_characters(parse, text, unify_line_ends(text, length)))
        return NULL;
    unify_blanks(text);
    return text;
}
