/* Zeiss LSM: a binary record in a private tag, and a thumbnail after each page. The channels are
 * the samples of a page. */
#include "engine/formats/metadata/unicode.h"
#include "engine/formats/tiff/read/dialect.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <tiff.h>

/* Places in the record. Early versions end before the last two. */
enum {
    RECORD_SIZE = 4,
    SIZE_Z = 16,
    SIZE_T = 24,
    DATA_TYPE = 28,
    VOXEL_METRES = 40,
    SCAN_TYPE = 88,
    CHANNEL_BLOCK = 108,
    INTERVAL = 112,
    TIME_STAMPS = 132,
    POSITIONS = 264,
    MOSAIC_TILES = 268,
    RECORD_BYTES = 272
};
enum { FLOAT_DATA = 5, LONGEST_NAME = 1024 };

typedef struct {
    const gp_infile *file;
    uint8_t bytes[RECORD_BYTES];
    int64_t frames, slices, places;
    enum { ROWS_ARE_Y, ROWS_ARE_Z, ROWS_ARE_T } rows;
} record;

static bool recognises(const gp_reading *reading) {
    return gp_ifd_has(&reading->first, GP_FIELD_LSM);
}

static uint32_t word(const record *info, int at) {
    return gp_infile_u32(info->file, info->bytes + at);
}

static bool read_record(const gp_reading *reading, record *info, gp_error *error) {
    const gp_field *field = &reading->first.fields[GP_FIELD_LSM];
    *info = (record){.file = reading->file};
    const uint8_t *bytes = gp_infile_peek(info->file, field->at, 8, "the LSM record", error);
    if (!bytes)
        return false;
    size_t length = GP_MIN(gp_infile_u32(info->file, bytes + RECORD_SIZE), RECORD_BYTES);
    bytes = gp_infile_peek(info->file, field->at, length, "the LSM record", error);
    if (!bytes)
        return false;
    memcpy(info->bytes, bytes, length);
    /* In scans along a line, a curve or at a point, the rows of a page are depths or times. */
    uint64_t scan = gp_unpack(info->bytes + SCAN_TYPE, 2, info->file->big_endian);
    if (scan == 1 || scan == 4 || scan == 8 || scan == 9)
        info->rows = ROWS_ARE_Z;
    else if (scan == 2 || scan == 5 || scan == 10)
        info->rows = ROWS_ARE_T;
    info->slices = info->rows == ROWS_ARE_Y ? GP_MAX(word(info, SIZE_Z), 1) : 1;
    info->frames = info->rows == ROWS_ARE_T ? 1 : GP_MAX(word(info, SIZE_T), 1);
    info->places =
        gp_page_product(GP_MAX(word(info, POSITIONS), 1), GP_MAX(word(info, MOSAIC_TILES), 1));
    return true;
}

static bool read_interval(const record *info, double *seconds, gp_error *error) {
    const gp_infile *file = info->file;
    uint64_t block = word(info, TIME_STAMPS);
    *seconds = gp_infile_f64(file, info->bytes + INTERVAL);
    if (*seconds > 0 || !block)
        return true;
    const uint8_t *bytes = gp_infile_peek(file, block, 16, "the time stamps", error);
    if (!bytes)
        return false;
    if (gp_infile_u32(file, bytes + 4) < info->frames)
        return true;
    double first = gp_infile_f64(file, bytes + 8);
    bytes = gp_infile_peek(file, block + 8 * (uint64_t)info->frames, 8, "the time stamps", error);
    if (bytes)
        *seconds = (gp_infile_f64(file, bytes) - first) / (double)(info->frames - 1);
    return bytes != NULL;
}

static void calibrate(const gp_reading *reading, const record *info, gp_calibration *calibration) {
    double um[3];
    for (int i = 0; i < 3; i++)
        um[i] = fabs(gp_infile_f64(info->file, info->bytes + VOXEL_METRES + 8 * i)) * 1e6;
    calibration->x_um = um[0];
    calibration->y_um = info->rows == ROWS_ARE_T ? 0 : um[info->rows == ROWS_ARE_Z ? 2 : 1];
    calibration->z_um = info->slices > 1 ? um[2] : 0;
    gp_error cause;
    if (info->frames > 1 && !read_interval(info, &calibration->frame_s, &cause))
        gp_reading_skips(reading, "the frame interval", &cause);
}

