/* The field is a grid of squares, most with a nucleus somewhere in them and some with a touching
 * pair. A nucleus runs through all slices, swelling and drifting; its spots are small in Z too.
 * Inner loops have a fixed length so that they vectorise. */
#include "engine/sample/scene.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    SEED = 20240229,
    SQUARE = GP_SCENE_BAND_ROWS,
    LANES = 8,
    MOST_RADIUS = 16,
    REACH = MOST_RADIUS + 4, /* from a nucleus's centre to the last pixel of its blurred edge */
    MARGIN = 2 * SQUARE,     /* beside a row, so that nothing needs clipping in x */
    TEXTURE_SIDE = 128,
    TEXTURE_GRAIN = 4,
    SPOT_REACH = 5,
    SLICES_PER_SPOT_LAYER = 8,
    MOST_SPOTS_PER_LAYER = 5
};

static const float turn = 6.2831853F;

struct gp_scene {
    int size, padded_size;
    gp_scene_look look;
    uint32_t seed;
    float texture[TEXTURE_SIDE][TEXTURE_SIDE]; /* from -1 to 1 */
    float shading[];                           /* two waves along x, one after the other */
};

typedef struct {
    uint32_t key;
    float x, y, major, minor, cosine, sine;
    float level, texture_blend;
} nucleus;

typedef struct {
    const gp_scene *scene;
    int z, channel, top, rows;
    size_t pitch;
    float *light; /* photons above the background, at x = 0 of the first row */
} canvas;

static inline uint32_t mix(uint32_t bits) {
    bits = (bits ^ bits >> 16) * 0x85EBCA6B;
    bits = (bits ^ bits >> 13) * 0xC2B2AE35;
    return bits ^ bits >> 16;
}

static inline uint32_t key_of(uint32_t parent, uint32_t index) {
    return mix(parent + index * 0x9E3779B9);
}

/* Moves the key on, so that the next call gives another number. */
static float random_between(uint32_t *key, float low, float high) {
    *key = key_of(*key, 1);
    return low + (high - low) * (float)(*key >> 8) * 0x1p-24F;
}

static inline float smooth_step(float t) {
    return t * t * (3 - 2 * t);
}

static float grain_at(int column, int row) {
    uint32_t key = key_of(key_of(~(uint32_t)SEED, row), column);
    return random_between(&key, -1, 1);
}

static float texture_at(int x, int y) {
    int column = x / TEXTURE_GRAIN, row = y / TEXTURE_GRAIN;
    float u = smooth_step((float)(x % TEXTURE_GRAIN) / TEXTURE_GRAIN);
    float v = smooth_step((float)(y % TEXTURE_GRAIN) / TEXTURE_GRAIN);
    return (1 - v) * ((1 - u) * grain_at(column, row) + u * grain_at(column + 1, row)) +
           v * ((1 - u) * grain_at(column, row + 1) + u * grain_at(column + 1, row + 1));
}

gp_scene *gp_scene_create(int size, gp_scene_look look) {
    int padded = GP_ROUND_UP(size, LANES);
    gp_scene *scene = malloc(sizeof *scene + 2 * (size_t)padded * sizeof(float));
    if (!scene)
        return NULL;
    scene->size = size;
    scene->look = look;
    scene->seed = SEED + mix(look.variant);
    scene->padded_size = padded;
    for (int y = 0; y < TEXTURE_SIDE; y++)
        for (int x = 0; x < TEXTURE_SIDE; x++)
            scene->texture[y][x] = texture_at(x, y);
    for (int x = 0; x < padded; x++) {
        scene->shading[x] = sinf((float)x / 97 + 0.6F);
        scene->shading[padded + x] = sinf((float)x / 173 + 0.2F);
    }
    return scene;
}

void gp_scene_destroy(gp_scene *scene) {
    free(scene);
}

/* A nucleus of random shape. The caller gives it a place. */
static nucleus nucleus_of(uint32_t key) {
    nucleus made = {.key = key};
    float angle = random_between(&key, 0, turn);
    made.cosine = cosf(angle);
    made.sine = sinf(angle);
    made.major = random_between(&key, 13, MOST_RADIUS);
    made.minor = random_between(&key, 10.5F, 13);
    return made;
}

static float radius_towards(const nucleus *body, float dx, float dy) {
    float along = (dx * body->cosine + dy * body->sine) / body->major;
    float across = (dy * body->cosine - dx * body->sine) / body->minor;
    return 1 / sqrtf(along * along + across * across);
}

