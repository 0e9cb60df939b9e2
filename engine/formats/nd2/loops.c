#include "engine/formats/nd2/loops.h"

#include "kernels/common/types.h"

#include <math.h>

/* The values of eType. */
enum {
    NO_LOOP,
    TIME,
    POSITIONS,
    DISCRETE_POSITIONS,
    Z_STACK,
    POLARISATIONS,
    CHANNELS,
    CUSTOM,
    TIME_PHASES,
    MANUAL_TIME,
    ACCURATE_Z_STACK
};

static int32_t product(int32_t a, int32_t b) {
    return (int32_t)GP_MIN((int64_t)a * b, INT32_MAX);
}

static const gp_nd2_value *parameters_of(const gp_nd2_value *experiment) {
    return gp_nd2_unwrap(gp_nd2_member(experiment, "uLoopPars"));
}

static gp_nd2_loop time_loop(const gp_nd2_value *parameters) {
    double period_ms = gp_nd2_number(parameters, "dPeriod", 0);
    return (gp_nd2_loop){GP_ND2_TIME, gp_nd2_count(parameters, "uiCount"),
                         period_ms > 0 ? period_ms / 1000 : 0};
}

static gp_nd2_flags phase_switches(const gp_nd2_value *parameters) {
    return gp_nd2_flags_of(gp_nd2_member(parameters, "pPeriodValid"));
}

/* The loop's own uiCount includes the phases that are switched off. */
static gp_nd2_loop phased_loop(const gp_nd2_value *parameters) {
    gp_nd2_loop loop = {GP_ND2_TIME};
    gp_nd2_flags switches = phase_switches(parameters);
    for (const gp_nd2_value *member = gp_nd2_first(gp_nd2_member(parameters, "pPeriod")); member;
         member = member->next) {
        gp_nd2_loop phase = time_loop(gp_nd2_unwrap(member));
        if (!gp_nd2_next_flag(&switches) || phase.count == 0)
            continue;
        loop.uneven |= loop.count && phase.step != loop.step;
        loop.step = loop.uneven ? 0 : phase.step;
        loop.count = (int32_t)GP_MIN((int64_t)loop.count + phase.count, INT32_MAX);
    }
    return loop;
}

static gp_nd2_loop z_loop(const gp_nd2_value *parameters) {
    gp_nd2_loop loop = {GP_ND2_SLICE, gp_nd2_count(parameters, "uiCount"),
                        fabs(gp_nd2_number(parameters, "dZStep", 0))};
    double range = gp_nd2_number(parameters, "dZHigh", 0) - gp_nd2_number(parameters, "dZLow", 0);
    if (loop.step == 0 && loop.count > 1)
        loop.step = fabs(range) / (loop.count - 1);
    return loop;
}

static int32_t count_switched_on(const gp_nd2_value *experiment, int32_t items) {
    gp_nd2_flags switches = gp_nd2_flags_of(gp_nd2_member(experiment, "pItemValid"));
    int32_t count = switches.list ? 0 : items;
    for (uint32_t i = 0; switches.list && i < GP_MIN(switches.list->count, (uint32_t)items); i++)
        count += gp_nd2_next_flag(&switches);
    return count;
}

/* Version 3 has a record for each point, and version 2 a list for each of their properties. */
static gp_nd2_loop position_loop(const gp_nd2_value *experiment) {
    const gp_nd2_value *parameters = parameters_of(experiment);
    const gp_nd2_value *points = gp_nd2_member(parameters, "Points");
    points = points ? points : gp_nd2_member(parameters, "dPosX");
    int32_t listed =
        gp_nd2_first(points) ? (int32_t)points->count : gp_nd2_count(parameters, "uiCount");
    return (gp_nd2_loop){GP_ND2_POSITION, count_switched_on(experiment, listed),
                         .source = experiment};
}

static gp_nd2_loop loop_of(const gp_nd2_value *experiment, int type) {
    const gp_nd2_value *parameters = parameters_of(experiment);
    switch (type) {
    case TIME:
    case MANUAL_TIME:
        return time_loop(parameters);
    case TIME_PHASES:
        return phased_loop(parameters);
    case Z_STACK:
    case ACCURATE_Z_STACK:
        return z_loop(parameters);
    case POSITIONS:
    case DISCRETE_POSITIONS:
        return position_loop(experiment);
    default: /* No axis fits, so each turn is a series. */
        return (gp_nd2_loop){GP_ND2_POSITION, gp_nd2_count(parameters, "uiCount")};
    }
}

/* Branches, such as a Z stack for each channel, share their frames, so the longest counts. */
static void place(gp_nd2_loops *loops, int depth, gp_nd2_loop loop) {
    gp_nd2_loop *held = &loops->at[depth];
    bool is_first = depth == loops->count;
    loops->count += is_first;
    loops->irregular |= !is_first && (held->axis != loop.axis || held->count != loop.count);
    if (is_first || (held->axis == loop.axis && held->count < loop.count))
        *held = loop;
}

static bool read_loop(const gp_nd2_value *experiment, int depth, gp_nd2_loops *loops,
                      gp_error *error);

static bool read_branches(const gp_nd2_value *owner, int depth, gp_nd2_loops *loops,
                          gp_error *error) {
    for (const gp_nd2_value *branch = gp_nd2_first(gp_nd2_member(owner, "ppNextLevelEx")); branch;
         branch = branch->next)
        if (!read_loop(gp_nd2_unwrap(branch), depth, loops, error))
            return false;
    return true;
}

