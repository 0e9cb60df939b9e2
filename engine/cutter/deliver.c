/* Takes the images that are outputs to their sinks. Those of one size share a trip. A sink that
 * cannot take that trip's tiles gets its image from a spool. */
#include "engine/cutter/trip.h"

#include <stdlib.h>

enum { MOST_CHANNELS = 3 /* in a sink's chunk */ };

typedef struct {
    gp_sink *sink;
    gp_dtype dtype;
    gp_pool *pool;
} delivery;

static gp_sink *sink_of(const gp_cutter *cutter, int output) {
    return cutter->io ? cutter->io->sinks[output] : NULL;
}

static const gp_step *step_of(const gp_cutter *cutter, int output) {
    return &cutter->steps[cutter->program->outputs[output].step]->step;
}

static size_t chunk_bytes(const gp_sink *sink, gp_dtype dtype) {
    return (size_t)gp_shape_planes(sink->chunk) * (size_t)sink->chunk.y * (size_t)sink->chunk.x *
           gp_dtype_bytes(dtype);
}

/* A thread that encodes a chunk holds it, a smaller level's, and what comes of them. */
static bool has_room_to_encode(const gp_cutter *cutter, const gp_sink *sink, gp_dtype dtype) {
    return 3 * chunk_bytes(sink, dtype) * (size_t)cutter->options->whole.slots <=
           GP_CODEC_BYTES + cutter->room_bytes;
}

/* A tile goes through all its planes before the next, so a pyramid of a stack would have unfinished
 * chunks in every plane. */
static bool takes_tiles(const gp_cutter *cutter, int output) {
    const gp_sink *sink = sink_of(cutter, output);
    const gp_image *image = &step_of(cutter, output)->spec.out;
    return !sink || (sink->chunk.y <= 1 && sink->chunk.x <= 1) ||
           (!sink->copy && image->shape.t == 1 && image->shape.z == 1 &&
            has_room_to_encode(cutter, sink, image->dtype));
}

static bool write_visited(void *context, const gp_visit *visit, gp_error *error) {
    const delivery *to = context;
    gp_patch patches[MOST_CHANNELS];
    int count = to->sink ? GP_MAX(to->sink->chunk.c, 1) : 0;
    for (int c = 0; c < count; c++) {
        gp_patch tile = gp_visit_patch(visit, 0, c);
        tile.c += c;
        patches[c] = gp_patch_within(&tile, visit->box, to->dtype);
    }
    return !count || to->sink->write(to->sink, patches, count, to->pool, error);
}

static gp_tour tour_to(const gp_cutter *cutter, int output, delivery *to) {
    const gp_step *step = step_of(cutter, output);
    *to = (delivery){sink_of(cutter, output), step->spec.out.dtype, cutter->options->pool};
    gp_shape chunk = to->sink ? to->sink->chunk : (gp_shape){0};
    gp_tour tour = {{{&step->value, .c.all = chunk.c > 1}},
                    1,
                    .shape = step->spec.out.shape,
                    .unit = {{1, chunk.y, chunk.x}},
                    .visit = write_visited,
                    .context = to};
    tour.shape.c = chunk.c > 1 ? 1 : tour.shape.c;
    return tour;
}

/* In squares of chunks, plane by plane. */
static bool copy_chunks(gp_cutter *cutter, gp_source *source, gp_sink *sink) {
    const gp_image *image = &source->image;
    gp_pool *pool = has_room_to_encode(cutter, sink, image->dtype) ? cutter->options->pool : NULL;
    int32_t side = 1;
    while (4 * (size_t)side * (size_t)side * chunk_bytes(sink, image->dtype) <=
               cutter->share.host_budget / 2 &&
           side * side < 4 * cutter->options->whole.slots)
        side *= 2;
    gp_trip squares = {.box.end = {{1, image->shape.y, image->shape.x}},
                       .core = {{1, GP_MIN(side * sink->chunk.y, image->shape.y),
                                 GP_MIN(side * sink->chunk.x, image->shape.x)}}};
    squares.tiles = (gp_zyx){
        {1, (image->shape.y - 1) / squares.core.y + 1, (image->shape.x - 1) / squares.core.x + 1}};
    size_t pitch = (size_t)squares.core.x * gp_dtype_bytes(image->dtype);
    int channels = sink->chunk.c;
    char *samples = malloc((size_t)channels * (size_t)squares.core.y * pitch);
    bool ok = samples || gp_fail_memory(cutter->error);
    for (int64_t plane = 0; ok && plane < gp_shape_planes(image->shape); plane += channels)
        for (int64_t tile = 0; ok && tile < gp_trip_tiles(&squares); tile++) {
            gp_box box = gp_trip_core(&squares, tile);
            gp_patch patches[MOST_CHANNELS];
            for (int c = 0; c < channels; c++)
                patches[c] = (gp_patch){(int32_t)(plane / image->shape.c / image->shape.z),
                                        (int32_t)(plane / image->shape.c % image->shape.z),
                                        (int32_t)(plane % image->shape.c) + c,
                                        box.start.y,
                                        box.start.x,
                                        gp_box_side(box, GP_ALONG_Y),
                                        gp_box_side(box, GP_ALONG_X),
                                        samples + (size_t)c * (size_t)squares.core.y * pitch,
                                        pitch};
            ok = source->read(source, patches, channels, cutter->options->pool, cutter->error) &&
                 sink->write(sink, patches, channels, pool, cutter->error);
        }
    free(samples);
    return ok;
}

