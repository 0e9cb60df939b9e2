#include "engine/formats/nd2/chunks.h"

#include "engine/base/thread.h"
#include "kernels/common/types.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAGIC = 0x0ABECEDA,
    HEADER_BYTES = 16, /* the magic, and the lengths of the name and the data */
    NAME_BYTES = GP_ND2_HEAD_BYTES - HEADER_BYTES,
    PLACE_BYTES = 16, /* after each name in the map: an offset, and a length that may be wrong */
    TRAILER_BYTES = NAME_BYTES + 8,
    ALIGNMENT = 4096,
    LONGEST_GAP = 1 << 20
};

static const char file_name[] = "ND2 FILE SIGNATURE CHUNK NAME01!",
                  map_name[] = "ND2 FILEMAP SIGNATURE NAME 0001!",
                  map_end[] = "ND2 CHUNK MAP SIGNATURE 0000001!", frame_prefix[] = "ImageDataSeq|";

/* The names of version 3, and those of version 2, which some later files have as well. */
enum { SPELLINGS = 2 };
static const char *const record_names[GP_ND2_RECORDS][SPELLINGS] = {
    [GP_ND2_ATTRIBUTES] = {"ImageAttributesLV!", "ImageAttributes!"},
    [GP_ND2_EXPERIMENT] = {"ImageMetadataLV!", "ImageMetadata!"},
    [GP_ND2_PICTURE] = {"ImageMetadataSeqLV|0!", "ImageMetadataSeq|0!"},
    [GP_ND2_TIMES] = {"CustomData|AcqTimesCache!"},
};

typedef struct {
    const gp_infile *file;
    gp_region scratch;
    uint64_t records[GP_ND2_RECORDS][SPELLINGS]; /* where their chunks are; 0 for nowhere */
    gp_nd2_frame *frames;
    size_t frame_count;
} listing;

static bool starts_with(const uint8_t *name, size_t length, const char *start) {
    return length >= strlen(start) && memcmp(name, start, strlen(start)) == 0;
}

static bool is_chunk(const uint8_t *head) {
    return gp_unpack(head, 4, false) == MAGIC;
}

static bool is_chunk_named(const uint8_t *head, const char *name) {
    return is_chunk(head) && starts_with(head + HEADER_BYTES, NAME_BYTES, name);
}

bool gp_nd2_has_chunks(const uint8_t *head) {
    return is_chunk(head);
}

/* It may end beyond the file. */
static gp_nd2_span data_of(uint64_t chunk, const uint8_t *head) {
    return (gp_nd2_span){chunk + HEADER_BYTES + gp_unpack(head + 4, 4, false),
                         gp_unpack(head + 8, 8, false)};
}

/* -1 if the name is no frame's. A number past the limit comes out as the limit. */
static int32_t frame_number(const uint8_t *name, size_t length) {
    if (!starts_with(name, length, frame_prefix))
        return -1;
    int32_t number = 0;
    size_t at = strlen(frame_prefix);
    for (; at < length && name[at] >= '0' && name[at] <= '9'; at++)
        number = GP_MIN(10 * number + (name[at] - '0'), GP_ND2_MOST_FRAMES);
    return at > strlen(frame_prefix) && at < length && name[at] == '!' ? number : -1;
}

static bool add_frame(listing *list, gp_nd2_frame frame, gp_error *error) {
    if (frame.number == GP_ND2_MOST_FRAMES || list->frame_count == GP_ND2_MOST_FRAMES)
        return gp_fail(error, GP_FAILED, "it has more than the limit of %d frames; split the file",
                       GP_ND2_MOST_FRAMES);
    if (!gp_infile_holds(list->file, frame.chunk, GP_ND2_HEAD_BYTES)) {
        gp_infile_cut_short(list->file, "its pixels", error);
        return gp_error_prefix(error, "frame %d: ", frame.number + 1);
    }
    list->frames = gp_region_grow(&list->scratch, list->frames, list->frame_count, sizeof frame);
    if (!list->frames)
        return gp_fail_memory(error);
    list->frames[list->frame_count++] = frame;
    return true;
}

