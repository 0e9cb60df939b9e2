#include "engine/stream/memory.h"

#include <string.h>

typedef struct {
    const gp_array *array;
    size_t sample_bytes;
    const gp_patch *patches;
    bool to_array;
} transfer;

gp_array gp_array_packed(const gp_image *image, void *data) {
    gp_array array = {.data = data};
    int64_t stride = (int64_t)gp_dtype_bytes(image->dtype);
    for (int axis = GP_X; axis >= GP_T; axis--) {
        array.stride_bytes[axis] = stride;
        stride *= image->shape.size[axis];
    }
    return array;
}

static void move_bytes(const transfer *t, char *in_array, char *in_patch, size_t bytes) {
    memcpy(t->to_array ? in_array : in_patch, t->to_array ? in_patch : in_array, bytes);
}

static bool move_patch(void *context, int64_t index, gp_error *error) {
    (void)error;
    const transfer *t = context;
    const gp_patch *patch = &t->patches[index];
    const int64_t *strides = t->array->stride_bytes;
    char *corner = (char *)t->array->data + patch->t * strides[GP_T] + patch->z * strides[GP_Z] +
                   patch->c * strides[GP_C] + patch->y * strides[GP_Y] + patch->x * strides[GP_X];
    for (int32_t y = 0; y < patch->height; y++) {
        char *in_array = corner + y * strides[GP_Y];
        char *in_patch = (char *)patch->data + (size_t)y * patch->pitch_bytes;
        if (strides[GP_X] == (int64_t)t->sample_bytes) {
            move_bytes(t, in_array, in_patch, (size_t)patch->width * t->sample_bytes);
            continue;
        }
        for (int32_t x = 0; x < patch->width; x++)
            move_bytes(t, in_array + x * strides[GP_X], in_patch + (size_t)x * t->sample_bytes,
                       t->sample_bytes);
    }
    return true;
}

static bool read_array(gp_source *source, const gp_patch *patches, int count, gp_pool *pool,
                       gp_error *error) {
    transfer t = {&((gp_array_source *)source)->array, gp_dtype_bytes(source->image.dtype), patches,
                  false};
    return gp_pool_for(pool, count, move_patch, &t, error);
}

static bool write_array(gp_sink *sink, const gp_patch *patches, int count, gp_pool *pool,
                        gp_error *error) {
    const gp_array_sink *own = (gp_array_sink *)sink;
    transfer t = {&own->array, gp_dtype_bytes(own->dtype), patches, true};
    return gp_pool_for(pool, count, move_patch, &t, error);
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
