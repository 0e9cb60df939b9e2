#include "kernels/pictures/page.h"

enum { STRIP_SAMPLES = 1 << 16 };

typedef struct {
    const gp_call *call;
    gp_page_row_fn *draw;
    const void *kernel_args;
    int strip_rows, strips;
} page_job;

/* A page's first item draws it. Colours that the launch does not make go to the scratch. */
static void draw_strip(void *context, int64_t task, void *scratch) {
    const page_job *job = context;
    const gp_view *view = &job->call->out;
    int item = (int)(task / job->strips), top = (int)(task % job->strips) * job->strip_rows;
    gp_page page = gp_page_of(&job->call->items, item);
    if (page.rank)
        return;
    for (int y = top; y < view->height && y - top < job->strip_rows; y++) {
        uint8_t *out[GP_PAGE_COLORS];
        for (int c = 0; c < GP_PAGE_COLORS; c++)
            out[c] = page.items[c] < 0 ? (uint8_t *)scratch + (size_t)c * view->width
                                       : gp_view_row(view, page.items[c], y);
        job->draw(job->kernel_args, item, y, out);
    }
}

void gp_page_draw(const gp_call *call, gp_cpu *cpu, gp_page_row_fn *draw, const void *kernel_args) {
    page_job job = {call, draw, kernel_args, GP_MAX(STRIP_SAMPLES / call->out.width, 1), 0};
    job.strips = (int)GP_CEIL_DIV((int64_t)call->out.height, job.strip_rows);
    gp_cpu_for(cpu, (int64_t)*call->items.count * job.strips, draw_strip, &job);
}

size_t gp_page_scratch_bytes(const gp_call *call, int rows) {
    (void)rows;
    return (size_t)GP_PAGE_COLORS * call->out.width;
}

void gp_page_dispatch(const gp_call *call, gp_gpu *gpu, const char *module, const char *kernel,
                      const void *kernel_args) {
    enum { ROUNDS = 4 }; /* so that finding its page is a small part of a thread's work */
    int64_t threads = (int64_t)call->out.pitch / GP_PAGE_SAMPLES * call->out.height;
    gp_dispatch dispatch = {
        .module = module,
        .kernel = kernel,
        .grid = {(unsigned)GP_CEIL_DIV(threads, ROUNDS * GP_PAGE_COLORS * GP_PAGE_THREADS),
                 (unsigned)call->items.capacity},
        .block = {GP_PAGE_THREADS},
    };
    gp_gpu_dispatch(gpu, &dispatch, kernel_args);
}
