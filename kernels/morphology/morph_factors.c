#include "kernels/morphology/morph_factors.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    gp_morph_factors *factors;
    gp_morph_offset waiting; /* an edge of two taps, which shares a pass with the next such */
    bool has_failed;
} factoring;

static gp_morph_offset offset_of(int y, int x) {
    return (gp_morph_offset){(int16_t)y, (int16_t)x};
}

/* The taps are `count` multiples of `step`, and the same again from `across` unless that is 0. */
static void add_pass(factoring *f, gp_morph_offset step, int count, gp_morph_offset across) {
    f->has_failed |= f->factors->pass_count == GP_MORPH_MOST_PASSES;
    if (f->has_failed)
        return;
    gp_morph_pass *pass = &f->factors->passes[f->factors->pass_count++];
    int leftmost = GP_MIN((count - 1) * step.x, 0) + GP_MIN(across.x, 0);
    *pass = (gp_morph_pass){.reach = offset_of((count - 1) * step.y + across.y,
                                               (count - 1) * abs(step.x) + abs(across.x))};
    for (int side = 0; side <= (across.y || across.x); side++)
        for (int i = 0; i < count; i++)
            pass->taps[pass->count++] =
                offset_of(i * step.y + side * across.y, i * step.x + side * across.x - leftmost);
}

static void add_taps(factoring *f, gp_morph_offset step, int count) {
    gp_morph_offset none = {0, 0};
    if (count == 2 && !f->waiting.y && !f->waiting.x) {
        f->waiting = step;
        return;
    }
    add_pass(f, step, count, count == 2 ? f->waiting : none);
    f->waiting = count == 2 ? none : f->waiting;
}

/* An edge of `length` steps. Each pass multiplies the points that are covered. */
static void add_edge(factoring *f, int y, int x, int length) {
    for (int covered = 1; covered <= length;) {
        int taps = GP_MAX(GP_MIN(length / covered + 1, GP_MORPH_PASS_TAPS), 2);
        /* The last pass must end exactly on the edge's end. */
        while (taps > 2 && taps * covered > length + 1 && (length + 1 - covered) % (taps - 1))
            taps--;
        int stride = GP_MIN(covered, (length + 1 - covered) / (taps - 1));
        add_taps(f, offset_of(y * stride, x * stride), taps);
        covered += stride * (taps - 1);
    }
}

static int greatest_divisor(int a, int b) {
    while (b) {
        int rest = a % b;
        a = b;
        b = rest;
    }
    return a;
}

/* Walks the hull of one quadrant, less the single pixels at the ends of the axes. */
static void add_edges(factoring *f, const int32_t *heights, int radius_x) {
    int x = 0, y = heights[0] - 1;
    while (x + 1 < radius_x && heights[x + 1] == y)
        x++;
    add_edge(f, 1, 0, 2 * heights[radius_x - 1]);
    int top = 2 * x;
    while (x + 1 < radius_x) {
        int next = x + 1;
        for (int to = next + 1; to < radius_x; to++)
            if ((y - heights[to]) * (next - x) <= (y - heights[next]) * (to - x))
                next = to;
        int fall = y - heights[next], length = greatest_divisor(next - x, fall);
        add_edge(f, fall / length, (next - x) / length, length);
        add_edge(f, fall / length, (x - next) / length, length);
        x = next;
        y -= fall;
    }
    add_edge(f, 0, 1, top);
    if (f->waiting.y || f->waiting.x)
        add_pass(f, f->waiting, 2, (gp_morph_offset){0, 0});
}

/* Eight cells at a time. There is room after them for what the taps read. */
static void run_pass(const gp_morph_pass *pass, uint8_t *cells, size_t count, size_t width) {
    for (size_t at = 0; at < count; at += sizeof(uint64_t)) {
        uint64_t any = 0, word;
        for (int i = 0; i < pass->count; i++) {
            memcpy(&word, cells + at + (size_t)pass->taps[i].y * width + pass->taps[i].x,
                   sizeof word);
            any |= word;
        }
        memcpy(cells + at, &any, sizeof any);
    }
}

/* Runs the passes on one bright cell, and sees which of the ellipse's stay dark. */
static void add_strays(factoring *f, const int32_t *heights, int radius_x) {
    gp_morph_factors *factors = f->factors;
    size_t width = 2 * (size_t)radius_x + 1, count = width * (2 * (size_t)heights[0] + 1);
    uint8_t *cells = calloc(2 * count + sizeof(uint64_t), 1);
    if (!cells) {
        f->has_failed = true;
        return;
    }
    cells[count - width - 2] = 1;
    for (int i = 0; i < factors->pass_count; i++)
        run_pass(&factors->passes[i], cells, count, width);
    for (int x = 0; x <= radius_x; x++)
        for (int y = 0; y <= heights[x] && !f->has_failed; y++) {
            const uint8_t *centre = cells + count / 2, *below = centre + (size_t)y * width;
            if (below[x] && below[-x]) /* the sum is symmetric about its centre */
                continue;
            f->has_failed = factors->stray_count == GP_MORPH_MOST_STRAYS;
            if (!f->has_failed)
                factors->strays[factors->stray_count++] = offset_of(y, x);
        }
    free(cells);
}

static int tallest_first(const void *a, const void *b) {
    return ((const gp_morph_pass *)b)->reach.y - ((const gp_morph_pass *)a)->reach.y;
}

size_t gp_morph_factor(const int32_t *heights, int radius_x, gp_morph_factors *factors) {
    enum { LEAST_RADIUS = 8 };
    if (GP_MIN(radius_x, heights[0]) < LEAST_RADIUS)
        return 0;
    factoring f = {factors};
    factors->pass_count = factors->stray_count = 0;
    add_edges(&f, heights, radius_x);
    if (!f.has_failed)
        add_strays(&f, heights, radius_x);
    /* By columns it takes about a pass for each unit of radius. */
    if (f.has_failed ||
        factors->pass_count + 2 * factors->stray_count > (radius_x + heights[0]) / 2)
        return 0;
    /* Each pass leaves fewer rows for the next. */
    qsort(factors->passes, (size_t)factors->pass_count, sizeof *factors->passes, tallest_first);
    return offsetof(gp_morph_factors, passes) + (size_t)factors->pass_count * sizeof(gp_morph_pass);
}
