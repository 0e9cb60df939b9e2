/* Each brick's totals go into a ledger, whose merging gives the objects in the order of their
 * labels. Floats take two tours, as their sums need each object's extremes. For percentiles the
 * samples of each brick's objects wait in the spill, and a row has where its own are. */
#include "kernels/measure/objects/ranked.h"
#include "nodes/tiled/totals.h"

#include <stdlib.h>
#include <string.h>

enum { BATCH_BYTES = 1 << 20, SAMPLES_AT_ONCE = 4096 };

/* An object's samples in one brick: a stretch of `area` for each channel of each intensity. */
typedef struct {
    uint64_t at, area;
} sample_list;

typedef struct {
    gp_stitching *stitching;
    const gp_measure_args *args;
    const gp_run_spool *runs; /* of the labels, if they are to hand */
    gp_ledger ledger;
    bool knows_extremes; /* which are in the ledger */
    bool is_last_tour;
    gp_source *parents[GP_MOST_MEASURED]; /* by image */

    /* The objects that are merged, and wait to be finished together. */
    gp_item at;
    gp_portion *batch;
    size_t batch_rows;
    gp_text lists;       /* of sample_list */
    size_t *first_lists; /* by row, and one more */
} measuring;

static gp_totals batch_row(const measuring *m, uint64_t row) {
    return gp_totals_from((gp_totals){(uint64_t *)(m->batch + 1), m->args->layout}, row);
}

static bool has_floats(const measuring *m) {
    const gp_step_spec *step = m->stitching->step;
    bool any = false;
    for (int i = GP_FIRST_MEASURED; i < step->inputs; i++)
        any |= step->in[i].value->image.dtype == GP_F32;
    return any;
}

/* --- The tours */

static int ranked_channels(const gp_measure_args *args) {
    int count = 0;
    for (const gp_measured *m = args->measured; m < args->measured + args->images; m++)
        count += m->role == GP_MEASURED_INTENSITY ? m->channels : 0;
    return count;
}

/* `to` is where its samples of the first channel go. */
static void list_run(const measuring *m, const gp_visit *visit, const gp_run *run, uint64_t area,
                     uint32_t *to) {
    int y = visit->box.start.y - visit->origin.y + run->y, x = visit->box.start.x - visit->origin.x;
    for (int image = 0; image < m->args->images; image++) {
        gp_measured measured = m->args->measured[image];
        for (int c = 0; measured.role == GP_MEASURED_INTENSITY && c < measured.channels; c++) {
            const void *row =
                gp_item_row(&visit->call->in[GP_FIRST_MEASURED + image], visit->item, c, 0, y);
            for (int i = run->start; i < run->end; i++)
                to[i - run->start] = gp_word_at(row, measured.dtype, x + i);
            to += area;
        }
    }
}

static bool list_samples(const measuring *m, const gp_visit *visit, const gp_brick_totals *brick,
                         gp_error *error) {
    gp_totals totals = {(uint64_t *)brick->rows.data, m->args->layout};
    size_t places = brick->labels.length / sizeof(uint32_t), count = 0;
    size_t *next = malloc(places * sizeof *next);
    for (size_t place = 0; next && place < places; place++) {
        next[place] = count;
        count += gp_object_sums(totals, place)[GP_AREA] * (size_t)ranked_channels(m->args);
    }
    uint32_t *samples = count ? malloc(count * sizeof *samples) : NULL;
    uint64_t at = gp_spill_claim(m->stitching->spill, count * sizeof *samples);
    for (size_t place = 0; samples && place < places; place++)
        gp_object_sums(totals, place)[m->args->extras.list_start_at] =
            at + next[place] * sizeof *samples;
    for (size_t i = 0; samples && i < gp_run_count(&brick->runs); i++) {
        const gp_run *run = &gp_runs_in(&brick->runs)[i];
        list_run(m, visit, run, gp_object_sums(totals, run->value)[GP_AREA],
                 samples + next[run->value]);
        next[run->value] += run->end - run->start;
    }
    bool ok = samples
                  ? gp_spill_write(m->stitching->spill, at, samples, count * sizeof *samples, error)
                  : gp_fail_memory(error);
    free(next);
    free(samples);
    return ok;
}

