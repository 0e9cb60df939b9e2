#include "engine/formats/lif/project.h"

#include "engine/formats/metadata/units.h"
#include "engine/formats/metadata/xml_roles.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum {
    HEADER = 1,
    EXTENSION,
    ELEMENT,
    CHILDREN,
    MEMORY,
    DATA,
    PHOTON_LIST,
    IMAGE,
    DESCRIPTION,
    DIMENSIONS,
    DIMENSION,
    CHANNELS,
    CHANNEL,
    PROPERTY,
    KEY,
    VALUE,
    STAMPS,
    STAMP,
    ATTACHMENT,
    SETTING,
    SEQUENCE,
    STEPS,
    STEP,
    SPECTRUM,
    BAND,
    DETECTORS,
    DETECTOR
};

static const gp_xml_rule rules[] = {
    {0, HEADER, "LMSDataContainerHeader"},
    {0, EXTENSION, "LMSDataContainerEnhancedHeader"},
    {0, DATA, "Data"}, /* as some .lof files start */
    {HEADER, ELEMENT, "Element"},
    {ELEMENT, CHILDREN, "Children"},
    {CHILDREN, ELEMENT, "Element"},
    {ELEMENT, MEMORY, "Memory"},
    {ELEMENT, DATA, "Data"},
    {DATA, PHOTON_LIST, "SingleMoleculeDetection"},
    {DATA, IMAGE, "Image"},
    {IMAGE, DESCRIPTION, "ImageDescription"},
    {DESCRIPTION, DIMENSIONS, "Dimensions"},
    {DIMENSIONS, DIMENSION, "DimensionDescription"},
    {DESCRIPTION, CHANNELS, "Channels"},
    {CHANNELS, CHANNEL, "ChannelDescription"},
    {CHANNEL, PROPERTY, "ChannelProperty"},
    {PROPERTY, KEY, "Key"},
    {PROPERTY, VALUE, "Value"},
    {IMAGE, STAMPS, "TimeStampList"},
    {STAMPS, STAMP, "TimeStamp"},
    {IMAGE, ATTACHMENT, "Attachment"},
    {ATTACHMENT, SETTING, "ATLConfocalSettingDefinition"},
    {ATTACHMENT, SEQUENCE, "LDM_Block_Sequential"},
    {SEQUENCE, STEPS, "LDM_Block_Sequential_List"},
    {STEPS, STEP, "ATLConfocalSettingDefinition"},
    {SETTING, SPECTRUM, "Spectro"},
    {STEP, SPECTRUM, "Spectro"},
    {SPECTRUM, BAND, "MultiBand"},
    {SETTING, DETECTORS, "DetectorList"},
    {STEP, DETECTORS, "DetectorList"},
    {DETECTORS, DETECTOR, "Detector"},
    {0},
};

enum { LONGEST_FOLDER = 1000, MOST_DETECTORS = 64 };

typedef struct element {
    struct element *parent;
    const char *name, *block_id;
    bool block_is_empty;
    gp_lif_image *image;
} element;

typedef struct {
    gp_lif_project *project;
    gp_region *region;
    gp_lif_image *last;
    element *open;
    bool key_is_dye;
    /* Of the open setting, whose bands and detectors meet by their channel numbers. */
    struct {
        int64_t channel;
        const char *dye;
    } bands[MOST_DETECTORS];
    int64_t detectors[MOST_DETECTORS];
    int band_count, detector_count;
} parsing;

static const char *text_of(const char **attributes, const char *name) {
    const char *text = gp_xml_attribute(attributes, name);
    return text ? text : "";
}

static int64_t number_of(const char **attributes, const char *name, int64_t fallback) {
    const char *text = gp_xml_attribute(attributes, name);
    if (!text)
        return fallback;
    char *end;
    long long value = strtoll(text, &end, 10);
    return end == text || *end || value < 0 ? -1 : value;
}

static const char *keep(const parsing *job, const char *text) {
    return gp_region_text(job->region, text, strlen(text));
}

