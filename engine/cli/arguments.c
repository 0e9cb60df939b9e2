#include "engine/cli/arguments.h"

#include "engine/base/words.h"
#include "engine/sample/sample.h"

#include <ctype.h>
#include <errno.h>
#include <limits.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const struct {
    const char *name, *operands, *help;
} commands[] = {
    {"run", "GRAPH [name=value...]", "Run a graph."},
    {"check", "GRAPH [name=value...]", "Check it against its inputs; list each node's shape."},
    {"plan", "GRAPH [name=value...]", "Show its passes, steps, buffers and peak memory."},
    {"info", "FILE", "Show a file's sizes, type and calibration."},
    {"nodes", "[OP]", "List the nodes, or describe one."},
    {"devices", "", "Show the GPUs and the CPU's instruction set."},
    {"sample", "FILE", "Write synthetic nuclei; with {well} in FILE, a plate."},
};

typedef enum { FLAG, COUNT, BYTES, FILE_NAME, BACKEND, ID_LIST, SHARD, ONLY, SWEEP } option_kind;

typedef struct {
    const char *name, *value;
    unsigned commands;
    option_kind kind;
    size_t offset;
    const char *help;
    int least, most;
} option;

#define FOR(command) (1U << GP_COMMAND_##command)
#define PLANNING (FOR(RUN) | FOR(PLAN))
#define AT(member) offsetof(gp_arguments, member)

static const option options[] = {
    {"--backend", "auto|cuda|cpu", PLANNING, BACKEND, 0, "Where to compute (default: auto)."},
    {"--device", "N", PLANNING, COUNT, AT(run.device), "Which GPU (default: 0).", 0,
     GP_MOST_DEVICE},
    {"--threads", "N", PLANNING | FOR(SAMPLE), COUNT, AT(run.threads),
     "CPU threads (default: all that may be used).", 1, GP_MOST_THREADS},
    {"--memory", "SIZE", PLANNING, BYTES, 0, "Budget for working memory, like 512M or 8G."},
    {"--batch", "N", PLANNING, COUNT, AT(run.slab_planes),
     "Planes for each launch (default: chosen).", 1, INT_MAX},
    {"--no-reuse", NULL, PLANNING, FLAG, AT(run.no_reuse), "Give every buffer its own memory."},
    {"--no-graph", NULL, PLANNING, FLAG, AT(run.no_graph), "Launch GPU kernels one by one."},
    {"--dump", "ID,ID", PLANNING | FOR(CHECK), ID_LIST, 0,
     "Also write these nodes, as dump/ID.tif."},
    {"--report", "FILE", FOR(RUN), FILE_NAME, AT(run.report), "Write what was done, as JSON."},
    {"--html", "FILE", FOR(RUN), FILE_NAME, AT(run.html), "Write a page with pictures and counts."},
    {"--sweep", "NAME=A,B", FOR(RUN), SWEEP, 0, "Run with each of a parameter's values."},
    {"--trace", "FILE", FOR(RUN), FILE_NAME, AT(run.trace), "Write a timeline for Perfetto."},
    {"--sync", NULL, FOR(RUN), FLAG, AT(run.sync), "Flush outputs to disk before naming them."},
    {"--keep-going", NULL, FOR(RUN), FLAG, AT(run.keep_going), "Go on after a data set fails."},
    {"--resume", NULL, FOR(RUN), FLAG, AT(run.resume), "Skip the data sets that are up to date."},
    {"--only", "NAME=A,B", PLANNING | FOR(CHECK), ONLY, 0,
     "Take the data sets with these wildcard values."},
    {"--shard", "I/N", FOR(RUN), SHARD, 0, "Take every Nth data set, starting at I."},
    {"--quiet", NULL, PLANNING | FOR(CHECK) | FOR(SAMPLE), FLAG, AT(quiet),
     "Print only warnings and errors."},
    {"--json", NULL, FOR(PLAN) | FOR(INFO), FLAG, AT(json), "Print JSON."},
    {"--dot", NULL, FOR(PLAN), FLAG, AT(dot), "Print a graph for Graphviz."},
    {"--series", "N", FOR(INFO), COUNT, AT(series), "Which image of the file (default: 0).", 0,
     INT_MAX},
    {"--schema", NULL, FOR(NODES), FLAG, AT(schema), "Print the JSON Schema of a graph file."},
    {"--markdown", NULL, FOR(NODES), FLAG, AT(markdown), "Print the whole node reference."},
    {"--pages", "N", FOR(SAMPLE), COUNT, AT(pages), "Slices (default: 8).", 1, 1 << 20},
    {"--size", "N", FOR(SAMPLE), COUNT, AT(size), "Width and height (default: 512).", 1,
     GP_SAMPLE_MOST_SIZE},
    {"--channels", "N", FOR(SAMPLE), COUNT, AT(channels), "1, or 2 to add a marker (default: 1).",
     1, 2},
    {"--help", NULL, ~0U, FLAG, AT(help), "Print this help."},
    {"--version", NULL, FOR(NONE), FLAG, AT(version), "Print the version."},
};

