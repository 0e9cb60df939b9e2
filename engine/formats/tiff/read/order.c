#include "engine/formats/tiff/read/order.h"

#include "engine/formats/tiff/read/dialect.h"

#include <inttypes.h>
#include <string.h>

enum { PAGE_AXES = 3 };

static const char *path_of(const gp_series *series) {
    return series->pages[0]->file->path;
}

static gp_axis axis_of(char letter) {
    return letter == 't' ? GP_T : letter == 'z' ? GP_Z : GP_C;
}

bool gp_page_order_accepts(const gp_read_options *options, gp_error *error) {
    const char *axes = options->axes ? options->axes : "";
    bool sound = !options->axes || (axes[0] && !axes[strspn(axes, "tzc")]);
    int open_sizes = 0;
    for (const char *at = axes; sound && *at; at++) {
        sound = !strchr(at + 1, *at);
        open_sizes += options->sizes[axis_of(*at)] <= 0;
    }
    if (!sound)
        return gp_fail(
            error, GP_INVALID,
            "`axes: %s` must be some of the letters t, z and c, each once, slowest first", axes);
    for (int axis = 0; axis < GP_AXES; axis++)
        if (options->sizes[axis] && !strchr(axes, GP_AXIS_LETTERS[axis]))
            return gp_fail(error, GP_INVALID,
                           "`sizes` gives %c, which `axes` does not name; say, for example, "
                           "`axes: tzc` with `sizes: {z: 5, c: 2}`",
                           GP_AXIS_LETTERS[axis]);
    return open_sizes <= 1 ||
           gp_fail(error, GP_INVALID,
                   "`axes: %s` needs `sizes` for all of its axes but one, such as `sizes: {%c: 2}`",
                   axes, axes[strlen(axes) - 1]);
}

static gp_axis resolve(gp_axis axis, gp_axis along) {
    return axis == GP_UNLABELLED ? along : axis;
}

static gp_shape measure(const gp_series *series, gp_axis along) {
    const gp_page_format *format = series->pages[0]->format;
    gp_shape shape = {.size = {1, 1, 1, (int32_t)format->height, (int32_t)format->width}};
    for (int i = 0; i < series->dimension_count; i++)
        shape.size[resolve(series->dimensions[i].axis, along)] *= series->dimensions[i].size;
    return shape;
}

/* Puts a series into the order, from position `start` along an axis. */
static void place(gp_page_order *order, const gp_series *series, gp_axis along, int32_t start) {
    int64_t steps[PAGE_AXES] = {(int64_t)order->sizes[GP_Z] * order->sizes[GP_C],
                                order->sizes[GP_C], 1};
    int64_t at = start * steps[along], strides[GP_MOST_DIMENSIONS];
    int32_t digits[GP_MOST_DIMENSIONS] = {0};
    for (int i = series->dimension_count - 1; i >= 0; i--) {
        gp_axis axis = resolve(series->dimensions[i].axis, along);
        strides[i] = steps[axis];
        steps[axis] *= series->dimensions[i].size;
    }
    for (int page = 0; page < series->page_count; page++) {
        order->pages[at] = series->pages[page];
        for (int i = series->dimension_count - 1; i >= 0; i--) {
            at += strides[i];
            if (++digits[i] < series->dimensions[i].size)
                break;
            at -= strides[i] * digits[i];
            digits[i] = 0;
        }
    }
}

static bool count_pages(const gp_series *members, int count, int64_t *total, gp_error *error) {
    const gp_page_format *first = members->pages[0]->format;
    for (const gp_series *member = members; member < members + count; member++) {
        const gp_page_format *format = member->pages[0]->format;
        if (!gp_pages_alike(first, format))
            return gp_fail(error, GP_FAILED,
                           "%s: its pages are %s, but those of %s are %s; narrow the pattern in "
                           "`path` to files that are alike",
                           path_of(member), gp_page_label(format).text, path_of(members),
                           gp_page_label(first).text);
        *total += member->page_count;
    }
    if (*total > GP_MOST_PAGES || *total * first->samples > INT32_MAX)
        return gp_fail(error, GP_FAILED,
                       "%s: the stack is beyond the limits of %d pages and %d planes",
                       path_of(members), GP_MOST_PAGES, INT32_MAX);
    return true;
}

