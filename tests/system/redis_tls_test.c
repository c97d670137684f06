/* TLS to real Redis servers that have no other port. */
#include <signal.h>
#include <stdio.h>
#include <string.h>

#include "tests/support/field.h"
#include "tests/support/folder.h"
#include "tests/support/instance.h"
#include "tests/support/redis_server.h"
#include "tests/support/shell.h"
#include "tests/support/wait.h"

#define TLS_TEST(test) cmocka_unit_test_teardown(test, stop_all)
#define LOGIN "://:" REDIS_PASSWORD_IN_URL "@"

static const char *files;
static struct redis_server primary, replica, group[REDIS_GROUP_SIZE];
static struct instance *node;

static void issue(const char *name, const char *authority, const char *host)
{
    shell_output("cd '%s' && openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes "
                 "-days 1 -subj /CN=%s -out %s.pem -keyout %s.key -CA %s.pem -CAkey %s.key "
                 "-addext basicConstraints=CA:FALSE -addext subjectAltName=DNS:%s",
                 files, name, name, name, authority, authority, host);
}

/* The servers' certificate lists localhost, and not 127.0.0.1, by which they name each other. */
static int make_certificates(void **state)
{
    (void)state;
    files = folder_create();
    shell_output("cd '%s' && for name in ca other-ca; do openssl req -x509 -newkey ec -pkeyopt "
                 "ec_paramgen_curve:P-256 -nodes -days 1 -subj /CN=$name -out $name.pem "
                 "-keyout $name.key; done",
                 files);
    issue("server", "ca", "localhost");
    issue("client", "ca", "quotad.test");
    issue("stranger", "other-ca", "localhost");
    redis_server_use_tls(files);
    return 0;
}

static int stop_all(void **state)
{
    (void)state;
    instance_kill(node);
    node = NULL;
    redis_server_kill(&primary);
    redis_server_kill(&replica);
    for (int i = 0; i < REDIS_GROUP_SIZE; i++)
        redis_server_kill(&group[i]);
    return 0;
}

static const char *file(const char *name, const char *ending)
{
    char both[64];
    snprintf(both, sizeof both, "%s.%s", name, ending);
    return folder_path(files, both);
}

/* `own` names our certificate, or is NULL. */
static void start_node(const char *start, int port, const char *end, const char *authority,
                       const char *own)
{
    char *url = test_format("%s:%d%s", start, port, end);
    const char *flags[] = {"--redis",
                           url,
                           "--redis-timeout",
                           "10s",
                           "--redis-ca",
                           file(authority, "pem"),
                           own != NULL ? "--redis-cert" : NULL,
                           file(own != NULL ? own : "", "pem"),
                           "--redis-key",
                           file(own != NULL ? own : "", "key"),
                           NULL};
    instance_kill(node);
    node = instance_start(&(struct instance_options){.flags = flags});
    free(url);
}

static bool is_up(void)
{
    return field_boolean(instance_get(node, "/v1/status")->json, "redis.up");
}

static void await_fault(const char *cause)
{
    WAIT_UNTIL(strstr(instance_get(node, "/v1/status")->body, cause) != NULL);
    assert_false(is_up());
    assert_null(strstr(process_errors(node->process), "s3cret"));
}

static void assert_shares_limits(const char *prefix, int users)
{
    instance_set(node, "users/*",
                 "{\"request_number\":{\"amount\":3,\"per\":\"day\",\"scope\":\"cluster\"}}");
    WAIT_UNTIL(is_up());
    for (int i = 0; i < 4 * users; i++) {
        char *body = test_format("{\"user\":\"%s%d\"}", prefix, i / 4);
        const struct client_reply *reply = instance_check(node, body);
        assert_int_equal(reply->status, i % 4 < 3 ? 200 : 429);
        assert_null(strstr(reply->body, "degraded"));
        free(body);
    }
}

static int64_t keys_in(const struct redis_server *server)
{
    return strtoll(redis_server_ask(server, "DBSIZE"), NULL, 10);
}

