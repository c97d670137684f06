/* Tokens, roles, the guards of a server without tokens, and TLS. */
#include <signal.h>
#include <string.h>

#include "tests/support/folder.h"
#include "tests/support/instance.h"
#include "tests/support/shell.h"

#define CHECK "{\"user\":\"a\"}"
#define QUOTA "{\"limits\":{\"request_number\":\"5/sec\"}}"
#define TOKENS "ann admin SECRET-a\r\nrae reader SECRET-r\r\napp caller SECRET-c\r\n"

static struct instance *start_with_tokens(const char *folder)
{
    return instance_start(&(struct instance_options){
        .flags =
            WORDS("--tokens", folder_write(folder, "tokens", TOKENS), "--log-level", "debug")});
}

static void each_role_reaches_its_own_routes(void **state)
{
    static const struct {
        const char *secret;
        int check, read, write;
    } cases[] = {
        {NULL, 401, 401, 401},       {"SECRET-", 401, 401, 401},  {"SECRET-c", 200, 403, 403},
        {"SECRET-r", 403, 200, 403}, {"SECRET-a", 200, 200, 200},
    };
    struct instance *server = start_with_tokens(folder_create());
    struct client *client = server->client;

    (void)state;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        client_use_token(client, cases[i].secret);
        client_expect(client, 200, "GET", "/healthz", NULL);
        client_expect(client, cases[i].check, "POST", "/v1/check", CHECK);
        assert_null(client_header(client, "Connection"));
        assert_int_equal(client_header(client, "WWW-Authenticate") != NULL, cases[i].check == 401);
        client_expect(client, cases[i].read, "GET", "/v1/status", NULL);
        client_expect(client, cases[i].write, "PUT", "/v1/quotas/users/a", QUOTA);
    }
    assert_field(instance_get(server, "/v1/audit")->json, "entries.0.actor", "\"ann\"");
    assert_contains(instance_get(server, "/metrics")->body, "quotad_denied_requests_total 10\n");
    process_await(server->process, "GET /metrics by ann");
    assert_contains(process_errors(server->process), "PUT /v1/quotas/users/a by ann: revision 1");
    assert_lacks(process_errors(server->process), "SECRET-");
    instance_stop(server);
}

static void a_stranger_is_refused_before_the_body_is_sent(void **state)
{
    static const char head[] =
        "POST /v1/import HTTP/1.1\r\nHost: localhost\r\nContent-Length: 60000000\r\n\r\n";
    struct instance *server = start_with_tokens(folder_create());
    (void)state;
    assert_true(client_send_raw(server->client, head, strlen(head)));
    assert_int_equal(client_receive(server->client)->status, 401);
    instance_stop(server);
}

static void sighup_swaps_the_tokens_unless_the_file_is_bad(void **state)
{
    const char *folder = folder_create();
    struct instance *server = start_with_tokens(folder);

    (void)state;
    folder_write(folder, "tokens", "ann SECRET-new admin\n");
    process_signal(server->process, SIGHUP);
    process_await(server->process, "event=reread_failed");
    client_use_token(server->client, "SECRET-a");
    instance_get(server, "/v1/status");

    folder_write(folder, "tokens", "ann admin SECRET-new\n");
    process_signal(server->process, SIGHUP);
    process_await(server->process, "event=reread ");
    client_expect(server->client, 401, "GET", "/v1/status", NULL);
    client_use_token(server->client, "SECRET-new");
    instance_get(server, "/v1/status");
    assert_lacks(process_errors(server->process), "SECRET-");
    instance_stop(server);
}

static void without_tokens_other_sites_are_kept_out(void **state)
{
    struct instance *server =
        instance_start(&(struct instance_options){.flags = WORDS("--allowed-hosts", "ours.test")});
    struct client *client = server->client;

    (void)state;
    client_add_header(client, "Origin", "http://other.test");
    client_expect(client, 403, "PUT", "/v1/quotas/users/a", QUOTA);
    client_add_header(client, "Host", "other.test");
    client_add_header(client, "Origin", "http://other.test");
    assert_contains(client_expect(client, 403, "GET", "/v1/status", NULL)->body, "--allowed-hosts");
    client_expect(client, 404, "GET", "/v1/quotas/users/a", NULL);

    client_add_header(client, "Origin", server->url);
    client_expect(client, 200, "PUT", "/v1/quotas/users/a", QUOTA);
    client_add_header(client, "Host", "ours.test:8420");
    client_expect(client, 200, "GET", "/v1/status", NULL);
    client_add_header(client, "Host", "other.test");
    client_expect(client, 200, "POST", "/v1/check", CHECK);
    instance_stop(server);
}