static bool copy_from_spool(gp_cutter *cutter, int output) {
    int step = cutter->program->outputs[output].step;
    const gp_cut_step *own = cutter->steps[step];
    gp_sink *sink = sink_of(cutter, output);
    if (!own->is_spooled && !gp_cutter_spool(cutter, step, gp_step_suits_runs(&own->step)))
        return false;
    return sink->copy ? sink->copy(sink, own->source, cutter->share.host_budget / 2,
                                   cutter->options->pool, cutter->error)
                      : copy_chunks(cutter, own->source, sink);
}

static bool write_alone(gp_cutter *cutter, int output) {
    const gp_sink *sink = sink_of(cutter, output);
    delivery to;
    gp_tour tour = tour_to(cutter, output, &to);
    cutter->node = cutter->program->outputs[output].node;
    gp_whole_result result =
        takes_tiles(cutter, output)
            ? gp_cutter_travel(cutter, &tour, 1, sink && sink->chunk.y * (int64_t)sink->chunk.x > 1)
            : GP_WHOLE_TOO_LARGE;
    return result == GP_WHOLE_TOO_LARGE ? copy_from_spool(cutter, output) : result == GP_WHOLE_DONE;
}

static bool write_together(gp_cutter *cutter, const bool *which, gp_region *region) {
    int outputs = cutter->program->output_count, count = 0;
    gp_tour *tours = GP_NEW(region, gp_tour, outputs);
    delivery *deliveries = GP_NEW(region, delivery, outputs);
    if (!tours || !deliveries)
        return gp_fail_memory(cutter->error);
    for (int o = 0; o < outputs; o++)
        if (which[o] && takes_tiles(cutter, o))
            tours[count++] = tour_to(cutter, o, &deliveries[o]);
    gp_whole_result result =
        count > 1 ? gp_cutter_travel(cutter, tours, count, true) : GP_WHOLE_TOO_LARGE;
    bool ok = result != GP_WHOLE_FAILED;
    for (int o = 0; ok && o < outputs; o++) {
        ok = !which[o] || (result == GP_WHOLE_DONE && takes_tiles(cutter, o)) ||
             write_alone(cutter, o);
        cutter->is_written[o] |= which[o];
    }
    return ok;
}

bool gp_cutter_deliver(gp_cutter *cutter) {
    int outputs = cutter->program->output_count, left = 0;
    double weight = cutter->weight;
    for (int o = 0; o < outputs; o++)
        left += !cutter->is_written[o];
    bool ok = true;
    for (int first = 0; ok && first < outputs; first++) {
        if (cutter->is_written[first])
            continue;
        gp_region region = {0};
        gp_shape shape = step_of(cutter, first)->spec.out.shape;
        bool *which = GP_NEW(&region, bool, outputs);
        cutter->node = cutter->program->outputs[first].node;
        cutter->weight = 0;
        for (int o = first; which && o < outputs; o++) {
            gp_shape own = step_of(cutter, o)->spec.out.shape;
            which[o] = !cutter->is_written[o] && own.y == shape.y && own.x == shape.x;
            cutter->weight += which[o] ? weight / left : 0;
        }
        gp_whole_result result = which ? gp_cutter_write_whole(cutter, which, false)
                                       : (gp_fail_memory(cutter->error), GP_WHOLE_FAILED);
        ok = result == GP_WHOLE_TOO_LARGE ? write_together(cutter, which, &region)
                                          : result == GP_WHOLE_DONE;
        gp_cutter_end_stage(cutter);
        gp_region_free(&region);
    }
    return ok;
}
