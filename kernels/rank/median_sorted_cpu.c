/* A tile's samples are sorted, and cut into groups of 64. Each output column remembers the group of
 * its last median and how many samples of its window lie in earlier ones. A step down corrects that
 * count by the row that enters and the row that leaves, for all columns at once; the new median is
 * then a short walk away. */
#include "kernels/common/vector.h"
#include "kernels/rank/median.h"

#ifdef __x86_64__
#include <immintrin.h>
#endif

enum { GROUP = 64, MAX_SIDE = 128, DIGITS = 256 };

typedef struct {
    gp_median_args size;
    int y, x, height, width; /* of the outputs */
    int input_height, input_width, samples;
    uint64_t *entries, *spare; /* ordinal << 32 | place */
    uint8_t *rows, *columns;   /* by rank */
    uint16_t *groups;          /* by place: row, then slice, then column */
} sorted_tile;

/* An entry's lower half has the row, the slice and the column, in a byte each. */
GP_INLINE void gather_row(const char *row, gp_dtype dtype, int width, int x, int count,
                          uint32_t place, uint64_t *entries) {
    int first = GP_MAX(-x, 0), end = GP_MIN(count, width - x);
#pragma omp simd
    for (int i = first; i < end; i++)
        entries[i] =
            (uint64_t)gp_median_ordinal(gp_word_at(row, dtype, x + i), dtype) << 32 | (place + i);
    for (int i = first - 1; i >= 0; i--)
        entries[i] = entries[i + 1] - 1;
    for (int i = end; i < count; i++)
        entries[i] = entries[i - 1] + 1;
}

static void gather(const gp_median_source *source, sorted_tile *t) {
    const gp_view *in = source->view;
    int x = t->x - t->size.x / 2;
    uint64_t *entries = t->entries;
    for (int y = 0; y < t->input_height; y++) {
        for (int slice = 0; slice < t->size.z; slice++, entries += t->input_width) {
            const char *row = gp_median_row(source, slice, t->y + y);
            uint32_t place = (uint32_t)(y << 16 | slice << 8);
            if (in->dtype == GP_U16)
                gather_row(row, GP_U16, in->width, x, t->input_width, place, entries);
            else if (in->dtype == GP_F32)
                gather_row(row, GP_F32, in->width, x, t->input_width, place, entries);
            else
                gather_row(row, in->dtype, in->width, x, t->input_width, place, entries);
        }
    }
}

/* One pass of a radix sort. The two halves go through counters of their own, since a run of one
 * digit would otherwise wait for a single counter at every step. */
static void sort_by_digit(sorted_tile *t, int shift) {
    uint32_t places[2][DIGITS] = {{0}};
    const uint64_t *lower = t->entries, *upper = lower + t->samples / 2;
    uint64_t *sorted = t->spare;
    int half = t->samples / 2, odd = t->samples % 2;
    for (int i = 0; i < half; i++) {
        places[0][lower[i] >> shift & 255]++;
        places[1][upper[i] >> shift & 255]++;
    }
    if (odd)
        places[1][upper[half] >> shift & 255]++;
    for (uint32_t digit = 0, start = 0; digit < DIGITS; digit++) {
        uint32_t middle = start + places[0][digit], end = middle + places[1][digit];
        places[0][digit] = start;
        places[1][digit] = middle;
        start = end;
    }
    for (int i = 0; i < half; i++) {
        uint64_t a = lower[i], b = upper[i];
        sorted[places[0][a >> shift & 255]++] = a;
        sorted[places[1][b >> shift & 255]++] = b;
    }
    if (odd)
        sorted[places[1][upper[half] >> shift & 255]] = upper[half];
    t->spare = t->entries;
    t->entries = sorted;
}

/* Only the bits in which some ordinals differ are sorted by. */
static void sort(sorted_tile *t) {
    const uint64_t *entries = t->entries;
    uint64_t differing = 0;
    for (int i = 0; i < t->samples; i++)
        differing |= entries[i] ^ entries[0];
    for (differing &= ~(uint64_t)UINT32_MAX; differing;) {
        int shift = __builtin_ctzll(differing);
        sort_by_digit(t, shift);
        differing &= ~((uint64_t)255 << shift);
    }
}

static void index_ranks(const sorted_tile *t) {
    const uint64_t *entries = t->entries;
    uint8_t *rows = t->rows, *columns = t->columns;
    uint32_t *indices = (uint32_t *)t->spare;
    uint32_t slices = (uint32_t)t->size.z, width = (uint32_t)t->input_width;
    int samples = t->samples;
#pragma omp simd
    for (int rank = 0; rank < samples; rank++) {
        uint32_t place = (uint32_t)entries[rank];
        rows[rank] = (uint8_t)(place >> 16);
        columns[rank] = (uint8_t)place;
        indices[rank] = ((place >> 16) * slices + (place >> 8 & 255)) * width + (place & 255);
    }
    memset(rows + samples, UINT8_MAX, GROUP);
    uint16_t *groups = t->groups;
    for (int rank = 0; rank < samples; rank++)
        groups[indices[rank]] = (uint16_t)((unsigned)rank / GROUP);
}

/* A bit for each lane in which both values are within their limits. */
GP_INLINE uint64_t both_within(gp_vu8 a, uint8_t a_limit, gp_vu8 b, uint8_t b_limit) {
#if defined(GP_FOR_AVX512)
    return _mm512_mask_cmple_epu8_mask(
        _mm512_cmple_epu8_mask((__m512i)a, _mm512_set1_epi8((char)a_limit)), (__m512i)b,
        _mm512_set1_epi8((char)b_limit));
#else
    gp_vu8 within = (gp_vu8)((a <= a_limit) & (b <= b_limit));
#if defined(GP_FOR_AVX2)
    return (uint32_t)_mm256_movemask_epi8((__m256i)within);
#elif defined(__x86_64__)
    return (uint32_t)_mm_movemask_epi8((__m128i)within);
#else
    uint64_t bits = 0;
    for (int i = 0; i < GP_VECTOR_BYTES; i++)
        bits |= (uint64_t)(within[i] & 1) << i;
    return bits;
#endif
#endif
}

