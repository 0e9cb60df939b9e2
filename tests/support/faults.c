/* A library for LD_PRELOAD that makes one call fail.
 *
 *     GPIPE_FAULT=allocate|open|read|write   the kind of call to count
 *     GPIPE_FAULT=kill               SIGKILL comes instead of a call that changes a file
 *     GPIPE_FAULT_AT=N               the one that fails, from 1
 *     GPIPE_FAULT_REPORT=FILE        gets "calls N" and "unreleased N" (allocations) at exit
 *     GPIPE_FAULT_CHAINS=FILE        gets a line for each call; see chains.h
 *     GPIPE_LACKING=exchange|locks   what the file system cannot do, as on NFS or Lustre */
#undef _FILE_OFFSET_BITS
#undef _FORTIFY_SOURCE

#include "chains.h"

#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

void *__libc_malloc(size_t bytes);
void *__libc_calloc(size_t count, size_t bytes);
void *__libc_realloc(void *memory, size_t bytes);
void *__libc_memalign(size_t alignment, size_t bytes);
void __libc_free(void *memory);

static const char *kind, *lacking;
static long failing;
static int chains_file;
static atomic_long calls, unreleased;

__attribute__((constructor)) static void start(void) {
    const char *at = getenv("GPIPE_FAULT_AT");
    failing = at ? strtol(at, NULL, 10) : 0;
    chains_file = chains_open();
    kind = getenv("GPIPE_FAULT");
    lacking = getenv("GPIPE_LACKING");
}

__attribute__((destructor)) static void report(void) {
    const char *path = getenv("GPIPE_FAULT_REPORT");
    long made = calls, left = unreleased;
    kind = NULL;
    FILE *file = path ? fopen(path, "w") : NULL;
    if (file) {
        fprintf(file, "calls %ld\nunreleased %ld\n", made, left);
        fclose(file);
    }
}

static bool fails(const char *own_kind, int reason) {
    if (!kind)
        return false;
    bool kills = strcmp(kind, "kill") == 0;
    if (kills && strcmp(own_kind, "write") == 0)
        own_kind = "kill";
    if (strcmp(kind, own_kind) != 0)
        return false;
    long call = ++calls;
    chains_add(chains_file, call);
    if (call != failing)
        return false;
    if (kills)
        raise(SIGKILL);
    errno = reason;
    return true;
}

static bool lacks(const char *ability, int reason) {
    if (!lacking || strcmp(lacking, ability) != 0)
        return false;
    errno = reason;
    return true;
}

static void *counted(void *memory) {
    unreleased += memory != NULL;
    return memory;
}

static bool is_in_library(const void *address, const char *name) {
    Dl_info library;
    return dladdr(address, &library) && strstr(library.dli_fname, name);
}

void *malloc(size_t bytes) {
    return fails("allocate", ENOMEM) ? NULL : counted(__libc_malloc(bytes));
}

void *calloc(size_t count, size_t bytes) {
    return fails("allocate", ENOMEM) ? NULL : counted(__libc_calloc(count, bytes));
}

void *realloc(void *memory, size_t bytes) {
    if (!memory)
        return malloc(bytes);
    unreleased -= bytes == 0;
    if (!bytes || !fails("allocate", ENOMEM))
        return __libc_realloc(memory, bytes);
    /* libtiff 4.5 drops its table of tags when it cannot grow it, and no caller can free that. */
    unreleased -= is_in_library(__builtin_return_address(0), "libtiff");
    errno = ENOMEM;
    return NULL;
}

void *aligned_alloc(size_t alignment, size_t bytes) {
    return fails("allocate", ENOMEM) ? NULL : counted(__libc_memalign(alignment, bytes));
}

int posix_memalign(void **memory, size_t alignment, size_t bytes) {
    /* Blosc 1 goes on with a null pointer, and no caller can prevent that. */
    bool is_spared = is_in_library(__builtin_return_address(0), "libblosc");
    *memory =
        is_spared ? counted(__libc_memalign(alignment, bytes)) : aligned_alloc(alignment, bytes);
    return *memory ? 0 : ENOMEM;
}

void free(void *memory) {
    unreleased -= memory != NULL;
    __libc_free(memory);
}

