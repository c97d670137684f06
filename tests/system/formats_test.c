/* Data folders that earlier releases wrote still open, whole. See tests/formats/README.md. */
#include "tests/system/fleet_fixture.h"

#define FORMATS QUOTAD_SOURCE_DIR "/tests/formats"
#define AS_IT_STOPPED WORDS("--manual-clock", "2030-01-01T00:02:00Z", "--refresh", "20ms")
#define FOLDER_TEST(test, folder)                                        \
    {                                                                    \
#test " in " folder, test, fleet_prepare, fleet_teardown, folder \
    }

static const char *const databases[] = {"quota.db", "usage.db", "cluster.db"};

static struct member copy_of(const char *folder, const char *id)
{
    struct member member = member_create(id);
    shell_output("cp '" FORMATS "/%s'/* '%s' && chmod u+w '%s'/*", folder, member.data,
                 member.data);
    return member;
}

static const char *query(const struct member *member, const char *database, const char *sql)
{
    return shell_output("sqlite3 -cmd '.timeout 20000' '%s/%s' \"%s\"", member->data, database,
                        sql);
}

/* The follower's address becomes one that belongs to this test. */
static void copy_both(void)
{
    fleet =
        (struct fleet){.primary = copy_of("1/primary", "rs1"), .a = copy_of("1/follower", "rs2")};
    char *sql = test_format("UPDATE node SET url = '%s'", fleet.a.url);
    query(&fleet.primary, "cluster.db", sql);
    free(sql);
}

static struct instance *start_alone(void)
{
    fleet = (struct fleet){.primary = copy_of("1/primary", "rs1")};
    shell_output("rm '%s/cluster.db'", fleet.primary.data);
    member_start(&fleet.primary, NULL, AS_IT_STOPPED);
    return fleet.primary.server;
}

/* Objects may have gained fields. NOLINTNEXTLINE(misc-no-recursion): as deep as our own files */
static bool includes(const json_t *found, json_t *wanted)
{
    const char *key = NULL;
    json_t *value = NULL;
    bool holds = true;

    if (json_is_object(wanted) && json_is_object(found)) {
        json_object_foreach(wanted, key, value) holds =
            holds && includes(json_object_get(found, key), value);
        return holds;
    }
    if (!json_is_array(wanted) || json_array_size(wanted) != json_array_size(found))
        return json_equal(found, wanted);
    for (size_t i = 0; i < json_array_size(wanted); i++)
        holds = holds && includes(json_array_get(found, i), json_array_get(wanted, i));
    return holds && json_is_array(found);
}

/* The first release's export spelled out a burst that equals the amount. */
static void spell_out_bursts(json_t *value) /* NOLINT(misc-no-recursion) */
{
    if (json_object_get(value, "per") != NULL && json_object_get(value, "burst") == NULL)
        json_object_set(value, "burst", json_object_get(value, "amount"));
    for (void *it = json_object_iter(value); it != NULL; it = json_object_iter_next(value, it))
        spell_out_bursts(json_object_iter_value(it));
    for (size_t i = 0; i < json_array_size(value); i++)
        spell_out_bursts(json_array_get(value, i));
}

static void assert_answers_as_it_did(struct instance *server, const char *path, const char *file)
{
    char *text = folder_read(FORMATS, file, NULL);
    json_t *wanted = field_parse(text);
    const struct client_reply *reply = instance_get(server, path);

    if (strstr(path, "/export") != NULL)
        spell_out_bursts(reply->json);
    if (!includes(reply->json, wanted))
        test_abort("%s differs from %s:\n%s", path, file, reply->body);
    json_decref(wanted);
    free(text);
}