/* Leaves NULL for no name. The dyes of Leica's own list have its name in front. */
static bool keep_dye(const parsing *job, const char *text, const char **dye) {
    text += strncmp(text, "Leica/", 6) == 0 ? 6 : 0;
    *dye = text[0] ? keep(job, text) : NULL;
    return *dye || !text[0];
}

/* The outermost element is the project, whose name is the file's and is left out of the others. */
static bool open_element(parsing *job, const char *name) {
    element *parent = job->open, *opened = GP_NEW(job->region, element, 1);
    if (!opened)
        return false;
    bool in_folder = parent->parent && parent->parent->parent &&
                     strnlen(parent->name, LONGEST_FOLDER) < LONGEST_FOLDER;
    opened->parent = parent;
    opened->name =
        in_folder ? gp_region_printf(job->region, "%s/%s", parent->name, name) : keep(job, name);
    job->open = opened;
    return opened->name != NULL;
}

static bool open_image(parsing *job) {
    gp_lif_image *image = GP_NEW(job->region, gp_lif_image, 1);
    if (!image)
        return false;
    image->name = job->open->name;
    *(job->last ? &job->last->next : &job->project->first) = image;
    job->last = job->open->image = image;
    job->project->image_count++;
    return true;
}

static bool add_dimension(const parsing *job, const char **attributes) {
    gp_lif_image *image = job->last;
    const char *unit = keep(job, text_of(attributes, "Unit"));
    image->dimensions = gp_region_grow(job->region, image->dimensions,
                                       (size_t)image->dimension_count, sizeof *image->dimensions);
    if (!unit || !image->dimensions)
        return false;
    image->dimensions[image->dimension_count++] =
        (gp_lif_dimension){.id = number_of(attributes, "DimID", -1),
                           .size = number_of(attributes, "NumberOfElements", -1),
                           .step_bytes = number_of(attributes, "BytesInc", -1),
                           .step_bits = number_of(attributes, "BitInc", 0),
                           .origin = gp_decimal(text_of(attributes, "Origin")),
                           .length = gp_decimal(text_of(attributes, "Length")),
                           .unit = unit};
    return true;
}

static gp_color color_named(const char *name) {
    static const struct {
        const char *name;
        gp_color color;
    } tables[] = {{"Red", 0xFF0000},  {"Green", 0x00FF00},   {"Blue", 0x0000FF},
                  {"Cyan", 0x00FFFF}, {"Magenta", 0xFF00FF}, {"Yellow", 0xFFFF00},
                  {"Gray", 0xFFFFFF}, {"Grey", 0xFFFFFF}};
    for (size_t i = 0; i < sizeof tables / sizeof *tables; i++)
        if (strcasecmp(name, tables[i].name) == 0)
            return tables[i].color;
    return GP_NO_COLOR;
}

static bool add_channel(const parsing *job, const char **attributes) {
    gp_lif_image *image = job->last;
    image->channels = gp_region_grow(job->region, image->channels, (size_t)image->channel_count,
                                     sizeof *image->channels);
    if (!image->channels)
        return false;
    image->channels[image->channel_count++] =
        (gp_lif_channel){.offset_bytes = number_of(attributes, "BytesInc", -1),
                         .offset_bits = number_of(attributes, "BitInc", 0),
                         .bits = number_of(attributes, "Resolution", -1),
                         .data_type = number_of(attributes, "DataType", 0),
                         .tag = number_of(attributes, "ChannelTag", 0),
                         .color = color_named(text_of(attributes, "LUTName"))};
    return true;
}

static bool add_stamp(const parsing *job, uint64_t stamp) {
    gp_lif_image *image = job->last;
    image->stamps =
        gp_region_grow(job->region, image->stamps, (size_t)image->stamp_count, sizeof stamp);
    if (image->stamps)
        image->stamps[image->stamp_count++] = stamp;
    return image->stamps != NULL;
}

/* Since LAS X 3.1 they are one text of hexadecimal numbers. */
static bool add_stamps(const parsing *job, const char *text) {
    for (char *end;; text = end) {
        uint64_t stamp = strtoull(text, &end, 16);
        if (end == text)
            return true;
        if (!add_stamp(job, stamp))
            return false;
    }
}

