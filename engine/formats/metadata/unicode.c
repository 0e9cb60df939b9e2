#include "engine/formats/metadata/unicode.h"

uint32_t gp_unicode_next(const char **string) {
    const unsigned char *bytes = (const unsigned char *)*string;
    int length = gp_utf8_length(*string);
    uint32_t character = length > 1 ? bytes[0] & (0x7FU >> length) : bytes[0];
    for (int i = 1; i < length; i++)
        character = character << 6 | (bytes[i] & 0x3FU);
    *string += length ? length : 1;
    return character;
}

void gp_unicode_add_utf8(gp_text *out, uint32_t character) {
    static const uint8_t lead[] = {0, 0, 0xC0, 0xE0, 0xF0};
    int length = character < 0x80 ? 1 : character < 0x800 ? 2 : character < 0x10000 ? 3 : 4;
    uint8_t bytes[4];
    for (int i = length - 1; i > 0; i--, character >>= 6)
        bytes[i] = 0x80 | (character & 0x3F);
    bytes[0] = lead[length] | character;
    gp_text_add(out, bytes, (size_t)length);
}

void gp_unicode_add_utf16(gp_text *out, uint32_t character) {
    uint16_t units[2] = {character};
    bool pair = character >= 0x10000;
    if (pair) {
        units[0] = 0xD800 + ((character - 0x10000) >> 10);
        units[1] = 0xDC00 + (character & 0x3FF);
    }
    gp_text_add(out, units, pair ? 4 : 2);
}
