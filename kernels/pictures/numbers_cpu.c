#include "kernels/common/vector.h"
#include "kernels/pictures/numbers.h"

enum { BLOCK = 64, STRIP_ROWS = 128 };

typedef struct {
    gp_numbers_kernel_args a;
    const gp_cpu *cpu;
    int item, y0, y1;
} strip;

static void write_number(const strip *s, uint32_t label, int centre_y, int centre_x) {
    int scale = s->a.scale, height = gp_number_height(scale), width = gp_number_width(label, scale);
    int top = centre_y - height / 2, left = centre_x - width / 2;
    int right = (int)GP_MIN(width, (int64_t)s->a.out.width - left);
    for (int y = GP_MAX(s->y0 - top, 0); y < height && y < (int64_t)s->y1 - top; y++) {
        uint64_t dots = gp_number_dots(&s->a, label, y);
        uint32_t *out = gp_view_row(&s->a.out, s->item, top + y);
#pragma omp simd
        for (int x = GP_MAX(-left, 0); x < right; x++) {
            uint32_t ink = gp_number_ink(dots, y, x, width, scale);
            out[left + x] = GP_MAX(out[left + x], ink);
        }
    }
}

static bool has_centres(const strip *s, int y, int64_t first, int count) {
    uint32_t any = 0;
    for (int c = 0; c < s->a.centres.span; c++) {
        const uint32_t *row = gp_channel_row(&s->a.centres, GP_U32, s->item, c, y);
#pragma omp simd reduction(| : any)
        for (int i = 0; i < count; i++)
            any |= row[first + i];
    }
    return any;
}

static uint32_t label_at(const strip *s, int y, int x) {
    uint32_t label = 0;
    for (int c = 0; c < s->a.centres.span; c++) {
        const uint32_t *row = gp_channel_row(&s->a.centres, GP_U32, s->item, c, y);
        label = GP_MAX(label, row[x]);
    }
    return label;
}

static void write_numbers_of_row(const strip *s, int y) {
    for (int64_t first = 0; first < s->a.out.width; first += BLOCK) {
        int count = (int)GP_MIN(s->a.out.width - first, BLOCK);
        if (!has_centres(s, y, first, count))
            continue;
        if (gp_cpu_cancelled(s->cpu))
            return;
        for (int x = (int)first; x < first + count; x++) {
            uint32_t label = label_at(s, y, x);
            if (label)
                write_number(s, label, y, x);
        }
    }
}

/* Each strip takes its own part of every number that reaches it. */
static void write_strip(void *context, int64_t task, void *scratch) {
    (void)scratch;
    strip s = *(const strip *)context;
    int64_t strips = GP_CEIL_DIV((int64_t)s.a.out.height, STRIP_ROWS);
    s.item = (int)(task / strips);
    s.y0 = (int)(task % strips * STRIP_ROWS);
    s.y1 = s.y0 + GP_MIN(STRIP_ROWS, s.a.out.height - s.y0);
    for (int y = s.y0; y < s.y1; y++)
        memset(gp_view_row(&s.a.out, s.item, y), 0, (size_t)s.a.out.width * sizeof(uint32_t));
    int reach = gp_number_height(s.a.scale) / 2;
    for (int y = GP_MAX(s.y0 - reach, 0); y < s.a.out.height && y - reach < s.y1; y++)
        write_numbers_of_row(&s, y);
}

void GP_ISA(gp_numbers_whole)(const gp_call *call, gp_cpu *cpu) {
    strip all = {.a = gp_numbers_kernel_args_of(call), .cpu = cpu};
    gp_cpu_for(cpu, *call->items.count * GP_CEIL_DIV((int64_t)call->out.height, STRIP_ROWS),
               write_strip, &all);
}