/* The nucleus as the canvas's slice shows it. */
static nucleus slice_of(nucleus body, const canvas *out) {
    uint32_t key = key_of(body.key, 2);
    int period = (int)random_between(&key, 24, 48);
    float phase = random_between(&key, 0, turn) + turn * (float)(out->z % period) / (float)period;
    float swell = cosf(phase), drift = sinf(phase);
    float stain = random_between(&key, 1700, 2600), marker = random_between(&key, 0, 1);
    body.x += drift * body.cosine;
    body.y += drift * body.sine;
    body.major *= 0.94F + 0.06F * swell;
    body.minor *= 0.94F + 0.06F * swell;
    body.level = (out->channel ? 100 + 1400 * marker * marker : stain) * (0.92F + 0.08F * swell);
    if (out->scene->look.is_blurred) { /* its wide edge must stay within REACH */
        body.major *= 0.85F;
        body.minor *= 0.85F;
    }
    body.texture_blend = 0.5F + 0.5F * drift;
    return body;
}

static void draw_body(const canvas *out, const nucleus *body) {
    enum { SIDE = 2 * REACH, CORNERS = TEXTURE_SIDE - SIDE };
    int left = (int)floorf(body->x) - REACH + 1, top = (int)floorf(body->y) - REACH + 1;
    uint32_t first = key_of(body->key, 3), second = key_of(body->key, 4);
    float contrast = (out->channel ? 0.08F : 0.2F) * body->level, level = body->level;
    bool is_blurred = out->scene->look.is_blurred;
    contrast *= !is_blurred;
    float weight = contrast * body->texture_blend, other_weight = contrast - weight;
    float along_x = body->cosine / body->major, along_y = body->sine / body->major;
    float across_x = -body->sine / body->minor, across_y = body->cosine / body->minor;
    float sharpness = is_blurred ? 0.5F : body->minor / 9, first_dx = (float)left - body->x;
    for (int y = GP_MAX(top, out->top); y < GP_MIN(top + SIDE, out->top + out->rows); y++) {
        const float *grain =
            &out->scene->texture[first % CORNERS + y - top][(first >> 16) % CORNERS];
        const float *other =
            &out->scene->texture[second % CORNERS + y - top][(second >> 16) % CORNERS];
        float dy = (float)y - body->y, lit[SIDE];
        for (int i = 0; i < SIDE; i++) {
            float dx = first_dx + (float)i;
            float along = dx * along_x + dy * along_y, across = dx * across_x + dy * across_y;
            float inside = 0.5F + (1 - along * along - across * across) * sharpness;
            inside = 0.5F * (fabsf(inside) - fabsf(inside - 1) + 1); /* clamps to 0 .. 1 */
            lit[i] = smooth_step(inside) * (level + weight * grain[i] + other_weight * other[i]);
        }
        float *row = out->light + (y - out->top) * out->pitch + left;
        for (int i = 0; i < SIDE; i++)
            row[i] = GP_MAX(row[i], lit[i]);
    }
}

static void draw_spot(const canvas *out, float x, float y, float peak) {
    enum { SIDE = 2 * SPOT_REACH };
    const float falloff = -0.5F / (1.3F * 1.3F);
    int left = (int)floorf(x) - SPOT_REACH + 1, top = (int)floorf(y) - SPOT_REACH + 1;
    if (top >= out->top + out->rows || top + SIDE <= out->top)
        return;
    float profile[SIDE];
    for (int i = 0; i < SIDE; i++)
        profile[i] = peak * expf(falloff * ((float)(left + i) - x) * ((float)(left + i) - x));
    for (int row = GP_MAX(top, out->top); row < GP_MIN(top + SIDE, out->top + out->rows); row++) {
        float weight = expf(falloff * ((float)row - y) * ((float)row - y));
        float *light = out->light + (row - out->top) * out->pitch + left;
        for (int i = 0; i < SIDE; i++)
            light[i] += weight * profile[i];
    }
}

static void draw_spot_layer(const canvas *out, const nucleus *body, int layer) {
    uint32_t layer_key = key_of(key_of(body->key, 5), layer);
    int count = (int)(layer_key % (MOST_SPOTS_PER_LAYER + 1));
    float depth = (float)(out->z - (int64_t)layer * SLICES_PER_SPOT_LAYER);
    for (int i = 0; i < count; i++) {
        uint32_t key = key_of(layer_key, i);
        float dz = (depth - random_between(&key, 0, SLICES_PER_SPOT_LAYER - 1)) / 1.3F;
        if (fabsf(dz) > 3)
            continue;
        /* Each has a sector of its own, so that they can be counted. */
        float angle = turn * ((float)i + random_between(&key, 0.25F, 0.75F)) / (float)count;
        float radius = random_between(&key, 4.5F, 7.5F), dx = cosf(angle), dy = sinf(angle);
        float peak = random_between(&key, 0.75F, 1) * (out->channel ? 4000.0F : 1800.0F);
        draw_spot(out, body->x + radius * (dx * body->cosine - dy * body->sine),
                  body->y + radius * (dx * body->sine + dy * body->cosine),
                  peak * expf(-0.5F * dz * dz));
    }
}

