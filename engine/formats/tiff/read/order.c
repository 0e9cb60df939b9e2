#include "engine/formats/tiff/read/order.h"

#include "engine/formats/join.h"
#include "engine/formats/tiff/read/frames.h"

#include <inttypes.h>
#include <stdlib.h>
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

static bool fits_beside(const gp_series *member, const gp_series *first, gp_axis along) {
    gp_shape shape = measure(member, along), wanted = measure(first, along);
    shape.size[along] = wanted.size[along];
    return member->sample_axis == first->sample_axis &&
           memcmp(shape.size, wanted.size, sizeof shape.size) == 0;
}

/* As the last file of an acquisition that stopped within a frame does. */
static bool ends_with_part_of_a_frame(const gp_series *members, int count, gp_axis along) {
    const gp_series *last = &members[count - 1];
    return along == GP_T && !fits_beside(last, members, along) &&
           last->page_count < members->page_count;
}

/* Each member keeps its own axes. */
static bool join_along(const gp_series *members, int count, gp_axis along, gp_page_order *order,
                       gp_error *error) {
    gp_shape first = measure(members, along);
    memcpy(order->sizes, first.size, sizeof order->sizes);
    order->sample_axis = members->sample_axis;
    for (int i = 1; i < count; i++) {
        gp_shape shape = measure(&members[i], along);
        if (!fits_beside(&members[i], members, along)) {
            gp_fail(
                error, GP_FAILED,
                "%s: it is %s, but %s is %s, so they do not join along %c; narrow the pattern in "
                "`path`, or name the order of all pages with `axes` and `sizes`",
                path_of(&members[i]), gp_shape_phrase(shape).text, path_of(members),
                gp_shape_phrase(first).text, GP_AXIS_LETTERS[along]);
            return i + 1 == count && ends_with_part_of_a_frame(members, count, along) &&
                   gp_suggest_incomplete(error);
        }
        order->sizes[along] += shape.size[along];
    }
    for (int32_t i = 0, start = 0; i < count; start += measure(&members[i++], along).size[along])
        place(order, &members[i], along, start);
    return true;
}

/* `renamed` has fewer pages than its dimensions need, and `error` says so. */
static bool keep_whole_frames(gp_series *renamed, const gp_series_request *request,
                              gp_error *error) {
    const gp_read_options *options = request->options;
    gp_axis slowest = axis_of(options->axes[0]), axis = slowest;
    for (const char *at = options->axes + 1; *at; at++) {
        if (options->sizes[axis_of(*at)] <= 0)
            return false; /* the pages that are there do not tell how long this axis was to be */
        if (*at == 't' && options->sizes[slowest] > 0)
            axis = GP_T;
    }
    gp_frame_count frames;
    if (!gp_frames_count(renamed, axis, &frames, error) || !frames.whole)
        return false;
    if (!options->incomplete)
        return gp_suggest_incomplete(error);
    gp_log_say(request->log, GP_LOG_WARNING, "%s; taking the first %d of %d along %c", error->text,
               frames.whole, frames.planned, GP_AXIS_LETTERS[axis]);
    return gp_frames_keep(renamed, frames, request->region, error);
}

/* Gives `renamed` all pages, in the order stored, and the dimensions that the user gave. */
static bool rename_axes(const gp_series *members, int count, const gp_series_request *request,
                        gp_series *renamed, gp_error *error) {
    const gp_read_options *options = request->options;
    const gp_stored_page **to = renamed->pages;
    for (int i = 0; i < count; to += members[i++].page_count)
        memcpy(to, members[i].pages, (size_t)members[i].page_count * sizeof(void *));
    int64_t given = 1, total = renamed->page_count;
    bool one_open = false;
    for (const char *at = options->axes; *at; at++) {
        int32_t size = options->sizes[axis_of(*at)];
        one_open |= size <= 0;
        given = gp_page_product(given, GP_MAX(size, 1));
    }
    for (const char *at = options->axes; *at; at++) {
        int32_t size = options->sizes[axis_of(*at)];
        gp_series_add(renamed, axis_of(*at), size > 0 ? size : GP_CEIL_DIV(total, given));
    }
    if (one_open ? total % given == 0 : total == given)
        return true;
    gp_fail(error, GP_INVALID,
            "%s%s: there are %" PRId64 " pages, which is not %s%" PRId64 ", the product of `sizes`",
            path_of(members), count > 1 ? " and the files joined to it" : "", total,
            one_open ? "a multiple of " : "", given);
    return (one_open || total < given) && keep_whole_frames(renamed, request, error);
}

