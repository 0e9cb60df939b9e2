#include "engine/formats/zarr/write/layout.h"

#include "engine/formats/zarr/image.h"

#include <math.h>
#include <string.h>
#include <unistd.h>

/* The kernel lets one thread at a time write to a file, so shards stay small enough for threads
 * that work on neighbouring planes to have their own. */
enum { SHARD_SIDE = 4096, SHARD_BYTES = 8 << 20, MOST_CHUNKS_ALONG = 32, MOST_IN_SHARD = 1024 };

static const gp_axis stored_order[GP_AXES] = {GP_T, GP_C, GP_Z, GP_Y, GP_X};

static void plan_axis(gp_zarr_layout *layout, gp_axis axis, double step) {
    static const char *const names[GP_AXES] = {"t", "z", "c", "y", "x"};
    const gp_levels *levels = &layout->levels;
    bool is_calibrated = gp_step_is_plausible(step), is_halved = axis == GP_Y || axis == GP_X;
    if (!is_halved && !is_calibrated && levels->shapes[0].size[axis] == 1)
        return;
    layout->order[layout->rank++] = axis;
    layout->names[axis] = names[axis];
    layout->units[axis] = !is_calibrated ? NULL : axis == GP_T ? "second" : "micrometer";
    step = is_calibrated ? step : 1;
    for (int level = 0; level < levels->count; level++) {
        double factor = ldexp(1, is_halved ? level : 0);
        layout->placements[level].scale[axis] = step * factor;
        layout->placements[level].translation[axis] = levels->takes_means * step * (factor - 1) / 2;
    }
}

static int format_of(gp_ngff ngff) {
    return ngff == GP_NGFF_0_5 ? 3 : 2;
}

void gp_zarr_layout_plan(gp_zarr_layout *layout, const gp_image *image,
                         const gp_write_options *options) {
    const gp_calibration *known = &image->calibration;
    const double steps[GP_AXES] = {known->frame_s, known->z_um, 0, known->y_um, known->x_um};
    *layout = (gp_zarr_layout){format_of(options->ngff), .levels = gp_levels_of(image, options)};
    for (int i = 0; i < GP_AXES; i++)
        plan_axis(layout, stored_order[i], steps[stored_order[i]]);
}

static bool read_levels(gp_levels *levels, const char *folder, const gp_zarr_image *image,
                        gp_error *error) {
    gp_zarr_array first;
    if (!gp_zarr_level_read(folder, image, 0, &first, error))
        return false;
    gp_shape chunk = gp_zarr_shape_of(image, &first.chunk_shape);
    levels->chunk = (gp_plane_size){GP_MIN(chunk.y, GP_MOST_CHUNK), GP_MIN(chunk.x, GP_MOST_CHUNK)};
    _Static_assert((int)GP_ZARR_MOST_LEVELS <= (int)GP_MOST_PYRAMID_LEVELS, "all levels have room");
    for (; levels->count < image->level_count; levels->count++) {
        gp_shape *shape = &levels->shapes[levels->count];
        if (!gp_zarr_level_read_shape(folder, image, levels->count, shape, error))
            return false;
        if (levels->count && (shape->t != shape[-1].t || shape->z > shape[-1].z ||
                              shape->y > shape[-1].y || shape->x > shape[-1].x))
            return gp_fail(error, GP_FAILED,
                           "its level %d is no smaller copy of the one before; save it anew with "
                           "the labels",
                           levels->count);
    }
    return true;
}

static void copy_axis(gp_zarr_layout *layout, const gp_zarr_image *image, int dimension) {
    gp_axis axis = image->axes[dimension].axis;
    const gp_shape *shapes = layout->levels.shapes;
    layout->order[layout->rank++] = axis;
    layout->names[axis] = image->axes[dimension].name;
    bool is_scaled = true;
    for (int level = 0; level < image->level_count; level++)
        is_scaled &= image->levels[level].scale[dimension] != 0;
    layout->units[axis] = is_scaled ? image->axes[dimension].unit : NULL;
    for (int level = 0; level < image->level_count; level++) {
        const gp_zarr_level *own = &image->levels[level];
        layout->placements[level].scale[axis] =
            is_scaled ? own->scale[dimension]
                      : (double)shapes[0].size[axis] / shapes[level].size[axis];
        layout->placements[level].translation[axis] = own->translation[dimension];
    }
}

