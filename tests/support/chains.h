/* Lets a sweep of faults tell which calls come from the same place in the code. C and C++. */
#ifndef TESTS_SUPPORT_CHAINS_H
#define TESTS_SUPPORT_CHAINS_H

#include <execinfo.h>
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* Opens the file that GPIPE_FAULT_CHAINS names; -1 if that is not set. */
static inline int chains_open(void) {
    const char *path = getenv("GPIPE_FAULT_CHAINS");
    if (!path)
        return -1;
    void *frame;
    backtrace(&frame, 1); /* its first call allocates */
    return open(path, O_WRONLY | O_CREAT | O_TRUNC | O_APPEND | O_CLOEXEC, 0666);
}

/* Adds a line: the call's number, a hash of its nearest callers, and one of them all. Only an
 * address's place within its page is hashed, since that is the same from run to run. */
static inline void chains_add(int file, long call) {
    enum { NEAREST_FRAMES = 7, MOST_FRAMES = 64, PAGE_BYTES = 4096 };
    if (file < 0)
        return;
    void *frames[MOST_FRAMES];
    int count = backtrace(frames, MOST_FRAMES);
    unsigned long nearest = 0, all = 0;
    for (int i = 0; i < count; i++) {
        all = (all + (uintptr_t)frames[i] % PAGE_BYTES + 1) * 0x9E3779B97F4A7C15U;
        nearest = i < NEAREST_FRAMES ? all : nearest;
    }
    char line[64];
    int length = snprintf(line, sizeof line, "%ld %lx %lx\n", call, nearest, all);
    if (write(file, line, (size_t)length) != length)
        abort();
}

#endif
