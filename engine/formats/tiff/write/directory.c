#include "engine/formats/tiff/write/directory.h"

#include "engine/formats/tiff/tiff.h"

#include <string.h>
#include <tiff.h>

enum { TAG_IMAGEJ_COUNTS = 50838, TAG_IMAGEJ_BLOCKS = 50839, MOST_ENTRIES = 24 };

/* The values are `raw` bytes as they go into the file, or else `numbers`, or else all `same`. */
typedef struct {
    uint16_t tag, type;
    uint64_t count;
    uint64_t same;
    const uint64_t *numbers;
    const void *raw;
} entry;

typedef struct {
    entry entries[MOST_ENTRIES];
    int count;
    uint32_t resolution[2][2];
} directory;

static size_t type_bytes(int type) {
    if (type == TIFF_BYTE || type == TIFF_ASCII)
        return 1;
    return type == TIFF_SHORT ? 2 : type == TIFF_LONG || type == TIFF_IFD ? 4 : 8;
}

static char *store(char *at, uint64_t value, size_t bytes) {
    if (bytes == 2)
        memcpy(at, &(uint16_t){value}, 2);
    else if (bytes == 4)
        memcpy(at, &(uint32_t){value}, 4);
    else
        memcpy(at, &value, 8);
    return at + bytes;
}

void gp_tiff_add_header(gp_text *out, const gp_tiff_form *form, uint64_t first_directory) {
    char header[GP_TIFF_HEADER_BYTES] = {0};
    char *at = store(
        header, __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ ? TIFF_BIGENDIAN : TIFF_LITTLEENDIAN, 2);
    at = store(at, form->big ? TIFF_VERSION_BIG : TIFF_VERSION_CLASSIC, 2);
    if (form->big)
        at = store(at, 8, 2) + 2;
    store(at, first_directory, form->big ? 8 : 4);
    gp_text_add(out, header, sizeof header);
}

/* The last convergent of the continued fraction whose terms fit 31 bits, as some readers take them
 * for signed. A step such as 0.325 comes back exactly. */
static void to_rational(double value, uint32_t rational[2]) {
    double rest = value = fmin(fmax(value, 2.0 / INT32_MAX), INT32_MAX);
    double top = 1, bottom = 0, top_before = 0, bottom_before = 1;
    for (;;) {
        double whole = floor(rest);
        double next_top = whole * top + top_before, next_bottom = whole * bottom + bottom_before;
        if (next_top > INT32_MAX || next_bottom > INT32_MAX)
            break;
        top_before = top;
        bottom_before = bottom;
        top = next_top;
        bottom = next_bottom;
        if (rest == whole || fabs(top / bottom - value) <= 1e-15 * value)
            break;
        rest = 1 / (rest - whole);
    }
    rational[0] = (uint32_t)top;
    rational[1] = (uint32_t)bottom;
}

/* Entries are kept in the order of their tags. */
static void add(directory *list, entry next) {
    int at = list->count++;
    for (; at && list->entries[at - 1].tag > next.tag; at--)
        list->entries[at] = list->entries[at - 1];
    list->entries[at] = next;
}

static void add_raw(directory *list, uint16_t tag, uint16_t type, const void *data, size_t bytes) {
    if (bytes)
        add(list, (entry){tag, type, bytes / type_bytes(type), .raw = data});
}

/* ImageJ names its unit in the description; an OME-TIFF uses centimetres, for plain viewers. */
static int add_resolution(directory *list, const gp_write_job *job, int level) {
    const double steps[] = {ldexp(job->image->calibration.x_um, level),
                            ldexp(job->image->calibration.y_um, level)};
    bool is_ome = job->encoding == &gp_encoding_ome;
    bool metric = is_ome && gp_step_is_known(steps[0]) && gp_step_is_known(steps[1]);
    for (int i = 0; i < 2; i++) {
        bool known = is_ome ? metric : gp_step_is_known(steps[i]);
        to_rational(known ? (metric ? 1e4 : 1) / steps[i] : 1, list->resolution[i]);
        add_raw(list, TIFFTAG_XRESOLUTION + i, TIFF_RATIONAL, list->resolution[i], 8);
    }
    return metric ? RESUNIT_CENTIMETER : RESUNIT_NONE;
}

