#include "api/transfer/hbase/script.h"

#include "tests/support/rng.h"
#include "tests/support/test.h"
#include "tests/unit/api/heard.h"

#define FIVE .amount = 5, .burst = 5
#define SWITCHES "enforcement on\nexceed off\n"

/* Writes one quota, with the default settings if there are none. The caller frees the script. */
static char *write_script(const struct document *document, const struct settings *settings)
{
    struct buffer out = {0};
    struct script script;
    struct settings defaults;

    settings_init(&defaults);
    script_begin(&script, &out);
    script_write_quota(&script, document);
    script_end(&script, settings != NULL ? settings : &defaults);
    buffer_append(&out, "", 1);
    assert_false(out.failed);
    return out.bytes;
}

static void a_limit_is_a_command_or_a_comment(void **state)
{
    static struct {
        char *path;
        struct limit limit;
        const char *written, *read_back;
    } rows[] = {
        {"users/a/tables/n:t",
         {.type = TYPE_WRITE_SIZE, .amount = 3 << 20, .burst = 3 << 20, .scope = SCOPE_CLUSTER},
         "\nset_quota TYPE => THROTTLE, USER => 'a', TABLE => 'n:t', THROTTLE_TYPE => WRITE, "
         "LIMIT => '3M/sec', SCOPE => CLUSTER\n",
         "users/a/tables/n:t write_size 3145728/sec cluster\n"},
        {"namespaces/n",
         {.type = TYPE_READ_SIZE, .amount = 1025, .burst = 1025, .period = PERIOD_DAY},
         "READ, LIMIT => '1025B/day'\n",
         "namespaces/n read_size 1025/day\n"},
        {"servers/*",
         {FIVE, .type = TYPE_REQUEST_CAPACITY},
         "REGIONSERVER => 'all', LIMIT => '5CU/sec'\n",
         "servers/* request_capacity_unit 5/sec\n"},
        {"users/a",
         {.amount = 5,
          .burst = 9,
          .window = WINDOW_FIXED,
          .queue_ms = 7,
          .reduce = {"lag", 8, 1, 8}},
         "\n# users/a limits.request_number 5req/sec, burst 9, window fixed, queue_ms 7, reduce to "
         "1 when lag reaches 8: HBase has only",
         "users/a request_number 5/sec\n"},
        {"users/*", {FIVE}, "\n# users/* limits.request_number 5req/sec: HBase has no default", ""},
        {"groups/g", {FIVE}, "no groups", ""},
        {"servers/s", {FIVE}, "one server", ""},
        {"servers/*", {FIVE, .scope = SCOPE_CLUSTER}, "scope cluster: HBase has no cluster", ""},
        {"tables/n:a%20b", {FIVE}, "no table of this name", ""},
        {"tables/n-n:t", {FIVE}, "no table of this name", ""},
        {"users/a", {.amount = 0}, "no limit of 0", ""},
        {"users/a", {FIVE, .layer = LAYER_SHADOW}, "no shadow", ""},
        {"users/a", {FIVE, .layer = LAYER_OVERRIDE}, "until 1970-01-01T00:00:01Z: HBase", ""},
        {"users/a", {FIVE, .type = TYPE_CONCURRENCY, .period = PERIOD_NONE}, "concurrency 5: ", ""},
    };

    (void)state;
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        const struct document document = {
            .path = rows[i].path, .limits = &rows[i].limit, .count = 1, .override_until_ms = 1000};
        char *script = write_script(&document, NULL);
        char *expected = test_format("%s" SWITCHES, rows[i].read_back);
        assert_contains(script, rows[i].written);
        heard_expect(rows[i].path, script, expected);
        free(expected);
        free(script);
    }
}

static void the_shortest_period_is_written(void **state)
{
    struct limit limits[] = {{FIVE, .period = PERIOD_MIN}, {FIVE, .period = PERIOD_DAY}};
    char *script =
        write_script(&(struct document){.path = "users/a", .limits = limits, .count = 2}, NULL);

    (void)state;
    assert_contains(script, "5req/day: HBase has one period");
    heard_expect("two periods", script, "users/a request_number 5/min\n" SWITCHES);
    free(script);
}

static void exceed_is_written_only_where_hbase_takes_it(void **state)
{
    static struct {
        const char *why;
        struct limit limit;
        bool is_taken;
    } rows[] = {
        {"requests a second", {FIVE}, true},
        {"reads alone", {FIVE, .type = TYPE_READ_NUMBER}, false},
        {"requests a minute", {FIVE, .period = PERIOD_MIN}, false},
    };
    const struct settings settings = {.enforcement = ENFORCEMENT_OBSERVE,
                                      .exceed = true,
                                      .exempt_count = 1,
                                      .exempt_namespaces = {"ops"}};

    (void)state;
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        const struct document document = {
            .path = "servers/*", .limits = &rows[i].limit, .count = 1};
        char *script = write_script(&document, &settings);
        assert_contains(script,
                        rows[i].is_taken ? "\nenable_exceed_throttle_quota\n" : "\n# exceed true");
        assert_contains(script, "\n# enforcement observe");
        assert_contains(script, "\n# exempt_namespaces ops");
        free(script);
    }
}

static void any_name_is_read_back_exactly(void **state)
{
    static const char *const pieces[] = {
        "a",     "'", "\"", "\\", "#",       "#{x}",   "#$x",    ",",        " ",      "=>",
        "=&gt;", "’", "“",  "é",  "\u00a0",  "\u200b", "\u200d", "\ufeff",   "\u2028", "&amp;",
        "😀",     "%", "/",  "`",  "\\u0041", "</pre>", ";",      "set_quota"};
    struct rng rng = {1};

    (void)state;
    for (int round = 0; round < 3000; round++) {
        const char *picked[4];
        for (size_t i = 0; i < COUNT_OF(picked); i++)
            picked[i] = pieces[rng_below(&rng, COUNT_OF(pieces))];
        char *name = test_format("%s%s%s%s", picked[0], picked[1], picked[2], picked[3]);
        const struct text names[LEVEL_COUNT] = {[LEVEL_USER] = text_trim(text_of(name))};
        char path[SUBJECT_PATH_SIZE];
        struct subject subject;
        struct quota_error err;
        assert_int_equal(subject_from_names(names, &subject, &err), QUOTA_OK);
        subject_path(&subject, path);

        char *script = write_script(&(struct document){.path = path, .bypass = true}, NULL);
        char *expected = test_format("%s bypass on\n" SWITCHES, path);
        heard_expect(name, script, expected);
        free(expected);
        free(script);
        free(name);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_limit_is_a_command_or_a_comment),
        cmocka_unit_test(the_shortest_period_is_written),
        cmocka_unit_test(exceed_is_written_only_where_hbase_takes_it),
        cmocka_unit_test(any_name_is_read_back_exactly),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
