#include "engine/batch/stores.h"

#include <string.h>

/* As gp_path_canonical, for a pattern's text. Its wildcards are left as they are. */
static const char *canonical_pattern(const char *text, size_t length, gp_region *region,
                                     gp_error *error) {
    const char *path = gp_region_text(region, text, length);
    if (!path)
        gp_fail_memory(error);
    return path ? gp_path_canonical(path, region, error) : NULL;
}

static bool find_owner(const gp_batch *batch, gp_batch_target *part, gp_region *region,
                       gp_error *error) {
    size_t length = gp_output_name_of(part->pattern.text).owner_length;
    const char *wanted = length ? canonical_pattern(part->pattern.text, length, region, error) : "";
    for (int t = 0; length && wanted && t < batch->target_count; t++) {
        const gp_pattern *pattern = &batch->targets[t].pattern;
        gp_output_name name = gp_output_name_of(pattern->text);
        /* With other wildcards, other data sets would write it. */
        if (!name.is_folder || name.owner_length || pattern->wildcards != part->pattern.wildcards)
            continue;
        const char *own = canonical_pattern(pattern->text, strlen(pattern->text), region, error);
        if (!own)
            return false;
        if (strcmp(own, wanted) == 0)
            part->owner = &batch->targets[t];
    }
    if (wanted && length && !part->owner && batch->folder)
        return gp_fail(
            error, GP_INVALID,
            "node '%s' adds labels to an image that the graph does not save, and --sweep "
            "gives each setting a folder of its own; save the image too, or save the "
            "labels as a store of their own",
            batch->graph->nodes[part->node].id);
    return wanted;
}

bool gp_batch_find_owners(gp_batch *batch, gp_error *error) {
    gp_region region = {0};
    bool ok = true;
    for (int t = 0; ok && t < batch->target_count; t++)
        ok = find_owner(batch, &batch->targets[t], &region, error);
    gp_region_free(&region);
    return ok;
}

bool gp_path_is_below(const char *path, const char *folder) {
    size_t length = strlen(folder);
    return strncmp(path, folder, length) == 0 && path[length] == '/';
}

bool gp_refuse_holding(const char *output, const char *input, gp_error *error) {
    return gp_fail(error, GP_INVALID,
                   "'%s' holds the input '%s', which would be lost; write somewhere else", output,
                   input);
}

bool gp_folder_spares(const char *output, const gp_file_source *source, gp_error *error) {
    gp_region region = {0};
    const char *folder = gp_path_canonical(output, &region, error);
    bool ok = folder;
    for (int i = 0; ok && i < source->file_count; i++) {
        const char *file = gp_path_canonical(source->files[i], &region, error);
        ok = file && (!gp_path_is_below(file, folder) ||
                      gp_refuse_holding(output, source->files[i], error));
    }
    gp_region_free(&region);
    return ok;
}