// NOLINTBEGIN(bugprone-macro-parentheses): `parameters` and `arguments` bring their own
#define WRAP_IF(is_refused, type, name, parameters, arguments, failure)                            \
    type name parameters {                                                                         \
        type(*next) parameters;                                                                    \
        *(void **)&next = dlsym(RTLD_NEXT, #name);                                                 \
        return (is_refused) ? (failure) : next arguments;                                          \
    }
#define WRAP(type, name, parameters, arguments, own_kind, reason, failure)                         \
    WRAP_IF(fails(own_kind, reason), type, name, parameters, arguments, failure)
// NOLINTEND(bugprone-macro-parentheses)

int openat64(int folder, const char *path, int flags, ...) {
    va_list rest;
    va_start(rest, flags);
    bool creates = flags & O_CREAT || (flags & O_TMPFILE) == O_TMPFILE;
    mode_t mode = creates ? va_arg(rest, mode_t) : 0;
    va_end(rest);
    return fails("open", ENFILE) ? -1 : openat(folder, path, flags, mode);
}

int open64(const char *path, int flags, ...) {
    va_list rest;
    va_start(rest, flags);
    mode_t mode = flags & O_CREAT ? va_arg(rest, mode_t) : 0;
    va_end(rest);
    return fails("open", ENFILE) ? -1 : open(path, flags, mode);
}

WRAP(FILE *, fopen64, (const char *path, const char *mode), (path, mode), "open", ENFILE, NULL)
WRAP(DIR *, opendir, (const char *path), (path), "open", ENFILE, NULL)
WRAP(int, mkostemp64, (char *path, int flags), (path, flags), "open", ENFILE, -1)
WRAP(int, pthread_create,
     (pthread_t * thread, const pthread_attr_t *how, void *(*run)(void *), void *context),
     (thread, how, run, context), "allocate", EAGAIN, EAGAIN)
WRAP(struct dirent64 *, readdir64, (DIR * folder), (folder), "read", EIO, NULL)
WRAP(void *, mmap64, (void *at, size_t bytes, int access, int flags, int file, off64_t offset),
     (at, bytes, access, flags, file, offset), "allocate", ENOMEM, MAP_FAILED)
WRAP(ssize_t, read, (int file, void *data, size_t bytes), (file, data, bytes), "read", EIO, -1)
WRAP(ssize_t, pread64, (int file, void *data, size_t bytes, off64_t at), (file, data, bytes, at),
     "read", EIO, -1)
WRAP(ssize_t, preadv64, (int file, const struct iovec *pieces, int count, off64_t at),
     (file, pieces, count, at), "read", EIO, -1)
WRAP(ssize_t, pwrite64, (int file, const void *data, size_t bytes, off64_t at),
     (file, data, bytes, at), "write", ENOSPC, -1)
WRAP(ssize_t, pwritev64, (int file, const struct iovec *pieces, int count, off64_t at),
     (file, pieces, count, at), "write", ENOSPC, -1)
WRAP(int, fallocate64, (int file, int mode, off64_t at, off64_t bytes), (file, mode, at, bytes),
     "write", ENOSPC, -1)
WRAP(int, ftruncate64, (int file, off64_t bytes), (file, bytes), "write", EIO, -1)
WRAP(int, fsync, (int file), (file), "write", EIO, -1)
WRAP(int, linkat, (int from, const char *old, int to, const char *new, int flags),
     (from, old, to, new, flags), "write", ENOSPC, -1)
WRAP(int, renameat, (int from, const char *old, int to, const char *new), (from, old, to, new),
     "write", EIO, -1)
WRAP(int, unlinkat, (int folder, const char *name, int flags), (folder, name, flags), "kill", 0, -1)
WRAP(int, mkdirat, (int folder, const char *name, mode_t mode), (folder, name, mode), "write",
     ENOSPC, -1)
WRAP_IF(lacks("exchange", EINVAL) || fails("write", EIO), int, renameat2,
        (int from, const char *old, int to, const char *new, unsigned flags),
        (from, old, to, new, flags), -1)
WRAP_IF(lacks("locks", ENOSYS), int, flock, (int file, int operation), (file, operation), -1)
