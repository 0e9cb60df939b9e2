#include "engine/base/pool.h"
#include "engine/base/spill.h"
#include "tests/support/harness.h"

#include <string.h>

enum { ENTRIES = 3000, MOST_BYTES = 20000, MEMORY_BYTES = 300000, RESERVE_BYTES = 1000 };

typedef struct {
    gp_spill spill;
    uint64_t at[ENTRIES];
    int round; /* of writing */
} store;

/* Most are small, and some are too large to wait for others. */
static size_t bytes_of(int64_t entry) {
    return entry % 100 ? 1 + (size_t)entry * 37 % 900 : MOST_BYTES;
}

static void fill(int64_t entry, int round, uint8_t *data) {
    for (size_t i = 0; i < bytes_of(entry); i++)
        data[i] = (uint8_t)(1 + (entry * 7 + round + (int64_t)i) % 251);
}

static bool check_entry(void *context, int64_t entry, gp_error *error) {
    const store *s = context;
    uint8_t want[MOST_BYTES], got[MOST_BYTES];
    fill(entry, s->round, want);
    return gp_spill_read(&s->spill, s->at[entry], got, bytes_of(entry), error) &&
           (memcmp(got, want, bytes_of(entry)) == 0 ||
            gp_fail(error, GP_FAILED, "entry %lld differs", (long long)entry));
}

static bool put_entry(void *context, int64_t entry, gp_error *error) {
    store *s = context;
    uint8_t data[MOST_BYTES];
    fill(entry, s->round, data);
    return (s->round ? gp_spill_write(&s->spill, s->at[entry], data, bytes_of(entry), error)
                     : gp_spill_add(&s->spill, data, bytes_of(entry), &s->at[entry], error)) &&
           check_entry(s, entry, error);
}

START_TEST(what_threads_add_and_change_is_read_back) {
    static store s;
    gp_error error;
    gp_pool *pool = gp_pool_create(4, &error);
    gp_spill_open(&s.spill, "tests", MEMORY_BYTES, RESERVE_BYTES);
    for (s.round = 0; s.round < 2; s.round++)
        ck_assert_msg(gp_pool_for(pool, ENTRIES, put_entry, &s, &error) &&
                          gp_pool_for(pool, ENTRIES, check_entry, &s, &error),
                      "%s", error.text);
    ck_assert_int_ge(s.spill.file, 0);
    ck_assert_uint_lt(gp_spill_claim_near(&s.spill, RESERVE_BYTES - 1), RESERVE_BYTES);
    ck_assert_uint_gt(gp_spill_claim_near(&s.spill, 2), MEMORY_BYTES);
    gp_spill_close(&s.spill);
    gp_pool_destroy(pool);
}
END_TEST

TEST_SUITE(spill, TEST_HOST) {
    tcase_add_test(tests, what_threads_add_and_change_is_read_back);
}
