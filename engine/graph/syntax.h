/* libyaml's errors, restated with their likely cause and its cure. */
#ifndef GP_GRAPH_SYNTAX_H
#define GP_GRAPH_SYNTAX_H

#include "engine/graph/parse.h"

#include <yaml.h>

#define GP_SYNTAX_BACKSLASH                                                                        \
    "in double quotes a backslash starts an escape, such as \\t for a tab; write paths with "      \
    "forward slashes, and a regular expression in single quotes"
#define GP_SYNTAX_CURLY                                                                            \
    "curly quotes, as word processors make them, do not quote; use straight ones (\" or ')"
#define GP_SYNTAX_BARE_COLOR                                                                       \
    "YAML takes # for the start of a comment; put the colour in quotes, as in \"#ff8000\""
#define GP_SYNTAX_HEX_DIGITS "0123456789abcdefABCDEF"
#define GP_SYNTAX_BAD_UTF16 "cannot read this file as UTF-16; save it as UTF-8"

gp_mark gp_syntax_mark(yaml_mark_t mark);

/* The column at which a line of an outline has a comment that looks like a colour in the place of a
 * value, or 0. It may be just a comment, so this only explains what has gone wrong. */
int gp_syntax_bare_color(const char *line);

/* Reports why `parser` failed, at `place` if that is not NULL, given the outline of its input
 * (see file.h). Returns false. */
bool gp_syntax_explain(gp_parse *parse, const yaml_parser_t *parser, const char *outline,
                       const gp_mark *place);

#endif