static void draw_nucleus(const canvas *out, nucleus body) {
    if (body.y + REACH + 2 < (float)out->top || body.y - REACH - 2 > (float)(out->top + out->rows))
        return;
    body = slice_of(body, out);
    draw_body(out, &body);
    if (out->scene->look.is_blurred)
        return;
    int layer = out->z / SLICES_PER_SPOT_LAYER;
    draw_spot_layer(out, &body, layer);
    draw_spot_layer(out, &body,
                    out->z % SLICES_PER_SPOT_LAYER < SLICES_PER_SPOT_LAYER / 2 ? layer - 1
                                                                               : layer + 1);
}

static void draw_square(const canvas *out, int column, int row) {
    uint32_t key = key_of(key_of(out->scene->seed, row), column);
    nucleus first = nucleus_of(key_of(key, 6));
    float kind = random_between(&key, 0, 1);
    /* The first square is never empty, and its nucleus lies within even the smallest picture. */
    bool is_first = column == 0 && row == 0, is_pair = kind > 0.86F && !is_first;
    uint32_t luck = key_of(key, 8);
    if ((kind < 0.2F && !is_first) || random_between(&luck, 0, 1) < out->scene->look.loss)
        return;
    float middle = 0.5F * (float)(is_first ? GP_MIN(out->scene->size, SQUARE) : SQUARE);
    float play = middle * (is_pair ? 0.1F : 0.55F);
    first.x = (float)(column * SQUARE) + middle + random_between(&key, -play, play);
    first.y = (float)(row * SQUARE) + middle + random_between(&key, -play, play);
    if (is_pair) {
        nucleus second = nucleus_of(key_of(key, 7));
        float angle = random_between(&key, 0, turn), dx = cosf(angle), dy = sinf(angle);
        float half = 0.46F * (radius_towards(&first, dx, dy) + radius_towards(&second, dx, dy));
        second.x = first.x + half * dx;
        second.y = first.y + half * dy;
        first.x -= half * dx;
        first.y -= half * dy;
        draw_nucleus(out, second);
    }
    draw_nucleus(out, first);
}

/* Adds the background and the shot noise. At hundreds of photons that is all but Gaussian, and so
 * is the sum of four random bytes, whose mean is 510 and whose deviation is 147.8. */
static void expose_row(const canvas *out, int y, uint16_t *samples) {
    const gp_scene *scene = out->scene;
    const float *light = out->light + (y - out->top) * out->pitch;
    const float *ripple = scene->shading, *slope = scene->shading + scene->padded_size;
    float ripple_depth = 110 * cosf((float)y / 131 - 1);
    float ground = (out->channel ? 400.0F : 500.0F) + 45 * sinf((float)y / 83 + 0.5F);
    uint32_t key = key_of(key_of(key_of(scene->seed + 1, out->z), out->channel), y);
    for (int left = 0; left < scene->size; left += LANES) {
        uint16_t counts[LANES];
        for (int i = 0; i < LANES; i++) {
            int x = left + i;
            uint32_t bits = mix(key + (uint32_t)x);
            bits = (bits & 0x00FF00FF) + (bits >> 8 & 0x00FF00FF);
            float noise = (float)((int32_t)((bits & 0xFFFF) + (bits >> 16)) - 510) * (1 / 147.8F);
            float photons = ground + ripple_depth * ripple[x] + 45 * slope[x] + light[x];
            counts[i] = (uint16_t)(int32_t)(photons + sqrtf(photons) * noise + 0.5F);
        }
        for (int i = 0; scene->look.is_saturated && i < LANES; i++)
            counts[i] = (uint16_t)GP_MIN(counts[i] * 32, UINT16_MAX);
        if (left + LANES <= scene->size)
            memcpy(samples + left, counts, sizeof counts);
        else
            memcpy(samples + left, counts, (size_t)(scene->size - left) * sizeof *counts);
    }
}

bool gp_scene_draw(const gp_scene *scene, const gp_patch *plane, int band) {
    canvas out = {.scene = scene, .z = plane->z, .channel = plane->c, .top = band * SQUARE};
    out.rows = GP_MIN(SQUARE, scene->size - out.top);
    out.pitch = (size_t)scene->padded_size + 2 * MARGIN;
    float *memory = calloc(out.rows * out.pitch, sizeof(float));
    if (!memory)
        return false;
    out.light = memory + MARGIN;
    int squares = GP_CEIL_DIV(scene->size, SQUARE);
    for (int row = GP_MAX(band - 1, 0); row < GP_MIN(band + 2, squares); row++)
        for (int column = 0; column < squares; column++)
            draw_square(&out, column, row);
    for (int y = out.top; y < out.top + out.rows; y++)
        expose_row(&out, y, (uint16_t *)plane->data + (size_t)y * scene->size);
    free(memory);
    return true;
}
