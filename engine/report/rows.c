#include "engine/report/markup.h"
#include "engine/report/sections.h"

#include "engine/base/words.h"
#include "engine/table/cell.h"

#include <stdlib.h>
#include <string.h>

enum {
    FEW_ROWS = 24, /* these get larger pictures */
    BLOCK_ROWS = 100,
    MOST_FREE_ROWS = 500,
    MOST_OPEN_ROWS = 100, /* of a table that is shown without a click */
    MOST_OPEN_TABLES = 4,
    MOST_WHOLE_ROWS = 1000,
    FIRST_ROWS = 10, /* of a table that is not shown whole */
    LONGEST_PLAIN_NUMBER = 6
};

/* A count is the total over the planes, and a threshold their range. */
static double value_of(const gp_figure *figure) {
    return figure->kind == GP_FIGURE_OBJECTS ? figure->sum : figure->least / 2 + figure->most / 2;
}

static void add_figure(gp_text *out, const gp_figure *figure) {
    gp_phrase range = gp_number_phrase(figure->least);
    if (figure->most > figure->least)
        gp_phrase_add(&range, " to %s", gp_number_phrase(figure->most).text);
    if (figure->kind == GP_FIGURE_THRESHOLD)
        gp_markup(out, "%s", range.text);
    else if (figure->items == 1)
        gp_markup(out, "%s", gp_number_phrase(figure->sum).text);
    else
        gp_markup(out, "%s <small>%s in each of %s</small>", gp_number_phrase(figure->sum).text,
                  range.text, gp_number_phrase((double)figure->items).text);
}

/* A long fraction is shortened, and keeps its digits for sorting and hovering. */
static void add_value_cell(gp_text *out, const char *text) {
    double number;
    bool is_number = gp_text_number(text, &number);
    if (is_number && strlen(text) > LONGEST_PLAIN_NUMBER && strchr(text, '.'))
        gp_markup(out, "<td title=\"%s\">%s</td>", text, gp_number_phrase(number).text);
    else
        gp_markup(out, is_number ? "<td>%s</td>" : "<td class=\"text\">%s</td>", text);
}

static void add_exhibit(gp_text *out, const gp_exhibit *exhibit) {
    const char *name = basename(exhibit->file->path);
    if (exhibit->thumbnail)
        gp_markup(out,
                  "<a href=\"%s\"><img src=\"%s\" width=\"%d\" height=\"%d\" loading=\"lazy\" "
                  "alt=\"%s\"></a>",
                  exhibit->link, exhibit->thumbnail, exhibit->size.width, exhibit->size.height,
                  name);
    else
        gp_markup(out, "<a href=\"%s\">%s</a>", exhibit->link, name);
}

static void add_cell(gp_text *out, const gp_grid_column *column, const gp_grid_cell *cell) {
    if (!cell) {
        gp_text_puts(out, "<td></td>");
    } else if (column->role <= GP_GRID_WILDCARD) {
        gp_markup(out, "<th>%s</th>", cell->text);
    } else if (cell->text) {
        add_value_cell(out, cell->text);
    } else if (cell->figure) {
        gp_text_printf(out, "<td title=\"%.9g\">", value_of(cell->figure));
        add_figure(out, cell->figure);
        gp_text_puts(out, "</td>");
    } else {
        gp_text_puts(out, "<td class=\"text\">");
        add_exhibit(out, cell->exhibit);
        gp_text_puts(out, "</td>");
    }
}

static void add_messages(gp_text *out, const gp_noted_set *set) {
    gp_log_level level;
    size_t at = 0;
    for (const char *text; (text = gp_message_next(&set->messages, &at, &level));)
        gp_markup(out, "<p class=\"%s\">%s</p>", level == GP_LOG_ERROR ? "error" : "warning", text);
    if (set->state == GP_NOTED_NOT_STARTED)
        gp_text_puts(out, "<p>Not started</p>");
}

static void add_header(gp_text *out, const gp_grid *grid, bool has_messages) {
    gp_text_puts(out, "<thead><tr class=\"groups\">");
    for (int c = 0, end; c < grid->column_count; c = end) {
        for (end = c + 1; end < grid->column_count &&
                          strcmp(grid->columns[end].group, grid->columns[c].group) == 0;)
            end++;
        gp_markup(out, "<th colspan=\"%d\" style=\"--span:%d\">%s</th>", end - c, end - c,
                  grid->columns[c].group);
    }
    gp_text_puts(out, has_messages ? "<th></th></tr>\n<tr>" : "</tr>\n<tr>");
    for (int c = 0; c < grid->column_count; c++)
        gp_markup(out, "<th>%s</th>", grid->columns[c].name);
    gp_text_puts(out, has_messages ? "<th>Warnings</th></tr></thead>\n" : "</tr></thead>\n");
}

