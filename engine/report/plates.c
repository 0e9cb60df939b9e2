/* Plate maps. The key columns before the well's, such as a plate's name or a sweep's setting, each
 * get a map of their own. Those after it, such as sites, fall into one well. */
#include "engine/report/markup.h"
#include "engine/report/sections.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_ROWS = 32, MOST_COLUMNS = 48, LETTERS = 26, MOST_MAPS = 64, MOST_NAMED_WELLS = 24 };

/* Both count from 1. */
typedef struct {
    int row, column;
} place;

/* From 6 wells to 1,536. */
static const place standard_plates[] = {
    {2, 3}, {3, 4}, {4, 6}, {6, 8}, {8, 12}, {16, 24}, {MOST_ROWS, MOST_COLUMNS}};

typedef struct {
    const gp_grid *grid;
    int first_key, second_key; /* the second is -1 unless rows and columns have a wildcard each */
    place size;
    bool pads; /* its wells are spelt A01, and not A1 */
} plate_layout;

static const char *take_number(const char *text, int most, int *number) {
    size_t digits = strspn(text, "0123456789");
    *number = digits && digits <= 3 ? (int)strtol(text, NULL, 10) : 0;
    return *number >= 1 && *number <= most ? text + digits : NULL;
}

/* A to Z, then AA to AF. */
static const char *take_letters(const char *text, int *row) {
    if (!isalpha((unsigned char)text[0]))
        return NULL;
    bool is_double = toupper(text[0]) == 'A' && isalpha((unsigned char)text[1]);
    *row = toupper(text[is_double]) - 'A' + 1 + is_double * LETTERS;
    return *row <= MOST_ROWS ? text + 1 + is_double : NULL;
}

/* B7, b07, B-07, B_07, B - 7, or r02c07. */
static bool parse_well(const char *text, place *well) {
    const char *rest = tolower(*text) == 'r' ? take_number(text + 1, MOST_ROWS, &well->row) : NULL;
    if (rest && tolower(*rest) == 'c')
        rest++;
    else if ((rest = take_letters(text, &well->row)))
        rest += strspn(rest, "-_ ");
    rest = rest ? take_number(rest, MOST_COLUMNS, &well->column) : NULL;
    return rest && !*rest;
}

static bool well_of(const plate_layout *layout, int index, place *well) {
    const gp_grid_row *row = &layout->grid->rows[index];
    const char *first = gp_grid_text_at(row, layout->first_key);
    if (layout->second_key < 0)
        return parse_well(first, well);
    const char *rest = isdigit((unsigned char)*first) ? take_number(first, MOST_ROWS, &well->row)
                                                      : take_letters(first, &well->row);
    if (!rest || *rest)
        return false;
    rest = take_number(gp_grid_text_at(row, layout->second_key), MOST_COLUMNS, &well->column);
    return rest && !*rest;
}

/* Sites, channels and frames are spelt like wells too (s1, C2, T10), but keep to one letter. */
static bool spells_wells(plate_layout *layout, bool is_named_so) {
    place well, largest = {0};
    int wells = 0, least_row = MOST_ROWS;
    for (int r = 0; r < layout->grid->row_count; r++)
        if (well_of(layout, r, &well)) {
            wells++;
            least_row = GP_MIN(least_row, well.row);
            largest = (place){GP_MAX(largest.row, well.row), GP_MAX(largest.column, well.column)};
            const char *text = gp_grid_text_at(&layout->grid->rows[r], layout->first_key);
            layout->pads |= well.column < 10 && strchr(text, '0');
        }
    const place *size = standard_plates;
    while (size->row < largest.row || size->column < largest.column)
        size++;
    layout->size = *size;
    return is_named_so ? wells > 0 : wells == layout->grid->row_count && least_row < largest.row;
}

