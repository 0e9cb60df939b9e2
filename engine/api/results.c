/* Where a run's outputs go, and how the caller gets them. */
#include "engine/api/handles.h"
#include "engine/base/system.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { LARGE_BYTES = 64 << 20, HUGE_PAGE_BYTES = 2 << 20, ALIGNMENT = 64 };

gp_wanted *gp_run_wanted(const gpipe_run *run, const char *id) {
    gp_wanted *wanted = run->wanted;
    while (wanted && strcmp(wanted->id, id) != 0)
        wanted = wanted->next;
    return wanted;
}

void gp_wanted_free(gp_wanted *wanted) {
    free(wanted->samples);
    gp_column_sink_free(&wanted->table);
}

/* The system would grant far more than it has, and kill the caller later. */
static bool allocate(gpipe_run *run, gp_wanted *wanted, gp_error *error) {
    const gp_image *image = &wanted->image;
    double bytes = (double)gp_shape_planes(image->shape) * (double)gp_image_plane_bytes(image);
    run->result_bytes += bytes;
    bool is_huge = bytes >= 2 * HUGE_PAGE_BYTES;
    if ((run->result_bytes > LARGE_BYTES && run->result_bytes > (double)gp_free_memory()) ||
        posix_memalign(&wanted->samples, is_huge ? HUGE_PAGE_BYTES : ALIGNMENT, (size_t)bytes) != 0)
        return gp_fail(error, GP_FAILED,
                       "there is no memory to return %s, which is %s; save it instead, or have it "
                       "fill a memory-mapped array",
                       gp_image_phrase(image).text,
                       gp_bytes_phrase((uint64_t)GP_MIN(bytes, 0x1p63)).text);
    if (is_huge)
        madvise(wanted->samples, (size_t)bytes, MADV_HUGEPAGE);
    return true;
}

/* Two outputs may be interleaved, as the channels of one array are. */
static bool spares_others(const gpipe_run *run, const gp_wanted *wanted, const gp_arranged *into,
                          gp_error *error) {
    for (const gp_wanted *other = run->wanted; other; other = other->next)
        if (other != wanted && other->into.data == wanted->into.data)
            return gp_fail(error, GP_INVALID, "the array to fill is also that of '%s'", other->id);
    for (const gp_given *given = run->given; given; given = given->next)
        if (given->array && gp_arrays_overlap(&given->array->given, into))
            return gp_fail(error, GP_INVALID,
                           "the array to fill lies in the memory of the input '%s'; give either a "
                           "copy",
                           given->node->id);
    return true;
}

static gp_sink *receive_image(gpipe_run *run, gp_wanted *wanted, gp_error *error) {
    const gp_image *image = &wanted->image;
    gp_arranged into;
    if (!wanted->has_into) {
        if (!allocate(run, wanted, error))
            return NULL;
        into.array = gp_array_packed(image, wanted->samples);
    } else if (!gp_arrange(&wanted->into, image, &into, error) ||
               !spares_others(run, wanted, &into, error)) {
        return NULL;
    } else if (wanted->into.on_gpu) {
        gp_gpu_sink_open(&wanted->gpu_sink, image, into, &run->gpu);
        return &wanted->gpu_sink.sink;
    }
    wanted->host_sink = gp_array_sink_of(image, into.array);
    return &wanted->host_sink.sink;
}

static gp_sink *receive(gpipe_run *run, gp_wanted *wanted, const gp_image *image, gp_error *error) {
    wanted->image = image->kind == GP_KIND_TABLE ? (gp_image){.kind = GP_KIND_TABLE} : *image;
    if (!gp_image_keep(&wanted->image, &run->region))
        gp_fail_memory(error);
    else if (image->kind != GP_KIND_TABLE)
        return receive_image(run, wanted, error);
    else if (wanted->has_into)
        gp_fail(error, GP_INVALID, "this is a table, and only an image can fill an array");
    else if (gp_column_sink_open(&wanted->table, image->schema, error))
        return &wanted->table.sink;
    return NULL;
}

gp_sink *gp_run_receive(gp_caller *caller, int node, const gp_image *image, gp_error *error) {
    gpipe_run *run = (gpipe_run *)caller;
    gp_wanted *wanted = gp_run_wanted(run, run->kept->graph->nodes[node].id);
    gp_sink *sink = receive(run, wanted, image, error);
    if (!sink)
        gp_error_prefix(error, "%s: ", wanted->id);
    return sink;
}

static gp_wanted *find_result(const gpipe_run *run, const char *id) {
    return run && id && run->has_ended && run->status == GP_OK ? gp_run_wanted(run, id) : NULL;
}

int gpipe_take_image(gpipe_run *run, const char *id, gpipe_image *theirs) {
    gp_wanted *wanted = find_result(run, id);
    if (!wanted || !theirs || wanted->image.kind == GP_KIND_TABLE || !theirs->size)
        return 0;
    const gp_image *image = &wanted->image;
    gpipe_image ours = {.data = wanted->samples,
                        .type = gp_type_of(image->dtype),
                        .dimensions = GP_AXES,
                        .axes = GP_AXIS_LETTERS,
                        .has_strides = true,
                        .rgb = image->rgb,
                        .pixel_width = image->calibration.x_um,
                        .pixel_height = image->calibration.y_um,
                        .z_step = image->calibration.z_um,
                        .frame_interval = image->calibration.frame_s,
                        .channel_names = image->channel_names,
                        .channel_colors = image->channel_colors};
    memcpy(ours.strides, gp_array_packed(image, NULL).stride_bytes, sizeof ours.strides);
    for (int axis = 0; axis < GP_AXES; axis++)
        ours.shape[axis] = image->shape.size[axis];
    gp_struct_give(theirs, &ours, sizeof ours);
    wanted->samples = NULL;
    return 1;
}

void gpipe_free(void *data) {
    free(data);
}

static gp_whole_column *find_column(const gp_wanted *wanted, int index) {
    return wanted && index >= 0 && index < wanted->table.column_count
               ? &wanted->table.columns[index]
               : NULL;
}

int gpipe_get_column(const gpipe_run *run, const char *id, int index, gpipe_column *theirs) {
    const gp_wanted *wanted = find_result(run, id);
    const gp_whole_column *column = find_column(wanted, index);
    if (!column || !theirs)
        return 0;
    const void *cells = column->cells.data;
    gpipe_column ours = {.name = column->name,
                         .rows = wanted->table.rows,
                         .numbers = column->is_text ? NULL : cells,
                         .texts = column->is_text ? (const char *const *)cells : NULL};
    gp_struct_give(theirs, &ours, sizeof ours);
    return 1;
}

double *gpipe_take_numbers(gpipe_run *run, const char *id, int index) {
    gp_whole_column *column = find_column(find_result(run, id), index);
    if (!column || column->is_text)
        return NULL;
    double *numbers = (double *)(void *)column->cells.data;
    column->cells = (gp_text){0};
    return numbers;
}
