#include "engine/graph/numbers.h"

#include "engine/base/quantity.h"
#include "engine/base/words.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

gp_limits gp_limits_of(const gp_param *param) {
    gp_limits limits = {.min = -INFINITY, .max = INFINITY};
    if (param->min != 0 || param->max != 0) {
        limits.min = param->min;
        limits.max = param->max >= param->min ? param->max : INFINITY;
    }
    if (param->kind == GP_PARAM_EXTENT) {
        limits.whole = param->rule != GP_LENGTH_REAL;
        limits.odd = param->rule == GP_LENGTH_ODD_SIZE;
        limits.min = fmax(limits.min, limits.odd || param->rule == GP_LENGTH_SIZE);
    } else if (param->kind == GP_PARAM_INT) {
        limits.whole = true;
        if (param->optional) /* -1 stands for absent */
            limits.min = fmax(limits.min, 0);
    } else if (param->kind == GP_PARAM_INDICES || param->kind == GP_PARAM_SIZES) {
        limits = (gp_limits){.min = param->kind == GP_PARAM_SIZES, .max = INFINITY, .whole = true};
    }
    return limits;
}

gp_phrase gp_limits_phrase(gp_limits limits) {
    const char *noun = limits.odd ? "an odd number" : limits.whole ? "a whole number" : "a number";
    bool low = limits.min > -1e15, high = limits.max < 1e15;
    gp_phrase phrase;
    if (low && high)
        snprintf(phrase.text, sizeof phrase.text, "%s from %.15g to %.15g", noun, limits.min,
                 limits.max);
    else if (low || high)
        snprintf(phrase.text, sizeof phrase.text, "%s of at %s %.15g", noun, low ? "least" : "most",
                 low ? limits.min : limits.max);
    else
        snprintf(phrase.text, sizeof phrase.text, "%s", noun);
    return phrase;
}

/* Advice for a text that was meant as a number but is not one. */
static const char *number_advice(const gp_param *param, const char *text) {
    double value = 0;
    const char *rest = gp_number_scan(text, &value);
    if (strstr(text, "\xE2\x88\x92") || strstr(text, "\xE2\x80\x93"))
        return "; that dash is a typographic one, so type a plain -";
    if (!rest || !*rest)
        return "";
    if (*rest == ',')
        return "; write a decimal with a point, not a comma, and no thousands separator";
    if (gp_char_is_digit(*rest) || strchr("_'.", *rest))
        return "; write no thousands separator";
    if (strchr("/*+^", *rest))
        return "; arithmetic is not worked out here";
    if (param->kind == GP_PARAM_EXTENT)
        return param->along_t ? "; the units are px, um, nm and mm, and for t, ms, s, min and h"
                              : "; the units are px, um, nm and mm";
    return param->kind == GP_PARAM_INDICES ? "; a range is start:stop, and a list is in brackets"
                                           : "; it takes no unit";
}

static bool refuse(gp_parse *parse, const gp_param *param, const gp_yaml *item, const char *wanted,
                   const char *advice) {
    if (item->kind != GP_YAML_TEXT)
        gp_yaml_error(parse, item, "'%s' needs %s, not %s %s%s", param->name, wanted,
                      item->count ? "a" : "an empty", item->kind == GP_YAML_MAP ? "map" : "list",
                      advice);
    else
        gp_yaml_error(parse, item, "'%s' needs %s, not '%s'%s", param->name, wanted,
                      gp_shown(item->text).text, advice);
    return false;
}

static bool check_limits(gp_parse *parse, const gp_param *param, const gp_yaml *item,
                         double value) {
    gp_limits limits = gp_limits_of(param);
    /* A whole number outside these would not fit in its field. */
    double most = param->kind == GP_PARAM_INT ? 1e15 - 1 : INT32_MAX;
    if (limits.whole && fabs(value) > most) {
        limits.min = fmax(limits.min, -most);
        limits.max = fmin(limits.max, most);
    }
    if (value >= limits.min && value <= limits.max && (!limits.whole || value == floor(value)) &&
        (!limits.odd || fmod(value, 2) == 1))
        return true;
    return refuse(parse, param, item, gp_limits_phrase(limits).text, "");
}

bool gp_read_number(gp_parse *parse, const gp_param *param, const gp_yaml *item, double *value) {
    const char *rest = gp_number_scan(item->text, value);
    if (!rest || *rest)
        return refuse(parse, param, item, gp_limits_phrase(gp_limits_of(param)).text,
                      number_advice(param, item->text));
    return check_limits(parse, param, item, *value);
}

bool gp_read_int(gp_parse *parse, const gp_param *param, const gp_yaml *item, int64_t *value) {
    double number = 0;
    if (!gp_read_number(parse, param, item, &number))
        return false;
    *value = (int64_t)number;
    return true;
}

static bool read_int32(gp_parse *parse, const gp_param *param, const gp_yaml *item,
                       int32_t *value) {
    int64_t wide = 0;
    bool ok = gp_read_int(parse, param, item, &wide);
    *value = (int32_t)wide;
    return ok;
}

