#include "engine/formats/order.h"

#include "engine/formats/choice.h"

#include <inttypes.h>
#include <string.h>

int64_t gp_page_product(int64_t a, int64_t b) {
    if (a <= 0 || b <= 0)
        return 0;
    return a > GP_MOST_PAGES || b > GP_MOST_PAGES ? GP_MOST_PAGES + 1
                                                  : GP_MIN(a * b, GP_MOST_PAGES + 1);
}

gp_phrase gp_page_form_phrase(const gp_page_form *form) {
    gp_phrase phrase = {""};
    gp_phrase_add(&phrase, "%d x %d %s", form->width, form->height, form->type.text);
    if (form->samples > 1)
        gp_phrase_add(&phrase, " with %d samples", form->samples);
    return phrase;
}

static gp_axis axis_of(char letter) {
    return letter == 't' ? GP_T : letter == 'z' ? GP_Z : GP_C;
}

bool gp_order_accepts(const gp_read_options *options, gp_error *error) {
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

bool gp_order_renames(int file_count, const gp_read_options *options) {
    const char *axes = options->axes;
    return axes &&
           ((file_count == 1 && !options->joined) || axes[1] || options->sizes[axis_of(axes[0])]);
}

static gp_axis resolve(gp_axis axis, gp_axis along) {
    return axis == GP_UNLABELLED ? along : axis;
}

gp_shape gp_member_shape(const gp_stack_member *member, gp_axis along) {
    gp_shape shape = {.size = {1, 1, 1, member->form.height, member->form.width}};
    for (int i = 0; i < member->dimension_count; i++)
        shape.size[resolve(member->dimensions[i].axis, along)] *= member->dimensions[i].size;
    return shape;
}

static bool are_alike(const gp_page_form *a, const gp_page_form *b) {
    return a->height == b->height && a->width == b->width && a->samples == b->samples &&
           a->bits == b->bits && strcmp(a->type.text, b->type.text) == 0;
}

static bool count_pages(const gp_stack_order *order, int64_t *total, gp_error *error) {
    const gp_stack_member *first = order->members;
    for (const gp_stack_member *member = first; member < first + order->count; member++) {
        if (!are_alike(&first->form, &member->form))
            return gp_fail(error, GP_FAILED,
                           "%s: its pages are %s, but those of %s are %s; narrow the pattern in "
                           "`path` to files that are alike",
                           member->path, gp_page_form_phrase(&member->form).text, first->path,
                           gp_page_form_phrase(&first->form).text);
        *total += member->page_count;
    }
    if (*total > GP_MOST_PAGES || *total * order->samples > INT32_MAX)
        return gp_fail(error, GP_FAILED,
                       "%s: the stack is beyond the limits of %d pages and %d planes", first->path,
                       GP_MOST_PAGES, INT32_MAX);
    return true;
}

static bool fits_beside(const gp_stack_member *member, const gp_stack_member *first,
                        gp_axis along) {
    gp_shape shape = gp_member_shape(member, along), wanted = gp_member_shape(first, along);
    shape.size[along] = wanted.size[along];
    return member->sample_axis == first->sample_axis &&
           memcmp(shape.size, wanted.size, sizeof shape.size) == 0;
}

/* As the last file of an acquisition that stopped within a frame does. */
static bool ends_with_part_of_a_frame(const gp_stack_order *order) {
    const gp_stack_member *first = order->members, *last = &first[order->count - 1];
    return order->along == GP_T && !fits_beside(last, first, GP_T) &&
           last->page_count < first->page_count;
}

/* Each member keeps its own axes. */
static bool join_along(gp_stack_order *order, gp_error *error) {
    const gp_stack_member *first = order->members;
    gp_axis along = order->along;
    gp_shape wanted = gp_member_shape(first, along);
    memcpy(order->sizes, wanted.size, sizeof order->sizes);
    order->sample_axis = first->sample_axis;
    for (int i = 1; i < order->count; i++) {
        const gp_stack_member *member = &first[i];
        gp_shape shape = gp_member_shape(member, along);
        if (!fits_beside(member, first, along)) {
            gp_fail(
                error, GP_FAILED,
                "%s: it is %s, but %s is %s, so they do not join along %c; narrow the pattern in "
                "`path`, or name the order of all pages with `axes` and `sizes`",
                member->path, gp_shape_phrase(shape).text, first->path,
                gp_shape_phrase(wanted).text, GP_AXIS_LETTERS[along]);
            return i + 1 == order->count && ends_with_part_of_a_frame(order) &&
                   gp_suggest_incomplete(error);
        }
        order->starts[i] = order->sizes[along];
        order->sizes[along] += shape.size[along];
    }
    return true;
}

/* How many positions along an axis have all their pages among the first `total`. */
static int32_t count_whole_frames(const gp_stack_order *order, gp_axis axis, int64_t total) {
    const gp_dimension *at = order->dimensions, *end = at + order->dimension_count;
    int64_t rounds = 1, run = 1; /* how often the axis starts again; pages from step to step */
    for (; at < end && at->axis != axis; at++)
        rounds = gp_page_product(rounds, at->size);
    if (at == end)
        return 0;
    while (++at < end)
        run = gp_page_product(run, at->size);
    int64_t in_last_round =
        total - gp_page_product(rounds - 1, gp_page_product(order->sizes[axis], run));
    return in_last_round > 0 && run > 0 ? (int32_t)(in_last_round / run) : 0;
}

/* There are fewer pages than the dimensions need, and `error` says so. */
static bool keep_whole_frames(gp_stack_order *order, int64_t total, const gp_read_options *options,
                              const gp_log *log, gp_error *error) {
    gp_axis slowest = axis_of(options->axes[0]), axis = slowest;
    for (const char *at = options->axes + 1; *at; at++) {
        if (options->sizes[axis_of(*at)] <= 0)
            return false; /* the pages that are there do not tell how long this axis was to be */
        if (*at == 't' && options->sizes[slowest] > 0)
            axis = GP_T;
    }
    int32_t whole = count_whole_frames(order, axis, total);
    if (!whole)
        return false;
    if (!options->incomplete)
        return gp_suggest_incomplete(error);
    gp_log_say(log, GP_LOG_WARNING, "%s; taking the first %d of %d along %c", error->text, whole,
               order->sizes[axis], GP_AXIS_LETTERS[axis]);
    order->sizes[axis] = whole;
    return true;
}

/* Gives all pages, in the order stored, the dimensions that the user gave. */
static bool rename_axes(gp_stack_order *order, int64_t total, const gp_read_options *options,
                        const gp_log *log, gp_error *error) {
    for (int i = 1; i < order->count; i++)
        order->starts[i] = order->starts[i - 1] + order->members[i - 1].page_count;
    /* Samples that the metadata calls slices or frames are renamed along with the pages. */
    if (order->members->sample_axis != GP_C)
        order->sample_axis = axis_of(options->axes[strlen(options->axes) - 1]);
    int64_t given = 1;
    bool one_open = false;
    for (const char *at = options->axes; *at; at++) {
        int32_t size = options->sizes[axis_of(*at)];
        one_open |= size <= 0;
        given = gp_page_product(given, GP_MAX(size, 1));
    }
    for (const char *at = options->axes; *at; at++) {
        int32_t size = options->sizes[axis_of(*at)];
        size = size > 0 ? size : (int32_t)GP_CEIL_DIV(total, given);
        order->sizes[axis_of(*at)] = size;
        if (size > 1)
            order->dimensions[order->dimension_count++] = (gp_dimension){axis_of(*at), size};
    }
    if (one_open ? total % given == 0 : total == given)
        return true;
    gp_fail(error, GP_INVALID,
            "%s%s: there are %" PRId64 " pages, which is not %s%" PRId64 ", the product of `sizes`",
            order->members->path, order->count > 1 ? " and the files joined to it" : "", total,
            one_open ? "a multiple of " : "", given);
    return (one_open || total < given) && keep_whole_frames(order, total, options, log, error);
}

bool gp_order_make(gp_stack_order *order, const gp_stack_member *members, int count, bool renames,
                   const gp_read_options *options, gp_region *region, const gp_log *log,
                   gp_error *error) {
    bool renamed = renames && options->axes;
    *order = (gp_stack_order){.members = members,
                              .count = count,
                              .sizes = {1, 1, 1},
                              .samples = members->form.samples,
                              .sample_axis = GP_C,
                              .along = options->axes && !renames ? axis_of(options->axes[0]) : GP_Z,
                              .renamed = renamed,
                              .starts = GP_NEW(region, int32_t, count)};
    if (!order->starts)
        return gp_fail_memory(error);
    if (options->incomplete && ends_with_part_of_a_frame(order))
        gp_log_say(log, GP_LOG_WARNING, "%s: it holds only part of a frame; leaving it out",
                   members[--order->count].path);
    int64_t total = 0;
    if (!count_pages(order, &total, error))
        return false;
    return renamed ? rename_axes(order, total, options, log, error) : join_along(order, error);
}

static int member_at(const gp_stack_order *order, int32_t place) {
    int low = 0;
    for (int high = order->count; high - low > 1;) {
        int middle = low + (high - low) / 2;
        if (order->starts[middle] <= place)
            low = middle;
        else
            high = middle;
    }
    return low;
}

/* Uses up `at`. */
static int32_t page_number(const gp_dimension *dimensions, int count, gp_axis along, int32_t *at) {
    int64_t page = 0, stride = 1;
    for (int i = count - 1; i >= 0; stride *= dimensions[i--].size) {
        gp_axis axis = resolve(dimensions[i].axis, along);
        page += at[axis] % dimensions[i].size * stride;
        at[axis] /= dimensions[i].size;
    }
    return (int32_t)page;
}

gp_page_place gp_order_locate(const gp_stack_order *order, const int32_t at[GP_PAGE_AXES]) {
    int32_t rest[GP_PAGE_AXES] = {at[GP_T], at[GP_Z], at[GP_C]};
    if (order->renamed) {
        int32_t page = page_number(order->dimensions, order->dimension_count, order->along, rest);
        int index = member_at(order, page);
        return (gp_page_place){index, page - order->starts[index]};
    }
    int index = member_at(order, at[order->along]);
    const gp_stack_member *member = &order->members[index];
    rest[order->along] -= order->starts[index];
    return (gp_page_place){
        index, page_number(member->dimensions, member->dimension_count, order->along, rest)};
}

int32_t gp_order_page_of(const gp_stack_order *order, const gp_patch *plane,
                         int32_t at[GP_PAGE_AXES]) {
    at[GP_T] = plane->t;
    at[GP_Z] = plane->z;
    at[GP_C] = plane->c;
    int32_t sample = at[order->sample_axis] % order->samples;
    at[order->sample_axis] /= order->samples;
    return sample;
}