static bool total_runs(const measuring *m, const gp_visit *visit, gp_brick_totals *brick,
                       gp_error *error) {
    int64_t number =
        gp_brick_at(&m->ledger.rows.bricks, visit->at, visit->box.start.y, visit->box.start.x);
    gp_runs_job job = {m->args, visit->call->in, visit->item};
    gp_zyx corner = {.y = visit->box.start.y - visit->origin.y,
                     .x = visit->box.start.x - visit->origin.x};
    gp_zyx origin = visit->origin;
    origin.z = m->args->per_volume ? visit->at.z : 0;
    gp_brick_totals_add(brick, m->stitching->isa, job, corner);
    gp_text found = {0};
    bool ok = !m->knows_extremes || gp_brick_list_get(&m->ledger.rows, number, &found, error);
    job.found = (uint64_t *)found.data;
    if (ok && m->knows_extremes)
        gp_brick_totals_add(brick, m->stitching->isa, job, corner);
    gp_text_free(&found);
    gp_brick_totals_move(brick, m->args, origin);
    return ok &&
           (!m->is_last_tour || !m->args->extras.list_start_at ||
            list_samples(m, visit, brick, error)) &&
           gp_brick_list_put(&m->ledger.rows, number, &brick->rows, error);
}

static bool find_runs(const measuring *m, const gp_visit *visit, gp_text *runs, gp_error *error) {
    if (m->runs) {
        const gp_bricks *bricks = &m->runs->runs.bricks;
        int64_t brick = gp_brick_at(bricks, gp_broadcast_plane(bricks->shape, visit->at),
                                    visit->box.start.y, visit->box.start.x);
        return gp_brick_list_get(&m->runs->runs, brick, runs, error);
    }
    gp_patch tile = gp_visit_patch(visit, 0, 0), part = gp_patch_within(&tile, visit->box, GP_U32);
    gp_runs_find(&part, GP_U32, runs);
    return true;
}

static bool total_brick(void *context, const gp_visit *visit, gp_error *error) {
    const measuring *m = context;
    gp_brick_totals brick = {0};
    bool ok = find_runs(m, visit, &brick.runs, error) &&
              (gp_brick_totals_start(&brick, m->args->layout) || gp_fail_memory(error)) &&
              (!brick.runs.length || total_runs(m, visit, &brick, error));
    gp_brick_totals_free(&brick);
    return ok;
}

static bool share_extremes(void *context, void *const *rows, int64_t count, gp_error *error) {
    (void)error;
    const measuring *m = context;
    gp_totals_sum(batch_row(m, 0), rows, count);
    for (int64_t i = 0; i < count; i++)
        memcpy(rows[i], batch_row(m, 0).data, m->ledger.row_bytes);
    return true;
}

/* --- Percentiles */

typedef struct {
    const measuring *m;
    uint64_t row;
    int stretch; /* which of a list's */
    gp_dtype dtype;
} channel;

/* Counts the channel's ordinals from `first` to `first + widest`, by their next digit. */
static bool count_digits(const channel *c, uint32_t first, uint32_t widest, int shift,
                         uint64_t *counts, gp_error *error) {
    const sample_list *lists = (const sample_list *)c->m->lists.data;
    uint32_t words[SAMPLES_AT_ONCE];
    memset(counts, 0, GP_LIST_BINS * sizeof *counts);
    for (size_t l = c->m->first_lists[c->row]; l < c->m->first_lists[c->row + 1]; l++)
        for (uint64_t done = 0, count; done < lists[l].area; done += count) {
            count = GP_MIN(lists[l].area - done, SAMPLES_AT_ONCE);
            uint64_t at =
                lists[l].at + ((uint64_t)c->stretch * lists[l].area + done) * sizeof *words;
            if (!gp_keep_going(error) ||
                !gp_spill_read(c->m->stitching->spill, at, words, count * sizeof *words, error))
                return false;
            for (uint64_t i = 0; i < count; i++) {
                uint32_t past = gp_word_ordinal(words[i], c->dtype) - first;
                if (past <= widest && !gp_word_is_nan(words[i], c->dtype))
                    counts[past >> shift]++;
            }
        }
    return true;
}

/* `counts` are those of the search's first digit. */
static bool find_rank(const channel *c, gp_list_search search, const uint64_t *counts,
                      uint64_t rank, uint32_t *ordinal, gp_error *error) {
    uint64_t narrower[GP_LIST_BINS];
    for (;; counts = narrower) {
        gp_ranked_bin found = gp_walk_to_rank(counts, GP_U64, (gp_ranked_bin){rank});
        search = gp_list_narrow(search, found, 0);
        rank = found.rank;
        *ordinal = search.first;
        if (!search.widest)
            return true;
        if (!count_digits(c, search.first, search.widest, gp_list_shift(search), narrower, error))
            return false;
    }
}