static void quotas_the_trail_and_balances_are_whole(void **state)
{
    struct instance *server = start_alone();
    (void)state;

    assert_answers_as_it_did(server, "/v1/export", "1/export.json");
    assert_answers_as_it_did(server, "/v1/export?revision=27", "1/export.json");
    assert_answers_as_it_did(server, "/v1/audit?page_size=1000", "1/audit.json");
    assert_answers_as_it_did(server, "/v1/usage", "1/usage.json");
    const json_t *status = instance_get(server, "/v1/status")->json;
    assert_field(status, "revision", "27");
    assert_field(status, "last_reload.skipped_rows", "1");

    const json_t *answer =
        instance_check(server, "{\"user\":\"carol\",\"server\":\"rs1\",\"mode\":\"peek\"}")->json;
    assert_field(answer, "exceeded", "true");
    /* Carol owed 6 of 24 a day a minute ago, so only a kept fraction gives this wait. */
    answer = instance_get(server, "/v1/explain?user=carol&server=rs1")->json;
    assert_field(answer, "limits.1.wait_ms", "25140000");
    assert_field(instance_check(server, "{\"user\":\"eve\"}")->json, "reason", "\"blocked\"");
}

static void only_the_newest_of_appended_balances_hold(void **state)
{
    (void)state;
    fleet = (struct fleet){.primary = copy_of("2/alone", "rs1")};
    member_start(&fleet.primary, NULL, AS_IT_STOPPED);
    assert_answers_as_it_did(fleet.primary.server, "/v1/usage", "2/usage.json");
}

static struct instance *start_copy(const char *folder, const char *const *flags)
{
    char *path = test_format("%s/alone", folder);
    fleet = (struct fleet){.primary = copy_of(path, "rs1")};
    free(path);
    member_start(&fleet.primary, NULL, flags);
    return fleet.primary.server;
}

static const json_t *explain(const char *check)
{
    char *path = test_format("/v1/explain?%s", check);
    const json_t *reply = instance_get(fleet.primary.server, path)->json;
    free(path);
    return reply;
}

static void restart(const char *const *flags)
{
    member_stop(&fleet.primary);
    member_start(&fleet.primary, NULL, flags);
}

/* The second start reads what the first one migrated. */
static void each_balance_in_force_is_as_it_was(void **state)
{
    char *file = test_format("%s/explain.json", (const char *)*state);
    char *text = folder_read(FORMATS, file, NULL);
    json_t *answers = field_parse(text);
    const char *check = NULL;
    json_t *wanted = NULL;

    start_copy(*state, AS_IT_STOPPED);
    for (int start = 0; start < 2; start++) {
        ask(&fleet.primary, 200, "PUT", "/v1/signals/lag", "{\"value\":9}");
        json_object_foreach(answers, check, wanted)
        {
            const json_t *found = field_find(explain(check), "limits");
            if (!includes(found, wanted))
                test_abort("%s differs from %s:\n%s", check, file, field_show(found));
        }
        restart(WORDS("--manual-clock", "2030-01-01T00:02:00Z", "--max-buckets",
                      start == 0 ? "1000" : "1"));
    }
    const json_t *answer = instance_check(fleet.primary.server, "{\"user\":\"stranger\"}")->json;
    assert_field(answer, "overflow", "true");
    assert_field(answer, "limit.remaining", "86");
    json_decref(answers);
    free(text);
    free(file);
}

static void plans_seals_and_history_are_whole(void **state)
{
    char *text = folder_read(FORMATS, "4/answers.json", NULL);
    json_t *answers = field_parse(text);
    const char *path = NULL;
    json_t *wanted = NULL;
    (void)state;

    fleet = (struct fleet){.primary = copy_of("4/primary", "rs1")};
    member_start(&fleet.primary, NULL, AS_IT_STOPPED);
    json_object_foreach(answers, path, wanted)
    {
        const struct client_reply *reply = instance_get(fleet.primary.server, path);
        if (!includes(reply->json, wanted))
            test_abort("%s differs from 4/answers.json:\n%s", path, reply->body);
    }
    json_decref(answers);
    free(text);
}

#define FIXED_DAILY(amount)                                \
    "{\"limits\":{\"request_number\":{\"amount\":" #amount \
    ",\"per\":\"day\",\"window\":\"fixed\"}}}"