static int key_named(const gp_grid *grid, const char *name) {
    for (int c = 0; c < grid->column_count; c++)
        if (grid->columns[c].role == GP_GRID_WILDCARD &&
            strcasecmp(grid->columns[c].name, name) == 0)
            return c;
    return -1;
}

static bool find_layout(const gp_grid *grid, plate_layout *layout) {
    int row = key_named(grid, "row");
    int column = GP_MAX(key_named(grid, "column"), key_named(grid, "col"));
    *layout = (plate_layout){grid, row, column};
    if (row >= 0 && column >= 0 && spells_wells(layout, true))
        return true;
    for (int is_named_so = 1; is_named_so >= 0; is_named_so--)
        for (int c = 0; c < grid->column_count; c++) {
            *layout = (plate_layout){grid, c, -1};
            if (grid->columns[c].role == GP_GRID_WILDCARD &&
                (strcasestr(grid->columns[c].name, "well") != NULL) == is_named_so &&
                spells_wells(layout, is_named_so))
                return true;
        }
    return false;
}

static gp_phrase row_name(int row) {
    gp_phrase name = {""};
    gp_phrase_add(&name, "%s%c", row > LETTERS ? "A" : "", 'A' + (row - 1) % LETTERS);
    return name;
}

static gp_phrase well_name(const plate_layout *layout, place well) {
    gp_phrase name = row_name(well.row);
    gp_phrase_add(&name, "%0*d", 1 + layout->pads, well.column);
    return name;
}

/* The rows of one map, as a list for each well. */
typedef struct {
    int firsts[MOST_ROWS + 1][MOST_COLUMNS + 1]; /* 1 + a row; 0 for none */
    int *next;                                   /* by row, likewise */
    place least, most;
} plate;

static void add_well(gp_text *out, const plate_layout *layout, const plate *map, place well) {
    int first = map->firsts[well.row][well.column];
    if (!first) {
        gp_markup(out, "<td class=\"absent\" title=\"%s\"></td>", well_name(layout, well).text);
        return;
    }
    bool has_failed = false;
    gp_markup(out, "<td><a href=\"#r%d\" aria-label=\"%s\" data-rows=\"", first - 1,
              well_name(layout, well).text);
    for (int r = first; r; r = map->next[r - 1]) {
        gp_markup(out, r == first ? "%d" : " %d", r - 1);
        has_failed |= layout->grid->rows[r - 1].set->state == GP_NOTED_FAILED;
    }
    gp_text_puts(out, has_failed ? "\" class=\"failed\">\u00D7</a></td>" : "\"></a></td>");
}

/* A few empty wells amid the others suggest missing files, and are named. Many are taken to be
 * intended. */
static void name_holes(gp_text *out, const plate_layout *layout, const plate *map) {
    place holes[MOST_NAMED_WELLS];
    int count = 0, wells = 0;
    for (int row = map->least.row; row <= map->most.row; row++)
        for (int column = map->least.column; column <= map->most.column; column++)
            if (map->firsts[row][column])
                wells++;
            else if (count++ < MOST_NAMED_WELLS)
                holes[count - 1] = (place){row, column};
    if (!count || count > GP_MIN(wells / 2, MOST_NAMED_WELLS))
        return;
    gp_text_puts(out, "<p class=\"warning\">No data set for ");
    for (int i = 0; i < count; i++)
        gp_markup(out, "%s%s", i ? ", " : "", well_name(layout, holes[i]).text);
    gp_text_puts(out, "</p>");
}

static void add_map(gp_text *out, const plate_layout *layout, const plate *map, const char *name) {
    gp_markup(out, "<figure><figcaption>%s</figcaption><table class=\"plate of%d\"><tr><th></th>",
              name, layout->size.row * layout->size.column);
    for (int column = 1; column <= layout->size.column; column++)
        gp_markup(out, "<th>%d</th>", column);
    for (int row = 1; row <= layout->size.row; row++) {
        gp_markup(out, "</tr>\n<tr><th>%s</th>", row_name(row).text);
        for (int column = 1; column <= layout->size.column; column++)
            add_well(out, layout, map, (place){row, column});
    }
    gp_text_puts(out, "</tr></table>");
    if (!layout->grid->rows->run->is_partial)
        name_holes(out, layout, map);
    gp_text_puts(out, "</figure>\n");
}

