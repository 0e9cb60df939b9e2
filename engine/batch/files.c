#include "engine/batch/files.h"

#include "engine/base/words.h"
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
    gp_region *region;
    gp_pattern in_any_case, unconstrained;
    int unmatched;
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

static bool is_folder(const struct dirent *entry, const char *path) {
    struct stat status;
    if (entry->d_type != DT_UNKNOWN && entry->d_type != DT_LNK)
        return entry->d_type == DT_DIR;
    return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

/* `path` holds a folder of `length` bytes, with its slash, and has room for PATH_MAX. */
static bool walk(finder *f, char *path, size_t length) {
    DIR *folder = opendir(length ? path : ".");
    if (!folder)
        return gp_fail_errno(f->error, "%s: cannot look in '%s'", f->pattern->text, path);
    bool ok = true;
    const struct dirent *entry;
    while (ok && (errno = 0, entry = readdir(folder))) {
        size_t end = length + strlen(entry->d_name);
        gp_substring values[GP_MOST_WILDCARDS];
        if (end + 2 > PATH_MAX)
            continue;
        memcpy(path + length, entry->d_name, end - length + 1);
        bool deeper = is_folder(entry, path);
        if (!gp_pattern_match(&f->in_any_case, path, deeper, values)) {
            f->unmatched += gp_pattern_match(&f->unconstrained, path, deeper, values);
            if (entry->d_name[0] != '.')
                note_miss(f, path);
        } else if (deeper) {
            /* A folder that is no match may well be closed to us. */
            bool exact = gp_pattern_match(f->pattern, path, true, values);
            memcpy(path + end, "/", 2);
            ok = errno == ENOMEM || (!exact && access(path, R_OK | X_OK) != 0) ||
                 walk(f, path, end + 1);
        } else {
            bool exact = gp_pattern_match(f->pattern, path, false, values);
            if (!exact)
                note_miss(f, path);
            ok = gp_paths_add(exact ? f->found : &f->other_case,
                              gp_region_text(f->region, path, end), f->region) ||
                 gp_fail_memory(f->error);
        }
        ok = ok && (errno != ENOMEM || gp_fail_memory(f->error));
    }
    if (ok && errno)
        ok = gp_fail_errno(f->error, "%s: cannot list a folder", f->pattern->text);
    closedir(folder);
    return ok;
}

static bool fail_no_match(const finder *f) {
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
    finder f = {.pattern = pattern, .region = region, .found = found, .error = error};
    f.in_any_case = f.unconstrained = *pattern;
    f.unconstrained.constraints = NULL;
    f.in_any_case.ignores_case = true;
    const char *start = gp_pattern_folder(pattern, region);
    if (!start)
        return gp_fail_memory(error);
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s", start);
    if (!walk(&f, path, strlen(path)))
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
