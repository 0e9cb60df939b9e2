/* Gives the pages of one or more files their places along T, Z and C: as each file says, or as
 * `axes` and `sizes` do. A page is a plane, with all the samples of its pixels. This holds for any
 * format. */
#ifndef GP_FORMATS_ORDER_H
#define GP_FORMATS_ORDER_H

#include "engine/formats/join.h"

enum { GP_MOST_PAGES = 1 << 24, GP_LONGEST_SIDE = 1 << 24, GP_PAGE_AXES = 3 };

/* Pages that the metadata does not name run along Z, or along the axis that files are joined on. */
#define GP_UNLABELLED GP_AXES

typedef struct {
    gp_axis axis; /* T, Z, C or unlabelled; several dimensions may fold into one axis */
    int32_t size;
} gp_dimension;

typedef struct {
    int32_t height, width, samples;
    uint32_t bits;  /* that a sample takes */
    gp_phrase type; /* "uint12" */
} gp_page_form;

/* One file's part of the stack. */
typedef struct {
    const char *path;
    gp_page_form form;
    int page_count;
    const gp_dimension *dimensions; /* slowest first; their product is page_count */
    int dimension_count;
    gp_axis sample_axis; /* the samples of a pixel run fastest along it */
    bool rgb, rgba;
    gp_calibration calibration;
    const char *const *names; /* of the first channels; "" where unknown */
    const gp_color *colors;   /* likewise */
    int name_count, color_count;
    bool names_are_titles; /* see gp_join_member */
} gp_stack_member;

typedef struct {
    const gp_stack_member *members;
    int count;                   /* a last member that holds part of a frame may be left out */
    int32_t sizes[GP_PAGE_AXES]; /* in pages */
    int32_t samples;
    gp_axis sample_axis;
    gp_axis along; /* what members are joined on, and unlabelled pages run along */
    bool renamed;  /* all pages, one member's after another's, have these dimensions: */
    gp_dimension dimensions[GP_PAGE_AXES];
    int dimension_count;
    int32_t *starts; /* of each member: its first page if renamed, and else its place `along` */
} gp_stack_order;

/* A product that stops just above GP_MOST_PAGES, so that it cannot overflow. It is 0 unless both
 * factors are over 0. */
int64_t gp_page_product(int64_t a, int64_t b);

gp_phrase gp_page_form_phrase(const gp_page_form *form); /* "512 x 256 uint8 with 3 samples" */

/* What can be said of `axes` and `sizes` without a file. */
bool gp_order_accepts(const gp_read_options *options, gp_error *error);

/* Whether `axes` gives all pages a new order, and does not only say what files are joined along. */
bool gp_order_renames(int file_count, const gp_read_options *options);

/* `order` points to the members, and into the region. Messages name the file. */
bool gp_order_make(gp_stack_order *order, const gp_stack_member *members, int count, bool renames,
                   const gp_read_options *options, gp_region *region, const gp_log *log,
                   gp_error *error);

/* Fills in all of `image` but its type and kind, and warns of what does not seem to belong. */
bool gp_order_describe(const gp_stack_order *order, gp_image *image, const gp_read_options *options,
                       gp_region *region, const gp_log *log, gp_error *error);

/* In pages along T, Z and C. */
gp_shape gp_member_shape(const gp_stack_member *member, gp_axis along);

typedef struct {
    int member;
    int32_t page; /* counted within the member */
} gp_page_place;

/* The position is in pages. */
gp_page_place gp_order_locate(const gp_stack_order *order, const int32_t at[GP_PAGE_AXES]);

/* Gives a plane's position in pages, and returns which sample of that page it is. */
int32_t gp_order_page_of(const gp_stack_order *order, const gp_patch *plane,
                         int32_t at[GP_PAGE_AXES]);

#endif
