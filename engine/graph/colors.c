#include "engine/graph/colors.h"

#include "engine/base/words.h"
#include "engine/graph/syntax.h"

#include <stdlib.h>
#include <string.h>

const char *const gp_color_names[] = {"red",    "green", "blue",   "cyan", "magenta",
                                      "yellow", "white", "orange", "gray", NULL};
static const gp_color named_colors[] = {0xFF0000, 0x00FF00, 0x0000FF, 0x00FFFF, 0xFF00FF,
                                        0xFFFF00, 0xFFFFFF, 0xFF8000, 0x808080};
enum { NAMES = sizeof named_colors / sizeof *named_colors };

static bool is_six_digits(const char *text) {
    return strspn(text, GP_SYNTAX_HEX_DIGITS) == 6 && !text[6];
}

static bool refuse_color(gp_parse *parse, const gp_param *param, const gp_yaml *item) {
    gp_text names = {0};
    for (int i = 0; i < NAMES; i++)
        gp_text_list_item(&names, gp_color_names[i], i, NAMES + 1, "or");
    gp_guess guess = gp_guess_among(item->text, gp_color_names);
    gp_phrase advice = gp_guess_phrase(&guess);
    if (is_six_digits(item->text))
        gp_phrase_add(&advice, "; write \"#%s\"", item->text);
    else if (strchr(item->text, ','))
        gp_phrase_add(&advice, "; a list needs brackets, as in [green, magenta]");
    gp_yaml_error(parse, item, "'%s' in '%s' is no colour: a colour is %s or \"#rrggbb\"%s",
                  gp_shown(item->text).text, param->name, gp_text_string(&names), advice.text);
    gp_text_free(&names);
    return false;
}

static bool read_color(gp_parse *parse, const gp_param *param, const gp_yaml *item,
                       gp_color *color) {
    if (item->lost_color)
        return gp_yaml_error(parse, item, GP_SYNTAX_BARE_COLOR);
    if (item->kind != GP_YAML_TEXT || !*item->text)
        return gp_yaml_error(parse, item,
                             "'%s' needs a colour, or a list such as [green, \"#ff00ff\"]",
                             param->name);
    if (*item->text == '#' && is_six_digits(item->text + 1)) {
        *color = (gp_color)strtol(item->text + 1, NULL, 16);
        return true;
    }
    for (int i = 0; i < NAMES; i++) {
        *color = named_colors[i];
        if (gp_is_word(item->text, gp_color_names[i]))
            return true;
    }
    return refuse_color(parse, param, item);
}

bool gp_read_colors(gp_parse *parse, const gp_param *param, const gp_yaml *item,
                    gp_colors *colors) {
    bool list = item->kind == GP_YAML_LIST && item->count;
    int count = list ? item->count : 1;
    gp_color *at = GP_LASTING(parse, gp_color, count);
    bool ok = at;
    for (int i = 0; at && i < count; i++)
        ok &= read_color(parse, param, list ? &item->entries[i].value : item, &at[i]);
    *colors = (gp_colors){at, ok ? count : 0};
    return ok;
}
