/* What the stages of reading a graph file share: memory, and the messages gathered so far. A stage
 * that fails has recorded why, and later stages go on with whatever is sound. */
#ifndef GP_GRAPH_PARSE_H
#define GP_GRAPH_PARSE_H

#include "engine/base/log.h"
#include "engine/graph/graph.h"

enum {
    GP_GRAPH_MAX_BYTES = 256 << 10,
    GP_GRAPH_MAX_DEPTH = 32,
    GP_GRAPH_MAX_GUESSES = 50,            /* after this many errors, no more names are suggested */
    GP_GRAPH_MAX_EXPANDED_BYTES = 2 << 20 /* with aliases and parameters written out */
};

/* For a fault that is not in the file's text. */
#define GP_NOWHERE ((gp_mark){0, 0})

typedef struct {
    gp_region *lasting;  /* lives as long as the graph */
    gp_region scratch;   /* freed when parsing ends */
    const char *subject; /* the id of the node being read, or NULL */
    struct gp_message *messages;
    int message_count, error_count;
    gp_mark last_error;
    bool out_of_memory, hides_marks;
} gp_parse;

/* Returns `memory`, having noted the failure if that is NULL. */
void *gp_parse_got(gp_parse *parse, void *memory);

#define GP_SCRATCH(parse, type, count)                                                             \
    ((type *)gp_parse_got(parse, GP_NEW(&(parse)->scratch, type, count)))
#define GP_LASTING(parse, type, count)                                                             \
    ((type *)gp_parse_got(parse, GP_NEW((parse)->lasting, type, count)))

const char *gp_parse_keep(gp_parse *parse, const char *text); /* a lasting copy, or NULL */
/* Moves `text` into `region` and frees it. NULL if memory ran out, now or while it grew. */
const char *gp_parse_take(gp_parse *parse, gp_region *region, gp_text *text);

bool gp_parse_error(gp_parse *parse, gp_mark mark, const char *format, ...) GP_PRINTF(3, 4);
void gp_parse_warning(gp_parse *parse, gp_mark mark, const char *format, ...) GP_PRINTF(3, 4);

/* Logs the messages in the order of the file, frees the scratch memory and returns the verdict. */
gp_status gp_parse_finish(gp_parse *parse, const char *path, const gp_log *log);

#endif
