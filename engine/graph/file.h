/* From the bytes of a graph file to text that libyaml can take. */
#ifndef GP_GRAPH_FILE_H
#define GP_GRAPH_FILE_H

#include "engine/graph/parse.h"

/* UTF-8 with LF line ends, no byte-order mark, and ordinary spaces wherever a blank is layout and
 * not part of a value. Every character keeps its line and column. NULL on failure. */
const char *gp_graph_file_text(gp_parse *parse, const void *bytes, size_t length);

#endif
