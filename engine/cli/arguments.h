/* The command line: one table gives its parsing, its help and its limits. */
#ifndef GP_CLI_ARGUMENTS_H
#define GP_CLI_ARGUMENTS_H

#include "engine/run/options.h"

typedef enum {
    GP_COMMAND_RUN,
    GP_COMMAND_CHECK,
    GP_COMMAND_PLAN,
    GP_COMMAND_INFO,
    GP_COMMAND_NODES,
    GP_COMMAND_DEVICES,
    GP_COMMAND_SAMPLE,
    GP_COMMAND_NONE
} gp_subcommand;

typedef struct {
    gp_region region;
    gp_subcommand command;
    const char *operand; /* the graph, the file or the node; may be NULL for `nodes` */
    gp_run_options run;
    bool help, version, quiet, json, dot, schema, markdown;
    int series, pages, size, channels;
} gp_arguments;

/* `words` leaves out the program's name, and must outlive the result. Free that in either case. */
bool gp_arguments_parse(gp_arguments *arguments, int count, const char *const *words,
                        gp_error *error);
void gp_arguments_free(gp_arguments *arguments);

void gp_arguments_help(gp_subcommand command, gp_text *out);

#endif
