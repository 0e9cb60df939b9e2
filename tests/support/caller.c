/* Uses each way into and out of the library, for tests/cli/test_faults.py. It takes the name of a
 * back end, needs the files in/{well}.tif, and prints what the runs give, or else an error. */
#include "engine/api/gpipe.h"

#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

static const char text[] = "params: {level: 0}\n"
                           "nodes:\n"
                           "  raw: {op: load, path: 'in/{well}.tif'}\n"
                           "  names: {op: load, path: names.csv}\n"
                           "  mask: {op: threshold, in: raw, value: $level}\n"
                           "  objects: {op: label, in: mask}\n"
                           "  rows: {op: measure, in: objects}\n"
                           "  named: {op: join, in: [rows, names], by: [label]}\n";

static void print_results(gpipe_run *run) {
    gpipe_column column = {sizeof column};
    for (int i = 0; gpipe_get_column(run, "named", i, &column); i++)
        for (int64_t row = 0; row < column.rows; row++)
            if (column.texts)
                printf("%s\n", column.texts[row]);
            else
                printf("%g\n", column.numbers[row]);
    for (int i = 0; gpipe_warning(run, i); i++)
        printf("%s\n", gpipe_warning(run, i));
    gpipe_image objects = {sizeof objects};
    if (gpipe_take_image(run, "objects", &objects))
        printf("%s %u\n", objects.channel_names[0], ((uint32_t *)objects.data)[2]);
    gpipe_free(objects.data);
}

static bool run_once(gpipe_graph *graph, const char *backend, bool on_an_array) {
    static const int32_t samples[2][3] = {{(1 << 24) + 1, 0, 5000}};
    static const double labels[] = {1, 2};
    static const char *const names[] = {"first", "second"};
    uint8_t mask[2][3] = {{0}};
    gpipe_image raw = {sizeof raw, (void *)samples, GPIPE_INT32,           2,
                       "yx",       {2, 3},          .channel_names = names};
    gpipe_run *run = gpipe_run_new(graph);
    gpipe_set(run, "backend", backend);
    gpipe_set(run, "threads", "1");
    gpipe_set(run, "memory", "64M");
    gpipe_bind_column(run, "names", &(gpipe_column){sizeof(gpipe_column), "label", 2, labels});
    gpipe_bind_column(run, "names", &(gpipe_column){sizeof(gpipe_column), "name", 2, NULL, names});
    gpipe_want(run, "named", NULL);
    if (on_an_array) {
        gpipe_bind_image(run, "raw", &raw);
        gpipe_want(run, "objects", NULL);
        gpipe_want(run, "mask", &(gpipe_image){sizeof raw, mask, GPIPE_UINT8, 2, "yx", {2, 3}});
    }
    bool ok = gpipe_wait(run, -1) == GPIPE_OK;
    if (ok)
        print_results(run);
    printf("%s\n", ok ? mask[0][2] ? "filled" : "batch" : gpipe_error(run));
    gpipe_run_free(run);
    return ok;
}

static int failures;

/* A run after one that failed must be sound. */
static void *run_thrice(void *backend) {
    gpipe_graph *graph =
        gpipe_graph_new(NULL, text, strlen(text), (const char *[]){"level: 3990", NULL});
    for (int i = 0; i < 3; i++) {
        failures += !run_once(graph, backend, i != 1);
        puts("--");
    }
    gpipe_graph_free(graph);
    return NULL;
}

/* A run that happens to be quick leaves scratch memory with its caller's thread until that ends.
 * So the caller is a thread that does end, and what is left at exit does not depend on timing. */
int main(int count, char **words) {
    if (count != 2)
        return 2;
    static char buffer[1 << 16];
    setvbuf(stdout, buffer, _IOFBF, sizeof buffer);
    pthread_t thread;
    if (pthread_create(&thread, NULL, run_thrice, words[1]) == 0)
        pthread_join(thread, NULL);
    else
        run_thrice(words[1]);
    return failures;
}