static bool add_chunk(listing *list, const uint8_t *name, size_t length, uint64_t chunk,
                      gp_error *error) {
    int32_t number = frame_number(name, length);
    if (number >= 0) /* The first chunk is no frame, so 0 marks one that was never written. */
        return chunk == 0 || add_frame(list, (gp_nd2_frame){chunk, number}, error);
    for (int record = 0; record < GP_ND2_RECORDS; record++)
        for (int i = 0; i < SPELLINGS && record_names[record][i]; i++)
            if (starts_with(name, length, record_names[record][i]))
                list->records[record][i] = chunk;
    return true;
}

static bool check_version(const gp_infile *file, gp_error *error) {
    const uint8_t *head =
        gp_infile_peek(file, 0, GP_ND2_HEAD_BYTES + strlen("Ver3.0"), "its header", error);
    if (!head)
        return false;
    const char *version = (const char *)head + GP_ND2_HEAD_BYTES;
    if (!is_chunk_named(head, file_name) || memcmp(version, "Ver", 3) != 0 || version[3] < '0' ||
        version[3] > '9')
        return gp_fail(error, GP_FAILED, "its first chunk is no ND2 header" GP_ND2_DAMAGED);
    return version[3] == '2' || version[3] == '3' ||
           gp_fail(error, GP_FAILED,
                   "ND2 version %c is not supported, only 2 and 3; export it as OME-TIFF from "
                   "NIS-Elements",
                   version[3]);
}

static bool locate(const gp_infile *file, uint64_t chunk, const char *name, const char *what,
                   gp_nd2_span *data, gp_error *error) {
    const uint8_t *head = gp_infile_peek(file, chunk, GP_ND2_HEAD_BYTES, what, error);
    if (!head)
        return false;
    if (!is_chunk_named(head, name))
        return gp_fail(error, GP_FAILED, "%s is not at byte %" PRIu64 GP_ND2_DAMAGED, what, chunk);
    *data = data_of(chunk, head);
    return gp_infile_holds(file, data->start, data->length) ||
           gp_infile_cut_short(file, what, error);
}

static bool read_map(listing *list, uint64_t chunk, gp_error *error) {
    const char *what = "the map of its chunks";
    gp_nd2_span data = {0};
    if (!locate(list->file, chunk, map_name, what, &data, error))
        return false;
    const uint8_t *name = (const uint8_t *)gp_infile_bytes(list->file, data.start, data.length,
                                                           what, &list->scratch, error);
    if (!name)
        return false;
    for (const uint8_t *end = name + data.length;
         !starts_with(name, (size_t)(end - name), map_end);) {
        const uint8_t *mark = memchr(name, '!', (size_t)(end - name));
        if (!mark || end - mark <= PLACE_BYTES)
            return gp_fail(error, GP_FAILED, "%s, at byte %" PRIu64 ", has no end" GP_ND2_DAMAGED,
                           what, chunk);
        if (!add_chunk(list, name, (size_t)(mark + 1 - name), gp_unpack(mark + 1, 8, false), error))
            return false;
        name = mark + 1 + PLACE_BYTES;
    }
    return true;
}

/* Lists the whole chunks. Each follows the one before, or else starts a later block. */
static bool walk_chunks(listing *list, gp_error *error) {
    const gp_infile *file = list->file;
    for (uint64_t at = 0, end = 0;
         at - end <= LONGEST_GAP && gp_infile_holds(file, at, GP_ND2_HEAD_BYTES);) {
        const uint8_t *head = gp_infile_peek(file, at, GP_ND2_HEAD_BYTES, "a chunk", error);
        if (!head || !gp_keep_going(error))
            return false;
        if (!is_chunk(head)) {
            at += ALIGNMENT - at % ALIGNMENT;
            continue;
        }
        gp_nd2_span data = data_of(at, head);
        if (!gp_infile_holds(file, data.start, data.length))
            break;
        if (!add_chunk(list, head + HEADER_BYTES, NAME_BYTES, at, error))
            return false;
        at = end = data.start + data.length;
    }
    return true;
}

