/* Moving lines between images, spectra and the tiles in which they are transformed. */
#include "kernels/fourier/lines_cpu.h"

enum {
    LANES = GP_LANES(float),
    HALF = LANES / 2,
    MOST_TILES = 8,
    POINTS_AHEAD = 4,
    GROUPS_AHEAD = 2
};

#if GP_VECTOR_BYTES == 64
#define ZIP_LOW 0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23
#define ZIP_HIGH 8, 24, 9, 25, 10, 26, 11, 27, 12, 28, 13, 29, 14, 30, 15, 31
#define EVENS 0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22, 24, 26, 28, 30
#define ODDS 1, 3, 5, 7, 9, 11, 13, 15, 17, 19, 21, 23, 25, 27, 29, 31
#elif GP_VECTOR_BYTES == 32
#define ZIP_LOW 0, 8, 1, 9, 2, 10, 3, 11
#define ZIP_HIGH 4, 12, 5, 13, 6, 14, 7, 15
#define EVENS 0, 2, 4, 6, 8, 10, 12, 14
#define ODDS 1, 3, 5, 7, 9, 11, 13, 15
#else
#define ZIP_LOW 0, 4, 1, 5
#define ZIP_HIGH 2, 6, 3, 7
#define EVENS 0, 2, 4, 6
#define ODDS 1, 3, 5, 7
#endif

#ifdef __clang__
#define PICK(a, b, lanes) __builtin_shufflevector(a, b, lanes)
#else
#define PICK(a, b, lanes) __builtin_shuffle(a, b, (gp_vi32){lanes})
#endif

/* A square of LANES rows, of which only the first `from_rows` are read and `to_rows` written. */
static void transpose(float *to, ptrdiff_t to_step, int to_rows, const float *from,
                      ptrdiff_t from_step, int from_rows) {
    gp_lanes rows[LANES], zipped[LANES];
    GP_LANES_UNROLL
    for (int i = 0; i < LANES; i++) {
        rows[i] = *(const gp_vf32 *)from;
        from += i + 1 < from_rows ? from_step : 0;
    }
    GP_LANES_UNROLL
    for (int round = 0; round < __builtin_ctz(LANES); round++) {
        GP_LANES_UNROLL
        for (ptrdiff_t i = 0; i < HALF; i++) {
            zipped[2 * i] = PICK(rows[i], rows[i + HALF], ZIP_LOW);
            zipped[2 * i + 1] = PICK(rows[i], rows[i + HALF], ZIP_HIGH);
        }
        GP_LANES_UNROLL
        for (int i = 0; i < LANES; i++)
            rows[i] = zipped[i];
    }
    GP_LANES_UNROLL
    for (int i = 0; i < LANES; i++)
        if (i < to_rows)
            *(gp_vf32 *)(to + i * to_step) = rows[i];
}

/* --- Along X. A row's first half is the real part of its line, and its second the imaginary. */

enum { TILE_STEP = 2 * LANES, GROUP_FLOATS = 2 * GP_FOURIER_GROUP };

static gp_point *band_tile(const gp_fourier *plan, void *scratch) {
    return (gp_point *)gp_fourier_row(plan, scratch, LANES);
}

static float *band_bins(const gp_fourier_job *job, gp_fourier_band band, int x) {
    gp_complex *spectrum = gp_fourier_item(&job->spectra, band.item);
    return (float *)(spectrum + gp_fourier_index(&job->plan, band.z, band.y, x));
}

/* A band's groups lie too far apart for the processor to foresee them. */
static void prefetch_group(const gp_fourier_job *job, gp_fourier_band band, int x) {
    if (x % GP_FOURIER_GROUP || x >= job->plan.x.bins)
        return;
    const float *bins = band_bins(job, band, x);
    for (int row = 0; row < band.rows; row++, bins += GROUP_FLOATS)
        __builtin_prefetch(bins);
}

/* `spare` has room for a row. */
static void pad_row(const gp_fourier_axis *x, float *row, float *spare) {
    const float *samples = row;
    if (x->origin)
        samples = memcpy(spare, row, (size_t)x->size * sizeof *row);
    for (int position = x->origin ? 0 : x->size; position < x->period; position++) {
        int source = gp_fourier_source(x, position);
        row[position] = source < 0 ? 0 : gp_fourier_signed(x, position, samples[source]);
    }
}

void GP_ISA(gp_fourier_band_forward)(const gp_fourier_job *job, gp_fourier_band band,
                                     void *scratch) {
    const gp_fourier *plan = &job->plan;
    int bins = plan->x.bins, pitch = gp_fourier_row_pitch(plan);
    int with_spares = plan->groups * GP_FOURIER_GROUP;
    gp_point *tile = band_tile(plan, scratch);
    const float *rows = scratch;
    for (int row = 0; row < band.rows; row++)
        pad_row(&plan->x, gp_fourier_row(plan, scratch, row), (float *)tile);
    for (int x = 0; x < bins; x += LANES) {
        transpose((float *)&tile[x].re, TILE_STEP, LANES, rows + x, pitch, band.rows);
        transpose((float *)&tile[x].im, TILE_STEP, LANES, rows + bins + x, pitch, band.rows);
    }
    GP_ISA(gp_fourier_lines)(tile, &plan->x, job->table, false);
    memset(tile + bins, 0, (size_t)(with_spares - bins) * sizeof *tile);
    for (int x = 0; x < with_spares; x += HALF)
        transpose(band_bins(job, band, x), GROUP_FLOATS, band.rows, (float *)&tile[x], LANES,
                  LANES);
}

