/* Starting, listening and refusing to start. */
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "tests/support/endpoint.h"
#include "tests/support/folder.h"
#include "tests/support/instance.h"
#include "tests/support/shell.h"

static void assert_refuses(const struct instance_options *options, int status, const char *message)
{
    struct process *process = instance_spawn(options);
    assert_int_equal(process_wait(process), status);
    assert_contains(process_errors(process), message);
    assert_string_equal(process_output(process), "");
    process_free(process);
}

static void help_and_version_go_to_standard_output(void **state)
{
    (void)state;
    assert_contains(shell_output("'%s' --help", QUOTAD_BINARY),
                    "--max-buckets N  (default: 2000000)");
    assert_string_equal(shell_output("'%s' --version", QUOTAD_BINARY),
                        "quotad " QUOTAD_VERSION "\n");
}

static void what_cannot_work_is_refused_with_its_cause(void **state)
{
    const char *file = folder_write(folder_create(), "file", "ann boss secret\n");
    char *file_as_socket = test_format("unix:%s", file);

    (void)state;
    assert_refuses(&(struct instance_options){.flags = WORDS("--bogus")}, 2, "--bogus");
    assert_refuses(&(struct instance_options){.environment = WORDS("QUOTAD_REFRESH=soon")}, 2,
                   "QUOTAD_REFRESH");
    assert_refuses(&(struct instance_options){.listen = "0.0.0.0:0"}, 1, "--insecure");
    assert_refuses(&(struct instance_options){.data = file}, 1, "Not a directory");
    assert_refuses(&(struct instance_options){.listen = file_as_socket}, 1, "not a socket");
    assert_refuses(&(struct instance_options){.flags = WORDS("--tokens", file)}, 1, "line 1");
    assert_refuses(
        &(struct instance_options){.flags = WORDS("--tls-cert", file, "--tls-key", file)}, 1,
        "PEM");
    assert_refuses(
        &(struct instance_options){.flags = WORDS("--node-ca", folder_path(file, "ca.pem"))}, 1,
        "--node-ca");
    free(file_as_socket);
}

static void every_duration_may_be_a_week(void **state)
{
    struct instance *server = instance_start(&(struct instance_options){
        .flags =
            WORDS("--refresh=7d", "--quarantine=7d", "--signal-ttl=7d", "--request-timeout=7d",
                  "--push-backoff=7d", "--push-timeout=7d", "--manual-clock", INSTANCE_EPOCH)});
    (void)state;
    client_expect(server->client, 200, "PUT", "/v1/signals/lag", "{\"value\":3}");
    instance_advance(server, 604799999);
    assert_field(instance_get(server, "/v1/signals")->json, "signals.0.value", "3");
    instance_stop(server);
}

static void a_data_folder_is_never_read_as_a_uri(void **state)
{
    const char *folder = folder_create();
    struct instance *server = instance_start(
        &(struct instance_options){.data = "file:data?x", .wrapper = WORDS("env", "-C", folder)});
    (void)state;
    instance_stop(server);
    assert_string_equal(shell_output("cd '%s' && find . -type f | sort", folder),
                        "./file:data?x/history.db\n./file:data?x/history.watermark\n./file:data?x/"
                        "quota.db\n./file:data?x/usage.db\n");
}

static void other_users_get_no_access_to_a_new_data_folder(void **state)
{
    static const struct {
        const char *command, *modes;
    } cases[] = {
        {"umask 000 && exec \"$@\"", "d 750\nf 640\ns 777\n"},
        {"umask 007 && exec \"$@\"", "d 750\nf 640\ns 770\n"}, /* as in quotad.service */
        {"umask 022 && exec \"$@\"", "d 750\nf 640\ns 755\n"},
        {"umask 077 && exec \"$@\"", "d 700\nf 600\ns 700\n"},
    };
    (void)state;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const char *folder = folder_create();
        char *address = test_format("unix:%s/s", folder);
        struct instance *server = instance_start(
            &(struct instance_options){.data = folder_path(folder, "data"),
                                       .listen = address,
                                       .wrapper = WORDS("sh", "-c", cases[i].command, "sh")});
        instance_set(server, "users/a", "{\"request_number\":\"1/day\"}");
        shell_output("cd '%s' && ls quota.db quota.db-wal quota.db-shm usage.db", server->data);
        assert_string_equal(
            shell_output("find '%s' -mindepth 1 -printf '%%y %%m\\n' | sort -u", folder),
            cases[i].modes);
        instance_stop(server);
        free(address);
    }
}