static bool copy_axes(gp_zarr_layout *layout, const gp_zarr_image *image, gp_error *error) {
    int last = -1;
    for (int i = 0; i < GP_AXES; i++)
        for (int dimension = 0; dimension < image->rank; dimension++) {
            gp_axis axis = image->axes[dimension].axis;
            if (axis != stored_order[i])
                continue;
            if (axis != GP_T && axis != GP_C) {
                if (dimension < last)
                    return gp_fail(error, GP_FAILED,
                                   "its axes are not in the order z, y, x; save it anew with the "
                                   "labels");
                last = dimension;
            }
            copy_axis(layout, image, dimension);
        }
    return true;
}

static bool find_consolidation(gp_zarr_layout *layout, const char *folder, gp_region *region,
                               gp_error *error) {
    const char *copy = gp_zarr_join(folder, ".zmetadata", region);
    gp_zarr_node node = {0};
    bool ok = copy ? gp_zarr_node_read(folder, "", &node, error) : gp_fail_memory(error);
    layout->is_consolidated =
        ok && (gp_zarr_member(node.trees[0], "consolidated_metadata") || access(copy, F_OK) == 0);
    gp_zarr_node_free(&node);
    if (!ok || layout->is_consolidated)
        return ok;
    const char *above = gp_zarr_join(folder, "..", region); /* a plate's covers its fields */
    return above ? !gp_zarr_is_node(above) || find_consolidation(layout, above, region, error)
                 : gp_fail_memory(error);
}

bool gp_zarr_layout_read(gp_zarr_layout *layout, const char *folder, gp_region *region,
                         gp_error *error) {
    gp_zarr_image image;
    if (!gp_zarr_image_read(folder, "", &image, region, error))
        return false;
    *layout = (gp_zarr_layout){image.format};
    return read_levels(&layout->levels, folder, &image, error) &&
           copy_axes(layout, &image, error) && find_consolidation(layout, folder, region, error);
}

/* NULL if none does. */
static const char *option_that_differs(const gp_zarr_layout *layout,
                                       const gp_write_options *options) {
    gp_shape shape = layout->levels.shapes[0];
    gp_plane_size chunk = gp_level_chunk(&layout->levels, 0);
    if (options->ngff && format_of(options->ngff) != layout->format)
        return "ngff";
    if (options->chunk && (GP_MIN(options->chunk, shape.y) != chunk.height ||
                           GP_MIN(options->chunk, shape.x) != chunk.width))
        return "chunk";
    return !options->pyramid && layout->levels.count > 1 ? "pyramid" : NULL;
}

bool gp_zarr_layout_for_labels(gp_zarr_layout *layout, const gp_image *labels,
                               const gp_write_options *options, gp_error *error) {
    gp_levels *levels = &layout->levels;
    gp_shape wanted = levels->shapes[0];
    wanted.c = labels->shape.c == 1 ? 1 : wanted.c;
    if (memcmp(wanted.size, labels->shape.size, sizeof wanted.size) != 0)
        return gp_fail(error, GP_INVALID,
                       "the labels are %s, but their image is %s; they need its size, with its "
                       "channels or one, so save them with the image that they were made from",
                       gp_shape_phrase(labels->shape).text,
                       gp_shape_phrase(levels->shapes[0]).text);
    const char *option = option_that_differs(layout, options);
    if (option)
        return gp_fail(error, GP_INVALID, "labels take '%s' from their image; remove it here",
                       option);
    levels->takes_means = false;
    for (int level = 0; level < levels->count; level++)
        levels->shapes[level].c = wanted.c;
    return true;
}

static int32_t chunks_along(int32_t size, int32_t chunk) {
    int32_t most = GP_MIN(GP_MAX(SHARD_SIDE / chunk, 1), MOST_CHUNKS_ALONG);
    return GP_MIN((size - 1) / chunk + 1, most);
}

gp_shape gp_zarr_file_shape(const gp_zarr_layout *layout, int level, gp_dtype dtype) {
    gp_shape shape = layout->levels.shapes[level];
    gp_plane_size chunk = gp_level_chunk(&layout->levels, level);
    gp_shape file = {.size = {1, 1, 1, chunk.height, chunk.width}};
    if (layout->format == 2)
        return file;
    int32_t down = chunks_along(shape.y, chunk.height), across = chunks_along(shape.x, chunk.width);
    file.y *= down;
    file.x *= across;
    int64_t planes = SHARD_BYTES / ((int64_t)file.y * file.x * (int64_t)gp_dtype_bytes(dtype));
    planes = GP_MAX(GP_MIN(planes, MOST_IN_SHARD / (down * across)), 1);
    gp_axis deep = shape.z > 1 ? GP_Z : GP_T;
    file.size[deep] = (int32_t)GP_MIN(planes, shape.size[deep]);
    return file;
}
