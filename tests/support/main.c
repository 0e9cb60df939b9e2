/* Runs the suites. The exit status is 77, Automake's "skipped", when a GPU is asked for and absent.
 */
#include "engine/cuda/gpu.h"
#include "tests/support/state.h"

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MOST_SUITES = 128, TIMEOUT_S = 600, SKIPPED = 77 };

static struct {
    const char *name;
    test_scope scope;
    void (*add)(TCase *tests);
} suites[MOST_SUITES];
static int suite_count;
static char root[4096];

void test_register(const char *name, test_scope scope, void (*add)(TCase *tests)) {
    if (suite_count == MOST_SUITES)
        abort();
    suites[suite_count].name = name;
    suites[suite_count].scope = scope;
    suites[suite_count++].add = add;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place) {
    (void)status;
    (void)kind;
    (void)place;
    return remove(path);
}

static void set_up(void) {
    test_state.random = test_state.seed;
    char *folder = (char *)test_printf("%s/XXXXXX", root);
    ck_assert(mkdtemp(folder) && chdir(folder) == 0);
}

static void tear_down(void) {
    gp_region_free(&test_state.region);
    gp_text_free(&test_state.messages);
}

/* In a child, because a process that has started CUDA cannot fork tests that use it. */
static bool gpu_usable(void) {
    pid_t child = fork();
    if (child == 0) {
        gp_text devices = {0};
        gp_error error;
        bool usable = gp_cuda_describe(&devices, &error);
        printf(usable ? "%s" : "skipped: %s\n", usable ? devices.data : error.text);
        fflush(stdout);
        _exit(!usable);
    }
    int status = 1;
    return child > 0 && waitpid(child, &status, 0) == child && status == 0;
}

static bool is_named(const char *name, char **names, int count) {
    for (int i = 0; i < count; i++)
        if (strcmp(name, names[i]) == 0)
            return true;
    return count == 0;
}

static bool in_scope(int suite) {
    return !test_state.on_gpu || suites[suite].scope == TEST_KERNELS;
}

static int run_suites(char **names, int name_count) {
    SRunner *runner = srunner_create(NULL);
    int chosen = 0;
    for (int i = 0; i < suite_count; i++) {
        if (!in_scope(i) || !is_named(suites[i].name, names, name_count))
            continue;
        Suite *suite = suite_create(suites[i].name);
        TCase *tests = tcase_create(suites[i].name);
        tcase_set_timeout(tests, TIMEOUT_S);
        tcase_add_checked_fixture(tests, set_up, tear_down);
        suites[i].add(tests);
        suite_add_tcase(suite, tests);
        srunner_add_suite(runner, suite);
        chosen++;
    }
    srunner_run_all(runner, CK_ENV);
    int failed = srunner_ntests_failed(runner);
    srunner_free(runner);
    if (chosen < GP_MAX(name_count, 1))
        fprintf(stderr, "no such suite for this back end; --list shows them\n");
    return failed || chosen < GP_MAX(name_count, 1);
}

int main(int count, char **words) {
    int first = 1;
    if (count > 2 && strcmp(words[1], "--backend") == 0) {
        test_state.on_gpu = strcmp(words[2], "cuda") == 0;
        first = 3;
    }
    if (count > first && strcmp(words[first], "--list") == 0) {
        for (int i = 0; i < suite_count; i++)
            if (in_scope(i))
                puts(suites[i].name);
        return 0;
    }
    if (test_state.on_gpu && !gpu_usable())
        return SKIPPED;
    const char *seed = getenv("GPIPE_SEED"), *temporary = getenv("TMPDIR");
    test_state.seed = seed ? strtoull(seed, NULL, 10) : 1;
    printf("GPIPE_SEED=%llu\n", (unsigned long long)test_state.seed);
    fflush(stdout);
    snprintf(root, sizeof root, "%s/gpipe-tests-XXXXXX", temporary ? temporary : "/tmp");
    if (!mkdtemp(root)) {
        perror(root);
        return 1;
    }
    /* Unforked, as under a sanitizer, one open context spares each run the GPU's start. */
    const char *forks = getenv("CK_FORK");
    if (forks && strcmp(forks, "no") == 0)
        test_hold_gpu();
    int status = run_suites(words + first, count - first);
    if (test_state.held_gpu)
        test_state.held_gpu->close(test_state.held_gpu);
    return nftw(root, remove_entry, 16, FTW_DEPTH | FTW_PHYS) != 0 || status;
}
