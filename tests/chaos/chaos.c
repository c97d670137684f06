/* Three nodes on three members of etcd, under steady writes and checks. Each round brings one
 * fault, waits until writes are acknowledged again, mends it, and holds the trail to what was
 * acknowledged. Every link runs through a proxy, so that it can be cut. */
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>

#include "tests/chaos/load.h"
#include "tests/support/etcd_server.h"
#include "tests/support/proxy.h"
#include "tests/support/rng.h"
#include "tests/support/shell.h"
#include "tests/support/wait.h"

#define SIZE 3
#define LOG_BYTES 4000
#define DEFAULT_ROUNDS 4
#define FAILOVER_LIMIT_MS 10000

struct node {
    struct member member;
    struct proxy *inbound, *to_etcd[SIZE];
    struct load load;
};

static struct node nodes[SIZE];
static struct etcd_server etcd[SIZE];
static struct rng rng;

static void start_node(struct node *node)
{
    char *urls = test_format("%s,%s,%s", proxy_url(node->to_etcd[0]), proxy_url(node->to_etcd[1]),
                             proxy_url(node->to_etcd[2]));
    member_start(
        &node->member, NULL,
        WORDS("--log-level", "warn", "--etcd", urls, "--advertise", proxy_url(node->inbound)));
    free(urls);
}

static struct node *another_than(const struct node *node)
{
    return &nodes[(node - nodes + rng_between(&rng, 1, SIZE - 1)) % SIZE];
}

static void set_links_to_etcd(struct node *node, enum proxy_mode mode)
{
    for (size_t i = 0; i < SIZE; i++)
        proxy_set_mode(node->to_etcd[i], mode);
}

static void kill_node(struct node *node)
{
    node->load.life++;
    member_kill(&node->member);
}

static void freeze(struct node *node)
{
    process_signal(node->member.server->process, SIGSTOP);
}

static void stall_etcd(struct node *node)
{
    set_links_to_etcd(node, PROXY_STALLED);
}

static void cut_etcd(struct node *node)
{
    set_links_to_etcd(node, PROXY_CUT);
}

/* The primary pushes on connections that it keeps, so stalling those cuts it off and no other. */
static void cut_from_nodes(struct node *primary)
{
    for (struct node *node = nodes; node < nodes + SIZE; node++)
        proxy_stall_open(node->inbound);
    proxy_set_mode(primary->inbound, PROXY_STALLED);
}

static void isolate(struct node *primary)
{
    cut_from_nodes(primary);
    stall_etcd(primary);
}

static void stop_node(struct node *node)
{
    node->load.life++;
    member_stop(&node->member);
}

/* The follower that is behind must not be elected, though it may well stand first. */
static void kill_after_lag(struct node *primary)
{
    struct node *follower = another_than(primary);

    proxy_set_mode(follower->inbound, PROXY_STALLED);
    size_t count = primary->load.count;
    WAIT_UNTIL(primary->load.count >= count + 3);
    kill_node(primary);
    proxy_set_mode(follower->inbound, PROXY_CUT);
    proxy_set_mode(follower->inbound, PROXY_OPEN);
}

static void kill_follower(struct node *primary)
{
    kill_node(another_than(primary));
}

static void kill_etcd_member(struct node *primary)
{
    (void)primary;
    etcd_server_kill(&etcd[rng_below(&rng, SIZE)]);
}

static void freeze_etcd_member(struct node *primary)
{
    (void)primary;
    process_signal(etcd[rng_below(&rng, SIZE)].process, SIGSTOP);
}

/* The first rounds take these in order, and later ones at random. */
static const struct fault {
    const char *name;
    void (*bring)(struct node *primary);
    bool replaces_primary;
} faults[] = {
    {"kill -9 with a follower behind", kill_after_lag, true},
    {"SIGSTOP", freeze, true},
    {"links to etcd stalled", stall_etcd, true},
    {"links to the nodes stalled", cut_from_nodes, true},
    {"kill -9", kill_node, true},
    {"links to etcd cut", cut_etcd, true},
    {"all links stalled", isolate, true},
    {"SIGTERM", stop_node, true},
    {"kill -9 of a follower", kill_follower, false},
    {"kill -9 of a member of etcd", kill_etcd_member, false},
    {"SIGSTOP of a member of etcd", freeze_etcd_member, false},
};

