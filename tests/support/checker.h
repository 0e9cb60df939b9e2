/* Proves a plan by playing it through with names in place of samples. It takes the planner's
 * offsets and descriptors, but none of its lifetimes or reasoning. */
#ifndef GP_TESTS_CHECKER_H
#define GP_TESTS_CHECKER_H

#include "engine/plan/plan.h"

/* NULL if every step finds the planes that its reach names, unharmed and finished, and every sink
 * gets each of its planes once. Otherwise what is wrong. */
const char *test_plan_fault(const gp_plan *plan);

#endif
