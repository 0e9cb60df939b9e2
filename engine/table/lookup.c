#include "engine/table/lookup.h"

#include "engine/table/evaluate.h"
#include "kernels/measure/objects/lookup.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { LEAST_WIDTH = 4096, MOST_WIDTH = 1 << 30 };

typedef struct {
    int32_t plane;
    gp_lookup_entry entry;
} row;

typedef struct {
    gp_source source;
    row *rows; /* by plane, then by label */
    int64_t count;
} lookup;

/* The columns that are read, after those of T, Z and C. */
enum { LABEL = GP_C + 1, VALUE, COLUMNS };

static int32_t plane_at(gp_shape shape, int32_t t, int32_t z, int32_t c) {
    return (t * shape.c + c) * shape.z + z;
}

static bool read_planes(gp_source *source, const gp_patch *patches, int count, gp_pool *pool,
                        gp_error *error) {
    (void)pool;
    const lookup *own = (const lookup *)source;
    for (const gp_patch *patch = patches; patch < patches + count; patch++) {
        if (!gp_patch_is_plane(patch, &source->image))
            return gp_fail(error, GP_FAILED,
                           "a look-up was read in part; this is a fault in gpipe");
        int32_t plane = plane_at(source->image.shape, patch->t, patch->z, patch->c);
        int64_t first = 0;
        for (int64_t end = own->count; first < end;)
            if (own->rows[(first + end) / 2].plane < plane)
                first = (first + end) / 2 + 1;
            else
                end = (first + end) / 2;
        gp_lookup_entry *slots = memset(patch->data, 0, patch->pitch_bytes);
        for (const row *r = own->rows + first; r < own->rows + own->count && r->plane == plane; r++)
            slots[gp_lookup_slot(slots, (uint32_t)patch->width, r->entry.label)] = r->entry;
    }
    return true;
}

static const gp_table *rows_of_data_set(gp_table_call *call, const char *const *values) {
    int columns[GP_MOST_WILDCARDS] = {0}, count = 0;
    const char *texts[GP_MOST_WILDCARDS] = {0};
    for (int w = 0; w < call->wildcards->count; w++) {
        columns[count] = gp_table_find(call->in[0], gp_wildcard_column(call->wildcards, w));
        texts[count] = values ? values[w] : "";
        count += columns[count] >= 0 && call->scope.depends >> w & 1U;
    }
    gp_keys keys = {columns, count};
    const gp_table *whole = call->in[0],
                   *part = gp_table_part(call->store, whole, keys, texts, call->error);
    bool is_typed = false; /* so its keys may be misspelt */
    for (int k = 0; k < count; k++)
        is_typed |= !whole->schema.columns[columns[k]].wildcard;
    if (part && is_typed && whole->chunks.count && !part->chunks.count)
        gp_log_say(call->log, GP_LOG_WARNING,
                   "'%s' has no row for this data set; if it should, spell its wildcards as the "
                   "files' names do",
                   call->ports[0].id);
    return part;
}

static const gp_column_data *numbers_of(gp_table_call *call, const gp_table *table,
                                        const char *param, const gp_formula *formula) {
    gp_formula_setting setting = {call, param, table, .wants_numbers = true};
    return gp_formula_evaluate(&setting, formula);
}

const gp_column_data *gp_lookup_numbers(gp_table_call *call, const gp_table *table,
                                        const char *name) {
    gp_form form = {GP_FORM_NAME, .text = name};
    return numbers_of(call, table, "table", &(gp_formula){NULL, name, &form, 1});
}

/* Sets the sizes of the axes that are keys. The others have no column. */
static bool find_columns(gp_table_call *call, const gp_lookup_spec *spec, const gp_table *table,
                         gp_shape *shape, const gp_column_data **columns) {
    if (!(columns[LABEL] = gp_lookup_numbers(call, table, "label")))
        return false;
    for (gp_axis axis = GP_T; axis <= GP_C; axis++) {
        const char name[] = {GP_AXIS_LETTERS[axis], '\0'};
        int column = gp_table_find(table, name);
        int32_t size = spec->image->shape.size[axis];
        if (column < 0 || table->schema.columns[column].axis_size == 1 || size == 1 ||
            (axis == GP_Z && spec->image->per == GP_PER_VOLUME))
            continue;
        shape->size[axis] = size;
        if (!(columns[axis] = gp_lookup_numbers(call, table, name)))
            return false;
    }
    return !spec->value || (columns[VALUE] = numbers_of(call, table, "value", spec->value));
}