static bool add_band(parsing *job, const char **attributes) {
    if (job->band_count == MOST_DETECTORS)
        return true;
    job->bands[job->band_count].channel = number_of(attributes, "Channel", -1);
    return keep_dye(job, text_of(attributes, "DyeName"), &job->bands[job->band_count++].dye);
}

static bool add_dye(const parsing *job, gp_lif_dyes *dyes, const char *dye) {
    dyes->at = gp_region_grow(job->region, dyes->at, (size_t)dyes->count, sizeof dye);
    if (dyes->at)
        dyes->at[dyes->count++] = dye;
    return dyes->at != NULL;
}

static bool close_setting(parsing *job, bool is_step) {
    gp_lif_image *image = job->last;
    for (int i = 0; i < job->detector_count; i++) {
        const char *dye = NULL;
        for (int band = 0; band < job->band_count; band++)
            dye = job->bands[band].channel == job->detectors[i] ? job->bands[band].dye : dye;
        if (!add_dye(job, is_step ? &image->sequential_dyes : &image->active_dyes, dye))
            return false;
    }
    for (int band = 0; !is_step && band < job->band_count; band++)
        if (job->bands[band].dye && !add_dye(job, &image->band_dyes, job->bands[band].dye))
            return false;
    job->band_count = job->detector_count = 0;
    return true;
}

static bool open_role(void *context, int role, const char **attributes) {
    parsing *job = context;
    switch (role) {
    case HEADER:
        job->project->version = number_of(attributes, "Version", -1);
        return true;
    case EXTENSION:
        job->project->is_extension = true;
        return true;
    case ELEMENT:
        return open_element(job, text_of(attributes, "Name"));
    case MEMORY:
        job->open->block_is_empty = number_of(attributes, "Size", -1) == 0;
        job->open->block_id = keep(job, text_of(attributes, "MemoryBlockID"));
        return job->open->block_id != NULL;
    case PHOTON_LIST:
        job->project->photon_list_count++;
        return true;
    case IMAGE:
        return open_image(job);
    case DIMENSION:
        return add_dimension(job, attributes);
    case CHANNEL:
        return add_channel(job, attributes);
    case STAMP:
        return add_stamp(job, (uint64_t)number_of(attributes, "HighInteger", 0) << 32 |
                                  (uint32_t)strtoll(text_of(attributes, "LowInteger"), NULL, 10));
    case BAND:
        return add_band(job, attributes);
    case DETECTOR:
        if (number_of(attributes, "IsActive", 0) == 1 && job->detector_count < MOST_DETECTORS)
            job->detectors[job->detector_count++] = number_of(attributes, "Channel", -1);
        return true;
    default:
        return true;
    }
}

static bool close_role(void *context, int role, const char *text) {
    parsing *job = context;
    switch (role) {
    case ELEMENT:
        if (job->open->image) {
            job->open->image->block_id = job->open->block_id;
            job->open->image->has_samples = job->open->block_id && !job->open->block_is_empty;
        }
        job->open = job->open->parent;
        return true;
    case KEY:
    case PROPERTY:
        job->key_is_dye = role == KEY && strcmp(text, "DyeName") == 0;
        return true;
    case VALUE:
        return !job->key_is_dye ||
               keep_dye(job, text, &job->last->channels[job->last->channel_count - 1].dye);
    case STAMPS:
        return add_stamps(job, text);
    case SETTING:
    case STEP:
        return close_setting(job, role == STEP);
    default:
        return true;
    }
}

bool gp_lif_project_parse(gp_lif_project *project, const char *xml, gp_region *region,
                          gp_error *error) {
    static const gp_xml_roles roles = {rules, open_role, close_role};
    element outside = {.name = ""};
    parsing job = {project, region, .open = &outside};
    if (gp_xml_parse_roles(xml, &roles, &job, error))
        return true;
    gp_error fault = *error;
    return fault.status == GP_INVALID &&
           gp_fail(error, GP_FAILED, "its XML is damaged at %s; copy or export the file again",
                   fault.text);
}
