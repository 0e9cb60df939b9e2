/* A plan on the GPU takes and leaves the samples there. Tiles and the CPU reach them through a
 * small buffer. */
#include "engine/api/arrays.h"
#include "kernels/copy/strided.h"

enum { BUFFER_BYTES = 16 << 20 };

/* An array, and the type that gpipe has its samples in. */
typedef struct {
    const gp_arranged *array;
    gp_dtype dtype;
    gp_gpu_link *gpu;
    bool to_array;
} crossing;

static crossing crossing_from(const gp_given_array *source) {
    return (crossing){&source->given, source->file.source.image.dtype, source->gpu, false};
}

static bool dispatch(gp_backend *backend, gp_queue *queue, const gp_strided_args *args,
                     gp_error *error) {
    gp_command command = {&gp_op_strided, {.items.capacity = 1, .args = args}};
    return backend->run(queue, &(gp_command_list){&command, 1}, error);
}

static gp_strided_args args_for(const crossing *c, const gp_patch *patch) {
    static const gp_strided_mode conversions[] = {[GP_SAMPLES_UNSIGNED] = GP_STRIDED_FROM_UNSIGNED,
                                                  [GP_SAMPLES_SIGNED] = GP_STRIDED_FROM_SIGNED,
                                                  [GP_SAMPLES_FLOAT] = GP_STRIDED_FROM_FLOAT};
    const gp_array_type *type = c->array->type;
    const int64_t *strides = c->array->array.stride_bytes;
    gp_strided theirs = {gp_array_corner(&c->array->array, patch), 0, strides[GP_Y], strides[GP_X]};
    gp_strided ours = {patch->data, 0, (int64_t)patch->pitch_bytes,
                       (int64_t)gp_dtype_bytes(c->dtype)};
    bool copies = c->to_array || gp_samples_are(type->number, type->bits, c->dtype);
    return (gp_strided_args){.from = c->to_array ? ours : theirs,
                             .to = c->to_array ? theirs : ours,
                             .planes = 1,
                             .height = patch->height,
                             .width = patch->width,
                             .bytes = (int32_t)type->bits / 8,
                             .mode = copies ? GP_STRIDED_COPY : conversions[type->number],
                             .to_labels = c->dtype == GP_U32};
}

/* Takes in the next plane, if it follows on both sides as the others have. */
static bool extend(gp_strided_args *args, gp_strided_args next) {
    if (args->planes == 1) {
        args->from.plane_bytes = next.from.data - args->from.data;
        args->to.plane_bytes = next.to.data - args->to.data;
    }
    bool follows = next.from.data - args->from.data == args->planes * args->from.plane_bytes &&
                   next.to.data - args->to.data == args->planes * args->to.plane_bytes;
    args->planes += follows;
    return follows;
}

/* The patches are whole planes. */
static bool enqueue(const crossing *c, gp_queue *queue, const gp_patch *patches, int count,
                    gp_error *error) {
    for (int first = 0, end; first < count; first = end) {
        gp_strided_args args = args_for(c, &patches[first]);
        for (end = first + 1; end < count && extend(&args, args_for(c, &patches[end]));)
            end++;
        if (!dispatch(c->gpu->backend, queue, &args, error))
            return false;
    }
    return true;
}

/* --- Through the buffer. */

static bool open_link(gp_gpu_link *gpu, gp_error *error) {
    gp_backend *backend = gpu->backend;
    return (gpu->queue || (gpu->queue = backend->open_queue(backend, NULL, error))) &&
           (gpu->buffer || backend->allocate(backend, BUFFER_BYTES, &gpu->buffer, error)) &&
           backend->attach(gpu->queue, error);
}

void gp_gpu_link_close(gp_gpu_link *gpu) {
    if (gpu->queue)
        gpu->backend->close_queue(gpu->queue);
    if (gpu->buffer)
        gpu->backend->release(gpu->backend, gpu->buffer, BUFFER_BYTES);
    gpu->queue = NULL;
    gpu->buffer = NULL;
}

static bool cross_piece(const crossing *c, gp_patch piece, gp_error *error) {
    gp_gpu_link *gpu = c->gpu;
    size_t row_bytes = (size_t)piece.width * gp_dtype_bytes(c->dtype);
    gp_copy copy = {!c->to_array,         piece.data,        gpu->buffer, row_bytes,
                    (size_t)piece.height, piece.pitch_bytes, row_bytes};
    piece.data = gpu->buffer;
    piece.pitch_bytes = row_bytes;
    return (!c->to_array || gpu->backend->copy(gpu->queue, &copy, error)) &&
           enqueue(c, gpu->queue, &piece, 1, error) &&
           (c->to_array || gpu->backend->copy(gpu->queue, &copy, error)) &&
           gpu->backend->wait(gpu->queue, error);
}

