#include "kernels/edges/gradient.h"
#include "kernels/linear/floats.h"

typedef struct {
    const float *above, *row, *below;
    float scale_y;
} neighbours;

/* Columns [from, to), which have both their neighbours. */
GP_INLINE void differentiate(gp_gradient_method method, gp_gradient_component component,
                             neighbours n, float scale_x, int from, int to, float *out) {
    const float *above = n.above, *row = n.row, *below = n.below;
    float scale_y = n.scale_y;
#pragma omp simd
    for (int x = from; x < to; x++) {
        float dx = method == GP_GRADIENT_SOBEL ? gp_sobel_x(above + x, row + x, below + x)
                                               : gp_central(row[x - 1], row[x + 1], scale_x);
        float dy = method == GP_GRADIENT_SOBEL ? gp_sobel_y(above + x, below + x)
                                               : gp_central(above[x], below[x], scale_y);
        out[x] = gp_gradient_result(component, dx, dy, true);
    }
}

/* The last vector overlaps the one before, which is quicker than finishing sample by sample. */
GP_INLINE void differentiate_inside(gp_gradient_component component, gp_gradient_method method,
                                    neighbours n, int width, float *out) {
    int inside = width - 2, whole = inside < GP_FLOATS ? inside : inside / GP_FLOATS * GP_FLOATS;
    differentiate(method, component, n, 0.5F, 1, 1 + whole, out);
    if (whole < inside)
        differentiate(method, component, n, 0.5F, width - 1 - GP_FLOATS, width - 1, out);
}

GP_INLINE void differentiate_by(gp_gradient_method method, gp_gradient_component component,
                                neighbours n, int width, float *out) {
    if (component == GP_GRADIENT_MAGNITUDE)
        differentiate_inside(GP_GRADIENT_MAGNITUDE, method, n, width, out);
    else if (component == GP_GRADIENT_X)
        differentiate_inside(GP_GRADIENT_X, method, n, width, out);
    else if (component == GP_GRADIENT_Y)
        differentiate_inside(GP_GRADIENT_Y, method, n, width, out);
    else
        differentiate_inside(GP_GRADIENT_ANGLE, method, n, width, out);
}

static float differentiate_end(gp_gradient_args args, neighbours n, int x, int width) {
    int left = GP_MAX(x - 1, 0), right = GP_MIN(x + 1, width - 1);
    float above[] = {n.above[left], n.above[x], n.above[right]};
    float row[] = {n.row[left], n.row[x], n.row[right]};
    float below[] = {n.below[left], n.below[x], n.below[right]};
    float out[2];
    differentiate(args.method, args.component, (neighbours){above, row, below, n.scale_y},
                  gp_central_scale(x, width), 1, 2, out);
    return out[1];
}

/* Float rows are read where they lie; others are converted into a ring of three. */
static const float *fetch_row(const gp_view *in, int item, int y, float *ring) {
    const void *row = gp_view_row(in, item, GP_MIN(GP_MAX(y, 0), in->height - 1));
    if (in->dtype == GP_F32)
        return row;
    float *converted = ring + (size_t)((y + 1) % 3) * gp_gradient_row_floats(in->width);
    GP_FOR_DTYPE(in->dtype, gp_floats_convert, row, in->width, converted);
    return converted;
}

void GP_ISA(gp_gradient_rows)(const gp_call *call, int item, int y0, int y1, void *scratch) {
    const gp_view *in = &call->in[0];
    gp_gradient_args args = *(const gp_gradient_args *)call->args;
    neighbours n = {.row = fetch_row(in, item, y0 - 1, scratch),
                    .below = fetch_row(in, item, y0, scratch)};
    for (int y = y0; y < y1; y++) {
        n = (neighbours){n.row, n.below, fetch_row(in, item, y + 1, scratch),
                         gp_central_scale(y, in->height)};
        float *out = gp_view_row(&call->out, item, y);
        if (args.method == GP_GRADIENT_SOBEL)
            differentiate_by(GP_GRADIENT_SOBEL, args.component, n, in->width, out);
        else
            differentiate_by(GP_GRADIENT_CENTRAL, args.component, n, in->width, out);
        out[0] = differentiate_end(args, n, 0, in->width);
        out[in->width - 1] = differentiate_end(args, n, in->width - 1, in->width);
    }
}
