/* The files and folders below an open folder. Failures leave their reason in errno. */
#ifndef GP_FORMATS_IO_TREE_H
#define GP_FORMATS_IO_TREE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Opens a folder for reading, but not a link to one. -1 on failure. */
int gp_tree_open(int folder, const char *path);

/* Writes into a file, which is made if it is missing, as are its folders. Several threads may call
 * this at once, for one file too. */
bool gp_tree_write(int folder, const char *path, const void *data, size_t bytes, uint64_t offset);

/* Flushes all that the folder holds to disk, and the folder itself. */
bool gp_tree_sync(int folder);

/* Removes a file, or a folder with all that it holds. It follows no link and enters no other file
 * system. Returns whether nothing has the name now. */
bool gp_tree_remove(int folder, const char *name);

#endif
