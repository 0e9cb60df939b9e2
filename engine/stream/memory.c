#include "engine/stream/memory.h"

#include <string.h>

typedef struct {
    const gp_array *array;
    size_t sample_bytes;
    bool to_array;
} transfer;

typedef struct {
    const gp_patch *patches;
    int bands; /* in each */
    gp_band_task task;
    void *context;
} banding;

gp_array gp_array_packed(const gp_image *image, void *data) {
    gp_array array = {.data = data};
    int64_t stride = (int64_t)gp_dtype_bytes(image->dtype);
    for (int axis = GP_X; axis >= GP_T; axis--) {
        array.stride_bytes[axis] = stride;
        stride *= image->shape.size[axis];
    }
    return array;
}

char *gp_array_corner(const gp_array *array, const gp_patch *patch) {
    const int64_t *strides = array->stride_bytes;
    return (char *)array->data +
           (patch->t * strides[GP_T] + patch->z * strides[GP_Z] + patch->c * strides[GP_C] +
            patch->y * strides[GP_Y] + patch->x * strides[GP_X]);
}

static bool do_band(void *context, int64_t index, gp_error *error) {
    const banding *b = context;
    gp_patch band = b->patches[index / b->bands];
    int64_t first = band.height * (index % b->bands) / b->bands;
    band.height = (int32_t)(band.height * (index % b->bands + 1) / b->bands - first);
    band.y += (int32_t)first;
    band.data = (char *)band.data + (size_t)first * band.pitch_bytes;
    return b->task(b->context, &band, error);
}

bool gp_patches_by_band(const gp_patch *patches, int count, gp_pool *pool, gp_band_task task,
                        void *context, gp_error *error) {
    enum { BAND_SAMPLES = 1 << 19 };
    int64_t samples = count ? (int64_t)patches->height * patches->width : 0;
    banding b = {patches, (int)GP_MAX(GP_MIN(samples / BAND_SAMPLES, INT16_MAX), 1), task, context};
    return gp_pool_for(samples * count < BAND_SAMPLES / 8 ? NULL : pool, (int64_t)count * b.bands,
                       do_band, &b, error);
}

/* Inlined with each size, so that the copies become moves. */
GP_INLINE void move_samples(char *to, int64_t to_step, const char *from, int64_t from_step,
                            int32_t count, size_t bytes) {
    for (int32_t x = 0; x < count; x++)
        memcpy(to + x * to_step, from + x * from_step, bytes);
}

static void move_row(char *to, int64_t to_step, const char *from, int64_t from_step, int32_t count,
                     size_t bytes) {
    if (to_step == from_step)
        memcpy(to, from, (size_t)count * bytes);
    else if (bytes == 1)
        move_samples(to, to_step, from, from_step, count, 1);
    else if (bytes == 2)
        move_samples(to, to_step, from, from_step, count, 2);
    else if (bytes == 4)
        move_samples(to, to_step, from, from_step, count, 4);
    else
        move_samples(to, to_step, from, from_step, count, bytes);
}

static bool move_band(void *context, const gp_patch *band, gp_error *error) {
    (void)error;
    const transfer *t = context;
    const int64_t *strides = t->array->stride_bytes, packed = (int64_t)t->sample_bytes;
    char *corner = gp_array_corner(t->array, band);
    for (int32_t y = 0; y < band->height; y++) {
        char *in_array = corner + y * strides[GP_Y];
        char *in_patch = (char *)band->data + (size_t)y * band->pitch_bytes;
        if (t->to_array)
            move_row(in_array, strides[GP_X], in_patch, packed, band->width, t->sample_bytes);
        else
            move_row(in_patch, packed, in_array, strides[GP_X], band->width, t->sample_bytes);
    }
    return true;
}

static bool read_array(gp_source *source, const gp_patch *patches, int count, gp_pool *pool,
                       gp_error *error) {
    transfer t = {&((gp_array_source *)source)->array, gp_dtype_bytes(source->image.dtype), false};
    return gp_patches_by_band(patches, count, pool, move_band, &t, error);
}

static bool write_array(gp_sink *sink, const gp_patch *patches, int count, gp_pool *pool,
                        gp_error *error) {
    const gp_array_sink *own = (gp_array_sink *)sink;
    transfer t = {&own->array, gp_dtype_bytes(own->dtype), true};
    return gp_patches_by_band(patches, count, pool, move_band, &t, error);
}

static void leave_source(gp_source *source) {
    (void)source;
}

static void leave_sink(gp_sink *sink) {
    (void)sink;
}

static const gp_shape one_sample = {.size = {1, 1, 1, 1, 1}};

gp_array_source gp_array_source_of(const gp_image *image, gp_array array) {
    return (gp_array_source){
        {.image = *image, .chunk = one_sample, .read = read_array, .close = leave_source}, array};
}

gp_array_sink gp_array_sink_of(const gp_image *image, gp_array array) {
    return (gp_array_sink){
        {.chunk = one_sample, .write = write_array, .close = leave_sink}, image->dtype, array};
}

static bool append_rows(gp_sink *sink, const gp_rows *rows, gp_error *error) {
    gp_table_sink *table = (gp_table_sink *)sink;
    const gp_schema *schema = table->rows.schema;
    int64_t first = table->rows.count * schema->count, added = rows->count * schema->count;
    gp_text_add(&table->cells, rows->cells, (size_t)added * sizeof(gp_cell));
    if (table->cells.failed)
        return gp_fail_memory(error);
    gp_cell *cells = (gp_cell *)table->cells.data;
    table->rows.cells = cells;
    for (int64_t i = first; i < first + added; i++)
        if (schema->columns[i % schema->count].type == GP_COLUMN_TEXT &&
            !(cells[i].text = gp_region_text(&table->texts, cells[i].text, strlen(cells[i].text))))
            return gp_fail_memory(error);
    table->rows.count += rows->count;
    return true;
}

static void free_table(gp_sink *sink) {
    gp_table_sink *table = (gp_table_sink *)sink;
    gp_text_free(&table->cells);
    gp_region_free(&table->texts);
    table->rows = (gp_rows){.schema = table->rows.schema};
}

gp_table_sink gp_table_sink_of(const gp_schema *schema) {
    return (gp_table_sink){.sink = {.append = append_rows, .close = free_table},
                           .rows = {.schema = schema}};
}
