/* The look-up of a shift for each frame; see lookup.h. */
#include "engine/table/lookup.h"
#include "kernels/stacks/shift.h"

#include <math.h>
#include <string.h>

typedef struct {
    gp_source source;
    gp_move *moves; /* by frame */
} frame_moves;

enum { FRAME, ALONG_Z, ALONG_Y, ALONG_X, COLUMNS };
static const char *const names[COLUMNS] = {"t", "shift_z", "shift_y", "shift_x"};

typedef struct {
    gp_table_call *call;
    const gp_lookup_spec *spec;
    const gp_column_data *columns[COLUMNS]; /* NULL for one that may be left out, and is */
    gp_move *moves;
    bool *has_row; /* by frame */
} reader;

static bool read_planes(gp_source *source, const gp_patch *patches, int count, gp_pool *pool,
                        gp_error *error) {
    (void)pool;
    (void)error;
    for (const gp_patch *patch = patches; patch < patches + count; patch++) {
        gp_move *move = &((frame_moves *)source)->moves[patch->t];
        gp_patch whole = gp_patch_of_plane(&source->image, patch->t, 0, 0, move);
        gp_patch_copy(patch, &whole, source->image.dtype);
    }
    return true;
}

static gp_offset offset_of(double shift, bool is_whole) {
    double from =
        fmin(fmax(is_whole ? -rint(shift) : -shift, -GP_MOST_WHOLE_MOVE), GP_MOST_WHOLE_MOVE);
    return (gp_offset){(int32_t)floor(from), (float)(from - floor(from))};
}

static bool take_row(reader *r, const double *at) {
    const char *id = r->spec->table.id;
    if (!(at[FRAME] >= 0 && at[FRAME] < r->spec->image->shape.t && at[FRAME] == floor(at[FRAME])))
        return true;
    int32_t t = (int32_t)at[FRAME];
    if (r->has_row[t])
        return gp_table_reject(r->call, "table",
                               "'%s' has several rows for t %d; make one of them with `summarize` "
                               "or `filter_rows`",
                               id, t);
    for (int c = ALONG_Z; c < COLUMNS; c++)
        if (!isfinite(at[c]))
            return gp_table_reject(r->call, "table", "'%s' has no finite %s for t %d; give it one",
                                   id, names[c], t);
    bool is_whole = r->spec->image->kind != GP_KIND_IMAGE;
    r->has_row[t] = true;
    r->moves[t] = (gp_move){offset_of(at[ALONG_Z], is_whole), offset_of(at[ALONG_Y], is_whole),
                            offset_of(at[ALONG_X], is_whole)};
    return true;
}

static bool take_chunk(reader *r, gp_chunks chunks, int chunk) {
    gp_region scratch = {0};
    const gp_cell *cells[COLUMNS] = {0};
    bool ok = true;
    for (int c = 0; ok && c < COLUMNS; c++)
        ok = !r->columns[c] ||
             (cells[c] = gp_column_read(r->columns[c], chunk, &scratch, r->call->error));
    for (int i = 0; ok && i < chunks.rows[chunk]; i++) {
        double at[COLUMNS];
        for (int c = 0; c < COLUMNS; c++)
            at[c] = cells[c] ? cells[c][i].number : 0;
        ok = take_row(r, at);
    }
    gp_region_free(&scratch);
    return ok;
}

gp_source *gp_moves_open(gp_table_call *call, const gp_lookup_spec *spec, const gp_table *table) {
    int32_t frames = spec->image->shape.t;
    reader r = {call, spec, .moves = GP_STORED(call->store, gp_move, frames, call->error),
                .has_row = GP_STORED(call->store, bool, frames, call->error)};
    bool ok = r.moves && r.has_row;
    for (int c = 0; ok && c < COLUMNS; c++) {
        bool is_optional = c == ALONG_Z || (c == FRAME && frames == 1);
        if (!is_optional || gp_table_find(table, names[c]) >= 0)
            ok = (r.columns[c] = gp_lookup_numbers(call, table, names[c]));
    }
    for (int chunk = 0; ok && chunk < table->chunks.count; chunk++)
        ok = take_chunk(&r, table->chunks, chunk);
    for (int32_t t = 0; ok && !call->is_check && t < frames; t++)
        if (!r.has_row[t])
            return gp_table_reject(call, "table",
                                   "'%s' has no row for t %d; give it one for each of the %d "
                                   "frames, from 0",
                                   spec->table.id, t, frames);
    gp_shape shape = {.size = {frames, 1, 1, 1, sizeof(gp_move) / sizeof(uint32_t)}};
    frame_moves made = {{.image = {shape, GP_U32}, .read = read_planes}, r.moves};
    return ok ? gp_store_copy(call->store, &made, sizeof made, call->error) : NULL;
}
