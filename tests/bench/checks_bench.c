/* Checks a second on one core, beside other limiters. docs/internals/performance.md gives the
 * method. */
#include <getopt.h>

#include "tests/bench/rounds.h"

#define CONNECTIONS 64
/* Long enough to hold one save of balances and of history. */
#define TURN_MS 5000
#define DEFAULT_ROUNDS 5
#define QUICK_TURN_MS 50

static const struct contender contenders[] = {
    {"nginx", "nginx, limit_req", .start = start_nginx},
    {"haproxy", "HAProxy, stick tables", .start = start_haproxy},
    {"redis", "Redis, a Lua bucket", .start = start_redis},
    {"redis-pipeline", "Redis, pipelines of 64", .start = start_redis, .batch = 64},
    {"tcp", "quotad, TCP", .start = start_quotad},
    {"unix", "quotad, Unix socket", .start = start_quotad, .over_unix = true},
    {"arrays", "quotad, arrays of 64", .start = start_quotad, .batch = 64},
    {"cluster", "quotad, TCP, cluster scope", .start = start_quotad, .is_cluster = true},
    {"cluster-arrays", "quotad, arrays, cluster scope", .start = start_quotad, .batch = 64,
     .is_cluster = true},
    {"plans", "quotad, TCP, plans", .start = start_quotad, .has_plans = true},
    {"plan-arrays", "quotad, arrays, plans", .start = start_quotad, .batch = 64, .has_plans = true},
    {"tokens", "quotad, TCP, tokens", .start = start_quotad, .with_tokens = true},
    {"token-arrays", "quotad, arrays of 64, tokens", .start = start_quotad, .batch = 64,
     .with_tokens = true},
    {"auth", "quotad, /v1/auth, tokens", .start = start_quotad, .with_tokens = true,
     .protocol = &protocol_auth},
    {"resp", "quotad, RESP, tokens", .start = start_quotad, .with_tokens = true,
     .protocol = &protocol_resp},
    {"resp-pipeline", "quotad, RESP pipelines of 64", .start = start_quotad, .batch = 64,
     .with_tokens = true, .protocol = &protocol_resp},
    {"grpc", "quotad, gRPC, 16 streams", .start = start_quotad, .batch = 16, .with_tokens = true,
     .protocol = &protocol_grpc},
    {"resp-2", "quotad, RESP, two threads", .start = start_quotad, .with_tokens = true,
     .has_two_threads = true, .protocol = &protocol_resp},
    {"resp-pipeline-2", "quotad, pipelines, two threads", .start = start_quotad, .batch = 64,
     .with_tokens = true, .has_two_threads = true, .protocol = &protocol_resp},
    {"shared", "quotad, TCP, a shared limit", .start = start_quotad,
     .server_limit = SERVER_LIMIT_PLAIN},
    {"shared-arrays", "quotad, arrays, a shared limit", .start = start_quotad, .batch = 64,
     .server_limit = SERVER_LIMIT_PLAIN},
    {"fair", "quotad, TCP, fair shares", .start = start_quotad, .server_limit = SERVER_LIMIT_FAIR},
    {"fair-arrays", "quotad, arrays, fair shares", .start = start_quotad, .batch = 64,
     .server_limit = SERVER_LIMIT_FAIR},
    {"no-top", "quotad, TCP, top off", .start = start_quotad, .flags = WORDS("--top", "off")},
    {"no-history", "quotad, TCP, history off", .start = start_quotad,
     .flags = WORDS("--history", "off")},
    {"bare-arrays", "quotad, arrays, history off", .start = start_quotad, .batch = 64,
     .flags = WORDS("--history", "off")},
    {"engine", "in process, one check a call", .start = start_engine},
    {"engine-arrays", "in process, 64 checks a call", .start = start_engine, .batch = 64},
    {"engine-refused", "in process, refused", .start = start_engine, .is_refused = true},
    {"engine-cluster", "in process, cluster scope", .start = start_engine, .is_cluster = true},
    {"engine-held", "in process, held and settled", .start = start_engine, .holds = true},
};

/* A ratio of rates must reach its bound, and a ratio of CPU times must stay under it. */
static const struct target {
    const char *name, *base;
    enum measure measure;
    double bound;
} targets[] = {
    {"tcp", "nginx", MEASURE_RATE, 1.05},
    {"cluster", "nginx", MEASURE_RATE, 1.05},
    {"cluster-arrays", "nginx", MEASURE_RATE, 12},
    {"plans", "nginx", MEASURE_RATE, 1.05},
    {"plan-arrays", "nginx", MEASURE_RATE, 12},
    {"tcp", "redis", MEASURE_RATE, 1.8},
    {"unix", "tcp", MEASURE_RATE, 1.4},
    {"arrays", "nginx", MEASURE_RATE, 12},
    {"tokens", "nginx", MEASURE_RATE, 1.0},
    {"auth", "nginx", MEASURE_RATE, 1.0},
    {"token-arrays", "nginx", MEASURE_RATE, 12},
    {"resp", "nginx", MEASURE_RATE, 1.45},
    {"resp-pipeline", "nginx", MEASURE_RATE, 20},
    {"grpc", "nginx", MEASURE_RATE, 0.8},
    {"engine", "nginx", MEASURE_RATE, 25},
    {"engine-refused", "nginx", MEASURE_RATE, 25},
    {"engine-cluster", "nginx", MEASURE_RATE, 25},
    {"engine-arrays", "nginx", MEASURE_RATE, 35},
    {"fair", "shared", MEASURE_RATE, 0.9},
    {"fair-arrays", "shared-arrays", MEASURE_RATE, 0.6},
    {"tcp", "no-top", MEASURE_CPU_NS, 1.05},
    {"tcp", "no-history", MEASURE_CPU_NS, 1.05},
    {"arrays", "bare-arrays", MEASURE_CPU_NS, 1.15},
};