static bool is_index(double number, double end) {
    return number >= 0 && number < end && number == floor(number);
}

/* A row that can be of no object is left out. */
static bool add_rows(lookup *own, const gp_column_data *const *columns, int chunk,
                     gp_error *error) {
    gp_region scratch = {0};
    const gp_cell *cells[COLUMNS] = {0};
    gp_shape shape = own->source.image.shape;
    bool ok = gp_keep_going(error);
    for (int c = 0; ok && c < COLUMNS; c++)
        ok = !columns[c] || (cells[c] = gp_column_read(columns[c], chunk, &scratch, error));
    for (int i = 0; ok && cells[LABEL] && i < columns[LABEL]->chunks.rows[chunk]; i++) {
        double at[COLUMNS];
        for (int c = 0; c < COLUMNS; c++)
            at[c] = cells[c] ? cells[c][i].number : 0;
        if (is_index(at[GP_T], shape.t) && is_index(at[GP_Z], shape.z) &&
            is_index(at[GP_C], shape.c) && is_index(at[LABEL], 0x1p32) && at[LABEL] > 0)
            own->rows[own->count++] =
                (row){plane_at(shape, (int32_t)at[GP_T], (int32_t)at[GP_Z], (int32_t)at[GP_C]),
                      {(uint32_t)at[LABEL], (float)at[VALUE]}};
    }
    gp_region_free(&scratch);
    return ok;
}

static int by_plane_and_label(const void *left, const void *right) {
    const row *a = left, *b = right;
    if (a->plane != b->plane)
        return a->plane - b->plane;
    return (a->entry.label > b->entry.label) - (a->entry.label < b->entry.label);
}

static bool arrange(gp_table_call *call, const gp_lookup_spec *spec, lookup *own) {
    qsort(own->rows, (size_t)own->count, sizeof *own->rows, by_plane_and_label);
    int32_t *width = &own->source.image.shape.x;
    for (int64_t i = 1, first = 0; i < own->count; i++) {
        first = own->rows[i].plane == own->rows[i - 1].plane ? first : i;
        if (spec->value && !by_plane_and_label(&own->rows[i - 1], &own->rows[i]))
            return gp_table_reject(
                call, "table",
                "'%s' has several rows for the object with label %u; make one of "
                "them with `summarize` or `filter_rows`",
                spec->table.id, own->rows[i].entry.label);
        if (2 * (i - first) >= *width && *width == MOST_WIDTH)
            return gp_table_reject(call, "table", "'%s' has too many rows for one plane",
                                   spec->table.id);
        *width *= 2 * (i - first) >= *width ? 4 : 1;
    }
    return true;
}

gp_source *gp_lookup_open(gp_table_call *call, const gp_lookup_spec *spec,
                          const char *const *values) {
    const gp_table *table = rows_of_data_set(call, values);
    if (table && spec->kind == GP_LOOKUP_MOVES)
        return gp_moves_open(call, spec, table);
    const gp_column_data *columns[COLUMNS] = {0};
    gp_shape shape = {.size = {1, 1, 1, 1, LEAST_WIDTH}};
    if (!table || !find_columns(call, spec, table, &shape, columns))
        return NULL;
    const char *numbering = table->schema.columns[gp_table_find(table, "label")].numbering;
    if (call->is_check && gp_numbered_apart(numbering, spec->image->numbering))
        gp_log_say(call->log, GP_LOG_WARNING,
                   "the labels in '%s' were numbered by '%s' and the image's by '%s', so a number "
                   "may mean two objects; measure the labels that this node reads",
                   spec->table.id, numbering, spec->image->numbering);
    lookup made = {{.image = {shape, GP_U64}, .read = read_planes},
                   GP_STORED(call->store, row, gp_chunks_rows(table->chunks), call->error)};
    bool ok = made.rows != NULL;
    for (int chunk = 0; ok && chunk < table->chunks.count; chunk++)
        ok = add_rows(&made, columns, chunk, call->error);
    return ok && arrange(call, spec, &made)
               ? gp_store_copy(call->store, &made, sizeof made, call->error)
               : NULL;
}
