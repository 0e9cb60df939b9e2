/* A program in parts, which run one after another; most have one. Nodes fall into different parts
 * where they depend on different wildcards, and where one needs a whole table of another. */
#ifndef GP_PIPELINE_PARTS_H
#define GP_PIPELINE_PARTS_H

#include "engine/plan/phases.h"

/* Its table nodes run first, then its steps, and last its tables are written. */
typedef struct {
    bool is_own; /* it depends on every wildcard, so no other data set has it */
    unsigned depends;
    gp_int_list nodes;   /* in order */
    gp_int_list outputs; /* of the program; a shared part has only probes */
} gp_program_part;

typedef struct {
    gp_program_part *at; /* those of one scope follow one another */
    int count;
    int *part_of;        /* by node; GP_NONE for one that data sets do not need */
    bool *is_read_later; /* by node: its image or table must outlast its part */
} gp_parts;

bool gp_parts_find(const gp_program *program, const gp_scopes *scopes, gp_region *region,
                   gp_parts *parts);

/* The node whose step makes an output's table; GP_NONE if it is an image, or made by no step. */
int gp_output_table_node(const gp_program *program, const gp_output *output);

/* --- What is to be streamed of a part, on one occasion. */

typedef struct {
    int step, source;
    int32_t width; /* that the source has */
    bool shared;
} gp_excerpt_read;

typedef struct {
    gp_output *outputs;
    int output_count;
    gp_excerpt_read *reads; /* steps that are read and not computed */
    int read_count;
} gp_excerpt;

/* Adds text that is the same for two excerpts of a program only if they are. */
void gp_excerpt_signature(const gp_excerpt *excerpt, gp_text *out);

/* It shares steps with `whole`, which must outlive it. NULL if memory runs out. */
gp_program *gp_program_excerpt(const gp_program *whole, const gp_excerpt *excerpt);

#endif
