#include "kernels/common/lanes.h"
#include "kernels/segment/distance.h"
#include "kernels/segment/runs.h"

#include <string.h>

enum {
    LANES = GP_LANES(float),
    SEARCH_STEPS = 4 * LANES, /* beyond that the search costs more than the envelope */
    CHUNK_LINES = 2048        /* so that the rows which a search reads stay in cache */
};

static void square_run(float *out, const gp_run_cursor *run) {
    enum { NO_ZERO = 1 << 30 };
    int before = run->begin > 0 ? run->begin - 1 : -NO_ZERO;
    int after = run->end < run->width ? run->end : INT32_MAX;
#pragma omp simd
    for (int x = run->begin; x < run->end; x++) {
        int steps = GP_MIN(x - before, after - x);
        out[x] = steps >= NO_ZERO ? INFINITY : (float)steps * (float)steps;
    }
}

void GP_ISA(gp_distance_x_rows)(const gp_call *call, int item, int y0, int y1, void *scratch) {
    (void)scratch;
    for (int y = y0; y < y1; y++) {
        float *out = gp_view_row(&call->out, item, y);
        gp_run_cursor run = gp_runs_of_row(call, item, y);
        memset(out, 0, (size_t)run.width * sizeof *out);
        while (gp_run_next(&run))
            square_run(out, &run);
    }
}

typedef struct {
    const float *in;
    float *out;
    gp_sweep_shape shape;
    gp_sweep_args args;
    void *scratch;
} line_sweep;

GP_INLINE bool any_above(gp_vf32 values, float limit) {
    return gp_byte_signs((gp_vu8)(values > limit)) != 0;
}

/* Both forms round the exact sum once; fmaf is slow where it is not an instruction. */
GP_INLINE float add_steps(float squared, float weight, float steps_squared) {
#ifdef __FP_FAST_FMAF
    return fmaf(weight, steps_squared, squared);
#else
    return (float)((double)weight * steps_squared + squared);
#endif
}

GP_INLINE gp_vf32 improve(gp_vf32 best, const float *before, const float *after, float weight,
                          int step) {
    float lanes[LANES];
    memcpy(lanes, &best, sizeof lanes);
#pragma omp simd
    for (int k = 0; k < LANES; k++) {
        float offer = add_steps(GP_MIN(before[k], after[k]), weight, (float)(step * step));
        lanes[k] = GP_MIN(lanes[k], offer);
    }
    return *(gp_vf32 *)lanes;
}

/* Sample `i` of a vector of lines; false if it gives up. A step past a line's end reads the end
 * again, at too high a cost, which does no harm. */
GP_INLINE bool search(const line_sweep *s, int64_t line, int i) {
    const float *in = s->in + line;
    int64_t lines = s->shape.lines;
    float *out = s->out + line + i * lines, weight = s->args.weight;
    gp_vf32 best = *(const gp_vf32 *)(in + i * lines);
    if (!any_above(best, 0)) {
        *(gp_vf32 *)out = best;
        return true;
    }
    int last = s->shape.length - 1, reach = GP_MAX(i, last - i);
    for (int step = 1; step <= reach && any_above(best, weight * (float)(step * step));) {
        if (step > SEARCH_STEPS)
            return false;
        for (int repeat = 0; repeat < 2; repeat++, step++)
            best = improve(best, in + GP_MAX(i - step, 0) * lines,
                           in + GP_MIN(i + step, last) * lines, weight, step);
    }
    *(gp_vf32 *)out = best;
    gp_sweep_args args = s->args;
#pragma omp simd
    for (int k = 0; k < LANES; k++)
        out[k] = gp_sweep_finish(out[k], &args);
    return true;
}

/* No sample finds its minimum beyond a zero, so each stretch between zeros has its own envelope. */
static void envelope_line(const float *in, float *out, int length, gp_parabola *stack,
                          float weight) {
    gp_sweep_args squares = {.weight = weight};
    for (int i = 0; i < length; i++) {
        out[i] = 0;
        if (in[i] == 0)
            continue;
        gp_interval wanted = {i, i};
        while (wanted.last + 1 < length && in[wanted.last + 1] != 0)
            wanted.last++;
        gp_interval sources = {GP_MAX(i - 1, 0), GP_MIN(wanted.last + 1, length - 1)};
        gp_sweep_envelope(in, out, 1, sources, wanted, &squares, stack);
        i = wanted.last;
    }
}

static void envelope_group(const line_sweep *s, int64_t line, int count) {
    int length = s->shape.length;
    size_t pitch = gp_sweep_group_pitch(length);
    float *in = s->scratch, *out = in + GP_SWEEP_GROUP * pitch;
    gp_parabola *stack = (gp_parabola *)(out + GP_SWEEP_GROUP * pitch);
    gp_sweep_args args = s->args;
    for (int i = 0; i < length; i++) {
        __builtin_prefetch(s->in + GP_MIN(i + 16, length - 1) * s->shape.lines + line);
        for (int k = 0; k < count; k++)
            in[k * pitch + i] = s->in[i * s->shape.lines + line + k];
    }
    for (int k = 0; k < count; k++) {
        float *row = out + k * pitch;
        envelope_line(in + k * pitch, row, length, stack, args.weight);
#pragma omp simd
        for (int i = 0; i < length; i++)
            row[i] = gp_sweep_finish(row[i], &args);
    }
    for (int i = 0; i < length; i++) {
        __builtin_prefetch(s->out + GP_MIN(i + 16, length - 1) * s->shape.lines + line, 1);
        for (int k = 0; k < count; k++)
            s->out[i * s->shape.lines + line + k] = out[k * pitch + i];
    }
}

static void sweep_chunk(const gp_part *part, line_sweep s, int64_t first, int count) {
    bool far[CHUNK_LINES / GP_SWEEP_GROUP] = {false};
    int searched = count / LANES * LANES;
    if (searched < count)
        far[searched / GP_SWEEP_GROUP] = true;
    for (int i = 0; i < s.shape.length && !gp_part_stops_at(part, i); i++)
        for (int k = 0; k < searched; k += LANES)
            if (!far[k / GP_SWEEP_GROUP] && !search(&s, first + k, i))
                far[k / GP_SWEEP_GROUP] = true;
    for (int k = 0; k < count; k += GP_SWEEP_GROUP)
        if (far[k / GP_SWEEP_GROUP] && !gp_cpu_cancelled(part->cpu))
            envelope_group(&s, first + k, GP_MIN(count - k, GP_SWEEP_GROUP));
}

static void sweep_part(const gp_part *part) {
    const gp_call *call = part->call;
    line_sweep s = {gp_view_row(&call->in[0], part->item, 0),
                    gp_view_row(&call->out, part->item, 0),
                    gp_sweep_shape_of(&call->out, gp_lattice_of(call)),
                    *(const gp_sweep_args *)call->args, part->scratch};
    gp_range groups = gp_part_range(part, GP_CEIL_DIV(s.shape.lines, GP_SWEEP_GROUP));
    int64_t end = GP_MIN(groups.end * GP_SWEEP_GROUP, s.shape.lines);
    for (int64_t line = groups.begin * GP_SWEEP_GROUP; line < end && !gp_cpu_cancelled(part->cpu);
         line += CHUNK_LINES)
        sweep_chunk(part, s, line, (int)GP_MIN(end - line, CHUNK_LINES));
}

void GP_ISA(gp_distance_sweep_whole)(const gp_call *call, gp_cpu *cpu) {
    static const gp_phase phases[] = {{sweep_part}, {0}};
    gp_run_phases(call, cpu, gp_lattice_of(call)->depth, phases);
}
