#include "engine/formats/zarr/node.h"

#include "engine/base/words.h"
#include "engine/formats/io/infile.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

const cJSON *gp_zarr_member(const cJSON *object, const char *key) {
    const cJSON *member =
        cJSON_IsObject(object) ? cJSON_GetObjectItemCaseSensitive(object, key) : NULL;
    return cJSON_IsNull(member) ? NULL : member;
}

bool gp_zarr_locate(const char *path, const char *name, gp_error *error) {
    return (*path || *name) &&
           gp_error_prefix(error, "%s%s%s: ", path, *path && *name ? "/" : "", name);
}

char *gp_zarr_join(const char *folder, const char *name, gp_region *region) {
    size_t length = strlen(folder);
    bool needs_slash = length && *name && folder[length - 1] != '/';
    return gp_region_printf(region, "%s%s%s", folder, needs_slash ? "/" : "", name);
}

bool gp_zarr_is_node(const char *folder) {
    static const char *const names[] = {"zarr.json", ".zgroup", ".zarray", ".zattrs"};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        char file[PATH_MAX];
        if (snprintf(file, sizeof file, "%s/%s", folder, names[i]) < PATH_MAX &&
            access(file, F_OK) == 0)
            return true;
    }
    return false;
}

static size_t nonfinite_length(const char *text) {
    static const char *const words[] = {"NaN", "Infinity", "-Infinity"};
    for (size_t i = 0; i < sizeof words / sizeof *words; i++)
        if (*text == *words[i] && strncmp(text, words[i], strlen(words[i])) == 0)
            return strlen(words[i]);
    return 0;
}

/* zarr-python writes these numbers as bare words, which JSON lacks. In quotes, they are spelled as
 * Zarr wants a fill value to be. */
static void quote_nonfinite(const char *text, gp_text *out) {
    const char *copied = text;
    bool in_string = false;
    for (const char *at = text; *at; at++) {
        size_t length = in_string ? 0 : nonfinite_length(at);
        if (length) {
            gp_text_printf(out, "%.*s\"%.*s\"", (int)(at - copied), copied, (int)length, at);
            copied = at + length;
            at = copied - 1;
        } else if (*at == '"') {
            in_string = !in_string;
        } else if (*at == '\\' && at[1]) {
            at++;
        }
    }
    gp_text_puts(out, copied);
}

static bool parse_text(const char *text, cJSON **tree, gp_error *error) {
    gp_text json = {0};
    quote_nonfinite(text, &json);
    errno = json.failed ? ENOMEM : 0;
    *tree = json.failed ? NULL : gp_json_parse(gp_text_string(&json));
    bool lacks_memory = !*tree && errno == ENOMEM;
    gp_text_free(&json);
    if (lacks_memory)
        return gp_fail_memory(error);
    return cJSON_IsObject(*tree) ||
           gp_fail(error, GP_FAILED,
                   "is no JSON object: it is truncated or damaged; copy or export the store again");
}

static bool parse_file(const gp_infile *file, cJSON **tree, gp_error *error) {
    if (file->size > GP_ZARR_MOST_METADATA_BYTES)
        return gp_fail(error, GP_FAILED, "is longer than the limit of %s for metadata",
                       gp_bytes_phrase(GP_ZARR_MOST_METADATA_BYTES).text);
    char *text = calloc(1, file->size + 1);
    if (!text)
        return gp_fail_memory(error);
    bool ok = gp_read_at(file->fd, 0, text, file->size, error) && parse_text(text, tree, error);
    free(text);
    return ok;
}

/* Leaves `tree` NULL if there is no such file. */
static bool read_document(const char *store, const char *path, const char *name, cJSON **tree,
                          gp_zarr_document *document, gp_error *error) {
    char whole[PATH_MAX];
    struct stat status;
    if (snprintf(whole, sizeof whole, "%s/%s/%s", store, path, name) >= PATH_MAX)
        return gp_fail(error, GP_FAILED, "the path '%s' is too long", gp_shown(path).text);
    if (lstat(whole, &status) != 0 && (errno == ENOENT || errno == ENOTDIR))
        return true;
    gp_scanner scanner = {0};
    gp_infile file;
    bool ok = gp_infile_open(&file, whole, &scanner, error) && parse_file(&file, tree, error);
    *document = (gp_zarr_document){name, file.stamp};
    gp_infile_close(&file);
    gp_scanner_release(&scanner);
    return ok || gp_zarr_locate(path, name, error);
}

