/* A thread takes a band of one plane and walks down it a strip at a time. Every step but the last
 * writes into a window in the thread's scratch, which slides along, so that each row is computed
 * once per band and is still in the cache when the next step reads it. */
#include "engine/cpu/strips.h"

#include <string.h>

enum { CACHE_BYTES = 1 << 20, LEAST_STRIP = 32, MOST_STRIP = 256, LEAST_BAND_SAMPLES = 1 << 15 };

typedef struct {
    const gp_command *commands;
    int count;
    gp_isa isa;
    int height, strip, bands;
    int window_rows[GP_MOST_CHAINED];
    size_t window_at[GP_MOST_CHAINED], scratch_bytes; /* the operations' scratch comes first */
} chain;

typedef struct {
    char *memory;
    int top, bottom; /* the rows that it holds */
} window;

static size_t row_bytes(const gp_view *view) {
    return (size_t)view->pitch * gp_dtype_bytes(view->dtype);
}

/* Makes room for the rows up to `bottom`, keeping those from `top`. */
static void slide(window *w, int capacity, size_t bytes, int top, int bottom) {
    if (bottom - w->top <= capacity)
        return;
    memmove(w->memory, w->memory + (size_t)(top - w->top) * bytes,
            (size_t)(w->bottom - top) * bytes);
    w->top = top;
}

/* A view in which the window's rows have their numbers in the whole plane. */
static void look_through(gp_view *view, const window *w) {
    view->data = w->memory - (size_t)w->top * row_bytes(view);
    view->plane_bytes = 0;
}

static void run_strip(const chain *c, gp_call *calls, window *windows, int item, int y0, int y1,
                      char *scratch) {
    for (int m = 0; m < c->count; m++) {
        const gp_command *command = &c->commands[m];
        gp_call *call = &calls[m];
        int from = y0, to = GP_MIN(y1 + command->lead_rows, c->height);
        if (m < c->count - 1) {
            slide(&windows[m], c->window_rows[m], row_bytes(&call->out),
                  GP_MAX(y0 - command->lead_rows, 0), to);
            look_through(&call->out, &windows[m]);
            from = windows[m].bottom;
            windows[m].bottom = to;
        }
        for (int i = 0; i < call->inputs; i++)
            if (command->chained_input[i] >= 0)
                look_through(&call->in[i], &windows[command->chained_input[i]]);
        if (from < to)
            command->op->rows[c->isa](call, item, from, to, scratch);
    }
}

static bool run_band(void *context, int64_t index, gp_error *error) {
    const chain *c = context;
    char *scratch = gp_thread_scratch(c->scratch_bytes);
    if (!scratch)
        return gp_fail_memory(error);
    int item = (int)(index / c->bands), band = (int)(index % c->bands);
    int top = (int)((int64_t)c->height * band / c->bands);
    int bottom = (int)((int64_t)c->height * (band + 1) / c->bands);
    gp_call calls[GP_MOST_CHAINED];
    window windows[GP_MOST_CHAINED];
    for (int m = 0; m < c->count; m++) {
        int start = GP_MAX(top - c->commands[m].lead_rows, 0);
        calls[m] = c->commands[m].call;
        windows[m] = (window){scratch + c->window_at[m], start, start};
    }
    for (int y = top; y < bottom && !gp_cancelled(); y += c->strip)
        run_strip(c, calls, windows, item, y, GP_MIN(y + c->strip, bottom), scratch);
    return gp_keep_going(error);
}

/* Strips are as tall as the cache allows, but never so short that starting up a tall window
 * outweighs the rows made. Returns the rows that a further band would compute in vain. */
static int size_strips(chain *c) {
    size_t bytes_per_row = 0;
    int overlap = 0;
    for (int m = 0; m < c->count; m++) {
        bytes_per_row += row_bytes(&c->commands[m].call.out);
        overlap = GP_MAX(overlap, 2 * GP_MAX(c->commands[m].lead_rows, c->commands[m].halo_rows));
    }
    int strip = c->count == 1 ? MOST_STRIP
                              : (int)GP_MIN(CACHE_BYTES / GP_MAX(bytes_per_row, 1), MOST_STRIP);
    c->strip = GP_MIN(GP_MAX(GP_MAX(strip, LEAST_STRIP), 2 * overlap), c->height);
    return overlap;
}

static void size_scratch(chain *c) {
    for (int m = 0; m < c->count; m++) {
        const gp_op *op = c->commands[m].op;
        c->window_rows[m] = GP_MIN(c->strip + 2 * c->commands[m].lead_rows, c->height);
        size_t bytes = op->thread_scratch_bytes
                           ? op->thread_scratch_bytes(&c->commands[m].call, c->window_rows[m])
                           : 0;
        c->scratch_bytes = GP_MAX(c->scratch_bytes, GP_ROUND_UP(bytes, 64));
    }
    for (int m = 0; m < c->count - 1; m++) {
        c->window_at[m] = c->scratch_bytes;
        c->scratch_bytes +=
            GP_ROUND_UP((size_t)c->window_rows[m] * row_bytes(&c->commands[m].call.out), 64);
    }
}

bool gp_strips_run(const gp_command_list *list, gp_isa isa, gp_pool *pool, gp_error *error) {
    const gp_command *end = &list->commands[list->count - 1];
    const gp_call *last = &end->call;
    chain c = {
        .commands = list->commands, .count = list->count, .isa = isa, .height = last->out.height};
    int items = *last->items.count, overlap = size_strips(&c);
    size_scratch(&c);
    int threads =
        end->holds_up_others || end->has_helpers ? gp_pool_threads(pool) : 1 + gp_pool_idle(pool);
    int64_t widest = GP_MAX(last->out.width, c.commands[0].call.in[0].width);
    int least_band = GP_MAX(overlap, 0) + 1 + (int)(LEAST_BAND_SAMPLES / widest);
    c.bands = GP_MAX(1, GP_MIN(GP_CEIL_DIV(threads, items), c.height / least_band));
    return gp_pool_for(threads > 1 ? pool : NULL, (int64_t)items * c.bands, run_band, &c, error);
}
