/* Failover with --etcd, one case at a time. tests/chaos kills, freezes and cuts nodes under load.
 */
#include <stdio.h>

#include "tests/support/etcd_server.h"
#include "tests/support/proxy.h"
#include "tests/system/fleet_fixture.h"

#define AL "/v1/quotas/users/al"

static struct etcd_server etcd;
static char prefix[24];
static struct member *const all[] = {&fleet.primary, &fleet.a, &fleet.b};

#define ON_ETCD "--etcd", etcd.url, "--etcd-prefix", prefix, "--refresh", "50ms"

static const json_t *status_of(struct member *member)
{
    return instance_get(member->server, "/v1/status")->json;
}

static bool is_primary(struct member *member)
{
    return member->server != NULL && member_metric(member, "primary") == 1;
}

static bool follows(struct member *member, const struct member *primary)
{
    const json_t *status = status_of(member);
    const char *url = json_string_value(field_find(status, "primary.url"));
    return url != NULL && strcmp(url, primary->url) == 0 &&
           field_boolean(status, "primary.in_touch") && field_boolean(status, "etcd.up");
}

static void await_writes(struct member *member)
{
    WAIT_UNTIL(client_call(member->server->client, "PUT", AL "?dry_run=true", DAILY(1))->status ==
               200);
}

static struct member *await_primary(void)
{
    size_t i = 0;
    WAIT_UNTIL(is_primary(all[i = 0]) || is_primary(all[++i]) || is_primary(all[++i]));
    await_writes(all[i]);
    return all[i];
}

static void start_following(struct member *member, struct member *primary)
{
    member_start(member, NULL, WORDS(ON_ETCD));
    WAIT_UNTIL(follows(member, primary));
}

static void start_two(void)
{
    member_start(&fleet.primary, NULL, WORDS(ON_ETCD));
    await_writes(&fleet.primary);
    start_following(&fleet.a, &fleet.primary);
    ask(&fleet.primary, 200, "PUT", AL, DAILY(5));
}

static void assert_not_tried(struct member *member, const char *why)
{
    WAIT_UNTIL(strstr(ask(member, 503, "PUT", AL, DAILY(99))->body, why) != NULL);
    const json_t *problem = ask(member, 503, "PUT", AL, DAILY(99))->json;
    assert_field(problem, "code", "\"no_primary\"");
    assert_contains(field_string(problem, "detail"), "was not tried");
}

/* Gives a request to etcd about one of the cluster's keys. The caller frees it. */
static char *name_key(const char *name)
{
    return test_format("{\"key\":\"%s\"}", shell_output("printf %s/%s | base64 -w0", prefix, name));
}

/* This is what a lease does when it lapses, without the wait. */
static void delete_key(const char *name)
{
    char *request = name_key(name);
    etcd_server_post(&etcd, "/v3/kv/deleterange", request);
    free(request);
}

static void a_primary_that_stops_hands_over_and_rejoins(void **state)
{
    (void)state;
    start_two();
    assert_int_equal(member_amount(&fleet.a, "al"), 5);
    assert_field(status_of(&fleet.primary), "epoch", "1");
    assert_field(member_entry(&fleet.primary, "a"), "live", "true");
    assert_field(instance_get(fleet.primary.server, "/v1/nodes")->json, "etcd.up", "true");
    ask(&fleet.a, 307, "PUT", AL, DAILY(6));
    assert_contains(client_header(fleet.a.server->client, "Location"), fleet.primary.url);

    member_stop(&fleet.primary);
    ask(&fleet.a, 200, "PUT", AL, DAILY(6));
    assert_field(status_of(&fleet.a), "epoch", "2");
    WAIT_UNTIL(field_integer(status_of(&fleet.a), "etcd.acknowledged_revision") == 2);
    assert_field(member_entry(&fleet.a, "p"), "stopped", "true");
    assert_int_equal(member_metric(&fleet.a, "nodes"), 1);
    assert_field(ask(&fleet.a, 202, "PUT", AL "?wait=1ms", DAILY(7))->json, "pending_nodes",
                 "[\"p\"]");

    start_following(&fleet.primary, &fleet.a);
    ask(&fleet.a, 200, "PUT", AL "?wait=25s", DAILY(8));
    assert_same_copy(&fleet.a, &fleet.primary);
    assert_int_equal(member_metric(&fleet.primary, "rebuilds_total"), 0);
}

