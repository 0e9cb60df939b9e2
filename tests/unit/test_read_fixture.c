#include "tests/unit/test_read_fixture.h"

#include <stdio.h>

size_t tiff_bytes(tiff_file *file, const void *data, size_t length) {
    size_t at = file->bytes.length;
    gp_text_add(&file->bytes, data, length);
    if (file->bytes.failed)
        ck_abort_msg("out of memory");
    return at;
}

size_t tiff_fill(tiff_file *file, int value, size_t length) {
    size_t at = file->bytes.length;
    for (size_t i = 0; i < length; i++)
        tiff_bytes(file, &(uint8_t){(uint8_t)value}, 1);
    return at;
}

void tiff_patch(tiff_file *file, size_t at, uint64_t value, int width) {
    for (int i = 0; i < width; i++)
        file->bytes.data[at + (size_t)(file->big_endian ? width - 1 - i : i)] =
            (char)(value >> 8 * i);
}

size_t tiff_number(tiff_file *file, uint64_t value, int width) {
    size_t at = tiff_fill(file, 0, (size_t)width);
    tiff_patch(file, at, value, width);
    return at;
}

tiff_file tiff_begin(bool big_endian, bool bigtiff) {
    tiff_file file = {.big_endian = big_endian, .bigtiff = bigtiff};
    tiff_bytes(&file, big_endian ? "MM" : "II", 2);
    tiff_number(&file, bigtiff ? TIFF_VERSION_BIG : TIFF_VERSION_CLASSIC, 2);
    if (bigtiff) {
        tiff_number(&file, 8, 2);
        tiff_number(&file, 0, 2);
    }
    file.link = tiff_number(&file, 0, bigtiff ? 8 : 4);
    return file;
}

void tiff_tag(tiff_file *file, int tag, uint32_t value) {
    file->entries[file->entry_count++] = (struct tiff_entry){1, value, tag, TIFF_LONG, 4};
}

void tiff_tag_at(tiff_file *file, int tag, int type, uint64_t count, size_t offset) {
    file->entries[file->entry_count++] = (struct tiff_entry){count, offset, tag, type, 0};
}

/* Padded, so that it never fits in its entry. */
void tiff_text(tiff_file *file, int tag, const char *text) {
    size_t at = tiff_bytes(file, text, strlen(text));
    tiff_fill(file, 0, 9);
    tiff_tag_at(file, tag, TIFF_ASCII, strlen(text) + 9, at);
}

void tiff_resolution(tiff_file *file, uint32_t across, uint32_t down, int unit) {
    for (int i = 0; i < 2; i++) {
        size_t at = tiff_number(file, 3 * (uint64_t)(i ? down : across), 4);
        tiff_number(file, 3, 4);
        tiff_tag_at(file, TIFFTAG_XRESOLUTION + i, TIFF_RATIONAL, 1, at);
    }
    tiff_tag(file, TIFFTAG_RESOLUTIONUNIT, (uint32_t)unit);
}

static void usual_tag(tiff_file *file, int tag, size_t value) {
    for (int i = 0; i < file->entry_count; i++)
        if (file->entries[i].tag == tag)
            return;
    tiff_tag(file, tag, (uint32_t)value);
}

void tiff_directory(tiff_file *file, size_t pixels, size_t length) {
    usual_tag(file, TIFFTAG_IMAGEWIDTH, PAGE_WIDTH);
    usual_tag(file, TIFFTAG_IMAGELENGTH, PAGE_HEIGHT);
    usual_tag(file, TIFFTAG_BITSPERSAMPLE, 8);
    if (length) {
        usual_tag(file, TIFFTAG_STRIPOFFSETS, pixels);
        usual_tag(file, TIFFTAG_STRIPBYTECOUNTS, length);
    }
    int word = file->bigtiff ? 8 : 4;
    file->directory = tiff_number(file, (uint64_t)file->entry_count, file->bigtiff ? 8 : 2);
    tiff_patch(file, file->link, file->directory, word);
    for (int i = 0; i < file->entry_count; i++) {
        const struct tiff_entry *entry = &file->entries[i];
        int width = entry->value_bytes ? entry->value_bytes : word;
        tiff_number(file, entry->tag, 2);
        tiff_number(file, entry->type, 2);
        tiff_number(file, entry->count, word);
        tiff_number(file, entry->value, width);
        tiff_fill(file, 0, (size_t)(word - width));
    }
    file->link = tiff_number(file, 0, word);
    file->entry_count = 0;
}

