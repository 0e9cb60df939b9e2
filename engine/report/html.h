/* The page of `--html`, for one run or for the runs of a sweep. */
#ifndef GP_REPORT_HTML_H
#define GP_REPORT_HTML_H

#include "engine/base/pool.h"
#include "engine/formats/io/outfile.h"
#include "engine/report/notes.h"

/* Set the first three members, and zero the rest. */
typedef struct {
    const char *path;
    bool sync;
    size_t memory; /* the budget; 0 for most of what is free */
    gp_outfile *file;
    bool is_refused; /* the path is an input's, or cannot be written */

    const char *const *swept; /* the parameters' names */
    int swept_count;
    gp_noted_run *runs;
    int run_count;
} gp_html;

/* A path such as its thumbnails have, for the checks that every output gets. NULL if memory runs
 * out. */
char *gp_html_thumbnail_example(const char *path, gp_region *region);

/* Call it before the work, so that a bad path costs none. Further calls do nothing. */
bool gp_html_open(gp_html *html, gp_error *error);

/* Whether the path is free, or has an earlier page. */
bool gp_html_replaces_only_a_page(const gp_html *html);

bool gp_html_write(gp_html *html, gp_pool *pool, gp_error *error);
void gp_html_close(gp_html *html);

#endif
