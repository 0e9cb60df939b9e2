/* Operations that are local, but whose halo depends on the data. */
#include "kernels/measure/moments.h"
#include "kernels/segment/distance.h"
#include "kernels/stacks/shift.h"
#include "nodes/segment.h"
#include "nodes/tiled/stitches.h"

#include <stdlib.h>

static bool find_farthest(void *context, const gp_visit *visit, gp_error *error) {
    (void)error;
    _Atomic int32_t *farthest = context; /* as bits, which sort as the distances do */
    const gp_stats *stats = gp_view_row(&visit->call->in[0], visit->item, 0);
    int32_t most = (int32_t)gp_float_bits((float)stats->max);
    for (int32_t known = *farthest;
         known < most && !atomic_compare_exchange_weak(farthest, &known, most);)
        continue;
    return true;
}

static gp_zyx halo_for(const gp_stitching *stitching, double distance) {
    const gp_image *image = &stitching->step->out;
    gp_pixels steps = gp_steps_in_x_pixels(image);
    double z = stitching->step->per_volume ? fmin(floor(distance / steps.z), image->shape.z) : 0;
    return (gp_zyx){{(int32_t)z, (int32_t)fmin(floor(distance / steps.y), image->shape.y),
                     (int32_t)fmin(floor(distance), image->shape.x)}};
}

/* Within a window a distance is right or too long, so the longest is a safe halo. It is taken once
 * it is near the halo that was tried. */
bool gp_halo_of_distance(gp_stitching *stitching, gp_zyx *halo) {
    enum { GROWTH = 3 };
    const double rounding = 1 + 1e-4;
    gp_tour tour;
    if (!gp_tour_of_extremes(stitching, stitching->value, false, &tour))
        return false;
    tour.visit = find_farthest;
    for (double tried = GP_USUAL_HALO / 2.0;; tried *= GROWTH) {
        _Atomic int32_t farthest = 0;
        *halo = halo_for(stitching, tried);
        tour.context = &farthest;
        if (!gp_stitch_tour(stitching, &tour))
            return false;
        double longest = gp_bits_float((uint32_t)farthest) * rounding;
        if (longest <= GROWTH * tried) {
            *halo = halo_for(stitching, longest);
            return true;
        }
    }
}

static int32_t reach_of(gp_offset offset, int32_t size) {
    return (int32_t)GP_MIN(llabs(offset.whole) + 1, size);
}

bool gp_halo_of_shift(gp_stitching *stitching, gp_zyx *halo) {
    gp_source *moves = gp_stitch_source(stitching, stitching->step->in[1].value);
    gp_shape shape = stitching->step->out.shape;
    *halo = (gp_zyx){0};
    for (int32_t t = 0; moves && t < moves->image.shape.t; t++) {
        gp_move move;
        gp_patch patch = gp_patch_of_plane(&moves->image, t, 0, 0, &move);
        if (!moves->read(moves, &patch, 1, NULL, stitching->error))
            return false;
        halo->y = GP_MAX(halo->y, reach_of(move.y, shape.y));
        halo->x = GP_MAX(halo->x, reach_of(move.x, shape.x));
    }
    return moves;
}
