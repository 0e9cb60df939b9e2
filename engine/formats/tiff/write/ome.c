/* OME-XML, schema 2016-06. It has no UUID and no date, so that a rerun gives the same bytes. */
#include "engine/formats/tiff/write/metadata.h"

#include "engine/base/json.h"
#include "engine/formats/metadata/unicode.h"

#include <string.h>

#define OME_NAMESPACE "http://www.openmicroscopy.org/Schemas/OME/2016-06"

/* A parser turns white space in an attribute into blanks, and a carriage return anywhere into a
 * line feed, unless they are escaped. Other control characters cannot be written in XML at all. */
static void add_escaped(gp_text *out, const char *text, bool in_attribute) {
    while (*text) {
        uint32_t character = gp_unicode_next(&text);
        if (character < 0x80 && strchr(in_attribute ? "<>&\r\"\n\t" : "<>&\r", (int)character))
            gp_text_printf(out, "&#%u;", character);
        else if ((character < 0x20 && character != '\n' && character != '\t') ||
                 character == 0xFFFE || character == 0xFFFF)
            gp_unicode_add_utf8(out, 0xFFFD);
        else
            gp_unicode_add_utf8(out, character);
    }
}

static void add_step(gp_text *out, const char *name, double step, const char *unit) {
    if (!gp_step_is_known(step))
        return;
    gp_text_printf(out, " %s=\"", name);
    gp_json_digits(out, step);
    gp_text_printf(out, "\" %sUnit=\"%s\"", name, unit);
}

static void add_channels(const gp_write_job *job, gp_text *out) {
    const char *const *names = job->samples == 1 ? job->image->channel_names : NULL;
    for (int c = 0; c < job->image->shape.c / job->samples; c++) {
        gp_text_printf(out, "<Channel ID=\"Channel:0:%d\" SamplesPerPixel=\"%d\"", c, job->samples);
        if (names && names[c][0]) {
            gp_text_puts(out, " Name=\"");
            add_escaped(out, names[c], true);
            gp_text_puts(out, "\"");
        }
        gp_text_puts(out, "/>\n");
    }
}

static void add_pixels(const gp_write_job *job, gp_text *out) {
    const gp_image *image = job->image;
    gp_text_printf(out,
                   "<Pixels ID=\"Pixels:0\" DimensionOrder=\"XYCZT\" Type=\"%s\" SizeX=\"%d\" "
                   "SizeY=\"%d\" SizeC=\"%d\" SizeZ=\"%d\" SizeT=\"%d\" Interleaved=\"%s\" "
                   "BigEndian=\"%s\"",
                   image->dtype == GP_F32 ? "float" : gp_dtype_names[image->dtype], image->shape.x,
                   image->shape.y, image->shape.c, image->shape.z, image->shape.t,
                   job->samples > 1 ? "true" : "false",
                   __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ ? "true" : "false");
    add_step(out, "PhysicalSizeX", image->calibration.x_um, "µm");
    add_step(out, "PhysicalSizeY", image->calibration.y_um, "µm");
    add_step(out, "PhysicalSizeZ", image->calibration.z_um, "µm");
    add_step(out, "TimeIncrement", image->calibration.frame_s, "s");
    gp_text_puts(out, ">\n");
    add_channels(job, out);
    gp_text_printf(out, "<TiffData IFD=\"0\" PlaneCount=\"%lld\"/>\n</Pixels>\n",
                   (long long)job->pages);
}

void gp_metadata_ome(const gp_write_job *job, gp_tiff_metadata *out) {
    gp_text *xml = &out->description;
    gp_text_puts(xml, "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
                      "<OME xmlns=\"" OME_NAMESPACE "\" "
                      "xmlns:xsi=\"http://www.w3.org/2001/XMLSchema-instance\" "
                      "xsi:schemaLocation=\"" OME_NAMESPACE " " OME_NAMESPACE "/ome.xsd\" "
                      "Creator=\"gpipe " GP_VERSION "\">\n<Image ID=\"Image:0\">\n");
    if (job->options->provenance) {
        gp_text_puts(xml, "<Description>");
        add_escaped(xml, job->options->provenance, false);
        gp_text_puts(xml, "</Description>\n");
    }
    add_pixels(job, xml);
    gp_text_puts(xml, "</Image>\n</OME>");
}
