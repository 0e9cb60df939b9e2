/* Any bytes as a resume record, as they are and with the checksum that a fuzzer would never guess.
 * Entries must lie within the bytes. A sound record must be read to its end, and must stop being
 * sound when it is cut short or one bit of it changes. */
#include "engine/batch/record.h"

#include <libdeflate.h>
#include <stdio.h>
#include <stdlib.h>

enum { END_BYTES = sizeof "E 0 8\n\n01234567\n" - 1 };

static void require(bool condition) {
    if (!condition)
        abort();
}

static bool lies_within(gp_substring part, const char *from, const char *to) {
    return part.text >= from && part.text <= to && part.length <= (size_t)(to - part.text);
}

static void check(char *bytes, size_t length, size_t place) {
    gp_substring record = {bytes, length}, rest = record;
    gp_record_entry entry;
    char last = 0;
    const char *end = bytes;
    for (; gp_record_next(&rest, &entry); end = rest.text) {
        require(rest.text > end && rest.text + rest.length == bytes + length);
        require(lies_within(entry.key, end, rest.text) && lies_within(entry.data, end, rest.text));
        last = entry.kind;
    }
    if (!gp_record_is_sound(record))
        return;
    require(last == GP_ENTRY_END && end == bytes + length);
    require(!gp_record_is_sound((gp_substring){bytes, place % length}));
    bytes[place % length] ^= 1;
    require(!gp_record_is_sound(record));
    bytes[place % length] ^= 1;
}

/* Each allocation is exact, so that the sanitizer sees a read past the end. */
static void check_with_ending(const uint8_t *data, size_t size, const char *ending, size_t more,
                              size_t place) {
    char *bytes = malloc(size + more);
    require(bytes != NULL);
    memcpy(bytes, data, size);
    memcpy(bytes + size, ending, more);
    check(bytes, size + more, place);
    free(bytes);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (!size)
        return 0;
    uint32_t crc = libdeflate_crc32(0, data, size);
    char ending[END_BYTES + 1];
    snprintf(ending, sizeof ending, "E 0 8\n\n%08x\n", crc);
    check_with_ending(data, size, ending, 0, crc);
    check_with_ending(data, size, ending, END_BYTES, crc);
    return 0;
}
