/* What 100,000 and 1,000,000 quotas cost. docs/internals/performance.md gives the method. */
#include <getopt.h>
#include <stdio.h>
#include <string.h>

#include "tests/bench/scale.h"
#include "tests/support/folder.h"
#include "tests/support/shell.h"

#define SMALL_QUOTAS 100000
#define QUICK_SMALL_QUOTAS 500

static const struct part {
    const char *name, *title;
    void (*run)(const struct scale *scale);
} parts[] = {
    {"import", "the time to import a quota", scale_import},
    {"import-mixed", "the same, when each piece reaches all over the table", scale_import_mixed},
    {"start", "start-up time, memory and file size", scale_start},
    {"writes", "one write, and one edit made in SQL", scale_writes},
    {"plans", "raising a plan that the whole large table holds", scale_plans},
    {"buckets", "the memory of a live bucket", scale_buckets},
    {"stalls-small", "the p99 of checks during other work, on the small table", scale_stalls_small},
    {"stalls-large", "the same on the large table", scale_stalls_large},
    {"verify", "verifying the large table's audit trail", scale_verify},
    {"sealing", "what sealing adds to a write", scale_sealing},
    {"history-day", "writing a day of history; each round is an hour of it", scale_history_day},
    {"history-reads", "reading a month of history", scale_history_reads},
    {"move", "moving the large table to another server", scale_move},
    {"outage", "an outage of Redis with 300,000 tenants, and the recovery", scale_outage},
};

static _Noreturn void exit_with_usage(FILE *out, int status)
{
    fprintf(out,
            "usage: tests/bench/run scale [--quick] [--rounds N] [--keep FOLDER] [PART...]\n\n"
            "  --quick        tiny tables and one round, only to show that it works\n"
            "  --rounds N     from 1 to %d, for import, start, writes, plans and stalls\n"
            "  --keep FOLDER  keeps the tables in this folder, for later runs to use\n\n"
            "With no part named, all of these run:\n",
            SCALE_MAX_ROUNDS);
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        fprintf(out, "  %-15s%s\n", parts[i].name, parts[i].title);
    exit(status);
}

static int read_rounds(const char *text)
{
    char *end;
    long rounds = strtol(text, &end, 10);
    if (*end != '\0' || rounds < 1 || rounds > SCALE_MAX_ROUNDS)
        exit_with_usage(stderr, 2);
    return (int)rounds;
}

static struct scale read_options(int argc, char **argv)
{
    static const struct option options[] = {{"quick", no_argument, NULL, 'q'},
                                            {"rounds", required_argument, NULL, 'r'},
                                            {"keep", required_argument, NULL, 'k'},
                                            {"help", no_argument, NULL, 'h'},
                                            {0}};
    struct scale scale = {0};
    for (int option; (option = getopt_long(argc, argv, "h", options, NULL)) != -1;) {
        if (option == 'q')
            scale.is_quick = true;
        else if (option == 'r')
            scale.rounds = read_rounds(optarg);
        else if (option == 'k')
            scale.tables = optarg;
        else
            exit_with_usage(option == 'h' ? stdout : stderr, option == 'h' ? 0 : 2);
    }
    scale.small_quotas = scale.is_quick ? QUICK_SMALL_QUOTAS : SMALL_QUOTAS;
    if (scale.is_quick && scale.rounds == 0)
        scale.rounds = 1;
    if (scale.tables == NULL)
        scale.tables = folder_create();
    shell_output("mkdir -p '%s'", scale.tables);
    return scale;
}

static size_t find_part(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        if (strcmp(parts[i].name, name) == 0)
            return i;
    }
    fprintf(stderr, "There is no part \"%s\".\n", name);
    exit_with_usage(stderr, 2);
}

int main(int argc, char **argv)
{
    struct scale scale = read_options(argc, argv);
    bool is_chosen[COUNT_OF(parts)] = {0};
    for (int i = optind; i < argc; i++)
        is_chosen[find_part(argv[i])] = true;

    setenv("CMOCKA_TEST_ABORT", "1", 1); /* or a failed assertion would end us without a word */
    setvbuf(stdout, NULL, _IOLBF, 0);
    if (scale.is_quick)
        puts("This is the quick size: its figures and verdicts mean nothing.\n");
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        if (optind < argc && !is_chosen[i])
            continue;
        parts[i].run(&scale);
        putchar('\n');
    }
    return 0;
}
