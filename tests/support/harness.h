/* What the Check suites share. Each test runs in a fresh, empty working directory. Images, and the
 * strings returned here, are freed when the test ends.
 *
 *     tests/suites [--backend cpu|cuda] [SUITE...]
 *
 * GPIPE_SEED changes the random inputs; the seed in use is printed. */
#ifndef GP_TESTS_HARNESS_H
#define GP_TESTS_HARNESS_H

#include "engine/base/image.h"
#include "engine/base/log.h"

#include <check.h>

/* Registers a file's tests:  TEST_SUITE(blur, TEST_KERNELS) { tcase_add_test(tests, ...); }
 * Under `--backend cuda` only the TEST_KERNELS suites run. */
typedef enum { TEST_HOST, TEST_KERNELS } test_scope;
void test_register(const char *name, test_scope scope, void (*add)(TCase *tests));

#define TEST_SUITE(name, scope)                                                                    \
    static void add_##name(TCase *tests);                                                          \
    __attribute__((constructor)) static void register_##name(void) {                               \
        test_register(#name, scope, add_##name);                                                   \
    }                                                                                              \
    static void add_##name(TCase *tests)

#define TEST_SHAPE(t, z, c, y, x) ((gp_shape){.size = {t, z, c, y, x}})
#define TEST_COUNT(array) ((int)(sizeof(array) / sizeof *(array)))

typedef struct {
    gp_image image;
    void *data; /* TZCYX, with no gaps */
} test_image;

void *test_alloc(size_t bytes); /* zeroed */
const char *test_printf(const char *format, ...) GP_PRINTF(1, 2);
uint32_t test_random(void); /* the same sequence in every test, for one seed */

test_image test_image_new(gp_shape shape, gp_dtype dtype); /* zeros */
/* Noise over the type's whole range; from -100 to 900 for float32. */
test_image test_image_noise(gp_shape shape, gp_dtype dtype);
/* Bright blobs with noise on a dark ground, over the same range. */
test_image test_image_cells(gp_shape shape, gp_dtype dtype);

int64_t test_image_samples(const test_image *image);
int64_t test_index(const test_image *image, int t, int z, int c, int y, int x);
double test_get(const test_image *image, int64_t index);
void test_set(test_image *image, int64_t index, double value);

/* Through gpipe's own writer and reader. A uint32 file is read as such. */
void test_write(const char *path, const test_image *image);
test_image test_read(const char *path);
void test_write_text(const char *path, const char *text);
const char *test_read_text(const char *path);

/* Same shape and type, and samples within `tolerance`; NaN equals NaN. `what` names the case. */
void test_assert_close(const test_image *got, const test_image *want, double tolerance,
                       const char *what);

/* A log that keeps its lines, and what it has gathered since the last call. */
const gp_log *test_log(void);
const char *test_messages(void);

/* `gpipe run` in this process, on the back end under test, with the text of a graph file and
 * options such as "--batch 2 --no-reuse". Returns the exit status; see test_messages(). */
int test_run(const char *graph, const char *options);

/* Runs `nodes`, lines such as "out: {op: blur, in: a, sigma: 2}", on inputs named a, b, c ... in
 * memory (see evaluate.h), and returns the node `out`. It runs with
 * guard bytes around every buffer, and asserts the same bits from every instruction set and
 * other slabs or, under `--backend cuda`, from the GPU and the CPU. */
test_image test_eval(const char *nodes, const test_image *inputs, int input_count);

/* The same where `out` is a table. */
typedef struct {
    const char **columns;
    int column_count, row_count;
    double *cells; /* row by row */
} test_table;

test_table test_eval_table(const char *nodes, const test_image *inputs, int input_count);
double test_cell(const test_table *table, int row, const char *column);

/* Asserts that such a graph ends with `status` and a message that contains `words`. */
void test_assert_refused(const char *nodes, const test_image *inputs, int input_count, int status,
                         const char *words);

#endif
