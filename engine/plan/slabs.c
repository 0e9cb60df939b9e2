/* How many planes a launch takes. */
#include "engine/plan/phases.h"
#include "engine/plan/rules.h"
#include "engine/plan/work.h"

enum { MOST_CHOSEN_PLANES = 8192, HALOS_PER_SLAB = 4, MOST_ASKED_SAMPLES = 1 << 29 };

void gp_pass_cut(gp_pass *pass, int64_t slab_planes) {
    pass->slab_planes = slab_planes;
    pass->slab_count = 1;
    int64_t left = pass->whole_volumes ? GP_MAX(1, slab_planes / pass->domain.z) : slab_planes;
    for (int i = GP_PLANE_AXES - 1; i >= 0; i--) {
        gp_axis axis = pass->order[i];
        int32_t size = pass->domain.size[axis];
        if (axis == GP_Z && pass->whole_volumes) {
            pass->slab.z = size;
            continue;
        }
        pass->slab.size[axis] = (int32_t)GP_MIN(left, size);
        left = GP_MAX(1, left / size);
        pass->slab_count *= GP_CEIL_DIV((int64_t)size, pass->slab.size[axis]);
    }
}

/* The planes beyond a slab that the pass reads or computes for its windows along an axis. */
static int64_t halo_of(const gp_pass *pass, gp_axis axis) {
    int64_t halo = 0;
    for (const gp_action *action = pass->actions; action < pass->actions + pass->action_count;
         action++)
        for (int i = 0; i < gp_action_inputs(action); i++) {
            const gp_reach *reach = gp_operand_reach(&action->step->spec.in[i], axis);
            if (gp_window_slides(&action->step->spec, i, axis) &&
                pass->actions[action->in[i]].kind != GP_ACTION_FETCH)
                halo += reach->before + reach->after;
        }
    return halo;
}

bool gp_pass_repeats_halos(const gp_pass *pass) {
    return (pass->slab.t < pass->domain.t && halo_of(pass, GP_T)) ||
           (pass->slab.z < pass->domain.z && halo_of(pass, GP_Z));
}

typedef struct {
    double samples, planes;
} buffer_size;

/* Of a slab in the middle of the pass, where halos are whole. */
static bool find_largest_buffer(const gp_plan *plan, const gp_pass *pass, gp_work *work,
                                buffer_size *largest) {
    if (!gp_work_expand(work, plan, pass, (pass->slab_count - 1) / 2))
        return false;
    *largest = (buffer_size){0};
    for (int a = 0; a < pass->action_count; a++) {
        const gp_action *action = &pass->actions[a];
        if (action->kind == GP_ACTION_FETCH && plan->stores[action->store].is_ring)
            continue;
        gp_shape shape = gp_action_shape(action);
        double planes = (double)work->actions[a].planes;
        largest->planes = GP_MAX(largest->planes, planes);
        largest->samples = GP_MAX(largest->samples, planes * shape.y * shape.x);
    }
    return true;
}

/* The planes of the thinnest slab that has what the pass's steps ask for, such as whole chunks of a
 * source. An axis that would make it huge is left out. */
static int64_t planes_asked_for(const gp_pass *pass) {
    int64_t planes = 1;
    for (const gp_action *action = pass->actions; action < pass->actions + pass->action_count;
         action++) {
        const gp_step_spec *spec = &action->step->spec;
        gp_shape shape = (spec->inputs ? &spec->in[0].value->image : &spec->out)->shape;
        int64_t faster = 1; /* the planes from one index of the axis to the next */
        for (int i = GP_PLANE_AXES - 1; action->kind != GP_ACTION_FETCH && i >= 0; i--) {
            gp_axis axis = pass->order[i];
            int64_t along = GP_MIN(spec->slab.size[axis], pass->domain.size[axis]);
            if (along > 1 && faster * along <= MOST_CHOSEN_PLANES &&
                (double)(faster * along) * shape.y * shape.x <= MOST_ASKED_SAMPLES)
                planes = GP_MAX(planes, faster * along);
            faster *= pass->domain.size[axis];
        }
    }
    return planes;
}

/* With no transfers to hide, all that a launch costs is its start; so they are as large as memory
 * lets the slots be without strain. Rows take time on the host, which the next launch should hide.
 */
static double samples_worth_a_launch(const gp_plan_options *options, const gp_pass *pass) {
    enum { MOST_SAMPLES = 1 << 27, MOST_WITH_ROWS = 1 << 24, BUDGET_FOR_A_SAMPLE = 512 };
    bool has_rows = pass->actions[pass->action_count - 1].step->role == GP_STEP_TABLE;
    size_t roomy = GP_MIN(options->device_budget / BUDGET_FOR_A_SAMPLE,
                          (size_t)(has_rows ? MOST_WITH_ROWS : MOST_SAMPLES));
    return (double)GP_MAX(options->backend->launch_samples,
                          options->stays_on_device ? (int64_t)roomy : 0);
}

/* A launch on the thresholds of many volumes is small, but all those volumes must be kept for it.
 */
static double samples_kept_for(const gp_plan *plan, const gp_pass *pass) {
    double most = 0;
    for (int i = 0; plan->keeps_volumes && i < plan->store_count; i++) {
        gp_shape shape = plan->stores[i].step->spec.out.shape;
        most = GP_MAX(most, (double)shape.z * shape.y * shape.x);
    }
    return pass->slab.z < pass->domain.z ? 0 : most * pass->slab.t * pass->slab.c;
}

/* Doubles the slab until it has enough samples to be worth a launch. */
bool gp_pass_choose_slabs(const gp_plan *plan, gp_pass *pass) {
    if (plan->options.slab_planes) {
        gp_pass_cut(pass, plan->options.slab_planes);
        return true;
    }
    int64_t planes = pass->whole_volumes
                         ? pass->domain.z
                         : GP_MIN(HALOS_PER_SLAB * halo_of(pass, GP_Z), pass->domain.z);
    gp_work work = {0};
    buffer_size largest = {0};
    bool ok = true;
    int64_t unit = planes_asked_for(pass);
    for (planes = GP_ROUND_UP(GP_MAX(planes, 1), unit);; planes *= 2) {
        gp_pass_cut(pass, planes);
        ok = find_largest_buffer(plan, pass, &work, &largest);
        largest.samples = GP_MAX(largest.samples, samples_kept_for(plan, pass));
        if (!ok || pass->slab_count == 1 || 2 * largest.planes > MOST_CHOSEN_PLANES ||
            1.5 * largest.samples > samples_worth_a_launch(&plan->options, pass))
            break;
    }
    gp_work_free(&work);
    return ok;
}
