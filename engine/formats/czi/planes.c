/* The planes that a scene lacks. Some are never taken, as when one channel has a single slice of a
 * stack; those are zeros. But a last frame that has less than the others stopped early. */
#include "engine/formats/czi/scene.h"

#include "engine/formats/choice.h"

#include <inttypes.h>
#include <stdlib.h>

/* With more missing planes than this for each that is there, a coordinate is taken for damage. */
enum { SPARSEST = 1000 };

static int32_t frame_of(const gp_czi_scene *scene, const gp_czi_tile *tile) {
    return tile->subblock->start[GP_T] - scene->first[GP_T];
}

static int32_t frames_in(const gp_czi_tile *tile) {
    return tile->subblock->deep_axis == GP_T ? tile->plane_count : 1;
}

/* In the frames that the scene has now. */
static int64_t count_planes(const gp_czi_scene *scene) {
    int64_t planes = 0;
    for (int32_t i = 0; i < scene->mosaic.count; i++) {
        const gp_czi_tile *tile = &scene->mosaic.tiles[i];
        int32_t frames = GP_MIN(frames_in(tile), scene->shape.t - frame_of(scene, tile));
        if (frames > 0 && (i == 0 || tile[-1].plane != tile->plane))
            planes += (int64_t)frames * (tile->plane_count / frames_in(tile));
    }
    return planes;
}

/* How many tiles each frame has, in all its planes. */
static int64_t *count_tiles(const gp_czi_scene *scene) {
    int64_t *counts = calloc((size_t)scene->shape.t + 1, sizeof *counts);
    for (int32_t i = 0; counts && i < scene->mosaic.count; i++) {
        const gp_czi_tile *tile = &scene->mosaic.tiles[i];
        counts[frame_of(scene, tile)] += tile->plane_count / frames_in(tile);
        counts[frame_of(scene, tile) + frames_in(tile)] -= tile->plane_count / frames_in(tile);
    }
    for (int32_t t = 1; counts && t < scene->shape.t; t++)
        counts[t] += counts[t - 1];
    return counts;
}

static int32_t frames_before_loss(const gp_czi_scene *scene) {
    int32_t frames = scene->shape.t;
    for (int32_t i = 0; i < scene->mosaic.count; i++)
        if (scene->mosaic.tiles[i].subblock->lost)
            frames = GP_MIN(frames, frame_of(scene, &scene->mosaic.tiles[i]));
    return frames;
}

static int32_t frames_before_stop(const gp_czi_scene *scene, const int64_t *counts) {
    int32_t last = scene->shape.t - 1;
    for (int32_t t = 0; t < last; t++)
        if (counts[t] <= counts[last])
            return last + 1;
    return last > 0 && counts[last] > 0 ? last : last + 1;
}

/* Without a directory, the first frame shows what the others need. If it is the only one, it must
 * have as many tiles in each plane, and as many planes as any metadata says. */
static int32_t frames_found_whole(const gp_czi_scene *scene, gp_shape promised,
                                  const int64_t *counts) {
    gp_shape shape = scene->shape;
    int64_t planes = GP_MAX((int64_t)shape.z * shape.c, (int64_t)1);
    if (shape.t == 1)
        return count_planes(scene) == planes && counts[0] % planes == 0 && shape.z >= promised.z &&
               shape.c >= promised.c;
    int32_t frames = 1;
    while (frames < shape.t && counts[frames] >= counts[0])
        frames++;
    return frames;
}

static bool keep_whole_frames(gp_czi_scene *scene, const gp_czi_index *index, bool incomplete,
                              const gp_log *log, gp_error *error) {
    int64_t *counts = count_tiles(scene);
    if (!counts)
        return gp_fail_memory(error);
    int32_t whole = index->directory.rebuilt
                        ? frames_found_whole(scene, index->metadata.promised, counts)
                        : GP_MIN(frames_before_loss(scene), frames_before_stop(scene, counts));
    const char *shortfall = index->directory.shortfall;
    gp_phrase lack = {""};
    if (!shortfall && whole < scene->shape.t) {
        gp_phrase_add(&lack, "its last frame has %" PRId64 " subblocks, but the first has %" PRId64,
                      counts[whole], counts[0]);
        shortfall = lack.text;
    }
    free(counts);
    if (!shortfall)
        return true;
    if (!whole)
        return gp_fail(error, GP_FAILED, "%s. Not one frame is whole", shortfall);
    if (!incomplete) {
        gp_fail(error, GP_FAILED, "%s", shortfall);
        return gp_suggest_incomplete(error);
    }
    gp_log_say(log, GP_LOG_WARNING, "%s; taking the first %d of %d frames", shortfall, whole,
               scene->shape.t);
    scene->shape.t = whole;
    return true;
}

/* ZEN leaves the planned sizes in the metadata of some files that are whole. */
static void compare_with_metadata(gp_shape shape, gp_shape promised, const gp_log *log) {
    static const char *const nouns[] = {"frames", "slices", "channels"};
    for (int axis = GP_T; axis <= GP_C; axis++)
        if (shape.size[axis] < promised.size[axis])
            gp_log_say(log, GP_LOG_WARNING,
                       "its metadata counts %d %s, but this scene has %d; the acquisition may have "
                       "stopped early",
                       promised.size[axis], nouns[axis], shape.size[axis]);
}

bool gp_czi_scene_check_planes(gp_czi_scene *scene, const gp_czi_index *index, bool incomplete,
                               const gp_log *log, gp_error *error) {
    gp_shape listed = scene->shape;
    if (count_planes(scene) * SPARSEST < gp_shape_planes(listed)) {
        gp_phrase fault = {""};
        gp_phrase_add(&fault, "its subblocks fill only %" PRId64 " planes of T%d Z%d C%d",
                      count_planes(scene), listed.t, listed.z, listed.c);
        return gp_czi_damaged(error, fault.text);
    }
    if (!keep_whole_frames(scene, index, incomplete, log, error))
        return false;
    compare_with_metadata(listed, index->metadata.promised, log);
    int64_t planes = gp_shape_planes(scene->shape), missing = planes - count_planes(scene);
    if (missing)
        gp_log_say(log, GP_LOG_WARNING,
                   "%" PRId64 " of its %" PRId64 " planes %s not acquired, and so read as zeros; "
                   "leave them out with `select`",
                   missing, planes, missing == 1 ? "was" : "were");
    return true;
}
