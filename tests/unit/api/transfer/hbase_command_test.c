#include "api/transfer/hbase/transcript.h"

#include "tests/support/test.h"
#include "tests/unit/api/heard.h"

#define SET "set_quota TYPE => THROTTLE, "
#define SET_A SET "USER => 'a', "
#define FIVE "LIMIT => '5req/sec'"
#define A_FIVE "users/a request_number 5/sec\n"

struct row {
    const char *why, *body, *statements;
};

static void expect_rows(const struct row *rows, size_t count)
{
    for (size_t i = 0; i < count; i++)
        heard_expect(rows[i].why, rows[i].body, rows[i].statements);
}

static void arguments_mean_what_they_do_in_hbase(void **state)
{
    static const struct row rows[] = {
        {"a size", SET_A "THROTTLE_TYPE => READ, LIMIT => '2k/MIN', SCOPE => 'cluster'",
         "users/a read_size 2048/min cluster\n"},
        {"capacity", SET "TABLE => 't', THROTTLE_TYPE => WRITE, LIMIT => '9cu/day'",
         "tables/default:t write_capacity_unit 9/day\n"},
        {"a user's namespace", SET_A "NAMESPACE => 'n', " FIVE,
         "users/a/namespaces/n request_number 5/sec\n"},
        {"a full type", SET_A "THROTTLE_TYPE => READ_NUMBER, " FIVE, "users/a read_number 5/sec\n"},
        {"an atomic type", SET_A "THROTTLE_TYPE => 'ATOMIC_READ', LIMIT => '1K/sec'",
         "users/a atomic_read_size 1024/sec\n"},
        {"handler time", SET_A "LIMIT => '500ms/sec'",
         "users/a request_handler_usage_ms 500/sec\n"},
        {"any server", SET "REGIONSERVER => 'rs1', " FIVE, "servers/* request_number 5/sec\n"},
        {"no type", SET_A "THROTTLE_TYPE => WRITE_SIZE, LIMIT => 'none'",
         "users/a write_size none\n"},
        {"no limits", SET_A "LIMIT => NONE", "users/a none\n"},
        {"no bypass", "set_quota GLOBAL_BYPASS => false, USER => 'a'", "users/a bypass off\n"},
        {"settings", "disable_rpc_throttle\nenable_rpc_throttle()\ndisable_exceed_throttle_quota;",
         "enforcement off\nenforcement on\nexceed off\n"},
        {"only space", "set_quota TYPE => SPACE, TABLE => 't', LIMIT => NONE", ""},
    };
    (void)state;
    expect_rows(rows, COUNT_OF(rows));
}

static void ruby_has_many_ways_to_say_it(void **state)
{
    static const struct row rows[] = {
        {"no spaces", "set_quota(LIMIT=>'5req/sec',USER=>\"a\",TYPE=>THROTTLE)", A_FIVE},
        {"quoted keys", "set_quota 'TYPE' => 'THROTTLE', 'USER' => 'a', " FIVE, A_FIVE},
        {"a key a line", "set_quota({\nTYPE => THROTTLE, # why\n\nUSER =>\n'a',\n" FIVE ",\n})\n",
         A_FIVE},
        {"a backslash", "set_quota \\\nTYPE => THROTTLE, USER => 'a' \\\n, " FIVE, A_FIVE},
        {"two on a line", SET_A FIVE "; " SET_A FIVE, A_FIVE A_FIVE},
        {"a command in a comment", "# " SET_A "LIMIT => NONE\n" SET_A FIVE, A_FIVE},
        {"syntax in a name", SET "USER => 'a#, b => \"c\";', " FIVE,
         "users/a%23,%20b%20=>%20\"c\"; request_number 5/sec\n"},
        {"single quotes", SET "USER => 'CORP\\o\\'b\\\\', " FIVE,
         "users/CORP\\o'b\\ request_number 5/sec\n"},
        {"double quotes", SET "USER => \"\\u00e9\\xC3\\xAB\\u{1f600}\\\"\", " FIVE,
         "users/éë😀\" request_number 5/sec\n"},
        {"a curly apostrophe", SET "USER => ‘o’neil’, " FIVE,
         "users/o’neil request_number 5/sec\n"},
        {"a word processor", "Set_quota TYPE ⇒ THROTTLE, USER ⇒ „a“, LIMIT ⇒ '5req/sec’", A_FIVE},
        {"a joiner that spells", SET "USER => 'ی\u200cخ', " FIVE,
         "users/ی\u200cخ request_number 5/sec\n"},
        {"entities only in HTML", SET "USER => 'a&amp;b', " FIVE,
         "users/a&amp;b request_number 5/sec\n"},
        {"inline code", "`" SET_A FIVE "`\n", A_FIVE},
        {"a session",
         "[ops@gate ~]$ hbase shell\nSLF4J: Class path contains multiple SLF4J bindings.\n"
         "2030-01-01 00:00:00,000 WARN  [main] util.NativeCodeLoader: no library\nHBase Shell\n"
         "Version 2.6.4, r0\nhbase:001:0> " SET_A "\nhbase:002:0* " FIVE "\nTook 0.1 seconds\n"
         "hbase(main):003:0> enable_rpc_throttle\nPrevious rpc throttle state : false\n=> false\n"
         "hbase> list_quotas USER => 'z.*'\nOWNER  QUOTAS\n0 row(s)\nhbase:005:0> exit\n"
         "[ops@gate ~]$ \n",
         A_FIVE "enforcement on\n"},
    };
    (void)state;
    expect_rows(rows, COUNT_OF(rows));
}

