/* In the optical units v = k NA r and u = k NA^2 z / n, the intensity is the squared magnitude of
 * twice the integral of J0(v rho) exp(-i u rho^2 / 2) rho, over the pupil's radius rho. */
#include "nodes/optics.h"

#include <math.h>
#include <stdlib.h>

/* As far as the third dark point on the axis. There the cone of light has a radius of v = u, and
 * the sides leave some rings beyond that. */
#define MOST_U (12 * M_PI)
#define MOST_V (16 * M_PI)

enum {
    ZONES = 128, /* of the pupil, for the midpoint rule */
    STEPS_PER_V = 16,
    RADII = 72 * STEPS_PER_V /* which reach the corners, at sqrt(2) * MOST_V */
};

static double v_per_um(const gp_optics *optics) {
    return 2 * M_PI * optics->na / optics->wavelength_um;
}

static double u_per_um(const gp_optics *optics) {
    return v_per_um(optics) * optics->na / optics->refractive_index;
}

static int32_t side_for(double reach_um, double step_um, int32_t image_side) {
    int32_t most = image_side / 2;
    return most ? 2 * (int32_t)fmin(floor(reach_um / step_um), most) + 1 : 1;
}

void gp_optics_psf_size(const gp_optics *optics, const gp_image *image, int32_t size[3]) {
    size[0] = side_for(MOST_U / u_per_um(optics), image->calibration.z_um, image->shape.z);
    size[1] = side_for(MOST_V / v_per_um(optics), image->calibration.y_um, image->shape.y);
    size[2] = side_for(MOST_V / v_per_um(optics), image->calibration.x_um, image->shape.x);
}

static double zone_radius(int zone) {
    return (zone + 0.5) / ZONES;
}

/* `rings` has each zone's share of the integral in focus, at each radius. */
static void radial_profile(const double *rings, double u, double *profile) {
    double re[ZONES], im[ZONES];
    for (int zone = 0; zone < ZONES; zone++) {
        double phase = u * zone_radius(zone) * zone_radius(zone) / 2;
        re[zone] = cos(phase);
        im[zone] = sin(phase);
    }
    for (int r = 0; r < RADII; r++, rings += ZONES) {
        double sum_re = 0, sum_im = 0;
        for (int zone = 0; zone < ZONES; zone++) {
            sum_re += rings[zone] * re[zone];
            sum_im += rings[zone] * im[zone];
        }
        profile[r] = sum_re * sum_re + sum_im * sum_im;
    }
}

/* The steps are in entries of the profile. */
static void draw_slice(const double *profile, double y_step, double x_step, int height, int width,
                       float *slice) {
    for (int y = -(height / 2); y <= height / 2; y++)
        for (int x = -(width / 2); x <= width / 2; x++) {
            double radius = sqrt(y * y_step * y * y_step + x * x_step * x * x_step);
            int below = (int)fmin(radius, RADII - 2);
            double rise = profile[below + 1] - profile[below];
            *slice++ = (float)(profile[below] + (radius - below) * rise);
        }
}

bool gp_optics_psf(const gp_optics *optics, const gp_calibration *steps, const int32_t size[3],
                   float *psf) {
    double *rings = malloc(sizeof *rings * RADII * ZONES);
    if (!rings)
        return false;
    for (int r = 0; r < RADII; r++)
        for (int zone = 0; zone < ZONES; zone++) {
            double rho = zone_radius(zone);
            rings[r * ZONES + zone] = j0(rho * r / STEPS_PER_V) * rho * 2 / ZONES;
        }
    double profile[RADII], entries_per_um = v_per_um(optics) * STEPS_PER_V;
    for (int z = -(size[0] / 2); z <= size[0] / 2; z++, psf += (ptrdiff_t)size[1] * size[2]) {
        radial_profile(rings, z * steps->z_um * u_per_um(optics), profile);
        draw_slice(profile, steps->y_um * entries_per_um, steps->x_um * entries_per_um, size[1],
                   size[2], psf);
    }
    free(rings);
    return true;
}
