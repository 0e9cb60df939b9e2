/* The extent of a scene, and the places of its tiles. */
#include "engine/formats/czi/scene.h"

#include "engine/formats/order.h"

#include <inttypes.h>
#include <string.h>

typedef struct {
    const gp_czi_subblock *at;
    int32_t count;
    int64_t least[GP_CZI_AXES], end[GP_CZI_AXES];
} subblock_run;

static int32_t size_along(const gp_czi_subblock *subblock, int axis) {
    if (axis == GP_Y || axis == GP_X)
        return axis == GP_Y ? subblock->height : subblock->width;
    return axis == subblock->deep_axis ? subblock->depth : 1;
}

static void measure_run(subblock_run *run) {
    for (int axis = 0; axis < GP_CZI_AXES; axis++) {
        run->least[axis] = INT64_MAX;
        run->end[axis] = INT64_MIN;
    }
    for (const gp_czi_subblock *subblock = run->at; subblock < run->at + run->count; subblock++)
        for (int axis = 0; axis < GP_CZI_AXES; axis++) {
            int64_t start = subblock->start[axis];
            run->least[axis] = GP_MIN(run->least[axis], start);
            run->end[axis] = GP_MAX(run->end[axis], start + size_along(subblock, axis));
        }
}

static bool take_shape(gp_czi_scene *scene, const subblock_run *run, gp_error *error) {
    double planes = 1;
    for (int axis = 0; axis < GP_AXES; axis++) {
        int64_t size = run->end[axis] - run->least[axis];
        planes *= axis < GP_Y ? (double)size : 1;
        if (size > GP_LONGEST_SIDE || planes > GP_MOST_PAGES)
            return gp_fail(error, GP_FAILED,
                           "its subblocks reach from %c = %" PRId64 " to %" PRId64
                           ", beyond the limits of %d pixels a side and %d planes; if the file is "
                           "not damaged, split it in ZEN",
                           GP_CZI_AXIS_LETTERS[axis], run->least[axis], run->end[axis] - 1,
                           GP_LONGEST_SIDE, GP_MOST_PAGES);
        scene->first[axis] = (int32_t)run->least[axis];
        scene->shape.size[axis] = (int32_t)size;
    }
    return true;
}

static int compare_other_axes(const gp_czi_subblock *a, const gp_czi_subblock *b) {
    for (int axis = GP_CZI_FIRST_OTHER; axis < GP_CZI_AXES; axis++)
        if (a->start[axis] != b->start[axis])
            return a->start[axis] < b->start[axis] ? -1 : 1;
    return 0;
}

/* Returns a subblock at the first index of the axes that an image lacks. */
static const gp_czi_subblock *choose_other_axes(const subblock_run *run, const gp_log *log) {
    static const char *const nouns[] = {"phases", "illuminations", "views", "rotations", "blocks"};
    const gp_czi_subblock *first = run->at;
    for (int32_t i = 1; i < run->count; i++)
        if (compare_other_axes(&run->at[i], first) < 0)
            first = &run->at[i];
    for (int axis = GP_CZI_FIRST_OTHER; axis < GP_CZI_AXES; axis++)
        if (run->end[axis] - run->least[axis] > 1)
            gp_log_say(log, GP_LOG_WARNING,
                       "it has %" PRId64 " %s (axis %c), of which only the first is read; for "
                       "the others, process or split it in ZEN",
                       run->end[axis] - run->least[axis], nouns[axis - GP_CZI_FIRST_OTHER],
                       GP_CZI_AXIS_LETTERS[axis]);
    return first;
}

static bool is_scaled(const gp_czi_subblock *subblock) {
    return subblock->stored_height != subblock->height || subblock->stored_width != subblock->width;
}

/* Fast Airyscan and PALM store fewer or more pixels than a subblock covers. Those are read as they
 * are if all lie on one grid, since anything else would mean making up values. */