static void mistakes_name_their_line(void **state)
{
    static const struct {
        const char *body;
        int line;
        const char *cause;
    } rows[] = {
        {"\r\n\r\n" SET_A "LIMIT => '5req/week'", 3, "week"},
        {"\r\r" SET_A "LIMIT => '5/sec'", 3, "a unit"},
        {SET_A "LIMIT => '1,000req/sec'", 1, "1,000req/sec"},
        {SET_A "LIMIT => '1.5req/sec'", 1, "fraction"},
        {SET_A "THROTTLE_TYPE => READ_SIZE, " FIVE, 1, "does not fit read_size"},
        {SET_A "THROTTLE_TYPE => SCAN, " FIVE, 1, "SCAN"},
        {SET_A "THROTTLE_TYPE => WRITE, LIMIT => NONE", 1, "WRITE_SIZE"},
        {SET_A FIVE ", SCOPE => GLOBAL", 1, "machine or cluster"},
        {SET_A "\n" FIVE ",\nBURST => '5'", 3, "unknown key \"BURST\""},
        {SET_A FIVE ", USER => 'b'", 1, "USER is given twice"},
        {SET_A FIVE ", POLICY => NO_WRITES", 1, "POLICY"},
        {SET_A "TABLE => '', " FIVE, 1, "TABLE is empty"},
        {SET_A "REGIONSERVER => 'all', " FIVE, 1, "both a user and a server"},
        {SET_A "GLOBAL_BYPASS => true", 1, "USER alone"},
        {SET_A "SCOPE => MACHINE", 1, "needs a LIMIT"},
        {SET FIVE, 1, "no owner"},
        {SET "USER => '*', " FIVE, 1, "/v1/quotas/users/*"},
        {SET "USER => name, " FIVE, 1, "needs quotes"},
        {SET "USER => \"#{name}\", " FIVE, 1, "does not run Ruby"},
        {SET "USER => \"CORP\\bob\", " FIVE, 1, "escape"},
        {SET "USER => \"\\u{110000}\", " FIVE, 1, "escape"},
        {SET "USER => \"a\\u0000b\", " FIVE, 1, "control"},
        {SET "USER => 'a' + 'b', " FIVE, 1, "found \"+\""},
        {SET_A FIVE " if false", 1, "found \"if\""},
        {SET_A "LIMIT => '5req/s", 1, "closing quote"},
        {"set_quota USER => 'a', " FIVE, 1, "TYPE => THROTTLE"},
        {"set_quota TYPE => THROTLE, USER => 'a', " FIVE, 1, "THROTLE"},
        {"set_quota USER => 'a', GLOBAL_BYPASS => yes", 1, "false or true"},
        {"\n" SET_A FIVE ",\n", 2, "ends in the middle"},
        {"set_quota(TYPE => THROTTLE, USER => 'a', " FIVE "\n", 1, "bracket"},
        {SET_A FIVE ",\n" SET_A FIVE, 2, "the one on line 1"},
        {SET_A FIVE "\nSCOPE => CLUSTER", 2, "not a set_quota command"},
        {SET_A FIVE "\nUSER => 'b', GLOBAL_BYPASS => true", 2, "starts with set_quota"},
        {SET_A FIVE "\nERROR: quota support disabled", 2, "HBase refused"},
        {SET_A FIVE "\ncraete 't', 'f'", 2, "craete"},
        {"\n$ echo \"" SET_A FIVE "\" | hbase shell", 2, "not a set_quota command"},
        {"\nTook 0.1 seconds" SET_A FIVE, 2, "not a set_quota command"},
        /* What `curl -d @file` makes of a script. */
        {"# quotas" SET_A FIVE, 1, "--data-binary"},
        {SET_A FIVE SET_A FIVE, 1, "--data-binary"},
        {SET_A FIVE " # first" SET_A "LIMIT => NONE", 1, "--data-binary"},
    };

    (void)state;
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        heard_expect_refusal(rows[i].body, rows[i].line, rows[i].cause);
}

