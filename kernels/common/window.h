/* A window of planes slides along Z, or along T if it is told how many `frames` there are. */
#ifndef GP_KERNELS_WINDOW_H
#define GP_KERNELS_WINDOW_H

#include "kernels/common/types.h"

/* Where an item lies on that axis. */
GP_INLINE int32_t gp_window_index(gp_item item, int32_t frames) {
    return frames ? item.t : item.z;
}

GP_INLINE int32_t gp_window_depth(const gp_view *view, int32_t frames) {
    return frames ? frames : view->depth;
}

#endif
