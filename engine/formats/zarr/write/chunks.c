#include "engine/formats/zarr/write/chunks.h"

#include "engine/formats/io/target.h"
#include "engine/formats/io/tree.h"
#include "engine/formats/zarr/crc32c.h"

#include <blosc.h>
#include <endian.h>
#include <string.h>

/* Its chunks lie in the order in which they come, unless they are uncompressed. The index follows
 * them. No file is kept open in between, so any number of shards may be begun. */
typedef struct {
    _Atomic uint64_t end;
    struct {
        uint64_t offset, bytes;
    } index[]; /* little-endian; then room for the checksum */
} shard;

typedef struct {
    const void *data;
    size_t bytes;
} encoded;

/* Where a chunk goes. */
typedef struct {
    gp_phrase file;
    uint64_t file_number;      /* within its level */
    int64_t entry, rank;       /* among those that a shard has room for, and those that it holds */
    int64_t entries, in_shard; /* how many each are */
} address;

static int64_t entries_of(const gp_zarr_chunks *chunks, int level) {
    gp_shape file = chunks->file_shapes[level];
    gp_plane_size chunk = gp_level_chunk(&chunks->layout->levels, level);
    return gp_shape_planes(file) * (file.y / chunk.height) * (file.x / chunk.width);
}

static size_t index_bytes(int64_t entries) {
    return (size_t)entries * sizeof((shard *)NULL)->index[0];
}

bool gp_zarr_chunks_start(gp_zarr_chunks *chunks, gp_error *error) {
    for (int level = 0; level < chunks->layout->levels.count; level++) {
        chunks->file_shapes[level] = gp_zarr_file_shape(chunks->layout, level, chunks->dtype);
        size_t bytes = sizeof(shard) + index_bytes(entries_of(chunks, level)) + GP_CRC32C_BYTES;
        if (chunks->layout->format == 3 &&
            !(chunks->shards[level] = gp_pending_create(bytes, bytes)))
            return gp_fail_memory(error);
    }
    return true;
}

void gp_zarr_chunks_release(gp_zarr_chunks *chunks) {
    for (int level = 0; level < GP_MOST_PYRAMID_LEVELS; level++)
        gp_pending_destroy(chunks->shards[level]);
}

static address address_of(const gp_zarr_chunks *chunks, int level, const gp_patch *patch) {
    const gp_zarr_layout *layout = chunks->layout;
    gp_plane_size size = gp_level_chunk(&layout->levels, level);
    const gp_shape start = {.size = {patch->t, patch->z, patch->c, patch->y, patch->x}};
    const gp_shape chunk = {.size = {1, 1, 1, size.height, size.width}};
    address found = {.entries = entries_of(chunks, level), .in_shard = 1};
    gp_phrase_add(&found.file, layout->format == 3 ? "%d/c" : "%d", level);
    for (const gp_axis *axis = layout->order; axis < layout->order + layout->rank; axis++) {
        int64_t length = layout->levels.shapes[level].size[*axis], step = chunk.size[*axis];
        int64_t span = chunks->file_shapes[level].size[*axis], file = start.size[*axis] / span;
        int64_t within = start.size[*axis] % span / step;
        int64_t held = GP_CEIL_DIV(GP_MIN(span, length - file * span), step);
        gp_phrase_add(&found.file, "/%d", (int)file);
        found.file_number =
            found.file_number * (uint64_t)GP_CEIL_DIV(length, span) + (uint64_t)file;
        found.entry = found.entry * (span / step) + within;
        found.rank = found.rank * held + within;
        found.in_shard *= held;
    }
    return found;
}

/* A chunk at an edge is stored at full size. */
static void gather(char *out, gp_plane_size size, const gp_patch *patch, size_t sample_bytes) {
    size_t pitch = (size_t)size.width * sample_bytes, filled = (size_t)patch->width * sample_bytes;
    for (size_t y = 0; y < (size_t)patch->height; y++, out += pitch) {
        memcpy(out, (const char *)patch->data + y * patch->pitch_bytes, filled);
        memset(out + filled, 0, pitch - filled);
    }
    memset(out, 0, (size_t)(size.height - patch->height) * pitch);
}

/* Fails only for want of memory. */
static bool encode(const gp_zarr_chunks *chunks, int level, const gp_patch *patch, encoded *out) {
    gp_plane_size size = gp_level_chunk(&chunks->layout->levels, level);
    size_t sample_bytes = gp_dtype_bytes(chunks->dtype), pitch = (size_t)size.width * sample_bytes;
    size_t bytes = (size_t)size.height * pitch,
           room = chunks->codec ? bytes + BLOSC_MAX_OVERHEAD : 0;
    bool is_packed =
        patch->height == size.height && patch->width == size.width && patch->pitch_bytes == pitch;
    *out = (encoded){patch->data, bytes};
    if (is_packed && !chunks->codec)
        return true;
    char *scratch = gp_thread_scratch(bytes + room);
    if (!scratch)
        return false;
    if (!is_packed) {
        gather(scratch, size, patch, sample_bytes);
        out->data = scratch;
    }
    if (!chunks->codec)
        return true;
    int packed = blosc_compress_ctx(GP_BLOSC_LEVEL, BLOSC_SHUFFLE, sample_bytes, bytes, out->data,
                                    scratch + bytes, room, chunks->codec, GP_BLOSC_BLOCK_BYTES, 1);
    *out = (encoded){scratch + bytes, (size_t)packed};
    return packed > 0;
}

static bool store(gp_zarr_chunks *chunks, const address *at, encoded data, uint64_t offset,
                  gp_error *error) {
    chunks->bytes += data.bytes;
    return gp_tree_write(chunks->folder, at->file.text, data.data, data.bytes, offset) ||
           gp_fail_writing(chunks->path, error);
}

static encoded finish_index(shard *whole, int64_t entries) {
    for (int64_t i = 0; i < entries; i++)
        if (!whole->index[i].bytes) /* it lies beyond the array */
            whole->index[i].offset = whole->index[i].bytes = UINT64_MAX;
    uint32_t checksum = htole32(gp_crc32c(0, whole->index, index_bytes(entries)));
    memcpy(whole->index + entries, &checksum, sizeof checksum);
    return (encoded){whole->index, index_bytes(entries) + sizeof checksum};
}

static bool store_in_shard(gp_zarr_chunks *chunks, int level, const address *at, encoded data,
                           gp_error *error) {
    shard *own = gp_pending_item(chunks->shards[level], at->file_number, at->in_shard);
    if (!own)
        return gp_fail_memory(error);
    uint64_t next = atomic_fetch_add(&own->end, data.bytes);
    uint64_t offset = chunks->codec ? next : (uint64_t)at->rank * data.bytes;
    own->index[at->entry].offset = htole64(offset);
    own->index[at->entry].bytes = htole64(data.bytes);
    if (!store(chunks, at, data, offset, error))
        return false;
    if (!gp_pending_add(own, 1))
        return true;
    bool ok = store(chunks, at, finish_index(own, at->entries), own->end, error);
    gp_pending_drop(chunks->shards[level], own);
    return ok;
}

bool gp_zarr_chunks_put(gp_zarr_chunks *chunks, int level, const gp_patch *chunk, gp_error *error) {
    encoded data;
    if (!encode(chunks, level, chunk, &data))
        return gp_fail_memory(error);
    address at = address_of(chunks, level, chunk);
    return chunks->shards[level] ? store_in_shard(chunks, level, &at, data, error)
                                 : store(chunks, &at, data, 0, error);
}
