/* What this process may use of the machine. */
#ifndef GP_BASE_SYSTEM_H
#define GP_BASE_SYSTEM_H

#include <stddef.h>
#include <time.h>

double gp_seconds(void);                       /* monotonic */
struct timespec gp_time_after(double seconds); /* for pthread_cond_timedwait */

/* Both honour control groups, as containers and Slurm set them. */
int gp_usable_threads(void);
size_t gp_free_memory(void);

typedef struct {
    const char *membership; /* a file such as /proc/self/cgroup */
    const char *root;       /* where the groups are mounted */
} gp_cgroups;

/* The bytes that control groups leave free; infinity if they set no limit. */
double gp_cgroups_free_memory(gp_cgroups groups);

const char *gp_temporary_folder(void); /* TMPDIR */

/* How many files may be open at once. */
int gp_usable_descriptors(void);

/* Zeroed whole pages, huge ones where the system has them; NULL on failure. */
void *gp_pages_alloc(size_t bytes);
void gp_pages_free(void *pages, size_t bytes);

#endif
