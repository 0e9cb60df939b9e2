#include "engine/base/palette.h"

/* Green and magenta come first, since colour-blind readers can tell them apart too. */
static const gp_color colors[] = {0x00FF00, 0xFF00FF, 0x0000FF, 0xFF8000,
                                  0x00FFFF, 0xFF0000, 0xFFFF00};
enum { COLORS = sizeof colors / sizeof *colors, ALL_TAKEN = (1 << COLORS) - 1, PRIMARIES = 3 };

static gp_color own_color(const gp_image *image, int channel) {
    if (image->rgb || (image->opaque_rgba && image->kind == GP_KIND_IMAGE))
        return channel < PRIMARIES ? 0xFF0000 >> 8 * channel : 0; /* opaque alpha adds nothing */
    gp_color color = image->channel_colors ? image->channel_colors[channel] : GP_NO_COLOR;
    return color == GP_NO_COLOR && image->shape.c == 1 ? 0xFFFFFF : color;
}

gp_palette gp_palette_for(const gp_image *image) {
    gp_palette palette = {image};
    for (int c = 0; c < image->shape.c; c++)
        for (int i = 0; i < COLORS; i++)
            palette.taken |= (unsigned)(own_color(image, c) == colors[i]) << i;
    return palette;
}

/* Channels with no colour of their own take turns at those that no other channel has. */
gp_color gp_palette_next(gp_palette *palette) {
    gp_color color = own_color(palette->image, palette->channel++);
    if (color != GP_NO_COLOR)
        return color;
    if (palette->taken == ALL_TAKEN)
        palette->taken = 0;
    int first_free = __builtin_ctz(~palette->taken);
    palette->taken |= 1U << first_free;
    return colors[first_free];
}
