#include "kernels/measure/moments_cpu.h"
#include "kernels/measure/objects/runs.h"

/* One sweep over an item. Threads that share it gather into records of their own, each of which
 * stands for the slots with the same low bits, and merge one when another object needs it. */
typedef struct {
    gp_share share;
    gp_ranks ranks;
    gp_records records, cache;
    uint32_t cache_mask;
    const gp_measure_args *args;
    const gp_view *images;
    bool float_sums; /* the second sweep, which takes nothing else */
} sweep;

static void merge_cached(const sweep *s, uint32_t entry) {
    gp_layout layout = s->records.layout;
    uint64_t *sums = gp_record_sums(s->cache, entry);
    const uint32_t *keys = gp_record_keys(s->cache, entry);
    if (!keys[GP_KEY_LABEL])
        return;
    uint32_t slot = gp_label_slot(s->ranks, keys[GP_KEY_LABEL]);
    gp_totals_merge(gp_record_sums(s->records, slot), sums, layout.sums,
                    gp_record_keys(s->records, slot), keys, layout.keys);
    memset(sums, 0, gp_record_words(layout) * sizeof *sums);
}

GP_INLINE void widen(uint32_t *bounds, int least, int greatest) {
    bounds[GP_KEY_LEAST] = GP_MAX(bounds[GP_KEY_LEAST], ~(uint32_t)least);
    bounds[GP_KEY_GREATEST] = GP_MAX(bounds[GP_KEY_GREATEST], (uint32_t)greatest);
}

GP_INLINE uint64_t sum_of_columns(gp_run run) {
    return (uint64_t)(run.end - run.start) * ((uint64_t)run.start + run.end - 1) / 2;
}

GP_INLINE void add_geometry(gp_run run, uint64_t *sums, uint32_t *keys) {
    uint64_t length = (uint64_t)(run.end - run.start);
    sums[GP_AREA] += length;
    sums[GP_SUM_X] += sum_of_columns(run);
    sums[GP_SUM_Y] += length * run.y;
    sums[GP_SUM_Z] += length * run.z;
    widen(keys + GP_BOUNDS_X, run.start, run.end - 1);
    widen(keys + GP_BOUNDS_Y, run.y, run.y);
    widen(keys + GP_BOUNDS_Z, run.z, run.z);
}

typedef struct {
    const uint32_t *labels;
    int32_t width, height;
} label_plane;

GP_INLINE bool is_rim(label_plane plane, uint32_t label, int x, int y) {
    if (x < 0 || y < 0 || x >= plane.width || y >= plane.height)
        return false;
    const uint32_t *at = plane.labels + (int64_t)y * plane.width + x;
    return *at == label &&
           (x == 0 || y == 0 || x == plane.width - 1 || y == plane.height - 1 || at[-1] != label ||
            at[1] != label || at[-plane.width] != label || at[plane.width] != label);
}

static int rim_edge_kind(label_plane plane, uint32_t label, int x, int y) {
    int faces = 0, corners = 0;
    for (int side = -1; side <= 1; side += 2) {
        faces += is_rim(plane, label, x + side, y) + is_rim(plane, label, x, y + side);
        corners += is_rim(plane, label, x + side, y - 1) + is_rim(plane, label, x + side, y + 1);
    }
    return gp_edge_kind(faces, corners);
}

static void add_shape(const sweep *s, gp_run run, uint64_t *sums) {
    const gp_view *labels = &s->share.index->labels;
    label_plane plane = {gp_view_row(labels, s->share.item, 0), labels->width, labels->height};
    uint64_t edges[GP_EDGE_NONE + 1] = {0}, squares = 0;
    for (int x = run.start; x < run.end; x++) {
        squares += (uint64_t)x * x;
        if (is_rim(plane, run.label, x, run.y))
            edges[rim_edge_kind(plane, run.label, x, run.y)]++;
    }
    sums[GP_SUM_XX] += squares;
    sums[GP_SUM_XY] += sum_of_columns(run) * run.y;
    sums[GP_SUM_YY] += (uint64_t)(run.end - run.start) * run.y * run.y;
    for (int kind = 0; kind < GP_EDGE_NONE; kind++)
        sums[GP_EDGES + kind] += edges[kind];
}

