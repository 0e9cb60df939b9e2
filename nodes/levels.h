/* Steps that describe the samples of a whole plane, volume or stack, for the nodes that need a
 * threshold, a contrast or statistics. Volumes and stacks stream through reductions. The results
 * have size 1 on the pooled axes, so they broadcast against the image. */
#ifndef GP_NODES_LEVELS_H
#define GP_NODES_LEVELS_H

#include "kernels/measure/levels/confine.h"
#include "kernels/measure/levels/digits.h"
#include "kernels/measure/levels/level.h"
#include "kernels/measure/levels/summary.h"
#include "nodes/common.h"

extern const char *const gp_scope_names[]; /* by gp_per */

/* A value of one row of `length` for each plane, volume or stack of `image`. */
gp_image gp_row_for_each(const gp_image *image, gp_per per, gp_dtype dtype, int32_t length);

const gp_value *gp_lower_summary(gp_builder *builder, const gp_value *in, gp_per per,
                                 gp_summary_args args);

/* Broadcasts the inputs at two ports: `in` to their joint shape, and `mask` to its planes. If there
 * is no mask, `mask` becomes NULL. False after an error. */
bool gp_input_with_mask(gp_builder *builder, gp_port in_port, gp_port mask_port,
                        const gp_value **in, const gp_value **mask);

/* `in` where `mask` is not zero, and zero elsewhere. Without a mask, `in` itself, here and below.
 */
const gp_value *gp_lower_zero_outside(gp_builder *builder, const gp_value *in,
                                      const gp_value *mask);

/* `in` as floats where `mask` is not zero, and elsewhere NaN, which every statistic skips. */
const gp_value *gp_lower_nan_outside(gp_builder *builder, const gp_value *in, const gp_value *mask);

/* An image of integers that is `inside` where `mask` is not zero, and `outside` elsewhere. */
const gp_value *gp_lower_either(gp_builder *builder, const gp_value *mask, gp_dtype dtype,
                                uint32_t inside, uint32_t outside);

/* A GP_U8 image that is zero where `mask` is. */
const gp_value *gp_lower_byte_mask(gp_builder *builder, const gp_value *mask);

/* A summary with sums of the GP_U8 or GP_U16 samples in `mask`: faster than going through floats.
 */
const gp_value *gp_lower_masked_summary(gp_builder *builder, const gp_value *in,
                                        const gp_value *mask, gp_per per);

/* Two GP_U64: how many samples are zero, and how many are neither zero nor NaN. */
const gp_value *gp_lower_tally(gp_builder *builder, const gp_value *in, gp_per per);

/* The finished gp_searches for these percentiles. The samples are of the type `dtype`, which is
 * that of an image, though `in` may hold them as floats. */
const gp_value *gp_lower_searches(gp_builder *builder, const gp_value *in, gp_dtype dtype,
                                  gp_per per, const gp_percentiles *percentiles);

/* An automatic threshold, which the run's report lists, from the samples in `mask` if there is
 * one. `in` is not labels, here or below. */
const gp_value *gp_lower_level(gp_builder *builder, const gp_value *in, const gp_value *mask,
                               gp_per per, gp_level_method method, gp_level_adjustment adjustment);

/* A gp_stats whose extremes leave out these shares of the samples. */
const gp_value *gp_lower_percentiles(gp_builder *builder, const gp_value *in, gp_per per,
                                     double below, double above);

#endif
