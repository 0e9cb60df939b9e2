#include "engine/formats/czi/directory.h"

#include "engine/base/thread.h"
#include "engine/formats/choice.h"

#include <string.h>

/* Places in the file's header. */
enum { VERSION = 32, PART = 80, DIRECTORY = 84, METADATA = 92, PENDING = 100, ATTACHMENTS = 104 };
enum { HEADER_BYTES = 112 };

/* What comes before the entries of the directory, and before the contents of the other segments.
 * Each starts with the count or the length of what follows. */
enum { DIRECTORY_HEAD = GP_CZI_SEGMENT_BYTES + 128, HEAD = GP_CZI_SEGMENT_BYTES + 256 };

enum { ATTACHMENT_POSITION = 12, ATTACHMENT_NAME = 48, ATTACHMENT_BYTES = 128 };
enum { MOST_SUBBLOCKS = 1 << 24 };

typedef struct {
    gp_czi_directory *directory;
    const gp_infile *file;
    bool incomplete;
    gp_region *region;
    uint64_t metadata, attachments;
} indexing;

static bool fall_short(const indexing *job, gp_error *error) {
    if (!job->incomplete)
        return gp_suggest_incomplete(error);
    if (!job->directory->shortfall)
        job->directory->shortfall = gp_region_printf(job->region, "%s", error->text);
    return job->directory->shortfall || gp_fail_memory(error);
}

static bool ends_within(const indexing *job, const char *what, gp_error *error) {
    gp_infile_cut_short(job->file, what, error);
    return fall_short(job, error);
}

static bool check_count(int64_t count, gp_error *error) {
    return count <= MOST_SUBBLOCKS ||
           gp_fail(error, GP_FAILED,
                   "it has more than %d subblocks, which is the limit; split it in ZEN",
                   MOST_SUBBLOCKS);
}

static bool read_entries(const indexing *job, uint64_t at, uint64_t end, gp_error *error) {
    gp_czi_directory *directory = job->directory;
    for (int32_t i = 0; i < directory->count; i++) {
        const uint8_t *entry = gp_infile_peek(job->file, at, GP_CZI_ENTRY_BYTES, "it", error);
        size_t bytes = entry ? gp_czi_entry_bytes(entry, error) : 0;
        entry = bytes ? gp_infile_peek(job->file, at, bytes, "it", error) : NULL;
        at += bytes;
        if (!entry || (at > end && !gp_czi_damaged(error, "it lies beyond the directory")) ||
            !gp_czi_entry_parse(entry, &directory->subblocks[i], error))
            return gp_error_prefix(error, "entry %d of the directory: ", i + 1);
        directory->subblocks[i].number = i;
        if (!gp_keep_going(error))
            return false;
    }
    return true;
}

/* Leaves `subblocks` NULL if there is no whole directory there, with `error` saying why. */
static bool read_directory(const indexing *job, uint64_t position, gp_error *error) {
    const gp_infile *file = job->file;
    gp_infile_cut_short(file, "its directory", error);
    if (!gp_infile_holds(file, position, DIRECTORY_HEAD))
        return true;
    const uint8_t *head = gp_infile_peek(file, position, DIRECTORY_HEAD, "its directory", error);
    if (!head)
        return false;
    if (!gp_czi_segment_is(head, "ZISRAWDIRECTORY")) {
        gp_fail(error, GP_FAILED,
                "it has no directory, so it is unfinished or damaged; copy it again, or save it "
                "again in ZEN");
        return true;
    }
    uint64_t bytes = gp_unpack(head + 24, 8, false);
    bytes = bytes ? bytes : gp_unpack(head + 16, 8, false);
    if (!gp_infile_holds(file, position + GP_CZI_SEGMENT_BYTES, bytes))
        return true;
    int32_t count = gp_czi_int(head + GP_CZI_SEGMENT_BYTES);
    if (count < 0 || (uint64_t)count > bytes / GP_CZI_ENTRY_BYTES)
        return gp_czi_damaged(error, "its directory has no room for as many entries as it counts");
    if (!check_count(count, error))
        return false;
    job->directory->count = count;
    job->directory->subblocks = GP_NEW(job->region, gp_czi_subblock, count);
    /* Some writers leave the directory's own header out of its length. */
    uint64_t first = position + DIRECTORY_HEAD;
    return job->directory->subblocks ? read_entries(job, first, first + bytes, error)
                                     : gp_fail_memory(error);
}