static bool read_length(gp_parse *parse, const gp_param *param, const gp_yaml *item,
                        gp_quantity kind, gp_length *length) {
    *length = (gp_length){.given = true};
    const char *rest = gp_number_scan(item->text, &length->value);
    if (rest && kind == GP_QUANTITY_LENGTH && gp_is_word(rest, "px"))
        return check_limits(parse, param, item, length->value);
    if ((length->physical = gp_quantity_scan(item->text, kind, &length->value)))
        return (length->value >= 0 && isfinite(length->value)) ||
               refuse(parse, param, item,
                      kind == GP_QUANTITY_TIME ? "a finite time that is not negative"
                                               : "a finite length that is not negative",
                      "");
    return gp_read_number(parse, param, item, &length->value);
}

static bool refuse_axis(gp_parse *parse, const gp_param *param, const gp_yaml *key,
                        const char *axes) {
    return gp_yaml_error(parse, key, "'%s' has no axis '%s'; its keys are %s", param->name,
                         gp_shown(key->text).text, axes);
}

static bool read_extent_entry(gp_parse *parse, const gp_param *param, const gp_entry *entry,
                              gp_extent *extent) {
    const char *axis = entry->key.text;
    bool xy = !strcmp(axis, "xy"), x = xy || !strcmp(axis, "x"), y = xy || !strcmp(axis, "y");
    if (param->along_t && !strcmp(axis, "t"))
        return read_length(parse, param, &entry->value, GP_QUANTITY_TIME, &extent->t);
    if (!x && !y && strcmp(axis, "z") != 0)
        return refuse_axis(parse, param, &entry->key,
                           param->along_t ? "xy, x, y, z and t" : "xy, x, y and z");
    if ((x && extent->x.given) || (y && extent->y.given))
        return gp_yaml_error(parse, &entry->key, "'%s' takes either xy, or x and y", param->name);
    gp_length length;
    bool ok = read_length(parse, param, &entry->value, GP_QUANTITY_LENGTH, &length);
    if (x)
        extent->x = length;
    if (y)
        extent->y = length;
    if (!x && !y)
        extent->z = length;
    return ok;
}

bool gp_read_extent(gp_parse *parse, const gp_param *param, const gp_yaml *item,
                    gp_extent *extent) {
    *extent = (gp_extent){.given = true, .plain = item->kind == GP_YAML_TEXT};
    if (extent->plain && *item->text == '{' && item->origin)
        return refuse(parse, param, item, "a length",
                      "; the command line can give a map only where the default is one");
    if (extent->plain) {
        bool ok = read_length(parse, param, item, GP_QUANTITY_LENGTH, &extent->x);
        extent->y = extent->x;
        return ok;
    }
    if (item->kind != GP_YAML_MAP || !item->count)
        return refuse(parse, param, item, "a length, or a map such as {xy: 5, z: 3}", "");
    bool ok = true;
    for (int i = 0; i < item->count; i++)
        ok &= read_extent_entry(parse, param, &item->entries[i], extent);
    return ok;
}

static bool could_be_one_decimal(const gp_yaml *before, const gp_yaml *after) {
    if (!after->tight || !before->plain || !after->plain)
        return false;
    return gp_char_is_digit(*after->text) && !strchr(before->text, '.') &&
           !strchr(after->text, '.');
}

/* [0,5, 1, 0,5] is five numbers to YAML and three to whoever typed it. */
static bool check_commas(gp_parse *parse, const gp_param *param, const gp_yaml *row) {
    const gp_entry *suspect = NULL;
    bool spaced = false;
    for (int i = 1; i < row->count; i++) {
        const gp_yaml *before = &row->entries[i - 1].value, *after = &row->entries[i].value;
        spaced |= !after->tight;
        if (!suspect && could_be_one_decimal(before, after))
            suspect = &row->entries[i - 1];
    }
    if (!suspect || !spaced)
        return true;
    return gp_yaml_error(parse, &suspect->value,
                         "'%s,%s' in '%s' may be one number or two; write a decimal with a point, "
                         "or put a space after every comma",
                         gp_shown(suspect[0].value.text).text, gp_shown(suspect[1].value.text).text,
                         param->name);
}

static bool check_row(gp_parse *parse, const gp_param *param, const gp_yaml *row, int columns) {
    if (row->kind != GP_YAML_LIST || !row->count)
        return refuse(parse, param, row,
                      param->kind == GP_PARAM_MATRIX
                          ? "rows of numbers, such as [[1, 2, 1], [2, 4, 2], [1, 2, 1]]"
                          : "a list of numbers in brackets, such as [0, 100]",
                      "");
    return check_commas(parse, param, row) &&
           (row->count == columns ||
            gp_yaml_error(parse, row, "this row of '%s' has %d numbers, but the first has %d",
                          param->name, row->count, columns));
}

