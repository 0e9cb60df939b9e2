/* The layer that containers share, under a made-up format whose layout each test chooses. */
#include "engine/formats/container/container.h"
#include "engine/formats/shuffle.h"
#include "tests/unit/test_read_fixture.h"

#include <dirent.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

/* A file is this header, then its pixels with their channels interleaved. */
typedef struct {
    char signature[8]; /* that of a format that is read, since joined files must have one */
    gp_shape shape, piece;
    gp_sample_type type;
    int series_count, level_count;
    size_t lead_bytes, row_gap_bytes; /* before all pixels, and after each row */
    bool from_memory, doubtful;
} layout;

static int indexings;
static _Atomic int fetches;

static size_t row_step(const layout *file) {
    return (size_t)file->shape.x * file->shape.c * file->type.bytes + file->row_gap_bytes;
}

static size_t offset_of(const layout *file, int t, int z, int c, int y, int x) {
    gp_shape shape = file->shape;
    return sizeof *file + file->lead_bytes +
           (((size_t)t * shape.z + z) * shape.y + y) * row_step(file) +
           ((size_t)x * shape.c + c) * file->type.bytes;
}

static bool index_file(gp_container *container, const gp_read_options *options, gp_error *error) {
    (void)options;
    indexings++;
    layout *file = container->index =
        gp_infile_bytes(container->file, 0, sizeof *file, "its header", container->region, error);
    container->series_count = file ? file->series_count : 0;
    return file != NULL;
}

static bool describe(gp_stored_image *stored, const gp_read_options *options, const gp_log *log,
                     gp_error *error) {
    (void)options, (void)error;
    const layout *file = stored->container->index;
    stored->image.shape = file->shape;
    stored->type = file->type;
    stored->piece = file->piece;
    stored->level_count = file->level_count;
    if (file->doubtful)
        gp_log_say(log, GP_LOG_WARNING, "a doubt");
    return true;
}

static bool fetch_part(const layout *file, const gp_patch *part, gp_delivery *to, gp_error *error) {
    size_t first = offset_of(file, part->t, part->z, part->c, part->y, part->x);
    size_t last = offset_of(file, part->t, part->z, part->c, part->y + part->height - 1,
                            part->x + part->width - 1);
    size_t step = (size_t)file->shape.c * file->type.bytes, bytes = last - first + file->type.bytes;
    if (!file->from_memory)
        return gp_deliver_from_file(to, part, first, row_step(file), step, error);
    uint8_t *held = gp_delivery_buffer(to, 0, file->lead_bytes + bytes, error);
    return held && gp_delivery_read(to, first, held + file->lead_bytes, bytes, error) &&
           gp_deliver(to, part, held + file->lead_bytes, row_step(file), step, error);
}

static uint64_t cell_of(const gp_stored_image *stored, const int32_t *at) {
    uint64_t cell = 0;
    for (int axis = 0; axis < GP_AXES; axis++)
        cell = cell * GP_CEIL_DIV(stored->image.shape.size[axis], stored->piece.size[axis]) +
               at[axis] / stored->piece.size[axis];
    return cell;
}

static bool fetch(const gp_stored_image *stored, uint64_t piece, const gp_patch *parts, int count,
                  gp_delivery *to, gp_error *error) {
    fetches++;
    for (const gp_patch *p = parts; p < parts + count; p++) {
        const int32_t first[] = {p->t, p->z, p->c, p->y, p->x};
        const int32_t last[] = {p->t, p->z, p->c, p->y + p->height - 1, p->x + p->width - 1};
        if (cell_of(stored, first) != piece || cell_of(stored, last) != piece)
            return gp_fail(error, GP_FAILED, "a part lies outside its piece");
        if (!fetch_part(stored->container->index, p, to, error))
            return false;
    }
    return true;
}

static const gp_container_format made_up = {"made up", index_file, describe, NULL, fetch};

static const gp_sample_type bytes = {GP_SAMPLES_UNSIGNED, 1};

static layout layout_of(gp_shape shape, gp_sample_type type) {
    return (layout){"\x89PNG\r\n\x1A\n", shape, shape, type, .series_count = 1};
}

