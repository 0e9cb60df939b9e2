#include "engine/graph/typos.h"

#include "engine/base/words.h"
#include "engine/graph/syntax.h"

#include <stdlib.h>
#include <string.h>

static void spoil(gp_yaml *item) {
    *item = gp_yaml_broken(item);
}

void gp_typos_check_quotes(gp_parse *parse, gp_yaml *item) {
    const char *text = item->text;
    if (item->plain && gp_char_is_curly_quote(gp_utf8_next(&text))) {
        gp_yaml_error(parse, item, GP_SYNTAX_CURLY);
        spoil(item);
    }
}

void gp_typos_check_entry(gp_parse *parse, gp_entry *entry) {
    gp_yaml *key = &entry->key;
    gp_typos_check_quotes(parse, key);
    if (key->kind != GP_YAML_TEXT) {
        gp_yaml_error(parse, key,
                      "a key must be a name, not a list or a map; if the brackets are part of a "
                      "value, put the value in quotes");
        spoil(key);
    } else if (key->plain && !strcmp(key->text, "<<")) {
        gp_yaml_error(parse, key,
                      "YAML merge keys (<<) are not supported; write the entries out, or share "
                      "values through 'params'");
        spoil(key);
    } else if (strcmp(key->text, "description") != 0) {
        gp_typos_check_quotes(parse, &entry->value);
    }
}

static bool has_open_parenthesis(const char *text) {
    int open = 0;
    for (; *text; text++)
        open += (*text == '(') - (*text == ')');
    return open > 0;
}

/* In braces a comma ends a value, and what follows becomes a key with no value. */
static bool is_rest_of_value(gp_parse *parse, gp_yaml *before, const gp_yaml *stray) {
    if (before->kind == GP_YAML_BROKEN)
        return true;
    if (before->kind != GP_YAML_TEXT || !before->plain || !*before->text)
        return false;
    gp_phrase first = gp_shown(before->text), second = gp_shown(stray->text);
    double number = 0;
    const char *rest = gp_number_scan(before->text, &number);
    if (rest && !*rest && gp_char_is_digit(*stray->text))
        gp_yaml_error(parse, before,
                      "the comma in '%s,%s' ends the value; write a decimal with a point (%s.%s) "
                      "and a list in brackets",
                      first.text, second.text, first.text, second.text);
    else if (has_open_parenthesis(before->text) || !gp_is_name(stray->text))
        gp_yaml_error(parse, before,
                      "the comma after '%s' ends the value; put the whole value in quotes",
                      first.text);
    else
        return false;
    spoil(before);
    return true;
}

/* {sigma:2} has the key "sigma:2". Makes that "sigma", so that it is not also reported missing. */
static bool mend_missing_space(gp_parse *parse, gp_entry *entry, size_t name_length) {
    const char *text = entry->key.text;
    const char *name = gp_parse_got(parse, gp_region_text(&parse->scratch, text, name_length));
    if (!name)
        return false;
    gp_yaml_error(parse, &entry->key, "%s: write '%s: %s'",
                  text[name_length] == ':' ? "a space must follow the colon"
                                           : "entries have a colon, not =",
                  gp_shown(name).text, gp_shown(text + name_length + 1).text);
    entry->key.text = name;
    spoil(&entry->value);
    return true;
}

static void drop_duplicates(gp_parse *parse, gp_yaml *map) {
    if (map->count)
        qsort(map->entries, map->count, sizeof *map->entries, gp_entry_compare);
    int kept = 0;
    for (int i = 0; i < map->count; i++) {
        const gp_yaml *key = &map->entries[i].key;
        const gp_yaml *first = kept ? &map->entries[kept - 1].key : NULL;
        if (first && *key->text && !strcmp(first->text, key->text))
            gp_yaml_error(parse, key, "duplicate key '%s', first given on line %d; keep one",
                          gp_shown(key->text).text, first->mark.line);
        else
            map->entries[kept++] = map->entries[i];
    }
    map->count = kept;
}

bool gp_typos_check_map(gp_parse *parse, gp_yaml *map, bool braces) {
    int kept = 0;
    bool lost_key = false;
    for (int i = 0; i < map->count; i++) {
        gp_entry *entry = &map->entries[i];
        lost_key |= entry->key.kind == GP_YAML_BROKEN;
        if (braces && entry->key.plain && gp_yaml_is_empty(&entry->value)) {
            size_t name_length = gp_name_length(entry->key.text);
            const char *after = entry->key.text + name_length;
            if (name_length && (after[0] == ':' || (after[0] == '=' && after[1] != '='))) {
                if (!mend_missing_space(parse, entry, name_length))
                    return false;
            } else if (kept &&
                       is_rest_of_value(parse, &map->entries[kept - 1].value, &entry->key)) {
                continue;
            }
        }
        map->entries[kept++] = *entry;
    }
    map->count = kept;
    drop_duplicates(parse, map);
    if (lost_key)
        spoil(map);
    return true;
}
