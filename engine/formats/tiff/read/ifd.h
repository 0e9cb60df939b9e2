/* TIFF image file directories: the lists of tags that describe each page.
 *
 * They are parsed here, and libtiff only decodes pixels. It takes tens of microseconds for each
 * directory, which is seconds for a long movie; it mistakes a truncated chain of directories for a
 * short one; and it refuses what some microscopes write. */
#ifndef GP_FORMATS_TIFF_READ_IFD_H
#define GP_FORMATS_TIFF_READ_IFD_H

#include "engine/formats/io/infile.h"

/* The tags that matter. Offsets and byte counts are those of strips or of tiles. */
typedef enum {
    GP_FIELD_NEW_SUBFILE_TYPE,
    GP_FIELD_SUBFILE_TYPE,
    GP_FIELD_WIDTH,
    GP_FIELD_HEIGHT,
    GP_FIELD_DEPTH,
    GP_FIELD_BITS,
    GP_FIELD_COMPRESSION,
    GP_FIELD_PHOTOMETRIC,
    GP_FIELD_FILL_ORDER,
    GP_FIELD_DESCRIPTION,
    GP_FIELD_SECOND_DESCRIPTION,
    GP_FIELD_OFFSETS,
    GP_FIELD_BYTE_COUNTS,
    GP_FIELD_SAMPLES,
    GP_FIELD_ROWS_PER_STRIP,
    GP_FIELD_X_RESOLUTION,
    GP_FIELD_Y_RESOLUTION,
    GP_FIELD_RESOLUTION_UNIT,
    GP_FIELD_PLANAR,
    GP_FIELD_SOFTWARE,
    GP_FIELD_PREDICTOR,
    GP_FIELD_COLOR_MAP,
    GP_FIELD_TILE_WIDTH,
    GP_FIELD_TILE_HEIGHT,
    GP_FIELD_SUBIFDS,
    GP_FIELD_SAMPLE_FORMAT,
    GP_FIELD_SUBSAMPLING,
    GP_FIELD_UIC1,
    GP_FIELD_UIC2,
    GP_FIELD_FLUOVIEW,
    GP_FIELD_LSM,
    GP_FIELD_IMAGEJ_COUNTS,
    GP_FIELD_IMAGEJ_DATA,
    GP_FIELD_MICROMANAGER,
    GP_FIELDS
} gp_field_name;

typedef struct {
    uint64_t count; /* 0 if the tag is absent */
    uint64_t at;    /* where the values are, which may be inside the directory */
    uint16_t type;
    uint8_t width; /* bytes of one value */
} gp_field;

typedef struct {
    const gp_infile *file;
    uint64_t offset, bytes, next;
    gp_field fields[GP_FIELDS];
} gp_ifd;

/* Sets the file's byte order and kind, and finds its first directory. */
bool gp_ifd_first(gp_infile *file, uint64_t *offset, gp_error *error);
bool gp_ifd_read(const gp_infile *file, uint64_t offset, gp_ifd *ifd, gp_error *error);

static inline bool gp_ifd_has(const gp_ifd *ifd, gp_field_name name) {
    return ifd->fields[name].count > 0;
}

/* `count` whole numbers of a field, from number `first` on; at most GP_IFD_BLOCK at a time. */
enum { GP_IFD_BLOCK = 256 };
bool gp_ifd_numbers(const gp_ifd *ifd, gp_field_name name, uint64_t first, int count,
                    uint64_t *values, gp_error *error);
void gp_unpack_all(const uint8_t *bytes, unsigned width, bool big_endian, int count,
                   uint64_t *values);

/* A field's first value, saturated. These leave `value` alone if the tag is absent. */
bool gp_ifd_number(const gp_ifd *ifd, gp_field_name name, uint32_t *value, gp_error *error);
bool gp_ifd_real(const gp_ifd *ifd, gp_field_name name, double *value, gp_error *error);

/* As UTF-8; "" if the tag is absent. */
const char *gp_ifd_text(const gp_ifd *ifd, gp_field_name name, gp_region *region, gp_error *error);

#endif
