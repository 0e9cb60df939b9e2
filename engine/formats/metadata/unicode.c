#include "engine/formats/metadata/unicode.h"

#include <iconv.h>
#include <string.h>

static size_t valid_bytes(const char *text) {
    const char *at = text;
    for (int length = 1; *at && length; at += length)
        length = (unsigned char)*at < 0x80 ? 1 : gp_utf8_length(at);
    return (size_t)(at - text);
}

void gp_unicode_add(gp_text *out, const char *bytes) {
    while (*bytes) {
        size_t valid = valid_bytes(bytes);
        gp_text_add(out, bytes, valid);
        bytes += valid;
        if (*bytes) {
            uint8_t latin1 = (uint8_t)*bytes++;
            gp_text_add(out, (uint8_t[]){0xC0 | latin1 >> 6, 0x80 | (latin1 & 0x3F)}, 2);
        }
    }
}

const char *gp_unicode_of(const char *bytes, gp_region *region) {
    if (!bytes[valid_bytes(bytes)])
        return bytes;
    gp_text text = {0};
    gp_unicode_add(&text, bytes);
    const char *copy = text.failed ? NULL : gp_region_text(region, text.data, text.length);
    gp_text_free(&text);
    return copy;
}

/* Between UTF-8 and UTF-16, which never more than doubles a text. Only UTF-16 can be invalid. */
static void recode(gp_text *out, const char *to, const char *from, const void *data, size_t bytes) {
    iconv_t coder = iconv_open(to, from);
    if ((intptr_t)coder == -1) {
        out->failed = true;
        return;
    }
    char *source = (char *)data, *end;
    while (bytes && (end = gp_text_reserve(out, 2 * bytes))) {
        size_t room = 2 * bytes;
        iconv(coder, &source, &bytes, &end, &room);
        *end = '\0';
        out->length = (size_t)(end - out->data);
        if (bytes < 2)
            break;
        gp_text_puts(out, "\uFFFD");
        source += 2;
        bytes -= 2;
    }
    iconv_close(coder);
}

void gp_unicode_add_from_utf16(gp_text *out, const void *units, size_t count, bool big_endian) {
    recode(out, "UTF-8", big_endian ? "UTF-16BE" : "UTF-16LE", units, 2 * count);
}

void gp_unicode_add_as_utf16(gp_text *out, const char *bytes) {
    gp_text text = {0};
    gp_unicode_add(&text, bytes);
    recode(out, __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ ? "UTF-16BE" : "UTF-16LE", "UTF-8",
           text.data, text.length);
    out->failed |= text.failed;
    gp_text_free(&text);
}