static void store(uint8_t *at, gp_sample_type type, double value) {
    uint64_t word = (uint64_t)(int64_t)value;
    if (type.number == GP_SAMPLES_FLOAT && type.bytes == 8)
        memcpy(&word, &value, sizeof word);
    if (type.number == GP_SAMPLES_FLOAT && type.bytes == 4) {
        uint32_t low;
        memcpy(&low, &(float){(float)value}, sizeof low);
        word = low;
    }
    for (int i = 0; i < type.bytes; i++)
        at[type.big_endian ? type.bytes - 1 - i : i] = (uint8_t)(word >> 8 * i);
}

/* The values are in the order TZCYX. Without them, the file is only a header. */
static void save(const char *path, const layout *file, const double *values) {
    gp_shape shape = file->shape;
    size_t size =
        values ? offset_of(file, shape.t, 0, 0, 0, 0) - file->row_gap_bytes : sizeof *file;
    uint8_t *data = memcpy(test_alloc(size), file, sizeof *file);
    for (int plane = 0; values && plane < gp_shape_planes(shape); plane++)
        for (int i = 0; i < shape.y * shape.x; i++)
            store(data + offset_of(file, 0, plane / shape.c, plane % shape.c, i / shape.x,
                                   i % shape.x),
                  file->type, *values++);
    FILE *out = fopen(path, "wb");
    ck_assert(out && fwrite(data, 1, size, out) == size && fclose(out) == 0);
}

/* Planes of one sample each, which count from `first`. */
static void save_counted(const char *path, int t, int z, int c, int first) {
    double *values = test_alloc((size_t)t * z * c * sizeof *values);
    for (int i = 0; i < t * z * c; i++)
        values[i] = first + i;
    layout file = layout_of(TEST_SHAPE(t, z, c, 1, 1), bytes);
    save(path, &file, values);
}

/* Opens "0", "1" and so on. */
static gp_file_source *open_files(int count, gp_read_options options, gp_error *error) {
    const char **paths = test_alloc((size_t)count * sizeof *paths);
    for (int i = 0; i < count; i++)
        paths[i] = test_printf("%d", i);
    options.joined = count > 1;
    return gp_container_open(&made_up, paths, count, &options, test_log(), error);
}

/* "T1 Z2 C1 Y1 X1: 0 1", or "error 1: " and the message. */
static const char *read_values(int count, gp_read_options options) {
    gp_error error;
    test_image image;
    gp_file_source *reader = open_files(count, options, &error);
    bool ok = reader && read_planes(reader, 1, &image, &error);
    gp_file_source_close(reader);
    if (!ok)
        return test_printf("error %d: %s", error.status, error.text);
    const char *text = test_printf("%s:", gp_shape_phrase(image.image.shape).text);
    for (int64_t i = 0; i < test_image_samples(&image); i++)
        text = test_printf("%s %.10g", text, test_get(&image, i));
    return text;
}

static const struct {
    gp_sample_type type;
    gp_dtype delivered;
    double least, most;
} types[] = {{{GP_SAMPLES_UNSIGNED, 1}, GP_U8, 0, 255},
             {{GP_SAMPLES_UNSIGNED, 2}, GP_U16, 0, 65535},
             {{GP_SAMPLES_UNSIGNED, 4}, GP_F32, 0, 1 << 24},
             {{GP_SAMPLES_UNSIGNED, 8}, GP_F32, 0, 1 << 24},
             {{GP_SAMPLES_SIGNED, 1}, GP_F32, -128, 127},
             {{GP_SAMPLES_SIGNED, 2}, GP_F32, -32768, 32767},
             {{GP_SAMPLES_SIGNED, 4}, GP_F32, -(1 << 24), 1 << 24},
             {{GP_SAMPLES_SIGNED, 8}, GP_F32, -(1 << 24), 1 << 24},
             {{GP_SAMPLES_FLOAT, 4}, GP_F32, -(1 << 24), 1 << 24},
             {{GP_SAMPLES_FLOAT, 8}, GP_F32, -(1 << 24), 1 << 24}};

static int pick(int choices) {
    return (int)(test_random() % (uint32_t)choices);
}