void tiff_pages(tiff_file *file, int first, int count) {
    for (int i = 0; i < count; i++)
        tiff_directory(file, tiff_fill(file, first + i, PAGE_BYTES), PAGE_BYTES);
}

void tiff_save(tiff_file *file, const char *path) {
    FILE *stream = fopen(path, "wb");
    ck_assert_ptr_nonnull(stream);
    size_t written = fwrite(file->bytes.data, 1, file->bytes.length, stream);
    ck_assert(fclose(stream) == 0 && written == file->bytes.length);
    gp_text_free(&file->bytes);
}

void tiff_stack(const char *path, const char *description, int first, int count) {
    tiff_file file = tiff_begin(false, false);
    if (description)
        tiff_text(&file, TIFFTAG_IMAGEDESCRIPTION, description);
    tiff_pages(&file, first, count);
    tiff_save(&file, path);
}

gp_file_source *read_open(const char *paths, gp_read_options options, gp_error *error) {
    const char **list = test_alloc(strlen(paths) * sizeof *list);
    int count = 0;
    for (const char *at = paths; *at; at += strspn(at, " ")) {
        int length = (int)strcspn(at, " ");
        list[count++] = test_printf("%.*s", length, at);
        at += length;
    }
    return gp_file_source_open(list, count, &options, test_log(), error);
}

bool read_planes(gp_file_source *reader, int threads, test_image *image, gp_error *error) {
    const gp_image *about = &reader->source.image;
    gp_shape shape = about->shape;
    *image = test_image_new(shape, about->dtype);
    image->image = *about;
    image->image.channel_names = NULL;
    image->image.channel_colors = NULL;
    gp_patch *planes = test_alloc((size_t)gp_shape_planes(shape) * sizeof *planes);
    int count = 0;
    for (int t = 0; t < shape.t; t++)
        for (int c = 0; c < shape.c; c++)
            for (int z = 0; z < shape.z; z++)
                planes[count++] =
                    gp_patch_of_plane(about, t, z, c,
                                      (char *)image->data + test_index(image, t, z, c, 0, 0) *
                                                                gp_dtype_bytes(about->dtype));
    memset(image->data, 0xA5, (size_t)count * gp_image_plane_bytes(about));
    gp_pool *pool = threads > 1 ? gp_pool_create(threads, error) : NULL;
    bool ok = reader->source.read(&reader->source, planes, count, pool, error);
    gp_pool_destroy(pool);
    return ok;
}

/* A random rectangle, in a buffer with spare bytes after each row. */
static gp_patch random_patch(const gp_image *image) {
    int32_t at[GP_AXES];
    for (int axis = 0; axis < GP_AXES; axis++)
        at[axis] = (int32_t)(test_random() % (uint32_t)image->shape.size[axis]);
    bool full_width = test_random() % 4 == 0, one_column = test_random() % 8 == 0;
    gp_patch patch = {at[GP_T], at[GP_Z], at[GP_C], at[GP_Y], full_width ? 0 : at[GP_X]};
    int32_t room = image->shape.x - patch.x;
    patch.height = 1 + (int32_t)(test_random() % (uint32_t)(image->shape.y - patch.y));
    patch.width = one_column   ? 1
                  : full_width ? room
                               : 1 + (int32_t)(test_random() % (uint32_t)room);
    patch.pitch_bytes = (patch.width + test_random() % 3) * gp_dtype_bytes(image->dtype);
    return patch;
}

