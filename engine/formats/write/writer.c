#include "engine/formats/writer.h"

#include "engine/formats/write/encoding.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* Keeps every count of bytes well within 64 bits. */
static const double most_pages = INT32_MAX, most_bytes = 0x1p60;

struct gp_writer {
    gp_write_job job;
    const gp_encoding *encoding;
    void *state;
    _Atomic int64_t pages_written;
    _Atomic uint8_t seen[]; /* a bit for each page */
};

gp_format gp_format_of(const char *path) {
    static const struct {
        const char *ending;
        gp_format format;
    } endings[] = {{".ome.tif", GP_FORMAT_OME}, {".ome.tiff", GP_FORMAT_OME},
                   {".tif", GP_FORMAT_IMAGEJ},  {".tiff", GP_FORMAT_IMAGEJ},
                   {".png", GP_FORMAT_PNG},     {".csv", GP_FORMAT_CSV}};
    size_t length = strlen(path);
    for (size_t i = 0; i < sizeof endings / sizeof *endings; i++) {
        size_t ending = strlen(endings[i].ending);
        if (length >= ending && strcasecmp(path + length - ending, endings[i].ending) == 0)
            return endings[i].format;
    }
    return GP_FORMAT_UNKNOWN;
}

static const gp_encoding *encoding_of(gp_format format) {
    return format == GP_FORMAT_PNG ? &gp_encoding_png : &gp_encoding_tiff;
}

/* Beyond 8 bits, ImageJ opens only single 16-bit RGB pictures correctly. The rest is given to it
 * the way it saves such images itself: as a composite of a red, a green and a blue channel. */
static bool is_interleaved(gp_format format, const gp_image *image) {
    if (!image->rgb || image->shape.c != 3)
        return false;
    return format != GP_FORMAT_IMAGEJ || image->dtype == GP_U8 ||
           (image->dtype == GP_U16 && gp_shape_planes(image->shape) == 3);
}

static gp_write_job job_of(gp_format format, const gp_image *image,
                           const gp_write_options *options) {
    int samples = is_interleaved(format, image) ? 3 : 1;
    return (gp_write_job){.image = image,
                          .options = options,
                          .format = format,
                          .samples = samples,
                          .pages = gp_shape_planes(image->shape) / samples};
}

static bool accepts_size(const gp_image *image, gp_error *error) {
    gp_shape shape = image->shape;
    for (int axis = 0; axis < GP_AXES; axis++)
        if (shape.size[axis] < 1)
            return gp_fail(error, GP_INVALID, "an image of %s is empty",
                           gp_shape_label(shape).text);
    double planes = (double)shape.t * shape.z * shape.c;
    if (planes > most_pages || planes * (double)gp_image_plane_bytes(image) > most_bytes)
        return gp_fail(error, GP_INVALID, "an image of %s is too large for one file",
                       gp_shape_label(shape).text);
    return true;
}

bool gp_writer_accepts(gp_format format, const gp_image *image, const gp_write_options *options,
                       gp_error *error) {
    bool is_table = image->kind == GP_KIND_TABLE;
    if (is_table && format != GP_FORMAT_CSV)
        return gp_fail(error, GP_INVALID, "a table needs a name that ends in .csv");
    if (!is_table && (format == GP_FORMAT_CSV || format == GP_FORMAT_UNKNOWN))
        return gp_fail(error, GP_INVALID,
                       "an image needs a name that ends in .tif, .ome.tif or .png%s",
                       format == GP_FORMAT_CSV ? "; for a table, use 'measure' or 'stats'" : "");
    bool is_tiff = format == GP_FORMAT_IMAGEJ || format == GP_FORMAT_OME;
    bool is_implied = format == GP_FORMAT_PNG && options->compression == GP_COMPRESSION_DEFLATE;
    if (!is_tiff && options->compression != GP_COMPRESSION_NONE && !is_implied)
        return gp_fail(error, GP_INVALID, "'compression' is for TIFF files; leave it out");
    if (!is_tiff && options->bigtiff == GP_BIGTIFF_ALWAYS)
        return gp_fail(error, GP_INVALID, "'bigtiff' is for TIFF files; leave it out");
    if (is_table)
        return true;
    if (gp_dtype_bytes(image->dtype) > 4)
        return gp_fail(error, GP_INVALID, "%s cannot be saved", gp_dtype_names[image->dtype]);
    if (!accepts_size(image, error))
        return false;
    gp_write_job job = job_of(format, image, options);
    return encoding_of(format)->accepts(&job, error);
}

