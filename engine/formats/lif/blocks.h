/* A Leica file is a block of XML, and blocks of samples that the XML names. */
#ifndef GP_FORMATS_LIF_BLOCKS_H
#define GP_FORMATS_LIF_BLOCKS_H

#include "engine/formats/io/infile.h"
#include "engine/formats/lif/project.h"

typedef struct {
    const char *id;
    uint64_t offset;
    uint64_t bytes; /* those that the file has */
    bool cut_short;
} gp_lif_block;

typedef struct {
    gp_lif_project project;
    bool is_object;       /* a .lof file, which has one block and does not name it */
    gp_lif_block *blocks; /* sorted by their ids */
    size_t block_count;
    uint64_t end; /* of the last block that was found */
} gp_lif_file;

bool gp_lif_starts_block(const uint8_t *head);

bool gp_lif_file_read(gp_lif_file *lif, const gp_infile *file, gp_region *region, gp_error *error);

/* NULL if the file does not have it. */
const gp_lif_block *gp_lif_block_of(const gp_lif_file *lif, const gp_lif_image *image);

#endif