static void one_server_is_reached_again_after_its_restart(void **state)
{
    (void)state;
    primary = redis_server_create();
    redis_server_start(&primary, "");
    start_node("rediss" LOGIN "localhost", primary.port, "", "ca", "client");
    assert_shares_limits("a", 2);
    assert_true(keys_in(&primary) >= 2);

    redis_server_kill(&primary);
    await_fault("refused");
    redis_server_start(&primary, "tls-protocols TLSv1.2\ntls-auth-clients no");
    assert_shares_limits("b", 1);
    start_node("rediss" LOGIN "localhost", primary.port, "", "ca", NULL);
    assert_shares_limits("c", 1);
    instance_stop(node);
    node = NULL;
}

/* Redis counts each AUTH that reaches it, and redis-cli sends one with each question. */
static void a_server_that_is_refused_or_refuses_gets_no_password(void **state)
{
    static const struct {
        const char *start, *authority, *own, *cause;
    } rows[] = {
        {"rediss" LOGIN "localhost", "other-ca", "client", "--redis-ca"},
        {"rediss" LOGIN "127.0.0.1", "ca", "client", "for another name"},
        {"rediss" LOGIN "localhost", "ca", NULL, "--redis-key"},
        {"rediss" LOGIN "localhost", "ca", "stranger", "may not trust --redis-cert"},
    };
    (void)state;
    primary = redis_server_create();
    redis_server_start(&primary, "");
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        start_node(rows[i].start, primary.port, "", rows[i].authority, rows[i].own);
        await_fault(rows[i].cause);
        assert_int_equal(redis_server_figure(&primary, "cmdstat_auth:calls="), i + 1);
    }
}

/* The files are as Windows saves them. */
static void sighup_rereads_the_files_and_a_bad_one_changes_nothing(void **state)
{
    (void)state;
    primary = redis_server_create();
    redis_server_start(&primary, "");
    shell_output("cd '%s' && cp other-ca.pem live.pem", files);
    start_node("rediss" LOGIN "localhost", primary.port, "", "live", "client");
    await_fault("--redis-ca");

    shell_output("cd '%s' && cat other-ca.pem ca.pem | sed 's/$/\\r/' | iconv -t UTF-16 >live.pem",
                 files);
    process_signal(node->process, SIGHUP);
    WAIT_UNTIL(is_up());
    folder_write(files, "live.pem", "");
    process_signal(node->process, SIGHUP);
    process_await(node->process, "has no certificate in PEM");
    redis_server_ask(&primary, "CLIENT KILL TYPE normal");
    WAIT_UNTIL(strstr(redis_server_ask(&primary, "INFO"), "connected_clients:2") != NULL);
    assert_shares_limits("a", 1);
}

static void sentinels_lead_to_each_primary_under_tls(void **state)
{
    (void)state;
    redis_server_start_group(&primary, &replica, group);
    start_node("rediss+sentinel" LOGIN "localhost", group[0].port, "/" REDIS_GROUP, "ca", "client");
    assert_shares_limits("a", 1);

    redis_server_kill(&primary);
    WAIT_UNTIL(!is_up());
    assert_shares_limits("b", 1);
    assert_contains(redis_server_ask(&replica, "ROLE"), "master");
}

static void every_server_of_a_cluster_is_verified(void **state)
{
    (void)state;
    redis_server_start_cluster(group);
    start_node("rediss" LOGIN "localhost", group[0].port, "", "ca", "client");
    assert_shares_limits("user", 24);
    for (int i = 0; i < REDIS_GROUP_SIZE; i++)
        assert_true(keys_in(&group[i]) > 0);

    redis_server_ask(&group[2], "CONFIG SET tls-cert-file %s tls-key-file %s",
                     file("client", "pem"), file("client", "key"));
    redis_server_ask(&group[2], "CLIENT KILL TYPE normal");
    await_fault("for another name");
}

/* Stands in for a server that has no TLS, and prints the first bytes that each connection brings.
 */
