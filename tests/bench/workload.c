#include "tests/bench/workload.h"

#include <stdio.h>
#include <string.h>

#include "tests/support/rng.h"
#include "tests/support/test.h"

const char *const tier_names[TIER_COUNT] = {"user", "table", "namespace"};

const struct workload workload_standard = {
    .subjects = {90000, 9000, 1000},
    .rates = {{100000, 1}, {100000, 1}, {100000, 1}},
    .check_count = 360000,
};

const char *rate_period(struct rate rate)
{
    return rate.seconds == 1 ? "sec" : rate.seconds == 60 ? "min" : "day";
}

void workload_name(const struct workload *workload, enum tier tier, int number,
                   char out[WORKLOAD_NAME_SIZE])
{
    int namespace = number % workload->subjects[TIER_NAMESPACE] * (workload->gap + 1);
    number *= workload->gap + 1;
    if (tier == TIER_TABLE)
        snprintf(out, WORKLOAD_NAME_SIZE, "ns%d:table%d", namespace, number);
    else if (tier == TIER_USER)
        snprintf(out, WORKLOAD_NAME_SIZE, "user%d", workload->first_user + number);
    else
        snprintf(out, WORKLOAD_NAME_SIZE, "ns%d", number);
}

struct workload_check *workload_checks(const struct workload *workload)
{
    struct workload_check *checks = test_allocated(calloc(workload->check_count, sizeof *checks));
    size_t user_count = (size_t)workload->subjects[TIER_USER];
    int *users = test_allocated(calloc(user_count, sizeof *users));
    struct rng rng = {1};
    for (size_t i = 0; i < workload->check_count; i++) {
        if (i % user_count == 0)
            rng_shuffle(&rng, users, user_count);
        int number = users[i % user_count];
        for (enum tier tier = 0; tier < TIER_COUNT; tier++) {
            number %= workload->subjects[tier];
            workload_name(workload, tier, number, checks[i].names[tier]);
        }
    }
    free(users);
    return checks;
}

char *workload_export(const struct workload *workload)
{
    return workload_export_piece(workload, 0, 1);
}

struct quota {
    char path[2 * WORKLOAD_NAME_SIZE];
    enum tier tier;
};

/* Lists one share of each tier. The caller frees it. */
static struct quota *list_quotas(const struct workload *workload, int piece, int pieces,
                                 size_t *count)
{
    size_t most = 0;
    for (enum tier tier = 0; tier < TIER_COUNT; tier++)
        most += (size_t)(workload->subjects[tier] / pieces) + 1;
    struct quota *quotas = test_allocated(calloc(most, sizeof *quotas));

    *count = 0;
    for (enum tier tier = 0; tier < TIER_COUNT; tier++) {
        int all = workload->subjects[tier];
        for (int number = all * piece / pieces; number < all * (piece + 1) / pieces; number++) {
            char name[WORKLOAD_NAME_SIZE];
            struct quota *quota = &quotas[(*count)++];
            workload_name(workload, tier, number, name);
            snprintf(quota->path, sizeof quota->path, "%ss/%s", tier_names[tier], name);
            quota->tier = tier;
        }
    }
    return quotas;
}

/* Writes the rest of a quota, after its subject. */
static void write_limits(FILE *stream, const struct workload *workload, enum tier tier)
{
    struct rate rate = workload->rates[tier];
    fputs("\"limits\":{\"request_number\":", stream);
    fprintf(stream,
            workload->is_cluster ? "{\"amount\":%d,\"per\":\"%s\",\"scope\":\"cluster\"}}}"
                                 : "\"%d/%s\"}}",
            rate.amount, rate_period(rate));
}

static char *write_export(const struct workload *workload, const struct quota *quotas, size_t count)
{
    char *text;
    size_t size;
    FILE *stream = test_allocated(open_memstream(&text, &size));
    fputs("{\"quotas\":[", stream);
    for (size_t i = 0; i < count; i++) {
        fprintf(stream, "%s{\"subject\":\"%s\",", i > 0 ? ",\n" : "", quotas[i].path);
        if (workload->has_plans)
            fprintf(stream, "\"plan\":\"%s\"}", tier_names[quotas[i].tier]);
        else
            write_limits(stream, workload, quotas[i].tier);
    }
    for (enum tier tier = 0; workload->has_plans && tier < TIER_COUNT; tier++) {
        fprintf(stream, ",\n{\"subject\":\"plans/%s\",", tier_names[tier]);
        write_limits(stream, workload, tier);
    }
    if (workload->server_limit != SERVER_LIMIT_NONE)
        fprintf(stream,
                ",\n{\"subject\":\"servers/*\",\"limits\":{\"request_number\":"
                "{\"amount\":1000,\"per\":\"sec\",\"burst\":1000000000000%s}}}",
                workload->server_limit == SERVER_LIMIT_FAIR ? ",\"fair\":\"user\"" : "");
    fputs("]}", stream);
    assert_int_equal(fclose(stream), 0);
    return text;
}

char *workload_export_piece(const struct workload *workload, int piece, int pieces)
{
    size_t count;
    struct quota *quotas = list_quotas(workload, piece, pieces, &count);
    char *text = write_export(workload, quotas, count);
    free(quotas);
    return text;
}

static int compare_paths(const void *a, const void *b)
{
    return strcmp(((const struct quota *)a)->path, ((const struct quota *)b)->path);
}

char *workload_export_sorted_piece(const struct workload *workload, int piece, int pieces)
{
    size_t count;
    struct quota *quotas = list_quotas(workload, 0, 1, &count);
    size_t first = count * piece / pieces, end = count * (piece + 1) / pieces;
    qsort(quotas, count, sizeof *quotas, compare_paths);
    char *text = write_export(workload, quotas + first, end - first);
    free(quotas);
    return text;
}

char *workload_export_scattered_piece(const struct workload *workload, int piece, int pieces)
{
    size_t count, taken = 0;
    struct quota *quotas = list_quotas(workload, 0, 1, &count);
    qsort(quotas, count, sizeof *quotas, compare_paths);
    for (size_t i = (size_t)piece; i < count; i += (size_t)pieces)
        quotas[taken++] = quotas[i];
    char *text = write_export(workload, quotas, taken);
    free(quotas);
    return text;
}