static bool list_chunks(listing *list, bool *map_is_lost, gp_error *error) {
    const uint8_t *trailer = gp_infile_peek(list->file, list->file->size - TRAILER_BYTES,
                                            TRAILER_BYTES, "its last bytes", error);
    if (!trailer)
        return false;
    *map_is_lost = !starts_with(trailer, NAME_BYTES, map_end);
    return *map_is_lost ? walk_chunks(list, error)
                        : read_map(list, gp_unpack(trailer + NAME_BYTES, 8, false), error);
}

static int compare_numbers(const void *a, const void *b) {
    return ((const gp_nd2_frame *)a)->number - ((const gp_nd2_frame *)b)->number;
}

static int compare_frames(const void *left, const void *right) {
    const gp_nd2_frame *a = left, *b = right;
    int order = compare_numbers(a, b);
    return order ? order : (a->chunk > b->chunk) - (a->chunk < b->chunk);
}

/* Of a frame that was written twice, the later chunk counts. */
static bool keep_frames(const listing *list, gp_region *region, gp_nd2_chunks *chunks,
                        gp_error *error) {
    gp_nd2_frame *frames = gp_region_copy(region, list->frames, list->frame_count * sizeof *frames);
    if (!frames)
        return gp_fail_memory(error);
    qsort(frames, list->frame_count, sizeof *frames, compare_frames);
    for (size_t i = 0; i < list->frame_count; i++)
        if (i + 1 == list->frame_count || frames[i + 1].number != frames[i].number)
            frames[chunks->frame_count++] = frames[i];
    chunks->frames = frames;
    return true;
}

static bool locate_records(const listing *list, gp_nd2_chunks *chunks, gp_error *error) {
    for (int record = 0; record < GP_ND2_RECORDS; record++) {
        int spelling = list->records[record][0] ? 0 : 1;
        uint64_t chunk = list->records[record][spelling];
        const char *name = record_names[record][spelling];
        if (chunk && !locate(list->file, chunk, name, name, &chunks->records[record], error))
            return false;
    }
    return true;
}

bool gp_nd2_chunks_read(const gp_infile *file, gp_region *region, gp_nd2_chunks *chunks,
                        gp_error *error) {
    listing list = {.file = file};
    *chunks = (gp_nd2_chunks){0};
    bool ok = check_version(file, error) && list_chunks(&list, &chunks->map_is_lost, error) &&
              locate_records(&list, chunks, error) && keep_frames(&list, region, chunks, error);
    gp_region_free(&list.scratch);
    return ok;
}

const gp_nd2_frame *gp_nd2_find_frame(const gp_nd2_chunks *chunks, int64_t number) {
    if (number < chunks->frame_count && chunks->frames[number].number == number)
        return &chunks->frames[number];
    gp_nd2_frame key = {.number = (int32_t)GP_MIN(number, GP_ND2_MOST_FRAMES)};
    return bsearch(&key, chunks->frames, (size_t)chunks->frame_count, sizeof key, compare_numbers);
}

bool gp_nd2_frame_data(const gp_infile *file, const gp_nd2_frame *frame, const uint8_t *head,
                       gp_nd2_span *data, gp_error *error) {
    if (!is_chunk(head) || frame_number(head + HEADER_BYTES, NAME_BYTES) != frame->number)
        return gp_fail(error, GP_FAILED,
                       "it is not at byte %" PRIu64 ", where the map has it" GP_ND2_DAMAGED,
                       frame->chunk);
    *data = data_of(frame->chunk, head);
    return gp_infile_holds(file, data->start, data->length) ||
           gp_infile_cut_short(file, "its pixels", error);
}
