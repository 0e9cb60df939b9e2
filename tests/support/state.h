/* What the parts of the harness share. */
#ifndef GP_TESTS_STATE_H
#define GP_TESTS_STATE_H

#include "engine/backend/backend.h"
#include "engine/base/region.h"
#include "tests/support/harness.h"

extern struct test_state {
    bool on_gpu;
    uint64_t seed, random;
    gp_region region;
    gp_text messages;
    gp_backend *held_gpu;
} test_state;

/* Keeps the GPU's context open between runs, if the GPU is under test. */
void test_hold_gpu(void);

#endif