GP_INLINE void add_image(const sweep *s, int image, gp_run run, uint32_t slot, gp_records own) {
    gp_measured measured = s->args->measured[image];
    if (s->float_sums && measured.dtype != GP_F32)
        return;
    for (int channel = 0; channel < measured.channels; channel++) {
        gp_layout at = gp_channel_layout(measured, channel);
        gp_gathering to = {gp_record_sums(own, 0) + at.sums, gp_record_keys(own, 0) + at.keys,
                           GP_INFINITE_BITS, 1};
        if (s->float_sums)
            to.scale = gp_moment_scale(gp_record_keys(s->records, slot) + at.keys);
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

GP_INLINE void add_run(void *context, gp_run run) {
    const sweep *s = context;
    uint32_t slot = gp_label_slot(s->ranks, run.label);
    gp_records own = gp_records_from(s->cache, slot & s->cache_mask);
    uint32_t *keys = gp_record_keys(own, 0);
    if (keys[GP_KEY_LABEL] != run.label) {
        merge_cached(s, slot & s->cache_mask);
        keys[GP_KEY_LABEL] = run.label;
        keys[GP_KEY_ITEM] = (uint32_t)s->share.item;
    }
    if (!s->float_sums)
        add_geometry(run, own.data, keys);
    if (!s->float_sums && s->args->shape)
        add_shape(s, run, own.data);
    for (int image = 0; image < s->args->images; image++)
        add_image(s, image, run, slot, own);
}

static void sweep_part(void *context, int64_t part, void *scratch) {
    sweep s = *(const sweep *)context;
    uint32_t cached = s.share.parts > 1 ? (uint32_t)gp_cached_records(s.records.layout) : 0;
    s.share.part = part;
    s.cache = s.records;
    s.cache_mask = cached - 1;
    if (cached) {
        s.cache.data = scratch;
        memset(scratch, 0, cached * gp_record_words(s.records.layout) * sizeof(uint64_t));
    }
    gp_each_run(s.share, add_run, &s);
    for (uint32_t entry = 0; entry < cached; entry++)
        merge_cached(&s, entry);
}

void GP_ISA(gp_records_gather)(const gp_index *index, int item, gp_records records,
                               const gp_measure_args *args, const gp_view *images, gp_cpu *cpu) {
    uint32_t slots = index->windows[item].slots;
    if (!slots)
        return;
    memset(records.data, 0, slots * gp_record_words(records.layout) * sizeof(uint64_t));
    sweep s = {.share = {index, item, 0, GP_ISA(gp_index_parts)(index, cpu)},
               .ranks = gp_ranks_of(index, item),
               .records = records,
               .args = args,
               .images = images};
    gp_cpu_for(cpu, s.share.parts, sweep_part, &s);
    for (int image = 0; image < args->images; image++)
        s.float_sums |= args->measured[image].dtype == GP_F32;
    if (s.float_sums)
        gp_cpu_for(cpu, s.share.parts, sweep_part, &s);
}

void GP_ISA(gp_measure_whole)(const gp_call *call, gp_cpu *cpu) {
    gp_measure_launch a = gp_measure_launch_of(call);
    gp_portion page = {0};
    uint32_t from = (uint32_t)*a.cursor;
    for (int item = (int)(*a.cursor >> 32); item < *call->items.count && !page.next; item++) {
        const gp_window *window = &a.index.windows[item];
        GP_ISA(gp_index_build)(&a.index, item, from, cpu);
        from = 0;
        if (page.rows + window->slots > (uint64_t)a.portion_rows) {
            page.next = gp_cursor_at(item, 0);
            break;
        }
        gp_records records = gp_records_from(a.records, page.rows);
        const gp_view *images = &call->in[GP_FIRST_MEASURED];
        GP_ISA(gp_records_gather)(&a.index, item, records, call->args, images, cpu);
        page.rows += window->slots;
        if (!gp_window_is_last(window))
            page.next = gp_cursor_at(item, window->last + 1);
    }
    *a.page = page;
}
