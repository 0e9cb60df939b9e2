#include "engine/run/rounds.h"

typedef struct {
    gp_rounds *rounds;
    gp_placement *wanted; /* by data set: the most that it can have */
    gp_placement members; /* what those of this round want */
    gp_placement offered; /* the same, with no more runners than there are members */
    _Atomic int next;     /* data set */
} round_state;

bool gp_rounds_stopped(const gp_rounds *rounds) {
    return gp_cancelled() || (rounds->status && !rounds->tracker->runtime->options->keep_going);
}

static bool is_member(const round_state *round, int d) {
    return round->rounds->states[d] == GP_PENDING &&
           gp_placement_equal(round->wanted[d], round->members);
}

static void run_dataset(round_state *round, int d) {
    gp_rounds *rounds = round->rounds;
    gp_runtime *runtime = rounds->tracker->runtime;
    gp_job own, *job = runtime->batch.scopes.wildcards.count ? &own : rounds->only_job;
    gp_placement placement = round->offered;
    gp_status status = gp_job_run(job, rounds->tracker, &runtime->batch.datasets[d], &placement);
    bool waits = !gp_placement_equal(placement, round->offered);
    if (job == &own || waits) {
        gp_job_close(job);
        job->tracker = NULL;
    }
    if (waits) {
        round->wanted[d] = placement;
        return;
    }
    gp_shares_leave(&runtime->shares, d);
    gp_status none = GP_OK;
    rounds->states[d] = status ? GP_HAS_FAILED : GP_DONE;
    atomic_compare_exchange_strong(&rounds->status, &none, status);
    gp_tracker_add_dataset(rounds->tracker, status);
}

static bool drive_runner(void *context, int64_t index, gp_error *error) {
    (void)index;
    (void)error;
    round_state *round = context;
    int count = round->rounds->tracker->runtime->batch.dataset_count;
    for (int d; !gp_rounds_stopped(round->rounds) && (d = round->next++) < count;)
        if (is_member(round, d))
            run_dataset(round, d);
    return true;
}

/* A data set only ever moves from a device to the CPU, or to fewer runners. */
static bool comes_before(gp_placement a, gp_placement b) {
    return a.backend != b.backend ? a.backend->is_device : a.runners > b.runners;
}

/* False if none is pending. */
static bool choose_round(round_state *round, int count) {
    int members = 0;
    for (int d = 0; d < count; d++)
        if (round->rounds->states[d] == GP_PENDING &&
            (!members || comes_before(round->wanted[d], round->members))) {
            round->members = round->wanted[d];
            members = 1;
        } else {
            members += members && is_member(round, d);
        }
    round->offered =
        (gp_placement){round->members.backend, GP_MIN(round->members.runners, members)};
    round->next = 0;
    return members > 0;
}

bool gp_rounds_run(gp_rounds *rounds, gp_error *error) {
    gp_runtime *runtime = rounds->tracker->runtime;
    int count = runtime->batch.dataset_count;
    round_state round = {rounds, GP_NEW(&runtime->batch.region, gp_placement, count)};
    if (!round.wanted)
        return gp_fail_memory(error);
    for (int d = 0; d < count; d++)
        round.wanted[d] = runtime->placement;
    while (!gp_rounds_stopped(rounds) && choose_round(&round, count)) {
        runtime->report.backend = round.offered.backend;
        if (!gp_pool_spawn(gp_context_pool(runtime->context), round.offered.runners, drive_runner,
                           &round, error))
            return false;
    }
    return true;
}
