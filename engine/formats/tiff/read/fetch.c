#include "engine/formats/tiff/read/fetch.h"

#include "engine/formats/tiff/read/samples.h"

#include <pthread.h>
#include <stdlib.h>
#include <tiff.h>

/* How many decoded bytes make a task. It is enough work to repay handing it to a thread, and little
 * enough to stay in the L2 cache until it is converted. However small a piece is, its system calls
 * cost about as much as PAGE_COST bytes. */
enum { PLAIN_TASK_BYTES = 512 << 10, COMPRESSED_TASK_BYTES = 128 << 10, PAGE_COST = 2048 };

typedef struct idle_decoder {
    struct idle_decoder *next;
    gp_decoder *decoder;
} idle_decoder;

struct gp_fetcher {
    gp_dtype dtype;
    const gp_log *log;
    pthread_mutex_t lock;
    idle_decoder *idle;
    bool warned;
};

/* Made in two passes: the first, with no arrays, only counts. */
typedef struct {
    gp_fetcher *fetcher;
    gp_decode_task *pieces;
    size_t *task_ends;
    size_t piece_count, task_count;
    uint64_t open_bytes; /* of the pieces that are in no task yet */
} work_list;

gp_fetcher *gp_fetcher_create(gp_dtype dtype, const gp_log *log) {
    gp_fetcher *fetcher = malloc(sizeof *fetcher);
    if (fetcher)
        *fetcher = (gp_fetcher){.dtype = dtype, .log = log, .lock = PTHREAD_MUTEX_INITIALIZER};
    return fetcher;
}

void gp_fetcher_destroy(gp_fetcher *fetcher) {
    if (!fetcher)
        return;
    while (fetcher->idle) {
        idle_decoder *next = fetcher->idle->next;
        gp_decoder_destroy(fetcher->idle->decoder);
        free(fetcher->idle);
        fetcher->idle = next;
    }
    pthread_mutex_destroy(&fetcher->lock);
    free(fetcher);
}

static idle_decoder *take_decoder(gp_fetcher *fetcher) {
    pthread_mutex_lock(&fetcher->lock);
    idle_decoder *taken = fetcher->idle;
    if (taken)
        fetcher->idle = taken->next;
    pthread_mutex_unlock(&fetcher->lock);
    if (taken)
        return taken;
    taken = malloc(sizeof *taken);
    if (taken)
        taken->decoder = gp_decoder_create(fetcher->dtype);
    if (taken && taken->decoder)
        return taken;
    free(taken);
    return NULL;
}

static bool run_task(void *context, int64_t index, gp_error *error) {
    const work_list *list = context;
    gp_fetcher *fetcher = list->fetcher;
    idle_decoder *taken = take_decoder(fetcher);
    if (!taken)
        return gp_fail_memory(error);
    size_t first = index ? list->task_ends[index - 1] : 0;
    const gp_stored_page *changed = NULL;
    bool ok = gp_decoder_run(taken->decoder, list->pieces + first, list->task_ends[index] - first,
                             &changed, error);
    pthread_mutex_lock(&fetcher->lock);
    taken->next = fetcher->idle;
    fetcher->idle = taken;
    bool warn = changed && !fetcher->warned;
    fetcher->warned |= warn;
    pthread_mutex_unlock(&fetcher->lock);
    if (warn)
        gp_warn_of_changed_values(fetcher->log, changed->file->path,
                                  gp_page_type_phrase(changed->format).text,
                                  gp_samples_class(changed->format));
    return ok;
}

/* Wants with the same layer can be served by one decoding. */
static uint32_t layer_of(const gp_want *want) {
    return gp_decoder_interleaves(want->page->format) ? 0 : want->sample;
}

/* The order of the file, with the wants that can share a decoding together. */
static int compare_wants(const void *left, const void *right) {
    const gp_want *a = left, *b = right;
    if (a->page->file != b->page->file)
        return (uintptr_t)a->page->file < (uintptr_t)b->page->file ? -1 : 1;
    if (a->page->number != b->page->number)
        return a->page->number < b->page->number ? -1 : 1;
    const uint32_t keys[][2] = {{layer_of(a), layer_of(b)},
                                {a->box.top, b->box.top},
                                {a->box.rows, b->box.rows},
                                {a->box.left, b->box.left}};
    for (size_t i = 0; i < sizeof keys / sizeof *keys; i++)
        if (keys[i][0] != keys[i][1])
            return keys[i][0] < keys[i][1] ? -1 : 1;
    return 0;
}

