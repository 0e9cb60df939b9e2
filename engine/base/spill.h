/* Bytes that a run needs again later: the first of them in memory, and the rest in a file in TMPDIR
 * that has no name, so that it ends with the process. Any thread may use one. */
#ifndef GP_BASE_SPILL_H
#define GP_BASE_SPILL_H

#include "engine/base/error.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stddef.h>
#include <stdint.h>

/* It must not move while it is open. */
typedef struct {
    const char *what; /* it holds, for messages: "tables" */
    char *memory;
    size_t memory_bytes;
    _Atomic uint64_t end;
    pthread_mutex_t lock; /* over opening the file */
    _Atomic int file;     /* -1 until something has not fitted */
} gp_spill;

/* Without that much memory, it does with none. */
void gp_spill_open(gp_spill *spill, const char *what, size_t memory_bytes);
void gp_spill_close(gp_spill *spill);

/* What TMPDIR has room for; 0 if that is unknown. */
uint64_t gp_spill_free_bytes(void);

/* Where so many new bytes are. They read as zeros until they are written. */
uint64_t gp_spill_claim(gp_spill *spill, uint64_t bytes);

bool gp_spill_write(gp_spill *spill, uint64_t at, const void *data, size_t bytes, gp_error *error);
bool gp_spill_read(const gp_spill *spill, uint64_t at, void *data, size_t bytes, gp_error *error);

#endif
