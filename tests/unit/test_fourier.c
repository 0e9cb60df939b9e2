/* The transform against plain sums in double precision, through nodes that exist only here. */
#include "engine/cpu/cpu.h"
#include "kernels/fourier/cpu.h"
#include "nodes/common.h"
#include "tests/support/evaluate.h"

#include <complex.h>
#include <stdlib.h>

static const gp_param params[] = {{.name = "in", .kind = GP_PARAM_INPUT}, {0}};

static gp_fourier plan_for(gp_shape shape) {
    gp_fourier plan;
    ck_assert(gp_fourier_plan(&plan, (int32_t[]){shape.z, shape.y, shape.x}, (int64_t[3]){0}));
    return plan;
}

static gp_complex *table_for(const gp_fourier *plan) {
    gp_complex *table = test_alloc((size_t)plan->table_count * sizeof *table);
    gp_fourier_fill_table(plan, table);
    return table;
}

static const gp_value *emit(gp_builder *builder, const gp_op *op, const gp_value *in,
                            gp_image out) {
    gp_fourier plan = plan_for(in->image.shape);
    return gp_emit(builder, &(gp_step_spec){
                                .op = op,
                                .out = out,
                                .in = {{in}},
                                .inputs = 1,
                                .args = &plan,
                                .args_bytes = sizeof plan,
                                .constants = table_for(&plan),
                                .constant_bytes = (size_t)plan.table_count * sizeof(gp_complex),
                                .per_volume = true,
                            });
}

static const gp_value *spectrum_lower(gp_builder *builder, const void *raw) {
    const gp_value *in = gp_input(builder, *(const gp_port *)raw);
    gp_fourier plan = plan_for(in->image.shape);
    gp_view spectra = gp_fourier_spectra(&plan, NULL, plan.z.bins);
    gp_image out = in->image;
    out.shape = TEST_SHAPE(out.shape.t, spectra.depth, 1, spectra.height, spectra.width);
    return emit(builder, &gp_op_fourier_forward, in, out);
}

static gp_fourier_job job_in_scratch(const gp_call *call) {
    const gp_fourier *plan = call->args;
    return (gp_fourier_job){*plan, call->constants, call->items,
                            gp_fourier_spectra(plan, call->scratch, plan->z.bins)};
}

static size_t scratch_bytes(const gp_call *call, gp_backend_kind backend) {
    (void)backend;
    gp_view spectra = job_in_scratch(call).spectra;
    return (size_t)(spectra.plane_bytes * spectra.depth * call->items.capacity);
}

static size_t thread_bytes(const gp_call *call, int rows) {
    (void)rows;
    return gp_fourier_thread_bytes(call->args);
}

static void there_and_back_cpu(const gp_call *call, gp_cpu *cpu) {
    gp_fourier_job job = job_in_scratch(call);
    gp_fourier_forward_base(&job, &call->in[0], cpu);
    gp_fourier_inverse_base(&job, &call->out, cpu);
}

static void there_and_back_cuda(const gp_call *call, gp_gpu *gpu) {
    gp_fourier_job job = job_in_scratch(call);
    gp_fourier_forward_cuda(&job, &call->in[0], gpu);
    gp_fourier_inverse_cuda(&job, &call->out, gpu);
}

static const gp_value *there_and_back_lower(gp_builder *builder, const void *raw) {
    static const gp_op op = {"there_and_back", scratch_bytes, thread_bytes,
                             .whole = {there_and_back_cpu, there_and_back_cpu, there_and_back_cpu},
                             .cuda = there_and_back_cuda};
    const gp_value *in = gp_input(builder, *(const gp_port *)raw);
    return emit(builder, &op, in, in->image);
}

/* The spectrum, and the image after both transforms. */
static test_result transform(const test_image *image, test_way way) {
    static const gp_node_type probes[] = {
        {"spectrum", .params = params, sizeof(gp_port), .lower = spectrum_lower},
        {"there_and_back", .params = params, sizeof(gp_port), .lower = there_and_back_lower}};
    const gp_node_type *types[256] = {&probes[0], &probes[1]};
    for (int i = 0; gp_node_types[i]; i++)
        types[TEST_COUNT(probes) + i] = gp_node_types[i];
    way.types = types;
    way.pipeline.guard = true;
    test_result result =
        test_evaluate("nodes: {a: {op: load, path: a.tif},"
                      "bins: {op: spectrum, in: a}, one: {op: save, in: bins, path: 1.tif},"
                      "back: {op: there_and_back, in: a},"
                      "two: {op: save, in: back, path: 2.tif}}",
                      image, &way);
    ck_assert_msg(!result.status, "%s", test_messages());
    return result;
}

