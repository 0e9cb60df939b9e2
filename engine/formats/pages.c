#include "engine/formats/pages.h"

#include "engine/base/region.h"
#include "engine/formats/io/outsink.h"

#include <stdlib.h>

typedef struct {
    gp_outsink out;
    gp_write_job job;
    void *state;
    _Atomic int64_t pages_written;
    _Atomic uint8_t seen[]; /* a bit for each page */
} page_sink;

gp_write_job gp_write_job_of(const gp_encoding *encoding, const gp_image *image,
                             const gp_write_options *options) {
    bool interleaved = image->rgb && image->shape.c == 3 &&
                       (!encoding->interleaves || encoding->interleaves(image));
    int samples = interleaved ? 3 : 1;
    return (gp_write_job){.encoding = encoding,
                          .image = image,
                          .options = options,
                          .samples = samples,
                          .pages = gp_shape_planes(image->shape) / samples};
}

static int by_index(const void *first, const void *second) {
    int64_t a = ((const gp_write_page *)first)->index, b = ((const gp_write_page *)second)->index;
    return (a > b) - (a < b);
}

/* Turns planes into pages, in place. Returns how many, or -1 if they are not whole and new. */
static int join_samples(page_sink *own, gp_write_page *pages, int plane_count) {
    int samples = own->job.samples;
    if (plane_count % samples)
        return -1;
    for (int i = 0; i < plane_count; i += samples) {
        gp_write_page page = {.index = pages[i].index / samples};
        for (int sample = 0; sample < samples; sample++) {
            if (pages[i + sample].index != page.index * samples + sample)
                return -1;
            page.samples[sample] = pages[i + sample].samples[0];
        }
        uint8_t bit = 1 << (page.index & 7);
        if (page.index < 0 || page.index >= own->job.pages ||
            atomic_fetch_or(&own->seen[page.index / 8], bit) & bit)
            return -1;
        pages[i / samples] = page;
    }
    return plane_count / samples;
}

/* Encoders take rows back to back, so a patch with gaps between its rows is copied first. */
static const void *packed_plane(const gp_image *image, const gp_patch *patch, gp_region *copies) {
    if (gp_patch_is_plane(patch, image))
        return patch->data;
    void *copy = gp_region_array(copies, gp_image_plane_bytes(image), 1);
    gp_patch plane = gp_patch_of_plane(image, patch->t, patch->z, patch->c, copy);
    if (copy)
        gp_patch_copy(&plane, patch, image->dtype);
    return copy;
}

static bool refuse_patches(const page_sink *own, gp_error *error) {
    return gp_fail(error, GP_FAILED,
                   "%s: a plane came twice, in part, or without its other colours; this is a fault "
                   "in gpipe",
                   own->job.path);
}

static bool put_planes(page_sink *own, const gp_patch *patches, int count, gp_region *region,
                       gp_pool *pool, gp_error *error) {
    gp_shape shape = own->job.image->shape;
    gp_write_page *pages = GP_NEW(region, gp_write_page, count);
    if (!pages)
        return gp_fail_memory(error);
    for (int i = 0; i < count; i++) {
        const gp_patch *patch = &patches[i];
        if (patch->height != shape.y || patch->width != shape.x)
            return refuse_patches(own, error);
        pages[i].index = ((int64_t)patch->t * shape.z + patch->z) * shape.c + patch->c;
        pages[i].samples[0] = packed_plane(own->job.image, patch, region);
        if (!pages[i].samples[0])
            return gp_fail_memory(error);
    }
    qsort(pages, (size_t)count, sizeof *pages, by_index);
    int page_count = join_samples(own, pages, count);
    if (page_count < 0)
        return refuse_patches(own, error);
    if (!own->job.encoding->put(own->state, pages, page_count, pool, error))
        return false;
    own->pages_written += page_count;
    return true;
}

static bool write_patches(gp_sink *sink, const gp_patch *patches, int count, gp_pool *pool,
                          gp_error *error) {
    gp_region region = {0};
    bool ok = count <= 0 || put_planes((page_sink *)sink, patches, count, &region, pool, error);
    gp_region_free(&region);
    return ok;
}

static bool finish(gp_sink *sink, gp_error *error) {
    page_sink *own = (page_sink *)sink;
    if (own->pages_written != own->job.pages)
        return gp_fail(error, GP_FAILED, "%s: only %lld of %lld pages were written", own->job.path,
                       (long long)own->pages_written, (long long)own->job.pages);
    return own->job.encoding->finish(own->state, error) && gp_outsink_finish(sink, error);
}

static void close_sink(gp_sink *sink) {
    page_sink *own = (page_sink *)sink;
    if (own->state)
        own->job.encoding->close(own->state);
    gp_outfile_close(own->out.file);
    free(own);
}

gp_sink *gp_page_sink_open(const gp_encoding *encoding, const char *path, const gp_image *image,
                           const gp_write_options *options, const gp_log *log, gp_error *error) {
    gp_write_job job = gp_write_job_of(encoding, image, options);
    page_sink *own = calloc(1, sizeof *own + (size_t)GP_CEIL_DIV(job.pages, 8));
    if (!own) {
        gp_fail_memory(error);
        return NULL;
    }
    gp_sink *sink = &own->out.sink;
    bool opened = gp_outsink_open(&own->out, path, options, error);
    sink->chunk = (gp_shape){.size = {1, 1, job.samples, image->shape.y, image->shape.x}};
    sink->write = write_patches;
    sink->finish = finish;
    sink->close = close_sink;
    job.file = own->out.file;
    job.path = path;
    job.log = log;
    own->job = job;
    if (opened && encoding->open(&own->job, &own->state, error))
        return sink;
    close_sink(sink);
    return NULL;
}
