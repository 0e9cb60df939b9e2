/* The settings that `--sweep` stands for: every combination of its values, the last fastest. */
#ifndef GP_RUN_SWEEP_H
#define GP_RUN_SWEEP_H

#include "engine/run/options.h"

typedef struct {
    const char *folder;     /* "sigma=1,size=7"; NULL if nothing is swept */
    const char **values;    /* by parameter */
    gp_graph_options graph; /* the caller's, with these values assigned too */
} gp_sweep_setting;

/* Zero-initialise one, and free its region. With nothing swept it has one setting. */
typedef struct {
    gp_region region;
    const char **names; /* of the parameters */
    int name_count;
    gp_sweep_setting *settings;
    int setting_count;
} gp_sweep_plan;

bool gp_sweep_expand(gp_sweep_plan *sweep, const gp_run_options *options, gp_error *error);

#endif
