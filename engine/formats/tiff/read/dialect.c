#include "engine/formats/tiff/read/dialect.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

bool gp_reading_disagrees(gp_reading *reading, const char *format, ...) {
    char text[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    const char *kept = gp_region_text(&reading->scratch, text, strlen(text));
    reading->disagreement = kept ? kept : "the metadata does not fit the pages";
    return true;
}

bool gp_reading_blame(const gp_reading *reading, gp_error *error) {
    return gp_error_prefix(error, "%s: ", reading->file->path);
}

void gp_reading_skips(const gp_reading *reading, const char *what, const gp_error *cause) {
    gp_log_say(reading->log, GP_LOG_WARNING, "%s: cannot read %s: %s", reading->file->path, what,
               cause->text);
}

const char *gp_reading_sibling(gp_reading *reading, const char *name) {
    const char *path = reading->file->path, *slash = strrchr(path, '/');
    if (name[0] == '/' || strstr(name, "../") || strchr(name, '\\'))
        for (const char *at = name; *at; at++)
            if (*at == '/' || *at == '\\')
                name = at + 1;
    while (strncmp(name, "./", 2) == 0)
        name += 2;
    return gp_region_printf(&reading->scratch, "%.*s%s", slash ? (int)(slash + 1 - path) : 0, path,
                            name);
}

bool gp_is_companion(const char *path) {
    const char *ending = strrchr(path, '.');
    return ending && (strcasecmp(ending, ".ome") == 0 || strcasecmp(ending, ".xml") == 0);
}

gp_phrase gp_quoted(const char *text) {
    gp_phrase phrase;
    snprintf(phrase.text, sizeof phrase.text, "'%.88s%s'", text, strlen(text) > 88 ? "..." : "");
    for (char *at = phrase.text; *at; at++)
        if ((unsigned char)*at < ' ' || *at == 0x7F)
            *at = '?';
    return phrase;
}

void gp_series_add(gp_series *series, gp_axis axis, int64_t size) {
    if (size > 1 && series->dimension_count < GP_MOST_DIMENSIONS)
        series->dimensions[series->dimension_count++] = (gp_dimension){axis, (int32_t)size};
}

bool gp_series_reserve(gp_reading *reading, gp_series *series, int64_t count, gp_error *error) {
    if (count > GP_MOST_PAGES)
        return gp_fail(error, GP_FAILED, "%s: the stack has more than the limit of %d pages",
                       reading->file->path, GP_MOST_PAGES);
    series->pages = gp_region_array(&reading->catalog->region, (size_t)count, sizeof(void *));
    series->page_count = (int)count;
    return series->pages || gp_fail_memory(error);
}

/* Where pixels that go on from the page's own must end: at the next metadata, or with the file. */
static uint64_t end_of_room(const gp_stored_page *page) {
    gp_ifd ifd;
    gp_error ignored; /* it was read once already, and with no room the caller fails */
    if (!gp_ifd_read(page->file, page->directory, &ifd, &ignored))
        return page->start;
    uint64_t end = page->file->size, marks[GP_FIELDS + 2] = {ifd.offset, ifd.next};
    for (int i = 0; i < GP_FIELDS; i++)
        marks[2 + i] = ifd.fields[i].at;
    for (int i = 0; i < GP_FIELDS + 2; i++)
        if (marks[i] > page->start)
            end = GP_MIN(end, marks[i]);
    return end;
}

bool gp_page_is_followed(const gp_stored_page *first) {
    return first->flat && (end_of_room(first) - first->start) / gp_page_bytes(first->format) > 1;
}

bool gp_series_repeat(gp_reading *reading, gp_series *series, const gp_stored_page *first,
                      int64_t count, gp_error *error) {
    uint64_t bytes = gp_page_bytes(first->format), end = end_of_room(first);
    uint64_t present = (end - first->start) / bytes;
    if (present < (uint64_t)count) {
        if (end == first->file->size)
            gp_infile_cut_short(first->file, "its pixels", error);
        else
            gp_fail(error, GP_FAILED,
                    "the metadata promises %" PRId64 " pages, but the pixels end before this one: "
                    "the file is damaged; copy or export it again",
                    count);
        return gp_error_prefix(error, "%s: page %" PRIu64 ": ", first->file->path,
                               (uint64_t)first->number + present);
    }
    if (!gp_series_reserve(reading, series, count, error))
        return false;
    gp_stored_page *pages = GP_NEW(&reading->catalog->region, gp_stored_page, count);
    if (!pages)
        return gp_fail_memory(error);
    for (int i = 0; i < count; i++) {
        pages[i] = *first;
        pages[i].start += (uint64_t)i * bytes;
        pages[i].number += i;
        series->pages[i] = &pages[i];
    }
    return true;
}

bool gp_series_name(gp_reading *reading, gp_series *series, const char *name, size_t length,
                    gp_error *error) {
    gp_region *region = &reading->catalog->region;
    const char *raw = gp_region_text(&reading->scratch, name, length);
    char *text = GP_NEW(region, char, 2 * length + 1);
    const char **names =
        gp_region_grow(region, series->names, (size_t)series->name_count, sizeof *names);
    if (!raw || !text || !names)
        return gp_fail_memory(error);
    series->names = names;
    names[series->name_count++] = text;
    while (*raw) {
        int valid = gp_utf8_length(raw);
        if (valid == 0) {
            unsigned char byte = (unsigned char)*raw++;
            *text++ = (char)(0xC0 | byte >> 6);
            *text++ = (char)(0x80 | (byte & 0x3F));
        }
        for (; valid > 0; valid--)
            *text++ = *raw++;
    }
    return true;
}

int64_t gp_page_product(int64_t a, int64_t b) {
    if (a <= 0 || b <= 0)
        return 0;
    return a > GP_MOST_PAGES || b > GP_MOST_PAGES ? GP_MOST_PAGES + 1
                                                  : GP_MIN(a * b, GP_MOST_PAGES + 1);
}
