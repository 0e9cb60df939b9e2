#include "engine/report/grid.h"

#include "engine/table/cell.h"
#include "engine/table/scope.h"

#include <stdlib.h>
#include <string.h>

/* A wider table is left to its own section. */
enum { MOST_MERGED_COLUMNS = 32 };

/* A table's rows by their wildcard columns. */
typedef struct {
    gp_text key;
    int row;
} keyed_row;

typedef struct {
    bool is_tried;
    keyed_row *rows; /* sorted; NULL unless the wildcards tell them apart */
    int count;
    int keys[GP_MOST_WILDCARDS]; /* by wildcard: its column, or -1 */
    bool is_shown[MOST_MERGED_COLUMNS];
} table_index;

static int find_column(gp_grid *grid, gp_grid_column wanted) {
    for (int i = 0; i < grid->column_count; i++) {
        const gp_grid_column *known = &grid->columns[i];
        if (known->role == wanted.role && strcmp(known->name, wanted.name) == 0 &&
            (!wanted.output || strcmp(known->output, wanted.output) == 0))
            return i;
    }
    gp_grid_column *columns =
        gp_region_grow(&grid->region, grid->columns, (size_t)grid->column_count, sizeof *columns);
    if (!columns)
        return -1;
    grid->columns = columns;
    columns[grid->column_count] = wanted;
    return grid->column_count++;
}

/* Adds it to the grid's last row. */
static bool add_cell(gp_grid *grid, gp_grid_column column, gp_grid_cell cell) {
    gp_grid_row *row = &grid->rows[grid->row_count - 1];
    gp_grid_cell *cells =
        gp_region_grow(&grid->region, row->cells, (size_t)row->cell_count, sizeof *cells);
    cell.column = find_column(grid, column);
    if (!cells || cell.column < 0)
        return false;
    row->cells = cells;
    cells[row->cell_count++] = cell;
    return true;
}

static int by_key(const void *left, const void *right) {
    const gp_text *a = &((const keyed_row *)left)->key, *b = &((const keyed_row *)right)->key;
    return a->length != b->length ? (a->length > b->length) - (a->length < b->length)
                                  : memcmp(gp_text_string(a), gp_text_string(b), a->length);
}

static const char *const *row_of(const gp_table_head *table, int row) {
    return table->cells + (size_t)(row + 1) * (size_t)table->columns;
}

/* Whether it is a column t, c or z that is 0 in every row, and so not worth showing. */
static bool is_idle_axis(const gp_table_head *table, int column) {
    const char *name = table->cells[column];
    bool is_idle = name[0] && !name[1] && strchr("tcz", name[0]);
    for (int row = 0; is_idle && row < table->rows; row++)
        is_idle = strcmp(row_of(table, row)[column], "0") == 0;
    return is_idle;
}

static bool find_keys(table_index *index, const gp_noted_run *run, const gp_table_head *table) {
    bool has_keys = false;
    for (int w = 0; w < run->wildcard_count; w++)
        index->keys[w] = -1;
    for (int c = 0; c < table->columns; c++) {
        index->is_shown[c] = !is_idle_axis(table, c);
        for (int w = 0; w < run->wildcard_count; w++)
            if (strcmp(table->cells[c], run->wildcards[w]) == 0) {
                index->keys[w] = c;
                index->is_shown[c] = false;
                has_keys = true;
            }
    }
    return has_keys;
}

static bool index_table(table_index *index, const gp_noted_run *run, const gp_exhibit *exhibit,
                        gp_region *region) {
    const gp_table_head *table = &exhibit->table;
    index->is_tried = true;
    if (!table->is_whole || !table->rows || table->columns > MOST_MERGED_COLUMNS)
        return true;
    if (!find_keys(index, run, table) && exhibit->file->siblings == 1 && run->set_count > 1)
        return true; /* every data set would get the same */
    keyed_row *rows = GP_NEW(region, keyed_row, table->rows);
    gp_text key = {0};
    bool ok = rows != NULL;
    for (int row = 0; ok && row < table->rows; row++, key.length = 0) {
        for (int w = 0; w < run->wildcard_count; w++)
            if (index->keys[w] >= 0)
                gp_cell_key(&key, GP_COLUMN_TEXT,
                            (gp_cell){.text = row_of(table, row)[index->keys[w]]});
        rows[row] = (keyed_row){{gp_region_copy(region, key.data, key.length), key.length}, row};
        ok = !key.failed && rows[row].key.data;
    }
    gp_text_free(&key);
    if (!ok)
        return false;
    qsort(rows, (size_t)table->rows, sizeof *rows, by_key);
    for (int row = 1; row < table->rows; row++)
        if (by_key(&rows[row - 1], &rows[row]) == 0)
            return true;
    index->rows = rows;
    index->count = table->rows;
    return true;
}

static bool merge_table(gp_grid *grid, const table_index *index, const gp_exhibit *exhibit) {
    const gp_grid_row *row = &grid->rows[grid->row_count - 1];
    const gp_table_head *table = &exhibit->table;
    keyed_row wanted = {0};
    for (int w = 0; w < row->run->wildcard_count; w++)
        if (index->keys[w] >= 0)
            gp_cell_key(&wanted.key, GP_COLUMN_TEXT, (gp_cell){.text = row->set->values[w]});
    const keyed_row *found =
        bsearch(&wanted, index->rows, (size_t)index->count, sizeof wanted, by_key);
    bool ok = !wanted.key.failed;
    gp_text_free(&wanted.key);
    for (int c = 0; ok && found && c < table->columns; c++)
        ok = !index->is_shown[c] ||
             add_cell(grid,
                      (gp_grid_column){GP_GRID_VALUE, table->cells[c], exhibit->file->title,
                                       exhibit->file->output},
                      (gp_grid_cell){.text = row_of(table, found->row)[c]});
    return ok;
}

