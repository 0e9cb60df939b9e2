/* There are three kinds. An image is made in a hidden folder, which then takes the store's name.
 * Labels that are written with their image go into that folder, and so appear with it. Labels for
 * an image that exists have a hidden folder of their own, in the image's. */
#include "engine/formats/zarr/write/sink.h"

#include "engine/base/words.h"
#include "engine/formats/io/target.h"
#include "engine/formats/io/tree.h"
#include "engine/formats/zarr/node.h"
#include "engine/formats/zarr/write/labels.h"
#include "engine/formats/zarr/write/metadata.h"
#include "engine/formats/zarr/write/path.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

/* What is settled before anything is written. */
typedef struct {
    gp_region region;
    gp_zarr_path path;
    gp_zarr_layout layout;
    gp_zarr_addition addition; /* its `id` is NULL unless these are labels for an existing image */
} store_plan;

typedef struct {
    gp_sink sink;
    const gp_log *log;
    gp_planned_output output;
    store_plan plan;
    gp_outfolder *folder; /* NULL for labels that lie in their image's */
    gp_zarr_chunks chunks;
    gp_pyramid *pyramid;
    gp_zarr_sampler *sampler; /* NULL for labels */
    const char **label_ids;   /* of the labels that are written with it */
    int label_count;
} zarr_sink;

/* A plate, or what bioformats2raw makes of a file. */
static bool holds_several_images(const char *store) {
    gp_zarr_node node;
    bool is_set =
        gp_zarr_node_read(store, "", &node, &(gp_error){0}) &&
        !gp_zarr_member(node.ome, "multiscales") &&
        (gp_zarr_member(node.ome, "plate") || gp_zarr_member(node.ome, "bioformats2raw.layout"));
    gp_zarr_node_free(&node);
    return is_set;
}

static bool read_existing_image(store_plan *plan, gp_error *error) {
    const gp_zarr_path *path = &plan->path;
    if (!gp_zarr_is_node(path->image))
        return gp_fail(error, GP_FAILED,
                       "there is no OME-Zarr image %s; save it first, or in the same graph",
                       path->image);
    if (holds_several_images(path->image))
        return gp_fail(error, GP_FAILED,
                       "%s is a set of images; put the one that these labels are for in the path, "
                       "as in %s/0/labels/%s (`gpipe info` lists them)",
                       path->image, path->image, path->id);
    if (!gp_zarr_layout_read(&plan->layout, path->image, &plan->region, error))
        return gp_error_prefix(error, "%s: ", path->image);
    plan->addition = (gp_zarr_addition){path->image, path->id, plan->layout.format};
    return gp_zarr_addition_check(&plan->addition, error);
}

static bool plan_labels(store_plan *plan, const gp_planned_output *labels,
                        const gp_planned_output *owner, gp_error *error) {
    if (labels->image->dtype == GP_F32)
        return gp_fail(error, GP_INVALID,
                       "labels are whole numbers, and this is float32; make them with `label`, or "
                       "load them with `kind: labels`");
    if (owner)
        gp_zarr_layout_plan(&plan->layout, owner->image, owner->options);
    else if (!read_existing_image(plan, error))
        return false;
    return gp_zarr_layout_for_labels(&plan->layout, labels->image, labels->options, error);
}

/* Zero-initialise the plan, and free its region in either case. */
static bool make_plan(store_plan *plan, const char *path, const gp_planned_output *output,
                      const gp_planned_output *owner, gp_error *error) {
    if (!gp_zarr_path_parse(&plan->path, path, error))
        return false;
    if (!plan->path.id && holds_several_images(plan->path.whole))
        return gp_fail(error, GP_INVALID,
                       "cannot write %s: it is a plate or a set of images, which one image would "
                       "replace; write somewhere else, or remove it first",
                       path);
    if (!plan->path.id)
        gp_zarr_layout_plan(&plan->layout, output->image, output->options);
    else if (!plan_labels(plan, output, owner, error))
        return gp_error_prefix(error, "cannot write %s: ", path);
    return owner || gp_outfolder_check(&plan->path.place, error);
}

bool gp_zarr_check(const char *path, const gp_image *image, const gp_write_options *options,
                   const gp_planned_output *owner, gp_error *error) {
    store_plan plan = {0};
    bool ok = make_plan(&plan, path, &(gp_planned_output){image, options}, owner, error);
    gp_region_free(&plan.region);
    return ok;
}

static bool put_chunk(void *context, int level, const gp_patch *chunk, gp_error *error) {
    zarr_sink *own = context;
    if (level == 0 && own->sampler)
        gp_zarr_sampler_take(own->sampler, chunk);
    return gp_zarr_chunks_put(&own->chunks, level, chunk, error);
}

static bool write_patches(gp_sink *sink, const gp_patch *patches, int count, gp_pool *pool,
                          gp_error *error) {
    return gp_pyramid_write(((zarr_sink *)sink)->pyramid, patches, count, pool, error);
}

static bool finish(gp_sink *sink, gp_error *error) {
    zarr_sink *own = (zarr_sink *)sink;
    gp_zarr_description description = {&own->chunks, own->output.image,
                                       own->output.options->provenance, own->sampler,
                                       own->plan.path.id};
    if (!gp_pyramid_finish(own->pyramid, error) || !gp_zarr_metadata_write(&description, error))
        return false;
    sink->bytes = own->chunks.bytes;
    return !own->label_count ||
           gp_zarr_labels_write(own->chunks.folder, own->plan.layout.format, own->label_ids,
                                own->label_count, own->chunks.path, error);
}