static void a_total_of_history_adds_up_across_a_failover(void **state)
{
    const char *path = "/v1/history?step=month&nodes=all";
    (void)state;
    start_two();
    instance_check(fleet.primary.server, "{\"user\":\"old\",\"reads\":20}");
    instance_check(fleet.a.server, "{\"user\":\"new\",\"reads\":300}");

    member_stop(&fleet.primary);
    await_writes(&fleet.a);
    const json_t *page = instance_get(fleet.a.server, path)->json;
    assert_int_equal(field_count(page, "history"), 1);
    assert_field(page, "missing.0.node", "\"p\"");

    start_following(&fleet.primary, &fleet.a);
    WAIT_UNTIL(field_boolean(page = instance_get(fleet.a.server, path)->json, "whole"));
    assert_field(page, "history.0.reads", "300");
    assert_field(page, "history.1.reads", "20");
}

static void a_write_waits_until_another_live_node_has_stored_it(void **state)
{
    (void)state;
    start_two();
    struct client *writer = client_open(fleet.primary.url);
    process_signal(fleet.a.server->process, SIGSTOP);
    client_send(writer, "PUT", AL, DAILY(6), strlen(DAILY(6)));
    WAIT_UNTIL(member_amount(&fleet.primary, "al") == 6);
    ask(&fleet.primary, 200, "PUT", AL "?dry_run=true", DAILY(7));
    assert_false(client_is_readable(writer, 300));
    assert_field(status_of(&fleet.primary), "etcd.acknowledged_revision", "1");

    process_signal(fleet.a.server->process, SIGCONT);
    assert_int_equal(client_receive(writer)->status, 200);
    assert_int_equal(member_amount(&fleet.a, "al"), 6);
    client_close(writer);
}

static void a_node_that_is_behind_is_elected_only_with_promote(void **state)
{
    (void)state;
    start_two();
    member_stop(&fleet.a);
    ask(&fleet.primary, 200, "PUT", AL, DAILY(6));
    member_stop(&fleet.primary);
    member_start(&fleet.a, NULL, WORDS(ON_ETCD));
    assert_not_tried(&fleet.a, "lacks the acknowledged revision 2");
    assert_int_equal(member_amount(&fleet.a, "al"), 5);

    member_stop(&fleet.a);
    member_start(&fleet.a, NULL, WORDS(ON_ETCD, "--promote"));
    await_writes(&fleet.a);
    start_following(&fleet.primary, &fleet.a);
    ask(&fleet.a, 200, "PUT", "/v1/quotas/users/bo", DAILY(1));
    assert_int_equal(member_amount(&fleet.primary, "al"), 5);
    assert_same_copy(&fleet.a, &fleet.primary);
}

static void promote_outlasts_the_key_of_a_primary_that_has_just_died(void **state)
{
    (void)state;
    start_two();
    member_stop(&fleet.a);
    ask(&fleet.primary, 200, "PUT", AL, DAILY(6));
    member_kill(&fleet.primary);
    member_start(&fleet.a, NULL, WORDS(ON_ETCD, "--promote"));
    process_await(fleet.a.server->process, "etcd_up");
    delete_key("leader");
    delete_key("members/p");

    await_writes(&fleet.a);
    assert_int_equal(member_amount(&fleet.a, "al"), 5);
    assert_contains(field_string(member_entry(&fleet.a, "p"), "error"), "its /v1/status says why");
}

static void a_node_whose_key_is_deleted_is_soon_live_again(void **state)
{
    (void)state;
    start_two();
    delete_key("members/a");
    char *request = name_key("members/a");
    WAIT_UNTIL(
        strstr(shell_output("curl -sS --noproxy '*' %s/v3/kv/range -d '%s'", etcd.url, request),
               "kvs") != NULL);
    free(request);
    WAIT_UNTIL(field_boolean(member_entry(&fleet.primary, "a"), "live"));
}

