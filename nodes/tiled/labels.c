/* The stitches that find connected components. */
#include "kernels/segment/bits.h"
#include "kernels/segment/label.h"
#include "nodes/tiled/components.h"

/* The runs of the bits are replaced by the result's. */
static bool join_bits(gp_stitching *stitching, gp_marking marking, bool diagonal) {
    gp_run_spool *spool = gp_stitch_run_spool(stitching, &stitching->step->out);
    gp_parting parting = {.given = spool, .sought = 1, spool, marking, .diagonal = diagonal};
    if (!spool || !gp_spool_runs_of_bits(stitching, spool) || !gp_join_parts(stitching, parting))
        return false;
    spool->fill = marking == GP_MARK_BORDER ? UINT8_MAX : 0;
    stitching->result = &spool->source;
    return true;
}

bool gp_stitch_label(gp_stitching *stitching) {
    const gp_lattice *lattice = stitching->step->args;
    return join_bits(stitching, GP_MARK_NOTHING, lattice->diagonal);
}

bool gp_stitch_fill_holes(gp_stitching *stitching) {
    return join_bits(stitching, GP_MARK_BORDER, false);
}

bool gp_stitch_hysteresis(gp_stitching *stitching) {
    gp_parting parting = {gp_stitch_source(stitching, stitching->step->in[0].value),
                          .marking = GP_MARK_STRONG, .diagonal = true};
    if (!parting.ridges || !(parting.spool = gp_stitch_run_spool(stitching, &stitching->step->out)))
        return false;
    stitching->result = &parting.spool->source;
    return gp_join_parts(stitching, parting);
}

typedef struct {
    const gp_run_spool *flooded, *rest;
    int64_t first_brick; /* of the item in hand */
    _Atomic uint32_t highest;
} numbering;

static bool find_highest(void *context, int64_t index, gp_error *error) {
    numbering *n = context;
    gp_text runs = {0};
    bool ok = gp_brick_list_get(&n->flooded->runs, n->first_brick + index, &runs, error);
    uint32_t most = 0;
    for (size_t i = 0; ok && i < gp_run_count(&runs); i++)
        if (gp_runs_in(&runs)[i].value != GP_UNREACHED)
            most = GP_MAX(most, gp_runs_in(&runs)[i].value);
    for (uint32_t known = n->highest;
         known < most && !atomic_compare_exchange_weak(&n->highest, &known, most);)
        continue;
    gp_text_free(&runs);
    return ok;
}

/* The rest has a run for each that is unreached, in the same order. */
static bool number_rest(void *context, int64_t index, gp_error *error) {
    const numbering *n = context;
    int64_t brick = n->first_brick + index;
    gp_text runs = {0}, rest = {0};
    bool ok = gp_brick_list_get(&n->rest->runs, brick, &rest, error);
    if (ok && rest.length && (ok = gp_brick_list_get(&n->flooded->runs, brick, &runs, error))) {
        const gp_run *next = gp_runs_in(&rest);
        for (size_t i = 0; i < gp_run_count(&runs); i++)
            if (gp_runs_in(&runs)[i].value == GP_UNREACHED)
                gp_runs_in(&runs)[i].value = n->highest + next++->value;
        ok = gp_brick_list_put(&n->flooded->runs, brick, &runs, error);
    }
    gp_text_free(&runs);
    gp_text_free(&rest);
    return ok;
}

/* Nothing else reads the flood afterwards, so its spool becomes the result. */
bool gp_stitch_label_rest(gp_stitching *stitching) {
    const gp_step_spec *step = stitching->step;
    gp_parting parting = {.given = gp_stitch_runs(stitching, step->in[GP_REST_FLOODED].value),
                          .sought = GP_UNREACHED,
                          .diagonal = true};
    if (!parting.given || !(parting.spool = gp_stitch_run_spool(stitching, &step->out)))
        return false;
    numbering n = {parting.given, parting.spool};
    const gp_bricks *bricks = &parting.spool->runs.bricks;
    bool ok = gp_join_parts(stitching, parting);
    for (int64_t i = 0; ok && i < gp_brick_items(bricks, step->per_volume); i++) {
        gp_brick_item item = gp_brick_item_of(bricks, step->per_volume, i);
        n.first_brick = item.first_brick;
        n.highest = 0;
        ok = gp_pool_for(stitching->pool, item.brick_count, find_highest, &n, stitching->error) &&
             gp_pool_for(stitching->pool, item.brick_count, number_rest, &n, stitching->error);
    }
    stitching->result = (gp_source *)&parting.given->source;
    return ok;
}
