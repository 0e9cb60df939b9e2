/* Names such as t2_z5.tif say where each file belongs. `axes` and `sizes` only count files, so one
 * that is missing shifts all that follow it. This compares the two.
 *
 * Each path is cut into words. A place at which the words vary is a field, and each file has a rank
 * in each field: 0 for the least word, and so on. */
#include "engine/formats/join.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_FIELDS = 8 };

typedef struct {
    const char *text;
    int length, file;
} word;

typedef struct {
    word *words;    /* by file */
    word *distinct; /* by rank */
    int *ranks;     /* by file */
    int size;
} field;

typedef struct {
    const char *const *paths;
    int count;
    gp_region region;
    field fields[MOST_FIELDS];
    int field_count;
    int64_t *keys; /* room for a number for each file */
} name_grid;

/* 0 for what parts two words. */
static int kind_of(char c, bool digits_apart) {
    if (!c || strchr("/_-. ", c))
        return 0;
    return digits_apart && isdigit((unsigned char)c) ? 2 : 1;
}

/* Has no length at the end of the text. */
static word word_from(const char *text, int file, bool digits_apart) {
    while (*text && !kind_of(*text, digits_apart))
        text++;
    word found = {text, 0, file};
    while (*text && kind_of(text[found.length], digits_apart) == kind_of(*text, digits_apart))
        found.length++;
    return found;
}

static int count_words(const char *path, bool digits_apart) {
    int count = 0;
    for (word at = word_from(path, 0, digits_apart); at.length; count++)
        at = word_from(at.text + at.length, 0, digits_apart);
    return count;
}

static bool have_equal_word_counts(const name_grid *grid, bool digits_apart) {
    int first = count_words(grid->paths[0], digits_apart);
    for (int i = 1; i < grid->count; i++)
        if (count_words(grid->paths[i], digits_apart) != first)
            return false;
    return true;
}

/* Numbers go by their value, and other words by their letters. */
static int compare_words(const void *left, const void *right) {
    const word *a = left, *b = right;
    bool a_is_number = isdigit((unsigned char)*a->text),
         b_is_number = isdigit((unsigned char)*b->text);
    if (a_is_number != b_is_number)
        return b_is_number - a_is_number;
    int longer = a->length - b->length;
    int order = memcmp(a->text, b->text, (size_t)GP_MIN(a->length, b->length));
    return (a_is_number && longer) || !order ? longer : order;
}

static int compare_keys(const void *left, const void *right) {
    int64_t a = *(const int64_t *)left, b = *(const int64_t *)right;
    return (a > b) - (a < b);
}

static bool add_field(name_grid *grid, const word *words) {
    size_t bytes = (size_t)grid->count * sizeof *words;
    field added = {gp_region_copy(&grid->region, words, bytes),
                   gp_region_copy(&grid->region, words, bytes),
                   GP_NEW(&grid->region, int, grid->count)};
    if (!added.words || !added.distinct || !added.ranks)
        return false;
    qsort(added.distinct, (size_t)grid->count, sizeof *words, compare_words);
    for (int i = 0; i < grid->count; i++) {
        word next = added.distinct[i];
        if (i == 0 || compare_words(&added.distinct[added.size - 1], &next) != 0)
            added.distinct[added.size++] = next;
        added.ranks[next.file] = added.size - 1;
    }
    grid->fields[grid->field_count++] = added;
    return true;
}

/* Finds none where the paths are too unlike to be compared word by word. */
static bool find_fields(name_grid *grid) {
    bool digits_apart = have_equal_word_counts(grid, true);
    if (!digits_apart && !have_equal_word_counts(grid, false))
        return true;
    word *words = GP_NEW(&grid->region, word, grid->count);
    for (int i = 0; words && i < grid->count; i++)
        words[i].text = grid->paths[i];
    while (words) {
        bool varies = false;
        for (int i = 0; i < grid->count; i++) {
            words[i] = word_from(words[i].text + words[i].length, i, digits_apart);
            varies |= compare_words(&words[0], &words[i]) != 0;
        }
        if (!words[0].length || (varies && grid->field_count == MOST_FIELDS))
            return true;
        if (varies && !add_field(grid, words))
            return false;
    }
    return false;
}

/* Sorts the keys, and moves the distinct ones to the front. Returns how many those are. */
static int sort_keys(name_grid *grid) {
    qsort(grid->keys, (size_t)grid->count, sizeof *grid->keys, compare_keys);
    int distinct = 1;
    for (int i = 1; i < grid->count; i++)
        if (grid->keys[i] != grid->keys[distinct - 1])
            grid->keys[distinct++] = grid->keys[i];
    return distinct;
}

static bool determines(name_grid *grid, const field *a, const field *b) {
    for (int i = 0; i < grid->count; i++)
        grid->keys[i] = (int64_t)a->ranks[i] * b->size + b->ranks[i];
    return sort_keys(grid) == a->size;
}

/* A field is no axis if it differs in every file, as a counter or a time stamp does, or if it
 * follows from another, as a dye's name does from a channel's number. Returns how many are axes. */
