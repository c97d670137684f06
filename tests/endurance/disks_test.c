/* A data folder that is really full, or really read-only. The program takes a user and a mount
 * namespace of its own, so it needs no privilege and its mounts end with it. */
#include <stdio.h>
#include <string.h>
#include <sys/mount.h>
#include <unistd.h>

#include "tests/endurance/database.h"
#include "tests/endurance/size.h"
#include "tests/endurance/tenant.h"
#include "tests/support/folder.h"
#include "tests/support/shell.h"
#include "tests/support/wait.h"

#define INSIDE "--inside"
/* ctest lists a test that ends so among those that did not run. */
#define NOT_RUN_STATUS 77
#define UNSHARE "unshare", "--user", "--map-root-user", "--mount"

struct hardship {
    void (*begin)(const char *data);
    void (*end)(const char *data);
    const char *cause; /* in a write's 503 */
};

static void fill(const char *data)
{
    assert_contains(shell_run("LC_ALL=C cat /dev/zero >>%s/filler", data).errors, "No space left");
}

static void make_room(const char *data)
{
    shell_output("rm %s/filler", data);
}

static void forbid(const char *data)
{
    shell_output("chmod -R a-w %s", data);
}

static void allow(const char *data)
{
    shell_output("chmod -R u+w %s", data);
}

static void remount_read_only(const char *data)
{
    assert_int_equal(mount(NULL, data, NULL, MS_REMOUNT | MS_RDONLY, NULL), 0);
}

static void remount_writable(const char *data)
{
    assert_int_equal(mount(NULL, data, NULL, MS_REMOUNT, NULL), 0);
}

static const struct hardship full_disk = {fill, make_room, "is full"};
static const struct hardship no_permission = {forbid, allow, "read-only"};
static const struct hardship read_only_disk = {remount_read_only, remount_writable, "read-only"};

/* The name has what a URI would take for something else. */
static int mount_small_disk(void **state)
{
    const char *data = folder_path(folder_create(), "a%41?b#c");
    shell_output("mkdir %s", data);
    *state = (void *)data;
    return mount("small", data, "tmpfs", 0, "size=1m");
}

static int unmount(void **state)
{
    return umount2(*state, MNT_DETACH);
}

/* With no capability, so that permissions bind it as they do an ordinary user. */
static struct instance *start(const char *data)
{
    return instance_start(&(struct instance_options){
        .data = data,
        .wrapper = WORDS("setpriv", "--bounding-set=-all", "--inh-caps=-all"),
        .flags = WORDS("--refresh", "20ms")});
}

static void assert_all_is_kept(const char *data)
{
    struct instance *server = start(data);
    tenant_assert_served(server);
    assert_true(tenant_is_spent(server));
    instance_stop(server);
    database_assert_sound(data, "quota.db");
    database_assert_sound(data, "usage.db");
    assert_lacks(shell_output("ls %s", data), "damaged");
}

/* A small write might fit in space that the log already has. */
static void assert_import_fails(struct instance *server, const char *cause)
{
    char *script = database_script("user", 2500, 1);
    assert_contains(client_expect(server->client, 503, "POST", "/v1/import", script)->body, cause);
    tenant_assert_served(server);
    free(script);
}

static void a_disk_that_fills_refuses_writes_until_there_is_room(void **state)
{
    struct instance *server = start(*state);

    tenant_set_up(server);
    instance_stop(server);
    server = start(*state);
    assert_import_fails(server, "is full");
    assert_int_equal(field_count(instance_get(server, "/v1/export")->json, "quotas"), 2);
    /* What did not fit has given its space back. */
    shell_output("head -c 300000 /dev/zero >%s/filler", server->data);
    tenant_assert_write_works(server);

    fill(server->data);
    assert_import_fails(server, "is full");
    process_await(server->process, "event=request_failed");
    instance_get(server, "/v1/quotas/users/blocked");
    make_room(server->data);
    tenant_assert_write_works(server);
    instance_stop(server);
    assert_all_is_kept(*state);
}

/* Files that are open stay writable, so the write may get either answer. */
static void a_folder_that_turns_read_only_stops_no_check(void **state)
{
    struct instance *server = start(*state);

    tenant_set_up(server);
    forbid(*state);
    int status = client_call(server->client, "PUT", "/v1/quotas/users/new", TENANT_QUOTA)->status;
    assert_true(status == 200 || status == 503);
    tenant_assert_served(server);
    allow(*state);
    tenant_assert_write_works(server);
    assert_int_equal(instance_check(server, "{\"user\":\"new\"}")->status,
                     status == 200 ? 429 : 200);
    instance_stop(server);
    assert_all_is_kept(*state);
}

static void start_under(const struct hardship *hardship, const char *data, bool after_a_crash)
{
    struct instance *server = start(data);
    tenant_set_up(server);
    instance_stop(server);
    if (after_a_crash) {
        server = start(data);
        client_expect(server->client, 200, "PUT", "/v1/quotas/users/logged", TENANT_QUOTA);
        instance_kill(server);
    }

    hardship->begin(data);
    server = start(data);
    assert_import_fails(server, hardship->cause);
    assert_true(tenant_is_spent(server));
    assert_int_equal(instance_check(server, "{\"user\":\"logged\"}")->status,
                     after_a_crash ? 429 : 200);
    instance_stop(server);

    server = start(data);
    assert_import_fails(server, hardship->cause);
    wait_ms(50); /* for a reload or two to meet the hardship as well */
    hardship->end(data);
    tenant_assert_write_works(server);
    instance_stop(server);
    assert_all_is_kept(data);
}

