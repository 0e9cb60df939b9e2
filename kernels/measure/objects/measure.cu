#include "kernels/measure/objects/index.cuh"
#include "kernels/measure/objects/sweeps.cuh"

GP_KERNEL(measure_extents, gp_extents_kernel_args, GP_INDEX_THREADS) {
    constexpr int AHEAD = 8;
    int item = blockIdx.y, y = blockIdx.x * GP_BAND_ROWS;
    if (a.out.map[item] < 0)
        return;
    gp_view rows = a.in;
    rows.height = min((int)GP_BAND_ROWS, a.in.height - y);
    gp_packed_plane<GP_U32, 4> band = {rows, (const uint32_t *)gp_view_row(&a.in, item, y)};
    gp_extents own = {0, 0};
    for (int64_t first = 0; first < (int64_t)rows.pitch / 4 * rows.height;
         first += AHEAD * GP_INDEX_THREADS) {
        gp_pack<uint32_t, 4> packs[AHEAD];
        int inside[AHEAD];
#pragma unroll
        for (int p = 0; p < AHEAD; p++)
            inside[p] = band.load(first + p * GP_INDEX_THREADS + threadIdx.x, packs[p]);
#pragma unroll
        for (int i = 0; i < 4 * AHEAD; i++) {
            uint32_t label = i % 4 < inside[i / 4] ? packs[i / 4].at[i % 4] : 0;
            own = {max(own.negated_lowest, 0 - label), max(own.highest, label)};
        }
    }
    own.negated_lowest = gp_block_max(own.negated_lowest);
    own.highest = gp_block_max(own.highest);
    if (threadIdx.x == 0)
        ((gp_extents *)gp_view_row(&a.out, item, 0))[blockIdx.x] = own;
}

/* A portion ends before the first item that does not fit, or after the first item that has more
 * labels than its range. Every block works that out, and block 0 writes it down. */
GP_DEVICE gp_portion lay_out_portion(const gp_measure_kernel_args &a) {
    uint64_t inverted_next = 0, total = 0, totals = 0;
    for (int first = 0; first < *a.index.items.count && !inverted_next; first += GP_INDEX_THREADS) {
        int item = first + threadIdx.x;
        gp_label_range *range = item < *a.index.items.count ? &a.index.ranges[item] : nullptr;
        uint64_t places = range ? range->places : 0, added, next = ~0ULL;
        uint64_t start = total + gp_block_scan(places, added);
        total += added;
        if (range && start + places > (uint64_t)a.portion_rows)
            next = gp_cursor_at(item, 0);
        else if (range && !gp_label_range_is_last(range))
            next = gp_cursor_at(item, range->last + 1);
        inverted_next = gp_block_max(~next);
        totals = max(totals, gp_cursor_at(item, 0) < ~inverted_next ? start + places : 0);
        if (range && blockIdx.x == 0)
            range->start = start;
    }
    return {gp_block_max(totals), inverted_next ? ~inverted_next : 0};
}

GP_KERNEL(measure_prepare, gp_measure_kernel_args, GP_INDEX_THREADS) {
    int first = (int)(*a.cursor >> 32);
    gp_each_item(a.index, [&](int item) {
        gp_open_item(a.index, item, item >= first, item == first ? (uint32_t)*a.cursor : 0);
    });
    gp_build_levels(a.index);
    gp_portion portion = lay_out_portion(a);
    int64_t thread = blockIdx.x * GP_INDEX_THREADS + threadIdx.x;
    if (thread == 0)
        *a.portion = portion;
    for (int64_t i = thread; i < (int64_t)portion.rows * gp_totals_words(a.totals.layout);
         i += gridDim.x * GP_INDEX_THREADS)
        a.totals.data[i] = 0;
}

/* A byte for each row from two above `y` to two below, with a bit for each pixel of `label` from
 * two columns left of the lane's to two right of them. */