static void a_target_in_absolute_form_names_the_host(void **state)
{
    static const struct {
        const char *target, *host;
        int status;
    } cases[] = {
        {"http://localhost:8420/v1/status", "localhost:8420", 200},
        {"HTTPS://[::1]/v1/explain?user=a", "[::1]", 200},
        {"http://localhost", "localhost", 200},
        {"http://localhost?x=/nowhere", "localhost", 200},
        {"http://localhost/v1/status", "other.test", 200},
        {"http://other.test/v1/status", "localhost", 403},
        {"http://localhost:1@other.test/v1/status", "localhost", 403},
        {"http:///v1/status", "localhost", 403},
        {"ftp://localhost/v1/status", "localhost", 404},
        {"/http://localhost/v1/status", "localhost", 404},
    };
    struct instance *server = instance_start(NULL);

    (void)state;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        client_add_header(server->client, "Host", cases[i].host);
        client_expect(server->client, cases[i].status, "GET", cases[i].target, NULL);
    }
    client_add_header(server->client, "Host", "other.test");
    client_add_header(server->client, "Origin", "http://other.test");
    client_expect(server->client, 403, "PUT", "http://localhost/v1/quotas/users/a", QUOTA);
    client_expect(server->client, 200, "POST", "http://other.test/v1/check", CHECK);
    instance_stop(server);
}

static void make_certificate(const char *folder, const char *name)
{
    shell_output("cd '%s' && openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes "
                 "-subj /CN=%s -addext subjectAltName=IP:127.0.0.1 -keyout %s.key -out %s.pem",
                 folder, name, name, name);
}

static bool is_trusted_by(const struct instance *server, const char *folder, const char *name)
{
    struct shell_result result =
        shell_run("curl -sS --noproxy '*' --cacert '%s/%s.pem' %s/v1/check -d '%s'", folder, name,
                  server->url, CHECK);
    return strstr(result.output, "\"allowed\":true") != NULL;
}

static void tls_takes_a_new_certificate_on_sighup(void **state)
{
    const char *folder = folder_create();
    char *local = test_format("unix:%s/s", folder);
    make_certificate(folder, "old");
    make_certificate(folder, "new");
    shell_output("cd '%s' && cp old.pem cert && cp old.key key", folder);
    struct instance *server = instance_start(&(struct instance_options){
        .flags = WORDS("--tls-cert", folder_path(folder, "cert"), "--tls-key",
                       folder_path(folder, "key"), "--listen", local)});

    (void)state;
    assert_contains(server->url, "https://127.0.0.1:");
    assert_true(is_trusted_by(server, folder, "old"));
    assert_false(is_trusted_by(server, folder, "new"));

    shell_output("cd '%s' && cp new.pem cert", folder);
    process_signal(server->process, SIGHUP);
    process_await(server->process, "event=reread_failed");
    assert_true(is_trusted_by(server, folder, "old"));

    shell_output("cd '%s' && cp new.key key", folder);
    process_signal(server->process, SIGHUP);
    process_await(server->process, "event=reread ");
    assert_true(is_trusted_by(server, folder, "new"));

    assert_contains(
        shell_run("head -c 2000000 /dev/zero | curl -sS --noproxy '*' --cacert '%s/new.pem' "
                  "-H 'Transfer-Encoding: chunked' --data-binary @- %s/v1/check",
                  folder, server->url)
            .output,
        "\"status\":413");
    struct client *plain = client_open(local);
    client_expect(plain, 200, "GET", "/v1/status", NULL);
    client_close(plain);
    instance_stop(server);
    free(local);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_role_reaches_its_own_routes),
        cmocka_unit_test(a_stranger_is_refused_before_the_body_is_sent),
        cmocka_unit_test(sighup_swaps_the_tokens_unless_the_file_is_bad),
        cmocka_unit_test(without_tokens_other_sites_are_kept_out),
        cmocka_unit_test(tls_takes_a_new_certificate_on_sighup),
        cmocka_unit_test(a_target_in_absolute_form_names_the_host),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
