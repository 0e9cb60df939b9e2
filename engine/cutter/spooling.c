/* Puts a step's value into a spool. */
#include "engine/cutter/trip.h"

#include <stdlib.h>

bool gp_step_suits_runs(const gp_step *step) {
    const gp_image *out = &step->spec.out;
    return !step->spec.tiling.block.y && ((out->kind == GP_KIND_MASK && out->dtype == GP_U8) ||
                                          (out->kind == GP_KIND_LABELS && out->dtype == GP_U32));
}

gp_patch gp_packed_field(gp_patch pixels, gp_packing packing, gp_dtype dtype, int field) {
    pixels.width = gp_packed_samples(packing, pixels.width);
    pixels.x = field * gp_packed_samples(packing, packing.width) +
               pixels.x / packing.pixels * packing.samples;
    pixels.data =
        (char *)pixels.data + (size_t)field * (size_t)pixels.width * gp_dtype_bytes(dtype);
    return pixels;
}

static bool write_patch(const gp_spool_sink *sink, const gp_patch *patch, gp_error *error) {
    const gp_run_spool *runs = gp_as_run_spool(sink->spool);
    return runs ? gp_run_spool_write(runs, patch, sink->spool->image.dtype, error)
                : gp_flat_spool_write((gp_flat_spool *)sink->spool, patch, error);
}

static bool write_patches(gp_sink *sink, const gp_patch *patches, int count, gp_pool *pool,
                          gp_error *error) {
    (void)pool;
    bool ok = true;
    for (int i = 0; ok && i < count; i++)
        ok = write_patch((gp_spool_sink *)sink, &patches[i], error);
    return ok;
}

static gp_shape shape_in_pixels(const gp_step *step) {
    gp_shape shape = step->spec.out.shape;
    shape.x = gp_step_pixels(step).x;
    return shape;
}

bool gp_spool_sink_open(gp_spool_sink *sink, gp_cutter *cutter, const gp_step *step, bool as_runs) {
    const gp_image *image = &step->spec.out;
    *sink = (gp_spool_sink){{.write = write_patches}, .packing = step->spec.tiling.packing};
    gp_bricks bricks = gp_bricks_of(shape_in_pixels(step), cutter->brick_side);
    if (sink->packing.width) {
        bricks.shape = image->shape;
        bricks.width = gp_packed_samples(sink->packing, bricks.width);
        bricks.across = (image->shape.x - 1) / bricks.width + 1;
    }
    if (as_runs) {
        gp_run_spool spool = gp_run_spool_open(image, bricks, &cutter->spill);
        sink->spool = gp_region_copy(&cutter->region, &spool, sizeof spool);
    } else {
        gp_flat_spool spool = gp_flat_spool_open(image, bricks, &cutter->spill);
        sink->spool = gp_region_copy(&cutter->region, &spool, sizeof spool);
    }
    return sink->spool || gp_fail_memory(cutter->error);
}

static bool spool_visited(void *context, const gp_visit *visit, gp_error *error) {
    const gp_spool_sink *sink = context;
    gp_packing packing = sink->packing;
    gp_dtype dtype = sink->spool->image.dtype;
    gp_patch tile = gp_visit_patch(visit, 0, 0);
    if (!packing.width) {
        gp_patch part = gp_patch_within(&tile, visit->box, dtype);
        return write_patch(sink, &part, error);
    }
    tile.width = tile.width / packing.fields / packing.samples * packing.pixels;
    bool ok = true;
    for (int field = 0; ok && field < packing.fields; field++) {
        gp_patch whole = gp_packed_field(tile, packing, dtype, field);
        gp_box box = visit->box;
        int32_t start = field * gp_packed_samples(packing, packing.width);
        box.start.x = start + gp_packed_samples(packing, box.start.x);
        box.end.x = start + gp_packed_samples(packing, box.end.x);
        gp_patch part = gp_patch_within(&whole, box, dtype);
        ok = write_patch(sink, &part, error);
    }
    return ok;
}

bool gp_cutter_spool(gp_cutter *cutter, int step, bool as_runs) {
    const gp_step *own = &cutter->steps[step]->step;
    gp_spool_sink sink;
    gp_tour tour = {{{&own->value}},
                    1,
                    .shape = shape_in_pixels(own),
                    .by_bricks = !own->spec.tiling.block.y,
                    .visit = spool_visited,
                    .context = &sink};
    if (!gp_spool_sink_open(&sink, cutter, own, as_runs) ||
        gp_cutter_travel(cutter, &tour, 1, false) != GP_WHOLE_DONE)
        return false;
    gp_cutter_resolve(cutter, step, sink.spool);
    return true;
}

/* The work on a pixel, as the rows in all the windows that lead to it. */
static int64_t rows_behind(const gp_cutter *cutter, int step, bool *is_reached) {
    int64_t rows = 0;
    is_reached[step] = true;
    gp_cutter_reach(cutter, is_reached);
    for (int s = 0; s <= step; s++)
        rows += is_reached[s] ? cutter->steps[s]->step.spec.tiling.halo.y : 0;
    return rows;
}

static bool is_read_after(const gp_cutter *cutter, int step, int reader) {
    for (int s = reader + 1; s < cutter->program->step_count; s++)
        for (int i = 0; i < cutter->steps[s]->step.spec.inputs; i++)
            if (cutter->steps[s]->step.in[i] == step)
                return true;
    return false;
}