static bool take_format_3(const char *path, gp_zarr_node *node, gp_error *error) {
    const cJSON *root = node->trees[0];
    const char *type = gp_member_string(root, "node_type");
    node->format = 3;
    node->array = type && strcmp(type, "array") == 0 ? root : NULL;
    node->attributes = gp_zarr_member(root, "attributes");
    if (gp_member_number(root, "zarr_format") == 3 && type)
        return true;
    gp_fail(error, GP_FAILED, "is no group or array of Zarr version 3; export the store again");
    return gp_zarr_locate(path, "zarr.json", error);
}

static bool read_format_2(const char *store, const char *path, gp_zarr_node *node,
                          gp_error *error) {
    if (!read_document(store, path, ".zattrs", &node->trees[0], &node->document, error) ||
        !read_document(store, path, ".zarray", &node->trees[1], &node->document, error))
        return false;
    node->attributes = node->trees[0];
    node->array = node->trees[1];
    if (!node->document.name &&
        !read_document(store, path, ".zgroup", &node->trees[0], &node->document, error))
        return false;
    node->format = node->document.name ? 2 : 0;
    return true;
}

bool gp_zarr_node_read(const char *store, const char *path, gp_zarr_node *node, gp_error *error) {
    *node = (gp_zarr_node){0};
    if (!read_document(store, path, "zarr.json", &node->trees[0], &node->document, error))
        return false;
    if (!(node->trees[0] ? take_format_3(path, node, error)
                         : read_format_2(store, path, node, error)))
        return false;
    const cJSON *ome = gp_zarr_member(node->attributes, "ome");
    node->ome = ome && !gp_zarr_member(node->attributes, "multiscales") ? ome : node->attributes;
    return true;
}

void gp_zarr_node_free(gp_zarr_node *node) {
    cJSON_Delete(node->trees[0]);
    cJSON_Delete(node->trees[1]);
    *node = (gp_zarr_node){0};
}

/* Without empty parts and `.`. It is empty if the name is absolute or has `..`. */
static char *tidy_name(const char *name, gp_region *region) {
    char *tidy = GP_NEW(region, char, strlen(name) + 1), *end = tidy;
    if (!tidy || *name == '/')
        return tidy;
    for (size_t length; *name; name += length + (name[length] == '/')) {
        length = strcspn(name, "/");
        if (length == 2 && strncmp(name, "..", 2) == 0) {
            *tidy = '\0';
            break;
        }
        if (length == 0 || (length == 1 && *name == '.'))
            continue;
        if (end != tidy)
            *end++ = '/';
        end = mempcpy(end, name, length);
    }
    return tidy;
}

static bool passes_a_link(char *whole, size_t known_bytes) {
    bool is_link = false;
    for (char *end = whole + known_bytes; *end && !is_link;) {
        end = strchrnul(end + 1, '/');
        char kept = *end;
        struct stat status;
        *end = '\0';
        is_link = lstat(whole, &status) == 0 && S_ISLNK(status.st_mode);
        *end = kept;
    }
    return is_link;
}

/* The first `known_bytes` of the path have been checked before. */
static bool stays_inside(const char *store, const char *path, size_t known_bytes, gp_error *error) {
    char whole[PATH_MAX], root[PATH_MAX], target[PATH_MAX];
    if (snprintf(whole, sizeof whole, "%s/%s", store, path) >= PATH_MAX)
        return gp_fail(error, GP_FAILED, "the path '%s' is too long", gp_shown(path).text);
    if (!passes_a_link(whole, strlen(store) + 1 + known_bytes))
        return true;
    if (!realpath(store, root) || !realpath(whole, target))
        return gp_fail_errno(error, "%s: cannot follow the link", path);
    size_t length = strlen(root);
    return (strncmp(target, root, length) == 0 && target[length] == '/') ||
           gp_fail(error, GP_FAILED,
                   "%s: this link leads out of the store; put the folder itself there, as `cp -rL` "
                   "does",
                   path);
}

const char *gp_zarr_child(const char *store, const char *path, const cJSON *name, gp_region *region,
                          gp_error *error) {
    gp_phrase number = {""};
    if (cJSON_IsNumber(name))
        gp_phrase_add(&number, "%.15g", name->valuedouble);
    const char *text = cJSON_IsString(name) ? name->valuestring : number.text;
    const char *tidy = tidy_name(text, region);
    const char *child = tidy ? gp_zarr_join(path, tidy, region) : NULL;
    if (!child) {
        gp_fail_memory(error);
        return NULL;
    }
    if (*tidy)
        return stays_inside(store, child, strlen(path), error) ? child : NULL;
    gp_fail(error, GP_FAILED,
            "the metadata has the path '%s', which is no folder within its group; correct it, or "
            "export the store again",
            gp_shown(text).text);
    gp_zarr_locate(path, "", error);
    return NULL;
}
