/* CSV and TSV files as spreadsheets, scripts and people write them. libcsv finds the cells. */
#ifndef GP_FORMATS_CSV_READ_H
#define GP_FORMATS_CSV_READ_H

#include "engine/formats/format.h"

enum { GP_CSV_MOST_COLUMNS = 16384, GP_CSV_MOST_ROW_BYTES = 16 << 20 };

/* A gp_format's `open_source`. It reads the header. */
gp_file_source *gp_csv_open(const char *const *paths, int path_count,
                            const gp_read_options *options, const gp_log *log, gp_error *error);

#endif