/* A device computes faster than a file is written. The spool is a luxury, so it must leave TMPDIR
 * most of its room. */
bool gp_cutter_spool_if_costly(gp_cutter *cutter, int stitch) {
    enum { LEAST_ROWS = 24, MOST_BUDGETS = 8, TIMES_FREE = 4 };
    int input = cutter->steps[stitch]->step.in[0];
    const gp_step *step = &cutter->steps[input]->step;
    double bytes = (double)gp_image_plane_bytes(&step->spec.out) *
                   (double)gp_shape_planes(step->spec.out.shape);
    bool is_computed_image = step->spec.inputs && !step->spec.tiling.packing.width;
    bool is_cropped = cutter->steps[stitch]->step.spec.tiling.crop.end.y;
    bool is_needed_again = is_computed_image && !is_cropped && is_read_after(cutter, input, stitch);
    if (cutter->share.backend->is_device || !is_needed_again ||
        bytes > MOST_BUDGETS * (double)cutter->options->whole.host_budget ||
        bytes * TIMES_FREE > (double)gp_spill_free_bytes())
        return true;
    bool *is_reached = calloc((size_t)cutter->step_count, sizeof *is_reached);
    bool is_costly = is_reached && rows_behind(cutter, input, is_reached) >= LEAST_ROWS;
    free(is_reached);
    return !is_costly || gp_cutter_spool(cutter, input, gp_step_suits_runs(step));
}

/* The compressed bytes, the samples, and a copy of those. */
size_t gp_step_decoding_bytes(const gp_step *step) {
    gp_shape chunk = step->spec.slab;
    return step->role != GP_STEP_READ || !chunk.y
               ? 0
               : 3 * (size_t)gp_shape_planes(chunk) * (size_t)chunk.y * (size_t)chunk.x *
                     gp_dtype_bytes(step->spec.out.dtype);
}

typedef struct {
    gp_cutter *cutter;
    gp_source *source;
    gp_spool_sink sink;
    gp_shape chunk, counts;
    int64_t total;
    _Atomic int64_t next;
} unpacking;

/* Returns how many. */
static int list_patches(const unpacking *u, int64_t index, char *samples, gp_patch *patches) {
    gp_shape first, size;
    for (int axis = GP_X; axis >= GP_T; index /= u->counts.size[axis--]) {
        first.size[axis] = (int32_t)(index % u->counts.size[axis]) * u->chunk.size[axis];
        size.size[axis] =
            GP_MIN(u->chunk.size[axis], u->source->image.shape.size[axis] - first.size[axis]);
    }
    size_t pitch = (size_t)size.x * gp_dtype_bytes(u->source->image.dtype);
    int count = (int)gp_shape_planes(size);
    for (int i = 0; i < count; i++)
        patches[i] = (gp_patch){first.t + i / size.c / size.z,
                                first.z + i / size.c % size.z,
                                first.c + i % size.c,
                                first.y,
                                first.x,
                                size.y,
                                size.x,
                                samples + (size_t)i * (size_t)size.y * pitch,
                                pitch};
    return count;
}

static bool unpack_chunks(void *context, int64_t worker, gp_error *error) {
    (void)worker;
    unpacking *u = context;
    const gp_stream_io *io = u->cutter->io;
    size_t planes = (size_t)gp_shape_planes(u->chunk);
    size_t sample_bytes = gp_dtype_bytes(u->source->image.dtype);
    char *samples = malloc(planes * (size_t)u->chunk.y * (size_t)u->chunk.x * sample_bytes);
    gp_patch *patches = malloc(planes * sizeof *patches);
    bool ok = (samples && patches) || gp_fail_memory(error);
    for (int64_t index; ok && (index = u->next++) < u->total;) {
        int count = list_patches(u, index, samples, patches);
        ok = gp_keep_going(error) && u->source->read(u->source, patches, count, NULL, error) &&
             write_patches(&u->sink.sink, patches, count, NULL, error);
        if (ok && io->progress)
            io->progress(io->context, patches->y || patches->x ? 0 : count,
                         (size_t)count * (size_t)patches->height * patches->pitch_bytes, 0);
    }
    if (!ok)
        u->next = u->total;
    free(samples);
    free(patches);
    return ok;
}

bool gp_cutter_unpack(gp_cutter *cutter, int step) {
    const gp_step *own = &cutter->steps[step]->step;
    unpacking u = {cutter, cutter->steps[step]->source, .total = 1};
    for (int axis = 0; axis < GP_AXES; axis++) {
        int32_t size = own->spec.out.shape.size[axis];
        u.chunk.size[axis] = GP_MIN(GP_MAX(own->spec.slab.size[axis], 1), size);
        u.counts.size[axis] = (size - 1) / u.chunk.size[axis] + 1;
        u.total *= u.counts.size[axis];
    }
    size_t workers = (cutter->share.host_budget + GP_CODEC_BYTES) / gp_step_decoding_bytes(own);
    workers = GP_MIN(GP_MAX(workers, 1), (size_t)cutter->options->whole.slots);
    if (!gp_spool_sink_open(&u.sink, cutter, own, false) ||
        (cutter->io &&
         !gp_pool_for(cutter->options->pool, (int64_t)workers, unpack_chunks, &u, cutter->error)))
        return false;
    gp_cutter_resolve(cutter, step, u.sink.spool);
    return true;
}
