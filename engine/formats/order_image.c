/* What the members of a stack make of its image, and the doubts about their order. */
#include "engine/formats/order.h"

#include <stdlib.h>
#include <string.h>

static int32_t channels_of(const gp_stack_member *member, gp_axis along) {
    return gp_member_shape(member, along).c *
           (member->sample_axis == GP_C ? member->form.samples : 1);
}

/* The members' names and colours hold if their channels are the image's: one member's after
 * another's when they are joined along C, and otherwise the first member's. */
static bool describe_channels(const gp_stack_order *order, gp_region *region, gp_image *image,
                              gp_error *error) {
    const gp_stack_member *end = order->members + (order->along == GP_C ? order->count : 1);
    int64_t channels = 0, described = 0;
    for (const gp_stack_member *member = order->members; member < end; member++) {
        channels += channels_of(member, order->along);
        described += member->name_count + member->color_count;
    }
    if (!described || channels != image->shape.c)
        return true;
    const char **names = GP_NEW(region, const char *, channels);
    gp_color *colors = GP_NEW(region, gp_color, channels);
    if (!names || !colors)
        return gp_fail_memory(error);
    int32_t at = 0;
    for (const gp_stack_member *member = order->members; member < end; member++) {
        for (int32_t c = 0, own = channels_of(member, order->along); c < own; c++, at++) {
            names[at] = c < member->name_count ? member->names[c] : "";
            colors[at] = c < member->color_count ? member->colors[c] : GP_NO_COLOR;
            if (names[at][0])
                image->channel_names = names;
            if (colors[at] != GP_NO_COLOR)
                image->channel_colors = colors;
        }
    }
    return true;
}

/* With files of equal length, `sizes` says how many files each step along an axis takes. */
static bool check_grid(const gp_stack_order *order, const char *const *paths, const gp_log *log,
                       gp_error *error) {
    int each = order->members->page_count;
    for (int i = 0; i < order->count; i++)
        if (order->members[i].page_count != each)
            return true;
    int64_t steps[GP_PAGE_AXES], pages = 1;
    int step_count = 0;
    for (int i = order->dimension_count - 1; i > 0; i--) {
        pages *= order->sizes[order->dimensions[i].axis];
        steps[step_count++] = pages % each ? 0 : pages / each;
    }
    return gp_join_check_grid(paths, order->count, steps, step_count, log, error);
}

static bool check_join(const gp_stack_order *order, const gp_image *image,
                       const gp_read_options *options, const gp_log *log, gp_error *error) {
    int count = order->count;
    gp_join_member *joined = calloc((size_t)count, sizeof *joined);
    const char **paths = calloc((size_t)count, sizeof *paths);
    bool ok = (joined && paths) || gp_fail_memory(error);
    for (int i = 0; ok && i < count; i++) {
        const gp_stack_member *member = &order->members[i];
        bool has_all = channels_of(member, order->along) == image->shape.c;
        paths[i] = member->path;
        joined[i] = (gp_join_member){paths[i], member->calibration, has_all ? member->names : NULL,
                                     member->name_count, member->names_are_titles};
    }
    if (ok) {
        gp_join_check_members(joined, count, options, log);
        if (options->joined)
            gp_join_check_order(paths, count, log);
        ok = check_grid(order, paths, log, error);
    }
    free(joined);
    free(paths);
    return ok;
}

/* People add `axes: t` for unlabelled pages, and then forget it when a file has channels. */
static void warn_of_lost_channels(const gp_stack_member *first, const gp_image *image,
                                  const char *axes, const gp_log *log) {
    int32_t channels = gp_member_shape(first, GP_Z).c;
    if (axes && !strchr(axes, 'c') && image->shape.c < channels)
        gp_log_say(
            log, GP_LOG_WARNING,
            "%s: its metadata has %d channels, which `axes: %s` mixes into one; to keep them "
            "apart, write `axes: %sc` with `sizes: {c: %d}`",
            first->path, channels, axes, axes, channels);
}

bool gp_order_describe(const gp_stack_order *order, gp_image *image, const gp_read_options *options,
                       gp_region *region, const gp_log *log, gp_error *error) {
    const gp_stack_member *first = order->members;
    image->shape = gp_member_shape(first, GP_Z);
    memcpy(image->shape.size, order->sizes, sizeof order->sizes);
    image->shape.size[order->sample_axis] *= order->samples;
    image->rgb = order->sample_axis == GP_C && image->shape.c == 3;
    image->opaque_rgba = order->sample_axis == GP_C && image->shape.c == 4;
    for (const gp_stack_member *member = first; member < first + order->count; member++) {
        image->rgb &= member->rgb;
        image->opaque_rgba &= member->rgba;
    }
    image->calibration = first->calibration;
    if (!describe_channels(order, region, image, error) ||
        (order->count > 1 && !check_join(order, image, options, log, error)))
        return false;
    warn_of_lost_channels(first, image, options->axes, log);
    return true;
}
