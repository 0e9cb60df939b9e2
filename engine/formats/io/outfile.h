/* A file that gets its name only when it is whole. Until then it has none where the file system
 * allows that, so not even SIGKILL leaves anything behind. Elsewhere it has a hidden name that
 * follows from the final one, which the next attempt takes over.
 *
 * A symbolic link is followed and stays. A device, a pipe or /dev/stdout is never replaced: it is
 * sent the bytes on publishing. A replaced file keeps its permissions; a read-only one is refused.
 */
#ifndef GP_FORMATS_IO_OUTFILE_H
#define GP_FORMATS_IO_OUTFILE_H

#include "engine/base/error.h"

#include <stddef.h>
#include <stdint.h>
#include <sys/uio.h>

typedef struct gp_outfile gp_outfile;

/* Makes missing folders. With `sync`, the data and the name are flushed to disk on publishing. */
gp_outfile *gp_outfile_open(const char *path, bool sync, gp_error *error);

/* Lets threads that find the file busy write through a mapping; see mapper.h. A failure there is
 * SIGBUS, so only a program that owns its process may ask for it. */
void gp_outfile_allow_mapping(gp_outfile *file);

/* Claims the space now, so that a full disk shows before the work and writing is faster. */
bool gp_outfile_reserve(gp_outfile *file, uint64_t bytes, gp_error *error);

/* Several threads may call these two at once. Appending continues after the furthest byte written,
 * and tells where the data went if `offset` is not NULL. */
bool gp_outfile_write(gp_outfile *file, const void *data, size_t bytes, uint64_t offset,
                      gp_error *error);
bool gp_outfile_append(gp_outfile *file, const void *data, size_t bytes, uint64_t *offset,
                       gp_error *error);

/* gp_outfile_write for pieces that follow one another in the file. Changes `pieces`. */
bool gp_outfile_gather(gp_outfile *file, struct iovec *pieces, int count, uint64_t offset,
                       gp_error *error);

uint64_t gp_outfile_bytes(const gp_outfile *file);

bool gp_outfile_is_stream(const gp_outfile *file); /* a device or a pipe */

/* Does all that can fail before the file gets its name. Nothing is written afterwards. */
bool gp_outfile_finish(gp_outfile *file, gp_error *error);

/* Finishes the file, if that is still to do, and gives it its name, replacing what had it. */
bool gp_outfile_publish(gp_outfile *file, gp_error *error);

/* Makes publishing keep what it replaces, under a hidden name, until the file is closed. */
void gp_outfile_allow_retracting(gp_outfile *file);

/* Removes the hidden files that a killed process left beside an existing file. Publishing that
 * file again does so too. */
void gp_outfile_tidy(const char *path);

/* Gives the name back to what had it. On a file system without hard links the new file stays. */
void gp_outfile_retract(gp_outfile *file);

/* Discards the file unless it was published. */
void gp_outfile_close(gp_outfile *file);

/* All of the above, for a file that is already in memory. */
bool gp_outfile_save(const char *path, const void *data, size_t bytes, bool sync, gp_error *error);

#endif
