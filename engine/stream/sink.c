#include "engine/stream/sink.h"

static bool commit(gp_sink *sink, gp_error *error) {
    return !sink->commit || sink->commit(sink, error);
}

bool gp_sinks_commit(gp_sink *const *sinks, int count, gp_error *error) {
    for (int i = 0; i < count; i++)
        if (sinks[i] && sinks[i]->finish && !sinks[i]->finish(sinks[i], error))
            return false;
    if (!gp_keep_going(error))
        return false;
    for (int i = 0; i < count; i++)
        if (sinks[i] && !sinks[i]->retract && !commit(sinks[i], error))
            return false;
    for (int i = 0; i < count; i++)
        if (sinks[i] && sinks[i]->retract && !commit(sinks[i], error)) {
            gp_sinks_retract(sinks, i);
            return false;
        }
    return true;
}

void gp_sinks_retract(gp_sink *const *sinks, int count) {
    for (int i = count - 1; i >= 0; i--)
        if (sinks[i] && sinks[i]->retract)
            sinks[i]->retract(sinks[i]);
}