/* Where a holder spent from two buckets, the use is at least the greater and at most their sum. */
static void use_under_a_limit_not_in_force_is_remembered(void **state)
{
    static const struct {
        const char *why, *method, *path, *body, *check, *field;
        int64_t least, most;
    } steps[] = {
        {"60 under the default, then 10 under a limit that goes", "DELETE",
         "/v1/quotas/users/moved", NULL, "user=moved", "limits.0.remaining", 30, 40},
        {"60 under the default, then none under a limit that is raised", "PUT",
         "/v1/quotas/users/idle", FIXED_DAILY(300), "user=idle", "limits.0.remaining", 240, 240},
        {"70 before a block of another period", "DELETE", "/v1/quotas/users/banned", NULL,
         "user=banned", "limits.0.remaining", 30, 30},
        {"25 under the table's default, then 3", "DELETE", "/v1/quotas/users/narrow/tables/orders",
         NULL, "user=narrow&table=orders", "limits.0.remaining", 12, 15},
        {"40 under the default for servers, then 2", "DELETE", "/v1/quotas/servers/rs3", NULL,
         "user=writer&server=rs3", "limits.1.remaining", 958, 960},
        {"20, then 70 under an override that is lifted", "PATCH", "/v1/quotas/users/spree",
         "{\"override\":null}", "user=spree", "limits.0.remaining", 10, 30},
        {"80, then 15 under an override that ends", "POST", "/v1/clock", "{\"advance_ms\":3600000}",
         "user=raised", "limits.0.remaining", 5, 20},
        {"the same under the default", "GET", "/v1/status", NULL, "user=guest",
         "limits.0.remaining", 5, 20},
        {"45 before an override of another period", "GET", "/v1/status", NULL, "user=paused",
         "limits.0.remaining", 55, 55},
        {"90 before a block by an override", "GET", "/v1/status", NULL, "user=blocked",
         "limits.0.remaining", 10, 10},
    };
    start_copy(*state, AS_IT_STOPPED);
    restart(AS_IT_STOPPED);
    for (size_t i = 0; i < COUNT_OF(steps); i++) {
        struct client *client = fleet.primary.server->client;
        assert_in_range(client_call(client, steps[i].method, steps[i].path, steps[i].body)->status,
                        200, 204);
        int64_t left = field_integer(explain(steps[i].check), steps[i].field);
        if (left < steps[i].least || left > steps[i].most)
            test_abort("%s: %lld are left", steps[i].why, (long long)left);
    }
}

static void it_takes_writes_and_edits_and_old_writes_can_be_undone(void **state)
{
    struct instance *server = start_alone();
    (void)state;

    assert_field(ask(&fleet.primary, 200, "POST", "/v1/revert", "{\"revision\":27}")->json,
                 "revision", "28");
    assert_int_equal(member_amount(&fleet.primary, "gone"), 7);
    run_sql(&fleet.primary, "UPDATE quota SET amount = 6 WHERE user = 'bob'");
    WAIT_UNTIL(member_amount(&fleet.primary, "bob") == 6);

    const json_t *audit = instance_get(server, "/v1/audit?order=desc")->json;
    assert_field(audit, "entries.0.revision", "29");
    assert_field(audit, "entries.0.actor", "\"sql\"");
    assert_field(audit, "entries.0.before.amount", "5");
}

static void a_follower_resumes_its_unfinished_deletion(void **state)
{
    (void)state;
    copy_both();
    member_start(&fleet.primary, NULL, AS_IT_STOPPED);
    const json_t *nodes = instance_get(fleet.primary.server, "/v1/nodes")->json;
    assert_field(nodes, "epoch", "2");
    assert_field(nodes, "nodes.0.revision", "26");
    assert_field(instance_get(fleet.primary.server, "/v1/deletions")->json, "deletions.0.subject",
                 "\"users/gone\"");

    member_start(&fleet.a, fleet.primary.url, AS_IT_STOPPED);
    member_await_level(&fleet.primary, "rs2");
    assert_field(instance_get(fleet.primary.server, "/v1/deletions")->json, "deletions", "[]");
    assert_answers_as_it_did(fleet.a.server, "/v1/export", "1/export.json");
    assert_answers_as_it_did(fleet.a.server, "/v1/audit?page_size=1000", "1/audit.json");
    assert_int_equal(member_metric(&fleet.a, "rebuilds_total"), 0);
}

