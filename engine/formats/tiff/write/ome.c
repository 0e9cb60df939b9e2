/* OME-XML, schema 2016-06. It has no UUID and no date, so that a rerun gives the same bytes. */
#include "engine/formats/tiff/write/metadata.h"

#include "engine/base/json.h"
#include "engine/formats/metadata/unicode.h"

#include <string.h>

#define OME_NAMESPACE "http://www.openmicroscopy.org/Schemas/OME/2016-06"

/* What stands for the ASCII character in XML, or NULL if it stands for itself. Entities have names
 * where they can, because Bio-Formats garbles numbered ones. A parser turns white space in an
 * attribute into blanks, and a carriage return anywhere into a line feed, unless they are escaped.
 * Other control characters cannot be written in XML at all. */
static const char *escape_of(unsigned char byte, bool in_attribute) {
    static const char *const anywhere[] = {
        ['\r'] = "&#13;", ['&'] = "&amp;", ['<'] = "&lt;", ['>'] = "&gt;"};
    if (byte == '"' || byte == '\n' || byte == '\t')
        return !in_attribute ? NULL : byte == '"' ? "&quot;" : byte == '\n' ? "&#10;" : "&#9;";
    if (byte <= '>' && anywhere[byte])
        return anywhere[byte];
    return byte < ' ' ? "\uFFFD" : NULL;
}

static void add_escaped(gp_text *out, const char *bytes, bool in_attribute) {
    gp_text text = {0};
    gp_unicode_add(&text, bytes);
    for (const char *at = gp_text_string(&text); *at; at += gp_utf8_length(at)) {
        bool forbidden =
            strncmp(at, "\xEF\xBF", 2) == 0 && (uint8_t)at[2] >= 0xBE; /* U+FFFE, U+FFFF */
        const char *escape = forbidden ? "\uFFFD" : escape_of((uint8_t)*at, in_attribute);
        gp_text_add(out, escape ? escape : at,
                    escape ? strlen(escape) : (size_t)gp_utf8_length(at));
    }
    out->failed |= text.failed;
    gp_text_free(&text);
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
    const gp_color *colors = job->samples == 1 ? job->image->channel_colors : NULL;
    for (int c = 0; c < job->image->shape.c / job->samples; c++) {
        gp_text_printf(out, "<Channel ID=\"Channel:0:%d\" SamplesPerPixel=\"%d\"", c, job->samples);
        if (names && names[c][0]) {
            gp_text_puts(out, " Name=\"");
            add_escaped(out, names[c], true);
            gp_text_puts(out, "\"");
        }
        if (colors && colors[c] != GP_NO_COLOR) /* as a signed number whose bytes are RGBA */
            gp_text_printf(out, " Color=\"%d\"", (int32_t)((uint32_t)colors[c] << 8 | 0xFF));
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