static bool add_file(gp_grid *grid, const gp_noted_run *run, const gp_exhibit *exhibit,
                     table_index *index) {
    if (!index->is_tried && !index_table(index, run, exhibit, &grid->region))
        return false;
    if (index->rows && !merge_table(grid, index, exhibit))
        return false;
    if (exhibit->has_section && exhibit->file->siblings == 1)
        return true;
    const gp_noted_file *file = exhibit->file;
    gp_grid_column column = {GP_GRID_FILE, file->node, "Files", file->output};
    if (exhibit->thumbnail)
        column = (gp_grid_column){GP_GRID_PICTURE, file->node, "Pictures", file->output};
    return add_cell(grid, column, (gp_grid_cell){.exhibit = exhibit});
}

static bool add_figure(gp_grid *grid, const gp_graph *graph, const gp_figure *figure) {
    const char *node = graph->nodes[figure->node].id;
    gp_grid_column column = figure->kind == GP_FIGURE_THRESHOLD
                                ? (gp_grid_column){GP_GRID_THRESHOLD, node, "Thresholds"}
                                : (gp_grid_column){GP_GRID_OBJECTS, node, "Objects"};
    return add_cell(grid, column, (gp_grid_cell){.figure = figure});
}

static bool add_keys(gp_grid *grid, gp_grid_column like, const char *const *names,
                     const char *const *values, int count) {
    for (int i = 0; i < count; i++) {
        like.name = names[i];
        if (!add_cell(grid, like, (gp_grid_cell){.text = values[i]}))
            return false;
    }
    return true;
}

static bool add_row(gp_grid *grid, const gp_noted_run *run, const gp_noted_set *set) {
    gp_grid_row *rows =
        gp_region_grow(&grid->region, grid->rows, (size_t)grid->row_count, sizeof *rows);
    if (!rows)
        return false;
    grid->rows = rows;
    rows[grid->row_count++] = (gp_grid_row){run, set};
    return true;
}

bool gp_grid_add_run(gp_grid *grid, const gp_noted_run *run, const char *const *swept,
                     int swept_count, const gp_exhibit *exhibits) {
    table_index *indexes = GP_NEW(&grid->region, table_index, run->file_count);
    bool ok = indexes != NULL;
    for (int s = 0; ok && s < run->set_count; s++) {
        const gp_noted_set *set = &run->sets[s];
        if (set->state == GP_NOTED_ELSEWHERE)
            continue;
        ok = add_row(grid, run, set) &&
             add_keys(grid, (gp_grid_column){GP_GRID_SWEPT, .group = "Setting"}, swept, run->swept,
                      swept_count) &&
             add_keys(grid, (gp_grid_column){GP_GRID_WILDCARD, .group = "Data set"}, run->wildcards,
                      set->values, run->wildcard_count);
        for (int i = 0; ok && i < set->figure_count; i++)
            ok = add_figure(grid, run->graph, &set->figures[i]);
        for (int i = 0; ok && i < set->file_count; i++)
            ok = add_file(grid, run, &exhibits[set->files[i]], &indexes[set->files[i]]);
    }
    return ok;
}

static int by_column(const void *left, const void *right) {
    return ((const gp_grid_cell *)left)->column - ((const gp_grid_cell *)right)->column;
}

bool gp_grid_finish(gp_grid *grid) {
    int *places = GP_NEW(&grid->region, int, grid->column_count), placed = 0;
    gp_grid_column *ordered = GP_NEW(&grid->region, gp_grid_column, grid->column_count);
    if (!places || !ordered)
        return false;
    for (gp_grid_role role = 0; role < GP_GRID_ROLES; role++)
        for (int i = 0; i < grid->column_count; i++)
            if (grid->columns[i].role == role)
                ordered[places[i] = placed++] = grid->columns[i];
    grid->columns = ordered;
    for (int r = 0; r < grid->row_count; r++) {
        gp_grid_row *row = &grid->rows[r];
        for (int i = 0; i < row->cell_count; i++)
            row->cells[i].column = places[row->cells[i].column];
        if (row->cell_count)
            qsort(row->cells, (size_t)row->cell_count, sizeof *row->cells, by_column);
    }
    return true;
}

const gp_grid_cell *gp_grid_cell_at(const gp_grid_row *row, int column) {
    return row->cell_count ? bsearch(&(gp_grid_cell){column}, row->cells, (size_t)row->cell_count,
                                     sizeof *row->cells, by_column)
                           : NULL;
}

const char *gp_grid_text_at(const gp_grid_row *row, int column) {
    const gp_grid_cell *cell = gp_grid_cell_at(row, column);
    return cell && cell->text ? cell->text : "";
}

int gp_grid_key_count(const gp_grid *grid) {
    int count = 0;
    while (count < grid->column_count && grid->columns[count].role <= GP_GRID_WILDCARD)
        count++;
    return count;
}

void gp_grid_name(const gp_grid *grid, const gp_grid_row *row, int first, int end, gp_text *out) {
    for (int c = first; c < end; c++)
        if (gp_grid_cell_at(row, c))
            gp_text_printf(out, "%s%s=%s", out->length ? ", " : "", grid->columns[c].name,
                           gp_grid_text_at(row, c));
}