static void add_row(gp_text *out, const gp_grid *grid, int index, bool has_messages) {
    const gp_grid_row *row = &grid->rows[index];
    int shown = gp_noted_set_has_results(row->set) ? grid->column_count : gp_grid_key_count(grid);
    gp_markup(out, "<tr id=\"r%d\">", index);
    for (int c = 0; c < shown; c++)
        add_cell(out, &grid->columns[c], gp_grid_cell_at(row, c));
    if (has_messages || !gp_noted_set_has_results(row->set)) {
        int span = GP_MAX(grid->column_count + has_messages - shown, 1);
        gp_markup(out, "<td class=\"messages\" colspan=\"%d\" style=\"--span:%d\">", span, span);
        add_messages(out, row->set);
        gp_text_puts(out, "</td>");
    }
    gp_text_puts(out, "</tr>\n");
}

/* In characters, with room for the arrow that sorts it. */
static int width_of(const gp_grid *grid, int column) {
    enum { MARGINS = 4, NUMBER = 9, PICTURE_HEIGHT = 10, WIDEST = 34 };
    size_t width = strlen(grid->columns[column].name) + 1;
    for (int r = 0; r < grid->row_count; r++) {
        const gp_grid_cell *cell = gp_grid_cell_at(&grid->rows[r], column);
        const gp_exhibit *exhibit = cell ? cell->exhibit : NULL;
        size_t own = NUMBER;
        if (exhibit)
            own = exhibit->thumbnail
                      ? (size_t)(PICTURE_HEIGHT * exhibit->size.width / exhibit->size.height)
                      : strlen(basename(exhibit->file->path));
        else if (cell && cell->text && !gp_text_number(cell->text, &(double){0}))
            own = strlen(cell->text);
        width = GP_MAX(width, own);
    }
    return (int)GP_MIN(width, WIDEST) + MARGINS;
}

/* A browser takes many seconds to fit the columns of a long table to all of its cells. Given their
 * widths, it lays out only the blocks of rows that are in view. */
static void start_table(gp_text *out, const gp_grid *grid, bool has_messages) {
    int rows = grid->row_count;
    gp_markup(out, "<table id=\"rows\" class=\"sortable %s",
              rows == 1          ? "one"
              : rows <= FEW_ROWS ? "few"
                                 : "many");
    if (rows > MOST_FREE_ROWS) {
        gp_text_puts(out, " long\" style=\"--widths:");
        for (int c = 0; c < grid->column_count; c++)
            gp_markup(out, " %dch", width_of(grid, c));
        gp_text_puts(out, has_messages ? " 50ch" : "");
    }
    gp_text_puts(out, "\">");
}

static void add_gallery(gp_text *out, const gp_grid *grid, const gp_grid_row *row) {
    gp_text_puts(out, "<div class=\"gallery\">");
    for (int i = 0; i < row->cell_count; i++) {
        const gp_grid_column *column = &grid->columns[row->cells[i].column];
        if (column->role != GP_GRID_PICTURE)
            continue;
        gp_markup(out, "<div><h4>%s</h4>", column->name);
        add_exhibit(out, row->cells[i].exhibit);
        gp_text_puts(out, "</div>");
    }
    gp_text_puts(out, "</div>");
}

void gp_section_rows(const gp_grid *grid, gp_text *out) {
    if (!grid->column_count)
        return;
    bool has_messages = false;
    for (int r = 0; r < grid->row_count; r++)
        has_messages |=
            gp_noted_set_has_results(grid->rows[r].set) && grid->rows[r].set->messages.length;
    gp_markup(out, "<section><h2>%s</h2>\n", grid->row_count == 1 ? "Results" : "Data sets");
    start_table(out, grid, has_messages);
    add_header(out, grid, has_messages);
    gp_text_puts(out, "<tbody>\n");
    for (int r = 0; r < grid->row_count; r++) {
        gp_text_puts(out, r && r % BLOCK_ROWS == 0 ? "</tbody><tbody>\n" : "");
        add_row(out, grid, r, has_messages);
    }
    gp_text_puts(out, "</tbody></table>\n");
    if (grid->row_count == 1)
        add_gallery(out, grid, grid->rows);
    gp_text_puts(out, "</section>\n");
}

static void add_card(gp_text *out, const gp_grid *grid, const gp_grid_row *row) {
    for (int i = 0; i < row->cell_count; i++) {
        const gp_grid_cell *cell = &row->cells[i];
        const gp_grid_column *column = &grid->columns[cell->column];
        if (column->role == GP_GRID_PICTURE)
            add_exhibit(out, cell->exhibit);
        if (!cell->figure)
            continue;
        gp_markup(out, "<p>%s %s <b>",
                  column->role == GP_GRID_OBJECTS ? "Objects in" : "Threshold of", column->name);
        add_figure(out, cell->figure);
        gp_text_puts(out, "</b></p>");
    }
    add_messages(out, row->set);
}