static int choose_axes(name_grid *grid, const field **axes) {
    int count = 0;
    for (const field *own = grid->fields; own < grid->fields + grid->field_count; own++) {
        bool is_axis = own->size < grid->count;
        for (const field *other = grid->fields; other < grid->fields + grid->field_count; other++)
            if (other->size < grid->count && (other->size > own->size || other < own))
                is_axis = is_axis && !determines(grid, other, own);
        if (is_axis)
            axes[count++] = own;
    }
    return count;
}

/* The first cell of the grid that has no file although a later one has; -1 if there is none. */
static int64_t find_hole(name_grid *grid, const field *const *axes, int axis_count) {
    for (int i = 0; i < grid->count; i++) {
        grid->keys[i] = 0;
        for (int axis = 0; axis < axis_count; axis++)
            grid->keys[i] =
                GP_MIN(grid->keys[i] * axes[axis]->size + axes[axis]->ranks[i], (int64_t)INT32_MAX);
    }
    for (int i = 0, distinct = sort_keys(grid); i < distinct; i++)
        if (grid->keys[i] != i)
            return i;
    return -1;
}

static bool warn_of_hole(name_grid *grid, const field *const *axes, int axis_count,
                         const gp_log *log) {
    int64_t hole = find_hole(grid, axes, axis_count);
    if (hole < 0)
        return false;
    const word *lacking[MOST_FIELDS];
    for (int axis = axis_count - 1; axis >= 0; hole /= axes[axis--]->size)
        lacking[axis] = &axes[axis]->distinct[hole % axes[axis]->size];
    gp_phrase sizes = {""}, cell = {""};
    for (int axis = 0; axis < axis_count; axis++) {
        gp_phrase_add(&sizes, "%s%d", axis ? " x " : "", axes[axis]->size);
        gp_phrase_add(&cell, "%s%.*s", axis ? ", " : "", lacking[axis]->length,
                      lacking[axis]->text);
    }
    gp_log_say(
        log, GP_LOG_WARNING,
        "%s and the files joined to it: their names span a grid of %s, but none of the %d is "
        "(%s), so `axes` puts those after it in the wrong places; add the missing files, or "
        "narrow the pattern in `path`",
        grid->paths[0], sizes.text, grid->count, cell.text);
    return true;
}

/* Each run of files that `sizes` makes must hold whole runs of the names, or lie within one. */
static void warn_of_other_sizes(const name_grid *grid, const field *const *axes, int axis_count,
                                int64_t step, const gp_log *log, bool *warned) {
    int64_t run = 1;
    for (int axis = axis_count - 1; axis > 0 && !*warned && run < grid->count; axis--) {
        run *= axes[axis]->size;
        *warned = run % step != 0 && step % run != 0;
        if (*warned)
            gp_log_say(
                log, GP_LOG_WARNING,
                "%s and the files joined to it: their names come in runs of %lld, but `axes` "
                "and `sizes` take them in runs of %lld; check both, and that no file is "
                "missing",
                grid->paths[0], (long long)run, (long long)step);
    }
}

/* Files that are only counted through show a missing one as a gap within a run. */
static void warn_of_gap(const name_grid *grid, const field *counter, int64_t step,
                        const gp_log *log) {
    int gap = 0, ones = 0;
    for (int i = 1; i < grid->count; i++) {
        long long rise = strtoll(counter->words[i].text, NULL, 10) -
                         strtoll(counter->words[i - 1].text, NULL, 10);
        ones += rise == 1;
        if (!gap && rise > 1 && (i % step != 0 || (rise - 1) % step != 0))
            gap = i;
    }
    if (gap && 2 * ones >= grid->count - 1)
        gp_log_say(log, GP_LOG_WARNING,
                   "%s: it comes straight after %s; if files are missing between them, `axes` puts "
                   "it and all later ones in the wrong places",
                   grid->paths[gap], grid->paths[gap - 1]);
}

bool gp_join_check_grid(const char *const *paths, int count, const int64_t *steps, int step_count,
                        const gp_log *log, gp_error *error) {
    int64_t longest = 0;
    for (int i = 0; i < step_count; i++)
        longest = GP_MAX(longest, steps[i] < count ? steps[i] : 0);
    if (longest < 2)
        return true;
    name_grid grid = {paths, count};
    grid.keys = GP_NEW(&grid.region, int64_t, count);
    bool ok = (grid.keys && find_fields(&grid)) || gp_fail_memory(error);
    const field *axes[MOST_FIELDS];
    int axis_count = ok ? choose_axes(&grid, axes) : 0;
    bool warned = axis_count > 1 && warn_of_hole(&grid, axes, axis_count, log);
    for (int i = 0; i < step_count; i++)
        if (steps[i] > 1 && steps[i] < count)
            warn_of_other_sizes(&grid, axes, axis_count, steps[i], log, &warned);
    if (ok && axis_count < 2 && grid.field_count > 0)
        warn_of_gap(&grid, &grid.fields[0], longest, log);
    gp_region_free(&grid.region);
    return ok;
}