static bool add_found(const indexing *job, gp_czi_directory *found, uint64_t position,
                      gp_error *error) {
    gp_czi_head head;
    if (!gp_czi_head_peek(job->file, position, &head, error) ||
        !check_count(found->count + 1, error))
        return false;
    found->subblocks =
        gp_region_grow(job->region, found->subblocks, (size_t)found->count, sizeof head.entry);
    if (!found->subblocks)
        return gp_fail_memory(error);
    head.entry.position = position;
    head.entry.file_part = 0;
    head.entry.number = found->count;
    found->subblocks[found->count++] = head.entry;
    return true;
}

/* Follows the chain of segments for as long as they are whole. */
static bool scan_segments(indexing *job, gp_czi_directory *found, gp_error *error) {
    const gp_infile *file = job->file;
    for (uint64_t at = 0; gp_infile_holds(file, at, GP_CZI_SEGMENT_BYTES);) {
        const uint8_t *segment = gp_infile_peek(file, at, GP_CZI_SEGMENT_BYTES, "a segment", error);
        if (!segment || !gp_keep_going(error))
            return false;
        uint64_t bytes = gp_unpack(segment + 16, 8, false);
        if ((memcmp(segment, "ZISRAW", 6) != 0 && !gp_czi_segment_is(segment, "DELETED")) ||
            !gp_infile_holds(file, at + GP_CZI_SEGMENT_BYTES, bytes))
            break;
        if (gp_czi_segment_is(segment, "ZISRAWMETADATA"))
            job->metadata = at;
        else if (gp_czi_segment_is(segment, "ZISRAWSUBBLOCK") && !add_found(job, found, at, error))
            return false;
        at += GP_CZI_SEGMENT_BYTES + bytes;
    }
    return true;
}

/* ZEN marks a file as pending while it writes, and the directory may then be out of date. */
static bool list_subblocks(indexing *job, uint64_t position, bool pending, gp_error *error) {
    gp_czi_directory *directory = job->directory, found = {0};
    if (!read_directory(job, position, error))
        return false;
    bool listed = directory->subblocks != NULL;
    if (listed && !pending)
        return true;
    if ((!listed && !fall_short(job, error)) || !scan_segments(job, &found, error))
        return false;
    if (listed && found.count <= directory->count)
        return true;
    if (listed) {
        gp_fail(error, GP_FAILED,
                "it is unfinished: its directory lists %d of its %d subblocks; wait until it is "
                "written, or save it again in ZEN",
                directory->count, found.count);
        if (!fall_short(job, error))
            return false;
    }
    directory->subblocks = found.subblocks;
    directory->count = found.count;
    directory->rebuilt = true;
    return true;
}

static bool lose(const indexing *job, gp_czi_subblock *subblock, gp_error *error) {
    subblock->lost = true;
    if (job->directory->shortfall)
        return true;
    if (subblock->file_part && subblock->file_part != job->directory->file_part)
        return gp_fail(error, GP_FAILED,
                       "it is one of a set of files, and lists subblocks of part %d; save the set "
                       "in ZEN as one file",
                       subblock->file_part) ||
               fall_short(job, error);
    gp_infile_cut_short(job->file, "its pixels", error);
    gp_czi_blame(subblock->position, error);
    return fall_short(job, error);
}

/* The directory may come first, and so outlive the pixels. Only the last subblock that starts in
 * the file can end beyond it, so the others are not looked at until they are read. */
static bool find_losses(const indexing *job, gp_error *error) {
    const gp_czi_directory *directory = job->directory;
    gp_czi_subblock *last = NULL;
    for (int32_t i = 0; i < directory->count; i++) {
        gp_czi_subblock *subblock = &directory->subblocks[i];
        bool here = (!subblock->file_part || subblock->file_part == directory->file_part) &&
                    gp_infile_holds(job->file, subblock->position, GP_CZI_LEAST_HEAD_BYTES);
        if (!here && !lose(job, subblock, error))
            return false;
        if (here && (!last || subblock->position > last->position))
            last = subblock;
    }
    gp_czi_head head;
    if (!last)
        return true;
    return gp_czi_head_peek(job->file, last->position, &head, error) &&
           (gp_infile_holds(job->file, head.data_offset, head.data_bytes) ||
            lose(job, last, error));
}

