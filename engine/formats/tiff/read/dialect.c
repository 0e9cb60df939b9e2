#include "engine/formats/tiff/read/dialect.h"

#include "engine/formats/tiff/read/frames.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>
#include <tiff.h>

/* Never NULL. */
GP_PRINTF(2, 0)
static const char *keep_message(gp_region *region, const char *format, va_list arguments) {
    char text[1024];
    vsnprintf(text, sizeof text, format, arguments);
    const char *kept = gp_region_text(region, text, strlen(text));
    return kept ? kept : "the metadata does not fit the pages";
}

bool gp_reading_disagrees(gp_reading *reading, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    reading->found.disagreement = keep_message(&reading->scratch, format, arguments);
    va_end(arguments);
    reading->survey.spoilt = true;
    return true;
}

bool gp_reading_falls_short(gp_reading *reading, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    if (!reading->found.shortfall)
        reading->found.shortfall = keep_message(&reading->scratch, format, arguments);
    va_end(arguments);
    return true;
}

double gp_reading_unit(gp_reading *reading, gp_step_kind kind, const char *name, double fallback) {
    double size = name ? gp_unit_size(kind, name) : fallback;
    if (name && size == 0 && !gp_unit_is_placeholder(name))
        reading->found.unknown_units[kind] = gp_quoted(name);
    return size;
}

bool gp_reading_retype(gp_reading *reading, uint32_t bits, uint32_t number, bool biased,
                       gp_error *error) {
    const gp_page_format *stored = NULL;
    gp_page_format *corrected = NULL;
    for (int i = 0; i < reading->full_count; i++) {
        gp_stored_page *page = &reading->indexed->pages[reading->full_pages[i]->number - 1];
        if (page->format->bits != bits || page->format->number != SAMPLEFORMAT_UINT)
            continue;
        if (!corrected || page->format != stored) {
            stored = page->format;
            corrected = gp_region_copy(&reading->catalog->region, stored, sizeof *stored);
            if (!corrected)
                return gp_fail_memory(error);
            corrected->number = number;
            corrected->biased = biased;
        }
        page->format = corrected;
    }
    return true;
}

bool gp_survey_uses(gp_reading *reading, gp_indexed_file *indexed, gp_error *error) {
    gp_survey *survey = &reading->survey;
    if (survey->file_count && survey->files[survey->file_count - 1] == indexed)
        return true;
    gp_indexed_file **files =
        gp_region_grow(&survey->region, survey->files, (size_t)survey->file_count, sizeof(void *));
    if (!files)
        return gp_fail_memory(error);
    survey->files = files;
    files[survey->file_count++] = indexed;
    return true;
}

bool gp_survey_warn(gp_reading *reading, gp_error *error, const char *format, ...) {
    gp_survey *survey = &reading->survey;
    const char **warnings = gp_region_grow(&survey->region, survey->warnings,
                                           (size_t)survey->warning_count, sizeof *warnings);
    if (!warnings)
        return gp_fail_memory(error);
    survey->warnings = warnings;
    va_list arguments;
    va_start(arguments, format);
    warnings[survey->warning_count++] = keep_message(&survey->region, format, arguments);
    va_end(arguments);
    return true;
}

bool gp_survey_keep_names(gp_reading *reading, const char *const *names, int count,
                          const char *const **kept, gp_error *error) {
    gp_region *region = &reading->catalog->region;
    int unnamed = 0;
    while (unnamed < count && !(names[unnamed] && names[unnamed][0]))
        unnamed++;
    *kept = NULL;
    if (unnamed == count)
        return true;
    const char **copies = GP_NEW(region, const char *, count);
    for (int i = 0; copies && i < count; i++) {
        copies[i] = names[i] ? gp_region_text(region, names[i], strlen(names[i])) : "";
        if (!copies[i])
            return gp_fail_memory(error);
    }
    *kept = copies;
    return copies || gp_fail_memory(error);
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
    return gp_region_printf(&reading->survey.region, "%.*s%s", slash ? (int)(slash + 1 - path) : 0,
                            path, name);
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

void gp_series_take(gp_reading *reading, gp_series *series, int first, int present,
                    int64_t promised, const char *who) {
    series->pages = reading->full_pages + first;
    series->page_count = present;
    if (present != promised)
        (present < promised ? gp_reading_falls_short : gp_reading_disagrees)(
            reading, "%s promises %" PRId64 " pages, but there are %d", who, promised, present);
}

bool gp_series_reserve(gp_reading *reading, gp_series *series, int64_t count, gp_error *error) {
    if (count > GP_MOST_PAGES)
        return gp_fail(error, GP_FAILED, "%s: the stack has more than the limit of %d pages",
                       reading->file->path, GP_MOST_PAGES);
    series->pages = gp_region_array(reading->region, (size_t)count, sizeof(void *));
    series->page_count = (int)count;
    return series->pages || gp_fail_memory(error);
}

/* How far pixels can go on from the start of the page's own: to the next metadata, or to the end of
 * the file. */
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
    reading->found.one_directory = true;
    if (present < (uint64_t)count && present > 0 && reading->options->incomplete) {
        gp_reading_falls_short(reading, "the metadata promises %" PRId64 " pages, but there are %d",
                               count, (int)present);
        count = (int64_t)present;
    } else if (present < (uint64_t)count) {
        if (end == first->file->size)
            gp_infile_cut_short(first->file, "its pixels", error);
        else
            gp_fail(error, GP_FAILED,
                    "the metadata promises %" PRId64 " pages, but the pixels end before this one: "
                    "the file is damaged; copy or export it again",
                    count);
        gp_error_prefix(error, "%s: page %" PRIu64 ": ", first->file->path,
                        (uint64_t)first->number + present);
        return gp_suggest_incomplete(error);
    }
    if (!gp_series_reserve(reading, series, count, error))
        return false;
    gp_stored_page *pages = GP_NEW(reading->region, gp_stored_page, count);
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

bool gp_series_name(gp_reading *reading, gp_series *series, const char *name, gp_error *error) {
    const char *kept = gp_region_text(reading->region, name, strlen(name));
    const char **names =
        gp_region_grow(reading->region, series->names, (size_t)series->name_count, sizeof *names);
    if (!kept || !names)
        return gp_fail_memory(error);
    series->names = names;
    names[series->name_count++] = kept;
    return true;
}

bool gp_series_color(gp_reading *reading, gp_series *series, gp_color color, gp_error *error) {
    gp_color *colors =
        gp_region_grow(reading->region, series->colors, (size_t)series->color_count, sizeof color);
    if (!colors)
        return gp_fail_memory(error);
    series->colors = colors;
    colors[series->color_count++] = color == 0 ? GP_NO_COLOR : color; /* black would hide it */
    return true;
}