static void what_is_too_long_is_refused(void **state)
{
    static const int lengths[] = {256, 511, 512, 5000, 20000};

    (void)state;
    for (size_t i = 0; i < COUNT_OF(lengths); i++) {
        char *body = test_format("\n" SET "USER => '%0*d', " FIVE, lengths[i], 0);
        heard_expect_refusal(body, 2, "too long");
        free(body);
    }
}

static void a_body_with_no_statement_is_refused(void **state)
{
    static const char *const bodies[] = {"", "\n", "# a\n# b\n", "OWNER  QUOTAS\n0 row(s)\n"};

    (void)state;
    for (size_t i = 0; i < COUNT_OF(bodies); i++) {
        struct heard heard = heard_from(text_of(bodies[i]));
        assert_contains(heard.error, "--data-binary");
        heard_clear(&heard);
    }
}

#define SPACE "set_quota TYPE => SPACE, TABLE => 't', LIMIT => '1G', POLICY => DISABLE\n"
#define FOUR_SPACES SPACE SPACE SPACE SPACE

static void warnings_are_one_a_kind(void **state)
{
    struct heard heard = heard_from(
        text_of(FOUR_SPACES FOUR_SPACES FOUR_SPACES SET "REGIONSERVER => 'r\u200bs', " FIVE));

    (void)state;
    assert_contains(heard.warnings, "lines 1, 2, 3, 4, 5, 6, 7, 8, 9, 10 and 2 more: skipped a "
                                    "SPACE quota; quotad limits requests, not stored data\n"
                                    "line 13: HBase applies a REGIONSERVER quota");
    assert_contains(heard.warnings, "\nline 13: between quotes, an invisible character");
    heard_clear(&heard);
}

static enum quota_status refuse(void *context, const struct statement *statement,
                                struct quota_error *err)
{
    ++*(int *)context;
    return quota_fail(err, QUOTA_STORAGE, "no room for %s", statement->subject.name);
}

static void a_failure_of_the_sink_ends_the_reading(void **state)
{
    int calls = 0;
    const struct transcript_sink sink = {.statement = refuse, .context = &calls};
    struct quota_error err;

    (void)state;
    assert_int_equal(transcript_read(text_of("\n" SET_A "\n" FIVE "\n" SET_A FIVE), &sink, &err),
                     QUOTA_STORAGE);
    assert_string_equal(err.message, "line 2: no room for a");
    assert_int_equal(calls, 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(arguments_mean_what_they_do_in_hbase),
        cmocka_unit_test(ruby_has_many_ways_to_say_it),
        cmocka_unit_test(mistakes_name_their_line),
        cmocka_unit_test(what_is_too_long_is_refused),
        cmocka_unit_test(a_body_with_no_statement_is_refused),
        cmocka_unit_test(warnings_are_one_a_kind),
        cmocka_unit_test(a_failure_of_the_sink_ends_the_reading),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
