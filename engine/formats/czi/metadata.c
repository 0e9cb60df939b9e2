#include "engine/formats/czi/metadata.h"

#include "engine/base/words.h"
#include "engine/formats/metadata/units.h"
#include "engine/formats/metadata/xml_roles.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum {
    DOCUMENT = 1,
    METADATA,
    INFORMATION,
    IMAGE,
    SIZE_T,
    SIZE_Z,
    SIZE_C,
    DIMENSIONS,
    CHANNELS,
    CHANNEL,
    CHANNEL_NAME,
    COLOR,
    DISPLAY,
    SHOWN_CHANNELS,
    SHOWN_CHANNEL,
    AXIS_T,
    POSITIONS,
    INTERVAL,
    INCREMENT,
    LIST,
    OFFSETS,
    AXIS_S,
    SCENES,
    SCENE,
    WELL,
    SCALING,
    ITEMS,
    DISTANCE,
    METRES,
    TAGS,
    ACQUISITION_TIME
};

static const gp_xml_rule document_rules[] = {
    {0, DOCUMENT, "ImageDocument"},
    {DOCUMENT, METADATA, "Metadata"},
    {METADATA, INFORMATION, "Information"},
    {INFORMATION, IMAGE, "Image"},
    {IMAGE, SIZE_T, "SizeT"},
    {IMAGE, SIZE_Z, "SizeZ"},
    {IMAGE, SIZE_C, "SizeC"},
    {IMAGE, DIMENSIONS, "Dimensions"},
    {DIMENSIONS, CHANNELS, "Channels"},
    {CHANNELS, CHANNEL, "Channel"},
    {CHANNEL, CHANNEL_NAME, "Name"},
    {CHANNEL, COLOR, "Color"},
    {DIMENSIONS, AXIS_T, "T"},
    {AXIS_T, POSITIONS, "Positions"},
    {POSITIONS, INTERVAL, "Interval"},
    {INTERVAL, INCREMENT, "Increment"},
    {POSITIONS, LIST, "List"},
    {LIST, OFFSETS, "Offsets"},
    {DIMENSIONS, AXIS_S, "S"},
    {AXIS_S, SCENES, "Scenes"},
    {SCENES, SCENE, "Scene"},
    {SCENE, WELL, "Shape"},
    {METADATA, DISPLAY, "DisplaySetting"},
    {DISPLAY, SHOWN_CHANNELS, "Channels"},
    {SHOWN_CHANNELS, SHOWN_CHANNEL, "Channel"},
    {SHOWN_CHANNEL, COLOR, "Color"},
    {METADATA, SCALING, "Scaling"},
    {SCALING, ITEMS, "Items"},
    {ITEMS, DISTANCE, "Distance"},
    {DISTANCE, METRES, "Value"},
    {0},
};

typedef struct {
    gp_czi_metadata *metadata;
    gp_region *region;
    gp_czi_channel *channel; /* the one that is open */
    double *step;            /* what the open Distance is of, or NULL */
} parsing;

static bool keep_name(const parsing *job, const char *text, const char **name) {
    if (*name || !text || !text[0])
        return true;
    *name = gp_region_text(job->region, text, strlen(text));
    return *name != NULL;
}

static bool open_channel(parsing *job, gp_czi_channel_list *list, const char **attributes) {
    list->at = gp_region_grow(job->region, list->at, (size_t)list->count, sizeof *list->at);
    if (!list->at)
        return false;
    job->channel = &list->at[list->count++];
    job->channel->color = GP_NO_COLOR;
    return keep_name(job, gp_xml_attribute(attributes, "Name"), &job->channel->name);
}

static int32_t whole_number(const char *text) {
    long long value = strtoll(text, NULL, 10);
    return value >= 0 && value <= INT32_MAX ? (int32_t)value : 0;
}

static bool open_scene(const parsing *job, const char **attributes) {
    gp_czi_metadata *metadata = job->metadata;
    metadata->scenes = gp_region_grow(job->region, metadata->scenes, (size_t)metadata->scene_count,
                                      sizeof *metadata->scenes);
    if (!metadata->scenes)
        return false;
    const char *index = gp_xml_attribute(attributes, "Index");
    gp_czi_scene_name *scene = &metadata->scenes[metadata->scene_count];
    scene->index = index ? whole_number(index) : metadata->scene_count;
    metadata->scene_count++;
    return keep_name(job, gp_xml_attribute(attributes, "Name"), &scene->name);
}

/* The positions of every well have the same names, so the well's goes in front. */
static bool name_well(const parsing *job, const char *well) {
    gp_czi_scene_name *scene = &job->metadata->scenes[job->metadata->scene_count - 1];
    if (!scene->name)
        return keep_name(job, well, &scene->name);
    if (!well || !well[0] || strcmp(well, scene->name) == 0 || strchr(scene->name, '/'))
        return true;
    scene->name = gp_region_printf(job->region, "%s/%s", well, scene->name);
    return scene->name != NULL;
}

