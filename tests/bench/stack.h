/* The benchmark's data: blobs on a sloping background with shot noise, and what is made from it. */
#ifndef GP_BENCH_STACK_H
#define GP_BENCH_STACK_H

#include "engine/base/log.h"

typedef struct {
    const char *folder;
    int pages, height, width;
    const gp_log *log;
} bench_stack;

/* Makes folder/NAME.tif unless it is there. The names: uint16, uint8 (a sixteenth of that),
 * float32, mask (uint16 over 1500) and labels (of the mask). */
bool bench_stack_make(const bench_stack *stack, const char *name, gp_error *error);

#endif