GP_DEVICE uint64_t neighbourhood(const gp_view &labels, int item, int x, int y, uint32_t label) {
    const uint32_t *plane = (const uint32_t *)gp_view_row(&labels, item, 0);
    int left = max(x - 2, 0), right = min(x + GP_LANE_COLUMNS, labels.pitch - 2);
    unsigned inside = (0xFF >> (8 - min(labels.width - x + 2, 8))) & (x ? 0xFF : 0xFC);
    uint64_t same = 0;
#pragma unroll
    for (int r = 0; r < 5; r++) {
        int at = min(max(y + r - 2, 0), labels.height - 1);
        const uint32_t *row = plane + (int64_t)at * labels.pitch;
        auto before = gp_load_pack<2>(row + left), after = gp_load_pack<2>(row + right);
        unsigned bits =
            gp_columns_with({{before.at[0], before.at[1], after.at[0], after.at[1]}}, label);
        bits = (bits & 3) | gp_columns_with(gp_load_pack<GP_LANE_COLUMNS>(row + x), label) << 2 |
               bits >> 2 << 6;
        same |= (uint64_t)(at == y + r - 2 ? bits & inside : 0) << 8 * r;
    }
    return same;
}

/* Second moments, from the tile's corner, and the steps of the perimeter. */
struct shape_gatherer : gp_totals_writer {
    using gp_totals_writer::gp_totals_writer;
    const gp_view *labels;
    uint32_t label;
    struct {
        uint32_t area, x, y, xx, xy, yy;
        uint64_t edges; /* 16 bits for each kind */
    } own = {};

    __device__ __forceinline__ void begin(uint32_t object) {
        label = object;
        own = {};
    }

    __device__ __forceinline__ void add(int row, unsigned columns, samples) {
        uint64_t same =
            neighbourhood(*labels, tile.item, tile.x + tile.column, tile.y + row, label);
        uint64_t rim = same & ~(same << 1 & same >> 1 & same << 8 & same >> 8);
        for (; columns; columns &= columns - 1) {
            uint32_t column = __ffs(columns) - 1, x = tile.column + column;
            uint32_t around = (uint32_t)(rim >> (9 + column)); /* from the pixel above and left */
            own.area++;
            own.x += x;
            own.y += row;
            own.xx += x * x;
            own.xy += x * row;
            own.yy += row * row;
            if (around & 0x000200)
                own.edges +=
                    1ULL << 16 * gp_edge_kind(__popc(around & 0x020502), __popc(around & 0x050005));
        }
    }

    __device__ __forceinline__ void join(int step, bool joined) {
        gp_add_lane(own.area, step, joined);
        gp_add_lane(own.x, step, joined);
        gp_add_lane(own.y, step, joined);
        gp_add_lane(own.xx, step, joined);
        gp_add_lane(own.xy, step, joined);
        gp_add_lane(own.yy, step, joined);
        gp_add_lane(own.edges, step, joined);
    }

    __device__ __forceinline__ void commit(uint32_t object) const {
        uint64_t *sums = totals_of(object).data, x = tile.x, y = tile.y;
        gp_atomic_add(&sums[GP_SUM_XX], own.xx + x * (2 * own.x + x * own.area));
        gp_atomic_add(&sums[GP_SUM_XY], own.xy + x * own.y + y * (own.x + x * own.area));
        gp_atomic_add(&sums[GP_SUM_YY], own.yy + y * (2 * own.y + y * own.area));
        for (int kind = 0; kind < GP_EDGE_NONE; kind++)
            gp_atomic_add(&sums[GP_EDGES + kind], own.edges >> 16 * kind & 0xFFFF);
    }
};

/* Each link is counted at its upper pixel, or within a row at its left one. */
struct link_gatherer : gp_totals_writer {
    using gp_totals_writer::gp_totals_writer;
    const gp_measure_kernel_args *a;
    uint32_t label = 0, sides = 0, corners = 0;

    __device__ __forceinline__ void begin(uint32_t object) {
        label = object;
        sides = corners = 0;
    }

    __device__ __forceinline__ void add(int row, unsigned columns, samples) {
        uint64_t same =
            neighbourhood(a->index.labels, tile.item, tile.x + tile.column, tile.y + row, label);
        uint32_t own = columns << 2, here = same >> 16 & 0xFF, below = same >> 24 & 0xFF;
        uint32_t only_below = below & ~here;
        sides += __popc(own & here >> 1) + __popc(own & below);
        corners += __popc(own & ~below & only_below >> 1) + __popc(own & ~below & only_below << 1);
    }

    __device__ __forceinline__ void join(int step, bool joined) {
        gp_add_lane(sides, step, joined);
        gp_add_lane(corners, step, joined);
    }

