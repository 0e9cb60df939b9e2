#include "tests/support/evaluate.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Frames of one row, parted by spaces, with a digit for each label and a dot for the background. */
static test_image drawn(const char *text, double factor) {
    int width = (int)strcspn(text, " "), frames = (int)(strlen(text) + 1) / (width + 1);
    test_image image = test_image_new(TEST_SHAPE(frames, 1, 1, 1, width), GP_U32);
    image.image.kind = GP_KIND_LABELS;
    for (int i = 0; i < frames * width; i++) {
        char mark = text[i + i / width];
        test_set(&image, i, mark == '.' ? 0 : (mark - '0') * factor);
    }
    return image;
}

static const struct {
    const char *params, *frames, *want;
} stories[] = {
    {"min_iou: 0.3", "2222222222 .......888", "1111111111 .......111"},
    {"min_iou: 0.31", "2222222222 .......888", "1111111111 .......222"},
    {"min_iou: 0", "44.. ..44 .44.", "11.. ..22 .22."},
    {"gap: 0", "666666 888333", "111111 222111"},
    {"gap: 0", "888333 555555", "222111 111111"},
    {"distance: 3", "...7... 8.....2", "...1... 2.....1"},
    {"distance: 2.99", "...7... 8.....2", "...1... 3.....2"},
    {"distance: 5", "11.1..... .....11.1", "11.1..... .....11.1"}, /* centroids in thirds */
    {"distance: 1e300", "1.2.3...... ........321", "1.2.3...... ........321"},
    {"distance: 0, gap: 1", "5 . 5 . . 5", "1 . 1 . . 2"},
    {"distance: 4", ".. ..", ".. .."},
};

START_TEST(limits_are_inclusive_and_ties_go_to_the_lower) {
    test_image in = drawn(stories[_i].frames, 500000001), want = drawn(stories[_i].want, 1);
    test_image got =
        test_eval(test_printf("out: {op: track, in: a, %s}", stories[_i].params), &in, 1);
    test_assert_close(&got, &want, 0, stories[_i].frames);
}
END_TEST

/* --- The rule, with a list of all pairs. */

enum { LABELS = 40, FRAMES = 8, MOST_TRACKS = LABELS * FRAMES, DEPTH = 3, SIDE = 24 };

typedef struct {
    double area, sums[3];
    int t;
} blob;

typedef struct {
    double cost; /* under 0 for an overlap */
    int track, label;
} offer;

typedef struct {
    double min_iou, distance;
    int gap;
    gp_per per;
} rule;

static int by_cost(const void *left, const void *right) {
    const offer *a = left, *b = right;
    if (a->cost != b->cost)
        return a->cost < b->cost ? -1 : 1;
    return a->track != b->track ? a->track - b->track : a->label - b->label;
}

static double cost_of(const rule *r, const blob *track, const blob *object, double shared) {
    double iou = shared / (track->area + object->area - shared), square = 0;
    if (shared && iou >= r->min_iou)
        return -iou;
    for (int axis = 0; axis < 3; axis++) {
        double apart = track->sums[axis] / track->area - object->sums[axis] / object->area;
        square += apart * apart * (axis == 0 ? 4 : 1);
    }
    double distance = rint(sqrt(square) * 1e9) / 1e9;
    return distance <= r->distance && object->t - track->t - 1 <= r->gap ? distance : NAN;
}

static int64_t index_in(const test_image *image, int t, int z, int c, int i) {
    return test_index(image, t, z + i / (SIDE * SIDE), c, i / SIDE % SIDE, i % SIDE);
}

static void follow(const test_image *in, const rule *r, int z, int c, test_image *out) {
    blob *tracks = test_alloc((MOST_TRACKS + 1) * sizeof *tracks);
    offer *offers = test_alloc((size_t)MOST_TRACKS * LABELS * sizeof *offers);
    int track_count = 0, samples = SIDE * SIDE * (r->per == GP_PER_VOLUME ? DEPTH : 1);
    for (int t = 0; t < FRAMES; t++) {
        blob objects[LABELS] = {0};
        int(*shared)[LABELS] = test_alloc((MOST_TRACKS + 1) * sizeof *shared);
        for (int i = 0; i < samples; i++) {
            int label = (int)test_get(in, index_in(in, t, z, c, i));
            int place[] = {i / (SIDE * SIDE), i / SIDE % SIDE, i % SIDE};
            objects[label].area++;
            objects[label].t = t;
            for (int axis = 0; axis < 3; axis++)
                objects[label].sums[axis] += place[axis];
            shared[t ? (int)test_get(out, index_in(in, t - 1, z, c, i)) : 0][label]++;
        }
        int count = 0, number[LABELS] = {0};
        for (int k = 1; k <= track_count; k++)
            for (int label = 1; label < LABELS; label++) {
                offers[count] =
                    (offer){cost_of(r, &tracks[k], &objects[label], shared[k][label]), k, label};
                count += objects[label].area && !isnan(offers[count].cost);
            }
        qsort(offers, (size_t)count, sizeof *offers, by_cost);
        for (const offer *o = offers; o < offers + count; o++)
            if (!number[o->label] && tracks[o->track].t != t)
                tracks[number[o->label] = o->track] = objects[o->label];
        for (int label = 1; label < LABELS; label++)
            if (objects[label].area && !number[label])
                tracks[number[label] = ++track_count] = objects[label];
        for (int i = 0; i < samples; i++)
            test_set(out, index_in(in, t, z, c, i),
                     number[(int)test_get(in, index_in(in, t, z, c, i))]);
    }
}

