/* Masks that are hard to segment, and plain definitions to judge the results by. */
#ifndef GP_TESTS_MASKS_H
#define GP_TESTS_MASKS_H

#include "tests/support/harness.h"

typedef enum {
    MASK_EMPTY,
    MASK_FULL,
    MASK_CHECKERBOARD,
    MASK_SPIRAL,
    MASK_MAZE, /* one pixel wide; it winds through Z too */
    MASK_DUST,
    MASK_NOISE,
    MASK_SPONGE,
    MASK_BLOBS,
    MASK_PATTERNS
} mask_pattern;

/* The set pixels hold assorted values of the type, and for float32 the clear ones include -0. */
test_image mask_make(gp_shape shape, gp_dtype dtype, mask_pattern pattern);

/* `count`, or at most `brief` if GPIPE_BRIEF asks for a run that a race checker can finish. */
int mask_cases(int count, int brief);

/* Sizes on both sides of the kernels' words and tiles. */
enum { MASK_SHAPES = 8 };
gp_shape mask_shape(int which);

typedef struct {
    int t, z, c, y, x;
} mask_place;

mask_place mask_place_of(const test_image *image, int64_t index);

/* Lists a sample's neighbours in raster order and returns their count, which is at most 26. */
int mask_neighbours(const test_image *image, int64_t index, bool volume, bool diagonal,
                    int64_t *found);

/* Which plane or volume a sample lies in: a number under the count of planes. */
int mask_item_of(const test_image *image, int64_t index, bool volume);

/* The components of what is not zero, by flood fill. */
test_image mask_components(const test_image *mask, bool volume, bool diagonal);

const char *mask_per_name(bool volume);

/* Every pattern in one image: each has its own stretch of T. */
test_image mask_make_all(gp_shape shape, gp_dtype dtype);

/* Asserts that `node`, reading a, b ..., gives `want` on one thread and on several, which cut a
 * large plane or volume into parts. */
void mask_assert_divisible(const char *node, const test_image *inputs, int input_count,
                           const test_image *want);

#endif
