/* The part of a sink that is the same for every format that writes one file. */
#ifndef GP_FORMATS_IO_OUTSINK_H
#define GP_FORMATS_IO_OUTSINK_H

#include "engine/formats/io/outfile.h"
#include "engine/formats/options.h"
#include "engine/stream/sink.h"

/* The first member of the format's own struct, whose `close` closes `file`. */
typedef struct {
    gp_sink sink;
    gp_outfile *file;
} gp_outsink;

/* Opens the file, and sets the sink's `finish`, `commit` and `retract`. */
bool gp_outsink_open(gp_outsink *out, const char *path, const gp_write_options *options,
                     gp_error *error);

/* A format that replaces `finish` ends with this. */
bool gp_outsink_finish(gp_sink *sink, gp_error *error);

#endif