static void mend_all(void)
{
    for (size_t i = 0; i < SIZE; i++) {
        if (etcd[i].process != NULL)
            process_signal(etcd[i].process, SIGCONT);
    }
    for (struct node *node = nodes; node < nodes + SIZE; node++) {
        set_links_to_etcd(node, PROXY_OPEN);
        proxy_set_mode(node->inbound, PROXY_OPEN);
        if (node->member.server != NULL) {
            process_signal(node->member.server->process, SIGCONT);
        } else {
            start_node(node);
            node->load.life++;
        }
    }
    etcd_server_start(etcd, SIZE);
}

/* Gives the node, other than `except`, that has acknowledged a write sent after a time. */
static struct node *find_writer(int64_t after_ms, const struct node *except)
{
    for (struct node *node = nodes; node < nodes + SIZE; node++) {
        if (node != except && node->load.last_sent_ms > after_ms)
            return node;
    }
    return NULL;
}

static const json_t *status_of(struct node *node)
{
    return instance_get(node->member.server, "/v1/status")->json;
}

/* Gives the primary, once every other node follows it and has what it had a moment ago. */
static struct node *find_settled_primary(void)
{
    struct node *primary = NULL;

    for (struct node *node = nodes; node < nodes + SIZE; node++) {
        if (strcmp(field_string(status_of(node), "role"), "primary") == 0)
            primary = node;
    }
    if (primary == NULL)
        return NULL;
    int64_t epoch = field_integer(status_of(primary), "epoch");
    int64_t revision = field_integer(status_of(primary), "revision");
    wait_ms(100);
    for (struct node *node = nodes; node < nodes + SIZE; node++) {
        const json_t *status = status_of(node);
        if (field_integer(status, "epoch") != epoch || !field_boolean(status, "etcd.up") ||
            field_integer(status, "revision") < revision ||
            (node != primary && !json_is_true(field_find(status, "primary.in_touch"))))
            return NULL;
    }
    return primary;
}

static const char *read_trail(const struct node *node)
{
    return shell_output("sqlite3 -cmd '.timeout 20000' %s/quota.db \"SELECT revision, subject, "
                        "stamp FROM quota_audit ORDER BY id\"",
                        node->member.data);
}

/* Each write must be on the trail at the very revision that it was acknowledged with. So none was
 * lost, and no revision was given out twice. */
static void assert_nothing_is_lost(const struct node *primary)
{
    static const char *lines[SIZE * LOAD_MAX_WRITES];
    size_t counts[SIZE];
    int64_t last = 0;

    for (size_t i = 0; i < SIZE; i++)
        counts[i] = nodes[i].load.count;
    for (const char *line = read_trail(primary); *line != '\0'; line = strchr(line, '\n') + 1) {
        assert_true(++last < (int64_t)COUNT_OF(lines));
        lines[last] = line;
    }
    for (size_t i = 0; i < SIZE; i++) {
        for (size_t j = 0; j < counts[i]; j++) {
            const struct load_write *write = &nodes[i].load.acknowledged[j];
            char wanted[96];
            snprintf(wanted, sizeof wanted, "%" PRId64 "|users/%s-%" PRId64 "|", write->revision,
                     nodes[i].member.id, write->number);
            if (write->revision < 1 || write->revision > last ||
                strncmp(lines[write->revision], wanted, strlen(wanted)) != 0)
                test_abort("the acknowledged write %s is not on the trail", wanted);
        }
        assert_int_equal(nodes[i].load.failed_checks, 0);
        assert_int_equal(nodes[i].load.unclear_refusals, 0);
    }
}

/* Gives the time from the fault to the next acknowledgement. */
static int64_t run_round(const struct fault *fault)
{
    struct node *primary = NULL;
    struct node *writer = NULL;

    WAIT_UNTIL((primary = find_settled_primary()) != NULL);
    wait_ms(rng_between(&rng, 0, 1000));
    int64_t began_ms = wait_now_ms();
    fault->bring(primary);
    /* A fault that spares the primary is given a moment to be met. */
    wait_ms(fault->replaces_primary ? 0 : 1000);
    int64_t brought_ms = wait_now_ms();
    WAIT_UNTIL((writer = find_writer(brought_ms, fault->replaces_primary ? primary : NULL)) !=
               NULL);
    int64_t took_ms = writer->load.last_acknowledged_ms - began_ms;

    wait_ms(rng_between(&rng, 0, 1000));
    mend_all();
    WAIT_UNTIL((primary = find_settled_primary()) != NULL);
    assert_nothing_is_lost(primary);
    return took_ms;
}

