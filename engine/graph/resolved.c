/* The resolved graph, which resume records hold. It is written from the parsed fields, so that it
 * does not depend on how the file was spelled or laid out. */
#include "engine/graph/draft.h"

#include "engine/base/json.h"
#include "engine/graph/values.h"

#include <ctype.h>
#include <string.h>

static void write_quoted(gp_text *out, const char *text) {
    gp_text escaped = {0};
    for (; *text; text++)
        gp_text_add(&escaped, *text == '$' ? "$$" : text, *text == '$' ? 2 : 1);
    gp_json_quote(out, gp_text_string(&escaped));
    out->failed |= escaped.failed;
    gp_text_free(&escaped);
}

static bool is_in_word(char c) {
    return isalnum((unsigned char)c) || c == '_' || c == '.';
}

/* Keeps only the spaces that part two words, and those in quotes. */
static void write_expression(gp_text *out, const char *text) {
    gp_text tight = {0};
    bool spaced = false;
    for (char before = ' ', quote = 0; *text;) {
        const char *start = text;
        uint32_t code = gp_utf8_next(&text);
        if (!quote && (gp_char_is_blank(code) || gp_char_is_control(code))) {
            spaced = true;
            continue;
        }
        if (quote ? *start == quote : code == '\'' || code == '`')
            quote ^= *start;
        if (!quote && is_in_word(*start) && (before == ')' || (spaced && is_in_word(before))))
            gp_text_puts(&tight, " ");
        gp_text_add(&tight, start, text - start);
        before = *start;
        spaced = false;
    }
    write_quoted(out, gp_text_string(&tight));
    out->failed |= tight.failed;
    gp_text_free(&tight);
}

static void write_length(gp_text *out, gp_length length, const char *unit) {
    gp_json_digits(out, length.value);
    gp_text_puts(out, length.physical ? unit : "");
}

static void write_extent(gp_text *out, const gp_extent *extent) {
    if (extent->plain) {
        write_length(out, extent->x, "um");
        return;
    }
    const gp_length lengths[] = {extent->x, extent->y, extent->z, extent->t};
    const char *before = "{";
    for (int i = 0; i < 4; i++) {
        if (!lengths[i].given)
            continue;
        gp_text_printf(out, "%s%c: ", before, "xyzt"[i]);
        write_length(out, lengths[i], i < 3 ? "um" : "s");
        before = ", ";
    }
    gp_text_puts(out, "}");
}

static void write_rows(gp_text *out, const gp_numbers *numbers) {
    for (int i = 0; i < numbers->rows * numbers->columns; i++) {
        gp_text_puts(out, !i ? "[" : i % numbers->columns ? ", " : "], [");
        gp_json_digits(out, numbers->at[i]);
    }
    gp_text_puts(out, "]");
}

static void write_indices(gp_text *out, const gp_indices *indices) {
    if (indices->list) {
        for (int i = 0; i < indices->count; i++) {
            gp_text_puts(out, i ? ", " : "[");
            if (indices->names[i])
                write_quoted(out, indices->names[i]);
            else
                gp_text_printf(out, "%d", indices->list[i]);
        }
        gp_text_puts(out, "]");
    } else if (indices->stop < 0) {
        gp_text_printf(out, "\"%d::%d\"", indices->start, indices->step);
    } else {
        gp_text_printf(out, "\"%d:%d:%d\"", indices->start, indices->stop, indices->step);
    }
}

static void write_ports(gp_text *out, const gp_param *param, const gp_ports *ports) {
    bool bare = param->bare_if_single && ports->count == 1;
    for (int i = 0; i < ports->count; i++)
        gp_text_printf(out, "%s%s", i ? ", " : bare ? "" : "[", ports->at[i].id);
    gp_text_puts(out, bare ? "" : "]");
}

static void write_colors(gp_text *out, const gp_colors *colors) {
    for (int i = 0; i < colors->count; i++)
        gp_text_printf(out, "%s\"#%06x\"", i ? ", " : "[", (unsigned)colors->at[i]);
    gp_text_puts(out, "]");
}

static void write_texts(gp_text *out, const gp_texts *texts) {
    for (int i = 0; i < texts->count; i++) {
        gp_text_puts(out, i ? ", " : texts->plain ? "" : "[");
        write_quoted(out, texts->at[i]);
    }
    gp_text_puts(out, texts->plain ? "" : "]");
}

static void write_xy(gp_text *out, const gp_texts *texts) {
    for (int i = 0; i < texts->count; i++) {
        gp_text_puts(out, i ? ", y: " : texts->plain ? "" : "{x: ");
        write_quoted(out, texts->at[i]);
    }
    gp_text_puts(out, texts->plain ? "" : "}");
}

static void write_key(gp_text *out, int index, const char *key) {
    gp_text_puts(out, index ? ", " : "{");
    gp_json_quote(out, key);
    gp_text_puts(out, ": ");
}

static void write_formulas(gp_text *out, const gp_formulas *formulas) {
    for (int i = 0; i < formulas->count; i++) {
        write_key(out, i, formulas->at[i].name);
        write_expression(out, formulas->at[i].text);
    }
    gp_text_puts(out, "}");
}

