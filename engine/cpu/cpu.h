/* The CPU back end. */
#ifndef GP_CPU_CPU_H
#define GP_CPU_CPU_H

#include "engine/backend/backend.h"

extern const char *const gp_isa_names[GP_ISA_COUNT];

gp_isa gp_isa_best(void);

/* The best that this processor has, or the one that GPIPE_ISA names. */
bool gp_isa_choose(gp_isa *isa, gp_error *error);

gp_backend *gp_cpu_open(gp_isa isa, gp_error *error);

#endif
