#include "kernels/common/vector.h"
#include "kernels/segment/runs.h"

#define LOAD(place) __atomic_load_n(&(place), __ATOMIC_RELAXED)
#define STORE(place, value) __atomic_store_n(&(place), value, __ATOMIC_RELAXED)

/* Halves the path on the way. Only roots are ever linked, so this is safe beside other threads. */
GP_INLINE uint32_t find_root(uint32_t *parent, uint32_t run) {
    for (;;) {
        uint32_t above = LOAD(parent[run]), higher = LOAD(parent[above]);
        if (above == higher)
            return above;
        STORE(parent[run], higher);
        run = higher;
    }
}

GP_INLINE void unite(uint32_t *parent, uint32_t a, uint32_t b, bool shared) {
    for (;;) {
        a = find_root(parent, a);
        b = find_root(parent, b);
        uint32_t low = GP_MIN(a, b), high = GP_MAX(a, b);
        if (!shared) {
            parent[high] = low;
            return;
        }
        if (low == high || __atomic_compare_exchange_n(&parent[high], &high, low, true,
                                                       __ATOMIC_RELAXED, __ATOMIC_RELAXED))
            return;
    }
}

void GP_ISA(gp_runs_count)(const gp_part *part) {
    const gp_view *bits = &part->call->in[0];
    uint32_t *counts = gp_forest_of(part).first;
    gp_range rows = gp_part_range(part, gp_item_rows(part->call));
    for (int row = (int)rows.begin; row < rows.end && !gp_part_stops_at(part, row); row++) {
        const uint64_t *words = gp_view_row(bits, part->item, row);
        uint64_t carry = 0;
        uint32_t count = 0;
        for (int i = 0; i < bits->width; i++) {
            count += (uint32_t)__builtin_popcountll(words[i] & ~(words[i] << 1 | carry));
            carry = words[i] >> 63;
        }
        counts[row] = count;
    }
}

void GP_ISA(gp_runs_plant)(const gp_part *part) {
    gp_forest forest = gp_forest_of(part);
    int rows = gp_item_rows(part->call);
    uint32_t next = 1;
    for (int row = 0; row < rows; row++) {
        uint32_t count = forest.first[row];
        forest.first[row] = next;
        next += count;
    }
    forest.first[rows] = next;
    for (gp_range rest = {0, next}, chunk; gp_part_next_chunk(part, &rest, &chunk);)
        for (uint32_t run = (uint32_t)chunk.begin, end = (uint32_t)chunk.end; run < end; run++)
            forest.parent[run] = run;
}

/* Two runs touch if the one that starts later does so beside the other, which finds each pair
 * once. `a_run` and `b_run` are the numbers of the last runs before the rows. */
GP_INLINE void link_rows(uint32_t *parent, const uint64_t *a, uint32_t a_run, const uint64_t *b,
                         uint32_t b_run, int words, bool diagonal, bool shared) {
    uint64_t a_carry = 0, b_carry = 0, corners = diagonal ? UINT64_MAX : 0;
    for (int i = 0; i < words; i++) {
        uint64_t a_left = a[i] << 1 | a_carry, b_left = b[i] << 1 | b_carry;
        uint64_t a_starts = a[i] & ~a_left, b_starts = b[i] & ~b_left;
        uint64_t meetings =
            (a_starts & (b[i] | (b_left & corners))) | (b_starts & (a[i] | (a_left & corners)));
        a_carry = a[i] >> 63;
        b_carry = b[i] >> 63;
        for (; meetings; meetings &= meetings - 1) {
            uint64_t so_far = meetings ^ (meetings - 1);
            unite(parent, a_run + (uint32_t)__builtin_popcountll(a_starts & so_far),
                  b_run + (uint32_t)__builtin_popcountll(b_starts & so_far), shared);
        }
        a_run += (uint32_t)__builtin_popcountll(a_starts);
        b_run += (uint32_t)__builtin_popcountll(b_starts);
    }
}

void GP_ISA(gp_runs_link)(const gp_part *part) {
    const gp_view *bits = &part->call->in[0];
    gp_forest forest = gp_forest_of(part);
    bool diagonal = gp_lattice_of(part->call)->diagonal;
    gp_range rows = gp_part_range(part, gp_item_rows(part->call));
    for (int row = (int)rows.begin; row < rows.end && !gp_part_stops_at(part, row); row++) {
        if (forest.first[row] == forest.first[row + 1])
            continue;
        int y = row % bits->height, z = row / bits->height;
        for (int which = 0; which < 4; which++) {
            int other = row - gp_earlier_row(which, y, z, bits->height, diagonal);
            if (other != row)
                link_rows(forest.parent, gp_view_row(bits, part->item, row), forest.first[row] - 1,
                          gp_view_row(bits, part->item, other), forest.first[other] - 1,
                          bits->width, diagonal, part->count > 1);
        }
    }
}

void GP_ISA(gp_runs_link_border)(const gp_part *part) {
    const gp_call *call = part->call;
    gp_forest forest = gp_forest_of(part);
    int height = call->out.height, last = call->out.width - 1;
    bool shared = part->count > 1;
    gp_range rows = gp_part_range(part, gp_item_rows(call));
    for (int row = (int)rows.begin; row < rows.end && !gp_part_stops_at(part, row); row++) {
        const uint64_t *words = gp_view_row(&call->in[0], part->item, row);
        if (gp_is_border_row(row % height, row / height, height, gp_lattice_of(call)->depth))
            for (uint32_t run = forest.first[row]; run < forest.first[row + 1]; run++)
                unite(forest.parent, run, 0, shared);
        if (words[0] & 1)
            unite(forest.parent, forest.first[row], 0, shared);
        if (words[last / 64] >> last % 64)
            unite(forest.parent, forest.first[row + 1] - 1, 0, shared);
    }
}

void GP_ISA(gp_runs_flatten)(const gp_part *part) {
    gp_forest forest = gp_forest_of(part);
    gp_range rest = {1, forest.first[gp_item_rows(part->call)]}, chunk;
    while (gp_part_next_chunk(part, &rest, &chunk))
        for (uint32_t run = (uint32_t)chunk.begin, end = (uint32_t)chunk.end; run < end; run++)
            forest.parent[run] = forest.parent[forest.parent[run]];
}