static layout random_layout(gp_sample_type type) {
    static const int sizes[][2] = {{1, 1}, {7, 70}, {3, 1301}, {530, 5}, {520, 67}};
    static const int channels[] = {1, 1, 1, 2, 3, 4, 9};
    static const size_t gaps[] = {0, 0, 3, 5000};
    int size = pick(TEST_COUNT(sizes)), c = size == 4 ? 1 : channels[pick(TEST_COUNT(channels))];
    layout file =
        layout_of(TEST_SHAPE(1 + pick(2), 1 + pick(2), c, sizes[size][0], sizes[size][1]), type);
    for (int axis = 0; axis < GP_AXES; axis++)
        if (pick(3) == 0)
            file.piece.size[axis] = 1 + pick(file.shape.size[axis]);
    file.type.big_endian = pick(2);
    file.lead_bytes = (size_t)pick(2);
    file.row_gap_bytes = gaps[pick(TEST_COUNT(gaps) - (file.shape.y > 100))];
    file.from_memory = pick(3) == 0;
    return file;
}

START_TEST(every_type_is_delivered_from_any_layout) {
    for (int round = 0; round < 24; round++) {
        bool labels = round % 3 == 2;
        layout file = random_layout(types[_i].type);
        test_image want = test_image_new(file.shape, labels ? GP_U32 : types[_i].delivered), got;
        double *values = test_alloc((size_t)test_image_samples(&want) * sizeof *values);
        double least = labels ? 0 : types[_i].least;
        for (int64_t i = 0; i < test_image_samples(&want); i++)
            test_set(&want, i, values[i] = least + pick((int)(types[_i].most - least) + 1));
        save("0", &file, values);
        gp_error error;
        gp_file_source *reader = open_files(1, (gp_read_options){.labels = labels}, &error);
        ck_assert_msg(reader && read_planes(reader, 1 + round % 2, &got, &error), "%s", error.text);
        test_assert_close(&got, &want, 0, test_printf("round %d", round));
        assert_rectangles_of(reader, &want);
        gp_file_source_close(reader);
    }
    ASSERT_QUIET();
}

START_TEST(each_piece_that_is_needed_is_fetched_once) {
    layout file = layout_of(TEST_SHAPE(1, 2, 3, 30, 40), bytes);
    file.piece = TEST_SHAPE(1, 1, 3, 16, 16);
    save("0", &file, test_alloc(sizeof(double[2][3][30][40])));
    gp_error error;
    test_image image;
    gp_file_source *reader = open_files(1, FIRST, &error);
    fetches = 0;
    ck_assert(read_planes(reader, 3, &image, &error));
    ck_assert_int_eq(fetches, 12);
    gp_patch small = {.y = 15, .x = 16, .height = 2, .width = 16, test_alloc(32), 16};
    ck_assert(reader->source.read(&reader->source, &small, 1, NULL, &error));
    ck_assert_int_eq(fetches, 14);
    small.x = 25;
    ck_assert(!reader->source.read(&reader->source, &small, 1, NULL, &error));
    gp_file_source_close(reader);
}

START_TEST(values_that_change_are_told_once_and_are_no_labels) {
    layout file = layout_of(TEST_SHAPE(1, 2, 1, 1, 1), (gp_sample_type){GP_SAMPLES_SIGNED, 4});
    file.piece.z = 1;
    save("0", &file, (double[]){16777217, -16777217});
    save("1", &file, (double[]){16777217, 5});
    ASSERT_HAS(read_values(2, FIRST), ": 16777216 -16777216 16777216 5");
    const char *said = test_messages();
    ASSERT_HAS(said, "0: some int32 values change on their way to float32");
    ck_assert(!strstr(said, "1: some"));
    ASSERT_HAS(read_values(1, (gp_read_options){.labels = true}),
               "error 2: 0: the value -16777217 is no label");
}