/* Each member keeps its own axes. */
static bool join_along(const gp_series *members, int count, gp_axis along, gp_page_order *order,
                       gp_error *error) {
    gp_shape first = measure(members, along);
    memcpy(order->sizes, first.size, sizeof order->sizes);
    order->sample_axis = members->sample_axis;
    for (const gp_series *member = members + 1; member < members + count; member++) {
        gp_shape shape = measure(member, along);
        bool fits = member->sample_axis == members->sample_axis;
        for (int axis = 0; axis < PAGE_AXES; axis++)
            fits &= axis == (int)along || shape.size[axis] == first.size[axis];
        if (!fits)
            return gp_fail(error, GP_FAILED,
                           "%s: it is %s, but %s is %s, so they do not join along %c; narrow the "
                           "pattern in `path`, or name the order of all pages with `axes` and "
                           "`sizes`",
                           path_of(member), gp_shape_phrase(shape).text, path_of(members),
                           gp_shape_phrase(first).text, GP_AXIS_LETTERS[along]);
        order->sizes[along] += shape.size[along];
    }
    for (int32_t i = 0, start = 0; i < count; start += measure(&members[i++], along).size[along])
        place(order, &members[i], along, start);
    return true;
}

/* All pages, in the order stored, as one series with the dimensions that the user gave. */
static bool rename_axes(const gp_series *members, int count, const gp_read_options *options,
                        gp_series *renamed, gp_error *error) {
    int64_t given = 1, total = renamed->page_count;
    bool one_open = false;
    for (const char *at = options->axes; *at; at++) {
        int32_t size = options->sizes[axis_of(*at)];
        one_open |= size <= 0;
        given = gp_page_product(given, GP_MAX(size, 1));
    }
    if (one_open ? total % given != 0 : total != given)
        return gp_fail(error, GP_INVALID,
                       "%s%s: there are %" PRId64 " pages, which is not %s%" PRId64
                       ", the product of `sizes`",
                       path_of(members), count > 1 ? " and the files joined to it" : "", total,
                       one_open ? "a multiple of " : "", given);
    for (const char *at = options->axes; *at; at++) {
        int32_t size = options->sizes[axis_of(*at)];
        gp_series_add(renamed, axis_of(*at), size > 0 ? size : total / given);
    }
    const gp_stored_page **to = renamed->pages;
    for (int i = 0; i < count; to += members[i++].page_count)
        memcpy(to, members[i].pages, (size_t)members[i].page_count * sizeof(void *));
    return true;
}

static int32_t channels_of(const gp_series *series, gp_axis along) {
    int32_t samples = (int32_t)series->pages[0]->format->samples;
    return measure(series, along).c * (series->sample_axis == GP_C ? samples : 1);
}

/* Names hold where the members' channels are the image's: the same in each, or one after another.
 */
static bool name_channels(const gp_series *members, int count, gp_axis along, gp_region *region,
                          gp_image *image, gp_error *error) {
    int sources = along == GP_C ? count : 1;
    int64_t channels = 0;
    bool named = false;
    for (int i = 0; i < sources; i++) {
        channels += channels_of(&members[i], along);
        for (int name = 0; name < members[i].name_count; name++)
            named |= members[i].names[name][0] != '\0';
    }
    if (!named || channels != image->shape.c)
        return true;
    const char **names = GP_NEW(region, const char *, channels);
    if (!names)
        return gp_fail_memory(error);
    image->channel_names = names;
    for (const gp_series *member = members; member < members + sources; member++)
        for (int32_t c = 0, own = channels_of(member, along); c < own; c++)
            *names++ = c < member->name_count ? member->names[c] : "";
    return true;
}

static void describe(const gp_series *members, int count, const gp_page_order *order,
                     gp_image *image) {
    image->shape = measure(members, GP_Z);
    memcpy(image->shape.size, order->sizes, sizeof order->sizes);
    image->shape.size[order->sample_axis] *= order->samples;
    image->rgb = order->sample_axis == GP_C && image->shape.c == 3;
    for (int i = 0; i < count; i++)
        image->rgb &= members[i].rgb;
    image->calibration = members->calibration;
}