/* Where the map that starts at row `first` ends. Maps differ in the first `keys` columns. */
static int end_of_map(const gp_grid *grid, int first, int keys) {
    int end = first + 1;
    for (; end < grid->row_count; end++)
        for (int c = 0; c < keys; c++)
            if (strcmp(gp_grid_text_at(&grid->rows[first], c),
                       gp_grid_text_at(&grid->rows[end], c)) != 0)
                return end;
    return end;
}

static int count_maps(const gp_grid *grid, int keys) {
    int count = 0;
    for (int first = 0; first < grid->row_count; first = end_of_map(grid, first, keys))
        count++;
    return count;
}

static void fill_map(plate *map, const plate_layout *layout, int first, int end) {
    *map = (plate){.next = map->next, .least = {MOST_ROWS, MOST_COLUMNS}};
    for (int r = end - 1; r >= first; r--) {
        place well;
        if (!well_of(layout, r, &well))
            continue;
        map->next[r] = map->firsts[well.row][well.column];
        map->firsts[well.row][well.column] = r + 1;
        map->least.row = GP_MIN(map->least.row, well.row);
        map->least.column = GP_MIN(map->least.column, well.column);
        map->most.row = GP_MAX(map->most.row, well.row);
        map->most.column = GP_MAX(map->most.column, well.column);
    }
}

/* The last count of objects is chosen at first, since that is what most graphs lead up to. */
static void add_chooser(gp_text *out, const gp_grid *grid) {
    int chosen = -1;
    for (int c = 0; c < grid->column_count; c++)
        chosen = grid->columns[c].role == GP_GRID_OBJECTS ? c : chosen;
    gp_text_puts(out, "<p id=\"colouring\" hidden><label>Colour by <select>");
    for (int c = 0; c < grid->column_count; c++) {
        const gp_grid_column *column = &grid->columns[c];
        if (column->role >= GP_GRID_THRESHOLD && column->role <= GP_GRID_VALUE)
            gp_markup(out, "<option value=\"%d\"%s>%s: %s</option>", c,
                      c == chosen ? " selected" : "", column->group, column->name);
    }
    gp_text_puts(out, "</select></label> <span id=\"legend\"></span></p>\n");
}

void gp_section_plates(const gp_grid *grid, gp_text *out) {
    plate_layout layout;
    if (!find_layout(grid, &layout))
        return;
    int keys =
        layout.second_key < 0 ? layout.first_key : GP_MIN(layout.first_key, layout.second_key);
    int all_keys = keys;
    while (count_maps(grid, keys) > MOST_MAPS)
        keys--;
    plate map = {.next = calloc((size_t)grid->row_count, sizeof(int))};
    gp_text name = {0};
    gp_text_puts(out, "<section><h2>Plate</h2>\n");
    if (keys < all_keys)
        gp_markup(out,
                  "<p class=\"warning\">There would be over %d maps, so a well shows the mean over "
                  "every %s.</p>\n",
                  MOST_MAPS, grid->columns[keys].name);
    add_chooser(out, grid);
    gp_text_puts(out, "<div class=\"plates\">");
    for (int first = 0, end; map.next && first < grid->row_count; first = end) {
        end = end_of_map(grid, first, keys);
        fill_map(&map, &layout, first, end);
        gp_grid_name(grid, &grid->rows[first], 0, keys, &name);
        add_map(out, &layout, &map, gp_text_string(&name));
        out->failed |= name.failed;
        gp_text_free(&name);
    }
    gp_text_puts(out, "</div></section>\n");
    out->failed |= !map.next;
    free(map.next);
}
