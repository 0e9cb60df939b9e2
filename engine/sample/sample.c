#include "engine/sample/sample.h"

#include "engine/formats/format.h"
#include "engine/sample/scene.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

/* A group of planes is drawn on all idle threads while other groups are being written. */
enum { GROUP_BYTES = 4 << 20, MOST_GROUP_PLANES = 1024, MOST_GROUPS = 4, MOST_BYTES = 256 << 20 };

typedef struct {
    const gp_image *image;
    gp_scene *scene;
    gp_sink *sink;
    gp_pool *pool;
    int bands, group_slices;
    _Atomic int64_t next_slice;
} job;

typedef struct {
    const job *job;
    gp_patch planes[MOST_GROUP_PLANES];
} group;

static bool draw_band(void *context, int64_t index, gp_error *error) {
    const group *work = context;
    int bands = work->job->bands;
    return gp_scene_draw(work->job->scene, &work->planes[index / bands], (int)(index % bands)) ||
           gp_fail_memory(error);
}

static bool write_group(const job *stack, int first, char *memory, gp_error *error) {
    gp_shape shape = stack->image->shape;
    int slices = GP_MIN(stack->group_slices, shape.z - first), count = slices * shape.c;
    group work = {.job = stack};
    for (int i = 0; i < count; i++)
        work.planes[i] = gp_patch_of_plane(stack->image, 0, first + i % slices, i / slices,
                                           memory + i * gp_image_plane_bytes(stack->image));
    return gp_pool_for(stack->pool, (int64_t)count * stack->bands, draw_band, &work, error) &&
           stack->sink->write(stack->sink, work.planes, count, stack->pool, error);
}

static size_t slice_bytes(const gp_image *image) {
    return image->shape.c * gp_image_plane_bytes(image);
}

static bool write_groups(void *context, int64_t index, gp_error *error) {
    (void)index;
    job *stack = context;
    int slices = stack->image->shape.z;
    char *memory = malloc(stack->group_slices * slice_bytes(stack->image));
    bool ok = memory || gp_fail_memory(error);
    while (ok) {
        int64_t first = atomic_fetch_add(&stack->next_slice, stack->group_slices);
        if (first >= slices)
            break;
        ok = write_group(stack, (int)first, memory, error);
    }
    if (!ok)
        stack->next_slice = slices;
    free(memory);
    return ok;
}

static bool write_planes(const gp_image *image, gp_scene_look look, gp_sink *sink, gp_pool *pool,
                         gp_error *error) {
    job stack = {.image = image, .sink = sink, .pool = pool};
    size_t slices = GP_MAX(GROUP_BYTES / slice_bytes(image), 1);
    stack.group_slices = (int)GP_MIN(slices, (size_t)MOST_GROUP_PLANES / image->shape.c);
    stack.bands = GP_CEIL_DIV(image->shape.y, GP_SCENE_BAND_ROWS);
    stack.scene = gp_scene_create(image->shape.x, look);
    if (!stack.scene)
        return gp_fail_memory(error);
    size_t groups = GP_MIN(GP_MAX(MOST_BYTES / slice_bytes(image), 1), MOST_GROUPS);
    bool ok = gp_pool_spawn(pool, (int64_t)groups, write_groups, &stack, error);
    gp_scene_destroy(stack.scene);
    return ok;
}

static bool write_file(const char *path, const gp_image *image, gp_scene_look look, gp_pool *pool,
                       const gp_log *log, gp_error *error) {
    const gp_write_options options = {.provenance = "gpipe " GP_VERSION
                                                    "\nSynthetic nuclei, made by gpipe sample.\n",
                                      .may_map = true};
    gp_sink *sink = gp_file_sink_open(path, image, &options, log, error);
    bool ok =
        sink && write_planes(image, look, sink, pool, error) && gp_sinks_commit(&sink, 1, error);
    gp_sink_close(sink);
    return ok;
}

static bool write_plate(const char *path, const gp_image *image, gp_pool *pool, const gp_log *log,
                        gp_error *error) {
    enum { ROWS = 8, COLUMNS = 12 };
    const char *mark = strstr(path, GP_SAMPLE_WELL);
    gp_region region = {0};
    bool ok = true;
    for (int i = 0; ok && i < ROWS * COLUMNS; i++) {
        gp_phrase well = {""};
        gp_phrase_add(&well, "%c%02d", 'A' + i / COLUMNS, 1 + i % COLUMNS);
        gp_scene_look look = {.variant = (uint32_t)i + 1,
                              .loss = strcmp(well.text, "C04") ? 0.06F * (float)(i % COLUMNS) : 1,
                              .is_blurred = strcmp(well.text, "F03") == 0,
                              .is_saturated = strcmp(well.text, "E09") == 0};
        const char *own = gp_region_printf(&region, "%.*s%s%s", (int)(mark - path), path, well.text,
                                           mark + strlen(GP_SAMPLE_WELL));
        ok = own ? write_file(own, image, look, pool, log, error) : gp_fail_memory(error);
    }
    gp_region_free(&region);
    return ok;
}

bool gp_sample_write(const char *path, int pages, int size, int channels, gp_pool *pool,
                     const gp_log *log, gp_error *error) {
    static const char *const names[] = {"nuclei", "marker"};
    if (pages < 1 || size < 1 || size > GP_SAMPLE_MOST_SIZE || channels < 1 || channels > 2)
        return gp_fail(error, GP_INVALID,
                       "a sample has 1 or more pages, a size from 1 to %d, and 1 or 2 channels",
                       GP_SAMPLE_MOST_SIZE);
    const gp_image image = {.shape = {.size = {1, pages, channels, size, size}},
                            .dtype = GP_U16,
                            .calibration = {.x_um = 0.325, .y_um = 0.325, .z_um = 1},
                            .channel_names = channels > 1 ? names : NULL};
    return strstr(path, GP_SAMPLE_WELL)
               ? write_plate(path, &image, pool, log, error)
               : write_file(path, &image, (gp_scene_look){0}, pool, log, error);
}
