#include "engine/pipeline/share.h"

bool gp_share_open(gp_shared_values *share, gp_allowance *allowance, int node_count,
                   const gp_log *log, gp_error *error) {
    *share = (gp_shared_values){log};
    gp_store_open(&share->store, allowance);
    share->tables = GP_NEW(&share->store.region, const gp_table *, node_count);
    share->images = GP_NEW(&share->store.region, gp_source *, node_count);
    return (share->tables && share->images) || gp_fail_memory(error);
}

void gp_share_close(gp_shared_values *share) {
    gp_store_close(&share->store);
}

static bool is_free(void *context) {
    return !((gp_shared_values *)context)->is_taken;
}

void gp_share_take(gp_shared_values *share, gp_pool *pool) {
    while (atomic_exchange(&share->is_taken, true))
        gp_pool_wait(pool, is_free, share);
}

void gp_share_give_back(gp_shared_values *share, gp_pool *pool) {
    share->is_taken = false;
    gp_pool_wake(pool);
}
