/* Tables as a caller has them: whole columns of numbers or of texts. */
#ifndef GP_API_COLUMNS_H
#define GP_API_COLUMNS_H

#include "engine/api/gpipe.h"
#include "engine/formats/format.h"

typedef struct {
    gp_file_source file;
    gp_schema schema;
    gpipe_column *columns;
} gp_given_table;

/* Zero-initialise the table. */
bool gp_given_table_add(gp_given_table *table, gpipe_column column, gp_region *region,
                        gp_error *error);

typedef struct {
    const char *name;
    bool is_text, is_wildcard;
    gp_text cells; /* doubles, or pointers to texts */
} gp_whole_column;

/* Once it is finished, columns of text that only spell numbers are numbers. Closing it keeps them.
 */
typedef struct {
    gp_sink sink;
    gp_region region;
    gp_whole_column *columns;
    int column_count;
    int64_t rows;
} gp_column_sink;

bool gp_column_sink_open(gp_column_sink *sink, const gp_schema *schema, gp_error *error);
void gp_column_sink_free(gp_column_sink *sink);

#endif