static int32_t channels_of(const gp_series *series, gp_axis along) {
    int32_t samples = (int32_t)series->pages[0]->format->samples;
    return measure(series, along).c * (series->sample_axis == GP_C ? samples : 1);
}

/* The members' names and colours hold if their channels are the image's: one member's after
 * another's when they are joined along C, and otherwise the first member's. */
static bool describe_channels(const gp_series *members, int count, gp_axis along, gp_region *region,
                              gp_image *image, gp_error *error) {
    const gp_series *end = members + (along == GP_C ? count : 1);
    int64_t channels = 0, described = 0;
    for (const gp_series *member = members; member < end; member++) {
        channels += channels_of(member, along);
        described += member->name_count + member->color_count;
    }
    if (!described || channels != image->shape.c)
        return true;
    const char **names = GP_NEW(region, const char *, channels);
    gp_color *colors = GP_NEW(region, gp_color, channels);
    if (!names || !colors)
        return gp_fail_memory(error);
    int32_t at = 0;
    for (const gp_series *member = members; member < end; member++) {
        for (int32_t c = 0, own = channels_of(member, along); c < own; c++, at++) {
            names[at] = c < member->name_count ? member->names[c] : "";
            colors[at] = c < member->color_count ? member->colors[c] : GP_NO_COLOR;
            if (names[at][0])
                image->channel_names = names;
            if (colors[at] != GP_NO_COLOR)
                image->channel_colors = colors;
        }
    }
    return true;
}

static void describe(const gp_series *members, int count, gp_axis along, gp_page_order *order,
                     gp_image *image) {
    image->shape = measure(members, GP_Z);
    memcpy(image->shape.size, order->sizes, sizeof order->sizes);
    image->shape.size[order->sample_axis] *= order->samples;
    image->rgb = order->sample_axis == GP_C && image->shape.c == 3;
    image->opaque_rgba = order->sample_axis == GP_C && image->shape.c == 4;
    for (const gp_series *member = members; member < members + count; member++) {
        image->rgb &= member->rgb;
        image->opaque_rgba &= member->rgba;
        if (member->turned) {
            order->column_axis = resolve(member->column_axis, along);
            order->columns =
                (int32_t)((const gp_turned_page *)member->pages[0])->rows[0]->format->width;
        }
    }
    image->calibration = members->calibration;
}

/* With files of equal length, `sizes` says how many files each step along an axis takes. */
static bool check_grid(const gp_series *members, const char *const *paths, int count,
                       const gp_series *renamed, const gp_log *log, gp_error *error) {
    for (int i = 0; i < count; i++)
        if (members[i].page_count != members->page_count)
            return true;
    int64_t steps[PAGE_AXES], pages = 1;
    int step_count = 0;
    for (int i = renamed->dimension_count - 1; i > 0; i--) {
        pages *= renamed->dimensions[i].size;
        steps[step_count++] = pages % members->page_count ? 0 : pages / members->page_count;
    }
    return gp_join_check_grid(paths, count, steps, step_count, log, error);
}

