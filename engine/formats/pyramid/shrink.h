/* Makes a rectangle of a level from the level before it. */
#ifndef GP_FORMATS_PYRAMID_SHRINK_H
#define GP_FORMATS_PYRAMID_SHRINK_H

#include "engine/base/image.h"

/* Along one axis, position i of a level starts at i * `from` / `to` of the one before. */
typedef struct {
    int64_t from, to;
} gp_ratio;

/* For an axis that has these two sizes. A whole factor may have been rounded either way. */
gp_ratio gp_ratio_of(int32_t larger, int32_t smaller);

/* The first position of a level that starts at `position` of the one before, or after it. */
static inline int64_t gp_ratio_first(gp_ratio ratio, int64_t position) {
    return GP_CEIL_DIV(position * ratio.to, ratio.from);
}

/* Each patch has its place in its own level, and `from` covers what `to` needs. */

/* Means of 2 x 2, rounded half to even. A last row or column that has no partner counts twice. */
void gp_shrink_by_means(const gp_patch *to, const gp_patch *from, gp_dtype dtype);

/* The top left sample of each block. */
void gp_shrink_by_picking(const gp_patch *to, const gp_patch *from, gp_ratio down, gp_ratio across,
                          gp_dtype dtype);

#endif
