/* An ND2 file is a row of named chunks, and the last one is a map of the others. */
#ifndef GP_FORMATS_ND2_CHUNKS_H
#define GP_FORMATS_ND2_CHUNKS_H

#include "engine/formats/io/infile.h"

#define GP_ND2_DAMAGED ": the file is damaged; copy or export it again"

enum {
    GP_ND2_MOST_FRAMES = 1 << 24,
    GP_ND2_HEAD_BYTES = 48, /* enough of a chunk's start to tell its name and its size */
    GP_ND2_TIME_BYTES = 8   /* in front of a frame's samples */
};

typedef enum {
    GP_ND2_ATTRIBUTES, /* the size and type of a frame */
    GP_ND2_EXPERIMENT, /* the loops */
    GP_ND2_PICTURE,    /* channels and calibration */
    GP_ND2_TIMES,      /* a double for each frame, in milliseconds */
    GP_ND2_RECORDS
} gp_nd2_record;

typedef struct {
    uint64_t chunk; /* where its header is */
    int32_t number; /* counts through the nested loops */
} gp_nd2_frame;

/* Bytes that lie within the file. */
typedef struct {
    uint64_t start, length;
} gp_nd2_span;

typedef struct {
    gp_nd2_span records[GP_ND2_RECORDS]; /* their data; all zeros where there is none */
    gp_nd2_frame *frames;                /* by rising number, which may skip */
    int32_t frame_count;
    bool map_is_lost; /* so the chunks were found one after another */
} gp_nd2_chunks;

/* Whether a file that starts with these GP_ND2_HEAD_BYTES is made of chunks. */
bool gp_nd2_has_chunks(const uint8_t *head);

bool gp_nd2_chunks_read(const gp_infile *file, gp_region *region, gp_nd2_chunks *chunks,
                        gp_error *error);

/* NULL if the file lacks that frame. */
const gp_nd2_frame *gp_nd2_find_frame(const gp_nd2_chunks *chunks, int64_t number);

/* Finds a frame's data, given the first GP_ND2_HEAD_BYTES of its chunk, which lie in the file. */
bool gp_nd2_frame_data(const gp_infile *file, const gp_nd2_frame *frame, const uint8_t *head,
                       gp_nd2_span *data, gp_error *error);

#endif
