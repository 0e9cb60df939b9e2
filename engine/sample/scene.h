/* The picture behind `gpipe sample`. Everything in it is a function of position, so any part can be
 * drawn by itself, on any thread. */
#ifndef GP_SAMPLE_SCENE_H
#define GP_SAMPLE_SCENE_H

#include "engine/base/image.h"

enum { GP_SCENE_BAND_ROWS = 64 };

typedef struct gp_scene gp_scene;

/* What sets one well of a plate apart from the others. All zero is the usual stack. */
typedef struct {
    uint32_t variant; /* picks other nuclei and other noise */
    float loss;       /* the share of the nuclei that is left out */
    bool is_blurred, is_saturated;
} gp_scene_look;

gp_scene *gp_scene_create(int size, gp_scene_look look); /* NULL if memory runs out */
void gp_scene_destroy(gp_scene *scene);

/* Draws one band of a uint16 plane. Fails only for want of memory. */
bool gp_scene_draw(const gp_scene *scene, const gp_patch *plane, int band);

#endif
