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
    _Atomic uint64_t reserve; /* the memory before this is kept for gp_spill_claim_near */
    pthread_mutex_t lock;     /* over opening the file */
    _Atomic int file;         /* -1 until something has not fitted */

    /* Threads take turns to write to a file, so small additions wait here and go together. */
    pthread_mutex_t tail_lock;
    char *tail;
    _Atomic uint64_t tail_at; /* the claim that it stands for; UINT64_MAX if there is none yet */
    size_t tail_used;
} gp_spill;

/* Without that much memory, it does with none. The reserve is a part of it. */
void gp_spill_open(gp_spill *spill, const char *what, size_t memory_bytes, size_t reserve_bytes);
void gp_spill_close(gp_spill *spill);

/* What TMPDIR has room for; 0 if that is unknown. */
uint64_t gp_spill_free_bytes(void);

/* Where so many new bytes are. They read as zeros until they are written. */
uint64_t gp_spill_claim(gp_spill *spill, uint64_t bytes);

/* The same for an index, which is used a few bytes at a time. It gets memory while a reserve lasts.
 */
uint64_t gp_spill_claim_near(gp_spill *spill, uint64_t bytes);

/* Claims and writes at once. Later reads and writes must not go beyond these bytes. */
bool gp_spill_add(gp_spill *spill, const void *data, size_t bytes, uint64_t *at, gp_error *error);

bool gp_spill_write(gp_spill *spill, uint64_t at, const void *data, size_t bytes, gp_error *error);
bool gp_spill_read(const gp_spill *spill, uint64_t at, void *data, size_t bytes, gp_error *error);

#endif