static bool cross_patch(const crossing *c, const gp_patch *patch, gp_error *error) {
    int64_t bytes = (int64_t)gp_dtype_bytes(c->dtype);
    int64_t width = GP_MIN(patch->width, BUFFER_BYTES / bytes),
            height = BUFFER_BYTES / bytes / width;
    for (int64_t y = 0; y < patch->height; y += height)
        for (int64_t x = 0; x < patch->width; x += width) {
            gp_patch piece = *patch;
            piece.y += (int32_t)y;
            piece.x += (int32_t)x;
            piece.height = (int32_t)GP_MIN(patch->height - y, height);
            piece.width = (int32_t)GP_MIN(patch->width - x, width);
            piece.data = (char *)patch->data + y * (int64_t)patch->pitch_bytes + x * bytes;
            if (!cross_piece(c, piece, error))
                return false;
        }
    return true;
}

static bool cross(const crossing *c, const gp_patch *patches, int count, gp_error *error) {
    pthread_mutex_lock(&c->gpu->lock);
    bool ok = open_link(c->gpu, error);
    for (int i = 0; ok && i < count; i++)
        ok = !patches[i].width || cross_patch(c, &patches[i], error);
    pthread_mutex_unlock(&c->gpu->lock);
    return ok;
}

/* --- Sources and sinks. */

static bool read_to_host(gp_source *source, const gp_patch *patches, int count, gp_pool *pool,
                         gp_error *error) {
    (void)pool;
    crossing c = crossing_from((gp_given_array *)source);
    return cross(&c, patches, count, error);
}

static bool read_on_device(gp_source *source, gp_queue *queue, const gp_patch *patches, int count,
                           gp_error *error) {
    crossing c = crossing_from((gp_given_array *)source);
    return enqueue(&c, queue, patches, count, error);
}

void gp_given_array_use_gpu(gp_given_array *source, gp_gpu_link *gpu) {
    source->gpu = gpu;
    source->file.source.read = read_to_host;
    source->file.source.read_on_device = read_on_device;
    if (gp_samples_are(source->given.type->number, source->given.type->bits,
                       source->file.source.image.dtype))
        source->file.source.device_array = &source->given.array;
}

static bool write_from_host(gp_sink *base, const gp_patch *patches, int count, gp_pool *pool,
                            gp_error *error) {
    (void)pool;
    const gp_gpu_sink *sink = (gp_gpu_sink *)base;
    return cross(&(crossing){&sink->into, sink->dtype, sink->gpu, true}, patches, count, error);
}

static bool write_on_device(gp_sink *base, gp_queue *queue, const gp_patch *patches, int count,
                            gp_error *error) {
    const gp_gpu_sink *sink = (gp_gpu_sink *)base;
    return enqueue(&(crossing){&sink->into, sink->dtype, sink->gpu, true}, queue, patches, count,
                   error);
}

void gp_gpu_sink_open(gp_gpu_sink *sink, const gp_image *image, gp_arranged into,
                      gp_gpu_link *gpu) {
    *sink = (gp_gpu_sink){gp_array_sink_of(image, into.array).sink, into, image->dtype, gpu};
    sink->sink.write = write_from_host;
    sink->sink.write_on_device = write_on_device;
    sink->sink.device_array = &sink->into.array;
}

/* Looks along the longest of T, Z and C at once. */
static bool find_changes(const crossing *c, uint32_t *changed, gp_error *error) {
    gp_gpu_link *gpu = c->gpu;
    gp_backend *backend = gpu->backend;
    gp_shape shape = c->array->shape;
    gp_axis along = shape.t >= GP_MAX(shape.z, shape.c) ? GP_T : shape.z >= shape.c ? GP_Z : GP_C;
    shape.size[along] = 1;
    bool ok = open_link(gpu, error) && backend->fill(gpu->queue, gpu->buffer, 0, 4, error);
    for (int64_t i = 0; ok && i < gp_shape_planes(shape); i++) {
        gp_patch first = {(int32_t)(i / shape.c / shape.z), (int32_t)(i / shape.c % shape.z),
                          (int32_t)(i % shape.c), .height = shape.y, .width = shape.x};
        gp_strided_args args = args_for(c, &first);
        args.planes = c->array->shape.size[along];
        args.from.plane_bytes = c->array->array.stride_bytes[along];
        args.changed = (uint32_t *)(void *)gpu->buffer;
        ok = dispatch(backend, gpu->queue, &args, error);
    }
    gp_copy copy = {true, changed, gpu->buffer, sizeof *changed, 1};
    return ok && backend->copy(gpu->queue, &copy, error) && backend->wait(gpu->queue, error);
}

bool gp_gpu_array_check(gp_given_array *source, gp_error *error) {
    crossing c = crossing_from(source);
    const gp_array_type *type = source->given.type;
    bool are_labels = c.dtype == GP_U32;
    bool is_exact = are_labels ? type->number == GP_SAMPLES_UNSIGNED && type->bits <= 32
                               : type->bits <= (type->number == GP_SAMPLES_FLOAT ? 32 : 16);
    uint32_t changed = 0;
    if (!is_exact && !find_changes(&c, &changed, error))
        return false;
    if (changed && !are_labels)
        gp_warn_of_changed_values(source->log, source->id, type->name, type->number);
    return !changed || !are_labels ||
           gp_fail(error, GP_INVALID,
                   "%s: some values are no labels: labels are whole numbers from 0 to %u; load the "
                   "array with `kind: image`",
                   source->id, UINT32_MAX);
}
