/* Joins the parts of the blocks across their seams. A component's root is the node with its first
 * pixel. Labels are given out one *layer* of blocks at a time: those that share their slices or, in
 * a plane, their rows. */
#include "nodes/tiled/components.h"

#include <stdlib.h>
#include <string.h>

enum { BLOCK_PIXELS = 1 << 18, MOST_BLOCK_SLICES = 32 };
#define NO_NODES UINT32_MAX

typedef struct {
    gp_parting parting;
    gp_stitching *stitching;
    const gp_bricks *bricks;
    int64_t block_count, layer_blocks;

    pthread_mutex_t lock; /* over the nodes, while they are added and joined */
    gp_text nodes;
    uint32_t *first_nodes; /* by block; NO_NODES for one that has none */

    int64_t layer;
    /* For each row of the layer's blocks, in raster order: how many roots start in it, and then how
     * many come before. */
    uint32_t *starts;
    uint64_t labels; /* given out so far */
} joiner;

static gp_part_node *node_at(const joiner *j, uint32_t node) {
    return (gp_part_node *)j->nodes.data + node;
}

static gp_box box_of(const joiner *j, int64_t block) {
    gp_box box = gp_brick_box(j->bricks, block % gp_bricks_in_plane(j->bricks));
    box.start.z = (int32_t)(block / gp_bricks_in_plane(j->bricks)) * j->parting.depth;
    box.end.z = GP_MIN(box.start.z + j->parting.depth, j->parting.size.z);
    return box;
}

static int64_t block_at(const joiner *j, int32_t z, int32_t y, int32_t x) {
    return z / j->parting.depth * gp_bricks_in_plane(j->bricks) +
           gp_brick_at(j->bricks, (gp_item){0}, y, x);
}

static bool find_parts(void *context, int64_t block, gp_error *error) {
    joiner *j = context;
    gp_text nodes = {0};
    bool ok = gp_find_parts(&j->parting, box_of(j, block), &nodes, error);
    pthread_mutex_lock(&j->lock);
    uint32_t first = (uint32_t)(j->nodes.length / sizeof(gp_part_node));
    j->first_nodes[block] = nodes.length ? first : NO_NODES;
    uint64_t bytes = j->nodes.length + nodes.length;
    ok = ok && gp_stitch_has_room(j->stitching, bytes, "the objects that cross tiles", error) &&
         (bytes / sizeof(gp_part_node) < UINT32_MAX || gp_fail_memory(error));
    if (ok)
        gp_text_add(&j->nodes, nodes.data, nodes.length);
    ok = ok && (!j->nodes.failed || gp_fail_memory(error));
    for (uint32_t node = first; ok && node < bytes / sizeof(gp_part_node); node++)
        node_at(j, node)->parent = node;
    pthread_mutex_unlock(&j->lock);
    gp_text_free(&nodes);
    return ok;
}

/* --- Seams */

static uint32_t root_of(const joiner *j, uint32_t node) {
    while (node_at(j, node)->parent != node)
        node = node_at(j, node)->parent = node_at(j, node_at(j, node)->parent)->parent;
    return node;
}

static void unite(const joiner *j, uint32_t a, uint32_t b) {
    gp_part_node *first = node_at(j, root_of(j, a)), *second = node_at(j, root_of(j, b));
    gp_part_node *root = first->first < second->first ? first : second;
    root->value = first->value | second->value;
    first->parent = second->parent = root->parent;
}

/* A box one pixel thick, with 1 + the node at each pixel, or 0. */
typedef struct {
    gp_box box;
    uint32_t *nodes;
} face;

static uint32_t *face_at(const face *f, gp_zyx at) {
    int64_t row =
        (int64_t)(at.z - f->box.start.z) * gp_box_side(f->box, GP_ALONG_Y) + at.y - f->box.start.y;
    return f->nodes + row * gp_box_side(f->box, GP_ALONG_X) + at.x - f->box.start.x;
}

