#include "engine/formats/pyramid/pyramid.h"

#include "engine/formats/pyramid/pending.h"
#include "engine/formats/pyramid/shrink.h"

#include <stdlib.h>

/* A cell is what is shrunk at a time: a chunk, or two along a side where means would otherwise
 * straddle them. */
typedef struct {
    gp_shape shape;
    gp_plane_size chunk, cell;
    gp_ratio ratios[GP_AXES]; /* to the level before */
    uint64_t first_key;       /* of its cells, among those of all levels */
} level_grid;

struct gp_pyramid {
    gp_pyramid_job job;
    gp_pending *cells; /* of the smaller levels */
    _Atomic int64_t samples_taken;
    level_grid grids[];
};

/* The same rectangle in each of the channels that go together. */
typedef struct {
    gp_patch planes[GP_MOST_CHANNELS_TOGETHER];
} bundle;

gp_levels gp_levels_of(const gp_image *image, const gp_write_options *options) {
    int32_t side = options->chunk ? options->chunk : GP_DEFAULT_CHUNK;
    gp_levels levels = {{image->shape}, 1, {side, side}, image->kind == GP_KIND_IMAGE};
    for (gp_shape shape = image->shape; options->pyramid && GP_MAX(shape.y, shape.x) > side;) {
        shape.y -= shape.y / 2;
        shape.x -= shape.x / 2;
        levels.shapes[levels.count++] = shape;
    }
    return levels;
}

gp_plane_size gp_level_chunk(const gp_levels *levels, int level) {
    return (gp_plane_size){GP_MIN(levels->chunk.height, levels->shapes[level].y),
                           GP_MIN(levels->chunk.width, levels->shapes[level].x)};
}

static int64_t cells_across(const level_grid *grid) {
    return GP_CEIL_DIV((int64_t)grid->shape.x, grid->cell.width);
}

static int64_t cells_in_plane(const level_grid *grid) {
    return GP_CEIL_DIV((int64_t)grid->shape.y, grid->cell.height) * cells_across(grid);
}

static size_t cell_plane_bytes(const gp_pyramid *pyramid, const level_grid *grid) {
    return (size_t)grid->cell.height * (size_t)grid->cell.width *
           gp_dtype_bytes(pyramid->job.dtype);
}

static level_grid grid_of(const gp_levels *levels, int level, const level_grid *before) {
    level_grid grid = {levels->shapes[level], gp_level_chunk(levels, level)};
    grid.cell = grid.chunk;
    if (levels->takes_means && level + 1 < levels->count) {
        grid.cell.height = GP_MIN(grid.chunk.height << grid.chunk.height % 2, grid.shape.y);
        grid.cell.width = GP_MIN(grid.chunk.width << grid.chunk.width % 2, grid.shape.x);
    }
    for (int axis = 0; before && axis < GP_AXES; axis++)
        grid.ratios[axis] = gp_ratio_of(before->shape.size[axis], grid.shape.size[axis]);
    if (before)
        grid.first_key =
            before->first_key + (uint64_t)(gp_shape_planes(before->shape) * cells_in_plane(before));
    return grid;
}

gp_pyramid *gp_pyramid_create(const gp_pyramid_job *job) {
    int count = job->levels->count;
    gp_pyramid *pyramid = calloc(1, sizeof *pyramid + (size_t)count * sizeof(level_grid));
    if (!pyramid)
        return NULL;
    pyramid->job = *job;
    for (int level = 0; level < count; level++)
        pyramid->grids[level] =
            grid_of(job->levels, level, level ? &pyramid->grids[level - 1] : NULL);
    if (count == 1)
        return pyramid;
    size_t bytes = job->channels_together * cell_plane_bytes(pyramid, &pyramid->grids[1]);
    if ((pyramid->cells = gp_pending_create(bytes, 0)))
        return pyramid;
    free(pyramid);
    return NULL;
}

void gp_pyramid_destroy(gp_pyramid *pyramid) {
    if (pyramid)
        gp_pending_destroy(pyramid->cells);
    free(pyramid);
}

gp_shape gp_pyramid_unit(const gp_pyramid *pyramid) {
    gp_plane_size cell = pyramid->grids[0].cell;
    return (gp_shape){.size = {1, 1, pyramid->job.channels_together, cell.height, cell.width}};
}

/* As much of the rectangle as the patches have. It starts within them. */
static bundle cut(const gp_pyramid *pyramid, const gp_patch *planes, int64_t y, int64_t x,
                  gp_plane_size size) {
    bundle part = {0};
    for (int c = 0; c < pyramid->job.channels_together; c++) {
        gp_patch *to = &part.planes[c];
        *to = planes[c];
        to->data = (char *)to->data + (size_t)(y - to->y) * to->pitch_bytes +
                   (size_t)(x - to->x) * gp_dtype_bytes(pyramid->job.dtype);
        to->height = (int32_t)GP_MIN(size.height, to->y + to->height - y);
        to->width = (int32_t)GP_MIN(size.width, to->x + to->width - x);
        to->y = (int32_t)y;
        to->x = (int32_t)x;
    }
    return part;
}

