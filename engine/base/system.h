/* What this process may use of the machine. */
#ifndef GP_BASE_SYSTEM_H
#define GP_BASE_SYSTEM_H

#include <stddef.h>

double gp_seconds(void); /* monotonic */

/* Both honour control groups, as containers and Slurm set them. */
int gp_usable_threads(void);
size_t gp_free_memory(void);

/* How many files may be open at once. */
int gp_usable_descriptors(void);

/* Zeroed whole pages, huge ones where the system has them; NULL on failure. */
void *gp_pages_alloc(size_t bytes);
void gp_pages_free(void *pages, size_t bytes);

#endif