static void what_others_added_in_sql_outlives_the_migration(void **state)
{
    (void)state;
    copy_both();
    query(&fleet.primary, "quota.db",
          "CREATE VIEW report AS SELECT count(*) FROM quota WHERE amount < 0; "
          "CREATE INDEX by_amount ON quota (amount); "
          "CREATE TRIGGER guard BEFORE DELETE ON quota BEGIN SELECT 1; END; "
          "PRAGMA ignore_check_constraints = ON; "
          "INSERT INTO quota (user, type, per, amount) VALUES (1, char(120), char(120), -1)");
    char *trail =
        test_format("%s", query(&fleet.primary, "quota.db", "SELECT max(id) FROM quota_audit"));
    member_start(&fleet.primary, NULL, AS_IT_STOPPED);

    assert_string_equal(query(&fleet.primary, "quota.db",
                              "PRAGMA user_version; SELECT * FROM report; SELECT name, tbl_name "
                              "FROM sqlite_master WHERE length(name) IN (5, 9) ORDER BY name"),
                        "2\n1\nby_amount|quota\nguard|quota\nquota|quota\n");
    assert_string_equal(query(&fleet.primary, "quota.db", "SELECT max(id) FROM quota_audit"),
                        trail);
    free(trail);
}

/* This fails when a schema is edited without a migration. */
static void it_ends_up_with_the_schema_of_a_new_folder(void **state)
{
    static const char sql[] = "PRAGMA application_id; PRAGMA user_version; "
                              "SELECT name, sql FROM sqlite_master ORDER BY name";
    (void)state;
    copy_both();
    fleet.b = member_create("new");
    member_start(&fleet.primary, NULL, AS_IT_STOPPED);
    member_start(&fleet.b, NULL, WORDS("--promote"));

    for (size_t i = 0; i < COUNT_OF(databases); i++) {
        char *wanted = test_format("%s", query(&fleet.b, databases[i], sql));
        assert_contains(wanted, "CREATE TABLE");
        assert_string_equal(query(&fleet.primary, databases[i], sql), wanted);
        free(wanted);
    }
}

static void each_database_is_stamped_and_a_newer_one_is_refused_untouched(void **state)
{
    (void)state;
    for (size_t i = 0; i < COUNT_OF(databases); i++) {
        copy_both();
        const char *data = fleet.primary.data;
        assert_string_equal(query(&fleet.primary, databases[i], "PRAGMA user_version"), "1\n");
        query(&fleet.primary, databases[i], "PRAGMA user_version = 1000");
        shell_output("cp '%s/%s' '%s/before'", data, databases[i], data);

        struct process *process =
            instance_spawn(&(struct instance_options){.data = data, .flags = AS_IT_STOPPED});
        char *message = test_format("%s is from a newer release", databases[i]);
        assert_int_equal(process_wait(process), 1);
        assert_contains(process_errors(process), message);
        shell_output("cd '%s' && cmp before %s && ! test -s %s-wal", data, databases[i],
                     databases[i]);
        process_free(process);
        free(message);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        OWN_FLEET_TEST(quotas_the_trail_and_balances_are_whole),
        OWN_FLEET_TEST(only_the_newest_of_appended_balances_hold),
        FOLDER_TEST(each_balance_in_force_is_as_it_was, "2-holders"),
        FOLDER_TEST(use_under_a_limit_not_in_force_is_remembered, "2-holders"),
        FOLDER_TEST(each_balance_in_force_is_as_it_was, "3"),
        FOLDER_TEST(use_under_a_limit_not_in_force_is_remembered, "3"),
        OWN_FLEET_TEST(plans_seals_and_history_are_whole),
        OWN_FLEET_TEST(it_takes_writes_and_edits_and_old_writes_can_be_undone),
        OWN_FLEET_TEST(a_follower_resumes_its_unfinished_deletion),
        OWN_FLEET_TEST(what_others_added_in_sql_outlives_the_migration),
        OWN_FLEET_TEST(it_ends_up_with_the_schema_of_a_new_folder),
        OWN_FLEET_TEST(each_database_is_stamped_and_a_newer_one_is_refused_untouched),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
