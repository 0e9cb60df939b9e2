#include "tests/bench/stack.h"

#include "engine/formats/format.h"
#include "engine/run/run.h"
#include "kernels/common/types.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { PIXELS_PER_BLOB = 3000, BLOB_RADIUS = 8, BLOB_REACH = 14, NOISE_FIELDS = 4 };

static double uniform(uint64_t *state) {
    *state = *state * 6364136223846793005U + 1442695040888963407U;
    return (double)(*state >> 32) / 0x1p32;
}

static void paint_blobs(const bench_stack *s, float *cover, uint64_t *state) {
    for (int64_t n = (int64_t)s->height * s->width / PIXELS_PER_BLOB; n > 0; n--) {
        int cy = (int)(uniform(state) * s->height), cx = (int)(uniform(state) * s->width);
        for (int y = GP_MAX(cy - BLOB_REACH, 0); y < GP_MIN(cy + BLOB_REACH, s->height); y++)
            for (int x = GP_MAX(cx - BLOB_REACH, 0); x < GP_MIN(cx + BLOB_REACH, s->width); x++) {
                float *at = &cover[(int64_t)y * s->width + x];
                double outside = hypot(y - cy, x - cx) - BLOB_RADIUS - 0.5;
                *at = fmaxf(*at, (float)(0.5 * erfc(outside / (1.5 * M_SQRT2))));
            }
    }
}

static void add_noise(const bench_stack *s, const float *cover, uint16_t *page, uint64_t *state) {
    for (int64_t i = 0; i < (int64_t)s->height * s->width; i++) {
        double mean = 300 + 400.0 * (double)(i % s->width) / s->width + 2500 * cover[i];
        double normal = 2 * (uniform(state) + uniform(state) + uniform(state) - 1.5);
        page[i] = (uint16_t)(mean + sqrt(mean) * normal + 0.5);
    }
}

/* Page z is one of a few noisy fields, shifted by z samples. */
static bool write_pages(const bench_stack *s, gp_sink *sink, gp_error *error) {
    size_t samples = (size_t)s->height * (size_t)s->width;
    float *cover = calloc(samples, sizeof *cover);
    uint16_t *fields = malloc((NOISE_FIELDS + 1) * samples * sizeof *fields);
    bool ok = cover && fields;
    uint64_t state = 1;
    if (ok)
        paint_blobs(s, cover, &state);
    else
        gp_fail_memory(error);
    for (int z = 0; ok && z < s->pages; z++) {
        uint16_t *field = fields + (size_t)(z % NOISE_FIELDS) * samples;
        uint16_t *page = fields + NOISE_FIELDS * samples;
        size_t shift = (size_t)z % samples;
        if (z < NOISE_FIELDS)
            add_noise(s, cover, field, &state);
        memcpy(page + shift, field, (samples - shift) * sizeof *page);
        memcpy(page, field + samples - shift, shift * sizeof *page);
        gp_patch plane = {0, z, 0, 0, 0, s->height, s->width, page, s->width * sizeof *page};
        ok = sink->write(sink, &plane, 1, NULL, error);
    }
    free(cover);
    free(fields);
    return ok;
}

static bool generate(const bench_stack *s, const char *path, gp_error *error) {
    gp_image image = {.shape = {.size = {1, s->pages, 1, s->height, s->width}}, .dtype = GP_U16};
    gp_write_options options = {0};
    gp_sink *sink = gp_file_sink_open(path, &image, &options, NULL, error);
    bool ok = sink && write_pages(s, sink, error) && gp_sinks_commit(&sink, 1, error);
    gp_sink_close(sink);
    return ok;
}

static bool derive(const bench_stack *s, const char *name, gp_error *error) {
    char text[2048];
    snprintf(text, sizeof text,
             "nodes:\n  raw: {op: load, path: '%s/uint16.tif'}\n"
             "  low: {op: math, expr: floor(raw / 16)}\n"
             "  uint8: {op: convert, in: low, dtype: uint8}\n"
             "  float32: {op: convert, in: raw, dtype: float32}\n"
             "  mask: {op: math, expr: raw > 1500}\n  labels: {op: label, in: mask}\n"
             "  out: {op: save, in: %s, path: '%s/%s.tif'}\n",
             s->folder, name, s->folder, name);
    gp_status status;
    gp_graph *graph = gp_graph_parse("stack", text, strlen(text), NULL, NULL, &status);
    gp_summary summary = {0};
    if (graph)
        status = gp_run_graph(graph, &(gp_run_options){.backend = GP_CHOICE_CPU},
                              &(gp_observer){.log = s->log}, &summary);
    gp_summary_free(&summary);
    gp_graph_free(graph);
    return !status || gp_fail(error, status, "cannot make the stack '%s'", name);
}

bool bench_stack_make(const bench_stack *stack, const char *name, gp_error *error) {
    char path[1024];
    snprintf(path, sizeof path, "%s/%s.tif", stack->folder, name);
    if (access(path, R_OK) == 0)
        return true;
    if (strcmp(name, "uint16") == 0)
        return generate(stack, path, error);
    return bench_stack_make(stack, "uint16", error) && derive(stack, name, error);
}
