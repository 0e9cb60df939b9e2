/* Survives a library that reads from a wild address when its input is damaged. */
#ifndef GP_FORMATS_CZI_GUARD_H
#define GP_FORMATS_CZI_GUARD_H

#include <stdbool.h>

/* Returns what `work` does, or false if it crashes. It may use 32 KiB of stack, and should take
 * well under a second, since the calling thread takes no signal meanwhile. It shares the caller's
 * memory, so this is no defence against wild writes. */
bool gp_run_guarded(bool (*work)(void *context), void *context);

#endif
