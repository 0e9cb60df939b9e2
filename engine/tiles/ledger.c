#include "engine/tiles/ledger.h"

#include "engine/tiles/spool.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_BUFFER_BYTES = 64 << 10 };

/* One brick's rows. Its buffer is made only when its first label comes up. */
typedef struct {
    gp_brick_list rest; /* from the start of the buffer on */
    char *buffer;
    uint32_t buffered, used; /* bytes */
} cursor;

typedef struct {
    uint32_t label;
    uint32_t cursor;
} waiting;

typedef struct {
    const gp_ledger *ledger;
    const gp_merging *merging;
    gp_error *error;
    size_t buffer_bytes;
    cursor *cursors;
    waiting *heap; /* with the lowest label first */
    int64_t heap_count;
    void **rows; /* these two are of the label in hand */
    uint32_t *owners;
} merger;

static void push(merger *m, waiting added) {
    int64_t at = m->heap_count++;
    for (; at && m->heap[(at - 1) / 2].label > added.label; at = (at - 1) / 2)
        m->heap[at] = m->heap[(at - 1) / 2];
    m->heap[at] = added;
}

static uint32_t pop(merger *m) {
    waiting first = m->heap[0], last = m->heap[--m->heap_count];
    int64_t at = 0;
    for (int64_t child; (child = 2 * at + 1) < m->heap_count; at = child) {
        child += child + 1 < m->heap_count && m->heap[child + 1].label < m->heap[child].label;
        if (m->heap[child].label >= last.label)
            break;
        m->heap[at] = m->heap[child];
    }
    m->heap[at] = last;
    return first.cursor;
}

static bool fill(const merger *m, cursor *c) {
    c->buffered = (uint32_t)GP_MIN(c->rest.bytes, m->buffer_bytes);
    c->used = 0;
    if (!c->buffer && !(c->buffer = malloc(c->buffered)))
        return gp_fail_memory(m->error);
    return gp_spill_read(m->ledger->rows.spill, c->rest.at, c->buffer, c->buffered, m->error);
}

static bool advance(merger *m, uint32_t index) {
    cursor *c = &m->cursors[index];
    if ((c->used += (uint32_t)m->ledger->row_bytes) == c->buffered) {
        if (m->merging->changes_rows &&
            !gp_spill_write(m->ledger->rows.spill, c->rest.at, c->buffer, c->buffered, m->error))
            return false;
        c->rest = (gp_brick_list){c->rest.at + c->buffered, c->rest.bytes - c->buffered};
        if (!c->rest.bytes) {
            free(c->buffer);
            c->buffer = NULL;
            return true;
        }
        if (!fill(m, c))
            return false;
    }
    waiting next = {.cursor = index};
    memcpy(&next.label, c->buffer + c->used + m->ledger->label_at, sizeof next.label);
    push(m, next);
    return true;
}

static bool start_cursors(merger *m) {
    const gp_ledger *ledger = m->ledger;
    for (uint32_t i = 0; i < m->merging->brick_count; i++) {
        gp_brick_list *list = &m->cursors[i].rest;
        waiting first = {.cursor = i};
        if (!gp_brick_lists_find(&ledger->rows, m->merging->first_brick + i, 1, list, m->error) ||
            (list->bytes && !gp_spill_read(ledger->rows.spill, list->at + ledger->label_at,
                                           &first.label, sizeof first.label, m->error)))
            return false;
        if (list->bytes)
            push(m, first);
    }
    size_t each = m->merging->room_bytes / (size_t)GP_MAX(m->heap_count, 1);
    m->buffer_bytes =
        GP_MAX(GP_MIN(each, MOST_BUFFER_BYTES) / ledger->row_bytes, 1) * ledger->row_bytes;
    return true;
}

static bool take_label(merger *m) {
    int64_t count = 0;
    for (uint32_t label = m->heap->label; m->heap_count && m->heap->label == label; count++) {
        cursor *c = &m->cursors[m->owners[count] = pop(m)];
        if (!c->buffer && !fill(m, c))
            return false;
        m->rows[count] = c->buffer + c->used;
    }
    bool ok =
        gp_keep_going(m->error) && m->merging->meet(m->merging->context, m->rows, count, m->error);
    for (int64_t i = 0; ok && i < count; i++)
        ok = advance(m, m->owners[i]);
    return ok;
}

bool gp_ledger_merge(const gp_ledger *ledger, const gp_merging *merging, gp_error *error) {
    size_t count = (size_t)merging->brick_count;
    merger m = {ledger,
                merging,
                error,
                .cursors = calloc(count, sizeof *m.cursors),
                .heap = calloc(count, sizeof *m.heap),
                .rows = (void **)calloc(count, sizeof *m.rows),
                .owners = calloc(count, sizeof *m.owners)};
    bool ok = m.cursors && m.heap && m.rows && m.owners ? start_cursors(&m) : gp_fail_memory(error);
    while (ok && m.heap_count)
        ok = take_label(&m);
    for (size_t i = 0; m.cursors && i < count; i++)
        free(m.cursors[i].buffer);
    free(m.cursors);
    free(m.heap);
    free((void *)m.rows);
    free(m.owners);
    return ok;
}

static int by_value(const void *left, const void *right) {
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    return (a > b) - (a < b);
}

/* Both loops remember the labels that they met last, since an object has a run in each row. */
void gp_runs_rank(gp_text *runs, gp_text *labels) {
    enum { REMEMBERED = 256 };
    struct {
        uint32_t label, rank;
    } met[REMEMBERED] = {0};
    gp_run *first = gp_runs_in(runs), *last = first + gp_run_count(runs);
    labels->length = 0;
    for (const gp_run *run = first; run < last; run++)
        if (met[run->value % REMEMBERED].label != run->value) {
            met[run->value % REMEMBERED].label = run->value;
            gp_text_add(labels, &run->value, sizeof run->value);
        }
    uint32_t *sorted = (uint32_t *)labels->data;
    size_t count = 0, listed = labels->length / sizeof *sorted;
    if (labels->failed || !listed)
        return;
    qsort(sorted, listed, sizeof *sorted, by_value);
    for (size_t i = 0; i < listed; i++)
        if (!count || sorted[count - 1] != sorted[i])
            sorted[count++] = sorted[i];
    labels->length = count * sizeof *sorted;
    memset(met, 0, sizeof met);
    for (gp_run *run = first; run < last; run++) {
        size_t at = run->value % REMEMBERED;
        if (met[at].label != run->value) {
            const uint32_t *found = bsearch(&run->value, sorted, count, sizeof *sorted, by_value);
            met[at].label = run->value;
            met[at].rank = (uint32_t)(found - sorted);
        }
        run->value = met[at].rank;
    }
}
