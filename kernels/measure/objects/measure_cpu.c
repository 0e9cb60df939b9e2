#include "kernels/measure/moments_cpu.h"
#include "kernels/measure/objects/runs.h"

/* One sweep over an item. When threads share the item, each gathers into a small cache of totals,
 * indexed by the low bits of an object's place. An entry is merged into the shared totals when
 * another object needs it. */
typedef struct {
    gp_share share;
    gp_ranks ranks;
    gp_totals totals, cache;
    uint32_t cache_mask;
    const gp_measure_args *args;
    const gp_view *labels, *images;
    bool float_sums; /* this is the second sweep, which only sums float images */
} measure_sweep;

static void merge_cached(const measure_sweep *s, uint32_t entry) {
    gp_totals_layout layout = s->totals.layout;
    uint64_t *sums = gp_object_sums(s->cache, entry);
    const uint32_t *maxima = gp_object_maxima(s->cache, entry);
    if (!maxima[GP_OWN_LABEL])
        return;
    uint32_t place = gp_label_place(s->ranks, maxima[GP_OWN_LABEL]);
    gp_totals_merge(gp_object_sums(s->totals, place), sums, layout.sums,
                    gp_object_maxima(s->totals, place), maxima, layout.maxima);
    memset(sums, 0, gp_totals_words(layout) * sizeof *sums);
}

GP_INLINE void widen(uint32_t *bounds, int least, int greatest) {
    bounds[GP_LEAST] = GP_MAX(bounds[GP_LEAST], ~(uint32_t)least);
    bounds[GP_GREATEST] = GP_MAX(bounds[GP_GREATEST], (uint32_t)greatest);
}

GP_INLINE uint64_t sum_of_columns(gp_label_run run) {
    return (uint64_t)(run.end - run.start) * ((uint64_t)run.start + run.end - 1) / 2;
}

GP_INLINE void add_geometry(gp_label_run run, uint64_t *sums, uint32_t *maxima) {
    uint64_t length = (uint64_t)(run.end - run.start);
    sums[GP_AREA] += length;
    sums[GP_SUM_X] += sum_of_columns(run);
    sums[GP_SUM_Y] += length * run.y;
    sums[GP_SUM_Z] += length * run.z;
    widen(maxima + GP_BOUNDS_X, run.start, run.end - 1);
    widen(maxima + GP_BOUNDS_Y, run.y, run.y);
    widen(maxima + GP_BOUNDS_Z, run.z, run.z);
}

typedef struct {
    const uint32_t *labels;
    int32_t width, height;
} label_plane;

/* Of the 64 columns from `x` on, those of row `y` that hold the label. Only the first `count` need
 * be right. */
GP_INLINE uint64_t columns_of(label_plane plane, uint32_t label, int x, int y, int count) {
    enum { LANES = GP_LANES(uint32_t) };
    if (y < 0 || y >= plane.height)
        return 0;
    const uint32_t *row = plane.labels + (int64_t)y * plane.width;
    uint64_t columns = 0;
    if (x >= 0 && plane.width - x >= count + LANES) {
        for (int i = 0; i < count; i += LANES)
            columns |= (uint64_t)(gp_lanes_unlike(row + x + i, label) ^ ((1U << LANES) - 1)) << i;
        return columns;
    }
    for (int i = GP_MAX(-x, 0); i < count && i < plane.width - x; i++)
        columns |= (uint64_t)(row[x + i] == label) << i;
    return columns;
}

/* For each bit, how many of four words have it: exactly so many, by index. */
typedef struct {
    uint64_t exactly[4];
} bit_counts;

GP_INLINE bit_counts count_four(uint64_t a, uint64_t b, uint64_t c, uint64_t d) {
    uint64_t odd = a ^ b ^ c ^ d, two = (a & b) ^ (c & d) ^ ((a ^ b) & (c ^ d));
    return (bit_counts){{~(a | b | c | d), odd & ~two, two & ~odd, two & odd}};
}

/* Adds the edges of `count` pixels from `x` on, as gp_edge_kind tells them, but for all at once.
 * Bit 2 of each word stands for `x`. */
GP_INLINE void add_edges(label_plane plane, uint32_t label, int x, int y, int count,
                         uint64_t *edges) {
    uint64_t rows[5], rims[3];
    for (int i = 0; i < 5; i++)
        rows[i] = columns_of(plane, label, x - 2, y - 2 + i, count + 4);
    for (int i = 0; i < 3; i++)
        rims[i] = rows[i + 1] & ~(rows[i] & rows[i + 2] & rows[i + 1] << 1 & rows[i + 1] >> 1);
    bit_counts faces = count_four(rims[0], rims[2], rims[1] << 1, rims[1] >> 1);
    bit_counts corners = count_four(rims[0] << 1, rims[0] >> 1, rims[2] << 1, rims[2] >> 1);
    const uint64_t *f = faces.exactly, *c = corners.exactly;
    uint64_t own = rims[1] & ((UINT64_C(1) << count) - 1) << 2;
    edges[GP_EDGE_STRAIGHT] += __builtin_popcountll(own & (f[2] | f[3]) & (c[0] | c[1] | c[2]));
    edges[GP_EDGE_DIAGONAL] += __builtin_popcountll(own & ((f[0] & c[2]) | (f[1] & c[3])));
    edges[GP_EDGE_BENT] += __builtin_popcountll(own & f[1] & (c[1] | c[2]));
}

