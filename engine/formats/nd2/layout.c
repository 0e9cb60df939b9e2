#include "engine/formats/nd2/layout.h"

#include "engine/formats/choice.h"

#include <stdio.h>

#define MAP_IS_LOST "the map at its end is missing, so it is truncated or was never finished"

typedef struct {
    char text[320];    /* "" if they fit */
    bool lacks_frames; /* and nothing else is wrong */
} misfit;

static gp_nd2_loops frames_in_a_row(int32_t count) {
    return (gp_nd2_loops){.at = {{GP_ND2_TIME, count}}, .count = 1};
}

static void take_steps(gp_nd2_layout *layout) {
    const gp_nd2_loop *time = gp_nd2_loop_along(&layout->loops, GP_ND2_TIME);
    const gp_nd2_loop *slices = gp_nd2_loop_along(&layout->loops, GP_ND2_SLICE);
    layout->period_s = time ? time->step : 0;
    layout->uneven = time && time->uneven;
    layout->z_step_um = slices ? slices->step : 0;
}

static int32_t frames_below(const gp_nd2_chunks *chunks, int32_t end) {
    int32_t count = chunks->frame_count;
    while (count && chunks->frames[count - 1].number >= end)
        count--;
    return count;
}

static int32_t frames_before_a_gap(const gp_nd2_chunks *chunks) {
    int32_t count = 0;
    while (count < chunks->frame_count && chunks->frames[count].number == count)
        count++;
    return count;
}

/* When an acquisition is stopped, NIS-Elements shortens the outermost loop and leaves the frames of
 * its last turn in the file. Any more would be of a loop that is not known. */
static misfit compare(const gp_nd2_chunks *chunks, const gp_nd2_loops *loops) {
    int32_t planned = gp_nd2_loops_frames(loops, 0), present = frames_below(chunks, planned);
    int32_t end = chunks->frames[chunks->frame_count - 1].number + 1;
    gp_phrase phrase = gp_nd2_loops_phrase(loops);
    bool has_surplus = end - planned > gp_nd2_loops_frames(loops, 1);
    misfit found = {"", planned < INT32_MAX && !has_surplus && !loops->irregular};
    if (chunks->map_is_lost && !chunks->records[GP_ND2_EXPERIMENT].length && end > 1)
        found = (misfit){"the record of its loops is lost"};
    else if (planned == INT32_MAX)
        snprintf(found.text, sizeof found.text,
                 "its loops (%s) promise more than the limit of %d frames", phrase.text,
                 GP_ND2_MOST_FRAMES);
    else if (has_surplus)
        snprintf(found.text, sizeof found.text, "its loops (%s) describe only %d of its %d frames",
                 phrase.text, present, chunks->frame_count);
    else if (present < planned)
        snprintf(found.text, sizeof found.text,
                 "%sits loops (%s) promise %d frames, but there are %d, and frame %d is the first "
                 "that is missing",
                 loops->irregular ? "the branches of its experiment differ: " : "", phrase.text,
                 planned, present, frames_before_a_gap(chunks) + 1);
    return found;
}

static int32_t whole_time_points(const gp_nd2_chunks *chunks, const gp_nd2_loops *loops,
                                 int32_t position) {
    int32_t planned = gp_nd2_loops_size(loops, GP_ND2_TIME);
    int32_t slices = gp_nd2_loops_size(loops, GP_ND2_SLICE);
    for (int32_t t = 0; t < planned; t++)
        for (int32_t z = 0; z < slices; z++)
            if (!gp_nd2_find_frame(chunks, gp_nd2_frame_number(loops, position, t, z)))
                return t;
    return planned;
}

