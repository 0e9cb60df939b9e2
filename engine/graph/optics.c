#include "engine/graph/optics.h"

#include "engine/base/words.h"
#include "engine/graph/numbers.h"
#include "engine/graph/values.h"

#include <stddef.h>
#include <string.h>

#define EXAMPLE "{na: 1.2, wavelength: 520nm, refractive_index: 1.33}"

const gp_param gp_optics_keys[GP_OPTICS_KEYS] = {
    {"na", GP_PARAM_NUMBER, .offset = offsetof(gp_optics, na), .min = 0.001, .max = 4},
    {"wavelength", GP_PARAM_EXTENT, .offset = offsetof(gp_optics, wavelength_um)},
    {"refractive_index", GP_PARAM_NUMBER, .offset = offsetof(gp_optics, refractive_index), .min = 1,
     .max = 4},
};

static bool read_wavelength(gp_parse *parse, const gp_param *key, const gp_yaml *item, double *um) {
    gp_extent length;
    if (!gp_need_text(parse, key, item) || !gp_read_extent(parse, key, item, &length))
        return false;
    *um = length.x.value;
    return (length.x.physical && *um >= 0.01 && *um <= 20) ||
           gp_yaml_error(parse, item,
                         "'%s' needs a length with a unit, from 10nm to 20um, such as 520nm; not "
                         "'%s'",
                         key->name, gp_shown(item->text).text);
}

static bool read_entry(gp_parse *parse, const gp_param *param, const gp_entry *entry,
                       gp_optics *optics) {
    for (const gp_param *key = gp_optics_keys; key < gp_optics_keys + GP_OPTICS_KEYS; key++) {
        double *field = (double *)((char *)optics + key->offset);
        if (strcmp(entry->key.text, key->name) != 0)
            continue;
        if (key->kind == GP_PARAM_NUMBER)
            return gp_value_read(parse, key, &entry->value, field);
        return entry->value.kind != GP_YAML_BROKEN &&
               read_wavelength(parse, key, &entry->value, field);
    }
    return gp_yaml_error(parse, &entry->key, "'%s' has no key '%s'; write it as in " EXAMPLE,
                         param->name, gp_shown(entry->key.text).text);
}

bool gp_read_optics(gp_parse *parse, const gp_param *param, const gp_yaml *item,
                    gp_optics *optics) {
    *optics = (gp_optics){.given = true};
    if (item->kind != GP_YAML_MAP)
        return gp_yaml_error(parse, item, "'%s' needs a map such as " EXAMPLE, param->name);
    bool ok = true;
    for (int i = 0; i < item->count; i++)
        ok &= read_entry(parse, param, &item->entries[i], optics);
    for (int i = 0; ok && i < GP_OPTICS_KEYS; i++)
        if (*(const double *)((const char *)optics + gp_optics_keys[i].offset) == 0)
            return gp_yaml_error(parse, item, "'%s' lacks '%s'; write it as in " EXAMPLE,
                                 param->name, gp_optics_keys[i].name);
    return ok;
}
