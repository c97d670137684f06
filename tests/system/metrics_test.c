/* /metrics and the example alerts, held to promtool and to their page of the manual. */
#include <stdio.h>
#include <string.h>

#include "quota/engine/inspect.h"
#include "tests/support/folder.h"
#include "tests/support/instance.h"
#include "tests/support/shell.h"

#define ALERTS QUOTAD_SOURCE_DIR "/server/packaging/alerts.yml"
#define MANUAL QUOTAD_SOURCE_DIR "/docs/reference/metrics.md"

static int set_up(void **state)
{
    *state = instance_start(
        &(struct instance_options){.flags = WORDS("--manual-clock", INSTANCE_EPOCH)});
    return 0;
}

static int tear_down(void **state)
{
    instance_stop(*state);
    return 0;
}

/* Returns the path of a file that holds a scrape. */
static const char *save_scrape(struct instance *server)
{
    return folder_write(folder_create(), "scrape", instance_get(server, "/metrics")->body);
}

static void checks_are_counted_and_promtool_is_content(void **state)
{
    struct instance *server = *state;

    instance_set(server, "users/a%22%5C%C3%A9", "{\"request_number\":\"1/min\"}");
    client_expect(server->client, 200, "PUT", "/v1/quotas/users/*",
                  "{\"shadow\":{\"read_size\":\"0/sec\"}}");
    for (int i = 0; i < 3; i++)
        instance_check(server, "{\"user\":\"a\\\"\\\\\xC3\xA9\"}");
    instance_check(server, "[{\"user\":\"b\",\"hold\":true},{\"user\":\"b\",\"mode\":\"peek\"},5]");

    const char *scrape = instance_get(server, "/metrics")->body;
    assert_contains(client_header(server->client, "Content-Type"), "text/plain; version=0.0.4");
    assert_contains(scrape, "\nquotad_checks_total{outcome=\"allowed\",reason=\"none\"} 2\n");
    assert_contains(scrape, "{outcome=\"refused\",reason=\"quota_exceeded\"} 2\n");
    assert_contains(scrape, "\nquotad_shadow_checks_total{reason=\"blocked\"} 2\n");
    assert_contains(scrape, "\nquotad_refusals_total{subject=\"users/a\\\"\\\\\xC3\xA9\","
                            "layer=\"limits\",type=\"request_number\",per=\"min\","
                            "scope=\"machine\"} 2\n");
    assert_contains(scrape, "\nquotad_shadow_refusals_total{subject=\"users/*\",layer=\"shadow\"");
    assert_contains(scrape, "\nquotad_check_duration_seconds_count 4\n");
    assert_contains(scrape, "\nquotad_peeks_total 1\n");
    assert_contains(scrape, "\nquotad_invalid_checks_total 1\n");
    assert_contains(scrape, "\nquotad_tickets 1\n");
    assert_contains(scrape, "\nquotad_revision 2\n");
    assert_contains(scrape, "\nquotad_enforcement{mode=\"on\"} 1\n");
    assert_string_equal(shell_output("promtool check metrics <'%s' 2>&1", save_scrape(server)), "");
}

static void series_are_bounded(void **state)
{
    enum { RULES = METRICS_MAX_TALLIES + 20 };
    struct instance *server = *state;
    json_t *quotas = json_array();
    json_t *checks = json_array();

    for (int i = 0; i < RULES; i++) {
        json_array_append_new(quotas,
                              json_pack("{s:o,s:{s:s}}", "subject", json_sprintf("users/u%d", i),
                                        "limits", "request_number", "0/sec"));
        json_array_append_new(checks, json_pack("{s:o}", "user", json_sprintf("u%d", i)));
    }
    json_t *export = json_pack("{s:o}", "quotas", quotas);
    char *export_text = field_show(export);
    char *checks_text = field_show(checks);

    client_expect(server->client, 200, "POST", "/v1/import", export_text);
    instance_check(server, checks_text);

    const char *scrape = save_scrape(server);
    assert_int_equal(
        strtol(shell_output("grep -c '^quotad_refusals_total' '%s'", scrape), NULL, 10),
        METRICS_MAX_TALLIES + 1);
    shell_output("grep -Fx 'quotad_refusals_total{subject=\"other\"} 20' '%s'", scrape);
    shell_output("promtool check metrics <'%s'", scrape);
    free(export_text);
    free(checks_text);
    json_decref(export);
    json_decref(checks);
}

static void the_manual_has_each_metric_and_no_other(void **state)
{
    struct shell_result difference = shell_run(
        "diff <(awk '$2 == \"TYPE\" { print $3, $4 }' '%s' | sort) "
        "<(sed -nE 's/^\\| `(quotad_[a-z_]+)[^`]*` \\| ([a-z]+) .*/\\1 \\2/p' '" MANUAL "' | sort)",
        save_scrape(*state));

    assert_string_equal(difference.output, "");
    assert_int_equal(difference.status, 0);
}

static void alerts_are_valid_and_name_real_metrics(void **state)
{
    assert_contains(shell_output("promtool check rules '" ALERTS "'"), "SUCCESS");
    assert_string_equal(shell_output("grep -oE 'quotad_[a-z_]+' '" ALERTS "' | sed 's/_bucket$//' |"
                                     "sort -u | comm -23 - <(awk '$2 == \"TYPE\" { print $3 }' "
                                     "'%s' | sort)",
                                     save_scrape(*state)),
                        "");
}

static void each_alert_fires_on_its_fault_alone(void **state)
{
    (void)state;
    shell_output("promtool test rules '" QUOTAD_SOURCE_DIR "/tests/system/alerts_test.yml'");
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(checks_are_counted_and_promtool_is_content),
        TEST(series_are_bounded),
        TEST(the_manual_has_each_metric_and_no_other),
        TEST(alerts_are_valid_and_name_real_metrics),
        cmocka_unit_test(each_alert_fires_on_its_fault_alone),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