/* `renamed` has no dimensions if the members have kept their own. */
static bool check_join(const gp_series *members, int count, gp_axis along, const gp_series *renamed,
                       const gp_image *image, const gp_series_request *request, gp_error *error) {
    gp_join_member *joined = calloc((size_t)count, sizeof *joined);
    const char **paths = calloc((size_t)count, sizeof *paths);
    bool ok = (joined && paths) || gp_fail_memory(error);
    for (int i = 0; ok && i < count; i++) {
        const gp_series *member = &members[i];
        bool has_all = channels_of(member, along) == image->shape.c;
        paths[i] = path_of(member);
        joined[i] = (gp_join_member){paths[i], member->calibration, has_all ? member->names : NULL,
                                     member->name_count, member->names_are_titles};
    }
    if (ok) {
        gp_join_check_members(joined, count, request->options, request->log);
        if (request->options->joined)
            gp_join_check_order(paths, count, request->log);
        ok = check_grid(members, paths, count, renamed, request->log, error);
    }
    free(joined);
    free(paths);
    return ok;
}

bool gp_page_order_renames(int file_count, const gp_read_options *options) {
    const char *axes = options->axes;
    return axes &&
           ((file_count == 1 && !options->joined) || axes[1] || options->sizes[axis_of(axes[0])]);
}

bool gp_page_order_make(const gp_series *members, int count, const gp_series_request *request,
                        gp_page_order *order, gp_image *image, gp_error *error) {
    const gp_read_options *options = request->options;
    gp_axis along = options->axes && !request->renames ? axis_of(options->axes[0]) : GP_Z;
    if (options->incomplete && ends_with_part_of_a_frame(members, count, along))
        gp_log_say(request->log, GP_LOG_WARNING,
                   "%s: it holds only part of a frame; leaving it out", path_of(&members[--count]));
    int64_t total = 0;
    if (!count_pages(members, count, &total, error))
        return false;
    order->samples = (int32_t)members->pages[0]->format->samples;
    order->pages = gp_region_array(request->region, (size_t)total, sizeof(void *));
    if (!order->pages)
        return gp_fail_memory(error);
    gp_series renamed = {.page_count = (int)total, .sample_axis = GP_C};
    if (request->renames && options->axes) {
        renamed.pages = gp_region_array(request->region, (size_t)total, sizeof(void *));
        if (!renamed.pages)
            return gp_fail_memory(error);
        /* Samples that the metadata calls slices or frames are renamed along with the pages. */
        if (members->sample_axis != GP_C)
            renamed.sample_axis = axis_of(options->axes[strlen(options->axes) - 1]);
        if (!rename_axes(members, count, request, &renamed, error) ||
            !join_along(&renamed, 1, along, order, error))
            return false;
    } else if (!join_along(members, count, along, order, error)) {
        return false;
    }
    describe(members, count, along, order, image);
    return describe_channels(members, count, along, request->region, image, error) &&
           (count == 1 || check_join(members, count, along, &renamed, image, request, error));
}

gp_shape gp_page_order_chunk(const gp_page_order *order, gp_shape shape) {
    gp_shape chunk = {.size = {1, 1, 1, 1, 1}};
    int64_t count = (int64_t)order->sizes[GP_T] * order->sizes[GP_Z] * order->sizes[GP_C];
    for (int64_t i = 0; i < count; i++) {
        const gp_stored_page *page = order->pages[i];
        const gp_page_format *format = page->format;
        if (i > 0 && format == order->pages[i - 1]->format &&
            page->flat == order->pages[i - 1]->flat)
            continue;
        if (gp_decoder_interleaves(format))
            chunk.size[order->sample_axis] = order->samples;
        chunk.y = GP_MAX(chunk.y, page->flat ? 1 : (int32_t)format->chunk_height);
        chunk.x = GP_MAX(chunk.x, (int32_t)format->chunk_width);
    }
    if (order->columns)
        chunk.size[order->column_axis] *= order->columns;
    for (int axis = 0; axis < GP_AXES; axis++)
        chunk.size[axis] = GP_MIN(chunk.size[axis], shape.size[axis]);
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