typedef struct {
    const gp_grid *grid;
    int last; /* the column of the last swept parameter */
} sweep_order;

static int compare_data_sets(const sweep_order *order, const gp_grid_row *a, const gp_grid_row *b) {
    int found = 0;
    for (int c = order->last + 1; !found && c < gp_grid_key_count(order->grid); c++)
        found = gp_natural_compare(gp_grid_text_at(a, c), gp_grid_text_at(b, c));
    return found;
}

/* The rows come setting by setting, and that order is kept within a data set. */
static int by_data_set(const void *left, const void *right, void *order) {
    const gp_grid_row *a = *(const gp_grid_row *const *)left,
                      *b = *(const gp_grid_row *const *)right;
    int found = compare_data_sets(order, a, b);
    return found ? found : (a > b) - (a < b);
}

static bool share_a_line(const sweep_order *order, const gp_grid_row *a, const gp_grid_row *b) {
    for (int c = 0; c < order->last; c++)
        if (strcmp(gp_grid_text_at(a, c), gp_grid_text_at(b, c)) != 0)
            return false;
    return compare_data_sets(order, a, b) == 0;
}

static void start_line(gp_text *out, const sweep_order *order, const gp_grid_row *row) {
    gp_text name = {0};
    gp_grid_name(order->grid, row, order->last + 1, gp_grid_key_count(order->grid), &name);
    gp_grid_name(order->grid, row, 0, order->last, &name);
    if (name.length)
        gp_markup(out, "<h3>%s</h3>", gp_text_string(&name));
    gp_text_puts(out, "<div class=\"settings\">");
    out->failed |= name.failed;
    gp_text_free(&name);
}

void gp_section_settings(const gp_grid *grid, int swept_count, gp_text *out) {
    if (!swept_count || !grid->row_count)
        return;
    sweep_order order = {grid, swept_count - 1};
    const gp_grid_row **rows = calloc((size_t)grid->row_count, sizeof(void *));
    out->failed |= !rows;
    if (!rows)
        return;
    for (int r = 0; r < grid->row_count; r++)
        rows[r] = &grid->rows[r];
    qsort_r(rows, (size_t)grid->row_count, sizeof(void *), by_data_set, &order);
    gp_text_puts(out, "<section><h2>Settings side by side</h2>\n");
    for (int r = 0; r < grid->row_count; r++) {
        if (!r || !share_a_line(&order, rows[r - 1], rows[r])) {
            gp_text_puts(out, r ? "</div>\n" : "");
            start_line(out, &order, rows[r]);
        }
        gp_markup(out, "<div><h4>%s=%s</h4>", grid->columns[order.last].name,
                  gp_grid_text_at(rows[r], order.last));
        add_card(out, grid, rows[r]);
        gp_text_puts(out, "</div>");
    }
    gp_text_puts(out, "</div></section>\n");
    free(rows);
}

static void add_table(gp_text *out, const gp_exhibit *exhibit, bool may_be_open) {
    const gp_table_head *table = &exhibit->table;
    bool is_whole = table->is_whole && table->rows <= MOST_WHOLE_ROWS;
    int rows = is_whole ? table->rows : GP_MIN(table->rows, FIRST_ROWS);
    gp_markup(out, "<details%s><summary><a href=\"%s\">%s</a> <small>",
              may_be_open && rows <= MOST_OPEN_ROWS ? " open" : "", exhibit->link,
              exhibit->file->path);
    gp_markup(out, is_whole ? "%d row%s" : "its first %d row%s", rows, rows == 1 ? "" : "s");
    gp_markup(out, "</small></summary>\n<table class=\"%s\"><thead><tr>",
              is_whole ? "sortable" : "");
    for (int c = 0; c < table->columns; c++)
        gp_markup(out, "<th>%s</th>", table->cells[c]);
    gp_text_puts(out, "</tr></thead><tbody>\n");
    for (size_t row = 1; row <= (size_t)rows; row++) {
        gp_text_puts(out, "<tr>");
        for (int c = 0; c < table->columns; c++)
            add_value_cell(out, table->cells[row * (size_t)table->columns + c]);
        gp_text_puts(out, "</tr>\n");
    }
    gp_text_puts(out, "</tbody></table></details>\n");
}

void gp_section_tables(const gp_exhibit *exhibits, int count, gp_text *out) {
    int tables = 0;
    for (int i = 0; i < count; i++)
        tables += exhibits[i].has_section;
    if (!tables)
        return;
    gp_text_puts(out, "<section><h2>Tables</h2>\n");
    for (int i = 0; i < count; i++)
        if (exhibits[i].has_section)
            add_table(out, &exhibits[i], tables <= MOST_OPEN_TABLES);
    gp_text_puts(out, "</section>\n");
}
