#include "engine/formats/io/mapper.h"

#include <linux/magic.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/vfs.h>

#ifndef MADV_POPULATE_WRITE
#define MADV_POPULATE_WRITE 23 /* Linux 5.14; an older kernel refuses it */
#endif

enum {
    HUGE_PAGE_BYTES = 2 << 20,
    LEAST_BYTES_PER_FAULT = 16 << 10, /* a neighbour's write() leaves small pages at either end */
    MOST_MISSES = 8,
    MOST_WRITERS = 7 /* more only contend */
};

/* A store to a mapping has no way to fail but SIGBUS. So only ext4 is trusted, which
 * writes in place, into blocks that it already holds. */
void gp_mapper_allow(gp_mapper *mapper, int descriptor, uint64_t bytes) {
    struct statfs disk;
    if (bytes > HUGE_PAGE_BYTES && fstatfs(descriptor, &disk) == 0 &&
        disk.f_type == EXT4_SUPER_MAGIC)
        mapper->room = bytes;
}

static long faults_so_far(void) {
    struct rusage usage = {0};
    getrusage(RUSAGE_THREAD, &usage);
    return usage.ru_minflt + usage.ru_majflt;
}

static bool copy_in(gp_mapper *mapper, int descriptor, const struct iovec *pieces, int count,
                    uint64_t offset, uint64_t end) {
    uint64_t start = offset / HUGE_PAGE_BYTES * HUGE_PAGE_BYTES;
    uint64_t stop = (end + HUGE_PAGE_BYTES - 1) / HUGE_PAGE_BYTES * HUGE_PAGE_BYTES;
    if (stop > mapper->room)
        return false;
    size_t length = stop - start;
    char *map = mmap(NULL, length, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, (off_t)start);
    if (map == MAP_FAILED)
        return false;
    long faults = faults_so_far();
    bool ready =
        madvise(map, length, MADV_HUGEPAGE) == 0 && madvise(map, length, MADV_POPULATE_WRITE) == 0;
    if (!ready || (size_t)(faults_so_far() - faults) > length / LEAST_BYTES_PER_FAULT)
        mapper->misses += 1;
    else
        mapper->misses = 0;
    char *to = map + (offset - start);
    for (int i = 0; ready && i < count; to += pieces[i++].iov_len)
        memcpy(to, pieces[i].iov_base, pieces[i].iov_len);
    munmap(map, length);
    return ready;
}

bool gp_mapper_write(gp_mapper *mapper, int descriptor, const struct iovec *pieces, int count,
                     uint64_t offset, uint64_t end) {
    if (end - offset < HUGE_PAGE_BYTES || mapper->misses >= MOST_MISSES)
        return false;
    bool written = ++mapper->writers <= MOST_WRITERS &&
                   copy_in(mapper, descriptor, pieces, count, offset, end);
    mapper->writers--;
    return written;
}