static void start_after_a_stop_and_a_crash(const struct hardship *hardship, const char *data)
{
    start_under(hardship, data, false);
    shell_output("rm %s/*", data);
    start_under(hardship, data, true);
}

static void it_starts_and_serves_on_a_full_disk(void **state)
{
    start_after_a_stop_and_a_crash(&full_disk, *state);
}

static void it_starts_and_serves_from_a_folder_that_it_may_not_write(void **state)
{
    start_after_a_stop_and_a_crash(&no_permission, *state);
}

static void it_starts_and_serves_on_a_read_only_disk(void **state)
{
    start_after_a_stop_and_a_crash(&read_only_disk, *state);
}

static void a_follower_starts_from_its_copy_on_such_a_disk(void **state)
{
    const struct hardship *hardships[] = {&full_disk, &read_only_disk};
    struct instance *primary = instance_start(NULL);
    struct instance_options options = {.data = *state, .flags = WORDS("--primary", primary->url)};
    struct instance *follower = instance_start(&options);

    tenant_set_up(primary);
    WAIT_UNTIL(
        client_call(follower->client, "POST", "/v1/check", "{\"user\":\"blocked\"}")->status ==
        429);
    for (size_t i = 0; i < COUNT_OF(hardships); i++) {
        instance_stop(follower);
        hardships[i]->begin(*state);
        follower = instance_start(&options);
        tenant_assert_served(follower);
        instance_set(primary, "users/news", i == 0 ? "{\"request_number\":\"0/sec\"}" : "{}");
        hardships[i]->end(*state);
        WAIT_UNTIL(instance_check(follower, "{\"user\":\"news\"}")->status == (i == 0 ? 429 : 200));
    }
    instance_stop(follower);
    instance_stop(primary);
}

static void with_no_database_and_no_way_to_make_one_it_says_why(void **state)
{
    const struct hardship *hardships[] = {&full_disk, &read_only_disk};
    for (size_t i = 0; i < COUNT_OF(hardships); i++) {
        shell_output("rm -f %s/*", (const char *)*state);
        hardships[i]->begin(*state);
        struct process *process = instance_spawn(&(struct instance_options){.data = *state});
        assert_int_equal(process_wait(process), 1);
        assert_contains(process_errors(process), hardships[i]->cause);
        process_free(process);
        hardships[i]->end(*state);

        struct instance *server = start(*state);
        tenant_assert_write_works(server);
        instance_stop(server);
    }
}

static void resize(const char *data, const char *size)
{
    assert_int_equal(mount(NULL, data, NULL, MS_REMOUNT, size), 0);
}

static int64_t saved_reads(const char *data)
{
    return database_ask(data, "history.db",
                        "SELECT sum(reads) FROM history WHERE step = 'day' AND level = 'user'");
}

static void history_leaves_the_last_256_mib_to_the_quotas(void **state)
{
    resize(*state, "size=256m");
    struct instance *server = start(*state);

    instance_check(server, "{\"user\":\"a\",\"reads\":7}");
    assert_int_equal(instance_metric(server, "quotad_history_failing"), 1);
    assert_contains(field_string(instance_get(server, "/v1/status")->json, "history.error"),
                    "under 256 MiB free");
    assert_int_equal(field_integer(instance_get(server, "/v1/history")->json, "history.0.reads"),
                     7);
    assert_int_equal(saved_reads(*state), 0);
    tenant_assert_write_works(server);

    resize(*state, "size=260m");
    instance_stop(server);
    assert_int_equal(saved_reads(*state), 7);
}

static int run_inside_namespaces(char **arguments)
{
    struct process *probe = process_start(WORDS(UNSHARE, "true"), NULL);
    if (process_wait(probe) == 0)
        execvp("unshare", (char *const *)WORDS(UNSHARE, arguments[0], INSIDE, arguments[1]));

    const char *ci = getenv("CI");
    printf("NOT RUN: the tests of full and read-only disks need user namespaces: %s\n",
           process_errors(probe));
    process_free(probe);
    return ci != NULL && strcmp(ci, "true") == 0 ? EXIT_FAILURE : NOT_RUN_STATUS;
}

#define ON_A_SMALL_DISK(test) cmocka_unit_test_setup_teardown(test, mount_small_disk, unmount)

int main(int count, char **arguments)
{
    const struct CMUnitTest tests[] = {
        ON_A_SMALL_DISK(a_disk_that_fills_refuses_writes_until_there_is_room),
        ON_A_SMALL_DISK(a_folder_that_turns_read_only_stops_no_check),
        ON_A_SMALL_DISK(it_starts_and_serves_on_a_full_disk),
        ON_A_SMALL_DISK(it_starts_and_serves_from_a_folder_that_it_may_not_write),
        ON_A_SMALL_DISK(it_starts_and_serves_on_a_read_only_disk),
        ON_A_SMALL_DISK(a_follower_starts_from_its_copy_on_such_a_disk),
        ON_A_SMALL_DISK(with_no_database_and_no_way_to_make_one_it_says_why),
        ON_A_SMALL_DISK(history_leaves_the_last_256_mib_to_the_quotas),
    };
    if (count < 2 || strcmp(arguments[1], INSIDE) != 0)
        return run_inside_namespaces(arguments);
    size_narrow(arguments + 1);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