static int sample_format(gp_dtype dtype) {
    if (dtype == GP_F32)
        return SAMPLEFORMAT_IEEEFP;
    return dtype == GP_I16 ? SAMPLEFORMAT_INT : SAMPLEFORMAT_UINT;
}

static void add_strips(directory *list, const gp_tiff_form *form, const uint64_t *offsets,
                       const uint64_t *sizes) {
    uint16_t wide = form->big ? TIFF_LONG8 : TIFF_LONG;
    add(list, (entry){TIFFTAG_IMAGEWIDTH, TIFF_LONG, 1, form->job->image->shape.x});
    add(list, (entry){TIFFTAG_IMAGELENGTH, TIFF_LONG, 1, form->job->image->shape.y});
    add(list, (entry){TIFFTAG_STRIPOFFSETS, wide, form->strips_per_page, .numbers = offsets});
    add(list, (entry){TIFFTAG_ROWSPERSTRIP, TIFF_LONG, 1, form->rows_per_strip});
    add(list, (entry){TIFFTAG_STRIPBYTECOUNTS, wide, form->strips_per_page, .numbers = sizes});
}

static void add_tiles(directory *list, const gp_tiff_form *form, const uint64_t *offsets,
                      const uint64_t *sizes) {
    const gp_tiff_tiling *tiling = form->tiling;
    uint16_t wide = form->big ? TIFF_LONG8 : TIFF_LONG;
    if (tiling->level)
        add(list, (entry){TIFFTAG_SUBFILETYPE, TIFF_LONG, 1, FILETYPE_REDUCEDIMAGE});
    add(list, (entry){TIFFTAG_IMAGEWIDTH, TIFF_LONG, 1, tiling->size.width});
    add(list, (entry){TIFFTAG_IMAGELENGTH, TIFF_LONG, 1, tiling->size.height});
    add(list, (entry){TIFFTAG_TILEWIDTH, TIFF_LONG, 1, tiling->tile.width});
    add(list, (entry){TIFFTAG_TILELENGTH, TIFF_LONG, 1, tiling->tile.height});
    add(list, (entry){TIFFTAG_TILEOFFSETS, wide, tiling->tile_count, .numbers = offsets});
    add(list, (entry){TIFFTAG_TILEBYTECOUNTS, wide, tiling->tile_count, .numbers = sizes});
    if (tiling->smaller_count)
        add(list, (entry){TIFFTAG_SUBIFD, form->big ? TIFF_IFD8 : TIFF_IFD, tiling->smaller_count,
                          .numbers = tiling->smaller_levels});
}

