/* TIFF files made byte by byte, and what the reader makes of them. */
#ifndef GP_TESTS_READ_FIXTURE_H
#define GP_TESTS_READ_FIXTURE_H

#include "engine/formats/format.h"
#include "tests/support/harness.h"

#include <tiff.h>

enum { PAGE_WIDTH = 4, PAGE_HEIGHT = 3, PAGE_BYTES = PAGE_WIDTH * PAGE_HEIGHT };

typedef struct {
    gp_text bytes;
    bool big_endian, bigtiff;
    size_t link;      /* where the next directory's offset goes */
    size_t directory; /* of the last page */
    struct tiff_entry {
        uint64_t count, value;
        uint16_t tag, type;
        int value_bytes; /* of `value`; 0 where it is an offset */
    } entries[24];
    int entry_count;
} tiff_file;

tiff_file tiff_begin(bool big_endian, bool bigtiff);

/* Each appends to the file, and returns where. */
size_t tiff_bytes(tiff_file *file, const void *data, size_t length);
size_t tiff_number(tiff_file *file, uint64_t value, int width);
size_t tiff_fill(tiff_file *file, int value, size_t length);
void tiff_patch(tiff_file *file, size_t at, uint64_t value, int width);

/* Tags of the next page, which replace the usual ones. */
void tiff_tag(tiff_file *file, int tag, uint32_t value);
void tiff_tag_at(tiff_file *file, int tag, int type, uint64_t count, size_t offset);
void tiff_text(tiff_file *file, int tag, const char *text);
void tiff_resolution(tiff_file *file, uint32_t across, uint32_t down, int unit);

/* A uint8 page of PAGE_WIDTH x PAGE_HEIGHT, unless its tags say otherwise. */
void tiff_directory(tiff_file *file, size_t pixels, size_t length);
/* `count` such pages, filled with `first`, `first` + 1 and so on. */
void tiff_pages(tiff_file *file, int first, int count);
void tiff_save(tiff_file *file, const char *path); /* and frees it */
void tiff_stack(const char *path, const char *description, int first, int count);

#define FIRST ((gp_read_options){.series = -1})
#define SERIES(n) ((gp_read_options){.series = (n)})
#define AXES(letters, t, z, c)                                                                     \
    ((gp_read_options){.series = -1, .axes = (letters), .sizes = {t, z, c}})

#define INCOMPLETE ((gp_read_options){.series = -1, .incomplete = true})

/* `paths` are separated by spaces. */
gp_file_source *read_open(const char *paths, gp_read_options options, gp_error *error);
bool read_planes(gp_file_source *reader, int threads, test_image *image, gp_error *error);
test_image read_image(const char *paths, gp_read_options options);

/* Asserts that random rectangles, with gaps between their rows, agree with whole planes. */
void assert_rectangles(const char *paths, gp_read_options options);
void assert_rectangles_of(gp_file_source *reader, const test_image *whole);

/* "T1 Z2 C2: 0 1 2 3", with the first sample of each plane, or "error 1: " and the message. */
const char *read_order(const char *paths, gp_read_options options);
/* "x y z frame" in micrometres and seconds, then each channel's name in brackets, and then
 * each one's colour as #rrggbb or -. */
const char *read_facts(const char *paths, gp_read_options options);

#define ASSERT_HAS(text, part)                                                                     \
    do {                                                                                           \
        const char *whole_ = (text);                                                               \
        ck_assert_msg(strstr(whole_, part), "'%s' lacks '%s'", whole_, part);                      \
    } while (0)

#define ASSERT_QUIET() ck_assert_str_eq(test_messages(), "")

#endif