void assert_rectangles_of(gp_file_source *reader, const test_image *whole) {
    enum { PATCHES = 24, SPARE = 0xA5 };
    gp_error error;
    const gp_image *image = &reader->source.image;
    gp_patch got[PATCHES], want[PATCHES];
    for (int i = 0; i < PATCHES; i++) {
        got[i] = random_patch(image);
        if (i % 3) { /* beside the one before, so that they may share a decoding */
            got[i] =
                (gp_patch){got[i - 1].t,      got[i - 1].z, got[i].c, got[i - 1].y,      got[i].x,
                           got[i - 1].height, got[i].width, NULL,     got[i].pitch_bytes};
        }
        size_t bytes = got[i].height * got[i].pitch_bytes;
        want[i] = got[i];
        got[i].data = memset(test_alloc(bytes), SPARE, bytes);
        want[i].data = memset(test_alloc(bytes), SPARE, bytes);
        int64_t first = test_index(whole, got[i].t, got[i].z, got[i].c, 0, 0);
        gp_patch plane =
            gp_patch_of_plane(image, got[i].t, got[i].z, got[i].c,
                              (char *)whole->data + first * gp_dtype_bytes(image->dtype));
        gp_patch_copy(&want[i], &plane, image->dtype);
    }
    ck_assert_msg(reader->source.read(&reader->source, got, PATCHES, NULL, &error), "%s",
                  error.text);
    for (int i = 0; i < PATCHES; i++)
        ck_assert_msg(memcmp(got[i].data, want[i].data, got[i].height * got[i].pitch_bytes) == 0,
                      "%d x %d at y %d, x %d", got[i].width, got[i].height, got[i].y, got[i].x);
}

void assert_rectangles(const char *paths, gp_read_options options) {
    test_image whole = read_image(paths, options);
    gp_error error;
    gp_file_source *reader = read_open(paths, options, &error);
    assert_rectangles_of(reader, &whole);
    gp_file_source_close(reader);
}

static bool read_all(const char *paths, gp_read_options options, test_image *image,
                     gp_error *error) {
    gp_file_source *reader = read_open(paths, options, error);
    bool ok = reader && read_planes(reader, 3, image, error);
    gp_file_source_close(reader);
    return ok;
}

test_image read_image(const char *paths, gp_read_options options) {
    test_image image = {0};
    gp_error error;
    ck_assert_msg(read_all(paths, options, &image, &error), "%s", error.text);
    return image;
}

const char *read_order(const char *paths, gp_read_options options) {
    test_image image;
    gp_error error;
    if (!read_all(paths, options, &image, &error))
        return test_printf("error %d: %s", error.status, error.text);
    gp_shape shape = image.image.shape;
    const char *text =
        test_printf("T%d Z%d C%d%s:", shape.t, shape.z, shape.c, image.image.rgb ? " RGB" : "");
    for (int64_t plane = 0; plane < gp_shape_planes(shape); plane++)
        text = test_printf("%s %.10g", text, test_get(&image, plane * shape.y * shape.x));
    return text;
}

const char *read_facts(const char *paths, gp_read_options options) {
    gp_error error;
    gp_file_source *reader = read_open(paths, options, &error);
    ck_assert_msg(reader, "%s", error.text);
    const gp_image *image = &reader->source.image;
    gp_calibration steps = image->calibration;
    const char *text =
        test_printf("%g %g %g %g", steps.x_um, steps.y_um, steps.z_um, steps.frame_s);
    for (int c = 0; image->channel_names && c < image->shape.c; c++)
        text = test_printf("%s [%s]", text, image->channel_names[c]);
    for (int c = 0; image->channel_colors && c < image->shape.c; c++)
        text = image->channel_colors[c] == GP_NO_COLOR
                   ? test_printf("%s -", text)
                   : test_printf("%s #%06x", text, (unsigned)image->channel_colors[c]);
    gp_file_source_close(reader);
    return text;
}
