/* `gpipe check` and `gpipe plan`: they read headers, and need no GPU. Errors are logged. */
#ifndef GP_CLI_INSPECT_H
#define GP_CLI_INSPECT_H

#include "engine/cli/arguments.h"

gp_status gp_inspect_check(const gp_graph *graph, const gp_arguments *arguments, const gp_log *log,
                           gp_text *out);
gp_status gp_inspect_plan(const gp_graph *graph, const gp_arguments *arguments, const gp_log *log,
                          gp_text *out);

#endif
