#include "engine/formats/tiff/dialects/ome_model.h"

#include "engine/formats/metadata/xml.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { IN_OME = 1, IN_IMAGE, IN_PIXELS, IN_TIFF_DATA, IN_UUID, LONGEST_UUID = 127 };

typedef struct {
    gp_region *region;
    gp_ome_model *model;
    int inside; /* how much of OME/Image/Pixels/TiffData/UUID is open */
    char uuid[LONGEST_UUID + 1];
    size_t uuid_length;
    gp_ome_run last; /* thousands of runs may name one file, and then share these strings */
    bool out_of_memory;
} model_builder;

/* Past the declaration and comments, at the root's name. */
static const char *root_of(const char *text) {
    if (strncmp(text, "\xEF\xBB\xBF", 3) == 0)
        text += 3;
    while (text) {
        text += strspn(text, " \t\r\n>]");
        if (strncmp(text, "<!--", 4) == 0)
            text = (text = strstr(text, "-->")) ? text + 2 : NULL;
        else if (strncmp(text, "<?", 2) == 0 || strncmp(text, "<!", 2) == 0)
            text = strchr(text, '>');
        else
            break;
    }
    return text && *text == '<' ? text + 1 : NULL;
}

bool gp_ome_is_document(const char *text) {
    const char *name = root_of(text);
    size_t length = name ? strcspn(name, " \t\r\n/>") : 0;
    return length >= 3 && strncmp(name + length - 3, "OME", 3) == 0 &&
           (length == 3 || name[length - 4] == ':');
}

const char *gp_ome_root_uuid(const char *start, gp_region *region) {
    const char *root = root_of(start), *at = root ? strstr(root, "UUID=") : NULL;
    if (!at || at > root + strcspn(root, ">") || (at[5] != '"' && at[5] != '\''))
        return NULL;
    return gp_region_text(region, at + 6, strcspn(at + 6, "\"'"));
}

static int32_t whole(const char **attributes, const char *name, int32_t fallback) {
    const char *text = gp_xml_attribute(attributes, name);
    long long value = text ? strtoll(text, NULL, 10) : fallback;
    return (int32_t)GP_MAX(GP_MIN(value, INT32_MAX), -2);
}

/* `shared` is a copy made before, which is used again if it is the same. */
static bool keep(model_builder *builder, const char *text, const char **shared, const char **kept) {
    if (!text)
        return true;
    if (!shared || !*shared || strcmp(*shared, text) != 0)
        *kept = gp_region_text(builder->region, text, strlen(text));
    else
        *kept = *shared;
    if (shared)
        *shared = *kept;
    return *kept != NULL;
}

static double quantity(model_builder *builder, const char **attributes, const char *name,
                       gp_step_kind kind) {
    gp_phrase unit_name = {""};
    gp_phrase_add(&unit_name, "%sUnit", name);
    const char *text = gp_xml_attribute(attributes, name);
    const char *unit = text ? gp_xml_attribute(attributes, unit_name.text) : NULL;
    double unit_size = unit ? gp_unit_size(kind, unit) : 1;
    gp_ome_image *image = &builder->model->images[builder->model->image_count - 1];
    if (unit_size == 0 && !image->unknown_units[kind])
        builder->out_of_memory |= !keep(builder, unit, NULL, &image->unknown_units[kind]);
    return text ? gp_decimal(text) * unit_size : 0;
}

static bool add_image(model_builder *builder, const char **attributes) {
    gp_ome_model *model = builder->model;
    gp_ome_image *images =
        gp_region_grow(builder->region, model->images, (size_t)model->image_count, sizeof *images);
    if (!images)
        return false;
    model->images = images;
    gp_ome_image *added = &images[model->image_count++];
    *added = (gp_ome_image){.earliest.t = -1, .latest.t = -1};
    return keep(builder, gp_xml_attribute(attributes, "Name"), NULL, &added->name);
}

