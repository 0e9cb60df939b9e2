#include "kernels/edges/hysteresis.h"
#include "kernels/linear/floats.h"

enum { BAND_SAMPLES = 1 << 17 };

typedef struct {
    const gp_call *call;
    int band_rows, bands; /* of each item */
} job;

typedef struct {
    const gp_call *call;
    gp_edge_forest forest;
    int item, y0, y1;
} band;

static band band_of(const job *j, int64_t index) {
    int item = (int)(index / j->bands), y0 = (int)(index % j->bands) * j->band_rows;
    return (band){j->call, gp_edge_forest_of(j->call->scratch, &j->call->out, item), item, y0,
                  GP_MIN(y0 + j->band_rows, j->call->out.height)};
}

/* Floods a row from its own strong bits and those of the row `beside` it. */
static void flood_row(gp_edge_word *row, const gp_edge_word *beside, int across) {
#pragma omp simd
    for (int column = 0; column < across; column++) {
        uint32_t weak = row[column].pending | row[column].strong;
        uint32_t seeds = (row[column].strong | gp_bits_widen(beside[column].strong)) & weak;
        uint32_t strong = gp_runs_holding(weak, seeds);
        row[column].pending = weak & ~strong;
        row[column].strong = strong;
    }
}

/* One sweep down and one up. */
static void flood_band(void *context, int64_t index, void *scratch) {
    (void)scratch;
    band b = band_of(context, index);
    int across = b.forest.across;
    for (int y = b.y0; y < b.y1; y++) {
        gp_edge_word *row = b.forest.words + (int64_t)y * across;
        memcpy(row, gp_view_row(&b.call->in[0], b.item, y), (size_t)across * sizeof *row);
        flood_row(row, y > b.y0 ? row - across : row, across);
    }
    for (int y = b.y1 - 1; y >= b.y0; y--) {
        int64_t first = (int64_t)y * across;
        gp_edge_word *row = b.forest.words + first;
        flood_row(row, y + 1 < b.y1 ? row + across : row, across);
        for (int column = 0; column < across; column++)
            if (row[column].pending)
                gp_edge_plant(b.forest, first + column, row[column].pending, row[column].strong);
    }
}

static void join_band(void *context, int64_t index, void *scratch) {
    (void)scratch;
    band b = band_of(context, index);
    for (int y = b.y0; y < b.y1; y++) {
        const gp_edge_word *row = b.forest.words + (int64_t)y * b.forest.across;
        for (int column = 0; column < b.forest.across; column++)
            if (row[column].pending)
                gp_edge_join(b.forest, column, y);
    }
}

GP_INLINE void write_bytes(uint32_t bits, uint8_t out[32]) {
#if GP_VECTOR_BYTES == 64
    _mm256_storeu_si256((__m256i *)out, _mm256_movm_epi8(bits));
#elif GP_VECTOR_BYTES == 32
    const int64_t ones = 0x0101010101010101;
    __m256i masks = _mm256_set1_epi64x((int64_t)0x8040201008040201U);
    __m256i spread = _mm256_shuffle_epi8(_mm256_set1_epi32((int)bits),
                                         _mm256_setr_epi64x(0, ones, 2 * ones, 3 * ones));
    _mm256_storeu_si256((__m256i *)out, _mm256_cmpeq_epi8(spread & masks, masks));
#else
    for (int i = 0; i < 32; i++)
        out[i] = (uint8_t)(gp_bits_bytes(bits >> i / 4 * 4) >> i % 4 * 8);
#endif
}

static void mask_band(void *context, int64_t index, void *scratch) {
    (void)scratch;
    band b = band_of(context, index);
    int whole = b.call->out.width / 32, rest = b.call->out.width % 32;
    for (int y = b.y0; y < b.y1; y++) {
        uint8_t *out = gp_view_row(&b.call->out, b.item, y), last[32];
        int64_t word = (int64_t)y * b.forest.across;
        for (int column = 0; column < whole; column++, out += 32)
            write_bytes(gp_edge_resolve(b.forest, word++, UINT32_MAX), out);
        if (rest) {
            write_bytes(gp_edge_resolve(b.forest, word, UINT32_MAX), last);
            memcpy(out, last, (size_t)rest);
        }
    }
}

void GP_ISA(gp_hysteresis_whole)(const gp_call *call, gp_cpu *cpu) {
    job j = {.call = call, .band_rows = GP_MAX(BAND_SAMPLES / call->out.width, 32)};
    j.bands = GP_CEIL_DIV(call->out.height, j.band_rows);
    int64_t tasks = (int64_t)j.bands * *call->items.count;
    gp_cpu_for(cpu, tasks, flood_band, &j);
    gp_cpu_for(cpu, tasks, join_band, &j);
    gp_cpu_for(cpu, tasks, mask_band, &j);
}
