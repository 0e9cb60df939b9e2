#include "engine/formats/csv/lines.h"

#include "kernels/common/types.h"

/* About 80 microseconds of work, which repays waking a thread. */
enum { LEAST_PART_CELLS = 8192 };

typedef struct {
    gp_csv_lines *lines;
    const gp_rows *rows;
} formatting;

static bool format_part(void *context, int64_t part, gp_error *error) {
    const formatting *f = context;
    const gp_rows *rows = f->rows;
    /* A copy, since the parts' lengths share cache lines. */
    gp_text text = f->lines->parts[part];
    text.length = 0;
    int64_t end = rows->count * (part + 1) / f->lines->count;
    for (int64_t row = rows->count * part / f->lines->count; row < end; row++)
        gp_csv_row(&text, rows->schema, rows->cells + row * rows->schema->count);
    f->lines->parts[part] = text;
    return !text.failed || gp_fail_memory(error);
}

bool gp_csv_lines_format(gp_csv_lines *lines, const gp_rows *rows, gp_pool *pool, gp_error *error) {
    int64_t parts = GP_MIN(rows->count * rows->schema->count / LEAST_PART_CELLS + 1, rows->count);
    lines->count = (int)GP_MIN(parts, GP_CSV_MOST_PARTS);
    return gp_pool_for(pool, lines->count, format_part, &(formatting){lines, rows}, error);
}

void gp_csv_lines_free(gp_csv_lines *lines) {
    for (int i = 0; i < GP_CSV_MOST_PARTS; i++)
        gp_text_free(&lines->parts[i]);
}