#define EACH_PIXEL(at, box)                                                                        \
    for (gp_zyx(at) = (box).start; (at).z < (box).end.z; (at).z++)                                 \
        for ((at).y = (box).start.y; (at).y < (box).end.y; (at).y++)                               \
            for ((at).x = (box).start.x; (at).x < (box).end.x; (at).x++)

static bool read_face(const joiner *j, face *f, gp_error *error) {
    size_t count = (size_t)gp_box_side(f->box, GP_ALONG_Z) *
                   (size_t)gp_box_side(f->box, GP_ALONG_Y) *
                   (size_t)gp_box_side(f->box, GP_ALONG_X);
    if (!(f->nodes = calloc(count, sizeof *f->nodes)))
        return gp_fail_memory(error);
    for (gp_zyx at = f->box.start; at.z < f->box.end.z; at.z++) {
        gp_patch patch =
            gp_patch_at(gp_slice_of(&j->parting, at.z), f->box, face_at(f, at), sizeof *f->nodes);
        if (!gp_run_spool_read(j->parting.spool, &patch, GP_U32, error))
            return false;
    }
    uint32_t *node = f->nodes;
    EACH_PIXEL(at, f->box) {
        if (*node)
            *node += 1 + j->first_nodes[block_at(j, at.z, at.y, at.x)] - GP_ON_RIM;
        node++;
    }
    return true;
}

static void list_pairs(const face *own, const face *before, int axis, gp_zyx reach, gp_zyx size,
                       gp_text *pairs) {
    uint32_t pair[2] = {0};
    EACH_PIXEL(at, own->box) {
        uint32_t node = *face_at(own, at);
        if (!node)
            continue;
        gp_box near = gp_box_widened((gp_box){at, {{at.z + 1, at.y + 1, at.x + 1}}}, reach, size);
        near.end.along[axis] = at.along[axis];
        near.start.along[axis] = at.along[axis] - 1;
        EACH_PIXEL(neighbour, near) {
            uint32_t other = *face_at(before, neighbour);
            if (other && (node != pair[0] || other != pair[1])) {
                pair[0] = node;
                pair[1] = other;
                gp_text_add(pairs, pair, sizeof pair);
            }
        }
    }
}

/* The seam before a block along one axis. */
static bool list_seam(const joiner *j, gp_box box, int axis, gp_text *pairs, gp_error *error) {
    int diagonal = j->parting.diagonal;
    gp_zyx reach = {{diagonal, diagonal, diagonal}};
    face own = {box}, before = {gp_box_widened(box, reach, j->parting.size)};
    own.box.end.along[axis] = box.start.along[axis] + 1;
    before.box.start.along[axis] = box.start.along[axis] - 1;
    before.box.end.along[axis] = box.start.along[axis];
    bool ok = read_face(j, &own, error) && read_face(j, &before, error);
    if (ok)
        list_pairs(&own, &before, axis, reach, j->parting.size, pairs);
    free(own.nodes);
    free(before.nodes);
    return ok && (!pairs->failed || gp_fail_memory(error));
}

static bool join_block(void *context, int64_t block, gp_error *error) {
    joiner *j = context;
    if (j->first_nodes[block] == NO_NODES)
        return true;
    gp_box box = box_of(j, block);
    gp_text pairs = {0};
    bool ok = true;
    for (int axis = 0; ok && axis < GP_SPACE_AXES; axis++)
        ok = !box.start.along[axis] || list_seam(j, box, axis, &pairs, error);
    const uint32_t *nodes = (uint32_t *)pairs.data;
    pthread_mutex_lock(&j->lock);
    for (size_t i = 0; i < pairs.length / sizeof *nodes; i += 2)
        unite(j, nodes[i] - 1, nodes[i + 1] - 1);
    pthread_mutex_unlock(&j->lock);
    gp_text_free(&pairs);
    return ok;
}

/* --- Labels */

typedef enum { COUNT_ROOTS, LABEL_RUNS } labelling;

/* A walk through a block's runs, in raster order. */
typedef struct {
    const joiner *joiner;
    labelling task;
    int64_t block;
    gp_box box;
    uint32_t nodes_met;
    gp_text labels; /* of the other parts met */
    gp_text runs;
} walk;