/* After an acquisition was paused and changed, each of its phases has inner loops of its own. */
static bool read_inner_loops(const gp_nd2_value *experiment, int depth, gp_nd2_loops *loops,
                             gp_error *error) {
    const gp_nd2_value *parameters = parameters_of(experiment);
    gp_nd2_flags switches = phase_switches(parameters);
    bool by_phase = false;
    for (const gp_nd2_value *phase = gp_nd2_first(gp_nd2_member(parameters, "pSubLoops")); phase;
         phase = phase->next) {
        const gp_nd2_value *owner = gp_nd2_unwrap(phase);
        if (!gp_nd2_next_flag(&switches) || !gp_nd2_first(gp_nd2_member(owner, "ppNextLevelEx")))
            continue;
        by_phase = true;
        if (!read_branches(owner, depth, loops, error))
            return false;
    }
    return by_phase || read_branches(experiment, depth, loops, error);
}

static bool read_loop(const gp_nd2_value *experiment, int depth, gp_nd2_loops *loops,
                      gp_error *error) {
    int type = gp_nd2_count(experiment, "eType");
    if (type > ACCURATE_Z_STACK)
        return gp_fail(error, GP_FAILED,
                       "its experiment has a loop of the unknown type %d; export it as OME-TIFF "
                       "from NIS-Elements",
                       type);
    if (type == CHANNELS) /* They all lie in one frame. */
        return read_inner_loops(experiment, depth, loops, error);
    gp_nd2_loop loop = loop_of(experiment, type);
    if (type == NO_LOOP || loop.count == 0)
        return true;
    if (depth == GP_ND2_MOST_LOOPS)
        return gp_fail(error, GP_FAILED,
                       "its experiment nests more than the limit of %d loops" GP_ND2_DAMAGED,
                       GP_ND2_MOST_LOOPS);
    place(loops, depth, loop);
    /* Readers disagree on whether other items than positions can be switched off. */
    loops->irregular |= !loop.source && count_switched_on(experiment, loop.count) < loop.count;
    return read_inner_loops(experiment, depth + 1, loops, error);
}

bool gp_nd2_loops_read(const gp_nd2_value *experiment, gp_nd2_loops *loops, gp_error *error) {
    *loops = (gp_nd2_loops){0};
    return read_loop(experiment, 0, loops, error);
}

int32_t gp_nd2_loops_frames(const gp_nd2_loops *loops, int first) {
    int32_t frames = 1;
    for (int i = first; i < loops->count; i++)
        frames = product(frames, loops->at[i].count);
    return frames;
}

int32_t gp_nd2_loops_size(const gp_nd2_loops *loops, gp_nd2_axis axis) {
    int32_t size = 1;
    for (int i = 0; i < loops->count; i++)
        size = product(size, loops->at[i].axis == axis ? loops->at[i].count : 1);
    return size;
}

const gp_nd2_loop *gp_nd2_loop_along(const gp_nd2_loops *loops, gp_nd2_axis axis) {
    int32_t size = gp_nd2_loops_size(loops, axis);
    for (int i = 0; i < loops->count; i++)
        if (loops->at[i].axis == axis && loops->at[i].count == size)
            return &loops->at[i];
    return NULL;
}

int32_t gp_nd2_frame_number(const gp_nd2_loops *loops, int32_t position, int32_t t, int32_t z) {
    int32_t left[GP_ND2_AXES] = {
        [GP_ND2_TIME] = t, [GP_ND2_SLICE] = z, [GP_ND2_POSITION] = position};
    int32_t number = 0, stride = 1;
    for (int i = loops->count - 1; i >= 0; i--) {
        const gp_nd2_loop *loop = &loops->at[i];
        number += left[loop->axis] % loop->count * stride;
        left[loop->axis] /= loop->count;
        stride *= loop->count;
    }
    return number;
}

gp_phrase gp_nd2_loops_phrase(const gp_nd2_loops *loops) {
    static const char *const before[GP_ND2_AXES] = {"T", "Z", ""};
    gp_phrase phrase = {""};
    for (int i = 0; i < loops->count; i++)
        gp_phrase_add(&phrase, "%s%s%d%s", i ? " x " : "", before[loops->at[i].axis],
                      loops->at[i].count, loops->at[i].axis == GP_ND2_POSITION ? " positions" : "");
    if (loops->count == 0)
        gp_phrase_add(&phrase, "none");
    return phrase;
}

static const gp_nd2_value *name_of(const gp_nd2_value *point) {
    const gp_nd2_value *name = gp_nd2_member(point, "dPosName");
    return point->type != GP_ND2_LEVEL ? point : name ? name : gp_nd2_member(point, "pPosName");
}

bool gp_nd2_position_names(const gp_nd2_loops *loops, int32_t count, gp_region *region,
                           const char *const **names, gp_error *error) {
    const gp_nd2_loop *loop = gp_nd2_loop_along(loops, GP_ND2_POSITION);
    const gp_nd2_value *experiment = loop ? loop->source : NULL;
    const gp_nd2_value *points = gp_nd2_member(parameters_of(experiment), "Points");
    const gp_nd2_value *point =
        gp_nd2_first(points ? points : gp_nd2_member(parameters_of(experiment), "pPosName"));
    gp_nd2_flags switches = gp_nd2_flags_of(gp_nd2_member(experiment, "pItemValid"));
    const char **found = GP_NEW(region, const char *, count);
    if (!found)
        return gp_fail_memory(error);
    *names = NULL;
    for (int32_t i = 0; i < count; i++) {
        while (point && !gp_nd2_next_flag(&switches))
            point = point->next;
        found[i] = point ? gp_nd2_text(name_of(gp_nd2_unwrap(point)), region) : "";
        if (!found[i])
            return gp_fail_memory(error);
        if (count > 1 || found[i][0])
            *names = found;
        point = point ? point->next : NULL;
    }
    return true;
}