START_TEST(series_and_levels_are_chosen_from_one_index) {
    layout file = layout_of(TEST_SHAPE(1, 1, 1, 1, 1), bytes);
    file.series_count = 50;
    file.level_count = 3;
    save("0", &file, (double[]){7});
    gp_read_options options = {.series = -1, .cache = gp_read_cache_create()};
    indexings = 0;
    ASSERT_HAS(read_values(1, options), ": 7");
    ASSERT_HAS(test_messages(), "0: the file holds 50 series; reading series 0");
    for (options.series = 0; options.series < 50; options.series++)
        ASSERT_HAS(read_values(1, options), ": 7");
    ASSERT_HAS(read_values(1, options), "error 2: 0: there is no series 50: the file holds 50");
    options.series = 0;
    options.level = 3;
    ASSERT_HAS(read_values(1, options),
               "error 2: 0: there is no level 3: the image has levels 0 to 2");
    ck_assert_int_eq(indexings, 1);
    ASSERT_QUIET();
    gp_read_cache_destroy(options.cache);
}

START_TEST(files_join_and_take_new_axes) {
    save_counted("0", 1, 2, 2, 0);
    save_counted("1", 1, 2, 2, 4);
    ck_assert_str_eq(read_values(2, FIRST), "T1 Z4 C2 Y1 X1: 0 1 2 3 4 5 6 7");
    ck_assert_str_eq(read_values(2, AXES("t", 0, 0, 0)), "T2 Z2 C2 Y1 X1: 0 1 2 3 4 5 6 7");
    ck_assert_str_eq(read_values(2, AXES("c", 0, 0, 0)), "T1 Z2 C4 Y1 X1: 0 1 4 5 2 3 6 7");
    ck_assert_str_eq(read_values(2, AXES("ct", 0, 0, 2)), "T4 Z1 C2 Y1 X1: 0 4 1 5 2 6 3 7");
    ASSERT_QUIET();
    ck_assert_str_eq(read_values(1, AXES("t", 0, 0, 0)), "T4 Z1 C1 Y1 X1: 0 1 2 3");
    ASSERT_HAS(test_messages(), "0: its metadata has 2 channels");
    gp_read_options thirds = AXES("tc", 0, 0, 3);
    ASSERT_HAS(read_values(2, thirds), "error 2: 0 and the files joined to it: there are 8 pages");
    thirds.incomplete = true;
    ck_assert_str_eq(read_values(2, thirds), "T2 Z1 C3 Y1 X1: 0 1 2 3 4 5");
    save_counted("2", 1, 1, 2, 8);
    ck_assert_str_eq(read_values(3, FIRST), "T1 Z5 C2 Y1 X1: 0 1 2 3 4 5 6 7 8 9");
    ASSERT_HAS(read_values(3, AXES("t", 0, 0, 0)), "error 1: 2: it is T1 Z1 C2 Y1 X1, but 0 is");
    layout wider =
        layout_of(TEST_SHAPE(1, 2, 2, 1, 1), (gp_sample_type){GP_SAMPLES_UNSIGNED, 2, 8});
    save("2", &wider, (double[4]){0});
    ASSERT_HAS(read_values(3, FIRST), "error 1: 2: its pages are");
}

static int count_descriptors(void) {
    int count = 0;
    DIR *folder = opendir("/proc/self/fd");
    ck_assert(folder);
    while (readdir(folder))
        count++;
    closedir(folder);
    return count;
}

START_TEST(many_files_take_few_descriptors_and_few_warnings) {
    enum { FILES = 200 };
    layout file = layout_of(TEST_SHAPE(1, 1, 1, 1, 1), bytes);
    file.doubtful = true;
    for (int i = 0; i < FILES; i++)
        save(test_printf("%d", i), &file, (double[]){i});
    int before = count_descriptors();
    gp_error error;
    test_image image;
    gp_file_source *reader = open_files(FILES, FIRST, &error);
    ck_assert(reader && read_planes(reader, 3, &image, &error));
    for (int i = 0; i < FILES; i++)
        ck_assert_double_eq(test_get(&image, i), i);
    ck_assert_int_le(count_descriptors(), before + 4);
    ck_assert_int_eq(reader->file_count, FILES);
    gp_file_source_close(reader);
    ck_assert_int_eq(count_descriptors(), before);
    const char *said = test_messages();
    ASSERT_HAS(said, "4: a doubt");
    ASSERT_HAS(said, "0: 195 more warnings");
}