static void end_task(work_list *list) {
    if (list->task_ends)
        list->task_ends[list->task_count] = list->piece_count;
    list->task_count++;
    list->open_bytes = 0;
}

/* Adds pieces like `piece` for the rows or chunks from `first` to before `end`. */
static void cut_range(work_list *list, gp_decode_task piece, uint64_t first, uint64_t end) {
    const gp_stored_page *page = piece.wants->page;
    const gp_page_format *format = page->format;
    uint64_t target =
        format->compression == COMPRESSION_NONE ? PLAIN_TASK_BYTES : COMPRESSED_TASK_BYTES;
    uint64_t row_bytes = gp_chunk_row_bytes(format), unit_bytes = row_bytes * format->chunk_height;
    if (page->flat && format->bits % 8)
        unit_bytes = row_bytes;
    else if (page->flat)
        unit_bytes =
            GP_MIN(row_bytes, row_bytes / format->width * piece.columns + GP_LEAST_SKIPPED_BYTES);
    uint64_t step = GP_CEIL_DIV(target, unit_bytes);
    if (!page->flat)
        step = GP_MIN(step, GP_IFD_BLOCK);
    for (piece.first = first; piece.first < end; piece.first += step) {
        piece.count = (uint32_t)GP_MIN(step, end - piece.first);
        if (list->pieces)
            list->pieces[list->piece_count] = piece;
        list->piece_count++;
        list->open_bytes += GP_MAX(piece.count * unit_bytes, PAGE_COST);
        if (list->open_bytes >= target)
            end_task(list);
    }
}

/* Adds pieces for just those rows, strips or tiles that the wants touch. */
static void cut_page(work_list *list, gp_decode_task piece) {
    const gp_page_format *format = piece.wants->page->format;
    gp_page_box box = piece.wants->box;
    if (piece.wants->page->flat) {
        cut_range(list, piece, box.top, box.top + box.rows);
        return;
    }
    uint64_t across = gp_chunks_across(format), top = box.top / format->chunk_height;
    uint64_t bottom = GP_CEIL_DIV(box.top + box.rows, format->chunk_height);
    uint64_t left = piece.left / format->chunk_width;
    uint64_t right = GP_CEIL_DIV(piece.left + piece.columns, format->chunk_width);
    if (right - left == across)
        cut_range(list, piece, top * across, bottom * across);
    else
        for (uint64_t row = top; row < bottom; row++)
            cut_range(list, piece, row * across + left, row * across + right);
}

/* Whether the next want has the piece's rows, and needs no reading that the piece would skip. */
static bool can_join(const gp_decode_task *piece, const gp_want *next) {
    const gp_want *first = piece->wants;
    if (next->page != first->page || layer_of(next) != layer_of(first) ||
        next->box.top != first->box.top || next->box.rows != first->box.rows)
        return false;
    const gp_page_format *format = first->page->format;
    uint64_t right = piece->left + piece->columns;
    if (!first->page->flat)
        return next->box.left / format->chunk_width <= (right - 1) / format->chunk_width;
    uint64_t pixel_bits = (uint64_t)gp_page_interleave(format) * format->bits;
    return next->box.left <= right + 8 * (uint64_t)GP_LEAST_SKIPPED_BYTES / pixel_bits;
}

static void cut_work(work_list *list, const gp_want *wants, size_t count) {
    list->piece_count = list->task_count = 0;
    for (const gp_want *next = wants, *end = wants + count; next < end;) {
        gp_decode_task piece = {.wants = next, .left = next->box.left};
        do {
            piece.columns = GP_MAX(piece.columns, next->box.left + next->box.columns - piece.left);
            piece.want_count++;
        } while (++next < end && can_join(&piece, next));
        cut_page(list, piece);
    }
    if (list->open_bytes)
        end_task(list);
}

bool gp_fetcher_run(gp_fetcher *fetcher, gp_want *wants, size_t count, gp_pool *pool,
                    gp_error *error) {
    qsort(wants, count, sizeof *wants, compare_wants);
    work_list list = {.fetcher = fetcher};
    cut_work(&list, wants, count);
    list.pieces = calloc(list.piece_count + 1, sizeof *list.pieces);
    list.task_ends = calloc(list.task_count + 1, sizeof *list.task_ends);
    bool ok = (list.pieces && list.task_ends) || gp_fail_memory(error);
    if (ok) {
        cut_work(&list, wants, count);
        ok = gp_pool_for(pool, (int64_t)list.task_count, run_task, &list, error);
    }
    free(list.pieces);
    free(list.task_ends);
    return ok;
}
