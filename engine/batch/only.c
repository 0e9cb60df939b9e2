/* --only: some of a batch's data sets. */
#include "engine/base/words.h"
#include "engine/batch/batch.h"
#include "engine/table/cell.h"

static int find_wildcard(const gp_batch *batch, const char *choice, gp_error *error) {
    const gp_wildcards *wildcards = &batch->scopes.wildcards;
    gp_substring name = {choice, strcspn(choice, "=")};
    gp_text known = {0};
    for (int w = 0; w < wildcards->count; w++) {
        if (gp_substring_is(name, wildcards->names[w]) && choice[name.length]) {
            gp_text_free(&known);
            return w;
        }
        gp_text_list_item(&known, wildcards->names[w], w, wildcards->count, "and");
    }
    gp_fail(error, GP_INVALID,
            "--only %s: write a wildcard and its values, as in --only well=C05,D06; %s has %s",
            gp_shown(choice).text, batch->graph->path,
            wildcards->count ? gp_text_string(&known) : "no wildcard");
    gp_text_free(&known);
    return -1;
}

/* `matched` has, by data set, a bit for each wildcard whose value has been asked for. */
static bool mark_value(gp_batch *batch, int wildcard, const char *value, unsigned *matched,
                       gp_error *error) {
    bool found = false;
    if (!value)
        return gp_fail_memory(error);
    for (int d = 0; d < batch->dataset_count; d++)
        if (gp_texts_are_equal(value, batch->datasets[d].values[wildcard])) {
            matched[d] |= 1U << wildcard;
            found = true;
        }
    return found || gp_fail(error, GP_INVALID,
                            "--only: no data set has %s=%s; the first has %s, and `gpipe check` "
                            "lists them all",
                            batch->scopes.wildcards.names[wildcard], gp_shown(value).text,
                            gp_shown(batch->datasets[0].values[wildcard]).text);
}

static bool refuse_combination(const char *const *choices, int count, gp_error *error) {
    gp_text all = {0};
    for (int i = 0; i < count; i++)
        gp_text_list_item(&all, gp_shown(choices[i]).text, i, count, "and");
    gp_fail(error, GP_INVALID, "--only: no data set has %s at once; `gpipe check` lists them all",
            gp_text_string(&all));
    gp_text_free(&all);
    return false;
}

bool gp_batch_keep_only(gp_batch *batch, const char *const *choices, int count, gp_error *error) {
    unsigned asked = 0, *matched = GP_NEW(&batch->region, unsigned, batch->dataset_count);
    if (!matched)
        return gp_fail_memory(error);
    for (int i = 0; i < count; i++) {
        int wildcard = find_wildcard(batch, choices[i], error);
        if (wildcard < 0)
            return false;
        asked |= 1U << wildcard;
        for (const char *at = strchr(choices[i], '='); *at; at += 1 + strcspn(at + 1, ","))
            if (!mark_value(batch, wildcard,
                            gp_region_text(&batch->region, at + 1, strcspn(at + 1, ",")), matched,
                            error))
                return false;
    }
    int kept = 0;
    for (int d = 0; d < batch->dataset_count; d++)
        if (matched[d] == asked)
            batch->datasets[kept++] = batch->datasets[d];
    if (!kept)
        return refuse_combination(choices, count, error);
    batch->dataset_count = kept;
    batch->groupings = NULL;
    for (gp_batch_target *t = batch->targets; t < batch->targets + batch->target_count; t++)
        if (!(t->firsts = gp_batch_firsts(batch, t->pattern.wildcards, error)))
            return false;
    return true;
}
