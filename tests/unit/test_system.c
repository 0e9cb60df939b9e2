/* Memory limits, read from folders that stand in for the control groups. */
#include "engine/base/system.h"
#include "tests/support/harness.h"

#include <math.h>
#include <sys/stat.h>

static const gp_cgroups groups = {"membership", "."};

static void write_group(const char *folder, const char *max, const char *high) {
    ck_assert_int_eq(mkdir(folder, 0777), 0);
    test_write_text(test_printf("%s/memory.max", folder), max);
    test_write_text(test_printf("%s/memory.high", folder), high);
    test_write_text(test_printf("%s/memory.current", folder), "300\n");
    test_write_text(test_printf("%s/memory.stat", folder),
                    "anon 100\ninactive_file 150\nactive_file 50\n");
}

static const struct {
    const char *parent_high, *max, *high;
    double free;
} limits[] = {
    {"max\n", "max\n", "max\n", INFINITY}, {"max\n", "1000\n", "max\n", 900},
    {"max\n", "max\n", "800\n", 700},      {"max\n", "1000\n", "800\n", 700},
    {"max\n", "600\n", "800\n", 500},      {"400\n", "1000\n", "800\n", 300},
};

START_TEST(the_lowest_limit_counts_and_the_page_cache_is_free) {
    test_write_text(groups.membership, "0::/jobs/one\n");
    write_group("jobs", "max\n", limits[_i].parent_high);
    write_group("jobs/one", limits[_i].max, limits[_i].high);
    ck_assert_double_eq(gp_cgroups_free_memory(groups), limits[_i].free);
}
END_TEST

START_TEST(version_1_groups_are_read) {
    test_write_text(groups.membership, "5:cpu,cpuacct:/other\n4:memory:/\n");
    ck_assert_int_eq(mkdir("memory", 0777), 0);
    test_write_text("memory/memory.limit_in_bytes", "1000\n");
    test_write_text("memory/memory.usage_in_bytes", "300\n");
    test_write_text("memory/memory.stat", "total_inactive_file 150\ntotal_active_file 50\n");
    ck_assert_double_eq(gp_cgroups_free_memory(groups), 900);
}
END_TEST

TEST_SUITE(system, TEST_HOST) {
    tcase_add_loop_test(tests, the_lowest_limit_counts_and_the_page_cache_is_free, 0,
                        TEST_COUNT(limits));
    tcase_add_test(tests, version_1_groups_are_read);
}