static void a_deletion_that_is_sent_again_gets_no_404_until_it_stands(void **state)
{
    (void)state;
    start_two();
    struct client *first = client_open(fleet.primary.url);
    struct client *again = client_open(fleet.primary.url);
    process_signal(fleet.a.server->process, SIGSTOP);
    client_send(first, "DELETE", AL, "", 0);
    WAIT_UNTIL(instance_revision(fleet.primary.server) == 2);
    client_send(again, "DELETE", AL "?wait=25s", "", 0);
    ask(&fleet.primary, 404, "DELETE", AL "?dry_run=true", NULL);
    assert_false(client_is_readable(again, 300));

    process_signal(fleet.a.server->process, SIGCONT);
    assert_int_equal(client_receive(again)->status, 404);
    assert_int_equal(instance_revision(fleet.a.server), 2);
    assert_int_equal(client_receive(first)->status, 204);
    client_close(first);
    client_close(again);
}

static void losing_etcd_stops_writes_and_nothing_else(void **state)
{
    (void)state;
    start_two();
    etcd_server_kill(&etcd);
    WAIT_UNTIL(member_metric(&fleet.primary, "etcd_up") == 0);
    assert_not_tried(&fleet.primary, "writes need etcd");
    assert_contains(field_string(status_of(&fleet.primary), "etcd.error"), "cannot connect");
    run_sql(&fleet.primary, "UPDATE quota SET amount = 6, burst = 6");
    WAIT_UNTIL(member_amount(&fleet.a, "al") == 6);
    ask(&fleet.primary, 200, "GET", "/v1/usage?nodes=all", NULL);

    member_stop(&fleet.a);
    member_start(&fleet.a, NULL, WORDS(ON_ETCD));
    ask(&fleet.a, 200, "GET", "/readyz", NULL);
    assert_int_equal(member_amount(&fleet.a, "al"), 6);
    assert_not_tried(&fleet.a, "cannot connect");

    etcd_server_start(&etcd, 1);
    ask(await_primary(), 200, "PUT", AL, DAILY(7));
}

static void a_write_that_loses_its_primary_says_that_it_may_stand(void **state)
{
    (void)state;
    start_two();
    struct client *writer = client_open(fleet.primary.url);
    process_signal(fleet.a.server->process, SIGSTOP);
    client_send(writer, "PUT", AL, DAILY(6), strlen(DAILY(6)));
    WAIT_UNTIL(member_amount(&fleet.primary, "al") == 6);
    delete_key("leader");

    const struct client_reply *reply = client_receive(writer);
    assert_int_equal(reply->status, 503);
    assert_field(reply->json, "code", "\"unacknowledged\"");
    assert_contains(reply->body, "may yet stand");
    assert_int_equal(member_metric(&fleet.primary, "unacknowledged_writes_total"), 1);
    process_signal(fleet.a.server->process, SIGCONT);
    client_close(writer);
}

static void a_first_write_that_was_never_acknowledged_makes_no_other_cluster(void **state)
{
    (void)state;
    member_start(&fleet.primary, NULL, WORDS(ON_ETCD));
    await_writes(&fleet.primary);
    start_following(&fleet.a, &fleet.primary);
    member_kill(&fleet.a);
    client_send(fleet.primary.server->client, "PUT", AL, DAILY(6), strlen(DAILY(6)));
    WAIT_UNTIL(strcmp(run_sql(&fleet.primary, "SELECT count(*) FROM quota"), "1\n") == 0);
    member_kill(&fleet.primary);
    delete_key("leader");
    delete_key("members/p");

    member_start(&fleet.a, NULL, WORDS(ON_ETCD));
    await_writes(&fleet.a);
    ask(&fleet.a, 200, "PUT", AL, DAILY(7));
    start_following(&fleet.primary, &fleet.a);
    WAIT_UNTIL(member_amount(&fleet.primary, "al") == 7);
    assert_same_copy(&fleet.a, &fleet.primary);
}

static void a_follower_of_another_cluster_keeps_its_copy_and_holds_up_no_write(void **state)
{
    char own_prefix[sizeof prefix];
    (void)state;
    memcpy(own_prefix, prefix, sizeof prefix);
    snprintf(prefix, sizeof prefix, "%.10s/b", own_prefix);
    member_start(&fleet.b, NULL, WORDS(ON_ETCD));
    await_writes(&fleet.b);
    ask(&fleet.b, 200, "PUT", AL, DAILY(9));
    member_stop(&fleet.b);

    memcpy(prefix, own_prefix, sizeof prefix);
    member_start(&fleet.primary, NULL, WORDS(ON_ETCD));
    await_writes(&fleet.primary);
    ask(&fleet.primary, 200, "PUT", AL, DAILY(5));
    member_start(&fleet.b, NULL, WORDS(ON_ETCD));
    process_await(fleet.b.server->process, "another cluster");
    ask(&fleet.primary, 200, "PUT", AL, DAILY(6));
    assert_int_equal(member_amount(&fleet.b, "al"), 9);
}