/* Small boxes at random, so that equal overlaps and equal distances are common. */
static test_image crowd(gp_per per) {
    test_image in = test_image_new(TEST_SHAPE(FRAMES, DEPTH, 2, SIDE, SIDE), GP_U32);
    in.image.kind = GP_KIND_LABELS;
    in.image.per = per;
    in.image.calibration = (gp_calibration){0.5, 0.5, 1};
    for (int box = 0; box < FRAMES * 2 * LABELS; box++) {
        int z = (int)(test_random() % (DEPTH - 1)), label = (int)(test_random() % LABELS);
        int y = (int)(test_random() % (SIDE - 3)), x = (int)(test_random() % (SIDE - 3));
        for (int i = (int)(test_random() % 18); i >= 0; i--)
            test_set(&in,
                     test_index(&in, box % FRAMES, z + i / 9, box / FRAMES % 2, y + i / 3 % 3,
                                x + i % 3),
                     label);
    }
    return in;
}

static const rule rules[] = {{0.1, 2, 0, GP_PER_PLANE},
                             {0.25, 3, 2, GP_PER_PLANE},
                             {1, 1000, 5, GP_PER_PLANE},
                             {0, 4, 1, GP_PER_VOLUME},
                             {0.2, 1000, 0, GP_PER_VOLUME}};

START_TEST(a_crowd_follows_the_rule) {
    const rule *r = &rules[_i];
    test_image in = crowd(r->per), want = test_image_new(in.image.shape, GP_U32);
    for (int c = 0; c < 2; c++)
        for (int z = 0; z < (r->per == GP_PER_VOLUME ? 1 : DEPTH); z++)
            follow(&in, r, z, c, &want);
    const char *node = test_printf("{op: track, in: a, min_iou: %g, distance: %gum, gap: %d}",
                                   r->min_iou, r->distance / 2, r->gap);
    test_image got = test_eval(test_printf("out: %s", node), &in, 1);
    test_assert_close(&got, &want, 0, node);

    got = test_eval(test_printf("all: %s\nout: {op: select, in: all, t: 6, c: 1}", node), &in, 1);
    for (int i = 0; i < DEPTH * SIDE * SIDE; i++)
        ck_assert(test_get(&got, i) == test_get(&want, index_in(&want, 6, 0, 1, i)));
}
END_TEST

/* A list of all pairs would have 1.6e9 entries. Each dot has up to two at the least distance. */
START_TEST(many_objects_may_all_be_within_reach) {
    test_image in = test_image_new(TEST_SHAPE(2, 1, 1, 200, 400), GP_U32);
    test_image want = test_image_new(in.image.shape, GP_U32);
    in.image.kind = GP_KIND_LABELS;
    in.image.calibration = (gp_calibration){1, 2};
    for (int dot = 0; dot < 40000; dot++)
        for (int t = 0; t < 2; t++) {
            test_set(&in, t * 80001 + 2 * dot, t ? 40000 - dot : dot + 1);
            test_set(&want, t * 80001 + 2 * dot, dot + 1);
        }
    test_result result = test_evaluate("nodes: {a: {op: load, path: a.tif},"
                                       "all: {op: track, in: a, distance: 1e6},"
                                       "out: {op: save, in: all, path: out.tif}}",
                                       &in, &(test_way){0});
    ck_assert_msg(!result.status, "%s", test_messages());
    test_assert_close(&result.outputs[0].image, &want, 0, "dots");
}
END_TEST

START_TEST(what_cannot_be_tracked_is_refused) {
    test_image in[] = {drawn("1. .1", 1), test_image_new(TEST_SHAPE(1, 3, 1, 2, 2), GP_U32)};
    in[1].image.kind = GP_KIND_LABELS;
    test_assert_refused("out: {op: track, in: a, gap: 1}", in, 1, GP_INVALID, "needs 'distance'");
    test_assert_refused("out: {op: track, in: a, distance: {x: 2}}", in, 1, GP_INVALID,
                        "one length");
    test_assert_refused("out: {op: track, in: a}", in + 1, 1, GP_INVALID, "axes: t");
}
END_TEST

TEST_SUITE(track, TEST_KERNELS) {
    tcase_add_loop_test(tests, limits_are_inclusive_and_ties_go_to_the_lower, 0,
                        TEST_COUNT(stories));
    tcase_add_loop_test(tests, a_crowd_follows_the_rule, 0, TEST_COUNT(rules));
    tcase_add_test(tests, many_objects_may_all_be_within_reach);
    tcase_add_test(tests, what_cannot_be_tracked_is_refused);
}