/* Some writers leave out the letter of an axis whose size is 1. */
static bool read_order(gp_ome_image *image, const char *letters) {
    if (strlen(letters) < 2)
        return false;
    int next = 2;
    unsigned seen = 0;
    for (letters += 2; *letters; letters++) {
        gp_axis axis = *letters == 'T' ? GP_T : *letters == 'Z' ? GP_Z : GP_C;
        if (*letters != "TZC"[axis] || seen >> axis & 1U)
            return false;
        seen |= 1U << axis;
        image->order[next--] = axis;
    }
    int long_but_unnamed = 0;
    for (gp_axis axis = GP_T; axis <= GP_C; axis++) {
        if (seen >> axis & 1U)
            continue;
        image->order[next--] = axis;
        long_but_unnamed += image->shape.size[axis] > 1;
    }
    return long_but_unnamed <= 1; /* one can only be the slowest */
}

static void read_pixels(model_builder *builder, gp_ome_image *image, const char **attributes) {
    static const char *const sizes[GP_AXES] = {"SizeT", "SizeZ", "SizeC", "SizeY", "SizeX"};
    for (int axis = 0; axis < GP_AXES; axis++)
        image->shape.size[axis] = GP_MAX(whole(attributes, sizes[axis], axis < GP_Y), 0);
    const char *order = gp_xml_attribute(attributes, "DimensionOrder");
    if (!read_order(image, order ? order : "XYZCT"))
        image->shape.t = 0;
    image->calibration.x_um = quantity(builder, attributes, "PhysicalSizeX", GP_STEP_PIXEL);
    image->calibration.y_um = quantity(builder, attributes, "PhysicalSizeY", GP_STEP_PIXEL);
    image->calibration.z_um = fabs(quantity(builder, attributes, "PhysicalSizeZ", GP_STEP_Z));
    image->calibration.frame_s = quantity(builder, attributes, "TimeIncrement", GP_STEP_FRAME);
}

/* A colour is a number, signed or not, whose bytes are RGBA. */
static bool add_channel(model_builder *builder, gp_ome_image *image, const char **attributes) {
    struct gp_ome_channel *channels = gp_region_grow(
        builder->region, image->channels, (size_t)image->channel_count, sizeof *channels);
    if (!channels)
        return false;
    image->channels = channels;
    struct gp_ome_channel *added = &channels[image->channel_count++];
    const char *color = gp_xml_attribute(attributes, "Color");
    added->color = color ? (gp_color)((uint32_t)strtoll(color, NULL, 10) >> 8) : GP_NO_COLOR;
    added->name = "";
    return keep(builder, gp_xml_attribute(attributes, "Name"), NULL, &added->name);
}

static bool add_run(model_builder *builder, gp_ome_image *image, const char **attributes) {
    gp_ome_run *runs =
        gp_region_grow(builder->region, image->runs, (size_t)image->run_count, sizeof *runs);
    if (!runs)
        return false;
    image->runs = runs;
    int32_t count = gp_xml_attribute(attributes, "IFD") ? 1 : -1;
    count = whole(attributes, "PlaneCount", whole(attributes, "NumPlanes", count));
    runs[image->run_count++] =
        (gp_ome_run){.first = {whole(attributes, "FirstT", 0), whole(attributes, "FirstZ", 0),
                               whole(attributes, "FirstC", 0)},
                     .directory = whole(attributes, "IFD", 0),
                     .count = count};
    return true;
}

static void note_plane(model_builder *builder, gp_ome_image *image, const char **attributes) {
    if (whole(attributes, "TheZ", 0) != 0 || whole(attributes, "TheC", 0) != 0 ||
        !gp_xml_attribute(attributes, "DeltaT"))
        return;
    struct gp_ome_moment moment = {whole(attributes, "TheT", 0),
                                   quantity(builder, attributes, "DeltaT", GP_STEP_FRAME)};
    if (moment.t >= 0 && (image->earliest.t < 0 || moment.t < image->earliest.t))
        image->earliest = moment;
    if (moment.t > image->latest.t)
        image->latest = moment;
}

