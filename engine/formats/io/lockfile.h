/* A lock that processes, on other machines too, hold for a moment. Its file exists only while it is
 * held, or after its holder was killed. */
#ifndef GP_FORMATS_IO_LOCKFILE_H
#define GP_FORMATS_IO_LOCKFILE_H

/* Waits for it. Returns a descriptor; or -1 if cancelled, or with the reason in errno. */
int gp_lockfile_take(int folder, const char *name);
void gp_lockfile_release(int folder, const char *name, int lock);

#endif
