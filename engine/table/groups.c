#include "engine/table/groups.h"

#include "engine/table/cell.h"

#include <string.h>

static gp_column_type key_type(const gp_table *table, gp_keys keys, int key) {
    return table->schema.columns[keys.at[key]].type;
}

gp_phrase gp_keys_phrase(const gp_table *table, gp_keys keys, const gp_cell *cells) {
    gp_phrase phrase = {""};
    for (int k = 0; k < keys.count; k++)
        gp_phrase_add(&phrase, "%s%s=%s", k ? ", " : "", table->schema.columns[keys.at[k]].name,
                      gp_cell_phrase(key_type(table, keys, k), cells[k]).text);
    return phrase;
}

bool gp_key_reader_open(gp_key_reader *reader, const gp_table *table, gp_keys keys, int chunk,
                        gp_error *error) {
    *reader = (gp_key_reader){table, keys};
    reader->columns = GP_NEW(&reader->scratch, const gp_cell *, keys.count);
    reader->cells = GP_NEW(&reader->scratch, gp_cell, keys.count);
    bool ok = (reader->columns && reader->cells) || gp_fail_memory(error);
    for (int k = 0; ok && k < keys.count; k++)
        ok = (reader->columns[k] =
                  gp_column_read(table->data[keys.at[k]], chunk, &reader->scratch, error));
    if (!ok)
        gp_region_free(&reader->scratch);
    return ok;
}

static bool repeats_row_before(const gp_key_reader *reader, int row) {
    for (int k = 0; k < reader->keys.count; k++) {
        gp_cell a = reader->columns[k][row], b = reader->cells[k];
        if (key_type(reader->table, reader->keys, k) == GP_COLUMN_NUMBER
                ? a.number != b.number
                : a.text != b.text && strcmp(a.text, b.text) != 0)
            return false;
    }
    return true;
}

bool gp_key_reader_move(gp_key_reader *reader, int row) {
    if (row && repeats_row_before(reader, row))
        return false;
    reader->key.length = 0;
    reader->is_whole = true;
    for (int k = 0; k < reader->keys.count; k++) {
        reader->cells[k] = reader->columns[k][row];
        reader->is_whole &=
            gp_cell_key(&reader->key, key_type(reader->table, reader->keys, k), reader->cells[k]);
    }
    return true;
}

bool gp_key_reader_close(gp_key_reader *reader, gp_error *error) {
    bool ok = !reader->key.failed || gp_fail_memory(error);
    gp_text_free(&reader->key);
    gp_region_free(&reader->scratch);
    return ok;
}

static uint32_t hash_key(const gp_text *key) {
    uint64_t hash = GP_HASH_START;
    for (size_t i = 0; i < key->length; i++)
        hash = (hash ^ (uint8_t)key->data[i]) * 0x100000001B3U;
    return (uint32_t)((hash ^ hash >> 29) * 0x9E3779B97F4A7C15U >> 32);
}

/* The slot that has the key, or the free one where it would go. */
static int32_t *probe(const gp_row_groups *groups, const gp_text *key, uint32_t hash) {
    for (uint32_t at = hash;; at++) {
        int32_t *slot = &groups->slots[at & (groups->slot_count - 1)];
        if (!*slot)
            return slot;
        const gp_row_group *group = &groups->at[*slot - 1];
        if (group->hash == hash && group->key_bytes == key->length &&
            !memcmp(group->cells + groups->keys.count, gp_text_string(key), key->length))
            return slot;
    }
}

int32_t gp_row_groups_find(const gp_row_groups *groups, const gp_text *key) {
    return *probe(groups, key, hash_key(key)) - 1;
}

static bool make_slots(gp_row_groups *groups, uint32_t count, gp_error *error) {
    if (count > 1U << 30)
        return gp_fail(error, GP_FAILED, "a table can have at most %u groups", 1U << 29);
    groups->slot_count = count;
    groups->slots = GP_STORED(groups->store, int32_t, count, error);
    for (int32_t g = 0; groups->slots && g < groups->count; g++) {
        uint32_t at = groups->at[g].hash;
        while (groups->slots[at & (count - 1)])
            at++;
        groups->slots[at & (count - 1)] = g + 1;
    }
    return groups->slots != NULL;
}