enum { OPTION_COUNT = sizeof options / sizeof *options };

/* Reads digits, and returns what follows them; NULL if there are none or too many. */
static const char *read_count(const char *text, int *value) {
    char *end = NULL;
    errno = 0;
    long number = strtol(text, &end, 10);
    *value = (int)number;
    return isdigit((unsigned char)*text) && !errno && number <= INT_MAX ? end : NULL;
}

static bool append(gp_region *region, const char *const **list, int *count, const char *text,
                   gp_error *error) {
    const char **grown = gp_region_grow(region, (void *)*list, (size_t)*count, sizeof *grown);
    if (!grown || !text)
        return gp_fail_memory(error);
    grown[(*count)++] = text;
    *list = grown;
    return true;
}

static bool add_ids(gp_arguments *a, const char *text, gp_error *error) {
    gp_graph_options *graph = &a->run.graph;
    for (size_t length; *(text += strspn(text, ", ")); text += length) {
        length = strcspn(text, ", ");
        if (!append(&a->region, &graph->keep, &graph->keep_count,
                    gp_region_text(&a->region, text, length), error))
            return false;
    }
    return true;
}

static bool set_value(gp_arguments *a, const option *o, const char *text, gp_error *error) {
    void *field = (char *)a + o->offset;
    const char *rest = NULL;
    switch (o->kind) {
    case COUNT:
        rest = read_count(text, field);
        return (rest && !*rest && *(int *)field >= o->least && *(int *)field <= o->most) ||
               gp_fail(error, GP_INVALID, "%s takes a whole number from %d to %d, not '%s'",
                       o->name, o->least, o->most, text);
    case BYTES:
        return gp_bytes_scan(o->name, text, &a->run.memory, error);
    case BACKEND:
        return gp_backend_choice_scan(o->name, text, &a->run.backend, error);
    case SHARD:
        rest = read_count(text, &a->run.shard);
        rest = rest && *rest == '/' ? read_count(rest + 1, &a->run.shards) : NULL;
        return (rest && !*rest && a->run.shard < a->run.shards) ||
               gp_fail(error, GP_INVALID, "%s takes I/N with I from 0 to N - 1, like 0/4, not '%s'",
                       o->name, text);
    case ONLY:
        return append(&a->region, &a->run.only, &a->run.only_count, text, error);
    case SWEEP:
        return append(&a->region, &a->run.sweeps, &a->run.sweep_count, text, error);
    case ID_LIST:
        return add_ids(a, text, error);
    default:
        *(const char **)field = text;
        return true;
    }
}

static bool fail_unknown(const gp_arguments *a, const char *what, const char *word,
                         const gp_guess *guess, gp_error *error) {
    if (guess->best)
        return gp_fail(error, GP_INVALID, "unknown %s '%s'; did you mean '%s'?", what, word,
                       guess->best);
    bool inner = a->command != GP_COMMAND_NONE;
    return gp_fail(error, GP_INVALID, "unknown %s '%s'; see `gpipe %s%s--help`", what, word,
                   inner ? commands[a->command].name : "", inner ? " " : "");
}

/* Takes words[*at], and the next word if that is its value. */
static bool take_option(gp_arguments *a, int count, const char *const *words, int *at,
                        gp_error *error) {
    const char *word = strcmp(words[*at], "-h") == 0 ? "--help" : words[*at];
    size_t length = strcspn(word, "=");
    const char *value = word[length] ? word + length + 1 : NULL;
    gp_guess guess = {.word = word};
    for (const option *o = options; o < options + OPTION_COUNT; o++) {
        if (!(o->commands >> a->command & 1U))
            continue;
        gp_guess_offer(&guess, o->name);
        if (strncmp(word, o->name, length) != 0 || o->name[length])
            continue;
        if (o->kind == FLAG) {
            *(bool *)((char *)a + o->offset) = true;
            return !value || gp_fail(error, GP_INVALID, "%s takes no value", o->name);
        }
        if (!value && *at + 1 < count && strncmp(words[*at + 1], "--", 2) != 0)
            value = words[++*at];
        if (!value || !*value)
            return gp_fail(error, GP_INVALID, "%s needs a value: %s %s", o->name, o->name,
                           o->value);
        return set_value(a, o, value, error);
    }
    if (!guess.best && a->command <= GP_COMMAND_PLAN && word[1] == '-')
        return gp_fail(error, GP_INVALID,
                       "unknown option '%s'; a graph's parameter is set as %.*s=VALUE, and `gpipe "
                       "%s --help` lists the options",
                       word, (int)length - 2, word + 2, commands[a->command].name);
    return fail_unknown(a, "option", word, &guess, error);
}