static bool settle_scale(gp_czi_scene *scene, const gp_log *log, gp_error *error) {
    const gp_czi_mosaic *mosaic = &scene->mosaic;
    const gp_czi_subblock *scaled = NULL;
    for (int32_t i = 0; !scaled && i < mosaic->count; i++)
        if (is_scaled(mosaic->tiles[i].subblock))
            scaled = mosaic->tiles[i].subblock;
    scene->x_scale = scene->y_scale = 1;
    if (!scaled)
        return true;
    gp_phrase sizes = {""};
    gp_phrase_add(&sizes, "%d x %d pixels for an area of %d x %d", scaled->stored_width,
                  scaled->stored_height, scaled->width, scaled->height);
    for (gp_czi_tile *tile = mosaic->tiles; tile < mosaic->tiles + mosaic->count; tile++) {
        const gp_czi_subblock *subblock = tile->subblock;
        if (subblock->height != scene->shape.y || subblock->width != scene->shape.x ||
            subblock->stored_height != scaled->stored_height ||
            subblock->stored_width != scaled->stored_width) {
            gp_fail(error, GP_FAILED,
                    "it holds %s, as in PALM or raw Fast Airyscan, and others lie on another grid; "
                    "process the image in ZEN, or export it as OME-TIFF",
                    sizes.text);
            return gp_czi_blame(scaled->position, error);
        }
        tile->box = (gp_czi_box){0, 0, scaled->stored_height, scaled->stored_width};
    }
    gp_log_say(log, GP_LOG_WARNING,
               "it holds %s; they are read as they are stored, with the pixel size scaled to match",
               sizes.text);
    scene->y_scale = (double)scaled->height / scaled->stored_height;
    scene->x_scale = (double)scaled->width / scaled->stored_width;
    scene->shape.y = scaled->stored_height;
    scene->shape.x = scaled->stored_width;
    return true;
}

/* The planes of one subblock get numbers that follow each other. */
static bool number_planes(gp_czi_scene *scene, const subblock_run *run, gp_error *error) {
    int fastest = -1;
    for (const gp_czi_subblock *subblock = run->at; subblock < run->at + run->count; subblock++) {
        if (subblock->depth == 1 || subblock->deep_axis > GP_C)
            continue;
        if (fastest >= 0 && fastest != subblock->deep_axis)
            return gp_fail(error, GP_FAILED,
                           "its subblocks hold planes along different axes; export the image from "
                           "ZEN as OME-TIFF");
        fastest = subblock->deep_axis;
    }
    fastest = fastest < 0 ? GP_C : fastest;
    scene->plane_steps.size[fastest] = 1;
    int32_t step = scene->shape.size[fastest];
    for (int axis = GP_C; axis >= GP_T; axis--)
        if (axis != fastest) {
            scene->plane_steps.size[axis] = step;
            step *= scene->shape.size[axis];
        }
    return true;
}

static gp_czi_tile tile_of(const gp_czi_scene *scene, const gp_czi_subblock *subblock) {
    int32_t at[GP_AXES];
    for (int axis = 0; axis < GP_AXES; axis++)
        at[axis] = subblock->start[axis] - scene->first[axis];
    return (gp_czi_tile){
        .subblock = subblock,
        .plane = gp_czi_plane_number(scene, at[GP_T], at[GP_Z], at[GP_C]),
        .plane_count = subblock->deep_axis <= GP_C ? subblock->depth : 1,
        .box = {at[GP_Y], at[GP_X], at[GP_Y] + subblock->height, at[GP_X] + subblock->width}};
}

static bool check_runs_of_planes(const gp_czi_mosaic *mosaic, gp_error *error) {
    for (int32_t i = 1; i < mosaic->count; i++) {
        const gp_czi_tile *before = &mosaic->tiles[i - 1], *tile = &mosaic->tiles[i];
        if (tile->plane == before->plane ? tile->plane_count != before->plane_count
                                         : tile->plane < before->plane + before->plane_count) {
            gp_czi_damaged(error, "it has only some of its planes in common with another");
            return gp_czi_blame(tile->subblock->position, error);
        }
    }
    return true;
}

bool gp_czi_scene_lay_out(gp_czi_scene *scene, const gp_stored_image *stored, const gp_log *log,
                          gp_error *error) {
    const gp_czi_index *index = stored->container->index;
    int32_t first = stored->series ? index->scene_ends[stored->series - 1] : 0;
    subblock_run run = {index->directory.subblocks + first,
                        index->scene_ends[stored->series] - first};
    measure_run(&run);
    if (!take_shape(scene, &run, error) || !number_planes(scene, &run, error))
        return false;
    gp_czi_mosaic *mosaic = &scene->mosaic;
    mosaic->tiles = GP_NEW(stored->region, gp_czi_tile, run.count);
    if (!mosaic->tiles)
        return gp_fail_memory(error);
    const gp_czi_subblock *chosen = choose_other_axes(&run, log);
    for (const gp_czi_subblock *subblock = run.at; subblock < run.at + run.count; subblock++) {
        if (compare_other_axes(subblock, chosen) != 0)
            continue;
        if (!gp_czi_subblock_check(subblock, stored->container->file, error))
            return gp_czi_blame(subblock->position, error);
        mosaic->tiles[mosaic->count++] = tile_of(scene, subblock);
    }
    if (!settle_scale(scene, log, error))
        return false;
    gp_czi_mosaic_arrange(mosaic);
    return check_runs_of_planes(mosaic, error);
}
