/* Tells a file's format by its content, and says what to do with one that is not read. */
#include "engine/formats/format.h"

#include "engine/formats/io/infile.h"
#include "engine/formats/io/outfile.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>

enum { HEAD_BYTES = 256 }; /* reaches the marks of DICOM and MRC */

#define MARK(offset, text) offset, text, sizeof(text) - 1

static const char by_fiji[] = "export it as TIFF, with Fiji for example";
static const char by_bioformats[] =
    "convert it to OME-TIFF, with Bio-Formats' bfconvert for example";

static const struct {
    size_t offset;
    const char *mark;
    size_t mark_bytes;
    const char *name, *cure;
} unread_formats[] = {
    {MARK(0, "\x89HDF\r\n\x1A\n"), "an HDF5 file, such as Imaris's .ims", by_bioformats},
    {MARK(0, "\xD0\xCF\x11\xE0\xA1\xB1\x1A\xE1"),
     "a compound document, such as Olympus's .oib or Zeiss's .zvi", by_bioformats},
    {MARK(0, "OLYMPUSRAWFORMAT"), "an Olympus OIR file", by_bioformats},
    {MARK(0, "SIS\0"), "an Olympus .ets file",
     "convert its .vsi to OME-TIFF, with Bio-Formats' bfconvert for example"},
    {MARK(0, "\0\0\0\x0CjP  "), "a JPEG 2000 file", by_bioformats},
    {MARK(0, "\xFF\x4F\xFF\x51"), "a JPEG 2000 file", by_bioformats},
    {MARK(0, "GIF8"), "a GIF file", by_fiji},
    {MARK(0, "PK\x03\x04"), "a zip archive", "unpack it, and load what it holds"},
    {MARK(0, "\x1F\x8B\x08"), "a gzip file", "unpack it, and load what it holds"},
    {MARK(0, "\x93NUMPY"), "a NumPy array", "save it with tifffile.imwrite"},
    {MARK(0, "version https://git-lfs"), "a Git LFS pointer", "fetch its file with `git lfs pull`"},
    {MARK(8, "WEBP"), "a WebP file", "export it as PNG"},
    {MARK(8, "AVI "), "an AVI movie", by_fiji},
    {MARK(128, "DICM"), "a DICOM file", by_fiji},
    {MARK(208, "MAP "), "an MRC file", by_bioformats},
    {MARK(0, "BM"), "a BMP file", by_fiji},
};

static bool read_head(const char *path, uint8_t *head, gp_error *error) {
    gp_scanner scanner = {0};
    gp_infile file;
    bool ok = gp_infile_open(&file, path, &scanner, error);
    if (ok && file.size == 0)
        ok = gp_fail(error, GP_FAILED, "the file is empty; copy or export it again");
    ok = ok && gp_read_at(file.fd, 0, head, (size_t)GP_MIN(file.size, HEAD_BYTES), error);
    gp_infile_close(&file);
    gp_scanner_release(&scanner);
    return ok;
}

static bool lies_in_a_store(const char *path) {
    char folder[PATH_MAX];
    snprintf(folder, sizeof folder, "%.*s.", (int)(basename(path) - path), path);
    return gp_folder_role_of(folder) != GP_FOLDER_PLAIN;
}

static gp_phrase list_image_formats(void) {
    gp_phrase list = {""};
    for (const gp_format *const *format = gp_formats; *format; format++)
        if ((*format)->probe && !(*format)->holds_tables)
            gp_phrase_add(&list, list.text[0] ? ", %s" : "%s", (*format)->name);
    return list;
}

static void refuse_file(const uint8_t *head, gp_error *error) {
    for (size_t i = 0; i < sizeof unread_formats / sizeof *unread_formats; i++) {
        if (memcmp(head + unread_formats[i].offset, unread_formats[i].mark,
                   unread_formats[i].mark_bytes) != 0)
            continue;
        gp_fail(error, GP_FAILED, "it is %s, which gpipe does not read; %s", unread_formats[i].name,
                unread_formats[i].cure);
        return;
    }
    gp_fail(
        error, GP_FAILED,
        "not a TIFF file or another image that gpipe reads (%s); export it as TIFF or OME-TIFF, "
        "with Fiji for example, or a table as .csv",
        list_image_formats().text);
}

static const gp_format *recognise(const char *path, gp_error *error) {
    uint8_t head[HEAD_BYTES] = {0};
    struct stat status;
    bool exists = stat(path, &status) == 0, is_folder = exists && S_ISDIR(status.st_mode);
    if (!exists && strstr(path, "://")) {
        gp_fail(error, GP_FAILED, "URLs are not read; download it, and give its path");
        return NULL;
    }
    if (!is_folder && !read_head(path, head, error))
        return NULL;
    for (const gp_format *const *format = gp_formats; *format; format++)
        if ((*format)->probe && (*format)->probe(path, head))
            return *format;
    if (is_folder && gp_output_name_of(path).is_folder) {
        gp_fail(error, GP_FAILED,
                "this folder lacks the metadata of a store; copy it again, with its hidden files");
        return NULL;
    }
    if (is_folder && !read_head(path, head, error))
        return NULL;
    if (lies_in_a_store(path)) {
        gp_fail(error, GP_FAILED, "this file is part of a store; give the image's folder");
        return NULL;
    }
    refuse_file(head, error);
    return NULL;
}

bool gp_file_has_a_format(const char *path) {
    gp_error ignored;
    return recognise(path, &ignored);
}

/* One that is only named like a store is not passed over, but fails by name. */
gp_folder_role gp_folder_role_of(const char *path) {
    gp_folder_role role = GP_FOLDER_PLAIN;
    for (const gp_format *const *format = gp_formats; *format && !role; format++)
        role = (*format)->folder_role ? (*format)->folder_role(path) : GP_FOLDER_PLAIN;
    return role == GP_FOLDER_PLAIN && gp_output_name_of(path).is_folder ? GP_FOLDER_PART : role;
}

void gp_folder_warn_of_gaps(const char *folder, const gp_log *log) {
    for (const gp_format *const *format = gp_formats; log && *format; format++)
        if ((*format)->warn_of_gaps)
            (*format)->warn_of_gaps(folder, log);
}

const gp_format *gp_format_for_loading(const char *path, gp_error *error) {
    const gp_format *format = recognise(path, error);
    if (!format)
        gp_error_prefix(error, "%s: ", path);
    return format;
}

bool gp_paths_share_a_format(const char *const *paths, int path_count, gp_error *error) {
    const gp_format *first = NULL;
    for (int i = 0; path_count > 1 && i < path_count; i++) {
        const gp_format *format =
            gp_keep_going(error) ? gp_format_for_loading(paths[i], error) : NULL;
        if (!format)
            return false;
        if (first && format != first)
            return gp_fail(error, GP_FAILED,
                           "%s: it is %s, but %s is %s, and only files of one format are joined; "
                           "narrow the pattern in `path`, or leave some out with `exclude`",
                           paths[i], format->name, paths[0], first->name);
        first = format;
    }
    return true;
}