static void list_entries(directory *list, const gp_tiff_form *form, bool first,
                         const uint64_t *offsets, const uint64_t *sizes) {
    static const char software[] = "gpipe " GP_VERSION;
    static const uint16_t compressions[] = {[GP_COMPRESSION_NONE] = COMPRESSION_NONE,
                                            [GP_COMPRESSION_LZW] = COMPRESSION_LZW,
                                            [GP_COMPRESSION_DEFLATE] = COMPRESSION_ADOBE_DEFLATE,
                                            [GP_COMPRESSION_ZSTD] = COMPRESSION_ZSTD};
    const gp_write_job *job = form->job;
    const gp_image *image = job->image;
    const gp_text *description = &form->metadata.description;
    const gp_text *counts = &form->metadata.imagej_counts, *blocks = &form->metadata.imagej_blocks;
    int photometric = job->samples == 3 ? PHOTOMETRIC_RGB : PHOTOMETRIC_MINISBLACK;

    (form->tiling ? add_tiles : add_strips)(list, form, offsets, sizes);
    add(list,
        (entry){TIFFTAG_BITSPERSAMPLE, TIFF_SHORT, job->samples, 8 * gp_dtype_bytes(image->dtype)});
    add(list, (entry){TIFFTAG_COMPRESSION, TIFF_SHORT, 1, compressions[job->options->compression]});
    add(list, (entry){TIFFTAG_PHOTOMETRIC, TIFF_SHORT, 1, photometric});
    if (first)
        add_raw(list, TIFFTAG_IMAGEDESCRIPTION, TIFF_ASCII, description->data,
                description->length + 1);
    add(list, (entry){TIFFTAG_SAMPLESPERPIXEL, TIFF_SHORT, 1, job->samples});
    int unit = add_resolution(list, job, form->tiling ? form->tiling->level : 0);
    if (job->samples > 1)
        add(list, (entry){TIFFTAG_PLANARCONFIG, TIFF_SHORT, 1, PLANARCONFIG_CONTIG});
    add(list, (entry){TIFFTAG_RESOLUTIONUNIT, TIFF_SHORT, 1, unit});
    if (first)
        add_raw(list, TIFFTAG_SOFTWARE, TIFF_ASCII, software, sizeof software);
    if (form->predictor)
        add(list, (entry){TIFFTAG_PREDICTOR, TIFF_SHORT, 1, PREDICTOR_HORIZONTAL});
    /* ImageJ takes 8-bit pages with and without a map for different types, and will not stack them.
     */
    if (first || image->dtype == GP_U8)
        add_raw(list, TIFFTAG_COLORMAP, TIFF_SHORT, form->metadata.color_map.data,
                form->metadata.color_map.length);
    if (sample_format(image->dtype) != SAMPLEFORMAT_UINT)
        add(list,
            (entry){TIFFTAG_SAMPLEFORMAT, TIFF_SHORT, job->samples, sample_format(image->dtype)});
    if (first) {
        add_raw(list, TAG_IMAGEJ_COUNTS, TIFF_LONG, counts->data, counts->length);
        add_raw(list, TAG_IMAGEJ_BLOCKS, TIFF_BYTE, blocks->data, blocks->length);
    }
}

/* What the values take after the directory; 0 if they fit in the entry. */
static size_t outside_bytes(const entry *item, size_t word) {
    size_t bytes = item->count * type_bytes(item->type);
    return bytes > word ? GP_ROUND_UP(bytes, 2) : 0;
}

static void store_values(char *at, const entry *item) {
    if (item->raw) {
        memcpy(at, item->raw, item->count * type_bytes(item->type));
        return;
    }
    for (uint64_t i = 0; i < item->count; i++)
        at = store(at, item->numbers ? item->numbers[i] : item->same, type_bytes(item->type));
}

void gp_tiff_add_directory(gp_text *out, const gp_tiff_form *form, uint64_t at, bool first,
                           uint64_t next, const uint64_t *offsets, const uint64_t *sizes) {
    directory list = {0};
    list_entries(&list, form, first, offsets, sizes);
    size_t word = form->big ? 8 : 4, count_bytes = form->big ? 8 : 2;
    size_t outside = count_bytes + (size_t)list.count * (4 + 2 * word) + word, length = outside;
    for (int i = 0; i < list.count; i++)
        length += outside_bytes(&list.entries[i], word);
    char *start = gp_text_reserve(out, length);
    if (!start)
        return;
    memset(start, 0, length + 1);
    out->length += length;

    char *field = store(start, list.count, count_bytes);
    for (int i = 0; i < list.count; i++, field += word) {
        const entry *item = &list.entries[i];
        field = store(field, item->tag, 2);
        field = store(field, item->type, 2);
        field = store(field, item->count, word);
        size_t bytes = outside_bytes(item, word);
        if (bytes)
            store(field, at + outside, word);
        store_values(bytes ? start + outside : field, item);
        outside += bytes;
    }
    store(field, next == GP_TIFF_NEXT_FOLLOWS ? at + length : next, word);
}