static void start_all(void)
{
    static const char *const ids[] = {"a", "b", "c"};
    struct node *primary = NULL;

    etcd_server_create(etcd, SIZE, NULL);
    etcd_server_start(etcd, SIZE);
    for (size_t i = 0; i < SIZE; i++) {
        nodes[i].member = member_create(ids[i]);
        nodes[i].inbound = proxy_start(nodes[i].member.port);
        for (size_t j = 0; j < SIZE; j++)
            nodes[i].to_etcd[j] = proxy_start(etcd[(i + j) % SIZE].port);
        start_node(&nodes[i]);
    }
    WAIT_UNTIL((primary = find_settled_primary()) != NULL);
    client_expect(primary->member.server->client, 200, "PUT", "/v1/quotas/users/steady?wait=25s",
                  "{\"limits\":{\"request_number\":\"1000000/sec\"}}");
    for (size_t i = 0; i < SIZE; i++)
        load_start(&nodes[i].load, &nodes[i].member);
}

static void assert_one_trail(void)
{
    struct node *primary = NULL;

    WAIT_UNTIL((primary = find_settled_primary()) != NULL);
    assert_nothing_is_lost(primary);
    char *trail = test_format("%s", read_trail(primary));
    for (size_t i = 0; i < SIZE; i++)
        WAIT_UNTIL(strcmp(read_trail(&nodes[i]), trail) == 0);
    free(trail);
}

static void no_acknowledged_write_is_lost_and_no_check_fails(void **state)
{
    const char *setting = getenv("CHAOS_ROUNDS");
    size_t rounds = setting != NULL ? strtoul(setting, NULL, 10) : DEFAULT_ROUNDS;
    int64_t worst_ms = 0;
    int64_t writes = 0;
    int64_t checks = 0;
    (void)state;

    rng = rng_seeded(1);
    start_all();
    for (size_t round = 0; round < rounds; round++) {
        const struct fault *fault =
            &faults[round < COUNT_OF(faults) ? round : rng_below(&rng, COUNT_OF(faults))];
        int64_t took_ms = run_round(fault);
        print_message("round %zu, %s: writes after %" PRId64 " ms\n", round + 1, fault->name,
                      took_ms);
        worst_ms = took_ms > worst_ms ? took_ms : worst_ms;
    }
    for (size_t i = 0; i < SIZE; i++) {
        load_stop(&nodes[i].load);
        writes += (int64_t)nodes[i].load.count;
        checks += nodes[i].load.checks;
    }
    assert_one_trail();
    print_message("%zu rounds, %" PRId64 " writes, %" PRId64 " checks, at worst %" PRId64 " ms\n",
                  rounds, writes, checks, worst_ms);
    assert_in_range(worst_ms, 0, FAILOVER_LIMIT_MS);
    for (size_t i = 0; i < SIZE; i++)
        member_stop(&nodes[i].member);
}

static void show_log(const struct member *member)
{
    const char *log = process_errors(member->server->process);
    size_t length = strlen(log);

    fprintf(stderr, "The end of %s's log:\n%s\n", member->id,
            log + (length > LOG_BYTES ? length - LOG_BYTES : 0));
}

/* A node that is still up means that the test has failed, and its log may say why. */
static int stop_all(void **state)
{
    (void)state;
    for (size_t i = 0; i < SIZE; i++)
        nodes[i].load.is_stopping = true;
    for (size_t i = 0; i < SIZE; i++) {
        if (nodes[i].member.server != NULL)
            show_log(&nodes[i].member);
        member_kill(&nodes[i].member);
        etcd_server_kill(&etcd[i]);
    }
    return 0;
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(no_acknowledged_write_is_lost_and_no_check_fails, stop_all)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