/* The series end at the first position that has no whole time point. */
static bool keep_whole(const gp_nd2_chunks *chunks, const misfit *found, gp_region *region,
                       gp_nd2_layout *layout, gp_error *error) {
    int32_t planned = layout->series_count, most = GP_MIN(planned, chunks->frame_count), kept = 0;
    int32_t *whole = GP_NEW(region, int32_t, most);
    if (!whole)
        return gp_fail_memory(error);
    while (kept < most && (whole[kept] = whole_time_points(chunks, &layout->loops, kept)) > 0)
        kept++;
    layout->series_count = kept;
    layout->time_points = whole;
    layout->warning = kept == planned
                          ? gp_region_printf(region, "%s", found->text)
                          : gp_region_printf(region, "%s; taking the first %d of %d positions",
                                             found->text, kept, planned);
    return layout->warning || gp_fail_memory(error);
}

static bool give_up_loops(const gp_nd2_chunks *chunks, const misfit *found, gp_region *region,
                          gp_nd2_layout *layout, gp_error *error) {
    int32_t count = frames_before_a_gap(chunks);
    layout->loops = frames_in_a_row(count);
    layout->series_count = 1;
    layout->in_a_row = true;
    layout->warning = gp_region_printf(region, "%s; taking the first %d frames as `axes` says",
                                       found->text, count);
    return layout->warning || gp_fail_memory(error);
}

static bool settle(const gp_nd2_chunks *chunks, const misfit *found, const gp_read_options *options,
                   gp_region *region, gp_nd2_layout *layout, gp_error *error) {
    bool has_whole = found->lacks_frames && whole_time_points(chunks, &layout->loops, 0) > 0;
    bool has_first = chunks->frames[0].number == 0;
    if (has_whole && options->incomplete)
        return keep_whole(chunks, found, region, layout, error);
    if (has_first && options->axes && (options->incomplete || !chunks->map_is_lost))
        return give_up_loops(chunks, found, region, layout, error);
    gp_phrase other_cure = {""};
    if (has_first && !has_whole)
        gp_phrase_add(&other_cure, ", or take its frames as they come with `axes: z`%s",
                      chunks->map_is_lost ? " and `incomplete: true`" : ", say");
    gp_fail(error, GP_FAILED, "%s%s; copy it again%s", found->text,
            found->lacks_frames && !has_whole ? ", so not one time point is whole" : "",
            other_cure.text);
    if (chunks->map_is_lost)
        gp_error_prefix(error, MAP_IS_LOST ": ");
    return has_whole && gp_suggest_incomplete(error);
}

/* For a file that has all the frames of its loops. */
static bool accept(const gp_nd2_chunks *chunks, const gp_read_options *options, gp_region *region,
                   gp_nd2_layout *layout, gp_error *error) {
    if (chunks->map_is_lost && !options->incomplete) {
        gp_fail(error, GP_FAILED, MAP_IS_LOST "; copy it again");
        return gp_suggest_incomplete(error);
    }
    int32_t spare = chunks->frame_count - gp_nd2_loops_frames(&layout->loops, 0);
    if (chunks->map_is_lost)
        layout->warning = MAP_IS_LOST "; all the frames of its loops are there";
    else if (spare)
        layout->warning = gp_region_printf(
            region, "it was stopped with %d frame%s beyond its loops (%s); reading the others",
            spare, spare == 1 ? "" : "s", gp_nd2_loops_phrase(&layout->loops).text);
    return layout->warning || !spare || gp_fail_memory(error);
}

bool gp_nd2_layout_make(const gp_nd2_chunks *chunks, const gp_nd2_value *attributes,
                        const gp_nd2_value *experiment, const gp_read_options *options,
                        gp_region *region, gp_nd2_layout *layout, gp_error *error) {
    *layout = (gp_nd2_layout){0};
    if (!gp_nd2_loops_read(experiment, &layout->loops, error))
        return false;
    if (gp_nd2_count(experiment, "eType") == 0)
        layout->loops = frames_in_a_row(GP_MAX(gp_nd2_count(attributes, "uiSequenceCount"), 1));
    take_steps(layout);
    layout->series_count = gp_nd2_loops_size(&layout->loops, GP_ND2_POSITION);
    misfit found = compare(chunks, &layout->loops);
    return found.text[0] ? settle(chunks, &found, options, region, layout, error)
                         : accept(chunks, options, region, layout, error);
}
