/* Where the parts of a CZI file are. */
#ifndef GP_FORMATS_CZI_DIRECTORY_H
#define GP_FORMATS_CZI_DIRECTORY_H

#include "engine/formats/czi/subblock.h"

typedef struct {
    gp_czi_subblock *subblocks;
    int32_t count;
    uint64_t xml_offset;    /* 0 if the file claims to have none */
    uint64_t xml_bytes;     /* 0 if it is not there */
    uint64_t stamps_offset; /* of the frames' times, as doubles */
    int32_t stamp_count;
    int32_t file_part; /* 0 unless it is a later file of a set */
    bool rebuilt;      /* from the subblocks that were found, so nothing tells what is missing */
    const char *shortfall; /* NULL, or what is missing of the file */
} gp_czi_directory;

/* A file with a shortfall is refused, unless `incomplete` allows it. */
bool gp_czi_directory_read(gp_czi_directory *directory, const gp_infile *file, bool incomplete,
                           gp_region *region, gp_error *error);

#endif
