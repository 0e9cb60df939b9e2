/* What a table remembers of its groups; see groups.h. */
#include "engine/table/groups.h"

#include "engine/table/cell.h"

#include <stdlib.h>
#include <string.h>

/* Groups come in the order of their first rows. `next` is the first that is not yet done. */
static bool copy_firsts(const gp_row_groups *groups, int column, int chunk, int64_t first_row,
                        int32_t *next, gp_cell *firsts, gp_error *error) {
    const gp_column_data *data = groups->table->data[column];
    int64_t end = first_row + data->chunks.rows[chunk];
    gp_region scratch = {0};
    const gp_cell *cells = gp_column_read(data, chunk, &scratch, error);
    bool ok = cells != NULL;
    for (; ok && *next < groups->count && groups->at[*next].first_row < end; ++*next) {
        gp_cell *cell = &firsts[*next];
        *cell = cells[groups->at[*next].first_row - first_row];
        if (data->type == GP_COLUMN_TEXT)
            ok = (cell->text =
                      gp_store_copy(groups->store, cell->text, strlen(cell->text) + 1, error));
    }
    gp_region_free(&scratch);
    return ok && gp_keep_going(error);
}

static const gp_cell **find_firsts(const gp_row_groups *groups, gp_error *error) {
    const gp_table *table = groups->table;
    const gp_cell **columns = GP_STORED(groups->store, const gp_cell *, table->schema.count, error);
    for (int c = 0; columns && c < table->schema.count; c++) {
        gp_cell *firsts = GP_STORED(groups->store, gp_cell, groups->count, error);
        int64_t first_row = 0;
        for (int32_t chunk = 0, next = 0; firsts && next < groups->count;
             first_row += table->chunks.rows[chunk++])
            if (!copy_firsts(groups, c, chunk, first_row, &next, firsts, error))
                return NULL;
        if (!(columns[c] = firsts))
            return NULL;
    }
    return columns;
}

typedef struct {
    gp_row_choice *at;
    int count;
} choice_list;

static int by_place(const void *left, const void *right, void *places) {
    int32_t a = *(const int32_t *)left, b = *(const int32_t *)right;
    const int32_t *at = places;
    return at[a] != at[b] ? at[a] - at[b] : a - b;
}

static bool split_chunk(const gp_row_groups *groups, int chunk, choice_list *lists,
                        gp_error *error) {
    gp_region scratch = {0};
    const int32_t *places = gp_blob_get(groups->store, &groups->places[chunk], &scratch, error);
    int32_t rows[GP_CHUNK_ROWS], count = groups->table->chunks.rows[chunk];
    for (int32_t i = 0; i < count; i++)
        rows[i] = i;
    bool ok = places && gp_keep_going(error);
    if (ok)
        qsort_r(rows, (size_t)count, sizeof *rows, by_place, (void *)places);
    for (int32_t start = 0, end = 0; ok && start < count; start = end) {
        while (end < count && places[rows[end]] == places[rows[start]])
            end++;
        choice_list *list = &lists[places[rows[start]]];
        gp_row_choice choice = {chunk, end - start};
        list->at =
            gp_store_grow(groups->store, list->at, (size_t)list->count, sizeof choice, error);
        ok = list->at && gp_blob_put(groups->store, rows + start,
                                     (size_t)choice.count * sizeof *rows, &choice.rows, error);
        if (ok)
            list->at[list->count++] = choice;
    }
    gp_region_free(&scratch);
    return ok;
}

static const gp_table **find_parts(const gp_row_groups *groups, gp_error *error) {
    const gp_table **parts = GP_STORED(groups->store, const gp_table *, groups->count, error);
    choice_list *lists = GP_STORED(groups->store, choice_list, groups->count, error);
    bool ok = parts && lists;
    for (int chunk = 0; ok && chunk < groups->table->chunks.count; chunk++)
        ok = split_chunk(groups, chunk, lists, error);
    for (int32_t g = 0; ok && g < groups->count; g++)
        ok = (parts[g] = gp_table_choose(groups->store, groups->table, lists[g].at, lists[g].count,
                                         error));
    return ok ? parts : NULL;
}

static gp_row_index *find_index(const gp_table *table, gp_keys keys, gp_error *error) {
    for (gp_row_index *index = *table->indexes; index; index = index->next)
        if (index->groups->keys.count == keys.count &&
            !memcmp(index->groups->keys.at, keys.at, (size_t)keys.count * sizeof *keys.at))
            return index;
    gp_row_index added = {*table->indexes, gp_row_groups_new(table->store, table, keys, error)};
    gp_row_index *kept = added.groups && gp_row_groups_fill(added.groups, error)
                             ? gp_store_copy(table->store, &added, sizeof added, error)
                             : NULL;
    if (kept)
        *table->indexes = kept;
    return kept;
}

const gp_row_index *gp_table_index(const gp_table *table, gp_keys keys, gp_index_use use,
                                   gp_error *error) {
    pthread_mutex_lock(&table->store->index_lock);
    gp_row_index *index = find_index(table, keys, error);
    bool ok = index != NULL;
    if (ok && use == GP_INDEX_FIRSTS && !index->firsts)
        ok = (index->firsts = find_firsts(index->groups, error));
    if (ok && use == GP_INDEX_PARTS && !index->parts)
        ok = (index->parts = find_parts(index->groups, error));
    pthread_mutex_unlock(&table->store->index_lock);
    return ok ? index : NULL;
}

const gp_table *gp_table_part(gp_table_store *store, const gp_table *table, gp_keys keys,
                              const char *const *texts, gp_error *error) {
    if (!keys.count)
        return table;
    const gp_row_index *index = gp_table_index(table, keys, GP_INDEX_PARTS, error);
    gp_text key = {0};
    for (int k = 0; k < keys.count; k++)
        gp_cell_key(&key, GP_COLUMN_TEXT, (gp_cell){.text = texts[k]});
    const gp_table *part = NULL;
    if (index && (!key.failed || gp_fail_memory(error))) {
        int32_t group = gp_row_groups_find(index->groups, &key);
        part = group < 0 ? gp_table_choose(store, table, &(gp_row_choice){0}, 0, error)
                         : index->parts[group];
    }
    gp_text_free(&key);
    return part;
}
