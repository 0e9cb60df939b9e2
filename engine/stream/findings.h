/* Gathers what steps report about their items over one data set; see gp_finding. */
#ifndef GP_STREAM_FINDINGS_H
#define GP_STREAM_FINDINGS_H

#include "engine/plan/work.h"
#include "engine/stream/stream.h"

typedef struct {
    const gp_program *program;
    _Atomic int64_t *totals; /* by step */
    atomic_uchar **seen;     /* by step, then a bit for each plane: it has been counted */
} gp_findings;

/* They last as long as the region. False if memory runs out. */
bool gp_findings_start(gp_findings *findings, const gp_program *program, gp_region *region);

/* Takes those of one launch from its index maps. Fails where labels did not fit their type. */
bool gp_findings_add(gp_findings *findings, const gp_work *work, const char *maps,
                     const gp_stream_io *io, gp_error *error);

void gp_findings_warn(const gp_findings *findings, const gp_stream_io *io);

/* Says what a step has counted, unless that is 0. */
void gp_finding_warn(const gp_graph *graph, const gp_step *step, int64_t count,
                     const gp_stream_io *io);

#endif
