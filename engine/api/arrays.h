/* A caller's arrays as sources and sinks, on the host or on a GPU. */
#ifndef GP_API_ARRAYS_H
#define GP_API_ARRAYS_H

#include "engine/api/gpipe.h"
#include "engine/backend/backend.h"
#include "engine/formats/convert.h"
#include "engine/formats/format.h"
#include "engine/stream/memory.h"

#include <pthread.h>

typedef struct {
    const char *name;
    gp_sample_class number;
    uint32_t bits;
} gp_array_type;

/* An array with its axes in the order TZCYX. */
typedef struct {
    gp_array array;
    gp_shape shape;
    const gp_array_type *type;
} gp_arranged;

/* The GPU that a run's arrays are on. */
typedef struct {
    bool is_used;
    gp_backend *backend;  /* once the run has started */
    pthread_mutex_t lock; /* over the rest, which is made when first needed */
    gp_queue *queue;
    char *buffer;
} gp_gpu_link;

typedef struct {
    gp_file_source file;
    const char *id;
    gp_arranged given;
    gp_gpu_link *gpu; /* NULL on the host */
    const gp_log *log;
    atomic_bool has_warned;
} gp_given_array;

typedef struct {
    gp_sink sink;
    gp_arranged into;
    gp_dtype dtype;
    gp_gpu_link *gpu;
} gp_gpu_sink;

/* --- arrays.c */

/* Copies what a caller's struct has of ours, and zeroes the rest. */
bool gp_struct_take(void *ours, size_t bytes, const void *theirs, gp_error *error);
void gp_struct_give(void *theirs, const void *ours, size_t bytes);

gpipe_type gp_type_of(gp_dtype dtype);

/* Checks an array and puts its axes in order. `wanted` is NULL, or the image that it is to hold. */
bool gp_arrange(const gpipe_image *array, const gp_image *wanted, gp_arranged *arranged,
                gp_error *error);

/* Whether the stretches of memory that two arrays lie in have bytes in common. */
bool gp_arrays_overlap(const gp_arranged *a, const gp_arranged *b);

/* Makes a source of an array, as a load with these options reads it. */
bool gp_given_array_open(gp_given_array *source, const gpipe_image *array,
                         const gp_read_options *options, gp_region *region, gp_error *error);

/* --- gpu_arrays.c */

void gp_given_array_use_gpu(gp_given_array *source, gp_gpu_link *gpu);
void gp_gpu_sink_open(gp_gpu_sink *sink, const gp_image *image, gp_arranged into, gp_gpu_link *gpu);

/* Before the run: warns of values that will change, and refuses those that are no labels. */
bool gp_gpu_array_check(gp_given_array *source, gp_error *error);

void gp_gpu_link_close(gp_gpu_link *gpu);

#endif
