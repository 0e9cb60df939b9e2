/* The bytes of a graph file, made ready for libyaml, which does the decoding. */
#ifndef GP_GRAPH_FILE_H
#define GP_GRAPH_FILE_H

#include "engine/graph/parse.h"

/* What an outline has in place of characters that are not ASCII. */
enum { GP_OUTLINE_CURLY_QUOTE = 1, GP_OUTLINE_OTHER };

typedef struct {
    const unsigned char *bytes; /* for libyaml, in the file's own encoding */
    size_t length;
    /* For finding the cause of a syntax error: one byte for each character, at the character's own
     * line and column, with every line ending in a line feed. */
    const char *outline;
} gp_graph_text;

/* Refuses what is plainly no graph file: an image, or too many bytes. */
bool gp_graph_file_check(gp_parse *parse, const void *bytes, size_t length);

/* Text pasted from a web page is laid out with non-breaking spaces, which YAML takes for letters.
 * Outside scalars these become plain spaces; all else is left as typed. Errors point at `place`,
 * unless that is NULL. */
bool gp_graph_text_prepare(gp_parse *parse, const void *bytes, size_t length, const gp_mark *place,
                           gp_graph_text *text);

#endif