static gp_ome_run *current_run(const model_builder *builder) {
    const gp_ome_image *image = &builder->model->images[builder->model->image_count - 1];
    return &image->runs[image->run_count - 1];
}

/* Closes the elements that cannot contain a new one at `depth`. */
static bool leave_to(model_builder *builder, int depth) {
    bool ok = true;
    if (builder->inside == IN_UUID && depth < IN_UUID && builder->uuid_length) {
        builder->uuid[builder->uuid_length] = '\0';
        ok = keep(builder, builder->uuid, &builder->last.uuid, &current_run(builder)->uuid);
    }
    builder->inside = GP_MIN(builder->inside, depth);
    return ok;
}

static bool in_root(model_builder *builder, const char *name, const char **attributes) {
    gp_ome_model *model = builder->model;
    if (strcmp(name, "Image") == 0) {
        builder->inside = IN_IMAGE;
        return add_image(builder, attributes);
    }
    return strcmp(name, "BinaryOnly") != 0 ||
           (keep(builder, gp_xml_attribute(attributes, "MetadataFile"), NULL,
                 &model->metadata_name) &&
            keep(builder, gp_xml_attribute(attributes, "UUID"), NULL, &model->metadata_uuid));
}

static bool in_image(model_builder *builder, const char *name, const char **attributes) {
    gp_ome_image *image = &builder->model->images[builder->model->image_count - 1];
    bool in_pixels = builder->inside == IN_PIXELS;
    if (strcmp(name, in_pixels ? "Channel" : "LogicalChannel") == 0)
        return add_channel(builder, image, attributes);
    if (strcmp(name, "StageLabel") == 0)
        return keep(builder, gp_xml_attribute(attributes, "Name"), NULL, &image->stage_label);
    if (in_pixels && strcmp(name, "TiffData") == 0) {
        if (!add_run(builder, image, attributes))
            return false;
        builder->inside = IN_TIFF_DATA;
    } else if (in_pixels && strcmp(name, "Plane") == 0) {
        note_plane(builder, image, attributes);
    } else if (!in_pixels && strcmp(name, "Pixels") == 0 && !image->shape.x) {
        read_pixels(builder, image, attributes);
        builder->inside = IN_PIXELS;
    }
    return !builder->out_of_memory;
}

static bool on_element(void *context, int depth, const char *name, const char **attributes) {
    model_builder *builder = context;
    if (!leave_to(builder, depth))
        return false;
    if (builder->inside < depth)
        return true;
    if (depth == 0) {
        builder->inside = IN_OME;
        return keep(builder, gp_xml_attribute(attributes, "UUID"), NULL, &builder->model->uuid);
    }
    if (depth == IN_OME)
        return in_root(builder, name, attributes);
    if (depth <= IN_PIXELS)
        return in_image(builder, name, attributes);
    if (depth != IN_TIFF_DATA || strcmp(name, "UUID") != 0)
        return true;
    builder->inside = IN_UUID;
    builder->uuid_length = 0;
    return keep(builder, gp_xml_attribute(attributes, "FileName"), &builder->last.name,
                &current_run(builder)->name);
}

static bool on_text(void *context, int depth, const char *text, size_t length) {
    model_builder *builder = context;
    if (builder->inside != IN_UUID || depth != IN_TIFF_DATA)
        return true;
    for (size_t i = 0; i < length && builder->uuid_length < LONGEST_UUID; i++)
        if ((unsigned char)text[i] > ' ')
            builder->uuid[builder->uuid_length++] = text[i];
    return true;
}

bool gp_ome_parse(const char *text, gp_region *region, gp_ome_model *model, gp_error *error) {
    static const gp_xml_handlers handlers = {on_element, on_text};
    model_builder builder = {.region = region, .model = model};
    *model = (gp_ome_model){0};
    return gp_xml_parse(text, &handlers, &builder, error) &&
           (leave_to(&builder, 0) || gp_fail_memory(error));
}
