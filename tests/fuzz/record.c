/* Any bytes as a resume record, as they are and with the checksum that a fuzzer would never guess.
 * Entries must fit within the bytes. A sound record must stop being sound when it is cut short or
 * one bit of it changes. */
#include "engine/batch/entries.h"
#include "engine/report/notes.h"

#include <libdeflate.h>
#include <stdlib.h>

enum { END_BYTES = sizeof "E 0 8\n\n01234567\n" - 1 };

static void require(bool condition) {
    if (!condition)
        abort();
}

static void decode_notes(const gp_text *bytes) {
    const gp_graph graph = {.node_count = 4};
    gp_noted_set set = {0};
    gp_noted_run run;
    gp_notes_init(&run, &graph);
    gp_notes_decode(&run, &set, bytes);
    for (int i = 0; i < set.figure_count; i++)
        require(set.figures[i].node >= 0 && set.figures[i].node < graph.node_count);
    gp_text_free(&set.messages);
    gp_notes_free(&run);
}

static bool is_sound(char *bytes, size_t length) {
    if (!length)
        return false;
    FILE *file = fmemopen(bytes, length, "r");
    require(file != NULL);
    gp_record_reader reader = gp_record_reader_of(file, length);
    size_t total = 0;
    while (gp_record_next(&reader)) {
        if (reader.kind == GP_ENTRY_NOTES)
            decode_notes(&reader.data);
        total += reader.key.length + reader.data.length + 1;
        require(total < length && !reader.key.data[reader.key.length] &&
                !reader.data.data[reader.data.length]);
    }
    require(!reader.is_sound || (reader.kind == GP_ENTRY_END && !reader.left));
    gp_record_reader_close(&reader);
    return reader.is_sound;
}

static void check(const uint8_t *data, size_t size, const char *ending, size_t more, size_t place) {
    size_t length = size + more;
    char *bytes = malloc(length);
    require(bytes != NULL);
    memcpy(bytes, data, size);
    memcpy(bytes + size, ending, more);
    if (is_sound(bytes, length)) {
        require(!is_sound(bytes, place % length));
        bytes[place % length] ^= 1;
        require(!is_sound(bytes, length));
    }
    free(bytes);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (!size)
        return 0;
    uint32_t crc = libdeflate_crc32(0, data, size);
    char ending[END_BYTES + 1];
    snprintf(ending, sizeof ending, "E 0 8\n\n%08x\n", crc);
    check(data, size, ending, 0, crc);
    check(data, size, ending, END_BYTES, crc);
    return 0;
}
