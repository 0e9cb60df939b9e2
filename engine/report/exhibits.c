#include "engine/report/exhibits.h"

#include "engine/base/set.h"
#include "engine/report/markup.h"
#include "engine/report/thumbnail.h"

#include <dirent.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

/* A table of more cells than this is not shown whole. */
enum { MOST_SHOWN_ROWS = 1000, MOST_CELLS = 1 << 22, MOST_BYTES = 64 << 20, NAME_DIGITS = 16 };

typedef struct {
    gp_sink sink;
    gp_text cells; /* each with its terminator */
    int rows, most_rows;
    bool has_more;
} head_sink;

static bool take_rows(gp_sink *sink, const gp_rows *rows, gp_error *error) {
    head_sink *head = (head_sink *)sink;
    const gp_cell *cell = rows->cells;
    for (int64_t row = 0; row < rows->count; row++, head->rows++) {
        head->has_more = head->rows == head->most_rows || head->cells.length > MOST_BYTES;
        if (head->has_more)
            return gp_fail(error, GP_FAILED, "the rest is not wanted");
        for (int c = 0; c < rows->schema->count; c++, cell++)
            gp_text_add(&head->cells, cell->text, strlen(cell->text) + 1);
    }
    return true;
}

static bool keep_cells(gp_exhibit *exhibit, const head_sink *head, int columns, gp_error *error) {
    size_t count = (size_t)(head->rows + 1) * (size_t)columns;
    const char **cells = GP_NEW(&exhibit->region, const char *, count);
    const char *text = gp_region_copy(&exhibit->region, head->cells.data, head->cells.length);
    if (!cells || !text || head->cells.failed)
        return gp_fail_memory(error);
    for (size_t i = 0; i < count; i++, text += strlen(text) + 1)
        cells[i] = text;
    exhibit->table = (gp_table_head){cells, columns, head->rows, !head->has_more};
    return true;
}

/* A table with about a row for each data set is read whole however long, for the data sets' rows.
 */
static bool read_table(gp_exhibit *exhibit, gp_source *source, gp_error *error) {
    const gp_schema *schema = source->image.schema;
    head_sink head = {{.append = take_rows}};
    head.most_rows = GP_MAX(2 * exhibit->file->data_sets, exhibit->has_section * MOST_SHOWN_ROWS);
    head.most_rows = GP_MIN(head.most_rows, MOST_CELLS / GP_MAX(schema->count, 1));
    for (int c = 0; c < schema->count; c++)
        gp_text_add(&head.cells, schema->columns[c].name, strlen(schema->columns[c].name) + 1);
    bool ok = (source->read_rows(source, &head.sink, NULL, error) || head.has_more) &&
              keep_cells(exhibit, &head, schema->count, error);
    gp_text_free(&head.cells);
    return ok;
}

static bool link_to(gp_exhibit *exhibit, const gp_exhibit_place *place, const char *path,
                    const char **link, gp_error *error) {
    gp_text text = {0};
    bool ok = gp_markup_link(&text, place->folder, path, error) &&
              ((*link = gp_region_text(&exhibit->region, text.data, text.length)) ||
               gp_fail_memory(error));
    gp_text_free(&text);
    return ok;
}

/* A new picture gets a new name, so no browser shows an old one from its cache. */
static const char *thumbnail_path(gp_exhibit *exhibit, const gp_exhibit_place *place,
                                  const gp_file_stamp *stamp) {
    gp_phrase version = {""};
    gp_phrase_add(&version, "%d %" PRIu64 " %" PRIu64 " %jd.%ld", place->side, stamp->size,
                  stamp->inode, (intmax_t)stamp->ctime.tv_sec, stamp->ctime.tv_nsec);
    uint64_t hash = gp_hash_text(gp_hash_text(GP_HASH_START, exhibit->link), version.text);
    return gp_region_printf(&exhibit->region, "%s/%0*" PRIx64 ".jpg", place->thumbnails,
                            NAME_DIGITS, hash);
}

static bool is_there(const char *path, gp_plane_size *size) {
    gp_file_source *old =
        gp_file_source_open(&path, 1, &(gp_read_options){0}, NULL, &(gp_error){0});
    if (old)
        *size = (gp_plane_size){old->source.image.shape.y, old->source.image.shape.x};
    gp_file_source_close(old);
    return old != NULL;
}

static bool add_thumbnail(gp_exhibit *exhibit, const gp_exhibit_place *place,
                          const gp_file_stamp *stamp, gp_error *error) {
    const char *path = thumbnail_path(exhibit, place, stamp);
    if (!path)
        return gp_fail_memory(error);
    return (is_there(path, &exhibit->size) ||
            gp_thumbnail_write(exhibit->file->path, path, place->side, &exhibit->size, error)) &&
           link_to(exhibit, place, path, &exhibit->thumbnail, error);
}

static double bytes_at_once(const gp_source *source) {
    return (double)source->image.shape.c * source->chunk.y * source->image.shape.x *
           (double)gp_dtype_bytes(source->image.dtype);
}

static bool look_into(gp_exhibit *exhibit, const gp_exhibit_place *place, gp_error *error) {
    const gp_noted_file *noted = exhibit->file;
    gp_file_source *file = gp_file_source_open(&noted->path, 1, &(gp_read_options){0}, NULL, error);
    if (!file)
        return false;
    bool ok = true;
    if (file->source.read_rows)
        ok = read_table(exhibit, &file->source, error);
    else if (noted->is_dump || gp_image_is_picture(&file->source.image) ||
             strcmp(file->format, "PNG") == 0 || strcmp(file->format, "JPEG") == 0)
        ok = (exhibit->is_put_off = bytes_at_once(&file->source) > (double)place->most_bytes) ||
             add_thumbnail(exhibit, place, file->stamps, error);
    gp_file_source_close(file);
    return ok;
}

bool gp_exhibit_make(gp_exhibit *exhibit, const gp_exhibit_place *place, gp_error *error) {
    if (!link_to(exhibit, place, exhibit->file->path, &exhibit->link, error))
        return false;
    struct stat status;
    if (stat(exhibit->file->path, &status) == 0 && !S_ISREG(status.st_mode) &&
        !S_ISDIR(status.st_mode))
        return true; /* what went into a pipe cannot be read back */
    gp_error fault;
    if (look_into(exhibit, place, &fault))
        return true;
    exhibit->fault = gp_region_printf(&exhibit->region, "%s", fault.text);
    return gp_keep_going(error) && (exhibit->fault || gp_fail_memory(error));
}

static bool is_thumbnail_name(const char *name) {
    return strspn(name, "0123456789abcdef") == NAME_DIGITS && !strcmp(name + NAME_DIGITS, ".jpg");
}

void gp_exhibits_tidy(const gp_exhibit *exhibits, int count, const gp_exhibit_place *place) {
    gp_text_set used = GP_EMPTY_TEXT_SET;
    bool knows_all = true;
    for (int i = 0; i < count; i++) {
        const char *name = exhibits[i].thumbnail ? basename(exhibits[i].thumbnail) : "";
        gp_text_set_add(&used, name);
        knows_all &= gp_text_set_has(&used, name);
    }
    DIR *folder = knows_all ? opendir(place->thumbnails) : NULL;
    for (const struct dirent *entry; folder && (entry = readdir(folder));)
        if (is_thumbnail_name(entry->d_name) && !gp_text_set_has(&used, entry->d_name))
            unlinkat(dirfd(folder), entry->d_name, 0);
    if (folder)
        closedir(folder);
    gp_text_set_free(&used);
}
