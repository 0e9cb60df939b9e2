#include "engine/batch/files.h"

#include "engine/base/words.h"
#include "engine/formats/format.h"
#include "kernels/common/types.h"

#include <dirent.h>
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { NEAREST_NAMES = 3 };

bool gp_paths_add(gp_paths *paths, const char *path, gp_region *region) {
    const char **at =
        path ? gp_region_grow(region, paths->at, (size_t)paths->count, sizeof *at) : NULL;
    if (!at)
        return false;
    at[paths->count++] = path;
    paths->at = at;
    return true;
}

static int by_name(const void *left, const void *right) {
    return gp_natural_compare(*(const char *const *)left, *(const char *const *)right);
}

typedef struct {
    const gp_pattern *pattern;
    const gp_log *log;
    gp_region *region;
    gp_pattern in_any_case, unconstrained;
    int unmatched;
    bool passed_over_parts; /* of a store, whose names match */
    gp_paths *found, other_case;
    gp_error *error;
    struct {
        char path[PATH_MAX];
        int likeness;
    } nearest[NEAREST_NAMES];
} finder;

/* How many neighbouring pairs of the pattern's plain letters the path has, in any case. */
static int likeness(const gp_pattern *pattern, const char *path) {
    int shared = 1;
    for (const gp_token *token = pattern->tokens; token < pattern->tokens + pattern->count; token++)
        for (size_t i = 1; token->kind == GP_TOKEN_TEXT && i < token->text.length; i++)
            shared +=
                strcasestr(path, (char[]){token->text.text[i - 1], token->text.text[i], 0}) != 0;
    return shared;
}

static void note_miss(finder *f, const char *path) {
    int score = f->found->count ? 0 : likeness(f->pattern, path), worst = 0;
    for (int i = 1; i < NEAREST_NAMES; i++)
        if (f->nearest[i].likeness < f->nearest[worst].likeness)
            worst = i;
    if (score > f->nearest[worst].likeness) {
        f->nearest[worst].likeness = score;
        snprintf(f->nearest[worst].path, PATH_MAX, "%s", path);
    }
}

