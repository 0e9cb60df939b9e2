/* Standard error: messages, the progress bar and the closing summary. */
#ifndef GP_CLI_CONSOLE_H
#define GP_CLI_CONSOLE_H

#include "engine/run/run.h"

typedef struct {
    gp_log log;
    pthread_mutex_t lock;
    bool quiet, terminal, bar_shown;
    double bar_time;
    int warnings;
} gp_console;

void gp_console_open(gp_console *console, bool quiet);
void gp_console_close(gp_console *console);

void gp_console_progress(gp_console *console, const gp_progress *progress);
void gp_console_summary(gp_console *console, const char *setting, const gp_summary *summary,
                        gp_status status);

#endif
