/* Weak edges that touch a strong one become strong, a 32-bit word at a time: first within bands, in
 * parallel, and then from the seams between them over each whole plane, which leaves little to do.
 * A word is visited only when it has gained a bit, so the time does not depend on how an edge
 * winds. */
#include "kernels/edges/hysteresis.h"
#include "kernels/linear/floats.h"

enum { BAND_SAMPLES = 1 << 18, WORDS_BETWEEN_ASKING = 65536 };

typedef struct {
    const gp_call *call;
    const gp_cpu *cpu;
    int band_rows, bands; /* of each item */
} hysteresis_job;

typedef struct {
    int32_t column, y;
} word_place;

/* Rows [y0, y1) of a plane, to which a flood keeps. */
typedef struct {
    gp_edge_word *words;
    bool *stacked;
    word_place *stack; /* with room for all the band's words */
    int item, across, y0, y1;
} band;

static band rows_of(const gp_call *call, int item, int y0, int y1) {
    band b = {.item = item, .across = gp_ridge_words(call->out.width), .y0 = y0, .y1 = y1};
    int64_t words = (int64_t)b.across * call->out.height;
    b.words = (gp_edge_word *)((char *)call->scratch +
                               (size_t)item * gp_hysteresis_bytes(&call->out, GP_BACKEND_CPU));
    word_place *stacks = (word_place *)(b.words + words);
    b.stack = stacks + (int64_t)b.across * y0;
    b.stacked = (bool *)(stacks + words);
    return b;
}

static band band_of(const hysteresis_job *j, int64_t index) {
    int y0 = (int)(index % j->bands) * j->band_rows;
    return rows_of(j->call, (int)(index / j->bands), y0,
                   GP_MIN(y0 + j->band_rows, j->call->out.height));
}

/* The runs of `bits` that hold one of the `seeds`, which are among them. */
GP_INLINE uint32_t runs_holding(uint32_t bits, uint32_t seeds) {
    seeds |= bits & ~(bits + seeds); /* the carry goes up a run */
    for (int step = 1; step < 32; step *= 2) {
        seeds |= bits & seeds >> step;
        bits &= bits >> step;
    }
    return seeds;
}

/* Makes strong the pending runs of a word that have a bit in `reach`. Returns the stack's top. */
GP_INLINE word_place *reach_word(const band *b, word_place *top, int column, int y,
                                 uint32_t reach) {
    int64_t index = (int64_t)y * b->across + column;
    gp_edge_word *word = &b->words[index];
    if (!(word->pending & reach))
        return top;
    uint32_t gained = runs_holding(word->pending, word->pending & reach);
    *word = (gp_edge_word){word->pending & ~gained, word->strong | gained};
    if (!b->stacked[index])
        *top++ = (word_place){column, y};
    b->stacked[index] = true;
    return top;
}

GP_INLINE word_place *reach_neighbours(const band *b, word_place *top, word_place at) {
    int64_t index = (int64_t)at.y * b->across + at.column;
    uint32_t strong = b->words[index].strong;
    int above = GP_MAX(at.y - 1, b->y0), below = GP_MIN(at.y + 1, b->y1 - 1);
    b->stacked[index] = false;
    top = reach_word(b, top, at.column, above, gp_bits_widen(strong));
    top = reach_word(b, top, at.column, below, gp_bits_widen(strong));
    for (int y = above; strong & 1 && at.column > 0 && y <= below; y++)
        top = reach_word(b, top, at.column - 1, y, 1U << 31);
    for (int y = above; strong >> 31 && at.column + 1 < b->across && y <= below; y++)
        top = reach_word(b, top, at.column + 1, y, 1);
    return top;
}

/* Returns early if the run is cancelled: from a seam, one edge may wind over the whole plane. */
static void flood_from_row(band b, int y, const gp_cpu *cpu) {
    uint32_t visited = 0;
    const gp_edge_word *row = b.words + (int64_t)y * b.across;
    for (int column = 0; column < b.across; column++) {
        if (!row[column].strong)
            continue;
        word_place *top = b.stack;
        *top++ = (word_place){column, y};
        while (top > b.stack) {
            if (++visited % WORDS_BETWEEN_ASKING == 0 && gp_cpu_cancelled(cpu))
                return;
            top--;
            top = reach_neighbours(&b, top, *top);
        }
    }
}

/* Takes in a row of ridges, with what the row `above` and their own runs make strong. */
static void start_row(const gp_ridge_word *ridges, const gp_edge_word *above, int across,
                      gp_edge_word *row) {
#pragma omp simd
    for (int column = 0; column < across; column++) {
        uint32_t weak = ridges[column].weak, seeds = ridges[column].strong;
        if (above)
            seeds |= gp_bits_widen(above[column].strong) & weak;
        uint32_t strong = runs_holding(weak, seeds);
        row[column].pending = weak & ~strong;
        row[column].strong = strong;
    }
}

static void flood_band(void *context, int64_t index, void *scratch) {
    (void)scratch;
    const hysteresis_job *j = context;
    band b = band_of(j, index);
    memset(b.stacked + (int64_t)b.y0 * b.across, 0, (size_t)(b.y1 - b.y0) * (size_t)b.across);
    for (int y = b.y0; y < b.y1; y++) {
        gp_edge_word *row = b.words + (int64_t)y * b.across;
        start_row(gp_view_row(&j->call->in[0], b.item, y), y > b.y0 ? row - b.across : NULL,
                  b.across, row);
    }
    for (int y = b.y0; y < b.y1; y++)
        flood_from_row(b, y, j->cpu);
}

static void flood_seams(void *context, int64_t item, void *scratch) {
    (void)scratch;
    const hysteresis_job *j = context;
    band plane = rows_of(j->call, (int)item, 0, j->call->out.height);
    for (int y = j->band_rows; y < plane.y1 && !gp_cpu_cancelled(j->cpu); y += j->band_rows) {
        flood_from_row(plane, y - 1, j->cpu);
        if (!gp_cpu_cancelled(j->cpu))
            flood_from_row(plane, y, j->cpu);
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
    const hysteresis_job *j = context;
    band b = band_of(j, index);
    int whole = j->call->out.width / 32, rest = j->call->out.width % 32;
    for (int y = b.y0; y < b.y1; y++) {
        const gp_edge_word *row = b.words + (int64_t)y * b.across;
        uint8_t *out = gp_view_row(&j->call->out, b.item, y), last[32];
        for (int column = 0; column < whole; column++, out += 32)
            write_bytes(row[column].strong, out);
        if (rest) {
            write_bytes(row[whole].strong, last);
            memcpy(out, last, (size_t)rest);
        }
    }
}

void GP_ISA(gp_hysteresis_whole)(const gp_call *call, gp_cpu *cpu) {
    hysteresis_job j = {
        .call = call, .cpu = cpu, .band_rows = GP_MAX(BAND_SAMPLES / call->out.width, 32)};
    j.bands = GP_CEIL_DIV(call->out.height, j.band_rows);
    int64_t tasks = (int64_t)j.bands * *call->items.count;
    gp_cpu_for(cpu, tasks, flood_band, &j);
    gp_cpu_for(cpu, *call->items.count, flood_seams, &j);
    gp_cpu_for(cpu, tasks, mask_band, &j);
}
