#include "engine/tiles/spool.h"

#include <stdlib.h>

typedef struct {
    const gp_flat_spool *spool;
    const gp_patch *patches;
} reading;

static size_t row_bytes(const gp_flat_spool *spool) {
    return (size_t)spool->bricks.width * gp_dtype_bytes(spool->source.image.dtype);
}

/* The rows of one brick that a part of a patch meets, laid out in `buffer` as they are stored. */
static gp_patch stored_rows(const gp_flat_spool *spool, const gp_patch *part, void *buffer,
                            uint64_t *at) {
    const gp_bricks *bricks = &spool->bricks;
    int64_t brick = gp_brick_at(bricks, (gp_item){part->t, part->z, part->c}, part->y, part->x);
    *at = spool->at +
          (uint64_t)(brick * bricks->height + part->y % bricks->height) * row_bytes(spool);
    gp_patch rows = *part;
    rows.x -= rows.x % bricks->width;
    rows.width = GP_MIN(bricks->width, bricks->shape.x - rows.x);
    rows.data = buffer;
    rows.pitch_bytes = row_bytes(spool);
    return rows;
}

static bool read_part(const gp_flat_spool *spool, const gp_patch *part, void *buffer,
                      gp_error *error) {
    uint64_t at;
    gp_patch rows = stored_rows(spool, part, buffer, &at);
    if (!gp_spill_read(spool->spill, at, buffer, (size_t)rows.height * rows.pitch_bytes, error))
        return false;
    gp_patch_copy(part, &rows, spool->source.image.dtype);
    return true;
}

static bool write_part(const gp_flat_spool *spool, const gp_patch *part, void *buffer,
                       gp_error *error) {
    uint64_t at;
    gp_patch rows = stored_rows(spool, part, buffer, &at);
    gp_dtype dtype = spool->source.image.dtype;
    if (part->width == rows.width) {
        gp_patch_copy(&rows, part, dtype);
        return gp_spill_write(spool->spill, at, buffer, (size_t)rows.height * rows.pitch_bytes,
                              error);
    }
    at += (size_t)(part->x - rows.x) * gp_dtype_bytes(dtype);
    bool ok = true;
    for (size_t y = 0; ok && y < (size_t)part->height; y++)
        ok = gp_spill_write(spool->spill, at + y * rows.pitch_bytes,
                            (const char *)part->data + y * part->pitch_bytes,
                            (size_t)part->width * gp_dtype_bytes(dtype), error);
    return ok;
}

static bool each_part(const gp_flat_spool *spool, const gp_patch *patch,
                      bool (*move)(const gp_flat_spool *, const gp_patch *, void *, gp_error *),
                      gp_error *error) {
    gp_box box = gp_box_of_patch(patch);
    void *buffer = calloc((size_t)GP_MIN(spool->bricks.height, patch->height), row_bytes(spool));
    bool ok = buffer || gp_fail_memory(error);
    for (int64_t i = 0; ok && i < gp_bricks_meeting(&spool->bricks, box); i++) {
        gp_patch part = gp_patch_within(patch, gp_bricks_part(&spool->bricks, box, i),
                                        spool->source.image.dtype);
        ok = gp_keep_going(error) && move(spool, &part, buffer, error);
    }
    free(buffer);
    return ok;
}

bool gp_flat_spool_write(const gp_flat_spool *spool, const gp_patch *patch, gp_error *error) {
    return each_part(spool, patch, write_part, error);
}

static bool read_patch(void *context, int64_t index, gp_error *error) {
    const reading *r = context;
    return each_part(r->spool, &r->patches[index], read_part, error);
}

static bool read_patches(gp_source *source, const gp_patch *patches, int count, gp_pool *pool,
                         gp_error *error) {
    return gp_pool_for(pool, count, read_patch, &(reading){(gp_flat_spool *)source, patches},
                       error);
}

gp_flat_spool gp_flat_spool_open(const gp_image *image, gp_bricks bricks, gp_spill *spill) {
    gp_flat_spool spool = {{*image, .read = read_patches}, bricks, spill};
    spool.at = gp_spill_claim(spill, (uint64_t)gp_bricks_count(&bricks) * (uint64_t)bricks.height *
                                         row_bytes(&spool));
    return spool;
}