static uint32_t *start_of(const walk *w, int32_t z, const gp_run *run) {
    const joiner *j = w->joiner;
    int64_t row = j->parting.per_volume
                      ? (int64_t)(z - w->box.start.z) * j->parting.size.y + w->box.start.y + run->y
                      : run->y;
    return &j->starts[row * j->bricks->across + w->block % j->bricks->across];
}

/* Counting moves the row's start on past each root. */
static uint32_t label_of(walk *w, int32_t z, const gp_run *run) {
    const joiner *j = w->joiner;
    uint32_t number = run->value & ~GP_ON_RIM;
    if (!(run->value & GP_ON_RIM)) {
        if (number > w->labels.length / sizeof number) {
            uint32_t label = ++*start_of(w, z, run);
            gp_text_add(&w->labels, &label, sizeof label);
        }
        return w->labels.failed ? 0 : ((uint32_t *)w->labels.data)[number - 1];
    }
    uint32_t index = j->first_nodes[w->block] + number;
    gp_part_node *node = node_at(j, index);
    if (number == w->nodes_met && (w->nodes_met++, node->parent == index)) {
        uint32_t rank = ++*start_of(w, z, run);
        if (w->task == COUNT_ROOTS)
            node->value = rank;
    }
    return w->task == LABEL_RUNS ? node_at(j, node->parent)->value : 0;
}

static uint32_t mask_of(const walk *w, const gp_run *run) {
    const joiner *j = w->joiner;
    uint32_t node = j->first_nodes[w->block] + (run->value & ~GP_ON_RIM);
    return !(run->value & GP_ON_RIM) || node_at(j, node_at(j, node)->parent)->value ? UINT8_MAX : 0;
}

static bool walk_slice(walk *w, int32_t z, gp_error *error) {
    const gp_parting *parting = &w->joiner->parting;
    int64_t brick = gp_brick_of_slice(parting, w->box, z);
    if (!gp_brick_list_get(&parting->spool->runs, brick, &w->runs, error))
        return false;
    gp_run *runs = gp_runs_in(&w->runs);
    size_t kept = 0;
    for (size_t i = 0; i < gp_run_count(&w->runs); i++) {
        uint32_t value = parting->marking ? mask_of(w, &runs[i]) : label_of(w, z, &runs[i]);
        runs[kept] = runs[i];
        runs[kept].value = parting->marking == GP_MARK_BORDER ? 0 : value;
        kept += value != 0;
    }
    w->runs.length = kept * sizeof *runs;
    w->runs.failed |= w->labels.failed;
    return w->task == LABEL_RUNS ? gp_brick_list_put(&parting->spool->runs, brick, &w->runs, error)
                                 : !w->labels.failed || gp_fail_memory(error);
}

static bool walk_block(const joiner *j, int64_t index, labelling task, gp_error *error) {
    walk w = {j, task, j->layer * j->layer_blocks + index};
    w.box = box_of(j, w.block);
    bool ok = true;
    for (int32_t z = w.box.start.z; ok && z < w.box.end.z; z++)
        ok = walk_slice(&w, z, error);
    gp_text_free(&w.labels);
    gp_text_free(&w.runs);
    return ok;
}

static bool count_roots(void *context, int64_t index, gp_error *error) {
    return walk_block(context, index, COUNT_ROOTS, error);
}

static bool finish_block(void *context, int64_t index, gp_error *error) {
    return walk_block(context, index, LABEL_RUNS, error);
}

static int64_t layer_rows(const joiner *j) {
    return j->parting.per_volume ? (int64_t)j->parting.depth * j->parting.size.y
                                 : j->bricks->height;
}

/* The roots of a block follow one another among the nodes, and have their rank in their row. */
static void label_roots(const joiner *j, int64_t block) {
    gp_zyx size = j->parting.size;
    uint32_t count = (uint32_t)(j->nodes.length / sizeof(gp_part_node));
    for (uint32_t index = j->first_nodes[block]; index < count; index++) {
        gp_part_node *node = node_at(j, index);
        int64_t row = (int64_t)(node->first / (uint64_t)size.x);
        if (block_at(j, (int32_t)(row / size.y), (int32_t)(row % size.y),
                     (int32_t)(node->first % (uint64_t)size.x)) != block)
            break;
        if (node->parent == index)
            node->value +=
                j->starts[row % layer_rows(j) * j->bricks->across + block % j->bricks->across];
    }
}