void GP_ISA(gp_fourier_band_inverse)(const gp_fourier_job *job, gp_fourier_band band,
                                     void *scratch) {
    const gp_fourier *plan = &job->plan;
    int bins = plan->x.bins, pitch = gp_fourier_row_pitch(plan);
    gp_point *tile = band_tile(plan, scratch);
    float *rows = scratch;
    for (int x = 0; x < GP_ROUND_UP(bins, LANES); x += HALF) {
        prefetch_group(job, band, x + GROUPS_AHEAD * GP_FOURIER_GROUP);
        transpose((float *)&tile[x], LANES, LANES, band_bins(job, band, x), GROUP_FLOATS,
                  band.rows);
    }
    GP_ISA(gp_fourier_lines)(tile, &plan->x, job->table, true);
    /* The last square of the first half reaches into the second, so that one comes after it. */
    for (int x = 0; x < bins; x += LANES)
        transpose(rows + x, pitch, band.rows, (float *)&tile[x].re, TILE_STEP, LANES);
    for (int x = 0; x < bins; x += LANES)
        transpose(rows + bins + x, pitch, band.rows, (float *)&tile[x].im, TILE_STEP, LANES);
}

/* --- Along Y and Z. A task takes several tiles side by side, to read longer runs of memory. */

typedef struct {
    const gp_fourier_job *job;
    const gp_fourier_pass *pass;
    int task_tiles;
    int64_t item_tasks;
} pass_work;

typedef struct {
    gp_point *tiles;
    ptrdiff_t tile_step;
    int count;
    int64_t starts[MOST_TILES][2]; /* of the two halves of each tile's lines */
} tile_set;

/* Also asks for the same lines `ahead` bins further on. */
GP_INLINE gp_point load_bins(const gp_complex *point, const int64_t starts[2], int64_t ahead) {
    __builtin_prefetch(point + starts[0] + ahead);
    __builtin_prefetch(point + starts[1] + ahead);
    gp_lanes low = *(const gp_vf32 *)(point + starts[0]);
    gp_lanes high = *(const gp_vf32 *)(point + starts[1]);
    return gp_point_of(PICK(low, high, EVENS), PICK(low, high, ODDS));
}

static void load_tiles(const gp_fourier_pass *pass, const tile_set *set,
                       const gp_complex *spectrum) {
    for (int point = 0; point < pass->axis.bins; point++) {
        int source = pass->forward ? gp_fourier_source(&pass->axis, point) : point;
        int64_t ahead =
            point + POINTS_AHEAD < pass->axis.size ? POINTS_AHEAD * pass->point_step : 0;
        for (int t = 0; t < set->count; t++)
            set->tiles[t * set->tile_step + point] =
                source < 0 ? (gp_point){0}
                           : load_bins(spectrum + source * pass->point_step, set->starts[t], ahead);
    }
}

static void multiply_tiles(const gp_fourier_pass *pass, const tile_set *set,
                           const gp_complex *factors) {
    float sign = pass->conjugate ? -1.0F : 1.0F;
    for (int point = 0; point < pass->axis.bins; point++)
        for (int t = 0; t < set->count; t++) {
            int64_t ahead =
                point + POINTS_AHEAD < pass->axis.bins ? POINTS_AHEAD * pass->point_step : 0;
            gp_point factor = load_bins(factors + point * pass->point_step, set->starts[t], ahead);
            gp_point *own = &set->tiles[t * set->tile_step + point];
            *own = gp_point_multiply(*own, gp_point_of(factor.re, sign * factor.im));
        }
}

static void store_tiles(const gp_fourier_pass *pass, const tile_set *set, gp_complex *spectrum) {
    int count = pass->inverse ? pass->axis.size : pass->axis.bins;
    for (int point = 0; point < count; point++)
        for (int t = 0; t < set->count; t++) {
            gp_point own = set->tiles[t * set->tile_step + point];
            gp_complex *to = spectrum + point * pass->point_step;
            *(gp_vf32 *)(to + set->starts[t][0]) = PICK(own.re, own.im, ZIP_LOW);
            *(gp_vf32 *)(to + set->starts[t][1]) = PICK(own.re, own.im, ZIP_HIGH);
        }
}

static void transform_tiles(const pass_work *work, const tile_set *set, bool inverse) {
    const gp_fourier_axis *axis = &work->pass->axis;
    for (int t = 0; t < set->count; t++)
        GP_ISA(gp_fourier_lines)(set->tiles + t * set->tile_step, axis, work->job->table, inverse);
}

