#include "engine/base/system.h"

#include "kernels/common/types.h"

#include <limits.h>
#include <math.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

static const gp_cgroups own_groups = {"/proc/self/cgroup", "/sys/fs/cgroup"};

double gp_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

struct timespec gp_time_after(double seconds) {
    struct timespec time;
    clock_gettime(CLOCK_REALTIME, &time);
    int64_t nanoseconds = time.tv_nsec + (int64_t)(1e9 * fmin(seconds, 1e9));
    return (struct timespec){time.tv_sec + nanoseconds / 1000000000, nanoseconds % 1000000000};
}

/* Field number `field` after `key`, in the first line of folder/name that starts with `key`. NaN
 * if there is none, as for a limit of "max". */
static double read_number(const char *folder, const char *name, const char *key, int field) {
    char line[PATH_MAX + 64];
    snprintf(line, sizeof line, "%s/%s", folder, name);
    FILE *file = fopen(line, "re");
    double value = NAN;
    while (file && fgets(line, sizeof line, file)) {
        if (strncmp(line, key, strlen(key)) != 0)
            continue;
        char *at = line + strlen(key), *end = NULL;
        for (int i = 0; i <= field; i++, at = end) {
            value = strtod(at, &end);
            value = end == at ? NAN : value;
        }
        break;
    }
    if (file)
        fclose(file);
    return value;
}

/* The least of `limit` over the process's group and those above it, in both cgroup versions. */
static double least_over_groups(gp_cgroups groups, const char *controller,
                                double (*limit)(const char *folder)) {
    FILE *file = fopen(groups.membership, "re");
    char line[PATH_MAX / 2], folder[PATH_MAX];
    double least = INFINITY;
    while (file && fgets(line, sizeof line, file)) {
        line[strcspn(line, "\n")] = '\0';
        char *names = strchr(line, ':'), *path = names ? strchr(++names, ':') : NULL;
        if (!path)
            continue;
        *path++ = '\0';
        if (*names && !strstr(names, controller))
            continue;
        for (char *cut = path + strlen(path); cut; cut = strrchr(path, '/')) {
            *cut = '\0';
            snprintf(folder, sizeof folder, "%s/%s%s", groups.root, *names ? controller : "", path);
            least = fmin(least, limit(folder));
        }
    }
    if (file)
        fclose(file);
    return least;
}

static double group_threads(const char *folder) {
    double v2 = read_number(folder, "cpu.max", "", 0) / read_number(folder, "cpu.max", "", 1);
    double v1 = read_number(folder, "cpu.cfs_quota_us", "", 0) /
                read_number(folder, "cpu.cfs_period_us", "", 0);
    return ceil(v1 > 0 ? v1 : v2);
}

/* The page cache counts as used, but is given up on demand. Past memory.high a process is not
 * killed, but it is slowed almost to a halt. */
static double group_memory(const char *folder) {
    double v2 =
        fmin(read_number(folder, "memory.max", "", 0), read_number(folder, "memory.high", "", 0)) -
        read_number(folder, "memory.current", "", 0) +
        read_number(folder, "memory.stat", "active_file ", 0) +
        read_number(folder, "memory.stat", "inactive_file ", 0);
    double v1 = read_number(folder, "memory.limit_in_bytes", "", 0) -
                read_number(folder, "memory.usage_in_bytes", "", 0) +
                read_number(folder, "memory.stat", "total_active_file ", 0) +
                read_number(folder, "memory.stat", "total_inactive_file ", 0);
    return fmin(v1, v2);
}

int gp_usable_threads(void) {
    cpu_set_t allowed;
    double threads = sched_getaffinity(0, sizeof allowed, &allowed) == 0
                         ? CPU_COUNT(&allowed)
                         : (double)sysconf(_SC_NPROCESSORS_ONLN);
    return (int)fmax(1, fmin(threads, least_over_groups(own_groups, "cpu", group_threads)));
}

double gp_cgroups_free_memory(gp_cgroups groups) {
    return least_over_groups(groups, "memory", group_memory);
}

size_t gp_free_memory(void) {
    double bytes = (double)sysconf(_SC_PHYS_PAGES) * (double)sysconf(_SC_PAGESIZE);
    bytes = fmin(bytes, 1024 * read_number("/proc", "meminfo", "MemAvailable:", 0));
    bytes = fmin(bytes, gp_cgroups_free_memory(own_groups));
    struct rlimit limit;
    if (getrlimit(RLIMIT_AS, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY)
        bytes = fmin(bytes, (double)limit.rlim_cur / 2); /* stacks and libraries count too */
    return (size_t)fmax(bytes, 0);
}

const char *gp_temporary_folder(void) {
    const char *folder = getenv("TMPDIR");
    return folder && *folder ? folder : "/tmp";
}

int gp_usable_descriptors(void) {
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) != 0)
        return _POSIX_OPEN_MAX;
    return (int)GP_MIN(limit.rlim_cur, (rlim_t)INT_MAX);
}

void *gp_pages_alloc(size_t bytes) {
    enum { HUGE_PAGE_BYTES = 2 << 20 };
    void *pages =
        mmap(NULL, GP_MAX(bytes, 1), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED)
        return NULL;
    if (bytes >= HUGE_PAGE_BYTES)
        madvise(pages, bytes, MADV_HUGEPAGE);
    return pages;
}

void gp_pages_free(void *pages, size_t bytes) {
    if (pages)
        munmap(pages, GP_MAX(bytes, 1));
}