static const char eavesdropper_py[] = "import socket\n"
                                      "server = socket.create_server(('127.0.0.1', 0))\n"
                                      "print(server.getsockname()[1], 'listens', flush=True)\n"
                                      "for turn in range(3):\n"
                                      "    with server.accept()[0] as client:\n"
                                      "        print(client.recv(65536), flush=True)\n"
                                      "        client.sendall(b'+OK\\r\\n' * 4)\n"
                                      "        try: print(client.recv(65536), flush=True)\n"
                                      "        except ConnectionError: pass\n"
                                      "print('enough', flush=True)\n"
                                      "held = server.accept()\n"
                                      "server.accept()\n";

static void a_sentinel_cannot_lead_out_of_tls(void **state)
{
    (void)state;
    struct process *plain = process_start(WORDS("python3", "-c", eavesdropper_py), NULL);
    process_await(plain, "listens");
    int port = (int)strtol(process_output(plain), NULL, 10);

    /* The sentinel is stood in for too, so that only quotad connects to the address. */
    char *answer = test_format(
        "import socket, ssl\n"
        "tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)\n"
        "tls.load_cert_chain('%s', '%s')\n"
        "server = tls.wrap_socket(socket.create_server(('127.0.0.1', 0)), server_side=True)\n"
        "print(server.getsockname()[1], 'listens', flush=True)\n"
        "client = server.accept()[0]\n"
        "for line in client.makefile('rb'):\n"
        "    if line.startswith(b'*'): "
        "client.sendall(b'*2\\r\\n$9\\r\\n127.0.0.1\\r\\n:%d\\r\\n')\n",
        file("server", "pem"), file("server", "key"), port);
    struct process *sentinel = process_start(WORDS("python3", "-c", answer), NULL);
    process_await(sentinel, "listens");

    start_node("rediss+sentinel" LOGIN "localhost", (int)strtol(process_output(sentinel), NULL, 10),
               "/" REDIS_GROUP, "ca", "client");
    await_fault("is that its TLS port?");
    process_await(plain, "enough");
    assert_contains(process_output(plain), "\\x16\\x03");
    assert_null(strstr(process_output(plain), "s3cret"));
    assert_null(strstr(process_output(plain), "AUTH"));
    process_free(sentinel);
    process_free(plain);
    free(answer);
}

static void a_mistake_in_the_flags_stops_the_start(void **state)
{
    char url[] = "rediss://127.0.0.1:1";
    const struct {
        const char *const *flags;
        const char *cause;
    } rows[] = {
        {WORDS("--redis", "redis://127.0.0.1:1", "--redis-ca", file("ca", "pem")), "rediss://"},
        {WORDS("--redis", url, "--redis-cert", file("ca", "pem")), "both"},
        {WORDS("--redis", url, "--redis-ca", file("ca", "key")), "no certificate"},
        {WORDS("--redis", url, "--redis-ca", file("no", "pem")), "cannot read"},
        {WORDS("--redis", url, "--redis-ca", file("ca", "pem"), "--redis-cert",
               file("client", "pem"), "--redis-key", file("server", "key")),
         "matching pair"},
    };
    (void)state;
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        struct process *process =
            instance_spawn(&(struct instance_options){.flags = rows[i].flags});
        assert_int_not_equal(process_wait(process), 0);
        assert_contains(process_errors(process), rows[i].cause);
        process_free(process);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TLS_TEST(one_server_is_reached_again_after_its_restart),
        TLS_TEST(a_server_that_is_refused_or_refuses_gets_no_password),
        TLS_TEST(sighup_rereads_the_files_and_a_bad_one_changes_nothing),
        TLS_TEST(sentinels_lead_to_each_primary_under_tls),
        TLS_TEST(every_server_of_a_cluster_is_verified),
        TLS_TEST(a_sentinel_cannot_lead_out_of_tls),
        TLS_TEST(a_mistake_in_the_flags_stops_the_start),
    };
    return cmocka_run_group_tests(tests, make_certificates, NULL);
}
