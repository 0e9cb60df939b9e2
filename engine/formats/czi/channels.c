/* A channel of a CZI file is grey or in colour, and has a pixel type of its own. */
#include "engine/formats/czi/scene.h"

enum { MOST_CHANNELS = 65535, ABSENT = -1 };

static bool refuse_mixture(int32_t a, int32_t b, const char *where, gp_error *error) {
    return gp_fail(error, GP_FAILED,
                   "it mixes the pixel types %s and %s%s; convert it to one type in ZEN",
                   gp_czi_pixel_type_of(a).name, gp_czi_pixel_type_of(b).name, where);
}

/* Each of uint8, uint16 and float32 holds the values of those before it. */
static bool can_widen(gp_sample_type type) {
    return type.number != GP_SAMPLES_SIGNED && type.bytes <= 4;
}

/* Gives each channel's pixel type, and the image the type of sample that holds them all. */
static bool find_types(const gp_czi_scene *scene, int32_t *codes, gp_sample_type *type,
                       gp_error *error) {
    int32_t first = scene->mosaic.tiles[0].subblock->pixel_type;
    *type = gp_czi_pixel_type_of(first).type;
    for (int32_t c = 0; c < scene->shape.c; c++)
        codes[c] = ABSENT;
    for (int32_t i = 0; i < scene->mosaic.count; i++) {
        const gp_czi_subblock *subblock = scene->mosaic.tiles[i].subblock;
        int32_t code = subblock->pixel_type, c = subblock->start[GP_C] - scene->first[GP_C];
        for (int32_t end = c + (subblock->deep_axis == GP_C ? subblock->depth : 1); c < end; c++) {
            if (codes[c] != ABSENT && codes[c] != code)
                return refuse_mixture(codes[c], code, " in one channel", error);
            codes[c] = code;
        }
        gp_sample_type own = gp_czi_pixel_type_of(code).type;
        if (code != first && !(can_widen(own) && can_widen(*type)))
            return refuse_mixture(first, code, "", error);
        if (own.bytes > type->bytes)
            *type = own;
    }
    for (int32_t c = 0; c < scene->shape.c; c++)
        codes[c] = codes[c] == ABSENT ? first : codes[c];
    return true;
}

/* The metadata lists the channels from C = 0, unless it lists just those that the file has. */
static gp_czi_channel look_up(const gp_czi_index *index, int64_t c) {
    const gp_czi_metadata *metadata = &index->metadata;
    int listed = metadata->acquired.count ? metadata->acquired.count : metadata->displayed.count;
    bool only_own = listed == (int64_t)index->most_c - index->least_c + 1;
    return gp_czi_metadata_channel(metadata, only_own ? c - index->least_c : c);
}

static bool name_channels(const gp_czi_scene *scene, const int32_t *codes, gp_stored_image *stored,
                          gp_error *error) {
    static const gp_czi_channel parts[] = {
        {"red", 0xFF0000}, {"green", 0x00FF00}, {"blue", 0x0000FF}, {"alpha", GP_NO_COLOR}};
    gp_image *image = &stored->image;
    const char **names = GP_NEW(stored->region, const char *, image->shape.c);
    gp_color *colors = GP_NEW(stored->region, gp_color, image->shape.c);
    if (!names || !colors)
        return gp_fail_memory(error);
    for (int32_t c = 0; c < image->shape.c; c++) {
        gp_czi_origin origin = scene->origins[c];
        gp_czi_channel channel =
            look_up(stored->container->index, (int64_t)scene->first[GP_C] + origin.c);
        names[c] = channel.name ? channel.name : "";
        colors[c] = channel.color;
        if (gp_czi_pixel_type_of(codes[origin.c]).samples > 1) {
            colors[c] = parts[origin.sample].color;
            if (channel.name)
                names[c] = gp_region_printf(stored->region, "%s %s", channel.name,
                                            parts[origin.sample].name);
        }
        if (!names[c])
            return gp_fail_memory(error);
        if (channel.name)
            image->channel_names = names;
        if (colors[c] != GP_NO_COLOR)
            image->channel_colors = colors;
    }
    return true;
}

bool gp_czi_scene_list_channels(gp_czi_scene *scene, gp_stored_image *stored, gp_error *error) {
    if (scene->shape.c > MOST_CHANNELS)
        return gp_fail(error, GP_FAILED,
                       "it has %d channels, and the limit is %d; if the file is not damaged, split "
                       "it in ZEN",
                       scene->shape.c, MOST_CHANNELS);
    int32_t *codes = GP_NEW(stored->region, int32_t, scene->shape.c);
    scene->origins = GP_NEW(stored->region, gp_czi_origin, 4 * scene->shape.c);
    if (!codes || !scene->origins)
        return gp_fail_memory(error);
    if (!find_types(scene, codes, &stored->type, error))
        return false;
    gp_image *image = &stored->image;
    image->shape = scene->shape;
    image->shape.c = 0;
    for (int32_t c = 0; c < scene->shape.c; c++)
        for (int sample = 0; sample < gp_czi_pixel_type_of(codes[c]).samples; sample++)
            scene->origins[image->shape.c++] = (gp_czi_origin){c, sample};
    image->rgb = scene->shape.c == 1 && image->shape.c == 3;
    image->opaque_rgba = scene->shape.c == 1 && image->shape.c == 4;
    stored->samples = scene->shape.c == 1 ? image->shape.c : 1;
    return image->rgb || image->opaque_rgba || name_channels(scene, codes, stored, error);
}
