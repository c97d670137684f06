/* 200 clients share 100 requests a second. Each sits out what it is told to, works for 1 to 10 ms
 * when admitted, and asks again. The first may ask for more at a time than the others. */
#include "tests/system/simulation.h"

#define CLIENTS 200
#define RUN_MS 10000

struct client_state {
    int64_t asks_at_ms, served, refused;
};

struct outcome {
    int64_t served, refused;
    double fairness;
    struct client_state first;
};

static void hear(struct simulation *simulation, struct client_state *client, const json_t *answer,
                 struct outcome *outcome)
{
    if (!field_boolean(answer, "allowed")) {
        outcome->refused++;
        client->refused++;
        client->asks_at_ms += field_integer(answer, "retry_after_ms");
        return;
    }
    client->asks_at_ms += json_integer_value(field_find(answer, "delay_ms"));
    client->served += client->asks_at_ms < RUN_MS;
    client->asks_at_ms += rng_between(&simulation->rng, 1, 10);
}

static struct outcome run(const char *limits, int first_cost)
{
    struct simulation simulation = simulation_start("tables/t", limits);
    struct client_state clients[CLIENTS] = {0};
    struct outcome outcome = {0};
    int order[CLIENTS];

    for (int64_t now_ms = 0; now_ms < RUN_MS; now_ms++) {
        /* Who wins a race is chance. */
        size_t due = 0;
        rng_shuffle(&simulation.rng, order, CLIENTS);
        for (size_t i = 0; i < CLIENTS; i++) {
            if (clients[order[i]].asks_at_ms != now_ms)
                continue;
            order[due++] = order[i];
            simulation_add(&simulation, json_pack("{ss ss si}", "user", "client", "table", "t",
                                                  "reads", order[i] == 0 ? first_cost : 1));
        }
        if (due == 0)
            continue;
        simulation_advance_to(&simulation, now_ms);
        const json_t *answers = simulation_send(&simulation, "/v1/check");
        for (size_t i = 0; i < due; i++)
            hear(&simulation, &clients[order[i]], json_array_get(answers, i), &outcome);
    }
    simulation_stop(&simulation);

    int64_t squares = 0;
    for (size_t i = 0; i < CLIENTS; i++) {
        outcome.served += clients[i].served;
        squares += clients[i].served * clients[i].served;
    }
    outcome.fairness = (double)(outcome.served * outcome.served) / (double)(CLIENTS * squares);
    outcome.first = clients[0];
    return outcome;
}

#define QUEUE(ms) "{\"request_number\":{\"amount\":100,\"per\":\"sec\",\"queue_ms\":" #ms "}}"

static void a_queue_serves_all_alike_and_refuses_none(void **state)
{
    (void)state;
    struct outcome plain = run("{\"request_number\":\"100/sec\"}", 1);
    struct outcome queued = run(QUEUE(2000), 1);
    simulation_report("| No queue | %ld | %ld | %.3f |", plain.served, plain.refused,
                      plain.fairness);
    simulation_report("| `queue_ms` 2000 | %ld | %ld | %.3f |", queued.served, queued.refused,
                      queued.fairness);
    assert_int_equal(queued.refused, 0);
    assert_true(queued.fairness >= 0.99);
    assert_int_equal(queued.served, plain.served);
    assert_true(plain.refused > plain.served && plain.fairness < 0.99);
}

/* 199 requests of 1 and one of 50 take 2,490 ms to pay for. */
static void a_large_request_starves_unless_the_queue_covers_all_costs(void **state)
{
    (void)state;
    struct outcome by_count = run(QUEUE(2000), 50);
    struct outcome by_cost = run(QUEUE(2490), 50);
    simulation_report("| `queue_ms` 2000 | %ld | %ld |", by_count.first.served,
                      by_count.first.refused);
    simulation_report("| `queue_ms` 2490 | %ld | %ld |", by_cost.first.served,
                      by_cost.first.refused);
    assert_in_range(by_count.first.served, 0, 1); /* it may get in before the queue has filled */
    assert_in_range(by_cost.first.served, RUN_MS / 2490, RUN_MS);
    assert_int_equal(by_cost.refused, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_queue_serves_all_alike_and_refuses_none),
        cmocka_unit_test(a_large_request_starves_unless_the_queue_covers_all_costs),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