bool gp_read_numbers(gp_parse *parse, const gp_param *param, const gp_yaml *item,
                     gp_numbers *numbers) {
    bool nested = param->kind == GP_PARAM_MATRIX && item->kind == GP_YAML_LIST && item->count;
    const gp_entry only = {.value = *item}, *rows = nested ? item->entries : &only;
    *numbers = (gp_numbers){.rows = nested ? item->count : 1, .columns = rows[0].value.count};
    for (int y = 0; y < numbers->rows; y++)
        if (!check_row(parse, param, &rows[y].value, numbers->columns))
            return false;
    double *values = GP_LASTING(parse, double, numbers->rows * numbers->columns);
    if (!values)
        return false;
    numbers->at = values;
    bool ok = true;
    for (int y = 0; y < numbers->rows; y++)
        for (int x = 0; x < numbers->columns; x++)
            ok &= gp_read_number(parse, param, &rows[y].value.entries[x].value, values++);
    return ok;
}

bool gp_read_ranges(gp_parse *parse, const gp_param *param, const gp_yaml *item,
                    gp_numbers *ranges) {
    bool nested = item->kind == GP_YAML_LIST && item->count && item->entries->value.count;
    *ranges = (gp_numbers){.rows = nested ? item->count : 1, .columns = 2};
    double *ends = GP_LASTING(parse, double, 2 * ranges->rows);
    ranges->at = ends;
    for (int i = 0; ends && i < ranges->rows; i++, ends += 2) {
        const gp_yaml *row = nested ? &item->entries[i].value : item;
        gp_numbers pair;
        if (!gp_read_numbers(parse, param, row, &pair))
            return false;
        if (pair.columns != 2 || pair.at[0] == pair.at[1])
            return gp_yaml_error(parse, row,
                                 "'%s' must be two different numbers, as in [100, 4000], or a list "
                                 "of such pairs",
                                 param->name);
        memcpy(ends, pair.at, 2 * sizeof *ends);
    }
    return ends;
}

static bool read_range(gp_parse *parse, const gp_param *param, const gp_yaml *item,
                       gp_indices *range) {
    int32_t *parts[] = {&range->start, &range->stop, &range->step};
    range->stop = -1;
    range->step = 1;
    const char *at = item->text;
    for (int i = 0; i < 3; i++) {
        at = gp_skip_blanks(at + (i && *at == ':'));
        if (!*at || *at == ':')
            continue;
        double value = 0;
        at = gp_number_scan(at, &value);
        if (!at || (*at && *at != ':') || value < 0 || value > INT32_MAX || value != floor(value))
            return refuse(parse, param, item, "start:stop or start:stop:step",
                          "; each is a whole number, and none is negative");
        *parts[i] = (int32_t)value;
    }
    if (*at || range->step == 0)
        return refuse(parse, param, item, "start:stop, or start:stop:step with a step over 0", "");
    if (range->stop >= 0 && range->stop <= range->start)
        return gp_yaml_error(parse, item,
                             "the range '%s' of '%s' is empty; indices count from 0 and the stop "
                             "is excluded",
                             gp_shown(item->text).text, param->name);
    return true;
}

/* Numbers, colons and commas alone are indices, and get the advice for those if they are wrong. */
static bool is_name(const gp_param *param, const gp_yaml *item) {
    const char *at = item->text;
    for (double value = 0; param->named && *(at += strspn(at, ":, "));) {
        at = gp_number_scan(at, &value);
        if (!at || (*at && !strchr(":, ", *at)))
            return true;
    }
    return false;
}

bool gp_read_indices(gp_parse *parse, const gp_param *param, const gp_yaml *item,
                     gp_indices *indices) {
    *indices = (gp_indices){.given = true};
    bool named = is_name(param, item);
    if (!named && strchr(item->text, ':'))
        return read_range(parse, param, item, indices);
    bool list = item->kind == GP_YAML_LIST && item->count;
    if (!list && !named && (item->kind != GP_YAML_TEXT || strchr(item->text, ',')))
        return refuse(parse, param, item,
                      "an index, a list in brackets such as [0, 2], or a range such as \"0:10\"",
                      "");
    indices->count = list ? item->count : 1;
    int32_t *values = GP_LASTING(parse, int32_t, indices->count);
    const char **names = GP_LASTING(parse, const char *, indices->count);
    bool ok = values && names;
    for (int i = 0; values && names && i < indices->count; i++) {
        const gp_yaml *one = list ? &item->entries[i].value : item;
        if (is_name(param, one))
            ok &= (names[i] = gp_parse_keep(parse, one->text)) != NULL;
        else
            ok &= read_int32(parse, param, one, &values[i]);
    }
    indices->list = values;
    indices->names = names;
    return ok;
}

bool gp_read_sizes(gp_parse *parse, const gp_param *param, const gp_yaml *item, int32_t *sizes) {
    if (item->kind != GP_YAML_MAP || !item->count)
        return refuse(parse, param, item, "a map such as {z: 5, c: 2}", "");
    bool ok = true;
    for (int i = 0; i < item->count; i++) {
        const gp_entry *entry = &item->entries[i];
        gp_axis axis = (gp_axis)strcspn(GP_AXIS_LETTERS, entry->key.text);
        if (strlen(entry->key.text) != 1 || axis > GP_C)
            ok = refuse_axis(parse, param, &entry->key, "t, z and c");
        else
            ok &= read_int32(parse, param, &entry->value, &sizes[axis]);
    }
    return ok;
}
