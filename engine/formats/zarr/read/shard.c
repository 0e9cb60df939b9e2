/* A shard's index has two numbers for each chunk: its offset and its length. The index is read
 * whole once, for its checksum. After that a chunk costs only its own entry. */
#include "engine/base/thread.h"
#include "engine/formats/zarr/crc32c.h"
#include "engine/formats/zarr/read/reader.h"

#include <inttypes.h>

enum { ENTRY_BYTES = 16, MOST_CHUNKS = 1 << 24, MOST_PLACES = 1 << 16, BLOCK_BYTES = 32 << 10 };

static uint64_t count_along(int32_t size, int32_t step) {
    return (uint64_t)(size - 1) / (uint64_t)step + 1;
}

bool gp_zarr_prepare_shards(gp_zarr_reader *reader, gp_region *region, gp_error *error) {
    const gp_zarr_array *array = &reader->array;
    gp_zarr_checked_shards *checked = &reader->checked;
    uint64_t chunks = 1, shards = 1;
    for (int d = 0; d < array->rank; d++) {
        chunks *= count_along(array->file_shape.of[d], array->chunk_shape.of[d]);
        shards *= count_along(array->shape.of[d], array->file_shape.of[d]);
        shards = GP_MIN(shards, (uint64_t)MOST_PLACES);
        if (chunks > MOST_CHUNKS)
            return gp_fail(error, GP_FAILED,
                           "its shards have more than the limit of %d chunks; export it with "
                           "smaller shards",
                           MOST_CHUNKS);
    }
    reader->index_bytes =
        chunks * ENTRY_BYTES + (array->shard_index.has_checksum ? GP_CRC32C_BYTES : 0);
    for (int i = 0; i < GP_ZARR_SHARD_LOCKS; i++)
        checked->locks[i] = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    checked->place_count = shards;
    checked->places = GP_NEW(region, uint64_t, shards);
    return checked->places || gp_fail_memory(error);
}

static bool check_index(const gp_infile *shard, uint64_t start, uint64_t bytes, gp_error *error) {
    uint8_t block[BLOCK_BYTES];
    uint64_t end = start + bytes - GP_CRC32C_BYTES;
    uint32_t crc = 0;
    for (uint64_t at = start; at < end; at += sizeof block) {
        size_t length = (size_t)GP_MIN(end - at, (uint64_t)sizeof block);
        if (!gp_keep_going(error) || !gp_read_at(shard->fd, at, block, length, error))
            return false;
        crc = gp_crc32c(crc, block, length);
    }
    if (!gp_read_at(shard->fd, end, block, GP_CRC32C_BYTES, error))
        return false;
    return crc == gp_unpack(block, GP_CRC32C_BYTES, false) ||
           gp_zarr_fail_damaged(error, "the shard's index fails its checksum");
}

static bool check_index_once(gp_zarr_reader *reader, const gp_infile *shard, uint64_t start,
                             const gp_zarr_dimensions *at, gp_error *error) {
    const gp_zarr_array *array = &reader->array;
    gp_zarr_checked_shards *checked = &reader->checked;
    uint64_t number = 0;
    for (int d = 0; d < array->rank; d++)
        if (reader->image.axes[d].axis != GP_AXES)
            number = number * count_along(array->shape.of[d], array->file_shape.of[d]) +
                     (uint64_t)(at->of[d] / array->file_shape.of[d]);
    uint64_t place = number % checked->place_count;
    pthread_mutex_t *lock = &checked->locks[place % GP_ZARR_SHARD_LOCKS];
    pthread_mutex_lock(lock);
    bool ok = checked->places[place] == number + 1 ||
              check_index(shard, start, reader->index_bytes, error);
    if (ok)
        checked->places[place] = number + 1;
    pthread_mutex_unlock(lock);
    return ok;
}

static uint64_t entry_number(const gp_zarr_array *array, const gp_zarr_dimensions *at) {
    uint64_t number = 0;
    for (int i = 0; i < array->rank; i++) {
        int d = array->shard_index.order.of[i];
        int32_t shard = array->file_shape.of[d], chunk = array->chunk_shape.of[d];
        number = number * (uint64_t)(shard / chunk) + (uint64_t)(at->of[d] % shard / chunk);
    }
    return number;
}

bool gp_zarr_find_in_shard(gp_zarr_reader *reader, const gp_infile *shard,
                           const gp_zarr_dimensions *at, gp_zarr_extent *extent, gp_error *error) {
    const gp_zarr_array *array = &reader->array;
    if (shard->size < reader->index_bytes)
        return gp_zarr_fail_damaged(error, "the shard has %" PRIu64 " bytes, too few for its index",
                                    shard->size);
    uint64_t data_bytes = shard->size - reader->index_bytes;
    uint64_t index_start = array->shard_index.is_at_start ? 0 : data_bytes;
    uint64_t data_start = array->shard_index.is_at_start ? reader->index_bytes : 0;
    if (array->shard_index.has_checksum && !check_index_once(reader, shard, index_start, at, error))
        return false;
    uint8_t entry[ENTRY_BYTES];
    if (!gp_read_at(shard->fd, index_start + entry_number(array, at) * ENTRY_BYTES, entry,
                    sizeof entry, error))
        return false;
    uint64_t offset = gp_unpack(entry, 8, array->shard_index.big_endian);
    uint64_t bytes = gp_unpack(entry + 8, 8, array->shard_index.big_endian);
    *extent = (gp_zarr_extent){offset, bytes, offset == UINT64_MAX && bytes == UINT64_MAX};
    return extent->is_absent ||
           (offset >= data_start && bytes <= data_bytes &&
            offset - data_start <= data_bytes - bytes) ||
           gp_zarr_fail_damaged(error, "the shard's index puts a chunk outside the shard");
}