static bool take_cell(gp_pyramid *pyramid, int level, const gp_patch *planes, gp_error *error);

/* Finds the memory of the cell that starts at `place`, and begins it if that is still to do. */
static bool find_cell(gp_pyramid *pyramid, const level_grid *grid, gp_patch place, bundle *cell) {
    place.height = GP_MIN(grid->cell.height, grid->shape.y - place.y);
    place.width = GP_MIN(grid->cell.width, grid->shape.x - place.x);
    place.pitch_bytes = (size_t)grid->cell.width * gp_dtype_bytes(pyramid->job.dtype);
    int64_t plane = ((int64_t)place.t * grid->shape.z + place.z) * grid->shape.c + place.c;
    int64_t index = plane * cells_in_plane(grid) +
                    place.y / grid->cell.height * cells_across(grid) + place.x / grid->cell.width;
    char *data = gp_pending_item(pyramid->cells, grid->first_key + (uint64_t)index,
                                 (int64_t)place.height * place.width);
    for (int c = 0; data && c < pyramid->job.channels_together; c++, place.c++) {
        place.data = data + c * cell_plane_bytes(pyramid, grid);
        cell->planes[c] = place;
    }
    return data;
}

/* Fills `piece`, which lies in one cell of the level, from a cell of the level before. */
static bool add_piece(gp_pyramid *pyramid, int level, gp_patch piece, const gp_patch *from,
                      gp_error *error) {
    const level_grid *grid = &pyramid->grids[level];
    gp_patch corner = piece;
    corner.y -= piece.y % grid->cell.height;
    corner.x -= piece.x % grid->cell.width;
    bundle cell = {0};
    if (!find_cell(pyramid, grid, corner, &cell))
        return gp_fail_memory(error);
    bundle to =
        cut(pyramid, cell.planes, piece.y, piece.x, (gp_plane_size){piece.height, piece.width});
    for (int c = 0; c < pyramid->job.channels_together; c++)
        if (pyramid->job.levels->takes_means)
            gp_shrink_by_means(&to.planes[c], &from[c], pyramid->job.dtype);
        else
            gp_shrink_by_picking(&to.planes[c], &from[c], grid->ratios[GP_Y], grid->ratios[GP_X],
                                 pyramid->job.dtype);
    if (!gp_pending_add(cell.planes[0].data, (int64_t)piece.height * piece.width))
        return true;
    bool ok = take_cell(pyramid, level, cell.planes, error);
    gp_pending_drop(pyramid->cells, cell.planes[0].data);
    return ok;
}

/* The first position of the level that comes from `position` of the one before, or from later. */
static int32_t first_from(const level_grid *grid, gp_axis axis, int32_t position) {
    return (int32_t)GP_MIN(gp_ratio_first(grid->ratios[axis], position), grid->shape.size[axis]);
}

/* Hands the level what it takes from one cell of the level before. */
static bool pass_on(gp_pyramid *pyramid, int level, const gp_patch *from, gp_error *error) {
    const level_grid *grid = &pyramid->grids[level];
    gp_patch piece = {.t = from->t, .z = first_from(grid, GP_Z, from->z), .c = from->c};
    if (piece.z == first_from(grid, GP_Z, from->z + 1))
        return true; /* the level has no such slice */
    int32_t left = first_from(grid, GP_X, from->x);
    int32_t right = first_from(grid, GP_X, from->x + from->width);
    int32_t bottom = first_from(grid, GP_Y, from->y + from->height);
    for (piece.y = first_from(grid, GP_Y, from->y); piece.y < bottom; piece.y += piece.height) {
        piece.height = GP_MIN(bottom - piece.y, grid->cell.height - piece.y % grid->cell.height);
        for (piece.x = left; piece.x < right; piece.x += piece.width) {
            piece.width = GP_MIN(right - piece.x, grid->cell.width - piece.x % grid->cell.width);
            if (!add_piece(pyramid, level, piece, from, error))
                return false;
        }
    }
    return true;
}

static bool take_cell(gp_pyramid *pyramid, int level, const gp_patch *planes, gp_error *error) {
    const gp_pyramid_job *job = &pyramid->job;
    gp_plane_size chunk = pyramid->grids[level].chunk;
    for (int64_t y = planes->y; y < planes->y + planes->height; y += chunk.height)
        for (int64_t x = planes->x; x < planes->x + planes->width; x += chunk.width) {
            bundle part = cut(pyramid, planes, y, x, chunk);
            if (!job->put(job->context, level, part.planes, error))
                return false;
        }
    return level + 1 == job->levels->count || pass_on(pyramid, level + 1, planes, error);
}

/* One call of gp_pyramid_write: a task for each cell. */
typedef struct {
    gp_pyramid *pyramid;
    gp_patch *patches;    /* the channels that go together are neighbours */
    int64_t *first_tasks; /* for each bundle of them, and one more */
    int bundles;
} delivery;

static gp_plane_size cells_of(const gp_pyramid *pyramid, const gp_patch *patch) {
    gp_plane_size cell = pyramid->grids[0].cell;
    return (gp_plane_size){(patch->height - 1) / cell.height + 1,
                           (patch->width - 1) / cell.width + 1};
}

