#include "engine/graph/columns.h"

#include "engine/base/words.h"
#include "engine/graph/values.h"

#include <stdlib.h>
#include <string.h>

bool gp_read_formula(gp_parse *parse, const gp_param *param, const gp_yaml *item,
                     gp_formula *formula) {
    if (!gp_need_text(parse, param, item))
        return false;
    const char *text = gp_with_plain_spaces(parse, item->text);
    gp_error error = {0};
    if (!text || !gp_formula_parse(text, GP_OVER_COLUMNS, parse->lasting, formula, &error)) {
        if (!text || error.status == GP_FAILED)
            return gp_parse_got(parse, NULL);
        return gp_yaml_error(parse, item, "in '%s': %s%s", gp_shown(text).text, error.text,
                             item->single_quoted ? "; if all of it is text, write \"'...'\", as "
                                                   "YAML takes one pair of quotes away"
                                                 : "");
    }
    formula->lost_quotes = item->single_quoted && formula->count == 1;
    return true;
}

static int as_written(const void *left, const void *right) {
    return ((const gp_entry *)left)->position - ((const gp_entry *)right)->position;
}

/* NULL if memory runs out. */
static const gp_entry *entries_as_written(gp_parse *parse, const gp_yaml *item) {
    gp_entry *entries = gp_parse_got(
        parse, gp_region_copy(&parse->scratch, item->entries, item->count * sizeof *entries));
    if (entries)
        qsort(entries, item->count, sizeof *entries, as_written);
    return entries;
}

static bool read_name(gp_parse *parse, const gp_param *param, const gp_yaml *item,
                      const char **name) {
    return gp_read_text(parse, param, item, name) &&
           (**name || gp_yaml_error(parse, item, "a name in '%s' is empty", param->name));
}

bool gp_read_formulas(gp_parse *parse, const gp_param *param, const gp_yaml *item,
                      gp_formulas *formulas) {
    if (item->kind != GP_YAML_MAP || !item->count)
        return gp_yaml_error(parse, item,
                             "'%s' needs a map of names and expressions, such as {ratio: a / b}",
                             param->name);
    const gp_entry *entries = entries_as_written(parse, item);
    gp_formula *at = GP_LASTING(parse, gp_formula, item->count);
    bool ok = entries && at;
    for (int i = 0; entries && at && i < item->count; i++)
        if (gp_yaml_is_empty(&entries[i].value))
            ok = gp_yaml_error(parse, &entries[i].key,
                               "'%s' has no expression; write `name: expression`, and put one that "
                               "has a comma in double quotes",
                               gp_shown(entries[i].key.text).text);
        else
            ok &= gp_read_formula(parse, param, &entries[i].value, &at[i]) &&
                  read_name(parse, param, &entries[i].key, &at[i].name);
    *formulas = (gp_formulas){at, ok ? item->count : 0};
    return ok;
}

static int by_text(const void *left, const void *right) {
    return strcmp(*(const char *const *)left, *(const char *const *)right);
}

static bool are_distinct(gp_parse *parse, const gp_param *param, const gp_yaml *item,
                         const gp_names *names) {
    const char **sorted = gp_parse_got(
        parse, gp_region_copy(&parse->scratch, names->at, names->count * sizeof *sorted));
    if (!sorted)
        return false;
    qsort(sorted, names->count, sizeof *sorted, by_text);
    for (int i = 1; i < names->count; i++)
        if (strcmp(sorted[i - 1], sorted[i]) == 0)
            return gp_yaml_error(parse, item, "'%s' lists '%s' twice; keep one", param->name,
                                 gp_shown(sorted[i]).text);
    return true;
}

bool gp_read_names(gp_parse *parse, const gp_param *param, const gp_yaml *item, gp_names *names) {
    bool is_map = item->kind == GP_YAML_MAP, is_one = item->kind == GP_YAML_TEXT;
    if (is_map && (param->kind != GP_PARAM_PAIRS || !item->count))
        return gp_yaml_error(parse, item, "'%s' needs a list of names, such as [well, site]",
                             param->name);
    int count = is_one ? 1 : item->count;
    const char **at = GP_LASTING(parse, const char *, count);
    const char **partners = is_map ? GP_LASTING(parse, const char *, count) : at;
    bool ok = at && partners;
    for (int i = 0; at && partners && i < count; i++)
        ok &= read_name(parse, param, is_one ? item : &item->entries[i].value, &partners[i]) &&
              (!is_map || read_name(parse, param, &item->entries[i].key, &at[i]));
    *names = (gp_names){at, partners, ok ? count : 0, true};
    return ok && are_distinct(parse, param, item, names);
}
