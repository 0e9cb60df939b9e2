#include "engine/formats/io/outsink.h"

static gp_outfile *file_of(gp_sink *sink) {
    return ((gp_outsink *)sink)->file;
}

bool gp_outsink_finish(gp_sink *sink, gp_error *error) {
    sink->bytes = gp_outfile_bytes(file_of(sink));
    return gp_outfile_finish(file_of(sink), error);
}

static bool commit(gp_sink *sink, gp_error *error) {
    return gp_outfile_publish(file_of(sink), error);
}

static void retract(gp_sink *sink) {
    gp_outfile_retract(file_of(sink));
}

bool gp_outsink_open(gp_outsink *out, const char *path, const gp_write_options *options,
                     gp_error *error) {
    out->file = gp_outfile_open(path, options->sync, error);
    if (!out->file)
        return false;
    gp_outfile_allow_retracting(out->file);
    if (options->may_map)
        gp_outfile_allow_mapping(out->file);
    out->sink.finish = gp_outsink_finish;
    out->sink.commit = commit;
    out->sink.retract = gp_outfile_is_stream(out->file) ? NULL : retract;
    return true;
}