static void a_primary_that_is_cut_off_from_etcd_follows_its_successor(void **state)
{
    struct proxy *link = proxy_start(etcd.port);
    (void)state;
    member_start(&fleet.primary, NULL, WORDS("--etcd", proxy_url(link), "--etcd-prefix", prefix));
    await_writes(&fleet.primary);
    start_following(&fleet.a, &fleet.primary);
    ask(&fleet.primary, 200, "PUT", AL, DAILY(5));
    proxy_set_mode(link, PROXY_CUT);

    await_writes(&fleet.a);
    ask(&fleet.a, 200, "PUT", AL "?wait=25s", DAILY(6));
    assert_int_equal(member_amount(&fleet.primary, "al"), 6);
    ask(&fleet.primary, 307, "PUT", AL, DAILY(7));
    member_stop(&fleet.primary);
    proxy_stop(link);
}

static void a_running_cluster_moves_onto_etcd_by_a_rolling_restart(void **state)
{
    (void)state;
    fleet_start(&fleet, NULL);
    fleet_write(&fleet, "PUT", AL, DAILY(5));
    for (size_t i = 1; i < COUNT_OF(all); i++) {
        member_stop(all[i]);
        member_start(all[i], fleet.primary.url, WORDS(ON_ETCD));
        process_await(all[i]->server->process, "start its last primary with --etcd");
        fleet_write(&fleet, "DELETE", "/v1/usage/users/al", NULL);
    }
    member_stop(&fleet.primary);
    member_start(&fleet.primary, NULL, WORDS(ON_ETCD));
    assert_ptr_equal(await_primary(), &fleet.primary);
    fleet_write(&fleet, "PUT", AL, DAILY(6));

    member_stop(&fleet.primary);
    ask(await_primary(), 200, "PUT", AL, DAILY(7));
    assert_int_equal(instance_revision(await_primary()->server), 5);
}

static void an_empty_node_gives_way_to_one_that_has_quotas(void **state)
{
    (void)state;
    member_start(&fleet.a, NULL, NULL);
    ask(&fleet.a, 200, "PUT", AL, DAILY(5));
    member_stop(&fleet.a);
    member_start(&fleet.primary, NULL, WORDS(ON_ETCD));
    await_writes(&fleet.primary);
    member_start(&fleet.a, NULL, WORDS(ON_ETCD));
    WAIT_UNTIL(follows(&fleet.primary, &fleet.a));
    ask(&fleet.a, 200, "PUT", "/v1/quotas/users/bo", DAILY(1));
    assert_int_equal(member_amount(&fleet.primary, "al"), 5);
}

static void a_restored_backup_stands_and_an_emptied_primary_resigns(void **state)
{
    const char *backup = folder_path(folder_create(), "backup.db");
    const char *blank = folder_path(folder_create(), "blank.db");
    static const char restore[] = "sqlite3 -cmd '.timeout 20000' %s/quota.db '.restore %s'";
    (void)state;
    member_start(&fleet.b, NULL, NULL);
    shell_output("sqlite3 %s/quota.db \"VACUUM INTO '%s'\"", fleet.b.data, blank);
    member_stop(&fleet.b);
    start_two();
    shell_output("sqlite3 %s/quota.db \"VACUUM INTO '%s'\"", fleet.primary.data, backup);
    ask(&fleet.primary, 200, "PUT", AL, DAILY(6));
    WAIT_UNTIL(field_integer(status_of(&fleet.primary), "etcd.acknowledged_revision") == 2);

    shell_output(restore, fleet.primary.data, backup);
    WAIT_UNTIL(field_integer(status_of(&fleet.primary), "etcd.acknowledged_revision") == 1);
    assert_int_equal(member_amount(&fleet.a, "al"), 5);

    shell_output(restore, fleet.primary.data, blank);
    WAIT_UNTIL(follows(&fleet.primary, &fleet.a));
    ask(&fleet.a, 200, "PUT", "/v1/quotas/users/bo", DAILY(1));
    assert_same_copy(&fleet.a, &fleet.primary);
}

