#include "kernels/segment/phases.h"

/* A smaller part costs more to hand over than to do. */
enum { MIN_PART_SAMPLES = 32768, PARTS_PER_THREAD = 4 };

typedef struct {
    const gp_call *call;
    const gp_cpu *cpu;
    const gp_phase *phase;
    int parts;
} phase_job;

static void run_item(void *context, int64_t index, void *scratch) {
    const phase_job *work = context;
    for (const gp_phase *phase = work->phase; phase->run && !gp_cpu_cancelled(work->cpu); phase++)
        phase->run(&(gp_part){work->call, work->cpu, (int)index, 0, 1, scratch});
}

static void run_part(void *context, int64_t index, void *scratch) {
    const phase_job *work = context;
    work->phase->run(&(gp_part){work->call, work->cpu, (int)(index / work->parts),
                                (int)(index % work->parts), work->parts, scratch});
}

void gp_run_phases(const gp_call *call, gp_cpu *cpu, int depth, const gp_phase *phases) {
    int64_t items = *call->items.count, threads = gp_cpu_threads(cpu);
    int64_t most = (int64_t)depth * call->out.height * call->out.width / MIN_PART_SAMPLES;
    int64_t wanted = threads > 1 && items ? PARTS_PER_THREAD * threads / items : 1;
    int parts = (int)GP_MIN(GP_MIN(wanted, most), GP_MAX_PARTS);
    if (parts <= 1) {
        gp_cpu_for(cpu, items, run_item, &(phase_job){call, cpu, phases, 1});
        return;
    }
    for (const gp_phase *phase = phases; phase->run; phase++) {
        phase_job work = {call, cpu, phase, phase->serial ? 1 : parts};
        gp_cpu_for(cpu, items * work.parts, run_part, &work);
    }
}