static void add_shape(const measure_sweep *s, gp_label_run run, uint64_t *sums) {
    enum { AT_ONCE = 60 };
    const gp_view *labels = s->labels;
    label_plane plane = {gp_view_row(labels, s->share.item, 0), labels->width, labels->height};
    for (int x = run.start, count; x < run.end; x += count) {
        count = GP_MIN(run.end - x, AT_ONCE);
        add_edges(plane, run.label, x, run.y, count, sums + GP_EDGES);
        uint64_t first = (uint64_t)x, n = (uint64_t)count;
        sums[GP_SUM_XX] += n * first * (first + n - 1) + (n - 1) * n * (2 * n - 1) / 6;
    }
    sums[GP_SUM_XY] += sum_of_columns(run) * run.y;
    sums[GP_SUM_YY] += (uint64_t)(run.end - run.start) * run.y * run.y;
}

/* The links within a run, and down from it. Only its ends can have one across a corner.
 * A run that a tile has cut short goes on in the next. */
static void add_links(const measure_sweep *s, gp_label_run run, uint64_t *links) {
    const gp_view *labels = s->labels;
    const uint32_t *row = gp_view_row(labels, s->share.item, run.y);
    bool has_right = run.end < labels->width, goes_on = has_right && row[run.end] == run.label;
    links[GP_SIDE_LINKS] += (uint64_t)(run.end - run.start - 1) + goes_on;
    if (run.y + 1 == labels->height)
        return;
    const uint32_t *below = gp_view_row(labels, s->share.item, run.y + 1);
    uint32_t down = 0;
    for (int x = run.start; x < run.end; x++)
        down += below[x] == run.label;
    links[GP_SIDE_LINKS] += down;
    links[GP_CORNER_LINKS] += run.start > 0 && row[run.start - 1] != run.label &&
                              below[run.start - 1] == run.label && below[run.start] != run.label;
    links[GP_CORNER_LINKS] +=
        has_right && !goes_on && below[run.end] == run.label && below[run.end - 1] != run.label;
}

GP_INLINE void add_image(const measure_sweep *s, int image, gp_label_run run, uint32_t place,
                         gp_totals own) {
    gp_measured measured = s->args->measured[image];
    if ((s->float_sums && measured.dtype != GP_F32) || measured.role == GP_MEASURED_PARENT)
        return;
    for (int channel = 0; channel < measured.channels; channel++) {
        gp_totals_layout at = gp_channel_layout(measured, channel);
        gp_gathering to = {gp_object_sums(own, 0) + at.sums, gp_object_maxima(own, 0) + at.maxima,
                           GP_INFINITE_BITS, 1};
        if (s->float_sums)
            to.scale = gp_moment_scale(gp_object_maxima(s->totals, place) + at.maxima);
        const char *row = gp_item_row(&s->images[image], s->share.item, channel, run.z, run.y);
        size_t bytes = gp_dtype_bytes(measured.dtype);
        /* The object is likely to go on below, where nothing else has touched the image. */
        size_t below = run.y + 2 < s->images[image].height ? 2 * s->images[image].pitch : 0;
        __builtin_prefetch(row + (below + run.start) * bytes);
        __builtin_prefetch(row + (below + run.end) * bytes);
        gp_gather(row + run.start * bytes, measured.dtype,
                  s->float_sums ? GP_SWEEP_SUMS : gp_first_sweep(measured.dtype),
                  run.end - run.start, to);
    }
}

GP_INLINE void add_to_object(const measure_sweep *s, gp_label_run run, uint32_t place,
                             gp_totals own) {
    if (!s->float_sums)
        add_geometry(run, own.data, gp_object_maxima(own, 0));
    if (!s->float_sums && s->args->shape)
        add_shape(s, run, own.data);
    if (!s->float_sums && s->args->extras.links_at)
        add_links(s, run, own.data + s->args->extras.links_at);
    if (s->args->extras.pair_at.sums) {
        const uint32_t *found = s->float_sums ? gp_object_maxima(s->totals, place) : NULL;
        GP_ISA(gp_pair_add_run)(&s->args->extras, s->images, s->share.item, run, found, own);
    }
    for (int image = 0; image < s->args->images; image++)
        add_image(s, image, run, place, own);
}

