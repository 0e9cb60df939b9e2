#include "engine/formats/lif/blocks.h"

#include "engine/base/thread.h"
#include "engine/base/words.h"
#include "engine/formats/metadata/unicode.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* A block starts with BLOCK_MARK and the length of its header. Each field in that follows a
 * FIELD_MARK, and a text is a count of UTF-16 units and then those. */
enum { BLOCK_MARK = 0x70, FIELD_MARK = 0x2A, FIRST_FIELD = 9, TEXT_HEAD_BYTES = 13 };

/* After its first text, a .lof file has two version numbers and the length of its samples. */
enum { OBJECT_LENGTH = 11, OBJECT_HEAD_BYTES = 19 };

enum { LONGEST_ID = 1024 };

bool gp_lif_starts_block(const uint8_t *head) {
    return gp_unpack(head, 4, false) == BLOCK_MARK && head[FIRST_FIELD - 1] == FIELD_MARK;
}

static const char *read_text(const gp_infile *file, uint64_t offset, uint64_t units,
                             const char *what, gp_region *region, gp_error *error) {
    gp_region scratch = {0};
    gp_text text = {0};
    const char *stored = gp_infile_bytes(file, offset, 2 * units, what, &scratch, error);
    if (stored)
        gp_unicode_add_from_utf16(&text, stored, units, false);
    gp_region_free(&scratch);
    const char *kept =
        stored && !text.failed ? gp_region_text(region, gp_text_string(&text), text.length) : NULL;
    gp_text_free(&text);
    if (stored && !kept)
        gp_fail_memory(error);
    return kept;
}

/* Reads a block that is one text, and steps over it. */
static const char *read_text_block(const gp_infile *file, uint64_t *at, gp_region *region,
                                   gp_error *error) {
    const uint8_t *head = gp_infile_peek(file, *at, TEXT_HEAD_BYTES, "its XML", error);
    if (!head)
        return NULL;
    if (!gp_lif_starts_block(head)) {
        gp_fail(error, GP_FAILED,
                "its XML is not at byte %" PRIu64
                "; the file is damaged, so copy or export it again",
                *at);
        return NULL;
    }
    uint64_t units = gp_unpack(head + FIRST_FIELD, 4, false), first = *at + TEXT_HEAD_BYTES;
    *at = first + 2 * units;
    return read_text(file, first, units, "its XML", region, error);
}

static bool add_block(gp_lif_file *lif, const gp_infile *file, gp_lif_block block,
                      gp_region *region, gp_error *error) {
    lif->blocks = gp_region_grow(region, lif->blocks, lif->block_count, sizeof block);
    if (!lif->blocks)
        return gp_fail_memory(error);
    block.cut_short = !gp_infile_holds(file, block.offset, block.bytes);
    block.bytes = GP_MIN(block.bytes, file->size - block.offset);
    lif->blocks[lif->block_count++] = block;
    lif->end = block.offset + block.bytes;
    return true;
}

/* Stops at whatever is no block. It shows later if an image needed more. */
static bool read_blocks(gp_lif_file *lif, const gp_infile *file, gp_region *region,
                        gp_error *error) {
    unsigned length_bytes = lif->project.version == 1 ? 4 : 8;
    size_t id_field = FIRST_FIELD + length_bytes + 1, head_bytes = id_field + 4;
    while (gp_infile_holds(file, lif->end, head_bytes)) {
        const uint8_t *head = gp_infile_peek(file, lif->end, head_bytes, "a block", error);
        if (!head || !gp_keep_going(error))
            return false;
        uint64_t units = gp_unpack(head + id_field, 4, false), id_at = lif->end + head_bytes;
        if (!gp_lif_starts_block(head) || head[id_field - 1] != FIELD_MARK || units > LONGEST_ID ||
            !gp_infile_holds(file, id_at, 2 * units))
            break;
        gp_lif_block block = {.offset = id_at + 2 * units,
                              .bytes = gp_unpack(head + FIRST_FIELD, length_bytes, false)};
        block.id = read_text(file, id_at, units, "a block", region, error);
        if (!block.id || !add_block(lif, file, block, region, error))
            return false;
    }
    return true;
}

static int compare_blocks(const void *a, const void *b) {
    return strcmp(((const gp_lif_block *)a)->id, ((const gp_lif_block *)b)->id);
}

static bool sort_blocks(gp_lif_file *lif, gp_error *error) {
    size_t kept = 0;
    if (lif->block_count)
        qsort(lif->blocks, lif->block_count, sizeof *lif->blocks, compare_blocks);
    for (size_t i = 0; i < lif->block_count; i++) {
        gp_lif_block block = lif->blocks[i], *last = kept ? &lif->blocks[kept - 1] : NULL;
        if (!last || compare_blocks(last, &block) != 0)
            lif->blocks[kept++] = block;
        else if (last->bytes && block.bytes)
            return gp_fail(error, GP_FAILED,
                           "it has two blocks named '%s'; save the file again in LAS X",
                           gp_shown(block.id).text);
        else if (block.bytes)
            *last = block;
    }
    lif->block_count = kept;
    return true;
}

/* Gives the XML, which follows the samples. */
static const char *read_object(gp_lif_file *lif, const gp_infile *file, gp_region *region,
                               gp_region *scratch, gp_error *error) {
    const uint8_t *head = gp_infile_peek(file, lif->end, OBJECT_HEAD_BYTES, "its header", error);
    if (!head)
        return NULL;
    gp_lif_block block = {"", lif->end + OBJECT_HEAD_BYTES,
                          gp_unpack(head + OBJECT_LENGTH, 8, false)};
    return add_block(lif, file, block, region, error)
               ? read_text_block(file, &lif->end, scratch, error)
               : NULL;
}

bool gp_lif_file_read(gp_lif_file *lif, const gp_infile *file, gp_region *region, gp_error *error) {
    gp_region scratch = {0};
    const char *xml = read_text_block(file, &lif->end, &scratch, error);
    lif->is_object = xml && strcmp(xml, "LMS_Object_File") == 0;
    if (lif->is_object)
        xml = read_object(lif, file, region, &scratch, error);
    bool ok = xml && gp_lif_project_parse(&lif->project, xml, region, error);
    gp_region_free(&scratch);
    if (!ok || lif->is_object)
        return ok;
    if (lif->project.is_extension)
        return gp_fail(error, GP_FAILED,
                       "it is a .lifext file, which only adds previews and histograms to a .lif "
                       "file; load that one");
    if (lif->project.version != 1 && lif->project.version != 2)
        return gp_fail(error, GP_FAILED,
                       "it is not of version 1 or 2 of LIF; export its images from LAS X as TIFF");
    return read_blocks(lif, file, region, error) && sort_blocks(lif, error);
}

const gp_lif_block *gp_lif_block_of(const gp_lif_file *lif, const gp_lif_image *image) {
    if (lif->is_object)
        return image == lif->project.first ? lif->blocks : NULL;
    if (!image->block_id || !lif->block_count)
        return NULL;
    return bsearch(&(gp_lif_block){image->block_id}, lif->blocks, lif->block_count,
                   sizeof *lif->blocks, compare_blocks);
}
