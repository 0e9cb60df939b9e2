#include "engine/formats/tiff/read/fetch.h"

#include <pthread.h>
#include <stdlib.h>
#include <tiff.h>

/* Decoded bytes in one task: tens of microseconds or more, and still in the L2 cache when their
 * byte order or type is changed. A page counts for at least PAGE_COST, the price of its calls. */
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
        gp_log_say(
            fetcher->log, GP_LOG_WARNING,
            "%s: some %s values change on their way to float32, which keeps about 7 digits%s",
            changed->file->path, gp_page_type_phrase(changed->format).text,
            changed->format->number == SAMPLEFORMAT_IEEEFP
                ? ""
                : "; if they are labels, load them with `kind: labels`");
    return ok;
}

/* The order of the file, with the samples of a page together. */
static int compare_wants(const void *left, const void *right) {
    const gp_want *a = left, *b = right;
    if (a->page->file != b->page->file)
        return (uintptr_t)a->page->file < (uintptr_t)b->page->file ? -1 : 1;
    if (a->page->number != b->page->number)
        return a->page->number < b->page->number ? -1 : 1;
    return (a->sample > b->sample) - (a->sample < b->sample);
}

static void end_task(work_list *list) {
    if (list->task_ends)
        list->task_ends[list->task_count] = list->piece_count;
    list->task_count++;
}

/* `filled` is the size of the task that is still open. */
static void cut_page(work_list *list, const gp_want *wants, int want_count, uint64_t *filled) {
    const gp_stored_page *page = wants->page;
    const gp_page_format *format = page->format;
    uint64_t target =
        format->compression == COMPRESSION_NONE ? PLAIN_TASK_BYTES : COMPRESSED_TASK_BYTES;
    uint64_t units = page->flat ? format->height : gp_chunks_in_layer(format);
    uint64_t unit_bytes = gp_chunk_row_bytes(format) * (page->flat ? 1 : format->chunk_height);
    uint64_t step = GP_CEIL_DIV(target, unit_bytes);
    if (!page->flat)
        step = GP_MIN(step, GP_IFD_BLOCK);
    for (uint64_t first = 0; first < units; first += step) {
        uint32_t count = (uint32_t)GP_MIN(step, units - first);
        if (list->pieces)
            list->pieces[list->piece_count] = (gp_decode_task){wants, want_count, count, first};
        list->piece_count++;
        *filled += GP_MAX(count * unit_bytes, PAGE_COST);
        if (*filled >= target) {
            end_task(list);
            *filled = 0;
        }
    }
}

static void cut_work(work_list *list, const gp_want *wants, int count) {
    uint64_t filled = 0;
    list->piece_count = list->task_count = 0;
    for (int first = 0, end = 1; first < count; first = end++) {
        if (gp_decoder_interleaves(wants[first].page->format))
            while (end < count && wants[end].page == wants[first].page)
                end++;
        cut_page(list, wants + first, end - first, &filled);
    }
    if (filled)
        end_task(list);
}

bool gp_fetcher_run(gp_fetcher *fetcher, gp_want *wants, int count, gp_pool *pool,
                    gp_error *error) {
    qsort(wants, (size_t)count, sizeof *wants, compare_wants);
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