static void write_names(gp_text *out, const gp_names *names) {
    if (names->partners == names->at) {
        gp_text_puts(out, names->count ? "" : "[");
        write_texts(out, &(gp_texts){names->at, names->count});
        return;
    }
    for (int i = 0; i < names->count; i++) {
        write_key(out, i, names->at[i]);
        write_quoted(out, names->partners[i]);
    }
    gp_text_puts(out, "}");
}

static void write_axes(gp_text *out, unsigned axes) {
    for (int axis = 0; axis < GP_AXES; axis++)
        gp_text_add(out, &GP_AXIS_LETTERS[axis], axes >> axis & 1);
}

static void write_sizes(gp_text *out, const int32_t *sizes) {
    const char *before = "{";
    for (int axis = 0; axis < GP_AXES; axis++) {
        if (!sizes[axis])
            continue;
        gp_text_printf(out, "%s%c: %d", before, GP_AXIS_LETTERS[axis], sizes[axis]);
        before = ", ";
    }
    gp_text_puts(out, "}");
}

static void write_optics(gp_text *out, const gp_optics *optics) {
    gp_text_puts(out, "{na: ");
    gp_json_digits(out, optics->na);
    gp_text_puts(out, ", wavelength: ");
    gp_json_digits(out, optics->wavelength_um);
    gp_text_puts(out, "um, refractive_index: ");
    gp_json_digits(out, optics->refractive_index);
    gp_text_puts(out, "}");
}

static void write_value(gp_text *out, const gp_param *param, const gp_yaml *item,
                        const void *field) {
    switch (param->kind) {
    case GP_PARAM_INPUT:
        gp_text_puts(out, item->text);
        break;
    case GP_PARAM_INPUTS:
        write_ports(out, param, field);
        break;
    case GP_PARAM_INT:
        gp_text_printf(out, "%lld", (long long)*(const int64_t *)field);
        break;
    case GP_PARAM_NUMBER:
        gp_json_digits(out, *(const double *)field);
        break;
    case GP_PARAM_BOOL:
        gp_text_puts(out, *(const bool *)field ? "true" : "false");
        break;
    case GP_PARAM_CHOICE:
        gp_text_puts(out, param->choices[*(const int *)field] ? param->choices[*(const int *)field]
                                                              : item->text);
        break;
    case GP_PARAM_TEXT:
    case GP_PARAM_PATH:
        write_quoted(out, item->text);
        break;
    case GP_PARAM_TEXTS:
        write_texts(out, field);
        break;
    case GP_PARAM_XY:
        write_xy(out, field);
        break;
    case GP_PARAM_EXTENT:
        write_extent(out, field);
        break;
    case GP_PARAM_NUMBERS:
        write_rows(out, field);
        break;
    case GP_PARAM_COLORS:
        write_colors(out, field);
        break;
    case GP_PARAM_MATRIX:
    case GP_PARAM_RANGES:
        if (item->kind == GP_YAML_TEXT) {
            gp_text_puts(out, param->choices[((const gp_numbers *)field)->choice]);
            break;
        }
        gp_text_puts(out, "[");
        write_rows(out, field);
        gp_text_puts(out, "]");
        break;
    case GP_PARAM_INDICES:
        write_indices(out, field);
        break;
    case GP_PARAM_AXES:
        write_axes(out, *(const unsigned *)field);
        break;
    case GP_PARAM_SIZES:
        write_sizes(out, field);
        break;
    case GP_PARAM_OPTICS:
        write_optics(out, field);
        break;
    case GP_PARAM_EXPR:
    case GP_PARAM_FORMULA:
        write_expression(out, item->text);
        break;
    case GP_PARAM_FORMULAS:
        write_formulas(out, field);
        break;
    case GP_PARAM_NAMES:
    case GP_PARAM_PAIRS:
        write_names(out, field);
        break;
    }
}

static void write_node(gp_text *out, const gp_draft *draft) {
    const gp_node_type *type = draft->node.type;
    gp_text_printf(out, "  %s: {op: %s", draft->node.id, type->name);
    for (int i = 0; type->params[i].name; i++) {
        const gp_param *param = &type->params[i];
        if (draft->values[i].kind == GP_YAML_BROKEN)
            continue;
        gp_text_printf(out, ", %s: ", param->name);
        write_value(out, param, &draft->values[i], (const char *)draft->params + param->offset);
    }
    gp_text_puts(out, "}\n");
}

const char *gp_drafts_resolved(gp_parse *parse, const gp_drafts *drafts, const int *order,
                               const gp_graph *graph) {
    gp_text out = {0};
    gp_text_puts(&out, "version: 1\nnodes:\n");
    for (int i = 0; i < drafts->count && drafts->at[order[i]].node.used; i++)
        write_node(&out, &drafts->at[order[i]]);
    gp_text_puts(&out, graph->constraint_count ? "wildcards: " : "");
    for (int i = 0; i < graph->constraint_count; i++) {
        write_key(&out, i, graph->constraints[i].wildcard);
        write_quoted(&out, graph->constraints[i].expression);
    }
    gp_text_puts(&out, graph->constraint_count ? "}\n" : "");
    return gp_parse_take(parse, parse->lasting, &out);
}
