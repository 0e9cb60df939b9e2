#include "engine/formats/container/pieces.h"

#include "engine/formats/container/delivery.h"

#include <stdlib.h>

/* Small pieces share a task until it has this many bytes to deliver, which repays handing it to a
 * thread. However small a piece is, its system calls cost about as much as PIECE_COST bytes. */
enum { TASK_BYTES = 64 << 10, PIECE_COST = 4096 };

typedef struct gp_piece_want {
    const gp_stored_image *stored;
    uint64_t piece;
    gp_patch part;
} piece_want;

bool gp_piece_wants_add(gp_piece_wants *wants, uint64_t piece, const gp_patch *patch, int32_t y,
                        int32_t x, int32_t height, int32_t width) {
    if (height < 1 || width < 1)
        return true;
    if (wants->count == wants->capacity) {
        size_t capacity = wants->capacity ? 2 * wants->capacity : 64;
        piece_want *grown =
            capacity <= INT32_MAX ? realloc(wants->at, capacity * sizeof *grown) : NULL;
        if (!grown)
            return false;
        wants->at = grown;
        wants->capacity = capacity;
    }
    uint8_t *data = (uint8_t *)patch->data + (size_t)(y - patch->y) * patch->pitch_bytes +
                    (size_t)(x - patch->x) * gp_dtype_bytes(wants->dtype);
    gp_patch part = {patch->t, patch->z, patch->c, y, x, height, width, data, patch->pitch_bytes};
    wants->at[wants->count++] = (piece_want){wants->stored, piece, part};
    return true;
}

static bool find_in_grid(const gp_stored_image *stored, const gp_patch *patch,
                         gp_piece_wants *wants) {
    gp_shape cell = stored->piece, shape = stored->image.shape;
    const int32_t at[] = {patch->t, patch->z, patch->c};
    uint64_t layer = 0, down = (uint64_t)GP_CEIL_DIV(shape.y, cell.y);
    uint64_t across = (uint64_t)GP_CEIL_DIV(shape.x, cell.x);
    for (int axis = GP_T; axis <= GP_C; axis++)
        layer = layer * (uint64_t)((shape.size[axis] - 1) / cell.size[axis] + 1) +
                (uint64_t)(at[axis] / cell.size[axis]);
    int32_t bottom = patch->y + patch->height, right = patch->x + patch->width;
    for (int32_t y = patch->y, height; y < bottom; y += height) {
        height = GP_MIN(cell.y - y % cell.y, bottom - y);
        for (int32_t x = patch->x, width; x < right; x += width) {
            width = GP_MIN(cell.x - x % cell.x, right - x);
            uint64_t piece =
                (layer * down + (uint64_t)(y / cell.y)) * across + (uint64_t)(x / cell.x);
            if (!gp_piece_wants_add(wants, piece, patch, y, x, height, width))
                return false;
        }
    }
    return true;
}

bool gp_piece_wants_find(gp_piece_wants *wants, const gp_piece_fetcher *fetcher,
                         const gp_stored_image *stored, const gp_patch *patch) {
    wants->stored = stored;
    wants->dtype = fetcher->dtype;
    return patch->height < 1 || patch->width < 1 ||
           (fetcher->format->find ? fetcher->format->find : find_in_grid)(stored, patch, wants);
}

void gp_piece_wants_free(gp_piece_wants *wants) {
    free(wants->at);
}

/* Within a piece, the channels of one rectangle follow each other. */
static int compare_wants(const void *left, const void *right) {
    const piece_want *a = left, *b = right;
    if (a->stored != b->stored)
        return a->stored < b->stored ? -1 : 1;
    if (a->piece != b->piece)
        return a->piece < b->piece ? -1 : 1;
    const int32_t keys[][2] = {{a->part.t, b->part.t},
                               {a->part.z, b->part.z},
                               {a->part.y, b->part.y},
                               {a->part.x, b->part.x},
                               {a->part.c, b->part.c}};
    for (size_t i = 0; i < sizeof keys / sizeof *keys; i++)
        if (keys[i][0] != keys[i][1])
            return keys[i][0] < keys[i][1] ? -1 : 1;
    return 0;
}

/* A task has whole pieces, all of one file. */
typedef struct {
    gp_piece_fetcher *fetcher;
    const piece_want *wants;
    gp_patch *parts; /* those of the wants, side by side */
    size_t *task_ends;
} task_list;

static gp_delivery *take_delivery(gp_piece_fetcher *fetcher) {
    pthread_mutex_lock(&fetcher->lock);
    gp_delivery *taken = fetcher->idle;
    if (taken)
        fetcher->idle = taken->next;
    pthread_mutex_unlock(&fetcher->lock);
    return taken ? taken : calloc(1, sizeof *taken);
}