static bool keeps_axes(int count, const gp_read_options *options) {
    const char *axes = options->axes;
    return !axes ||
           ((count > 1 || options->joined) && !axes[1] && !options->sizes[axis_of(axes[0])]);
}

bool gp_page_order_make(const gp_series *members, int count, const gp_read_options *options,
                        gp_region *region, gp_page_order *order, gp_image *image, gp_error *error) {
    int64_t total = 0;
    if (!count_pages(members, count, &total, error))
        return false;
    order->samples = (int32_t)members->pages[0]->format->samples;
    order->pages = gp_region_array(region, (size_t)total, sizeof(void *));
    if (!order->pages)
        return gp_fail_memory(error);
    gp_axis along = GP_Z;
    if (keeps_axes(count, options)) {
        along = options->axes ? axis_of(options->axes[0]) : GP_Z;
        if (!join_along(members, count, along, order, error))
            return false;
    } else {
        gp_series renamed = {.page_count = (int)total, .sample_axis = GP_C};
        renamed.pages = gp_region_array(region, (size_t)total, sizeof(void *));
        if (!renamed.pages)
            return gp_fail_memory(error);
        /* Samples that the metadata calls slices or frames are renamed along with the pages. */
        if (members->sample_axis != GP_C)
            renamed.sample_axis = axis_of(options->axes[strlen(options->axes) - 1]);
        if (!rename_axes(members, count, options, &renamed, error) ||
            !join_along(&renamed, 1, along, order, error))
            return false;
    }
    describe(members, count, order, image);
    return name_channels(members, count, along, region, image, error);
}

gp_shape gp_page_order_chunk(const gp_page_order *order, gp_shape shape) {
    gp_shape chunk = {.size = {1, 1, 1, 1, 1}};
    int64_t count = (int64_t)order->sizes[GP_T] * order->sizes[GP_Z] * order->sizes[GP_C];
    for (int64_t i = 0; i < count; i++) {
        const gp_stored_page *page = order->pages[i];
        const gp_page_format *format = page->format;
        if (gp_decoder_interleaves(format))
            chunk.size[order->sample_axis] = GP_MAX(chunk.size[order->sample_axis], order->samples);
        if (format->turned)
            chunk.size[order->column_axis] = shape.size[order->column_axis];
        chunk.y = GP_MAX(chunk.y, page->flat ? 1 : (int32_t)format->chunk_height);
        chunk.x = GP_MAX(chunk.x, (int32_t)format->chunk_width);
    }
    chunk.y = GP_MIN(chunk.y, shape.y);
    chunk.x = GP_MIN(chunk.x, shape.x);
    return chunk;
}

size_t gp_page_order_find(const gp_page_order *order, const gp_patch *patch, gp_dtype dtype,
                          gp_want *wants) {
    if (patch->height <= 0 || patch->width <= 0)
        return 0;
    int32_t at[PAGE_AXES] = {patch->t, patch->z, patch->c};
    uint32_t sample = (uint32_t)(at[order->sample_axis] % order->samples);
    at[order->sample_axis] /= order->samples;
    int64_t index =
        ((int64_t)at[GP_T] * order->sizes[GP_Z] + at[GP_Z]) * order->sizes[GP_C] + at[GP_C];
    const gp_stored_page *page = order->pages[index];
    gp_box box = {(uint32_t)patch->y, (uint32_t)patch->x, (uint32_t)patch->height,
                  (uint32_t)patch->width};
    if (!page->format->turned) {
        if (wants)
            *wants = (gp_want){page, sample, box, patch->data, patch->pitch_bytes};
        return 1;
    }
    const gp_turned_page *turned = (const gp_turned_page *)page;
    gp_box column = {.top = box.left, .left = turned->column, .rows = box.columns, .columns = 1};
    for (size_t y = 0; wants && y < box.rows; y++)
        wants[y] =
            (gp_want){turned->rows[(box.top + y) * (size_t)turned->row_step], sample, column,
                      (uint8_t *)patch->data + y * patch->pitch_bytes, gp_dtype_bytes(dtype)};
    return box.rows;
}
