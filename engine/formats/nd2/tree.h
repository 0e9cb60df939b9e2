/* ND2's metadata: trees of named values, binary in version 3 and XML in version 2. */
#ifndef GP_FORMATS_ND2_TREE_H
#define GP_FORMATS_ND2_TREE_H

#include "engine/formats/nd2/chunks.h"

typedef enum {
    GP_ND2_NUMBER, /* also a boolean */
    GP_ND2_UTF8,
    GP_ND2_UTF16,
    GP_ND2_BYTES,
    GP_ND2_LEVEL /* a record or a list */
} gp_nd2_type;

typedef struct gp_nd2_value gp_nd2_value;
struct gp_nd2_value {
    gp_nd2_type type;
    uint32_t count; /* of bytes, or of a level's members */
    union {
        double number;
        const uint8_t *bytes;
        gp_nd2_value *first;
    };
    gp_nd2_value *next;
    char name[];
};

/* Parses a chunk's data. `*root` is NULL if there is none. `what` is like "its loops". */
bool gp_nd2_tree_read(const gp_infile *file, gp_nd2_span data, const char *what, gp_region *region,
                      const gp_nd2_value **root, gp_error *error);

/* The functions below take NULL for a value that is absent. */

const gp_nd2_value *gp_nd2_first(const gp_nd2_value *level);                    /* or NULL */
const gp_nd2_value *gp_nd2_member(const gp_nd2_value *level, const char *name); /* or NULL */

/* A record is often the only member of a level that merely names its class. */
const gp_nd2_value *gp_nd2_unwrap(const gp_nd2_value *value);

double gp_nd2_number(const gp_nd2_value *level, const char *name, double fallback);

/* 0 if it is absent or no count. It stops at INT32_MAX. */
int32_t gp_nd2_count(const gp_nd2_value *level, const char *name);

/* As UTF-8 in the region: "" if it is no text, and NULL if memory runs out. */
const char *gp_nd2_text(const gp_nd2_value *value, gp_region *region);

/* Goes through a list of booleans, which may be stored as bytes. */
typedef struct {
    const gp_nd2_value *list, *member;
    uint32_t taken;
} gp_nd2_flags;

gp_nd2_flags gp_nd2_flags_of(const gp_nd2_value *list);

/* An absent or empty list is true throughout. Any other is false past its end. */
bool gp_nd2_next_flag(gp_nd2_flags *flags);

#endif
