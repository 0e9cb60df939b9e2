#include "engine/formats/pages.h"

#include "engine/base/region.h"
#include "engine/formats/io/outsink.h"

#include <stdlib.h>

typedef struct {
    gp_outsink out;
    gp_write_job job;
    void *state;
    _Atomic int64_t pixels_written;
    _Atomic uint8_t seen[]; /* a bit for each page */
} page_sink;

struct gp_page_bands {
    const gp_write_job *job;
    gp_source *source;
    gp_pool *pool;
    size_t room_bytes;
    gp_text samples;
};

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

static bool is_whole(const gp_write_page *page, gp_shape shape) {
    return page->height == shape.y && page->width == shape.x;
}

/* Turns planes into pages, in place. Returns how many, or -1 if they lack colours or are not new.
 */
static int join_samples(page_sink *own, gp_write_page *pages, int plane_count) {
    int samples = own->job.samples;
    if (plane_count % samples)
        return -1;
    for (int i = 0; i < plane_count; i += samples) {
        gp_write_page page = pages[i];
        page.index /= samples;
        for (int sample = 0; sample < samples; sample++) {
            if (pages[i + sample].index != page.index * samples + sample)
                return -1;
            page.samples[sample] = pages[i + sample].samples[0];
        }
        uint8_t bit = 1 << (page.index & 7);
        if (page.index < 0 || page.index >= own->job.pages ||
            (is_whole(&page, own->job.image->shape) &&
             atomic_fetch_or(&own->seen[page.index / 8], bit) & bit))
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
        pages[i] = (gp_write_page){((int64_t)patch->t * shape.z + patch->z) * shape.c + patch->c,
                                   {patch->data},
                                   patch->y,
                                   patch->x,
                                   patch->height,
                                   patch->width,
                                   patch->pitch_bytes};
        if (is_whole(&pages[i], shape)) {
            pages[i].samples[0] = packed_plane(own->job.image, patch, region);
            pages[i].pitch_bytes = (size_t)shape.x * gp_dtype_bytes(own->job.image->dtype);
        } else if (own->out.sink.copy || !gp_patch_is_inside(patch, shape)) {
            return refuse_patches(own, error);
        }
        if (!pages[i].samples[0])
            return gp_fail_memory(error);
    }
    qsort(pages, (size_t)count, sizeof *pages, by_index);
    int page_count = join_samples(own, pages, count);
    if (page_count < 0)
        return refuse_patches(own, error);
    if (!own->job.encoding->put(own->state, pages, page_count, pool, error))
        return false;
    for (int i = 0; i < page_count; i++)
        own->pixels_written += (int64_t)pages[i].height * pages[i].width;
    return true;
}

static bool write_patches(gp_sink *sink, const gp_patch *patches, int count, gp_pool *pool,
                          gp_error *error) {
    gp_region region = {0};
    bool ok = count <= 0 || put_planes((page_sink *)sink, patches, count, &region, pool, error);
    gp_region_free(&region);
    return ok;
}

bool gp_page_band(gp_page_bands *bands, int64_t page, int32_t top, int32_t unit,
                  gp_write_page *band, gp_error *error) {
    enum { MOST_BAND_BYTES = 64 << 20 };
    const gp_image *image = bands->job->image;
    gp_shape shape = image->shape;
    int samples = bands->job->samples;
    size_t pitch = (size_t)shape.x * gp_dtype_bytes(image->dtype);
    size_t units =
        GP_MIN(bands->room_bytes, MOST_BAND_BYTES) / (pitch * (size_t)samples * (size_t)unit);
    int32_t height = (int32_t)GP_MIN(GP_MAX(units, 1) * (size_t)unit, (size_t)(shape.y - top));
    char *data = gp_text_reserve(&bands->samples, (size_t)samples * (size_t)height * pitch);
    if (!data)
        return gp_fail_memory(error);
    *band = (gp_write_page){page, .y = top, .height = height, shape.x, pitch};
    gp_patch patches[3];
    for (int i = 0; i < samples; i++, data += (size_t)height * pitch) {
        int64_t plane = page * samples + i;
        band->samples[i] = data;
        patches[i] = (gp_patch){(int32_t)(plane / shape.c / shape.z),
                                (int32_t)(plane / shape.c % shape.z),
                                (int32_t)(plane % shape.c),
                                top,
                                0,
                                height,
                                shape.x,
                                data,
                                pitch};
    }
    return bands->source->read(bands->source, patches, samples, bands->pool, error);
}

static int64_t page_pixels(const page_sink *own) {
    return (int64_t)own->job.image->shape.y * own->job.image->shape.x;
}

static bool copy(gp_sink *sink, gp_source *source, size_t room_bytes, gp_pool *pool,
                 gp_error *error) {
    page_sink *own = (page_sink *)sink;
    gp_page_bands bands = {&own->job, source, pool, room_bytes};
    bool ok = own->job.encoding->copy(own->state, &bands, pool, error);
    gp_text_free(&bands.samples);
    own->pixels_written += ok ? own->job.pages * page_pixels(own) : 0;
    return ok;
}

static bool finish(gp_sink *sink, gp_error *error) {
    page_sink *own = (page_sink *)sink;
    if (own->pixels_written != own->job.pages * page_pixels(own))
        return gp_fail(error, GP_FAILED, "%s: only %lld of %lld pages were written", own->job.path,
                       (long long)(own->pixels_written / page_pixels(own)),
                       (long long)own->job.pages);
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
    sink->chunk = (gp_shape){.size = {1, 1, job.samples, 1, 1}};
    if (!encoding->takes_tiles || !encoding->takes_tiles(&job)) {
        sink->chunk.y = image->shape.y;
        sink->chunk.x = image->shape.x;
        sink->copy = copy;
    }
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