/* Finds a cell by its number in Z order, which finishes each quarter before it begins the next. */
static void find_in_z_order(gp_plane_size cells, int64_t number, int64_t *row, int64_t *column) {
    int64_t side = 1;
    while (2 * side < GP_MAX(cells.height, cells.width))
        side *= 2;
    for (*row = *column = 0; side; side /= 2) {
        int64_t width = GP_MIN(2 * side, cells.width - *column);
        int64_t in_upper_half = GP_MIN(side, cells.height - *row) * width;
        if (number >= in_upper_half) {
            number -= in_upper_half;
            *row += side;
        }
        int64_t in_left_quarter = GP_MIN(side, cells.height - *row) * GP_MIN(side, width);
        if (number >= in_left_quarter) {
            number -= in_left_quarter;
            *column += side;
        }
    }
}

static bool run_task(void *context, int64_t task, gp_error *error) {
    const delivery *d = context;
    int low = 0;
    for (int high = d->bundles; high - low > 1;) {
        int middle = low + (high - low) / 2;
        *(d->first_tasks[middle] <= task ? &low : &high) = middle;
    }
    const gp_patch *planes = d->patches + (ptrdiff_t)low * d->pyramid->job.channels_together;
    gp_plane_size size = d->pyramid->grids[0].cell;
    int64_t row, column;
    find_in_z_order(cells_of(d->pyramid, planes), task - d->first_tasks[low], &row, &column);
    bundle cell = cut(d->pyramid, planes, planes->y + row * size.height,
                      planes->x + column * size.width, size);
    return take_cell(d->pyramid, 0, cell.planes, error);
}

static int by_place_then_channel(const void *left, const void *right) {
    const gp_patch *a = left, *b = right;
    const int32_t steps[] = {a->t - b->t, a->z - b->z, a->y - b->y, a->x - b->x, a->c - b->c};
    for (size_t i = 0; i < sizeof steps / sizeof *steps; i++)
        if (steps[i])
            return steps[i];
    return 0;
}

static bool spans_cells(int32_t start, int32_t length, int32_t cell, int32_t size) {
    return length > 0 && start % cell == 0 && (length % cell == 0 || start + length == size);
}

static bool differ_only_in_channel(const gp_patch *a, const gp_patch *b) {
    return a->t == b->t && a->z == b->z && a->y == b->y && a->x == b->x && a->height == b->height &&
           a->width == b->width;
}

static bool is_whole_cells(const gp_pyramid *pyramid, const gp_patch *planes) {
    const level_grid *grid = &pyramid->grids[0];
    int together = pyramid->job.channels_together;
    for (const gp_patch *p = planes; p < planes + together; p++)
        if (!gp_patch_is_inside(p, grid->shape) || p->c % together != p - planes ||
            !differ_only_in_channel(p, planes))
            return false;
    return spans_cells(planes->y, planes->height, grid->cell.height, grid->shape.y) &&
           spans_cells(planes->x, planes->width, grid->cell.width, grid->shape.x);
}

static bool refuse_patches(gp_error *error) {
    return gp_fail(error, GP_FAILED,
                   "an image did not come to its file in whole chunks, each once; this is a fault "
                   "in gpipe");
}

static bool deliver(delivery *d, int count, gp_pool *pool, gp_error *error) {
    int together = d->pyramid->job.channels_together;
    if (count % together)
        return refuse_patches(error);
    if (together > 1)
        qsort(d->patches, (size_t)count, sizeof *d->patches, by_place_then_channel);
    int64_t samples = 0;
    for (const gp_patch *planes = d->patches; planes < d->patches + count; planes += together) {
        if (!is_whole_cells(d->pyramid, planes))
            return refuse_patches(error);
        gp_plane_size cells = cells_of(d->pyramid, planes);
        d->first_tasks[d->bundles + 1] =
            d->first_tasks[d->bundles] + (int64_t)cells.height * cells.width;
        d->bundles++;
        samples += (int64_t)together * planes->height * planes->width;
    }
    if (!gp_pool_for(pool, d->first_tasks[d->bundles], run_task, d, error))
        return false;
    d->pyramid->samples_taken += samples;
    return true;
}

bool gp_pyramid_write(gp_pyramid *pyramid, const gp_patch *patches, int count, gp_pool *pool,
                      gp_error *error) {
    if (count <= 0)
        return true;
    gp_region region = {0};
    delivery d = {pyramid, gp_region_copy(&region, patches, (size_t)count * sizeof *patches),
                  GP_NEW(&region, int64_t, count + 1)};
    bool ok = d.patches && d.first_tasks ? deliver(&d, count, pool, error) : gp_fail_memory(error);
    gp_region_free(&region);
    return ok;
}

bool gp_pyramid_finish(const gp_pyramid *pyramid, gp_error *error) {
    gp_shape shape = pyramid->grids[0].shape;
    return pyramid->samples_taken == gp_shape_planes(shape) * shape.y * shape.x ||
           refuse_patches(error);
}