static void return_delivery(gp_piece_fetcher *fetcher, gp_delivery *to,
                            const gp_stored_image *stored) {
    pthread_mutex_lock(&fetcher->lock);
    bool warn = to->conversion.changed && !fetcher->warned;
    fetcher->warned |= warn;
    to->next = fetcher->idle;
    fetcher->idle = to;
    pthread_mutex_unlock(&fetcher->lock);
    if (warn)
        gp_warn_of_changed_values(fetcher->log, stored->container->path, fetcher->stored_dtype,
                                  stored->type.number);
}

static bool run_task(void *context, int64_t index, gp_error *error) {
    const task_list *list = context;
    gp_piece_fetcher *fetcher = list->fetcher;
    size_t at = index ? list->task_ends[index - 1] : 0, end = list->task_ends[index];
    const gp_stored_image *stored = list->wants[at].stored;
    gp_delivery *to = take_delivery(fetcher);
    if (!to)
        return gp_fail_memory(error);
    gp_delivery_begin(to, stored, fetcher->dtype);
    bool ok = true;
    while (ok && at < end) {
        size_t first = at;
        uint64_t piece = list->wants[first].piece;
        while (at < end && list->wants[at].piece == piece)
            at++;
        ok = fetcher->format->fetch(stored, piece, list->parts + first, (int)(at - first), to,
                                    error);
    }
    ok = gp_delivery_end(to, ok, error);
    return_delivery(fetcher, to, stored);
    return ok || (gp_keep_going(error) && gp_error_prefix(error, "%s: ", stored->container->path));
}

/* Returns how many tasks there are. */
static int64_t cut_tasks(const task_list *list, size_t count) {
    int64_t tasks = 0;
    uint64_t bytes = 0;
    for (size_t i = 0; i < count; i++) {
        const piece_want *want = &list->wants[i];
        const gp_stored_image *stored = want->stored;
        list->parts[i] = want->part;
        /* However little is wanted of a compressed piece, all of it is decoded. */
        uint64_t area = stored->compression
                            ? (uint64_t)stored->piece.y * (uint64_t)stored->piece.x
                            : (uint64_t)want->part.height * (uint64_t)want->part.width;
        bytes += GP_MAX(area * (uint64_t)stored->type.bytes, (uint64_t)PIECE_COST);
        if (i + 1 == count || want[1].stored != stored ||
            (want[1].piece != want->piece && bytes >= TASK_BYTES)) {
            list->task_ends[tasks++] = i + 1;
            bytes = 0;
        }
    }
    return tasks;
}

static void widen_box_read(gp_piece_fetcher *fetcher, const gp_piece_wants *wants) {
    pthread_mutex_lock(&fetcher->lock);
    gp_image_box *box = &fetcher->box_read;
    for (size_t i = 0; i < wants->count; i++) {
        const gp_patch *p = &wants->at[i].part;
        gp_shape start = {{p->t, p->z, p->c, p->y, p->x}};
        gp_shape stop = {{p->t + 1, p->z + 1, p->c + 1, p->y + p->height, p->x + p->width}};
        if (gp_image_box_is_empty(box))
            box->start = start;
        for (int axis = 0; axis < GP_AXES; axis++) {
            box->start.size[axis] = GP_MIN(box->start.size[axis], start.size[axis]);
            box->stop.size[axis] = GP_MAX(box->stop.size[axis], stop.size[axis]);
        }
    }
    pthread_mutex_unlock(&fetcher->lock);
}

bool gp_piece_fetcher_run(gp_piece_fetcher *fetcher, gp_piece_wants *wants, gp_pool *pool,
                          gp_error *error) {
    size_t count = wants->count;
    if (count == 0)
        return true;
    if (fetcher->format->digest)
        widen_box_read(fetcher, wants);
    qsort(wants->at, count, sizeof *wants->at, compare_wants);
    task_list list = {fetcher, wants->at, malloc(count * sizeof *list.parts),
                      malloc(count * sizeof *list.task_ends)};
    bool ok = list.parts && list.task_ends
                  ? gp_pool_for(pool, cut_tasks(&list, count), run_task, &list, error)
                  : gp_fail_memory(error);
    free(list.parts);
    free(list.task_ends);
    return ok;
}

void gp_piece_fetcher_free(gp_piece_fetcher *fetcher) {
    for (gp_delivery *to = fetcher->idle, *next; to; to = next) {
        next = to->next;
        gp_delivery_destroy(to);
    }
    pthread_mutex_destroy(&fetcher->lock);
}