static double *step_named(gp_calibration *steps, const char *id) {
    if (!id || !id[0] || id[1])
        return NULL;
    return id[0] == 'X'   ? &steps->x_um
           : id[0] == 'Y' ? &steps->y_um
           : id[0] == 'Z' ? &steps->z_um
                          : NULL;
}

static bool open_element(void *context, int role, const char **attributes) {
    parsing *job = context;
    switch (role) {
    case CHANNEL:
        return open_channel(job, &job->metadata->acquired, attributes);
    case SHOWN_CHANNEL:
        return open_channel(job, &job->metadata->displayed, attributes);
    case SCENE:
        return open_scene(job, attributes);
    case WELL:
        return name_well(job, gp_xml_attribute(attributes, "Name"));
    case DISTANCE:
        job->step = step_named(&job->metadata->steps, gp_xml_attribute(attributes, "Id"));
        return true;
    default:
        return true;
    }
}

/* #AARRGGBB or #RRGGBB */
static gp_color parse_color(const char *text) {
    text = gp_skip_blanks(text);
    size_t digits = text[0] == '#' ? strspn(text + 1, "0123456789abcdefABCDEF") : 0;
    return digits == 6 || digits == 8 ? (gp_color)(strtoul(text + 1, NULL, 16) & 0xFFFFFF)
                                      : GP_NO_COLOR;
}

static bool parse_times(const parsing *job, const char *text) {
    gp_czi_metadata *metadata = job->metadata;
    const char *blanks = " \t\r\n";
    for (text += strspn(text, blanks); *text; text += strspn(text, blanks)) {
        metadata->times = gp_region_grow(job->region, metadata->times, (size_t)metadata->time_count,
                                         sizeof *metadata->times);
        if (!metadata->times)
            return false;
        metadata->times[metadata->time_count++] = gp_decimal(text);
        text += strcspn(text, blanks);
    }
    return true;
}

static bool close_element(void *context, int role, const char *text) {
    const parsing *job = context;
    if (role == CHANNEL_NAME)
        return keep_name(job, text, &job->channel->name);
    if (role == OFFSETS)
        return parse_times(job, text);
    if (role >= SIZE_T && role <= SIZE_C)
        job->metadata->promised.size[GP_T + role - SIZE_T] = whole_number(text);
    else if (role == COLOR)
        job->channel->color = parse_color(text);
    else if (role == INCREMENT)
        job->metadata->steps.frame_s = fabs(gp_decimal(text));
    else if (role == METRES && job->step)
        *job->step = fabs(gp_decimal(text)) * 1e6;
    return true;
}

bool gp_czi_metadata_parse(gp_czi_metadata *metadata, const char *xml, gp_region *region,
                           gp_error *error) {
    static const gp_xml_roles roles = {document_rules, open_element, close_element};
    return gp_xml_parse_roles(xml, &roles, &(parsing){metadata, region}, error);
}

static gp_czi_channel channel_in(gp_czi_channel_list list, int64_t index) {
    return index >= 0 && index < list.count ? list.at[index] : (gp_czi_channel){NULL, GP_NO_COLOR};
}

gp_czi_channel gp_czi_metadata_channel(const gp_czi_metadata *metadata, int64_t index) {
    gp_czi_channel acquired = channel_in(metadata->acquired, index);
    gp_czi_channel displayed = channel_in(metadata->displayed, index);
    return (gp_czi_channel){acquired.name ? acquired.name : displayed.name,
                            displayed.color != GP_NO_COLOR ? displayed.color : acquired.color};
}

/* 2024-09-03T15:48:45.0900374Z, or with +01:00 for the Z. */
static bool close_tag(void *context, int role, const char *text) {
    struct tm minute = {0}, zone = {0};
    char *rest = role == ACQUISITION_TIME ? strptime(text, " %Y-%m-%dT%H:%M:", &minute) : NULL;
    if (!rest)
        return true;
    double seconds = strtod(rest, &rest);
    long offset = strptime(rest, "%z", &zone) ? zone.tm_gmtoff : 0;
    *(double *)context = (double)(timegm(&minute) - offset) + seconds;
    return true;
}

bool gp_czi_acquisition_time(const char *xml, double *seconds, gp_error *error) {
    static const gp_xml_rule rules[] = {{0, METADATA, "METADATA"},
                                        {METADATA, TAGS, "Tags"},
                                        {TAGS, ACQUISITION_TIME, "AcquisitionTime"},
                                        {0}};
    static const gp_xml_roles roles = {rules, NULL, close_tag};
    *seconds = NAN;
    return gp_xml_parse_roles(xml, &roles, seconds, error);
}