gp_writer *gp_writer_open(gp_outfile *file, const char *path, const gp_image *image,
                          const gp_write_options *options, const gp_log *log, gp_error *error) {
    gp_format format = gp_format_of(path);
    if (image->kind == GP_KIND_TABLE) {
        gp_fail(error, GP_INVALID, "%s: a table is not an image", path);
        return NULL;
    }
    if (!gp_writer_accepts(format, image, options, error)) {
        gp_error_prefix(error, "%s: ", path);
        return NULL;
    }
    gp_write_job job = job_of(format, image, options);
    job.file = file;
    job.path = path;
    job.log = log;
    gp_writer *writer = calloc(1, sizeof *writer + (size_t)GP_CEIL_DIV(job.pages, 8));
    if (!writer) {
        gp_fail_memory(error);
        return NULL;
    }
    writer->job = job;
    writer->encoding = encoding_of(format);
    if (writer->encoding->open(&writer->job, &writer->state, error))
        return writer;
    gp_writer_close(writer);
    return NULL;
}

static int by_index(const void *first, const void *second) {
    int64_t a = ((const gp_write_page *)first)->index, b = ((const gp_write_page *)second)->index;
    return (a > b) - (a < b);
}

/* Turns planes into pages, in place. Returns how many, or -1 if they are not whole and new. */
static int join_samples(gp_writer *writer, gp_write_page *pages, int plane_count) {
    int samples = writer->job.samples;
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
        if (page.index < 0 || page.index >= writer->job.pages ||
            atomic_fetch_or(&writer->seen[page.index / 8], bit) & bit)
            return -1;
        pages[i / samples] = page;
    }
    return plane_count / samples;
}

bool gp_writer_put(gp_writer *writer, const gp_plane *planes, int count, gp_pool *pool,
                   gp_error *error) {
    if (count <= 0)
        return true;
    gp_write_page *pages = malloc((size_t)count * sizeof *pages);
    if (!pages)
        return gp_fail_memory(error);
    gp_shape shape = writer->job.image->shape;
    for (int i = 0; i < count; i++) {
        int64_t index = ((int64_t)planes[i].t * shape.z + planes[i].z) * shape.c + planes[i].c;
        pages[i] = (gp_write_page){index, {planes[i].data}};
    }
    qsort(pages, (size_t)count, sizeof *pages, by_index);
    int page_count = join_samples(writer, pages, count);
    bool ok = page_count > 0
                  ? writer->encoding->put(writer->state, pages, page_count, pool, error)
                  : gp_fail(error, GP_FAILED,
                            "%s: internal error: a plane came twice, or without its other colours",
                            writer->job.path);
    if (ok)
        writer->pages_written += page_count;
    free(pages);
    return ok;
}

bool gp_writer_finish(gp_writer *writer, gp_error *error) {
    if (writer->pages_written != writer->job.pages)
        return gp_fail(error, GP_FAILED, "%s: only %lld of %lld pages were written",
                       writer->job.path, (long long)writer->pages_written,
                       (long long)writer->job.pages);
    return writer->encoding->finish(writer->state, error);
}

void gp_writer_close(gp_writer *writer) {
    if (!writer)
        return;
    if (writer->state)
        writer->encoding->close(writer->state);
    free(writer);
}