static struct series chosen[COUNT_OF(contenders)];
static size_t chosen_count;
static bool is_quick;

static const struct series *find_chosen(const char *name)
{
    for (size_t i = 0; i < chosen_count; i++) {
        if (strcmp(chosen[i].contender->name, name) == 0)
            return &chosen[i];
    }
    return NULL;
}

static bool choose(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(contenders); i++) {
        if (strcmp(contenders[i].name, name) != 0)
            continue;
        if (find_chosen(name) == NULL)
            chosen[chosen_count++].contender = &contenders[i];
        return true;
    }
    return false;
}

static void print_target(const struct target *target)
{
    const struct series *series = find_chosen(target->name), *base = find_chosen(target->base);
    if (series == NULL || base == NULL)
        return;
    struct spread ratio = rounds_spread(series, base, target->measure);
    bool is_rate = target->measure == MEASURE_RATE;
    bool held = is_rate ? ratio.median >= target->bound : ratio.median < target->bound;
    const char *verdict = held ? "held" : "MISSED";
    if (!rounds_saturated(series) || !rounds_saturated(base))
        verdict = "UNSURE";
    printf("%-6s  %-14s %6.3f x the %s of %s (quartiles %.2f - %.2f); the target is %s %g\n",
           verdict, target->name, ratio.median, is_rate ? "rate" : "CPU time", target->base,
           ratio.low, ratio.high, is_rate ? "at least" : "under", target->bound);
}

static _Noreturn void exit_with_usage(FILE *out, int status)
{
    fprintf(out,
            "usage: tests/bench/run [--rounds N] [--quick] [CONTENDER...]\n\n"
            "N is from 1 to %d, and %d by default. Ratios are to the first contender.\n"
            "--quick only shows that it works, with few quotas and short turns.\n"
            "With none named, all of these run:\n",
            ROUNDS_MAX, DEFAULT_ROUNDS);
    for (size_t i = 0; i < COUNT_OF(contenders); i++)
        fprintf(out, "  %-16s%s\n", contenders[i].name, contenders[i].title);
    exit(status);
}

/* Fills `chosen`, and returns the number of rounds. */
static size_t read_arguments(int argc, char **argv)
{
    static const struct option options[] = {{"rounds", required_argument, NULL, 'r'},
                                            {"quick", no_argument, NULL, 'q'},
                                            {"help", no_argument, NULL, 'h'},
                                            {0}};
    size_t rounds = DEFAULT_ROUNDS;
    for (int option; (option = getopt_long(argc, argv, "h", options, NULL)) != -1;) {
        if (option == 'q') {
            is_quick = true;
            continue;
        }
        if (option != 'r')
            exit_with_usage(option == 'h' ? stdout : stderr, option == 'h' ? 0 : 2);
        char *end;
        rounds = strtoul(optarg, &end, 10);
        if (*end != '\0' || rounds < 1 || rounds > ROUNDS_MAX)
            exit_with_usage(stderr, 2);
    }
    for (int i = optind; i < argc; i++) {
        if (!choose(argv[i])) {
            fprintf(stderr, "There is no contender \"%s\".\n", argv[i]);
            exit_with_usage(stderr, 2);
        }
    }
    for (size_t i = 0; optind == argc && i < COUNT_OF(contenders); i++)
        choose(contenders[i].name);
    return rounds;
}

int main(int argc, char **argv)
{
    size_t rounds = read_arguments(argc, argv);
    int turn_ms = is_quick ? QUICK_TURN_MS : TURN_MS;
    struct workload workload = workload_standard;
    for (enum tier tier = 0; is_quick && tier < TIER_COUNT; tier++)
        workload.subjects[tier] /= 100;
    if (is_quick)
        workload.check_count /= 100;
    setvbuf(stdout, NULL, _IOLBF, 0);

    for (size_t i = 0; i < chosen_count; i++)
        contender_prove(chosen[i].contender);
    printf("Each contender refuses at a low user, table or namespace limit.\n"
           "Medians of %zu interleaved round%s of %d ms, on %d connections:\n\n",
           rounds, rounds == 1 ? "" : "s", turn_ms, CONNECTIONS);

    rounds_play(chosen, chosen_count, &workload, rounds,
                (struct stretch){CONNECTIONS, turn_ms, INT64_MAX});
    rounds_print(chosen, chosen_count);
    putchar('\n');
    for (size_t i = 0; i < COUNT_OF(targets); i++)
        print_target(&targets[i]);
    return 0;
}
