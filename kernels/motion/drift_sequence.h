/* What `drift` does from frame to frame, in order and on one thread. */
#ifndef GP_KERNELS_DRIFT_SEQUENCE_H
#define GP_KERNELS_DRIFT_SEQUENCE_H

#include "kernels/motion/drift.h"

/* From a view of frames and, after it, one of their levels. A blank frame is no frame. */
GP_INLINE gp_drift_frame gp_drift_frame_of(const gp_view *views, int item) {
    gp_drift_frame frame = {NULL, *(const gp_drift_levels *)gp_view_reached(&views[1], item, 0)};
    if (frame.levels.scale != 0)
        frame.samples = gp_view_reached(&views[0], item, 0);
    return frame;
}

/* Leaves two copies to be made, of the held frame and then into it. The first frame is read where
 * it is held, but a previous one may be replaced there while this launch still needs it. */
GP_INLINE void gp_drift_choose(const gp_drift_sequence *s) {
    gp_drift_holder *holder = (gp_drift_holder *)s->state;
    int count = *s->items.count;
    holder->copy_to = NULL;
    holder->copy_from = NULL;
    if (count == 0)
        return;
    if (s->items.at[0].t == 0) {
        gp_drift_frame none = {NULL, {0, 0}};
        holder->held = none;
    }
    gp_drift_frame reference = holder->held;
    if (reference.samples && s->to_previous) {
        holder->copy_to = (char *)gp_view_reached(&s->out, 0, 0) + GP_DRIFT_HEADER_BYTES;
        reference.samples = holder->copy_to;
    }
    for (int item = 0; item < count; item++) {
        *(gp_drift_frame *)gp_view_reached(&s->out, item, 0) = reference;
        gp_drift_frame frame = gp_drift_frame_of(s->in, item);
        if (frame.samples && (s->to_previous || !reference.samples)) {
            reference = frame;
            holder->copy_from = frame.samples;
        }
    }
    if (holder->copy_from) {
        holder->held.samples = (char *)s->state + GP_DRIFT_HEADER_BYTES;
        holder->held.levels = reference.levels;
    }
}

/* The state is the last shift. */
GP_INLINE void gp_drift_make_rows(const gp_drift_sequence *s) {
    gp_portion *portion = (gp_portion *)s->out.data;
    double *ticks = (double *)s->state;
    int count = *s->items.count;
    for (int item = 0; item < count; item++) {
        gp_drift_row row = *(const gp_drift_row *)gp_view_reached(&s->in[0], item, 0);
        for (int axis = 0; axis < 3; axis++) {
            if (row.t > 0 && (s->to_previous || row.blank))
                row.ticks[axis] += ticks[axis];
            ticks[axis] = row.ticks[axis];
        }
        ((gp_drift_row *)(portion + 1))[item] = row;
        s->findings[item] = (uint64_t)row.blank;
    }
    portion->rows = (uint64_t)count;
    portion->next = 0;
}

#endif