static void warn_of_lost_labels(const zarr_sink *own) {
    gp_zarr_node old;
    bool is_read = gp_zarr_node_read(own->plan.path.whole, GP_ZARR_LABELS, &old, &(gp_error){0});
    const cJSON *list = is_read ? gp_zarr_member(old.ome, GP_ZARR_LABELS) : NULL;
    for (const cJSON *item = list ? list->child : NULL; item; item = item->next) {
        bool is_lost = cJSON_IsString(item);
        for (int i = 0; is_lost && i < own->label_count; i++)
            is_lost = strcmp(own->label_ids[i], item->valuestring) != 0;
        if (is_lost)
            gp_log_say(own->log, GP_LOG_WARNING,
                       "%s: the labels '%s' go with the image that this run replaces; make them "
                       "again if they are wanted",
                       own->plan.path.whole, gp_shown(item->valuestring).text);
    }
    gp_zarr_node_free(&old);
}

static bool commit(gp_sink *sink, gp_error *error) {
    zarr_sink *own = (zarr_sink *)sink;
    if (own->plan.addition.id)
        return gp_zarr_addition_commit(&own->plan.addition, error);
    warn_of_lost_labels(own);
    return gp_outfolder_publish(own->folder, error);
}

static void retract(gp_sink *sink) {
    zarr_sink *own = (zarr_sink *)sink;
    if (own->plan.addition.id)
        gp_zarr_addition_retract(&own->plan.addition);
    else
        gp_outfolder_retract(own->folder);
}

static void close_sink(gp_sink *sink) {
    zarr_sink *own = (zarr_sink *)sink;
    gp_pyramid_destroy(own->pyramid);
    gp_zarr_chunks_release(&own->chunks);
    if (own->folder)
        gp_outfolder_close(own->folder);
    else
        gp_close_quietly(own->chunks.folder);
    gp_region_free(&own->plan.region);
    free(own->sampler);
    free(own);
}

static bool open_own_folder(zarr_sink *own, const gp_log *log, gp_error *error) {
    store_plan *plan = &own->plan;
    bool sync = own->output.options->sync;
    if (plan->addition.id)
        gp_zarr_labels_tidy(plan->path.image);
    if (plan->layout.is_consolidated)
        gp_log_say(log, GP_LOG_WARNING,
                   "%s has consolidated metadata, which hides new labels from the programs that "
                   "use it; afterwards run zarr.consolidate_metadata on it",
                   plan->path.image);
    if (!(own->folder = gp_outfolder_open(&plan->path.place, sync, error)))
        return false;
    plan->addition.folder = own->folder;
    plan->addition.sync = sync;
    own->chunks.folder = gp_outfolder_descriptor(own->folder);
    own->sink.commit = commit;
    own->sink.retract = retract;
    return true;
}

static bool open_in_image(zarr_sink *own, zarr_sink *image, gp_error *error) {
    gp_region *region = &image->plan.region;
    const char **ids =
        gp_region_grow(region, image->label_ids, (size_t)image->label_count, sizeof *ids);
    const char *id = gp_region_printf(region, "%s", own->plan.path.id);
    const char *inner = gp_zarr_join(GP_ZARR_LABELS, own->plan.path.id, region);
    if (!ids || !id || !inner)
        return gp_fail_memory(error);
    image->label_ids = ids;
    ids[image->label_count++] = id;
    int outer = image->chunks.folder;
    return ((mkdirat(outer, GP_ZARR_LABELS, 0777) == 0 || errno == EEXIST) &&
            mkdirat(outer, inner, 0777) == 0 &&
            (own->chunks.folder = gp_tree_open(outer, inner)) >= 0) ||
           gp_fail_writing(own->chunks.path, error);
}

static const char *codec_of(gp_compression compression) {
    if (compression == GP_COMPRESSION_NONE)
        return NULL;
    return compression == GP_COMPRESSION_LZ4 ? "lz4" : "zstd";
}

static bool start(zarr_sink *own, gp_error *error) {
    store_plan *plan = &own->plan;
    const gp_image *image = own->output.image;
    own->pyramid =
        gp_pyramid_create(&(gp_pyramid_job){&plan->layout.levels, image->dtype, 1, put_chunk, own});
    own->sampler = plan->path.id ? NULL : gp_zarr_sampler_create(image);
    own->sink.witness =
        gp_zarr_join(plan->path.whole, gp_zarr_attributes_name(plan->layout.format), &plan->region);
    if (!own->pyramid || !(own->sampler || plan->path.id) || !own->sink.witness)
        return gp_fail_memory(error);
    own->sink.chunk = gp_pyramid_unit(own->pyramid);
    return gp_zarr_chunks_start(&own->chunks, error);
}

gp_sink *gp_zarr_sink_open(const char *path, const gp_image *image, const gp_write_options *options,
                           const gp_log *log, gp_error *error) {
    zarr_sink *own = malloc(sizeof *own), *owner = (zarr_sink *)options->owner;
    if (!own) {
        gp_fail_memory(error);
        return NULL;
    }
    *own = (zarr_sink){
        {.write = write_patches, .finish = finish, .close = close_sink},
        log,
        {image, options},
        .chunks = {&own->plan.layout, image->dtype, codec_of(options->compression), -1, path}};
    if (make_plan(&own->plan, path, &own->output, owner ? &owner->output : NULL, error) &&
        start(own, error) &&
        (owner ? open_in_image(own, owner, error) : open_own_folder(own, log, error)))
        return &own->sink;
    close_sink(&own->sink);
    return NULL;
}