static bool rank_channel(const channel *c, const uint32_t *extremes, uint64_t *sums,
                         gp_error *error) {
    const gp_percentiles *percentiles = &c->m->args->extras.percentiles;
    gp_list_search all = {~extremes[GP_LEAST], extremes[GP_GREATEST] - ~extremes[GP_LEAST]};
    uint64_t counts[GP_LIST_BINS];
    if (!count_digits(c, all.first, all.widest, gp_list_shift(all), counts, error))
        return false;
    for (int bin = 0; bin < GP_LIST_BINS; bin++)
        sums[GP_LISTED] += counts[bin];
    for (int i = 0; sums[GP_LISTED] && i < percentiles->count; i++) {
        gp_neighbours neighbours = gp_neighbours_of(percentiles->shares[i], sums[GP_LISTED]);
        uint32_t lower, upper;
        if (!find_rank(c, all, counts, neighbours.lower, &lower, error) ||
            !find_rank(c, all, counts, neighbours.upper, &upper, error))
            return false;
        sums[GP_FIRST_NEIGHBOURS + i] = (uint64_t)upper << 32 | lower;
    }
    return true;
}

static bool rank_object(void *context, int64_t row, gp_error *error) {
    const measuring *m = context;
    gp_totals object = batch_row(m, (uint64_t)row);
    channel c = {m, (uint64_t)row};
    for (int image = 0; image < m->args->images; image++) {
        gp_measured measured = m->args->measured[image];
        c.dtype = measured.dtype;
        for (int i = 0; measured.role == GP_MEASURED_INTENSITY && i < measured.channels;
             i++, c.stretch++)
            if (!rank_channel(&c,
                              gp_object_maxima(object, 0) + gp_channel_layout(measured, i).maxima,
                              object.data + gp_ranked_at(measured, i), error))
                return false;
    }
    return true;
}

/* --- Parents */

/* Reads the box around the points of one brick, from `*at` on. Their values are rows. */
static bool read_parents(const measuring *m, int image, int sum, const gp_marked_pixel *points,
                         size_t *at, gp_error *error) {
    gp_source *parent = m->parents[image];
    const gp_marked_pixel *first = points + *at, *end = first;
    gp_box box = {{{0, first->y, first->x}}};
    for (; end < points + m->batch->rows && end->brick == first->brick; end++) {
        box.start.x = GP_MIN(box.start.x, end->x);
        box.end = (gp_zyx){{0, end->y + 1, GP_MAX(box.end.x, end->x + 1)}};
    }
    *at = (size_t)(end - points);
    size_t width = (size_t)gp_box_side(box, GP_ALONG_X);
    uint32_t *labels = malloc((size_t)gp_box_side(box, GP_ALONG_Y) * width * sizeof *labels);
    gp_bricks bricks = gp_stitch_bricks(m->stitching, parent->image.shape);
    gp_patch patch =
        gp_patch_at(gp_brick_plane(&bricks, first->brick), box, labels, sizeof *labels);
    bool ok = labels ? parent->read(parent, &patch, 1, NULL, error) : gp_fail_memory(error);
    for (; ok && first < end; first++)
        batch_row(m, first->value).data[sum] =
            labels[(size_t)(first->y - box.start.y) * width + (size_t)(first->x - box.start.x)];
    free(labels);
    return ok;
}

static bool find_parents(const measuring *m, int image, gp_error *error) {
    gp_measured measured = m->args->measured[image];
    gp_bricks bricks = gp_stitch_bricks(m->stitching, m->parents[image]->image.shape);
    gp_marked_pixel *points = malloc(m->batch->rows * sizeof *points);
    bool ok = points || gp_fail_memory(error);
    for (int c = 0; ok && c < measured.channels; c++) {
        gp_item item = {m->at.t, m->at.z, m->at.c + c};
        for (uint32_t row = 0; row < m->batch->rows; row++)
            points[row] =
                gp_point_at(&bricks, item, gp_rounded_centroid(batch_row(m, row).data), row);
        gp_points_sort(points, m->batch->rows);
        for (size_t at = 0; ok && at < m->batch->rows;)
            ok = read_parents(m, image, gp_channel_layout(measured, c).sums, points, &at, error);
    }
    free(points);
    return ok;
}

/* --- The rows */

static bool finish_batch(measuring *m, gp_error *error) {
    if (!m->batch->rows)
        return true;
    bool ok = !m->args->extras.list_start_at ||
              (m->lists.failed ? gp_fail_memory(error)
                               : gp_pool_for(m->stitching->pool, (int64_t)m->batch->rows,
                                             rank_object, m, error));
    for (int image = 0; ok && image < m->args->images; image++)
        ok = !m->parents[image] || find_parents(m, image, error);
    ok = ok && gp_stitch_rows(m->stitching, &m->at, m->batch);
    m->batch->rows = m->lists.length = 0;
    return ok;
}

