/* The input is the resume records of two data sets, parted by \x7f. Their T, B and M entries are
 * gathered as at the end of a run. Whatever they hold, every cell of the table can be read. */
#include "engine/batch/gathered.h"

#include <stdlib.h>

enum { DATA_SETS = 2 };

static const char graph_text[] = "nodes:\n"
                                 "  a: {op: load, path: '{well}.csv'}\n"
                                 "  j: {op: join, in: [a, a]}\n"
                                 "  s: {op: save, in: j, path: all.csv}\n";

static void require(bool condition) {
    if (!condition)
        abort();
}

static void ignore(void *context, gp_log_level level, const char *text) {
    (void)context;
    (void)level;
    (void)text;
}

/* Whether all entries up to the last made sense. A fuzzer would never guess the checksum. */
static bool gather(gp_record_gathering *gathering, int dataset, const char *bytes, size_t length) {
    FILE *file = length ? fmemopen((char *)bytes, length, "r") : NULL;
    if (!file)
        return false;
    gp_error error;
    gp_record_reader record = gp_record_reader_of(file, length);
    bool ok = gp_gathering_read(gathering, dataset, &record, &error) && record.kind == GP_ENTRY_END;
    gp_record_reader_close(&record);
    return ok;
}

static void read_every_cell(const gp_table *table) {
    gp_error error;
    for (int c = 0; c < table->schema.count; c++)
        for (int chunk = 0; chunk < table->chunks.count; chunk++) {
            gp_region scratch = {0};
            gp_text bytes = {0};
            gp_column_type type = table->schema.columns[c].type;
            int rows = table->chunks.rows[chunk];
            const gp_cell *cells = gp_column_read(table->data[c], chunk, &scratch, &error);
            require(cells != NULL);
            gp_cells_encode(&bytes, type, cells, rows);
            require(gp_cells_are_sound(type, bytes.data, bytes.length, rows));
            gp_text_free(&bytes);
            gp_region_free(&scratch);
        }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    const char *text = (const char *)data, *split = size ? memchr(text, 0x7F, size) : NULL;
    if (!split)
        return 0;
    gp_status status;
    gp_graph *graph = gp_graph_parse("g.yaml", graph_text, strlen(graph_text),
                                     &(gp_graph_options){0}, &(gp_log){ignore}, &status);
    require(graph != NULL);
    int join = gp_graph_find(graph, "j");
    gp_node_scope scopes[3] = {0};
    scopes[join] = (gp_node_scope){1, 1, .is_per_data_set = true, .is_gathered = true};
    gp_dataset datasets[DATA_SETS] = {{(const char *[]){"A1"}}, {(const char *[]){"A2"}}};
    gp_batch batch = {.graph = graph,
                      .scopes = {{{"well"}, 1}, scopes},
                      .datasets = datasets,
                      .dataset_count = DATA_SETS};

    gp_allowance allowance = {1 << 30};
    gp_table_store store;
    gp_store_open(&store, &allowance);
    gp_record_gathering gathering;
    gp_error error;
    require(gp_gathering_start(&gathering, &batch, &store, false, &error));
    size_t length = (size_t)(split - text);
    if (gather(&gathering, 0, text, length) &&
        gather(&gathering, 1, split + 1, size - length - 1)) {
        const gp_table *table = gp_gathered_table(&gathering, join, &error);
        require(table != NULL);
        read_every_cell(table);
    }
    gp_store_close(&store);
    gp_region_free(&batch.region);
    gp_graph_free(graph);
    return 0;
}