gp_row_groups *gp_row_groups_new(gp_table_store *store, const gp_table *table, gp_keys keys,
                                 gp_error *error) {
    keys.at = gp_store_copy(store, keys.at, (size_t)keys.count * sizeof *keys.at, error);
    gp_row_groups groups = {store, table, keys,
                            .places = GP_STORED(store, gp_blob, table->chunks.count, error)};
    return keys.at && groups.places && make_slots(&groups, 16, error)
               ? gp_store_copy(store, &groups, sizeof groups, error)
               : NULL;
}

static const gp_cell *keep_keys(const gp_row_groups *groups, const gp_cell *cells,
                                const gp_text *key, gp_error *error) {
    int count = groups->keys.count;
    gp_cell *kept =
        gp_store_array(groups->store, (size_t)count * sizeof *kept + key->length, 1, error);
    for (int k = 0; kept && k < count; k++) {
        kept[k] = cells[k];
        if (key_type(groups->table, groups->keys, k) == GP_COLUMN_TEXT &&
            !(kept[k].text =
                  gp_store_copy(groups->store, cells[k].text, strlen(cells[k].text) + 1, error)))
            return NULL;
    }
    if (kept)
        memcpy(kept + count, gp_text_string(key), key->length);
    return kept;
}

/* Returns -1 on failure. */
static int32_t find_or_add_group(gp_row_groups *groups, const gp_cell *cells, const gp_text *key,
                                 gp_error *error) {
    uint32_t hash = hash_key(key);
    int32_t *slot = probe(groups, key, hash);
    if (*slot)
        return *slot - 1;
    const gp_cell *kept = keep_keys(groups, cells, key, error);
    gp_row_group *at =
        gp_store_grow(groups->store, groups->at, (size_t)groups->count, sizeof *at, error);
    if (!kept || !at)
        return -1;
    groups->at = at;
    at[groups->count] = (gp_row_group){kept, hash, (uint32_t)key->length};
    *slot = ++groups->count;
    bool has_room = 2 * (uint32_t)groups->count <= groups->slot_count;
    return has_room || make_slots(groups, 2 * groups->slot_count, error) ? groups->count - 1 : -1;
}

bool gp_row_groups_expect(gp_row_groups *groups, const gp_cell *cells, gp_error *error) {
    gp_text key = {0};
    for (int k = 0; k < groups->keys.count; k++)
        gp_cell_key(&key, key_type(groups->table, groups->keys, k), cells[k]);
    bool ok =
        key.failed ? gp_fail_memory(error) : find_or_add_group(groups, cells, &key, error) >= 0;
    gp_text_free(&key);
    return ok;
}

static bool fill_chunk(gp_row_groups *groups, int chunk, int64_t first_row, gp_error *error) {
    gp_key_reader reader;
    if (!gp_key_reader_open(&reader, groups->table, groups->keys, chunk, error))
        return false;
    int32_t places[GP_CHUNK_ROWS], group = 0;
    int rows = groups->table->chunks.rows[chunk];
    for (int i = 0; i < rows; i++) {
        if (gp_key_reader_move(&reader, i) &&
            (group = find_or_add_group(groups, reader.cells, &reader.key, error)) < 0)
            break;
        places[i] = group;
        if (!groups->at[group].rows++)
            groups->at[group].first_row = first_row + i;
    }
    return gp_key_reader_close(&reader, error) && group >= 0 &&
           gp_blob_put(groups->store, places, (size_t)rows * sizeof *places, &groups->places[chunk],
                       error);
}

bool gp_row_groups_fill(gp_row_groups *groups, gp_error *error) {
    gp_chunks chunks = groups->table->chunks;
    int64_t first_row = 0;
    for (int chunk = 0; chunk < chunks.count; first_row += chunks.rows[chunk++])
        if (!gp_keep_going(error) || !fill_chunk(groups, chunk, first_row, error))
            return false;
    return true;
}