/* Each name follows its length. */
static bool read_names(gp_reading *reading, const record *info, gp_series *series,
                       gp_error *error) {
    const gp_infile *file = info->file;
    uint64_t block = word(info, CHANNEL_BLOCK);
    if (!block)
        return true;
    const uint8_t *bytes = gp_infile_peek(file, block, 20, "their block", error);
    if (!bytes)
        return false;
    uint32_t count = GP_MIN(gp_infile_u32(file, bytes + 8), series->pages[0]->format->samples);
    uint64_t at = block + gp_infile_u32(file, bytes + 16);
    for (uint32_t i = 0; i < count; i++) {
        bytes = gp_infile_peek(file, at, 4, "their block", error);
        uint32_t length = bytes ? gp_infile_u32(file, bytes) : 0;
        if (length > LONGEST_NAME)
            return true;
        bytes = bytes ? gp_infile_peek(file, at + 4, length, "their block", error) : NULL;
        if (!bytes)
            return false;
        const char *stored = gp_region_text(&reading->scratch, (const char *)bytes, length);
        const char *name = stored ? gp_unicode_of(stored, &reading->scratch) : NULL;
        if (!name)
            return gp_fail_memory(error);
        if (!gp_series_name(reading, series, name, error))
            return false;
        at += 4 + length;
    }
    return true;
}

/* The channels' block gives their count and place. Each is red, green, blue and a spare byte. */
static bool read_colors(gp_reading *reading, const record *info, gp_series *series,
                        gp_error *error) {
    const gp_infile *file = info->file;
    uint64_t block = word(info, CHANNEL_BLOCK);
    const uint8_t *bytes = block ? gp_infile_peek(file, block, 20, "their block", error) : NULL;
    if (!bytes)
        return !block;
    uint32_t count = GP_MIN(gp_infile_u32(file, bytes + 4), series->pages[0]->format->samples);
    uint32_t offset = gp_infile_u32(file, bytes + 12);
    for (uint64_t i = 0; offset && i < count; i++) {
        bytes = gp_infile_peek(file, block + offset + 4 * i, 4, "their block", error);
        if (!bytes ||
            !gp_series_color(reading, series, bytes[0] << 16 | bytes[1] << 8 | bytes[2], error))
            return false;
    }
    return true;
}

/* Past 4 GiB the 32-bit offsets start again from 0. Directories go by place and then by frame,
 * while the pixels were written frame by frame. */
static bool unwrap(gp_reading *reading, const record *info, gp_error *error) {
    gp_stored_page *pages = reading->indexed->pages;
    uint64_t previous = 0;
    for (int64_t written = 0; written < reading->full_count; written++) {
        int64_t slice = written % info->slices, volume = written / info->slices;
        int64_t place = volume % info->places, frame = volume / info->places;
        int64_t listed = (place * info->frames + frame) * info->slices + slice;
        gp_stored_page *page = &pages[reading->full_pages[listed]->number - 1];
        if (!page->wrapped) {
            page->start = previous + (uint32_t)(page->start - previous);
            page->wrapped = true;
        }
        previous = page->start;
        uint64_t least =
            page->format->compression == COMPRESSION_NONE ? gp_page_bytes(page->format) : 1;
        if (!gp_infile_holds(info->file, page->start, least)) {
            gp_infile_cut_short(info->file, "its pixels", error);
            return gp_page_blame(page, error);
        }
    }
    return true;
}

static bool read_lsm(gp_reading *reading, gp_series *series, gp_error *error) {
    record info;
    if (!read_record(reading, &info, error))
        return gp_reading_blame(reading, error);
    series->rgb = false;
    calibrate(reading, &info, &series->calibration);
    bool mended = reading->survey.pages_mended;
    reading->survey.pages_mended = true;
    /* Only the record says that 32-bit samples are floats. */
    if (!mended && word(&info, DATA_TYPE) == FLOAT_DATA &&
        !gp_reading_retype(reading, 32, SAMPLEFORMAT_IEEEFP, false, error))
        return false;
    int64_t each = gp_page_product(info.frames, info.slices);
    int64_t promised = gp_page_product(each, info.places);
    bool large = reading->file->size > UINT32_MAX;
    bool stopped_early = info.places == 1 && promised > reading->full_count && !large;
    if (promised != reading->full_count && !stopped_early) {
        gp_reading_disagrees(reading, "the LSM record promises %" PRId64 " pages, but there are %d",
                             promised, reading->full_count);
        /* The wrapped offsets of a large file mean nothing without the order of its pages. */
        return !large || gp_fail(error, GP_FAILED, "%s: %s; export it again", reading->file->path,
                                 reading->found.disagreement);
    }
    if (large && !mended && !unwrap(reading, &info, error))
        return false;
    series->count = (int)info.places;
    if (reading->wanted >= series->count)
        return true;
    gp_series_take(reading, series, (int)(reading->wanted * each),
                   (int)GP_MIN(each, reading->full_count), each, "the LSM record");
    gp_series_add(series, GP_T, info.frames);
    gp_series_add(series, GP_Z, info.slices);
    if (!read_colors(reading, &info, series, error) || !read_names(reading, &info, series, error))
        gp_reading_skips(reading, "the channel names", error);
    return true;
}

const gp_dialect gp_dialect_lsm = {"Zeiss LSM", recognises, read_lsm};
