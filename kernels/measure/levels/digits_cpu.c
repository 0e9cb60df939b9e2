#include "kernels/common/vector.h"
#include "kernels/measure/levels/digits.h"
#include "kernels/measure/moments_cpu.h"

enum { CHUNK = 1024 };

typedef struct {
    gp_digits_kernel_args a;
    const gp_cpu *cpu;
    int64_t parts;
} digits_job;

/* One thread's share of an item. */
typedef struct {
    const gp_digits_kernel_args *a;
    int item;
    uint32_t *counts; /* the item's histograms, and then the spare bins */
    int searches;     /* those that have a histogram of their own */
    uint32_t wanted[2 * GP_MOST_PERCENTILES], first_bin[2 * GP_MOST_PERCENTILES];
} digits_part;

GP_INLINE void load_typed(const void *samples, int count, gp_dtype stored, bool whole, bool tallies,
                          uint32_t *restrict ordinals) {
    for (int i = 0; tallies && i < count; i++)
        ordinals[i] = gp_counted_ordinal(gp_word_at(samples, stored, i), stored, whole, true);
    for (int i = 0; !tallies && i < count; i++)
        ordinals[i] = gp_counted_ordinal(gp_word_at(samples, stored, i), stored, whole, false);
}

static void load_ordinals(const gp_digits_kernel_args *a, const void *samples, int count,
                          uint32_t *ordinals) {
    if (a->in.dtype == GP_U8)
        load_typed(samples, count, GP_U8, true, a->args.tallies, ordinals);
    else if (a->in.dtype == GP_U16)
        load_typed(samples, count, GP_U16, true, a->args.tallies, ordinals);
    else if (a->in.dtype == GP_U32)
        load_typed(samples, count, GP_U32, true, a->args.tallies, ordinals);
    else if (a->args.dtype != GP_F32)
        load_typed(samples, count, GP_F32, true, a->args.tallies, ordinals);
    else
        load_typed(samples, count, GP_F32, false, a->args.tallies, ordinals);
}

static void tally_chunk(const uint32_t *ordinals, int count, uint32_t *counts) {
    uint32_t zeros = 0, others = 0;
    for (int i = 0; i < count; i++) {
        zeros += ordinals[i] == 0;
        others += ordinals[i] == 1;
    }
    counts[0] += zeros;
    counts[1] += others;
}

/* The bins are worked out in vectors, so that the loop that counts has no branch. */
static void count_chunk(const digits_part *p, const uint32_t *restrict ordinals, int count) {
    uint32_t bins[CHUNK], spare = (uint32_t)p->a->out.width, *counts = p->counts;
    uint32_t higher = gp_higher_digits(&p->a->args), digit = (1U << p->a->args.bits) - 1;
    int shift = p->a->args.shift;
    for (int i = 0; i < count; i++)
        bins[i] = spare + (uint32_t)i % GP_SPARE_BINS;
    for (int search = 0; search < p->searches; search++) {
        uint32_t wanted = p->wanted[search], first = p->first_bin[search];
        for (int i = 0; i < count; i++) {
            uint32_t hit =
                0 - (uint32_t)((ordinals[i] != GP_NO_ORDINAL) & ((ordinals[i] & higher) == wanted));
            bins[i] = ((first + (ordinals[i] >> shift & digit)) & hit) | (bins[i] & ~hit);
        }
    }
    for (int i = 0; i < count; i++)
        counts[bins[i]]++;
}

static void count_span(void *context, const void *samples, int64_t count) {
    const digits_part *p = context;
    const gp_digits_kernel_args *a = p->a;
    memset(p->counts, 0, ((size_t)a->out.width + GP_SPARE_BINS) * sizeof *p->counts);
    for (int64_t first = 0; first < count; first += CHUNK) {
        uint32_t ordinals[CHUNK];
        int length = (int)GP_MIN(count - first, CHUNK);
        load_ordinals(a, (const char *)samples + first * gp_dtype_bytes(a->in.dtype), length,
                      ordinals);
        if (a->args.tallies)
            tally_chunk(ordinals, length, p->counts);
        else
            count_chunk(p, ordinals, length);
    }
    uint64_t *out = gp_view_row(&a->out, p->item, 0);
    for (int bin = 0; bin < a->out.width; bin++)
        if (p->counts[bin])
            __atomic_fetch_add(&out[bin], p->counts[bin], __ATOMIC_RELAXED);
}

static void count_part(void *context, int64_t index, void *scratch) {
    const digits_job *job = context;
    const gp_digits_kernel_args *a = &job->a;
    digits_part p = {.a = a, .item = (int)(index / job->parts), .counts = scratch};
    const gp_searches *so_far = gp_searches_so_far(a, p.item);
    for (int search = 0; search < a->out.width >> a->args.bits; search++)
        if (gp_search_histogram(so_far, search) == search) {
            p.wanted[p.searches] = so_far ? (uint32_t)so_far->at[search].ordinal : 0;
            p.first_bin[p.searches++] = (uint32_t)search << a->args.bits;
        }
    gp_each_span(&a->in, p.item, index % job->parts, job->parts, job->cpu, count_span, &p);
}

void GP_ISA(gp_count_digits_whole)(const gp_call *call, gp_cpu *cpu) {
    int count = *call->items.count;
    const gp_view *in = &call->in[0];
    digits_job job = {gp_digits_kernel_args_of(call), cpu,
                      gp_parts_for(cpu, count, (int64_t)in->width * in->height * in->span)};
    for (int item = 0; item < count; item++)
        if (!job.a.args.reduces || call->items.at[item].fresh)
            memset(gp_view_row(&call->out, item, 0), 0, (size_t)call->out.width * sizeof(uint64_t));
    gp_cpu_for(cpu, count * job.parts, count_part, &job);
}

void GP_ISA(gp_pick_digits_rows)(const gp_call *call, int item, int y0, int y1, void *scratch) {
    (void)y0, (void)y1, (void)scratch;
    gp_digits_kernel_args a = gp_digits_kernel_args_of(call);
    for (int search = 0; search < 2 * a.args.percentiles.count; search++) {
        const uint64_t *counts = gp_search_counts(&a, item, search);
        uint64_t counted = 0;
        for (int bin = 0; bin < 1 << a.args.bits; bin++)
            counted += counts[bin];
        gp_ranked_bin start = {gp_search_rank(&a, gp_searches_so_far(&a, item), search, counted)};
        gp_search_advance(&a, item, search, counted,
                          counted ? gp_walk_to_rank(counts, GP_U64, start) : start);
    }
}