/* The table's frequencies are rounded; the true ones are whole quarters of a cycle in the line. */
static double frequency(const gp_fourier_axis *axis, const gp_complex *table, int bin) {
    return rint(4.0 * axis->bins * gp_fourier_frequency(axis, table, bin)) / (4.0 * axis->bins);
}

static double complex plain_bin(const test_image *image, int t, double fz, double fy, double fx) {
    gp_shape shape = image->image.shape;
    double complex sum = 0;
    for (int z = 0; z < shape.z; z++)
        for (int y = 0; y < shape.y; y++)
            for (int x = 0; x < shape.x; x++)
                sum += test_get(image, test_index(image, t, z, 0, y, x)) *
                       cexp(-2 * M_PI * I * (fz * z + fy * y + fx * x));
    return sum;
}

/* Every radix as a first and as a later stage, lines of one bin, and the longest lines. */
static const int32_t sides[][3] = {
    {1, 1, 1},   {2, 3, 8},   {5, 6, 16},  {9, 10, 24},   {16, 1, 64}, {1, 256, 3},  {1, 144, 199},
    {25, 27, 7}, {7, 37, 61}, {1, 2, 250}, {1, 1054, 18}, {158, 2, 5}, {1, 5999, 1}, {1, 3, 12000}};

START_TEST(matches_the_plain_transform) {
    enum { FRAMES = 3, BINS_CHECKED = 24 };
    gp_shape shape =
        TEST_SHAPE(sides[_i][1] < 1000 ? FRAMES : 1, sides[_i][0], 1, sides[_i][1], sides[_i][2]);
    test_image image = test_image_noise(shape, GP_F32), want = test_image_new(shape, GP_F32);
    gp_fourier plan = plan_for(shape);
    for (int64_t i = 0; i < test_image_samples(&image); i++) {
        test_set(&image, i, test_get(&image, i) - 400);
        test_set(&want, i, test_get(&image, i) * gp_fourier_gain(&plan));
    }
    test_result got = transform(&image, (test_way){.threads = 2, .pipeline.slab_planes = 2});
    test_assert_close(&got.outputs[1].image, &want, 500 * 2e-6 * gp_fourier_gain(&plan), "back");

    const gp_complex *table = table_for(&plan), *bins = got.outputs[0].image.data;
    double typical = 300 * sqrt((double)shape.z * shape.y * shape.x);
    for (int i = 0; i < BINS_CHECKED; i++) {
        int t = i % shape.t, z = (int)(test_random() % plan.z.bins);
        int y = (int)(test_random() % plan.y.bins), x = (int)(test_random() % plan.x.bins);
        gp_complex bin = bins[gp_fourier_index(&plan, t * plan.z.bins + z, y, x)];
        double complex plain =
            plain_bin(&image, t, frequency(&plan.z, table, z), frequency(&plan.y, table, y),
                      frequency(&plan.x, table, x));
        ck_assert_double_le(cabs(bin.re + I * bin.im - plain), 2e-6 * typical);
    }

    setenv("GPIPE_ISA", gp_isa_names[_i % (gp_isa_best() + 1)], 1);
    test_result other = transform(&image, (test_way){.threads = 1, .on_cpu = true});
    unsetenv("GPIPE_ISA");
    test_assert_same(&got, &other, "another back end or instruction set");
}
END_TEST

START_TEST(every_length_has_a_period_close_above_it) {
    gp_fourier plan;
    for (int32_t size = 1; size <= GP_FOURIER_MAX_BINS; size += 1 + size / 100) {
        ck_assert(gp_fourier_plan(&plan, (int32_t[]){1, size, 1}, (int64_t[3]){0}));
        ck_assert_int_ge(plan.y.period, size);
        ck_assert_int_le(plan.y.period, size + size / 5 + 1);
    }
    ck_assert(!gp_fourier_plan(&plan, (int32_t[]){1, GP_FOURIER_MAX_BINS + 1, 1}, (int64_t[3]){0}));
    ck_assert(!gp_fourier_plan(&plan, (int32_t[]){1, 1, 1}, (int64_t[]){1, 1, INT64_C(1) << 32}));
}
END_TEST

TEST_SUITE(fourier, TEST_KERNELS) {
    tcase_add_loop_test(tests, matches_the_plain_transform, 0, TEST_COUNT(sides));
    tcase_add_test(tests, every_length_has_a_period_close_above_it);
}
