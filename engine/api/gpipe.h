/* gpipe as a library: graphs that run on files, or on images and tables in memory.
 *
 *     gpipe_graph *graph = gpipe_graph_new("nuclei.yaml", NULL, 0, NULL);
 *     gpipe_run *run = gpipe_run_new(graph);
 *     gpipe_bind_image(run, "raw", &image);
 *     gpipe_want(run, "table", NULL);
 *     if (gpipe_wait(run, -1) != GPIPE_OK)
 *         fprintf(stderr, "%s\n", gpipe_error(run));
 *
 * Only gpipe_wait needs checking: it reports whatever went wrong before it, in the graph too. A
 * null handle stands for memory that ran out. Text is UTF-8 and is copied; samples and cells are
 * not, and must stay as they are until the run has ended. A graph may serve many threads at once,
 * and a run one at a time. The library prints nothing and changes nothing in its process.
 *
 * Structs may grow at the end. Zero one, and set its `size` to sizeof, before each use. */
#ifndef GPIPE_H
#define GPIPE_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct gpipe_graph gpipe_graph;
typedef struct gpipe_run gpipe_run;

/* The first three are the command's exit statuses. */
typedef enum {
    GPIPE_OK,
    GPIPE_FAILED,  /* a missing or damaged file, or an I/O, memory or device failure */
    GPIPE_INVALID, /* a graph or a call that is wrong, or does not fit its inputs */
    GPIPE_RUNNING
} gpipe_status;

/* In the machine's byte order. They are converted as those of files are. */
typedef enum {
    GPIPE_UINT8 = 1,
    GPIPE_UINT16,
    GPIPE_UINT32,
    GPIPE_UINT64,
    GPIPE_INT8,
    GPIPE_INT16,
    GPIPE_INT32,
    GPIPE_INT64,
    GPIPE_FLOAT16,
    GPIPE_FLOAT32,
    GPIPE_FLOAT64
} gpipe_type;

typedef struct {
    size_t size;
    void *data;
    gpipe_type type;
    int dimensions;
    const char *axes; /* a letter of "tzcyx" for each dimension; y and x must be among them */
    int64_t shape[5];
    int64_t strides[5]; /* in bytes, of any sign */
    int has_strides;    /* without them there are no gaps, and the last axis is the fastest */

    /* Whether `data` is in the memory of that GPU, in its primary context. A run first waits for
     * the work on the legacy default stream, and has finished its own when it ends. */
    int on_gpu, gpu;

    int rgb;                                  /* its three channels are a colour picture */
    double pixel_width, pixel_height, z_step; /* in micrometres; 0 if unknown */
    double frame_interval;                    /* in seconds; 0 if unknown */
    const char *const *channel_names;         /* NULL, or one for each channel */
    const int32_t *channel_colors;            /* NULL, or 0xRRGGBB or -1 for each channel */
} gpipe_image;

/* It has either numbers or texts. NaN and "" are empty cells. */
typedef struct {
    size_t size;
    const char *name;
    int64_t rows;
    const double *numbers;
    const char *const *texts;
} gpipe_column;

const char *gpipe_version(void);

/* --- Graphs. */

/* Reads the file at `path`, unless `text` is given. With no path, messages name no line.
 * `parameters` is NULL or ends with NULL. Each is "name=value", as on the command line, or
 * "name: YAML". */
gpipe_graph *gpipe_graph_new(const char *path, const char *text, size_t length,
                             const char *const *parameters);

/* What is wrong with it, a line for each fault; NULL if nothing is. */
const char *gpipe_graph_error(const gpipe_graph *graph);

/* Its runs may outlive it. The plans that it has kept go with the last of them. */
void gpipe_graph_free(gpipe_graph *graph);

/* --- Setting up a run. */

gpipe_run *gpipe_run_new(gpipe_graph *graph);

/* "backend", "device", "threads" or "memory", with a value as on the command line. */
void gpipe_set(gpipe_run *run, const char *option, const char *value);

/* Each gives a `load` node something to read in place of its path. A table comes column by column.
 */
void gpipe_bind_path(gpipe_run *run, const char *id, const char *path);
void gpipe_bind_image(gpipe_run *run, const char *id, const gpipe_image *image);
void gpipe_bind_column(gpipe_run *run, const char *id, const gpipe_column *column);

/* Asks for a node's image or table; then no `save` runs. `into` is NULL, or an array of the image's
 * shape and type to fill. Its `axes` may name only its last dimensions: those before are the other
 * axes whose size is over 1, in the order t, z, c. */
void gpipe_want(gpipe_run *run, const char *id, const gpipe_image *into);

/* --- Running. */

/* Starts the run if that is still to do, and waits until it ends, or for that many seconds if they
 * are not negative. */
gpipe_status gpipe_wait(gpipe_run *run, double seconds);

/* The fraction that is done. It never falls, and is 1 only after success. */
double gpipe_progress(const gpipe_run *run);

/* Stops it if it is under way, which leaves no unfinished file. */
void gpipe_run_free(gpipe_run *run);

/* --- Once it has ended. What these point to lasts as long as the run. */

const char *gpipe_error(const gpipe_run *run); /* a line for each; NULL after success */
const char *gpipe_warning(const gpipe_run *run, int index); /* NULL after the last */

/* Describes a wanted image, with all five axes; returns 0 if there is none of that id. The first
 * call hands over the samples, for gpipe_free. `data` is NULL after that, or if it had an `into`.
 */
int gpipe_take_image(gpipe_run *run, const char *id, gpipe_image *image);
void gpipe_free(void *data);

/* Describes a column of a wanted table; returns 0 after the last. */
int gpipe_get_column(const gpipe_run *run, const char *id, int index, gpipe_column *column);

/* Hands over a column's numbers, for gpipe_free; its `numbers` are NULL after that. Returns NULL if
 * it has none. */
double *gpipe_take_numbers(gpipe_run *run, const char *id, int index);

/* --- The `gpipe` command, for a program that is to be that. Unlike all else here it prints, and
 * takes over the process's signals and limits. */
int gpipe_main(int argc, char **argv);

#ifdef __cplusplus
}
#endif

#endif
