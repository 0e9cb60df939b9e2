/* Few CZI files declare their frame interval. The others have the frames' times in one of three
 * places: the metadata, an attachment, or each subblock. */
#include "engine/formats/czi/scene.h"

#include <math.h>

enum { LONGEST_TAGS = 1 << 20 };

/* Where the scene's frames start in a list of times, or -1 if it is too short. */
static int64_t first_listed(const gp_czi_scene *scene, int64_t count) {
    int64_t first = scene->first[GP_T];
    if (first >= 0 && first + scene->shape.t <= count)
        return first;
    return count == scene->shape.t ? 0 : -1;
}

static double listed_span(const gp_czi_scene *scene, const gp_czi_metadata *metadata) {
    int64_t first = first_listed(scene, metadata->time_count);
    return first < 0 ? 0 : metadata->times[first + scene->shape.t - 1] - metadata->times[first];
}

static bool stamped_span(const gp_czi_scene *scene, const gp_czi_directory *directory,
                         const gp_infile *file, double *span, gp_error *error) {
    int64_t first = first_listed(scene, directory->stamp_count);
    double times[2] = {0, 0};
    for (int i = 0; first >= 0 && i < 2; i++) {
        uint64_t at = directory->stamps_offset + 8 * (uint64_t)(first + i * (scene->shape.t - 1));
        const uint8_t *bytes = gp_infile_peek(file, at, 8, "its time stamps", error);
        if (!bytes)
            return false;
        times[i] = gp_infile_f64(file, bytes);
    }
    *span = times[1] - times[0];
    return true;
}

/* That of the frame's first subblock, or NaN. */
static bool frame_time(const gp_czi_scene *scene, int32_t t, const gp_infile *file, double *seconds,
                       gp_error *error) {
    uint64_t position = UINT64_MAX;
    for (int32_t i = 0; i < scene->mosaic.count; i++) {
        const gp_czi_subblock *subblock = scene->mosaic.tiles[i].subblock;
        if (subblock->start[GP_T] - scene->first[GP_T] == t)
            position = GP_MIN(position, subblock->position);
    }
    *seconds = NAN;
    gp_czi_head head;
    if (position == UINT64_MAX)
        return true;
    if (!gp_czi_head_peek(file, position, &head, error))
        return false;
    if (!head.xml_bytes || head.xml_bytes > LONGEST_TAGS)
        return true;
    gp_region region = {0};
    const char *xml =
        gp_infile_text(file, head.xml_offset, head.xml_bytes, "its tags", &region, error);
    bool ok = xml && (gp_czi_acquisition_time(xml, seconds, error) || error->status == GP_INVALID);
    gp_region_free(&region);
    return ok || gp_czi_blame(position, error);
}

/* From the first frame's time to the last one's; not plausible if they are unknown. */
static bool find_span(const gp_czi_scene *scene, const gp_container *container, double *span,
                      gp_error *error) {
    const gp_czi_index *index = container->index;
    *span = listed_span(scene, &index->metadata);
    if (gp_step_is_plausible(*span))
        return true;
    if (!stamped_span(scene, &index->directory, container->file, span, error))
        return false;
    /* More stamps than frames may be stamps of something else, so they are the last resort. */
    if (gp_step_is_plausible(*span) && index->directory.stamp_count == scene->shape.t)
        return true;
    double first, last;
    if (!frame_time(scene, 0, container->file, &first, error) ||
        !frame_time(scene, scene->shape.t - 1, container->file, &last, error))
        return false;
    if (gp_step_is_plausible(last - first))
        *span = last - first;
    return true;
}

bool gp_czi_scene_calibrate(const gp_czi_scene *scene, gp_stored_image *stored, gp_error *error) {
    const gp_czi_index *index = stored->container->index;
    gp_calibration declared = index->metadata.steps, *steps = &stored->image.calibration;
    *steps = (gp_calibration){.x_um = declared.x_um * scene->x_scale,
                              .y_um = declared.y_um * scene->y_scale,
                              .z_um = scene->shape.z > 1 ? declared.z_um : 0,
                              .frame_s = scene->shape.t > 1 ? declared.frame_s : 0};
    if (scene->shape.t == 1 || gp_step_is_plausible(steps->frame_s))
        return true;
    double span;
    if (!find_span(scene, stored->container, &span, error))
        return false;
    steps->frame_s = gp_step_is_plausible(span) ? span / (scene->shape.t - 1) : 0;
    return true;
}