static bool names_folder(const struct dirent *entry, const char *path) {
    struct stat status;
    if (entry->d_type != DT_UNKNOWN && entry->d_type != DT_LNK)
        return entry->d_type == DT_DIR;
    return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

/* In a store, only images and files with a known ending or format are data. */
static bool is_data(const char *path, bool is_folder, bool in_store) {
    if (is_folder) {
        gp_folder_role role = gp_folder_role_of(path);
        return role == GP_FOLDER_IMAGE || (role == GP_FOLDER_PART && !in_store);
    }
    if (!in_store)
        return true;
    gp_output_name name = gp_output_name_of(path);
    return (name.format && !name.is_folder) || gp_file_has_a_format(path);
}

static bool matches_whole(const gp_pattern *pattern, const char *path) {
    gp_substring values[GP_MOST_WILDCARDS];
    return gp_pattern_match(pattern, path, false, values);
}

static bool consider(finder *f, const char *path, bool is_folder, bool in_store) {
    bool in_any_case = matches_whole(&f->in_any_case, path);
    bool exact = in_any_case && matches_whole(f->pattern, path);
    bool is_close = in_any_case || matches_whole(&f->unconstrained, path);
    if (errno == ENOMEM)
        return gp_fail_memory(f->error);
    bool counts = is_close && is_data(path, is_folder, in_store);
    errno = 0;
    f->passed_over_parts |= exact && in_store && !counts;
    f->unmatched += counts && !in_any_case;
    return !counts || !in_any_case ||
           gp_paths_add(exact ? f->found : &f->other_case,
                        gp_region_text(f->region, path, strlen(path)), f->region) ||
           gp_fail_memory(f->error);
}

static bool walk(finder *f, char *path, size_t length, bool in_store);

/* `path` names an entry in `end` bytes, and has room for a slash. */
static bool visit(finder *f, char *path, size_t end, bool is_folder, bool in_store) {
    gp_substring values[GP_MOST_WILDCARDS];
    int found_before = f->found->count;
    bool leads_on = is_folder && gp_pattern_match(&f->in_any_case, path, true, values);
    bool exact = leads_on && gp_pattern_match(f->pattern, path, true, values);
    if (is_folder && !leads_on)
        f->unmatched += gp_pattern_match(&f->unconstrained, path, true, values);
    if (!leads_on && !consider(f, path, is_folder, in_store))
        return false;
    if (!leads_on && f->found->count == found_before && *basename(path) != '.')
        note_miss(f, path);
    if (!leads_on || errno == ENOMEM)
        return errno != ENOMEM || gp_fail_memory(f->error);
    memcpy(path + end, "/", 2);
    if (!*basename(f->pattern->text) && matches_whole(&f->in_any_case, path))
        return consider(f, path, true, in_store);
    /* A folder that is no match may well be closed to us. */
    return (!exact && access(path, R_OK | X_OK) != 0) || walk(f, path, end + 1, in_store);
}

/* `path` holds a folder of `length` bytes, with its slash, and has room for PATH_MAX. */
static bool walk(finder *f, char *path, size_t length, bool in_store) {
    in_store = in_store || gp_folder_role_of(length ? path : ".") != GP_FOLDER_PLAIN;
    if (in_store)
        gp_folder_warn_of_gaps(length ? path : "./", f->log);
    DIR *folder = opendir(length ? path : ".");
    if (!folder)
        return gp_fail_errno(f->error, "%s: cannot look in '%s'", f->pattern->text, path);
    bool ok = true;
    const struct dirent *entry;
    while (ok && (errno = 0, entry = readdir(folder))) {
        size_t end = length + strlen(entry->d_name);
        if (end + 2 > PATH_MAX)
            continue;
        memcpy(path + length, entry->d_name, end - length + 1);
        ok = visit(f, path, end, names_folder(entry, path), in_store);
    }
    if (ok && errno)
        ok = gp_fail_errno(f->error, "%s: cannot list a folder", f->pattern->text);
    closedir(folder);
    return ok;
}

static bool fail_no_match(const finder *f) {
    if (f->passed_over_parts && !f->unmatched)
        return gp_fail(f->error, GP_FAILED,
                       "no image matches '%s'; in a store, a path must end at an image's folder, "
                       "and `gpipe info` on the store lists those",
                       f->pattern->text);
    gp_text names = {0};
    for (int i = 0; i < NEAREST_NAMES; i++)
        if (f->nearest[i].likeness)
            gp_text_printf(&names, "%s'%s'", names.length ? ", " : "", f->nearest[i].path);
    gp_fail(
        f->error, GP_FAILED, "no file matches '%s'%s; %s%s", f->pattern->text,
        f->unmatched ? " with the expressions of 'wildcards', which a whole value must match" : "",
        names.length ? "the nearest names are " : "the folder is empty", gp_text_string(&names));
    gp_text_free(&names);
    return false;
}

static void warn_of_other_case(finder *f, const gp_log *log) {
    gp_paths *missed = &f->other_case;
    if (!missed->count)
        return;
    qsort(missed->at, (size_t)missed->count, sizeof *missed->at, by_name);
    gp_text names = {0};
    for (int i = 0; i < GP_MIN(missed->count, NEAREST_NAMES); i++)
        gp_text_printf(&names, "%s'%s'", i ? ", " : "", missed->at[i]);
    if (missed->count > NEAREST_NAMES)
        gp_text_printf(&names, " and %d more", missed->count - NEAREST_NAMES);
    gp_log_say(log, GP_LOG_WARNING,
               "'%s' leaves out %s, where only the letter case differs; rename what should be read",
               f->pattern->text, gp_text_string(&names));
    gp_text_free(&names);
}

bool gp_files_find(const gp_pattern *pattern, const gp_log *log, gp_paths *found, int *unmatched,
                   gp_region *region, gp_error *error) {
    finder f = {.pattern = pattern, .log = log, .region = region, .found = found, .error = error};
    f.in_any_case = f.unconstrained = *pattern;
    f.unconstrained.constraints = NULL;
    f.in_any_case.ignores_case = true;
    const char *start = gp_pattern_folder(pattern, region);
    if (!start)
        return gp_fail_memory(error);
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s", start);
    if (!walk(&f, path, strlen(path), false))
        return false;
    *unmatched += f.unmatched;
    if (!found->count)
        return fail_no_match(&f);
    warn_of_other_case(&f, log);
    qsort(found->at, (size_t)found->count, sizeof *found->at, by_name);
    return true;
}

/* Adds parts that do not exist yet, and so are no links. */
static void append_parts(char *resolved, const char *rest) {
    for (size_t length; *rest; rest += length + (rest[length] == '/')) {
        length = strcspn(rest, "/");
        size_t used = strlen(resolved);
        if (length == 2 && strncmp(rest, "..", 2) == 0 && used)
            *strrchr(resolved, '/') = '\0';
        else if (length > 2 || strspn(rest, ".") < length)
            snprintf(resolved + used, PATH_MAX - used, "/%.*s", (int)length, rest);
    }
}

char *gp_path_canonical(const char *path, gp_region *region, gp_error *error) {
    char head[PATH_MAX], resolved[PATH_MAX], again[PATH_MAX];
    size_t known = strnlen(path, sizeof head - 1);
    for (;;) {
        snprintf(head, sizeof head, "%.*s", (int)known, path);
        if (realpath(known ? head : ".", resolved))
            break;
        if (!known || errno == ENOMEM) {
            gp_fail_errno(error, "%s: cannot resolve the path", path);
            return NULL;
        }
        for (known--; known && path[known - 1] != '/';)
            known--;
    }
    if (strcmp(resolved, "/") == 0)
        resolved[0] = '\0';
    append_parts(resolved, path + known);
    /* A `..` can lead out of a missing folder and back to what exists. */
    bool returns = strstr(path + known, "..") && realpath(resolved, again);
    char *copy = gp_region_printf(region, "%s", returns ? again : resolved);
    if (!copy)
        gp_fail_memory(error);
    return copy;
}