/* Gives how many items of `item_bytes` follow the segment's head; 0 if it is absent or cut off. */
static bool count_items(const indexing *job, uint64_t position, const char *name, const char *what,
                        uint64_t item_bytes, uint64_t *count, gp_error *error) {
    *count = 0;
    if (!position)
        return true;
    if (!gp_infile_holds(job->file, position, HEAD))
        return ends_within(job, what, error);
    const uint8_t *head = gp_infile_peek(job->file, position, HEAD, what, error);
    if (!head)
        return false;
    if (!gp_czi_segment_is(head, name))
        return true;
    uint64_t listed = gp_unpack(head + GP_CZI_SEGMENT_BYTES, 4, false);
    if (!gp_infile_holds(job->file, position + HEAD, listed * item_bytes))
        return ends_within(job, what, error);
    *count = listed;
    return true;
}

/* The attachment holds its length, a count and the times. */
static bool read_stamps(const indexing *job, uint64_t position, gp_error *error) {
    const char *what = "its time stamps";
    uint64_t bytes;
    if (!count_items(job, position, "ZISRAWATTACH", what, 1, &bytes, error))
        return false;
    if (bytes < 8)
        return true;
    const uint8_t *head = gp_infile_peek(job->file, position + HEAD, 8, what, error);
    if (!head)
        return false;
    job->directory->stamps_offset = position + HEAD + 8;
    job->directory->stamp_count = (int32_t)GP_MIN(gp_unpack(head + 4, 4, false), bytes / 8 - 1);
    return true;
}

static bool find_stamps(const indexing *job, gp_error *error) {
    const char *what = "its list of attachments";
    uint64_t count;
    if (!count_items(job, job->attachments, "ZISRAWATTDIR", what, ATTACHMENT_BYTES, &count, error))
        return false;
    for (uint64_t i = 0; i < count; i++) {
        uint64_t at = job->attachments + HEAD + i * ATTACHMENT_BYTES;
        const uint8_t *entry = gp_infile_peek(job->file, at, ATTACHMENT_BYTES, what, error);
        if (!entry || !gp_keep_going(error))
            return false;
        int32_t part = gp_czi_int(entry + ATTACHMENT_POSITION + 8);
        if (memcmp(entry + ATTACHMENT_NAME, "TimeStamps", sizeof "TimeStamps") == 0 &&
            (!part || part == job->directory->file_part))
            return read_stamps(job, gp_unpack(entry + ATTACHMENT_POSITION, 8, false), error);
    }
    return true;
}

bool gp_czi_directory_read(gp_czi_directory *directory, const gp_infile *file, bool incomplete,
                           gp_region *region, gp_error *error) {
    const uint8_t *header = gp_infile_peek(file, 0, HEADER_BYTES, "its header", error);
    if (!header)
        return false;
    if (gp_czi_int(header + VERSION) != 1)
        return gp_fail(error, GP_FAILED,
                       "version %d of CZI is not read; export the image from ZEN as OME-TIFF",
                       gp_czi_int(header + VERSION));
    *directory = (gp_czi_directory){.file_part = gp_czi_int(header + PART)};
    indexing job = {directory, file, incomplete, region};
    job.metadata = gp_unpack(header + METADATA, 8, false);
    job.attachments = gp_unpack(header + ATTACHMENTS, 8, false);
    bool pending = gp_czi_int(header + PENDING) != 0;
    if (!list_subblocks(&job, gp_unpack(header + DIRECTORY, 8, false), pending, error) ||
        !find_losses(&job, error))
        return false;
    directory->xml_offset = job.metadata ? job.metadata + HEAD : 0;
    return count_items(&job, job.metadata, "ZISRAWMETADATA", "its metadata", 1,
                       &directory->xml_bytes, error) &&
           find_stamps(&job, error);
}
