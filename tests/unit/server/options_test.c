#include "server/options.h"
#include "tests/support/folder.h"
#include "tests/support/test.h"

#define NONE ((const char *const[]){NULL})

static struct options options;
static struct quota_error err;

static enum quota_status parse(const char *const *arguments, const char *const *environment)
{
    return options_parse((char *const *)arguments, (char *const *)environment, &options, &err);
}

static void the_defaults_are_the_engines_and_loopback(void **state)
{
    struct engine_options engine = engine_default_options();
    (void)state;
    assert_int_equal(parse(NONE, NONE), QUOTA_OK);
    assert_memory_equal(&options.engine, &engine, sizeof engine);
    assert_int_equal(options.listen.count, 1);
    assert_string_equal(options.listen.items[0].name, "127.0.0.1");
    assert_int_equal(options.listen.items[0].port, 8420);
    assert_in_range(options.threads, 1, 4);
    assert_int_equal(options.max_connections, 10000);
    assert_int_equal(options.request_timeout_ms, 10000);
    assert_true(options.top && !options.insecure && options.manual_clock_ms < 0);
}

static void every_number_of_the_engine_has_an_option(void **state)
{
    size_t first = offsetof(struct options, engine);
    size_t count = 0;
    (void)state;
    for (size_t i = 0; i < option_count; i++)
        count += option_table[i].offset >= first &&
                 option_table[i].offset < first + sizeof(struct engine_options);
    assert_int_equal(count, offsetof(struct engine_options, random) / sizeof(int64_t));
}

static void a_flag_wins_over_its_variable(void **state)
{
    (void)state;
    assert_int_equal(parse(WORDS("--threads=3", "--listen", "[::1]:1", "--insecure",
                                 "--listen=unix:/s", "--top", "OFF", "--log-format", "json"),
                           WORDS("QUOTAD_THREADS=nonsense", "QUOTAD_LISTEN=:9", "QUOTAD_DATA=",
                                 "QUOTAD_SIGNAL_TTL=15m", "QUOTAD_PORT=tcp://10.0.0.1:8420")),
                     QUOTA_OK);
    assert_int_equal(options.threads, 3);
    assert_int_equal(options.listen.count, 2);
    assert_string_equal(options.listen.items[0].name, "::1");
    assert_true(options.listen.items[1].is_unix && options.insecure && !options.top);
    assert_int_equal(options.log_format, LOG_JSON);
    assert_int_equal(options.engine.signal_ttl_ms, 900000);
    assert_string_equal(options.data, "./quotad-data");
}

static void one_variable_holds_several_addresses(void **state)
{
    (void)state;
    assert_int_equal(parse(NONE, WORDS("QUOTAD_LISTEN=:9, unix:/s", "QUOTAD_INSECURE=1")),
                     QUOTA_OK);
    assert_string_equal(options.listen.items[0].name, "0.0.0.0");
    assert_string_equal(options.listen.items[1].name, "/s");
    assert_true(options.insecure);
}

static void a_mistake_is_named(void **state)
{
    static const struct {
        const char *arguments[3], *message;
    } cases[] = {
        {{"--thread=2"}, "no option \"--thread\""},
        {{"serve"}, "no option \"serve\""},
        {{"redis://:secret@cache"}, "a URL must follow an option"},
        {{"--redis", "cache:6379"}, "--redis: it must start with redis://"},
        {{"--data"}, "--data: it needs a value"},
        {{"--data", "--insecure"}, "--data: it needs a value"},
        {{"--threads", "0"}, "from 1 to 64"},
        {{"--threads", "-1"}, "from 1 to 64"},
        {{"--max-buckets", "2,000"}, "whole number"},
        {{"--max-buckets", "18446744073709551617"}, "whole number"},
        {{"--refresh", "5"}, "--refresh: "},
        {{"--refresh", "0s"}, "from 1ms"},
        {{"--listen", "8420"}, "write 127.0.0.1:8420"},
        {{"--listen", "::1:8420"}, "[::1]:8420"},
        {{"--listen", "ftp://localhost:1"}, "is no address"},
        {{"--listen", "rediss://localhost:1"}, "--tls-cert that turns TLS on"},
        {{"--listen", "redis://:secret@localhost:1"}, "takes no password"},
        {{"--listen", "localhost:65536"}, "0 to 65535"},
        {{"--listen", "localhost:"}, "0 to 65535"},
        {{"--listen", "unix:"}, "1 to 107 bytes"},
        {{"--log-level", "loud"}, "debug"},
        {{"--top", "maybe"}, "neither on nor off"},
        {{"--tls-cert", "c.pem"}, "--tls-key"},
        {{"--manual-clock", "2300-01-01T00:00:00Z"}, "too late"},
    };
    (void)state;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_int_equal(parse(cases[i].arguments, NONE), QUOTA_INVALID);
        assert_contains(err.message, cases[i].message);
    }
    assert_int_equal(parse(NONE, WORDS("QUOTAD_MAX_TICKETS=lots")), QUOTA_INVALID);
    assert_contains(err.message, "QUOTAD_MAX_TICKETS: ");
}

static void the_docs_have_a_true_row_for_each_option_and_no_other(void **state)
{
    char *page = folder_read(QUOTAD_SOURCE_DIR, "docs/reference/options.md", NULL);
    size_t rows = 0;
    (void)state;
    for (size_t i = 0; i < option_count; i++) {
        const struct option_row *row = &option_table[i];
        char *line = row->preset == NULL ? test_format("\n| `--%s` | | %s |", row->name, row->help)
                                         : test_format("\n| `--%s` | `%s` | %s |", row->name,
                                                       row->preset, row->help);
        assert_contains(page, line);
        free(line);
    }
    for (const char *at = page; (at = strstr(at, "\n| `--")) != NULL; at++)
        rows++;
    assert_int_equal(rows, option_count);
    free(page);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_defaults_are_the_engines_and_loopback),
        cmocka_unit_test(every_number_of_the_engine_has_an_option),
        cmocka_unit_test(a_flag_wins_over_its_variable),
        cmocka_unit_test(one_variable_holds_several_addresses),
        cmocka_unit_test(a_mistake_is_named),
        cmocka_unit_test(the_docs_have_a_true_row_for_each_option_and_no_other),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