START_TEST(a_file_that_changes_or_ends_early_is_an_error) {
    for (int i = 0; i < 6; i++)
        save_counted(test_printf("%d", i), 1, 2, 1, 0);
    gp_error error;
    test_image image;
    gp_file_source *reader = open_files(6, FIRST, &error);
    save_counted("other", 1, 2, 1, 9);
    ck_assert(rename("other", "5") == 0 && !read_planes(reader, 1, &image, &error));
    ASSERT_HAS(error.text, "5: the file was replaced");
    save_counted("1", 1, 3, 1, 0);
    ck_assert(!read_planes(reader, 1, &image, &error));
    ASSERT_HAS(error.text, "1: the file changed");
    gp_file_source_close(reader);
    ck_assert(truncate("0", sizeof(layout) + 1) == 0);
    ASSERT_HAS(read_values(1, FIRST), "before the end of its pixels");
}

START_TEST(absurd_sizes_are_refused) {
    const gp_shape shapes[] = {TEST_SHAPE(1, 1, 1, 1, (1 << 24) + 1),
                               TEST_SHAPE(4097, 4096, 1, 1, 1),
                               TEST_SHAPE(INT32_MAX, INT32_MAX, INT32_MAX, 1, 1),
                               TEST_SHAPE(1, 1024, 1, 1 << 24, 1 << 24), TEST_SHAPE(1, 0, 1, 1, 1)};
    for (int i = 0; i < TEST_COUNT(shapes); i++) {
        layout file = layout_of(shapes[i], bytes);
        save("0", &file, NULL);
        ASSERT_HAS(read_values(1, FIRST), shapes[i].z ? "beyond the limits" : "is empty");
    }
}

/* Lengths around those at which whole vectors are taken. */
START_TEST(samples_are_gathered_and_interleaved) {
    size_t width = (size_t)1 << _i;
    uint8_t in[3 * 100 * 8 * 4], out[sizeof in];
    for (size_t i = 0; i < sizeof in; i++)
        in[i] = (uint8_t)test_random();
    for (size_t count = 1; count <= 100; count++) {
        size_t step = (size_t)pick(11 * (int)width);
        bool swap = count % 2, same = true;
        memset(out, 0xA5, sizeof out);
        gp_pack_samples(out, in + 1, count, width, step, swap);
        for (size_t i = 0; i < count * width; i++)
            same &= out[i] == in[1 + i / width * step + (swap ? width - 1 - i % width : i % width)];
        ck_assert_msg(same && out[count * width] == 0xA5, "%zu samples, %zu apart", count, step);
        if (width > 2)
            continue;
        const uint8_t *rows[] = {in + 1, in + 300, in + 700};
        gp_interleave3(out, rows, count, width);
        for (size_t i = 0; i < 3 * count * width; i++)
            same &= out[i] == rows[i / width % 3][i / width / 3 * width + i % width];
        ck_assert_msg(same && out[3 * count * width] == 0xA5, "%zu pixels", count);
    }
}

START_TEST(pictures_serve_rectangles) {
    const char *path = _i % 2 ? "a.jpg" : "a.png";
    test_image picture = test_image_cells(TEST_SHAPE(1, 1, _i < 2 ? 1 : 3, 45, 150), GP_U8);
    picture.image.rgb = picture.image.shape.c == 3;
    test_write(path, &picture);
    assert_rectangles(path, FIRST);
}

TEST_SUITE(container, TEST_HOST) {
    tcase_add_loop_test(tests, every_type_is_delivered_from_any_layout, 0, TEST_COUNT(types));
    tcase_add_test(tests, each_piece_that_is_needed_is_fetched_once);
    tcase_add_test(tests, values_that_change_are_told_once_and_are_no_labels);
    tcase_add_test(tests, series_and_levels_are_chosen_from_one_index);
    tcase_add_test(tests, files_join_and_take_new_axes);
    tcase_add_test(tests, many_files_take_few_descriptors_and_few_warnings);
    tcase_add_test(tests, a_file_that_changes_or_ends_early_is_an_error);
    tcase_add_test(tests, absurd_sizes_are_refused);
    tcase_add_loop_test(tests, samples_are_gathered_and_interleaved, 0, 4);
    tcase_add_loop_test(tests, pictures_serve_rectangles, 0, 4);
}
