#include "engine/run/shares.h"

#include "engine/base/system.h"

#include <stdlib.h>

/* What a group of data sets shares stays open until the last of them, so descriptors limit the
 * groups. */
enum { DESCRIPTORS_FOR_EACH = 16 };

/* Data sets that agree in `depends` form a group. `pending` and `open` are indexed by its first. */
typedef struct gp_shared_scope {
    unsigned depends;
    const int *firsts;
    int *pending; /* how many are still to leave */
    gp_common **open;
} shared_scope;

static bool add_scope(gp_shares *shares, unsigned depends, const bool *pending, gp_error *error) {
    gp_batch *batch = shares->batch;
    shared_scope scope = {depends, gp_batch_firsts(batch, depends, error),
                          GP_NEW(&batch->region, int, batch->dataset_count),
                          GP_NEW(&batch->region, gp_common *, batch->dataset_count)};
    if (!scope.firsts || !scope.pending || !scope.open)
        return gp_fail_memory(error);
    for (int d = 0; d < batch->dataset_count; d++)
        scope.pending[scope.firsts[d]] += !pending || pending[d];
    scope.pending[0] += !depends; /* the end of the run may read those files too */
    shares->scopes[shares->scope_count++] = scope;
    return true;
}

bool gp_shares_start(gp_shares *shares, gp_batch *batch, const bool *pending, const gp_log *log,
                     gp_error *error) {
    int nodes = batch->graph->node_count;
    *shares = (gp_shares){batch,
                          log,
                          PTHREAD_MUTEX_INITIALIZER,
                          .scopes = GP_NEW(&batch->region, shared_scope, nodes),
                          .scope_of = GP_NEW(&batch->region, int, nodes),
                          .most_open = gp_usable_descriptors() / DESCRIPTORS_FOR_EACH};
    if (!shares->scopes || !shares->scope_of)
        return gp_fail_memory(error);
    for (int n = 0; n < nodes; n++) {
        unsigned depends = batch->scopes.nodes[n].depends;
        bool is_own = depends && depends == gp_all_wildcards(&batch->scopes.wildcards);
        int s = 0;
        while (s < shares->scope_count && shares->scopes[s].depends != depends)
            s++;
        shares->scope_of[n] = is_own || !batch->graph->nodes[n].used ? -1 : s;
        if (shares->scope_of[n] == shares->scope_count &&
            !add_scope(shares, depends, pending, error))
            return false;
    }
    return true;
}

static void say_with_name(void *context, gp_log_level level, const char *text) {
    const gp_common *common = context;
    gp_log_say(common->common_log, level, "%s%s%s", gp_text_string(&common->name),
               common->name.length ? ": " : "", text);
}

static gp_common *open_common(gp_shares *shares, int dataset, unsigned depends) {
    gp_common *common = calloc(1, sizeof *common);
    gp_open_source *sources = calloc((size_t)shares->batch->graph->node_count, sizeof *sources);
    if (!common || !sources) {
        free(common);
        free(sources);
        return NULL;
    }
    *common = (gp_common){PTHREAD_MUTEX_INITIALIZER, .common_log = shares->log,
                          .log = {say_with_name, common}, .sources = sources};
    gp_dataset_name(shares->batch, &shares->batch->datasets[dataset], depends, &common->name);
    shares->open_count++;
    return common;
}

static void close_common(const gp_shares *shares, gp_common *common) {
    if (!common)
        return;
    gp_share_close(&common->made);
    for (int n = 0; n < shares->batch->graph->node_count; n++)
        gp_file_source_close(common->sources[n].file);
    gp_text_free(&common->name);
    free(common->sources);
    free(common);
}

gp_common *gp_shares_find(gp_shares *shares, int dataset, int node) {
    if (shares->scope_of[node] < 0)
        return NULL;
    const shared_scope *scope = &shares->scopes[shares->scope_of[node]];
    gp_common **open = &scope->open[scope->firsts[dataset]];
    pthread_mutex_lock(&shares->lock);
    if (!*open && (!scope->depends || shares->open_count < shares->most_open))
        *open = open_common(shares, dataset, scope->depends);
    gp_common *common = *open;
    pthread_mutex_unlock(&shares->lock);
    return common;
}

void gp_shares_leave(gp_shares *shares, int dataset) {
    for (const shared_scope *s = shares->scopes; s < shares->scopes + shares->scope_count; s++) {
        int first = s->firsts[dataset];
        pthread_mutex_lock(&shares->lock);
        gp_common *done = --s->pending[first] ? NULL : s->open[first];
        if (done) {
            s->open[first] = NULL;
            shares->open_count--;
        }
        pthread_mutex_unlock(&shares->lock);
        close_common(shares, done);
    }
}

void gp_shares_end_work(gp_shares *shares) {
    for (int s = 0; s < shares->scope_count; s++)
        for (int d = 0; d < shares->batch->dataset_count; d++)
            if (shares->scopes[s].open[d])
                gp_share_close(&shares->scopes[s].open[d]->made);
}

void gp_shares_free(gp_shares *shares) {
    for (int s = 0; s < shares->scope_count; s++)
        for (int d = 0; d < shares->batch->dataset_count; d++)
            close_common(shares, shares->scopes[s].open[d]);
}