    __device__ __forceinline__ void commit(uint32_t object) const {
        uint64_t *links = totals_of(object).data + a->extras.links_at;
        gp_atomic_add(&links[GP_SIDE_LINKS], sides);
        gp_atomic_add(&links[GP_CORNER_LINKS], corners);
    }
};

template <gp_dtype D, gp_sweep SWEEP>
struct image_gatherer : gp_totals_writer {
    using gp_totals_writer::gp_totals_writer;
    using samples = gp_pack<gp_type_of<D>, GP_LANE_COLUMNS>;
    const gp_type_of<D> *corner;
    int pitch;
    gp_totals_layout at;
    gp_partial own = {};
    double scale = 1;

    __device__ __forceinline__ samples load(int row) const {
        return gp_load_pack<GP_LANE_COLUMNS>(corner + (int64_t)row * pitch);
    }

    __device__ __forceinline__ void begin(uint32_t label) {
        own = {};
        if (SWEEP == GP_SWEEP_SUMS)
            scale = gp_moment_scale(gp_object_maxima(totals_of(label), 0) + at.maxima);
    }

    __device__ __forceinline__ void add(int, unsigned columns, const samples &row) {
#pragma unroll
        for (int i = 0; i < GP_LANE_COLUMNS; i++)
            if (columns >> i & 1)
                gp_partial_add(&own, D, SWEEP, gp_word_at(row.at, D, i), GP_INFINITE_BITS, scale);
    }

    __device__ __forceinline__ void join(int step, bool joined) {
        gp_partial_join<D, SWEEP>(own, step, joined);
    }

    __device__ __forceinline__ void commit(uint32_t label) const {
        gp_totals to = totals_of(label);
        gp_partial_commit<D, SWEEP>(own, to.data + at.sums, gp_object_maxima(to, 0) + at.maxima);
    }
};

static_assert(GP_TILE_WIDTH * GP_BAND_ROWS <= GP_PARTIAL_SAMPLES, "a tile must fit a partial");

GP_KERNEL(measure_geometry, gp_measure_kernel_args, GP_INDEX_THREADS, 4) {
    gp_sweep_own_tile<gp_geometry>(a, [](gp_geometry &) {});
}

GP_KERNEL(measure_shape, gp_measure_kernel_args, GP_INDEX_THREADS) {
    gp_sweep_own_tile<shape_gatherer>(a, [&](shape_gatherer &gatherer) {
        gatherer.labels = &a.index.labels;
        gatherer.label = 0;
    });
}

GP_KERNEL(measure_links, gp_measure_kernel_args, GP_INDEX_THREADS) {
    gp_sweep_own_tile<link_gatherer>(a, [&](link_gatherer &gatherer) { gatherer.a = &a; });
}

GP_KERNEL(measure_parents, gp_measure_kernel_args, GP_INDEX_THREADS) {
    gp_each_raw_row(a, [&](gp_totals object) { gp_find_parents(&a, object); });
}

template <gp_dtype D, gp_sweep SWEEP>
GP_DEVICE void sweep_image(const gp_measure_kernel_args &a) {
    gp_sweep_own_tile<image_gatherer<D, SWEEP>>(a, [&](image_gatherer<D, SWEEP> &gatherer) {
        gatherer.corner = gatherer.tile.template corner<const gp_type_of<D>>(a.image, blockIdx.z);
        gatherer.pitch = a.image.pitch;
        gatherer.at = gp_channel_layout(a.measured, blockIdx.z);
    });
}

#define IMAGE_KERNEL(name, D, SWEEP, BLOCKS)                                                       \
    GP_KERNEL(name, gp_measure_kernel_args, GP_INDEX_THREADS, BLOCKS) {                            \
        sweep_image<D, SWEEP>(a);                                                                  \
    }
IMAGE_KERNEL(measure_u8, GP_U8, GP_SWEEP_BOTH, 4)
IMAGE_KERNEL(measure_u16, GP_U16, GP_SWEEP_BOTH, 4)
IMAGE_KERNEL(measure_u32, GP_U32, GP_SWEEP_BOTH, 2)
IMAGE_KERNEL(measure_extremes_f32, GP_F32, GP_SWEEP_EXTREMES, 4)
IMAGE_KERNEL(measure_sums_f32, GP_F32, GP_SWEEP_SUMS, 2)
