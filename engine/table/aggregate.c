#include "engine/table/aggregate.h"

#include "engine/table/cell.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

bool gp_visit_chunks(const gp_row_groups *groups, const gp_column_data *values,
                     gp_chunk_visitor *visit, void *context, gp_error *error) {
    bool ok = true;
    for (int i = 0; ok && i < values->chunks.count; i++) {
        gp_region scratch = {0};
        gp_grouped_chunk chunk = {gp_blob_get(groups->store, &groups->places[i], &scratch, error),
                                  gp_column_read(values, i, &scratch, error),
                                  values->chunks.rows[i], i};
        ok = chunk.groups && chunk.cells && gp_keep_going(error) && visit(context, &chunk, error);
        gp_region_free(&scratch);
    }
    return ok;
}

typedef struct {
    int64_t count;
    double value;
    double lost; /* what rounding has dropped from a sum */
    gp_text text;
} running;

typedef struct {
    gp_form_kind kind;
    gp_column_type type;
    running *groups;
    const gp_cell *means; /* in the second pass of std */
    gp_table_store *store;
    gp_blob *blobs; /* of `previous` */
} folder;

/* Neumaier's sum. */
static void add_term(running *sum, double term) {
    double total = sum->value + term;
    sum->lost +=
        fabs(sum->value) >= fabs(term) ? (sum->value - total) + term : (term - total) + sum->value;
    sum->value = total;
}

static void remember(running *state, gp_column_type type, gp_cell cell) {
    state->text.length = 0;
    if (type == GP_COLUMN_TEXT)
        gp_text_add(&state->text, cell.text, strlen(cell.text) + 1);
    else
        state->value = cell.number;
}

/* For the aggregates that pick one of a group's cells. */
static bool replaces_choice(gp_form_kind kind, const running *state, gp_cell cell) {
    if (state->count == 1)
        return kind != GP_FORM_COUNT;
    return kind == GP_FORM_LAST || (kind == GP_FORM_LEAST && cell.number < state->value) ||
           (kind == GP_FORM_GREATEST && cell.number > state->value);
}

static bool fold_chunk(void *context, const gp_grouped_chunk *chunk, gp_error *error) {
    (void)error;
    const folder *f = context;
    for (int i = 0; i < chunk->count; i++) {
        gp_cell cell = chunk->cells[i];
        if (f->type == GP_COLUMN_NUMBER ? isnan(cell.number) : gp_cell_is_missing(f->type, cell))
            continue;
        running *state = &f->groups[chunk->groups[i]];
        state->count++;
        if (f->means) {
            double distance = cell.number - f->means[chunk->groups[i]].number;
            add_term(state, distance * distance);
        } else if (f->kind == GP_FORM_SUM || f->kind == GP_FORM_MEAN || f->kind == GP_FORM_STD) {
            add_term(state, cell.number);
        } else if (replaces_choice(f->kind, state, cell)) {
            remember(state, f->type, cell);
        }
    }
    return true;
}

static double number_of(const folder *f, const running *state) {
    double sum = state->value + (isfinite(state->value) ? state->lost : 0);
    if (f->kind == GP_FORM_COUNT || f->kind == GP_FORM_PERCENTILE)
        return (double)state->count;
    if (f->kind == GP_FORM_SUM || !state->count)
        return f->kind == GP_FORM_SUM ? sum : NAN;
    if (f->kind != GP_FORM_MEAN && f->kind != GP_FORM_STD)
        return state->value;
    return f->means ? sqrt(sum / (double)state->count) : sum / (double)state->count;
}

static bool start(folder *f, const gp_row_groups *groups, gp_error *error) {
    f->groups = calloc((size_t)groups->count + 1, sizeof *f->groups);
    return f->groups || gp_fail_memory(error);
}

/* Fails if one of them ran out of memory. */
static bool free_states(folder *f, const gp_row_groups *groups, gp_error *error) {
    bool ok = true;
    for (int32_t g = 0; g < groups->count; g++) {
        ok &= !f->groups[g].text.failed;
        gp_text_free(&f->groups[g].text);
    }
    free(f->groups);
    return ok || gp_fail_memory(error);
}

static bool fold(folder *f, const gp_row_groups *groups, const gp_column_data *values,
                 gp_cell *results, gp_error *error) {
    if (!start(f, groups, error))
        return false;
    bool ok = gp_visit_chunks(groups, values, fold_chunk, f, error);
    for (int32_t g = 0; ok && g < groups->count; g++) {
        const char *text = gp_text_string(&f->groups[g].text);
        if (f->type == GP_COLUMN_TEXT && f->kind != GP_FORM_COUNT)
            ok = (results[g].text = gp_store_copy(f->store, text, strlen(text) + 1, error));
        else
            results[g].number = number_of(f, &f->groups[g]);
    }
    return free_states(f, groups, error) && ok;
}

const gp_cell *gp_aggregate(gp_table_call *call, const gp_form *form, const gp_row_groups *groups,
                            const gp_column_data *values) {
    gp_cell *results = GP_STORED(call->store, gp_cell, groups->count, call->error);
    for (int32_t g = 0; results && g < groups->count; g++)
        results[g].number = (double)groups->at[g].rows;
    if (!results || !values)
        return results;
    folder f = {form->kind, values->type, .store = call->store};
    bool ok = fold(&f, groups, values, results, call->error);
    f.means = results;
    if (ok && form->kind == GP_FORM_STD)
        ok = fold(&f, groups, values, results, call->error);
    if (ok && form->kind == GP_FORM_PERCENTILE)
        ok = gp_group_percentiles(call, groups, values, form->number, results);
    return ok ? results : NULL;
}

static bool shift_chunk(void *context, const gp_grouped_chunk *chunk, gp_error *error) {
    const folder *f = context;
    gp_text bytes = {0};
    for (int i = 0; i < chunk->count; i++) {
        running *state = &f->groups[chunk->groups[i]];
        double number = state->count++ ? state->value : NAN;
        const char *text = gp_text_string(&state->text);
        if (f->type == GP_COLUMN_TEXT)
            gp_text_add(&bytes, text, strlen(text) + 1);
        else
            gp_text_add(&bytes, &number, sizeof number);
        remember(state, f->type, chunk->cells[i]);
    }
    bool ok = bytes.failed
                  ? gp_fail_memory(error)
                  : gp_blob_put(f->store, bytes.data, bytes.length, &f->blobs[chunk->chunk], error);
    gp_text_free(&bytes);
    return ok;
}

const gp_column_data *gp_previous(gp_table_call *call, const gp_row_groups *groups,
                                  const gp_column_data *values) {
    folder f = {GP_FORM_PREVIOUS, values->type, .store = call->store};
    const gp_column_data *column =
        gp_column_new(call->store, values->type, values->chunks, &f.blobs, call->error);
    if (!column || !start(&f, groups, call->error))
        return NULL;
    bool ok = gp_visit_chunks(groups, values, shift_chunk, &f, call->error);
    return free_states(&f, groups, call->error) && ok ? column : NULL;
}