/* Which samples of a group lie in the window of an output. */
GP_INLINE uint64_t window_bits(const sorted_tile *t, int group, int y, int x) {
    uint64_t bits = 0;
#pragma GCC unroll 4
    for (int i = 0; i < GROUP; i += GP_VECTOR_BYTES) {
        gp_vu8 down = *(const gp_vu8 *)(t->rows + group * GROUP + i) - (uint8_t)y;
        gp_vu8 across = *(const gp_vu8 *)(t->columns + group * GROUP + i) - (uint8_t)x;
        bits |= both_within(down, (uint8_t)(t->size.y - 1), across, (uint8_t)(t->size.x - 1)) << i;
    }
    return bits;
}

GP_INLINE int nth_bit(uint64_t bits, int n) {
#if GP_VECTOR_BYTES > 16
    return __builtin_ctzll(_pdep_u64((uint64_t)1 << n, bits));
#else
    for (; n; n--)
        bits &= bits - 1;
    return __builtin_ctzll(bits);
#endif
}

typedef struct {
    uint16_t group[MAX_SIDE];
    int32_t to_skip[MAX_SIDE]; /* samples of the window from that group's start to the median */
} column_state;

/* Accounts for a row of input that enters the windows (sign 1) or leaves them (sign -1). There are
 * fewer than 2^15 groups, so the top bit of a difference says which comes first. */
GP_INLINE void count_row(const sorted_tile *t, column_state *state, int y, int sign) {
    for (int x = 0; x < t->width; x += GP_LANES(uint16_t)) {
        const uint16_t *groups = t->groups + y * t->size.z * t->input_width + x;
        gp_vu16 pivot = *(const gp_vu16 *)(state->group + x), earlier = {0};
        for (int slice = 0; slice < t->size.z; slice++, groups += t->input_width) {
#pragma GCC unroll 2
            for (int i = 0; i < t->size.x; i++)
                earlier += (*(const gp_vu16 *)(groups + i) - pivot) >> 15;
        }
        uint16_t counts[GP_LANES(uint16_t)];
        *(gp_vu16 *)counts = earlier;
        for (int i = 0; i < GP_LANES(uint16_t); i++)
            state->to_skip[x + i] -= sign * counts[i];
    }
}

GP_INLINE uint32_t find_median(const sorted_tile *t, column_state *state, int y, int x) {
    int group = state->group[x], to_skip = state->to_skip[x];
    uint64_t bits;
    if (to_skip < 0) {
        do {
            bits = window_bits(t, --group, y, x);
            to_skip += __builtin_popcountll(bits);
        } while (to_skip < 0);
    } else {
        for (; __builtin_popcountll(bits = window_bits(t, group, y, x)) <= to_skip; group++)
            to_skip -= __builtin_popcountll(bits);
    }
    state->group[x] = (uint16_t)group;
    state->to_skip[x] = to_skip;
    return (uint32_t)(t->entries[group * GROUP + nth_bit(bits, to_skip)] >> 32);
}

static void select_medians(sorted_tile t, const gp_view *out, int item) {
    column_state state;
    for (int x = 0; x < MAX_SIDE; x++) {
        state.group[x] = (uint16_t)(t.samples / 2 / GROUP);
        state.to_skip[x] = t.size.z * t.size.y * t.size.x / 2;
    }
    for (int y = 0; y < t.size.y - 1; y++)
        count_row(&t, &state, y, 1);
    gp_dtype dtype = out->dtype;
    for (int y = 0; y < t.height; y++) {
        count_row(&t, &state, y + t.size.y - 1, 1);
        uint32_t ordinals[MAX_SIDE];
        for (int x = 0; x < t.width; x++)
            ordinals[x] = find_median(&t, &state, y, x);
        void *row = gp_view_row(out, item, t.y + y);
        for (int x = 0; x < t.width; x++)
            gp_word_put(row, dtype, t.x + x, gp_median_word(ordinals[x], dtype));
        count_row(&t, &state, y, -1);
    }
}

void GP_ISA(gp_median_sorted_rows)(const gp_call *call, int item, int y0, int y1, void *scratch) {
    const gp_view *out = &call->out;
    gp_median_args size = *(const gp_median_args *)call->args;
    gp_median_source source = gp_median_source_of(&call->in[0], call->items.at, item, size);
    size_t capacity = gp_sorted_cpu_capacity(size, out);
    sorted_tile t = {.size = size, .entries = scratch};
    t.spare = t.entries + capacity;
    t.groups = (uint16_t *)(t.spare + capacity);
    t.rows = (uint8_t *)(t.groups + capacity);
    t.columns = t.rows + capacity;
    int bands = GP_CEIL_DIV(y1 - y0, gp_sorted_cpu_side(size, size.y, out->height));
    for (t.y = y0; t.y < y1; t.y += t.height, bands--) {
        t.height = GP_CEIL_DIV(y1 - t.y, bands);
        t.input_height = t.height + size.y - 1;
        for (t.x = 0; t.x < out->width; t.x += t.width) {
            t.width = gp_sorted_cpu_side(size, size.x, out->width - t.x);
            t.input_width = t.width + size.x - 1;
            t.samples = size.z * t.input_height * t.input_width;
            gather(&source, &t);
            sort(&t);
            index_ranks(&t);
            select_medians(t, out, item);
        }
    }
}