static void a_node_that_listens_on_every_address_gives_etcd_a_usable_one(void **state)
{
    char advertised[32];
    (void)state;
    snprintf(advertised, sizeof advertised, "http://0.0.0.0:%d", fleet.primary.port);
    member_start(&fleet.primary, NULL, WORDS(ON_ETCD, "--advertise", advertised));
    await_writes(&fleet.primary);
    char *request = name_key("leader");
    shell_output("curl -sS --noproxy '*' %s/v3/kv/range -d '%s' | jq -r '.kvs[0].value' | "
                 "base64 -d | grep -F \"http://$(uname -n):%d\"",
                 etcd.url, request, fleet.primary.port);
    free(request);
}

static void expect_etcd_error(const char *const *flags, const char *error)
{
    member_start(&fleet.primary, NULL, flags);
    process_await(fleet.primary.server->process, "etcd_failed");
    assert_contains(field_string(status_of(&fleet.primary), "etcd.error"), error);
    assert_lacks(process_errors(fleet.primary.server->process), "s3cret");
    member_stop(&fleet.primary);
}

/* etcd's gateway refuses a client certificate that has a common name once logins are on. */
static const char *make_certificates(void)
{
    const char *files = folder_create();
    shell_output("cd '%s' && new='openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 "
                 "-nodes -days 1' && for name in ca other-ca; do $new -subj /CN=$name -out "
                 "$name.pem -keyout $name.key; done && for name in server client; do $new -subj "
                 "/O=$name -out $name.pem -keyout $name.key -CA ca.pem -CAkey ca.key -addext "
                 "basicConstraints=CA:FALSE -addext subjectAltName=IP:127.0.0.1; done",
                 files);
    return files;
}

static void require_login(const struct etcd_server *server)
{
    static const char *const calls[][2] = {
        {"/v3/auth/user/add", "{\"name\":\"root\",\"password\":\"r\"}"},
        {"/v3/auth/user/grant", "{\"user\":\"root\",\"role\":\"root\"}"},
        {"/v3/auth/user/add", "{\"name\":\"quotad\",\"password\":\"s3cret\\\\pw\"}"},
        {"/v3/auth/role/add", "{\"name\":\"quotad\"}"},
        /* The keys from /quotad/ up to /quotad0. */
        {"/v3/auth/role/grant", "{\"name\":\"quotad\",\"perm\":{\"permType\":\"READWRITE\","
                                "\"key\":\"L3F1b3RhZC8=\",\"range_end\":\"L3F1b3RhZDA=\"}}"},
        {"/v3/auth/user/grant", "{\"user\":\"quotad\",\"role\":\"quotad\"}"},
        {"/v3/auth/enable", "{}"}};

    for (size_t i = 0; i < COUNT_OF(calls); i++)
        etcd_server_post(server, calls[i][0], calls[i][1]);
}

static void etcd_is_reached_over_tls_and_with_a_login(void **state)
{
    const char *files = make_certificates();
    const char *ca = folder_path(files, "ca.pem");
    const char *password = folder_write(files, "password", "s3cret\\pw\r\n");
    struct etcd_server secure;
    char by_name[32];
    (void)state;
    etcd_server_create(&secure, 1, files);
    etcd_server_start(&secure, 1);
    snprintf(by_name, sizeof by_name, "https://localhost:%d", secure.port);
#define CERTIFICATE \
    "--etcd-cert", folder_path(files, "client.pem"), "--etcd-key", folder_path(files, "client.key")
#define TLS "--etcd", secure.url, "--etcd-ca", ca, CERTIFICATE
#define LOGIN "--etcd-user", "quotad", "--etcd-password-file"

    member_start(&fleet.a, NULL, WORDS(TLS, LOGIN, password));
    await_writes(&fleet.a);
    require_login(&secure);
    ask(&fleet.a, 200, "PUT", AL, DAILY(5));
    member_start(&fleet.primary, NULL, WORDS(TLS, LOGIN, password));
    WAIT_UNTIL(follows(&fleet.primary, &fleet.a));
    member_stop(&fleet.a);
    ask(&fleet.primary, 200, "PUT", AL, DAILY(6));
    member_stop(&fleet.primary);

    expect_etcd_error(WORDS(TLS, LOGIN, folder_write(files, "wrong", "s3cret")), "password");
    expect_etcd_error(WORDS(TLS), "user name is empty");
    expect_etcd_error(WORDS(TLS, LOGIN, password, "--etcd-prefix", "/other"), "permission denied");
    expect_etcd_error(WORDS("--etcd", secure.url, "--etcd-ca", ca), secure.url);
    expect_etcd_error(WORDS("--etcd", by_name, "--etcd-ca", ca, CERTIFICATE), "name");
    expect_etcd_error(
        WORDS("--etcd", secure.url, "--etcd-ca", folder_path(files, "other-ca.pem"), CERTIFICATE),
        "certificate");
    etcd_server_kill(&secure);
}