static bool add_to_batch(void *context, void *const *rows, int64_t count, gp_error *error) {
    measuring *m = context;
    int32_t list_at = m->args->extras.list_start_at;
    gp_totals_sum(batch_row(m, m->batch->rows++), rows, count);
    for (int64_t i = 0; list_at && i < count; i++) {
        const uint64_t *sums = rows[i];
        gp_text_add(&m->lists, &(sample_list){sums[list_at], sums[GP_AREA]}, sizeof(sample_list));
    }
    m->first_lists[m->batch->rows] = m->lists.length / sizeof(sample_list);
    return (m->batch->rows < m->batch_rows && m->lists.length < BATCH_BYTES) ||
           finish_batch(m, error);
}

static bool tour_and_merge(measuring *m, const gp_tour *tour) {
    gp_stitching *stitching = m->stitching;
    const gp_bricks *bricks = &m->ledger.rows.bricks;
    bool ok = gp_stitch_tour(stitching, tour);
    for (int64_t i = 0; ok && i < gp_brick_items(bricks, m->args->per_volume); i++) {
        gp_brick_item item = gp_brick_item_of(bricks, m->args->per_volume, i);
        gp_merging merging = {item.first_brick,
                              item.brick_count,
                              stitching->room_bytes / 2,
                              !m->is_last_tour,
                              m->is_last_tour ? add_to_batch : share_extremes,
                              m};
        m->at = item.at;
        ok = gp_ledger_merge(&m->ledger, &merging, stitching->error) &&
             finish_batch(m, stitching->error);
    }
    return ok;
}

static bool is_intensity(const measuring *m, int input) {
    return input >= GP_FIRST_MEASURED && !m->parents[input - GP_FIRST_MEASURED];
}

/* An input that the tour reads anyway; the labels if there is none. */
static gp_operand any_intensity(const measuring *m) {
    const gp_step_spec *step = m->stitching->step;
    for (int i = GP_FIRST_MEASURED; i < step->inputs; i++)
        if (is_intensity(m, i))
            return step->in[i];
    return step->in[0];
}

static gp_tour tour_of(measuring *m) {
    const gp_step_spec *step = m->stitching->step;
    gp_shape shape = step->out.shape;
    for (int i = 0; step->per_volume && i < step->inputs; i++)
        shape.z = GP_MAX(shape.z, step->in[i].value->image.shape.z);
    gp_tour tour = gp_tour_of_inputs(step, shape);
    for (int image = 0; image < m->args->images; image++)
        if (m->parents[image])
            tour.in[GP_FIRST_MEASURED + image] = tour.in[0];
    int32_t halo = m->args->shape ? 2 : m->args->extras.links_at ? 1 : 0;
    tour.halo = (gp_zyx){.y = halo, .x = halo};
    /* Only shapes and lengths look at the labels themselves. */
    for (int i = 0; m->runs && !halo && i < step->inputs; i++)
        if (tour.in[i].value == step->in[0].value && !is_intensity(m, i))
            tour.in[i] = any_intensity(m);
    tour.by_bricks = true;
    tour.visit = total_brick;
    tour.context = m;
    return tour;
}

bool gp_stitch_measure(gp_stitching *stitching) {
    const gp_step_spec *step = stitching->step;
    measuring m = {stitching, step->args, gp_stitch_spooled_runs(stitching, step->in[0].value)};
    for (int image = 0; image < m.args->images; image++)
        if (m.args->measured[image].role == GP_MEASURED_PARENT &&
            !(m.parents[image] =
                  gp_stitch_source(stitching, step->in[GP_FIRST_MEASURED + image].value)))
            return false;
    if (m.runs && (m.runs->runs.bricks.shape.y != step->out.shape.y ||
                   m.runs->runs.bricks.shape.x != step->out.shape.x))
        m.runs = NULL;
    gp_tour tour = tour_of(&m);
    m.ledger = gp_totals_ledger(stitching, gp_stitch_bricks(stitching, tour.shape), m.args->layout);
    m.batch_rows = BATCH_BYTES / m.ledger.row_bytes + 1;
    m.batch = calloc(1, sizeof *m.batch + m.batch_rows * m.ledger.row_bytes);
    m.first_lists = calloc(m.batch_rows + 1, sizeof *m.first_lists);
    m.is_last_tour = !has_floats(&m);
    bool ok =
        m.batch && m.first_lists ? tour_and_merge(&m, &tour) : gp_fail_memory(stitching->error);
    if (ok && !m.is_last_tour) {
        m.is_last_tour = m.knows_extremes = true;
        ok = tour_and_merge(&m, &tour);
    }
    free(m.batch);
    free(m.first_lists);
    gp_text_free(&m.lists);
    return ok;
}