static bool take_command(gp_arguments *a, const char *word, gp_error *error) {
    gp_guess guess = {.word = word};
    for (int c = 0; c < GP_COMMAND_NONE; c++) {
        gp_guess_offer(&guess, commands[c].name);
        if (strcmp(word, commands[c].name) == 0) {
            a->command = (gp_subcommand)c;
            return true;
        }
    }
    a->help |= strcmp(word, "help") == 0;
    if (strstr(word, ".yaml") || strstr(word, ".yml"))
        return gp_fail(error, GP_INVALID, "a command comes first; did you mean `gpipe run %s`?",
                       word);
    return a->help || fail_unknown(a, "command", word, &guess, error);
}

static bool take_operand(gp_arguments *a, const char *word, gp_error *error) {
    gp_graph_options *graph = &a->run.graph;
    if (a->command == GP_COMMAND_NONE)
        return take_command(a, word, error);
    if (!a->operand && *commands[a->command].operands) {
        a->operand = word;
        return true;
    }
    bool takes_graph = a->command <= GP_COMMAND_PLAN;
    if (takes_graph && strchr(word, '='))
        return append(&a->region, &graph->assignments, &graph->assignment_count, word, error);
    return gp_fail(
        error, GP_INVALID, "unexpected '%s'; the form is `gpipe %s %s`%s", word,
        commands[a->command].name, commands[a->command].operands,
        takes_graph ? ", as in input=cells.tif, with quotes around a value that has spaces or a *"
                    : "");
}

bool gp_arguments_parse(gp_arguments *a, int count, const char *const *words, gp_error *error) {
    *a = (gp_arguments){
        .command = GP_COMMAND_NONE, .run.may_map = true, .pages = 8, .size = 512, .channels = 1};
    bool only_operands = false;
    for (int at = 0; at < count; at++) {
        if (!only_operands && strcmp(words[at], "--") == 0)
            only_operands = true;
        else if (!(!only_operands && words[at][0] == '-' ? take_option(a, count, words, &at, error)
                                                         : take_operand(a, words[at], error)))
            return false;
    }
    if (a->help || a->version || a->command == GP_COMMAND_NONE)
        return true;
    if (!a->operand && isupper((unsigned char)*commands[a->command].operands))
        return gp_fail(error, GP_INVALID, "a file is missing; the form is `gpipe %s %s`",
                       commands[a->command].name, commands[a->command].operands);
    return !(a->json && a->dot) || gp_fail(error, GP_INVALID, "choose one of --json and --dot");
}

void gp_arguments_free(gp_arguments *arguments) {
    gp_region_free(&arguments->region);
}

static void add_row(gp_text *out, const char *name, const char *more, int width, const char *help) {
    gp_text_printf(out, "  %s %-*s  %s\n", name, width - (int)strlen(name), more ? more : "", help);
}

void gp_arguments_help(gp_subcommand command, gp_text *out) {
    if (command == GP_COMMAND_NONE) {
        gp_text_puts(out, "Usage: gpipe COMMAND [OPTION...]\n\nRuns a graph of image operations "
                          "over microscopy files.\n\nCommands:\n");
        for (int c = 0; c < GP_COMMAND_NONE; c++)
            add_row(out, commands[c].name, commands[c].operands, 26, commands[c].help);
    } else {
        gp_text_printf(out, "Usage: gpipe %s %s [OPTION...]\n\n%s\n", commands[command].name,
                       commands[command].operands, commands[command].help);
    }
    gp_text_puts(out, "\nOptions:\n");
    for (const option *o = options; o < options + OPTION_COUNT; o++)
        if (o->commands >> command & 1U)
            add_row(out, o->name, o->value, 22, o->help);
    if (command == GP_COMMAND_NONE)
        gp_text_puts(out, "\n`gpipe COMMAND --help` lists a command's options.\n");
}