static void pass_task(void *context, int64_t index, void *scratch) {
    const pass_work *work = context;
    const gp_fourier_pass *pass = work->pass;
    int item = (int)(index / work->item_tasks);
    int64_t line = index % work->item_tasks * work->task_tiles * LANES;
    tile_set set = {scratch, pass->axis.bins + 1,
                    (int)GP_MIN(work->task_tiles, (pass->lines - line) / LANES)};
    for (int t = 0; t < set.count; t++, line += LANES) {
        set.starts[t][0] = gp_fourier_line_start(pass, line);
        set.starts[t][1] = gp_fourier_line_start(pass, line + HALF);
    }
    gp_complex *spectrum = gp_fourier_item(&work->job->spectra, item);
    load_tiles(pass, &set, spectrum);
    if (pass->forward)
        transform_tiles(work, &set, false);
    if (pass->forward && pass->inverse)
        multiply_tiles(pass, &set, gp_fourier_item(&pass->factors, item));
    if (pass->inverse)
        transform_tiles(work, &set, true);
    store_tiles(pass, &set, spectrum);
}

static pass_work divide_pass(const gp_fourier_job *job, const gp_fourier_pass *pass) {
    int fitting = GP_FOURIER_CACHED_BYTES / ((pass->axis.bins + 1) * (int)sizeof(gp_point));
    int tiles = GP_MAX(GP_MIN(fitting, MOST_TILES), 1);
    return (pass_work){job, pass, tiles, GP_CEIL_DIV(pass->lines / LANES, tiles)};
}

void GP_ISA(gp_fourier_run_pass)(const gp_fourier_job *job, const gp_fourier_pass *pass,
                                 gp_cpu *cpu) {
    pass_work work = divide_pass(job, pass);
    if (work.item_tasks)
        gp_cpu_for(cpu, work.item_tasks * *job->items.count, pass_task, &work);
}

void GP_ISA(gp_fourier_item_pass)(const gp_fourier_job *job, const gp_fourier_pass *pass, int item,
                                  void *scratch) {
    pass_work work = divide_pass(job, pass);
    for (int64_t task = 0; task < work.item_tasks; task++)
        pass_task(&work, item * work.item_tasks + task, scratch);
}

/* --- Whole transforms. */

typedef struct {
    const gp_fourier_job *job;
    const gp_view *images;
} rows_work;

static void forward_task(void *context, int64_t index, void *scratch) {
    const rows_work *work = context;
    const gp_fourier *plan = &work->job->plan;
    gp_fourier_band band = gp_fourier_band_at(plan, index);
    for (int row = 0; row < band.rows; row++)
        memcpy(gp_fourier_row(plan, scratch, row), gp_fourier_image_row(work->images, band, row),
               (size_t)plan->x.size * sizeof(float));
    GP_ISA(gp_fourier_band_forward)(work->job, band, scratch);
}

static void inverse_task(void *context, int64_t index, void *scratch) {
    const rows_work *work = context;
    const gp_fourier *plan = &work->job->plan;
    gp_fourier_band band = gp_fourier_band_at(plan, index);
    GP_ISA(gp_fourier_band_inverse)(work->job, band, scratch);
    for (int row = 0; row < band.rows; row++)
        memcpy(gp_fourier_image_row(work->images, band, row), gp_fourier_row(plan, scratch, row),
               (size_t)plan->x.size * sizeof(float));
}

void GP_ISA(gp_fourier_forward)(const gp_fourier_job *job, const gp_view *images, gp_cpu *cpu) {
    gp_fourier_pass y = gp_fourier_pass_y(&job->plan, true, false);
    gp_fourier_pass z = gp_fourier_pass_z(&job->plan, true, false);
    gp_cpu_for(cpu, gp_fourier_band_count(&job->plan) * *job->items.count, forward_task,
               &(rows_work){job, images});
    GP_ISA(gp_fourier_run_pass)(job, &y, cpu);
    GP_ISA(gp_fourier_run_pass)(job, &z, cpu);
}

void GP_ISA(gp_fourier_inverse)(const gp_fourier_job *job, const gp_view *images, gp_cpu *cpu) {
    gp_fourier_pass y = gp_fourier_pass_y(&job->plan, false, true);
    gp_fourier_pass z = gp_fourier_pass_z(&job->plan, false, true);
    GP_ISA(gp_fourier_run_pass)(job, &z, cpu);
    GP_ISA(gp_fourier_run_pass)(job, &y, cpu);
    gp_cpu_for(cpu, gp_fourier_band_count(&job->plan) * *job->items.count, inverse_task,
               &(rows_work){job, images});
}

void GP_ISA(gp_fourier_forward_whole)(const gp_call *call, gp_cpu *cpu) {
    gp_fourier_job job = {*(const gp_fourier *)call->args, call->constants, call->items, call->out};
    GP_ISA(gp_fourier_forward)(&job, &call->in[0], cpu);
}
