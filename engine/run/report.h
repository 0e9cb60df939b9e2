/* The JSON that --report writes. The lists are gathered from any thread, and only if it is wanted.
 */
#ifndef GP_RUN_REPORT_H
#define GP_RUN_REPORT_H

#include "engine/formats/format.h"
#include "engine/plan/plan.h"
#include "engine/run/run.h"

typedef enum {
    GP_REPORT_INPUTS,
    GP_REPORT_OUTPUTS,
    GP_REPORT_THRESHOLDS,
    GP_REPORT_WARNINGS,
    GP_REPORT_FAILURES,
    GP_REPORT_LISTS
} gp_report_list;

typedef struct {
    pthread_mutex_t lock;
    bool wanted;
    gp_text lists[GP_REPORT_LISTS]; /* JSON values, each with its terminator */
    size_t arena_bytes, host_bytes, device_bytes;
    const gp_backend_traits *backend; /* of the data sets that ran last */
    int64_t graph_launches;
} gp_report;

void gp_report_init(gp_report *report, bool wanted);
void gp_report_free(gp_report *report);

void gp_report_add(gp_report *report, gp_report_list list, const char *text);
void gp_report_add_inputs(gp_report *report, const gp_file_source *file);
void gp_report_add_plan(gp_report *report, const gp_plan *plan);
/* `dataset` is "" outside a batch. */
void gp_report_add_level(gp_report *report, const gp_program *program, const char *dataset,
                         const gp_step *step, gp_item at, double level);

void gp_report_json(const gp_report *report, const gp_graph *graph, const gp_summary *summary,
                    const gp_trace *trace, gp_status status, gp_text *out);

#endif