static void options_that_do_not_fit_are_refused(void **state)
{
    const struct {
        const char *const *flags;
        const char *error;
    } rows[] = {
        {WORDS("--etcd", "127.0.0.1:1"), "http://HOST:PORT"},
        {WORDS("--etcd", "http://me:s3cret@127.0.0.1:1"), "--etcd-user"},
        {WORDS("--etcd", etcd.url, "--etcd-user", "me"), "--etcd-password-file"},
        {WORDS("--etcd", etcd.url, "--etcd-ca", "ca.pem"), "https://"},
        {WORDS("--etcd", "https://127.0.0.1:1,http://127.0.0.1:1"), "https://"},
        {WORDS("--etcd", "https://127.0.0.1:1", "--etcd-cert", "c.pem"), "--etcd-key"},
        {WORDS("--etcd", "https://127.0.0.1:1", "--etcd-ca", "absent.pem"), "absent.pem"},
        {WORDS("--etcd-ca", "ca.pem"), "need --etcd"},
    };
    (void)state;
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        struct process *process =
            instance_spawn(&(struct instance_options){.flags = rows[i].flags});
        assert_int_not_equal(process_wait(process), 0);
        assert_contains(process_errors(process), rows[i].error);
        assert_lacks(process_errors(process), "s3cret");
        process_free(process);
    }
}

/* The tests share one etcd, each under a prefix of its own. */
static int prepare(void **state)
{
    static int count;

    if (count == 0)
        etcd_server_create(&etcd, 1, NULL);
    etcd_server_start(&etcd, 1);
    snprintf(prefix, sizeof prefix, "/test%d", ++count);
    return fleet_prepare(state);
}

/* The followers go first, so that no primary has to hand over. */
static int stop_all(void **state)
{
    for (size_t i = 0; i < COUNT_OF(all); i++) {
        if (all[i]->server != NULL)
            process_signal(all[i]->server->process, SIGCONT);
        if (!is_primary(all[i]))
            member_stop(all[i]);
    }
    return fleet_teardown(state);
}

static int stop_etcd(void **state)
{
    (void)state;
    etcd_server_kill(&etcd);
    return 0;
}

#define TEST(test) cmocka_unit_test_setup_teardown(test, prepare, stop_all)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_primary_that_stops_hands_over_and_rejoins),
        TEST(a_total_of_history_adds_up_across_a_failover),
        TEST(a_write_waits_until_another_live_node_has_stored_it),
        TEST(a_node_that_is_behind_is_elected_only_with_promote),
        TEST(promote_outlasts_the_key_of_a_primary_that_has_just_died),
        TEST(a_node_whose_key_is_deleted_is_soon_live_again),
        TEST(a_deletion_that_is_sent_again_gets_no_404_until_it_stands),
        TEST(losing_etcd_stops_writes_and_nothing_else),
        TEST(a_write_that_loses_its_primary_says_that_it_may_stand),
        TEST(a_first_write_that_was_never_acknowledged_makes_no_other_cluster),
        TEST(a_follower_of_another_cluster_keeps_its_copy_and_holds_up_no_write),
        TEST(a_primary_that_is_cut_off_from_etcd_follows_its_successor),
        TEST(a_running_cluster_moves_onto_etcd_by_a_rolling_restart),
        TEST(an_empty_node_gives_way_to_one_that_has_quotas),
        TEST(a_restored_backup_stands_and_an_emptied_primary_resigns),
        TEST(a_node_that_listens_on_every_address_gives_etcd_a_usable_one),
        TEST(etcd_is_reached_over_tls_and_with_a_login),
        TEST(options_that_do_not_fit_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, stop_etcd);
}