static bool label_layer(joiner *j) {
    gp_stitching *stitching = j->stitching;
    size_t count = (size_t)layer_rows(j) * (size_t)j->bricks->across;
    memset(j->starts, 0, count * sizeof *j->starts);
    if (!gp_pool_for(stitching->pool, j->layer_blocks, count_roots, j, stitching->error))
        return false;
    for (size_t i = 0; i < count; i++) {
        uint32_t roots = j->starts[i];
        j->starts[i] = (uint32_t)j->labels;
        j->labels += roots;
    }
    if (j->labels > UINT32_MAX)
        return gp_stitch_fail(stitching, stitching->error,
                              "there are more objects than uint32 can number; take out specks "
                              "first, with `open` or `median`");
    for (int64_t i = 0; i < j->layer_blocks; i++)
        label_roots(j, j->layer * j->layer_blocks + i);
    return gp_pool_for(stitching->pool, j->layer_blocks, finish_block, j, stitching->error);
}

static bool join_item(joiner *j) {
    gp_pool *pool = j->stitching->pool;
    gp_error *error = j->stitching->error;
    j->nodes.length = j->labels = 0;
    if (!gp_pool_for(pool, j->block_count, find_parts, j, error) ||
        !gp_pool_for(pool, j->block_count, join_block, j, error))
        return false;
    for (uint32_t node = 0; node < j->nodes.length / sizeof(gp_part_node); node++) {
        uint32_t root = root_of(j, node);
        node_at(j, node)->parent = root;
    }
    j->layer = 0;
    if (j->parting.marking)
        return gp_pool_for(pool, j->block_count, finish_block, j, error);
    bool ok = true;
    for (; ok && j->layer < j->block_count / j->layer_blocks; j->layer++)
        ok = label_layer(j);
    return ok;
}

bool gp_join_parts(gp_stitching *stitching, gp_parting parting) {
    const gp_step_spec *step = stitching->step;
    gp_shape shape = step->out.shape;
    parting.per_volume = step->per_volume;
    parting.size = (gp_zyx){{step->per_volume ? shape.z : 1, shape.y, shape.x}};
    joiner j = {parting, stitching, .lock = PTHREAD_MUTEX_INITIALIZER};
    const gp_bricks *bricks = j.bricks = &j.parting.spool->runs.bricks;
    int32_t most = GP_MIN(BLOCK_PIXELS / bricks->height / bricks->width, bricks->height / 2);
    j.parting.depth = GP_MIN(GP_MIN(GP_MAX(most, 2), MOST_BLOCK_SLICES), j.parting.size.z);
    j.block_count = gp_bricks_in_plane(bricks) * GP_CEIL_DIV(j.parting.size.z, j.parting.depth);
    j.layer_blocks = step->per_volume ? gp_bricks_in_plane(bricks) : bricks->across;
    size_t starts = parting.marking ? 1 : (size_t)layer_rows(&j) * (size_t)bricks->across;
    bool ok = gp_stitch_has_room(stitching, (starts + (size_t)j.block_count) * sizeof(uint32_t),
                                 "the rows of its tiles", stitching->error) &&
              (((j.first_nodes = calloc((size_t)j.block_count, sizeof *j.first_nodes)) &&
                (j.starts = calloc(starts, sizeof *j.starts))) ||
               gp_fail_memory(stitching->error));
    for (int64_t item = 0; ok && item < gp_brick_items(bricks, step->per_volume); item++) {
        j.parting.at = gp_brick_item_of(bricks, step->per_volume, item).at;
        ok = join_item(&j);
    }
    gp_text_free(&j.nodes);
    free(j.first_nodes);
    free(j.starts);
    return ok;
}