static void a_second_server_leaves_the_first_alone(void **state)
{
    struct instance *first =
        instance_start(&(struct instance_options){.data = folder_path(folder_create(), "a/b/c")});
    (void)state;
    assert_refuses(&(struct instance_options){.data = first->data}, 1, "in use by another quotad");
    assert_refuses(&(struct instance_options){.listen = first->url + strlen("http://")}, 1,
                   "the address is already in use");
    instance_get(first, "/v1/status");
    instance_stop(first);
}

static void a_socket_file_is_replaced_only_when_stale(void **state)
{
    const char *path = folder_path(folder_create(), "quotad.sock");
    char *address = test_format("unix:%s", path);
    struct instance_options options = {.listen = address};
    struct instance *server = instance_start(&options);

    (void)state;
    assert_refuses(&options, 1, "the address is already in use");
    assert_true(endpoint_accepts(address));
    instance_kill(server);
    assert_int_equal(access(path, F_OK), 0);

    server = instance_start(&options);
    assert_int_equal(instance_check(server, "{\"user\":\"a\"}")->status, 200);
    instance_stop(server);
    assert_int_not_equal(access(path, F_OK), 0);
    free(address);
}

static void each_listener_is_announced_and_answers(void **state)
{
    char *address = test_format("unix:%s/s", folder_create());
    /* Some containers have no IPv6, and there a second IPv4 address takes its place. */
    bool has_ipv6 = shell_run("grep -q ' lo$' /proc/net/if_inet6").status == 0;
    struct instance *server = instance_start(&(struct instance_options){
        .flags = WORDS("--listen", has_ipv6 ? "[::1]:0" : "localhost:0", "--listen", address)});
    char *output = test_format("%s", process_output(server->process));
    char *rest = NULL;
    size_t count = 0;

    (void)state;
    if (!has_ipv6)
        print_message("NOT TESTED: this machine has no IPv6 loopback\n");
    for (char *line = strtok_r(output, "\n", &rest); line != NULL; count++) {
        char *name = strstr(line, "localhost");
        if (name != NULL)
            memcpy(name, "127.0.0.1", sizeof "127.0.0.1" - 1); /* NOLINT: it replaces a part */
        struct client *client = client_open(line + strlen("listening on "));
        client_expect(client, 200, "GET", "/v1/status", NULL);
        client_close(client);
        line = strtok_r(NULL, "\n", &rest);
    }
    assert_int_equal(count, 3);
    instance_stop(server);
    free(output);
    free(address);
}

/* libmicrohttpd complains each time that it fails to set a TCP option on a Unix socket. */
static void checks_on_a_unix_socket_log_nothing(void **state)
{
    char *address = test_format("unix:%s/s", folder_create());
    struct instance *server = instance_start(
        &(struct instance_options){.listen = address, .flags = WORDS("--log-level", "debug")});

    (void)state;
    instance_check(server, "{\"user\":\"a\"}");
    instance_get(server, "/v1/status");
    instance_check(server, "{\"user\":\"a\"}");
    instance_get(server, "/v1/settings");
    process_await(server->process, "GET /v1/settings");
    const char *after_first_reply = strstr(process_errors(server->process), "GET /v1/status");
    assert_lacks(after_first_reply, "event=http");
    assert_lacks(after_first_reply, "/v1/check");
    instance_stop(server);
    free(address);
}

static void a_sighup_with_nothing_to_reread_is_harmless(void **state)
{
    struct instance *server = instance_start(NULL);
    (void)state;
    process_signal(server->process, SIGHUP);
    client_expect(server->client, 404, "POST", "/v1/clock", "{\"advance_ms\":1}");
    instance_stop(server);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(help_and_version_go_to_standard_output),
        cmocka_unit_test(what_cannot_work_is_refused_with_its_cause),
        cmocka_unit_test(every_duration_may_be_a_week),
        cmocka_unit_test(a_data_folder_is_never_read_as_a_uri),
        cmocka_unit_test(a_second_server_leaves_the_first_alone),
        cmocka_unit_test(a_socket_file_is_replaced_only_when_stale),
        cmocka_unit_test(each_listener_is_announced_and_answers),
        cmocka_unit_test(checks_on_a_unix_socket_log_nothing),
        cmocka_unit_test(a_sighup_with_nothing_to_reread_is_harmless),
        cmocka_unit_test(other_users_get_no_access_to_a_new_data_folder),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