GP_INLINE void add_run(void *context, gp_label_run run) {
    const measure_sweep *s = context;
    uint32_t place = gp_label_place(s->ranks, run.label);
    gp_totals own = gp_totals_from(s->cache, place & s->cache_mask);
    uint32_t *maxima = gp_object_maxima(own, 0);
    if (maxima[GP_OWN_LABEL] != run.label) {
        merge_cached(s, place & s->cache_mask);
        maxima[GP_OWN_LABEL] = run.label;
        maxima[GP_OWN_ITEM] = (uint32_t)s->share.item;
    }
    add_to_object(s, run, place, own);
}

void GP_ISA(gp_totals_add_runs)(const gp_runs_job *job) {
    const measure_sweep s = {.share.item = job->item,
                             .totals = {job->found, job->totals.layout},
                             .args = job->args,
                             .labels = job->views,
                             .images = job->views ? job->views + GP_FIRST_MEASURED : NULL,
                             .float_sums = job->found != NULL};
    for (int i = 0; i < job->count; i++) {
        gp_label_run run = job->runs[i];
        gp_totals own = gp_totals_from(job->totals, run.label);
        run.label = gp_object_maxima(own, 0)[GP_OWN_LABEL];
        add_to_object(&s, run, job->runs[i].label, own);
    }
}

static void sweep_part(void *context, int64_t part, void *scratch) {
    measure_sweep s = *(const measure_sweep *)context;
    uint32_t cached = s.share.parts > 1 ? (uint32_t)gp_cached_objects(s.totals.layout) : 0;
    s.share.part = part;
    s.cache = s.totals;
    s.cache_mask = cached - 1;
    if (cached) {
        s.cache.data = scratch;
        memset(scratch, 0, cached * gp_totals_words(s.totals.layout) * sizeof(uint64_t));
    }
    gp_each_run(s.share, add_run, &s);
    for (uint32_t entry = 0; entry < cached; entry++)
        merge_cached(&s, entry);
}

void GP_ISA(gp_totals_gather)(const gp_index *index, int item, gp_totals totals,
                              const gp_measure_args *args, const gp_view *images, gp_cpu *cpu) {
    uint32_t places = index->ranges[item].places;
    if (!places)
        return;
    memset(totals.data, 0, places * gp_totals_words(totals.layout) * sizeof(uint64_t));
    measure_sweep s = {.share = {index, item, 0, GP_ISA(gp_index_parts)(index, cpu), cpu},
                       .ranks = gp_ranks_of(index, item),
                       .totals = totals,
                       .args = args,
                       .labels = &index->labels,
                       .images = images};
    gp_cpu_for(cpu, s.share.parts, sweep_part, &s);
    s.float_sums = args->extras.pair_at.sums && images[0].dtype == GP_F32;
    for (int image = 0; image < args->images; image++)
        s.float_sums |= args->measured[image].dtype == GP_F32;
    if (s.float_sums)
        gp_cpu_for(cpu, s.share.parts, sweep_part, &s);
}

/* Adds the parents and percentiles, which need the totals of the item's range first. */
static void follow_totals(const gp_call *call, gp_measure_kernel_args a, int item, gp_totals totals,
                          gp_cpu *cpu) {
    const gp_measure_args *args = call->args;
    a.totals = totals;
    for (int image = 0; image < args->images; image++) {
        a.image = call->in[GP_FIRST_MEASURED + image];
        a.measured = args->measured[image];
        if (a.measured.role == GP_MEASURED_PARENT)
            for (uint32_t place = 0; place < a.index.ranges[item].places; place++)
                gp_find_parents(&a, gp_totals_from(totals, place));
        else if (a.measured.role == GP_MEASURED_INTENSITY && a.extras.list_start_at)
            GP_ISA(gp_find_percentiles)(&a, item, cpu);
    }
}

void GP_ISA(gp_measure_whole)(const gp_call *call, gp_cpu *cpu) {
    gp_measure_kernel_args a = gp_measure_kernel_args_of(call);
    gp_portion portion = {0};
    uint32_t from = (uint32_t)*a.cursor;
    for (int item = (int)(*a.cursor >> 32); item < *call->items.count && !portion.next; item++) {
        const gp_label_range *range = &a.index.ranges[item];
        GP_ISA(gp_index_build)(&a.index, item, from, cpu);
        from = 0;
        if (portion.rows + range->places > (uint64_t)a.portion_rows) {
            portion.next = gp_cursor_at(item, 0);
            break;
        }
        gp_totals totals = gp_totals_from(a.totals, portion.rows);
        const gp_view *images = &call->in[GP_FIRST_MEASURED];
        GP_ISA(gp_totals_gather)(&a.index, item, totals, call->args, images, cpu);
        follow_totals(call, a, item, totals, cpu);
        portion.rows += range->places;
        if (!gp_label_range_is_last(range))
            portion.next = gp_cursor_at(item, range->last + 1);
    }
    *a.portion = portion;
}
