#include "engine/run/sweep.h"

#include "engine/base/set.h"
#include "engine/base/words.h"
#include "engine/batch/files.h"

#include <limits.h>
#include <string.h>

enum { MOST_SETTINGS = 1000 };

/* Up to the first comma that is in no brackets, since a value may be a list or a map. */
static size_t value_length(const char *text) {
    size_t length = 0;
    for (int depth = 0; text[length] && (text[length] != ',' || depth > 0); length++)
        depth += strchr("[{", text[length]) ? 1 : strchr("]}", text[length]) ? -1 : 0;
    return length;
}

static bool read_values(const char *typed, const char **name, gp_paths *values, gp_region *region,
                        gp_error *error) {
    const char *at = strchr(typed, '=');
    if (!at || at == typed)
        return gp_fail(error, GP_INVALID,
                       "--sweep takes a parameter and its values, like sigma=1,2,3, not '%s'",
                       gp_shown(typed).text);
    if (!(*name = gp_region_text(region, typed, (size_t)(at - typed))))
        return gp_fail_memory(error);
    for (size_t length; *at++; at += length) {
        if (!(length = value_length(at)))
            return gp_fail(error, GP_INVALID,
                           "--sweep '%s' has an empty value; write them like sigma=1,2,3, with no "
                           "space after a comma",
                           gp_shown(typed).text);
        if (!gp_paths_add(values, gp_region_text(region, at, length), region))
            return gp_fail_memory(error);
    }
    return true;
}

static const char *folder_of(gp_sweep_plan *sweep, const char *const *values) {
    gp_text name = {0};
    for (int i = 0; i < sweep->name_count; i++) {
        gp_text_printf(&name, "%s%s=", i ? "," : "", sweep->names[i]);
        for (const char *at = values[i]; *at; at++)
            gp_text_add(&name, *at == '/' ? "%2F" : at, *at == '/' ? 3 : 1);
    }
    const char *kept = name.failed ? NULL : gp_region_text(&sweep->region, name.data, name.length);
    gp_text_free(&name);
    return kept;
}

/* `number` has a digit for each parameter, which picks one of its values. */
static bool make_setting(gp_sweep_plan *sweep, const gp_paths *values, int number) {
    gp_sweep_setting *setting = &sweep->settings[number];
    gp_graph_options *graph = &setting->graph;
    const char **assignments =
        GP_NEW(&sweep->region, const char *, graph->assignment_count + sweep->name_count);
    setting->values = GP_NEW(&sweep->region, const char *, sweep->name_count);
    if (!assignments || !setting->values)
        return false;
    for (int i = 0; i < graph->assignment_count; i++)
        assignments[i] = graph->assignments[i];
    for (int i = sweep->name_count - 1; i >= 0; number /= values[i--].count) {
        setting->values[i] = values[i].at[number % values[i].count];
        if (!(assignments[graph->assignment_count + i] =
                  gp_region_printf(&sweep->region, "%s=%s", sweep->names[i], setting->values[i])))
            return false;
    }
    graph->assignments = assignments;
    graph->assignment_count += sweep->name_count;
    return !sweep->name_count || (setting->folder = folder_of(sweep, setting->values));
}

static bool check_folders(const gp_sweep_plan *sweep, gp_error *error) {
    gp_text_set folders = GP_EMPTY_TEXT_SET;
    bool ok = true;
    for (int i = 0; ok && sweep->name_count && i < sweep->setting_count; i++) {
        const char *folder = sweep->settings[i].folder;
        if (strlen(folder) > NAME_MAX)
            ok = gp_fail(error, GP_INVALID,
                         "--sweep: '%s' is too long for a folder's name, which has up to %d bytes; "
                         "sweep only the part that varies",
                         gp_shown(folder).text, NAME_MAX);
        else if (!gp_text_set_add(&folders, folder))
            ok = gp_fail(error, GP_INVALID, "--sweep: '%s' comes twice; give each value once",
                         gp_shown(folder).text);
    }
    gp_text_set_free(&folders);
    return ok;
}

bool gp_sweep_expand(gp_sweep_plan *sweep, const gp_run_options *options, gp_error *error) {
    gp_region *region = &sweep->region;
    gp_paths *values = GP_NEW(region, gp_paths, options->sweep_count);
    sweep->names = GP_NEW(region, const char *, options->sweep_count);
    if (!values || !sweep->names)
        return gp_fail_memory(error);
    int64_t count = 1;
    for (int i = 0; i < options->sweep_count; i++, sweep->name_count++) {
        if (!read_values(options->sweeps[i], &sweep->names[i], &values[i], region, error))
            return false;
        if ((count *= values[i].count) > MOST_SETTINGS)
            return gp_fail(error, GP_INVALID,
                           "--sweep makes more than %d settings; sweep fewer values at a time",
                           MOST_SETTINGS);
    }
    if (!(sweep->settings = GP_NEW(region, gp_sweep_setting, count)))
        return gp_fail_memory(error);
    for (; sweep->setting_count < count; sweep->setting_count++) {
        sweep->settings[sweep->setting_count].graph = options->graph;
        if (!make_setting(sweep, values, sweep->setting_count))
            return gp_fail_memory(error);
    }
    return check_folders(sweep, error);
}
